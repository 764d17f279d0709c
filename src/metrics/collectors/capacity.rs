//! What the hardware is doing, and how much of the idle part can be used.

use std::collections::BTreeMap;

use crate::analysis::answers::capacity::{Capacities, Capacity, CapacityState};
use crate::analysis::view::View;
use crate::exposition::{Family, Scope, Value, Writer};
use crate::metrics::{CLUSTER_AND_PARTITION, Collector, node_groups};
use crate::model::node::state::Health;
use crate::model::node::{Node, Nodes};
use crate::model::snapshot::Source;

pub const COLLECTOR: Collector = Collector {
    name: "capacity",
    about: "Resources by what they are doing, and nodes by how full they are",
    sources: &[Source::Nodes, Source::Partitions],
    optional_sources: &[
        Source::Jobs,
        Source::Reservations,
        Source::Accounting,
        Source::Topology,
    ],
    families: &[&CAPACITY, &USAGE],
    gauges,
    ..Collector::EMPTY
};

const CAPACITY: Family<3> = Family {
    name: "slurm_SCOPE_capacity",
    scopes: &[Scope::Cluster, Scope::Partition, Scope::NodeClass],
    help: "Resources that are allocated, available to an ordinary user's job now, stranded (free, but no job can be given them), reserved, powered_down or unavailable. The states sum to the capacity.",
    labels: [
        ("resource", "gpu"),
        ("model", "a100"),
        ("state", "stranded"),
    ],
    example: "6",
    query: r#"sum by (model) (slurm_cluster_capacity{resource="gpu",state="available"})"#,
    ..Family::GAUGE
};

const USAGE: Family<2> = Family {
    name: "slurm_SCOPE_node_usage",
    scopes: CLUSTER_AND_PARTITION,
    help: "Active nodes by the share of a resource that jobs hold, in ranges of 10%.",
    labels: [("resource", "cpu"), ("range", "(90%,100%]")],
    example: "40",
    query: r#"slurm_cluster_node_usage{resource="gpu"}"#,
    ..Family::GAUGE
};

const RANGES: [&str; 10] = [
    "[0,10%]",
    "(10%,20%]",
    "(20%,30%]",
    "(30%,40%]",
    "(40%,50%]",
    "(50%,60%]",
    "(60%,70%]",
    "(70%,80%]",
    "(80%,90%]",
    "(90%,100%]",
];

fn gauges(view: &View<'_>, out: &mut Writer) {
    let (Some(nodes), Some(capacities)) = (view.nodes(), view.derived::<Capacities>()) else {
        return;
    };
    let partitions = view.partitions().unwrap_or_default().iter();
    let partitions = partitions.map(|partition| partition.name.as_str());
    let classes = nodes.classes.iter().map(String::as_str);
    by_state(out, Scope::Cluster, [("", &capacities.cluster)]);
    by_state(
        out,
        Scope::Partition,
        partitions.zip(&capacities.partitions),
    );
    by_state(out, Scope::NodeClass, classes.zip(&capacities.classes));

    for &scope in USAGE.scopes {
        let mut series = out.scoped(&USAGE, scope);
        for (name, members) in node_groups(view, nodes, scope) {
            for (resource, counts) in usage(&members, nodes) {
                for (range, count) in RANGES.iter().zip(counts) {
                    series.sample_of(name, &[resource, range], count);
                }
            }
        }
    }
}

fn by_state<'a>(
    out: &mut Writer,
    scope: Scope,
    owners: impl IntoIterator<Item = (&'a str, &'a Capacity)>,
) {
    let mut series = out.scoped(&CAPACITY, scope);
    for (name, capacity) in owners {
        for (resource, amounts) in capacity {
            for (state, &amount) in CapacityState::LABELS.iter().zip(amounts) {
                series.sample_of(
                    name,
                    &[&resource.name, &resource.model, state],
                    Value::amount(resource, amount),
                );
            }
        }
    }
}

/// For each resource, all models together, the number of nodes in each of [`RANGES`].
fn usage<'a>(members: &[&'a Node], nodes: &'a Nodes) -> BTreeMap<&'a str, [u64; 10]> {
    let mut counts = BTreeMap::from([("cpu", [0; 10]), ("memory", [0; 10])]);
    for node in members {
        let active = node.health() == Health::Active;
        // A node's models of one GRES lie side by side.
        let mut resources = nodes
            .usage(node)
            .map(|(id, capacity, held)| (&*nodes.resources[id].name, capacity, held))
            .peekable();
        while let Some((name, mut capacity, mut held)) = resources.next() {
            while let Some((_, more_capacity, more_held)) =
                resources.next_if(|(next, ..)| *next == name)
            {
                capacity = capacity.saturating_add(more_capacity);
                held = held
                    .zip(more_held)
                    .map(|(held, more)| held.saturating_add(more));
            }
            let counts = counts.entry(name).or_default();
            if let Some(held) = held.filter(|_| active && capacity > 0) {
                counts[held.saturating_mul(10).div_ceil(capacity).clamp(1, 10) as usize - 1] += 1;
            }
        }
    }
    counts
}
