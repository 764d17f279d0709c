//! Each node: its identity, state, resources and load.

use std::collections::BTreeMap;

use crate::analysis::view::View;
use crate::exposition::{Family, Value, Writer};
use crate::metrics::{Collector, per_node, true_or_false};
use crate::model::node::Nodes;
use crate::model::resource::Resource;
use crate::model::snapshot::Source;

pub const COLLECTOR: Collector = Collector {
    name: "node",
    about: "Each node's state, resources and load",
    sources: &[Source::Nodes, Source::Partitions],
    families: &[
        &INFO,
        &PARTITION,
        &CAPACITY,
        &ALLOCATED,
        &LOAD,
        &OS_MEMORY_FREE,
        &REASON_TIME,
        &BOOT_TIME,
        &POWER,
        &VERSIONS,
    ],
    gauges,
    ..Collector::EMPTY
};

const INFO: Family<25> = Family {
    name: "slurm_node_info",
    help: "A node and its state; always 1. `state` is what sinfo prints, which hides flags: alert on the `state_is_` labels.",
    labels: [
        ("node_name", "g01"),
        ("state", "draining"),
        ("node_class", "64c-500g-8xa100"),
        ("state_base", "MIXED"),
        ("state_is_drain", "true"),
        ("state_is_maintenance", "false"),
        ("state_is_reserved", "false"),
        ("state_is_completing", ""),
        ("state_is_fail", ""),
        ("state_is_planned", ""),
        ("state_is_not_responding", ""),
        ("state_is_invalid", ""),
        ("state_is_cloud", ""),
        ("state_is_power_down", ""),
        ("state_is_power_drain", ""),
        ("state_is_powered_down", ""),
        ("state_is_powering_down", ""),
        ("state_is_powering_up", ""),
        ("state_is_power_up", ""),
        ("is_unavailable", ""),
        ("reservation_name", ""),
        ("reason", "ECC errors"),
        ("comment", ""),
        ("address", "g01"),
        ("instance_id", ""),
    ],
    query: r#"count by (reason) (slurm_node_info{is_unavailable="true"})"#,
    incidental_label: Some("reservation_name"),
    ..Family::GAUGE
};

const PARTITION: Family<2> = Family {
    name: "slurm_node_partition",
    help: "A node belongs to a partition; always 1.",
    labels: [("node_name", "g01"), ("partition", "gpu")],
    query: r#"slurm_node_load1 and on (node_name) slurm_node_partition{partition="gpu"}"#,
    ..Family::GAUGE
};

const CAPACITY: Family<3> = Family {
    name: "slurm_node_resource_capacity",
    help: "What a node can give to jobs. Specialised cores and memory are left out.",
    labels: [("node_name", "g01"), ("resource", "gpu"), ("model", "a100")],
    example: "8",
    query: r#"sum by (model) (slurm_node_resource_capacity{resource="gpu"})"#,
    ..Family::GAUGE
};

const ALLOCATED: Family<3> = Family {
    name: "slurm_node_resource_allocated",
    help: "What jobs hold on a node.",
    example: "6",
    query: "slurm_node_resource_allocated / slurm_node_resource_capacity",
    ..CAPACITY
};

const LOAD: Family<1> = Family {
    name: "slurm_node_load1",
    help: "The load average that slurmd last reported; absent if it has not.",
    labels: [("node_name", "g01")],
    example: "47.2",
    query: r#"slurm_node_load1 > on (node_name) 1.5 * slurm_node_resource_capacity{resource="cpu"}"#,
    ..Family::GAUGE
};

const OS_MEMORY_FREE: Family<1> = Family {
    name: "slurm_node_os_memory_free_bytes",
    help: "The free memory that slurmd last reported; absent if it has not. Not what Slurm can allocate.",
    example: "137438953472",
    query: "bottomk(10, slurm_node_os_memory_free_bytes)",
    ..LOAD
};

const REASON_TIME: Family<1> = Family {
    name: "slurm_node_reason_timestamp_seconds",
    help: "When the node's current reason was set; absent without a reason.",
    example: "1767225600",
    query: "time() - slurm_node_reason_timestamp_seconds > 7 * 86400",
    ..LOAD
};

