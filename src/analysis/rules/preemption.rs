//! Which running jobs a job may preempt, by its partition's tier or by its QOS, and the room that
//! this would give it.

use std::cell::RefCell;
use std::rc::Rc;
use std::sync::Arc;

use foldhash::HashMap;
use smallvec::SmallVec;

use crate::analysis::cluster::{Footprint, FreeIndex, Holding, Load};
use crate::analysis::evaluate::Scheduler;
use crate::analysis::ids::{JobIndex, NodeId, NodeSet};
use crate::analysis::trial::Trial;
use crate::analysis::verdict::Horizon;
use crate::model::accounting::Qos;
use crate::model::config::PreemptMode;
use crate::model::job::{Job, JobState};

/// The running jobs that jobs of one tier and QOS may preempt.
#[derive(Clone)]
pub struct Victims {
    /// Each with its rank. Slurm preempts the lowest first.
    pub jobs: HashMap<JobIndex, u32>,
    pub nodes: NodeSet,
    /// What each node would have free without them.
    pub free: FreeIndex,
}

/// The preemptor's tier or QOS, and whether exemptions count.
type Preemptor = (u32, bool);

#[derive(Default)]
pub struct Preemption(RefCell<HashMap<Preemptor, Option<Rc<Victims>>>>);

impl Trial<'_> {
    /// `None` if it may preempt no running job at its horizon.
    pub fn victims(&self) -> Option<Rc<Victims>> {
        let settings = self.scheduler.config.preemption?;
        let heeds_exemptions = match self.horizon {
            Horizon::Preempting => true,
            Horizon::AfterExemptions | Horizon::Growing => false,
            _ => return None,
        };
        let preemptor = if settings.by_qos {
            self.qos?.id
        } else {
            self.rules.tier.into()
        };
        let mut known = self.scheduler.preemption.0.borrow_mut();
        let find = || self.find_victims(heeds_exemptions).map(Rc::new);
        known
            .entry((preemptor, heeds_exemptions))
            .or_insert_with(find)
            .clone()
    }

    fn find_victims(&self, heeds_exemptions: bool) -> Option<Victims> {
        let (scheduler, jobs) = (self.scheduler, self.view.jobs()?);
        let mut victims = Victims {
            jobs: HashMap::default(),
            nodes: self.inventory.set([]),
            free: FreeIndex::clone(&scheduler.usage.free),
        };
        for (node, holdings) in NodeId::enumerate(&self.cluster.holdings) {
            for holding in holdings {
                let job = &jobs.all[holding.job];
                let is_exempt = || {
                    scheduler
                        .exempt_until(holding)
                        .is_some_and(|until| !self.view.has_passed(until))
                };
                if let Some(rank) = self
                    .rank_of(job, holding)
                    .filter(|_| !(heeds_exemptions && is_exempt()))
                {
                    victims.jobs.insert(holding.job, rank);
                    victims.nodes.insert(node);
                }
            }
        }
        scheduler.index(&mut victims, None);
        (!victims.jobs.is_empty()).then_some(victims)
    }

    /// `None` if it may not preempt that job.
    fn rank_of(&self, victim: &Job, holding: &Holding) -> Option<u32> {
        let (scheduler, settings) = (self.scheduler, self.scheduler.config.preemption?);
        // Nobody else could use what a job frees in a reservation.
        let is_reserved = !self.view.jobs()?.shape(victim).reservation.is_empty();
        if victim.state != JobState::Running
            || is_reserved
            || scheduler.mode(holding) == PreemptMode::Off
        {
            return None;
        }
        if !settings.by_qos {
            let tier = self.inventory.partitions[holding.partition].tier;
            return (tier < self.rules.tier).then_some(tier.into());
        }
        let (own, other) = (self.qos?, scheduler.qos_of(holding)?);
        (own.id != other.id && own.may_preempt(other)).then_some(other.priority)
    }

    /// The jobs that must go for a piece to have room on a node, and how many pieces then do.
    pub fn fewest_victims(
        &self,
        victims: &Victims,
        node: NodeId,
        footprint: &Footprint,
    ) -> (Vec<JobIndex>, u64) {
        let all = self.scheduler.victims_on(node, victims);
        let room = |count: usize| {
            self.room(
                footprint,
                node,
                &self.scheduler.load_after(node, &all[..count]),
                true,
            )
        };
        let count = (0..all.len())
            .find(|&count| room(count) > 0)
            .unwrap_or(all.len());
        (
            all[..count].iter().map(|holding| holding.job).collect(),
            room(count),
        )
    }
}

