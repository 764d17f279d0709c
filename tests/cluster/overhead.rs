//! What the exporter asks of the controller.

use std::thread;
use std::time::Instant;

use slurm_lab::{Cluster, Exporter, RpcCounts, eventually};

use crate::expect::{expect, settles, sum};
use crate::exporter;

/// The calls between two readings, less the reading itself.
fn calls(before: &RpcCounts, after: &RpcCounts) -> Vec<(String, u64)> {
    let own = |name: &str| u64::from(name == "REQUEST_STATS_INFO");
    let grown = (after.by_type.iter())
        .map(|(name, count)| (name.clone(), count - before.of(name) - own(name)));
    grown.filter(|(_, count)| *count > 0).collect()
}

fn calls_of_one_refresh(cluster: &Cluster, flags: &str) -> Vec<(String, u64)> {
    cluster.rpc_counts();
    let before = cluster.rpc_counts();
    exporter(cluster).args(flags).once();
    calls(&before, &cluster.rpc_counts())
}

#[test]
fn scrapes_cost_no_rpc_and_no_program_is_needed() {
    let cluster = Cluster::start();
    cluster.allocate("-c2");
    let exporter = exporter(&cluster)
        .args("--refresh-interval=1h")
        .env("PATH", "")
        .start();
    settles(&exporter, "slurm_cluster_queue_jobs{state=running} 1");
    let before = cluster.rpc_counts();
    for _ in 0..100 {
        assert_eq!(exporter.get("/metrics").status, 200);
    }
    assert_eq!(calls(&before, &cluster.rpc_counts()), []);
}

#[test]
fn a_refresh_asks_once_for_each_kind_of_record_that_it_needs() {
    let cluster = Cluster::start();
    let all = calls_of_one_refresh(&cluster, "");
    assert!(
        all.len() == 8 && all.iter().all(|(_, count)| *count == 1),
        "{all:?}"
    );
    assert_eq!(
        calls_of_one_refresh(&cluster, "--compat=nebius,vpenso,rivosinc"),
        all
    );

    let few = calls_of_one_refresh(&cluster, "--collector.disable-defaults --collector.node");
    let names: Vec<_> = few
        .iter()
        .map(|(name, _)| name.trim_start_matches("REQUEST_"))
        .collect();
    assert_eq!(names, ["BUILD_INFO", "NODE_INFO", "PARTITION_INFO", "PING"]);
}

#[test]
fn without_an_interval_scrapes_read_slurm_and_share_their_reads() {
    let cluster = Cluster::start();
    let exporter = exporter(&cluster)
        .args("--refresh-interval=0 --refresh-timeout=1m")
        .start();
    settles(&exporter, "slurm_up 1");
    cluster.hold("--array=1-3");
    let page = exporter.scrape();
    expect(&page, "slurm_cluster_queue_jobs{state=pending} 3");

    cluster.slurmctld().freeze();
    let pages: Vec<_> = thread::scope(|scope| {
        let scrapes: Vec<_> = (0..6).map(|_| scope.spawn(|| exporter.scrape())).collect();
        // Lets them all arrive; nothing outside the exporter shows when they have.
        thread::sleep(std::time::Duration::from_secs(3));
        cluster.slurmctld().thaw();
        scrapes
            .into_iter()
            .map(|scrape| scrape.join().unwrap())
            .collect()
    });
    let next = sum(&page, "slurm_exporter_refreshes_total").unwrap() + 1.0;
    for page in pages {
        expect(
            &page,
            format!("slurm_up 1\nslurm_exporter_refreshes_total {next}"),
        );
    }
}

#[test]
fn without_an_interval_only_a_scrape_reads_slurm() {
    let cluster = Cluster::start();
    let exporter = exporter(&cluster).args("--refresh-interval=0").start();
    settles(&exporter, "slurm_up 1");
    let before = cluster.rpc_counts();
    for route in ["/", "/-/ready", "/-/healthy"] {
        assert_eq!(exporter.get(route).status, 200);
    }
    assert_eq!(calls(&before, &cluster.rpc_counts()), []);
}

#[test]
fn the_interval_stretches_when_refreshes_take_too_much_of_it() {
    let cluster = Cluster::start();
    let exporter = exporter(&cluster)
        .args("--refresh-interval=10ms --refresh-max-duty=0.001")
        .start();
    let interval = "slurm_exporter_refresh_interval_seconds";
    exporter.wait_for(|page| sum(page, interval).unwrap() > 0.1);
}

/// Whether a refresh, which a scrape starts, keeps a table that is older than itself.
fn reuses(exporter: &Exporter, source: &str) -> bool {
    let began = Instant::now();
    let page = exporter.scrape();
    let age = page.value("slurm_exporter_source_age_seconds", &[("source", source)]);
    age.unwrap() > began.elapsed().as_secs_f64()
}

#[test]
fn reused_tables_still_follow_every_change() {
    let cluster = Cluster::builder().conf("RebootProgram=/bin/true").start();
    let array = cluster.hold("--array=1-100");
    let exporter = exporter(&cluster)
        .args("--refresh-reuse-above=0 --refresh-interval=0")
        .start();
    settles(&exporter, "slurm_cluster_queue_jobs{state=pending} 100");
    let changes: [(&dyn Fn(), _); 4] = [
        (
            &|| _ = cluster.allocate("-c2 -wn1"),
            "slurm_cluster_capacity{resource=cpu,state=allocated} 2",
        ),
        (
            &|| _ = cluster.run("scancel", format!("{array}_[10-19]")),
            "slurm_cluster_queue_jobs{state=pending} 90",
        ),
        (
            &|| _ = cluster.scontrol("update NodeName=n2 State=DRAIN Reason=x"),
            "slurm_node_info{state=drained} 1",
        ),
        // A busy node is not rebooted yet, and Slurm does not count its drain as a change.
        (
            &|| _ = cluster.scontrol("reboot ASAP n1"),
            "slurm_cluster_capacity{resource=cpu,state=available} 0",
        ),
    ];
    for (change, outcome) in changes {
        for source in ["jobs", "nodes"] {
            eventually("the table to be reused", || reuses(&exporter, source));
        }
        change();
        expect(&exporter.scrape(), outcome);
    }
}

#[test]
fn nodes_are_not_reused_where_their_energy_is_sampled() {
    let cluster = Cluster::builder().conf("AcctGatherNodeFreq=30").start();
    let exporter = exporter(&cluster)
        .args("--refresh-reuse-above=0 --refresh-interval=0")
        .start();
    settles(&exporter, "slurm_up 1");
    crate::waste::let_run(&cluster, cluster.allocate(""));
    eventually("the jobs to be reused", || reuses(&exporter, "jobs"));
    assert!(!(0..3).any(|_| reuses(&exporter, "nodes")));
}
