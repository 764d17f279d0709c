//! Finds each ended run once, in queries of bounded size.
//!
//! A query for a window of time leaves out the steps that ended before the window. So we list the
//! runs of a window without their steps, and then fetch the new ones by name.
//!
//! After an outage the controller replays its queue with the original times, so slurmdbd can answer
//! us long before it knows which jobs ended meanwhile. So a window is listed again until the queue
//! has been seen empty, or slurmdbd has shown a later end. That the queue has shrunk proves nothing,
//! because a full one drops records.

use std::collections::{BTreeMap, BTreeSet};

use foldhash::HashMap;

use crate::model::run::{JobName, Run, RunId};
use crate::refresh::helper::{Fault, Helper};

/// Seconds by which a reading reaches back into the last, for records that slurmdbd commits late.
const OVERLAP: i64 = 120;
/// The longest window in seconds, and the longest after one in which nothing ended.
const MAX_SPAN: i64 = 600;
const MAX_QUIET_SPAN: i64 = 3600;
/// A window with more runs than this makes the next one shorter.
const CROWDED: usize = 10_000;
const JOBS_PER_FETCH: usize = 500;
/// Seconds for which we wait for the steps of an ended run. Some never report.
const STEP_PATIENCE: i64 = 3600;

pub trait Database {
    /// The runs that ended from the first to the last of these seconds.
    fn ended(&mut self, first: i64, last: i64) -> Result<Vec<RunId>, Fault>;
    /// Every run of these jobs.
    fn runs(&mut self, jobs: Vec<JobName>) -> Result<Vec<Run>, Fault>;
}

impl Database for Helper {
    fn ended(&mut self, first: i64, last: i64) -> Result<Vec<RunId>, Fault> {
        Helper::ended(self, first, last)
    }

    fn runs(&mut self, jobs: Vec<JobName>) -> Result<Vec<Run>, Fault> {
        Helper::runs(self, jobs)
    }
}

pub struct Cursor {
    /// Runs that ended up to this second are not ours.
    since: i64,
    /// We have listed every run that ended by then.
    listed_until: i64,
    latest_end: i64,
    span: i64,
    /// The end times of the runs that a window could show us again, by row.
    listed: HashMap<u64, i64>,
    /// The seconds in which jobs were suspended, each with when none of those jobs was left so.
    suspensions: BTreeMap<i64, Option<i64>>,
    unfetched: Vec<RunId>,
    awaiting_steps: Vec<RunId>,
}

impl Cursor {
    pub fn new(since: i64) -> Self {
        Self {
            since,
            listed_until: since,
            latest_end: since,
            span: MAX_SPAN,
            listed: HashMap::default(),
            suspensions: BTreeMap::new(),
            unfetched: Vec::new(),
            awaiting_steps: Vec::new(),
        }
    }

    pub fn since(&self) -> i64 {
        self.since
    }

    /// Slurm dates the end of a suspended job back to its suspension, so those seconds are listed
    /// again later. `seconds` are those of the jobs that are suspended `now`.
    pub fn note_suspensions(&mut self, seconds: &BTreeSet<i64>, now: i64) {
        // Of any earlier second, we no longer know which runs have been counted.
        for &second in seconds.range(self.listed_until - OVERLAP..) {
            self.suspensions.entry(second).or_default();
        }
        for (second, over) in &mut self.suspensions {
            *over = over.or(Some(now)).filter(|_| !seconds.contains(second));
        }
    }

    /// Hands over the new runs that ended by `until`. After a fault, the next call goes on from
    /// where this one stopped. `drained` is when the controller's queue was last seen empty.
    pub fn read(
        &mut self,
        database: &mut impl Database,
        until: i64,
        drained: i64,
        mut found: impl FnMut(Vec<Run>),
    ) -> Result<(), Fault> {
        // An end that this reading finds says nothing of the windows that it listed before.
        let delivered = drained.max(self.latest_end);
        self.unfetched.append(&mut self.awaiting_steps);
        for (second, over) in self.suspensions.clone() {
            let Some(over) = over else { continue };
            self.list(database, second, second)?;
            if over + OVERLAP < delivered {
                self.suspensions.remove(&second);
            }
        }
        self.fetch(database, delivered, &mut found)?;
        let mut first = self.since.max(self.listed_until - OVERLAP);
        loop {
            let last = (first + self.span).min(until).max(first);
            self.list(database, first, last)?;
            self.listed_until = self.listed_until.max(last.min(delivered));
            self.listed.retain(|_, end| {
                *end >= self.listed_until - OVERLAP || self.suspensions.contains_key(end)
            });
            self.fetch(database, delivered, &mut found)?;
            if last >= until {
                return Ok(());
            }
            first = last + 1;
        }
    }

    fn list(&mut self, database: &mut impl Database, first: i64, last: i64) -> Result<(), Fault> {
        let runs = database.ended(first, last);
        // A query can fail because its answer is too large, or takes too long.
        self.span = match &runs {
            Ok(runs) if runs.is_empty() => MAX_QUIET_SPAN.min(self.span * 2),
            Ok(runs) if runs.len() <= CROWDED => MAX_SPAN.min(self.span * 2),
            _ => (self.span / 2).max(1),
        };
        for run in runs? {
            self.latest_end = self.latest_end.max(run.end);
            if run.end > self.since && self.listed.insert(run.row, run.end).is_none() {
                self.unfetched.push(run);
            }
        }
        Ok(())
    }

