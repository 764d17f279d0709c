//! Every query that we ship, in a real Prometheus that watches a cluster whose state we know.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::ops::RangeInclusive;
use std::path::PathBuf;

use serde_json::Value;
use slurm_lab::{Cluster, Exporter, MAIL, Prometheus, Release, eventually, promtool};

use crate::expect::settles;
use crate::exporter;

const FLOOD: usize = 100;

fn read(path: &str) -> String {
    fs::read_to_string(path).unwrap()
}

fn files(folder: &str) -> Vec<PathBuf> {
    fs::read_dir(folder)
        .unwrap()
        .map(|entry| entry.unwrap().path())
        .collect()
}

fn watched_cluster() -> (Cluster, Exporter, Prometheus) {
    let cluster = (Cluster::builder().slurmd("r1").gpu_accounting(&["a100"]))
        .nodes("n[1-2]")
        .nodes("g[1-3] Gres=gpu:a100:4")
        .nodes("h1 CPUs=16 Gres=gpu:h100:8")
        .partition("cpu Nodes=n[1-2] Default=YES")
        .partition("gpu Nodes=g[1-3],h1")
        .partition("real Nodes=r1")
        .conf("Licenses=solver:4\nAccountingStorageEnforce=limits,qos")
        .start();
    // Root has an association already, and any other administrator needs one.
    cluster.try_run(
        "sacctmgr",
        format!("-i add user {} Account=root", cluster.run("id", "-un")),
    );
    crate::policy::add_accounts(&cluster);
    cluster
        .scontrol("create Reservation=class StartTime=now+7days Duration=60 Nodes=n2 Users=mail");
    let exporter = exporter(&cluster).args("--refresh-interval=500ms").start();
    let target = format!(
        "{{ targets: ['{}'], labels: {{ cluster: lab }} }}",
        exporter.address()
    );
    let prometheus = Prometheus::builder().scrape_configs(&format!(
        "- {{ job_name: slurm, static_configs: [{target}] }}"
    ));
    let prometheus = files("monitoring/rules")
        .iter()
        .fold(prometheus, |builder, file| builder.rule_file(file))
        .start();
    prometheus.wait_for("count_over_time(slurm_job_ends_total[1m]) > 5");
    live_through_a_day(&cluster, &exporter);
    (cluster, exporter, prometheus)
}

fn live_through_a_day(cluster: &Cluster, exporter: &Exporter) {
    let (mail, daemon) = (cluster.as_user(MAIL), cluster.as_user(1));
    mail.allocate("--qos=normal -p gpu -w g1 -c4 --gres=gpu:a100:2");
    daemon.allocate("-A arts --qos=normal -p gpu -w g2 -c8 --gres=gpu:a100:1");
    daemon.allocate("-A arts --qos=normal -p gpu -c1 --gres=gpu:h100:8 -L solver:1");
    daemon.allocate("-A arts --qos=fast -c5 -w n1");
    daemon.sbatch("-A arts --qos=normal -p gpu --array=1-2 --gres=gpu:h100:8");
    mail.sbatch("--qos=normal -p gpu --gres=gpu:a100:1");
    cluster.sbatch_script("-p real --array=1-2", "true");
    let failed = cluster.sbatch_script("-p real", "false");
    cluster.sbatch(format!("--dependency=afterok:{failed}"));
    settles(exporter, "slurm_job_ends_total 3");

    let mut evicted = Some(cluster.allocate("-p real"));
    for round in 1..=2 {
        cluster.scontrol("update NodeName=r1 State=DRAIN Reason=fan");
        exporter.fresh();
        evicted.take().inspect(|&job| cluster.cancel(job));
        settles(exporter, "slurm_node_info{state=drained} 1");
        cluster.scontrol("update NodeName=r1 State=UNDRAIN");
        // It must register again, and the controller's pings are stuck at the simulated nodes.
        cluster.slurmd("r1").restart();
        settles(
            exporter,
            format!("slurm_node_unavailability_duration_seconds_count {round}"),
        );
    }
    cluster.scontrol("update NodeName=g3 State=DRAIN Reason=ECC");
    (0..FLOOD).for_each(|_| _ = mail.scontrol("ping"));
    settles(
        exporter,
        "slurm_cluster_blocked_jobs{cause=limit} 1\nslurm_cluster_blocked_jobs{cause=invalid} 1",
    );
}

fn exactly(value: f64) -> RangeInclusive<f64> {
    value - 1e-9..=value + 1e-9
}

/// Prometheus extrapolates a counter a little beyond its samples.
fn about(value: f64) -> RangeInclusive<f64> {
    value * 0.95..=value * 1.3
}

/// The label that tells the rows apart, and rows that must be there. `..` allows others.
type Answer = (&'static str, Vec<(&'static str, RangeInclusive<f64>)>);

