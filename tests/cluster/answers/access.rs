//! No node starts a job that its partition keeps out, although Slurm says that it waits for one.

use slurm_lab::{Cluster, MAIL, eventually};

use super::limits::accounted;
use super::scheduler::{Task, backfilled, cluster, running, settle, tasks, user, waiting_with};
use crate::expect::expect;
use crate::once;

/// Fills the node and queues a job, so that the scheduler never gets to the jobs behind it.
fn block_the_queue(cluster: &Cluster) {
    cluster.as_user(MAIL).allocate("--exclusive -t 60");
    cluster.as_user(MAIL).sbatch("-J welcome --exclusive");
}

/// Once the partition has this setting, new nodes start the jobs named `welcome` and no others.
#[track_caller]
fn only_the_welcome_start(cluster: &Cluster, setting: &str) {
    cluster.scontrol(format!("update PartitionName=main {setting}"));
    settle(cluster);
    let page = once(cluster);
    let refused = waiting_with(cluster, "n[1-6]");
    let welcome = running(&tasks(cluster), "welcome");
    assert!(refused > 0 && running(&tasks(cluster), "refused") == 0);
    expect(
        &page,
        format!(
            "slurm_cluster_blocked_jobs{{cause=invalid}} {refused}
             slurm_cluster_blocked_jobs{{cause=capacity}} {welcome}
             slurm_node_class_needed_nodes {welcome}"
        ),
    );
}

#[test]
fn a_job_of_an_account_or_a_qos_that_is_not_allowed_is_invalid() {
    let cluster = accounted(
        (cluster().nodes("n[1-6]")).partition("main Nodes=n1 Default=YES"),
        "add qos other
         add account faculty
         add account outsiders
         add user mail Account=faculty,outsiders DefaultAccount=faculty QOS=normal,other",
    );
    block_the_queue(&cluster);
    for args in ["-A outsiders", "--qos=other"] {
        (cluster.as_user(MAIL)).sbatch(format!("-J refused --exclusive {args}"));
    }
    let setting = "AllowAccounts=faculty AllowQos=normal";
    only_the_welcome_start(&cluster, setting);
}

#[test]
fn a_job_of_a_user_outside_the_allowed_groups_is_invalid() {
    let cluster = (cluster().nodes("n[1-6]"))
        .partition("main Nodes=n1 Default=YES")
        .start();
    block_the_queue(&cluster);
    user(&cluster, "bin").sbatch("-J refused --exclusive");
    only_the_welcome_start(&cluster, "AllowGroups=mail");
}

#[test]
fn a_job_whose_association_was_deleted_is_invalid() {
    let cluster = accounted(
        (cluster().nodes("n[1-6]")).partition("main Nodes=n1 Default=YES"),
        "add account faculty,former
         add user mail Account=faculty,former DefaultAccount=faculty",
    );
    block_the_queue(&cluster);
    (cluster.as_user(MAIL)).sbatch("-J refused --exclusive -A former");
    cluster.sacctmgr("delete user mail Account=former");
    eventually("the controller to hear of it", || {
        let is_invalid = |task: &Task| task.reason == "InvalidAccount";
        tasks(&cluster).iter().any(is_invalid)
    });
    only_the_welcome_start(&cluster, "State=UP");
}

#[test]
fn a_job_that_fits_only_the_partition_that_keeps_it_out_is_invalid() {
    let cluster = (cluster().nodes("c[1-3]").nodes("g[1-3] Gres=gpu:4"))
        .partition("main Nodes=c1 Default=YES")
        .partition("gpu Nodes=g1")
        .start();
    cluster.allocate("-p gpu --exclusive -t 60");
    cluster
        .as_user(MAIL)
        .sbatch("-p main,gpu --gres=gpu:1 -t 60");
    cluster.scontrol("update PartitionName=gpu MaxTime=10");
    settle(&cluster);
    let page = once(&cluster);
    cluster.scontrol("update PartitionName=gpu Nodes=g[1-3]");
    assert_eq!(waiting_with(&cluster, "c[1-3]"), 1);
    expect(
        &page,
        "slurm_cluster_blocked_jobs{cause=invalid} 1
         slurm_node_class_needed_nodes 0",
    );
}

#[test]
fn backfill_keeps_a_node_for_a_job_even_in_a_partition_that_refuses_its_account() {
    let cluster = accounted(
        (cluster().nodes("n[1-2]"))
            .partition("main Nodes=ALL Default=YES DefaultTime=60")
            .partition("private Nodes=n2 AllowAccounts=guests"),
        "add account outsiders
         add user mail Account=outsiders",
    );
    let resident = cluster.as_user(MAIL);
    resident.allocate("-w n1 -c8 -t 20");
    resident.allocate("-w n2 -c4 -t 30");
    resident.sbatch("-p main,private -c8 -t 30");
    settle(&cluster);
    let page = once(&cluster);
    assert_eq!(backfilled(&cluster, 1, "-c4"), 0);
    expect(
        &page,
        "slurm_partition_startable_jobs{partition=main,resource=cpu,size=4} 0",
    );
}
