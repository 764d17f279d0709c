//! Where CPUs are shared, Slurm hands them all out once in each row, and a job lies in the same row
//! on all its nodes. No client can see which row a running job has, so we can only doubt.

use super::Rule;
use crate::analysis::trial::Trial;
use crate::analysis::verdict::{Grant, Slot};

pub const RULE: Rule = Rule {
    name: "the sharing of CPUs",
    doubts,
    ..Rule::NONE
};

fn doubts(trial: &Trial<'_>, grants: &[Grant]) -> bool {
    let takes_busy_cpus = |grant: &Grant| {
        grant.slot == Slot::Real
            && grant.footprint.shares_cpus
            && trial.load(grant.like, None).idle_cpus < grant.footprint.cpus
    };
    grants.iter().any(takes_busy_cpus)
}
