//! Job ids as `squeue` prints them: `123`, `123_7`, `123_[8-20%2]` and `123+1`.

use std::ops::RangeInclusive;

use crate::model::job::table::Jobs;
use crate::model::job::{Het, Job, times};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum JobId {
    Record(u32),
    Task {
        array: u32,
        task: u32,
    },
    /// The tasks that have no record of their own yet, whichever they are by now.
    PendingTasks {
        array: u32,
    },
    Component(Het),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct FoundJob {
    /// An index into [`Jobs::all`].
    pub place: usize,
    pub task: Option<u32>,
    /// How many tasks of the same record come before it.
    pub position: u64,
}

fn number(text: &str) -> Option<u32> {
    text.parse().ok().filter(|_| !text.starts_with('+'))
}

impl JobId {
    pub fn parse(text: &str) -> Option<Self> {
        if let Some((array, tasks)) = text.split_once('_') {
            let array = number(array).filter(|&array| array != 0)?;
            return match tasks.strip_prefix('[') {
                Some(list) => (list.starts_with(|c: char| c.is_ascii_digit()))
                    .then_some(Self::PendingTasks { array }),
                None => number(tasks).map(|task| Self::Task { array, task }),
            };
        }
        match text.split_once('+') {
            Some((id, offset)) => Some(Self::Component(Het {
                id: number(id)?,
                offset: number(offset)?,
            })),
            None => number(text).map(Self::Record),
        }
    }

    pub fn find(self, jobs: &Jobs) -> Option<FoundJob> {
        let whole = |place: usize| FoundJob {
            place,
            task: jobs.all[place].array.task,
            position: 0,
        };
        let first = |is_it: &dyn Fn(&Job) -> bool| jobs.all.iter().position(is_it).map(whole);
        match self {
            // An array's own id goes with the last of its tasks, whose record may be gone first.
            Self::Record(0) => None,
            Self::Record(id) => {
                (jobs.place_of(id).map(whole)).or_else(|| first(&|job| job.array.id == id))
            }
            Self::Component(het) => first(&|job| job.het == Some(het)),
            Self::PendingTasks { array } => {
                first(&|job| job.array.id == array && job.array.task.is_none())
            }
            Self::Task { array, task } => {
                first(&|job| job.array.id == array && job.array.task == Some(task))
                    .or_else(|| without_a_record(jobs, array, task))
            }
        }
    }
}

fn without_a_record(jobs: &Jobs, array: u32, task: u32) -> Option<FoundJob> {
    let place = JobId::PendingTasks { array }.find(jobs)?.place;
    Some(FoundJob {
        place,
        task: Some(task),
        position: position(jobs.text(&jobs.all[place]).all_array_tasks, task)?,
    })
}

/// How many tasks of a list such as `1-5,9` come before `task`. `None` if it is not among them.
fn position(list: &str, task: u32) -> Option<u64> {
    let range = |item: &str| -> Option<RangeInclusive<u32>> {
        let (first, last) = item.split_once('-').unwrap_or((item, item));
        Some(number(first)?..=number(last)?)
    };
    let mut before = 0;
    for tasks in list.split(',').filter_map(range) {
        if tasks.contains(&task) {
            return Some(before + u64::from(task - tasks.start()));
        }
        before += tasks.count() as u64;
    }
    None
}

impl FoundJob {
    /// Backfill's plan for an array's pending record is that for its next task alone.
    pub fn expected_start(self, jobs: &Jobs) -> Option<i64> {
        times::expected_start(&jobs.all[self.place]).filter(|_| self.position == 0)
    }

    pub fn spelling(self, jobs: &Jobs) -> String {
        let job = &jobs.all[self.place];
        match self.task {
            Some(task) => format!("{}_{task}", job.array.id),
            None => spelling(jobs, job),
        }
    }
}

/// A record's id, as `squeue` prints it.
pub fn spelling(jobs: &Jobs, job: &Job) -> String {
    match (job.het, job.array.id, job.array.task) {
        (Some(het), ..) => format!("{}+{}", het.id, het.offset),
        (None, 0, _) => job.id.to_string(),
        (None, array, Some(task)) => format!("{array}_{task}"),
        (None, array, None) => format!("{array}_[{}]", jobs.text(job).array_tasks),
    }
}

/// The places of the records of the same array or heterogeneous job, its own included.
pub fn relatives(jobs: &Jobs, job: &Job) -> Vec<usize> {
    let family = |job: &Job| job.het.map_or(job.array.id, |het| het.id);
    if family(job) == 0 {
        return Vec::new();
    }
    let mut members: Vec<usize> = (0..jobs.all.len())
        .filter(|&place| family(&jobs.all[place]) == family(job))
        .collect();
    members.sort_by_key(|&place| {
        let member = &jobs.all[place];
        (member.het.map(|het| het.offset), member.array.task)
    });
    members
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn only_squeues_spellings_are_ids() {
        let pending = Some(JobId::PendingTasks { array: 12 });
        assert_eq!(JobId::parse("12_[3-9%2]"), pending);
        assert_eq!(JobId::parse("12_[1,3,5,..."), pending);
        for text in [
            "",
            "x",
            "+1",
            "1+",
            "1++2",
            "1_",
            "0_1",
            "1_2_3",
            "1_[]",
            "-1",
            "1.0",
            " 1",
            "4294967296",
        ] {
            assert_eq!(JobId::parse(text), None, "{text:?}");
        }
    }

    proptest! {
        #![proptest_config(crate::testing::seeded())]

        #[test]
        fn each_spelling_keeps_its_numbers(id in 1..=u32::MAX, part: u32) {
            prop_assert_eq!(JobId::parse(&id.to_string()), Some(JobId::Record(id)));
            prop_assert_eq!(JobId::parse(&format!("{id}_{part}")), Some(JobId::Task { array: id, task: part }));
            prop_assert_eq!(JobId::parse(&format!("{id}+{part}")), Some(JobId::Component(Het { id, offset: part })));
        }

        #[test]
        fn a_tasks_position_is_its_rank(runs in prop::collection::vec((2..5_u32, 0..4_u32), 1..6), task in 0..50_u32) {
            let (mut tasks, mut items) = (Vec::new(), Vec::new());
            for (gap, more) in runs {
                let first = tasks.last().unwrap_or(&0) + gap;
                tasks.extend(first..=first + more);
                items.push(if more == 0 { first.to_string() } else { format!("{first}-{}", first + more) });
            }
            let rank = tasks.iter().position(|&other| other == task);
            prop_assert_eq!(position(&items.join(","), task), rank.map(|rank| rank as u64));
        }
    }
}
