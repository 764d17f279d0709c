//! One job.

use serde::Serialize;
use serde_json::Number;

use super::job_list::{self, JobList};
use super::job_story::Story;
use super::selection::{Selected, bare_id, select};
use super::{Amount, account, dry_run, present, waiting};
use crate::analysis::answers::pending::PendingAmounts;
use crate::model::job::reason::Cause;
use crate::model::job::table::Jobs;
use crate::model::job::times;
use crate::model::job::{Job, Outcome};
use crate::model::privacy::PrivateData;
use crate::model::resource::ResourceId;
use crate::web::explain::{
    Advice, Awaited, Explanation, FoundJob, FunnelRow, LimitFacts, requeue, words,
};
use crate::web::filter::Filter;
use crate::web::link::Link;
use crate::web::scene::{Refusal, Scene};

#[derive(Debug, Serialize)]
pub struct JobAnswer {
    pub id: String,
    pub name: String,
    pub state: String,
    pub user: Link,
    pub account: Option<Link>,
    pub qos: Option<String>,
    pub partitions: Vec<Link>,
    pub tasks: u64,
    pub priority: u64,
    pub reason: Option<&'static str>,
    cause: Option<&'static str>,
    explanation: String,
    limit: Option<LimitAnswer>,
    pub funnel: Option<Vec<FunnelRow>>,
    pub options: Option<Vec<Advice>>,
    pub ahead: Option<u64>,
    pub expected_start: Option<i64>,
    pub waits_for: Vec<Link>,
    pub resources: Vec<Amount>,
    pub nodes: Option<Link>,
    pub submit_time: i64,
    pub start_time: Option<i64>,
    pub end_time: Option<i64>,
    time_limit: Option<i64>,
    /// The records of its array or heterogeneous job.
    pub related: JobList,
    #[serde(flatten)]
    pub story: Story,
    as_of: i64,
    #[serde(skip)]
    pub page: JobExtras,
}

#[derive(Debug)]
pub struct JobExtras {
    pub id: String,
    pub tone: &'static str,
    pub cause: Option<&'static str>,
    pub finding: String,
    pub remedy: String,
    pub time_limit: String,
    pub planned_nodes: Option<Link>,
    pub has_ended: bool,
    /// The user and the options for a dry run of it.
    pub owner: String,
    pub args: Option<String>,
    /// Where the answer stands for several tasks, the id of those that it describes.
    pub explained: Option<String>,
}

#[derive(Debug, Serialize)]
pub struct LimitAnswer {
    pub name: &'static str,
    pub scope: &'static str,
    pub owner: String,
    pub account: Option<String>,
    pub partition: Option<String>,
    pub resource: Option<String>,
    pub model: Option<String>,
    pub used: Option<u64>,
    pub requested: Option<u64>,
    pub max: Option<Number>,
}

pub fn answer(scene: &Scene<'_>, text: &str) -> Result<JobAnswer, Refusal> {
    let jobs = scene.jobs()?;
    let text = bare_id(text);
    let mut selected = select(jobs, text).ok_or_else(|| {
        let text = words::quoted(text);
        Refusal::NotFound(format!(
            "“{text}” is not a job id. One looks like 123, 123_7 or 123+1."
        ))
    })?;
    selected.retain(|part| scene.may_see(jobs, &jobs.all[part.found.place]));
    // Several tasks are as far along as the least finished of them.
    let progress = |part: &&Selected| {
        let job = &jobs.all[part.found.place];
        let has_succeeded = job.outcome() == Some(Outcome::Completed);
        (
            !job.is_waiting(),
            !job.is_active(),
            has_succeeded,
            job.array.task,
        )
    };
    let first = selected.iter().min_by_key(progress);
    let found = first.ok_or_else(|| unknown(scene, text))?.found;
    let mut explanation = Explanation::of(&scene.view, found, &scene.clock, scene.disclosure())
        .ok_or_else(|| Refusal::Unavailable("The queue could not be analysed.".to_owned()))?;
    // Any advice may quote a partition's state or rules.
    if let Some(waiting) = explanation
        .waiting
        .filter(|_| scene.hides(PrivateData::PARTITIONS))
    {
        explanation = Explanation {
            waiting: Some(waiting),
            finding: format!("Slurm gives the reason {}.", waiting.reason.name),
            ..Explanation::default()
        };
    }
    if let Some(cause) = scene.page.requeue_cause(&jobs.all[found.place]) {
        let why = requeue(cause, scene.disclosure());
        explanation.finding = format!("{why} {}", explanation.finding);
    }
    let mut answer = JobAnswer::new(scene, jobs, found, explanation);
    let tasks = selected.iter().map(|part| part.tasks).sum();
    if tasks > answer.tasks {
        answer.page.explained = Some(answer.id.clone());
        answer.page.id = text.to_owned();
        // To Slurm, and so in the JSON, an array's id means its pending record while it has one.
        if found.task.is_some() || text.contains('[') {
            (answer.id, answer.tasks) = (text.to_owned(), tasks);
        }
        answer.related = JobList::new(scene, &Filter::JOBS.with("id", text))?;
    }
    Ok(answer)
}

fn unknown(scene: &Scene<'_>, id: &str) -> Refusal {
    let kept = scene.view.config().map_or(0, |config| config.min_job_age);
    let whose = match scene.hides(PrivateData::JOBS) {
        true => " of yours",
        false => "",
    };
    let mut message = format!(
        "Slurm had no job {}{whose} at {}.",
        words::quoted(id),
        scene.clock.reading()
    );
    if kept > 0 {
        let kept = words::duration(kept);
        message += &format!(" It forgets a job {kept} after its end; `sacct` knows older ones.");
    }
    Refusal::NotFound(message)
}

