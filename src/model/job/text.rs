//! The text of every job, packed into one string.

use std::fmt::Write;
use std::ops::Range;

use crate::model::parse::text::{label, lossy};

/// Bytes as Slurm gives them, and `&str` as they are kept. What users type is cut like a label;
/// the lists that Slurm makes are whole.
#[derive(Clone, Copy, Default)]
pub struct JobText<T> {
    pub name: T,
    pub standard_output: T,
    pub standard_error: T,
    /// The tasks of an array's pending record as Slurm shows them, which may end in `...`: `1-5%2`.
    pub array_tasks: T,
    pub mail: T,
    /// Slurm's own words on why it waits or ended, if it has more to say than the reason.
    pub state_description: T,
    pub reservation: T,
    /// All the tasks of an array's pending record: `1-5,9`.
    pub all_array_tasks: T,
    pub hosts: T,
    /// Where backfill means to start it.
    pub planned_hosts: T,
    /// What is still unmet: `afterok:7(unfulfilled),singleton(unfulfilled)`.
    pub dependency: T,
}

/// No C string holds it.
const END: char = '\0';

#[derive(Clone, Debug, Default, PartialEq)]
pub struct TextArena(String);

impl TextArena {
    /// Returns where it begins.
    pub fn push(&mut self, text: &JobText<&[u8]>) -> usize {
        let start = self.0.len();
        let typed = [
            text.name,
            text.standard_output,
            text.standard_error,
            text.array_tasks,
            text.mail,
            text.state_description,
            text.reservation,
        ];
        for field in typed {
            if !field.is_empty() {
                self.0.push_str(&label(field));
            }
            self.0.push(END);
        }
        for list in [
            text.all_array_tasks,
            text.hosts,
            text.planned_hosts,
            text.dependency,
        ] {
            if !list.is_empty() {
                self.0.push_str(&lossy(list));
            }
            self.0.push(END);
        }
        start
    }

    pub fn name_at(&self, start: usize) -> &str {
        self.0[start..].split(END).next().unwrap_or_default()
    }

    pub fn at(&self, start: usize) -> JobText<&str> {
        let mut rest = &self.0[start..];
        let mut next = || {
            // The fields are too short to repay a vectorised search.
            let length = rest.bytes().position(|byte| byte == END as u8);
            let (field, after) = rest.split_at(length.unwrap_or(0));
            rest = after.get(1..).unwrap_or_default();
            field
        };
        JobText {
            name: next(),
            standard_output: next(),
            standard_error: next(),
            array_tasks: next(),
            mail: next(),
            state_description: next(),
            reservation: next(),
            all_array_tasks: next(),
            hosts: next(),
            planned_hosts: next(),
            dependency: next(),
        }
    }

    pub fn shrink_to_fit(&mut self) {
        self.0.shrink_to_fit();
    }
}

/// `1-5,9`, for an array whose tasks are below `size`. `count` says how many lie in a range.
pub fn task_list(size: u32, count: impl Fn(Range<u32>) -> u32) -> String {
    let mut runs: Vec<Range<u32>> = Vec::new();
    let mut unseen = Vec::from_iter((size > 0).then_some(0..size));
    while let Some(Range { start, end }) = unseen.pop() {
        match (count(start..end), runs.last_mut()) {
            (0, _) => {}
            (tasks, _) if tasks < end - start => {
                let middle = start.midpoint(end);
                unseen.extend([middle..end, start..middle]);
            }
            (_, Some(last)) if last.end == start => last.end = end,
            _ => runs.push(start..end),
        }
    }
    let mut list = String::new();
    for Range { start, end } in runs {
        let _ = match end - 1 {
            last if last == start => write!(list, "{start},"),
            last => write!(list, "{start}-{last},"),
        };
    }
    list.pop();
    list
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(crate::testing::seeded())]

        #[test]
        fn a_task_list_has_each_task_once_in_the_fewest_ranges(tasks in prop::collection::btree_set(0..70_u32, 0..60)) {
            let list = task_list(70, |range| tasks.range(range).count() as u32);
            let ranges = Vec::from_iter(list.split_terminator(',').map(|range| {
                let (first, last) = range.split_once('-').unwrap_or((range, range));
                first.parse::<u32>().unwrap()..=last.parse().unwrap()
            }));
            prop_assert!(ranges.is_sorted_by(|a, b| a.end() + 1 < *b.start()));
            prop_assert!(ranges.into_iter().flatten().eq(tasks));
        }
    }
}
