//! Accounts, and the limits of accounts, QOS and users. Their ceilings are in `queue`.

mod blocked;
mod budgets;
mod groups;
mod users;

use std::collections::BTreeMap;

use crate::analysis::view::View;
use crate::exposition::{Family, Scope, Writer};
use crate::metrics::Collector;
use crate::model::accounting::{Accounting, Limit, LimitSet, Usage};
use crate::model::privacy::PrivateData;
use crate::model::snapshot::Source;

pub const COLLECTOR: Collector = Collector {
    name: "limits",
    about: "Accounts, and how close accounts, QOS and users are to their limits; needs slurmdbd",
    sources: &[Source::Accounting],
    optional_sources: &[
        Source::Jobs,
        Source::Nodes,
        Source::Partitions,
        Source::Reservations,
        Source::Licenses,
        Source::Topology,
    ],
    families: &[
        &ACCOUNT_INFO,
        &groups::JOB_LIMIT,
        &groups::JOB_LIMIT_USAGE,
        &groups::USAGE,
        &budgets::LIMIT,
        &budgets::USED,
        &users::USAGE,
        &blocked::JOBS,
    ],
    gauges,
    ..Collector::EMPTY
};

const ACCOUNT_INFO: Family<2> = Family {
    name: "slurm_account_info",
    help: "An account and its parent; always 1.",
    labels: [("account", "physics"), ("parent", "science")],
    query: "sum by (parent, state) (slurm_account_queue_jobs * on (account) group_left (parent) slurm_account_info)",
    // Every account is listed, whether it has jobs or not.
    public_despite: PrivateData::JOBS,
    ..Family::GAUGE
};

const OWNER_SCOPES: &[Scope] = &[Scope::Account, Scope::Qos];

/// The accounts or the QOS, by name.
type Owners<'a> = BTreeMap<&'a str, (&'a LimitSet, &'a Usage)>;

fn gauges(view: &View<'_>, out: &mut Writer) {
    let (Some(accounting), Some(config)) = (view.accounting(), view.config()) else {
        return;
    };
    account_info(accounting, out);
    if !config.enforces_limits {
        return;
    }
    // Only the multifactor plugin counts what has been used.
    let counts_past_use = config.fair_share.is_some();
    let accounts = (accounting.accounts())
        .map(|account| (&*account.account, (&account.limits, &account.usage)))
        .collect();
    let qos = (accounting.qos.iter())
        .map(|qos| (&*qos.name, (&qos.limits, &qos.usage)))
        .collect();
    for (scope, owners) in [(Scope::Account, accounts), (Scope::Qos, qos)] {
        groups::write(scope, &owners, out);
        budgets::write(scope, &owners, counts_past_use, out);
    }
    users::write(accounting, view.users(), counts_past_use, out);
    blocked::write(view, out);
}

fn account_info(accounting: &Accounting, out: &mut Writer) {
    let names: BTreeMap<u32, &str> = (accounting.accounts())
        .map(|account| (account.id, &*account.account))
        .collect();
    let parents: BTreeMap<&str, u32> = (accounting.accounts())
        .map(|account| (&*account.account, account.parent_id))
        .collect();
    let mut series = out.family(&ACCOUNT_INFO);
    for (name, parent) in parents {
        series.sample(&[name, names.get(&parent).unwrap_or(&"")], true);
    }
}

/// The `resource` and `model` labels, which are empty for a count of jobs or wall time.
fn resource_labels(limit: &Limit) -> [&str; 2] {
    (limit.resource.as_ref()).map_or(["", ""], |resource| [&resource.name, &resource.model])
}
