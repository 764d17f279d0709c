//! So many ordinary jobs start, and one more does not.

use slurm_lab::{Cluster, MAIL, Page, Release};

use super::scheduler::{backfilled, cluster, granted, maintenance_in_ten_minutes, settle};
use crate::expect::expect;
use crate::once;

/// The arguments of the job that a row of `slurm_partition_startable_jobs` is about.
pub fn job_of_row(partition: &str, resource: &str, model: &str, size: &str) -> String {
    let request = match (resource, model) {
        ("gpu", "") => format!("--gres=gpu:{size}"),
        ("gpu", _) => format!("--gres=gpu:{model}:{size}"),
        ("cpu", _) => format!("-c{size}"),
        ("node", _) => "--exclusive".to_owned(),
        _ => panic!("no job asks for {resource}"),
    };
    format!("-p {partition} {request}")
}

/// Tries rows such as `main gpu:a100 2 3`: the partition, the resource with its model, the size,
/// and how many such jobs start. Returns the page, which has those rows.
#[track_caller]
pub fn rows_hold(cluster: &Cluster, rows: &str) -> Page {
    let page = once(cluster);
    let mut lines = String::new();
    for row in rows.lines() {
        let words: Vec<_> = row.split_whitespace().collect();
        let [partition, kind, size, jobs] = words[..] else {
            panic!("a row has four words: {row}");
        };
        let (resource, model) = kind.split_once(':').unwrap_or((kind, ""));
        let started = granted(cluster, &job_of_row(partition, resource, model, size));
        assert_eq!(started.to_string(), jobs, "the scheduler, for {row}");
        let labels = format!("partition={partition},resource={resource},model={model},size={size}");
        lines += &format!("slurm_partition_startable_jobs{{{labels}}} {jobs}\n");
    }
    expect(&page, lines);
    page
}

#[test]
fn there_is_a_row_for_each_model_and_size() {
    let cluster = (cluster().nodes("a1 CPUs=12 Gres=gpu:a100:6"))
        .nodes("b1 CPUs=12 Gres=gpu:a100:1,gpu:t4:2")
        .start();
    cluster.allocate("-w a1 -c3 --gres=gpu:1");
    let page = rows_hold(
        &cluster,
        "main gpu 2 3
         main gpu 6 0
         main gpu:a100 1 6
         main gpu:a100 4 1
         main gpu:t4 2 1
         main cpu 4 5
         main cpu 12 1
         main node 1 1",
    );
    let sizes = |resource, model| {
        let labels = [("resource", resource), ("model", model)];
        let rows = page.sum_by("size", "slurm_partition_startable_jobs", &labels);
        rows.into_keys().collect::<Vec<_>>()
    };
    assert_eq!(sizes("gpu", ""), ["1", "2", "4", "6"]);
    assert_eq!(sizes("gpu", "t4"), ["1", "2"]);
    assert_eq!(sizes("cpu", ""), ["1", "12", "2", "4", "8"]);
}

#[test]
fn a_node_with_one_mib_free_starts_no_ordinary_job() {
    let cluster = cluster().nodes("g[1-2] Gres=gpu:4").start();
    cluster.allocate("--mem=15999");
    assert_eq!(granted(&cluster, "--gres=gpu:4 --mem=1"), 2);
    expect(
        &rows_hold(&cluster, "main gpu 1 4"),
        "slurm_cluster_capacity{resource=gpu,state=available} 8",
    );
}

#[test]
fn a_job_gets_its_partitions_defaults_and_maximums() {
    let cluster = (cluster().nodes("g1 Gres=gpu:4"))
        .partition("per_cpu Nodes=g1 DefMemPerCPU=5000")
        .partition("per_node Nodes=g1 DefMemPerNode=6000")
        .partition("per_gpu Nodes=g1 DefMemPerGPU=7000")
        .partition("cpus_per_gpu Nodes=g1 DefCpuPerGPU=3")
        .partition("capped Nodes=g1 DefMemPerCPU=1000 MaxMemPerNode=3000")
        .partition("few_cpus Nodes=g1 MaxCPUsPerNode=3")
        .start();
    rows_hold(
        &cluster,
        "per_cpu cpu 1 3
         per_cpu cpu 4 0
         per_cpu node 1 0
         per_node cpu 1 2
         per_node node 1 1
         per_gpu gpu 1 2
         per_gpu gpu 4 0
         cpus_per_gpu gpu 1 2
         cpus_per_gpu gpu 4 0
         capped cpu 2 4
         few_cpus gpu 1 3
         few_cpus cpu 4 0",
    );
}

