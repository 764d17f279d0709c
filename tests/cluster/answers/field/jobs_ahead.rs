//! Free nodes that the schedulers give to no later job.

use serde_json::json;
use slurm_lab::{MAIL, eventually};

use super::{explained, text, waiting};
use crate::answers::limits::accounted;
use crate::answers::scheduler::{cancel, cluster, cluster_with_main_scheduler, settle};
use crate::expect::expect;
use crate::once;

#[test]
fn behind_a_higher_tier() {
    let cluster = (cluster().partition("high Nodes=ALL PriorityTier=2"))
        .partition("main Nodes=ALL Default=YES")
        .start();
    cluster.allocate("--exclusive -t60");
    let wide = waiting(&cluster, "-p high -N2 --exclusive");
    let job = waiting(&cluster, "-c1");
    let phrases = [
        &*format!("Backfill keeps n2 for job {wide} of partition high"),
        "a time limit of 5",
    ];
    assert_eq!(
        explained(&cluster, job, "capacity", &phrases)["waits_for"],
        json!([wide.to_string()])
    );
    cluster.cancel(wide);
    cluster.wait_for_job(job, "RUNNING");
}

#[test]
fn first_in_first_out() {
    let cluster = (cluster_with_main_scheduler().nodes("g1 Gres=gpu:8"))
        .conf("SchedulerType=sched/builtin")
        .start();
    cluster.allocate("--gres=gpu:3 -t60");
    let [head, job] =
        ["--gres=gpu:8", "--gres=gpu:1 -t5"].map(|args| cluster.as_user(MAIL).sbatch(args));
    eventually("the scheduler to pass it over", || {
        [head, job].map(|job| cluster.job_field(job, "%r")) == ["Resources", "Priority"]
    });
    let answer = explained(
        &cluster,
        job,
        "capacity",
        &[&format!(
            "There is no backfill, so it cannot have g1 while job {head} waits"
        )],
    );
    assert!(
        !text(&answer).contains("time limit") && !text(&answer).contains("Backfill"),
        "{answer}"
    );
    expect(
        &once(&cluster),
        "slurm_partition_startable_jobs{resource=gpu,model=,size=1} 0",
    );
    assert_eq!(cluster.job_state(job), "PENDING");
    cluster.cancel(head);
    cluster.wait_for_job(job, "RUNNING");
}

#[test]
fn complete_wait() {
    let cluster = (cluster().nodes("n[1-6]")).conf("CompleteWait=360").start();
    let ending = cluster.allocate("--exclusive");
    cluster.hold_job_ends(true);
    cluster.cancel(ending);
    cluster.wait_for_job(ending, "COMPLETING");
    let (log, job) = (
        cluster.slurmctld().log().len(),
        cluster.as_user(MAIL).sbatch("-c8"),
    );
    eventually("the scheduler to give up", || {
        cluster.slurmctld().log()[log..].contains("some job is still completing")
    });
    explained(
        &cluster,
        job,
        "capacity",
        &[&format!("while job {ending} is completing"), "CompleteWait"],
    );
    expect(
        &once(&cluster),
        "slurm_partition_startable_jobs{resource=node} 0",
    );
    assert_eq!(cluster.job_state(job), "PENDING");
    cluster.hold_job_ends(false);
    cluster.wait_for_job(job, "RUNNING");
}

#[test]
fn ahead_of_a_throttled_array() {
    let cluster = accounted(
        cluster().nodes("n1"),
        "add user mail Account=guests\nadd qos four MaxTRESPerUser=cpu=4\nmodify user mail set QOS+=four",
    );
    let array = cluster.as_user(MAIL).sbatch("--array=1-200%20 --qos=four");
    settle(&cluster);
    let job = waiting(&cluster, "-c8");
    assert_eq!(
        explained(&cluster, job, "capacity", &[])["ahead"],
        json!(16)
    );
    cancel(&cluster, &[array]);
}
