//! Set-ups of real sites. Each test reads the answers, and then makes the scheduler show the truth.

mod access;
mod choice;
mod exclusion;
mod jobs_ahead;
mod limits;
mod maintenance;
mod memory;
mod plans;
mod preemption;
mod topology;
mod totals;

use serde_json::{Value, json};
use slurm_lab::{Cluster, ClusterBuilder, JobId, MAIL};

use super::scheduler::settle;
use crate::pages::api;
use crate::watching;

/// Submits a job that the scheduler then leaves waiting.
#[track_caller]
fn waiting(cluster: &Cluster, args: &str) -> JobId {
    let job = cluster.as_user(MAIL).sbatch(args);
    settle(cluster);
    let state = cluster.job_state(job);
    assert!(
        state.lines().all(|state| state == "PENDING"),
        "{args}: {state}"
    );
    job
}

/// The job's answer, which has this cause, and each of these phrases in its explanation or its options.
#[track_caller]
fn explained(
    cluster: &Cluster,
    job: impl std::fmt::Display,
    cause: &str,
    phrases: &[&str],
) -> Value {
    let (_, answer) = api(&watching(cluster), &format!("jobs/{job}"));
    println!("{job}: {}", answer["explanation"]);
    assert_eq!(answer["cause"], json!(cause), "{answer}");
    for phrase in phrases {
        let said = format!("{} {}", text(&answer), answer["options"]);
        assert!(said.contains(phrase), "no {phrase:?} in {answer}");
    }
    answer
}

fn text(answer: &Value) -> &str {
    answer["explanation"].as_str().unwrap_or_default()
}

/// Nodes of 4 GPUs with device files, without which Slurm cannot place `--gpus`.
fn with_gpu_files(builder: ClusterBuilder, count: usize, more: &str) -> Cluster {
    let cluster = (builder.nodes(&format!("g[1-{count}] Gres=gpu:4 {more}")))
        .gres(&format!(
            "NodeName=g[1-{count}] Name=gpu File=$DEVICES/gpu[0-3]"
        ))
        .start();
    (1..=count).for_each(|number| cluster.register(&format!("g{number}")));
    cluster
}
