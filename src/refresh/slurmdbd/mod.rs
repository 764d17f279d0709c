//! slurmdbd, as a refresh sees it: it leaves a notice, takes what has been found, and never waits.

mod cursor;
mod worker;

use std::sync::Arc;
use std::sync::mpsc::{self, Receiver, SyncSender};
use std::time::Duration;
use std::{io, thread};

use nix::unistd::geteuid;
use worker::{Notice, Report, Status, Worker};

use super::reader::Reading;
use crate::ledger::{Ledger, Moment};
use crate::model::history::History;
use crate::model::job::JobState;
use crate::model::job::table::Jobs;
use crate::model::privacy::PrivateData;
use crate::model::run::JobName;
use crate::model::snapshot::{Snapshot, Source};
use crate::settings::Settings;
use crate::slurm;

/// The worker waits while so many of its reports do, each of at most 500 runs.
const MAX_REPORTS: usize = 64;
const ONCE_PATIENCE: Duration = Duration::from_secs(5);
const MAX_WITNESSES: usize = 20;
/// Seconds in which the controller tells slurmdbd of a job's start. Before 24.11 it waits up to 5.
const WITNESS_AGE: i64 = 15;
/// The same where we have not seen its queue empty.
const WITNESS_AGE_BEHIND_A_QUEUE: i64 = 300;

pub struct Slurmdbd {
    notices: SyncSender<Notice>,
    reports: Receiver<Report>,
    reads_runs: bool,
    /// When we became responsible for counting, on the steady clock.
    began: f64,
    /// `None` until we have read the controller since then.
    notice: Option<Notice>,
    /// The notice from before we became a standby, until the worker has taken it.
    last_notice: Option<Notice>,
    /// How long to wait for the worker's report. Only `--once` has no later chance to get it.
    patience: Duration,
    status: Status,
    history: Arc<History>,
}

impl Slurmdbd {
    pub fn start(settings: &Settings) -> io::Result<Self> {
        let reads_runs = settings.wants(Source::Runs);
        let wanted = reads_runs || (slurm::CAN_PING_SLURMDBD && settings.wants(Source::Pings));
        let (notices, noticed) = mpsc::sync_channel(1);
        let (report, reports) = mpsc::sync_channel(MAX_REPORTS);
        let interval = reads_runs.then_some(settings.efficiency_interval);
        let worker = Worker::new(interval, settings.timing.timeout, report);
        // Without its thread both channels are closed, and nothing is asked or reported.
        if wanted {
            let thread = thread::Builder::new().name("slurmdbd".to_owned());
            thread.spawn(move || worker.run(noticed))?;
        }
        Ok(Self {
            notices,
            reports,
            reads_runs,
            began: 0.0,
            notice: None,
            last_notice: None,
            patience: match settings.once {
                true => ONCE_PATIENCE.min(settings.timing.timeout / 4),
                false => Duration::ZERO,
            },
            status: Status::default(),
            history: Arc::default(),
        })
    }

    /// Tells the worker what the controller has said, and enters its reports in the ledger.
    pub fn exchange(&mut self, reading: &mut Reading, now: Moment, ledger: &mut Ledger) {
        self.update_notice(&reading.snapshot, now);
        self.send_notice();
        self.take_reports(now, ledger);
        let counts = self.reads_runs && self.notice.is_some();
        if let Some(jobs) = reading.snapshot.jobs.as_ref().filter(|_| counts) {
            ledger.efficiency.expect(jobs, now.steady);
        }
        ledger.efficiency.forget_unused(now.steady);
        ledger.efficiency.hidden = self.status.hidden;
        ledger.accounting_up = self.notice.as_ref().and(self.status.up);
        reading.slurmdbd_problem = self.notice.as_ref().and_then(|_| self.status.problem());
        reading.snapshot.history = counts.then(|| Arc::clone(&self.history));
        reading.snapshot.runs_read = reading.slurmdbd_problem.is_none();
    }

    /// `PrivateData` of slurmdbd.conf, if it is known.
    pub fn private_data(&self) -> Option<PrivateData> {
        self.status.private_data
    }

    /// Another exporter counts the runs that end from here on.
    pub fn stand_by(&mut self, steady: f64) {
        self.began = steady;
        if let Some(notice) = self.notice.take() {
            self.last_notice = Some(Notice {
                last: true,
                ..notice
            });
        }
    }

    fn send_notice(&mut self) {
        let send = |notice: &Notice| self.notices.try_send(notice.clone()).is_ok();
        self.last_notice.take_if(|last| send(last));
        if let (Some(notice), None) = (&self.notice, &self.last_notice) {
            // A worker that is busy gets a later one.
            send(notice);
        }
    }

    fn take_reports(&mut self, now: Moment, ledger: &mut Ledger) {
        let asked = self.notice.as_ref();
        let awaited = asked.and_then(|_| self.reports.recv_timeout(self.patience).ok());
        let reports = awaited.into_iter().chain(self.reports.try_iter());
        for report in reports.take(MAX_REPORTS) {
            match report {
                Report::Status(status) => self.status = status,
                Report::Runs(runs) => {
                    runs.iter()
                        .for_each(|run| ledger.efficiency.add(run, now.steady));
                    Arc::make_mut(&mut self.history).add(runs);
                }
            }
        }
    }

    fn update_notice(&mut self, snapshot: &Snapshot, now: Moment) {
        let Some(config) = &snapshot.config else {
            return;
        };
        if !config.has_accounting {
            return self.stand_by(now.steady);
        }
        let notice = self.notice.get_or_insert_with(|| {
            let since = now.unix_at(self.began);
            Notice {
                since,
                drained: since,
                ..Notice::default()
            }
        });
        notice.now = now.unix;
        if let Some(statistics) = snapshot
            .statistics
            .as_ref()
            .filter(|all| all.dbd_queue == 0)
        {
            notice.drained = statistics.time;
        }
        if let Some(jobs) = snapshot.jobs.as_ref().filter(|_| self.reads_runs) {
            let suspended = jobs
                .all
                .iter()
                .filter(|job| job.state == JobState::Suspended);
            notice.suspensions = suspended.map(|job| job.times.suspend).collect();
            notice.witnesses = witnesses(
                jobs,
                (notice.drained - WITNESS_AGE).max(now.unix - WITNESS_AGE_BEHIND_A_QUEUE),
            );
        }
    }
}

/// Some running jobs of other users, which started before `time`.
fn witnesses(jobs: &Jobs, time: i64) -> Vec<JobName> {
    let us = geteuid().as_raw();
    let running = jobs.all.iter().filter(|job| job.is_active());
    running
        .filter(|job| job.times.start < time && jobs.uids[job.links.user as usize] != us)
        .map(|job| JobName {
            id: job.array.task.map_or(job.id, |_| job.array.id),
            task: job.array.task,
        })
        .take(MAX_WITNESSES)
        .collect()
}
