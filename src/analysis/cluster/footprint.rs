//! What a job takes from a node, which is often more than it asks for.

use std::ops::Range;

use smallvec::SmallVec;

use super::kind::{Gres, Kind};
use super::partition::PartitionRules;
use super::shares;
use crate::model::job::shape::{Memory, SetAside};
use crate::model::mcs::Label;
use crate::model::node::is_share;
use crate::model::partition::AllocationUnit;
use crate::model::resource::Resource;

/// What a job asks of one node.
#[derive(Clone, Debug, Default)]
pub struct Ask<'a> {
    pub tasks: u64,
    pub cpus: u64,
    /// The part of `cpus` that only a minimum for each node adds, such as `--mincpus`.
    pub cpus_beyond_tasks: u64,
    /// `cpus` has them for the GPUs that it asks for, but a whole node may bring more.
    pub cpus_per_gpu: u64,
    pub memory: Memory,
    /// Slurm wants this much free even if the job then takes only its `memory`.
    pub memory_per_gpu: u64,
    pub memory_goes_by_gpu: bool,
    /// Each device is in one entry.
    pub gres: Vec<(&'a Resource, u64)>,
    /// These four are 0 if the job does not say.
    pub threads_per_core: u64,
    pub tasks_per_core: u64,
    pub tasks_per_socket: u64,
    pub sockets: u64,
    pub set_aside: SetAside,
    pub whole_node: bool,
    pub oversubscribe: bool,
    /// Whether it keeps other users off the node.
    pub exclusive_user: bool,
    /// If it keeps off the node every job without this MCS label.
    pub label: Option<Label>,
    /// Whether the job itself asks for one of these two. Its record also shows `ExclusiveUser`.
    pub asks_to_keep_node: bool,
}

impl Ask<'_> {
    pub fn gpus(&self) -> u64 {
        let gpus = self.gres.iter().filter(|(resource, _)| resource.is_gpu());
        gpus.fold(0, |sum, (_, count)| sum.saturating_add(*count))
    }

    /// Whether it asks for shards or MPS.
    pub fn has_shares(&self) -> bool {
        self.gres.iter().any(|(resource, _)| is_share(resource))
    }

    /// The memory that it takes with these CPUs and GPUs. `None` is all of the node's.
    pub fn memory_with(&self, cpus: u64, gpus: u64) -> Option<u64> {
        match self.memory_goes_by_gpu {
            true => Some(self.memory_per_gpu.saturating_mul(gpus)),
            false => self.memory.for_cpus(cpus),
        }
    }
}

/// Why no node of a kind could take a piece of a job, even when empty.
#[derive(Clone, Copy, Debug)]
pub enum Misfit<'a> {
    /// The resource, what the piece needs of it, and what the node offers.
    Lacks(&'a Resource, u64, u64),
    Sockets,
    /// See [`shares::shares_go_with_whole_node`].
    SharesOfWholeNode,
}

#[derive(Clone, Debug)]
pub struct Footprint {
    pub cpus_asked: u64,
    /// The CPUs that no other job can then have: whole cores, sockets or nodes.
    pub cpus: u64,
    /// Those that limits count.
    pub cpus_charged: u64,
    /// For all of the partition's jobs on the node.
    pub cpu_limit: u64,
    /// `None` is all of the node's.
    pub memory: Option<u64>,
    pub memory_needed: u64,
    pub gres: SmallVec<[GresShare; 2]>,
    pub whole_node: bool,
    pub shares_cpus: bool,
    pub label: Option<Label>,
    pub exclusive_user: bool,
}

#[derive(Clone, Debug)]
pub struct GresShare {
    /// The places in [`Kind::gres`] that it may come from.
    pub places: Range<usize>,
    pub count: u64,
    /// `count`, and what the job's requests for single models take from the same places.
    pub needed: u64,
}

