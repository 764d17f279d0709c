//! The benchmark's cluster: full, with a long queue.

use std::cell::Cell;
use std::fs;
use std::time::{Duration, Instant};

use slurm_lab::{Cluster, Release, eventually};

use crate::cost::Payer;
use crate::probe::Probe;

pub const NODES: usize = 5000;
const RACK: usize = 100;

/// The schedulers are off while we measure, or their CPU time would count as the clients'.
const NO_SCHEDULING: &str = "SchedulerParameters=defer,sched_interval=-1,bf_interval=-1";

pub struct BigCluster {
    pub cluster: Cluster,
    pub jobs: usize,
    cancelled: Cell<u32>,
}

pub fn has_own_metrics() -> bool {
    Release::installed() >= Release(25, 11)
}

impl BigCluster {
    /// With a running job on each node.
    pub fn start() -> Self {
        let mut builder = Cluster::builder();
        for rack in 0..NODES / RACK {
            let hardware = match rack * RACK {
                ..500 => "RealMemory=512000 Gres=gpu:a100:8 Features=amd,nvlink",
                500..1000 => "RealMemory=1024000 Gres=gpu:h100:8 Features=intel,nvlink",
                1000..3000 => "RealMemory=256000 Features=intel,ib,hall1",
                3000..4500 => "RealMemory=256000 Features=amd,ib,hall2",
                _ => "RealMemory=1024000 Features=amd,ib,hall2",
            };
            let (first, last) = (rack * RACK + 1, (rack + 1) * RACK);
            builder = builder.nodes(&format!(
                "n[{first:04}-{last:04}] CPUs=64 {hardware},rack{rack}"
            ));
        }
        builder = builder
            .partition("all Nodes=ALL")
            .partition("gpu Nodes=n[0001-1000]")
            .partition("cpu Nodes=n[1001-5000] Default=YES")
            .partition("bigmem Nodes=n[4501-5000]")
            .conf("MinJobAge=0")
            .message_timeout(300);
        if has_own_metrics() {
            builder = builder.conf("MetricsType=metrics/openmetrics");
        }
        let mut big = Self {
            cluster: builder.start(),
            jobs: 0,
            cancelled: Cell::new(0),
        };
        big.add("run", NODES);
        big.cluster
            .reconfigure(|config| _ = config.set(NO_SCHEDULING));
        big
    }

    /// Submits jobs until there are so many, and lets the scheduler give them their reasons.
    pub fn fill_queue(&mut self, jobs: usize) {
        self.add(
            if self.jobs == NODES {
                "submit"
            } else {
                "arrays"
            },
            jobs,
        );
        let cluster = &self.cluster;
        cluster.reconfigure(|config| {
            _ = config.set("SchedulerParameters=sched_interval=1,bf_interval=-1")
        });
        cluster.run("sdiag", "--reset");
        eventually("the scheduler to run", || {
            let sdiag = cluster.run("sdiag", "");
            let cycles = sdiag
                .lines()
                .find_map(|line| line.trim().strip_prefix("Total cycles:"));
            cycles.and_then(|cycles| cycles.trim().parse::<u32>().ok()) >= Some(3)
        });
        cluster.reconfigure(|config| _ = config.set(NO_SCHEDULING));
    }

    /// Changes a job and a node, and waits until the controller has saved that, which costs it as
    /// much as a reading does.
    pub fn change(&self) {
        let state = self.cluster.sandbox().dir().join("state/job_state");
        let saved = || fs::metadata(&state).and_then(|file| file.modified()).ok();
        // Pending jobs depend on the first.
        let job = self.cancelled.replace(self.cancelled.get() + 1) + 2;
        self.cluster.cancel(job);
        self.cluster.wait_for_job(job, "CANCELLED");
        // A save that was under way has missed it.
        let controller = Payer::Process(self.cluster.slurmctld().pid());
        controller.settled_cpu();
        let before = saved();
        self.cluster.scontrol("update JobId=1 Comment=touched");
        eventually("the controller to save its jobs", || saved() > before);
    }

    fn add(&mut self, command: &str, until: usize) {
        let mut probe = Probe::start(&self.cluster);
        let mut reported = Instant::now();
        while self.jobs < until {
            let count = 500.min(until - self.jobs);
            probe.ask(&format!("{command} {} {count}", self.jobs + 1));
            self.jobs += count;
            if reported.elapsed() > Duration::from_secs(10) || self.jobs == until {
                eprintln!("    {} of {until} jobs", self.jobs);
                reported = Instant::now();
            }
        }
    }
}
