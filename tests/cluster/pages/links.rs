//! Every link from the front page of a messy cluster leads somewhere, and each count to its things.

use std::collections::BTreeSet;

use serde_json::json;
use slurm_lab::{Cluster, MAIL};

use super::{answers, api};
use crate::exporter;
use crate::policy::add_accounts;

/// Each link's route from the site's root, with its text.
fn links(html: &str) -> Vec<(String, String)> {
    let link = |rest: &str| {
        let (target, rest) = rest.split_once("\">").unwrap();
        let pieces = rest.split_once("</a>").unwrap().0.split('<');
        let text = pieces.map(|piece| piece.rsplit('>').next().unwrap());
        let route = target.trim_start_matches("../").trim_start_matches("./");
        (route.replace("&#38;", "&"), text.collect())
    };
    html.split("<a href=\"").skip(1).map(link).collect()
}

#[test]
fn no_link_is_broken_and_each_count_equals_its_list() {
    let cluster = (Cluster::builder().nodes("n[001-230]"))
        .nodes("g[1-2] Gres=gpu:a100:2")
        .gpu_accounting(&["a100"])
        .conf("AccountingStorageEnforce=limits")
        .partition("main Nodes=ALL Default=YES")
        .partition("owner Nodes=g[1-2]")
        .partition("closed Nodes=n001 State=DOWN")
        .partition("brief Nodes=n001 MaxTime=60")
        .partition("empty")
        .start();
    add_accounts(&cluster);
    cluster.scontrol("update NodeName=n[010-120] State=DOWN Reason=power&cooling");
    cluster.scontrol("update NodeName=n[130,132],g2 State=DRAIN Reason=fan");
    cluster.scontrol("update NodeName=n140 State=DRAIN Reason=disk");
    cluster.scontrol("create Reservation=work StartTime=now Duration=600 Nodes=n[200-203] Flags=MAINT Users=root");
    let mail = cluster.as_user(MAIL);
    let running = mail.allocate("--qos=normal -p owner -c2 --gres=gpu:a100:1 --mem=1G");
    mail.sbatch("--qos=normal --array=1-9 -c2 --mem=1G");
    cluster.allocate("-w g1");
    cluster.sbatch("-p owner -w g2");
    cluster.sbatch("-p owner,main --gres=gpu:a100:2");
    cluster.sbatch("-p closed");
    cluster.sbatch("-p brief -t 90");
    cluster.sbatch(format!("-d afterok:{running}"));
    cluster.hold("-c2 : -c3");
    crate::add_records(&cluster, 205);
    let cancelled = cluster.hold("");
    cluster.cancel(cancelled);

    // It reads Slurm only when it is scraped, so all pages show the same moment.
    let exporter = exporter(&cluster).args("--refresh-interval=0").start();
    exporter.wait_for(|page| page.sum("slurm_cluster_queue_jobs", &[("state", "running")]) >= 4.0);
    let in_maintenance = [("health", "maintenance")];
    exporter.wait_for(|page| page.value("slurm_cluster_node_health", &in_maintenance) == Some(4.0));
    answers(&exporter, "status", json!({"node_count": 232}));

    let (mut open, mut seen) = (vec![String::new()], BTreeSet::from([String::new()]));
    let mut counts = BTreeSet::new();
    while let Some(route) = open.pop() {
        let page = exporter.get(&format!("/{route}"));
        assert_eq!(page.status, 200, "{route}");
        for (target, text) in links(&page.body) {
            let list = target.split('?').next().unwrap();
            let figure = text
                .split(' ')
                .next()
                .unwrap()
                .replace(',', "")
                .parse::<u64>();
            if let ("jobs" | "nodes", Ok(figure)) = (list, figure) {
                if counts.insert((target.clone(), figure)) {
                    let key = if list == "jobs" { "tasks" } else { "count" };
                    assert_eq!(
                        api(&exporter, &target).1[key],
                        figure,
                        "{text} on /{route} to {target}"
                    );
                }
            }
            if seen.insert(target.clone()) {
                open.push(target);
            }
        }
    }
    for route in [
        "accounts/science",
        "users/mail",
        "nodes/n230",
        "jobs?page=2",
        &format!("jobs/{cancelled}"),
    ] {
        assert!(seen.contains(route), "nothing leads to {route}");
    }
    for (list, figure) in [
        ("jobs?cause=held", 207),
        ("nodes?health=failed", 115),
        ("nodes?health=failed&reason=power%26cooling", 111),
        ("nodes?health=maintenance", 4),
    ] {
        assert!(
            counts.contains(&(list.to_owned(), figure)),
            "{list}: {counts:?}"
        );
    }
}