const BOOT_TIME: Family<1> = Family {
    name: "slurm_node_boot_timestamp_seconds",
    help: "When the node booted; absent if its slurmd has not registered.",
    query: "time() - slurm_node_boot_timestamp_seconds < 3600",
    ..REASON_TIME
};

const POWER: Family<1> = Family {
    name: "slurm_node_power_watts",
    help: "The power that the node last reported; absent without an AcctGatherEnergyType, and while the node is asleep or does not respond.",
    example: "2350",
    query: "sum(slurm_node_power_watts) / 1000",
    ..LOAD
};

const VERSIONS: Family<1> = Family {
    name: "slurm_cluster_node_version_nodes",
    help: "Nodes by the version of their slurmd. A node that has not registered is in none.",
    labels: [("version", "24.11.5")],
    example: "412",
    query: "count(slurm_cluster_node_version_nodes) > 1",
    ..Family::GAUGE
};

fn gauges(view: &View<'_>, out: &mut Writer) {
    let Some(nodes) = view.nodes() else { return };
    info(nodes, out);

    let mut series = out.family(&PARTITION);
    for partition in view.partitions().unwrap_or_default() {
        for node in nodes.within(&partition.nodes) {
            series.sample(&[&node.name, &partition.name], true);
        }
    }

    for (family, allocated) in [(&CAPACITY, false), (&ALLOCATED, true)] {
        let mut series = out.family(family);
        for node in &nodes.all {
            for (id, capacity, held) in nodes.usage(node) {
                let resource = &nodes.resources[id];
                if let Some(amount) = if allocated { held } else { Some(capacity) } {
                    series.sample(
                        &[&node.name, &resource.name, &resource.model],
                        Value::amount(resource, amount),
                    );
                }
            }
        }
    }

    per_node(out, &LOAD, nodes, |node| node.load);
    per_node(out, &OS_MEMORY_FREE, nodes, |node| {
        Some(Value::amount(&Resource::MEMORY, node.os_free_memory?))
    });
    per_node(out, &REASON_TIME, nodes, |node| node.reason_time);
    per_node(out, &BOOT_TIME, nodes, |node| node.boot_time);
    per_node(out, &POWER, nodes, |node| {
        // The controller keeps the last figure of a node that has stopped reporting.
        let reports = !node.state.not_responding && !node.state.is_asleep();
        node.watts.filter(|_| reports)
    });
    versions(nodes, out);
}

fn versions(nodes: &Nodes, out: &mut Writer) {
    let mut counts = BTreeMap::<&str, u64>::new();
    for node in nodes.all.iter().filter(|node| !node.version.is_empty()) {
        *counts.entry(&node.version).or_default() += 1;
    }
    let mut series = out.family(&VERSIONS);
    for (version, count) in counts {
        series.sample(&[version], count);
    }
}

fn info(nodes: &Nodes, out: &mut Writer) {
    // The two spellings of a flag are those that existing dashboards select on.
    let true_or_empty = |flag| if flag { "true" } else { "" };
    let mut series = out.family(&INFO);
    for node in &nodes.all {
        let state = &node.state;
        let labels = [
            &node.name,
            &state.name,
            &nodes.classes[nodes.hardware(node).class],
            state.base.label(),
            true_or_false(state.drain),
            true_or_false(state.maintenance),
            true_or_false(state.reserved),
            true_or_empty(state.completing),
            true_or_empty(state.fail),
            true_or_empty(state.planned),
            true_or_empty(state.not_responding),
            true_or_empty(state.invalid),
            true_or_empty(state.cloud),
            true_or_empty(state.power_down),
            true_or_empty(state.power_drain),
            true_or_empty(state.powered_down),
            true_or_empty(state.powering_down),
            true_or_empty(state.powering_up),
            true_or_empty(state.power_up),
            true_or_empty(state.is_unavailable()),
            &node.reservation,
            &node.reason,
            &node.comment,
            &node.address,
            &node.instance_id,
        ];
        series.sample(&labels, true);
    }
}
