//! What has happened to jobs since the exporter began.

use strum::VariantArray;

use crate::analysis::view::View;
use crate::exposition::{Family, Scope, Value, Writer};
use crate::ledger::Ledger;
use crate::ledger::jobs::{Consumed, Interruption, Loss, Starter, Totals};
use crate::metrics::Collector;
use crate::model::job::Outcome;
use crate::model::resource::Resource;
use crate::model::snapshot::Source;

pub const COLLECTOR: Collector = Collector {
    name: "lifecycle",
    about: "Job starts, ends and interruptions, waiting and running times, and resource seconds held and lost",
    sources: &[Source::Jobs, Source::Partitions],
    optional_sources: &[Source::Nodes, Source::Accounting, Source::Statistics],
    families: &[
        &STARTS,
        &ENDS,
        &REQUEUES,
        &INTERRUPTIONS,
        &WAIT,
        &ACCOUNT_WAIT,
        &SIZE_WAIT,
        &QOS_WAIT,
        &RUN,
        &RESOURCE_SECONDS,
        &ACCOUNT_PARTITION_SECONDS,
        &LOST,
        &NODE_FAILURES,
        &NODE_STREAK,
        &NODE_STREAK_OF_OTHERS,
        &LAST_RUN_USERS,
        &COMPLETING_SINCE,
        &RECORDS,
    ],
    gauges,
    remembered,
    counters,
    ..Collector::EMPTY
};

const STARTS: Family<2> = Family {
    name: "slurm_job_starts_total",
    help: "Jobs started by the main or the backfill scheduler. A requeued job starts again. The scheduler is unknown for a run that started and was requeued between two refreshes.",
    labels: [("partition", "gpu"), ("scheduler", "backfill")],
    example: "812",
    query: "sum by (scheduler) (rate(slurm_job_starts_total[1h]))",
    ..Family::COUNTER
};

const ENDS: Family<2> = Family {
    name: "slurm_job_ends_total",
    help: "Jobs that ended, whether or not they had started: completed, failed, cancelled, timeout, out_of_memory, node_fail, preempted, boot_fail or deadline.",
    labels: [("partition", "gpu"), ("state", "failed")],
    example: "37",
    query: "sum by (state) (increase(slurm_job_ends_total[1d]))",
    ..Family::COUNTER
};

const REQUEUES: Family<1> = Family {
    name: "slurm_job_requeues_total",
    help: "Jobs put back in the queue, by a user, by preemption or by a node failure. The end of a scrontab job's run is no requeue.",
    labels: [("partition", "gpu")],
    example: "4",
    query: "increase(slurm_job_requeues_total[1d])",
    ..Family::COUNTER
};

const INTERRUPTIONS: Family<2> = Family {
    name: "slurm_job_interruptions_total",
    help: "Runs that were killed or requeued: node_fail, preempted, or other for a requeue whose cause the controller does not show.",
    labels: [("partition", "gpu"), ("cause", "node_fail")],
    example: "4",
    query: "sum by (cause) (increase(slurm_job_interruptions_total[1d]))",
    ..Family::COUNTER
};

const WAIT: Family<1> = Family {
    name: "slurm_job_wait_seconds",
    help: "Time from eligible to start, observed when a job starts.",
    labels: [("partition", "gpu")],
    query: "histogram_quantile(0.95, sum by (partition, le) (rate(slurm_job_wait_seconds_bucket[1d])))",
    ..Family::HISTOGRAM
};

const ACCOUNT_WAIT: Family<1> = Family {
    name: "slurm_account_job_wait_seconds",
    labels: [("account", "physics")],
    query: "histogram_quantile(0.95, sum by (account, le) (rate(slurm_account_job_wait_seconds_bucket[1d])))",
    ..WAIT
};

const SIZE_WAIT: Family<2> = Family {
    name: "slurm_size_job_wait_seconds",
    help: "Time from eligible to start, by the job's GPUs or, if it has none, its CPUs. `size` is their number, rounded up to a power of two.",
    labels: [("resource", "gpu"), ("size", "8")],
    query: "histogram_quantile(0.5, sum by (resource, size, le) (rate(slurm_size_job_wait_seconds_bucket[7d])))",
    ..Family::HISTOGRAM
};

const QOS_WAIT: Family<1> = Family {
    name: "slurm_qos_job_wait_seconds",
    labels: [("qos", "normal")],
    query: "histogram_quantile(0.95, sum by (qos, le) (rate(slurm_qos_job_wait_seconds_bucket[1d])))",
    ..WAIT
};

const RUN: Family<1> = Family {
    name: "slurm_job_run_seconds",
    help: "Time from start to end, observed when a job ends.",
    query: "rate(slurm_job_run_seconds_sum[1d]) / rate(slurm_job_run_seconds_count[1d])",
    ..WAIT
};

