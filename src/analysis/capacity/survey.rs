//! Divides each node into capacity states, by the rules of one partition.

use super::{CapacityState, Sums};
use crate::analysis::fit::{
    Ask, Calendar, Cluster, Entry, Footprint, PartitionRules, Who, Window,
    shares_go_with_whole_node,
};
use crate::model::job::shape::Memory;
use crate::model::node::{Node, Nodes, is_share};
use crate::model::resource::ResourceId;

/// What a newcomer could have of a node's free part.
#[derive(Clone, Copy)]
pub struct Offer {
    state: CapacityState,
    /// If it is available, the most that the rules leave a way to: for jobs that keep their CPUs to
    /// themselves, and for jobs that share them. A node takes only one of the two sorts.
    cpus: [u64; 2],
    memory: [u64; 2],
    /// How many jobs that ask for shards or MPS have room otherwise.
    sharers: u64,
}

impl Offer {
    pub const fn none(state: CapacityState) -> Self {
        Self {
            state,
            cpus: [0; 2],
            memory: [0; 2],
            sharers: 0,
        }
    }

    /// The same, if no job could start.
    pub fn withdrawn(self) -> Self {
        Self::none(self.state.max(CapacityState::Stranded))
    }

    pub fn and(self, other: Self) -> Self {
        Self {
            state: self.state.min(other.state),
            cpus: [0, 1].map(|sort| self.cpus[sort].saturating_add(other.cpus[sort])),
            // It comes with CPUs, which both partitions would draw on.
            memory: [0, 1].map(|sort| self.memory[sort].max(other.memory[sort])),
            sharers: self.sharers.max(other.sharers),
        }
    }
}

pub struct Survey<'a> {
    fit: &'a Cluster,
    nodes: &'a Nodes,
    /// What reservations keep even from the shortest job.
    window: Window,
}

impl<'a> Survey<'a> {
    pub fn new(fit: &'a Cluster, nodes: &'a Nodes) -> Self {
        let window = fit
            .calendar
            .window(fit, fit.calendar.horizon(Calendar::SHORTEST_JOB), None);
        Self { fit, nodes, window }
    }

    fn node(&self, rank: usize) -> &'a Node {
        &self.nodes.all[self.fit.nodes[rank].index]
    }

    pub fn offers(
        &self,
        rules: &PartitionRules,
        ranks: impl Iterator<Item = usize>,
        mut visit: impl FnMut(usize, Offer),
    ) {
        // The least that a job can ask for, with and without `--oversubscribe`.
        let least = |oversubscribe| Ask {
            memory: Memory::PerNode(1),
            oversubscribe,
            ..Ask::for_cpus(1)
        };
        let footprints: Vec<_> = (self.fit.kinds.iter())
            .map(|kind| {
                [false, true].map(|shares| {
                    Footprint::new(&least(shares), kind, rules)
                        .filter(|least| least.shares_cpus == shares)
                })
            })
            .collect();
        for rank in ranks {
            let offer = match self.obstacle(rank, rules) {
                Some(state) => Offer::none(state),
                None => {
                    let footprints = footprints[self.fit.nodes[rank].kind].iter().flatten();
                    let offers = footprints.filter_map(|least| self.offer(rank, rules, least));
                    offers.fold(Offer::none(CapacityState::Stranded), Offer::and)
                }
            };
            visit(rank, offer);
        }
    }

    fn obstacle(&self, rank: usize, rules: &PartitionRules) -> Option<CapacityState> {
        let state = &self.node(rank).state;
        let is_going_to_sleep =
            state.powering_down && !state.drain && self.fit.healthy.contains(rank);
        let is_in_service = self.fit.accepting.contains(rank) || is_going_to_sleep;
        if !is_in_service || self.window.maintenance.contains(rank) || rules.entry == Entry::Closed
        {
            Some(CapacityState::Unavailable)
        } else if state.is_asleep() {
            Some(CapacityState::PoweredDown)
        } else if self.window.closed.contains(rank)
            || self.fit.nodes[rank].load.is_kept
            || rules.entry == Entry::Restricted
        {
            Some(CapacityState::Reserved)
        } else {
            None
        }
    }

    fn offer(&self, rank: usize, rules: &PartitionRules, least: &Footprint) -> Option<Offer> {
        let (load, kind) = (&self.fit.nodes[rank].load, self.fit.kind_of(rank));
        let reserved = self.window.reserved_cpus(rank);
        if load.times(least, kind, rules, Who::Newcomer, reserved) == 0 {
            return None;
        }
        let jobs = load.times_by_cpus(least, kind, rules, reserved);
        let cpus = load.times_on_idle_cpus(least, kind, rules, reserved) * least.cpus;
        let mut for_memory = jobs;
        if !rules.release.cpus_for_memory_are_asked_for && least.cpu_limit < kind.cpus {
            let unlimited = Footprint {
                cpu_limit: kind.cpus,
                ..least.clone()
            };
            for_memory = load.times_by_cpus(&unlimited, kind, rules, reserved);
        }
        let of_its_sort =
            |amount| [false, true].map(|sort| if sort == least.shares_cpus { amount } else { 0 });
        Some(Offer {
            state: CapacityState::Available,
            cpus: of_its_sort(cpus),
            memory: of_its_sort(rules.memory_limit(jobs, for_memory * least.cpus)),
            sharers: match least.whole_node && !shares_go_with_whole_node(kind) {
                true => 0,
                false => jobs,
            },
        })
    }

    pub fn add(&self, sums: &mut Sums, rank: usize, offer: Offer) {
        use CapacityState::{Allocated, Available, Reserved, Stranded};
        let (node, load) = (self.node(rank), &self.fit.nodes[rank].load);
        let is_open = matches!(offer.state, Available | Stranded);
        let [cpus, memory] = [offer.cpus, offer.memory].map(|[own, shared]| own.max(shared));
        let mut is_busy = false;
        for (place, (id, capacity, held)) in self.nodes.usage(node).enumerate() {
            // Oversubscribed jobs can hold more than there is.
            let Some(mut held) = held.map(|held| held.min(capacity)) else {
                continue;
            };
            is_busy |= held > 0;
            let (mut reserved, mut within_reach) = (0, memory);
            if id == ResourceId::CPU {
                held -= load.suspended_cpus;
                (reserved, within_reach) = (self.window.reserved_cpus(rank), cpus);
            } else if id != ResourceId::MEMORY {
                within_reach = if offer.state != Available {
                    0
                } else if is_share(&self.nodes.resources[id]) {
                    load.shares_within_reach(self.fit.kind_of(rank), place - 2, offer.sharers)
                } else {
                    load.free_gres[place - 2]
                };
            }
            let free = capacity - held;
            sums.add(id, Allocated as usize, held);
            if is_open {
                let reserved = reserved.min(free);
                let available = within_reach.min(free - reserved);
                sums.add(id, Reserved as usize, reserved);
                sums.add(id, Available as usize, available);
                sums.add(id, Stranded as usize, free - reserved - available);
            } else {
                sums.add(id, offer.state as usize, free);
            }
        }
        // A node itself is allocated as soon as a job holds anything on it.
        sums.add(
            ResourceId::NODE,
            if is_busy { Allocated } else { offer.state } as usize,
            1,
        );
    }
}
