//! Switches, blocks and the binding of GPUs.

use slurm_lab::{Cluster, ClusterBuilder};

use super::{explained, waiting};
use crate::answers::scheduler::{
    cancel, cluster, cluster_with_main_scheduler, repair, waiting_with,
};
use crate::expect::expect;
use crate::once;

fn with_topology(builder: ClusterBuilder, plugin: &str, lines: &str, partition: &str) -> Cluster {
    (builder
        .conf(&format!("TopologyPlugin=topology/{plugin}"))
        .file("topology.conf", lines))
    .partition(&format!("main Nodes={partition} Default=YES"))
    .start()
}

#[test]
fn two_fabrics() {
    let builder = cluster()
        .nodes("a[1-5] Gres=gpu:8")
        .nodes("b[1-4] Gres=gpu:8");
    let switches = "SwitchName=a Nodes=a[1-5]\nSwitchName=b Nodes=b[1-4]\n";
    let cluster = with_topology(builder, "tree", switches, "a[1-4],b[1-4]");
    cluster.allocate("-w a[1-2] --gres=gpu:8");
    cluster.allocate("-w b[1-2] --gres=gpu:8");
    let job = waiting(&cluster, "-N3 --gres=gpu:8");
    explained(
        &cluster,
        job,
        "capacity",
        &[
            "4 are free",
            "best tree of switches there is room for 2 of its 3 nodes",
        ],
    );
    let page = once(&cluster);
    assert_eq!(waiting_with(&cluster, "a[1-5],b[1-4]"), 0);
    expect(
        &page,
        "slurm_node_class_needed_nodes{like=a1} 1\nslurm_node_class_needed_nodes 1",
    );
}

#[test]
fn fabric_lacks_a_drained_node() {
    let switches = "SwitchName=a Nodes=n[1-3]\nSwitchName=b Nodes=n[4-5]\n";
    let cluster = with_topology(cluster().nodes("n[1-5]"), "tree", switches, "ALL");
    cluster.scontrol("update NodeName=n2 State=DRAIN Reason=fan");
    let job = waiting(&cluster, "-N3");
    let answer = explained(
        &cluster,
        job,
        "nodes",
        &["n2 is drained (fan)", "connected by switches"],
    );
    assert_eq!(answer["waits_for"], serde_json::json!(["n2"]));
    expect(&once(&cluster), "slurm_node_class_needed_nodes 1");
    repair(&cluster, "n2");
    cluster.wait_for_job(job, "RUNNING");
}

#[test]
fn one_switch_wanted() {
    let switches =
        "SwitchName=a Nodes=n[1-3]\nSwitchName=b Nodes=n[4-6]\nSwitchName=top Switches=a,b\n";
    let cluster = with_topology(cluster().nodes("n[1-6]"), "tree", switches, "ALL");
    cluster.allocate("-w n1,n4 --exclusive");
    let job = waiting(&cluster, "-N3 --exclusive --switches=1@600");
    explained(
        &cluster,
        job,
        "capacity",
        &["at most 1 leaf switch (--switches)", "1 node is missing"],
    );
    cancel(&cluster, &[job]);
    cluster.allocate("-N3 --exclusive");
}

#[test]
fn a_node_under_no_switch_starts_no_job() {
    let cluster = with_topology(
        cluster().nodes("n[1-3]"),
        "tree",
        "SwitchName=a Nodes=n[1-2]\n",
        "ALL",
    );
    crate::answers::startable::rows_hold(&cluster, "main cpu 8 2");
}

#[cfg(slurm_since = "24.11")]
#[test]
fn a_job_lies_in_as_few_blocks_as_their_sizes_allow() {
    let block = |at: usize| format!("BlockName=b{at} Nodes=n[{}-{}]\n", 4 * at + 1, 4 * at + 4);
    let blocks = String::from_iter((0..4).map(block)) + "BlockSizes=4,8,16\n";
    let cluster = with_topology(cluster().nodes("n[1-16]"), "block", &blocks, "ALL");
    for node in [1, 5, 9, 13] {
        cluster.allocate(format!("-w n{node} --exclusive"));
    }
    let mut cases = vec![
        ("-N3", true),
        ("-N4", false),
        ("-N6", true),
        ("-N7", false),
        ("-N9", true),
        ("-N12", true),
    ];
    if cfg!(slurm_since = "25.05") {
        cases.extend([("-N4 --segment=2", true), ("-N10 --segment=2", false)]);
    }
    for (args, starts) in cases {
        // A job that has been released while its partition is down waits without having been tried.
        cluster.scontrol("update PartitionName=main State=DOWN");
        let job = cluster.sbatch(format!("--exclusive {args}"));
        cluster.scontrol("update PartitionName=main State=UP");
        crate::answers::scheduler::settle(&cluster);
        assert_eq!(
            cluster.job_state(job),
            if starts { "RUNNING" } else { "PENDING" },
            "{args}"
        );
        if !starts {
            explained(&cluster, job, "capacity", &["as few blocks"]);
        }
        cancel(&cluster, &[job]);
    }
}

#[test]
fn gpu_on_the_busy_socket() {
    let cluster = (cluster_with_main_scheduler()
        .nodes("g1 Sockets=2 CoresPerSocket=4 Gres=gpu:a:1,gpu:b:1"))
    .gres("NodeName=g1 Name=gpu Type=a File=$DEVICES/gpu0 Cores=0-3")
    .gres("NodeName=g1 Name=gpu Type=b File=$DEVICES/gpu1 Cores=4-7")
    .start();
    cluster.register("g1");
    cluster.allocate("-n1 -c4 -m block:block");
    cluster.allocate("-n1 --gres=gpu:b:1");
    let job = waiting(
        &cluster,
        "-n1 -c2 --gres=gpu:1 --gres-flags=enforce-binding",
    );
    explained(
        &cluster,
        job,
        "capacity",
        &["The likely cause is GPU binding", "only likely"],
    );
    expect(&once(&cluster), "slurm_node_class_needed_nodes 1");
    cancel(&cluster, &[job]);
    cluster.allocate("-n1 -c2 --gres=gpu:1");
}
