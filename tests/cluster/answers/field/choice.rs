//! Settings and options that change which nodes Slurm chooses.

use slurm_lab::MAIL;

use super::{explained, waiting};
use crate::answers::plan::{busy, page_with_queue, takes};
use crate::answers::scheduler::{
    backfilled, cancel, cluster, cluster_with_main_scheduler, waiting_with,
};
use crate::expect::expect;
use crate::pages::dry_run::Seen::{Pending, Refused, Started};
use crate::pages::dry_run::verdicts::check;
use crate::{once, watching};

#[test]
fn contiguous_nodes_are_neighbours() {
    let cluster = cluster().nodes("n[1-6]").start();
    let blocker = cluster.allocate("-w n3 --exclusive");
    cluster.allocate("-w n6 --exclusive");
    #[rustfmt::skip]
    check(&cluster, &watching(&cluster), &[
        ("-N2 --contiguous", "starts", "n[1-2]", Started),
        ("-N3", "starts", "room", Started),
        ("-N3 --contiguous", "waits", "must be neighbours", Pending),
        ("-n16 --contiguous", "starts", "room", Started),
        ("-n17 --contiguous", "waits", "1 CPU is missing", Pending),
    ]);
    let job = waiting(&cluster, "-N3 --contiguous");
    explained(&cluster, job, "capacity", &["room for 2 of its 3 nodes"]);
    cancel(&cluster, &[blocker]);
    cluster.wait_for_job(job, "RUNNING");
}

#[test]
fn new_nodes_for_a_contiguous_job_do_not_join_a_free_one() {
    let cluster = (cluster().nodes("n[1-6]"))
        .partition("main Nodes=n[1-3] Default=YES")
        .start();
    cluster.allocate("-w n[2-3] --exclusive");
    let page = page_with_queue(&cluster, &["-N2 --contiguous"]);
    takes(&cluster, "n[1-4]", "n[1-5]");
    expect(&page, "slurm_node_class_needed_nodes 2");
}

#[test]
fn least_loaded_nodes_and_spread_jobs_ignore_the_switches() {
    let cluster = (cluster().nodes("n[1-4]"))
        .conf("TopologyPlugin=topology/tree")
        .file(
            "topology.conf",
            "SwitchName=a Nodes=n[1-2]\nSwitchName=b Nodes=n[3-4]\n",
        )
        .partition("main Nodes=ALL Default=YES")
        .partition("even Nodes=ALL LLN=YES")
        .start();
    cluster.allocate("-w n1 --exclusive");
    cluster.allocate("-w n3 --exclusive");
    let mut small = vec![cluster.allocate("-w n2 -c2")];
    #[rustfmt::skip]
    check(&cluster, &watching(&cluster), &[
        ("-N2", "waits", "connected by switches", Pending),
        ("-p even -N2", "starts", "room", Started),
        ("-p even", "starts", "on n4", Started),
    ]);
    small.push(cluster.allocate("-p even"));
    assert_eq!(cluster.job_field(small[1], "%N"), "n4");

    // No switch has two working nodes, so only a job that ignores them waits for the running ones.
    cluster.scontrol("update NodeName=n[1,3] State=DRAIN Reason=fan");
    let job = waiting(&cluster, "-N2 -c8 --spread-job");
    explained(&cluster, job, "capacity", &[]);
    cancel(&cluster, &small);
    cluster.wait_for_job(job, "RUNNING");
}

#[test]
fn on_least_loaded_nodes_small_jobs_leave_no_node_whole() {
    let builder = cluster().conf("SelectTypeParameters=CR_Core_Memory,CR_LLN");
    let cluster = busy(builder.nodes("n[1-8]"), "n1");
    let page = page_with_queue(&cluster, &["--array=1-3 -c1", "-c8"]);
    takes(&cluster, "n[1-4]", "n[1-5]");
    expect(&page, "slurm_node_class_needed_nodes 4");
}

