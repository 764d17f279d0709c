//! What somebody asks the scheduler for. A job's record, a line of sbatch options and a probe all
//! become a [`Request`], and no rule sees anything else.

pub mod ordinary;
pub mod record;
mod sizing;
pub mod submission;

use std::cmp::Reverse;
use std::sync::Arc;

use smallvec::{SmallVec, smallvec};

pub use self::sizing::{Sizing, Terms};
use super::cluster::Inventory;
use super::ids::{AssociationId, PartitionId, QosId};
use crate::model::job::Sharing;
use crate::model::job::shape::Needs;
use crate::model::parse::constraint::Constraint;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Request {
    /// One, unless it is a heterogeneous job. They start together or not at all.
    pub components: SmallVec<[Component; 1]>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Component {
    pub submitter: Arc<Submitter>,
    pub needs: Arc<Needs>,
    /// See [`Needs::preferred`].
    pub preferred: Option<Arc<Needs>>,
    /// In the order in which the scheduler tries them. See [`in_order_of_tier`].
    pub partitions: Arc<[PartitionId]>,
    pub sharing: Sharing,
    /// `None` leaves the time limit to the partition, and `u32::MAX` is unlimited.
    pub minutes: Option<u32>,
    /// Whether it still waits for the `--switches` of its needs.
    pub waits_for_switches: bool,
    pub stage: Stage,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Submitter {
    /// `None` for the ordinary user, who has no jobs and whom the partition's lists admit.
    pub uid: Option<u32>,
    pub association: Option<AssociationId>,
    /// Empty if there is none.
    pub account: String,
    /// From Slurm 24.11 a job may name several. The one with the highest priority is first.
    pub qos: SmallVec<[QosId; 1]>,
    /// As in [`crate::model::snapshot::Person`].
    pub groups: Option<Vec<String>>,
}

/// How much of its work Slurm has done on a request.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Stage {
    /// It has not been submitted.
    New,
    /// It waits in several partitions, each of which has its own defaults and limits.
    InSeveralPartitions,
    /// It waits in one partition, whose defaults Slurm has applied.
    Queued,
    /// Slurm has also found it within that partition's limits, or an administrator has lifted them.
    Accepted,
}

impl Component {
    /// A new job that leaves everything but `needs` to the partition.
    pub fn probe(submitter: Arc<Submitter>, partition: PartitionId, needs: Needs) -> Self {
        Self {
            submitter,
            needs: Arc::new(needs),
            preferred: None,
            partitions: [partition].into(),
            sharing: Sharing::Default,
            minutes: None,
            waits_for_switches: false,
            stage: Stage::New,
        }
    }

    /// The same job, with what it prefers as what it needs.
    pub fn preferring(&self) -> Option<Self> {
        Some(Self {
            needs: self.preferred.clone()?,
            preferred: None,
            ..self.clone()
        })
    }
}

impl From<Component> for Request {
    fn from(component: Component) -> Self {
        Self {
            components: smallvec![component],
        }
    }
}

impl Request {
    /// The most [`Self::work`] of one request. A constraint of 5,000 features in 20 partitions has this much.
    pub const MOST_WORK: u64 = 100_000;

    /// About how many operations on sets of nodes one evaluation takes.
    pub fn work(&self) -> u64 {
        const LOOK_AT_EACH_NODE: u64 = 2000;
        let once = |needs: &Arc<Needs>| {
            let terms = Constraint::count_terms(&needs.features) as u64;
            let ranges = (needs.required.len() + needs.excluded.len()) as u64;
            let segments = needs.nodes.checked_div(needs.segment.into()).unwrap_or(0);
            let nodes = needs.preferred_nodes.min(u16::MAX.into());
            let choices = if needs.features.contains('[') {
                terms
            } else {
                1
            };
            let looks = u64::from(needs.contiguous) * choices;
            1 + terms + segments + (ranges + nodes) / 8 + looks * LOOK_AT_EACH_NODE
        };
        let work = |each: &Component| {
            let for_leaves = u64::from(each.sharing == Sharing::Topology) * LOOK_AT_EACH_NODE / 4;
            (once(&each.needs) + each.preferred.as_ref().map_or(0, once) + for_leaves)
                * each.partitions.len() as u64
        };
        self.components.iter().map(work).sum()
    }
}

pub fn in_order_of_tier(
    inventory: &Inventory,
    partitions: impl Iterator<Item = PartitionId>,
) -> Arc<[PartitionId]> {
    let mut partitions = Vec::from_iter(partitions);
    partitions.sort_by_key(|&id| Reverse(inventory.partitions[id].tier));
    partitions.into()
}
