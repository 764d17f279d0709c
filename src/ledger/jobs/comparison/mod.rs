//! One reading of the jobs, compared with the last.

mod restarts;

use std::collections::BTreeMap;

use foldhash::HashMap;

use super::Reading;
use super::arrays::{self, ArrayChanges};
use super::requeue::Requeue;
use super::run::{self, Run};
use super::totals::{Allocation, Events, Interruption, Loss, Starter, Totals};
use super::usage::Credits;
use crate::ledger::jobs::node_failures::End;
use crate::model::job::{Job, Outcome};

pub struct Comparison<'a> {
    now: &'a Reading,
    last: Option<&'a Reading>,
    /// In the first reading, only timestamps can tell what happened before our time. Later it is 0.
    horizon: i64,
    totals: &'a mut Totals,
    credits: Credits<'a>,
    /// For runs that only the last reading describes.
    late_credits: Credits<'a>,
    arrays: ArrayChanges<'a>,
    findings: Findings,
}

#[derive(Default)]
pub struct Findings {
    pub requeues: Vec<Requeue>,
    pub completing_since: BTreeMap<String, i64>,
}

impl<'a> Comparison<'a> {
    /// `began` is when we became responsible for counting.
    pub fn new(
        now: &'a Reading,
        last: Option<&'a Reading>,
        began: i64,
        totals: &'a mut Totals,
    ) -> Self {
        Self {
            now,
            last,
            horizon: if last.is_none() { began } else { 0 },
            totals,
            credits: Credits::new(&now.jobs),
            late_credits: Credits::new(&last.unwrap_or(now).jobs),
            arrays: ArrayChanges::default(),
            findings: Findings::default(),
        }
    }

    /// Counts what is new in each record, and returns the runs to remember.
    pub fn follow(&mut self, remembered: HashMap<u32, Run>) -> HashMap<u32, Run> {
        let mut runs = HashMap::with_capacity_and_hasher(remembered.len(), Default::default());
        let records = self.now.jobs.all.iter().enumerate();
        for (place, job) in records.filter(|(_, job)| run::has_history(job)) {
            let run = self.follow_job(job, remembered.get(&job.id));
            runs.insert(job.id, Run { place, ..run });
        }
        runs
    }

    pub fn finish(mut self, min_job_age: i64) -> Findings {
        let steady = self.now.time.steady;
        // Had records been purged since the last reading, tasks that ran would also have vanished.
        let none_purged =
            |last: &Reading| min_job_age == 0 || steady - last.time.steady < min_job_age as f64;
        if self.last.is_some_and(none_purged) {
            for (job, tasks) in std::mem::take(&mut self.arrays).vanished() {
                self.events(job).ends[Outcome::Cancelled as usize] += u64::from(tasks);
            }
        }
        self.credits.add_to(self.totals, steady);
        self.late_credits.add_to(self.totals, steady);
        self.findings
    }

    fn follow_job(&mut self, job: &'a Job, before: Option<&Run>) -> Run {
        // The record of the last reading, if the same run was at work then.
        let mut at_work = None;
        let mut run = match before {
            Some(run) if run.continues_as(job) => {
                at_work = self.record_at_work(run);
                *run
            }
            _ => {
                if self.last.is_some() {
                    self.count_earlier_runs(job, before);
                }
                Run::new(job, self.horizon)
            }
        };
        match run.unsplit {
            Some(were) => self.arrays.shrank(job, were),
            None if job.array.task.is_some() && before.is_none() => self.arrays.split_off(job),
            None => {}
        }
        run.unsplit = arrays::unsplit(job);

        // Slurm moves the start of a configuring job to when its nodes have booted.
        if job.ran && !(job.configuring && job.is_active()) {
            self.count_start(job, &mut run);
            self.credit(job, &mut run);
        }
        if run::is_requeuing(job) {
            self.note_requeuing(job, &mut run, at_work);
        } else if let Some(outcome) = job.outcome() {
            self.count_end(job, outcome, &mut run);
            self.count_end_on_nodes(job, outcome, &mut run, at_work);
        }
        if job.completing {
            self.note_completing(job, &run);
        }
        run
    }

