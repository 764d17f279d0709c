//! The limits of associations and QOS. Slurm chooses a job's nodes without regard to them, and then
//! charges them with what the job would be given there.

mod chain;
mod reason;
mod room;

use std::cell::{OnceCell, RefCell};
use std::rc::Rc;
use std::sync::Arc;

use foldhash::HashMap;

pub use self::chain::{AppliedLimit, LimitCounter, Owner};
use self::chain::{Chain, Subject};
pub use self::reason::NamedLimit;
use self::room::Task;
use super::{Admission, Rule};
use crate::analysis::cluster::{Counter, PartitionRules};
use crate::analysis::evaluate::Scheduler;
use crate::analysis::ids::{AssociationId, JobIndex, NodeId, NodeSet, QosId};
use crate::analysis::request::Stage;
use crate::analysis::trial::Trial;
use crate::analysis::verdict::{Charge, Grant, Obstacle, Slot};
use crate::model::accounting::{LimitKind, Measure, Sharers};
use crate::model::resource::{Amounts, Resource};

pub const RULE: Rule = Rule {
    name: "limits",
    charge,
    ..Rule::NONE
};

/// A limit that stops a task.
#[derive(Clone, Debug)]
pub struct Breach {
    pub limit: Arc<AppliedLimit>,
    /// What the task would be charged, in the limit's units.
    pub wanted: u64,
    /// What the waiting tasks before it would add to the present use.
    pub ahead: u64,
}

impl Breach {
    /// Whether it would stop the task even if no other job ran.
    pub fn is_permanent(&self) -> bool {
        self.limit.limit.kind.sharers() == Sharers::EachJob || self.wanted > self.limit.limit.max
    }
}

/// What a scheduler has worked out so far. Jobs of one association, QOS and partition share a chain.
#[derive(Default)]
pub struct Limits {
    chains: RefCell<HashMap<Subject, Rc<Chain>>>,
    running: OnceCell<HashMap<LimitCounter, Vec<JobIndex>>>,
    nodes: RefCell<HashMap<LimitCounter, NodeSet>>,
    /// Those that an administrator is taken to have raised. They still count what starts.
    pub lifted: Vec<Arc<AppliedLimit>>,
}

impl Limits {
    pub fn is_lifted(&self, applied: &AppliedLimit) -> bool {
        self.lifted.iter().any(|lifted| {
            lifted.counter.owner == applied.counter.owner && lifted.is_like(&applied.limit)
        })
    }
}

fn charge(trial: &Trial<'_>, grants: &[Grant], admission: &mut Admission) {
    let Some(chain) = trial.chain() else {
        return;
    };
    let amounts = trial.amounts(grants);
    for limit in trial.limits_of(&chain) {
        let counter = Counter::Limit(limit.counter);
        let (task, ahead) = (
            trial.task(limit, &chain, grants, &amounts, admission),
            admission.ahead(trial, counter),
        );
        // Memory that is not consumable must fit a limit, but is not counted against it afterwards.
        let is_counted =
            trial.rules.memory_is_consumable || limit.limit.resource != Some(Resource::MEMORY);
        let binds = limit.enforced && !trial.scheduler.limits.is_lifted(limit);
        let room = match limit.room(&task, ahead).filter(|_| binds) {
            Some(room) if is_counted || room == 0 => room,
            _ => u64::MAX,
        };
        let charge = Charge {
            counter,
            each: if is_counted { limit.charge(&task) } else { 0.0 },
            new_nodes: limit.counts_nodes().then_some(task.new_nodes),
        };
        admission.charge(charge, room, || {
            Obstacle::Limit(Breach {
                limit: Arc::clone(limit),
                wanted: limit.wanted(&task),
                ahead: ahead.round() as u64,
            })
        });
    }
}

