//! With `CompleteWait`, neither scheduler starts a job while another has only just ended and is
//! still completing. With `reduce_completing_frag`, that holds only on that job's partition's nodes.

use super::Rule;
use crate::analysis::trial::Trial;
use crate::analysis::verdict::Obstacle;

pub const RULE: Rule = Rule {
    name: "CompleteWait",
    admit,
    ..Rule::NONE
};

fn admit(trial: &Trial<'_>, obstacles: &mut Vec<Obstacle>) {
    let Some((claims, _)) =
        (trial.scheduler.behind.as_ref()).filter(|_| trial.horizon.has_running_jobs())
    else {
        return;
    };
    let mut completing = claims.completing.iter().filter(|completing| {
        let nodes = &trial.inventory.partitions[completing.partition].members;
        !trial.scheduler.config.reduces_completing_fragmentation
            || nodes.overlaps(&trial.rules.members)
    });
    obstacles.extend(completing.next().map(|completing| Obstacle::CompleteWait {
        job: completing.job,
        until: completing.until,
    }));
}
