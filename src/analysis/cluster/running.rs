//! Tells each node whose jobs it has, which its own record does not say.

use smallvec::{SmallVec, smallvec};

use super::load::{Load, PartitionUse, Users, Who};
use super::{Inventory, Kind, PartitionRules};
use crate::analysis::ids::{JobIndex, NodeId, PartitionId};
use crate::analysis::view::View;
use crate::model::job::table::Jobs;
use crate::model::job::{Job, JobState, Sharing};
use crate::model::resource::ResourceId;

/// A running or suspended job's part of one node.
#[derive(Clone, Copy, Debug)]
pub struct Holding {
    pub job: JobIndex,
    pub partition: PartitionId,
    /// 0 for a job that `scontrol suspend` has stopped.
    pub cpus: u64,
}

type Holdings = Vec<SmallVec<[Holding; 2]>>;

impl Holding {
    /// Gives its CPUs back to the node, as suspending the job does.
    pub fn suspend(&self, load: &mut Load, kind: &Kind) {
        load.release_cpus(kind, self.partition, self.cpus);
    }

    /// Gives everything back. A job is taken to hold as much memory and GRES on each of its nodes.
    pub fn end(&self, load: &mut Load, kind: &Kind, jobs: &Jobs) {
        self.suspend(load, kind);
        let shape = jobs.shape(&jobs.all[self.job]);
        let nodes = shape.amount(ResourceId::NODE).unwrap_or(1);
        for &(id, amount) in &shape.amounts {
            let mut amount = amount.div_ceil(nodes);
            if id == ResourceId::MEMORY {
                load.free_memory = (load.free_memory + amount).min(load.memory);
            }
            for place in kind.places(&jobs.resources[id]) {
                let freed = amount.min(kind.gres[place].count - load.free_gres[place]);
                load.free_gres[place] += freed;
                amount -= freed;
            }
        }
    }
}

pub(super) fn loads(view: &View<'_>, inventory: &Inventory) -> Option<(Vec<Load>, Holdings)> {
    let (config, nodes) = (view.config()?, view.nodes()?);
    let load =
        |(id, node): (NodeId, _)| Load::of(node, inventory.nodes[id].memory, inventory.kind_of(id));
    let mut loads: Vec<Load> = NodeId::enumerate(&nodes.all).map(load).collect();
    let mut holdings: Holdings = vec![SmallVec::new(); loads.len()];
    if let Some(jobs) = view.jobs() {
        let partitions =
            Vec::from_iter((jobs.partitions.iter()).map(|name| inventory.partition_named(name)));
        for (index, job) in JobIndex::enumerate(&jobs.all).filter(|(_, job)| job.is_active()) {
            let Some(partition) = partitions[jobs.partition_list(job).members[0]] else {
                continue;
            };
            // `scontrol suspend` frees a job's CPUs and zeroes its priority. Gang scheduling does neither.
            let has_cpus =
                job.state == JobState::Running || (config.gang_scheduling && job.priority > 0);
            let own =
                SmallVec::<[_; 4]>::from_iter(nodes.indexes(jobs.nodes(job)).map(NodeId::new));
            let cpus = jobs.shape(job).amount(ResourceId::CPU).unwrap_or(0);
            for (node, cpus) in cpus_by_node(inventory, &own, cpus) {
                let load = &mut loads[node];
                load.add_user(Who::User(jobs.uids[job.links.user as usize]));
                if has_cpus {
                    add_job(
                        load,
                        inventory.kind_of(node),
                        &inventory.partitions[partition],
                        job,
                        cpus,
                    );
                }
                holdings[node].push(Holding {
                    job: index,
                    partition,
                    cpus: if has_cpus { cpus } else { 0 },
                });
            }
        }
        for on_node in &mut holdings {
            on_node.sort_by_key(|holding| jobs.all[holding.job].times.end);
        }
    }
    for (id, node) in NodeId::enumerate(&nodes.all) {
        reconcile(&mut loads[id], inventory.kind_of(id));
        if let Some(owner) = node.owner {
            loads[id].users = Users::One(owner);
        }
    }
    Some((loads, holdings))
}

/// Slurm gives only the sum of a job's CPUs, unless it is asked for details that cost it half as
/// much again.
fn cpus_by_node<'a>(
    inventory: &'a Inventory,
    nodes: &'a [NodeId],
    cpus: u64,
) -> impl Iterator<Item = (NodeId, u64)> + 'a {
    let kinds = || nodes.iter().map(|&node| inventory.kind_of(node));
    let all_cpus: u64 = kinds().map(|kind| kind.cpus).sum();
    let each = cpus / (nodes.len() as u64).max(1);
    let in_cores =
        |part: u64, kind: &Kind| part.next_multiple_of(kind.cpus_per_core).min(kind.cpus);
    let is_even = kinds().map(|kind| in_cores(each, kind)).sum::<u64>() == cpus;
    nodes.iter().zip(kinds()).map(move |(&node, kind)| {
        let part = match is_even {
            true => each,
            false => (cpus * kind.cpus).div_ceil(all_cpus.max(1)),
        };
        (node, in_cores(part, kind))
    })
}

fn add_job(load: &mut Load, kind: &Kind, rules: &PartitionRules, job: &Job, cpus: u64) {
    let shares_cpus = rules.shares_cpus(job.sharing == Sharing::Oversubscribe);
    if job.state == JobState::Running {
        // All the rows together use only the CPUs that the node counts as allocated.
        let row_size = rules.cpu_limit(kind).min(kind.cpus - load.idle_cpus);
        return load.add_jobs(rules, shares_cpus, cpus, row_size, 1);
    }
    load.uses.push(PartitionUse {
        is_suspended: true,
        rows: smallvec![cpus],
        ..PartitionUse::new(rules, shares_cpus)
    });
}

/// Where the node's own count of CPUs and its jobs disagree, the node is right.
fn reconcile(load: &mut Load, kind: &Kind) {
    let allocated = kind.cpus - load.idle_cpus;
    if load.uses.iter().any(|used| used.is_suspended) {
        let running = load.uses.iter().filter(|used| !used.is_suspended);
        let running: u64 = running.flat_map(|used| &used.rows).sum();
        load.suspended_cpus = allocated.saturating_sub(running);
        return;
    }
    match &mut load.uses[..] {
        [] if allocated > 0 => {
            load.users = Users::Others;
            load.uses.push(PartitionUse {
                partition: None,
                tier: 0,
                is_spared: false,
                shares_cpus: false,
                repels: false,
                is_suspended: false,
                rows: smallvec![allocated],
            });
        }
        [only] if only.rows.len() == 1 => only.rows[0] = allocated,
        _ => {}
    }
}
