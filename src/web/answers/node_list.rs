//! The one node list, which `/nodes` and the search show.

use foldhash::HashSet;
use serde::Serialize;

use super::{failures, node};
use crate::model::node::state::Health;
use crate::model::node::{Node, Nodes};
use crate::model::parse::hostlist;
use crate::web::filter::{Filter, Needle, Paging};
use crate::web::link::Link;
use crate::web::scene::{Refusal, Scene};

#[derive(Debug, Default, Serialize)]
pub struct NodeList {
    /// On all pages.
    pub count: usize,
    pub listed: Vec<NodeRow>,
    next: Option<usize>,
    #[serde(skip)]
    pub paging: Paging,
}

#[derive(Debug, Serialize)]
pub struct NodeRow {
    pub name: Link,
    pub state: String,
    health: &'static str,
    pub reason: Option<String>,
    pub node_class: String,
    #[serde(skip)]
    pub tone: &'static str,
}

impl NodeList {
    pub fn new(scene: &Scene<'_>, filter: &Filter) -> Result<Self, Refusal> {
        let nodes = scene.nodes()?;
        let mut members = match filter.values("partition") {
            Some(names) => of_partitions(scene, nodes, &names)?,
            None => nodes.all.iter().collect(),
        };
        if let Some(healths) = filter.choices("health", Health::LABELS)? {
            members.retain(|node| healths.contains(&node.health().label()));
        }
        if let Some(reason) = filter.get("reason") {
            members.retain(|node| failures::reason(node).is_some_and(|own| own.trim() == reason));
        }
        if let Some(text) = filter.get("q") {
            keep_matching(&mut members, nodes, text);
        }
        let paging = filter.paging(members.len());
        let row = |node: &&Node| NodeRow {
            name: Link::node(&node.name),
            state: node.state.name.clone(),
            health: node.health().label(),
            reason: failures::reason(node),
            node_class: nodes.classes[nodes.hardware(node).class].clone(),
            tone: node::verdict(node).0,
        };
        Ok(Self {
            count: members.len(),
            listed: members[paging.rows.clone()].iter().map(row).collect(),
            next: paging.next_number,
            paging,
        })
    }
}

fn of_partitions<'a>(
    scene: &Scene<'_>,
    nodes: &'a Nodes,
    names: &[&str],
) -> Result<Vec<&'a Node>, Refusal> {
    let named =
        (scene.partitions()?.iter()).filter(|partition| names.contains(&partition.name.as_str()));
    let mut indexes: Vec<usize> = named
        .flat_map(|partition| nodes.indexes(&partition.nodes))
        .collect();
    indexes.sort_unstable();
    indexes.dedup();
    Ok(indexes.into_iter().map(|index| &nodes.all[index]).collect())
}

/// A host list, part of a name or a reason, or a whole state, health, class, feature or GPU model.
fn keep_matching(members: &mut Vec<&Node>, nodes: &Nodes, text: &str) {
    let needle = Needle::new(text);
    let hosts: HashSet<String> = hostlist::expand(&text.replace(", ", ","))
        .into_iter()
        .flatten()
        .collect();
    let kinds: Vec<bool> = (nodes.hardware.iter())
        .map(|hardware| {
            needle.is(&nodes.classes[hardware.class])
                || hardware.features.iter().any(|feature| needle.is(feature))
                || (hardware.capacity.iter()).any(|&(id, _)| needle.is(&nodes.resources[id].model))
        })
        .collect();
    members.retain(|node| {
        let words = [&node.state.name, node.state.status(), node.health().label()];
        hosts.contains(&node.name)
            || kinds[node.hardware]
            || needle.is_in(&node.name)
            || words.into_iter().any(|word| needle.is(word))
            || (node.state.drain && needle.is("drain"))
            || failures::reason(node).is_some_and(|reason| needle.is_in(&reason))
    });
}
