//! Slurm picks a node that has the memory for a job's CPUs. It then rounds those up to whole cores,
//! and if the node lacks the memory for them, it tries no other. We cannot be sure of its pick.

use super::Rule;
use crate::analysis::ids::NodeId;
use crate::analysis::trial::Trial;
use crate::analysis::verdict::Grant;
use crate::model::job::shape::Memory;

pub const RULE: Rule = Rule {
    name: "memory for whole cores",
    doubts,
    ..Rule::NONE
};

fn doubts(trial: &Trial<'_>, _: &[Grant]) -> bool {
    let Memory::PerCpu(mib) = trial.least.memory else {
        return false;
    };
    let misleads = |node: NodeId| {
        let (load, asked) = (trial.load(node, None), mib.saturating_mul(trial.least.cpus));
        let kind = trial.inventory.kind_of(node);
        let rounded = trial.least.cpus.next_multiple_of(kind.cpus_per_core);
        load.idle_cpus >= rounded
            && (asked..mib.saturating_mul(rounded)).contains(&load.free_memory)
    };
    trial.rules.members.iter().any(misleads)
}
