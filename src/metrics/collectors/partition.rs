//! Partitions, and the number of nodes in each state.

use std::collections::BTreeMap;

use crate::analysis::rules::access::Lists;
use crate::analysis::view::View;
use crate::exposition::{Family, Scope, Writer};
use crate::metrics::{CLUSTER_AND_PARTITION, Collector, node_groups, true_or_false};
use crate::model::node::state::{Health, NodeState, STATUSES};
use crate::model::snapshot::Source;

pub const COLLECTOR: Collector = Collector {
    name: "partition",
    about: "Partitions, and the nodes of the cluster and of each partition by state and health",
    sources: &[Source::Nodes, Source::Partitions],
    families: &[&INFO, &RESTRICTED, &STATE_COUNT, &STATUS, &HEALTH],
    gauges,
    ..Collector::EMPTY
};

const INFO: Family<4> = Family {
    name: "slurm_partition_info",
    help: "A partition; always 1. `state` is up, down, drain or inactive.",
    labels: [
        ("partition", "gpu"),
        ("state", "up"),
        ("default", "false"),
        ("hidden", "false"),
    ],
    query: r#"slurm_partition_info{state!="up"}"#,
    ..Family::GAUGE
};

const RESTRICTED: Family<2> = Family {
    name: "slurm_partition_restricted",
    help: "1 for each kind of list by which Slurm decides who may enter the partition: accounts, groups or qos.",
    labels: [("partition", "physics"), ("by", "accounts")],
    query: "count by (partition) (slurm_partition_restricted)",
    ..Family::GAUGE
};

const STATE_COUNT: Family<2> = Family {
    name: "slurm_partition_state_node_count",
    help: "Nodes by state exactly as sinfo lists them, so `drained*` and `drained` are apart. Only states that occur.",
    labels: [("partition", "gpu"), ("state", "drained*")],
    example: "10",
    query: r#"slurm_partition_state_node_count{state=~".*[*]"}"#,
    ..Family::GAUGE
};

const STATUS: Family<1> = Family {
    name: "slurm_SCOPE_node_status",
    scopes: CLUSTER_AND_PARTITION,
    help: "Nodes by sinfo's state without its suffix, so `drained` includes `drained*`. Sums to the SCOPE's nodes.",
    labels: [("state", "drained")],
    example: "12",
    query: "slurm_partition_node_status > 0",
    ..Family::GAUGE
};

const HEALTH: Family<1> = Family {
    name: "slurm_SCOPE_node_health",
    help: "Nodes that are active, failed (down, drained, failing, invalid or not responding), in maintenance (or rebooting), or powered_down.",
    labels: [("health", "failed")],
    query: r#"sum(slurm_cluster_node_health{health="failed"}) / sum(slurm_cluster_node_health)"#,
    ..STATUS
};

fn gauges(view: &View<'_>, out: &mut Writer) {
    let mut series = out.family(&INFO);
    for partition in view.partitions().unwrap_or_default() {
        let labels = [
            &partition.name,
            partition.state,
            true_or_false(partition.default),
            true_or_false(partition.hidden),
        ];
        series.sample(&labels, true);
    }

    let mut series = out.family(&RESTRICTED);
    for partition in view.partitions().unwrap_or_default() {
        let lists = view
            .config()
            .map(|config| Lists::new(view, config, None, &partition.access));
        for (by, _) in lists
            .iter()
            .flat_map(Lists::enforced)
            .filter(|(_, is_enforced)| *is_enforced)
        {
            series.sample(&[&partition.name, by], true);
        }
    }

    let Some(nodes) = view.nodes() else { return };
    for &scope in CLUSTER_AND_PARTITION {
        let census: Vec<_> = (node_groups(view, nodes, scope).into_iter())
            .map(|(name, members)| {
                let mut states: BTreeMap<&str, (&NodeState, u64)> = BTreeMap::new();
                let mut health = [0_u64; Health::LABELS.len()];
                for node in members {
                    states.entry(&node.state.name).or_insert((&node.state, 0)).1 += 1;
                    health[node.health() as usize] += 1;
                }
                (name, states, health)
            })
            .collect();

        if scope == Scope::Partition {
            let mut series = out.family(&STATE_COUNT);
            for (name, states, _) in &census {
                states
                    .iter()
                    .for_each(|(state, &(_, count))| series.sample(&[name, state], count));
            }
        }
        let mut series = out.scoped(&STATUS, scope);
        for (name, states, _) in &census {
            let mut statuses: BTreeMap<&str, u64> = STATUSES.map(|status| (status, 0)).into();
            states
                .values()
                .for_each(|(state, count)| *statuses.entry(state.status()).or_default() += count);
            statuses
                .into_iter()
                .for_each(|(status, count)| series.sample_of(name, &[status], count));
        }
        let mut series = out.scoped(&HEALTH, scope);
        for (name, _, health) in &census {
            Health::LABELS
                .iter()
                .zip(health)
                .for_each(|(health, &count)| series.sample_of(name, &[health], count));
        }
    }
}