fn answer(question: &str) -> Answer {
    let rows = |rows: &[(&'static str, f64)]| {
        rows.iter()
            .map(|&(row, value)| (row, exactly(value)))
            .collect()
    };
    let others = ("..", exactly(0.0));
    match question {
        "How many GPUs of each model can start a job now?" => {
            ("model", rows(&[("a100", 2.0), ("h100", 0.0)]))
        }
        "How many are stranded?" => ("model", rows(&[("a100", 3.0), ("h100", 0.0)])),
        "Why are jobs waiting?" => (
            "cause",
            rows(&[("capacity", 2.0), ("invalid", 1.0), ("limit", 1.0)]),
        ),
        "Which nodes should I add, and how many?" => {
            ("node_class", rows(&[("16c-15g-8xh100", 2.0)]))
        }
        // These started at once, and so lie in the bucket of one second.
        "What is the 95th-percentile wait in each partition?" => (
            "partition",
            vec![
                ("cpu", exactly(0.95)),
                ("gpu", exactly(0.95)),
                ("real", 0.9..=60.0),
            ],
        ),
        "What share of jobs fail?" => ("", rows(&[("", 0.25)])),
        "Which account is at its limit?" => ("account", rows(&[("physics", 1.0)])),
        "Who holds the GPUs?" => ("user", rows(&[("daemon", 9.0), ("mail", 2.0)])),
        "Which nodes keep failing?" => ("node_name", rows(&[("g3", 1.0), ("r1", 2.0)])),
        "Who is flooding the controller with RPCs?" => {
            ("user", vec![("mail", about(FLOOD as f64)), others])
        }
        _ => panic!("give {question:?} an expected answer"),
    }
}

fn wrong_answers(prometheus: &Prometheus) -> Vec<String> {
    let page = read("docs/queries.md");
    let sections: Vec<&str> = page.split("\n## ").skip(1).collect();
    assert_eq!(sections.len(), 10);
    let check = |section: &&str| {
        let question = section.lines().next().unwrap();
        let (label, mut expected) = answer(question);
        let open = expected.iter().any(|(row, _)| *row == "..");
        expected.retain(|(row, _)| *row != "..");
        let samples = prometheus
            .query(promql_blocks(section).next().unwrap())
            .unwrap();
        let found: BTreeMap<_, _> = samples
            .iter()
            .map(|sample| (sample.label(label), sample.value))
            .collect();
        let right = (open || samples.len() == expected.len())
            && expected
                .iter()
                .all(|(row, range)| found.get(row).is_some_and(|value| range.contains(value)));
        (!right).then(|| format!("{question} {found:?}"))
    };
    sections.iter().filter_map(check).collect()
}

fn promql_blocks(markdown: &str) -> impl Iterator<Item = &str> {
    markdown
        .split("```promql\n")
        .skip(1)
        .map(|block| block.split("```").next().unwrap())
}

fn headline(title: &str) -> RangeInclusive<f64> {
    match title {
        "Controller"
        | "Exporters leading"
        | "Failed nodes"
        | "Can never start"
        | "Waiting for a limit"
        | "Accounts at a limit"
        | "Jobs held by account or QOS limits" => exactly(1.0),
        "CPUs allocated" => exactly(18.0 / 64.0),
        "GPUs available" | "Waiting for nodes" => exactly(2.0),
        "GPUs stranded" | "Accounts with jobs" | "Users with jobs" => exactly(3.0),
        "Pending jobs" | "GPUs unavailable" => exactly(4.0),
        "Jobs that failed" => exactly(0.25),
        "slurmdbd queue" => exactly(0.0),
        "Failures" => 3.0..=4.0,
        // Times and rates, which depend on how fast the test runs.
        "Longest wait for nodes" | "Mean time to restore" | "Mean time to drain" => 0.1..=600.0,
        "GPU hours between failures" => 20.0 * 5.0 / 3600.0..=20.0 * 600.0 / 3600.0,
        "Main cycle" | "Backfill cycle" => 1e-6..=1.0,
        "RPCs" => 0.3..=30.0,
        _ => panic!("give the headline {title:?} an expected value"),
    }
}

/// As Grafana would send it, with everything selected.
fn interpolated(expr: &str) -> String {
    [
        ("$cluster", "lab"),
        ("$__range", "10m"),
        ("$__rate_interval", "1m"),
        ("$__interval", "2s"),
    ]
    .into_iter()
    .chain(["$partition", "$account", "$model"].map(|filter| (filter, ".*")))
    .fold(expr.to_owned(), |expr, (variable, value)| {
        expr.replace(variable, value)
    })
}

fn wrong_panels(prometheus: &Prometheus) -> Vec<String> {
    let mut wrong = Vec::new();
    let dashboards = files("monitoring/dashboards");
    assert_eq!(dashboards.len(), 5);
    for file in dashboards {
        let dashboard: Value = serde_json::from_str(&read(file.to_str().unwrap())).unwrap();
        for variable in dashboard["templating"]["list"].as_array().unwrap() {
            if let Some(query) = variable["query"]
                .as_str()
                .and_then(|query| query.strip_prefix("label_values("))
            {
                let (series, label) = query.trim_end_matches(')').rsplit_once(", ").unwrap();
                let samples = prometheus.query(&interpolated(series)).unwrap();
                assert!(
                    samples.iter().any(|sample| !sample.label(label).is_empty()),
                    "{query}"
                );
            }
        }
        let mut is_headline = true;
        for panel in dashboard["panels"].as_array().unwrap() {
            let title = panel["title"].as_str().unwrap();
            if panel["type"] == "row" {
                is_headline = false;
                continue;
            }
            assert!(
                panel["description"].is_string()
                    && panel["fieldConfig"]["defaults"]["unit"].is_string(),
                "{title}"
            );
            for target in panel["targets"].as_array().unwrap() {
                let expr = interpolated(target["expr"].as_str().unwrap());
                let samples = prometheus
                    .query(&expr)
                    .unwrap_or_else(|error| panic!("{title}: {error}"));
                let exported =
                    !expr.contains("cycle_exits") || Release::installed() >= Release(23, 11);
                let right = match &samples[..] {
                    [one] if is_headline => headline(title).contains(&one.value),
                    [] => !exported,
                    all => !is_headline && all.iter().all(|sample| sample.value.is_finite()),
                };
                if !right {
                    wrong.push(format!("{title}: {expr} gives {samples:?}"));
                }
            }
        }
    }
    wrong
}

fn wrong_rules(prometheus: &Prometheus) -> Vec<String> {
    let groups = prometheus.api("rules").unwrap();
    let rules = groups["groups"]
        .as_array()
        .unwrap()
        .iter()
        .flat_map(|group| group["rules"].as_array().unwrap());
    let check = |rule: &Value| {
        let name = rule["name"].as_str().unwrap();
        let records = rule["type"] != "recording" || !prometheus.query(name).unwrap().is_empty();
        (rule["health"] != "ok" || !records).then(|| format!("{name}: {}", rule["lastError"]))
    };
    let mut wrong: Vec<String> = rules.filter_map(check).collect();
    let pending = prometheus.query("ALERTS").unwrap();
    let pending: BTreeSet<_> = pending
        .iter()
        .map(|alert| alert.label("alertname"))
        .collect();
    if pending != ["SlurmAccountAtLimit", "SlurmNodesFailing"].into() {
        wrong.push(format!("alerts: {pending:?}"));
    }
    wrong
}

#[test]
fn questions_dashboards_and_rules_give_the_right_answers() {
    let (_cluster, _exporter, prometheus) = watched_cluster();
    eventually("Prometheus to have the right answers", || {
        let wrong = [wrong_answers, wrong_panels, wrong_rules]
            .map(|check| check(&prometheus))
            .concat();
        if wrong.is_empty() { Ok(()) } else { Err(wrong) }
    });
    for query in promql_blocks(&read("docs/metrics.md")) {
        prometheus
            .query(query)
            .unwrap_or_else(|error| panic!("{query}: {error}"));
    }
}

#[test]
fn each_alert_fires_stays_quiet_and_has_a_runbook_entry() {
    let cases = files("tests/cluster/rule_cases");
    let (mut fires, mut quiet) = (BTreeSet::new(), BTreeSet::new());
    for file in &cases {
        promtool(["test", "rules", file.to_str().unwrap()], "").success();
        let file: Value = serde_norway::from_str(&read(file.to_str().unwrap())).unwrap();
        let checks = file["tests"]
            .as_array()
            .unwrap()
            .iter()
            .filter_map(|test| test["alert_rule_test"].as_array());
        for check in checks.flatten() {
            let seen = if check["exp_alerts"].as_array().unwrap().is_empty() {
                &mut quiet
            } else {
                &mut fires
            };
            seen.insert(check["alertname"].as_str().unwrap().to_owned());
        }
    }
    let named = |path, prefix| -> BTreeSet<String> {
        read(path)
            .lines()
            .filter_map(|line| Some(line.trim().strip_prefix(prefix)?.to_owned()))
            .collect()
    };
    let alerts = named("monitoring/rules/slurm-alerts.yml", "- alert: ");
    assert_eq!(fires, alerts);
    assert_eq!(quiet, alerts);
    assert_eq!(named("docs/runbook.md", "## "), alerts);
    promtool("check config monitoring/prometheus.yml", "").success();
}
