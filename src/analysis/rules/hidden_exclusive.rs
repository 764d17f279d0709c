//! Once older releases have tried a job in a partition with `OverSubscribe=FORCE`, its record no
//! longer shows `--exclusive`. The job still waits for whole nodes, so we can only doubt.

use super::Rule;
use crate::analysis::request::Stage;
use crate::analysis::trial::Trial;
use crate::analysis::verdict::Grant;
use crate::model::job::Sharing;

pub const RULE: Rule = Rule {
    name: "an --exclusive that Slurm does not show",
    doubts,
    ..Rule::NONE
};

fn doubts(trial: &Trial<'_>, _: &[Grant]) -> bool {
    let (component, partitions) = (trial.component, &trial.inventory.partitions);
    trial.rules.release.force_hides_exclusive
        && component.stage != Stage::New
        && component.sharing == Sharing::Oversubscribe
        && (component.partitions.iter()).any(|&id| partitions[id].shares_cpus(false))
}