    fn fetch(
        &mut self,
        database: &mut impl Database,
        delivered: i64,
        found: &mut impl FnMut(Vec<Run>),
    ) -> Result<(), Fault> {
        while !self.unfetched.is_empty() {
            let rest = self.unfetched.len().saturating_sub(JOBS_PER_FETCH);
            let names = self.unfetched[rest..].iter().map(|run| run.job).collect();
            let runs = database.runs(names)?;
            let mut wanted: HashMap<u64, RunId> = (self.unfetched.drain(rest..))
                .map(|run| (run.row, run))
                .collect();
            let is_awaited = |run: &RunId| delivered - run.end < STEP_PATIENCE;
            let settled = runs.into_iter().filter(|run| {
                (run.is_complete || !is_awaited(&run.id)) && wanted.remove(&run.id.row).is_some()
            });
            // A part of its use would make it look idle.
            let without_partial_use = |run: Run| match run.is_complete {
                true => run,
                false => Run {
                    cpu: None,
                    memory: None,
                    ..run
                },
            };
            found(settled.map(without_partial_use).collect());
            self.awaiting_steps
                .extend(wanted.into_values().filter(is_awaited));
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use proptest::collection::vec;
    use proptest::prelude::*;

    use super::*;

    /// A run's end, and the delays until its record is committed and until its steps have reported.
    type Story = (i64, i64, i64);

    struct Simulated {
        stories: Vec<Story>,
        now: i64,
        queries_until_fault: usize,
    }

    impl Simulated {
        fn visible(&mut self) -> Result<impl Iterator<Item = Run>, Fault> {
            self.queries_until_fault = (self.queries_until_fault.checked_sub(1))
                .ok_or_else(|| Fault::Peer("it is down".to_owned()))?;
            let now = self.now;
            let stories = self.stories.iter().zip(0..);
            let committed = stories.filter(move |((end, commit, _), _)| end + commit <= now);
            Ok(committed.map(move |(&(end, _, steps), row)| {
                // Several runs share a job, as after a requeue.
                let id = row as u32 / 3;
                let job = JobName { id, task: None };
                Run {
                    id: RunId { row, job, end },
                    is_complete: end + steps <= now,
                    cpu: Some(Default::default()),
                    ..Run::default()
                }
            }))
        }
    }

    impl Database for Simulated {
        fn ended(&mut self, first: i64, last: i64) -> Result<Vec<RunId>, Fault> {
            assert!((0..=MAX_QUIET_SPAN).contains(&(last - first)));
            let ids = self.visible()?.map(|run| run.id);
            Ok(ids.filter(|id| (first..=last).contains(&id.end)).collect())
        }

        fn runs(&mut self, jobs: Vec<JobName>) -> Result<Vec<Run>, Fault> {
            assert!((1..=JOBS_PER_FETCH).contains(&jobs.len()));
            let runs = self.visible()?;
            Ok(runs.filter(|run| jobs.contains(&run.id.job)).collect())
        }
    }

    /// The rows that are found by readings so many seconds apart, each with so many good queries.
    fn rows_found(stories: &[Story], readings: &[(i64, usize)]) -> Vec<u64> {
        let mut database = Simulated {
            stories: stories.to_vec(),
            now: 0,
            queries_until_fault: 0,
        };
        let mut cursor = Cursor::new(0);
        let mut rows = Vec::new();
        for &(gap, queries) in readings.iter().chain(&[(100_000, usize::MAX)]) {
            database.now += gap;
            database.queries_until_fault = queries;
            let until = database.now;
            let outcome = cursor.read(&mut database, until, until, |runs| {
                let measured = runs.iter().filter(|run| run.cpu.is_some());
                rows.extend(measured.map(|run| run.id.row));
            });
            assert!(outcome.is_ok() || queries < usize::MAX);
        }
        assert!(cursor.listed.is_empty() && cursor.awaiting_steps.is_empty());
        rows.sort_unstable();
        rows
    }

    #[test]
    fn many_runs_in_one_second_are_fetched_in_parts() {
        let rows = rows_found(&[(5, 0, 0); 1200], &[(10, 2)]);
        assert!(rows.into_iter().eq(0..1200));
    }

    #[test]
    fn a_run_whose_steps_never_report_is_not_taken_for_measured() {
        assert_eq!(rows_found(&[(5, 0, 1 << 40), (6, 0, 0)], &[(10, 9)]), [1]);
    }

    proptest! {
        #![proptest_config(crate::testing::seeded())]

        #[test]
        fn no_run_is_passed_over_while_an_unseen_queue_is_replayed(
            gaps in vec((1..900_i64, 0..3000_i64), 1..30),
            interval in 100..700_i64,
        ) {
            // First in, first out: a record is committed no sooner than the one before it.
            let (mut end, mut committed) = (0, 0);
            let stories = gaps.iter().map(|(gap, delay)| {
                end += gap;
                committed = committed.max(end + delay);
                (end, committed - end, 0)
            });
            let mut database = Simulated { stories: stories.collect(), now: 0, queries_until_fault: usize::MAX };
            let (mut cursor, mut rows) = (Cursor::new(0), Vec::new());
            while database.now <= committed {
                database.now += interval;
                let until = database.now;
                cursor.read(&mut database, until, 0, |runs| rows.extend(runs.iter().map(|run| run.id.row))).unwrap();
            }
            rows.sort_unstable();
            prop_assert_eq!(rows, Vec::from_iter(0..gaps.len() as u64));
        }

        #[test]
        fn each_run_is_found_once_whenever_queries_fail(
            stories in vec((-50..4000_i64, 0..OVERLAP, 0..900_i64), 0..30),
            readings in vec((1..700_i64, 0..6_usize), 0..25),
        ) {
            let ours = (0..).zip(&stories).filter(|(_, story)| story.0 > 0);
            let expected: Vec<u64> = ours.map(|(row, _)| row).collect();
            prop_assert_eq!(rows_found(&stories, &readings), expected);
        }
    }
}
