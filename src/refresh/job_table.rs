//! Decides how the jobs are read: whole, only if they changed, or only those that changed.
//!
//! Slurm's list of states misses whatever leaves a job's state as it was, such as a new reason or
//! priority. So partial loads are trusted for a few refreshes, and not after a sign of such a change.

use std::sync::{Arc, Weak};
use std::time::{Duration, Instant};

use super::reuse::Table;
use crate::model::job::table::{JobOptions, Jobs};
use crate::model::parse::unparsed::ParseErrors;
use crate::model::resource::KnownModels;
use crate::model::snapshot::Snapshot;
use crate::process::{heap, rate_limit};
use crate::settings::Settings;
use crate::slurm::{self, Client, Error, JobUpdate};

const MAX_PARTIAL_LOADS: u32 = 3;
const MAX_PARTIAL_AGE: Duration = Duration::from_secs(60);

/// Requests that can change what a job holds, or move it to another state and back.
const ALTERING: [&str; 3] = [
    "REQUEST_UPDATE_JOB",
    "REQUEST_JOB_REQUEUE",
    "REQUEST_SUSPEND",
];
/// Slurm cancels part of an array without marking its job table as changed.
const CANCELLING: [&str; 2] = ["REQUEST_KILL_JOB", "REQUEST_KILL_JOBS"];

/// What the other tables tell of changes to jobs.
#[derive(Default, PartialEq)]
struct Signs {
    alterations: Option<u64>,
    /// A job with `--no-kill` shrinks when one of its nodes goes down.
    down_nodes: Vec<usize>,
    /// Any other model that a job asks for is labelled `unknown`.
    models: KnownModels,
}

pub struct JobReading {
    pub jobs: Arc<Jobs>,
    /// The controller's time, if they were loaded whole now.
    pub packed: Option<i64>,
    pub is_partial: bool,
}

#[derive(Default)]
pub struct JobTable {
    table: Table<Jobs>,
    /// The last that were read, even once they are no longer trusted.
    latest: Weak<Jobs>,
    signs: Signs,
    /// As of the last request for the whole table, whether or not it had changed.
    cancellations: Option<u64>,
    asked_for_all: Option<Instant>,
    partial_loads: u32,
}

impl JobTable {
    pub fn forget(&mut self) {
        self.table.forget();
    }

    pub fn loaded(&self) -> Option<Instant> {
        self.table.loaded()
    }

    /// `others` holds the tables that this refresh has read so far.
    pub fn read(
        &mut self,
        client: &Client,
        settings: &Settings,
        others: &Snapshot,
        problems: &mut ParseErrors,
    ) -> Result<JobReading, Error> {
        let options = JobOptions {
            limit: if settings.lists_jobs() {
                settings.job_limit
            } else {
                0
            },
            with_mail: settings.with_mail,
            count_shares: slurm::COUNTS_SHARED_DEVICES,
        };
        let is_large = |jobs: &Jobs| jobs.all.len() > settings.reuse_above;
        self.heed(others);
        if self.may_load_partly(settings, others) {
            let held = self.table.records().filter(|jobs| is_large(jobs));
            if let Some(old) = held {
                let update = client.update_jobs(&old, options, problems);
                if let Some(jobs) = self.apply(old, update)? {
                    self.latest = Arc::downgrade(&jobs);
                    return Ok(JobReading {
                        jobs,
                        packed: None,
                        is_partial: true,
                    });
                }
            }
        }

        let cancellations = calls(others, &CANCELLING);
        if std::mem::replace(&mut self.cancellations, cancellations) != cancellations {
            self.forget();
        }
        (self.asked_for_all, self.partial_loads) = (Some(Instant::now()), 0);
        // The jobs set our peak, and their large blocks cannot reuse what the nodes have left.
        heap::release();
        let (earlier, models) = (self.latest.upgrade(), &self.signs.models);
        let load = |stamp| client.jobs(stamp, options, earlier.as_deref(), models, problems);
        let shows_every_change =
            |jobs: &Jobs| cancellations.is_some() || jobs.all.iter().all(|job| job.tasks <= 1);
        let worth_reusing = |jobs: &Jobs| is_large(jobs) && shows_every_change(jobs);
        let (jobs, packed) = self.table.read(worth_reusing, load)?;
        self.latest = Arc::downgrade(&jobs);
        Ok(JobReading {
            jobs,
            packed,
            is_partial: false,
        })
    }

    fn heed(&mut self, others: &Snapshot) {
        let nodes = others.nodes.as_deref();
        let all = nodes.iter().flat_map(|nodes| nodes.all.iter().enumerate());
        let signs = Signs {
            alterations: calls(others, &ALTERING),
            down_nodes: all
                .filter_map(|(place, node)| node.state.is_down().then_some(place))
                .collect(),
            models: nodes.map(|nodes| nodes.known_models()).unwrap_or_default(),
        };
        if signs != self.signs {
            self.forget();
        }
        self.signs = signs;
    }

    fn may_load_partly(&self, settings: &Settings, others: &Snapshot) -> bool {
        // The next refresh must be in time for the whole load, give or take a second.
        let limit = MAX_PARTIAL_AGE + Duration::from_secs(1);
        let is_recent = |asked: Instant| asked.elapsed() + settings.timing.interval < limit;
        slurm::LISTS_JOB_STATES
            && settings.partial_loads
            && !rate_limit::applies()
            && others.statistics.is_some()
            && others.nodes.is_some()
            && !gives_grace_time(others)
            && self.partial_loads < MAX_PARTIAL_LOADS
            && self.asked_for_all.is_some_and(is_recent)
    }

    /// `None` if the table must be loaded whole after all.
    fn apply(
        &mut self,
        old: Arc<Jobs>,
        update: Result<JobUpdate, Error>,
    ) -> Result<Option<Arc<Jobs>>, Error> {
        self.partial_loads += 1;
        match update {
            Ok(JobUpdate::Unchanged) => Ok(Some(self.table.reuse(old))),
            Ok(JobUpdate::Updated(jobs)) => Ok(Some(self.table.amend(jobs.into()))),
            Err(error) if error.failure.is_general() => {
                self.forget();
                Err(error)
            }
            Ok(JobUpdate::LoadWhole) | Err(_) => {
                self.forget();
                Ok(None)
            }
        }
    }
}

/// A job's state does not show that it is in its grace time, which is all that tells a preemption
/// from any other requeue.
fn gives_grace_time(snapshot: &Snapshot) -> bool {
    let mut partitions = snapshot.partitions.iter().flat_map(|all| all.iter());
    let mut qos = snapshot
        .accounting
        .iter()
        .flat_map(|accounting| &accounting.qos);
    snapshot
        .config
        .as_ref()
        .is_some_and(|config| config.preemption.is_some())
        && (partitions.any(|partition| partition.has_grace_time)
            || qos.any(|qos| qos.has_grace_time))
}

fn calls(snapshot: &Snapshot, requests: &[&str]) -> Option<u64> {
    Some(
        snapshot
            .statistics
            .as_ref()?
            .calls(|name| requests.contains(&name)),
    )
}
