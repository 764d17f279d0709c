//! `needed_nodes` starts all the demand, and one node fewer than `shortfall_nodes` does not.

use slurm_lab::{Cluster, ClusterBuilder, MAIL, Page, Release};

use super::scheduler::{cluster, settle, waiting_with};
use crate::expect::expect;
use crate::once;

/// Starts a cluster whose partition has `nodes`, all of them busy. Its other nodes are spares.
pub fn busy(builder: ClusterBuilder, nodes: &str) -> Cluster {
    let partition = format!("main Nodes={nodes} Default=YES");
    let cluster = builder.partition(&partition).start();
    cluster.allocate(format!("-w {nodes} --exclusive --mem=0"));
    cluster
}

/// Submits jobs, and reads the page when the scheduler has seen them.
pub fn page_with_queue(cluster: &Cluster, jobs: &[&str]) -> Page {
    for args in jobs {
        cluster.as_user(MAIL).sbatch(*args);
    }
    settle(cluster);
    once(cluster)
}

/// Some task waits while the partition has the nodes `too_few`, and none when it has `enough`.
#[track_caller]
pub fn takes(cluster: &Cluster, too_few: &str, enough: &str) {
    assert_ne!(waiting_with(cluster, too_few), 0, "with {too_few}");
    assert_eq!(waiting_with(cluster, enough), 0, "with {enough}");
}

#[test]
fn forced_sharing_puts_several_jobs_on_a_new_node() {
    let cluster = (cluster().nodes("n[1-4]"))
        .partition("main Nodes=n[1-2] Default=YES OverSubscribe=FORCE:4")
        .start();
    let page = page_with_queue(&cluster, &["--array=1-16 -c8"]);
    takes(&cluster, "n[1-3]", "n[1-4]");
    expect(
        &page,
        "slurm_cluster_blocked_jobs{cause=capacity} 8
         slurm_node_class_shortfall_nodes 2
         slurm_node_class_needed_nodes{like=n1} 2",
    );
}

#[test]
fn free_room_is_used_first() {
    let cluster = (cluster().nodes("n[1-5]"))
        .partition("main Nodes=n[1-3] Default=YES")
        .start();
    cluster.allocate("-w n[1-2] --exclusive");
    let page = page_with_queue(&cluster, &["-N3 --exclusive"]);
    takes(&cluster, "n[1-4]", "n[1-5]");
    expect(
        &page,
        "slurm_node_class_shortfall_nodes 2
         slurm_node_class_needed_nodes{like=n1} 2",
    );
}

#[test]
fn each_task_is_in_one_row_of_the_plan() {
    let builder = (cluster().nodes("c[1-4] Weight=1")).nodes("g[1-3] Gres=gpu:4 Weight=2");
    let cluster = busy(builder, "c1,g1");
    let page = page_with_queue(
        &cluster,
        &["--array=1-4 -c4 --gres=gpu:2", "--array=1-3 -c8"],
    );
    takes(&cluster, "c[1-3],g[1-3]", "c[1-4],g[1-3]");
    expect(
        &page,
        "slurm_node_class_needed_nodes{node_class=8c-15g,like=c1} 3
         slurm_node_class_needed_nodes{node_class=8c-15g-4xgpu,like=g1} 2
         slurm_node_class_needed_nodes 5",
    );
}

#[test]
fn the_plan_names_a_node_with_the_wanted_feature() {
    let builder = (cluster().nodes("a[1-3] Features=old")).nodes("b[1-3] Features=new");
    let cluster = busy(builder, "a1,b1");
    let page = page_with_queue(&cluster, &["--array=1-2 -c8 -C new"]);
    takes(&cluster, "a[1-3],b[1-2]", "a[1-3],b[1-3]");
    expect(
        &page,
        "slurm_node_class_needed_nodes{like=b1} 2
         slurm_node_class_needed_nodes 2",
    );
}

#[test]
fn free_room_that_a_job_excludes_does_not_count() {
    let cluster = (cluster().nodes("n[1-4]"))
        .partition("main Nodes=n[1-2] Default=YES")
        .start();
    cluster.allocate("-w n1 -c8");
    let page = page_with_queue(&cluster, &["--array=1-2 -c8 --exclude=n2"]);
    takes(&cluster, "n[1-3]", "n[1-4]");
    expect(&page, "slurm_node_class_needed_nodes 2");
}

#[test]
fn a_new_node_has_its_partitions_rules() {
    let cluster = (cluster().nodes("n[1-4]"))
        .partition("main Nodes=n1 Default=YES MaxCPUsPerNode=4")
        .start();
    let page = page_with_queue(&cluster, &["--array=1-8 -c2"]);
    takes(&cluster, "n[1-3]", "n[1-4]");
    expect(&page, "slurm_node_class_needed_nodes 3");
}

#[test]
fn a_counted_constraint_asks_each_class_for_its_own_count() {
    let builder = (cluster().nodes("a[1-2] Features=a")).nodes("b[1-2] CPUs=16 Features=b");
    let cluster = busy(builder, "a1,b1");
    let page = page_with_queue(&cluster, &["-N2 -C [a*1&b*1]"]);
    takes(&cluster, "a[1-2],b1", "a[1-2],b[1-2]");
    expect(
        &page,
        "slurm_node_class_shortfall_nodes{node_class=8c-15g} 1
         slurm_node_class_shortfall_nodes{node_class=16c-15g} 1
         slurm_node_class_needed_nodes{like=a1} 1
         slurm_node_class_needed_nodes{like=b1} 1",
    );
}

