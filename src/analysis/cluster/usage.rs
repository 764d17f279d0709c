//! What a trial has started, laid over what really runs.

use std::sync::Arc;

use foldhash::{HashMap, HashSet};

use super::{AddedNodes, Cluster, FreeIndex, Load};
use crate::analysis::ids::{JobIndex, NodeId, NodeSet};
use crate::analysis::rules::limits::LimitCounter;

/// Something that jobs use up, other than nodes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Counter {
    Limit(LimitCounter),
    /// An index into the licences of the view.
    License(usize),
}

pub struct Usage {
    loads: HashMap<NodeId, Load>,
    pub free: Arc<FreeIndex>,
    pub added: AddedNodes,
    /// Nodes that no job may have.
    pub withheld: Option<NodeSet>,
    pub preempted: HashSet<JobIndex>,
    /// What the trial's jobs have added to each counter.
    pub counters: HashMap<Counter, f64>,
    /// The nodes that each limit on nodes has counted for those jobs.
    pub counted_nodes: HashSet<(Counter, NodeId)>,
}

impl Usage {
    pub fn new(cluster: &Cluster) -> Self {
        Self {
            loads: HashMap::default(),
            free: Arc::clone(&cluster.free),
            added: AddedNodes::default(),
            withheld: None,
            preempted: HashSet::default(),
            counters: HashMap::default(),
            counted_nodes: HashSet::default(),
        }
    }

    pub fn load<'a>(&'a self, cluster: &'a Cluster, node: NodeId) -> &'a Load {
        self.loads.get(&node).unwrap_or(&cluster.loads[node])
    }

    pub fn has_changed(&self, node: NodeId) -> bool {
        self.loads.contains_key(&node)
    }

    pub fn change(&mut self, cluster: &Cluster, node: NodeId, change: impl FnOnce(&mut Load)) {
        let load = (self.loads.entry(node)).or_insert_with(|| cluster.loads[node].clone());
        change(load);
        Arc::make_mut(&mut self.free).set(node, load.free(cluster.inventory.kind_of(node)));
    }
}
