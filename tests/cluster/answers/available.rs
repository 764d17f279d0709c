//! `available` is what an ordinary user is given, and the other states say why the rest is not.

use slurm_lab::{Cluster, ClusterBuilder, MAIL, Page, Release};

use super::scheduler::{cluster, granted, reserve_now, take};
use crate::expect::expect;
use crate::once;

const ONE_GPU: &str = "--gres=gpu:1 --mem=1";

fn two_gpu_nodes(partition: &str) -> ClusterBuilder {
    (cluster().nodes("g[1-2] Gres=gpu:4")).partition(&format!("main Default=YES {partition}"))
}

/// The ordinary user is granted `gpus` GPUs. The page says so, and has `rest` in another state.
#[track_caller]
fn gpus_are(cluster: &Cluster, gpus: usize, (state, rest): (&str, usize)) -> Page {
    let page = once(cluster);
    assert_eq!(granted(cluster, ONE_GPU), gpus);
    expect(
        &page,
        format!(
            "slurm_cluster_capacity{{resource=gpu,state=available}} {gpus}
             slurm_cluster_capacity{{resource=gpu,state={state}}} {rest}
             slurm_partition_capacity{{partition=main,resource=gpu,state=available}} {gpus}"
        ),
    );
    page
}

#[test]
fn a_node_whose_only_partition_is_not_up_is_unavailable() {
    let cluster = two_gpu_nodes("Nodes=g1")
        .partition("closed Nodes=g[1-2]")
        .start();
    for state in ["DOWN", "DRAIN", "INACTIVE"] {
        cluster.scontrol(format!("update PartitionName=closed State={state}"));
        assert_eq!(granted(&cluster, &format!("-p closed {ONE_GPU}")), 0);
        expect(
            &gpus_are(&cluster, 4, ("unavailable", 4)),
            "slurm_partition_capacity{partition=closed,state=available} 0
             slurm_partition_startable_jobs{partition=closed} 0",
        );
    }
}

#[test]
fn a_node_in_no_partition_is_unavailable() {
    gpus_are(&two_gpu_nodes("Nodes=g1").start(), 4, ("unavailable", 4));
}

#[test]
fn a_node_that_a_job_keeps_for_its_user_is_reserved() {
    let cluster = two_gpu_nodes("Nodes=ALL").start();
    (cluster.as_user(MAIL)).allocate("--exclusive=user --gres=gpu:1");
    gpus_are(&cluster, 4, ("reserved", 3));
}

#[test]
fn a_node_that_its_partition_keeps_for_one_user_is_reserved() {
    let cluster = two_gpu_nodes("Nodes=ALL ExclusiveUser=YES").start();
    cluster.as_user(MAIL).allocate("--gres=gpu:1");
    gpus_are(&cluster, 4, ("reserved", 3));
}

#[test]
fn a_node_that_a_job_keeps_for_its_label_is_reserved() {
    let cluster = (two_gpu_nodes("Nodes=ALL").conf("MCSPlugin=mcs/user"))
        .conf("MCSParameters=ondemand,ondemandselect")
        .start();
    (cluster.as_user(MAIL)).allocate("--exclusive=mcs --gres=gpu:1");
    gpus_are(&cluster, 4, ("reserved", 3));
}

#[test]
fn a_partition_for_root_or_for_reservations_has_nothing_available() {
    for rule in ["RootOnly=YES", "ReqResv=YES"] {
        let cluster = (two_gpu_nodes("Nodes=g1"))
            .partition(&format!("private Nodes=g2 {rule}"))
            .start();
        let page = once(&cluster);
        assert_eq!(granted(&cluster, &format!("-p private {ONE_GPU}")), 0);
        println!("{rule}");
        expect(
            &page,
            "slurm_cluster_capacity{resource=gpu,state=available} 4
             slurm_partition_capacity{partition=private,state=available} 0
             slurm_partition_startable_jobs{partition=private} 0",
        );
    }
}

#[test]
fn max_cpus_per_node_strands_the_rest_of_the_node() {
    let cluster = two_gpu_nodes("Nodes=ALL MaxCPUsPerNode=4").start();
    cluster.allocate("-c4");
    assert_eq!(granted(&cluster, "-c1"), 4);
    expect(
        &gpus_are(&cluster, 4, ("stranded", 4)),
        "slurm_cluster_capacity{resource=cpu,state=available} 4
         slurm_cluster_capacity{resource=cpu,state=stranded} 8
         slurm_partition_startable_jobs{resource=cpu,size=2} 2",
    );
}

