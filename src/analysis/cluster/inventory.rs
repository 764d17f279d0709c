//! What the cluster has, whatever is in use: hardware, features, partitions and switches.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::ops::RangeInclusive;
use std::sync::OnceLock;

use fixedbitset::FixedBitSet;
use foldhash::HashMap;

use super::eligible::Memo;
use super::{Fabric, Kind, PartitionRules, partition, topology};
use crate::analysis::ids::{KindId, NodeId, NodeSet, NodeTypeId, PartitionId};
use crate::analysis::view::{Derived, StillServes, View};
use crate::model::config::Config;
use crate::model::node::Nodes;
use crate::model::parse::constraint::FeatureSets;
use crate::model::parse::hostlist;
use crate::model::partition::Partition;
use crate::model::topology::Topologies;

/// How many sets of nodes are kept for sizes of memory, and for weights.
const MEMORY_STEPS: usize = 64;
const WEIGHT_STEPS: usize = 16;

#[derive(Default)]
pub struct Inventory {
    pub nodes: Vec<NodeFacts>,
    pub kinds: Vec<KindOfNodes>,
    /// The least first: by GPUs, then CPUs, then memory.
    pub types: Vec<NodeType>,
    /// Beside [`View::partitions`]. If those were not read, there is one plain partition of all nodes.
    pub partitions: Vec<PartitionRules>,
    /// The topologies that partitions refer to.
    pub fabrics: Vec<Fabric>,
    /// All nodes, in a few steps of rising weight.
    pub by_weight: Vec<NodeSet>,
    /// All nodes, the one with the most memory first, and a set for each step's worth of them.
    by_memory: (Vec<NodeId>, Vec<NodeSet>),
    features: OnceLock<HashMap<String, Members>>,
    names: OnceLock<HashMap<String, NodeId>>,
    pub memo: Memo,
    basis: Basis,
}

/// All that an inventory is made of. The node table changes with every job that starts, and this does not.
#[derive(Default, PartialEq)]
struct Basis {
    nodes: u64,
    config: Option<Config>,
    partitions: Option<Vec<Partition>>,
    topology: Option<Topologies>,
}

impl Basis {
    fn of(view: &View<'_>) -> Option<Self> {
        Some(Self {
            nodes: view.nodes()?.hash_of_hardware(),
            config: view.config().cloned(),
            partitions: view.partitions().map(Vec::from),
            topology: view.topology().cloned(),
        })
    }
}

#[derive(Clone, Copy)]
pub struct NodeFacts {
    pub kind: KindId,
    pub node_type: NodeTypeId,
    /// All that jobs can have.
    pub memory: u64,
    pub weight: u64,
}

pub struct KindOfNodes {
    pub kind: Kind,
    pub nodes: NodeSet,
    pub memory: RangeInclusive<u64>,
}

/// What somebody could buy: nodes of one kind and class, and of the same GiB of memory.
pub struct NodeType {
    pub kind: KindId,
    /// An index into [`Nodes::classes`].
    pub class: usize,
    /// The most that one of its nodes has.
    pub memory: u64,
    pub nodes: NodeSet,
}

/// The nodes with one feature, which is mostly a single node's or a great many's.
enum Members {
    Few(Vec<usize>),
    Many(FixedBitSet),
}

impl Derived for Inventory {
    fn derive(view: &View<'_>) -> Option<Self> {
        let mut inventory = Self::of_hardware(view.nodes()?);
        inventory.fabrics = topology::fabrics(view, &inventory);
        inventory.partitions = partition::describe_all(view, &inventory)?;
        inventory.basis = Basis::of(view)?;
        Some(inventory)
    }

    const STILL_SERVES: Option<StillServes<Self>> =
        Some(|old, view, _| Basis::of(view).is_some_and(|basis| basis == old.basis));
}

impl Inventory {
    fn of_hardware(table: &Nodes) -> Self {
        let size = table.all.len();
        let mut users = vec![Vec::new(); table.hardware.len()];
        NodeId::enumerate(&table.all).for_each(|(id, node)| users[node.hardware].push(id));
        let mut kinds: BTreeMap<Kind, BTreeMap<(u64, usize), Vec<NodeId>>> = BTreeMap::new();
        for (hardware, nodes) in table
            .hardware
            .iter()
            .zip(users)
            .filter(|(_, nodes)| !nodes.is_empty())
        {
            let types = kinds.entry(Kind::new(hardware, table)).or_default();
            (types
                .entry((hardware.memory / 1024, hardware.class))
                .or_default())
            .extend(nodes);
        }
        let memory = |node: &NodeId| table.hardware(&table.all[*node]).usable_memory();
        let mut inventory = Self::default();
        for (kind, types) in kinds {
            let (id, members) = (KindId::new(inventory.kinds.len()), || {
                types.values().flatten()
            });
            inventory
                .types
                .extend(types.iter().map(|(&(_, class), nodes)| NodeType {
                    kind: id,
                    class,
                    memory: nodes.iter().map(memory).max().unwrap_or(0),
                    nodes: NodeSet::of(size, nodes.iter().copied()),
                }));
            let sizes = || members().map(memory);
            inventory.kinds.push(KindOfNodes {
                kind,
                nodes: NodeSet::of(size, members().copied()),
                memory: sizes().min().unwrap_or(0)..=sizes().max().unwrap_or(0),
            });
        }
        let kinds = &inventory.kinds;
        inventory.types.sort_by_key(|each| {
            let kind = &kinds[each.kind].kind;
            (kind.count(kind.gpu_places()), kind.cpus, each.memory / 1024)
        });
        let mut facts: Vec<_> = (NodeTypeId::enumerate(&inventory.types))
            .flat_map(|(id, each)| each.nodes.iter().map(move |node| (node, id, each.kind)))
            .collect();
        facts.sort_unstable();
        inventory.nodes =
            Vec::from_iter(facts.into_iter().map(|(node, node_type, kind)| NodeFacts {
                kind,
                node_type,
                memory: memory(&node),
                weight: table.all[node].weight,
            }));
        inventory.by_weight = inventory.steps_of_weight();
        inventory.by_memory = inventory.steps_of_memory();
        inventory
    }

