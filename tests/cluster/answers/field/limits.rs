//! Limits are charged with what a job would be given.

use serde_json::{Value, json};
use slurm_lab::{Cluster, JobId};

use super::{explained, text, waiting};
use crate::answers::limits::accounted;
use crate::answers::scheduler::cluster;
use crate::answers::startable::rows_hold;

/// Runs the `sacctmgr` command among the job's options, which then starts.
#[track_caller]
fn the_command_starts_it(cluster: &Cluster, job: JobId, answer: &Value) {
    let mut options = answer["options"].as_array().expect("options").iter();
    let command =
        options.find_map(|option| option["commands"][0].as_str()?.strip_prefix("sacctmgr "));
    cluster.sacctmgr(command.expect("a command"));
    cluster.wait_for_job(job, "RUNNING");
}

#[test]
fn whole_node_against_a_cpu_limit() {
    let builder = cluster().partition("main Nodes=ALL Default=YES OverSubscribe=EXCLUSIVE");
    let cluster = accounted(
        builder,
        "add user mail Account=guests\nmodify qos normal set GrpTRES=cpu=7",
    );
    let job = waiting(&cluster, "-c1");
    let answer = explained(
        &cluster,
        job,
        "limit",
        &["This job would be given 8.", "GrpTRES=cpu=8"],
    );
    assert_eq!(
        [&answer["limit"]["requested"], &answer["limit"]["max"]],
        [&json!(8), &json!(7)]
    );
    the_command_starts_it(&cluster, job, &answer);
}

#[test]
fn a_job_over_a_limit_on_a_full_cluster_is_told_both() {
    let cluster = accounted(
        cluster(),
        "add account small GrpTRES=cpu=4\nadd user mail Account=small",
    );
    let (full, job) = (
        cluster.allocate("-N2 --exclusive"),
        waiting(&cluster, "-c6"),
    );
    let answer = explained(
        &cluster,
        job,
        "limit",
        &["may use 4 CPUs (GrpTRES)", "none is free"],
    );
    assert!(!text(&answer).contains("ends first"), "{answer}");
    assert_eq!(answer["options"], json!([]));
    cluster.cancel(full);
    cluster.wait_for_ends();
    the_command_starts_it(&cluster, job, &explained(&cluster, job, "limit", &[]));
}

#[test]
fn a_limit_on_billing_goes_by_the_partitions_weights() {
    let builder = (cluster().nodes("g[1-2] Gres=gpu:4"))
        .partition("main Nodes=ALL Default=YES TRESBillingWeights=CPU=1.0,Mem=10G,GRES/gpu=8");
    let cluster = accounted(builder, "modify qos normal set MaxTRESPerUser=billing=30");
    rows_hold(&cluster, "main gpu 1 3\nmain cpu 4 4");
}

#[test]
fn a_job_without_a_time_limit_gets_the_longest_that_its_qos_allows() {
    let builder = cluster().partition("main Nodes=ALL Default=YES MaxTime=600");
    let cluster = accounted(builder, "modify qos normal set MaxWall=30");
    cluster.scontrol(
        "create Reservation=later StartTime=now+60minutes Duration=60 Users=root Nodes=ALL",
    );
    rows_hold(&cluster, "main cpu 8 2");
}
