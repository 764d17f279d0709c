//! The one job list, which `/jobs` shows and every other page embeds.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use fixedbitset::FixedBitSet;
use serde::Serialize;

use super::job_filter::JobFilter;
use super::{present, waiting};
use crate::analysis::view::{Derived, View};
use crate::model::job::reason::Cause;
use crate::model::job::table::Jobs;
use crate::model::job::times;
use crate::model::job::{Job, JobState, Outcome, StateNames};
use crate::model::privacy::PrivateData;
use crate::web::explain::{spelling, words};
use crate::web::filter::{Filter, Paging};
use crate::web::link::Link;
use crate::web::scene::{Refusal, Scene};

#[derive(Debug, Default, Serialize)]
pub struct JobList {
    /// Of records, on all pages.
    pub count: usize,
    pub tasks: u64,
    pub listed: Vec<JobRow>,
    next: Option<usize>,
    #[serde(skip)]
    pub paging: Paging,
    /// On all pages.
    #[serde(skip)]
    pub states: Vec<StateRow>,
}

#[derive(Debug, Serialize)]
pub struct JobRow {
    pub id: Link,
    pub name: String,
    pub user: Link,
    account: Option<String>,
    pub state: String,
    cause: Option<&'static str>,
    pub tasks: u64,
    #[serde(skip)]
    pub tone: &'static str,
    #[serde(skip)]
    pub detail: String,
}

#[derive(Clone, Debug, Serialize)]
pub struct StateRow {
    state: String,
    tasks: u64,
    #[serde(skip)]
    pub link: Link,
}

/// Every record's place, in the order of the lists: pending jobs by priority, running ones, the rest.
struct ListOrder(Vec<usize>);

impl Derived for ListOrder {
    fn derive(view: &View<'_>) -> Option<Self> {
        let all = &view.jobs()?.all;
        let mut places = Vec::from_iter(0..all.len());
        places.sort_by_cached_key(|&place| {
            let job = &all[place];
            (
                !job.is_waiting(),
                !job.is_active(),
                Reverse(job.priority),
                job.id,
            )
        });
        Some(Self(places))
    }
}

impl JobList {
    pub fn new(scene: &Scene<'_>, filter: &Filter) -> Result<Self, Refusal> {
        let jobs = scene.jobs()?;
        let prepared = JobFilter::new(scene, jobs, filter)?;
        let mut passed = FixedBitSet::with_capacity(jobs.all.len());
        let mut by_state: Vec<(&StateNames, u64)> = Vec::new();
        for (place, job) in jobs.all.iter().enumerate() {
            let tasks = prepared.tasks(place, job);
            if tasks > 0 {
                passed.insert(place);
                match (by_state.iter_mut()).find(|(state, _)| state.bits == job.state_names.bits) {
                    Some((_, sum)) => *sum += tasks,
                    None => by_state.push((job.state_names, tasks)),
                }
            }
        }
        let count = passed.count_ones(..);
        let paging = filter.paging(count);
        let places: Vec<usize> = match filter.get("id") {
            Some(_) => {
                let mut places = Vec::from_iter(passed.ones());
                places.sort_by_key(|&place| {
                    let job = &jobs.all[place];
                    (job.het.map(|het| het.offset), job.array.task)
                });
                places
            }
            None => {
                let order = scene.view.derived::<ListOrder>();
                let all = order.iter().flat_map(|order| &order.0).copied();
                (all.filter(|&place| passed.contains(place))
                    .take(paging.rows.end))
                .collect()
            }
        };
        let row = |&place: &usize| JobRow::new(scene, jobs, &prepared, place);
        Ok(Self {
            count,
            tasks: by_state.iter().map(|(_, tasks)| tasks).sum(),
            listed: places[paging.rows.clone()].iter().map(row).collect(),
            next: paging.next_number,
            paging,
            states: states(by_state, filter),
        })
    }

    /// A few records in an order of the caller's, as indexes into [`Jobs::all`]. Those that the
    /// reader may not see are left out.
    pub fn of_places(scene: &Scene<'_>, jobs: &Jobs, places: Vec<usize>) -> Option<Self> {
        let everything = Filter::JOBS;
        let prepared = JobFilter::new(scene, jobs, &everything).ok()?;
        let rows = (places.into_iter()).map(|place| JobRow::new(scene, jobs, &prepared, place));
        let listed: Vec<JobRow> = rows.filter(|row| row.tasks > 0).collect();
        Some(Self {
            count: listed.len(),
            tasks: listed.iter().map(|row| row.tasks).sum(),
            listed,
            ..Self::default()
        })
    }
}

/// Several combinations of flags can show as one state.
fn states(by_state: Vec<(&StateNames, u64)>, filter: &Filter) -> Vec<StateRow> {
    let mut shown: BTreeMap<String, u64> = BTreeMap::new();
    for (state, tasks) in by_state {
        *shown.entry(state.shown.to_lowercase()).or_default() += tasks;
    }
    let row = |(state, tasks): (String, u64)| {
        let text = format!("{} {state}", words::number(tasks));
        StateRow {
            link: filter.with("state", &state).link(text),
            state,
            tasks,
        }
    };
    shown.into_iter().map(row).collect()
}

impl JobRow {
    fn new(scene: &Scene<'_>, jobs: &Jobs, filter: &JobFilter<'_>, place: usize) -> Self {
        let (job, cause) = (&jobs.all[place], filter.cause(place));
        let detail = match (cause, times::end(job)) {
            (Some(cause), _) => waiting::title(cause).to_owned(),
            (None, Some(end)) if job.is_active() => format!("Ends by {}", scene.clock.at(end)),
            (None, Some(end)) => format!("Ended at {}", scene.clock.at(end)),
            (None, None) => String::new(),
        };
        Self {
            id: Link::job(&spelling(jobs, job)),
            name: jobs.name(job).to_owned(),
            user: user(scene, jobs, job),
            account: present(&jobs.accounts[job.links.account as usize]),
            state: state(job),
            cause: cause.map(Cause::label),
            tasks: filter.tasks(place, job),
            tone: tone(job, cause),
            detail,
        }
    }
}

pub fn state(job: &Job) -> String {
    job.state_names.shown.to_lowercase()
}

pub fn user(scene: &Scene<'_>, jobs: &Jobs, job: &Job) -> Link {
    let name = scene.view.users().label(jobs.uids[job.links.user as usize]);
    Link::user(&name).when(scene.is_reader(&name) || !scene.hides(PrivateData::JOBS))
}

/// The class that colours its state.
pub fn tone(job: &Job, cause: Option<Cause>) -> &'static str {
    match job.state {
        _ if cause == Some(Cause::Invalid) => "bad",
        JobState::Running | JobState::Ended(Outcome::Completed) => "good",
        JobState::Ended(Outcome::Cancelled) | JobState::Other => "plain",
        JobState::Ended(_) => "bad",
        JobState::Pending | JobState::Suspended => "warn",
    }
}
