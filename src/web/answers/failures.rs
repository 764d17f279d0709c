//! Failed nodes, and their groups.

use std::cmp::Reverse;

use foldhash::HashMap;
use serde::Serialize;

use super::present;
use crate::model::node::Node;
use crate::publish::Onset;
use crate::web::explain::{Clock, host_ranges, words};
use crate::web::filter::Filter;
use crate::web::link::Link;
use crate::web::scene::Scene;

#[derive(Debug, Serialize)]
pub struct FailedNode {
    name: String,
    state: String,
    reason: Option<String>,
    since: Option<i64>,
    /// If not, it had failed by `since`, when the exporter began to watch.
    since_is_exact: bool,
}

/// Nodes that failed for one reason.
pub struct FailureGroup {
    pub hosts: Link,
    /// `None` for one node.
    pub count: Option<Link>,
    /// Empty where they differ.
    pub state: String,
    pub reason: String,
    /// That of the newest.
    pub age: String,
}

/// Slurm's reason, or else what is wrong with it.
pub fn reason(node: &Node) -> Option<String> {
    let silent = node.is_failed() && node.state.not_responding;
    present(&node.full_reason).or(silent.then(|| "Not responding".to_owned()))
}

/// When its reason was set, or else when we saw it fail.
pub fn onset(scene: &Scene<'_>, node: &Node) -> Option<Onset> {
    let recorded = node.reason_time.map(|time| Onset {
        time,
        is_exact: true,
    });
    recorded.or_else(|| {
        scene
            .page
            .recollection
            .undated_failures
            .get(&node.name)
            .copied()
    })
}

pub fn among<'a>(scene: &Scene<'_>, nodes: impl Iterator<Item = &'a Node>) -> Vec<FailedNode> {
    let describe = |node: &Node| {
        let onset = onset(scene, node);
        FailedNode {
            name: node.name.clone(),
            state: node.state.name.clone(),
            reason: reason(node),
            since: onset.map(|onset| onset.time),
            since_is_exact: onset.is_some_and(|onset| onset.is_exact),
        }
    };
    let mut failed: Vec<_> = nodes
        .filter(|node| node.is_failed())
        .map(describe)
        .collect();
    failed.sort_by_key(|node| Reverse(node.since));
    failed
}

impl FailureGroup {
    /// The largest first, but the newest failure is never below the third row. `nodes` are newest
    /// first, and are all the failed ones that `filter` selects.
    pub fn all(nodes: &[FailedNode], filter: &Filter, clock: &Clock) -> Vec<Self> {
        let mut places = HashMap::default();
        let mut groups: Vec<(usize, Vec<&FailedNode>)> = Vec::new();
        for node in nodes {
            let reason = node.reason.as_deref().unwrap_or_default().trim();
            let place = *places.entry(reason).or_insert(groups.len());
            if place == groups.len() {
                groups.push((place, Vec::new()));
            }
            groups[place].1.push(node);
        }
        groups.sort_by_key(|(_, members)| Reverse(members.len()));
        if let Some(newest @ 3..) = groups.iter().position(|(place, _)| *place == 0) {
            groups[2..=newest].rotate_right(1);
        }
        (groups
            .iter()
            .map(|(_, members)| Self::new(members, filter, clock)))
        .collect()
    }

    fn new(members: &[&FailedNode], filter: &Filter, clock: &Clock) -> Self {
        let (newest, oldest) = (members[0], members[members.len() - 1]);
        let reason = newest.reason.as_deref().unwrap_or_default().trim();
        let hosts = Link::nodes(&host_ranges(members.iter().map(|node| node.name.as_str())));
        let selected = match reason {
            "" => filter.with("q", &hosts.text),
            _ => filter.with("health", "failed").with("reason", reason),
        };
        let is_uniform = members.iter().all(|node| node.state == newest.state);
        let age = newest.age(clock);
        Self {
            hosts: hosts.shortened(),
            count: (members.len() > 1)
                .then(|| selected.link(words::count(members.len() as u64, "node"))),
            state: if is_uniform {
                newest.state.clone()
            } else {
                String::new()
            },
            reason: reason.to_owned(),
            age: if age == oldest.age(clock) {
                age
            } else {
                format!("last {age}")
            },
        }
    }
}

impl FailedNode {
    fn age(&self, clock: &Clock) -> String {
        match self.since.map(|since| words::duration(clock.now - since)) {
            Some(age) if self.since_is_exact => format!("{age} ago"),
            Some(age) => format!("over {age} ago"),
            None => String::new(),
        }
    }
}
