//! The job ledger against a simulated controller that knows the true counts.

use std::sync::Arc;

use proptest::collection::vec;
use proptest::prelude::*;

use super::totals::MAX_RESOURCES;
use super::{Interruption, JobLedger, Loss, Reading, Starter};
use crate::ledger::RETENTION;
use crate::ledger::bounded::MAX_NAMES;
use crate::ledger::tests::{EPOCH, at};
use crate::model::fixtures::{self, PARTITION};
use crate::model::job::shape::ShapeRecord;
use crate::model::job::table::Jobs;
use crate::model::job::{Job, JobState, Outcome, Times};
use crate::model::resource::Resource;

const MIN_JOB_AGE: i64 = 30;
const CPUS: i64 = 3;

/// One job's life, in seconds.
#[derive(Clone, Copy, Debug)]
struct Life {
    submit: i64,
    wait: i64,
    /// For how long it is configuring, after which Slurm moves its start.
    boot: i64,
    run: i64,
    outcome: Outcome,
}

impl Life {
    const BRIEF: Self = Self {
        submit: 1,
        wait: 0,
        boot: 0,
        run: 5,
        outcome: Outcome::Failed,
    };

    fn start(self) -> i64 {
        self.submit + self.wait + self.boot
    }

    fn end(self) -> i64 {
        self.start() + self.run
    }

    fn record(self, id: u32, now: i64) -> Option<Job> {
        let allocated = self.submit + self.wait;
        let state = match now {
            _ if now < self.submit || now > self.end() + MIN_JOB_AGE => return None,
            _ if now < allocated => JobState::Pending,
            _ if now < self.end() => JobState::Running,
            _ => JobState::Ended(self.outcome),
        };
        let configuring = (allocated..self.start()).contains(&now);
        Some(Job {
            state,
            configuring,
            ran: state != JobState::Pending,
            times: Times {
                submit: EPOCH + self.submit,
                eligible: EPOCH + self.submit,
                start: EPOCH + if configuring { allocated } else { self.start() },
                end: EPOCH + self.end(),
                ..Times::default()
            },
            ..fixtures::job(id)
        })
    }
}

fn life() -> impl Strategy<Value = Life> {
    let outcome = prop::sample::select(&[Outcome::Completed, Outcome::Failed][..]);
    let boot = prop_oneof![Just(0), 1..30_i64];
    let parts = (-50..100_i64, 0..40_i64, boot, 0..60_i64, outcome);
    parts.prop_map(|(submit, wait, boot, run, outcome)| Life {
        submit,
        wait,
        boot,
        run,
        outcome,
    })
}

fn table(records: impl IntoIterator<Item = Job>) -> Jobs {
    let shape = ShapeRecord {
        tres: b"cpu=3",
        ..ShapeRecord::default()
    };
    fixtures::jobs(records.into_iter().map(|job| (job, shape)))
}

fn observe(ledger: &mut JobLedger, jobs: Jobs, now: i64) {
    let reading = Reading {
        rules: None,
        requeue_requests: None,
        jobs: Arc::new(jobs),
        nodes: None,
        time: at(now),
    };
    ledger.observe(reading, None, MIN_JOB_AGE);
}

/// Times from 0 to beyond `until`, with these gaps over and over.
fn readings(gaps: &[i64], until: i64) -> impl Iterator<Item = i64> {
    let times = [&0]
        .into_iter()
        .chain(gaps.iter().cycle())
        .scan(0, |now, gap| {
            *now += gap;
            Some(*now)
        });
    times.take_while(move |now| *now < until + 2 * MIN_JOB_AGE)
}

/// A job whose runs each wait, run, and take some seconds to clean up. All but the last are requeued.
fn requeued_record(runs: &[(i64, i64, i64)], now: i64) -> Option<Job> {
    let mut submit = 1;
    for (restarts, &(wait, run, clean_up)) in (0..).zip(runs) {
        let life = Life {
            submit,
            wait,
            run,
            outcome: Outcome::Completed,
            ..Life::BRIEF
        };
        if now < life.end() || restarts + 1 == runs.len() as u32 {
            return life.record(1, now).map(|job| Job { restarts, ..job });
        }
        submit = life.end() + clean_up;
        if now < submit {
            let mut job = life.record(1, life.start())?;
            (job.state, job.completing, job.restarts) = (JobState::Pending, true, restarts + 1);
            job.times.start = EPOCH + now;
            return Some(job);
        }
    }
    None
}

