//! A partition's settings, with the cluster's filled in where it has none.

use foldhash::HashMap;

use super::access::admits_qos;
use super::footprint::Ask;
use super::kind::Kind;
use super::{Cluster, ClusterPartition, NominalNode};
use crate::analysis::view::View;
use crate::model::config::{Config, PreemptMode, ReleaseRules};
use crate::model::job::shape::{Memory, Needs};
use crate::model::job::table::Jobs;
use crate::model::job::{Job, Sharing};
use crate::model::node::Nodes;
use crate::model::partition::{Access, AllocationUnit, JobDefaults, Oversubscribe, Partition};

/// What Slurm takes for a job without a time limit.
const YEAR: i64 = 365 * 24 * 3600;

/// Whether a newcomer gets in, the best answer first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Entry {
    Open,
    /// It is kept for root, for reservations, or for some groups, accounts or QOS.
    Restricted,
    Closed,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct PartitionRules {
    /// An index into [`Cluster::partitions`].
    pub index: usize,
    pub entry: Entry,
    /// Whether jobs that it already has can start. A draining partition only refuses new ones.
    pub schedules: bool,
    pub tier: u16,
    pub unit: AllocationUnit,
    pub one_task_per_core: bool,
    pub memory_is_consumable: bool,
    pub oversubscribe: Oversubscribe,
    pub exclusive_user: bool,
    pub min_nodes: u64,
    pub max_nodes: u64,
    pub default_minutes: Option<u32>,
    pub preempts_by_tier: bool,
    /// Whether it has `PreemptMode=OFF`.
    pub is_spared: bool,
    pub gang_scheduling: bool,
    pub release: ReleaseRules,
    max_cpus_per_node: Option<u64>,
    max_cpus_per_socket: Option<u64>,
    defaults: JobDefaults,
}

pub(super) fn describe_all(
    view: &View<'_>,
    cluster: &Cluster,
    nodes: &Nodes,
    config: &Config,
) -> Vec<ClusterPartition> {
    let mut first_alike = HashMap::default();
    let partitions = view.partitions().unwrap_or_default().iter().enumerate();
    let describe = |(index, partition): (usize, &'_ Partition)| {
        let rules = PartitionRules::new(index, partition, entry(view, partition), config);
        let mut likeness = rules.clone();
        if !rules.counts_its_own_jobs() {
            likeness.index = 0;
        }
        let likeness = (likeness, partition.qos.clone(), partition.nodes.clone());
        let ranks = || cluster.ranks(nodes, &partition.nodes);
        let mut cpus = ranks().map(|rank| cluster.kind_of(rank).cpus);
        let cpus = match config.release.whole_node_is_the_largest {
            true => cpus.max(),
            false => cpus.next(),
        };
        ClusterPartition {
            members: cluster.set(ranks()),
            nominal_node: NominalNode {
                cpus: cpus.unwrap_or(0),
                memory: (ranks().next()).map_or(0, |rank| cluster.nodes[rank].load.memory),
            },
            hides_nodes: nodes.hides_any(&partition.nodes),
            same_as: *first_alike.entry(likeness).or_insert(index),
            rules,
        }
    };
    partitions.map(describe).collect()
}

fn entry(view: &View<'_>, partition: &Partition) -> Entry {
    let access = &partition.access;
    let is_kept = access.root_only
        || access.needs_reservation
        || !access.allow_groups.is_empty()
        || !access.allow_accounts.is_empty();
    if partition.state != "up" || partition.max_nodes == Some(0) {
        Entry::Closed
    } else if is_kept || refuses_default_qos(view, access) {
        Entry::Restricted
    } else {
        Entry::Open
    }
}

fn refuses_default_qos(view: &View<'_>, access: &Access) -> bool {
    if access.allow_qos.is_empty() && access.deny_qos.is_empty() {
        return false;
    }
    let default = view
        .accounting()
        .and_then(|accounting| accounting.default_qos());
    match default {
        Some(qos) => !admits_qos(access, &qos.name),
        None => !access.allow_qos.is_empty(),
    }
}

