//! A node must have the CPUs, memory and GRES for a piece of the job when it is empty.

use super::{Candidates, Rule};
use crate::analysis::cluster::{Footprint, Misfit};
use crate::analysis::trial::Trial;
use crate::analysis::verdict::Obstacle;
use crate::model::resource::Resource;

pub const RULE: Rule = Rule {
    name: "hardware",
    suit,
    ..Rule::NONE
};

fn suit(trial: &Trial<'_>, candidates: &mut Candidates) {
    let inventory = trial.inventory;
    for &id in &trial.rules.kinds {
        let each = &inventory.kinds[id];
        if !each.nodes.overlaps(&candidates.nodes) {
            continue;
        }
        let Some(&Footprint { memory_needed, .. }) = trial.footprint(id) else {
            candidates.remove(&each.nodes, || {
                match Footprint::new(&trial.least, &each.kind, trial.rules) {
                    Err(Misfit::Lacks(resource, asked, most)) => Obstacle::TooSmall {
                        resource: resource.clone(),
                        asked,
                        most,
                    },
                    _ => Obstacle::Unsuited,
                }
            });
            continue;
        };
        if memory_needed > *each.memory.start() {
            let mut small = &each.nodes - &inventory.with_memory(memory_needed);
            small &= &candidates.nodes;
            candidates.remove(&small, || Obstacle::TooSmall {
                resource: Resource::MEMORY,
                asked: memory_needed,
                most: small
                    .iter()
                    .map(|node| inventory.nodes[node].memory)
                    .max()
                    .unwrap_or(0),
            });
        }
    }
}