#[test]
fn without_a_default_a_job_takes_all_the_memory_of_its_node() {
    let cluster = cluster().without("DefMemPerCPU").start();
    cluster.allocate("--mem=1");
    rows_hold(&cluster, "main cpu 1 1");
}

#[test]
fn a_job_takes_whole_cores() {
    let cluster = (cluster().nodes("g1 CoresPerSocket=3 ThreadsPerCore=2 Gres=gpu:4")).start();
    rows_hold(
        &cluster,
        "main cpu 1 3
         main cpu 2 3
         main cpu 4 1
         main gpu 1 3",
    );
}

#[test]
fn a_partition_shares_or_keeps_its_nodes() {
    let cluster = (cluster().nodes("g[1-2] CPUs=4 Gres=gpu:4"))
        .partition("whole Nodes=ALL OverSubscribe=EXCLUSIVE")
        .partition("forced Nodes=ALL OverSubscribe=FORCE:3")
        .partition("offered Nodes=ALL OverSubscribe=YES:3")
        .start();
    cluster.as_user(MAIL).allocate("-p forced -c2");
    rows_hold(
        &cluster,
        "whole gpu 1 1
         whole cpu 1 1
         forced cpu 4 5
         forced gpu 1 8
         offered cpu 4 1",
    );
}

#[test]
fn a_reservation_to_come_takes_a_node_from_jobs_that_would_run_into_it() {
    let cluster = (cluster().nodes("g[1-2] Gres=gpu:4"))
        .partition("hour Nodes=ALL DefaultTime=60")
        .partition("quick Nodes=ALL DefaultTime=5")
        .partition("brief Nodes=ALL MaxTime=5")
        .partition("endless Nodes=ALL")
        .start();
    maintenance_in_ten_minutes(&cluster, "g1");
    let page = rows_hold(
        &cluster,
        "hour gpu 1 4
         quick gpu 1 8
         brief gpu 1 8
         endless gpu 1 4",
    );
    expect(
        &page,
        "slurm_cluster_capacity{resource=gpu,state=available} 8",
    );

    cluster
        .scontrol("create Reservation=course StartTime=now+3hours Duration=60 Users=mail Nodes=g2");
    rows_hold(&cluster, "hour node 1 1\nendless node 1 0");
}

#[test]
fn a_planned_start_takes_a_node_from_jobs_that_would_delay_it() {
    let cluster = (cluster().nodes("n[1-3]"))
        .partition("hour Nodes=ALL DefaultTime=60 Default=YES")
        .partition("quick Nodes=ALL DefaultTime=10")
        .start();
    let resident = cluster.as_user(MAIL);
    resident.allocate("-w n1 -c4 -t 30");
    resident.sbatch("-w n[1-2] --exclusive -t 30");
    settle(&cluster);
    let page = once(&cluster);
    assert_eq!(backfilled(&cluster, 6, "-p hour -c4"), 2);
    assert_eq!(backfilled(&cluster, 6, "-p quick -c4"), 5);
    expect(
        &page,
        "slurm_partition_startable_jobs{partition=hour,resource=cpu,size=4} 2
         slurm_partition_startable_jobs{partition=quick,resource=cpu,size=4} 5
         slurm_cluster_capacity{resource=cpu,state=available} 20",
    );
}

#[test]
fn a_job_that_names_only_some_of_its_nodes_keeps_the_others_too() {
    let cluster = (cluster().nodes("n[1-2]"))
        .partition("main Nodes=ALL DefaultTime=60 Default=YES")
        .start();
    let resident = cluster.as_user(MAIL);
    resident.allocate("-w n1 -c4 -t 30");
    resident.sbatch("-w n1 -N2 --exclusive -t 30");
    settle(&cluster);
    let page = once(&cluster);
    assert_eq!(backfilled(&cluster, 3, "-c4"), 0);
    expect(
        &page,
        "slurm_partition_startable_jobs{resource=cpu,size=4} 0",
    );
}

