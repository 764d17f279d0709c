//! Starting, stopping, and bad input.

use std::net::TcpListener;
use std::time::{Duration, Instant};

use slurm_lab::{Cluster, ExporterBuilder, NOBODY, Prometheus, Release, promtool};

use crate::expect::{cluster_families, expect, settles};
use crate::{exporter, watching};

/// libslurm by itself would wait for a minute.
const AT_ONCE: Duration = Duration::from_secs(20);

#[track_caller]
fn refused(builder: ExporterBuilder, words: &[&str]) {
    let began = Instant::now();
    let finished = builder.run();
    assert!(began.elapsed() < AT_ONCE, "{finished:?}");
    assert!(
        matches!(finished.status.code(), Some(1 | 2)),
        "{finished:?}"
    );
    for word in words {
        assert!(
            finished.stderr.contains(word),
            "no {word:?} in {finished:?}"
        );
    }
}

#[test]
fn a_bad_slurm_conf_is_named_with_the_fix() {
    let cluster = Cluster::start();
    let sandbox = cluster.sandbox();
    let good = std::fs::read_to_string(cluster.slurm_conf()).unwrap();
    let hidden = sandbox.folder("hidden", 0o700).join("slurm.conf");
    sandbox.write(&hidden, &good);
    std::fs::set_permissions(&hidden, std::os::unix::fs::PermissionsExt::from_mode(0o000)).unwrap();
    for (path, cause) in [
        (sandbox.dir().join("missing.conf"), "No such file"),
        (hidden, "Permission denied"),
        (sandbox.folder("folder.conf", 0o755), "Is a directory"),
        (sandbox.write("empty.conf", ""), "cannot load"),
        (
            sandbox.write("typo.conf", format!("{good}Bogus=1\n")),
            "Bogus",
        ),
        (
            sandbox.write("binary.conf", [0xff, 0xfe, 1, 0]),
            "cannot load",
        ),
        (
            sandbox.write("include.conf", format!("{good}Include gone.conf\n")),
            "gone.conf",
        ),
    ] {
        for once in ["", "--once"] {
            let builder = exporter(&cluster.as_user(NOBODY)).env("SLURM_CONF", &path);
            refused(
                builder.args(once),
                &[path.to_str().unwrap(), cause, "Set SLURM_CONF"],
            );
        }
    }
}

#[test]
fn a_bad_flag_is_named_with_the_fix() {
    let cluster = Cluster::start();
    for (flag, fix) in [
        ("--refresh-interval=soon", "1m30s"),
        ("--refresh-interval=1,5", "15s"),
        ("--refresh-interval=-1s", "15s"),
        ("--refresh-timeout=0s", "30s"),
        ("--refresh-max-duty=2", "0.1"),
        ("--refresh-max-duty=NaN", "0.1"),
        ("--collector.job.limit=-1", "10000"),
        ("--compat=nobody", "vpenso"),
        ("--log.level=loud", "debug"),
        ("--no-collector.jobs", "--no-collector.job"),
    ] {
        let name = flag.split('=').next().unwrap();
        refused(exporter(&cluster).args(flag), &[name, fix]);
    }
    let variable = "SLURM_EXPORTER_REFRESH_INTERVAL";
    refused(exporter(&cluster).env(variable, "soon"), &[variable, "15s"]);
    let misspelt = exporter(&cluster).env("SLURM_EXPORTER_WEB_CONFIG", "web.yml");
    refused(misspelt, &["SLURM_EXPORTER_WEB_CONFIG_FILE"]);

    let taken = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = taken.local_addr().unwrap().to_string();
    let flag = format!("--web.listen-address={address}");
    refused(
        exporter(&cluster).args(flag),
        &[&address, "in use", "--web.listen-address"],
    );
}

#[test]
fn the_version_names_the_slurm_release() {
    let cluster = Cluster::start();
    let version = exporter(&cluster).args("--version").run().success();
    assert!(
        version.contains(&format!("Slurm {}.", Release::installed())),
        "{version}"
    );
}

#[test]
fn a_controller_that_is_down_at_the_start_is_not_fatal() {
    let cluster = Cluster::builder().message_timeout(2).start();
    cluster.allocate("-c2");
    cluster.slurmctld().stop();
    refused(exporter(&cluster).args("--once"), &["Is slurmctld running"]);

    let exporter = exporter(&cluster).start();
    let page = exporter.fresh();
    expect(
        &page,
        "slurm_up 0\nslurm_controller_up 0\nslurm_exporter_collector_success 0",
    );
    assert_eq!(cluster_families(&page, "gauge"), ["slurm_controller_up"]);
    assert_eq!(cluster_families(&page, "counter").len(), 0);

    cluster.slurmctld().start();
    settles(
        &exporter,
        "slurm_up 1\nslurm_cluster_queue_jobs{state=running} 1",
    );
    assert_eq!(exporter.log_lines("Is slurmctld running"), 1);
}

#[test]
fn sigterm_stops_it_cleanly_even_while_a_call_hangs() {
    let cluster = Cluster::start();
    assert_eq!(watching(&cluster).stop().code(), Some(0));
    let exporter = exporter(&cluster).args("--refresh-timeout=1s").start();
    cluster.munged().freeze();
    settles(&exporter, "slurm_up 0");
    assert_eq!(exporter.stop().code(), Some(0));
}

#[test]
fn prometheus_scrapes_it_and_promtool_minds_only_the_inherited_names() {
    let cluster = Cluster::builder()
        .nodes("n[1-3] Gres=gpu:2")
        .conf("Licenses=solver:2")
        .start();
    let exporter = watching(&cluster);
    cluster.allocate("-c2 --gres=gpu:1");
    cluster.cancel(cluster.allocate("-c1"));
    cluster.hold("--array=1-5");
    cluster.scontrol("update NodeName=n3 State=DRAIN Reason=fan");
    exporter.fresh();
    cluster.scontrol("update NodeName=n3 State=UNDRAIN");

    let lint = promtool("check metrics", exporter.fresh().text());
    let complaints = format!("{}{}", lint.stdout, lint.stderr);
    let names: Vec<_> = complaints
        .lines()
        .filter_map(|line| line.split(' ').next())
        .collect();
    let inherited = [
        "slurm_controller_server_thread_count",
        "slurm_partition_state_node_count",
    ];
    assert_eq!(names, inherited, "{complaints}");

    assert!(exporter.scrape().sum("process_cpu_seconds_total", &[]) > 0.0);
    let prometheus = Prometheus::scraping(exporter.address());
    let held = r#"sum(slurm_cluster_capacity{resource="gpu",state="allocated"})"#;
    assert_eq!(prometheus.wait_for(held)[0].value, 1.0);
}
