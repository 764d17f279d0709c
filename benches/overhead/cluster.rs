//! The benchmark's cluster: full, uneven, and with a long queue.

use std::cell::Cell;
use std::fs;
use std::ops::Range;
use std::time::{Duration, Instant};

use nix::unistd::getuid;
use slurm_lab::{Cluster, Release, eventually};

use crate::cost::Payer;
use crate::probe::Probe;
use crate::site;

pub const NODES: usize = 5000;
const RACK: usize = 100;

/// Of the 20 jobs that change between two refreshes. The rest are submitted.
const ENDED: usize = 4;
const WITHDRAWN: usize = 6;
const CHANGED: usize = 20;
const FIRST_WITHDRAWN: usize = 43_000;
/// Before jobs' pages are asked for.
const MOST_CHANGES: usize = 100;

pub const NO_SCHEDULING: &str = "SchedulerParameters=defer,sched_interval=-1,bf_interval=-1";

/// Jobs by their ids.
pub type Ids = Range<usize>;

pub struct BigCluster {
    pub cluster: Cluster,
    jobs: Cell<usize>,
    changes: Cell<usize>,
}

/// Whether a change may end this job, after which the controller can forget it.
pub fn may_end(job: usize) -> bool {
    let runs = job <= NODES && job % (NODES / ENDED) < 2 + MOST_CHANGES;
    runs || (FIRST_WITHDRAWN - MOST_CHANGES * WITHDRAWN..=FIRST_WITHDRAWN).contains(&job)
}

pub fn has_own_metrics() -> bool {
    Release::installed() >= Release(25, 11)
}

/// A node's memory, and the rest of its hardware.
fn hardware(number: usize) -> (usize, String) {
    let (memory, rest) = match number - 1 {
        ..500 => (512_000, "Gres=gpu:a100:8 Features=amd,nvlink"),
        500..1000 => (1_024_000, "Gres=gpu:h100:8 Features=intel,nvlink"),
        1000..3000 => (256_000, "Features=intel,ib,hall1"),
        3000..4500 => (256_000, "Features=amd,ib,hall2"),
        _ => (1_024_000, "Features=amd,ib,hall2"),
    };
    (
        memory,
        format!("CPUs=64 {rest},rack{}", (number - 1) / RACK),
    )
}

/// The first node of each rack, with the names of all of its nodes.
pub fn racks() -> impl Iterator<Item = (usize, String)> {
    let rack = |first| (first, format!("n[{first:04}-{:04}]", first + RACK - 1));
    (1..=NODES).step_by(RACK).map(rack)
}

impl BigCluster {
    /// With a running job on each node, and the schedulers off. The nodes of a rack are still alike,
    /// because Slurm takes jobs many times faster so. Without accounting, users can make up accounts.
    pub fn start(with_accounting: bool) -> Self {
        assert!(getuid().is_root(), "only root may submit jobs for others");
        let mut builder = Cluster::builder().users(site::USERS);
        if with_accounting {
            // No reader asks slurmdbd for jobs, so it is spared them.
            builder = (builder.accounting()).conf("AccountingStorageEnforce=limits,nojobs");
        }
        for (first, names) in racks() {
            let (memory, rest) = hardware(first);
            builder = builder.nodes(&format!("{names} RealMemory={memory} {rest}"));
        }
        for number in 0..6 {
            let (first, last) = (1001 + 600 * number, 4500.min(1600 + 600 * number));
            builder = builder.partition(&format!("cpu{number} Nodes=n[{first}-{last}]"));
        }
        builder = builder
            .partition("all Nodes=ALL Default=YES")
            .partition("gpu Nodes=n[0001-1000]")
            .partition("bigmem Nodes=n[4501-5000]")
            .conf("MinJobAge=0")
            .message_timeout(300);
        if has_own_metrics() {
            builder = builder.conf("MetricsType=metrics/openmetrics");
        }
        let big = Self {
            cluster: builder.start(),
            jobs: Cell::new(0),
            changes: Cell::new(0),
        };
        if with_accounting {
            site::add_accounts(&big.cluster);
        }
        big.add("run", NODES);
        big.schedule(NO_SCHEDULING);
        big
    }

