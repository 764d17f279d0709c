//! The JSON's keys are released names. `released_keys.txt` lists them, and only ever grows.

use std::collections::BTreeSet;

use serde_json::Value;
use slurm_lab::{Cluster, Exporter, eventually};

use super::api;
use super::limits::await_accounting;
use crate::waste::efficiency::{WORK, measuring};

const RELEASED: &str = include_str!("released_keys.txt");
const MANUAL: &str = include_str!("../../../docs/pages.md");

/// Such as `jobs.limit.name string`. An array stands for its items, and `null` has no type.
fn collect(path: &str, value: &Value, keys: &mut BTreeSet<String>) {
    let kind = match value {
        Value::Null => return,
        Value::Array(items) => {
            return items
                .iter()
                .for_each(|item| collect(&format!("{path}[]"), item, keys));
        }
        Value::Object(fields) => {
            return fields
                .iter()
                .for_each(|(key, field)| collect(&format!("{path}.{key}"), field, keys));
        }
        Value::Bool(_) => "boolean",
        Value::Number(_) => "number",
        Value::String(_) => "string",
    };
    keys.insert(format!("{path} {kind}"));
}

/// `routes` must between them give every key a value.
fn are_the_released_ones(exporter: &Exporter, routes: &[String]) {
    let released: BTreeSet<String> = RELEASED.lines().map(str::to_owned).collect();
    let mut found = BTreeSet::new();
    eventually("every released key", || {
        for route in routes {
            collect(
                route.split(['/', '?']).next().unwrap(),
                &api(exporter, route).1,
                &mut found,
            );
        }
        let missing: Vec<_> = released.difference(&found).cloned().collect();
        missing.is_empty().then_some(()).ok_or(missing)
    });
    let new: Vec<&str> = found.difference(&released).map(String::as_str).collect();
    assert!(
        new.is_empty(),
        "add to released_keys.txt:\n{}\n",
        new.join("\n")
    );
}

#[test]
fn the_jsons_keys_are_the_released_ones() {
    let cluster = (Cluster::builder()
        .nodes("n[1-3] Features=a")
        .slurmd("real")
        .accounting())
    .conf("AccountingStorageEnforce=limits,qos\nPriorityType=priority/multifactor")
    .conf("JobAcctGatherType=jobacct_gather/linux\nJobAcctGatherFrequency=1")
    .partition("main Nodes=n[1-2],real Default=YES MaxTime=600")
    .partition("spare Nodes=n3")
    .start();
    for change in [
        "add qos cap",
        "add account lab GrpTRES=cpu=99",
        "add user mail Account=lab Partition=main GrpTRES=cpu=1",
    ] {
        cluster.sacctmgr(change);
    }
    await_accounting(&cluster, "ready");
    cluster.scontrol("update PartitionName=main QOS=cap");
    cluster.scontrol("update NodeName=n2 State=DRAIN Reason=fan");
    cluster.scontrol("create Reservation=r StartTime=now+2days Duration=60 Nodes=n1 Users=root");
    let slow = "--collector.priority --collector.priority.interval=1s";
    let exporter = measuring(&cluster, slow);
    let ended = cluster.sbatch_script("-w real -t 10", WORK);
    cluster.wait_for_job(ended, "COMPLETED");
    let running = cluster.allocate("-w n1,real --exclusive -t 30");
    let planned = cluster.sbatch("--array=1-3 --exclusive -C a -t 10");
    let limited = cluster.as_user(slurm_lab::MAIL).sbatch("-A lab -c2 -t 10");
    let dependent = cluster.sbatch(format!("-d afterok:{running}"));
    let mut routes =
        Vec::from([ended, running, planned, limited, dependent].map(|id| format!("jobs/{id}")));
    let others = [
        "status",
        "nodes/n1",
        "nodes/n2",
        "nodes/real",
        "nodes/none",
        "partitions/main",
        "users/mail",
        "accounts/lab",
        "try?user=mail&args=-c2+--wckey%3Da",
        "try?args=-c99",
        "try?user=root",
        "jobs",
        "nodes",
    ];
    routes.extend(others.map(String::from));
    exporter.fresh();
    are_the_released_ones(&exporter, &routes);
}

#[test]
fn the_manual_names_every_key() {
    let words: BTreeSet<&str> = (MANUAL.split('`').skip(1).step_by(2))
        .flat_map(|code| code.split(|c: char| !c.is_alphanumeric() && c != '_'))
        .collect();
    let keys = RELEASED
        .lines()
        .flat_map(|line| line.split(' ').next().unwrap().split('.').skip(1));
    let missing: BTreeSet<_> = keys
        .map(|key| key.trim_end_matches("[]"))
        .filter(|key| !words.contains(key))
        .collect();
    assert!(
        !RELEASED.is_empty() && missing.is_empty(),
        "docs/pages.md lacks {missing:?}"
    );
}
