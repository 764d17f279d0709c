//! A job's times where they are facts. Slurm fills the same fields with guesses.

use crate::model::job::{Job, JobState};

pub fn start(job: &Job) -> Option<i64> {
    job.ran.then_some(job.times.start)
}

/// When it ended, or when its time limit will end it.
pub fn end(job: &Job) -> Option<i64> {
    let is_known = match job.state {
        JobState::Ended(_) => true,
        // Slurm gives an unlimited job a year.
        JobState::Running => job.time_limit.is_some(),
        _ => false,
    };
    (is_known && job.times.end > 0).then_some(job.times.end)
}

/// Backfill's plan, and no other estimate.
pub fn expected_start(job: &Job) -> Option<i64> {
    job.planned.then_some(job.times.start)
}

/// Seconds.
pub fn limit(job: &Job) -> Option<i64> {
    job.time_limit.map(|minutes| i64::from(minutes) * 60)
}
