//! The nodes that have room for a piece of a job, in the order in which Slurm takes them.

use std::borrow::Cow;
use std::cmp::Reverse;

use crate::analysis::cluster::{Footprint, Free, Load};
use crate::analysis::ids::{NodeId, NodeSet, NodeTypeId};
use crate::analysis::rules::Candidates;
use crate::analysis::rules::preemption::Victims;
use crate::analysis::trial::Trial;
use crate::analysis::verdict::{Horizon, Slot};

/// More new nodes than any job could take.
const ENDLESS: u64 = u64::MAX >> 1;

/// One real node, or some equal copies of it.
#[derive(Clone, Copy, Debug)]
pub struct Offer {
    pub slot: Slot,
    pub like: NodeId,
    pub count: u64,
    /// How many of the least piece each has room for.
    pub room: u64,
    pub free: Free,
    /// In Slurm's node table.
    pub position: u64,
    /// Whether it needs preemption, whether it must power up, and its `Weight`.
    pub weight: (bool, bool, u64),
}

#[derive(Clone, Copy)]
pub struct Offers<'a> {
    pub trial: &'a Trial<'a>,
    pub candidates: &'a Candidates,
    pub victims: Option<&'a Victims>,
    /// Whether even a job that shares CPUs may have only those that no other job has.
    idle_cpus_only: bool,
    adds_nodes: bool,
}

impl<'a> Offers<'a> {
    pub fn new(trial: &'a Trial<'a>, candidates: &'a Candidates) -> Self {
        Self {
            trial,
            candidates,
            victims: None,
            idle_cpus_only: false,
            adds_nodes: false,
        }
    }

    pub fn on_idle_cpus(self) -> Self {
        Self {
            idle_cpus_only: true,
            ..self
        }
    }

    pub fn preempting(self, victims: Option<&'a Victims>) -> Self {
        Self { victims, ..self }
    }

    pub(super) fn with_new_nodes(self) -> Self {
        let adds_nodes = self.trial.horizon.adds_nodes();
        Self { adds_nodes, ..self }
    }

    /// Those of the real nodes in `among`, the lowest weight first.
    pub fn real(self, among: &'a NodeSet) -> impl Iterator<Item = Offer> + 'a {
        let (trial, wanted) = (self.trial, self.trial.least_free());
        let (index, wanted) = match self.victims {
            _ if !trial.horizon.has_running_jobs() => (&*trial.cluster.free, Free::default()),
            Some(victims) => (&victims.free, wanted),
            None => (&*trial.scheduler.usage.free, wanted),
        };
        let steps =
            (trial.inventory.by_weight.iter()).filter(move |_| trial.horizon.uses_real_nodes());
        let nodes = steps.flat_map(move |step| index.covering([among, step], wanted));
        nodes.filter_map(move |node| self.offer(Slot::Real, node, 1, node.index() as u64))
    }

    /// Those of the copies that a trial has added of the nodes in `models`.
    pub(super) fn added<'b>(
        self,
        models: &'b NodeSet,
    ) -> impl Iterator<Item = Offer> + use<'a, 'b> {
        let (open, wanted) = (
            &self.trial.scheduler.usage.added.open,
            self.trial.least_free(),
        );
        let batches = (open.iter().enumerate())
            .filter(move |(_, batch)| batch.free.covers(wanted) && models.contains(batch.like));
        batches.filter_map(move |(at, batch)| {
            self.offer(Slot::Added(at), batch.like, batch.count, batch.position)
        })
    }

