//! One component in one partition: the rules, applied in their order.

use std::borrow::Cow;
use std::cell::OnceCell;
use std::collections::BTreeMap;
use std::rc::Rc;
use std::sync::Arc;

use super::cluster::{
    Ask, Cluster, Eligible, Footprint, Free, Inventory, Load, PartitionRules, Who,
};
use super::evaluate::Scheduler;
use super::ids::{KindId, NodeId, NodeSet, PartitionId, QosId};
use super::place::place;
use super::request::{Component, Sizing, Stage};
use super::rules::preemption::Victims;
use super::rules::reservations::Window;
use super::rules::{Admission, Candidates, RULES};
use super::verdict::{Allocation, Funnel, Grant, Grants, Horizon, Obstacle};
use super::view::View;
use crate::model::accounting::Qos;
use crate::model::job::shape::Needs;
use crate::model::resource::{self, Amounts, Resource};

pub struct Trial<'a> {
    pub scheduler: &'a Scheduler<'a>,
    pub view: &'a View<'a>,
    pub cluster: &'a Cluster,
    pub inventory: &'a Inventory,
    pub component: &'a Component,
    pub needs: &'a Needs,
    pub rules: &'a PartitionRules,
    pub qos: Option<&'a Qos>,
    pub horizon: Horizon,
    /// Those of the request's earlier components.
    pub earlier: &'a [Allocation],
    pub sizing: Sizing<'a>,
    /// The least that any of its nodes must offer.
    pub least: Ask<'a>,
    /// Its time limit in this partition; `None` is unlimited.
    pub minutes: Option<u32>,
    pub who: Who,
    /// By kind, for `least`.
    footprints: Vec<OnceCell<Option<Footprint>>>,
    window: OnceCell<Rc<Window>>,
}

pub fn who(component: &Component) -> Who {
    component.submitter.uid.map_or(Who::Ordinary, Who::User)
}

impl<'a> Trial<'a> {
    pub fn new(
        scheduler: &'a Scheduler<'a>,
        component: &'a Component,
        partition: PartitionId,
        qos: Option<QosId>,
        horizon: Horizon,
        earlier: &'a [Allocation],
    ) -> Self {
        let inventory = &*scheduler.cluster.inventory;
        let rules = &inventory.partitions[partition];
        let sizing = Sizing::new(inventory, component, rules);
        let (tasks, gres) = sizing.least_part();
        let mut trial = Self {
            scheduler,
            view: scheduler.view,
            cluster: &scheduler.cluster,
            inventory,
            component,
            needs: &component.needs,
            rules,
            qos: qos.and_then(|id| scheduler.accounts.as_ref()?.qos(id)),
            horizon,
            earlier,
            sizing,
            least: sizing.piece(tasks, gres),
            minutes: component.minutes.or(rules.record.default_time),
            who: who(component),
            footprints: Vec::from_iter(inventory.kinds.iter().map(|_| OnceCell::new())),
            window: OnceCell::new(),
        };
        // A job that gives no time limit gets the longest that it may have.
        let longest = || {
            trial
                .max_wall()
                .into_iter()
                .chain(rules.record.max_time)
                .min()
        };
        trial.minutes = (trial.minutes.or_else(longest)).filter(|&minutes| minutes < u32::MAX);
        trial
    }

    /// The allocation if it can start, and else the obstacles. The funnel is for a scheduler that explains.
    pub fn run(&self) -> (Option<Allocation>, Vec<Obstacle>, Option<Box<Funnel>>) {
        let (mut obstacles, explains) = (self.refusals(), self.scheduler.explains);
        if !obstacles.is_empty() && !explains {
            return (None, obstacles, None);
        }
        let mut candidates = self.candidates();
        let placed = match place(self, &candidates) {
            // What the controller hides may have room, so the request is charged as it asks.
            Err(_) if self.rules.hides_nodes && matches!(self.horizon, Horizon::Unlimited(_)) => {
                Ok(Grants::new())
            }
            placed => placed,
        };
        let grants = placed.unwrap_or_else(|shortage| {
            obstacles.push(Obstacle::Shortage(shortage));
            // Limits are then charged as on the least nodes, so that every obstacle is found at once.
            match explains {
                true => self.on_least_nodes(),
                false => Grants::new(),
            }
        });
        let mut admission = Admission::after(self.earlier);
        if obstacles.is_empty() || explains {
            self.charge(&grants, &mut admission);
            obstacles.append(&mut admission.obstacles);
        }
        let funnel = explains.then(|| Box::new(self.funnel(&mut candidates)));
        let allocation = obstacles.is_empty().then(|| {
            let doubted = RULES
                .iter()
                .filter(|rule| explains && (rule.doubts)(self, &grants));
            Allocation {
                partition: self.rules.id,
                doubts: doubted.map(|rule| rule.name).collect(),
                charges: admission.charges,
                grants,
            }
        });
        (allocation, obstacles, funnel)
    }

