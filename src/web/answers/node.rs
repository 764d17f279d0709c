//! One node.

use serde::Serialize;

use super::capacity::{Bars, CapacityAnswer};
use super::job_list::JobList;
use super::reservations::{self, ReservationRow};
use super::{failures, present};
use crate::analysis::answers::capacity::Capacities;
use crate::model::node::state::Health;
use crate::model::node::{Node, Nodes};
use crate::model::privacy::PrivateData;
use crate::web::explain::words;
use crate::web::filter::Filter;
use crate::web::link::Link;
use crate::web::scene::{Refusal, Scene};

#[derive(Debug, Serialize)]
pub struct NodeAnswer {
    pub name: String,
    pub state: String,
    health: &'static str,
    pub reason: Option<String>,
    /// Who set the reason.
    pub reason_user: Option<String>,
    pub since: Option<i64>,
    pub since_is_exact: bool,
    pub partitions: Option<Vec<Link>>,
    pub node_class: String,
    pub features: Vec<String>,
    pub version: Option<String>,
    pub boot_time: Option<i64>,
    pub capacity: Option<CapacityAnswer>,
    pub jobs: Option<JobList>,
    pub reservations: Option<Vec<ReservationRow>>,
    as_of: i64,
    #[serde(skip)]
    pub tone: &'static str,
    #[serde(skip)]
    pub verdict: &'static str,
}

pub fn answer(scene: &Scene<'_>, name: &str) -> Result<NodeAnswer, Refusal> {
    let nodes = scene.nodes()?;
    let index = (nodes.all.iter().position(|node| node.name == name)).ok_or_else(|| {
        Refusal::NotFound(format!("Slurm shows no node “{}”.", words::quoted(name)))
    })?;
    let node = &nodes.all[index];
    let (hardware, onset) = (nodes.hardware(node), failures::onset(scene, node));
    let (tone, verdict) = verdict(node);
    let has_models = (nodes.usage(node)).any(|(id, ..)| !nodes.resources[id].model.is_empty());
    Ok(NodeAnswer {
        name: node.name.clone(),
        state: node.state.name.clone(),
        health: node.health().label(),
        reason: failures::reason(node),
        reason_user: (node.reason_uid.filter(|_| !scene.hides(PrivateData::USERS)))
            .map(|uid| scene.view.users().label(uid)),
        since: onset.map(|onset| onset.time),
        since_is_exact: onset.is_some_and(|onset| onset.is_exact),
        partitions: partitions(scene, nodes, index),
        node_class: nodes.classes[hardware.class].clone(),
        features: hardware.features.clone(),
        version: present(&node.version),
        boot_time: node.boot_time,
        capacity: (scene.view.derived::<Capacities>()).map(|all| {
            CapacityAnswer::new(&all.of_node(nodes, index), Bars::AllButNodes, has_models)
        }),
        jobs: scene.unless_private(|| JobList::new(scene, &Filter::JOBS.with("node", name)).ok()),
        reservations: reservations::list(scene, |reservation| {
            nodes
                .indexes(&reservation.nodes)
                .any(|member| member == index)
        }),
        as_of: scene.clock.now,
        tone,
        verdict,
    })
}

/// The class that colours its state, and what that state means.
pub fn verdict(node: &Node) -> (&'static str, &'static str) {
    match node.health() {
        Health::Failed if node.state.is_draining() => (
            "bad",
            "It takes no new jobs, and lets the running ones finish.",
        ),
        Health::Failed => ("bad", "It is out of service."),
        Health::Maintenance => (
            "warn",
            "It is in maintenance, or waits for a planned reboot.",
        ),
        Health::PoweredDown => ("plain", "It is powered down, or on its way down or up."),
        Health::Active => ("good", "It is in service."),
    }
}

fn partitions(scene: &Scene<'_>, nodes: &Nodes, index: usize) -> Option<Vec<Link>> {
    scene.allow(PrivateData::PARTITIONS).ok()?;
    let all = scene.view.partitions()?.iter();
    let own = all.filter(|partition| {
        nodes
            .indexes(&partition.nodes)
            .any(|member| member == index)
    });
    Some(
        own.map(|partition| Link::partition(&partition.name).when(scene.shows("partition")))
            .collect(),
    )
}
