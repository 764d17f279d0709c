//! slurmdbd dies, freezes, and hides its jobs.

use std::fs;

use slurm_lab::{Cluster, Exporter, MAIL, NOBODY, Release, eventually};

use super::efficiency::{FLAGS, WORK, measuring, measuring_cluster};
use super::{let_run, sacct};
use crate::expect::{expect, settles, sum};
use crate::relay::edited_conf;
use crate::{exporter, once, watching};

const READS: &str = "slurm_exporter_collector_success{collector=efficiency}";

/// The processes that the exporter's threads have started.
fn children(exporter: &Exporter) -> Vec<String> {
    let threads = fs::read_dir(format!("/proc/{}/task", exporter.pid())).unwrap();
    let lists = threads.flat_map(|thread| fs::read_to_string(thread?.path().join("children")));
    let lists: Vec<String> = lists.collect();
    lists
        .concat()
        .split_whitespace()
        .map(str::to_owned)
        .collect()
}

#[test]
fn an_outage_delays_no_refresh_and_loses_no_run() {
    let cluster = measuring_cluster(Cluster::builder().own_clock());
    // A refresh that waited for a frozen slurmdbd would miss this timeout, and say so in the log.
    let exporter = measuring(&cluster, "--refresh-timeout=8s");
    let run_a_job = || cluster.wait_for_job(cluster.sbatch_script("", WORK), "COMPLETED");
    let outage = format!("slurm_up 1\nslurm_accounting_up 0\n{READS} 0");
    let recovery = format!("slurm_accounting_up 1\n{READS} 1");

    cluster.slurmdbd().kill();
    run_a_job();
    let page = settles(&exporter, &outage);
    assert!(sum(&page, "slurm_controller_dbd_queue_length") > Some(0.0));
    expect(&page, "slurm_partition_ended_allocated_seconds_total 0");
    // The job's end is now further back than a reading reaches, and slurmdbd answers us before the
    // controller has told it of the job.
    cluster.set_clock(200);
    exporter.fresh();
    cluster.slurmdbd().start();
    settles(&exporter, &recovery);
    sacct::agrees(&cluster, &exporter, 0, 1);

    cluster.slurmdbd().freeze();
    run_a_job();
    exporter.wait_for(|page| {
        expect(page, "slurm_up 1");
        assert!(children(&exporter).len() <= 1);
        sum(page, "slurm_accounting_up") == Some(0.0)
    });
    cluster.slurmdbd().thaw();
    settles(&exporter, &recovery);
    let runs = sacct::agrees(&cluster, &exporter, 0, 2);
    assert!(runs.iter().all(|run| run.used_cpu > 0.0), "{runs:#?}");
    assert_eq!(
        exporter.log_lines("cannot read slurmdbd"),
        2,
        "{}",
        exporter.log()
    );
    assert_eq!(exporter.log_lines("ERROR"), 0, "{}", exporter.log());

    cluster.slurmdbd().freeze();
    let helper = eventually("a helper to wait for slurmdbd", || {
        children(&exporter).pop()
    });
    exporter.kill();
    eventually("the helper to end with the exporter", || {
        let status = fs::read_to_string(format!("/proc/{helper}/status"));
        status.map_or(true, |status| status.contains("State:\tZ"))
    });
}

#[test]
fn by_default_slurmdbd_is_pinged_if_the_release_can() {
    let cluster = Cluster::builder()
        .accounting()
        .conf("MaxDBDMsgs=12345")
        .start();
    let can_ping = Release::installed() >= Release(24, 11);
    let up = |value| {
        format!(
            "slurm_accounting_up {}",
            if can_ping { value } else { "absent" }
        )
    };
    let page = once(&cluster);
    expect(&page, up("1"));
    expect(&page, "slurm_controller_dbd_queue_limit 12345");

    let exporter = watching(&cluster);
    settles(&exporter, up("1"));
    let helpers = children(&exporter);
    assert_eq!(helpers.len(), usize::from(can_ping));
    let_run(&cluster, cluster.allocate(""));
    assert_eq!(children(&exporter), helpers);

    cluster.slurmdbd().stop();
    settles(&exporter, format!("slurm_up 1\n{}", up("0")));
    expect(&once(&cluster), up("0"));
}

