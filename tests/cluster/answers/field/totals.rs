//! Requests as people write them.

use super::{explained, text, waiting, with_gpu_files};
use crate::answers::plan::takes;
use crate::answers::scheduler::{cancel, cluster, settled, waiting_with};
use crate::expect::expect;
use crate::once;

#[test]
fn tasks_in_total() {
    let cluster = (cluster().nodes("n[1-5]"))
        .partition("main Nodes=n[1-4] Default=YES")
        .start();
    cluster.allocate("-N4 -n4 -c6");
    let job = waiting(&cluster, "-n12");
    let phrases = [
        "It needs 12 CPUs in all",
        "room for 8 of its 12 CPUs, so 4 CPUs are missing",
    ];
    explained(&cluster, job, "capacity", &phrases);
    let page = once(&cluster);
    assert!(cluster.try_allocate("-n9").is_err());
    takes(&cluster, "n[1-4]", "n[1-5]");
    expect(
        &page,
        "slurm_node_class_needed_nodes 1\nslurm_node_class_shortfall_nodes 1",
    );
}

#[test]
fn a_task_never_spans_nodes() {
    let cluster = (cluster().nodes("n[1-4]"))
        .partition("main Nodes=n[1-3] Default=YES")
        .start();
    cluster.allocate("-N3 -n3 -c3");
    let job = waiting(&cluster, "-n4 -c3");
    explained(&cluster, job, "capacity", &["room for 9 of its 12 CPUs"]);
    let page = once(&cluster);
    takes(&cluster, "n[1-3]", "n[1-4]");
    expect(&page, "slurm_node_class_needed_nodes 1");
}

#[test]
fn gpus_in_total() {
    let cluster = with_gpu_files(cluster().partition("main Nodes=g[1-3] Default=YES"), 5, "");
    cluster.allocate("-N3 --gres=gpu:3");
    let job = waiting(&cluster, "-N2 --gpus=8");
    let phrases = [
        "It needs 8 GPUs in all, on 2 nodes",
        "3 GPUs are free in all",
        "6 GPUs are missing",
    ];
    explained(&cluster, job, "capacity", &phrases);
    let page = once(&cluster);
    takes(&cluster, "g[1-4]", "g[1-5]");
    expect(&page, "slurm_node_class_needed_nodes 2");
}

#[test]
fn gpus_take_any_fragments() {
    let cluster = with_gpu_files(cluster().partition("main Nodes=g[1-3] Default=YES"), 4, "");
    cluster.allocate("-N3 --gres=gpu:2");
    for (args, phrase) in [
        ("--gpus=8", "room for 6 of its 8 GPUs"),
        ("-n7 --gpus-per-task=1", "room for 6 of its 7 CPUs"),
        ("--gpus=4 --cpus-per-gpu=4", "room for 3 of its 4 GPUs"),
        ("--gpus=5 --mem-per-gpu=8000", "room for 3 of its 5 GPUs"),
    ] {
        let job = waiting(&cluster, args);
        explained(&cluster, job, "capacity", &[phrase]);
        let page = once(&cluster);
        assert_eq!(waiting_with(&cluster, "g[1-4]"), 0, "{args}");
        expect(&page, "slurm_node_class_needed_nodes 1");
        cancel(&cluster, &[job]);
        cluster.scontrol("update PartitionName=main Nodes=g[1-3]");
    }
}

#[test]
fn a_range_of_nodes_takes_the_most_that_are_free_from_later_jobs() {
    let cluster = (cluster().nodes("n[1-6]"))
        .partition("main Nodes=n[1-3] Default=YES")
        .start();
    cluster.allocate("-N3 --exclusive");
    waiting(&cluster, "-N1-2 --exclusive");
    waiting(&cluster, "--exclusive");
    let page = once(&cluster);
    takes(&cluster, "n[1-5]", "n[1-6]");
    expect(&page, "slurm_node_class_needed_nodes 3");
}

#[test]
fn counted_constraint() {
    let cluster = (cluster()
        .nodes("a[1-2] Features=a")
        .nodes("b[1-2] Features=b"))
    .partition("main Nodes=a[1-2],b1 Default=YES")
    .start();
    cluster.allocate("-w b1 --exclusive");
    let job = waiting(&cluster, "-N2 -C[a*1&b*1]");
    explained(
        &cluster,
        job,
        "capacity",
        &["It needs 1 node with b, and among those there is room for 0"],
    );
    let page = once(&cluster);
    assert_eq!(waiting_with(&cluster, "a[1-2],b[1-2]"), 0);
    expect(
        &page,
        "slurm_node_class_needed_nodes{like=b1} 1\nslurm_node_class_needed_nodes 1",
    );
}

#[test]
fn one_component_fits() {
    let cluster = (cluster().nodes("c[1-3]").nodes("g[1-2] Gres=gpu:4"))
        .partition("cpu Nodes=c[1-2]")
        .partition("main Nodes=g1 Default=YES")
        .start();
    cluster.allocate("--gres=gpu:4");
    let job = waiting(&cluster, "-p cpu -N2 -c8 : -p main --gres=gpu:1");
    let first = explained(
        &cluster,
        format!("{job}+0"),
        "capacity",
        &["component 1 waits", "1 GPU"],
    );
    assert!(!text(&first).contains("0 s ago"), "{first}");
    explained(
        &cluster,
        format!("{job}+1"),
        "capacity",
        &["It needs 1 node with 1 GPU"],
    );
    let page = once(&cluster);
    assert_eq!(waiting_with(&cluster, "g[1-2]"), 0);
    expect(
        &page,
        "slurm_node_class_needed_nodes{like=g1} 1\nslurm_node_class_needed_nodes 1",
    );
}

#[test]
fn components_take_separate_nodes() {
    let cluster = (cluster().nodes("n[1-3]"))
        .partition("main Nodes=n[1-2] Default=YES")
        .start();
    cluster.allocate("--exclusive");
    waiting(&cluster, "-c1 : -c1");
    let page = once(&cluster);
    assert_eq!(settled(&cluster, "PENDING"), 2);
    assert_eq!(waiting_with(&cluster, "n[1-3]"), 0);
    expect(&page, "slurm_node_class_needed_nodes 1");
}
