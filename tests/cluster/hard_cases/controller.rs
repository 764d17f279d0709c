//! Controllers that are slow, elsewhere, forgetful or strict.

use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering};
use std::thread;
use std::time::Duration;

use slurm_lab::{Cluster, Daemon, Finished, Host, eventually, eventually_within};

use crate::expect::{expect, settles, sum};
use crate::relay::{edited_conf, relay};
use crate::{exporter, watching};

fn slow_and_then(fault: fn(&Daemon)) {
    let cluster = Cluster::builder().message_timeout(4).start();
    let requests = Arc::new(AtomicU32::new(0));
    let counted = Arc::clone(&requests);
    let slow = relay(&cluster, move |_| {
        counted.fetch_add(1, Ordering::Relaxed);
        thread::sleep(Duration::from_millis(40));
    });
    let flags = "--refresh-interval=500ms --refresh-timeout=8s --refresh-max-duty=0.001";
    let exporter = exporter(&cluster)
        .env("SLURM_CONF", slow)
        .args(flags)
        .start();
    let interval = "slurm_exporter_refresh_interval_seconds";
    let stretched = exporter.wait_for(|page| sum(page, interval).unwrap() > 200.0);

    // It is still spared: pings go on, but no refresh.
    let pinged = requests.load(Ordering::Relaxed) + 3;
    eventually_within(Duration::from_secs(30), "three pings", || {
        requests.load(Ordering::Relaxed) >= pinged
    });
    let refreshes = sum(&stretched, "slurm_exporter_refreshes_total").unwrap();
    let unchanged = format!("slurm_up 1\nslurm_exporter_refreshes_total {refreshes}");
    expect(&exporter.scrape(), unchanged);

    fault(cluster.slurmctld());
    eventually_within(Duration::from_secs(30), "slurm_up to fall", || {
        sum(&exporter.scrape(), "slurm_up") == Some(0.0)
    });
}

#[test]
fn a_slow_controller_that_dies_is_soon_down() {
    slow_and_then(Daemon::kill);
}

#[test]
fn a_slow_controller_that_hangs_is_soon_down() {
    slow_and_then(Daemon::freeze);
}

#[test]
fn the_virtual_address_is_used_as_slurms_own_tools_use_it() {
    for builder in [Cluster::builder(), Cluster::builder().backup()] {
        let cluster = builder.message_timeout(4).start();
        cluster.allocate("-c2");
        // Nothing listens on the hosts' own addresses, as these clients know them.
        let edits = [
            ("(127.0.0.", "(127.0.9."),
            ("ClusterName=", "SlurmctldAddr=127.0.0.1\nClusterName="),
        ];
        let conf = edited_conf(&cluster, &edits);
        let login = cluster.on_host(Host::Other);
        Finished::run(login.command("squeue").env("SLURM_CONF", &conf)).success();
        let page = exporter(&login).env("SLURM_CONF", conf).once();
        expect(
            &page,
            "slurm_up 1\nslurm_cluster_queue_jobs{state=running} 1",
        );
    }
}

#[test]
fn a_dead_virtual_address_does_not_hide_a_live_controller() {
    let cluster = Cluster::builder().message_timeout(4).start();
    let conf = edited_conf(
        &cluster,
        &[("ClusterName=", "SlurmctldAddr=127.0.9.9\nClusterName=")],
    );
    let page = exporter(&cluster).env("SLURM_CONF", conf).once();
    expect(&page, "slurm_up 1\nslurm_controller_up 1");
}

#[test]
fn a_min_job_age_below_the_interval_is_reported() {
    let cluster = Cluster::builder().conf("MinJobAge=2").start();
    let often = watching(&cluster);
    expect(&often.scrape(), "slurm_exporter_events_at_risk 0");
    assert_eq!(often.log_lines("MinJobAge"), 0);

    let seldom = exporter(&cluster).args("--refresh-interval=30s").start();
    settles(&seldom, "slurm_exporter_events_at_risk 1");
    eventually("a warning", || seldom.log_lines("MinJobAge is 2 s") == 1);

    let when_scraped = exporter(&cluster).args("--refresh-interval=0").start();
    when_scraped.scrape();
    eventually("a scrape after a long pause to tell", || {
        thread::sleep(Duration::from_millis(2100));
        sum(&when_scraped.scrape(), "slurm_exporter_events_at_risk") == Some(1.0)
    });
}

/// Slurm 23.02 takes up a rate limit only when it starts.
#[cfg(slurm_since = "23.11")]
#[test]
fn a_rate_limit_that_came_later_is_named_too() {
    let cluster = Cluster::start();
    let user = cluster.as_user(slurm_lab::NOBODY);
    let exporter = exporter(&user).args("--refresh-timeout=3s").start();
    settles(&exporter, "slurm_up 1");
    let limit = "SlurmctldParameters=rl_enable,rl_bucket_size=12,rl_refill_rate=1";
    cluster.reconfigure(|config| _ = config.set(limit));
    eventually("the advice", || {
        exporter.get("/-/ready").body.contains("(rl_enable)")
    });
}

#[cfg(slurm_since = "23.02")]
#[test]
fn a_rate_limit_is_named_as_the_cause() {
    let limit = "SlurmctldParameters=rl_enable,rl_bucket_size=3,rl_refill_rate=1";
    let cluster = Cluster::builder().conf(limit).start();
    let user = cluster.as_user(slurm_lab::NOBODY);
    let hasty = exporter(&user).args("--refresh-timeout=1s").start();
    eventually("the advice", || hasty.log_lines("rl_enable") > 0);
    assert_eq!(hasty.log_lines("frozen"), 0, "{}", hasty.log());
    hasty.stop();

    let patient = exporter(&user).args("--refresh-timeout=1m").start();
    settles(&patient, "slurm_up 1\nslurm_controller_up 1");
    assert_eq!(patient.log_lines("ERROR"), 0, "{}", patient.log());
}

#[test]
fn a_slow_controller_is_still_read_before_it_forgets_jobs() {
    let cluster = Cluster::builder().conf("MinJobAge=2").start();
    let exporter = exporter(&cluster).args("--refresh-max-duty=0.001").start();
    settles(
        &exporter,
        "slurm_exporter_refresh_interval_seconds 1.6\nslurm_exporter_events_at_risk 0",
    );
}
