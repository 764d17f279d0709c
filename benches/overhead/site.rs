//! What makes the benchmark's cluster a real site: accounts, switches, maintenance and backfill.

use std::fs;

use nix::sys::ptrace;
use nix::sys::wait::{WaitPidFlag, waitpid};
use nix::unistd::Pid;
use slurm_lab::{Cluster, Config, eventually};

use crate::cluster::{BigCluster, racks};
use crate::cost::Payer;

pub const USERS: u32 = 2000;
const ACCOUNTS: u32 = 200;

const PLANNING: &str = "SchedulerParameters=defer,sched_interval=-1,bf_interval=10,bf_continue,\
    bf_max_job_test=100,bf_max_time=300,bf_window=5760";

/// The limits leave room for the jobs that run, and for most of those that wait.
pub fn add_accounts(cluster: &Cluster) {
    let mut lines = "Cluster - lab\nParent - root\n".to_owned();
    for account in 0..ACCOUNTS {
        lines += &format!("Account - project{account}:GrpTRES=cpu=8000\n");
    }
    for account in 0..ACCOUNTS {
        lines += &format!("Parent - project{account}\n");
        for user in (account..USERS).step_by(ACCOUNTS as usize) {
            lines += &format!("User - user{user}:DefaultAccount=project{account}:MaxJobs=30\n");
        }
    }
    let file = cluster.sandbox().write("accounts", lines);
    cluster.sacctmgr(format!("load {}", file.display()));
    // A controller that starts has every change, while one that runs learns of them later.
    cluster.restart_clean();
}

/// A switch for each rack, under one more.
pub fn add_topology(config: &mut Config) {
    let leaves = racks().enumerate();
    let leaves = leaves.map(|(at, (_, nodes))| format!("SwitchName=rack{at} Nodes={nodes}\n"));
    let top = format!("SwitchName=top Switches=rack[0-{}]\n", racks().count() - 1);
    config.set("TopologyPlugin=topology/tree");
    config.file("topology.conf", &(String::from_iter(leaves) + &top));
}

pub fn announce_maintenance(cluster: &Cluster) {
    cluster.scontrol(
        "create Reservation=next_month StartTime=now+30days Duration=600 Flags=MAINT Users=root Nodes=ALL",
    );
}

/// The controller's backfill thread, stopped between two passes. Turning backfill off takes a
/// reconfigure, in which the controller would forget the plans.
pub struct PausedBackfill(Pid);

impl PausedBackfill {
    pub fn after_one_pass(big: &BigCluster) -> Self {
        let cluster = &big.cluster;
        big.schedule(PLANNING);
        let planned = eventually("backfill to plan some jobs", || {
            Payer::Process(cluster.slurmctld().pid()).settled_cpu();
            let is_done = |line: &str| line.trim().starts_with("Last cycle when:");
            let sdiag = cluster.run("sdiag", "");
            let has_passed = (sdiag.lines()).any(|line| is_done(line) && !line.ends_with("(0)"));
            let plans = has_passed.then(|| cluster.run("squeue", "-h -tPD -o%Y"))?;
            Some(plans.lines().filter(|nodes| nodes.starts_with('n')).count()).filter(|&n| n > 0)
        });
        eprintln!("    backfill has planned {planned} jobs");
        let controller = cluster.slurmctld().pid();
        Payer::Process(controller).settled_cpu();
        let threads = fs::read_dir(format!("/proc/{controller}/task")).expect("it has gone");
        let thread = threads.flatten().find_map(|thread| {
            let name = fs::read_to_string(thread.path().join("comm")).ok()?;
            (name.trim() == "bckfl").then(|| thread.file_name().to_str()?.parse().ok())?
        });
        let thread = Pid::from_raw(thread.expect("the controller has no backfill thread"));
        ptrace::seize(thread, ptrace::Options::empty())
            .and_then(|()| ptrace::interrupt(thread))
            .and_then(|()| waitpid(thread, Some(WaitPidFlag::__WALL)))
            .expect("cannot stop the backfill thread");
        Self(thread)
    }
}

impl Drop for PausedBackfill {
    fn drop(&mut self) {
        let _ = ptrace::detach(self.0, None);
    }
}
