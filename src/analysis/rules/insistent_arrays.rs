//! Once a task of an array has found no room on the nodes that it prefers, Slurm 22.05 passes over the
//! whole array. Backfill sometimes tries the other nodes all the same, so we can only doubt.

use super::Rule;
use crate::analysis::request::Stage;

pub const RULE: Rule = Rule {
    name: "a --prefer that this release insists on in an array",
    doubts: |trial, _| {
        trial.rules.release.arrays_insist
            && trial.needs.prefer.is_some()
            && trial.component.stage != Stage::New
    },
    ..Rule::NONE
};