    /// Gives each node a switch, a feature of its own, and up to 1,500 MiB less memory.
    pub fn make_uneven(&self) {
        self.cluster.edit_config(|config| {
            site::add_topology(config);
            racks().for_each(|(_, names)| _ = config.remove(&format!("NodeName={names}")));
            for number in 1..=NODES {
                let (memory, rest) = hardware(number);
                let memory = memory - number * 7919 % 1500;
                config.nodes(&format!(
                    "n{number:04} RealMemory={memory} {rest},h{number}"
                ));
            }
        });
        self.cluster.slurmctld().restart();
        site::announce_maintenance(&self.cluster);
    }

    pub fn jobs(&self) -> usize {
        self.jobs.get()
    }

    pub fn schedule(&self, parameters: &str) {
        self.cluster
            .reconfigure(|config| _ = config.set(parameters));
    }

    /// Adds jobs of one of the kinds that `probe.c` knows.
    pub fn add(&self, kind: &str, count: usize) -> Ids {
        let first = self.jobs.replace(self.jobs.get() + count) + 1;
        self.for_each(kind, first..first + count);
        first..first + count
    }

    /// Has `probe.c` carry a command out for each of these jobs.
    pub fn for_each(&self, command: &str, ids: Ids) {
        let mut probe = Probe::start(&self.cluster);
        let mut reported = Instant::now();
        for first in ids.clone().step_by(500) {
            probe.ask(&format!("{command} {first} {}", 500.min(ids.end - first)));
            if reported.elapsed() > Duration::from_secs(20) {
                eprintln!("    {command}: {} of {}", first - ids.start, ids.len());
                reported = Instant::now();
            }
        }
    }

    /// Lets the main scheduler give the waiting jobs their reasons.
    pub fn give_reasons(&self) {
        self.schedule("SchedulerParameters=sched_interval=1,bf_interval=-1");
        self.cluster.run("sdiag", "--reset");
        eventually("the scheduler to run", || {
            let sdiag = self.cluster.run("sdiag", "");
            let cycles = sdiag
                .lines()
                .find_map(|line| line.trim().strip_prefix("Total cycles:"));
            cycles.and_then(|cycles| cycles.trim().parse::<u32>().ok()) >= Some(3)
        });
        self.schedule(NO_SCHEDULING);
    }

    /// Changes 20 jobs, and with them some nodes.
    pub fn change(&self) {
        self.change_all_but(0);
    }

    /// The same, and waits until the controller has saved that, which costs it as much as a reading.
    pub fn change_and_save(&self) {
        let state = self.cluster.sandbox().dir().join("state/job_state");
        let saved = || fs::metadata(&state).and_then(|file| file.modified()).ok();
        self.change_all_but(1);
        // A save that was under way has missed some of it, so the last change calls for another.
        Payer::Process(self.cluster.slurmctld().pid()).settled_cpu();
        let before = saved();
        self.add("ordinary", 1);
        eventually("the controller to save its jobs", || saved() > before);
    }

    fn change_all_but(&self, submissions: usize) {
        let turn = self.changes.replace(self.changes.get() + 1);
        // Pending jobs depend on job 1. A stride spreads the others over the partitions.
        let running = (0..ENDED).map(|index| 2 + turn + index * NODES / ENDED);
        let pending = (0..WITHDRAWN).map(|index| FIRST_WITHDRAWN - turn * WITHDRAWN - index);
        let ids: Vec<String> = running.chain(pending).map(|id| id.to_string()).collect();
        self.cluster.run("scancel", ids.join(" "));
        self.add("ordinary", CHANGED - ENDED - WITHDRAWN - submissions);
    }
}
