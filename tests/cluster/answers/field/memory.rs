//! A default of no memory.

use slurm_lab::{Cluster, MAIL};

use crate::answers::plan::takes;
use crate::answers::scheduler::{cluster, settled};
use crate::answers::startable::rows_hold;
use crate::expect::expect;
use crate::once;

fn with_default(setting: &str) -> Cluster {
    (cluster().nodes("g[1-4] CPUs=16 Gres=gpu:4"))
        .partition(&format!("main Nodes=g[1-2] Default=YES {setting}"))
        .start()
}

#[test]
fn zero_default_memory() {
    rows_hold(&with_default("DefMemPerCPU=0"), "main gpu 1 8");
}

#[test]
fn zero_default_memory_under_a_default_of_the_cluster() {
    let cluster = with_default("DefMemPerCPU=0");
    cluster.reconfigure(|config| _ = config.set("DefMemPerCPU=8000"));
    let jobs = if cfg!(slurm_since = "25.05") { 4 } else { 8 };
    rows_hold(&cluster, &format!("main gpu 1 {jobs}"));
}

#[test]
fn zero_default_memory_plan() {
    let cluster = with_default("DefMemPerCPU=0");
    cluster.as_user(MAIL).sbatch("--array=1-16 --gres=gpu:1");
    assert_eq!(settled(&cluster, "PENDING"), 8);
    let page = once(&cluster);
    takes(&cluster, "g[1-3]", "g[1-4]");
    // Newer releases give each of the eight the cluster's default.
    let mib = if cfg!(slurm_since = "25.05") { 800 } else { 0 };
    expect(
        &page,
        format!(
            "slurm_node_class_needed_nodes 2
         slurm_node_class_shortfall_nodes 2
         slurm_cluster_queue_resource{{state=pending,resource=memory}} {}",
            mib << 20
        ),
    );
}
