//! What a job could take from others.

use slurm_lab::{Cluster, MAIL};

use super::limits::accounted;
use super::scheduler::{
    ORDINARY_USER, cluster, granted, settled, settled_tasks, user, waiting_with,
};
use super::startable::rows_hold;
use crate::expect::expect;
use crate::once;

/// Lets the ordinary user ask for each node whole, and returns the names of the jobs that outlive that.
fn survivors(cluster: &Cluster, partition: &str) -> Vec<String> {
    let args = format!("-J ordinary -p {partition} --array=1-3 --exclusive");
    user(cluster, ORDINARY_USER).sbatch(args);
    let names = settled_tasks(cluster).into_iter().map(|task| task.name);
    let mut names: Vec<_> = names.filter(|name| name != "ordinary").collect();
    names.sort();
    names
}

#[test]
fn a_higher_tier_may_preempt_what_lower_ones_hold_on_its_nodes() {
    let cluster = (cluster().nodes("g[1-4] Gres=gpu:a100:4"))
        .conf("PreemptType=preempt/partition_prio\nPreemptMode=CANCEL")
        .partition("high Nodes=g[1-3] PriorityTier=2")
        .partition("low Nodes=ALL PriorityTier=1")
        .partition("safe Nodes=ALL PriorityTier=1 PreemptMode=OFF")
        .start();
    for args in [
        "-J victim -p low -w g1 -c6 --mem=3000 --gres=gpu:3",
        "-J protected -p safe -w g2 -c8",
        "-J peer -p high -w g3 -c8",
        "-J elsewhere -p low -w g4 -c8",
    ] {
        cluster.as_user(MAIL).allocate(args);
    }
    let page = once(&cluster);
    assert_eq!(granted(&cluster, "-p low --gres=gpu:1"), 1);
    assert_eq!(
        survivors(&cluster, "high"),
        ["elsewhere", "peer", "protected"]
    );
    expect(
        &page,
        "slurm_partition_preemptible_resource{partition=high,resource=cpu} 6
         slurm_partition_preemptible_resource{partition=high,resource=memory} 3000M
         slurm_partition_preemptible_resource{partition=high,resource=gpu,model=a100} 3
         slurm_partition_preemptible_resource{partition=low} 0
         slurm_partition_capacity{partition=high,resource=gpu,state=available} 1
         slurm_partition_startable_jobs{partition=high,resource=gpu,model=,size=1} 1
         slurm_partition_startable_jobs{partition=high,resource=node} 0",
    );
}

#[test]
fn the_default_qos_may_preempt_the_qos_that_it_lists() {
    let builder = (cluster().nodes("n[1-3]")).conf("PreemptType=preempt/qos\nPreemptMode=CANCEL");
    let cluster = accounted(
        builder,
        "add qos scavenger
         add qos paid
         modify qos normal set Preempt=scavenger
         add user mail Account=guests QOS=normal,scavenger,paid",
    );
    for args in [
        "-J victim --qos=scavenger -w n1 -c6",
        "-J protected --qos=paid -w n2 -c5",
        "-J peer -w n3 -c4",
    ] {
        cluster.as_user(MAIL).allocate(args);
    }
    let page = once(&cluster);
    assert_eq!(survivors(&cluster, "main"), ["peer", "protected"]);
    expect(
        &page,
        "slurm_partition_preemptible_resource{resource=cpu} 6",
    );
}

#[test]
fn without_preemption_nothing_is_said_to_be_preemptible() {
    let cluster = (cluster().partition("high Nodes=ALL PriorityTier=2"))
        .partition("low Nodes=ALL PriorityTier=1")
        .start();
    cluster.as_user(MAIL).allocate("-J kept -p low -c8");
    let page = once(&cluster);
    assert_eq!(survivors(&cluster, "high"), ["kept"]);
    expect(&page, "slurm_partition_preemptible_resource absent");
}

#[test]
fn the_cpus_of_a_job_that_gang_scheduling_suspended_are_free() {
    let cluster = (cluster().nodes("n1"))
        .conf("PreemptType=preempt/partition_prio\nPreemptMode=SUSPEND,GANG")
        .partition("high Nodes=n1 PriorityTier=2 OverSubscribe=FORCE:1")
        .partition("low Nodes=n1 PriorityTier=1 OverSubscribe=FORCE:1")
        .start();
    let suspended = cluster.as_user(MAIL).allocate("-p low -c8 --mem=4000");
    let first = cluster.as_user(MAIL).sbatch("-p high -c2 --mem=1000");
    cluster.wait_for_job(suspended, "SUSPENDED");
    cluster.wait_for_job(first, "RUNNING");
    let page = once(&cluster);
    let second = user(&cluster, ORDINARY_USER).sbatch("-p high -c6 --mem=11000");
    cluster.wait_for_job(second, "RUNNING");
    assert_eq!(cluster.job_state(first), "RUNNING");
    expect(
        &page,
        "slurm_cluster_capacity{resource=cpu,state=allocated} 2
         slurm_cluster_capacity{resource=cpu,state=available} 6
         slurm_cluster_capacity{resource=memory,state=available} 11000M",
    );
}

#[test]
fn the_shortfall_counts_the_nodes_that_a_waiting_job_could_clear() {
    let cluster = (cluster().nodes("n[1-3]"))
        .conf("PreemptType=preempt/partition_prio\nPreemptMode=CANCEL")
        .partition("main Nodes=n[1-2] PriorityTier=2 Default=YES")
        .partition("low Nodes=n[1-2] PriorityTier=1")
        .start();
    cluster.allocate("-w n1 --exclusive");
    cluster.allocate("-p low -w n2 --exclusive");
    cluster.as_user(MAIL).sbatch("-N2 --exclusive");
    assert_eq!(settled(&cluster, "PENDING"), 1);
    let page = once(&cluster);
    assert_eq!(waiting_with(&cluster, "n[1-3]"), 0);
    expect(&page, "slurm_node_class_shortfall_nodes 1");
}

#[test]
fn forced_sharing_reaches_the_cpus_of_a_lower_tier_that_may_be_preempted() {
    let cluster = (cluster().nodes("n[1-2]"))
        .conf("PreemptType=preempt/partition_prio\nPreemptMode=CANCEL")
        .partition("high Nodes=ALL PriorityTier=2 OverSubscribe=FORCE:2")
        .partition("low Nodes=ALL PriorityTier=1 OverSubscribe=FORCE:2")
        .start();
    cluster.as_user(MAIL).allocate("-p low -w n1 -c8");
    cluster.as_user(MAIL).allocate("-p high -w n2 -c8");
    rows_hold(&cluster, "high cpu 8 3\nlow cpu 8 1");
}