impl Trial<'_> {
    /// `None` if no limit bears on it.
    fn chain(&self) -> Option<Rc<Chain>> {
        let submitter = &self.component.submitter;
        let qos = self.qos.map(|qos| QosId(qos.id));
        (self.scheduler).chain(
            submitter.association?,
            qos,
            self.rules,
            submitter.uid,
            &submitter.account,
        )
    }

    pub fn has_limits(&self) -> bool {
        self.chain().is_some()
    }

    /// A limit on submitted jobs refuses a new job, and never holds one that waits.
    fn limits_of<'c>(
        &self,
        chain: &'c Chain,
    ) -> impl Iterator<Item = &'c Arc<AppliedLimit>> + use<'c> {
        let is_new = self.component.stage == Stage::New;
        (chain.limits.iter())
            .filter(move |each| is_new || each.limit.kind.measure() != Measure::SubmittedJobs)
    }

    /// The limits that can stop it, in the order in which Slurm tests them.
    pub fn enforced_limits(&self) -> Vec<Arc<AppliedLimit>> {
        let chain = self.chain();
        let all = chain.iter().flat_map(|chain| self.limits_of(chain));
        all.filter(|each| each.enforced).cloned().collect()
    }

    fn lowest(&self, is_it: impl Fn(&AppliedLimit) -> bool) -> Option<u64> {
        let chain = self.chain()?;
        let found = chain
            .limits
            .iter()
            .filter(|each| each.enforced && is_it(each));
        found.map(|each| each.limit.max).min()
    }

    pub fn max_wall(&self) -> Option<u32> {
        self.lowest(|each| each.limit.kind == LimitKind::MaxWall)?
            .try_into()
            .ok()
    }

    /// Slurm gives a job with a range of nodes no more than this.
    pub fn max_nodes_by_limits(&self) -> Option<u64> {
        self.lowest(|each| {
            let kind = each.limit.kind;
            kind.measure() == Measure::Amount
                && kind != LimitKind::MinTres
                && each.limit.resource == Some(Resource::NODE)
        })
    }

    /// Whether some limit on nodes has counted this one already. Slurm prefers such a node.
    pub fn has_counted(&self, node: NodeId) -> bool {
        let chain = self.chain();
        let mut limits = chain.iter().flat_map(|chain| &chain.limits);
        limits.any(|each| each.counts_nodes() && self.scheduler.has_counted(each.counter, node))
    }

    fn task(
        &self,
        applied: &AppliedLimit,
        chain: &Chain,
        grants: &[Grant],
        amounts: &Amounts,
        admission: &Admission,
    ) -> Task {
        let amount_of = |limited: &Resource| {
            let counted = amounts
                .iter()
                .filter(|(resource, _)| limited.accepts(resource));
            counted.fold(0_u64, |sum, (_, amount)| sum.saturating_add(*amount))
        };
        let amount = match &applied.limit.resource {
            Some(billing) if *billing == Resource::BILLING => self.billing(amounts),
            Some(limited) => amount_of(limited),
            None => 0,
        };
        let mut task = Task {
            amount,
            nodes: amount_of(&Resource::NODE),
            new_nodes: 0,
            part_of_nodes: if grants.is_empty() {
                amount as f64
            } else {
                0.0
            },
            minutes: self.minutes,
            tariff: chain.tariff,
        };
        for grant in grants.iter().filter(|_| applied.counts_nodes()) {
            if grant.slot == Slot::Real {
                let is_counted = admission.counted.contains(&grant.like)
                    || self.scheduler.has_counted(applied.counter, grant.like);
                task.new_nodes += u64::from(!is_counted);
            } else {
                let sharers =
                    self.room(&grant.footprint, grant.like, &self.empty(grant.like), false);
                task.part_of_nodes += grant.nodes as f64 / sharers.max(1) as f64;
            }
        }
        task
    }

    /// What a job with these amounts is billed, by its partition's `TRESBillingWeights`.
    pub fn billing(&self, amounts: &Amounts) -> u64 {
        self.rules
            .record
            .billing
            .of(amounts, self.scheduler.config.billing)
    }
}

impl Scheduler<'_> {
    fn chain(
        &self,
        association: AssociationId,
        qos: Option<QosId>,
        rules: &PartitionRules,
        uid: Option<u32>,
        account: &str,
    ) -> Option<Rc<Chain>> {
        let accounts = self
            .accounts
            .as_ref()
            .filter(|_| self.config.enforces_limits)?;
        let subject = Subject {
            association,
            qos,
            partition_qos: accounts.qos_named(&rules.record.qos),
            uid,
            has_account: !account.is_empty(),
        };
        let mut chains = self.limits.chains.borrow_mut();
        let new = || Rc::new(Chain::new(accounts, subject, self.config.safe_limits));
        Some(Rc::clone(chains.entry(subject).or_insert_with(new)))
            .filter(|chain| !chain.limits.is_empty())
    }

    /// The running jobs that count against a limit.
    pub fn running_under(&self, counter: LimitCounter) -> &[JobIndex] {
        let find = || {
            let (jobs, accounts, inventory) = (
                self.view.jobs()?,
                self.accounts.as_ref()?,
                &self.cluster.inventory,
            );
            let mut running: HashMap<LimitCounter, Vec<JobIndex>> = HashMap::default();
            for (index, job) in JobIndex::enumerate(&jobs.all).filter(|(_, job)| job.is_active()) {
                let (links, partition) = (
                    job.links,
                    inventory.partition_named(&jobs.partition_list(job).text),
                );
                let chain = partition.and_then(|partition| {
                    let (qos, uid) = (
                        accounts.qos_named(&jobs.qos[links.qos as usize]),
                        jobs.uids[links.user as usize],
                    );
                    let account = &jobs.accounts[links.account as usize];
                    self.chain(
                        AssociationId(job.assoc_id),
                        qos,
                        &inventory.partitions[partition],
                        Some(uid),
                        account,
                    )
                });
                for each in chain.iter().flat_map(|chain| &chain.limits) {
                    running.entry(each.counter).or_default().push(index);
                }
            }
            Some(running)
        };
        let all = self
            .limits
            .running
            .get_or_init(|| find().unwrap_or_default());
        all.get(&counter).map_or(&[], Vec::as_slice)
    }

    fn has_counted(&self, counter: LimitCounter, node: NodeId) -> bool {
        let find = || {
            let nodes = self.view.jobs().into_iter().flat_map(|jobs| {
                let running = self.running_under(counter).iter();
                running.flat_map(|&job| self.table.indexes(jobs.nodes(&jobs.all[job])))
            });
            self.cluster.inventory.set(nodes.map(NodeId::new))
        };
        self.usage
            .counted_nodes
            .contains(&(Counter::Limit(counter), node))
            || self
                .limits
                .nodes
                .borrow_mut()
                .entry(counter)
                .or_insert_with(find)
                .contains(node)
    }
}
