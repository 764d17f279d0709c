//! The scheduling rules that a seed may draw, and the dice that remember which it drew.

use std::collections::BTreeSet;

use fastrand::Rng;
use strum::{Display, EnumIter};

#[derive(Clone, Copy, Debug, Display, EnumIter, PartialEq, Eq, PartialOrd, Ord)]
#[strum(serialize_all = "kebab-case")]
pub enum Rule {
    // The cluster and its nodes.
    CpuIsTheUnit,
    MemoryIsNotConsumed,
    NoDefaultMemory,
    Threads,
    SpecializedCores,
    SpecializedMemory,
    Weights,
    TwoSockets,
    GpusHaveFiles,
    GpusWithoutModel,
    GpuModel,
    TwoGpuModels,
    Shards,
    Mps,
    NodeDrained,
    NodeDown,
    NodeInNoPartition,
    OneTree,
    TwoFabrics,
    Blocks,
    // Partitions.
    OverlappingPartitions,
    PartitionDown,
    PartitionDrained,
    PartitionInactive,
    AllowGroups,
    AccountList,
    QosList,
    RootOnly,
    ReqResv,
    DefMemPerCpu,
    DefMemPerNode,
    DefMemPerGpu,
    DefCpuPerGpu,
    MaxMemPerCpu,
    MaxMemPerNode,
    MaxCpusPerNode,
    DefaultTime,
    MaxTime,
    MinNodes,
    MaxNodes,
    LeastLoadedNodes,
    ExclusivePartition,
    ExclusiveUserPartition,
    ForcedSharing,
    OfferedSharing,
    PriorityTiers,
    PreemptionByTier,
    PreemptionByQos,
    // Reservations.
    ReservationNow,
    CoreReservation,
    ReservationToCome,
    MaintenanceNow,
    MaintenanceToCome,
    LicenseReservation,
    // Limits.
    AccountLimit,
    ParentAccountLimit,
    UserLimit,
    QosLimit,
    PartitionQosLimit,
    // Jobs that Slurm accepted.
    JobExclusive,
    JobExclusiveUser,
    JobExclusiveMcs,
    JobOversubscribe,
    JobMemory,
    JobMemoryPerCpu,
    JobAllMemory,
    JobSeveralNodes,
    JobTasksPerNode,
    JobNodeRange,
    JobTotalTasks,
    JobTasksOnNodes,
    JobTotalGpus,
    JobTotalGpusOnNodes,
    JobGpusPerNode,
    JobGpusPerTask,
    JobCpusPerGpu,
    JobMemoryPerGpu,
    JobSwitches,
    JobContiguous,
    JobPrefer,
    JobHeterogeneous,
    JobInReservation,
    JobSeveralPartitions,
    JobConstraint,
    JobNodelist,
    JobExclude,
    JobLicense,
    JobArray,
    JobArrayThrottle,
    JobHeld,
    JobDependency,
    JobNice,
    JobSuspended,
}

pub struct Dice {
    pub rng: Rng,
    pub drawn: BTreeSet<Rule>,
}

impl Dice {
    pub fn new(seed: u64) -> Self {
        Self {
            rng: Rng::with_seed(seed),
            drawn: BTreeSet::new(),
        }
    }

    /// Dice of their own, whose rules count only if the caller adds them to these.
    pub fn fork(&mut self) -> Self {
        Self::new(self.rng.u64(..))
    }

    pub fn chance(&mut self, percent: u8) -> bool {
        self.rng.u8(..100) < percent
    }

    pub fn pick<T: Clone>(&mut self, choices: &[T]) -> T {
        choices[self.rng.usize(..choices.len())].clone()
    }

    pub fn draws(&mut self, rule: Rule, percent: u8) -> bool {
        self.one_of(&[(rule, percent)]).is_some()
    }

    /// At most one of some rules that exclude each other, each with its chance in percent.
    pub fn one_of(&mut self, rules: &[(Rule, u8)]) -> Option<Rule> {
        let (roll, mut bound) = (self.rng.u8(..100), 0);
        let (rule, _) = rules.iter().find(|(_, percent)| {
            bound += percent;
            roll < bound
        })?;
        self.drawn.insert(*rule);
        Some(*rule)
    }

    pub fn has(&self, rule: Rule) -> bool {
        self.drawn.contains(&rule)
    }
}

/// A chance in percent for a rule that is only possible under a condition.
pub fn only_if(condition: bool, percent: u8) -> u8 {
    if condition { percent } else { 0 }
}