#[test]
fn jobs_that_slurmdbd_hides_leave_the_counters_absent() {
    let cluster = Cluster::builder().accounting().start();
    let conf = cluster.sandbox().dir().join("etc0/slurmdbd.conf");
    fs::write(
        &conf,
        fs::read_to_string(&conf).unwrap() + "PrivateData=jobs\n",
    )
    .unwrap();
    cluster.slurmdbd().restart();
    cluster.as_user(MAIL).allocate("");
    let privileged = measuring(&cluster, "");
    let ordinary = exporter(&cluster.as_user(NOBODY)).args(FLAGS).start();
    // A job must be some seconds old before its absence means anything, so this waits.
    let counter = "slurm_user_ended_allocated_seconds_total";
    settles(
        &ordinary,
        format!("slurm_accounting_up 1\n{READS} 0\n{counter} absent"),
    );
    assert_eq!(
        ordinary.log_lines("PrivateData=jobs"),
        1,
        "{}",
        ordinary.log()
    );
    expect(
        &privileged.fresh(),
        format!("{READS} 1\n{counter}{{user=mail}} 0"),
    );
}

#[test]
fn a_run_whose_steps_a_full_queue_dropped_is_counted_as_unmeasured() {
    let builder = Cluster::builder()
        .nodes("n[1-1000]")
        .conf("MaxDBDMsgs=10000");
    let cluster = measuring_cluster(builder.own_clock());
    let exporter = Exporter::builder(crate::BINARY, &cluster)
        .args(FLAGS)
        .start();
    settles(&exporter, "slurm_accounting_up 1");
    let run_a_job = || cluster.wait_for_job(cluster.sbatch_script("", WORK), "COMPLETED");

    cluster.slurmdbd().kill();
    run_a_job();
    // Each node's new reason is a message.
    eventually("the controller to drop the steps", || {
        let reason = fastrand::u32(..);
        cluster.scontrol(format!(
            "update NodeName=n[1-1000] State=DRAIN Reason=r{reason}"
        ));
        cluster.slurmctld().log_lines("step records") > 0
    });
    cluster.set_clock(200);
    exporter.fresh();
    cluster.slurmdbd().start();
    settles(&exporter, "slurm_cluster_unmeasured_runs_total 1");
    eventually("the queue to drain", || {
        cluster
            .run("sdiag", "")
            .contains("DBD Agent queue size: 0\n")
    });
    run_a_job();
    let runs = sacct::agrees(&cluster, &exporter, 0, 2);
    assert_eq!([runs[0].steps, runs[1].steps], [0, 1]);
    expect(&exporter.fresh(), "slurm_cluster_unmeasured_runs_total 1");
}

#[test]
fn plugins_that_are_gone_say_nothing_of_slurmdbd() {
    let cluster = Cluster::builder().accounting().start();
    let config = cluster.scontrol("show config");
    let installed = config
        .lines()
        .find_map(|line| line.strip_prefix("PluginDir")?.split("= ").nth(1));
    let link = cluster.sandbox().dir().join("plugins");
    std::os::unix::fs::symlink(installed.unwrap(), &link).unwrap();
    let own_plugins = format!("PluginDir={}\nClusterName=", link.display());
    let conf = edited_conf(&cluster, &[("ClusterName=", &own_plugins)]);
    let exporter = exporter(&cluster)
        .env("SLURM_CONF", conf)
        .args(FLAGS)
        .start();
    settles(&exporter, "slurm_accounting_up 1");

    fs::remove_file(&link).unwrap();
    fs::create_dir(&link).unwrap();
    settles(
        &exporter,
        format!("slurm_up 1\nslurm_accounting_up absent\n{READS} 0"),
    );
    assert!(exporter.log_lines("plugin") > 0, "{}", exporter.log());

    fs::remove_dir(&link).unwrap();
    std::os::unix::fs::symlink(installed.unwrap(), &link).unwrap();
    settles(&exporter, format!("slurm_accounting_up 1\n{READS} 1"));
}
