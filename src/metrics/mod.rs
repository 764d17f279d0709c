//! From the cluster to metric families: the collectors, and the profiles of other exporters.

#[cfg(test)]
mod catalogue;
mod collectors;
pub mod compat;
pub mod exporter;
#[cfg(test)]
pub mod golden;

pub use collectors::COLLECTORS;

use crate::analysis::view::View;
use crate::exposition::{Declares, Family, Scope, Value, Writer};
use crate::ledger::Ledger;
use crate::model::node::{Node, Nodes};
use crate::model::resource::Resource;
use crate::model::snapshot::Source;

pub struct Collector {
    pub name: &'static str,
    pub about: &'static str,
    pub on_by_default: bool,
    /// What is loaded for it, besides the configuration. It succeeds only if all of these are.
    pub sources: &'static [Source],
    /// What is loaded for it too, but what it can do without.
    pub optional_sources: &'static [Source],
    /// If it has one, it is served at `/metrics/ROUTE` and nowhere else.
    pub route: Option<&'static str>,
    /// Whether it needs the jobs within the job limit, with their text.
    pub lists_jobs: bool,
    #[cfg_attr(not(test), allow(dead_code, reason = "for the catalogue"))]
    pub families: &'static [&'static dyn Declares],
    /// Writes what is so now, and leaves out whatever depends on a source that is missing.
    pub gauges: fn(&View<'_>, &mut Writer),
    /// Writes the gauges that need the ledger's memory. They too leave the page in an outage.
    pub remembered: fn(&Ledger, &View<'_>, &mut Writer),
    /// Writes what has added up. This stays on the page through an outage.
    pub counters: fn(&Ledger, &View<'_>, &mut Writer),
}

impl Collector {
    pub const EMPTY: Self = Self {
        name: "",
        about: "",
        on_by_default: true,
        sources: &[],
        optional_sources: &[],
        route: None,
        lists_jobs: false,
        families: &[],
        gauges: |_, _| {},
        remembered: |_, _, _| {},
        counters: |_, _, _| {},
    };

    pub fn wants(&self, source: Source) -> bool {
        self.sources.contains(&source) || self.optional_sources.contains(&source)
    }
}

const CLUSTER_AND_PARTITION: &[Scope] = &[Scope::Cluster, Scope::Partition];

/// The nodes of the cluster, of each partition or of each class, with the name of each group.
fn node_groups<'a>(
    view: &View<'a>,
    nodes: &'a Nodes,
    scope: Scope,
) -> Vec<(&'a str, Vec<&'a Node>)> {
    match scope {
        Scope::Partition => (view.partitions().unwrap_or_default().iter())
            .map(|partition| {
                (
                    partition.name.as_str(),
                    nodes.within(&partition.nodes).collect(),
                )
            })
            .collect(),
        Scope::NodeClass => {
            let mut classes: Vec<_> = nodes
                .classes
                .iter()
                .map(|name| (name.as_str(), Vec::new()))
                .collect();
            nodes
                .all
                .iter()
                .for_each(|node| classes[nodes.hardware(node).class].1.push(node));
            classes
        }
        _ => vec![("", nodes.all.iter().collect())],
    }
}

impl Value {
    /// An amount of `resource` in base units.
    pub fn amount(resource: &Resource, amount: u64) -> Self {
        let unit = resource.unit();
        amount
            .checked_mul(unit)
            .map_or(Self::Float(amount as f64 * unit as f64), Self::Integer)
    }
}

fn true_or_false(flag: bool) -> &'static str {
    if flag { "true" } else { "false" }
}

/// Fills a family whose only label is the node's name.
fn per_node<V: Into<Value>>(
    out: &mut Writer,
    family: &Family<1>,
    nodes: &Nodes,
    value: impl Fn(&Node) -> Option<V>,
) {
    let mut series = out.family(family);
    for node in &nodes.all {
        if let Some(value) = value(node) {
            series.sample(&[&node.name], value);
        }
    }
}
