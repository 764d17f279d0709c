//! The rule files: their cases for promtool, and copies that a test can wait for.

use std::collections::BTreeSet;
use std::time::Duration;

use serde_json::Value;
use slurm_lab::{Prometheus, PrometheusBuilder, promtool};

use super::{files, read};

pub fn as_shipped() -> PrometheusBuilder {
    let texts = files("monitoring/rules").into_iter().map(read);
    texts.fold(Prometheus::builder(), PrometheusBuilder::rules)
}

/// The rules with every span of time shortened, and nothing else changed.
pub fn shortened() -> PrometheusBuilder {
    let texts = files("monitoring/rules").into_iter().map(read);
    (texts.map(|text| shorten(&text))).fold(Prometheus::builder(), PrometheusBuilder::rules)
}

/// The rules as shipped, except that an alert fires as soon as it would be pending.
pub fn without_waiting() -> PrometheusBuilder {
    let strip = |text: String| {
        let lines = text.split_inclusive('\n');
        String::from_iter(lines.filter(|line| !line.trim_start().starts_with("for: ")))
    };
    let texts = files("monitoring/rules").into_iter().map(read);
    (texts.map(strip)).fold(Prometheus::builder(), PrometheusBuilder::rules)
}

/// The longest that a span of time is after [`shortened`], in seconds.
pub const LONGEST_SPAN: u64 = 10;

/// Two minutes become a second, within bounds that leave every range a few scrapes.
fn short_seconds(span: Duration) -> u64 {
    (span.as_secs() / 120).clamp(3, LONGEST_SPAN)
}

/// Rules spell a span as `15m`, or as `15 * 60` or `24 * 3600` where they compare seconds.
fn shorten(rules: &str) -> String {
    let mut words: Vec<String> = Vec::new();
    for piece in rules.split_inclusive([' ', '\n', '[', ']', ')']) {
        let word = piece.trim_end_matches([' ', '\n', '[', ']', ')']);
        let end = &piece[word.len()..];
        if matches!(word, "60" | "3600") && words.last().is_some_and(|last| last == "* ") {
            words.pop();
            let count: u64 = words.pop().unwrap().trim().parse().unwrap();
            let span = Duration::from_secs(count * word.parse::<u64>().unwrap());
            words.push(format!("{}{end}", short_seconds(span)));
        } else if let (Ok(span), false) = (humantime::parse_duration(word), word == "0") {
            words.push(format!("{}s{end}", short_seconds(span)));
        } else {
            words.push(piece.to_owned());
        }
    }
    words.concat()
}

pub fn wrong_rules(prometheus: &Prometheus) -> Vec<String> {
    let groups = prometheus.api("rules").unwrap();
    let rules = groups["groups"]
        .as_array()
        .unwrap()
        .iter()
        .flat_map(|group| group["rules"].as_array().unwrap());
    // The series that are recorded beside the alerts exist only while there is trouble.
    let recording = read("monitoring/rules/slurm-recording.yml");
    let check = |rule: &Value| {
        let name = rule["name"].as_str().unwrap();
        let records = !recording.contains(&format!("record: {name}\n"))
            || !prometheus.query(name).unwrap().is_empty();
        (rule["health"] != "ok" || !records).then(|| format!("{name}: {}", rule["lastError"]))
    };
    let mut wrong: Vec<String> = rules.filter_map(check).collect();
    let pending = alert_names(prometheus, "ALERTS");
    if !pending.is_empty() {
        wrong.push(format!("alerts: {pending:?}"));
    }
    wrong
}

/// The alerts that a query over `ALERTS` gives, in order.
pub fn alert_names(prometheus: &Prometheus, query: &str) -> Vec<String> {
    let alerts = prometheus.query(query).unwrap();
    let names = alerts
        .iter()
        .map(|alert| alert.label("alertname").to_owned());
    Vec::from_iter(names.collect::<BTreeSet<_>>())
}

#[test]
fn each_alert_fires_stays_quiet_and_has_a_runbook_entry() {
    let (mut fires, mut quiet) = (BTreeSet::new(), BTreeSet::new());
    for file in files("tests/cluster/rule_cases") {
        promtool(["test", "rules", file.to_str().unwrap()], "").success();
        let file: Value = serde_norway::from_str(&read(file)).unwrap();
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

#[test]
fn shortening_changes_spans_of_time_and_no_threshold() {
    assert_eq!(
        shorten("for: 15m\nrate(a[5m]) == 0 or (b offset 1d) > 60 or time() - c > 15 * 60\n"),
        "for: 7s\nrate(a[3s]) == 0 or (b offset 10s) > 60 or time() - c > 7\n"
    );
}