    /// What keeps the whole request out of the partition.
    pub fn refusals(&self) -> Vec<Obstacle> {
        let mut obstacles = Vec::new();
        RULES
            .iter()
            .for_each(|rule| (rule.admit)(self, &mut obstacles));
        obstacles
    }

    /// The nodes that the rules leave it, whatever room they have.
    pub fn candidates(&self) -> Candidates {
        let explains = self.scheduler.explains;
        let suited = || {
            let mut candidates = Candidates::new(self.rules.members.clone(), explains);
            RULES
                .iter()
                .for_each(|rule| candidates.apply(rule.name, |nodes| (rule.suit)(self, nodes)));
            candidates
        };
        let (mut candidates, eligible) =
            if !self.scheduler.remembers || self.component.stage == Stage::New {
                let candidates = suited();
                let eligible = Eligible::new(self.inventory, candidates.nodes.clone());
                (candidates, Arc::new(eligible))
            } else {
                let memo = &self.inventory.memo;
                let eligible = memo.eligible(self.inventory, self.component, self.rules.id, || {
                    suited().nodes
                });
                (Candidates::new(eligible.nodes.clone(), false), eligible)
            };
        if self.horizon.adds_nodes() || !self.scheduler.usage.added.open.is_empty() {
            candidates.models = Some(eligible.nodes.clone());
        }
        candidates.eligible = Some(eligible);
        RULES
            .iter()
            .for_each(|rule| candidates.apply(rule.name, |nodes| (rule.narrow)(self, nodes)));
        if let Some(withheld) = &self.scheduler.usage.withheld {
            candidates.nodes -= withheld;
        }
        candidates
    }

    /// Holds some grants against limits and licences.
    pub fn charge(&self, grants: &[Grant], admission: &mut Admission) {
        let counts =
            self.horizon.has_running_jobs() || matches!(self.horizon, Horizon::Unlimited(_));
        if counts && self.scheduler.counts {
            RULES
                .iter()
                .for_each(|rule| (rule.charge)(self, grants, admission));
        }
    }

    pub fn qos_id(&self) -> Option<QosId> {
        self.qos.map(|qos| QosId(qos.id))
    }

    /// The same at another horizon, and without the request's earlier components.
    pub fn at(&self, horizon: Horizon) -> Self {
        Self::new(
            self.scheduler,
            self.component,
            self.rules.id,
            self.qos_id(),
            horizon,
            &[],
        )
    }

    /// A horizon for each of the few largest types of its nodes, on which a limit may treat it otherwise
    /// than on the least.
    pub fn on_largest_types(&self) -> Vec<Horizon> {
        const MOST: usize = 4;
        let candidates = self.candidates();
        let largest = candidates.eligible().types().rev().take(MOST);
        Vec::from_iter(largest.map(|id| Horizon::Unlimited(Some(id))))
    }

    fn on_least_nodes(&self) -> Grants {
        let trial = self.at(Horizon::Unlimited(None));
        place(&trial, &trial.candidates()).unwrap_or_default()
    }

    /// Takes the last step, to the nodes that have room for a piece.
    fn funnel(&self, candidates: &mut Candidates) -> Funnel {
        let mut busy: BTreeMap<Option<Resource>, NodeSet> = BTreeMap::new();
        let (victims, mut fitting) = (self.victims(), candidates.eligible().nodes.clone());
        for step in candidates.steps.iter().flatten() {
            if matches!(
                step.obstacle,
                Obstacle::Excluded | Obstacle::NotNamed | Obstacle::OutsideReservation
            ) {
                fitting -= &step.nodes;
            }
        }
        for node in fitting.iter() {
            let (load, kind) = (
                self.load(node, victims.as_deref()),
                self.inventory.kind_of(node),
            );
            let footprint = self.footprint(self.inventory.nodes[node].kind);
            if let Some(footprint) =
                footprint.filter(|least| self.room(least, node, &load, true) == 0)
            {
                let lack = load.lack(footprint, kind, self.rules, self.who);
                (busy.entry(lack).or_insert_with(|| self.inventory.set([]))).insert(node);
            }
        }
        candidates.apply("room", |candidates| {
            (busy.into_iter())
                .for_each(|(lack, nodes)| candidates.remove(&nodes, || Obstacle::Busy(lack)));
        });
        let (least, members) = (&self.least, &self.rules.members);
        let memory = least.memory_with(least.cpus, least.gpus()).unwrap_or(0);
        let each = [(&Resource::CPU, least.cpus), (&Resource::MEMORY, memory)];
        let each =
            (each.into_iter().chain(least.gres.iter().copied())).filter(|(_, amount)| *amount > 0);
        let mut steps = candidates.steps.take().unwrap_or_default();
        steps.iter_mut().for_each(|step| step.nodes &= members);
        let by_job = self.needs.gres.iter().filter(|gres| gres.per_job > 0);
        let by_job = by_job
            .max_by_key(|gres| gres.per_job)
            .map(|gres| gres.resource.clone());
        Funnel {
            each: each
                .map(|(resource, amount)| (resource.clone(), amount))
                .collect(),
            totals: self
                .sizing
                .is_divisible()
                .then_some((self.needs.cpus_per_task, by_job)),
            whole_node: least.whole_node || self.rules.gives_whole_nodes(),
            steps,
            fitting,
            left: candidates.nodes.clone(),
        }
    }

