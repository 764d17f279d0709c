//! The order of the queue.

use std::cmp::Reverse;

use crate::model::job::Job;
use crate::model::job::table::Jobs;

/// Jobs sort by it in the order in which the scheduler tries them.
pub fn queue_order(jobs: &Jobs, job: &Job, tier: u16) -> impl Ord + use<> {
    let has_reservation = !jobs.shape(job).reservation.is_empty();
    let id = if job.array.id == 0 {
        job.id
    } else {
        job.array.id
    };
    (
        Reverse((has_reservation, tier, job.priority)),
        job.times.submit,
        id,
        job.array.task.unwrap_or(u32::MAX),
    )
}
