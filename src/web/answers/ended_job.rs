//! A job that the controller has forgotten, from the runs that we have kept of it.

use serde::Serialize;

use super::job_story::{self, Story};
use super::selection::bare_id;
use super::{account, present, user};
use crate::model::run::{JobName, Run};
use crate::web::explain::{JobId, words};
use crate::web::link::Link;
use crate::web::scene::Scene;

/// Its keys are some of a job's.
#[derive(Debug, Serialize)]
pub struct EndedJobAnswer {
    pub id: String,
    pub name: String,
    pub state: String,
    pub user: Link,
    pub account: Option<Link>,
    pub partitions: Vec<Link>,
    pub explanation: String,
    pub nodes: Link,
    pub submit_time: i64,
    pub start_time: i64,
    pub end_time: i64,
    #[serde(flatten)]
    pub story: Story,
    as_of: i64,
}

pub fn answer(scene: &Scene<'_>, text: &str) -> Option<EndedJobAnswer> {
    scene.jobs().ok()?;
    let (id, history) = (JobId::parse(bare_id(text))?, scene.view.history()?);
    let named = history
        .runs()
        .filter(|run| is_named(run, id) && scene.may_see_runs_of(run.uid));
    let mut runs: Vec<&Run> = named.collect();
    runs.sort_by_key(|run| (run.job_id, run.start, run.id.end));
    // Of an array's tasks, one that went wrong says the most.
    let tasks = runs.chunk_by(|a, b| a.job_id == b.job_id);
    let task_count = tasks.clone().count() as u64;
    let runs = tasks.min_by_key(|runs| {
        runs.last()
            .map(|run| (&*run.state == "completed", run.id.job))
    })?;
    let last = runs.last()?;

    let owner = scene.view.users().label(last.uid);
    let mut explanation = format!(
        "Its last run ended as {} after {}. The controller has forgotten it, so this is from slurmdbd.",
        last.state,
        words::duration(last.id.end - last.start),
    );
    if task_count > 1 {
        explanation += &format!(
            " It is one of {} of its array that are known here.",
            words::count(task_count, "task")
        );
    }
    let has_partition = scene.partitions().is_ok_and(|all| {
        all.iter()
            .any(|partition| *partition.name == *last.partition)
    });
    Some(EndedJobAnswer {
        id: spelling(last),
        name: last.name.to_string(),
        state: last.state.to_string(),
        user: Link::user(&owner).when(user::names(scene).contains(&owner)),
        account: present(&last.account).map(|name| account::link(scene, &name)),
        partitions: vec![Link::partition(&last.partition).when(has_partition)],
        explanation,
        nodes: job_story::hosts(scene, &last.nodes),
        submit_time: runs[0].submit,
        start_time: last.start,
        end_time: last.id.end,
        story: Story::of_runs(scene, runs.to_vec()),
        as_of: scene.clock.now,
    })
}

impl EndedJobAnswer {
    pub fn tone(&self) -> &'static str {
        job_story::tone(&self.state)
    }
}

fn is_named(run: &Run, id: JobId) -> bool {
    match id {
        JobId::Record(id) => run.job_id == id || run.id.job.id == id,
        JobId::Task { array, task } => {
            run.id.job
                == JobName {
                    id: array,
                    task: Some(task),
                }
        }
        JobId::Component(het) => run.het == Some((het.id, het.offset)),
        JobId::PendingTasks { .. } => false,
    }
}

fn spelling(run: &Run) -> String {
    match (run.id.job.task, run.het) {
        (Some(task), _) => format!("{}_{task}", run.id.job.id),
        (_, Some((id, offset))) => format!("{id}+{offset}"),
        _ => run.job_id.to_string(),
    }
}
