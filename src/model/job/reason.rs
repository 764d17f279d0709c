//! Why a job waits: Slurm's two hundred reasons, grouped by who can do something about them.

use strum::{EnumCount, EnumIter, IntoStaticStr, VariantNames};

#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Hash,
    EnumCount,
    EnumIter,
    IntoStaticStr,
    VariantNames,
)]
#[strum(serialize_all = "snake_case")]
pub enum Cause {
    Capacity,
    Nodes,
    /// Slurm has no reason of its own for it.
    Maintenance,
    Limit,
    License,
    Dependency,
    Held,
    BeginTime,
    Reservation,
    Partition,
    Invalid,
    Other,
}

impl Cause {
    /// In the order of the variants.
    pub const LABELS: &[&str] = Self::VARIANTS;

    pub fn label(self) -> &'static str {
        self.into()
    }

    /// Whether more working nodes would help.
    pub fn wants_nodes(self) -> bool {
        matches!(self, Self::Capacity | Self::Nodes)
    }

    /// `None` for a reason that this build has not heard of.
    pub fn of(reason: &str) -> Option<Self> {
        Some(match reason {
            "Resources" | "Priority" | "None" => Self::Capacity,
            "ReqNodeNotAvail" | "NodeDown" | "FrontEndDown" | "Constraints" => Self::Nodes,
            "Licenses" => Self::License,
            "Dependency" => Self::Dependency,
            "JobHeldUser" | "JobHeldAdmin" | "JobHoldMaxRequeue" => Self::Held,
            "BeginTime" => Self::BeginTime,
            "Reservation" | "ReservationDeleted" => Self::Reservation,
            "PartitionDown" | "PartitionInactive" => Self::Partition,
            "DependencyNeverSatisfied"
            | "BadConstraints"
            | "PartitionNodeLimit"
            | "PartitionTimeLimit"
            | "PartitionConfig"
            | "MaxMemPerLimit"
            | "InvalidAccount"
            | "InvalidQOS"
            | "AccountNotAllowed"
            | "QOSNotAllowed"
            | "ReservationInvalid" => Self::Invalid,
            "Prolog"
            | "Cleaning"
            | "SchedDefer"
            | "SystemFailure"
            | "JobLaunchFailure"
            | "NonZeroExitCode"
            | "RaisedSignal"
            | "TimeLimit"
            | "InactiveLimit"
            | "DeadLine"
            | "OutOfMemory"
            | "BlockMaxError"
            | "BlockFreeAction"
            | "BurstBufferResources"
            | "BurstBufferStageIn"
            | "BurstBufferOperation"
            | "PowerNotAvail"
            | "PowerReserved"
            | "FedJobLock"
            | "MpiPortsBusy"
            | "NvidiaImexChannels" => Self::Other,
            "JobArrayTaskLimit" | "AccountingPolicy" => Self::Limit,
            _ if ["Assoc", "QOS", "Max"]
                .iter()
                .any(|kind| reason.starts_with(kind)) =>
            {
                Self::Limit
            }
            _ => return None,
        })
    }
}

/// One of Slurm's fixed reason names, never its free text.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Reason {
    pub cause: Cause,
    pub name: &'static str,
}

impl Reason {
    pub const ARRAY_THROTTLE: Self = Self {
        cause: Cause::Limit,
        name: "JobArrayTaskLimit",
    };

    /// Without slurmdbd, the main scheduler of Slurm 23.11 and 24.05 can give this reason to every job
    /// that it tries. Nothing is wrong with the job, and backfill starts it.
    pub const FALSE_INVALID_ACCOUNT: Self = Self {
        cause: Cause::Capacity,
        name: "InvalidAccount",
    };

    /// Whether the scheduler gives it only after it has begun to choose the job's nodes.
    pub fn is_found_on_nodes(&self) -> bool {
        match self.cause {
            Cause::Capacity | Cause::Nodes | Cause::Reservation => true,
            Cause::Limit => {
                let name = self.name.split("PerJob").next().unwrap_or_default();
                !(name.contains("Job") || name.contains("Wall"))
            }
            _ => matches!(self.name, "AccountNotAllowed" | "QOSNotAllowed"),
        }
    }

    /// Whether it is a limit of an association or a QOS.
    pub fn is_accounting_limit(&self) -> bool {
        self.cause == Cause::Limit && *self != Self::ARRAY_THROTTLE
    }

    /// Whether a job that has it could still run in another partition.
    pub fn is_about_one_partition(&self) -> bool {
        matches!(self.cause, Cause::Partition | Cause::Invalid)
            && (self.name.starts_with("Partition")
                || matches!(
                    self.name,
                    "BadConstraints" | "MaxMemPerLimit" | "AccountNotAllowed" | "QOSNotAllowed"
                ))
    }

    pub fn named(name: &'static str) -> Self {
        Self {
            cause: Cause::of(name).unwrap_or(Cause::Other),
            name,
        }
    }
}
