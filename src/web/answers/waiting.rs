//! Waiting work, by cause.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use serde::Serialize;

use super::job_filter::WAITING;
use super::{Amount, job};
use crate::analysis::answers::causes::Causes;
use crate::analysis::answers::demand::Blocked;
use crate::model::job::reason::Cause;
use crate::model::job::table::Jobs;
use crate::model::resource::{self, Amounts, Resource};
use crate::web::explain::words;
use crate::web::filter::Filter;
use crate::web::link::Link;
use crate::web::scene::Scene;

#[derive(Debug, Serialize)]
pub struct Waiting {
    pub tasks: u64,
    pub resources: Vec<Amount>,
    pub causes: Vec<CauseRow>,
    #[serde(skip)]
    pub summary: String,
    #[serde(skip)]
    pub link: Link,
}

#[derive(Debug, Serialize)]
pub struct CauseRow {
    cause: &'static str,
    pub tasks: u64,
    pub reasons: Vec<ReasonRow>,
    resources: Vec<Amount>,
    #[serde(skip)]
    pub title: &'static str,
    #[serde(skip)]
    pub summary: String,
    #[serde(skip)]
    pub link: Link,
}

#[derive(Debug, Serialize)]
pub struct ReasonRow {
    pub reason: &'static str,
    pub tasks: u64,
    #[serde(skip)]
    pub link: Link,
}

/// What work with this cause waits for.
pub fn title(cause: Cause) -> &'static str {
    match cause {
        Cause::Capacity => "Free capacity",
        Cause::Nodes => "Nodes out of service",
        Cause::Maintenance => "The end of maintenance",
        Cause::Limit => "A limit",
        Cause::License => "Licences",
        Cause::Dependency => "Other jobs",
        Cause::Held => "Release from a hold",
        Cause::BeginTime => "Its begin time",
        Cause::Reservation => "A reservation",
        Cause::Partition => "A closed partition",
        Cause::Invalid => "Can never start",
        Cause::Other => "Something else",
    }
}

impl Waiting {
    /// Of some records, as indexes into [`Jobs::all`].
    pub fn among(
        scene: &Scene<'_>,
        jobs: &Jobs,
        places: impl Iterator<Item = usize>,
        filter: &Filter,
    ) -> Option<Self> {
        let causes = scene
            .shows("blocked")
            .then(|| scene.view.derived::<Causes>())??;
        let mut blocked = Blocked::default();
        for place in places {
            for part in causes.of(jobs, place) {
                *blocked
                    .tasks
                    .entry((part.cause, part.reason.name))
                    .or_default() += part.tasks;
                let asked = job::amounts(scene, jobs, &jobs.all[place]);
                blocked
                    .resources
                    .add_times(&asked, part.cause as usize, part.tasks);
            }
        }
        Some(Self::new(scene, &blocked, jobs, filter))
    }

    /// `filter` selects the jobs that `blocked` counts.
    pub fn new(scene: &Scene<'_>, blocked: &Blocked, jobs: &Jobs, filter: &Filter) -> Self {
        let link = |filter: Filter, text| filter.link(text).when(scene.lists_all_jobs());
        let of_cause = |cause: Cause| filter.with("cause", cause.label());
        let mut reasons: BTreeMap<Cause, Vec<ReasonRow>> = BTreeMap::new();
        for (&(cause, reason), &tasks) in &blocked.tasks {
            reasons.entry(cause).or_default().push(ReasonRow {
                reason,
                tasks,
                link: link(of_cause(cause).with("reason", reason), words::number(tasks)),
            });
        }
        let by_cause = blocked.resources.named(&jobs.resources);
        let mut total = Amounts::new();
        let mut causes = Vec::new();
        for (cause, mut reasons) in reasons {
            let asked: Amounts = (by_cause.iter())
                .map(|(resource, amounts)| (resource.clone(), amounts[cause as usize]))
                .filter(|(_, amount)| *amount > 0)
                .collect();
            asked
                .iter()
                .for_each(|(resource, &amount)| resource::add(&mut total, resource, amount));
            reasons.sort_by_key(|row| Reverse(row.tasks));
            let tasks = reasons.iter().map(|row| row.tasks).sum();
            causes.push(CauseRow {
                cause: cause.label(),
                tasks,
                link: link(of_cause(cause), words::count(tasks, "job")),
                reasons,
                resources: amounts(&asked),
                title: title(cause),
                summary: summary(&asked),
            });
        }
        let tasks = causes.iter().map(|row| row.tasks).sum();
        Self {
            tasks,
            link: link(filter.with("state", WAITING), words::count(tasks, "job")),
            resources: amounts(&total),
            summary: summary(&total),
            causes,
        }
    }

    pub fn of_cause(&self, cause: Cause) -> Option<&CauseRow> {
        self.causes.iter().find(|row| row.cause == cause.label())
    }
}

fn amounts(asked: &Amounts) -> Vec<Amount> {
    asked
        .iter()
        .map(|(resource, &amount)| Amount::new(resource, amount))
        .collect()
}

/// Its CPUs, and its GPUs by model.
fn summary(asked: &Amounts) -> String {
    let text = |(resource, &amount): (&Resource, &u64)| match Amount::new(resource, amount).text {
        text if resource.is_gpu() && resource.model.is_empty() => text + " of any model",
        text => text,
    };
    let shown = asked
        .iter()
        .filter(|(resource, _)| **resource == Resource::CPU || resource.is_gpu());
    shown.map(text).collect::<Vec<_>>().join(", ")
}
