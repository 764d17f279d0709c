//! In which of its partitions a waiting job may run.

use std::sync::Arc;

use smallvec::SmallVec;

use super::Cluster;
use super::access::{Door, Refusal};
use crate::analysis::limits::{Limits, Task};
use crate::analysis::view::View;
use crate::model::job::Job;
use crate::model::job::table::Jobs;
use crate::model::partition::Partition;

pub type Partitions = SmallVec<[usize; 4]>;

pub struct PartitionChoice<'a> {
    cluster: &'a Cluster,
    jobs: &'a Jobs,
    table: &'a [Partition],
    /// See [`Cluster::partitions_of`].
    partitions: Vec<Option<usize>>,
    doors: Vec<Door>,
    limits: Option<Arc<Limits>>,
}

impl<'a> PartitionChoice<'a> {
    pub(super) fn new(view: &View<'a>, cluster: &'a Cluster, jobs: &'a Jobs) -> Option<Self> {
        Some(Self {
            cluster,
            jobs,
            table: view.partitions()?,
            partitions: Cluster::partitions_of(view, jobs),
            doors: Door::all(view, jobs),
            limits: None,
        })
    }

    /// Whatever reads the limits is worked out again each time their use changes, so they are read
    /// only if they could matter.
    pub(super) fn heed_limits(&mut self, view: &View<'a>) {
        let jobs = self.jobs;
        if (jobs.partition_lists.iter()).any(|list| list.members.len() > 1)
            || (jobs.all.iter()).any(|job| jobs.may_be_stopped_on_some_nodes(job))
        {
            self.limits = view.derived::<Limits>();
        }
    }

    /// Those in which it may run, as indexes into [`Cluster::partitions`].
    pub fn partitions(&self, job: &Job) -> Partitions {
        let admitting = self.admitting(job);
        if admitting.is_empty() {
            return self.all_partitions(job).collect();
        }
        self.spared_by_limits(job, &admitting).unwrap_or(admitting)
    }

    /// Those in which backfill plans it, which looks at accounts and QOS only when it starts a job.
    pub fn planned_in(&self, job: &Job) -> Partitions {
        let mut partitions = self.partitions(job);
        for at in self.all_partitions(job) {
            let refusal = self.doors[at].refuses(job);
            if matches!(refusal, Some(Refusal::Account | Refusal::Qos))
                && self.suits(at, job)
                && !partitions.contains(&at)
            {
                partitions.push(at);
            }
        }
        partitions
    }

    /// A job in several partitions has the reason of whichever was tried last. Whether that reason
    /// rules out only some of them.
    pub fn may_run_elsewhere(&self, job: &Job) -> bool {
        if !self.jobs.may_be_stopped_in_one_partition(job) {
            return false;
        }
        let admitting = self.admitting(job);
        match job.reason.is_accounting_limit() {
            true => self.spared_by_limits(job, &admitting).is_some(),
            false => !admitting.is_empty(),
        }
    }

    /// Whether Slurm says that a limit stops the job, although what it asks for may be within it.
    pub fn may_run_on_smaller_nodes(&self, job: &Job) -> bool {
        let (jobs, Some(limits)) = (self.jobs, &self.limits) else {
            return false;
        };
        let is_within = |&queue: &usize| limits.admit(Task::requested(jobs, job, queue));
        // For "all memory", the record has that of the partition's first node.
        jobs.may_be_stopped_on_some_nodes(job)
            && ((jobs.shape(job).needs.as_ref()).is_some_and(|needs| needs.takes_all_memory())
                || jobs.partition_list(job).members.iter().any(is_within))
    }

    /// Whether each of its partitions that would suit it keeps its user, account or QOS out.
    pub fn is_refused(&self, job: &Job) -> bool {
        let refuses = |at: &usize| self.doors[*at].refuses(job).is_some();
        let mut partitions = self.all_partitions(job);
        partitions.any(|at| refuses(&at))
            && (self.all_partitions(job)).all(|at| refuses(&at) || !self.suits(at, job))
    }

    /// Whether one of its partitions starts no jobs.
    pub fn has_closed_partition(&self, job: &Job) -> bool {
        (self.all_partitions(job)).any(|at| !self.cluster.partitions[at].rules.schedules)
    }

    fn suits(&self, at: usize, job: &Job) -> bool {
        let fit = &self.cluster.partitions[at];
        (fit.rules).suits(&self.table[at], fit.nominal_node, self.jobs, job)
    }

    /// The highest tier among its partitions.
    pub fn tier(&self, job: &Job) -> u16 {
        let tiers = self
            .partitions(job)
            .into_iter()
            .map(|at| self.cluster.partitions[at].rules.tier);
        tiers.max().unwrap_or(0)
    }

    fn all_partitions(&self, job: &Job) -> impl Iterator<Item = usize> {
        self.jobs
            .partition_list(job)
            .members
            .iter()
            .filter_map(|&queue| self.partitions[queue])
    }

    /// Empty for a job in one partition, where Slurm's reason says it all.
    fn admitting(&self, job: &Job) -> Partitions {
        if self.jobs.partition_list(job).members.len() == 1 {
            return Partitions::new();
        }
        let admits = |&at: &usize| self.doors[at].refuses(job).is_none() && self.suits(at, job);
        let mut admitting: Partitions = self.all_partitions(job).filter(admits).collect();
        // We count on a partition that may keep the user out only if there is no other.
        let is_sure = |at: &usize| !self.doors[*at].is_in_doubt(job);
        if admitting.iter().any(is_sure) || job.reason.name == "PartitionConfig" {
            admitting.retain(|at| is_sure(at));
        }
        admitting
    }

    /// If a limit stops the job now in some of `partitions` but not in all, the others.
    fn spared_by_limits(&self, job: &Job, partitions: &[usize]) -> Option<Partitions> {
        let limits = self.limits.as_deref().filter(|_| partitions.len() > 1)?;
        let spared = |&queue: &usize| {
            let at = self.partitions[queue].filter(|at| partitions.contains(at))?;
            (limits.admit(Task::requested(self.jobs, job, queue))).then_some(at)
        };
        let members = &self.jobs.partition_list(job).members;
        let spared: Partitions = members.iter().filter_map(spared).collect();
        (1..partitions.len())
            .contains(&spared.len())
            .then_some(spared)
    }
}
