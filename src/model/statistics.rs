//! One reading of what `sdiag` shows. Durations are in microseconds.

use std::borrow::Cow;
use std::collections::BTreeMap;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Statistics {
    /// The controller's clock.
    pub time: i64,
    /// When its daily counts last began from zero; 0 just after it has started.
    pub counting_since: i64,
    pub server_threads: u64,
    pub agents: u64,
    pub agent_threads: u64,
    pub agent_queue: u64,
    pub dbd_queue: u64,
    /// What one call of `gettimeofday` cost the controller when it started.
    pub clock_latency: u64,
    /// The controller's own count of its jobs, and when it last made it.
    pub pending_jobs: u64,
    pub running_jobs: u64,
    pub jobs_counted_at: i64,
    /// In the order of [`JOB_EVENTS`].
    pub job_events: [u64; 5],
    /// Unlike the other job counts, this one survives midnight.
    pub backfilled_jobs: u64,
    pub backfilled_jobs_today: u64,
    pub backfilled_het_jobs: u64,
    pub main: Scheduler,
    pub backfill: Scheduler,
    /// Jobs that backfill looked at, over all cycles and in the last.
    pub backfill_depth_sum: u64,
    pub backfill_last_depth: u64,
    /// Those of the last cycle that it tried to place.
    pub backfill_last_attempts: u64,
    pub backfill_queue_length_sum: u64,
    /// Time slots in backfill's plan, in the last cycle and over all.
    pub backfill_table_size: u64,
    pub backfill_table_size_sum: u64,
    pub backfill_last_cycle_at: i64,
    pub backfill_active: bool,
    pub rpcs_by_type: BTreeMap<Cow<'static, str>, Rpcs>,
    pub rpcs_by_user: BTreeMap<u32, Rpcs>,
}

pub const JOB_EVENTS: [&str; 5] = ["submitted", "started", "completed", "cancelled", "failed"];

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Scheduler {
    pub cycles: u64,
    pub cycle_time: u64,
    pub last_cycle_time: u64,
    pub longest_cycle_time: u64,
    pub attempts: u64,
    pub queue_length: u64,
    /// Why cycles ended. Empty before Slurm 23.11.
    pub exits: BTreeMap<&'static str, u64>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Rpcs {
    pub calls: u64,
    pub time: u64,
}

impl Statistics {
    /// `event` is one of [`JOB_EVENTS`].
    pub fn job_events(&self, event: &str) -> u64 {
        let counts = JOB_EVENTS.iter().zip(self.job_events);
        let matching = counts.filter(|(name, _)| **name == event);
        matching.map(|(_, count)| count).sum()
    }
}

impl Statistics {
    /// How many requests the controller has served, of the types whose names `is_counted` accepts.
    pub fn calls(&self, is_counted: impl Fn(&str) -> bool) -> u64 {
        let counted = self
            .rpcs_by_type
            .iter()
            .filter(|(name, _)| is_counted(name));
        counted.map(|(_, rpcs)| rpcs.calls).sum()
    }
}