impl Footprint {
    /// A node's memory is left to the caller, since it differs within a kind.
    pub fn new<'a>(ask: &Ask<'a>, kind: &Kind, rules: &PartitionRules) -> Result<Self, Misfit<'a>> {
        static CPU: Resource = Resource::CPU;
        let whole_node = ask.whole_node || rules.gives_whole_nodes();
        let cpu_limit = rules.cpu_limit(kind);
        let (mut cpus, mut cpus_with_memory) = rounded_cpus(ask, kind, rules);
        // Slurm does not hold a minimum for each node against the partition's limit.
        let cpus_asked = match whole_node {
            true => kind.cpus,
            false => ask.cpus - ask.cpus_beyond_tasks,
        };
        let mut gres = gres_shares(ask, kind)?;
        let counts_whole = ask.asks_to_keep_node && rules.release.kept_node_counts_whole;
        let against_limit = if counts_whole { kind.cpus } else { cpus_asked };
        let SetAside { cores, threads } = ask.set_aside;
        let usable =
            (kind.cpus).saturating_sub(u64::from(cores) * kind.cpus_per_core + u64::from(threads));
        let sockets = match ask.tasks_per_socket {
            0 => ask.sockets,
            most => ask.sockets.max(ask.tasks.div_ceil(most)),
        };
        if cpus > usable {
            return Err(Misfit::Lacks(&CPU, cpus, usable));
        } else if against_limit > cpu_limit {
            return Err(Misfit::Lacks(&CPU, against_limit, cpu_limit));
        } else if sockets > kind.sockets {
            return Err(Misfit::Sockets);
        } else if whole_node && ask.has_shares() && !shares::shares_go_with_whole_node(kind) {
            return Err(Misfit::SharesOfWholeNode);
        }
        let mut gpus = ask.gpus();
        if whole_node {
            cpus = kind.cpus;
            cpus_with_memory = kind.cpus / kind.cpus_per_core * threads_used(ask, kind);
            // What it asks for each GPU goes with all the node's GPUs of the models that it names.
            let is_named = |gres: &&Gres| {
                gres.resource.is_gpu()
                    && ask
                        .gres
                        .iter()
                        .any(|(asked, _)| asked.accepts(&gres.resource))
            };
            gpus = kind
                .gres
                .iter()
                .filter(is_named)
                .map(|gres| gres.count)
                .sum();
            if ask.cpus_per_gpu.saturating_mul(gpus) > kind.cpus {
                return Err(Misfit::Lacks(
                    &CPU,
                    ask.cpus_per_gpu.saturating_mul(gpus),
                    kind.cpus,
                ));
            }
            gres = all_gres(kind);
        }
        let memory = ask.memory_with(cpus_with_memory, gpus);
        let by_the_cpu = rules.unit == AllocationUnit::Cpu && !whole_node;
        Ok(Self {
            cpus_asked,
            cpus,
            cpus_charged: if by_the_cpu { ask.cpus } else { cpus },
            cpu_limit,
            memory,
            memory_needed: match (rules.memory_is_consumable, ask.memory) {
                (true, _) => memory
                    .unwrap_or(0)
                    .max(ask.memory_per_gpu.saturating_mul(gpus)),
                // Slurm then compares the bare number with the node's memory.
                (false, memory) => memory.for_cpus(1).unwrap_or(0),
            },
            gres,
            whole_node,
            shares_cpus: rules.shares_cpus(ask.oversubscribe),
            label: ask.label,
            exclusive_user: ask.exclusive_user || rules.exclusive_user,
        })
    }

    /// How often its CPUs fit in `free`, if the jobs of its partition have `own` already. Slurm
    /// checks the partition's limit against what a job asks for, and then counts what it was given.
    pub fn times_in(&self, free: u64, own: u64) -> u64 {
        let spare = self.cpu_limit.checked_sub(own + self.cpus_asked);
        spare
            .map_or(0, |spare| spare / self.cpus + 1)
            .min(free / self.cpus)
    }
}

fn threads_used(ask: &Ask<'_>, kind: &Kind) -> u64 {
    match ask.threads_per_core {
        0 => kind.cpus_per_core,
        threads => threads.min(kind.cpus_per_core),
    }
}

/// The CPUs that it takes from other jobs, and those for which it gets memory.
fn rounded_cpus(ask: &Ask<'_>, kind: &Kind, rules: &PartitionRules) -> (u64, u64) {
    let threads = threads_used(ask, kind);
    let tasks = ask.tasks.max(1);
    let cores = match ask.tasks_per_core {
        0 if !rules.one_task_per_core => ask.cpus.div_ceil(threads),
        0 | 1 => ask
            .cpus
            .div_ceil(tasks)
            .div_ceil(threads)
            .saturating_mul(tasks),
        most => ask.cpus.div_ceil(threads).max(tasks.div_ceil(most)),
    };
    // Two jobs never share a core, even where Slurm counts by the CPU.
    let cpus = cores.max(1).saturating_mul(kind.cpus_per_core);
    match rules.unit {
        AllocationUnit::Cpu => (cpus, ask.cpus),
        AllocationUnit::Socket if cpus <= kind.cpus => {
            let sockets = cpus.next_multiple_of(kind.cpus_per_socket).min(kind.cpus);
            (sockets, sockets / kind.cpus_per_core * threads)
        }
        _ => (cpus, cpus / kind.cpus_per_core * threads),
    }
}

/// Single models come first, so that a request for any model takes what they leave.
fn gres_shares<'a>(ask: &Ask<'a>, kind: &Kind) -> Result<SmallVec<[GresShare; 2]>, Misfit<'a>> {
    let mut shares = SmallVec::<[GresShare; 2]>::new();
    for &(resource, count) in &ask.gres {
        let places = kind.places(resource);
        let within = ask.gres.iter().filter(|(other, _)| resource.accepts(other));
        let needed = within.fold(0_u64, |sum, (_, count)| sum.saturating_add(*count));
        if kind.times_in(places.clone(), |place| kind.gres[place].count, needed) == 0 {
            return Err(Misfit::Lacks(resource, needed, kind.count(places)));
        }
        if needed > 0 && kind.gres[places.start].is_consumed {
            shares.push(GresShare {
                places,
                count,
                needed,
            });
        }
    }
    shares.sort_by_key(|share| share.places.len());
    Ok(shares)
}

fn all_gres(kind: &Kind) -> SmallVec<[GresShare; 2]> {
    let consumed = kind
        .gres
        .iter()
        .enumerate()
        .filter(|(_, gres)| gres.is_consumed);
    consumed
        .map(|(place, gres)| GresShare {
            places: place..place + 1,
            count: gres.count,
            needed: gres.count,
        })
        .collect()
}
