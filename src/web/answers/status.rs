//! The whole cluster.

use std::cmp::Reverse;

use serde::Serialize;

use super::capacity::{self, Bars, CapacityAnswer};
use super::failures::{self, FailedNode};
use super::reservations::{self, ReservationRow};
use super::waiting::Waiting;
use crate::analysis::answers::capacity::Capacities;
use crate::analysis::answers::causes::Causes;
use crate::analysis::answers::demand::Demand;
use crate::model::job::reason::Cause;
use crate::model::node::state::Health;
use crate::model::partition::Partition;
use crate::web::explain::spelling;
use crate::web::filter::Filter;
use crate::web::link::Link;
use crate::web::scene::Scene;

/// A part is `None` if its collector is off, or has failed.
#[derive(Debug, Serialize)]
pub struct Status {
    cluster: Option<String>,
    pub slurm_version: Option<String>,
    pub exporter_version: &'static str,
    pub node_count: Option<usize>,
    pub failed_nodes: Option<Vec<FailedNode>>,
    pub capacity: Option<CapacityAnswer>,
    /// The closed ones first, then those with the largest part of their nodes failed.
    partitions: Option<Vec<PartitionSummary>>,
    pub waiting: Option<Waiting>,
    pub reservations: Option<Vec<ReservationRow>>,
    pub collectors: Vec<CollectorAnswer>,
    as_of: i64,
    #[serde(skip)]
    pub nodes_in_maintenance: usize,
    /// One more than the page names, if there are that many.
    #[serde(skip)]
    pub some_never_starting: Vec<Link>,
}

#[derive(Debug, Serialize)]
pub struct PartitionSummary {
    pub name: Link,
    pub state: &'static str,
    pub node_count: Option<usize>,
    pub failed_node_count: Option<usize>,
    pub capacity: Option<CapacityAnswer>,
}

#[derive(Debug, Serialize)]
pub struct CollectorAnswer {
    pub name: &'static str,
    pub problem: Option<String>,
    pub last_success: Option<f64>,
}

pub fn answer(scene: &Scene<'_>) -> Status {
    let (view, status) = (&scene.view, &scene.page.status);
    let nodes = scene.nodes().ok();
    let capacities = scene
        .shows("capacity")
        .then(|| view.derived::<Capacities>())
        .flatten();
    let demand = scene
        .shows("blocked")
        .then(|| view.derived::<Demand>())
        .flatten();
    let collectors = status.collectors.iter().filter(|_| !status.is_standby());
    Status {
        cluster: scene.page.recollection.cluster_name.clone(),
        slurm_version: view.config().map(|config| config.version.clone()),
        exporter_version: env!("CARGO_PKG_VERSION"),
        node_count: nodes.map(|nodes| nodes.all.len()),
        failed_nodes: nodes.map(|nodes| failures::among(scene, nodes.all.iter())),
        capacity: (capacities.as_ref()).map(|all| {
            CapacityAnswer::new(
                &all.cluster,
                Bars::CpusAndGpus,
                capacity::has_models(&all.cluster),
            )
        }),
        partitions: (scene.partitions().ok())
            .map(|all| summaries(scene, all, capacities.as_deref())),
        waiting: demand
            .zip(view.jobs())
            .map(|(demand, jobs)| Waiting::new(scene, &demand.cluster, jobs, &Filter::JOBS)),
        reservations: reservations::list(scene, |_| true),
        nodes_in_maintenance: (nodes.iter().flat_map(|nodes| &nodes.all))
            .filter(|node| node.health() == Health::Maintenance)
            .count(),
        collectors: (collectors.map(|collector| CollectorAnswer {
            name: collector.name,
            problem: collector.problem.clone(),
            last_success: collector.last_success,
        }))
        .collect(),
        as_of: scene.clock.now,
        some_never_starting: some_never_starting(scene).unwrap_or_default(),
    }
}

fn some_never_starting(scene: &Scene<'_>) -> Option<Vec<Link>> {
    let (jobs, causes) = (scene.jobs().ok()?, scene.view.derived::<Causes>()?);
    let is_invalid = |&place: &usize| {
        scene.may_see(jobs, &jobs.all[place])
            && causes
                .of(jobs, place)
                .any(|part| part.cause == Cause::Invalid)
    };
    let first = (0..jobs.all.len()).filter(is_invalid).take(6);
    Some(
        first
            .map(|place| Link::job(&spelling(jobs, &jobs.all[place])))
            .collect(),
    )
}

fn summaries(
    scene: &Scene<'_>,
    partitions: &[Partition],
    capacities: Option<&Capacities>,
) -> Vec<PartitionSummary> {
    let nodes = scene.nodes().ok();
    let summary = |(index, partition): (usize, &Partition)| {
        let members = || nodes.map(|nodes| nodes.within(&partition.nodes));
        PartitionSummary {
            name: Link::partition(&partition.name),
            state: partition.state,
            node_count: members().map(Iterator::count),
            failed_node_count: members()
                .map(|members| members.filter(|node| node.is_failed()).count()),
            capacity: capacities.and_then(|all| {
                let has_models = capacity::has_models(&all.cluster);
                Some(CapacityAnswer::new(
                    all.partitions.get(index)?,
                    Bars::CpusAndGpus,
                    has_models,
                ))
            }),
        }
    };
    let mut summaries: Vec<_> = partitions.iter().enumerate().map(summary).collect();
    summaries.sort_by_key(|summary| (!summary.is_closed(), Reverse(summary.failed_per_million())));
    summaries
}

impl PartitionSummary {
    pub fn is_closed(&self) -> bool {
        self.state != "up"
    }

    pub fn members(&self) -> Filter {
        Filter::NODES.with("partition", &self.name.text)
    }

    pub fn failed(&self) -> usize {
        self.failed_node_count.unwrap_or(0)
    }

    fn failed_per_million(&self) -> usize {
        self.failed() * 1_000_000 / self.node_count.unwrap_or(0).max(1)
    }
}

impl Status {
    fn partitions_while(
        &self,
        holds: fn(&PartitionSummary) -> bool,
    ) -> (&[PartitionSummary], &[PartitionSummary]) {
        let all = self.partitions.as_deref().unwrap_or_default();
        all.split_at(all.partition_point(holds))
    }

    pub fn closed_partitions(&self) -> &[PartitionSummary] {
        self.partitions_while(PartitionSummary::is_closed).0
    }

    /// Those that are closed or have a failed node, and the rest.
    pub fn partitions_by_health(&self) -> (&[PartitionSummary], &[PartitionSummary]) {
        self.partitions_while(|partition| partition.is_closed() || partition.failed() > 0)
    }

    pub fn failed(&self) -> &[FailedNode] {
        self.failed_nodes.as_deref().unwrap_or_default()
    }

    pub fn never_starting(&self) -> Option<&Link> {
        Some(&self.waiting.as_ref()?.of_cause(Cause::Invalid)?.link)
    }

    /// Any that has begun, and the next that has not.
    pub fn maintenance(&self) -> Vec<&ReservationRow> {
        let all = self.reservations.iter().flatten();
        let mut rows: Vec<_> = all.filter(|row| row.maintenance).collect();
        rows.truncate(rows.partition_point(|row| row.has_begun) + 1);
        rows
    }
}
