//! Nodes: their hardware, and how much of it jobs hold.

mod builder;
mod gres_use;
mod hardware;
pub mod state;

use std::hash::{BuildHasher, Hash, Hasher};

use foldhash::HashMap;
use foldhash::quality::FixedState;

pub use self::builder::NodesBuilder;
use self::gres_use::place_of;
pub use self::gres_use::{SharedGpus, UseRecord};
pub use self::hardware::{Hardware, HardwareRecord};
use crate::model::job::table::Jobs;
use crate::model::mcs::Label;
use crate::model::node::state::{Health, NodeState};
use crate::model::resource::{
    self, Amounts, KnownModels, Resource, ResourceId, ResourceTable, Tally,
};

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Node {
    pub name: String,
    pub address: String,
    pub instance_id: String,
    pub reservation: String,
    pub comment: String,
    /// Cut to the length of a label.
    pub reason: String,
    pub full_reason: String,
    pub reason_time: Option<i64>,
    /// Who set the reason. The controller sets its own as the SlurmUser.
    pub reason_uid: Option<u32>,
    pub last_busy: Option<i64>,
    pub boot_time: Option<i64>,
    pub watts: Option<u64>,
    /// Of its slurmd; empty until that has registered.
    pub version: String,
    /// The user for whom it is kept, by `ExclusiveUser` or `--exclusive=user`.
    pub owner: Option<u32>,
    /// The one for whose jobs it is kept.
    pub mcs_label: Option<Label>,
    pub load: Option<f64>,
    pub os_free_memory: Option<u64>,
    pub weight: u64,
    pub state: NodeState,
    /// An index into [`Nodes::hardware`].
    pub hardware: usize,
    /// Beside [`Hardware::capacity`]; `None` where it is not known.
    pub allocated: Vec<Option<u64>>,
    pub shared_gpus: Vec<SharedGpus>,
}

impl Node {
    pub fn health(&self) -> Health {
        self.state.health(&self.reason)
    }

    /// Whether it is out of service, or on its way out, for a reason that nobody planned.
    pub fn is_failed(&self) -> bool {
        self.health() == Health::Failed
    }

    pub fn allocated_cpus(&self) -> Option<u64> {
        self.allocated[0]
    }

    pub fn allocated_memory(&self) -> Option<u64> {
        self.allocated[1]
    }
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Nodes {
    pub all: Vec<Node>,
    pub hardware: Vec<Hardware>,
    pub classes: Vec<String>,
    pub resources: ResourceTable,
    /// Whether the controller may have left out cloud nodes that are powered down.
    pub may_hide_cloud_nodes: bool,
    slots: Vec<Slot>,
    /// Nodes, and places in their `allocated`, that only the jobs can fill.
    uncounted_shares: Vec<(usize, usize)>,
}

/// What is at each place in Slurm's node table, by which partitions and reservations name nodes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
enum Slot {
    Listed(usize),
    Future,
    Nameless,
}

/// Inclusive ranges of places in Slurm's node table.
pub type NodeRanges = Vec<(usize, usize)>;

impl Nodes {
    pub fn hardware(&self, node: &Node) -> &Hardware {
        &self.hardware[node.hardware]
    }

    /// Of which nodes there are and what they have, whatever their states and their jobs.
    pub fn hash_of_hardware(&self) -> u64 {
        let mut state = FixedState::default().build_hasher();
        for node in &self.all {
            (&node.name, node.hardware, node.weight).hash(&mut state);
        }
        (&self.hardware, &self.classes, &self.resources).hash(&mut state);
        (&self.slots, self.may_hide_cloud_nodes).hash(&mut state);
        state.finish()
    }

