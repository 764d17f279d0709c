//! A job's place in its partition's line.

use foldhash::HashMap;

use super::Case;
use crate::analysis::answers::causes::{Causes, Stop, Waiting};
use crate::model::job::reason::Cause;
use crate::model::job::table::Jobs;

/// Whether the scheduler tries it at all.
fn is_eligible(part: Waiting, stop: Option<&Stop>) -> bool {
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
    let own_rank = causes.order.turn(jobs, case.job, 0);
    let mut by_list = vec![0; jobs.partition_lists.len()];
    // No more of a throttled array's tasks can go first than it has places left.
    let mut slots: HashMap<u32, u64> = HashMap::default();
    for job in jobs.all.iter().filter(|job| job.array.throttle > 0) {
        let free = slots
            .entry(job.array.id)
            .or_insert(job.array.throttle.into());
        *free = free.saturating_sub(job.is_active().into());
    }
    for (place, job) in jobs.all.iter().enumerate() {
        if job.is_waiting() && job.priority > 0 && causes.order.turn(jobs, job, 0) < own_rank {
            let mut tasks = eligible_tasks(jobs, causes, place);
            if let Some(free) = slots.get_mut(&job.array.id) {
                tasks = tasks.min(*free);
                *free -= tasks;
            }
            by_list[job.links.partitions as usize] += tasks;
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
    let rank = |&place: &usize| causes.order.turn(jobs, &jobs.all[place], 0);
    if places.len() > count {
        places.select_nth_unstable_by_key(count, rank);
        places.truncate(count);
    }
    places.sort_by_key(rank);
    places
}
