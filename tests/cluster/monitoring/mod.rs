//! Every query, dashboard and rule that we ship, in a real Prometheus that watches a real cluster.

mod alerts;
mod hardware;
mod healthy;
mod panels;
mod questions;
mod rules;
mod site;

use std::fs;
use std::ops::RangeInclusive;
use std::path::{Path, PathBuf};

use slurm_lab::eventually;

use site::Site;

fn read(path: impl AsRef<Path>) -> String {
    fs::read_to_string(path).unwrap()
}

fn files(folder: &str) -> Vec<PathBuf> {
    fs::read_dir(folder)
        .unwrap()
        .map(|entry| entry.unwrap().path())
        .collect()
}

fn exactly(value: f64) -> RangeInclusive<f64> {
    value - 1e-9..=value + 1e-9
}

/// The hours that so many GPUs or CPUs can gather in a test, however fast it runs.
fn hours_of(count: f64) -> RangeInclusive<f64> {
    count / 3600.0..=count * 600.0 / 3600.0
}

#[test]
fn questions_dashboards_and_rules_give_the_right_answers() {
    let site = Site::start();
    eventually("Prometheus to have the right answers", || {
        let checks = [
            questions::wrong_answers,
            panels::wrong_panels,
            rules::wrong_rules,
        ];
        let wrong = checks.map(|check| check(&site.prometheus)).concat();
        if wrong.is_empty() { Ok(()) } else { Err(wrong) }
    });
    panels::links_lead_to_pages(&site.prometheus, &site.exporter);
    let pages = read("docs/metrics.md") + &read("docs/queries.md");
    for query in questions::promql_blocks(&pages) {
        site.prometheus
            .query(query)
            .unwrap_or_else(|error| panic!("{query}: {error}"));
    }
}