#[test]
fn gres_that_is_not_consumed_fills_no_node() {
    let builder =
        (cluster().conf("GresTypes=lustre")).nodes("n[1-2] CPUs=64 Gres=lustre:no_consume:1");
    let cluster = busy(builder, "n1");
    let page = page_with_queue(&cluster, &["--array=1-64 --gres=lustre:1"]);
    assert_eq!(waiting_with(&cluster, "n[1-2]"), 0);
    expect(
        &page,
        "slurm_node_class_shortfall_nodes 1
         slurm_node_class_needed_nodes 1",
    );
}

/// Slurm 22.05 hides sleeping cloud nodes from everyone, unless `PrivateData=cloud` is set.
#[test]
fn room_that_is_hidden_is_not_taken_for_none() {
    let cluster = (cluster().nodes("c[1-4] Gres=gpu:t4:1 State=CLOUD"))
        .partition("main Nodes=c[1-3] Default=YES")
        .start();
    cluster.allocate("-w c1 --gres=gpu:1");
    cluster.scontrol("update NodeName=c3 State=DRAIN Reason=quota");
    let page = page_with_queue(&cluster, &["-N2 --gres=gpu:1"]);
    assert_eq!(waiting_with(&cluster, "c[1-4]"), 0);
    let shortfall = page.value("slurm_node_class_shortfall_nodes", &[]);
    if Release::installed() < Release(23, 2) {
        assert!(shortfall.is_none_or(|nodes| nodes <= 1.0), "{shortfall:?}");
    } else {
        assert_eq!(shortfall, Some(1.0));
    }
}

#[test]
fn cpus_for_each_task_beat_a_partitions_cpus_for_each_gpu() {
    let cluster = (cluster().nodes("g[1-2] Gres=gpu:4"))
        .partition("main Nodes=g1 Default=YES DefCpuPerGPU=4")
        .partition("other Nodes=g1 DefCpuPerGPU=3")
        .start();
    cluster.allocate("--exclusive");
    let page = page_with_queue(&cluster, &["-p main,other -c1 --gres=gpu:1"; 4]);
    takes(&cluster, "g1", "g[1-2]");
    expect(&page, "slurm_node_class_needed_nodes 1");
}

#[test]
fn a_job_that_takes_all_memory_is_one_node_short_of_each_class() {
    let builder = (cluster().nodes("a1 RealMemory=64000")).nodes("b[1-3] RealMemory=8000");
    let cluster = busy(builder, "a1,b1");
    let page = page_with_queue(&cluster, &["--array=1-2 --mem=0"]);
    takes(&cluster, "a1,b[1-2]", "a1,b[1-3]");
    expect(
        &page,
        "slurm_node_class_shortfall_nodes{node_class=8c-7g} 2
         slurm_node_class_shortfall_nodes{node_class=8c-62g} 2",
    );
}

#[test]
fn in_older_releases_a_job_that_keeps_its_node_needs_one_within_max_cpus_per_node() {
    let builder =
        (cluster().nodes("a[1-2] CPUs=8 Weight=1")).nodes("g[1-2] CPUs=4 Gres=gpu:1 Weight=2");
    let cluster = busy(builder, "a1,g1");
    cluster.scontrol("update PartitionName=main MaxCPUsPerNode=4");
    let page = page_with_queue(&cluster, &["-c2 --exclusive=user"]);
    let like = if Release::installed() < Release(24, 5) {
        takes(&cluster, "a[1-2],g1", "a[1-2],g[1-2]");
        "g1"
    } else {
        takes(&cluster, "a1,g1", "a[1-2],g1");
        "a1"
    };
    expect(
        &page,
        format!("slurm_node_class_needed_nodes{{like={like}}} 1"),
    );
}

#[test]
fn a_partition_that_keeps_nodes_for_one_user_may_cap_their_cpus() {
    let cluster = (cluster().nodes("n[1-3]"))
        .partition("main Nodes=n1 Default=YES MaxCPUsPerNode=4 ExclusiveUser=YES")
        .start();
    let page = page_with_queue(&cluster, &["--array=1-3 -c4"]);
    takes(&cluster, "n[1-2]", "n[1-3]");
    expect(&page, "slurm_node_class_needed_nodes 2");
}

#[test]
fn all_memory_needs_the_cpus_that_each_partitions_maximum_asks() {
    let cluster = (cluster().nodes("a[1-2] CPUs=4 Weight=1"))
        .nodes("b[1-2] CPUs=8 Weight=2")
        .partition("main Nodes=a1,b1 Default=YES MaxMemPerCPU=3000")
        .partition("other Nodes=a1,b1 MaxMemPerCPU=2500")
        .start();
    cluster.allocate("-w a1,b1 --exclusive");
    let page = page_with_queue(&cluster, &["-p main,other --mem=0"]);
    cluster.scontrol("update PartitionName=other Nodes=a[1-2],b1");
    assert_eq!(waiting_with(&cluster, "a[1-2],b1"), 1);
    cluster.scontrol("update PartitionName=other Nodes=a[1-2],b[1-2]");
    assert_eq!(waiting_with(&cluster, "a[1-2],b[1-2]"), 0);
    expect(&page, "slurm_node_class_needed_nodes{like=b1} 1");
}
