//! Backfill plans the components of a heterogeneous job one by one, each on nodes of its own. It may
//! give an earlier one the only node that a later one could use, and does not go back on that.

use super::Rule;

pub const RULE: Rule = Rule {
    name: "the order of components",
    doubts: |trial, _| !trial.earlier.is_empty(),
    ..Rule::NONE
};
