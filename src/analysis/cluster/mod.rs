//! The cluster as the scheduler sees it: an [`Inventory`], which rarely changes, and what is in use
//! now. A [`Usage`] lays a trial's jobs and added nodes over it.

mod accounts;
mod added;
mod calendar;
mod eligible;
mod footprint;
mod free;
mod inventory;
mod kind;
mod load;
mod partition;
mod running;
mod shares;
mod topology;
mod usage;

use std::sync::Arc;

use smallvec::SmallVec;

pub use self::accounts::Accounts;
pub use self::added::AddedNodes;
pub use self::calendar::{Booking, Calendar};
pub use self::eligible::Eligible;
pub use self::footprint::{Ask, Footprint, Misfit};
pub use self::free::{Free, FreeIndex};
pub use self::inventory::Inventory;
pub use self::kind::Kind;
pub use self::load::{Load, Who};
pub use self::partition::PartitionRules;
pub use self::running::Holding;
pub use self::shares::shares_go_with_whole_node;
pub use self::topology::Fabric;
pub use self::usage::{Counter, Usage};
use super::ids::{NodeId, NodeSet};
use super::view::{Derived, View};
use crate::model::node::Node;

pub struct Cluster {
    pub inventory: Arc<Inventory>,
    /// By node.
    pub loads: Vec<Load>,
    /// By node: the jobs that run there, the first to end first.
    pub holdings: Vec<SmallVec<[Holding; 2]>>,
    pub free: Arc<FreeIndex>,
    pub calendar: Calendar,
    /// Out of service for a reason that nobody planned.
    pub failed: NodeSet,
    /// Rebooting, or kept free of new jobs until they can.
    pub rebooting: NodeSet,
    /// Working, but taking no job for the moment, as while they complete a job or power down.
    pub pausing: NodeSet,
    /// Powered down, or on their way down or up.
    pub asleep: NodeSet,
}

impl Derived for Cluster {
    fn derive(view: &View<'_>) -> Option<Self> {
        let (nodes, inventory) = (view.nodes()?, view.derived::<Inventory>()?);
        let those = |test: fn(&Node) -> bool| {
            let found = NodeId::enumerate(&nodes.all).filter(|(_, node)| test(node));
            inventory.set(found.map(|(id, _)| id))
        };
        let (loads, holdings) = running::loads(view, &inventory)?;
        let free = NodeId::enumerate(&loads).map(|(node, load)| load.free(inventory.kind_of(node)));
        Some(Self {
            free: Arc::new(FreeIndex::new(free)),
            calendar: Calendar::new(view, &inventory, &holdings)?,
            failed: those(Node::is_failed),
            rebooting: those(is_rebooting),
            pausing: those(is_pausing),
            asleep: those(|node| node.state.is_asleep()),
            inventory,
            loads,
            holdings,
        })
    }
}

impl Cluster {
    /// Whether the two are the same at every horizon without running jobs.
    pub fn is_same_when_empty(&self, other: &Self) -> bool {
        let Self {
            inventory,
            calendar,
            failed,
            rebooting,
            loads: _,
            holdings: _,
            free: _,
            pausing: _,
            asleep: _,
        } = self;
        Arc::ptr_eq(inventory, &other.inventory)
            && (calendar, failed, rebooting) == (&other.calendar, &other.failed, &other.rebooting)
    }
}

/// A reboot without `ASAP` waits for the node to fall idle, and jobs start on it until then.
fn is_rebooting(node: &Node) -> bool {
    let state = &node.state;
    let is_out = state.reboot_issued || state.drain || state.is_faulty() || !state.is_busy();
    state.is_rebooting() && is_out
}

fn is_pausing(node: &Node) -> bool {
    let state = &node.state;
    let takes_no_job = state.drain || state.completing || state.powering_down || state.external;
    takes_no_job && !node.is_failed() && !is_rebooting(node)
}
