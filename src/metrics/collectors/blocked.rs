//! What blocks the queue, and what would unblock it.

use std::collections::BTreeMap;

use crate::analysis::answers::demand::{Blocked, Demand, TasksByCause};
use crate::analysis::answers::plan::Plan;
use crate::analysis::answers::shortfall::Shortfall;
use crate::analysis::queue::Queue;
use crate::analysis::view::View;
use crate::exposition::{Family, Scope, Value, Writer};
use crate::metrics::{CLUSTER_AND_PARTITION, Collector, node_groups};
use crate::model::job::reason::Cause;
use crate::model::job::table::Jobs;
use crate::model::resource::Resource;
use crate::model::snapshot::Source;

pub const COLLECTOR: Collector = Collector {
    name: "blocked",
    about: "Why pending jobs wait, what they ask for, and how many nodes would start them",
    sources: &[Source::Jobs, Source::Nodes, Source::Partitions],
    optional_sources: &[
        Source::Reservations,
        Source::Licenses,
        Source::Accounting,
        Source::Topology,
    ],
    families: &[
        &JOBS,
        &OWNER_JOBS,
        &RESOURCE,
        &CLASS_RESOURCE,
        &SHORTFALL,
        &NEEDED,
        &SINCE,
        &UNANALYSED,
    ],
    gauges,
    ..Collector::EMPTY
};

const JOBS: Family<2> = Family {
    name: "slurm_SCOPE_blocked_jobs",
    scopes: CLUSTER_AND_PARTITION,
    help: "Pending tasks by what would really help them, and by Slurm's reason. Only pairs that occur.",
    labels: [("cause", "limit"), ("reason", "AssocGrpGRES")],
    example: "120",
    query: "sum by (cause) (slurm_cluster_blocked_jobs)",
    ..Family::GAUGE
};

const OWNER_JOBS: Family<1> = Family {
    name: "slurm_SCOPE_blocked_jobs",
    scopes: &[Scope::Account, Scope::User],
    help: "The SCOPE's pending tasks by what would really help them. Only causes that occur.",
    labels: [("cause", "limit")],
    example: "40",
    query: r#"topk(5, slurm_account_blocked_jobs{cause="limit"})"#,
    ..Family::GAUGE
};

const RESOURCE: Family<3> = Family {
    name: "slurm_SCOPE_blocked_resource",
    help: "What pending tasks ask for, by cause. The causes sum to the queue's pending resources.",
    labels: [
        ("cause", "capacity"),
        ("resource", "gpu"),
        ("model", "a100"),
    ],
    example: "64",
    query: r#"sum by (cause) (slurm_cluster_blocked_resource{resource="gpu"})"#,
    scopes: JOBS.scopes,
    ..Family::GAUGE
};

const CLASS_RESOURCE: Family<3> = Family {
    name: "slurm_node_class_blocked_resource",
    help: "Demand with cause capacity or nodes, counted in every class that could serve it, so never add classes up. The class is `none` if none could, and `unknown` if the request is not analysed.",
    labels: [
        ("node_class", "64c-500g-8xa100"),
        ("resource", "gpu"),
        ("model", ""),
    ],
    example: "64",
    query: r#"slurm_node_class_blocked_resource{node_class="none"}"#,
    ..Family::GAUGE
};

const SHORTFALL: Family<1> = Family {
    name: "slurm_node_class_shortfall_nodes",
    help: "A lower bound on the extra nodes of this class alone that would start all the demand that it could serve. With one fewer, some must wait.",
    labels: [("node_class", "64c-500g-8xa100")],
    example: "8",
    query: "slurm_node_class_shortfall_nodes > 0",
    ..Family::GAUGE
};

const NEEDED: Family<2> = Family {
    name: "slurm_node_class_needed_nodes",
    help: "The cheapest plan that we can find. Its rows add up: add this many copies of the node `like`, and all the demand with cause capacity or nodes that new nodes can serve starts.",
    labels: [("node_class", "64c-500g-8xa100"), ("like", "g01")],
    example: "9",
    query: "slurm_node_class_needed_nodes > 0",
    ..Family::GAUGE
};

const SINCE: Family<1> = Family {
    name: "slurm_partition_blocked_since_timestamp_seconds",
    help: "When the oldest task with cause capacity or nodes became eligible; absent without one.",
    labels: [("partition", "gpu")],
    example: "1767225600",
    query: "time() - slurm_partition_blocked_since_timestamp_seconds",
    ..Family::GAUGE
};

const UNANALYSED: Family<0> = Family {
    name: "slurm_cluster_unanalysed_jobs",
    help: "Pending tasks whose request could not be read, or is past the limits of the analysis. They keep the cause of Slurm's own reason, and are no part of the plan.",
    example: "0",
    query: "slurm_cluster_unanalysed_jobs > 0",
    ..Family::GAUGE
};

fn gauges(view: &View<'_>, out: &mut Writer) {
    let (Some(jobs), Some(demand)) = (view.jobs(), view.derived::<Demand>()) else {
        return;
    };
    by_queue(view, jobs, &demand, out);
    let users = jobs.uids.iter().map(|&uid| view.users().label(uid));
    by_owner(
        out,
        Scope::Account,
        jobs.accounts.iter().cloned().zip(&demand.accounts),
    );
    by_owner(out, Scope::User, users.zip(&demand.users));
    by_class(view, jobs, out);
    if let Some(queue) = view.derived::<Queue>() {
        out.family(&UNANALYSED).sample(&[], queue.unanalysed_tasks);
    }
}