    /// What a job with these grants is given, which is often more than it asks for. Without grants,
    /// it is what the job asks for.
    pub fn amounts(&self, grants: &[Grant]) -> Amounts {
        let mut amounts = Amounts::new();
        let mut add = |resource: &Resource, each: u64, nodes: u64| {
            resource::add(&mut amounts, resource, each.saturating_mul(nodes));
        };
        if grants.is_empty() {
            let (nodes, piece) = (self.needs.nodes, self.sizing.even(self.needs.nodes));
            add(&Resource::NODE, 1, nodes);
            add(&Resource::CPU, piece.cpus, nodes);
            add(
                &Resource::MEMORY,
                piece.memory_with(piece.cpus, piece.gpus()).unwrap_or(0),
                nodes,
            );
            (piece.gres.iter()).for_each(|&(resource, count)| add(resource, count, nodes));
        }
        for Grant {
            like,
            nodes,
            tasks,
            gres,
            footprint,
            ..
        } in grants
        {
            let memory = footprint
                .memory
                .unwrap_or(self.inventory.nodes[*like].memory);
            add(&Resource::NODE, 1, *nodes);
            add(&Resource::CPU, footprint.cpus_charged, *nodes);
            add(&Resource::MEMORY, memory, *nodes);
            if footprint.whole_node {
                let all = self
                    .inventory
                    .kind_of(*like)
                    .gres
                    .iter()
                    .filter(|gres| gres.is_consumed);
                all.for_each(|gres| add(&gres.resource, gres.count, *nodes));
            } else {
                let piece = self.sizing.piece(*tasks, *gres);
                (piece.gres.iter()).for_each(|&(resource, count)| add(resource, count, *nodes));
            }
        }
        let licenses = self.needs.licenses.iter();
        for (license, count) in licenses.take(if self.needs.any_license {
            1
        } else {
            usize::MAX
        }) {
            add(license, *count, 1);
        }
        amounts
    }

    /// For how long it must have its nodes. Backfill shortens a job to its `--time-min` to make it fit.
    pub fn seconds(&self) -> i64 {
        self.rules.seconds(self.needs.min_minutes.or(self.minutes))
    }

    pub fn window(&self) -> &Window {
        self.window.get_or_init(|| self.scheduler.windows.of(self))
    }

    /// What its least piece takes from a node of this kind.
    pub fn footprint(&self, id: KindId) -> Option<&Footprint> {
        let new = || Footprint::new(&self.least, &self.inventory.kinds[id].kind, self.rules).ok();
        self.footprints[id].get_or_init(new).as_ref()
    }

    /// No node with less than this free has room for a piece.
    pub fn least_free(&self) -> Free {
        let (least, gpus) = (&self.least, self.least.gpus());
        let memory =
            (least.memory_with(least.cpus, gpus)).filter(|_| self.rules.memory_is_consumable);
        Free([least.cpus, memory.unwrap_or(0), gpus])
    }

    /// A real node's load at the horizon, once any `victims` have been preempted.
    pub fn load(&self, node: NodeId, victims: Option<&Victims>) -> Cow<'a, Load> {
        match victims {
            _ if !self.horizon.has_running_jobs() => Cow::Owned(self.empty(node)),
            Some(victims) if victims.nodes.contains(node) => {
                Cow::Owned(self.scheduler.load_without(node, victims))
            }
            _ => Cow::Borrowed(self.scheduler.usage.load(self.cluster, node)),
        }
    }

    pub fn empty(&self, like: NodeId) -> Load {
        Load::empty(
            self.inventory.kind_of(like),
            self.inventory.nodes[like].memory,
        )
    }

    /// How many such pieces have room on the node `like`, or on a copy of it, which is in no reservation.
    pub fn room(&self, footprint: &Footprint, like: NodeId, load: &Load, is_real: bool) -> u64 {
        let reserved = if is_real {
            self.window().reserved_cpus(like)
        } else {
            0
        };
        load.times(
            footprint,
            self.inventory.kind_of(like),
            self.rules,
            self.who,
            reserved,
        )
    }
}
