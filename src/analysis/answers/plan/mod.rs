//! The cheapest nodes that we can find with which all the demand starts.
//!
//! An estimate ranks the types of nodes. A replay of the queue then puts each job where the
//! scheduler would, and adds nodes of the best type that serves it when there is no room. The
//! scheduler will have the new nodes from the start, and may give them to other jobs than those for
//! which they were added. So the queue is replayed with them until no more are needed.

mod choice;
pub mod market;
mod replay;
#[cfg(test)]
mod tests;

use std::sync::Arc;

use self::market::{Market, mistake};
use self::replay::{Copies, Replayer};
use super::causes::Causes;
use crate::analysis::cluster::Inventory;
use crate::analysis::ids::{NodeId, PartitionId};
use crate::analysis::queue::Queue;
use crate::analysis::view::{Derived, StillServes, View};

/// As a share of the plan's price.
const REAL_SAVING: f64 = 0.03;
/// With more waiting records than this, a plan outlasts the next three refreshes, if they come so soon.
const LONG_QUEUE: usize = 5000;
const KEPT_REFRESHES: u32 = 3;
const KEPT_SECONDS: i64 = 50;

pub struct Plan {
    /// In the order of the node table. A class that needs nothing has one row of zero.
    pub additions: Vec<Addition>,
    /// The one in which its ids have a meaning.
    inventory: Arc<Inventory>,
}

#[derive(Debug)]
pub struct Addition {
    /// The node to copy.
    pub like: NodeId,
    pub class: usize,
    pub nodes: u64,
    /// Those that the copies would be in.
    pub partitions: Vec<PartitionId>,
}

impl Derived for Plan {
    /// `None` also if some of the demand could go to nodes that the controller hides, or if a flag
    /// names something that the cluster does not have.
    fn derive(view: &View<'_>) -> Option<Self> {
        let (nodes, _) = (view.nodes()?, view.partitions()?);
        let (causes, inventory) = (view.derived::<Causes>()?, view.derived::<Inventory>()?);
        mistake(view).is_none().then_some(())?;
        let market = Market::new(view, &inventory, nodes);
        let mut copies = match causes.wanted.iter().any(|wanted| wanted.is_demand) {
            true => cheapest(
                &mut Replayer::new(view, &*view.derived::<Queue>()?, &causes, &market)?,
                &market,
            ),
            false => Copies::new(),
        };
        let class_of = |node: NodeId| nodes.hardware(&nodes.all[node]).class;
        let mut has_row = vec![false; nodes.classes.len()];
        copies
            .keys()
            .for_each(|&like| has_row[class_of(like)] = true);
        for node in (0..nodes.all.len()).map(NodeId::new) {
            if !std::mem::replace(&mut has_row[class_of(node)], true) {
                copies.insert(node, 0);
            }
        }
        let addition = |(like, nodes)| {
            let partitions = inventory
                .partitions
                .iter()
                .filter(|rules| rules.members.contains(like));
            Addition {
                like,
                class: class_of(like),
                nodes,
                partitions: partitions.map(|rules| rules.id).collect(),
            }
        };
        Some(Self {
            additions: copies.into_iter().map(addition).collect(),
            inventory,
        })
    }

    const STILL_SERVES: Option<StillServes<Self>> = Some(|plan, view, made| {
        let jobs = view.jobs().map_or(&[][..], |jobs| &jobs.all);
        let is_same = |inventory| Arc::ptr_eq(&inventory, &plan.inventory);
        jobs.iter().filter(|job| job.is_waiting()).count() > LONG_QUEUE
            && view.derived::<Inventory>().is_some_and(is_same)
            && made.refreshes_ago <= KEPT_REFRESHES
            && !view.has_passed(made.time + KEPT_SECONDS)
    });
}

/// After a first plan, it tries to do without one node of each type, with cheaper ones in its place if
/// need be. It exchanges a second one only after a real saving. Small savings depend on how the last
/// jobs happen to fit, and a chain of them would make the plan flap.
fn cheapest(replayer: &mut Replayer<'_>, market: &Market<'_>) -> Copies {
    let mut best = replayer.settle(Copies::new(), false);
    let mut untried = Vec::from_iter(best.keys().copied());
    while let Some(like) = untried.pop().filter(|_| replayer.can_go_on()) {
        let mut fewer = best.clone();
        fewer.entry(like).and_modify(|count| *count -= 1);
        fewer.retain(|_, count| *count > 0);
        let other = replayer.settle(fewer, true);
        let saving = 1.0 - market.price(&other) / market.price(&best);
        if replayer.can_go_on() && saving > 1e-9 {
            let adds = |(like, count): (_, &u64)| best.get(like).is_none_or(|had| had < count);
            if saving >= REAL_SAVING || replayer.has_one_run() || !other.iter().any(adds) {
                untried.push(like);
            }
            best = other;
            untried.retain(|like| best.contains_key(like));
        }
    }
    best
}