impl PartitionRules {
    pub fn new(index: usize, partition: &Partition, entry: Entry, config: &Config) -> Self {
        let (own, general) = (partition.job_defaults, config.job_defaults);
        let (unit, memory_is_consumable) = match (partition.allocation, config.allocation_unit) {
            (Some(own), AllocationUnit::Core | AllocationUnit::Socket) => own,
            (_, unit) => (unit, config.memory_is_consumable),
        };
        Self {
            index,
            entry,
            schedules: matches!(partition.state, "up" | "drain"),
            tier: partition.priority_tier,
            unit,
            one_task_per_core: config.one_task_per_core,
            memory_is_consumable,
            oversubscribe: partition.oversubscribe,
            exclusive_user: partition.exclusive_user,
            min_nodes: partition.min_nodes,
            max_nodes: partition.max_nodes.unwrap_or(u64::MAX),
            default_minutes: partition.default_time.or(partition.max_time),
            is_spared: partition.preempt_mode == Some(PreemptMode::Off),
            preempts_by_tier: config
                .preemption
                .is_some_and(|preemption| !preemption.by_qos),
            max_cpus_per_node: partition.max_cpus_per_node,
            max_cpus_per_socket: partition.max_cpus_per_socket,
            defaults: JobDefaults {
                memory: own.memory.or(general.memory),
                max_memory: own.max_memory.or(general.max_memory),
                cpus_per_gpu: own.cpus_per_gpu.or(general.cpus_per_gpu),
                memory_per_gpu: own.memory_per_gpu.or(general.memory_per_gpu),
            },
            release: config.release,
            gang_scheduling: config.gang_scheduling,
        }
    }

    /// Whether its settings suit a job that is also in other partitions, as far as we can tell.
    pub fn suits(&self, partition: &Partition, node: NominalNode, jobs: &Jobs, job: &Job) -> bool {
        let (access, shape) = (&partition.access, jobs.shape(job));
        let Some(needs) = &shape.needs else {
            return false;
        };
        let minutes = needs.min_minutes.or(job.time_limit).zip(partition.max_time);
        let memory = match needs.memory_given {
            true => needs.memory,
            false => self.defaults.memory.unwrap_or(Memory::All),
        };
        let whole_node = job.sharing == Sharing::Exclusive;
        self.schedules
            && (!access.root_only || jobs.uids[job.links.user as usize] == 0)
            && !(access.needs_reservation && shape.reservation.is_empty())
            && minutes.is_none_or(|(asked, most)| asked <= most)
            && (self.min_nodes..=self.max_nodes).contains(&needs.nodes)
            && self.allows_memory(memory, needs.cpus_per_node, whole_node, node)
    }

    /// Whether a request is within `MaxMemPerNode`.
    fn allows_memory(
        &self,
        memory: Memory,
        cpus: u64,
        whole_node: bool,
        node: NominalNode,
    ) -> bool {
        let whole_node = whole_node || self.gives_whole_nodes();
        let memory = memory.for_cpus(if whole_node { node.cpus } else { cpus });
        memory.unwrap_or(node.memory) <= self.memory_limit(1, u64::MAX)
    }

    /// The record of a job in several partitions has the defaults of whichever of `all` was tried
    /// last. This gives it ours.
    pub fn adapt(&self, ask: &mut Ask<'_>, needs: &Needs, all: &[ClusterPartition]) {
        let own = |recorded: u64, default: fn(&JobDefaults) -> Option<u64>| {
            let is_default = recorded == 0
                || all
                    .iter()
                    .any(|other| default(&other.rules.defaults) == Some(recorded));
            if is_default {
                default(&self.defaults).unwrap_or(0)
            } else {
                recorded
            }
        };
        // Another partition's `MaxMemPerCPU` may have raised the record's CPUs for each node.
        ask.cpus = (needs.submitted_cpus_per_task.saturating_mul(ask.tasks)).max(1);
        let gpus = ask.gpus();
        if gpus > 0 {
            // `--cpus-per-task` overrides the default, and the record then has none.
            ask.cpus_per_gpu = match needs.cpus_per_gpu {
                0 if needs.cpus_given => 0,
                _ => own(needs.cpus_per_gpu, |defaults| defaults.cpus_per_gpu),
            };
            ask.cpus = ask.cpus.max(ask.cpus_per_gpu.saturating_mul(gpus));
            ask.memory_per_gpu = own(needs.memory_per_gpu, |defaults| defaults.memory_per_gpu);
            ask.memory_goes_by_gpu = ask.memory_per_gpu > 0 && !needs.memory_given;
        }
        if !needs.memory_given {
            ask.memory = self.defaults.memory.unwrap_or(Memory::All);
        }
        self.raise_cpus_for_memory(ask, all[self.index].nominal_node.memory);
    }

    /// See [`Ask::cpus_beyond_tasks`].
    pub fn cpus_beyond_tasks(&self, cpus: u64, of_tasks: u64) -> u64 {
        let may_be_for_memory = matches!(self.defaults.max_memory, Some(Memory::PerCpu(_)));
        match may_be_for_memory && self.release.cpus_for_memory_are_asked_for {
            true => 0,
            false => cpus.saturating_sub(of_tasks),
        }
    }

