//! The limits of associations and QOS. Slurm chooses a job's nodes without regard to them, and then
//! charges them with what the job would be given there.

mod bill;
mod chain;
mod reason;
mod room;

use std::cell::{OnceCell, RefCell};
use std::rc::Rc;
use std::sync::Arc;

use foldhash::HashMap;

pub use self::bill::Bill;
pub use self::chain::{AppliedLimit, LimitCounter, Owner};
use self::chain::{Chain, Subject};
pub use self::reason::NamedLimit;
use super::{Admission, Rule};
use crate::analysis::cluster::{Counter, PartitionRules};
use crate::analysis::evaluate::Scheduler;
use crate::analysis::ids::{AssociationId, JobIndex, NodeId, NodeSet, QosId};
use crate::analysis::request::Submitter;
use crate::analysis::trial::Trial;
use crate::analysis::verdict::Grant;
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
    let bill = trial.bill(grants, admission);
    trial.scheduler.levy(trial.component, &bill, admission);
}

impl Trial<'_> {
    /// `None` if no limit bears on it.
    fn chain(&self) -> Option<Rc<Chain>> {
        (self.scheduler).chain_of(&self.component.submitter, self.qos_id(), self.rules)
    }

    pub fn has_limits(&self) -> bool {
        self.chain().is_some()
    }

    /// The limits that can stop it, in the order in which Slurm tests them.
    pub fn enforced_limits(&self) -> Vec<Arc<AppliedLimit>> {
        let chain = self.chain();
        let all = chain
            .iter()
            .flat_map(|chain| chain.limits_at(self.component.stage));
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

    /// What a job with these amounts is billed, by its partition's `TRESBillingWeights`.
    pub fn billing(&self, amounts: &Amounts) -> u64 {
        self.rules
            .record
            .billing
            .of(amounts, self.scheduler.config.billing)
    }
}

impl Scheduler<'_> {
    fn chain_of(
        &self,
        submitter: &Submitter,
        qos: Option<QosId>,
        rules: &PartitionRules,
    ) -> Option<Rc<Chain>> {
        self.chain(
            submitter.association?,
            qos,
            rules,
            submitter.uid,
            &submitter.account,
        )
    }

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
