//! Partitions.

use std::collections::BTreeSet;

use crate::model::billing::BillingWeights;
use crate::model::config::PreemptMode;
use crate::model::job::shape::Memory;
use crate::model::node::NodeRanges;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Partition {
    pub name: String,
    /// `up`, `down`, `drain` or `inactive`.
    pub state: &'static str,
    pub default: bool,
    pub hidden: bool,
    /// The QOS whose limits apply to the whole partition, or empty.
    pub qos: String,
    pub nodes: NodeRanges,
    /// The name of its own topology; empty for the default.
    pub topology: String,
    pub access: Access,
    /// Minutes; `None` is unlimited.
    pub max_time: Option<u32>,
    /// Minutes; without one, jobs get the maximum.
    pub default_time: Option<u32>,
    pub min_nodes: u64,
    pub max_nodes: Option<u64>,
    /// For all of its jobs on a node together.
    pub max_cpus_per_node: Option<u64>,
    pub max_cpus_per_socket: Option<u64>,
    pub job_defaults: JobDefaults,
    pub billing: BillingWeights,
    pub oversubscribe: Oversubscribe,
    /// Its own `SelectTypeParameters`: the unit, and whether memory is consumable.
    pub allocation: Option<(AllocationUnit, bool)>,
    /// Whether a job keeps other users off its nodes.
    pub exclusive_user: bool,
    /// `ExclusiveTopo`
    pub exclusive_topology: bool,
    /// `LLN`
    pub least_loaded_first: bool,
    pub priority_tier: u16,
    /// `None` for the cluster's.
    pub preempt_mode: Option<PreemptMode>,
    /// Whether a job that is preempted in it may run on for a while.
    pub has_grace_time: bool,
}

/// Who may run jobs. An empty list sets no rule.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Access {
    pub root_only: bool,
    pub needs_reservation: bool,
    pub allow_groups: Vec<String>,
    pub allow_accounts: Vec<String>,
    pub deny_accounts: Vec<String>,
    pub allow_qos: Vec<String>,
    pub deny_qos: Vec<String>,
}

/// What a job gets if it does not ask, and the most memory that it may ask for.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct JobDefaults {
    pub memory: Option<Memory>,
    pub max_memory: Option<Memory>,
    pub cpus_per_gpu: Option<u64>,
    pub memory_per_gpu: Option<u64>,
}

/// With the number of jobs that can have one CPU.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Oversubscribe {
    Exclusive,
    #[default]
    No,
    /// For jobs that ask for it.
    Yes(u64),
    Force(u64),
}

/// The least that Slurm gives a job on a node.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum AllocationUnit {
    Cpu,
    #[default]
    Core,
    Socket,
    Node,
}

impl Partition {
    /// Sorts by name. Partitions whose names are equal as labels become one, as their jobs do.
    pub fn merge_namesakes(mut partitions: Vec<Self>) -> Vec<Self> {
        partitions.sort_by(|a, b| a.name.cmp(&b.name));
        partitions.dedup_by(|next, kept| {
            let same = next.name == kept.name;
            if same {
                let places = kept
                    .nodes
                    .iter()
                    .chain(&next.nodes)
                    .flat_map(|&(first, last)| first..=last);
                kept.nodes = places
                    .collect::<BTreeSet<_>>()
                    .into_iter()
                    .map(|place| (place, place))
                    .collect();
            }
            same
        });
        partitions
    }
}
