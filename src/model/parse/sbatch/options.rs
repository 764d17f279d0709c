//! The options of one job, or of one component of a heterogeneous job.

use std::ops::RangeInclusive;

use fixedbitset::FixedBitSet;
use strum::{Display, EnumString};

use super::When;
use crate::model::parse::hostlist;

/// Each field is the option of that name as it was given, without any default. Memory is in MiB.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Options {
    pub partitions: Vec<String>,
    pub account: Option<String>,
    pub qos: Option<String>,
    pub reservation: Option<String>,

    /// See [`Self::node_range`] for what the controller is asked for.
    pub nodes: Option<NodeRange>,
    pub ntasks: Option<u32>,
    pub ntasks_per_node: Option<u32>,
    pub ntasks_per_socket: Option<u32>,
    pub ntasks_per_core: Option<u32>,
    pub ntasks_per_gpu: Option<u32>,
    pub sockets_per_node: Option<u32>,
    pub cores_per_socket: Option<u32>,
    /// See [`Self::threads`], which heeds `hint` too.
    pub threads_per_core: Option<u32>,
    pub hint: Vec<Hint>,
    pub cpus_per_task: Option<u32>,
    pub mincpus: Option<u32>,

    /// 0 is all of a node's memory.
    pub mem: Option<u64>,
    pub mem_per_cpu: Option<u64>,
    pub mem_per_gpu: Option<u64>,
    pub tmp: Option<u64>,

    pub gres: Vec<Gres>,
    pub gpus: Vec<Gres>,
    pub gpus_per_node: Vec<Gres>,
    pub gpus_per_task: Vec<Gres>,
    pub gpus_per_socket: Vec<Gres>,
    pub cpus_per_gpu: Option<u32>,
    pub gres_flags: Vec<GresFlag>,

    /// Only the controller checks this, `prefer`, `licenses` and `dependency`.
    pub constraint: Option<String>,
    pub prefer: Option<String>,
    /// This and `exclude` are lists that [`hostlist::expand`] takes.
    pub nodelist: Option<String>,
    pub exclude: Option<String>,
    pub exclusive: Option<Exclusive>,
    pub oversubscribe: bool,
    pub overcommit: bool,
    pub contiguous: bool,
    pub switches: Option<Switches>,
    pub segment: Option<u32>,

    pub time: Option<TimeLimit>,
    pub time_min: Option<TimeLimit>,
    pub licenses: Option<String>,
    pub array: Option<Array>,
    pub hold: bool,
    pub begin: Option<When>,
    pub deadline: Option<When>,
    pub dependency: Option<String>,
    pub nice: Option<i32>,

    /// The options that bear on scheduling, but have no field.
    pub unmodelled: Vec<Given>,
    /// The options that do not bear on scheduling.
    pub other: Vec<Given>,
}

/// An option by its full name, without dashes, and its value as it was typed.
#[derive(Clone, Debug, PartialEq)]
pub struct Given {
    pub name: &'static str,
    pub value: Option<String>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct NodeRange {
    pub min: u32,
    pub max: u32,
    /// Empty unless only some sizes will do, as in `--nodes=2,4,8`.
    pub sizes: Vec<u32>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Gres {
    pub name: String,
    /// Empty for any.
    pub model: String,
    pub count: u64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Display, EnumString)]
#[strum(serialize_all = "snake_case", ascii_case_insensitive)]
pub enum Hint {
    ComputeBound,
    MemoryBound,
    Multithread,
    Nomultithread,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Display, EnumString)]
#[strum(serialize_all = "kebab-case", ascii_case_insensitive)]
pub enum GresFlag {
    DisableBinding,
    EnforceBinding,
    MultipleTasksPerSharing,
    OneTaskPerSharing,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Display, EnumString)]
#[strum(serialize_all = "lowercase", ascii_case_insensitive)]
pub enum Exclusive {
    #[strum(to_string = "", serialize = "exclusive", serialize = "allocation")]
    Node,
    User,
    Mcs,
    Topo,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Switches {
    pub count: u32,
    pub wait_seconds: Option<u32>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum TimeLimit {
    Minutes(u32),
    Unlimited,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Array {
    /// Task ids, each range with its step.
    pub ranges: Vec<(RangeInclusive<u32>, u32)>,
    /// The number after `%`.
    pub at_once: Option<u32>,
}

impl std::fmt::Display for Gres {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self.model.as_str() {
            "" => write!(f, "{}:{}", self.name, self.count),
            model => write!(f, "{}:{model}:{}", self.name, self.count),
        }
    }
}

impl Array {
    pub fn highest_id(&self) -> u32 {
        (self.ranges.iter().map(|(ids, _)| *ids.end()).max()).unwrap_or(0)
    }

    /// An id that is in several ranges is one task.
    pub fn tasks(&self) -> usize {
        let mut ids = FixedBitSet::with_capacity(self.highest_id() as usize + 1);
        for (range, step) in &self.ranges {
            ids.extend(range.clone().step_by(*step as usize).map(|id| id as usize));
        }
        ids.count_ones(..)
    }
}

impl Options {
    /// The fewest nodes and the most that sbatch asks for, if it names a number. The job gets at
    /// least the nodes of `nodelist`, and no more nodes than it has tasks.
    pub fn node_range(&self) -> Option<(u32, Option<u32>)> {
        let (min, max) = match (&self.nodes, &self.nodelist) {
            (Some(nodes), _) => (nodes.min, Some(nodes.max)),
            (None, Some(list)) => {
                let hosts = foldhash::HashSet::from_iter(hostlist::expand(list).ok()?);
                (hosts.len() as u32, None)
            }
            (None, None) => return None,
        };
        let tasks = self.ntasks.unwrap_or(u32::MAX);
        Some((min.min(tasks), max.map(|max| max.min(tasks))))
    }

    /// The threads that the job uses of each core, if it says so. sbatch drops a hint in favour of
    /// the options that say the same more exactly.
    pub fn threads(&self) -> Option<u32> {
        let is_dropped = self.ntasks_per_core.is_some() || self.has("extra-node-info");
        let hint = self.hint.last().filter(|_| !is_dropped);
        (self.threads_per_core).or(hint.filter(|hint| **hint != Hint::Multithread).map(|_| 1))
    }

    /// Whether an option without a field was given.
    pub(super) fn has(&self, name: &str) -> bool {
        (self.unmodelled.iter().chain(&self.other)).any(|given| given.name == name)
    }
}
