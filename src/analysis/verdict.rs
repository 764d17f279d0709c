//! What an evaluation returns: a placement, or the obstacles. It holds figures, and no text.

use foldhash::HashMap;
use smallvec::SmallVec;

use super::cluster::{Counter, Footprint};
use super::ids::{JobIndex, NodeId, NodeSet, NodeTypeId, PartitionId, ReservationId};
use super::rules::limits::Breach;
use crate::model::resource::{Amounts, Resource};

/// The state of the cluster for which a request is evaluated.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Horizon {
    Now,
    /// Now, once it has preempted whatever it may.
    Preempting,
    /// The same, once no running job is exempt from preemption any more.
    AfterExemptions,
    /// Now, if no maintenance lay ahead.
    WithoutMaintenance,
    /// When the running jobs have ended. Failures and maintenance remain.
    Empty,
    /// The same, when maintenance and reboots are over too.
    AfterMaintenance,
    /// The same, when every node works.
    Repaired,
    /// On any number of empty nodes like those that it may use, of this type or else the least. Only
    /// limits and licences can then stop it.
    Unlimited(Option<NodeTypeId>),
    /// As [`Self::AfterExemptions`], with new nodes for whatever finds no room.
    Growing,
    /// Only on the nodes that a trial has added, and on new ones, of this type if one is given.
    OnNewNodes(Option<NodeTypeId>),
}

impl Horizon {
    pub fn has_running_jobs(self) -> bool {
        !matches!(
            self,
            Self::Empty | Self::AfterMaintenance | Self::Repaired | Self::Unlimited(_)
        )
    }

    pub fn uses_real_nodes(self) -> bool {
        !matches!(self, Self::Unlimited(_) | Self::OnNewNodes(_))
    }

    pub fn adds_nodes(self) -> bool {
        self == Self::Growing || !self.uses_real_nodes()
    }
}

#[derive(Debug, Default)]
pub struct Verdict {
    pub placement: Option<Placement>,
    /// Each partition that was tried in vain. A scheduler that explains adds the one that succeeded.
    pub attempts: Vec<Attempt>,
}

impl Verdict {
    pub fn starts(&self) -> bool {
        self.placement.is_some()
    }

    pub fn obstacles(&self) -> impl Iterator<Item = &Obstacle> {
        self.attempts.iter().flat_map(|attempt| &attempt.obstacles)
    }
}

/// One component in one partition.
#[derive(Debug)]
pub struct Attempt {
    /// An index into the request's components.
    pub component: usize,
    pub partition: PartitionId,
    /// Empty if it could start there.
    pub obstacles: Vec<Obstacle>,
    /// Only from a scheduler that explains.
    pub funnel: Option<Box<Funnel>>,
}

/// How a partition's nodes were narrowed down.
#[derive(Debug)]
pub struct Funnel {
    /// The least that each of its nodes must offer.
    pub each: Amounts,
    /// Where it gives totals: the CPUs of one task, and the GRES that it asks for by the job.
    pub totals: Option<(u64, Option<Resource>)>,
    pub whole_node: bool,
    pub steps: Vec<Step>,
    /// The nodes that could take a piece of it if they were empty and in service.
    pub fitting: NodeSet,
    /// Those that can.
    pub left: NodeSet,
}

#[derive(Debug)]
pub struct Step {
    pub rule: &'static str,
    pub obstacle: Obstacle,
    /// The partition's nodes to which the obstacle applies.
    pub nodes: NodeSet,
    /// Those of them that no earlier step had removed.
    pub removed: NodeSet,
}

#[derive(Clone, Debug)]
pub enum Obstacle {
    // These refuse the whole request.
    PartitionClosed,
    NotAdmitted(AccessRule),
    /// In minutes.
    PartitionTime {
        asked: u32,
        max: u32,
    },
    PartitionNodes {
        asked: u64,
        allowed: u64,
    },
    PartitionMemory {
        asked: u64,
        max: u64,
    },
    /// Its own reservation has not begun, or ends too soon.
    OwnReservation(ReservationId),
    CompleteWait {
        job: JobIndex,
        until: i64,
    },
    UnevenSegments,
    Limit(Breach),
    /// `free` is before the waiting tasks ahead of it take theirs.
    License {
        license: usize,
        asked: u64,
        free: u64,
    },
    Shortage(Shortage),

