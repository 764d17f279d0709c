//! What ended jobs used of what they held; needs slurmdbd.

use std::collections::BTreeMap;

use crate::analysis::view::View;
use crate::exposition::{Family, Scope, Writer};
use crate::ledger::Ledger;
use crate::ledger::bounded::Bounded;
use crate::ledger::efficiency::Efficiency;
use crate::metrics::Collector;
use crate::model::run::Consumption;
use crate::model::snapshot::Source;

pub const COLLECTOR: Collector = Collector {
    name: "efficiency",
    about: "What ended jobs used of what they held; needs slurmdbd",
    on_by_default: false,
    sources: &[Source::Runs],
    optional_sources: &[Source::Statistics, Source::Jobs],
    families: &[&ALLOCATED, &USED, &UNMEASURED],
    counters,
    ..Collector::EMPTY
};

const ALLOCATED: Family<1> = Family {
    name: "slurm_SCOPE_ended_allocated_seconds_total",
    scopes: &[Scope::Partition, Scope::Account, Scope::User],
    help: "What the SCOPE's ended runs were given, times how long they ran: sacct's CPUTimeRAW, or byte-seconds of memory. A run whose use was not measured is left out.",
    labels: [("resource", "cpu")],
    example: "5529600",
    query: r#"topk(10, increase(slurm_user_ended_allocated_seconds_total{resource="cpu"}[7d]) - increase(slurm_user_ended_used_seconds_total[7d])) / 3600"#,
    ..Family::COUNTER
};

const USED: Family<1> = Family {
    name: "slurm_SCOPE_ended_used_seconds_total",
    help: "What those runs of the SCOPE used: sacct's TotalCPU, or the peak memory of the largest step times how long the run lasted.",
    example: "3317760",
    query: "increase(slurm_account_ended_used_seconds_total[7d]) / increase(slurm_account_ended_allocated_seconds_total[7d])",
    ..ALLOCATED
};

const UNMEASURED: Family<0> = Family {
    name: "slurm_cluster_unmeasured_runs_total",
    help: "Ended runs that are left out of those counters, because no step ran, a node failed, or the steps' records never reached slurmdbd.",
    example: "12",
    query: "increase(slurm_cluster_unmeasured_runs_total[1d])",
    ..Family::COUNTER
};

fn counters(ledger: &Ledger, view: &View<'_>, out: &mut Writer) {
    let ledger = &ledger.efficiency;
    if ledger.hidden {
        return;
    }
    out.single(&UNMEASURED, Some(ledger.unmeasured));
    let users = view.users();
    let user_name = |uid: &str| uid.parse().map_or(uid.to_owned(), |uid| users.label(uid));
    let allocated: fn(Consumption) -> f64 = |consumption| consumption.allocated;
    let used: fn(Consumption) -> f64 = |consumption| consumption.used;
    for (scope, owners) in [
        (
            Scope::Partition,
            by_label(&ledger.partitions, str::to_owned),
        ),
        (Scope::Account, by_label(&ledger.accounts, str::to_owned)),
        (Scope::User, by_label(&ledger.users, user_name)),
    ] {
        for (family, value) in [(&ALLOCATED, allocated), (&USED, used)] {
            let mut series = out.scoped(family, scope);
            for (owner, totals) in &owners {
                series.sample_of(owner, &["cpu"], value(totals.cpu));
                series.sample_of(owner, &["memory"], value(totals.memory));
            }
        }
    }
}

/// Two uids can have one name.
fn by_label(
    owners: &Bounded<Efficiency>,
    label: impl Fn(&str) -> String,
) -> BTreeMap<String, Efficiency> {
    let mut merged = BTreeMap::<String, Efficiency>::new();
    for (owner, totals) in owners.iter() {
        merged.entry(label(owner)).or_default().add(totals);
    }
    merged
}