#[test]
fn a_job_in_two_partitions_has_a_planned_start_in_each() {
    let cluster = (cluster().nodes("n[1-2]"))
        .partition("first Nodes=n1 DefaultTime=60 Default=YES")
        .partition("second Nodes=n2 DefaultTime=60")
        .start();
    let resident = cluster.as_user(MAIL);
    resident.allocate("-p first -c4 -t 20");
    resident.allocate("-p second -c4 -t 30");
    resident.sbatch("-p first,second -c8 -t 30");
    settle(&cluster);
    let page = once(&cluster);
    for partition in ["first", "second"] {
        let args = format!("-p {partition} -c4");
        assert_eq!(backfilled(&cluster, 1, &args), 0, "{partition}");
    }
    expect(
        &page,
        "slurm_partition_startable_jobs{resource=cpu,size=4} 0",
    );
}

#[test]
fn a_suspended_job_still_keeps_its_node_for_its_user() {
    let cluster = (cluster().partition("main Nodes=ALL Default=YES ExclusiveUser=YES")).start();
    let job = cluster.as_user(MAIL).allocate("-c2");
    cluster.scontrol(format!("suspend {job}"));
    rows_hold(&cluster, "main cpu 4 2");
}

#[test]
fn one_node_of_a_partition_decides_whether_a_whole_node_is_within_max_mem_per_node() {
    let cluster = (cluster().nodes("a1 CPUs=4").nodes("b1 CPUs=8"))
        .partition("both Nodes=a1,b1 DefMemPerCPU=1000 MaxMemPerNode=6000")
        .partition("large Nodes=b1 DefMemPerCPU=1000 MaxMemPerNode=6000")
        .start();
    // That is the first node, and from 24.11 the largest.
    let both = if Release::installed() < Release(24, 11) {
        2
    } else {
        0
    };
    rows_hold(&cluster, &format!("both node 1 {both}\nlarge node 1 0"));
}

#[test]
fn older_releases_do_not_hold_the_cpus_for_a_jobs_memory_against_max_cpus_per_node() {
    let rules = "DefMemPerNode=3000 MaxMemPerCPU=1500";
    let cluster = (cluster().nodes("g1 Gres=gpu:4"))
        .partition(&format!("three Nodes=g1 {rules} MaxCPUsPerNode=3"))
        .partition(&format!("five Nodes=g1 {rules} MaxCPUsPerNode=5"))
        .start();
    let last = usize::from(Release::installed() < Release(24, 11));
    let (three, five) = (1 + last, 2 + last);
    rows_hold(
        &cluster,
        &format!(
            "three cpu 1 {three}
             three cpu 2 1
             three gpu 1 {three}
             five cpu 1 {five}
             five gpu 1 {five}"
        ),
    );
}

#[test]
fn a_job_keeps_its_named_node_although_one_of_its_partitions_is_down() {
    let cluster = (cluster().nodes("n1"))
        .partition("main Nodes=n1 DefaultTime=60 Default=YES")
        .partition("closed Nodes=n1 State=DOWN")
        .start();
    let resident = cluster.as_user(MAIL);
    resident.allocate("-c4 -t 30");
    resident.sbatch("-p main,closed -w n1 -c8 -t 30");
    settle(&cluster);
    let page = once(&cluster);
    assert_eq!(backfilled(&cluster, 1, "-c4"), 0);
    expect(
        &page,
        "slurm_partition_startable_jobs{partition=main,resource=cpu,size=4} 0",
    );
}

#[test]
fn a_job_on_unlike_nodes_holds_whole_cores_on_each() {
    let cluster = (cluster().nodes("a1 CoresPerSocket=1 ThreadsPerCore=2"))
        .nodes("b1 CPUs=6")
        .partition("main Nodes=ALL Default=YES OverSubscribe=FORCE:3")
        .start();
    cluster.as_user(MAIL).allocate("-N2 -c1");
    cluster.as_user(MAIL).allocate("-w b1 -c5");
    rows_hold(&cluster, "main cpu 6 2");
}
