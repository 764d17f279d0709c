//! Whether a job fits a node, as Slurm's scheduler decides it. Capacity, startable jobs, causes and
//! the plan all ask here, so a scheduling rule is written once:
//!
//! | A rule about | is in |
//! |---|---|
//! | a partition's settings | `partition.rs` |
//! | who may use a partition | `access.rs` |
//! | which of a job's several partitions could run it | `choice.rs` |
//! | what a job takes from a node, given what it asks for | `footprint.rs` |
//! | what the jobs on a node leave for another | `load.rs` |
//! | shards and MPS | `shares.rs` |
//! | reservations | `calendar.rs` |
//! | the nodes that are kept for waiting jobs | `backfill/` |
//! | the order of the queue | `order.rs` |
//! | how a job is divided among nodes | `sizing.rs` |
//! | features, `--nodelist` and `--exclude` | `routes.rs` |
//! | the group limits of a partition's QOS | `quota.rs` |
//! | who may preempt whom | `preemption.rs` |
//!
//! Nodes are known here by their *rank*: their place when sorted by kind, and then by memory. The
//! nodes that are large enough for a job are then one range of ranks for each kind, and every other
//! condition is a set of ranks.

mod access;
mod backfill;
mod calendar;
mod choice;
mod features;
mod footprint;
mod kind;
mod load;
mod order;
mod partition;
mod preemption;
mod quota;
mod rooms;
mod routes;
mod shares;
mod sizing;
mod tenants;

use std::ops::Range;

use foldhash::HashMap;

pub use self::access::{Door, Refusal};
pub use self::backfill::Backfill;
pub use self::calendar::{Calendar, Window};
pub use self::footprint::{Ask, Footprint};
pub use self::kind::Kind;
pub use self::load::{Load, Who};
pub use self::order::queue_order;
pub use self::partition::{Entry, PartitionRules};
pub use self::preemption::{Preemptor, Prey};
pub use self::quota::Quota;
pub use self::rooms::{Preference, Rooms, Search};
pub use self::routes::{Route, Router};
pub use self::shares::shares_go_with_whole_node;
pub use self::sizing::{Sizing, Split};
use crate::analysis::view::{Derived, View};
use crate::model::node::state::Health;
use crate::model::node::{Node, Nodes};

/// Nodes, by rank.
pub type NodeSet = fixedbitset::FixedBitSet;

/// The cluster as the scheduler sees it.
pub struct Cluster {
    /// The least first.
    pub kinds: Vec<Kind>,
    /// By rank.
    pub nodes: Vec<RankedNode>,
    /// Beside [`View::partitions`]; empty if they were not read.
    pub partitions: Vec<ClusterPartition>,
    pub calendar: Calendar,
    /// The nodes that have not failed.
    pub healthy: NodeSet,
    /// The nodes that take jobs now, if need be after powering up, reservations aside.
    pub accepting: NodeSet,
    /// Beside [`Nodes::all`].
    ranks: Vec<usize>,
}

pub struct RankedNode {
    /// An index into [`Nodes::all`].
    pub index: usize,
    pub kind: usize,
    pub weight: u64,
    pub load: Load,
}

pub struct ClusterPartition {
    pub rules: PartitionRules,
    pub members: NodeSet,
    pub nominal_node: NominalNode,
    /// Whether it has nodes that the controller does not show.
    pub hides_nodes: bool,
    /// The first partition that offers every job the same, which may be this one.
    pub same_as: usize,
}

/// What Slurm's checks of a request take a whole node, or all of its memory, to be.
#[derive(Clone, Copy, Default)]
pub struct NominalNode {
    pub cpus: u64,
    pub memory: u64,
}

/// The nodes of one kind that could take a piece of a job if they were empty.
pub struct Hosts {
    pub kind: usize,
    pub ranks: Range<usize>,
    pub footprint: Footprint,
}

impl Derived for Cluster {
    fn derive(view: &View<'_>) -> Option<Self> {
        let (config, nodes) = (view.config()?, view.nodes()?);
        let (kinds, ranked) = kind::rank(nodes);
        let mut ranks = vec![0; ranked.len()];
        for (rank, node) in ranked.iter().enumerate() {
            ranks[node.index] = rank;
        }
        let those = |test: fn(&Node) -> bool| {
            let indexes = (0..ranks.len()).filter(|&index| test(&nodes.all[index]));
            set_of(ranks.len(), indexes.map(|index| ranks[index]))
        };
        let mut cluster = Self {
            healthy: those(|node| !node.is_failed()),
            accepting: those(accepts_jobs),
            kinds,
            nodes: ranked,
            partitions: Vec::new(),
            calendar: Calendar::default(),
            ranks,
        };
        cluster.partitions = partition::describe_all(view, &cluster, nodes, config);
        tenants::move_in(view, &mut cluster, nodes, config);
        cluster.calendar = Calendar::new(view, &cluster, nodes);
        Some(cluster)
    }
}

impl Cluster {
    pub fn rank_of(&self, index: usize) -> usize {
        self.ranks[index]
    }

    pub fn kind_of(&self, rank: usize) -> &Kind {
        &self.kinds[self.nodes[rank].kind]
    }

    pub fn set(&self, ranks: impl IntoIterator<Item = usize>) -> NodeSet {
        set_of(self.nodes.len(), ranks)
    }

    /// The ranks of the nodes that Slurm names by `ranges` of its table.
    pub fn ranks<'a>(
        &'a self,
        nodes: &'a Nodes,
        ranges: &'a [(usize, usize)],
    ) -> impl Iterator<Item = usize> + 'a {
        nodes.indexes(ranges).map(|index| self.ranks[index])
    }

    /// Each kind that has a node in `among` which is large enough for `ask`, the least first.
    pub fn hosts<'a>(
        &'a self,
        rules: &'a PartitionRules,
        ask: &'a Ask<'_>,
        among: &'a NodeSet,
    ) -> impl Iterator<Item = Hosts> + 'a {
        self.kinds
            .iter()
            .enumerate()
            .filter_map(move |(index, kind)| {
                if !among.contains_any_in_range(kind.ranks.clone()) {
                    return None;
                }
                let footprint = Footprint::new(ask, kind, rules)?;
                let ranks = self.with_memory(kind, footprint.memory_needed);
                among.contains_any_in_range(ranks.clone()).then_some(Hosts {
                    kind: index,
                    ranks,
                    footprint,
                })
            })
    }

    /// The nodes of `kind` that have at least `memory` for jobs.
    pub fn with_memory(&self, kind: &Kind, memory: u64) -> Range<usize> {
        let enough =
            self.nodes[kind.ranks.clone()].partition_point(|node| node.load.memory >= memory);
        kind.ranks.start..kind.ranks.start + enough
    }
}

fn ranks_by_name<'a>(cluster: &Cluster, nodes: &'a Nodes) -> HashMap<&'a str, usize> {
    let names = nodes.all.iter().map(|node| node.name.as_str());
    names.zip(cluster.ranks.iter().copied()).collect()
}

fn set_of(size: usize, ranks: impl IntoIterator<Item = usize>) -> NodeSet {
    let mut set = NodeSet::with_capacity(size);
    ranks.into_iter().for_each(|rank| set.insert(rank));
    set
}

/// A reboot without `ASAP` waits for the node to fall idle, and jobs start on it until then.
fn accepts_jobs(node: &Node) -> bool {
    let state = &node.state;
    let is_rebooting = state.reboot_issued || (state.reboot_requested && !state.is_busy());
    !(node.health() == Health::Failed
        || state.is_faulty()
        || state.drain
        || state.completing
        || state.powering_down
        || state.external
        || is_rebooting)
}
