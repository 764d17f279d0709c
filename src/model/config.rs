//! The controller's settings that decide what its other answers mean.

use crate::model::partition::{AllocationUnit, JobDefaults};

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Config {
    pub cluster_name: String,
    pub version: String,
    pub boot_time: i64,
    pub slurm_user: u32,
    pub slurm_user_name: String,
    pub memory_is_consumable: bool,
    pub allocation_unit: AllocationUnit,
    /// `CR_ONE_TASK_PER_CORE`
    pub one_task_per_core: bool,
    /// For partitions that have none of their own.
    pub job_defaults: JobDefaults,
    /// `None` if no job preempts another.
    pub preemption: Option<Preemption>,
    /// Whether jobs that share CPUs take turns on them.
    pub gang_scheduling: bool,
    pub release: ReleaseRules,
    pub has_accounting: bool,
    /// `AccountingStorageEnforce=associations`, or anything that implies it.
    pub enforces_associations: bool,
    /// Without `AccountingStorageEnforce=limits`, limits are neither applied nor counted against.
    pub enforces_limits: bool,
    /// Whether a job starts only if it can end within its budgets.
    pub safe_limits: bool,
    /// `None` without the multifactor priority plugin.
    pub fair_share: Option<FairShareAlgorithm>,
    /// Seconds for which an ended job's record stays; 0 is for ever.
    pub min_job_age: i64,
    /// `MaxJobCount`
    pub max_job_count: u64,
    /// `MaxDBDMsgs`: how many messages the controller queues for slurmdbd.
    pub max_dbd_messages: u64,
    /// `KillWait`, in seconds.
    pub kill_wait: i64,
    pub private: PrivateData,
}

/// Where Slurm's releases fit a job to a node differently.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct ReleaseRules {
    /// Whether any job of a partition that may share CPUs keeps the jobs of partitions that do not
    /// off its nodes. From Slurm 23.11, only a job that really shares them does.
    pub sharing_partitions_keep_apart: bool,
    /// Whether `MaxMemPerNode` takes a whole node to have the most CPUs in its partition. Before
    /// Slurm 24.11, it has those of the first.
    pub whole_node_is_the_largest: bool,
    /// Whether the CPUs that `MaxMemPerCPU` adds to a job must fit under `MaxCPUsPerNode`, as they
    /// must from Slurm 24.11.
    pub cpus_for_memory_are_asked_for: bool,
    /// Whether `MaxCPUsPerNode` takes a job with `--exclusive=user` or `mcs` to want the whole node,
    /// as it does before Slurm 24.05.
    pub kept_node_counts_whole: bool,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Preemption {
    /// By QOS, and not by the partitions' tiers.
    pub by_qos: bool,
    /// For partitions and QOS that have none of their own.
    pub mode: PreemptMode,
    /// `PreemptExemptTime`
    pub exempt_seconds: i64,
}

/// What happens to a job that is preempted.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum PreemptMode {
    Off,
    Suspend,
    /// It is cancelled or requeued.
    End,
}

impl PreemptMode {
    /// From Slurm's `PREEMPT_MODE_*` bits, which are the same in every release.
    pub fn from_bits(bits: u16) -> Self {
        const SUSPEND: u16 = 0x1;
        const REQUEUE_OR_CANCEL: u16 = 0x2 | 0x8;
        if bits & REQUEUE_OR_CANCEL != 0 {
            Self::End
        } else if bits & SUSPEND != 0 {
            Self::Suspend
        } else {
            Self::Off
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum FairShareAlgorithm {
    FairTree,
    Classic {
        dampening: f64,
        depth_oblivious: bool,
    },
}

/// What `PrivateData` hides from ordinary users.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct PrivateData {
    pub jobs: bool,
    pub nodes: bool,
    pub partitions: bool,
    pub reservations: bool,
    pub usage: bool,
    pub users: bool,
}

/// One `SlurmctldHost`, and whether it answered a ping.
#[derive(Clone, Debug, PartialEq)]
pub struct Controller {
    pub host: String,
    pub primary: bool,
    /// `None` if we could not ask, as when munge is down.
    pub up: Option<bool>,
}
