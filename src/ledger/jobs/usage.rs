//! Resource seconds: what jobs held, times how long they held it.

use foldhash::HashMap;

use super::totals::Totals;
use crate::ledger::entry;
use crate::model::job::Job;
use crate::model::job::table::Jobs;
use crate::model::resource::{Resource, ResourceId, Tally};

/// How far a run has been credited.
#[derive(Clone, Copy, Debug, Default)]
pub struct Credited {
    until: i64,
    run_time: i64,
}

impl Credited {
    /// Nothing before `time` is to be credited.
    pub fn up_to(time: i64, job: &Job) -> Self {
        Self {
            until: time,
            run_time: job.run_time(time),
        }
    }
}

/// The seconds credited from one table of jobs, by the table's own numbers for owners.
pub struct Credits<'a> {
    jobs: &'a Jobs,
    /// By account and partition: the seconds of each resource, and of billing.
    owners: HashMap<(usize, usize), (Tally<1>, u64)>,
}

impl<'a> Credits<'a> {
    pub fn new(jobs: &'a Jobs) -> Self {
        Self {
            jobs,
            owners: HashMap::default(),
        }
    }

    pub fn credit(&mut self, job: &Job, credited: &mut Credited, until: i64) {
        let held = (until - credited.until.max(job.times.start)).max(0);
        // A suspended job keeps everything but its CPUs.
        let ran = match job.times.suspend {
            0 => held,
            _ => (job.run_time(until) - credited.run_time).clamp(0, held),
        };
        *credited = Credited {
            until: until.max(credited.until),
            run_time: credited.run_time + ran,
        };
        let partition = self.jobs.partition_list(job).members[0];
        let (seconds, billing) = self
            .owners
            .entry((job.links.account as usize, partition))
            .or_default();
        for &(id, amount) in &self.jobs.shape(job).amounts {
            let time = if id == ResourceId::CPU { ran } else { held };
            seconds.add(id, 0, amount.saturating_mul(time as u64));
        }
        *billing = billing.saturating_add(u64::from(job.billing).saturating_mul(ran as u64));
    }

    pub fn add_to(self, totals: &mut Totals, steady: f64) {
        let jobs = self.jobs;
        for ((account, partition), (seconds, billing)) in self.owners {
            let name = &jobs.partitions[partition];
            let partition = entry(&mut totals.partitions, name);
            let account = totals.accounts.entry(&jobs.accounts[account], steady);
            let in_partition = entry(&mut account.by_partition, name);
            for &(id, [seconds]) in seconds.rows() {
                for consumed in [&mut partition.consumed, &mut account.consumed, in_partition] {
                    consumed.hold(&jobs.resources[id], seconds);
                }
            }
            in_partition.hold(&Resource::BILLING, billing);
        }
    }
}
