//! The jobs that a typed id stands for: one record, some tasks of an array, or all of it.

use fixedbitset::FixedBitSet;

use crate::model::job::table::Jobs;
use crate::web::explain::{FoundJob, JobId, relatives};

/// The highest `MaxArraySize` that Slurm allows.
const TASK_IDS: usize = 4_000_001;

/// An id as people paste it, such as `#153`, `job 153` or `153.batch`, in squeue's spelling.
pub fn bare_id(text: &str) -> &str {
    let text = text.trim();
    let start = text.find(|c: char| c.is_ascii_digit()).unwrap_or(0);
    let prefix = text[..start]
        .trim_end_matches([' ', '#', '='])
        .to_lowercase();
    if !["", "job", "jobid"].contains(&prefix.as_str()) {
        return text;
    }
    let is_step = |step: &str| {
        ["batch", "extern", "interactive"].contains(&step) || step.parse::<u32>().is_ok()
    };
    match text[start..].rsplit_once('.') {
        Some((id, step)) if is_step(step) => id,
        _ => &text[start..],
    }
}

/// A record, or those of its tasks that were asked for.
#[derive(Clone, Copy)]
pub struct Selected {
    /// The first of the tasks.
    pub found: FoundJob,
    pub tasks: u64,
}

/// `None` if `text` is no id. An array's own id stands for all of the array.
pub fn select(jobs: &Jobs, text: &str) -> Option<Vec<Selected>> {
    let id = JobId::parse(text)?;
    let (array, wanted) = match (id, text.split_once('[')) {
        (JobId::Record(id), _) => (id, None),
        // squeue cuts a long list short. What it printed then stands for the pending tasks.
        (JobId::PendingTasks { array }, Some((_, list)))
            if list.ends_with(']') && !list.contains("..") =>
        {
            (array, Some(task_set(list.split(['%', ']']).next()?)?))
        }
        _ => return Some(Vec::from_iter(id.find(jobs).map(|found| one(jobs, found)))),
    };
    let Some(found) = JobId::Record(array).find(jobs) else {
        return Some(Vec::new());
    };
    let job = &jobs.all[found.place];
    if job.array.id != array {
        return Some(Vec::from_iter(wanted.is_none().then(|| one(jobs, found))));
    }
    let members = relatives(jobs, job).into_iter();
    Some(
        members
            .filter_map(|place| part(jobs, place, wanted.as_ref()))
            .collect(),
    )
}

fn one(jobs: &Jobs, found: FoundJob) -> Selected {
    let tasks = found.task.map_or(jobs.all[found.place].tasks.into(), |_| 1);
    Selected { found, tasks }
}

/// What an array's record has of the `wanted` tasks.
fn part(jobs: &Jobs, place: usize, wanted: Option<&FixedBitSet>) -> Option<Selected> {
    let job = &jobs.all[place];
    let whole = one(
        jobs,
        FoundJob {
            place,
            task: job.array.task,
            position: 0,
        },
    );
    let Some(wanted) = wanted else {
        return Some(whole);
    };
    if let Some(task) = job.array.task {
        return wanted.contains(task as usize).then_some(whole);
    }
    let mut own = task_set(jobs.text(job).all_array_tasks)?;
    own.intersect_with(wanted);
    let (task, tasks) = (own.minimum()? as u32, own.count_ones(..) as u64);
    if tasks == whole.tasks {
        return Some(whole);
    }
    let found = JobId::Task {
        array: job.array.id,
        task,
    }
    .find(jobs)?;
    Some(Selected { found, tasks })
}

/// From a list such as `1-5,9,20-40:10`. `None` also if its ranges overlap by millions of tasks.
fn task_set(list: &str) -> Option<FixedBitSet> {
    let (mut set, mut room) = (FixedBitSet::with_capacity(TASK_IDS), 2 * TASK_IDS);
    let number = |text: &str| text.trim().parse::<usize>().ok();
    for item in list.split(',') {
        let (range, step) = item.split_once(':').unwrap_or((item, "1"));
        let (first, last) = range.split_once('-').unwrap_or((range, range));
        let tasks = number(first)?.min(TASK_IDS)..number(last)?.saturating_add(1).min(TASK_IDS);
        room = room.checked_sub(tasks.len())?;
        match number(step)? {
            0 => return None,
            1 if !tasks.is_empty() => set.insert_range(tasks),
            step => set.extend(tasks.step_by(step)),
        }
    }
    Some(set)
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use proptest::prelude::*;

    use super::*;

    #[test]
    fn an_id_is_found_in_what_people_paste() {
        for text in [
            "153",
            " #153 ",
            "153.batch",
            "153.0",
            "Job 153",
            "JobId=153",
        ] {
            assert_eq!(bare_id(text), "153");
        }
        for text in ["n153", "153.txt", "7_[1,3,..."] {
            assert_eq!(bare_id(text), text);
        }
    }

    #[test]
    fn a_list_that_would_take_long_is_refused() {
        assert!(task_set("0-4294967295").is_some());
        assert!(task_set(&["0-4000000:2"; 300].join(",")).is_none());
    }

    proptest! {
        #![proptest_config(crate::testing::seeded())]

        #[test]
        fn a_list_has_the_tasks_of_its_ranges(ranges in prop::collection::vec((0..99_usize, 0..99_usize, 1..4_usize), 1..4)) {
            let items = ranges.iter().map(|(first, last, step)| format!("{first}-{last}:{step}"));
            let set = task_set(&Vec::from_iter(items).join(",")).unwrap();
            let tasks: BTreeSet<usize> = ranges.iter().flat_map(|&(first, last, step)| (first..=last).step_by(step)).collect();
            prop_assert!((0..100).all(|task| set.contains(task) == tasks.contains(&task)));
        }
    }
}
