//! Nodes do not help the tasks that a limit or a licence would stop.

use slurm_lab::{Cluster, ClusterBuilder, MAIL, Page};

use super::plan::{page_with_queue, takes};
use super::scheduler::{
    ORDINARY_USER, cancel, cluster, running, settle, settled, tasks, user, waiting_with,
};
use super::startable::rows_hold;
use crate::expect::{expect, mismatches};
use crate::once;

/// Makes a cluster enforce limits. slurmdbd is spared the records of jobs, which limits do not need.
pub fn enforcing(builder: ClusterBuilder) -> ClusterBuilder {
    builder.gpu_accounting(&[]).conf(
        "AccountingStorageEnforce=limits,qos,nojobs
         PriorityType=priority/basic",
    )
}

/// A cluster that enforces limits, with the ordinary user in the account `guests`, after these changes.
pub fn accounted(builder: ClusterBuilder, changes: &str) -> Cluster {
    let cluster = enforcing(builder).start();
    let guests = format!("add account guests\nadd user {ORDINARY_USER} Account=guests");
    cluster.run_lines("sacctmgr", &format!("{guests}\n{changes}"));
    // A controller that starts has every change, while one that runs learns of them later.
    cluster.restart_clean();
    cluster
}

/// Queues a job behind two busy nodes, and reads the page. Then the partition grows by twelve
/// nodes, on which `started` tasks start. Leaves the cluster as it was.
#[track_caller]
fn page_before_growth(cluster: &Cluster, args: &str, started: usize) -> Page {
    let job = cluster.as_user(MAIL).sbatch(format!("-J queued {args}"));
    settle(cluster);
    let page = once(cluster);
    waiting_with(cluster, "n[1-14]");
    assert_eq!(running(&tasks(cluster), "queued"), started, "{args}");
    cancel(cluster, &[job]);
    cluster.scontrol("update PartitionName=main Nodes=n[1-2]");
    page
}

fn two_nodes_and_spares() -> ClusterBuilder {
    (cluster().nodes("n[1-14]")).partition("main Nodes=n[1-2] Default=YES")
}

/// The figures for `all` tasks that each fill a node, of which `cause` lets `started` start.
fn only_some_need_nodes(started: usize, all: usize, cause: &str) -> String {
    format!(
        "slurm_cluster_blocked_jobs{{cause=capacity}} {started}
         slurm_cluster_blocked_jobs{{cause={cause}}} {}
         slurm_node_class_shortfall_nodes {started}
         slurm_node_class_needed_nodes{{like=n1}} {started}",
        all - started
    )
}

#[test]
fn demand_ends_where_an_association_or_qos_limit_would_stop_it() {
    let cluster = accounted(
        two_nodes_and_spares(),
        "add qos two_jobs MaxJobsPerUser=2
         add account small GrpTRES=cpu=24
         add account faculty GrpTRES=node=4
         add account institute Parent=faculty
         add user mail Account=guests,small,institute DefaultAccount=guests QOS=normal,two_jobs",
    );
    user(&cluster, ORDINARY_USER).allocate("-N2 --exclusive");
    let mut wrong = Vec::new();
    for (args, started) in [
        ("--qos=two_jobs --exclusive", 2),
        ("-A small -c8", 3),
        ("-A institute -c8", 4),
    ] {
        let page = page_before_growth(&cluster, &format!("--array=1-12 {args}"), started);
        wrong.extend(mismatches(
            &page,
            &only_some_need_nodes(started, 12, "limit"),
        ));
    }
    assert!(wrong.is_empty(), "{wrong:#?}");
}

#[test]
fn a_partitions_qos_limits_the_ordinary_user_too() {
    let cluster = accounted(
        cluster().nodes("g[1-2] Gres=gpu:4"),
        "add qos pool GrpTRES=gres/gpu=5
         add qos each MaxTRESPerUser=cpu=6 MaxJobsPerUser=4
         add qos narrow MaxTRESPerJob=gres/gpu=2
         add user mail Account=guests",
    );
    for name in ["pool", "each", "narrow"] {
        cluster.scontrol(format!("create PartitionName={name} Nodes=ALL QOS={name}"));
    }
    cluster.as_user(MAIL).allocate("-p pool --gres=gpu:2");
    rows_hold(
        &cluster,
        "pool gpu 1 3
         pool gpu 4 0
         each cpu 1 4
         each cpu 2 3
         narrow gpu 2 3
         narrow gpu 4 0",
    );
}

#[test]
fn demand_ends_where_the_licences_would_run_out() {
    let cluster = two_nodes_and_spares().conf("Licenses=solver:1").start();
    cluster.allocate("-N2 --exclusive");
    expect(
        &page_before_growth(&cluster, "--array=1-10 -c8 -L solver", 1),
        only_some_need_nodes(1, 10, "license"),
    );
}

#[test]
fn demand_ends_at_an_arrays_throttle() {
    let cluster = two_nodes_and_spares().start();
    cluster.allocate("-N2 --exclusive");
    expect(
        &page_before_growth(&cluster, "--array=1-10%3 -c8", 3),
        only_some_need_nodes(3, 10, "limit"),
    );
}

