//! When nodes fall free, from which we work out the plans that Slurm has but does not show.

use super::RESOLUTION;
use crate::analysis::fit::{Cluster, Route, Sizing, Who};
use crate::model::job::Job;
use crate::model::job::table::Jobs;
use crate::model::node::Nodes;
use crate::model::resource::ResourceId;

/// The default of `bf_max_job_array_resv`.
const MOST_PLANNED_TASKS: u32 = 20;

/// For each node, when its jobs end and the CPUs, memory and GPUs that each then frees.
pub struct Endings<'a> {
    cluster: &'a Cluster,
    jobs: &'a Jobs,
    by_rank: Vec<Vec<(i64, [u64; 3])>>,
}

impl<'a> Endings<'a> {
    pub fn new(cluster: &'a Cluster, nodes: &Nodes, jobs: &'a Jobs) -> Self {
        let mut by_rank = vec![Vec::new(); cluster.nodes.len()];
        for job in jobs.all.iter().filter(|job| job.is_active()) {
            let shape = jobs.shape(job);
            let width = shape.amount(ResourceId::NODE).unwrap_or(1);
            let gpus = shape
                .amounts
                .iter()
                .filter(|&&(id, _)| jobs.resources[id].is_gpu());
            let gpus = gpus.map(|(_, count)| count).sum::<u64>() / width;
            let memory = shape.amount(ResourceId::MEMORY).unwrap_or(0) / width;
            for (rank, cpus) in cluster.cpus_by_node(nodes, jobs, job) {
                by_rank[rank].push((job.times.end, [cpus, memory, gpus]));
            }
        }
        by_rank
            .iter_mut()
            .for_each(|endings| endings.sort_unstable());
        Self {
            cluster,
            jobs,
            by_rank,
        }
    }

    /// Backfill plans an array task by task, but the record shows only the last plan. The tasks
    /// before it have the nodes that fall free sooner.
    pub fn earlier_tasks(&self, job: &Job, routes: &[Route], width: usize) -> Vec<(i64, usize)> {
        let openings = |route| self.openings(job, route, width);
        let mut openings: Vec<_> = routes.iter().flat_map(openings).collect();
        let seconds = routes.last().map_or(0, |route| {
            self.cluster.partitions[route.partition]
                .rules
                .seconds_of(job)
        });
        openings.sort_unstable_by_key(|&(time, rank)| (rank, time));
        openings.dedup_by_key(|&mut (_, rank)| rank);
        let mut starts = Vec::new();
        if !(1..=openings.len()).contains(&width) {
            return starts;
        }
        for _ in 1..job.tasks.min(MOST_PLANNED_TASKS) {
            let (start, _) = *openings.select_nth_unstable(width - 1).1;
            if (1..start).contains(&job.times.start) {
                break;
            }
            // Of the nodes that are free by then, it takes those of the lowest weight.
            openings.select_nth_unstable_by_key(width - 1, |&(time, rank)| {
                let node = &self.cluster.nodes[rank];
                (time > start + RESOLUTION, node.weight, node.index)
            });
            for (time, rank) in &mut openings[..width] {
                starts.push((start, *rank));
                *time = start.max(job.times.submit) + seconds;
            }
        }
        starts
    }

    /// When each node of a route has room for a job that is `width` nodes wide, and its rank.
    pub fn openings(&self, job: &Job, route: &Route, width: usize) -> Vec<(i64, usize)> {
        let who = Who::User(self.jobs.uids[job.links.user as usize]);
        let mut openings = Vec::new();
        if let Some(sizing) = route.sizing(self.cluster, self.jobs, job) {
            self.add_openings(&mut openings, route, &sizing, width as u64, who);
        }
        openings
    }

    fn add_openings(
        &self,
        starts: &mut Vec<(i64, usize)>,
        route: &Route,
        sizing: &Sizing<'_>,
        width: u64,
        who: Who,
    ) {
        let (cluster, piece) = (self.cluster, sizing.even(width.max(1)));
        for part in &route.parts {
            let mut usable = &*part.nodes & &cluster.accepting;
            usable.difference_with(&route.window.closed);
            for hosts in cluster.hosts(sizing.rules, &piece, &usable) {
                let memory = hosts
                    .footprint
                    .memory
                    .filter(|_| !hosts.footprint.whole_node);
                let memory = if sizing.rules.memory_is_consumable {
                    memory
                } else {
                    Some(0)
                };
                let wanted = [
                    hosts.footprint.cpus,
                    memory.unwrap_or(u64::MAX),
                    piece.gpus(),
                ];
                let kind = &cluster.kinds[hosts.kind];
                let is_usable = |&rank: &usize| {
                    usable.contains(rank)
                        && hosts.footprint.cpus + route.window.reserved_cpus(rank) <= kind.cpus
                };
                let ranks = hosts.ranks.clone().filter(is_usable);
                let opening = |rank: usize| {
                    let (load, reserved) =
                        (&cluster.nodes[rank].load, route.window.reserved_cpus(rank));
                    let times = load.times(
                        &hosts.footprint,
                        cluster.kind_of(rank),
                        sizing.rules,
                        who,
                        reserved,
                    );
                    (
                        if times > 0 {
                            0
                        } else {
                            self.has_room_at(rank, wanted)
                        },
                        rank,
                    )
                };
                starts.extend(ranks.map(opening));
            }
        }
    }

    /// For a node that has no room now. If it lacks no resource, some rule holds until it is empty.
    fn has_room_at(&self, rank: usize, wanted: [u64; 3]) -> i64 {
        let (load, kind) = (&self.cluster.nodes[rank].load, self.cluster.kind_of(rank));
        let (mut time, mut free) = (0, [load.idle_cpus, load.free_memory, load.free_gpus(kind)]);
        let suffices = |free: [u64; 3]| {
            free.into_iter()
                .zip(wanted)
                .all(|(free, wanted)| free >= wanted)
        };
        let lacks_a_resource = !suffices(free);
        for &(end, freed) in &self.by_rank[rank] {
            if lacks_a_resource && suffices(free) {
                break;
            }
            free.iter_mut()
                .zip(freed)
                .for_each(|(free, freed)| *free += freed);
            time = end;
        }
        time
    }
}