    // These remove nodes.
    /// For a rule that has no more to say than its name.
    Unsuited,
    Features,
    /// `most` is what the best of these nodes has.
    TooSmall {
        resource: Resource,
        asked: u64,
        most: u64,
    },
    Excluded,
    NotNamed,
    OutsideReservation,
    Failed,
    Rebooting,
    Pausing,
    /// `reservation` is `None` where reservations are hidden.
    Reserved {
        reservation: Option<ReservationId>,
        maintenance: bool,
    },
    /// Backfill keeps them for a job that it means to start at `start`.
    Planned {
        job: JobIndex,
        partition: PartitionId,
        start: i64,
    },
    /// There is no backfill, and a job ahead waits for them.
    Behind {
        job: JobIndex,
        partition: PartitionId,
    },
    /// It wants whole leaf switches or blocks, and a job runs in theirs.
    LeafInUse,
    /// They have too little of this free. `None` if they are kept for another user.
    Busy(Option<Resource>),
}

impl Obstacle {
    /// Whether it is a limit or a licence, which no number of nodes would clear.
    pub fn is_counter(&self) -> bool {
        matches!(self, Self::Limit(_) | Self::License { .. })
    }

    /// Whether the partition turns the request away, whatever its nodes.
    pub fn is_refusal(&self) -> bool {
        use Obstacle::*;
        matches!(
            self,
            NotAdmitted(_)
                | PartitionTime { .. }
                | PartitionNodes { .. }
                | PartitionMemory { .. }
                | UnevenSegments
        )
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum AccessRule {
    RootOnly,
    NeedsReservation,
    Groups,
    Accounts,
    Qos,
}

/// The nodes that were left do not add up to the request.
#[derive(Clone, Copy, Debug)]
pub struct Shortage {
    pub within: Within,
    pub wanted: Totals,
    /// The most that was found.
    pub found: Totals,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Totals {
    pub nodes: u64,
    pub tasks: u64,
    /// Of the GRES that is asked for by the job.
    pub gres: u64,
}

/// Where a [`Shortage`] is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Within {
    Partition,
    /// The nodes of `--nodelist`.
    Named,
    /// The nodes for one count of a constraint such as `[a*1&b*2]`, the first being 0.
    Count(usize),
    /// Any one choice of a constraint such as `[a|b]`.
    Choice,
    /// Any one tree of switches.
    Tree,
    /// So many leaf switches.
    Switches(u64),
    Blocks,
    /// Any one run of neighbours in Slurm's node table.
    Run,
}

#[derive(Debug)]
pub struct Placement {
    /// Beside the request's components.
    pub allocations: SmallVec<[Allocation; 1]>,
}

impl Placement {
    pub fn grants(&self) -> impl Iterator<Item = &Grant> {
        self.allocations
            .iter()
            .flat_map(|allocation| &allocation.grants)
    }
}

#[derive(Debug)]
pub struct Allocation {
    pub partition: PartitionId,
    pub grants: Grants,
    pub charges: Charges,
    /// The rules that may stop it although we cannot see that. Only from a scheduler that explains.
    pub doubts: Vec<&'static str>,
}

pub type Grants = SmallVec<[Grant; 1]>;

/// The same amount on each of some equal nodes.
#[derive(Clone, Debug)]
pub struct Grant {
    pub slot: Slot,
    /// The node, or the one that is copied.
    pub like: NodeId,
    pub nodes: u64,
    pub tasks: u64,
    /// Of the GRES that is asked for by the job.
    pub gres: u64,
    pub footprint: Footprint,
    /// How many such pieces each of the nodes has room for.
    pub room: u64,
    /// How many equal nodes there are in all.
    pub equals: u64,
    /// The jobs that must be preempted there.
    pub victims: Vec<JobIndex>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Slot {
    Real,
    /// An index into the open batches of a trial's added nodes.
    Added(usize),
    /// Nodes that are still to be added, with their type's place in the order of preference.
    New(usize),
}

/// What limits and licences count of an allocation.
#[derive(Clone, Debug, PartialEq)]
pub struct Charges {
    pub all: SmallVec<[Charge; 2]>,
    /// How many such jobs they have room for.
    pub most: u64,
}

impl Default for Charges {
    fn default() -> Self {
        Self {
            all: SmallVec::new(),
            most: u64::MAX,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Charge {
    pub counter: Counter,
    pub each: f64,
    /// A limit on nodes counts each node once, however many jobs run there. For such a limit, how
    /// many of the real nodes it has not counted yet.
    pub new_nodes: Option<u64>,
}

impl Charges {
    pub fn add_to(&self, counters: &mut HashMap<Counter, f64>, jobs: u64) {
        for charge in &self.all {
            *counters.entry(charge.counter).or_default() +=
                charge.each * jobs as f64 + charge.new_nodes.unwrap_or(0) as f64;
        }
    }
}
