//! What holds one job, in plain words. It is worked out for one request, and never kept.

mod advice;
mod choices;
mod clock;
mod dependency;
mod dry_run;
mod gates;
mod host_ranges;
mod job_id;
mod order;
mod policy;
mod started;
mod verdict;
mod waiting;
pub mod words;

pub use advice::Advice;
pub use clock::Clock;
pub use dry_run::{DryRun, Failure};
pub use host_ranges::host_ranges;
pub use job_id::{FoundJob, JobId, relatives, spelling};
pub use order::first_in_line;
pub use policy::requeue;
pub use verdict::{FunnelRow, LimitFacts};

use crate::analysis::answers::causes::{Causes, Waiting};
use crate::analysis::view::View;
use crate::model::job::reason::Cause;
use crate::model::job::table::Jobs;
use crate::model::job::{Job, times};

#[derive(Debug, Default)]
pub struct Explanation {
    /// `None` unless it waits.
    pub waiting: Option<Waiting>,
    /// What holds it, with the figures.
    pub finding: String,
    /// Who can change that; empty if there is nothing to change.
    pub remedy: String,
    pub limit: Option<LimitFacts>,
    pub waits_for: Vec<Awaited>,
    /// `None` unless it is eligible.
    pub ahead: Option<u64>,
    /// When preemption makes room for it. Backfill's own plan does not heed that.
    pub starts_by_preemption: Option<i64>,
    pub funnel: Option<Vec<FunnelRow>>,
    /// Each of them starts it now.
    pub options: Vec<Advice>,
    /// The options with which it could have been submitted.
    pub args: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Awaited {
    Job(String),
    Node(String),
    License(String),
    Reservation(String),
}

/// What an explanation may quote. An administrator who turns a collector off hides its facts here too.
#[derive(Clone, Copy, Debug)]
pub struct Disclosure {
    /// If not, no job may be named or described but those of the same owner.
    pub other_users_jobs: bool,
    pub limits: bool,
    pub nodes: bool,
    pub licenses: bool,
    pub reservations: bool,
}

/// One job that is being explained.
struct Case<'a> {
    view: &'a View<'a>,
    jobs: &'a Jobs,
    job: &'a Job,
    found: FoundJob,
    clock: &'a Clock,
    shown: Disclosure,
}

impl Explanation {
    pub fn of(view: &View<'_>, found: FoundJob, clock: &Clock, shown: Disclosure) -> Option<Self> {
        let jobs = view.jobs()?;
        let case = Case {
            view,
            jobs,
            job: &jobs.all[found.place],
            found,
            clock,
            shown,
        };
        if !case.job.is_waiting() {
            return Some(started::explain(&case));
        }
        let causes = view.derived::<Causes>()?;
        let waiting = case.part(&causes)?;
        let ahead = order::ahead(&case, &causes, waiting);
        let stop = causes.stopped_by(found.place);
        let explanation = match waiting.cause {
            Cause::Limit if waiting.is_throttled(stop) => policy::throttle(&case),
            Cause::Limit if waiting.reason.name == "QOSUsageThreshold" => {
                policy::usage_threshold(&case)
            }
            Cause::Reservation
                if !jobs.text(case.job).reservation.is_empty()
                    || !jobs.waits_for_nodes(case.job) =>
            {
                policy::reservation(&case)
            }
            Cause::Invalid if waiting.reason.name == "DependencyNeverSatisfied" => {
                dependency::never_met(&case)
            }
            Cause::Dependency | Cause::Held | Cause::BeginTime => {
                gates::explain(&case, waiting.cause)
            }
            Cause::Other => policy::other(&case),
            _ => waiting::explain(&case, waiting, stop, ahead),
        };
        Some(Self {
            waiting: Some(waiting),
            ahead,
            ..explanation
        })
    }

    fn new(finding: impl Into<String>, remedy: impl Into<String>) -> Self {
        Self {
            finding: finding.into(),
            remedy: remedy.into(),
            ..Self::default()
        }
    }

    fn waiting_for(self, awaited: impl IntoIterator<Item = Awaited>) -> Self {
        Self {
            waits_for: awaited.into_iter().collect(),
            ..self
        }
    }
}

impl Case<'_> {
    /// The part of its record that the task falls in.
    fn part(&self, causes: &Causes) -> Option<Waiting> {
        let mut through = 0;
        causes.of(self.jobs, self.found.place).find(|part| {
            through += part.tasks;
            self.found.position < through
        })
    }

    fn may_name(&self, other: &Job) -> bool {
        self.shown.other_users_jobs || other.links.user == self.job.links.user
    }

    /// As `scontrol` takes it.
    fn id(&self) -> String {
        match (self.found.task, self.job.array.id) {
            (None, array) if array != 0 => array.to_string(),
            _ => self.found.spelling(self.jobs),
        }
    }

    /// For an array, that of one waiting task. Its own id would change the running ones too.
    fn task_id(&self) -> String {
        let first = self
            .jobs
            .text(self.job)
            .all_array_tasks
            .split([',', '-'])
            .next();
        match (self.found.task, self.job.array.id) {
            (None, array @ 1..) => format!("{array}_{}", first.unwrap_or_default()),
            _ => self.id(),
        }
    }

    /// `Job 812 ends first, by 14:30.`, of the running jobs that `holds` accepts.
    fn first_to_end(&self, mut holds: impl FnMut(&Job) -> bool) -> Option<String> {
        let running = self
            .jobs
            .all
            .iter()
            .filter(|job| job.is_active() && holds(job));
        let job = running.min_by_key(|job| (times::end(job).unwrap_or(i64::MAX), job.id))?;
        self.may_name(job).then_some(())?;
        let id = spelling(self.jobs, job);
        Some(match times::end(job) {
            Some(end) => format!("Job {id} ends first, by {}.", self.clock.at(end)),
            None => format!("Job {id} is in its way, and has no end time."),
        })
    }
}

fn sentences(parts: impl IntoIterator<Item = Option<String>>) -> String {
    parts.into_iter().flatten().collect::<Vec<_>>().join(" ")
}
