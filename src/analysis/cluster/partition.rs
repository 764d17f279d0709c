//! A partition's settings, with the cluster's filled in where it has none.

use super::{Inventory, Kind};
use crate::analysis::ids::{KindId, NodeId, NodeSet, PartitionId};
use crate::analysis::view::View;
use crate::model::config::{Config, PreemptMode, ReleaseRules};
use crate::model::job::Sharing;
use crate::model::job::shape::Memory;
use crate::model::mcs::Mcs;
use crate::model::partition::{AllocationUnit, JobDefaults, Oversubscribe, Partition};

/// What Slurm takes for a job without a time limit.
const YEAR: i64 = 365 * 24 * 3600;

#[derive(Debug)]
pub struct PartitionRules {
    pub id: PartitionId,
    pub record: Partition,
    pub members: NodeSet,
    /// The kinds of its nodes.
    pub kinds: Vec<KindId>,
    /// What Slurm's checks of a request take a whole node, and all of its memory, to be.
    pub nominal_cpus: u64,
    pub nominal_memory: u64,
    /// Whether it has nodes that the controller does not show.
    pub hides_nodes: bool,
    /// The first partition that offers every job the same, which may be this one.
    pub same_as: PartitionId,
    /// An index into [`Inventory::fabrics`].
    pub fabric: Option<usize>,
    pub tier: u16,
    pub unit: AllocationUnit,
    pub one_task_per_core: bool,
    pub memory_is_consumable: bool,
    pub exclusive_user: bool,
    pub mcs: Mcs,
    pub least_loaded_first: bool,
    pub preempts_by_tier: bool,
    /// Whether it has `PreemptMode=OFF`.
    pub is_spared: bool,
    pub gang_scheduling: bool,
    pub release: ReleaseRules,
    pub defaults: JobDefaults,
}

pub(super) fn describe_all(view: &View<'_>, inventory: &Inventory) -> Option<Vec<PartitionRules>> {
    let (config, nodes) = (view.config()?, view.nodes()?);
    let Some(records) = view.partitions() else {
        let plain = Partition {
            state: "up",
            ..Partition::default()
        };
        let all = inventory.set((0..nodes.all.len()).map(NodeId::new));
        return Some(vec![PartitionRules::new(
            PartitionId::new(0),
            plain,
            all,
            inventory,
            config,
        )]);
    };
    let mut all: Vec<PartitionRules> = Vec::new();
    for (id, record) in PartitionId::enumerate(records) {
        let members = inventory.ranges(nodes, &record.nodes);
        let mut rules = PartitionRules::new(id, record.clone(), members, inventory, config);
        rules.hides_nodes = nodes.hides_any(&record.nodes);
        let alike = all.iter().find(|other| rules.is_like(other));
        rules.same_as = alike.map_or(id, |other| other.id);
        all.push(rules);
    }
    Some(all)
}

impl PartitionRules {
    fn new(
        id: PartitionId,
        record: Partition,
        members: NodeSet,
        inventory: &Inventory,
        config: &Config,
    ) -> Self {
        let (mut own, general) = (record.job_defaults, config.job_defaults);
        (own.memory)
            .take_if(|own| config.release.zero_memory_is_no_default && *own == Memory::PerCpu(0));
        let (unit, memory_is_consumable) = match (record.allocation, config.allocation_unit) {
            (Some(own), AllocationUnit::Core | AllocationUnit::Socket) => own,
            (_, unit) => (unit, config.memory_is_consumable),
        };
        let kinds =
            KindId::enumerate(&inventory.kinds).filter(|(_, kind)| kind.nodes.overlaps(&members));
        let first = members.iter().next();
        let nominal_cpus = match config.release.whole_node_is_the_largest {
            true => kinds.clone().map(|(_, each)| each.kind.cpus).max(),
            false => first.map(|node| inventory.kind_of(node).cpus),
        };
        Self {
            id,
            kinds: kinds.map(|(id, _)| id).collect(),
            nominal_cpus: nominal_cpus.unwrap_or(0),
            nominal_memory: first.map_or(0, |node| inventory.nodes[node].memory),
            hides_nodes: false,
            same_as: id,
            fabric: (inventory.fabrics.iter()).position(|fabric| {
                fabric.name == record.topology || (fabric.is_default && record.topology.is_empty())
            }),
            tier: record.priority_tier,
            unit,
            one_task_per_core: config.one_task_per_core,
            memory_is_consumable,
            exclusive_user: record.exclusive_user,
            mcs: config.mcs,
            least_loaded_first: record.least_loaded_first || config.least_loaded_first,
            preempts_by_tier: (config.preemption).is_some_and(|preemption| !preemption.by_qos),
            is_spared: record.preempt_mode == Some(PreemptMode::Off),
            gang_scheduling: config.gang_scheduling,
            release: config.release,
            defaults: JobDefaults {
                memory: own.memory.or(general.memory),
                max_memory: own.max_memory.or(general.max_memory),
                cpus_per_gpu: own.cpus_per_gpu.or(general.cpus_per_gpu),
                memory_per_gpu: own.memory_per_gpu.or(general.memory_per_gpu),
            },
            members,
            record,
        }
    }