fn by_queue(view: &View<'_>, jobs: &Jobs, demand: &Demand, out: &mut Writer) {
    let nothing = Blocked::default();
    let cluster = BTreeMap::from([("", &demand.cluster)]);
    let mut partitions: BTreeMap<&str, &Blocked> = view
        .partitions()
        .unwrap_or_default()
        .iter()
        .map(|partition| (partition.name.as_str(), &nothing))
        .collect();
    let waited_in = jobs
        .partitions
        .iter()
        .zip(&demand.partitions)
        .filter(|(_, blocked)| !blocked.tasks.is_empty());
    partitions.extend(waited_in.map(|(name, blocked)| (name.as_str(), blocked)));

    for (scope, queues) in [(Scope::Cluster, &cluster), (Scope::Partition, &partitions)] {
        let mut series = out.scoped(&JOBS, scope);
        for (name, blocked) in queues {
            blocked.tasks.iter().for_each(|((cause, reason), &tasks)| {
                series.sample_of(name, &[cause.label(), reason], tasks)
            });
        }
        let offered = offered(view, scope);
        let mut series = out.scoped(&RESOURCE, scope);
        for (name, blocked) in queues {
            for (resource, amounts) in
                with_zeros(blocked.resources.named(&jobs.resources), offered.get(name))
            {
                for (cause, amount) in Cause::LABELS.iter().zip(amounts) {
                    series.sample_of(
                        name,
                        &[cause, &resource.name, &resource.model],
                        Value::amount(&resource, amount),
                    );
                }
            }
        }
    }
    let mut series = out.family(&SINCE);
    for (name, since) in partitions
        .iter()
        .filter_map(|(name, blocked)| Some((name, blocked.since?)))
    {
        series.sample(&[name], since);
    }
}

/// Two uids can have one name.
fn by_owner<'a>(
    out: &mut Writer,
    scope: Scope,
    owners: impl Iterator<Item = (String, &'a TasksByCause)>,
) {
    let mut sums: BTreeMap<String, TasksByCause> = BTreeMap::new();
    for (name, tasks) in owners {
        let sums = sums.entry(name).or_default();
        sums.iter_mut()
            .zip(tasks)
            .for_each(|(sum, tasks)| *sum += tasks);
    }
    let mut series = out.scoped(&OWNER_JOBS, scope);
    for (name, tasks) in sums {
        for (cause, tasks) in Cause::LABELS
            .iter()
            .zip(tasks)
            .filter(|(_, tasks)| *tasks > 0)
        {
            series.sample_of(&name, &[cause], tasks);
        }
    }
}

fn by_class(view: &View<'_>, jobs: &Jobs, out: &mut Writer) {
    let (Some(nodes), Some(demand)) = (view.nodes(), view.derived::<Shortfall>()) else {
        return;
    };
    let classes = || {
        nodes
            .classes
            .iter()
            .map(String::as_str)
            .zip(&demand.classes)
    };

    let offered = offered(view, Scope::NodeClass);
    let real = classes().map(|(name, class)| {
        (
            name,
            with_zeros(class.resources.named(&jobs.resources), offered.get(name)),
        )
    });
    let rest = [("none", &demand.unservable), ("unknown", &demand.unknown)]
        .map(|(name, asked)| (name, asked.named(&jobs.resources)));
    let mut series = out.family(&CLASS_RESOURCE);
    for (name, asked) in real.chain(rest) {
        for (resource, [amount]) in asked {
            series.sample(
                &[name, &resource.name, &resource.model],
                Value::amount(&resource, amount),
            );
        }
    }
    let mut series = out.family(&SHORTFALL);
    for (name, nodes) in classes().filter_map(|(name, class)| Some((name, class.nodes?))) {
        series.sample(&[name], nodes);
    }
    let mut series = out.family(&NEEDED);
    for addition in view
        .derived::<Plan>()
        .iter()
        .flat_map(|plan| &plan.additions)
    {
        let labels = [
            &*nodes.classes[addition.class],
            &nodes.all[addition.like].name,
        ];
        series.sample(&labels, addition.nodes);
    }
}

/// The resources that each group of nodes has.
fn offered<'a>(view: &View<'a>, scope: Scope) -> BTreeMap<&'a str, Vec<Resource>> {
    let groups = view.nodes().into_iter().flat_map(|nodes| {
        let resources = |(name, members): (_, Vec<_>)| {
            (
                name,
                nodes.capacity(members.into_iter()).into_keys().collect(),
            )
        };
        node_groups(view, nodes, scope).into_iter().map(resources)
    });
    groups.collect()
}

/// That nobody waits for a resource is worth saying.
fn with_zeros<const N: usize>(
    mut asked: BTreeMap<Resource, [u64; N]>,
    offered: Option<&Vec<Resource>>,
) -> BTreeMap<Resource, [u64; N]> {
    for resource in Resource::BASIC.iter().chain(offered.into_iter().flatten()) {
        asked.entry(resource.clone()).or_insert([0; N]);
    }
    asked
}
