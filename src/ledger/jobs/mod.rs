//! Job starts, ends and requeues, each counted once.
//!
//! Slurm sends no events, so we compare each reading with the runs that we remember from the last.

mod arrays;
mod comparison;
mod node_failures;
mod preemption;
mod requeue;
mod run;
#[cfg(test)]
mod tests;
mod totals;
mod usage;
mod waits;

use std::collections::BTreeMap;
use std::sync::Arc;

use comparison::Comparison;
use foldhash::HashMap;
pub use preemption::PreemptionRules;
use requeue::Requeue;
pub use requeue::{RequeueCause, Requeued};
use run::Run;
pub use totals::{Consumed, Interruption, Loss, Starter, Totals};

use super::Moment;
use crate::model::job::Job;
use crate::model::job::table::Jobs;
use crate::model::node::Nodes;
use crate::model::partition::Partition;

/// The jobs at one moment, with the nodes as they were read just before.
#[derive(Clone)]
pub struct Reading {
    pub jobs: Arc<Jobs>,
    pub nodes: Option<Arc<Nodes>>,
    pub time: Moment,
    pub rules: Option<PreemptionRules>,
    /// How many the controller has served, if we know.
    pub requeue_requests: Option<u64>,
}

impl Reading {
    /// An event counts in one partition: the job's own, or the first of those that it waits in.
    fn partition(&self, job: &Job) -> &str {
        &self.jobs.partitions[self.jobs.partition_list(job).members[0]]
    }

    fn account(&self, job: &Job) -> &str {
        &self.jobs.accounts[job.links.account as usize]
    }

    fn user(&self, job: &Job) -> u32 {
        self.jobs.uids[job.links.user as usize]
    }

    fn node_names(&self, job: &Job) -> Vec<String> {
        let ranges = self.jobs.nodes(job).to_vec();
        let nodes = self.nodes.iter().flat_map(|nodes| nodes.within(&ranges));
        nodes.map(|node| node.name.clone()).collect()
    }
}

#[derive(Default)]
pub struct JobLedger {
    pub totals: Totals,
    /// For each partition with completing jobs in the last reading, the earliest of their ends.
    pub completing_since: BTreeMap<String, i64>,
    pub requeued: Requeued,
    /// By job id.
    runs: HashMap<u32, Run>,
    /// Requeues whose cause a later reading may show.
    undecided: Vec<Requeue>,
    last: Option<Reading>,
    /// When we became responsible for counting, on the steady clock.
    began: f64,
}

impl JobLedger {
    /// `min_job_age` is for how long the controller keeps ended jobs; 0 is for ever.
    pub fn observe(
        &mut self,
        reading: Reading,
        partitions: Option<&[Partition]>,
        min_job_age: i64,
    ) {
        let last = self.last.take();
        let began = reading.time.unix_at(self.began);
        let mut comparison = Comparison::new(&reading, last.as_ref(), began, &mut self.totals);
        self.runs = comparison.follow(std::mem::take(&mut self.runs));
        let mut findings = comparison.finish(min_job_age);
        self.completing_since = findings.completing_since;

        let nodes = reading.nodes.as_deref();
        let (totals, steady) = (&mut self.totals, reading.time.steady);
        let requests = last.and_then(|last| {
            reading
                .requeue_requests?
                .checked_sub(last.requeue_requests?)
        });
        if let Some(requests) = requests {
            requeue::explain_by_requests(&mut self.undecided, &mut findings.requeues, requests);
        }
        requeue::decide(
            &mut self.undecided,
            findings.requeues,
            &reading,
            totals,
            &mut self.requeued,
        );
        totals.nodes.settle(nodes, steady);
        totals.accounts.forget_unused(steady);
        totals.waits.expect(&reading.jobs, steady);
        totals.waits.by_qos.forget_unused(steady);
        if let Some(partitions) = partitions {
            totals.keep_only(partitions);
        }
        self.last = Some(reading);
    }

    pub(super) fn forget_runs(&mut self, steady: f64) {
        for requeue in self.undecided.drain(..) {
            requeue.count(None, &mut self.totals, steady);
        }
        self.runs.clear();
        self.last = None;
        self.began = steady;
    }
}