#[test]
fn a_limit_in_one_of_a_jobs_partitions_leaves_it_the_others() {
    let cluster = accounted(
        (cluster().nodes("c[1-3] Weight=1"))
            .nodes("g[1-3] Gres=gpu:4 Weight=2")
            .partition("narrow Nodes=c1 Default=YES")
            .partition("wide Nodes=g1"),
        "add qos narrow MaxTRESPerJob=cpu=2
         add user mail Account=guests",
    );
    cluster.scontrol("update PartitionName=narrow QOS=narrow");
    user(&cluster, ORDINARY_USER).allocate("-p wide --exclusive");
    let mut wrong = Vec::new();
    // The partition that Slurm tries last leaves its reason on the job.
    for (narrow_tier, wide_tier) in [(2, 1), (1, 2)] {
        for (name, nodes, tier) in [("narrow", "c1", narrow_tier), ("wide", "g1", wide_tier)] {
            cluster.scontrol(format!(
                "update PartitionName={name} Nodes={nodes} PriorityTier={tier}"
            ));
        }
        let submit = |_| cluster.as_user(MAIL).sbatch("-p narrow,wide -c8");
        let jobs = [1, 2].map(submit);
        settle(&cluster);
        wrong.extend(mismatches(
            &once(&cluster),
            "slurm_cluster_blocked_jobs{cause=capacity} 2
             slurm_node_class_needed_nodes 2
             slurm_node_class_needed_nodes{like=g1} 2",
        ));
        cluster.scontrol("update PartitionName=narrow Nodes=c[1-3]");
        assert_eq!(settled(&cluster, "PENDING"), 2);
        cluster.scontrol("update PartitionName=wide Nodes=g[1-3]");
        assert_eq!(settled(&cluster, "PENDING"), 0);
        cancel(&cluster, &jobs);
    }
    assert!(wrong.is_empty(), "{wrong:#?}");
}

#[test]
fn a_limit_on_nodes_counts_each_node_once() {
    let cluster = accounted(
        cluster().nodes("n[1-4]"),
        "add qos pool GrpTRES=node=2
         add user mail Account=guests",
    );
    cluster.scontrol("create PartitionName=pool Nodes=ALL QOS=pool");
    cluster.as_user(MAIL).allocate("-p pool -c2");
    rows_hold(&cluster, "pool cpu 2 7\npool node 1 1");
}

#[test]
fn a_job_that_exceeds_a_limit_only_on_a_large_node_needs_a_small_one() {
    let cluster = accounted(
        (cluster().nodes("a[1-2] CPUs=4 Weight=1"))
            .nodes("b1 CPUs=8 Weight=2")
            .partition("main Nodes=a1,b1 Default=YES"),
        "add account small GrpTRES=cpu=6
         add user mail Account=small",
    );
    user(&cluster, ORDINARY_USER).allocate("-w a1 --exclusive");
    let page = page_with_queue(&cluster, &["--exclusive"]);
    takes(&cluster, "a1,b1", "a[1-2],b1");
    expect(
        &page,
        "slurm_cluster_blocked_jobs{cause=capacity} 1
         slurm_node_class_needed_nodes{like=a1} 1
         slurm_node_class_needed_nodes 1",
    );
}

#[test]
fn a_job_that_takes_all_memory_is_charged_for_that_of_its_node() {
    let cluster = accounted(
        two_nodes_and_spares(),
        "add account small GrpTRES=mem=50000
         add user mail Account=small",
    );
    user(&cluster, ORDINARY_USER).allocate("-N2 --exclusive");
    expect(
        &page_before_growth(&cluster, "--array=1-12 --mem=0", 3),
        only_some_need_nodes(3, 12, "limit"),
    );
}

#[test]
fn tasks_beyond_the_limit_of_one_partition_need_the_nodes_of_the_other() {
    let cluster = accounted(
        (cluster().nodes("c[1-4] Weight=1"))
            .nodes("g[1-3] Gres=gpu:4 Weight=2")
            .partition("narrow Nodes=c1 PriorityTier=2")
            .partition("main Nodes=g1 Default=YES"),
        "add qos narrow MaxJobsPerUser=1
         add user mail Account=guests",
    );
    cluster.scontrol("update PartitionName=narrow QOS=narrow");
    for partition in ["narrow", "main"] {
        user(&cluster, ORDINARY_USER).allocate(format!("-p {partition} --exclusive"));
    }
    let page = page_with_queue(&cluster, &["-p narrow,main -c8"; 3]);
    cluster.scontrol("update PartitionName=narrow Nodes=c[1-4]");
    assert_eq!(settled(&cluster, "PENDING"), 2);
    takes(&cluster, "g[1-2]", "g[1-3]");
    expect(
        &page,
        "slurm_node_class_needed_nodes{like=c1} 1
         slurm_node_class_needed_nodes{like=g1} 2",
    );
}

#[test]
fn the_ordinary_user_is_charged_for_idle_cpus_before_shared_ones() {
    let cluster = accounted(
        (cluster().nodes("a1 CPUs=2")).nodes("b1 CoresPerSocket=2 ThreadsPerCore=2"),
        "add qos each MaxTRESPerUser=cpu=6",
    );
    cluster.scontrol("create PartitionName=each Nodes=ALL QOS=each OverSubscribe=FORCE:3");
    rows_hold(&cluster, "each cpu 1 4");
}

#[test]
fn a_job_whose_memory_goes_by_its_gpus_is_not_held_to_all_the_memory_of_a_node() {
    let cluster = accounted(
        (cluster().without("DefMemPerCPU"))
            .nodes("g[1-2] Gres=gpu:4")
            .partition("main Nodes=g1 Default=YES DefMemPerGPU=700"),
        "add account small MaxTRES=mem=12000
         add user mail Account=small",
    );
    user(&cluster, ORDINARY_USER).allocate("--exclusive --mem=1");
    let page = page_with_queue(&cluster, &["--gres=gpu:3"]);
    takes(&cluster, "g1", "g[1-2]");
    expect(
        &page,
        "slurm_cluster_blocked_jobs{cause=capacity} 1
         slurm_node_class_blocked_resource{resource=memory} 2100M
         slurm_node_class_needed_nodes 1",
    );
}
