//! Tells each node whose jobs it has, which its own record does not say.

use smallvec::smallvec;

use super::load::{Load, Tenant, Users, Who};
use super::partition::PartitionRules;
use super::{Cluster, Kind};
use crate::analysis::view::View;
use crate::model::config::Config;
use crate::model::job::table::Jobs;
use crate::model::job::{Job, JobState, Sharing};
use crate::model::node::Nodes;
use crate::model::resource::ResourceId;

impl Cluster {
    /// Beside [`Jobs::partitions`]: where each is in [`Self::partitions`].
    pub fn partitions_of(view: &View<'_>, jobs: &Jobs) -> Vec<Option<usize>> {
        let partitions = view.partitions().unwrap_or_default();
        let find = |name: &String| {
            partitions
                .binary_search_by(|partition| partition.name.cmp(name))
                .ok()
        };
        jobs.partitions.iter().map(find).collect()
    }

    /// The nodes of a running job, each with its CPUs. Slurm gives only their sum, unless it is
    /// asked for details that cost it half as much again.
    pub(super) fn cpus_by_node<'a>(
        &'a self,
        nodes: &'a Nodes,
        jobs: &'a Jobs,
        job: &'a Job,
    ) -> impl Iterator<Item = (usize, u64)> + 'a {
        let ranks = move || self.ranks(nodes, jobs.nodes(job));
        let cpus = jobs.shape(job).amount(ResourceId::CPU).unwrap_or(0);
        let all_cpus: u64 = ranks().map(|rank| self.kind_of(rank).cpus).sum();
        let each = cpus / (ranks().count() as u64).max(1);
        let in_cores =
            |part: u64, kind: &Kind| part.next_multiple_of(kind.cpus_per_core).min(kind.cpus);
        let if_even = ranks().map(|rank| in_cores(each, self.kind_of(rank)));
        let is_even = if_even.sum::<u64>() == cpus;
        ranks().map(move |rank| {
            let kind = self.kind_of(rank);
            let part = match is_even {
                true => each,
                false => (cpus * kind.cpus).div_ceil(all_cpus.max(1)),
            };
            (rank, in_cores(part, kind))
        })
    }
}

pub(super) fn move_in(view: &View<'_>, cluster: &mut Cluster, nodes: &Nodes, config: &Config) {
    if let Some(jobs) = view.jobs() {
        let partitions = Cluster::partitions_of(view, jobs);
        let mut placed = Vec::new();
        for job in jobs.all.iter().filter(|job| job.is_active()) {
            let Some(partition) = partitions[jobs.partition_list(job).members[0]] else {
                continue;
            };
            placed.extend(cluster.cpus_by_node(nodes, jobs, job));
            let rules = &cluster.partitions[partition].rules;
            for (rank, cpus) in placed.drain(..) {
                let node = &mut cluster.nodes[rank];
                node.load
                    .add_user(Who::User(jobs.uids[job.links.user as usize]));
                if has_cpus(job, config) {
                    add_job(&mut node.load, &cluster.kinds[node.kind], rules, job, cpus);
                }
            }
        }
    }
    for node in &mut cluster.nodes {
        reconcile(&mut node.load, &cluster.kinds[node.kind]);
        if let Some(owner) = nodes.all[node.index].owner {
            node.load.users = Users::One(owner);
        }
    }
}

/// `scontrol suspend` frees a job's CPUs and zeroes its priority. Gang scheduling does neither.
fn has_cpus(job: &Job, config: &Config) -> bool {
    match job.state {
        JobState::Running => true,
        JobState::Suspended => config.gang_scheduling && job.priority > 0,
        _ => false,
    }
}

fn add_job(load: &mut Load, kind: &Kind, rules: &PartitionRules, job: &Job, cpus: u64) {
    let shares_cpus = rules.shares_cpus(job.sharing == Sharing::Oversubscribe);
    if job.state == JobState::Running {
        // All the rows together use only the CPUs that the node counts as allocated.
        let row_size = rules.cpu_limit(kind).min(kind.cpus - load.idle_cpus);
        return load.add_tenant(rules, shares_cpus, cpus, row_size, 1);
    }
    load.tenants.push(Tenant {
        is_suspended: true,
        rows: smallvec![cpus],
        ..Tenant::new(rules, shares_cpus)
    });
}

/// Where the node's own count of CPUs and its jobs disagree, the node is right.
fn reconcile(load: &mut Load, kind: &Kind) {
    let allocated = kind.cpus - load.idle_cpus;
    if load.tenants.iter().any(|tenant| tenant.is_suspended) {
        let running = load.tenants.iter().filter(|tenant| !tenant.is_suspended);
        let running: u64 = running.flat_map(|tenant| &tenant.rows).sum();
        load.suspended_cpus = allocated.saturating_sub(running);
        return;
    }
    match &mut load.tenants[..] {
        [] if allocated > 0 => {
            load.users = Users::Others;
            load.tenants.push(Tenant {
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