    fn steps_of_weight(&self) -> Vec<NodeSet> {
        let mut weights: BTreeMap<u64, Vec<NodeId>> = BTreeMap::new();
        for (id, node) in NodeId::enumerate(&self.nodes) {
            weights.entry(node.weight).or_default().push(id);
        }
        let weights = Vec::from_iter(weights.into_values());
        let steps = weights.chunks(weights.len().div_ceil(WEIGHT_STEPS).max(1));
        steps.map(|step| self.set(step.concat())).collect()
    }

    fn steps_of_memory(&self) -> (Vec<NodeId>, Vec<NodeSet>) {
        let mut order = Vec::from_iter((0..self.nodes.len()).map(NodeId::new));
        order.sort_by_key(|&node| Reverse(self.nodes[node].memory));
        let mut so_far = self.set([]);
        let mut sets = vec![so_far.clone()];
        for step in order.chunks(self.memory_step()) {
            step.iter().for_each(|&node| so_far.insert(node));
            sets.push(so_far.clone());
        }
        (order, sets)
    }

    fn memory_step(&self) -> usize {
        self.nodes.len().div_ceil(MEMORY_STEPS).max(1)
    }

    pub fn with_memory(&self, least: u64) -> NodeSet {
        let (order, sets) = &self.by_memory;
        let count = order.partition_point(|&node| self.nodes[node].memory >= least);
        let steps = count / self.memory_step();
        let mut set = sets[steps].clone();
        (order[steps * self.memory_step()..count].iter()).for_each(|&node| set.insert(node));
        set
    }

    pub fn kind_of(&self, node: NodeId) -> &Kind {
        &self.kinds[self.nodes[node].kind].kind
    }

    pub fn set(&self, nodes: impl IntoIterator<Item = NodeId>) -> NodeSet {
        NodeSet::of(self.nodes.len(), nodes)
    }

    /// The nodes that Slurm names by `ranges` of its table.
    pub fn ranges(&self, table: &Nodes, ranges: &[(usize, usize)]) -> NodeSet {
        self.set(table.indexes(ranges).map(NodeId::new))
    }

    /// The nodes of a host list. Those that are not known are left out.
    pub fn named(&self, table: &Nodes, list: &str) -> Vec<NodeId> {
        let hosts = hostlist::expand(list).unwrap_or_default();
        (hosts.iter().filter_map(|host| self.node_named(table, host))).collect()
    }

    pub fn node_named(&self, table: &Nodes, name: &str) -> Option<NodeId> {
        let all = || NodeId::enumerate(&table.all).map(|(id, node)| (node.name.clone(), id));
        self.names
            .get_or_init(|| all().collect())
            .get(name)
            .copied()
    }

    pub fn partition_named(&self, name: &str) -> Option<PartitionId> {
        let found =
            (self.partitions).binary_search_by(|rules| rules.record.name.as_str().cmp(name));
        found.ok().map(PartitionId::new)
    }

    pub fn features<'a>(&'a self, table: &Nodes) -> impl FeatureSets + use<'a> {
        let index = self.features.get_or_init(|| {
            let mut lists: HashMap<&str, Vec<usize>> = HashMap::default();
            for (index, node) in table.all.iter().enumerate() {
                for feature in &table.hardware(node).features {
                    lists.entry(feature).or_default().push(index);
                }
            }
            let members = |list: Vec<usize>| match list.len() > NodeSet::WORD {
                true => Members::Many(list.into_iter().collect()),
                false => Members::Few(list),
            };
            (lists
                .into_iter()
                .map(|(name, list)| (name.to_owned(), members(list))))
            .collect()
        });
        Features(self.nodes.len(), index)
    }
}

struct Features<'a>(usize, &'a HashMap<String, Members>);

impl FeatureSets for Features<'_> {
    fn size(&self) -> usize {
        self.0
    }

    fn add(&self, feature: &str, nodes: &mut FixedBitSet) {
        match self.1.get(feature) {
            Some(Members::Few(list)) => list.iter().for_each(|&node| nodes.insert(node)),
            Some(Members::Many(set)) => nodes.union_with(set),
            None => {}
        }
    }
}
