//! What would really help each waiting task.
//!
//! Slurm gives the first reason that it meets, and for most of a long queue that is `Priority`. So
//! we walk the queue in the scheduler's order as if nodes were unlimited, and see what else would
//! stop each task.

mod holding;
mod outlook;
mod prospects;
mod walk;

use std::sync::Arc;

pub use self::holding::{HeldBy, held_by};
pub use self::outlook::cause_on_nodes;
pub use self::prospects::Prospects;
use crate::analysis::ids::{JobIndex, RequestId};
use crate::analysis::queue::Order;
use crate::analysis::verdict::Obstacle;
use crate::analysis::view::{Derived, View};
use crate::model::job::Job;
use crate::model::job::reason::{Cause, Reason};
use crate::model::job::table::Jobs;

pub struct Causes {
    /// By job.
    findings: Vec<Finding>,
    /// The tasks that more nodes would start, in the scheduler's order.
    pub wanted: Vec<Wanted>,
    pub order: Order,
}

/// Some of a record's tasks.
#[derive(Clone, Copy, Debug)]
pub struct Waiting {
    pub reason: &'static Reason,
    pub cause: Cause,
    pub tasks: u64,
}

/// Equal tasks that follow one another in the queue.
#[derive(Clone, Copy, Debug)]
pub struct Wanted {
    pub request: RequestId,
    /// The record of the first.
    pub job: JobIndex,
    pub tasks: u64,
    /// False for tasks that wait for maintenance to pass. New nodes are not meant for them.
    pub is_demand: bool,
    /// False for tasks that no new node could start, such as those that name their nodes.
    pub takes_new_nodes: bool,
}

/// What would stop a task even if there were nodes for it.
#[derive(Clone, Debug)]
pub enum Stop {
    /// The array's `%N`.
    Throttle,
    /// A limit or a licence.
    Counter(Arc<Obstacle>),
}

#[derive(Clone)]
struct Finding {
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
            findings: jobs
                .all
                .iter()
                .map(|job| Finding::as_reported(jobs, job))
                .collect(),
            wanted: Vec::new(),
            order: Order::new(view, jobs),
        };
        if jobs.all.iter().any(|job| walk::may_want_nodes(jobs, job)) {
            walk::judge_all(view, jobs, &mut causes);
        }
        Some(causes)
    }
}

impl Causes {
    /// The parts of a record, its first tasks first. Empty unless it waits. `job` is an index into
    /// [`Jobs::all`].
    pub fn of(&self, jobs: &Jobs, job: usize) -> impl Iterator<Item = Waiting> + use<> {
        let (finding, job) = (&self.findings[job], &jobs.all[job]);
        let (reason, tasks) = (job.reason, if job.is_waiting() { job.tasks } else { 0 });
        let stop_cause = match &finding.stop {
            Some(Stop::Counter(obstacle)) if matches!(**obstacle, Obstacle::License { .. }) => {
                Cause::License
            }
            _ => Cause::Limit,
        };
        let parts = [
            (Cause::Maintenance, finding.maintenance),
            (finding.cause, tasks - finding.maintenance - finding.stopped),
            (stop_cause, finding.stopped),
        ];
        let parts = parts.into_iter().filter(|(_, tasks)| *tasks > 0);
        parts.map(move |(cause, tasks)| Waiting {
            reason,
            cause,
            tasks: tasks.into(),
        })
    }

    /// What the walk found to stop a record's last tasks. `None` where Slurm's reason names it.
    pub fn stopped_by(&self, job: usize) -> Option<&Stop> {
        self.findings[job].stop.as_ref()
    }
}

impl Waiting {
    /// Whether these tasks are beyond their array's `%N`. `stop` is that of their record.
    pub fn is_throttled(self, stop: Option<&Stop>) -> bool {
        self.cause == Cause::Limit
            && (*self.reason == Reason::ARRAY_THROTTLE || matches!(stop, Some(Stop::Throttle)))
    }
}

impl Finding {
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
