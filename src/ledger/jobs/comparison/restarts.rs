//! The runs that a job's count of restarts tells of.

use super::Comparison;
use crate::ledger::jobs::requeue::{Otherwise, Requeue, cron_outcome};
use crate::ledger::jobs::run::{self, Run};
use crate::ledger::jobs::totals::{Allocation, Interruption, Starter};
use crate::model::job::{Job, Outcome};

impl Comparison<'_> {
    /// The job is on its way back to the queue. `at_work` is its record in the last reading.
    pub(super) fn note_requeuing(&mut self, job: &Job, run: &mut Run, at_work: Option<&Job>) {
        let (stopped, now) = (run.has_stopped(), self.now.time.unix);
        run.requeuing_since.get_or_insert(now);
        if stopped || self.last.is_none() {
            return;
        }
        match at_work {
            Some(record) => self.note_requeue(job, run, record, (now, now), Otherwise::Interrupted),
            None if job.times.preempt > 0 => self.interrupt(job, Interruption::Preempted, 1),
            None => self.interrupt(job, Interruption::Other, 1),
        }
    }

    /// Each restart ended a run, which we may never have seen start.
    pub(super) fn count_earlier_runs(&mut self, job: &Job, before: Option<&Run>) {
        let before = before.filter(|run| run::restarts(job) > run.restarts);
        let mut restarts = run::restarts(job) - before.map_or(0, |run| run.restarts);
        if restarts == 0 {
            return;
        }
        let at_work = before.and_then(|run| self.record_at_work(run));
        if let Some((run, record)) = before.zip(at_work) {
            // When its only node fails, Slurm restarts a scrontab job for both reasons at once.
            if job.cron && restarts == 2 && self.has_a_down_node(record) {
                restarts = 1;
            }
            self.close_run(job, *run, record, restarts == 1);
        }
        let started = before.is_some_and(|run| run.start_counted || run.end_counted);
        let unseen_starts = restarts - u32::from(started);
        self.events(job).starts[Starter::Unknown as usize] += u64::from(unseen_starts);

        let stopped = at_work.is_some() || before.is_some_and(Run::has_stopped);
        let unseen_ends = restarts - u32::from(stopped);
        if job.cron {
            self.count_cron_restarts(job, before, unseen_ends);
        } else {
            self.events(job).requeues += u64::from(restarts);
            self.interrupt(job, Interruption::Other, unseen_ends);
        }
    }

    /// After its own end a scrontab job is pending at once, and never on its way there. Only the
    /// outcome of its latest run is known.
    fn count_cron_restarts(&mut self, job: &Job, before: Option<&Run>, unseen_ends: u32) {
        let events = self.events(job);
        events.requeues += u64::from(before.is_some_and(|run| run.requeuing_since.is_some()));
        if let Some(outcome) = cron_outcome(job).filter(|_| unseen_ends > 0) {
            events.ends[outcome as usize] += 1;
        }
    }

    fn has_a_down_node(&self, record: &Job) -> bool {
        let names = self.last.map(|last| last.node_names(record));
        let nodes = self.now.nodes.iter().flat_map(|nodes| &nodes.all);
        let mut down = nodes.filter(|node| node.state.is_down());
        names.is_some_and(|names| down.any(|node| names.contains(&node.name)))
    }

    /// The run was at work in the last reading, and `job` no longer describes it. The new time of
    /// submission is when the job's latest run had been cleaned up.
    fn close_run(&mut self, job: &Job, mut run: Run, record: &Job, was_latest: bool) {
        let stopped_by = job.times.submit.min(self.now.time.unix);
        let last_seen = self.last.unwrap_or(self.now).time.unix;
        let end = if was_latest { stopped_by } else { last_seen };
        let minutes = record.run_time(end) / 60;
        let timed_out = (record.time_limit).is_some_and(|limit| minutes >= limit.into());
        let otherwise = match cron_outcome(job).filter(|_| was_latest) {
            _ if !job.cron => Otherwise::Interrupted,
            Some(Outcome::Failed) if timed_out => Otherwise::Ended(Some(Outcome::Timeout)),
            outcome => Otherwise::Ended(outcome),
        };
        self.note_requeue(job, &mut run, record, (end, stopped_by), otherwise);
    }

    fn note_requeue(
        &mut self,
        job: &Job,
        run: &mut Run,
        record: &Job,
        (end, stopped_by): (i64, i64),
        otherwise: Otherwise,
    ) {
        let Some(last) = self.last else { return };
        self.late_credits.credit(record, &mut run.credited, end);
        let just_preempted = run::is_requeuing(job) && job.times.preempt > record.times.preempt;
        self.findings.requeues.push(Requeue {
            run: (record.id, record.restarts),
            allocation: Allocation::of(record, last),
            nodes: last.node_names(record),
            start: (!record.configuring).then_some(record.times.start),
            stopped_by,
            run_time: record.run_time(end),
            preempted: record.preempting || just_preempted,
            suspect: (self.now.rules.as_ref())
                .and_then(|rules| rules.suspect(job, record, last, stopped_by)),
            unasked: false,
            otherwise,
        });
    }

    fn interrupt(&mut self, job: &Job, cause: Interruption, runs: u32) {
        self.events(job).interruptions[cause as usize] += u64::from(runs);
    }
}