#[test]
fn another_partition_reaches_what_max_cpus_per_node_leaves() {
    let cluster = (two_gpu_nodes("Nodes=ALL MaxCPUsPerNode=4"))
        .partition("gpu Nodes=ALL")
        .start();
    cluster.allocate("-c4");
    let page = once(&cluster);
    assert_eq!(granted(&cluster, ONE_GPU), 4);
    assert_eq!(granted(&cluster, &format!("-p gpu {ONE_GPU}")), 8);
    expect(
        &page,
        "slurm_cluster_capacity{resource=gpu,state=available} 8
         slurm_partition_capacity{partition=gpu,resource=gpu,state=available} 8
         slurm_partition_capacity{partition=main,resource=gpu,state=available} 4",
    );
}

#[test]
fn a_node_whose_cpus_take_another_job_strands_nothing() {
    let cluster = two_gpu_nodes("Nodes=ALL OverSubscribe=FORCE:2").start();
    cluster.allocate("-w g1 -c8");
    gpus_are(&cluster, 8, ("stranded", 0));
    cluster.allocate("-w g1 -c8");
    gpus_are(&cluster, 4, ("stranded", 4));
}

#[test]
fn an_exclusive_job_strands_the_memory_that_it_leaves() {
    let cluster = cluster().nodes("n1").start();
    cluster.allocate("--exclusive --mem=1000");
    let page = once(&cluster);
    assert_eq!(granted(&cluster, "--mem=1"), 0);
    expect(
        &page,
        "slurm_cluster_capacity{resource=memory,state=stranded} 15000M
         slurm_cluster_capacity{state=available} 0",
    );
}

#[test]
fn a_core_reservation_reserves_only_its_cores() {
    let cluster = cluster().nodes("n1 CPUs=128").start();
    reserve_now(&cluster, "n1", "CoreCnt=2");
    let page = once(&cluster);
    assert_eq!(granted(&cluster, "-c127"), 0);
    assert_eq!(granted(&cluster, "-c126 --mem=16000"), 1);
    expect(
        &page,
        "slurm_cluster_capacity{resource=cpu,state=reserved} 2
         slurm_cluster_capacity{resource=cpu,state=available} 126
         slurm_cluster_capacity{resource=memory,state=available} 16000M
         slurm_partition_startable_jobs{resource=cpu,size=64} 1
         slurm_partition_startable_jobs{resource=node} 0",
    );
}

#[test]
fn the_free_part_of_a_completing_node_is_unavailable() {
    let cluster = cluster().start();
    cluster.allocate("-w n1 -c2");
    let ending = cluster.allocate("-w n1 -c2");
    cluster.hold_job_ends(true);
    cluster.cancel(ending);
    cluster.wait_for_job(ending, "COMPLETING");
    let page = once(&cluster);
    assert_eq!(take(&cluster, "-c2").len(), 4);
    expect(
        &page,
        "slurm_cluster_capacity{resource=cpu,state=allocated} 2
         slurm_cluster_capacity{resource=cpu,state=unavailable} 6
         slurm_cluster_capacity{resource=cpu,state=available} 8",
    );
}

#[test]
fn a_node_takes_jobs_that_share_cpus_or_jobs_that_do_not() {
    let cluster = (cluster().nodes("n1"))
        .partition("own Nodes=n1 MaxCPUsPerNode=3 Default=YES")
        .partition("shared Nodes=n1 MaxCPUsPerNode=2 OverSubscribe=FORCE:2")
        .start();
    let page = once(&cluster);
    assert_eq!(take(&cluster, "-p own -c1").len(), 3);
    assert_eq!(granted(&cluster, "-p shared -c1"), 0);
    expect(
        &page,
        "slurm_cluster_capacity{resource=cpu,state=available} 3",
    );
}

#[test]
fn memory_needs_cpus_that_older_releases_do_not_hold_against_max_cpus_per_node() {
    let cluster = (cluster().nodes("n1"))
        .partition("main Nodes=n1 Default=YES MaxMemPerCPU=1000 MaxCPUsPerNode=4")
        .start();
    cluster.allocate("-c3 --mem=1");
    let page = once(&cluster);
    let most = if Release::installed() < Release(24, 11) {
        5000
    } else {
        1000
    };
    assert_eq!(granted(&cluster, &format!("--mem={}", most + 1)), 0);
    assert_eq!(granted(&cluster, &format!("--mem={most}")), 1);
    expect(
        &page,
        format!("slurm_cluster_capacity{{resource=memory,state=available}} {most}M"),
    );
}
