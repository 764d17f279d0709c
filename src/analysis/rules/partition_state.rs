//! A partition that is down or inactive starts no jobs, and one that drains takes no new ones.

use super::Rule;
use crate::analysis::request::Stage;
use crate::analysis::trial::Trial;
use crate::analysis::verdict::Obstacle;

pub const RULE: Rule = Rule {
    name: "partition state",
    admit,
    ..Rule::NONE
};

fn admit(trial: &Trial<'_>, obstacles: &mut Vec<Obstacle>) {
    let is_open = match trial.component.stage {
        Stage::New => trial.rules.record.state == "up",
        _ => trial.rules.schedules(),
    };
    obstacles.extend((!is_open).then_some(Obstacle::PartitionClosed));
}