    fn record_at_work(&self, run: &Run) -> Option<&'a Job> {
        Some(&self.last?.jobs.all[run.place]).filter(|record| record.is_active())
    }

    fn count_start(&mut self, job: &Job, run: &mut Run) {
        let times = job.times;
        // The record of a requeuing job no longer has the time of the start.
        let (requeuing, first_reading) = (run::is_requeuing(job), self.last.is_none());
        let is_ours = if requeuing {
            !first_reading
        } else {
            run.earlier_start != Some(times.start)
        };
        if std::mem::replace(&mut run.start_counted, true) || !is_ours {
            return;
        }
        let starter = match job.backfilled {
            _ if requeuing => Starter::Unknown,
            true => Starter::Backfill,
            false => Starter::Main,
        };
        self.events(job).starts[starter as usize] += 1;
        if !requeuing {
            let eligible = if times.eligible > 0 {
                times.eligible
            } else {
                times.submit
            };
            let wait = (times.start - eligible).max(0) as f64;
            self.events(job).waits.observe(wait);
            let (account, steady) = (self.now.account(job), self.now.time.steady);
            let account = self.totals.accounts.entry(account, steady);
            account.waits.observe(wait);
            self.totals.waits.observe(&self.now.jobs, job, wait, steady);
        }
    }

    fn credit(&mut self, job: &Job, run: &mut Run) {
        if run::is_requeuing(job) || run.has_stopped() {
            return;
        }
        if job.is_active() {
            (self.credits).credit(job, &mut run.credited, self.now.time.unix);
        } else if job.times.end > self.horizon {
            self.credits.credit(job, &mut run.credited, job.times.end);
        }
        run.start = job.times.start;
    }

    fn count_end(&mut self, job: &Job, outcome: Outcome, run: &mut Run) {
        let times = job.times;
        if std::mem::replace(&mut run.end_counted, true) || times.end <= self.horizon {
            return;
        }
        let events = self.events(job);
        events.ends[outcome as usize] += u64::from(job.tasks);
        if !job.ran {
            return;
        }
        events.runs.observe((times.end - times.start).max(0) as f64);
        match outcome {
            Outcome::NodeFail => events.interruptions[Interruption::NodeFail as usize] += 1,
            Outcome::Preempted => events.interruptions[Interruption::Preempted as usize] += 1,
            _ => {}
        }
        if let Some(cause) = Loss::of(outcome) {
            let (allocation, steady) = (Allocation::of(job, self.now), self.now.time.steady);
            (self.totals).lose(&allocation, cause, job.run_time(times.end), steady);
        }
    }

    /// A completing job names only the nodes that it has not yet left, and so not a failed one.
    fn count_end_on_nodes(
        &mut self,
        job: &Job,
        outcome: Outcome,
        run: &mut Run,
        at_work: Option<&Job>,
    ) {
        run.nodes_counted |= job.times.end <= self.horizon;
        if run.nodes_counted {
            return;
        }
        let nodes = match self.last.zip(at_work) {
            Some((last, record)) => last.node_names(record),
            None if job.completing => return,
            None => self.now.node_names(job),
        };
        run.nodes_counted = true;
        self.totals.nodes.note(End {
            outcome,
            time: job.times.end,
            user: self.now.user(job),
            partition: self.now.partition(job).to_owned(),
            nodes,
        });
    }

    /// The record of a requeuing job no longer has the time of the end.
    fn note_completing(&mut self, job: &Job, run: &Run) {
        let end = run.requeuing_since.unwrap_or(job.times.end);
        let oldest = &mut self.findings.completing_since;
        let since = oldest.entry(self.now.partition(job).to_owned());
        since
            .and_modify(|since| *since = end.min(*since))
            .or_insert(end);
    }

    fn events(&mut self, job: &Job) -> &mut Events {
        self.totals.partition(self.now.partition(job))
    }
}
