//! The lists and the search, against `squeue` and `sinfo`.

use std::collections::BTreeSet;

use serde_json::json;
use slurm_lab::{Cluster, Exporter, MAIL};

use super::{answers, api, job};
use crate::{add_records, exporter, watching};

/// One key of each row, from all pages.
fn column(exporter: &Exporter, list: &str, key: &str) -> Vec<String> {
    let (mut values, mut page) = (Vec::new(), json!(1));
    while !page.is_null() {
        let (_, answer) = api(exporter, &format!("{list}&page={page}"));
        let rows = answer["listed"]
            .as_array()
            .unwrap_or_else(|| panic!("{list}: {answer}"));
        values.extend(rows.iter().map(|row| row[key].as_str().unwrap().to_owned()));
        page = answer["next"].clone();
        assert!(!page.is_null() || answer["count"] == values.len(), "{list}");
    }
    values.sort();
    values
}

fn sorted(lines: String) -> Vec<String> {
    Vec::from_iter(BTreeSet::from_iter(lines.lines().map(str::to_owned)))
}

#[test]
fn the_filters_agree_with_squeue_and_sinfo_over_all_pages() {
    let cluster = (Cluster::builder().nodes("n[001-450]"))
        .partition("main Nodes=ALL Default=YES")
        .partition("few Nodes=n[001-003]")
        .start();
    cluster.scontrol("update NodeName=n[003-220] State=DRAIN Reason=Firmware");
    let mail = cluster.as_user(MAIL);
    add_records(&mail, 420);
    mail.allocate("-A physics -p few -w n001 -J Train");
    cluster.allocate("-w n[001-002]");
    cluster.hold("-p few,main -A physics --array=1-7");
    let exporter = watching(&cluster);
    answers(
        &exporter,
        "jobs",
        json!({"count": 423, "tasks": 429, "next": 2}),
    );

    for (filter, flags) in [
        ("state=&user=", ""),
        ("user=mail", "-u mail"),
        ("user=8&state=Running", "-u mail -t R"),
        ("state=PD,+r&partition=few", "-p few"),
        ("cause=held", "-t PD"),
        ("account=Physics", "-A physics"),
        ("node=n002", "-w n002"),
        ("node=n%5B001-009%5D", "-w n[001-009]"),
        ("q=rai", "-n Train"),
    ] {
        // Without `-r`, newer releases join the records of an array. With it, they split one.
        let tasks = cluster.run("squeue", format!("-hr -o %i {flags}"));
        let whole = |id| match id {
            id if str::starts_with(id, "423_") => "423_[1-7]\n".to_owned(),
            id => format!("{id}\n"),
        };
        let theirs = sorted(tasks.lines().map(whole).collect());
        // Some releases leave the first task a record of pending tasks.
        let ours = column(&exporter, &format!("jobs?{filter}"), "id").join("\n");
        assert_eq!(sorted(ours.replace("1_[1]", "1_1")), theirs, "{filter}");
    }
    for (filter, flags) in [
        ("q=", ""),
        ("health=failed", "-t drain"),
        ("q=firmware&partition=few", "-p few -t drain"),
        ("q=mixed", "-t mix"),
        ("q=n%5B199-402%5D", "-n n[199-402]"),
    ] {
        let theirs = sorted(cluster.run("sinfo", format!("-h -N -o %N {flags}")));
        assert_eq!(
            column(&exporter, &format!("nodes?{filter}"), "name"),
            theirs,
            "{filter}"
        );
    }
    answers(
        &exporter,
        "jobs?page=18446744073709551615",
        json!({"listed": [], "next": null}),
    );
    for (route, named) in [
        ("jobs?state=asleep", "asleep"),
        ("jobs?cause=luck", "luck"),
        ("jobs?users=mail", "users"),
        ("jobs?page=0", "page"),
        ("jobs?node=n%5B1-99999999%5D", "host list"),
        ("nodes?health=poor", "poor"),
    ] {
        let (status, answer) = api(&exporter, route);
        assert!(
            status == 400 && answer["error"].as_str().unwrap().contains(named),
            "{answer}"
        );
    }
}

#[test]
fn an_arrays_id_is_all_of_it_and_a_range_is_those_tasks() {
    let cluster = Cluster::builder().slurmd("real").start();
    let array = cluster.sbatch_script("-H --array=1-6", "true");
    cluster.scontrol(format!("update JobId={array}_[1-2] Comment=split"));
    let exporter = watching(&cluster);
    let tasks = |range: &str| format!("{array}_%5B{range}%5D");
    job(
        &exporter,
        tasks("2-4"),
        json!({"tasks": 3, "related": {"count": 2, "tasks": 3}}),
    );
    job(&exporter, tasks("4-99:2"), json!({"tasks": 2}));
    assert_eq!(api(&exporter, &format!("jobs/{}", tasks("7-9"))).0, 404);

    // The array's own id goes with the last task to start.
    cluster.scontrol(format!("release {array}_[3-6]"));
    job(
        &exporter,
        tasks("3-6"),
        json!({"state": "completed", "tasks": 4, "related": {"count": 4}}),
    );
    job(
        &exporter,
        array,
        json!({"id": array.to_string(), "state": "pending", "cause": "held", "tasks": 6, "related": {"count": 6}}),
    );
}

#[test]
fn the_search_finds_what_people_type() {
    let cluster = Cluster::builder()
        .nodes("n[1-3]")
        .nodes("g1 Gres=gpu:h100:2")
        .start();
    cluster.scontrol(["update", "NodeName=n2", "State=DRAIN", "Reason=Bad DIMM"]);
    let id = cluster.allocate("-J protein-fold -A physics --gres=gpu:h100:1");
    cluster.hold(["-J", &"x".repeat(1000)]);
    let all = watching(&cluster);
    let heading = format!("<h1>Job {id} ");
    for (text, expected) in [
        ("Protein".to_owned(), &*heading),
        (format!("%23{id}"), &heading),
        (format!("{id}.batch"), &heading),
        ("RUNNING".to_owned(), &heading),
        ("physics".to_owned(), "<h1>Account"),
        ("bad+dimm".to_owned(), "<h1>Node <bdi>n2"),
        ("drained".to_owned(), "<h1>Node <bdi>n2"),
        ("H100".to_owned(), "2 results"),
    ] {
        let page = all.get(&format!("/search?q={text}"));
        assert!(page.body.contains(expected), "{text}: {page:?}");
    }
    for route in ["/jobs", "/search?q=xxx"] {
        let page = all.get(route).body;
        assert!(
            page.contains("xxx…") && !page.contains(&"x".repeat(100)),
            "{route}"
        );
    }
    let without = exporter(&cluster).args("--no-collector.node").start();
    job(&without, id, json!({"state": "running"}));
    let page = without.get("/search?q=n3");
    assert!(
        page.body.contains("look-up of nodes is turned off"),
        "{page:?}"
    );
}