    /// Slurm keeps a job within `MaxMemPerCPU` by giving it more CPUs.
    fn raise_cpus_for_memory(&self, ask: &mut Ask<'_>, node_memory: u64) {
        let Some(Memory::PerCpu(most)) = self.defaults.max_memory else {
            return;
        };
        let least = match ask.memory {
            Memory::PerCpu(mib) => {
                let factor = mib.div_ceil(most);
                ask.cpus = ask.cpus.saturating_mul(factor);
                ask.memory = Memory::PerCpu(mib.div_ceil(factor));
                return;
            }
            Memory::PerNode(mib) => mib.div_ceil(most),
            Memory::All => node_memory.div_ceil(most),
        };
        ask.cpus_beyond_tasks = self.cpus_beyond_tasks(least, ask.cpus);
        ask.cpus = ask.cpus.max(least);
    }

    /// How many of its jobs can have one CPU.
    pub fn rows(&self) -> u64 {
        match self.oversubscribe {
            Oversubscribe::Yes(rows) | Oversubscribe::Force(rows) => rows,
            Oversubscribe::Exclusive | Oversubscribe::No => 1,
        }
    }

    /// Whether a job's CPUs may be given to others too.
    pub fn shares_cpus(&self, job_asks_to: bool) -> bool {
        match self.oversubscribe {
            Oversubscribe::Force(_) => true,
            Oversubscribe::Yes(_) => job_asks_to,
            Oversubscribe::Exclusive | Oversubscribe::No => false,
        }
    }

    /// What a job's record shows while this is the partition in which it was last looked at.
    pub fn imposes(&self, sharing: Sharing) -> bool {
        match sharing {
            Sharing::Exclusive => self.oversubscribe == Oversubscribe::Exclusive,
            Sharing::User => self.exclusive_user,
            _ => false,
        }
    }

    pub fn gives_whole_nodes(&self) -> bool {
        self.oversubscribe == Oversubscribe::Exclusive || self.unit == AllocationUnit::Node
    }

    /// The CPUs that its jobs together may have on one node.
    pub fn cpu_limit(&self, kind: &Kind) -> u64 {
        let by_socket = self
            .max_cpus_per_socket
            .map(|cpus| (cpus - cpus % kind.cpus_per_core) * kind.sockets);
        (self.max_cpus_per_node.into_iter().chain(by_socket)).fold(kind.cpus, u64::min)
    }

    /// For how long a job keeps its nodes. Jobs that take turns need longer than their limit.
    pub fn seconds(&self, minutes: Option<u32>) -> i64 {
        let turns = if self.gang_scheduling { self.rows() } else { 1 };
        minutes.map_or(YEAR, |minutes| i64::from(minutes) * 60 * turns as i64)
    }

    pub fn seconds_of(&self, job: &Job) -> i64 {
        self.seconds(job.time_limit.or(self.default_minutes))
    }

    /// The most memory that `jobs` with `cpus` among them may ask for.
    pub fn memory_limit(&self, jobs: u64, cpus: u64) -> u64 {
        match self.defaults.max_memory {
            Some(Memory::PerCpu(mib)) => mib.saturating_mul(cpus),
            Some(Memory::PerNode(mib)) => mib.saturating_mul(jobs),
            Some(Memory::All) | None => u64::MAX,
        }
    }

    /// What Slurm makes of a job that says nothing about memory or about CPUs for each GPU.
    /// `None` if it refuses the job.
    pub fn with_defaults<'a>(&self, mut ask: Ask<'a>, node: NominalNode) -> Option<Ask<'a>> {
        ask.memory = self.defaults.memory.unwrap_or(Memory::All);
        self.raise_cpus_for_memory(&mut ask, node.memory);
        if !self.allows_memory(ask.memory, ask.cpus, ask.whole_node, node) {
            return None;
        }
        let gpus = ask.gpus();
        if gpus > 0 {
            ask.cpus_per_gpu = self.defaults.cpus_per_gpu.unwrap_or(0);
            ask.cpus = ask.cpus.max(gpus * ask.cpus_per_gpu);
            ask.cpus_beyond_tasks = (ask.cpus_beyond_tasks).min(ask.cpus - gpus * ask.cpus_per_gpu);
            ask.memory_per_gpu = self.defaults.memory_per_gpu.unwrap_or(0);
            ask.memory_goes_by_gpu = ask.memory_per_gpu > 0;
        }
        Some(ask)
    }

    /// Whether it matters to a job which of the jobs on a node are in its own partition.
    fn counts_its_own_jobs(&self) -> bool {
        self.shares_cpus(true)
            || self
                .max_cpus_per_node
                .or(self.max_cpus_per_socket)
                .is_some()
    }
}
