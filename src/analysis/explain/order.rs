//! A job's place in its partition's line.

use super::Case;
use crate::analysis::causes::{Causes, Stop, Waiting};
use crate::analysis::fit::queue_order;
use crate::model::job::Job;
use crate::model::job::reason::{Cause, Reason};
use crate::model::job::table::Jobs;

/// Lower comes first. Within one partition its tier makes no difference.
fn rank(jobs: &Jobs, job: &Job) -> impl Ord + use<> {
    queue_order(jobs, job, 0)
}

impl Waiting {
    /// Whether these tasks are beyond their array's `%N`. `stop` is that of their record.
    pub fn is_throttled(self, stop: Option<Stop>) -> bool {
        self.cause == Cause::Limit
            && (*self.reason == Reason::ARRAY_THROTTLE || matches!(stop, Some(Stop::Throttle)))
    }
}

/// Whether the scheduler tries it at all.
fn is_eligible(part: Waiting, stop: Option<Stop>) -> bool {
    let is_set_aside = matches!(
        part.cause,
        Cause::Held | Cause::Dependency | Cause::BeginTime | Cause::Invalid
    );
    !is_set_aside && !part.is_throttled(stop)
}

fn eligible_tasks(jobs: &Jobs, causes: &Causes, place: usize) -> u64 {
    let stop = causes.stopped_by(place);
    let parts = causes
        .of(jobs, place)
        .filter(|&part| is_eligible(part, stop));
    parts.map(|part| part.tasks).sum()
}

/// In the partition where they are fewest.
pub(super) fn ahead(case: &Case<'_>, causes: &Causes, own: Waiting) -> Option<u64> {
    if !is_eligible(own, causes.stopped_by(case.found.place)) {
        return None;
    }
    let jobs = case.jobs;
    let own_rank = rank(jobs, case.job);
    let mut by_list = vec![0; jobs.partition_lists.len()];
    for (place, job) in jobs.all.iter().enumerate() {
        if job.is_waiting() && job.priority > 0 && rank(jobs, job) < own_rank {
            by_list[job.links.partitions as usize] += eligible_tasks(jobs, causes, place);
        }
    }
    let in_partition = |partition: &usize| -> u64 {
        let lists = jobs.partition_lists.iter().zip(&by_list);
        let sharing = lists.filter(|(list, _)| list.members.contains(partition));
        sharing.map(|(_, tasks)| tasks).sum()
    };
    let fewest = jobs
        .partition_list(case.job)
        .members
        .iter()
        .map(in_partition)
        .min()?;
    Some(fewest + case.found.position)
}

/// The places of the first `count` eligible records of a partition.
pub fn first_in_line(jobs: &Jobs, causes: &Causes, partition: usize, count: usize) -> Vec<usize> {
    let is_in_line = |&place: &usize| {
        let job = &jobs.all[place];
        job.is_waiting()
            && jobs.partition_list(job).members.contains(&partition)
            && eligible_tasks(jobs, causes, place) > 0
    };
    let mut places: Vec<usize> = (0..jobs.all.len()).filter(is_in_line).collect();
    let rank = |&place: &usize| rank(jobs, &jobs.all[place]);
    if places.len() > count {
        places.select_nth_unstable_by_key(count, rank);
        places.truncate(count);
    }
    places.sort_by_key(rank);
    places
}
