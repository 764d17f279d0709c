//! One job record, reduced to what the metrics need.

pub mod changes;
pub mod reason;
pub mod shape;
pub mod table;
pub mod text;
pub mod times;

use crate::model::job::reason::Reason;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum JobState {
    Pending,
    Running,
    Suspended,
    Ended(Outcome),
    /// A state newer than this build, or a federated job that runs on another cluster.
    Other,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Outcome {
    Completed,
    Failed,
    Cancelled,
    Timeout,
    OutOfMemory,
    NodeFail,
    Preempted,
    BootFail,
    Deadline,
}

impl Outcome {
    /// In the order of the variants.
    pub const LABELS: [&str; 9] = [
        "completed",
        "failed",
        "cancelled",
        "timeout",
        "out_of_memory",
        "node_fail",
        "preempted",
        "boot_fail",
        "deadline",
    ];
}

/// Where a job stands in the queue, as `squeue` shows it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum QueueState {
    Pending,
    Configuring,
    Running,
    Suspended,
    Completing,
}

impl QueueState {
    /// In the order of the variants.
    pub const LABELS: [&str; 5] = [
        "pending",
        "configuring",
        "running",
        "suspended",
        "completing",
    ];
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Times {
    /// A requeue sets it anew, so it tells a job's runs apart.
    pub submit: i64,
    pub eligible: i64,
    /// An estimate, or 0, while the job is pending.
    pub start: i64,
    /// An estimate, or 0, until the job has ended.
    pub end: i64,
    /// The last suspension or resumption, or 0.
    pub suspend: i64,
    /// Seconds that the job had run by then.
    pub run_before_suspend: i64,
    /// When it was chosen for preemption, or 0.
    pub preempt: i64,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Array {
    /// 0 outside arrays.
    pub id: u32,
    /// `None` on the record that holds all the tasks not yet split off.
    pub task: Option<u32>,
    /// The `%N` of `--array`, or 0.
    pub throttle: u32,
}

/// A component of a heterogeneous job, which `squeue` shows as `id+offset`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Het {
    pub id: u32,
    pub offset: u32,
}

/// With whom a job may share its nodes. For a running job it includes what its partition imposes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Sharing {
    #[default]
    Default,
    Exclusive,
    Oversubscribe,
    User,
    Mcs,
    Topology,
}

/// Slurm's own state of a job, in its own words.
#[derive(Debug, PartialEq)]
pub struct StateNames {
    /// The state and its flags as Slurm numbers them.
    pub bits: u32,
    /// `RUNNING`, never `COMPLETING`.
    pub base: &'static str,
    /// As `squeue -o %T` prints it, where a flag hides the base state.
    pub shown: &'static str,
    /// Each flag that is set, as `squeue` would name it: `COMPLETING`, `REQUEUED`, `REQUEUE_FED`,
    /// `POWER_UP_NODE`, `RESIZING`, `REVOKED`, `SIGNALING`, `STAGE_OUT`, `EXPEDITING` and so on.
    pub flags: Vec<&'static str>,
}

impl StateNames {
    pub const NONE: Self = Self {
        bits: 0,
        base: "",
        shown: "",
        flags: Vec::new(),
    };
}

#[derive(Clone, Debug, PartialEq)]
pub struct Job {
    pub id: u32,
    pub array: Array,
    /// How many jobs the record stands for.
    pub tasks: u32,
    pub state: JobState,
    pub state_names: &'static StateNames,
    pub reason: &'static Reason,
    pub completing: bool,
    pub configuring: bool,
    /// Chosen for preemption, and in its grace time.
    pub preempting: bool,
    pub backfilled: bool,
    /// Whether this run was given nodes. Slurm also gives a start time to a job that is cancelled
    /// while it waits.
    pub ran: bool,
    pub restarts: u32,
    pub priority: u32,
    /// Minutes. `None` if it is unlimited, or left to the partition.
    pub time_limit: Option<u32>,
    /// Its association's id; 0 without accounting.
    pub assoc_id: u32,
    pub het: Option<Het>,
    /// From `scrontab`, which puts the job back in the queue after each run.
    pub cron: bool,
    /// As `wait` gives it: the signal, or 256 times the status.
    pub exit_code: u32,
    /// Whether it waits, and `times.start` is backfill's plan.
    pub planned: bool,
    /// Whether it waits here as a copy of a job that was submitted on another cluster of a federation.
    pub is_from_sibling: bool,
    /// Slurm's weighted sum of what this run was given; 0 unless it `ran`.
    pub billing: u32,
    pub sharing: Sharing,
    pub times: Times,
    pub links: Links,
}

/// What [`table::JobsBuilder`] adds to a job: mostly indexes into the tables of its `Jobs`.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Links {
    pub partitions: u32,
    pub account: u32,
    pub qos: u32,
    pub user: u32,
    pub shape: u32,
    /// Where its text begins.
    text: usize,
    /// The beginning and the end of its node ranges.
    nodes: (u32, u32),
}

impl Job {
    pub fn queue_state(&self) -> Option<QueueState> {
        Some(match self.state {
            _ if self.completing => QueueState::Completing,
            JobState::Pending => QueueState::Pending,
            JobState::Running if self.configuring => QueueState::Configuring,
            JobState::Running => QueueState::Running,
            JobState::Suspended => QueueState::Suspended,
            JobState::Ended(_) | JobState::Other => return None,
        })
    }

    pub fn is_waiting(&self) -> bool {
        self.state == JobState::Pending && !self.completing
    }

    pub fn is_active(&self) -> bool {
        matches!(self.state, JobState::Running | JobState::Suspended)
    }

    pub fn outcome(&self) -> Option<Outcome> {
        match self.state {
            JobState::Ended(outcome) => Some(outcome),
            _ => None,
        }
    }

    /// Seconds for which this run had its CPUs, up to `until`: suspensions do not count.
    pub fn run_time(&self, until: i64) -> i64 {
        let Times {
            start,
            suspend,
            run_before_suspend,
            ..
        } = self.times;
        match self.state {
            JobState::Suspended => run_before_suspend,
            _ if suspend > 0 => run_before_suspend + (until - suspend).max(0),
            _ => (until - start).max(0),
        }
    }
}
