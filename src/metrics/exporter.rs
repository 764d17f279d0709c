//! The exporter itself. These families are on every page.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use nix::sys::resource::{UsageWho, getrusage};
use nix::sys::time::TimeValLike;
use prometheus::core::Collector;
use prometheus::process_collector::ProcessCollector;
use prometheus::{Encoder, TextEncoder};
use strum::IntoEnumIterator;

use crate::analysis::answers::plan::Plan;
use crate::analysis::view::View;
use crate::exposition::{Family, Value, Writer};
use crate::model::parse::unparsed::Syntax;
use crate::model::privacy::PrivateData;
use crate::model::status::RefreshStatus;
use crate::process::heap;
use crate::process::log::panics;

#[cfg(test)]
pub const FAMILIES: &[&dyn crate::exposition::Declares] = &[
    &UP,
    &LEADER,
    &RESTRICTED,
    &WITHHELD,
    &SKIPPED,
    &SUCCESS,
    &DURATION,
    &LAST_SUCCESS,
    &OMITTED_JOBS,
    &OMITTED_SERIES,
    &EVENTS_AT_RISK,
    &SOURCE_AGE,
    &HIDDEN_NODES,
    &PARSE_ERRORS,
    &PANICS,
    &REFRESHES,
    &INTERVAL,
    &BUILD_INFO,
    &HEAP,
];

const UP: Family<0> = Family {
    name: "slurm_up",
    help: "Whether the controller answered the last refresh in time.",
    query: "max by (job) (slurm_up) == 0",
    ..Family::GAUGE
};

const LEADER: Family<0> = Family {
    name: "slurm_exporter_leader",
    help: "0 on one of several controller hosts whose controller is not in control, and absent while that is not known. The cluster's families are then left out.",
    query: "sum by (job) (slurm_exporter_leader) != 1",
    ..Family::GAUGE
};

const RESTRICTED: Family<1> = Family {
    name: "slurm_exporter_view_restricted",
    help: "Whether PrivateData hides jobs, nodes, partitions, reservations or usage from the exporter's user. Their families are then absent, not too low.",
    labels: [("data", "jobs")],
    example: "0",
    query: "slurm_exporter_view_restricted == 1",
    ..Family::GAUGE
};

const WITHHELD: Family<1> = Family {
    name: "slurm_exporter_withheld",
    help: "1 for each kind of private data that is left off this page, because its reader gave no password or client certificate. Absent if nothing is.",
    labels: [("data", "jobs")],
    query: "slurm_exporter_withheld == 1",
    ..Family::GAUGE
};

const SKIPPED: Family<1> = Family {
    name: "slurm_exporter_source_skipped",
    help: "1 while the exporter does not ask for statistics, because that can crash this release of slurmctld; otherwise absent.",
    labels: [("source", "statistics")],
    query: "slurm_exporter_source_skipped",
    ..Family::GAUGE
};

const SUCCESS: Family<1> = Family {
    name: "slurm_exporter_collector_success",
    help: "Whether the last refresh read all that a collector needs. Absent on a standby.",
    labels: [("collector", "queue")],
    query: "slurm_exporter_collector_success == 0",
    ..Family::GAUGE
};

const DURATION: Family<1> = Family {
    name: "slurm_exporter_collector_duration_seconds",
    help: "How long a collector's RPCs and rendering took. Collectors share RPCs, so these do not add up.",
    example: "0.08",
    query: "max(slurm_exporter_collector_duration_seconds)",
    ..SUCCESS
};

const LAST_SUCCESS: Family<1> = Family {
    name: "slurm_exporter_collector_last_success_timestamp_seconds",
    help: "When a collector last succeeded; absent if it never has.",
    example: "1767225600",
    query: "time() - slurm_exporter_collector_last_success_timestamp_seconds",
    ..SUCCESS
};

