//! `--nodelist` and `--exclude`.

use super::{Candidates, Rule};
use crate::analysis::trial::Trial;
use crate::analysis::verdict::Obstacle;

pub const RULE: Rule = Rule {
    name: "node list",
    narrow,
    ..Rule::NONE
};

fn narrow(trial: &Trial<'_>, candidates: &mut Candidates) {
    let (needs, set) = (trial.needs, |ranges| {
        trial.inventory.ranges(trial.scheduler.table, ranges)
    });
    if !needs.excluded.is_empty() {
        candidates.remove(&set(&needs.excluded), || Obstacle::Excluded);
    }
    if !needs.required.is_empty() {
        let named = set(&needs.required);
        if named.len() >= needs.max_nodes {
            candidates.keep(&named, || Obstacle::NotNamed);
            candidates.refuse_new_nodes();
        }
        candidates.named = Some(named);
    }
}