#[test]
fn what_a_job_prefers_is_tried_first_and_in_the_place_of_its_constraint() {
    let cluster = (cluster().nodes("a1 Features=a").nodes("b1 Features=b"))
        .nodes("c1 Features=c")
        .start();
    cluster.allocate("-w c1 --exclusive");
    #[rustfmt::skip]
    check(&cluster, &watching(&cluster), &[
        ("--prefer=b", "starts", "on b1", Started),
        ("--prefer=c", "starts", "on a1", Started),
        ("-C c --prefer=b", "starts", "on b1", Started),
        ("-C c --prefer=c", "waits", "none is free", Pending),
        ("--prefer=d", "never", "--prefer", Refused),
    ]);
}

#[test]
fn a_job_that_prefers_a_node_takes_it_from_one_that_needs_it() {
    let cluster = (cluster_with_main_scheduler()
        .nodes("a1 Features=a")
        .nodes("b[1-2] Features=b"))
    .nodes("c1 Features=c")
    .partition("main Nodes=a1,b1,c1 Default=YES")
    .conf("SchedulerType=sched/builtin")
    .start();
    cluster.allocate("-w c1 --exclusive");
    let mail = cluster.as_user(MAIL);
    let first = mail.sbatch("-C c --exclusive");
    let jobs = ["--prefer=b", "-C b"].map(|args| mail.sbatch(format!("--exclusive {args}")));
    let page = once(&cluster);
    cancel(&cluster, &[first]);
    cluster.wait_for_job(jobs[0], "RUNNING");
    assert_eq!(cluster.job_field(jobs[0], "%N"), "b1");
    expect(&page, "slurm_node_class_needed_nodes{like=b1} 1");
}

#[test]
fn only_the_oldest_release_lets_an_array_wait_for_what_it_prefers() {
    let cluster = cluster().nodes("a1").nodes("b1 Features=b").start();
    cluster.allocate("-w b1 --exclusive");
    if cfg!(slurm_since = "23.02") {
        return assert_eq!(backfilled(&cluster, 2, "--prefer=b"), 2);
    }
    let array = waiting(&cluster, "--array=1-2 --prefer=b");
    explained(
        &cluster,
        array,
        "capacity",
        &["The likely cause is a --prefer"],
    );
}

#[test]
fn tasks_for_each_socket_limit_those_on_a_node() {
    let cluster = cluster().nodes("n[1-2] Sockets=2 CoresPerSocket=4").start();
    cluster.allocate("-w n2 --exclusive");
    #[rustfmt::skip]
    check(&cluster, &watching(&cluster), &[
        ("-n4 --ntasks-per-socket=2", "starts", "on n1", Started),
        ("-n5 --ntasks-per-socket=2", "waits", "1 CPU is missing", Pending),
        ("-n9 --ntasks-per-socket=2", "never", "", Refused),
    ]);
    let job = waiting(&cluster, "-n5 --ntasks-per-socket=2");
    explained(&cluster, job, "capacity", &["1 CPU is missing"]);
}

#[test]
fn cores_that_a_job_sets_aside_are_not_its_own() {
    let cluster = (cluster().nodes("s[1-2]").nodes("l[1-2] CPUs=16"))
        .conf("AllowSpecResourcesUsage=YES")
        .partition("main Nodes=s1,l1 Default=YES")
        .start();
    cluster.allocate("-w l1 --exclusive");
    let job = waiting(&cluster, "-c7 --core-spec=2");
    explained(&cluster, job, "capacity", &["1 such node"]);
    let page = once(&cluster);
    assert_eq!(waiting_with(&cluster, "s[1-2],l1"), 1);
    assert_eq!(waiting_with(&cluster, "s1,l[1-2]"), 0);
    expect(
        &page,
        "slurm_node_class_needed_nodes{like=l1} 1\nslurm_node_class_needed_nodes 1",
    );
}