const OMITTED_JOBS: Family<0> = Family {
    name: "slurm_exporter_omitted_jobs",
    help: "Job records past --collector.job.limit. They have no series of their own, but count in every sum.",
    example: "0",
    query: "slurm_exporter_omitted_jobs > 0",
    ..Family::GAUGE
};

const OMITTED_SERIES: Family<1> = Family {
    name: "slurm_exporter_omitted_series",
    help: "Series that a family lost to --series-limit. Only families that lost some.",
    labels: [("family", "slurm_node_job")],
    example: "400000",
    query: "slurm_exporter_omitted_series > 0",
    ..Family::GAUGE
};

const EVENTS_AT_RISK: Family<0> = Family {
    name: "slurm_exporter_events_at_risk",
    help: "Whether Slurm may forget a job before the exporter looks, because MinJobAge is below the refresh interval in force. Job counters are then too low.",
    example: "0",
    query: "slurm_exporter_events_at_risk == 1",
    ..Family::GAUGE
};

const SOURCE_AGE: Family<1> = Family {
    name: "slurm_exporter_source_age_seconds",
    help: "Time since one of Slurm's tables was last loaded whole, or the age of the plan, as of this scrape. Absent while it cannot be read.",
    labels: [("source", "jobs")],
    example: "37.5",
    query: "max_over_time(slurm_exporter_source_age_seconds[1h])",
    ..Family::GAUGE
};

const HIDDEN_NODES: Family<0> = Family {
    name: "slurm_exporter_hidden_nodes",
    help: "Nodes that the controller hides, from sinfo too, and that no figure includes. Slurm 22.05 hides powered-down cloud nodes unless PrivateData=cloud is set.",
    query: "slurm_exporter_hidden_nodes > 0",
    ..OMITTED_JOBS
};

const PARSE_ERRORS: Family<1> = Family {
    name: "slurm_exporter_parse_errors_total",
    help: "Strings from Slurm that could not be read, by kind: gres, tres, hostlist, constraint or license. While it grows, sums lack what those strings held.",
    labels: [("kind", "gres")],
    example: "0",
    query: "increase(slurm_exporter_parse_errors_total[15m]) > 0",
    ..Family::COUNTER
};

const PANICS: Family<0> = Family {
    name: "slurm_exporter_panics_total",
    help: "Bugs that have failed a collector, an analysis or a request. The log has each one's place in the code.",
    example: "0",
    query: "increase(slurm_exporter_panics_total[1h]) > 0",
    ..Family::COUNTER
};

const REFRESHES: Family<0> = Family {
    name: "slurm_exporter_refreshes_total",
    help: "Finished refreshes, successful or not.",
    example: "5760",
    query: "rate(slurm_exporter_refreshes_total[10m]) == 0",
    ..Family::COUNTER
};

const INTERVAL: Family<0> = Family {
    name: "slurm_exporter_refresh_interval_seconds",
    help: "The refresh interval now in force, which stretches while the controller is slow.",
    example: "15",
    query: "max_over_time(slurm_exporter_refresh_interval_seconds[1h])",
    ..Family::GAUGE
};

const BUILD_INFO: Family<2> = Family {
    name: "slurm_exporter_build_info",
    help: "The exporter's version, and the Slurm version that it was built for; always 1.",
    labels: [("version", "0.1.0"), ("slurm_version", "24.11.5")],
    query: "slurm_exporter_build_info unless on (instance, slurm_version) slurm_cluster_info",
    ..Family::GAUGE
};

const HEAP: Family<1> = Family {
    name: "slurm_exporter_heap_bytes",
    help: "The allocator's memory that is in_use or free, libslurm's share included. Free memory need not be resident.",
    labels: [("state", "in_use")],
    example: "4194304",
    query: r#"deriv(slurm_exporter_heap_bytes{state="in_use"}[1d])"#,
    ..Family::GAUGE
};

