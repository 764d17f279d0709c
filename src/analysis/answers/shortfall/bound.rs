//! The bounds that the jobs of one class give together.

use super::ClassShortfall;
use super::pieces::Pieces;
use crate::analysis::cluster::{Cluster, Free, Inventory, Kind, Load};
use crate::analysis::ids::{NodeId, NodeSet};
use crate::model::job::table::Jobs;
use crate::model::resource::{Resource, ResourceId, Tally};

/// The requests that the same classes could serve.
#[derive(Default)]
pub struct Group {
    pub asked: Tally<1>,
    /// The largest bound that any of them gives, whatever the class.
    widest: u64,
    /// The pieces that share a node with nothing.
    whole_nodes: u64,
    /// The other pieces that have no room, each with their number.
    unplaced: Vec<(Free, u64)>,
    volume: Tally<1>,
    /// The memory of the jobs whose record may have been worked out for larger nodes, and their nodes.
    memory: Vec<(u64, u64)>,
    rooms: NodeSet,
    cleared: NodeSet,
    has_hidden_nodes: bool,
}

impl Group {
    /// `asked` is what one task asks for in all.
    pub fn add(&mut self, pieces: &Pieces, asked: Option<&[(ResourceId, u64)]>, tasks: u64) {
        self.widest = self
            .widest
            .max(pieces.too_few_nodes)
            .max(pieces.unplaced.min(1));
        self.rooms |= &pieces.rooms;
        self.cleared |= &pieces.cleared;
        self.has_hidden_nodes |= !pieces.is_known;
        if pieces.fills_node {
            self.whole_nodes = self.whole_nodes.saturating_add(pieces.unplaced);
        } else if pieces.unplaced > 0 {
            self.unplaced.push((pieces.least, pieces.unplaced));
        }
        let Free([cpus, memory, _]) = pieces.least;
        for &(id, amount) in asked.unwrap_or_default() {
            let all = |each: u64| each.saturating_mul(tasks);
            match id {
                ResourceId::CPU if cpus > 0 => {
                    self.volume.add(id, 0, all(amount.min(pieces.most_cpus)))
                }
                ResourceId::MEMORY
                    if memory > 0 && amount <= memory.saturating_mul(pieces.most_nodes) =>
                {
                    self.volume.add(id, 0, all(amount))
                }
                ResourceId::MEMORY if memory > 0 => {
                    self.memory.push((all(amount), all(pieces.most_nodes)))
                }
                ResourceId::CPU | ResourceId::MEMORY | ResourceId::NODE => {}
                _ => self.volume.add(id, 0, all(amount)),
            }
        }
    }
}

/// The most that one node of a class has.
#[derive(Clone, Default)]
pub struct ClassSize<'a> {
    kinds: Vec<&'a Kind>,
    memory: u64,
}

impl<'a> ClassSize<'a> {
    pub fn of_all(inventory: &'a Inventory, classes: usize) -> Vec<Self> {
        let mut all = vec![Self::default(); classes];
        for each in &inventory.types {
            let class = &mut all[each.class];
            class.kinds.push(&inventory.kinds[each.kind].kind);
            class.memory = class.memory.max(each.memory);
        }
        all
    }

    /// `None` for what jobs cannot use up there.
    fn of(&self, resource: &Resource) -> Option<u64> {
        let on_kind = |kind: &&Kind| match kind.places(resource) {
            _ if *resource == Resource::CPU => Some(kind.cpus),
            _ if *resource == Resource::MEMORY => Some(self.memory),
            places => (kind.gres[places.clone()]
                .iter()
                .all(|gres| gres.is_consumed))
            .then(|| kind.count(places)),
        };
        let most =
            (self.kinds.iter().map(on_kind)).try_fold(0, |most, amount| Some(amount?.max(most)));
        most.filter(|&most| most > 0)
    }

    pub fn shortfall<'g>(
        &self,
        groups: impl Iterator<Item = &'g Group>,
        cluster: &Cluster,
        jobs: &Jobs,
    ) -> ClassShortfall {
        let half = [Resource::CPU, Resource::MEMORY, Resource::GPU]
            .map(|each| self.of(&each).unwrap_or(u64::MAX) / 2);
        let (mut sum, mut large) = (Group::default(), [0_u64; 3]);
        for group in groups {
            for (sum, own) in [
                (&mut sum.asked, &group.asked),
                (&mut sum.volume, &group.volume),
            ] {
                own.rows()
                    .iter()
                    .for_each(|&(id, [amount])| sum.add(id, 0, amount));
            }
            for &(memory, nodes) in &group.memory {
                sum.volume.add(
                    ResourceId::MEMORY,
                    0,
                    memory.min(self.memory.saturating_mul(nodes)),
                );
            }
            // No two pieces that need over half of a resource share a node.
            for (Free(least), count) in &group.unplaced {
                (0..3).for_each(|at| {
                    large[at] = large[at].saturating_add(count * u64::from(least[at] > half[at]))
                });
            }
            sum.widest = sum.widest.max(group.widest);
            sum.whole_nodes = sum.whole_nodes.saturating_add(group.whole_nodes);
            sum.rooms |= &group.rooms;
            sum.cleared |= &group.cleared;
            sum.has_hidden_nodes |= group.has_hidden_nodes;
        }
        sum.rooms |= &sum.cleared;
        let volumes = sum.volume.named(&jobs.resources);
        let by_volume = volumes.keys().filter_map(|resource| {
            // A request for any model competes with those for each model.
            let rivals = volumes.iter().filter(|(other, _)| resource.accepts(other));
            let volume = rivals.fold(0_u64, |sum, (_, [volume])| sum.saturating_add(*volume));
            let node = self.of(resource)?;
            let free = sum
                .rooms
                .iter()
                .map(|node| free(cluster, node, sum.cleared.contains(node), resource));
            Some(volume.saturating_sub(free.sum()).div_ceil(node))
        });
        let by_size = large
            .into_iter()
            .map(|large| large.saturating_add(sum.whole_nodes));
        ClassShortfall {
            nodes: (!sum.has_hidden_nodes)
                .then(|| by_volume.chain(by_size).fold(sum.widest, u64::max)),
            resources: sum.asked,
        }
    }
}

fn free(cluster: &Cluster, node: NodeId, is_cleared: bool, resource: &Resource) -> u64 {
    let (kind, load) = (cluster.inventory.kind_of(node), &cluster.loads[node]);
    let empty = is_cleared.then(|| Load::empty(kind, load.memory));
    let load = empty.as_ref().unwrap_or(load);
    match kind.places(resource) {
        _ if *resource == Resource::CPU => load.free(kind).cpus(),
        _ if *resource == Resource::MEMORY => load.free_memory,
        places => load.free_gres[places].iter().sum(),
    }
}
