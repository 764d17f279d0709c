//! No user's jobs can make the analysis grow without a bound.

use std::fs;

use slurm_lab::{Cluster, Exporter, MAIL, NOBODY};

use crate::expect::{expect, settles, sum};
use crate::exporter;
use crate::pages::api;

fn capped(cluster: &Cluster) -> Exporter {
    exporter(cluster).under("prlimit --data=1073741824").start()
}

fn peak_mib(exporter: &Exporter) -> u64 {
    let status = fs::read_to_string(format!("/proc/{}/status", exporter.pid())).unwrap();
    let peak = status
        .lines()
        .find_map(|line| line.strip_prefix("VmHWM:"))
        .unwrap();
    peak.trim().trim_end_matches(" kB").parse::<u64>().unwrap() / 1024
}

/// Gives each task of a held array a record and an amount of memory of its own, and releases them.
/// The schedulers are off, since they would take minutes over such jobs.
fn queue_distinct(cluster: &Cluster, args: &str, count: usize, step: usize) -> slurm_lab::JobId {
    let array = cluster
        .as_user(NOBODY)
        .hold(format!("--array=1-{count} {args}"));
    let updates = (1..=count).map(|task| {
        format!(
            "update JobId={array}_{task} MinMemoryNode={}\n",
            task * step
        )
    });
    cluster.run_lines("scontrol", &String::from_iter(updates));
    cluster.scontrol(format!("release {array}"));
    array
}

const NO_SCHEDULING: &str =
    "SchedulerParameters=defer,sched_interval=-1,bf_interval=-1\nMaxArraySize=20000";

#[test]
fn jobs_with_long_constraints_keep_slurms_reason_and_spare_other_users() {
    let mut builder = (Cluster::builder().nodes("n[0001-2000] Features=a")).conf(NO_SCHEDULING);
    let partitions = Vec::from_iter((0..10).map(|number| format!("p{number}")));
    for name in &partitions {
        builder = builder.partition(&format!("{name} Nodes=ALL Default=YES"));
    }
    let cluster = builder.start();
    let args = format!(
        "-N2 -xn0001 -p{} -C[{}]",
        partitions.join(","),
        ["a"; 510].join("|")
    );
    let array = queue_distinct(&cluster, &args, 2200, 1);
    let other = cluster.as_user(MAIL).sbatch("-N2");

    let exporter = capped(&cluster);
    let page = settles(
        &exporter,
        "slurm_cluster_blocked_jobs 2201\nslurm_node_class_needed_nodes 0",
    );
    let unanalysed = sum(&page, "slurm_cluster_unanalysed_jobs").unwrap();
    assert!((1500.0..2200.0).contains(&unanalysed), "{unanalysed}");
    expect(
        &page,
        format!(
            "slurm_node_class_blocked_resource{{node_class=unknown,resource=node}} {}",
            2.0 * unanalysed
        ),
    );
    let explanation =
        |id: String| api(&exporter, &format!("jobs/{id}")).1["explanation"].to_string();
    let ends = [1, 2199].map(|task| explanation(format!("{array}_{task}")));
    assert!(
        ends.iter().any(|text| text.contains("is not analysed")),
        "{ends:?}"
    );
    assert!(explanation(other.to_string()).contains("there is room for it"));
    assert!(peak_mib(&exporter) < 200, "{} MiB", peak_mib(&exporter));
}

#[test]
fn only_so_many_of_a_users_requests_may_each_take_a_look_at_every_node() {
    let cluster = Cluster::builder()
        .nodes("n[1-2]")
        .conf(NO_SCHEDULING)
        .start();
    queue_distinct(&cluster, "-N2 --contiguous", 1100, 1);
    // 999 of them are all the work that one user may cause.
    settles(&capped(&cluster), "slurm_cluster_unanalysed_jobs 101");
}

#[test]
fn each_of_many_sizes_of_memory_is_a_class_with_its_own_demand() {
    let mut builder = Cluster::builder().conf(NO_SCHEDULING);
    for gib in 1..=200 {
        builder = builder.nodes(&format!("n{gib} RealMemory={}", gib * 1024));
    }
    let cluster = builder.start();
    queue_distinct(&cluster, "--exclusive", 1000, 200);
    // Class N could serve the jobs of up to N GiB.
    settles(
        &capped(&cluster),
        "slurm_cluster_unanalysed_jobs 0
         slurm_node_class_blocked_resource{node_class=8c-1g,resource=node} 5
         slurm_node_class_blocked_resource{node_class=8c-100g,resource=node} 512
         slurm_node_class_blocked_resource{node_class=8c-200g,resource=node} 1000",
    );
}