    fn is_like(&self, other: &Self) -> bool {
        let (own, other) = (&self.record, &other.record);
        // It matters to such a job which of the jobs on a node are in its own partition.
        let counts_its_own_jobs =
            self.shares_cpus(true) || own.max_cpus_per_node.or(own.max_cpus_per_socket).is_some();
        let renamed = || Partition {
            name: own.name.clone(),
            default: own.default,
            hidden: own.hidden,
            ..other.clone()
        };
        !counts_its_own_jobs && own.nodes == other.nodes && *own == renamed()
    }

    /// Whether jobs that it already has can start. A draining partition only refuses new ones.
    pub fn schedules(&self) -> bool {
        matches!(self.record.state, "up" | "drain")
    }

    /// How many of its jobs can have one CPU.
    pub fn rows(&self) -> u64 {
        match self.record.oversubscribe {
            Oversubscribe::Yes(rows) | Oversubscribe::Force(rows) => rows,
            Oversubscribe::Exclusive | Oversubscribe::No => 1,
        }
    }

    /// Whether a job's CPUs may be given to others too.
    pub fn shares_cpus(&self, job_asks_to: bool) -> bool {
        match self.record.oversubscribe {
            Oversubscribe::Force(_) => true,
            Oversubscribe::Yes(_) => job_asks_to,
            Oversubscribe::Exclusive | Oversubscribe::No => false,
        }
    }

    /// What a job's record shows while this is the partition in which it was last looked at.
    pub fn imposes(&self, sharing: Sharing) -> bool {
        match sharing {
            Sharing::Exclusive => self.record.oversubscribe == Oversubscribe::Exclusive,
            Sharing::User => self.exclusive_user,
            Sharing::Topology => self.record.exclusive_topology,
            _ => false,
        }
    }

    /// The leaf switches or blocks of which a job would keep any that it touches. Most jobs have none.
    pub fn kept_leaves<'a>(
        &self,
        inventory: &'a Inventory,
        sharing: Sharing,
    ) -> impl Iterator<Item = &'a NodeSet> + use<'a> {
        let keeps = sharing == Sharing::Topology || self.record.exclusive_topology;
        let level =
            (self.fabric.filter(|_| keeps)).and_then(|at| inventory.fabrics[at].levels.first());
        (level.into_iter().flat_map(|level| &level.domains)).flat_map(|domain| &domain.leaves)
    }

    pub fn gives_whole_nodes(&self) -> bool {
        self.imposes(Sharing::Exclusive) || self.unit == AllocationUnit::Node
    }

    /// The CPUs that its jobs together may have on one node.
    pub fn cpu_limit(&self, kind: &Kind) -> u64 {
        let by_socket = (self.record.max_cpus_per_socket)
            .map(|cpus| (cpus - cpus % kind.cpus_per_core) * kind.sockets);
        (self.record.max_cpus_per_node.into_iter().chain(by_socket)).fold(kind.cpus, u64::min)
    }

    /// For how long a job keeps its nodes. Jobs that take turns need longer than their limit.
    pub fn seconds(&self, minutes: Option<u32>) -> i64 {
        let turns = if self.gang_scheduling { self.rows() } else { 1 };
        minutes.map_or(YEAR, |minutes| i64::from(minutes) * 60 * turns as i64)
    }

    /// The most memory that `jobs` with `cpus` among them may ask for.
    pub fn memory_limit(&self, jobs: u64, cpus: u64) -> u64 {
        match self.defaults.max_memory {
            Some(Memory::PerCpu(mib)) => mib.saturating_mul(cpus),
            Some(Memory::PerNode(mib)) => mib.saturating_mul(jobs),
            Some(Memory::All) | None => u64::MAX,
        }
    }
}
