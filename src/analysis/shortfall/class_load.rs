//! The bounds that the jobs of one class give together.

use super::Pieces;
use crate::analysis::fit::{Cluster, Kind, Load, NodeSet};
use crate::model::job::table::Jobs;
use crate::model::resource::{Resource, ResourceId, Tally};

const VOLUME: usize = 0;
const LARGE_PIECES: usize = 1;

/// What one class has to absorb.
pub(super) struct ClassLoad<'a> {
    kinds: Vec<&'a Kind>,
    most_memory: u64,
    pub asked: Tally<1>,
    /// The largest bound that one request gives alone.
    alone: u64,
    /// For each resource, its [`VOLUME`], and the [`LARGE_PIECES`] that need over half of a node's.
    together: Tally<2>,
    /// The pieces that share a node with nothing.
    whole_nodes: u64,
    /// The nodes that have room for a piece of any of its jobs.
    rooms: NodeSet,
    /// Those on which any of its jobs could preempt.
    cleared: NodeSet,
    pub is_known: bool,
}

impl<'a> ClassLoad<'a> {
    pub fn new(cluster: &'a Cluster, class: usize) -> Self {
        let kinds: Vec<&Kind> = cluster
            .kinds
            .iter()
            .filter(|kind| kind.class == class)
            .collect();
        let memory = kinds
            .iter()
            .map(|kind| cluster.nodes[kind.ranks.start].load.memory);
        Self {
            most_memory: memory.max().unwrap_or(0),
            kinds,
            asked: Tally::default(),
            alone: 0,
            together: Tally::default(),
            whole_nodes: 0,
            rooms: cluster.set([]),
            cleared: cluster.set([]),
            is_known: true,
        }
    }

    pub fn add(&mut self, pieces: &Pieces<'_>, times: u64, jobs: &Jobs) {
        self.alone = self
            .alone
            .max(pieces.unplaced.div_ceil(times))
            .max(pieces.too_few_nodes);
        self.rooms.union_with(&pieces.rooms);
        self.cleared.union_with(&pieces.cleared);
        if pieces.fills_node {
            self.whole_nodes = self.whole_nodes.saturating_add(pieces.unplaced);
            return;
        }
        let least = &pieces.least;
        let memory = least.memory_with(least.cpus, least.gpus()).unwrap_or(0);
        let gres = least
            .gres
            .iter()
            .filter_map(|&(resource, count)| Some((jobs.resources.find(resource)?, count)));
        for (id, amount) in [(ResourceId::CPU, least.cpus), (ResourceId::MEMORY, memory)]
            .into_iter()
            .chain(gres)
        {
            if pieces.fills(id)
                && self
                    .on_one_node(&jobs.resources[id])
                    .is_some_and(|node| amount > node / 2)
            {
                self.together.add(id, LARGE_PIECES, pieces.unplaced);
            }
        }
    }

    pub fn add_volume(
        &mut self,
        pieces: &Pieces<'_>,
        asked: &[(ResourceId, u64)],
        tasks: u64,
        jobs: &Jobs,
    ) {
        for &(id, mut amount) in asked.iter().filter(|&&(id, _)| pieces.fills(id)) {
            // The record may have been worked out for larger nodes, or for another partition.
            let each = match id {
                ResourceId::CPU if pieces.is_even => Some(pieces.least.cpus),
                _ => self.on_one_node(&jobs.resources[id]),
            };
            amount = amount.min(each.unwrap_or(u64::MAX).saturating_mul(pieces.most_nodes));
            self.together.add(id, VOLUME, amount.saturating_mul(tasks));
        }
    }

    /// The most that one of its nodes has. `None` for what jobs cannot use up there.
    fn on_one_node(&self, resource: &Resource) -> Option<u64> {
        let on_kind = |kind: &&Kind| match kind.places(resource) {
            _ if *resource == Resource::CPU => Some(kind.cpus),
            _ if *resource == Resource::MEMORY => Some(self.most_memory),
            places
                if kind.gres[places.clone()]
                    .iter()
                    .all(|gres| gres.is_consumed) =>
            {
                Some(kind.count(places))
            }
            _ => None,
        };
        let mut amounts = self.kinds.iter().map(on_kind);
        amounts
            .try_fold(0, |most, amount| Some(amount?.max(most)))
            .filter(|&most| most > 0)
    }

    pub fn bound(&self, cluster: &Cluster, jobs: &Jobs) -> u64 {
        let sums = self.together.named(&jobs.resources);
        let by_resource = sums.iter().filter_map(|(resource, own)| {
            let node = self.on_one_node(resource)?;
            // A request for any model competes with those for each model.
            let rivals = sums.iter().filter(|(other, _)| resource.accepts(other));
            let volume = rivals.fold(0_u64, |sum, (_, row)| sum.saturating_add(row[VOLUME]));
            let free_on = |rank: usize| {
                let (load, kind) = (&cluster.nodes[rank].load, cluster.kind_of(rank));
                match self.cleared.contains(rank) {
                    true => free(&Load::empty(kind, load.memory), kind, resource),
                    false => free(load, kind, resource),
                }
            };
            let free: u64 = self.rooms.union(&self.cleared).map(free_on).sum();
            let by_size = own[LARGE_PIECES].saturating_add(self.whole_nodes);
            Some(volume.saturating_sub(free).div_ceil(node).max(by_size))
        });
        by_resource.fold(self.alone.max(self.whole_nodes), u64::max)
    }
}

fn free(load: &Load, kind: &Kind, resource: &Resource) -> u64 {
    match kind.places(resource) {
        _ if *resource == Resource::CPU => load.most_cpus(kind),
        _ if *resource == Resource::MEMORY => load.free_memory,
        places => load.free_gres[places].iter().sum(),
    }
}
