//! Switches and blocks, as sets of nodes.

use super::Inventory;
use crate::analysis::ids::NodeSet;
use crate::analysis::view::View;
use crate::model::topology::{Block, Layout, Switch, Topology};

/// One of the cluster's topologies.
pub struct Fabric {
    pub name: String,
    /// Whether it is that of the partitions that name none.
    pub is_default: bool,
    /// For a tree, one level with its top switches. For blocks, a level for each of `BlockSizes`,
    /// and last one for all blocks together. Empty for a topology that we do not model.
    pub levels: Vec<Level>,
    pub is_tree: bool,
    /// The nodes that have a place in it.
    pub nodes: NodeSet,
}

pub struct Level {
    /// The most nodes of a job that must keep to one of the `domains`.
    pub size: u64,
    pub domains: Vec<Domain>,
}

/// A top switch with its leaf switches, or a block with the blocks of the next smaller size.
pub struct Domain {
    pub nodes: NodeSet,
    pub leaves: Vec<NodeSet>,
}

pub(super) fn fabrics(view: &View<'_>, inventory: &Inventory) -> Vec<Fabric> {
    let Some((config, table)) = view.config().zip(view.nodes()) else {
        return Vec::new();
    };
    let unread = config.has_topology_plugin.then(|| Topology {
        name: String::new(),
        layout: Layout::Unknown,
    });
    let topologies = (view.topology()).map_or(unread.as_slice(), |topologies| &topologies.all);
    let set = |list: &str| inventory.set(inventory.named(table, list));
    let mut fabrics = Vec::new();
    for (at, topology) in topologies.iter().enumerate() {
        let levels = match &topology.layout {
            Layout::Flat => continue,
            Layout::Tree(switches) => vec![tree(switches, set)],
            Layout::Blocks {
                blocks: base,
                sizes,
            } => blocks(base, sizes, set),
            Layout::Unknown => Vec::new(),
        };
        let mut nodes = inventory.set([]);
        (levels.iter().flat_map(|level| &level.domains)).for_each(|domain| nodes |= &domain.nodes);
        fabrics.push(Fabric {
            name: topology.name.clone(),
            is_default: at == 0,
            is_tree: matches!(topology.layout, Layout::Tree(_)),
            levels,
            nodes,
        });
    }
    fabrics
}

fn tree(switches: &[Switch], set: impl Fn(&str) -> NodeSet) -> Level {
    let mut all: Vec<_> = switches
        .iter()
        .map(|switch| (switch.level, set(&switch.nodes)))
        .collect();
    all.sort_by_key(|(level, _)| std::cmp::Reverse(*level));
    let mut domains: Vec<Domain> = Vec::new();
    for (_, nodes) in &all {
        if !domains.iter().any(|top| nodes.is_within(&top.nodes)) {
            let below = all
                .iter()
                .filter(|(level, leaf)| *level == 0 && leaf.is_within(nodes));
            domains.push(Domain {
                nodes: nodes.clone(),
                leaves: below.map(|(_, leaf)| leaf.clone()).collect(),
            });
        }
    }
    Level {
        size: u64::MAX,
        domains,
    }
}

fn blocks(base: &[Block], sizes: &[u32], set: impl Fn(&str) -> NodeSet) -> Vec<Level> {
    let mut below: Vec<NodeSet> = base.iter().map(|block| set(&block.nodes)).collect();
    let mut smaller = sizes.first().map_or(1, |&size| u64::from(size));
    let sizes = sizes.iter().map(|&size| u64::from(size)).chain([u64::MAX]);
    let level = |size: u64| {
        let together = (size / smaller.max(1)).clamp(1, below.len().max(1) as u64);
        let domain = |leaves: &[NodeSet]| {
            let mut nodes = NodeSet::default();
            leaves.iter().for_each(|leaf| nodes |= leaf);
            Domain {
                nodes,
                leaves: leaves.to_vec(),
            }
        };
        let domains: Vec<Domain> = below.chunks(together as usize).map(domain).collect();
        below = domains.iter().map(|domain| domain.nodes.clone()).collect();
        smaller = size;
        Level { size, domains }
    };
    sizes.map(level).collect()
}