const RESOURCE_SECONDS: Family<2> = Family {
    name: "slurm_SCOPE_resource_seconds_total",
    scopes: &[Scope::Partition, Scope::Account],
    help: "What the SCOPE's jobs held times how long, from their own start and end times. A suspended job holds no CPUs.",
    labels: [("resource", "gpu"), ("model", "a100")],
    example: "5529600",
    query: r#"sum by (account) (increase(slurm_account_resource_seconds_total{resource="gpu"}[30d])) / 3600"#,
    ..Family::COUNTER
};

const ACCOUNT_PARTITION_SECONDS: Family<3> = Family {
    name: "slurm_account_partition_resource_seconds_total",
    help: "What an account's jobs held in a partition times how long, over all models. `billing` is Slurm's sum by TRESBillingWeights, which stops while a job is suspended. Only pairs that have run a job appear.",
    labels: [
        ("account", "physics"),
        ("partition", "gpu"),
        ("resource", "billing"),
    ],
    example: "5529600",
    query: r#"increase(slurm_account_partition_resource_seconds_total{resource="billing"}[30d]) / 3600"#,
    ..Family::COUNTER
};

const LOST: Family<3> = Family {
    name: "slurm_SCOPE_lost_resource_seconds_total",
    scopes: &[Scope::Partition, Scope::Account],
    help: "What the SCOPE's runs were given times how long they ran, for those that ended in node_fail, preempted, timeout, out_of_memory or failed, or in a requeue of some other cause. Accounts have only CPUs and GPUs.",
    labels: [
        ("resource", "gpu"),
        ("model", "a100"),
        ("cause", "node_fail"),
    ],
    example: "86400",
    query: r#"sum by (cause) (increase(slurm_partition_lost_resource_seconds_total{resource="gpu"}[7d])) / 3600"#,
    ..Family::COUNTER
};

const NODE_FAILURES: Family<1> = Family {
    name: "slurm_node_job_failures_total",
    help: "Runs that ended failed or node_fail, on each of their nodes. A node appears with its first.",
    labels: [("node_name", "g01")],
    example: "12",
    query: "topk(10, increase(slurm_node_job_failures_total[1d]))",
    ..Family::COUNTER
};

const NODE_STREAK: Family<1> = Family {
    name: "slurm_node_job_failure_streak",
    help: "Runs that ended failed on a node since one last completed there; absent if there are none.",
    labels: NODE_FAILURES.labels,
    example: "9",
    query: "slurm_node_job_failure_streak >= 5",
    ..Family::GAUGE
};

const NODE_STREAK_OF_OTHERS: Family<1> = Family {
    name: "slurm_node_job_failure_streak_others",
    help: "The runs of that streak, without those of the user who has most. One user's broken jobs leave it at 0.",
    example: "4",
    query: "slurm_node_job_failure_streak_others >= 3",
    ..NODE_STREAK
};

const LAST_RUN_USERS: Family<2> = Family {
    name: "slurm_partition_last_run_users",
    help: "Users by whether their last run in the partition within 30 minutes ended completed or failed. Other outcomes are passed over.",
    labels: [("partition", "gpu"), ("state", "failed")],
    example: "3",
    query: r#"slurm_partition_last_run_users{state="failed"} > ignoring (state) slurm_partition_last_run_users{state="completed"}"#,
    ..Family::GAUGE
};

const COMPLETING_SINCE: Family<1> = Family {
    name: "slurm_partition_completing_since_timestamp_seconds",
    help: "When the oldest job that is still completing ended; absent if none is completing.",
    labels: [("partition", "gpu")],
    example: "1767225600",
    query: "time() - slurm_partition_completing_since_timestamp_seconds > 900",
    ..Family::GAUGE
};

const RECORDS: Family<0> = Family {
    name: "slurm_controller_job_records",
    help: "Jobs that count against MaxJobCount: each task of a pending array, and ended jobs until MinJobAge has passed.",
    example: "8120",
    query: "slurm_controller_job_records / slurm_controller_job_records_limit",
    ..Family::GAUGE
};

fn gauges(view: &View<'_>, out: &mut Writer) {
    let records = view.jobs().map(|jobs| {
        let tasks = jobs.all.iter().map(|job| u64::from(job.tasks.max(1)));
        tasks.sum::<u64>()
    });
    out.single(&RECORDS, records);
}

fn counters(ledger: &Ledger, _: &View<'_>, out: &mut Writer) {
    let totals = &ledger.jobs.totals;
    events(totals, out);
    times(totals, out);
    let partitions = totals.partitions.iter();
    let partitions = partitions.map(|(name, events)| (name.as_str(), &events.consumed));
    resource_seconds(Scope::Partition, partitions.collect(), out);
    let accounts = totals.accounts.iter();
    let accounts = accounts.map(|(name, account)| (name, &account.consumed));
    resource_seconds(Scope::Account, accounts.collect(), out);
    seconds_by_account_and_partition(totals, out);

    let mut series = out.family(&NODE_FAILURES);
    for (node, failures) in &totals.nodes.by_node {
        series.sample(&[node], failures.total);
    }
}

