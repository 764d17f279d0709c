//! What each waiting task asks for, where that depends on the nodes that could run it.

use foldhash::HashMap;

use crate::analysis::fit::{Cluster, Route, Router, Sizing};
use crate::analysis::view::{Derived, View};
use crate::model::job::shape::{self, Needs, Shape};
use crate::model::job::table::Jobs;
use crate::model::job::{Job, Sharing};
use crate::model::resource::ResourceId;

type Totals = Vec<(ResourceId, u64)>;

/// Only the requests whose totals differ from those of their shape.
#[derive(Default)]
pub struct PendingAmounts(HashMap<(u32, u32, Sharing), Option<Totals>>);

fn key(job: &Job) -> (u32, u32, Sharing) {
    (job.links.shape, job.links.partitions, job.sharing)
}

impl Derived for PendingAmounts {
    fn derive(view: &View<'_>) -> Option<Self> {
        let jobs = view.jobs()?;
        let depends: Vec<bool> = jobs
            .shapes
            .iter()
            .map(|shape| depends_on_nodes(shape))
            .collect();
        let mut amounts = Self::default();
        let cluster = depends
            .contains(&true)
            .then(|| view.derived::<Cluster>())
            .flatten();
        let Some(cluster) = cluster else {
            return Some(amounts);
        };
        let Some(mut router) = Router::ignoring_limits(view, &cluster) else {
            return Some(amounts);
        };
        for job in jobs
            .all
            .iter()
            .filter(|job| depends[job.links.shape as usize] && job.is_waiting())
        {
            amounts
                .0
                .entry(key(job))
                .or_insert_with(|| totals(jobs, job, &cluster, &router.routes(job)));
        }
        amounts.0.retain(|_, totals| totals.is_some());
        Some(amounts)
    }
}

impl PendingAmounts {
    /// The least that one task of a waiting job will hold.
    pub fn of<'a>(&'a self, jobs: &'a Jobs, job: &Job) -> &'a [(ResourceId, u64)] {
        let own = self.0.get(&key(job)).and_then(Option::as_deref);
        own.unwrap_or(&jobs.shape(job).amounts)
    }
}

fn depends_on_nodes(shape: &Shape) -> bool {
    let depends = |needs: &Needs| needs.takes_all_memory() || needs.max_nodes > needs.nodes;
    shape.needs.as_deref().is_some_and(depends)
}

fn totals(jobs: &Jobs, job: &Job, cluster: &Cluster, routes: &[Route]) -> Option<Totals> {
    let shape = jobs.shape(job);
    let needs = shape.needs.as_deref()?;
    if routes
        .iter()
        .any(|route| cluster.partitions[route.partition].hides_nodes)
    {
        return None;
    }
    let sized = || {
        routes
            .iter()
            .filter_map(|route| Some((route, route.sizing(cluster, jobs, job)?)))
    };
    let nodes = sized()
        .filter_map(|(route, sizing)| fewest_nodes(route, &sizing))
        .min()?;
    let mut totals = shape::raised(&shape.amounts, &needs.totals(nodes, &jobs.resources));
    if needs.takes_all_memory() {
        // Slurm's figure is the memory of the partition's first node, which the job may never get.
        let each = sized()
            .filter_map(|(route, sizing)| least_memory(route, &sizing))
            .min()?;
        totals.retain(|&(id, _)| id != ResourceId::MEMORY);
        totals = shape::raised(&totals, &[(ResourceId::MEMORY, each.saturating_mul(nodes))]);
    }
    (totals != shape.amounts).then_some(totals)
}

fn fewest_nodes(route: &Route, sizing: &Sizing<'_>) -> Option<u64> {
    route
        .parts
        .iter()
        .map(|part| sizing.fewest_nodes_like(part, &part.models))
        .sum()
}

fn least_memory(route: &Route, sizing: &Sizing<'_>) -> Option<u64> {
    let (cluster, least) = (sizing.cluster, sizing.least());
    let smallest = route.parts.iter().flat_map(|part| {
        let hosts = cluster.hosts(sizing.rules, &least, &part.nodes);
        hosts.filter_map(|mut hosts| hosts.ranks.rfind(|&rank| part.nodes.contains(rank)))
    });
    smallest.map(|rank| cluster.nodes[rank].load.memory).min()
}
