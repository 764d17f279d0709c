//! A node takes no job while it has failed, reboots, or pauses. One that is powered down does: Slurm
//! gives it to a job, and then powers it up.

use super::{Candidates, Rule};
use crate::analysis::trial::Trial;
use crate::analysis::verdict::{Horizon, Obstacle};

pub const RULE: Rule = Rule {
    name: "node state",
    narrow,
    ..Rule::NONE
};

fn narrow(trial: &Trial<'_>, candidates: &mut Candidates) {
    let (cluster, horizon) = (trial.cluster, trial.horizon);
    if horizon == Horizon::Repaired || !horizon.uses_real_nodes() {
        return;
    }
    candidates.remove(&cluster.failed, || Obstacle::Failed);
    if horizon != Horizon::AfterMaintenance {
        candidates.remove(&cluster.rebooting, || Obstacle::Rebooting);
    }
    if horizon.has_running_jobs() {
        candidates.remove(&cluster.pausing, || Obstacle::Pausing);
    }
}
