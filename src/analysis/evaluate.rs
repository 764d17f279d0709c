//! The one function that decides whether a request can start, and the trials that build on it.

use std::sync::Arc;

use smallvec::SmallVec;

use super::cluster::{Accounts, Cluster, Usage};
use super::ids::{NodeId, NodeTypeId, QosId};
use super::queue::{Claims, Position};
use super::request::{Component, Request};
use super::rules::limits::Limits;
use super::rules::preemption::Preemption;
use super::rules::reservations::Windows;
use super::trial::{Trial, who};
use super::verdict::{Allocation, Attempt, Grant, Horizon, Placement, Slot, Verdict};
use super::view::View;
use crate::model::config::Config;
use crate::model::node::Nodes;

/// Our model of Slurm's scheduler, with whatever it has started so far in one trial.
pub struct Scheduler<'a> {
    pub view: &'a View<'a>,
    pub config: &'a Config,
    pub table: &'a Nodes,
    pub cluster: Arc<Cluster>,
    pub accounts: Option<Accounts<'a>>,
    pub usage: Usage,
    /// Whether it heeds limits and licences.
    pub counts: bool,
    /// Whether its verdicts have funnels, and every obstacle. That costs a look at each node.
    pub explains: bool,
    /// Whether it uses the inventory's memo, which readers' requests must neither fill nor lock.
    pub remembers: bool,
    /// What the waiting jobs keep, and the request's own place among them; `None` is the last.
    pub behind: Option<(Arc<Claims>, Option<Position>)>,
    /// The types of nodes that may be added, the best first. `None` is all, the least first.
    pub purchases: Option<Vec<NodeTypeId>>,
    /// Among how many nodes with room it makes Slurm's choice.
    pub looks_at: usize,
    pub limits: Limits,
    pub preemption: Preemption,
    pub windows: Windows,
}

impl<'a> Scheduler<'a> {
    /// `None` while the nodes are not known.
    pub fn new(view: &'a View<'a>) -> Option<Self> {
        let cluster = view.derived::<Cluster>()?;
        Some(Self {
            view,
            config: view.config()?,
            table: view.nodes()?,
            accounts: Accounts::of(view),
            usage: Usage::new(&cluster),
            cluster,
            counts: true,
            explains: false,
            remembers: true,
            behind: None,
            purchases: None,
            looks_at: 256,
            limits: Limits::default(),
            preemption: Preemption::default(),
            windows: Windows::default(),
        })
    }

    pub fn ignoring_limits(self) -> Self {
        Self {
            counts: false,
            ..self
        }
    }

    pub fn explaining(self) -> Self {
        Self {
            explains: true,
            ..self.forgetful()
        }
    }

    pub fn forgetful(self) -> Self {
        Self {
            remembers: false,
            ..self
        }
    }

    /// Heeds the jobs that wait ahead of `position`, or all of them.
    pub fn behind(self, position: Option<Position>) -> Option<Self> {
        let behind = Some((self.view.derived::<Claims>()?, position));
        Some(Self { behind, ..self })
    }

    /// Forgets whatever was started, and the nodes that were added.
    pub fn reset(&mut self) {
        self.usage = Usage::new(&self.cluster);
        self.preemption = Preemption::default();
    }

    /// Where the request would run at `horizon`, or why it would not.
    pub fn evaluate(&self, request: &Request, horizon: Horizon) -> Verdict {
        let components = request.components.iter().enumerate();
        let verdict = self.in_order(components.clone(), horizon);
        // Which nodes the first components leave to the last depends on what is free at the time.
        if !verdict.starts() && components.len() > 1 && !horizon.has_running_jobs() {
            if let Some(mut placement) = self.in_order(components.rev(), horizon).placement {
                placement.allocations.reverse();
                return Verdict {
                    placement: Some(placement),
                    attempts: Vec::new(),
                };
            }
        }
        verdict
    }

    fn in_order<'c>(
        &self,
        components: impl ExactSizeIterator<Item = (usize, &'c Component)>,
        horizon: Horizon,
    ) -> Verdict {
        let (mut allocations, mut attempts, all) = (SmallVec::new(), Vec::new(), components.len());
        for (index, component) in components {
            // What a job only prefers is no obstacle, and no node is added for it.
            let preferred = (component.preferring())
                .and_then(|own| {
                    self.best_partition(index, &own, horizon, &allocations, &mut Vec::new())
                })
                .filter(|found| purchase(&found.grants).is_none());
            let needed = (preferred.is_none() || self.explains).then(|| {
                self.best_partition(index, component, horizon, &allocations, &mut attempts)
            });
            match preferred.or(needed.flatten()) {
                Some(allocation) => allocations.push(allocation),
                None if self.explains => {}
                None => break,
            }
        }
        let is_whole = allocations.len() == all;
        Verdict {
            placement: is_whole.then_some(Placement { allocations }),
            attempts,
        }
    }

