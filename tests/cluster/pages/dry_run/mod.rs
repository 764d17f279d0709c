//! The dry run, and the options of dry runs and of waiting jobs. sbatch and the scheduler confirm each.

mod advice;
mod form;
mod generator;
mod random;
pub mod verdicts;

use serde_json::Value;
use slurm_lab::{Client, Cluster, Exporter, JobId, eventually};

use super::api;
use crate::answers::scheduler::{cancel, has_preempted, settled_tasks, tasks};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Seen {
    Refused,
    Started,
    Preempted,
    Pending,
}

fn route(user: &str, args: &str) -> String {
    let mut query = form_urlencoded::Serializer::new(String::new());
    query.extend_pairs([("user", user), ("args", args)]);
    format!("try?{}", query.finish())
}

#[track_caller]
fn dry_run(exporter: &Exporter, user: &str, args: &str) -> Value {
    let (status, answer) = api(exporter, &route(user, args));
    assert_eq!(status, 200, "{args}: {answer}");
    answer
}

fn options(answer: &Value) -> &[Value] {
    answer["options"].as_array().expect("a list of options")
}

fn words(line: &str) -> Vec<String> {
    shlex::split(line).expect("a shell would take it")
}

/// What the schedulers make of a job once `act` has submitted or changed it.
fn watch(cluster: &Cluster, act: impl FnOnce() -> Option<JobId>) -> (Seen, Option<JobId>) {
    let mut running = tasks(cluster);
    running.retain(|task| task.state == "RUNNING");
    let Some(id) = act() else {
        return (Seen::Refused, None);
    };
    let has_started = || cluster.job_state(id).contains("RUNNING");
    let after = match has_started() {
        true => tasks(cluster),
        false => settled_tasks(cluster),
    };
    let seen = match has_started() {
        true if has_preempted(&running, &after) => Seen::Preempted,
        true => Seen::Started,
        false => Seen::Pending,
    };
    (seen, Some(id))
}

fn submit(cluster: &Cluster, user: &Client, args: &str) -> (Seen, Option<JobId>) {
    watch(cluster, || user.try_sbatch(words(args)).ok())
}

fn submit_and_cancel(cluster: &Cluster, user: &Client, args: &str) -> Seen {
    let (seen, id) = submit(cluster, user, args);
    cancel(cluster, id.as_slice());
    seen
}

/// Runs an option's commands as they are printed, as whoever it names. `Err` is what one of them said.
fn run_commands(cluster: &Cluster, owner: &Client, option: &Value) -> Result<(), String> {
    let shell: &Client = if option["by"] == "owner" {
        owner
    } else {
        cluster
    };
    for line in option["commands"].as_array().expect("a list of commands") {
        let mut words = words(line.as_str().expect("a line"));
        let tool = words.remove(0);
        // Slurm 26.05 may ask to try again.
        let finished = eventually("the controller to take the command", || {
            let finished = shell.try_run(&tool, words.clone());
            (!finished.stderr.contains("temporarily unavailable")).then_some(finished)
        });
        finished.ok().map_err(|failure| format!("{failure:?}"))?;
        if tool == "sacctmgr" {
            super::limits::await_accounting(cluster, &format!("m{:x}", fastrand::u64(..)));
        }
    }
    Ok(())
}

/// Follows an option of a dry run of `args`, or of the waiting `job`, and then cancels the job.
fn follow(
    cluster: &Cluster,
    owner: &Client,
    option: &Value,
    args: &str,
    job: Option<JobId>,
) -> Result<(), String> {
    let mut commands = Ok(());
    let (seen, id) = watch(cluster, || {
        commands = run_commands(cluster, owner, option);
        if job.is_some() && option["commands"][0].is_string() {
            return job;
        }
        cancel(cluster, job.as_slice());
        let args = option["args"].as_str().unwrap_or(args);
        owner.try_sbatch(words(args)).ok()
    });
    let reason = id.map(|id| cluster.job_field(id, "%r"));
    cancel(cluster, id.as_slice());
    commands?;
    match seen {
        Seen::Started | Seen::Preempted => Ok(()),
        _ => Err(format!("{seen:?} {reason:?}")),
    }
}
