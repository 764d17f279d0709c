//! Faults that random clusters have found, each cut down to a fixed case.

use serde_json::Value;
use slurm_lab::{Cluster, JobId, MAIL};

use crate::answers::limits::accounted;
use crate::answers::scheduler::{backfilled, cancel, cluster, settle};
use crate::expect::expect;
use crate::pages::api;
use crate::pages::limits::await_accounting;
use crate::{once, watching};

/// The job's answer, which has this cause and this phrase.
#[track_caller]
fn explained(cluster: &Cluster, job: JobId, cause: &str, phrase: &str) -> Value {
    settle(cluster);
    let (_, answer) = api(&watching(cluster), &format!("jobs/{job}"));
    assert_eq!(answer["cause"], cause, "{answer}");
    let text = answer["explanation"].as_str().unwrap_or_default();
    assert!(text.contains(phrase), "no {phrase:?} in {answer}");
    answer
}

/// The page promises so many jobs of one CPU in a partition, and so many start.
#[track_caller]
fn starts_behind_queue(cluster: &Cluster, partition: &str, jobs: usize) {
    settle(cluster);
    let page = once(cluster);
    let args = format!("-p{partition} -c1");
    assert_eq!(backfilled(cluster, jobs + 1, &args), jobs);
    let row = format!("partition={partition},resource=cpu,size=1");
    expect(
        &page,
        format!("slurm_partition_startable_jobs{{{row}}} {jobs}"),
    );
}

#[test]
fn components_have_separate_nodes_in_any_order() {
    let cluster = cluster().nodes("a1 Gres=gpu:1").nodes("b1").start();
    cluster.allocate("-w a1 -c7");
    let busy = cluster.allocate("-w b1 --exclusive");
    let mail = cluster.as_user(MAIL);
    let never = mail.sbatch("--gres=gpu:1 : --gres=gpu:1");
    explained(&cluster, never, "invalid", "cannot share a node");
    cancel(&cluster, &[never]);

    let job = mail.sbatch("-c2 : --gres=gpu:1");
    explained(&cluster, job, "capacity", "none is free");
    cancel(&cluster, &[busy]);
    cluster.wait_for_job(job + 1, "RUNNING");
}

#[test]
fn a_limit_on_one_component_is_named_for_all() {
    let changes = "add qos small\nadd user mail Account=guests QOS=normal,small";
    let cluster = accounted(cluster(), changes);
    // Newer releases would refuse the job if the limit were there already.
    let job = cluster.as_user(MAIL).hold("-c1 : -c4 --qos=small");
    cluster.sacctmgr("modify qos small set MaxTRESPerJob=cpu=2");
    await_accounting(&cluster, "marker");
    cluster.scontrol(format!("release {job}"));
    let answer = explained(&cluster, job, "limit", "small");
    assert_eq!(answer["limit"]["owner"], "small", "{answer}");
}

#[test]
fn a_job_that_may_preempt_goes_before_a_higher_tier() {
    let changes = "add qos owner
        modify qos owner set Preempt=normal
        add user mail Account=guests QOS=normal,owner";
    let builder = (cluster().conf("PreemptType=preempt/qos\nPreemptMode=CANCEL"))
        .partition("low Nodes=ALL PriorityTier=1 Default=YES")
        .partition("high Nodes=ALL PriorityTier=2");
    let cluster = accounted(builder, changes);
    let mail = cluster.as_user(MAIL);
    mail.allocate("--qos=owner --exclusive -t30");
    mail.sbatch("--qos=owner --exclusive -N2 -t30");
    starts_behind_queue(&cluster, "high", 0);
}

#[test]
fn the_first_tasks_of_an_array_are_planned_around_other_jobs() {
    let cluster = cluster().nodes("n[1-2] Features=x").nodes("n[3-4]").start();
    cluster.allocate("-w n[1-2] --exclusive -t10");
    cluster.allocate("-w n[3-4] -c7 -t30");
    let mail = cluster.as_user(MAIL);
    mail.sbatch("-N2 -Cx --exclusive -t600");
    mail.sbatch("--array=1-2 --exclusive -t600");
    starts_behind_queue(&cluster, "main", 0);
}

#[test]
fn an_exclusive_job_where_sharing_is_forced() {
    let builder = cluster().nodes("n1 Gres=gpu:1");
    let cluster = (builder.partition("main Nodes=n1 OverSubscribe=FORCE:2 Default=YES")).start();
    cluster.allocate("--gres=gpu:1");
    let job = cluster.as_user(MAIL).sbatch("--exclusive");
    let phrase = match cfg!(slurm_since = "23.11") {
        true => "whole node",
        false => "The likely cause is an --exclusive",
    };
    explained(&cluster, job, "capacity", phrase);
}

#[test]
fn a_range_of_nodes_in_two_partitions_keeps_its_cpus() {
    let cluster = (cluster().nodes("a[1-4] CPUs=2").nodes("b[1-4] CPUs=4"))
        .partition("wide Nodes=ALL Default=YES")
        .partition("narrow Nodes=ALL MaxNodes=2")
        .start();
    cluster.allocate("-w b[1-4] --exclusive");
    let job = cluster.as_user(MAIL).sbatch("-p wide,narrow -c3 -N3-5");
    explained(&cluster, job, "capacity", "3 nodes with 3 CPUs");
}

#[cfg(slurm_since = "25.05")]
#[test]
fn an_odd_number_of_threads_on_a_node_that_is_short_of_memory() {
    let small = "n1 CoresPerSocket=4 ThreadsPerCore=2 RealMemory=8000";
    let cluster = cluster().nodes(small).nodes("n2").start();
    cluster.allocate("-w n1 -c4 --mem=3000");
    let job = cluster.as_user(MAIL).sbatch("-c3 --mem-per-cpu=1500");
    explained(
        &cluster,
        job,
        "capacity",
        "The likely cause is memory for whole cores",
    );
}

#[test]
fn weights_come_before_switches() {
    let switches = "SwitchName=a Nodes=a1\nSwitchName=b Nodes=b[1-2]\nSwitchName=top Switches=a,b";
    let builder = cluster().nodes("a1 Weight=1").nodes("b[1-2] Weight=2");
    let cluster = (builder
        .conf("TopologyPlugin=topology/tree")
        .file("topology.conf", switches))
    .start();
    let job = cluster.as_user(MAIL).sbatch("-N2 --switches=1@600");
    explained(&cluster, job, "capacity", "The likely cause is topology");
}

#[test]
fn a_heterogeneous_job_leaves_its_partition_to_backfill() {
    let cluster = cluster().nodes("n[1-2]").start();
    cluster.allocate("-w n1 --exclusive -t30");
    cluster.as_user(MAIL).sbatch("-w n2 -t30 : -w n1 -t30");
    starts_behind_queue(&cluster, "main", 0);
}

#[test]
fn nobody_preempts_on_a_node_that_is_kept_for_its_user() {
    let cluster = (cluster().conf("PreemptType=preempt/partition_prio\nPreemptMode=CANCEL"))
        .partition("main Nodes=n1 PriorityTier=2 Default=YES")
        .partition("guest Nodes=n1 PriorityTier=1")
        .start();
    cluster.allocate("-p guest -c8 --exclusive=user");
    let job = cluster.as_user(MAIL).sbatch("-c8");
    explained(&cluster, job, "capacity", "for the jobs of one user");
    expect(&once(&cluster), "slurm_node_class_needed_nodes 1");
}
