//! The nodes that could run a request, kept until its jobs have gone or the inventory changes.

use std::borrow::Borrow;
use std::hash::{Hash, Hasher};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError, Weak};

use fixedbitset::FixedBitSet;
use foldhash::{HashMap, HashSet};

use super::Inventory;
use crate::analysis::ids::{NodeSet, NodeTypeId, PartitionId};
use crate::analysis::request::{Component, Terms};
use crate::model::job::shape::Needs;
use crate::model::parse::constraint::Selection;

/// Beyond this many bytes, results are worked out each time that they are needed.
const MOST_BYTES: usize = 16 << 20;

/// The nodes of a partition that have the hardware and the features for a piece of a request.
#[derive(Debug)]
pub struct Eligible {
    pub nodes: NodeSet,
    /// The types of those nodes.
    types: FixedBitSet,
}

impl Eligible {
    pub fn new(inventory: &Inventory, nodes: NodeSet) -> Self {
        let mut types = FixedBitSet::with_capacity(inventory.types.len());
        if inventory.types.len() <= NodeSet::WORD {
            let found = inventory.types.iter().enumerate();
            types.extend(
                found
                    .filter(|(_, each)| each.nodes.overlaps(&nodes))
                    .map(|(at, _)| at),
            );
        } else {
            types.extend(
                nodes
                    .iter()
                    .map(|node| inventory.nodes[node].node_type.index()),
            );
        }
        Self { nodes, types }
    }

    fn bytes(&self) -> usize {
        self.nodes.bytes() + size_of_val(self.types.as_slice())
    }

    /// The least first.
    pub fn types(&self) -> impl DoubleEndedIterator<Item = NodeTypeId> {
        self.types.ones().map(NodeTypeId::new)
    }

    pub fn has(&self, node_type: NodeTypeId) -> bool {
        self.types.contains(node_type.index())
    }
}

/// Jobs of one shape share their needs, whoever's they are. So the needs' address is a key, which is
/// far cheaper than their content.
#[derive(Default)]
pub struct Memo(Mutex<Kept>);

type Key = (usize, Terms, PartitionId);

const BYTES_FOR_A_KEY: usize = 4 * size_of::<Key>();

#[derive(Default)]
struct Kept {
    /// Even a weak hold on the needs keeps their address from being used again.
    eligible: HashMap<Key, (Weak<Needs>, Arc<Eligible>)>,
    /// Most requests come to one of a few sets.
    distinct: HashSet<ByNodes>,
    selections: HashMap<(Arc<str>, u64), Arc<Selection>>,
    bytes: usize,
}

impl Memo {
    /// Otherwise it would fill up with the requests of jobs that have gone.
    pub fn forget_unused(&self) {
        let kept = &mut *self.lock();
        (kept.eligible).retain(|_, (needs, _)| needs.strong_count() > 0);
        (kept.distinct).retain(|ByNodes(set)| Arc::strong_count(set) > 1);
        kept.selections.clear();
        let sets = kept.distinct.iter().map(|ByNodes(set)| set.bytes());
        kept.bytes = kept.eligible.len() * BYTES_FOR_A_KEY + sets.sum::<usize>();
    }

    pub fn eligible(
        &self,
        inventory: &Inventory,
        component: &Component,
        partition: PartitionId,
        find: impl FnOnce() -> NodeSet,
    ) -> Arc<Eligible> {
        let needs = Arc::as_ptr(&component.needs).addr();
        let key = (needs, Terms::of(inventory, component), partition);
        if let Some((_, known)) = self.lock().eligible.get(&key) {
            return Arc::clone(known);
        }
        let (nodes, mut kept) = (find(), self.lock());
        let eligible = match kept.distinct.get(&nodes) {
            Some(ByNodes(same)) => Arc::clone(same),
            None => {
                let eligible = Arc::new(Eligible::new(inventory, nodes));
                if !kept.spend(eligible.bytes()) {
                    return eligible;
                }
                kept.distinct.insert(ByNodes(Arc::clone(&eligible)));
                eligible
            }
        };
        if kept.spend(BYTES_FOR_A_KEY) {
            let needs = Arc::downgrade(&component.needs);
            kept.eligible.insert(key, (needs, Arc::clone(&eligible)));
        }
        eligible
    }

    /// What a constraint selects for a job of so many nodes.
    pub fn selection(
        &self,
        key: (Arc<str>, u64),
        find: impl FnOnce() -> Selection,
    ) -> Arc<Selection> {
        if let Some(known) = self.lock().selections.get(&key) {
            return Arc::clone(known);
        }
        let (selection, mut kept) = (Arc::new(find()), self.lock());
        let sets = 1 + selection.choices.len() + selection.counts.len();
        if kept.spend(sets * size_of_val(selection.allowed.as_slice())) {
            kept.selections.insert(key, Arc::clone(&selection));
        }
        selection
    }

    fn lock(&self) -> MutexGuard<'_, Kept> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Kept {
    fn spend(&mut self, bytes: usize) -> bool {
        let has_room = self.bytes + bytes <= MOST_BYTES;
        self.bytes += if has_room { bytes } else { 0 };
        has_room
    }
}

struct ByNodes(Arc<Eligible>);

impl Borrow<NodeSet> for ByNodes {
    fn borrow(&self) -> &NodeSet {
        &self.0.nodes
    }
}

impl Hash for ByNodes {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.0.nodes.hash(state);
    }
}

impl PartialEq for ByNodes {
    fn eq(&self, other: &Self) -> bool {
        self.0.nodes == other.0.nodes
    }
}

impl Eq for ByNodes {}
