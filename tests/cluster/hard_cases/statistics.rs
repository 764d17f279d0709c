//! Releases whose controller a request for statistics can crash.

use std::collections::BTreeSet;

use slurm_lab::{Cluster, Exporter, Page};

use crate::expect::{expect, settles};
use crate::{BINARY, exporter};

fn can_crash(cluster: &Cluster) -> bool {
    let version = cluster.run("sinfo", "-V");
    (["25.05.8", "25.11.5", "25.11.6"].iter()).any(|faulty| version.trim().ends_with(faulty))
}

#[test]
fn where_statistics_are_dangerous_the_page_lacks_only_what_needs_them() {
    let cluster = Cluster::builder().accounting().start();
    cluster.allocate("-c2");
    let flags = "--collector.efficiency --collector.efficiency.interval=1s";
    let before = cluster.rpc_counts().of("REQUEST_STATS_INFO");
    let careful = Exporter::builder(BINARY, &cluster).args(flags).start();
    let ready = "slurm_accounting_up 1\nslurm_exporter_collector_success{collector=efficiency} 1";
    let page = settles(&careful, ready);
    let asked = cluster.rpc_counts().of("REQUEST_STATS_INFO") - before;
    if !can_crash(&cluster) {
        assert!(asked > 1);
        return expect(&page, "slurm_exporter_source_skipped absent");
    }

    assert_eq!(asked, 1, "only sdiag may ask");
    expect(&page, "slurm_exporter_source_skipped{source=statistics} 1");
    let success = page.series("slurm_exporter_collector_success", &[]);
    let failed = success.iter().filter(|sample| sample.value == 0.0);
    assert!(
        failed
            .map(|sample| sample.label("collector"))
            .eq(["scheduler"])
    );
    assert_eq!(careful.log_lines("--force-statistics"), 1);
    assert!(careful.get("/").body.contains("can crash slurmctld"));

    let whole = settles(&exporter(&cluster).args(flags).start(), ready);
    let families =
        |page: &Page| BTreeSet::from_iter(page.samples().map(|sample| sample.name.clone()));
    let parts = [
        "scheduler_",
        "controller_rpc_",
        "controller_agent",
        "controller_server_thread",
        "controller_dbd_queue_length",
    ];
    for lacking in families(&whole).difference(&families(&careful.fresh())) {
        assert!(parts.iter().any(|part| lacking.contains(part)), "{lacking}");
    }
}

/// `RECONFIGURES=200` makes it a thorough one.
#[test]
fn reconfiguring_under_nonstop_refreshes_crashes_nothing() {
    let cluster = Cluster::builder().accounting().start();
    let flags = "--refresh-interval=1ms --refresh-max-duty=1 --refresh-timeout=1m";
    let exporter = Exporter::builder(BINARY, &cluster).args(flags).start();
    for _ in 0..std::env::var("RECONFIGURES").map_or(5, |count| count.parse().unwrap()) {
        settles(&exporter, "slurm_up 1");
        cluster.scontrol("reconfigure");
        exporter.fresh();
        assert_eq!(cluster.slurmctld().exit_status(), None);
    }
    settles(&exporter, "slurm_up 1");
}

#[test]
fn without_statistics_a_reused_table_misses_no_change() {
    let cluster = Cluster::builder().conf("RebootProgram=/bin/true").start();
    cluster.allocate("-N2");
    let array = cluster.hold("--array=1-100");
    let flags = "--refresh-reuse-above=0 --refresh-interval=0 --collector.disable-defaults --collector.queue --collector.node";
    let exporter = Exporter::builder(BINARY, &cluster).args(flags).start();
    crate::waste::let_run(&cluster, cluster.allocate(""));
    settles(&exporter, "slurm_cluster_queue_jobs{state=pending} 100");
    cluster.run("scancel", format!("{array}_[10-19]"));
    cluster.scontrol("reboot ASAP ALL");
    expect(
        &exporter.scrape(),
        "slurm_cluster_queue_jobs{state=pending} 90\nslurm_node_info{state=draining@} 2",
    );
}
