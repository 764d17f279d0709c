//! Gathers nodes until they add up to a request. A job that gives totals, such as `-n20` or
//! `--gpus=8`, takes whatever fragments are free.

use std::borrow::Cow;
use std::cmp::Reverse;

use super::offers::{Offer, Offers, sort_as_slurm_does};
use crate::analysis::cluster::{Footprint, Free};
use crate::analysis::ids::NodeSet;
use crate::analysis::trial::Trial;
use crate::analysis::verdict::{Grant, Grants, Horizon, Shortage, Slot, Totals, Within};

#[derive(Clone, Copy)]
pub struct Goal {
    /// Its tasks and GRES are 0 unless the job gives totals.
    pub totals: Totals,
    preferred_nodes: u64,
    max_nodes: u64,
}

impl Goal {
    pub fn of(trial: &Trial<'_>) -> Self {
        let (needs, sizing) = (trial.needs, trial.sizing);
        let is_divisible = sizing.is_divisible();
        let most = || (trial.rules.record.max_nodes.into_iter()).chain(trial.max_nodes_by_limits());
        let preferred_nodes =
            match trial.horizon.has_running_jobs() && needs.preferred_nodes > needs.nodes {
                true => most()
                    .fold(needs.preferred_nodes, u64::min)
                    .max(needs.nodes),
                false => needs.nodes,
            };
        Self {
            totals: Totals {
                nodes: needs.nodes,
                tasks: if is_divisible { needs.tasks } else { 0 },
                gres: if is_divisible {
                    needs.gres_per_job()
                } else {
                    0
                },
            },
            preferred_nodes,
            max_nodes: sizing.max_nodes().max(preferred_nodes),
        }
    }

    pub fn nodes(nodes: u64) -> Self {
        Self {
            totals: Totals {
                nodes,
                ..Totals::default()
            },
            preferred_nodes: nodes,
            max_nodes: nodes,
        }
    }

    /// What the first `segments` of `all` must add up to.
    pub fn part(self, segments: u64, all: u64) -> Self {
        if all == 1 {
            return self;
        }
        let part = |whole: u64| whole.saturating_mul(segments).div_ceil(all);
        let mut goal = Self::nodes(part(self.totals.nodes));
        (goal.totals.tasks, goal.totals.gres) = (part(self.totals.tasks), part(self.totals.gres));
        goal
    }

    fn is_met(self, found: Totals) -> bool {
        let wanted = self.totals;
        found.nodes >= wanted.nodes && found.tasks >= wanted.tasks && found.gres >= wanted.gres
    }

    /// How many more nodes would bring `found` up to its tasks and GRES, if each added so many.
    fn nodes_for_totals(self, found: Totals, tasks: u64, gres: u64) -> u64 {
        let nodes = |wanted: u64, found: u64, each: u64| match each {
            0 => 0,
            each => wanted.saturating_sub(found).div_ceil(each),
        };
        nodes(self.totals.tasks, found.tasks, tasks).max(nodes(self.totals.gres, found.gres, gres))
    }
}

/// Some equal nodes, with the most tasks and GRES that each can take.
#[derive(Clone, Copy)]
pub struct Chosen {
    offer: Offer,
    each: Totals,
}

/// See [`crate::analysis::evaluate::purchase`].
pub fn purchase(chosen: &[Chosen]) -> Option<(usize, u64)> {
    let new = chosen.iter().filter_map(|chosen| match chosen.offer.slot {
        Slot::New(rank) => Some((rank, chosen.each.nodes)),
        _ => None,
    });
    new.reduce(|(a, some), (b, more)| (a.max(b), some + more))
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Pool {
    Real,
    Copies,
}

pub struct Selection<'a> {
    pub offers: Offers<'a>,
    /// If it may choose from only one.
    pub pool: Option<Pool>,
    pub chosen: Vec<Chosen>,
}

impl<'a> Selection<'a> {
    pub fn new(offers: Offers<'a>) -> Self {
        Self {
            offers,
            pool: None,
            chosen: Vec::new(),
        }
    }

