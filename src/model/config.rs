//! The controller's settings that decide what its other answers mean.

use crate::model::billing::BillingRule;
use crate::model::mcs::Mcs;
use crate::model::partition::{AllocationUnit, JobDefaults};
use crate::model::privacy::PrivateData;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Config {
    pub cluster_name: String,
    pub version: String,
    pub boot_time: i64,
    /// When we loaded it, on the controller's clock. That is again after each reconfiguration.
    pub loaded_at: i64,
    pub slurm_user: u32,
    pub slurm_user_name: String,
    pub memory_is_consumable: bool,
    pub allocation_unit: AllocationUnit,
    /// `CR_ONE_TASK_PER_CORE`
    pub one_task_per_core: bool,
    /// `CR_LLN`
    pub least_loaded_first: bool,
    pub mcs: Mcs,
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
    pub enforces_qos: bool,
    pub enforces_partition_limits: PartitionLimits,
    /// `MaxArraySize`, which is one more than the highest task id.
    pub max_array_size: u32,
    /// Whether a job starts only if it can end within its budgets.
    pub safe_limits: bool,
    pub billing: BillingRule,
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
    /// `MCSParameters=privatedata`, under which labels decide who sees a job, and not coordinators.
    pub is_private_by_label: bool,
    /// `rl_enable`, from which root and the `SlurmUser` are exempt.
    pub limits_request_rate: bool,
    /// Whether it samples the nodes' energy use between their pings.
    pub samples_energy: bool,
    /// `RequeueExit` or `RequeueExitHold`
    pub requeues_on_exit: bool,
    /// Whether `TopologyPlugin` names more than a flat one.
    pub has_topology_plugin: bool,
    /// `TopologyParam=TopoOptional`
    pub is_topology_optional: bool,
    /// The most seconds for which a job waits for the switches that it asks for.
    pub max_switch_wait: i64,
    /// `CompleteWait`, in seconds.
    pub complete_wait: i64,
    /// `reduce_completing_frag`: a completing job holds up only the partitions of its nodes.
    pub reduces_completing_fragmentation: bool,
    /// `SchedulerType=sched/backfill`
    pub backfills: bool,
    pub job_submit_plugins: Vec<String>,
    /// `SelectTypeParameters=ENFORCE_BINDING_GRES`
    pub enforces_gres_binding: bool,
    /// Whether sbatch refuses a `--prefer` that no nodes could meet, as it does by default.
    pub validates_preferences: bool,
}

impl Config {
    /// While they stop or reconfigure, these releases unload the accounting plugin before they have
    /// answered their last requests, and the request for statistics calls into it.
    pub fn crashes_on_statistics(&self) -> bool {
        let number = self.version.split('-').next().unwrap_or_default();
        ["25.05.8", "25.11.5", "25.11.6"].contains(&number) || self.version == "26.05.0-0rc1"
    }
}

/// `EnforcePartLimits`: for how many of its partitions a job must be valid when it is submitted.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum PartitionLimits {
    #[default]
    No,
    Any,
    All,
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
    /// Whether `AllowAccounts` and `DenyAccounts` cover sub-accounts, and count only where
    /// associations are enforced, as from Slurm 23.02. Before that they compare bare names.
    pub account_lists_use_associations: bool,
    /// Whether `OverSubscribe=FORCE` overwrites `--exclusive` in the record of a waiting job, as it does
    /// before Slurm 23.11.
    pub force_hides_exclusive: bool,
    /// Whether the CPUs for each GPU are also the most that a job's tasks may take on one of several
    /// nodes, as from Slurm 23.11.
    pub gpus_cap_tasks: bool,
    /// Whether `--ntasks-per-node` alone is no count of tasks for `--gpus-per-task`, as from Slurm 23.02.
    pub gpus_per_task_need_a_size: bool,
    /// Whether a job without `--nodes` asks for one node, and not for its partition's `MinNodes`, as
    /// from Slurm 23.02.
    pub one_node_is_implied: bool,
    /// Whether some odd counts of tasks that once ran no longer do, as from Slurm 26.05.
    pub is_strict_on_tasks: bool,
    /// Whether `EnforcePartLimits=ANY` refuses a job if only one of its partitions does not admit its
    /// groups, as before Slurm 23.02.
    pub groups_of_any_partition_refuse: bool,
    /// Whether a partition with `DefMemPerCPU=0` has the cluster's default, as from Slurm 25.05.
    /// Before that its jobs get no memory.
    pub zero_memory_is_no_default: bool,
    /// Whether an array may wait for the nodes of its `--prefer`, as before Slurm 23.02.
    pub arrays_insist: bool,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Preemption {
    /// By QOS, and not by the partitions' tiers.
    pub by_qos: bool,
    /// For partitions and QOS that have none of their own.
    pub mode: PreemptMode,
    /// Whether the jobs of one QOS may preempt each other.
    pub within_qos: bool,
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
    /// The bit by which the jobs of one QOS may preempt each other.
    pub const WITHIN: u16 = 0x4000;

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

/// One `SlurmctldHost`, and whether it answered a ping.
#[derive(Clone, Debug, PartialEq)]
pub struct Controller {
    pub host: String,
    pub primary: bool,
    /// `None` if we could not ask, as when munge is down.
    pub up: Option<bool>,
}
