//! From a waiting job's record to its request. What a record hides is guessed here, and nowhere else.

use std::cmp::Reverse;
use std::sync::Arc;

use foldhash::HashMap;

use super::{Component, Stage, Submitter, in_order_of_tier};
use crate::analysis::cluster::{Accounts, Inventory, PartitionRules};
use crate::analysis::ids::{AssociationId, PartitionId};
use crate::analysis::view::View;
use crate::model::job::Job;
use crate::model::job::reason::Cause;
use crate::model::job::shape::{Memory, Needs};
use crate::model::job::table::Jobs;
use crate::model::partition::JobDefaults;

/// Reads records, and lets the requests that it makes share what they have in common.
pub struct Records<'a> {
    view: &'a View<'a>,
    jobs: &'a Jobs,
    inventory: &'a Inventory,
    accounts: Option<Accounts<'a>>,
    /// Beside [`Jobs::partition_lists`].
    partitions: Vec<Arc<[PartitionId]>>,
    submitters: HashMap<[u32; 4], Arc<Submitter>>,
    /// By shape.
    without_defaults: HashMap<u32, Arc<Needs>>,
}

impl<'a> Records<'a> {
    pub fn new(view: &'a View<'a>, jobs: &'a Jobs, inventory: &'a Inventory) -> Self {
        let partitions = jobs.partition_lists.iter().map(|list| {
            let names = list.members.iter().map(|&member| &jobs.partitions[member]);
            in_order_of_tier(
                inventory,
                names.filter_map(|name| inventory.partition_named(name)),
            )
        });
        Self {
            view,
            jobs,
            inventory,
            accounts: Accounts::of(view),
            partitions: partitions.collect(),
            submitters: HashMap::default(),
            without_defaults: HashMap::default(),
        }
    }

    /// `None` if part of its request could not be read, or none of its partitions is known.
    pub fn component(&mut self, job: &Job) -> Option<Component> {
        let needs = self.jobs.shape(job).needs.as_ref()?;
        let partitions = &self.partitions[job.links.partitions as usize];
        let stage = match self.jobs.partition_list(job).members.len() {
            _ if partitions.is_empty() => return None,
            1 if job.reason.cause == Cause::Invalid => Stage::Queued,
            1 => Stage::Accepted,
            _ => Stage::InSeveralPartitions,
        };
        let needs = Arc::clone(match stage {
            Stage::InSeveralPartitions => (self.without_defaults.entry(job.links.shape))
                .or_insert_with(|| without_defaults(needs, self.inventory)),
            _ => needs,
        });
        Some(Component {
            partitions: Arc::clone(partitions),
            preferred: needs.preferred(),
            submitter: self.submitter(job),
            sharing: job.sharing,
            minutes: job.time_limit,
            // Slurm does not say when the wait began, which is when it first tried the job.
            waits_for_switches: needs.switches > 0
                && !self
                    .view
                    .has_passed(job.times.eligible + i64::from(needs.switch_wait)),
            needs,
            stage,
        })
    }

    pub fn submitter(&mut self, job: &Job) -> Arc<Submitter> {
        let (jobs, links, accounts) = (self.jobs, job.links, self.accounts.as_ref());
        let new = || {
            let names = jobs.qos[links.qos as usize].split(',');
            let mut submitter = Submitter {
                uid: Some(jobs.uids[links.user as usize]),
                association: (job.assoc_id != 0).then_some(AssociationId(job.assoc_id)),
                account: jobs.accounts[links.account as usize].clone(),
                qos: names.filter_map(|name| accounts?.qos_named(name)).collect(),
                groups: None,
            };
            (submitter.qos)
                .sort_by_key(|&id| Reverse(accounts.and_then(|all| Some(all.qos(id)?.priority))));
            Arc::new(submitter)
        };
        let key = [links.user, job.assoc_id, links.account, links.qos];
        Arc::clone(self.submitters.entry(key).or_insert_with(new))
    }
}

/// The record of a job in several partitions has the defaults of whichever was tried last.
fn without_defaults(needs: &Arc<Needs>, inventory: &Inventory) -> Arc<Needs> {
    let own = |recorded: u64, default: fn(&JobDefaults) -> Option<u64>| {
        let mut partitions = inventory.partitions.iter();
        match partitions.any(|rules| default(&rules.defaults) == Some(recorded)) {
            true => 0,
            false => recorded,
        }
    };
    let raises_cpus =
        |rules: &PartitionRules| matches!(rules.defaults.max_memory, Some(Memory::PerCpu(_)));
    let (cpus_per_task, cpus_per_node) = match inventory.partitions.iter().any(raises_cpus) {
        true => (needs.submitted_cpus_per_task, 0),
        false => (needs.cpus_per_task, needs.cpus_per_node),
    };
    let bare = Needs {
        cpus_per_task,
        cpus_per_node,
        cpus_per_gpu: own(needs.cpus_per_gpu, |defaults| defaults.cpus_per_gpu),
        memory_per_gpu: own(needs.memory_per_gpu, |defaults| defaults.memory_per_gpu),
        ..Needs::clone(needs)
    };
    match bare == **needs {
        true => Arc::clone(needs),
        false => Arc::new(bare),
    }
}