    pub fn totals(&self) -> Totals {
        let mut totals = Totals::default();
        self.chosen
            .iter()
            .for_each(|chosen| add(&mut totals, chosen.each));
        totals
    }

    /// The slots that are no longer free for this component, each with its node and a count.
    fn taken(&self) -> impl Iterator<Item = (Slot, crate::analysis::ids::NodeId, u64)> {
        let earlier = self
            .offers
            .trial
            .earlier
            .iter()
            .flat_map(|allocation| &allocation.grants);
        let own =
            (self.chosen.iter()).map(|Chosen { offer, each }| (offer.slot, offer.like, each.nodes));
        earlier
            .map(|grant| (grant.slot, grant.like, grant.nodes))
            .chain(own)
    }

    /// The real nodes that it may still take, and those whose copies it may take.
    fn pools(
        &self,
        within: Option<&NodeSet>,
        takes_copies: bool,
    ) -> (Cow<'a, NodeSet>, Option<Cow<'a, NodeSet>>) {
        let candidates = self.offers.candidates;
        let narrowed = |nodes: &'a NodeSet| {
            within.map_or(Cow::Borrowed(nodes), |within| Cow::Owned(nodes & within))
        };
        let mut real = narrowed(&candidates.nodes);
        if let Horizon::Unlimited(_) = self.offers.trial.horizon {
            return (real.clone(), Some(real));
        }
        for (_, node, _) in self.taken().filter(|(slot, ..)| *slot == Slot::Real) {
            real.to_mut().remove(node);
        }
        if self.pool == Some(Pool::Copies) {
            real.to_mut().clear();
        }
        (
            real,
            candidates
                .models
                .as_ref()
                .filter(|_| takes_copies && self.pool != Some(Pool::Real))
                .map(narrowed),
        )
    }

    /// Chooses more nodes until all that are chosen meet `goal`. Returns whether they do.
    pub fn extend(&mut self, within: Option<&NodeSet>, goal: Goal, takes_copies: bool) -> bool {
        let (offers, trial, fixed) = (self.offers, self.offers.trial, self.chosen.len());
        let mut found = self.totals();
        let is_done = |found: Totals| goal.is_met(found) && found.nodes >= goal.preferred_nodes;
        if is_done(found) {
            return true;
        }
        let (real, models) = self.pools(within, takes_copies);
        let (mut real, mut first) = (offers.real(&real), Vec::new());
        // Where nothing runs, any nodes will do.
        if trial.horizon.has_running_jobs() {
            let nodes = goal.preferred_nodes.saturating_sub(found.nodes);
            let most = trial
                .scheduler
                .looks_at
                .saturating_add(nodes.min(u32::MAX.into()) as usize);
            first.extend(real.by_ref().take(most));
            for mut offer in models
                .iter()
                .flat_map(|models| offers.added(models))
                .take(most)
            {
                let taken = self.taken().filter(|(slot, ..)| *slot == offer.slot);
                offer.count -= taken.map(|(.., count)| count).sum::<u64>();
                first.extend((offer.count > 0).then_some(offer));
            }
            let cpus = goal
                .totals
                .tasks
                .saturating_sub(found.tasks)
                .saturating_mul(trial.needs.cpus_per_task);
            let gres = goal.totals.gres.saturating_sub(found.gres);
            sort_as_slurm_does(
                trial,
                &mut first,
                nodes,
                Free([cpus, 0, if trial.needs.has_gpus() { gres } else { 0 }]),
            );
        }
        for offer in first.into_iter().chain(real) {
            self.take(offer, goal, goal.preferred_nodes, fixed, &mut found);
            if is_done(found) {
                return true;
            }
        }
        for offer in models.iter().flat_map(|models| offers.new_nodes(models)) {
            if goal.is_met(found) {
                break;
            }
            self.take(offer, goal, goal.totals.nodes, fixed, &mut found);
            if goal.is_met(found) {
                break;
            }
        }
        goal.is_met(found)
    }

    /// Takes as many of an offer's nodes as the goal needs. Once the job has all the nodes that it
    /// may have, they replace smaller ones that were chosen after the first `fixed`.
    fn take(&mut self, offer: Offer, goal: Goal, nodes: u64, fixed: usize, found: &mut Totals) {
        let share = |part: u64, whole: u64| part as f64 / whole.max(1) as f64;
        let size = |each: Totals| {
            share(each.tasks, goal.totals.tasks) + share(each.gres, goal.totals.gres)
        };
        let smallest = |chosen: &[Chosen]| {
            (fixed..chosen.len())
                .min_by(|&a, &b| size(chosen[a].each).total_cmp(&size(chosen[b].each)))
        };
        let is_no_larger = |at: usize| self.chosen[at].offer.free.covers(offer.free);
        if found.nodes >= goal.max_nodes && smallest(&self.chosen).is_none_or(is_no_larger) {
            return;
        }
        let mut each = self.capacity(offer);
        let wanted = (nodes.saturating_sub(found.nodes))
            .max(goal.nodes_for_totals(*found, each.tasks, each.gres));
        each.nodes = wanted
            .min(offer.count)
            .min(goal.max_nodes.saturating_sub(found.nodes));
        add(found, each);
        while !goal.is_met(*found) && each.nodes < offer.count {
            let Some(at) =
                smallest(&self.chosen).filter(|&at| size(self.chosen[at].each) < size(each))
            else {
                break;
            };
            let small = &mut self.chosen[at].each;
            let gains = (
                each.tasks.saturating_sub(small.tasks),
                each.gres.saturating_sub(small.gres),
            );
            let swaps = goal.nodes_for_totals(*found, gains.0, gains.1);
            let swaps = swaps.clamp(1, small.nodes.min(offer.count - each.nodes));
            small.nodes -= swaps;
            each.nodes += swaps;
            if small.nodes == 0 {
                self.chosen.remove(at);
            }
            *found = self.totals();
            add(found, each);
        }
        self.chosen
            .extend((each.nodes > 0).then_some(Chosen { offer, each }));
    }

    /// The most GRES of the job's total that one of these nodes can take, and then the most tasks.
    fn capacity(&self, offer: Offer) -> Totals {
        let (trial, needs) = (self.offers.trial, self.offers.trial.needs);
        let (mut tasks, mut gres) = trial.sizing.least_part();
        if trial.sizing.is_divisible() {
            let (load, kind) = (
                self.offers.load(offer.slot, offer.like),
                trial.inventory.kind_of(offer.like),
            );
            let fits = |tasks: u64, gres: u64| {
                let footprint = Footprint::new(&trial.sizing.piece(tasks, gres), kind, trial.rules);
                footprint.is_ok_and(|footprint| {
                    self.offers.room(&footprint, offer.slot, offer.like, &load) > 0
                })
            };
            let left_by_others =
                |all: u64, least: u64| all.saturating_sub(least.saturating_mul(needs.nodes - 1));
            let most_gres = left_by_others(needs.gres_per_job(), gres);
            gres = last_where(gres, most_gres, |gres| fits(tasks, gres));
            let by_cpus = offer.free.cpus().checked_div(needs.cpus_per_task);
            let by_gpus = trial.sizing.most_tasks_with(gres);
            let limits = by_cpus
                .into_iter()
                .chain(by_gpus)
                .chain(Some(needs.tasks_per_node).filter(|&most| most > 0));
            tasks = last_where(
                tasks,
                limits.fold(left_by_others(needs.tasks, tasks), u64::min),
                |tasks| fits(tasks, gres),
            );
        }
        Totals {
            nodes: 0,
            tasks,
            gres,
        }
    }

    /// The `most` of these switches or blocks that have the most nodes with room, as one set.
    pub fn roomiest(&self, leaves: &[NodeSet], most: u64) -> NodeSet {
        let (offers, named) = (self.offers, &self.offers.candidates.named);
        let mut leaves = Vec::from_iter(leaves);
        leaves.sort_by_cached_key(|leaf| {
            let (real, models) = self.pools(Some(leaf), true);
            let added = models.iter().flat_map(|models| offers.added(models));
            let sums = |(nodes, cpus): (u64, u64), offer: Offer| {
                (nodes.saturating_add(offer.count), cpus + offer.free.cpus())
            };
            let room = offers.real(&real).chain(added).fold((0, 0), sums);
            let can_grow = models.is_some_and(|models| !models.is_empty());
            Reverse((
                named.as_ref().is_some_and(|named| named.overlaps(leaf)),
                room,
                can_grow,
            ))
        });
        let mut nodes = NodeSet::default();
        leaves
            .into_iter()
            .take(most as usize)
            .for_each(|leaf| nodes |= leaf);
        nodes
    }

    /// Each node in turn takes as much as it can, and leaves the least piece for each later one.
    pub fn divide(self, goal: Goal) -> Result<Grants, Shortage> {
        let (found, (least_tasks, least_gres)) =
            (self.totals(), self.offers.trial.sizing.least_part());
        let spare =
            |wanted: u64, least: u64| wanted.saturating_sub(least.saturating_mul(found.nodes));
        let (mut tasks_left, mut gres_left) = (
            spare(goal.totals.tasks, least_tasks),
            spare(goal.totals.gres, least_gres),
        );
        let mut grants = Grants::new();
        for &Chosen { offer, mut each } in &self.chosen {
            while each.nodes > 0 {
                let (tasks, gres) = (
                    (each.tasks - least_tasks).min(tasks_left),
                    (each.gres - least_gres).min(gres_left),
                );
                let alike = [tasks_left.checked_div(tasks), gres_left.checked_div(gres)];
                let nodes = alike.into_iter().flatten().fold(each.nodes, u64::min);
                let grant = self.grant(offer, nodes, least_tasks + tasks, least_gres + gres);
                grants.push(grant.ok_or(Shortage {
                    within: Within::Partition,
                    wanted: goal.totals,
                    found,
                })?);
                (tasks_left, gres_left) = (tasks_left - tasks * nodes, gres_left - gres * nodes);
                each.nodes -= nodes;
            }
        }
        Ok(grants)
    }

    fn grant(&self, offer: Offer, nodes: u64, tasks: u64, gres: u64) -> Option<Grant> {
        let (offers, trial, like) = (self.offers, self.offers.trial, offer.like);
        let (footprint, mut room) = if (tasks, gres) == trial.sizing.least_part() {
            (
                trial.footprint(trial.inventory.nodes[like].kind)?.clone(),
                offer.room,
            )
        } else {
            let piece = trial.sizing.piece(tasks, gres);
            let footprint =
                Footprint::new(&piece, trial.inventory.kind_of(like), trial.rules).ok()?;
            let room = offers.room(&footprint, offer.slot, like, &offers.load(offer.slot, like));
            (footprint, room)
        };
        let mut victims = Vec::new();
        if let Some(all) = offers.victims.filter(|_| offer.weight.0) {
            (victims, room) = trial.fewest_victims(all, like, &footprint);
        }
        Some(Grant {
            slot: offer.slot,
            like,
            nodes,
            tasks,
            gres,
            footprint,
            room,
            equals: offer.count,
            victims,
        })
    }
}

fn add(totals: &mut Totals, each: Totals) {
    totals.nodes = totals.nodes.saturating_add(each.nodes);
    totals.tasks = totals
        .tasks
        .saturating_add(each.tasks.saturating_mul(each.nodes));
    totals.gres = totals
        .gres
        .saturating_add(each.gres.saturating_mul(each.nodes));
}

/// The last number from `first` to `last` that passes a test which `first` is taken to pass.
pub fn last_where(mut first: u64, mut last: u64, mut test: impl FnMut(u64) -> bool) -> u64 {
    // The last one mostly passes.
    let mut middle = last;
    while first < last {
        if test(middle) {
            first = middle;
        } else {
            last = middle - 1;
        }
        middle = last - (last - first) / 2;
    }
    first
}
