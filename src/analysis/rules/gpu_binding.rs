//! With `--gres-flags=enforce-binding`, a GPU counts only if its own socket has the free cores. No
//! client can see which GPUs and cores of a node are on which socket, so we can only doubt.

use super::Rule;
use crate::analysis::trial::Trial;
use crate::analysis::verdict::{Grant, Slot};

pub const RULE: Rule = Rule {
    name: "GPU binding",
    doubts,
    ..Rule::NONE
};

fn doubts(trial: &Trial<'_>, grants: &[Grant]) -> bool {
    let is_doubtful = |grant: &Grant| {
        let kind = trial.inventory.kind_of(grant.like);
        let is_busy =
            grant.slot == Slot::Real && trial.load(grant.like, None).idle_cpus < kind.cpus;
        kind.sockets > 1
            && kind.has_device_files
            && (is_busy || grant.footprint.cpus > kind.cpus_per_socket)
    };
    trial.needs.binds_gres && trial.needs.has_gpus() && grants.iter().any(is_doubtful)
}
