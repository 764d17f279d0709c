//! The room that is free today, indexed so that a job is tried only on nodes that may take it.

use std::borrow::Cow;

use super::calendar::Window;
use super::footprint::{Ask, Footprint};
use super::load::{Load, Who};
use super::partition::PartitionRules;
use super::{Cluster, Kind, NodeSet};

/// How many amounts of each resource the index tells apart.
const LEVELS: usize = 64;
/// How many nodes are compared to find the best fit.
const COMPARED: usize = 64;
/// How often one analysis may try a job on a node. It bounds the cost of a queue that the index
/// does not help, and real queues stay far below it.
const TRIES: usize = 1_000_000;

/// A piece of a job, and where it may go.
#[derive(Clone, Copy)]
pub struct Search<'a> {
    pub piece: &'a Ask<'a>,
    pub rules: &'a PartitionRules,
    pub among: &'a NodeSet,
    pub window: &'a Window,
    pub who: Who,
    /// The most pieces that one node may take.
    pub most_per_node: u64,
    /// Whether even a job that shares CPUs may have only those that no other job has.
    pub idle_cpus_only: bool,
}

impl Search<'_> {
    /// How many pieces a node has room for, `most_per_node` aside.
    pub fn times(
        &self,
        footprint: &Footprint,
        load: &Load,
        kind: &Kind,
        reserved_cpus: u64,
    ) -> u64 {
        let times = load.times(footprint, kind, self.rules, self.who, reserved_cpus);
        match self.idle_cpus_only {
            true => times.min(load.times_on_idle_cpus(footprint, kind, self.rules, reserved_cpus)),
            false => times,
        }
    }

    /// A quick test that never rules out a node with room.
    pub fn may_fit(&self, load: &Load, kind: &Kind) -> bool {
        let mut pairs = wanted(self.piece, self.rules)
            .into_iter()
            .zip(free(load, kind));
        pairs.all(|(wanted, free)| wanted <= free)
    }
}

/// The scheduler takes the least first: the lowest weight, and there the fullest node. Among empty
/// new nodes of one weight it goes by their names, which we cannot know, so we take the least kind.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Preference {
    weight: u64,
    idle_cpus: u64,
    kind: usize,
}

impl Preference {
    /// Of the node `rank` with `load`, or of an empty copy of it.
    pub fn new(cluster: &Cluster, rank: usize, load: Option<&Load>) -> Self {
        let node = &cluster.nodes[rank];
        Self {
            weight: node.weight,
            idle_cpus: load.map_or(u64::MAX, |load| load.idle_cpus),
            kind: node.kind,
        }
    }
}

#[derive(Clone)]
pub struct Rooms<'a> {
    cluster: &'a Cluster,
    open: NodeSet,
    loads: Vec<Cow<'a, Load>>,
    /// For CPUs, memory and GPUs: some amounts in rising order, and the nodes that have each free.
    levels: [Vec<(u64, NodeSet)>; 3],
    tries_left: usize,
}

fn free(load: &Load, kind: &Kind) -> [u64; 3] {
    [load.most_cpus(kind), load.free_memory, load.free_gpus(kind)]
}

/// No footprint is smaller.
fn wanted(piece: &Ask<'_>, rules: &PartitionRules) -> [u64; 3] {
    let gpus = piece.gpus();
    let memory = piece
        .memory_with(piece.cpus, gpus)
        .filter(|_| rules.memory_is_consumable);
    [piece.cpus, memory.unwrap_or(0), gpus]
}

