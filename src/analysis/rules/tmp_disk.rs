//! `--tmp`: a node must have that much temporary disk. Jobs do not use it up.

use super::{Candidates, Rule};
use crate::analysis::trial::Trial;
use crate::analysis::verdict::Obstacle;

pub const RULE: Rule = Rule {
    name: "temporary disk",
    suit,
    ..Rule::NONE
};

fn suit(trial: &Trial<'_>, candidates: &mut Candidates) {
    for each in &trial.inventory.kinds {
        if each.kind.tmp_disk < trial.needs.tmp_disk {
            candidates.remove(&each.nodes, || Obstacle::Unsuited);
        }
    }
}