fn events(totals: &Totals, out: &mut Writer) {
    let mut series = out.family(&STARTS);
    for (partition, events) in &totals.partitions {
        for (starter, starts) in Starter::VARIANTS.iter().zip(events.starts) {
            series.sample(&[partition, starter.into()], starts);
        }
    }
    let mut series = out.family(&ENDS);
    for (partition, events) in &totals.partitions {
        for (outcome, ends) in Outcome::LABELS.iter().zip(events.ends) {
            series.sample(&[partition, outcome], ends);
        }
    }
    let mut series = out.family(&REQUEUES);
    for (partition, events) in &totals.partitions {
        series.sample(&[partition], events.requeues);
    }
    let mut series = out.family(&INTERRUPTIONS);
    for (partition, events) in &totals.partitions {
        for (cause, runs) in Interruption::VARIANTS.iter().zip(events.interruptions) {
            series.sample(&[partition, cause.into()], runs);
        }
    }
}

fn times(totals: &Totals, out: &mut Writer) {
    let mut series = out.family(&WAIT);
    for (partition, events) in &totals.partitions {
        series.histogram(&[partition], &events.waits);
    }
    let mut series = out.family(&ACCOUNT_WAIT);
    for (name, account) in totals.accounts.iter() {
        series.histogram(&[name], &account.waits);
    }
    let mut series = out.family(&SIZE_WAIT);
    for ((resource, size), waits) in &totals.waits.by_size {
        series.histogram(&[resource, &size.to_string()], &waits.0);
    }
    let mut series = out.family(&QOS_WAIT);
    for (qos, waits) in totals.waits.by_qos.iter() {
        series.histogram(&[qos], &waits.0);
    }
    let mut series = out.family(&RUN);
    for (partition, events) in &totals.partitions {
        series.histogram(&[partition], &events.runs);
    }
}

fn resource_seconds(scope: Scope, owners: Vec<(&str, &Consumed)>, out: &mut Writer) {
    let rows = || {
        owners.iter().flat_map(|&(owner, consumed)| {
            let resources = consumed.0.iter();
            resources.map(move |(resource, seconds)| (owner, resource, seconds))
        })
    };
    let mut series = out.scoped(&RESOURCE_SECONDS, scope);
    for (owner, resource, seconds) in rows() {
        let held = Value::amount(resource, seconds.held);
        series.sample_of(owner, &[&resource.name, &resource.model], held);
    }
    // There are many accounts, and each resource takes a series for each cause.
    let shown = |resource: &Resource| {
        scope == Scope::Partition || *resource == Resource::CPU || resource.is_gpu()
    };
    let mut series = out.scoped(&LOST, scope);
    for (owner, resource, seconds) in rows().filter(|(_, resource, _)| shown(resource)) {
        for (cause, lost) in Loss::VARIANTS.iter().zip(seconds.lost) {
            let labels = [&resource.name, &resource.model, <&str>::from(cause)];
            series.sample_of(owner, &labels, Value::amount(resource, lost));
        }
    }
}

fn seconds_by_account_and_partition(totals: &Totals, out: &mut Writer) {
    let mut series = out.family(&ACCOUNT_PARTITION_SECONDS);
    for (name, account) in totals.accounts.iter() {
        for (partition, consumed) in &account.by_partition {
            let resources = Vec::from_iter(&consumed.0);
            for models in resources.chunk_by(|(a, _), (b, _)| a.name == b.name) {
                let held = models
                    .iter()
                    .fold(0_u64, |sum, (_, seconds)| sum.saturating_add(seconds.held));
                let (resource, _) = models[0];
                series.sample(
                    &[name, partition, &resource.name],
                    Value::amount(resource, held),
                );
            }
        }
    }
}

fn remembered(ledger: &Ledger, view: &View<'_>, out: &mut Writer) {
    if view.jobs().is_none() {
        return;
    }
    let totals = &ledger.jobs.totals;
    let streaks = || (totals.nodes.by_node.iter()).filter(|(_, failures)| failures.streak() > 0);
    let mut series = out.family(&NODE_STREAK);
    for (node, failures) in streaks() {
        series.sample(&[node], failures.streak());
    }
    let mut series = out.family(&NODE_STREAK_OF_OTHERS);
    for (node, failures) in streaks() {
        series.sample(&[node], failures.streak_of_others());
    }
    let mut series = out.family(&LAST_RUN_USERS);
    for partition in totals.partitions.keys() {
        for outcome in [Outcome::Completed, Outcome::Failed] {
            let users = totals.nodes.users(partition, outcome);
            series.sample(&[partition, Outcome::LABELS[outcome as usize]], users);
        }
    }
    let mut series = out.family(&COMPLETING_SINCE);
    for (partition, &since) in &ledger.jobs.completing_since {
        series.sample(&[partition], since);
    }
}
