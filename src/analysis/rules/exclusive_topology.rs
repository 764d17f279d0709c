//! A job with `--exclusive=topo`, or in a partition with `ExclusiveTopo`, takes only leaf switches or
//! blocks in which no job runs, and then keeps all their nodes.

use super::{Candidates, Rule};
use crate::analysis::ids::{NodeId, NodeSet};
use crate::analysis::place::offers::Offer;
use crate::analysis::trial::Trial;
use crate::analysis::verdict::Obstacle;

pub const RULE: Rule = Rule {
    name: "exclusive topology",
    narrow,
    ..Rule::NONE
};

fn narrow(trial: &Trial<'_>, candidates: &mut Candidates) {
    let is_busy = |node: NodeId| trial.load(node, None).has_jobs();
    let mut in_use = NodeSet::default();
    (trial
        .rules
        .kept_leaves(trial.inventory, trial.component.sharing))
    .filter(|leaf| leaf.iter().any(is_busy))
    .for_each(|leaf| in_use |= leaf);
    if in_use.is_empty() {
        return;
    }
    candidates.remove(&in_use, || Obstacle::LeafInUse);
    // A copy of a node is in the same leaf.
    (candidates.models.iter_mut()).for_each(|models| *models -= &in_use);
}

/// Of some offers for equal one-node jobs, those that are taken if each job keeps its leaf.
pub fn one_for_each_leaf<'a>(
    trial: &Trial<'a>,
    offers: impl Iterator<Item = Offer> + 'a,
) -> impl Iterator<Item = Offer> + 'a {
    let leaves = Vec::from_iter(
        trial
            .rules
            .kept_leaves(trial.inventory, trial.component.sharing),
    );
    let mut kept = NodeSet::default();
    offers.filter_map(
        move |offer| match leaves.iter().find(|leaf| leaf.contains(offer.like)) {
            None => Some(offer),
            Some(_) if kept.contains(offer.like) => None,
            Some(leaf) => {
                kept |= leaf;
                Some(Offer { room: 1, ..offer })
            }
        },
    )
}
