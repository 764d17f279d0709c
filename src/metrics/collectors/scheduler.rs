//! The main and the backfill scheduler.

use crate::analysis::view::View;
use crate::exposition::{Family, Value, Writer};
use crate::ledger::Ledger;
use crate::metrics::Collector;
use crate::model::snapshot::Source;
use crate::model::statistics::JOB_EVENTS;

pub const COLLECTOR: Collector = Collector {
    name: "scheduler",
    about: "The schedulers' cycles, and the controller's own job counts",
    sources: &[Source::Statistics],
    families: &[
        &JOBS,
        &ATTEMPTS,
        &CYCLES,
        &EXITS,
        &LAST_CYCLE,
        &QUEUE_LENGTH,
        &LAST_DEPTH,
    ],
    gauges,
    counters,
    ..Collector::EMPTY
};

const SCHEDULERS: [&str; 2] = ["main", "backfill"];

const JOBS: Family<1> = Family {
    name: "slurm_scheduler_jobs_total",
    help: "The controller's own counts of jobs submitted, started, completed, cancelled, failed and backfilled, since the exporter began. To it a job that exits non-zero has completed.",
    labels: [("event", "submitted")],
    example: "20481",
    query: "rate(slurm_scheduler_jobs_total[1h])",
    ..Family::COUNTER
};

const ATTEMPTS: Family<1> = Family {
    name: "slurm_scheduler_attempts_total",
    help: "Jobs that the main or the backfill scheduler tried to place.",
    labels: [("scheduler", "backfill")],
    example: "903214",
    query: "rate(slurm_scheduler_attempts_total[15m])",
    ..Family::COUNTER
};

const CYCLES: Family<1> = Family {
    name: "slurm_scheduler_cycle_duration_seconds",
    help: "Scheduling cycles. Sum and count are exact. Slurm keeps no distribution, so between two refreshes the last cycle is exact and the others sit at their mean.",
    labels: ATTEMPTS.labels,
    query: "rate(slurm_scheduler_cycle_duration_seconds_sum[15m]) / rate(slurm_scheduler_cycle_duration_seconds_count[15m])",
    ..Family::HISTOGRAM
};

const EXITS: Family<2> = Family {
    name: "slurm_scheduler_cycle_exits_total",
    help: "Scheduling cycles by why they stopped. From Slurm 23.11.",
    labels: [("scheduler", "backfill"), ("reason", "max_job_test")],
    example: "17",
    query: r#"rate(slurm_scheduler_cycle_exits_total{reason!="end_of_queue"}[1h])"#,
    ..Family::COUNTER
};

const LAST_CYCLE: Family<1> = Family {
    name: "slurm_scheduler_last_cycle_seconds",
    help: "How long the last cycle took; absent before the first.",
    labels: ATTEMPTS.labels,
    example: "0.42",
    query: "max_over_time(slurm_scheduler_last_cycle_seconds[1h])",
    ..Family::GAUGE
};

const QUEUE_LENGTH: Family<1> = Family {
    name: "slurm_scheduler_queue_length",
    help: "Entries in the scheduler's queue in its last cycle: one for each eligible job record and partition.",
    example: "310",
    query: "slurm_scheduler_queue_length",
    ..LAST_CYCLE
};

const LAST_DEPTH: Family<1> = Family {
    name: "slurm_scheduler_last_depth",
    help: "Jobs considered in the last cycle. Slurm keeps only a sum for the main scheduler, so there it is the mean of the cycles between two refreshes.",
    example: "100",
    query: "slurm_scheduler_last_depth / slurm_scheduler_queue_length",
    ..LAST_CYCLE
};

fn gauges(view: &View<'_>, out: &mut Writer) {
    let Some(statistics) = view.statistics() else {
        return;
    };
    let schedulers = || {
        SCHEDULERS
            .iter()
            .zip([&statistics.main, &statistics.backfill])
    };
    let mut series = out.family(&LAST_CYCLE);
    for (name, scheduler) in
        schedulers().filter(|(_, scheduler)| scheduler.cycles > 0 || scheduler.last_cycle_time > 0)
    {
        series.sample(&[name], Value::microseconds(scheduler.last_cycle_time));
    }
    let mut series = out.family(&QUEUE_LENGTH);
    schedulers().for_each(|(name, scheduler)| series.sample(&[name], scheduler.queue_length));

    let mut series = out.family(&LAST_DEPTH);
    if let Some(depth) = view.main_scheduler_depth() {
        series.sample(&["main"], depth);
    }
    series.sample(&["backfill"], statistics.backfill_last_depth);
}

fn counters(ledger: &Ledger, _: &View<'_>, out: &mut Writer) {
    let Some(totals) = &ledger.statistics.totals else {
        return;
    };
    let mut series = out.family(&JOBS);
    JOB_EVENTS
        .iter()
        .zip(totals.job_events)
        .for_each(|(event, count)| series.sample(&[event], count));
    series.sample(&["backfilled"], totals.backfilled_jobs);

    let schedulers = || SCHEDULERS.iter().zip([&totals.main, &totals.backfill]);
    let mut series = out.family(&ATTEMPTS);
    schedulers().for_each(|(name, scheduler)| series.sample(&[name], scheduler.attempts));
    let mut series = out.family(&CYCLES);
    schedulers().for_each(|(name, scheduler)| series.histogram(&[name], &scheduler.cycles));
    let mut series = out.family(&EXITS);
    for (name, scheduler) in schedulers() {
        scheduler
            .exits
            .iter()
            .for_each(|(reason, &count)| series.sample(&[name, reason], count));
    }
}