impl<'a> Scheduler<'a> {
    fn qos_of(&self, holding: &Holding) -> Option<&'a Qos> {
        let (jobs, accounts) = (self.view.jobs()?, self.accounts.as_ref()?);
        accounts.qos(accounts.qos_named(&jobs.qos[jobs.all[holding.job].links.qos as usize])?)
    }

    /// What would happen to a running job if it were preempted.
    fn mode(&self, holding: &Holding) -> PreemptMode {
        let Some(settings) = self.config.preemption else {
            return PreemptMode::Off;
        };
        let own = match settings.by_qos {
            true => (self
                .qos_of(holding)
                .map(|qos| qos.preempt_mode & !PreemptMode::WITHIN))
            .filter(|&bits| bits != 0)
            .map(PreemptMode::from_bits),
            false => {
                self.cluster.inventory.partitions[holding.partition]
                    .record
                    .preempt_mode
            }
        };
        own.unwrap_or(settings.mode)
    }

    /// When its `PreemptExemptTime` ends. That does not keep a job from being suspended.
    pub fn exempt_until(&self, holding: &Holding) -> Option<i64> {
        let own = self
            .qos_of(holding)
            .and_then(|qos| qos.preempt_exempt_seconds);
        let seconds = own.map_or(self.config.preemption?.exempt_seconds, i64::from);
        let start = self.view.jobs()?.all[holding.job].times.start;
        (seconds > 0 && self.mode(holding) == PreemptMode::End).then_some(start + seconds)
    }

    fn victims_on(&self, node: NodeId, victims: &Victims) -> SmallVec<[Holding; 2]> {
        let is_left = |holding: &Holding| {
            victims.jobs.contains_key(&holding.job) && !self.usage.preempted.contains(&holding.job)
        };
        let mut all =
            SmallVec::from_iter(self.cluster.holdings[node].iter().copied().filter(is_left));
        all.sort_by_key(|holding: &Holding| victims.jobs[&holding.job]);
        all
    }

    pub fn load_without(&self, node: NodeId, victims: &Victims) -> Load {
        self.load_after(node, &self.victims_on(node, victims))
    }

    fn load_after(&self, node: NodeId, preempted: &[Holding]) -> Load {
        let (load, kind) = (
            self.usage.load(&self.cluster, node),
            self.cluster.inventory.kind_of(node),
        );
        let ends = |holding: &Holding| self.mode(holding) == PreemptMode::End;
        let are_all =
            preempted.len() == self.cluster.holdings[node].len() && !self.usage.has_changed(node);
        if are_all && !preempted.is_empty() && preempted.iter().all(ends) {
            return load.emptied(kind);
        }
        let mut load = load.clone();
        for holding in preempted {
            match self.view.jobs().filter(|_| ends(holding)) {
                Some(jobs) => holding.end(&mut load, kind, jobs),
                None => holding.suspend(&mut load, kind),
            }
        }
        load
    }

    /// Preempts a job in the trial, and returns its nodes.
    pub fn preempt(&mut self, job: JobIndex) -> Vec<NodeId> {
        let Some(jobs) = self
            .view
            .jobs()
            .filter(|_| self.usage.preempted.insert(job))
        else {
            return Vec::new();
        };
        let cluster = Arc::clone(&self.cluster);
        let nodes = Vec::from_iter(
            self.table
                .indexes(jobs.nodes(&jobs.all[job]))
                .map(NodeId::new),
        );
        for &node in &nodes {
            let own = Vec::from_iter(
                cluster.holdings[node]
                    .iter()
                    .copied()
                    .filter(|holding| holding.job == job),
            );
            let after = self.load_after(node, &own);
            self.usage.change(&cluster, node, |load| *load = after);
        }
        nodes
    }

    /// Brings what preemption would free up to date, after the trial has changed these nodes.
    pub fn note_changes(&self, nodes: &[NodeId]) {
        for victims in self.preemption.0.borrow_mut().values_mut().flatten() {
            self.index(Rc::make_mut(victims), Some(nodes));
        }
    }

    fn index(&self, victims: &mut Victims, nodes: Option<&[NodeId]>) {
        for node in nodes.map_or_else(|| victims.nodes.iter().collect(), <[NodeId]>::to_vec) {
            let free = self
                .load_without(node, victims)
                .free(self.cluster.inventory.kind_of(node));
            victims.free.set(node, free);
        }
    }
}