const CPU: Family<0> = Family {
    name: "process_cpu_seconds_total",
    help: "Total user and system CPU time spent in seconds.",
    ..Family::COUNTER
};

/// What changes from one scrape of a page to the next.
pub fn write_ages(status: &RefreshStatus, view: &View<'_>, out: &mut Writer) {
    let mut series = out.family(&SOURCE_AGE);
    let tables = (status.loaded.iter()).map(|(source, loaded)| (source.label(), loaded.elapsed()));
    for (source, age) in tables.chain(view.age::<Plan>().map(|age| ("plan", age))) {
        series.sample(&[source], age.as_millis() as f64 / 1e3);
    }
}

pub fn write_withheld(withheld: PrivateData, out: &mut Writer) {
    let mut series = out.family(&WITHHELD);
    for kind in withheld {
        series.sample(&[&kind.names()], true);
    }
}

pub fn write<'a>(
    status: &RefreshStatus,
    omitted: impl Iterator<Item = &'a (String, u64)>,
    out: &mut Writer,
) {
    out.single(&UP, Some(status.up));
    out.single(&LEADER, status.leader);
    if status.skips_statistics {
        out.family(&SKIPPED).sample(&["statistics"], true);
    }
    let mut series = out.family(&RESTRICTED);
    status
        .restricted
        .iter()
        .for_each(|(source, restricted)| series.sample(&[source.label()], *restricted));

    let collectors = || status.collectors.iter().filter(|_| !status.is_standby());
    let mut series = out.family(&SUCCESS);
    collectors()
        .for_each(|collector| series.sample(&[collector.name], collector.problem.is_none()));
    let mut series = out.family(&DURATION);
    for collector in collectors() {
        collector
            .duration
            .inspect(|duration| series.sample(&[collector.name], duration.as_secs_f64()));
    }
    let mut series = out.family(&LAST_SUCCESS);
    for collector in collectors() {
        collector
            .last_success
            .inspect(|&time| series.sample(&[collector.name], time));
    }

    out.single(&OMITTED_JOBS, status.omitted_jobs);
    // Two profiles can have a family of one name, on different routes.
    let mut omitted_series: BTreeMap<&str, u64> = BTreeMap::new();
    omitted.for_each(|(family, count)| *omitted_series.entry(family).or_default() += count);
    let mut series = out.family(&OMITTED_SERIES);
    omitted_series
        .into_iter()
        .for_each(|(family, count)| series.sample(&[family], count));
    out.single(&EVENTS_AT_RISK, status.events_at_risk);
    out.single(&HIDDEN_NODES, status.hidden_nodes);
    let mut series = out.family(&PARSE_ERRORS);
    Syntax::iter()
        .zip(status.parse_errors)
        .for_each(|(syntax, count)| series.sample(&[syntax.label()], count));
    out.single(&PANICS, Some(panics()));
    out.single(&REFRESHES, Some(status.refreshes));
    out.single(&INTERVAL, Some(status.interval.as_secs_f64()));
    out.family(&BUILD_INFO)
        .sample(&[env!("CARGO_PKG_VERSION"), status.built_for], true);

    let heap = heap::usage();
    let mut series = out.family(&HEAP);
    series.sample(&["in_use"], heap.in_use);
    series.sample(&["free"], heap.free);

    static PROCESS: LazyLock<ProcessCollector> = LazyLock::new(ProcessCollector::for_self);
    let mut process = PROCESS.collect();
    // The crate rounds CPU time down to whole seconds, which is minutes of our work.
    process.retain(|family| family.name() != CPU.name);
    let cpu = getrusage(UsageWho::RUSAGE_SELF).map(|usage| usage.user_time() + usage.system_time());
    out.single(
        &CPU,
        cpu.ok()
            .map(|time| Value::microseconds(time.num_microseconds() as u64)),
    );
    if let Err(error) = TextEncoder::new().encode(&process, out.raw()) {
        log::debug!("cannot write the process metrics: {error}");
    }
}
