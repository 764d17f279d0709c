//! How many answers of each kind the scheduler confirmed.

use std::collections::BTreeMap;
use std::fmt;

use strum::{Display, EnumIter, IntoEnumIterator};

#[derive(Clone, Copy, Debug, Display, EnumIter, PartialEq, Eq, PartialOrd, Ord)]
#[strum(serialize_all = "kebab-case")]
pub enum Answer {
    Available,
    StartableJobs,
    StartableBehindAQueue,
    ShortfallNodes,
    NeededNodes,
    NoFewerNodes,
    NodesDoNotHelp,
    JobHasAnObstacle,
    JobWaitsForCapacity,
    JobWaitsForRepair,
    JobWaitsForMaintenance,
    JobWaitsForPartition,
    JobWaitsForLimit,
    JobNeverStarts,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Mark {
    Right,
    Wrong,
    /// The answer says so itself.
    Unsure,
    /// The experiment proved nothing. Such answers are in no rate.
    Untested,
}

#[derive(Default)]
pub struct Tally(BTreeMap<(Answer, Mark), usize>);

impl Tally {
    pub fn count(&mut self, answer: Answer, mark: Mark) {
        *self.0.entry((answer, mark)).or_default() += 1;
    }

    pub fn add(&mut self, other: &Self) {
        for (key, count) in &other.0 {
            *self.0.entry(*key).or_default() += count;
        }
    }

    pub fn all(&self, mark: Mark) -> usize {
        Answer::iter().map(|answer| self.of(answer, mark)).sum()
    }

    pub fn tested(&self) -> usize {
        self.all(Mark::Right) + self.all(Mark::Wrong) + self.all(Mark::Unsure)
    }

    fn of(&self, answer: Answer, mark: Mark) -> usize {
        self.0.get(&(answer, mark)).copied().unwrap_or(0)
    }
}

impl fmt::Display for Tally {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut row = |name: &str, cell: &dyn Fn(Mark) -> String| {
            let marks = [Mark::Right, Mark::Wrong, Mark::Unsure, Mark::Untested];
            let cells = marks.map(|mark| format!("{:>10}", cell(mark)));
            writeln!(f, "{name:<32}{}", cells.concat())
        };
        row("answer", &|mark| format!("{mark:?}").to_lowercase())?;
        for answer in Answer::iter() {
            row(&answer.to_string(), &|mark| {
                self.of(answer, mark).to_string()
            })?;
        }
        row("all", &|mark| self.all(mark).to_string())
    }
}