impl JobAnswer {
    fn new(scene: &Scene<'_>, jobs: &Jobs, found: FoundJob, explanation: Explanation) -> Self {
        let job = &jobs.all[found.place];
        let text = jobs.text(job);
        let Explanation {
            waiting,
            finding,
            remedy,
            limit,
            waits_for,
            ahead,
            starts_by_preemption,
            funnel,
            options,
            args,
        } = explanation;
        let owner = scene.view.users().label(jobs.uids[job.links.user as usize]);
        // The options tell how much room its owner's limits have, and which QOS they may use.
        let shows_room = scene.is_reader(&owner) || !scene.hides(PrivateData::ASSOCIATIONS);
        let cause = waiting.map(|waiting| waiting.cause);
        let planned = found
            .expected_start(jobs)
            .filter(|&start| start > scene.clock.now);
        let expected_start = starts_by_preemption.or(planned);
        let hosts =
            |list: &str| present(list).map(|list| Link::nodes(&list).when(scene.shows("node")));
        Self {
            id: found.spelling(jobs),
            name: text.name.to_owned(),
            state: job_list::state(job),
            user: job_list::user(scene, jobs, job),
            account: present(&jobs.accounts[job.links.account as usize])
                .map(|name| account::link(scene, &name)),
            qos: present(&jobs.qos[job.links.qos as usize]),
            partitions: partitions(scene, jobs, job),
            tasks: found.task.map_or(job.tasks.into(), |_| 1),
            priority: job.priority.into(),
            reason: waiting.map(|waiting| waiting.reason.name),
            cause: cause.map(Cause::label),
            explanation: format!("{finding} {remedy}").trim_end().to_owned(),
            limit: limit.map(LimitAnswer::from),
            funnel: scene.unless_private(|| funnel),
            options: scene.unless_private(|| waiting.filter(|_| shows_room).map(|_| options)),
            ahead,
            expected_start,
            waits_for: waits_for.iter().map(link).collect(),
            resources: resources(scene, jobs, job),
            nodes: hosts(text.hosts).filter(|_| job.ran),
            submit_time: job.times.submit,
            start_time: times::start(job),
            end_time: times::end(job),
            time_limit: times::limit(job),
            related: related(scene, job).unwrap_or_default(),
            story: Story::of(scene, jobs, job),
            as_of: scene.clock.now,
            page: JobExtras {
                id: found.spelling(jobs),
                tone: job_list::tone(job, cause),
                cause: cause.map(waiting::title),
                finding,
                remedy,
                time_limit: (job.time_limit)
                    .map_or("None".to_owned(), |minutes| words::minutes(minutes.into())),
                planned_nodes: planned
                    .filter(|_| starts_by_preemption.is_none())
                    .and_then(|_| hosts(text.planned_hosts)),
                has_ended: job.outcome().is_some(),
                args: args.filter(|_| {
                    dry_run::require(scene).is_ok() && dry_run::may_name(scene, &owner)
                }),
                owner,
                explained: None,
            },
        }
    }
}

fn related(scene: &Scene<'_>, job: &Job) -> Option<JobList> {
    let family = Some(job.het.map_or(job.array.id, |het| het.id)).filter(|&id| id != 0)?;
    JobList::new(scene, &Filter::JOBS.with("id", &family.to_string())).ok()
}

/// What one task asks for, or was given.
pub fn amounts(scene: &Scene<'_>, jobs: &Jobs, job: &Job) -> Vec<(ResourceId, u64)> {
    let pending = scene
        .view
        .derived::<PendingAmounts>()
        .filter(|_| job.is_waiting());
    let amounts = (pending.as_ref()).map_or(&jobs.shape(job).amounts[..], |pending| {
        pending.of(jobs, job)
    });
    amounts.to_vec()
}

fn resources(scene: &Scene<'_>, jobs: &Jobs, job: &Job) -> Vec<Amount> {
    amounts(scene, jobs, job)
        .iter()
        .map(|&(id, amount)| Amount::new(&jobs.resources[id], amount))
        .collect()
}

fn partitions(scene: &Scene<'_>, jobs: &Jobs, job: &Job) -> Vec<Link> {
    let members = jobs.partition_list(job).members.iter();
    members
        .map(|&member| Link::partition(&jobs.partitions[member]).when(scene.shows("partition")))
        .collect()
}

fn link(awaited: &Awaited) -> Link {
    match awaited {
        Awaited::Job(id) => Link::job(id),
        Awaited::Node(name) => Link::node(name),
        Awaited::License(name) | Awaited::Reservation(name) => Link::nowhere(name),
    }
}

impl From<LimitFacts> for LimitAnswer {
    fn from(facts: LimitFacts) -> Self {
        let is_whole = facts.max.fract() == 0.0;
        Self {
            name: facts.name,
            scope: facts.scope,
            owner: facts.owner,
            account: facts.account,
            partition: facts.partition,
            resource: facts
                .resource
                .as_ref()
                .map(|resource| resource.name.to_string()),
            model: facts
                .resource
                .as_ref()
                .map(|resource| resource.model.to_string()),
            used: facts.used,
            requested: facts.requested,
            max: if is_whole {
                Some((facts.max as u64).into())
            } else {
                Number::from_f64(facts.max)
            },
        }
    }
}