    /// Each resource of a node, with its capacity and what jobs hold of it.
    pub fn usage<'a>(
        &'a self,
        node: &'a Node,
    ) -> impl Iterator<Item = (ResourceId, u64, Option<u64>)> + 'a {
        let capacity = self.hardware(node).capacity.iter();
        capacity
            .zip(&node.allocated)
            .map(|(&(id, capacity), &held)| (id, capacity, held))
    }

    fn slots<'a>(&'a self, ranges: &'a [(usize, usize)]) -> impl Iterator<Item = Slot> + 'a {
        ranges
            .iter()
            .flat_map(|&(first, last)| first..=last)
            .filter_map(|at| self.slots.get(at).copied())
    }

    /// Indexes into [`Self::all`].
    pub fn indexes<'a>(&'a self, ranges: &'a [(usize, usize)]) -> impl Iterator<Item = usize> + 'a {
        self.slots(ranges).filter_map(|slot| match slot {
            Slot::Listed(index) => Some(index),
            _ => None,
        })
    }

    /// The reverse of [`Self::indexes`].
    pub fn ranges_of(&self, has: impl Fn(usize) -> bool) -> NodeRanges {
        let mut ranges = NodeRanges::new();
        for (place, slot) in self.slots.iter().enumerate() {
            match (slot, ranges.last_mut()) {
                (Slot::Listed(index), _) if !has(*index) => {}
                (Slot::Listed(_), Some((_, last))) if *last + 1 == place => *last = place,
                (Slot::Listed(_), _) => ranges.push((place, place)),
                _ => {}
            }
        }
        ranges
    }

    pub fn within<'a>(
        &'a self,
        ranges: &'a [(usize, usize)],
    ) -> impl Iterator<Item = &'a Node> + 'a {
        self.indexes(ranges).map(|index| &self.all[index])
    }

    /// How many FUTURE nodes there are. They are not in [`Self::all`].
    pub fn future_count(&self) -> usize {
        self.slots
            .iter()
            .filter(|&&slot| slot == Slot::Future)
            .count()
    }

    pub fn future(&self, ranges: &NodeRanges) -> usize {
        self.slots(ranges)
            .filter(|&slot| slot == Slot::Future)
            .count()
    }

    /// Whether `ranges` name a node that the controller left blank.
    pub fn hides_any(&self, ranges: &NodeRanges) -> bool {
        self.may_hide_cloud_nodes && self.slots(ranges).any(|slot| slot == Slot::Nameless)
    }

    pub fn known_models(&self) -> KnownModels {
        KnownModels::new(&self.resources, !self.may_hide_cloud_nodes)
    }

    /// Places that some partition names, but that the controller left blank.
    pub fn count_hidden<'a>(&self, partitions: impl Iterator<Item = &'a NodeRanges>) -> usize {
        let mut named = vec![false; self.slots.len()];
        for &(first, last) in partitions.flatten() {
            named
                .iter_mut()
                .take(last + 1)
                .skip(first)
                .for_each(|named| *named = true);
        }
        self.slots
            .iter()
            .zip(named)
            .filter(|&(slot, named)| named && *slot == Slot::Nameless)
            .count()
    }

    /// All that `members` can give to jobs, and their number.
    pub fn capacity<'a>(&self, members: impl Iterator<Item = &'a Node>) -> Amounts {
        let mut sums = Tally::<1>::default();
        for node in members {
            sums.add(ResourceId::NODE, 0, 1);
            sums.add_times(&self.hardware(node).capacity, 0, 1);
        }
        let basics = Resource::BASIC.into_iter().map(|basic| (basic, [0]));
        let all = basics.chain(sums.named(&self.resources));
        let mut amounts = Amounts::new();
        all.for_each(|(resource, [sum])| resource::add(&mut amounts, &resource, sum));
        amounts
    }

    /// Whether [`Self::count_shares`] has anything to do.
    pub fn has_uncounted_shares(&self) -> bool {
        !self.uncounted_shares.is_empty()
    }

    /// Takes the use of shards and MPS from the jobs, where the node records do not give it.
    pub fn count_shares(&mut self, jobs: Option<&Jobs>) {
        let mut by_host: HashMap<&str, Vec<(&Resource, u64)>> = HashMap::default();
        for (host, resource, count) in jobs.iter().flat_map(|jobs| &jobs.shares) {
            by_host.entry(host).or_default().push((resource, *count));
        }
        for &(index, place) in &self.uncounted_shares {
            let node = &mut self.all[index];
            let capacity = &self.hardware[node.hardware].capacity;
            let held = by_host.get(node.name.as_str()).into_iter().flatten();
            let held = held.filter(|(resource, _)| {
                place_of(resource, capacity, &self.resources) == Some(place)
            });
            node.allocated[place] = jobs.map(|_| held.map(|(_, count)| count).sum());
        }
    }
}

/// Shards and MPS divide a GPU among jobs.
pub fn is_share(resource: &Resource) -> bool {
    resource.name == "shard" || resource.name == "mps"
}
