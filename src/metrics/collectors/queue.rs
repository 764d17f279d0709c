//! Jobs and resources in each queue.

use crate::analysis::answers::totals::{AllQueues, RESOURCE_STATES};
use crate::analysis::view::View;
use crate::exposition::{Family, Scope, Value, Writer};
use crate::metrics::Collector;
use crate::model::job::QueueState;
use crate::model::snapshot::Source;

pub const COLLECTOR: Collector = Collector {
    name: "queue",
    about: "Jobs and resources of the cluster and of each partition, account, QOS and user",
    sources: &[
        Source::Jobs,
        Source::Nodes,
        Source::Partitions,
        Source::Reservations,
        Source::Accounting,
    ],
    optional_sources: &[Source::Topology],
    families: &[&JOBS, &RESOURCE],
    gauges,
    ..Collector::EMPTY
};

const JOBS: Family<1> = Family {
    name: "slurm_SCOPE_queue_jobs",
    scopes: &[
        Scope::Cluster,
        Scope::Partition,
        Scope::Account,
        Scope::Qos,
        Scope::User,
    ],
    help: "The SCOPE's jobs that are pending, configuring, running, suspended or completing. Each array task is a job.",
    labels: [("state", "pending")],
    example: "5011",
    query: r#"topk(5, slurm_user_queue_jobs{state="pending"})"#,
    ..Family::GAUGE
};

const RESOURCE: Family<3> = Family {
    name: "slurm_SCOPE_queue_resource",
    help: "What the SCOPE's jobs hold (allocated), ask for (pending) and are about to lose (preempting); what reservations set aside for it (guaranteed); and its enforced ceiling (max).",
    labels: [
        ("resource", "gpu"),
        ("model", "a100"),
        ("state", "allocated"),
    ],
    example: "48",
    query: r#"sum by (account) (slurm_account_queue_resource{resource="gpu",state="allocated"})"#,
    scopes: JOBS.scopes,
    ..Family::GAUGE
};

fn gauges(view: &View<'_>, out: &mut Writer) {
    let Some(jobs) = view.jobs() else { return };
    let AllQueues {
        cluster,
        partitions,
        accounts,
        qos,
        users,
    } = AllQueues::of(view, jobs);
    for (&scope, queues) in JOBS
        .scopes
        .iter()
        .zip([cluster, partitions, accounts, qos, users])
    {
        let mut series = out.scoped(&JOBS, scope);
        for (name, queue) in &queues {
            QueueState::LABELS
                .iter()
                .zip(queue.tasks)
                .for_each(|(state, tasks)| series.sample_of(name, &[state], tasks));
        }
        let mut series = out.scoped(&RESOURCE, scope);
        for (name, queue) in &queues {
            for (resource, amounts) in &queue.resources {
                for (state, amount) in RESOURCE_STATES.iter().zip(amounts) {
                    if let Some(amount) = *amount {
                        series.sample_of(
                            name,
                            &[&resource.name, &resource.model, state],
                            Value::amount(resource, amount),
                        );
                    }
                }
            }
        }
    }
}
