//! Nothing outlives a cluster, however its owner ends, and the owner need not be root.

use std::io::{BufRead, BufReader};
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::Stdio;
use std::{env, fs, io};

use nix::sys::signal::{Signal, killpg};
use nix::unistd::{Pid, getuid};
use slurm_lab::{Client, Cluster, Finished, MAIL, NAMELESS, Sandbox, eventually};

const AS_OWNER: &str = "SLURM_LAB_TEST_OWNER";
const TEST_NAME: &str = "nothing_is_left_however_the_owner_ends";

#[test]
fn nothing_is_left_however_the_owner_ends() {
    if env::var_os(AS_OWNER).is_some() {
        return own_a_cluster();
    }
    let sandbox = Sandbox::new();
    let binary = sandbox.dir().join("owner");
    let mut install = sandbox.command("install");
    Finished::run(install.arg(env::current_exe().unwrap()).arg(&binary)).success();

    for (ordinary, signal) in [
        (false, Some(Signal::SIGKILL)),
        (true, Some(Signal::SIGINT)),
        (true, None),
    ] {
        let mut command = sandbox.command(&binary);
        command.args([TEST_NAME, "--nocapture"]).env(AS_OWNER, "1");
        command.envs(env::var_os("SLURM_PREFIX").map(|prefix| ("SLURM_PREFIX", prefix)));
        if ordinary && getuid().is_root() {
            command.uid(MAIL).gid(MAIL);
        }
        command
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped());
        let mut owner = command.spawn().unwrap();
        let mut lines = BufReader::new(owner.stdout.take().unwrap()).lines();
        let report = lines.find_map(|line| Some(line.ok()?.split_once("owns ")?.1.to_owned()));
        if let (Some(signal), Some(_)) = (signal, &report) {
            killpg(Pid::from_raw(owner.id() as i32), signal).unwrap();
        }
        // This closes its standard input, which makes it panic if it is still alive.
        let log = String::from_utf8(owner.wait_with_output().unwrap().stderr).unwrap();
        let report = report.unwrap_or_else(|| panic!("the owner started no cluster:\n{log}"));
        if signal.is_none() {
            assert!(log.contains("the end of slurmctld0's log"), "{log}");
        }

        let (dir, pids) = report.split_once(' ').unwrap();
        eventually("the folder to go", || !Path::new(dir).exists());
        for pid in pids.split(' ') {
            eventually(&format!("process {pid} to end"), || !is_alive(pid));
        }
    }
}

fn own_a_cluster() {
    let cluster = Cluster::builder().slurmd("r1").accounting().start();
    if Client::can_switch_user() {
        let job = cluster.as_user(NAMELESS).hold("");
        assert_eq!(cluster.job_field(job, "%U"), NAMELESS.to_string());
    }
    // The job hides from a search by environment. Its parent is slurmstepd.
    cluster.sbatch_script("", "echo $$ $PPID > pids; exec env -i sleep 600");
    let job_pids = eventually("the job to run", || {
        let pids = fs::read_to_string(cluster.sandbox().dir().join("work/pids")).ok()?;
        pids.strip_suffix('\n').map(str::to_owned)
    });
    let daemons = [
        cluster.slurmctld(),
        cluster.slurmd("r1"),
        cluster.slurmdbd(),
        cluster.mariadb(),
        cluster.munged(),
    ];
    cluster.slurmctld().freeze();
    cluster.munged().freeze();
    let pids = format!(
        "{job_pids} {}",
        daemons.map(|daemon| daemon.pid().to_string()).join(" ")
    );
    assert!(pids.split(' ').all(is_alive));
    println!("owns {} {pids}", cluster.sandbox().dir().display());
    io::stdin().lines().for_each(drop);
    panic!("the test fails");
}

/// A zombie has ended; reaping it is up to init.
fn is_alive(pid: &str) -> bool {
    fs::read_to_string(format!("/proc/{pid}/status"))
        .is_ok_and(|status| !status.contains("State:\tZ"))
}