    /// One for each type of node in `models` that may be added, the best first.
    pub(super) fn new_nodes<'b>(
        self,
        models: &'b NodeSet,
    ) -> impl Iterator<Item = Offer> + use<'a, 'b> {
        let (trial, eligible) = (self.trial, self.candidates.eligible());
        let (only, listed) = match trial.horizon {
            Horizon::Unlimited(only) => (only, None),
            Horizon::OnNewNodes(only) => (only, trial.scheduler.purchases.as_deref()),
            _ => (None, trial.scheduler.purchases.as_deref()),
        };
        let listed = listed.filter(|_| only.is_none());
        let by_size = (only.is_none() && listed.is_none()).then(|| eligible.types());
        let ranked = |id: NodeTypeId| (id.index(), id);
        let types = (listed.unwrap_or_default().iter().copied().enumerate()).chain(
            only.into_iter()
                .chain(by_size.into_iter().flatten())
                .map(ranked),
        );
        let types = types.filter(move |&(_, id)| self.adds_nodes && eligible.has(id));
        types.filter_map(move |(rank, id)| {
            // One that the plan has already if it will do, and else the first in the node table.
            let mut copied = trial
                .scheduler
                .usage
                .added
                .copies
                .keys()
                .copied()
                .take(NodeSet::WORD);
            let copied = copied
                .find(|&node| trial.inventory.nodes[node].node_type == id && models.contains(node));
            let like = copied.or_else(|| models.first_in_both(&trial.inventory.types[id].nodes))?;
            self.offer(Slot::New(rank), like, ENDLESS, u64::MAX)
        })
    }

    pub(super) fn offer(
        self,
        slot: Slot,
        like: NodeId,
        count: u64,
        position: u64,
    ) -> Option<Offer> {
        let (trial, facts) = (self.trial, self.trial.inventory.nodes[like]);
        let (load, is_real) = (self.load(slot, like), slot == Slot::Real);
        let room = self.room(trial.footprint(facts.kind)?, slot, like, &load);
        let preempts = is_real
            && self
                .victims
                .is_some_and(|victims| victims.nodes.contains(like));
        (room > 0).then(|| Offer {
            slot,
            like,
            count,
            room,
            free: load.free(trial.inventory.kind_of(like)),
            position,
            weight: (
                preempts,
                is_real && trial.cluster.asleep.contains(like),
                facts.weight,
            ),
        })
    }

    pub(super) fn load(self, slot: Slot, like: NodeId) -> Cow<'a, Load> {
        match slot {
            Slot::Real => self.trial.load(like, self.victims),
            Slot::Added(at) => Cow::Borrowed(&self.trial.scheduler.usage.added.open[at].load),
            Slot::New(_) => Cow::Owned(self.trial.empty(like)),
        }
    }

    pub(super) fn room(self, footprint: &Footprint, slot: Slot, like: NodeId, load: &Load) -> u64 {
        let (trial, is_real) = (self.trial, slot == Slot::Real);
        let room = trial.room(footprint, like, load, is_real);
        if room == 0 || !self.idle_cpus_only {
            return room;
        }
        let reserved = if is_real {
            trial.window().reserved_cpus(like)
        } else {
            0
        };
        room.min(load.times_on_idle_cpus(
            footprint,
            trial.inventory.kind_of(like),
            trial.rules,
            reserved,
        ))
    }
}

/// Sorts offers as cons_tres chooses among them, for a job that lacks so many nodes and so much in
/// all. Among nodes of the lowest weight it takes the smallest run of neighbours that is enough, or
/// else the largest run. For a last node, it takes the fullest in that run. With `LLN` it takes the
/// nodes that have the largest share of their CPUs free, and with `--spread-job` the first.
pub(super) fn sort_as_slurm_does(
    trial: &Trial<'_>,
    offers: &mut Vec<Offer>,
    nodes: u64,
    lacking: Free,
) {
    if offers.len() < 2 {
        return;
    }
    offers.sort_unstable_by_key(|offer| (offer.weight, offer.position));
    if trial.needs.spreads {
        return;
    } else if trial.rules.least_loaded_first {
        let share = |offer: &Offer| {
            (offer.free.cpus() << 32) / trial.inventory.kind_of(offer.like).cpus.max(1)
        };
        return offers.sort_by_key(|offer| (offer.weight, Reverse(share(offer))));
    }
    let are_neighbours = |a: &Offer, b: &Offer| {
        a.weight == b.weight && a.position.saturating_add(a.count) == b.position
    };
    let mut runs: Vec<&mut [Offer]> = offers.chunk_by_mut(are_neighbours).collect();
    runs.sort_by_cached_key(|run| {
        let sum = |each: fn(&Offer) -> u64| {
            (run.iter()
                .map(|offer| each(offer).saturating_mul(offer.count)))
            .fold(0, u64::saturating_add)
        };
        let all = Free([
            sum(|offer| offer.free.cpus()),
            0,
            sum(|offer| offer.free.gpus()),
        ]);
        let is_enough = sum(|_| 1) >= nodes && all.covers(lacking);
        (
            run[0].weight,
            !is_enough,
            if is_enough { all.cpus() } else { !all.cpus() },
        )
    });
    if nodes <= 1 {
        let fullness = |offer: &Offer| {
            if offer.free.covers(lacking) {
                offer.free.cpus()
            } else {
                u64::MAX
            }
        };
        runs[0].sort_by_key(fullness);
    }
    *offers = runs.concat();
}