    /// The first that has room, or else the one that needs the cheapest new nodes.
    fn best_partition(
        &self,
        index: usize,
        component: &Component,
        horizon: Horizon,
        earlier: &[Allocation],
        attempts: &mut Vec<Attempt>,
    ) -> Option<Allocation> {
        let mut best: Option<Allocation> = None;
        for trial in self.trials(component, horizon, earlier) {
            let (allocation, obstacles, funnel) = trial.run();
            if allocation.is_none() || self.explains {
                attempts.push(Attempt {
                    component: index,
                    partition: trial.rules.id,
                    obstacles,
                    funnel,
                });
            }
            let Some(allocation) = allocation else {
                continue;
            };
            let cost = purchase(&allocation.grants);
            if cost.is_none() || matches!(horizon, Horizon::Unlimited(_)) {
                return Some(allocation);
            }
            if best
                .as_ref()
                .is_none_or(|best| cost < purchase(&best.grants))
            {
                best = Some(allocation);
            }
        }
        best
    }

    /// A component in each of its partitions and QOS, in the scheduler's order.
    pub fn trials<'t>(
        &'t self,
        component: &'t Component,
        horizon: Horizon,
        earlier: &'t [Allocation],
    ) -> impl Iterator<Item = Trial<'t>> {
        let named = &component.submitter.qos;
        let qos = move |at: usize| -> Option<QosId> { named.get(at).copied() };
        component.partitions.iter().flat_map(move |&partition| {
            (0..named.len().max(1))
                .map(move |at| Trial::new(self, component, partition, qos(at), horizon, earlier))
        })
    }

    /// Starts up to `jobs` such jobs, one after another. Returns how many, and what stops the next.
    pub fn start_all(&mut self, request: &Request, horizon: Horizon, jobs: u64) -> (u64, Verdict) {
        let mut started = 0;
        while started < jobs {
            let verdict = self.evaluate(request, horizon);
            match &verdict.placement {
                Some(placement) => {
                    started += self.start(request, placement, horizon, jobs - started)
                }
                None => return (started, verdict),
            }
        }
        (started, Verdict::default())
    }

    /// Starts as many of `jobs` as can have the very same placement, and at least one.
    pub fn start(
        &mut self,
        request: &Request,
        placement: &Placement,
        horizon: Horizon,
        jobs: u64,
    ) -> u64 {
        let mut jobs = match &placement.allocations[..] {
            [only] => jobs.min(only.charges.most),
            _ => 1,
        };
        if !matches!(horizon, Horizon::Unlimited(_)) {
            if self.keep_leaves(request, placement) {
                jobs = 1;
            }
            let each = (placement.grants().map(|grant| grant.room))
                .fold(jobs, u64::min)
                .max(1);
            let groups = match &placement.allocations[0].grants[..] {
                [only] => (jobs / each).min(only.equals / only.nodes).max(1),
                _ => 1,
            };
            jobs = each * groups;
            for (component, allocation) in request.components.iter().zip(&placement.allocations) {
                (allocation.grants.iter())
                    .for_each(|grant| self.occupy(component, allocation, grant, each, groups));
            }
            self.usage.added.tidy();
        }
        for allocation in &placement.allocations {
            allocation.charges.add_to(&mut self.usage.counters, jobs);
            for charge in &allocation.charges.all {
                if charge.new_nodes.is_some() {
                    let real = allocation
                        .grants
                        .iter()
                        .filter(|grant| grant.slot == Slot::Real);
                    (self.usage.counted_nodes)
                        .extend(real.map(|grant| (charge.counter, grant.like)));
                }
            }
        }
        jobs
    }

    /// Withholds the leaf switches or blocks that a job keeps, and returns whether it keeps any.
    fn keep_leaves(&mut self, request: &Request, placement: &Placement) -> bool {
        let (inventory, mut keeps) = (&*self.cluster.inventory, false);
        for (
            component,
            Allocation {
                partition, grants, ..
            },
        ) in request.components.iter().zip(&placement.allocations)
        {
            let leaves = inventory.partitions[*partition].kept_leaves(inventory, component.sharing);
            for leaf in leaves.filter(|leaf| grants.iter().any(|grant| leaf.contains(grant.like))) {
                *self.usage.withheld.get_or_insert_default() |= leaf;
                keeps = true;
            }
        }
        keeps
    }

    fn occupy(
        &mut self,
        component: &Component,
        allocation: &Allocation,
        grant: &Grant,
        each: u64,
        groups: u64,
    ) {
        let cluster = Arc::clone(&self.cluster);
        let (inventory, like) = (&*cluster.inventory, grant.like);
        let rules = &inventory.partitions[allocation.partition];
        let add = |load: &mut super::cluster::Load| {
            load.add(
                &grant.footprint,
                inventory.kind_of(like),
                rules,
                who(component),
                each,
            );
        };
        let nodes = grant.nodes.saturating_mul(groups);
        let batch = match grant.slot {
            Slot::Added(batch) => batch,
            Slot::New(_) => self.usage.added.add(inventory, like, nodes),
            Slot::Real => {
                let mut changed: Vec<NodeId> = grant
                    .victims
                    .iter()
                    .flat_map(|&job| self.preempt(job))
                    .collect();
                self.usage.change(&cluster, like, add);
                changed.push(like);
                return self.note_changes(&changed);
            }
        };
        self.usage.added.fill(inventory, batch, nodes, add);
    }
}

/// What some grants would add: the least liked type, and how many nodes. `None` is nothing.
pub fn purchase(grants: &[Grant]) -> Option<(usize, u64)> {
    let new = grants.iter().filter_map(|grant| match grant.slot {
        Slot::New(rank) => Some((rank, grant.nodes)),
        _ => None,
    });
    new.reduce(|(a, some), (b, more)| (a.max(b), some + more))
}