proptest! {
    #![proptest_config(crate::testing::seeded())]

    #[test]
    fn events_count_once_whenever_we_look(lives in vec(life(), 1..12), gaps in vec(1..30_i64, 1..20)) {
        let mut ledger = JobLedger::default();
        for now in readings(&gaps, 230) {
            let records = lives.iter().zip(1..).filter_map(|(life, id)| life.record(id, now));
            observe(&mut ledger, table(records), now);
        }
        let sum = |part: fn(Life) -> i64| lives.iter().copied().map(part).sum::<i64>();
        let ours = ledger.totals.partition(PARTITION);
        let cpu = ours.consumed.0[&Resource::CPU];
        prop_assert_eq!(ours.starts[0] as i64, sum(|life| (life.start() > 0).into()));
        prop_assert_eq!(ours.ends.iter().sum::<u64>() as i64, sum(|life| (life.end() > 0).into()));
        prop_assert_eq!(ours.waits.sum() as i64, sum(|life| i64::from(life.start() > 0) * (life.wait + life.boot)));
        prop_assert_eq!(cpu.held as i64, sum(|life| CPUS * (life.end().max(0) - life.start().max(0))));
        prop_assert_eq!(
            cpu.lost[Loss::Failed as usize] as i64,
            sum(|life| i64::from(life.end() > 0 && life.outcome == Outcome::Failed) * CPUS * life.run)
        );
    }

    #[test]
    fn each_requeue_is_one_interruption_and_loses_no_more_than_was_held(
        runs in vec((0..20_i64, 1..40_i64, 0..10_i64), 1..5),
        gaps in vec(1..30_i64, 1..20),
    ) {
        let mut ledger = JobLedger::default();
        for now in readings(&gaps, 300) {
            observe(&mut ledger, table(requeued_record(&runs, now)), now);
        }
        let ours = ledger.totals.partition(PARTITION);
        let requeued = &runs[..runs.len() - 1];
        prop_assert_eq!(ours.starts.iter().sum::<u64>(), runs.len() as u64);
        prop_assert_eq!(ours.starts[Starter::Main as usize], ours.waits.count());
        prop_assert_eq!(ours.requeues, requeued.len() as u64);
        prop_assert_eq!(ours.interruptions[Interruption::Other as usize], ours.requeues);
        prop_assert_eq!(ours.ends.iter().sum::<u64>(), 1);

        let cpu = ours.consumed.0[&Resource::CPU];
        let lost = cpu.lost[Loss::Other as usize] as i64;
        prop_assert_eq!(cpu.held as i64, lost + CPUS * runs[runs.len() - 1].1);
        prop_assert!(lost <= requeued.iter().map(|(_, run, clean_up)| CPUS * (run + clean_up)).sum());
        if gaps.iter().all(|gap| *gap == 1) {
            prop_assert_eq!(lost, requeued.iter().map(|(_, run, _)| CPUS * run).sum::<i64>());
        }
    }
}

#[test]
fn invented_accounts_take_bounded_memory_and_leave_after_a_day() {
    let count = MAX_NAMES as u32 + 500;
    let mut jobs = table((1..=count).filter_map(|id| Life::BRIEF.record(id, 10)));
    jobs.accounts = (0..count).map(|number| format!("a{number}")).collect();
    (jobs.all.iter_mut()).for_each(|job| job.links.account = job.id - 1);
    let mut ledger = JobLedger::default();
    observe(&mut ledger, jobs, 10);

    let accounts: Vec<_> = ledger.totals.accounts.iter().map(|(_, all)| all).collect();
    assert_eq!(accounts.len(), MAX_NAMES + 1);
    let cpu = || accounts.iter().map(|all| all.consumed.0[&Resource::CPU]);
    let seconds = u64::from(count) * 15;
    assert_eq!(cpu().map(|cpu| cpu.held).sum::<u64>(), seconds);
    assert_eq!(cpu().flat_map(|cpu| cpu.lost).sum::<u64>(), seconds);
    let waits = accounts.iter().map(|all| all.waits.count());
    assert_eq!(waits.sum::<u64>(), u64::from(count));

    observe(&mut ledger, table([]), RETENTION as i64);
    assert_eq!(ledger.totals.accounts.iter().count(), MAX_NAMES + 1);
    observe(&mut ledger, table([]), RETENTION as i64 + 11);
    assert_eq!(ledger.totals.accounts.iter().count(), 0);
}

#[test]
fn models_and_licences_take_bounded_memory_and_still_add_up() {
    let names = |id| (format!("gpu:m{id}:2"), format!("l{id}:1"));
    let names: Vec<_> = (0..400).map(names).collect();
    let jobs = fixtures::jobs(names.iter().zip(1..).map(|((gres, licenses), id)| {
        let shape = ShapeRecord {
            gres: gres.as_bytes(),
            licenses: licenses.as_bytes(),
            ..ShapeRecord::default()
        };
        (Life::BRIEF.record(id, 10).unwrap(), shape)
    }));
    let mut ledger = JobLedger::default();
    observe(&mut ledger, jobs, 10);

    let consumed = &ledger.totals.partition(PARTITION).consumed.0;
    assert_eq!(consumed.len(), MAX_RESOURCES + 2);
    let held = |kind: fn(&Resource) -> bool| {
        let of_kind = consumed.iter().filter(|(resource, _)| kind(resource));
        of_kind.map(|(_, seconds)| seconds.held).sum::<u64>()
    };
    assert_eq!(held(Resource::is_gpu), 400 * 2 * 5);
    assert_eq!(held(Resource::is_license), 400 * 5);
}