impl<'a> Rooms<'a> {
    /// The index is made for searches like `pieces`.
    pub fn new<'b>(
        cluster: &'a Cluster,
        pieces: impl Iterator<Item = (Ask<'b>, &'b PartitionRules)>,
    ) -> Self {
        let pieces: Vec<[u64; 3]> = pieces.map(|(piece, rules)| wanted(&piece, rules)).collect();
        let mut levels = [0, 1, 2].map(|resource| {
            let mut amounts: Vec<u64> = pieces.iter().map(|piece| piece[resource]).collect();
            amounts.sort_unstable();
            amounts.dedup();
            let chosen = amounts
                .iter()
                .step_by(amounts.len().div_ceil(LEVELS).max(1));
            chosen
                .map(|&amount| (amount, cluster.set([])))
                .collect::<Vec<_>>()
        });
        for rank in cluster.accepting.ones() {
            for (levels, free) in levels
                .iter_mut()
                .zip(free(&cluster.nodes[rank].load, cluster.kind_of(rank)))
            {
                let reached = levels.iter_mut().take_while(|(amount, _)| *amount <= free);
                reached.for_each(|(_, nodes)| nodes.insert(rank));
            }
        }
        let loads = cluster.nodes.iter().map(|node| Cow::Borrowed(&node.load));
        Self {
            cluster,
            open: cluster.accepting.clone(),
            loads: loads.collect(),
            levels,
            tries_left: TRIES,
        }
    }

    /// Every node that has room for a piece, and perhaps some more.
    pub fn candidates(&self, search: &Search<'_>) -> NodeSet {
        let mut nodes = search.among & &self.open;
        nodes.difference_with(&search.window.closed);
        for (levels, wanted) in self.levels.iter().zip(wanted(search.piece, search.rules)) {
            let reached = levels.partition_point(|(amount, _)| *amount <= wanted);
            if let Some((_, with_room)) = levels[..reached].last() {
                nodes.intersect_with(with_room);
            }
        }
        nodes
    }

    /// How many pieces have room, up to `enough`. If finding out costs too much, they all have.
    pub fn count(&mut self, search: &Search<'_>, candidates: &NodeSet, enough: u64) -> u64 {
        let (mut footprints, mut found) = (LastFootprint::default(), 0_u64);
        for rank in candidates.ones() {
            if found >= enough || !self.spend(1) {
                return enough;
            }
            let footprint = footprints.on(self.cluster, search, rank);
            found = found.saturating_add(
                footprint.map_or(0, |footprint| self.times(search, footprint, rank)),
            );
        }
        found.min(enough)
    }

    /// Places up to `pieces` on the candidates that the scheduler prefers to `rival`, and strikes
    /// off those that it has tried. Returns how many. If finding room costs too much, there is none.
    pub fn take(
        &mut self,
        search: &Search<'_>,
        candidates: &mut NodeSet,
        pieces: u64,
        rival: Option<Preference>,
    ) -> u64 {
        let (mut footprints, mut left) = (LastFootprint::default(), pieces);
        while left > 0 {
            let preference = |rank: usize| {
                (
                    Preference::new(self.cluster, rank, Some(&self.loads[rank])),
                    rank,
                )
            };
            let mut batch: Vec<_> = candidates.ones().take(COMPARED).map(preference).collect();
            let has_tries = self.spend(batch.len() / 4);
            batch.retain(|(own, _)| rival.is_none_or(|rival| *own < rival));
            if batch.is_empty() || !has_tries {
                break;
            }
            batch.sort_unstable();
            for (_, rank) in batch {
                if left == 0 || !self.spend(1) {
                    break;
                }
                candidates.remove(rank);
                if let Some(footprint) = footprints.on(self.cluster, search, rank) {
                    let times = self.times(search, footprint, rank).min(left);
                    self.add(search, footprint, rank, times);
                    left -= times;
                }
            }
        }
        pieces - left
    }

    pub fn close(&mut self, rank: usize) {
        self.open.remove(rank);
    }

    /// Whether `tries` more are allowed.
    pub fn spend(&mut self, tries: usize) -> bool {
        self.tries_left = self.tries_left.saturating_sub(tries);
        self.tries_left > 0
    }

    fn times(&self, search: &Search<'_>, footprint: &Footprint, rank: usize) -> u64 {
        let (kind, reserved) = (
            self.cluster.kind_of(rank),
            search.window.reserved_cpus(rank),
        );
        let times = search.times(footprint, &self.loads[rank], kind, reserved);
        times.min(search.most_per_node)
    }

    fn add(&mut self, search: &Search<'_>, footprint: &Footprint, rank: usize, times: u64) {
        if times == 0 {
            return;
        }
        let (kind, load) = (self.cluster.kind_of(rank), self.loads[rank].to_mut());
        load.add(footprint, kind, search.rules, search.who, times);
        for (levels, free) in self.levels.iter_mut().zip(free(load, kind)) {
            let lost = levels
                .iter_mut()
                .rev()
                .take_while(|(amount, _)| *amount > free);
            lost.for_each(|(_, nodes)| nodes.remove(rank));
        }
    }
}

/// Nodes mostly come kind by kind.
#[derive(Default)]
struct LastFootprint(Option<(usize, Option<Footprint>)>);

impl LastFootprint {
    fn on(&mut self, cluster: &Cluster, search: &Search<'_>, rank: usize) -> Option<&Footprint> {
        let kind = cluster.nodes[rank].kind;
        self.0.take_if(|(last, _)| *last != kind);
        let footprint = || {
            (
                kind,
                Footprint::new(search.piece, &cluster.kinds[kind], search.rules),
            )
        };
        self.0.get_or_insert_with(footprint).1.as_ref()
    }
}
