//! Signals, the log, memory, sockets, and what people type.

use std::fs;
use std::io::{BufRead, BufReader};
use std::net::TcpListener;
use std::os::fd::OwnedFd;
use std::os::unix::process::ExitStatusExt;
use std::process::{Child, Stdio};

use nix::fcntl::{FcntlArg, fcntl};
use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;
use slurm_lab::{Cluster, Exporter, Page, Release, eventually};

use crate::expect::{expect, settles, sum};
use crate::{BINARY, add_records, exporter, watching};

/// An exporter whose standard streams are the test's to choose.
struct Spawned(Child);

impl Drop for Spawned {
    fn drop(&mut self) {
        let _ = self.0.kill();
        let _ = self.0.wait();
    }
}

fn wait_for_refreshes(url: &str, count: f64) {
    eventually("fresh pages", || {
        let page = Page::new(&slurm_lab::get(&format!("{url}/metrics")).unwrap().body);
        sum(&page, "slurm_up") == Some(1.0)
            && sum(&page, "slurm_exporter_refreshes_total") >= Some(count)
    });
}

#[test]
fn sighup_is_logged_and_changes_nothing() {
    let cluster = Cluster::start();
    let exporter = watching(&cluster);
    exporter.signal(Signal::SIGHUP);
    exporter.wait_for(|_| exporter.log_lines("SIGHUP") == 1);
    expect(&exporter.fresh(), "slurm_up 1");
}

#[test]
fn sigabrt_from_a_watchdog_ends_it() {
    let cluster = Cluster::start();
    let exporter = exporter(&cluster).under("prlimit --core=0").start();
    settles(&exporter, "slurm_up 1");
    exporter.signal(Signal::SIGABRT);
    assert_eq!(
        exporter.wait_for_exit().signal(),
        Some(Signal::SIGABRT as i32)
    );
    assert_eq!(exporter.log_lines("out of memory"), 0);
}

#[test]
fn a_stderr_that_nobody_reads_stops_neither_refreshes_nor_sigterm() {
    let cluster = Cluster::start();
    let mut command = exporter(&cluster)
        .args("--log.level=debug --refresh-interval=1ms")
        .command();
    let mut spawned = Spawned(command.stderr(Stdio::piped()).spawn().unwrap());
    let mut log = BufReader::new(spawned.0.stderr.take().unwrap());
    let url = (&mut log)
        .lines()
        .find_map(|line| Exporter::announced_url(&line.unwrap()));
    // Each refresh logs some 90 bytes.
    let capacity = eventually("room to shrink the pipe", || {
        log.fill_buf()
            .map(<[u8]>::len)
            .map(|length| log.consume(length))
            .unwrap();
        fcntl(log.get_ref(), FcntlArg::F_SETPIPE_SZ(1))
    });
    wait_for_refreshes(&url.unwrap(), f64::from(capacity) / 30.0);

    kill(Pid::from_raw(spawned.0.id() as i32), Signal::SIGTERM).unwrap();
    let status = eventually("it to stop", || spawned.0.try_wait().unwrap());
    assert_eq!(status.code(), Some(0));
}

#[test]
fn the_log_can_be_json() {
    let cluster = Cluster::builder().message_timeout(2).start();
    cluster.slurmctld().kill();
    let finished = exporter(&cluster).args("--once --log.format=JSON").run();
    let parse = |line| serde_json::from_str::<serde_json::Value>(line).unwrap();
    let lines: Vec<_> = finished.stderr.lines().map(parse).collect();
    let outage = lines.iter().find(|line| line["level"] == "ERROR").unwrap();
    assert!(
        outage["msg"]
            .as_str()
            .unwrap()
            .contains("Is slurmctld running")
    );
    humantime::parse_rfc3339(outage["time"].as_str().unwrap()).unwrap();
}

#[test]
fn it_serves_on_the_socket_that_systemd_passes() {
    let cluster = Cluster::start();
    let builder = exporter(&cluster).args("--web.systemd-socket");
    let refused = builder.clone().run();
    assert!(
        refused.stderr.contains("systemd passed 0 sockets"),
        "{refused:?}"
    );

    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    listener.set_nonblocking(true).unwrap();
    let url = format!("http://{}", listener.local_addr().unwrap());
    let as_systemd = r#"LISTEN_PID=$$ LISTEN_FDS=1 exec "$0" "$@" 3<&0 </dev/null"#;
    let mut command = builder.under(["sh", "-c", as_systemd]).command();
    command.stdin(OwnedFd::from(listener)).stderr(Stdio::null());
    let _spawned = Spawned(command.spawn().unwrap());
    wait_for_refreshes(&url, 2.0);
}

#[test]
fn a_lack_of_memory_is_named_as_the_cause() {
    let cluster = Cluster::start();
    let exporters = [1, 8].map(|spare_mib| {
        let exporter = exporter(&cluster).args("--refresh-interval=0").start();
        settles(&exporter, "slurm_up 1");
        let status = fs::read_to_string(format!("/proc/{}/status", exporter.pid())).unwrap();
        let data = status
            .split_once("VmData:")
            .unwrap()
            .1
            .split_whitespace()
            .next();
        let limit = (data.unwrap().parse::<u64>().unwrap() + 2048 + (spare_mib << 10)) << 10;
        cluster.run(
            "prlimit",
            format!("--pid={} --data={limit} --core=0", exporter.pid()),
        );
        exporter
    });
    add_records(&cluster, 12_000);
    for exporter in exporters {
        let _ = exporter.try_get("/metrics");
        eventually("the advice", || exporter.log_lines("out of memory") > 0);
        // Their libslurm gives the same error for a frozen controller, so the log names both.
        if ![Release(23, 2), Release(23, 11)].contains(&Release::installed()) {
            assert_eq!(exporter.log_lines("frozen"), 0, "{}", exporter.log());
        }
    }
}

#[test]
fn an_empty_variable_is_as_if_unset() {
    let cluster = Cluster::start();
    let command = slurm_exporter::cli::command();
    let variables = || command.get_arguments().filter_map(clap::Arg::get_env);
    let plain = Exporter::builder(BINARY, &cluster).once();
    for blank in ["", " \r"] {
        let builder =
            variables().fold(exporter(&cluster), |builder, name| builder.env(name, blank));
        assert_eq!(builder.once().families(), plain.families());
    }
}

#[test]
fn values_are_read_as_people_type_them() {
    let cluster = Cluster::start();
    let typed = [
        ("REFRESH_INTERVAL", "30"),
        ("REFRESH_TIMEOUT", " 45.5 "),
        ("REFRESH_MAX_DUTY", "50%"),
        ("WEB_LISTEN_ADDRESS", "9341"),
        ("COMPAT", "Nebius, VPENSO\r"),
        ("LOG_LEVEL", "Warn "),
        ("NO_COLLECTOR_LICENSE", "True\r"),
    ];
    let set = |builder: slurm_lab::ExporterBuilder, (name, value)| {
        builder.env(format!("SLURM_EXPORTER_{name}"), value)
    };
    expect(
        &typed.into_iter().fold(exporter(&cluster), set).once(),
        "slurm_exporter_refresh_interval_seconds 30
         slurm_exporter_collector_success{collector=nebius} 1
         slurm_exporter_collector_success{collector=vpenso} 1
         slurm_exporter_collector_success{collector=license} absent",
    );
}
