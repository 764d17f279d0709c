//! What would really help each waiting task.
//!
//! Slurm gives the first reason that it meets, and for most of a long queue that is `Priority`. So
//! we walk the queue in the scheduler's order as if nodes were unlimited, and see what else would
//! stop each task.

mod charge;
mod charger;
mod licenses;
mod outlook;
mod walk;

pub use self::licenses::LicensePools;
use crate::analysis::limits::Breach;
use crate::analysis::view::{Derived, View};
use crate::model::job::Job;
use crate::model::job::reason::{Cause, Reason};
use crate::model::job::table::Jobs;
use crate::model::resource::ResourceId;

pub struct Causes {
    /// Beside [`Jobs::all`].
    verdicts: Vec<Verdict>,
    /// The tasks that more nodes would start, in the scheduler's order.
    pub wanted: Vec<Wanted>,
}

/// Some of a record's tasks.
#[derive(Clone, Copy, Debug)]
pub struct Waiting {
    pub reason: &'static Reason,
    pub cause: Cause,
    pub tasks: u64,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Wanted {
    /// An index into [`Requests::all`].
    pub request: usize,
    pub uid: u32,
    /// False for tasks that wait for maintenance to pass. New nodes are not meant for them.
    pub is_demand: bool,
    /// The partition on whose least nodes they must run, if a limit would not allow them elsewhere.
    pub confined_to: Option<usize>,
    pub tasks: u64,
}

/// What would stop a task even if there were nodes for it.
#[derive(Clone, Copy, Debug)]
pub enum Stop {
    Limit(Breach),
    /// The array's `%N`.
    Throttle,
    /// An id in [`Jobs::resources`].
    License(ResourceId),
}

#[derive(Clone, Copy)]
struct Verdict {
    /// How many of the first tasks would start now but for maintenance.
    maintenance: u32,
    /// That of the next tasks.
    cause: Cause,
    /// How many of the last tasks something else would stop.
    stopped: u32,
    stop: Option<Stop>,
}

impl Derived for Causes {
    fn derive(view: &View<'_>) -> Option<Self> {
        let jobs = view.jobs()?;
        let mut causes = Self {
            verdicts: jobs
                .all
                .iter()
                .map(|job| Verdict::as_reported(jobs, job))
                .collect(),
            wanted: Vec::new(),
        };
        let may_want_nodes = |job: &Job| {
            jobs.waits_for_nodes(job)
                || jobs.may_be_stopped_in_one_partition(job)
                || jobs.may_be_stopped_on_some_nodes(job)
        };
        if !jobs.all.iter().any(may_want_nodes) {
            return Some(causes);
        }
        walk::judge_all(view, jobs, &mut causes);
        Some(causes)
    }
}

impl Causes {
    /// The parts of a record, its first tasks first. Empty unless it waits.
    pub fn of(&self, jobs: &Jobs, job: usize) -> impl Iterator<Item = Waiting> + use<> {
        let (verdict, job) = (self.verdicts[job], &jobs.all[job]);
        let (reason, tasks) = (job.reason, if job.is_waiting() { job.tasks } else { 0 });
        let stop_cause = match verdict.stop {
            Some(Stop::License(_)) => Cause::License,
            _ => Cause::Limit,
        };
        let parts = [
            (Cause::Maintenance, verdict.maintenance),
            (verdict.cause, tasks - verdict.maintenance - verdict.stopped),
            (stop_cause, verdict.stopped),
        ];
        let parts = parts.into_iter().filter(|(_, tasks)| *tasks > 0);
        parts.map(move |(cause, tasks)| Waiting {
            reason,
            cause,
            tasks: tasks.into(),
        })
    }

    /// What the walk found to stop a record's last tasks. `None` where Slurm's reason names it.
    pub fn stopped_by(&self, job: usize) -> Option<Stop> {
        self.verdicts[job].stop
    }
}

impl Verdict {
    fn as_reported(jobs: &Jobs, job: &Job) -> Self {
        // A full array gets this reason whatever else is wrong with it.
        let is_throttled = job.array.throttle > 0 && *job.reason == Reason::ARRAY_THROTTLE;
        let cause = match is_throttled {
            true if job.priority == 0 => Cause::Held,
            true if !jobs.text(job).dependency.is_empty() => Cause::Dependency,
            _ => job.reason.cause,
        };
        Self {
            maintenance: 0,
            cause,
            stopped: 0,
            stop: None,
        }
    }
}
