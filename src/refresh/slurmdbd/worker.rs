//! The thread that waits for slurmdbd, so that no refresh has to.

use std::collections::BTreeSet;
use std::sync::mpsc::{Receiver, SyncSender};
use std::time::{Duration, Instant};

use super::cursor::Cursor;
use crate::model::privacy::PrivateData;
use crate::model::run::{JobName, Run};
use crate::refresh::helper::{Fault, Helper};
use crate::slurm;

/// Refreshes that follow each other faster than this share a ping.
const MIN_PING_INTERVAL: Duration = Duration::from_secs(1);
/// A reading that failed is tried again after this, if the interval is longer.
const RETRY: Duration = Duration::from_secs(30);

const HIDDEN: &str = "slurmdbd shows us none of the jobs that other users run, so efficiency is \
    left out. With PrivateData=jobs in slurmdbd.conf, run the exporter as the SlurmUser. With \
    AccountingStorageEnforce=nojobs, slurmdbd keeps no jobs";

/// What a refresh has learned from the controller.
#[derive(Clone, Debug, Default)]
pub struct Notice {
    /// Runs that ended up to this second are not ours.
    pub since: i64,
    /// The controller's time.
    pub now: i64,
    /// When its queue for slurmdbd was last seen empty.
    pub drained: i64,
    /// When the jobs that are suspended now were suspended.
    pub suspensions: BTreeSet<i64>,
    /// Other users' jobs, which slurmdbd must know by now.
    pub witnesses: Vec<JobName>,
    /// We have become a standby, so no later notice will bring the next reading about.
    pub last: bool,
}

pub enum Report {
    Runs(Vec<Run>),
    Status(Status),
}

#[derive(Clone, Debug, Default)]
pub struct Status {
    /// Whether slurmdbd answers, if we know.
    pub up: Option<bool>,
    /// Why it does not, or why we could not ask.
    fault: Option<Fault>,
    /// Why the last reading of the runs failed.
    runs_problem: Option<String>,
    /// Whether slurmdbd keeps other users' jobs from us.
    pub hidden: bool,
    /// As slurmdbd last stated it.
    pub private_data: Option<PrivateData>,
}

impl Status {
    pub fn problem(&self) -> Option<String> {
        let fault = self.fault.as_ref().map(cannot_read);
        fault.or_else(|| self.runs_problem.clone())
    }
}

fn cannot_read(fault: &Fault) -> String {
    format!("cannot read slurmdbd: {fault}")
}

pub struct Worker {
    /// `None` if runs are not to be read.
    interval: Option<Duration>,
    deadline: Duration,
    /// The one that answered the last ping. Starting one can take a request to the controller for
    /// slurm.conf, or a new key for TLS.
    helper: Option<Helper>,
    cursor: Cursor,
    next_ping: Instant,
    next_reading: Instant,
    status: Status,
    reports: SyncSender<Report>,
}

impl Worker {
    pub fn new(
        interval: Option<Duration>,
        deadline: Duration,
        reports: SyncSender<Report>,
    ) -> Self {
        Self {
            interval,
            deadline,
            helper: None,
            cursor: Cursor::new(0),
            next_ping: Instant::now(),
            next_reading: Instant::now(),
            status: Status::default(),
            reports,
        }
    }

    pub fn run(mut self, notices: Receiver<Notice>) {
        for notice in notices {
            if self.cursor.since() != notice.since {
                self.cursor = Cursor::new(notice.since);
            }
            self.cursor
                .note_suspensions(&notice.suspensions, notice.now);
            let now = Instant::now();
            if slurm::CAN_PING_SLURMDBD && now >= self.next_ping {
                self.next_ping = now + MIN_PING_INTERVAL;
                let outcome = self.ping();
                self.note(outcome);
            }
            if let Some(interval) = self
                .interval
                .filter(|_| notice.last || now >= self.next_reading)
            {
                self.take_reading(notice);
                let failed = self.status.runs_problem.is_some();
                self.next_reading = now
                    + if failed {
                        interval.min(RETRY)
                    } else {
                        interval
                    };
            }
        }
    }

    fn take_helper(&mut self) -> Result<Helper, Fault> {
        let kept = self.helper.take().and_then(Helper::if_fit);
        kept.map_or_else(|| Helper::start(self.deadline), Ok)
    }

    fn ping(&mut self) -> Result<(), Fault> {
        let mut helper = self.take_helper()?;
        helper.ping()?;
        self.helper = Some(helper);
        Ok(())
    }

    fn take_reading(&mut self, notice: Notice) {
        let outcome = match &self.status.fault {
            Some(fault) if slurm::CAN_PING_SLURMDBD => Err(fault.clone()),
            _ => self.read_runs(notice),
        };
        self.status.runs_problem = match &outcome {
            Err(fault) => Some(cannot_read(fault)),
            Ok(()) => self.status.hidden.then(|| HIDDEN.to_owned()),
        };
        match slurm::CAN_PING_SLURMDBD {
            true => self.report(),
            false => self.note(outcome),
        }
    }

    fn read_runs(&mut self, notice: Notice) -> Result<(), Fault> {
        // It ends with the reading, which frees its memory and its connection.
        let mut helper = self.take_helper()?;
        self.status.private_data = Some(helper.private_data()?);
        // slurmdbd filters its answers without saying so, and not every release tells its settings.
        // Just after an outage it may not have heard of them.
        let was_reachable = self.status.hidden || self.status.runs_problem.is_none();
        if was_reachable && !notice.witnesses.is_empty() {
            self.status.hidden = helper.find(notice.witnesses)?.is_empty();
        }
        self.cursor
            .read(&mut helper, notice.now, notice.drained, |runs| {
                let _ = self.reports.send(Report::Runs(runs));
            })
    }

    fn note(&mut self, outcome: Result<(), Fault>) {
        self.status.up = match outcome {
            Err(Fault::Start(_) | Fault::Library(_)) => None,
            _ => Some(outcome.is_ok()),
        };
        self.status.fault = outcome.err();
        self.report();
    }

    fn report(&self) {
        // Nobody listens only if the process is ending.
        let _ = self.reports.send(Report::Status(self.status.clone()));
    }
}
