//! The golden page: a fixed cluster, written by every collector and profile, and compared byte for
//! byte with `tests/golden/`. It makes each change to the page a visible diff.

mod accounting;
mod jobs;
mod ledger;
mod nodes;
mod statistics;

use std::collections::BTreeSet;
use std::path::Path;
use std::sync::Arc;
use std::{env, fs};

use strum::IntoEnumIterator;

use super::compat::Profile;
use super::{COLLECTORS, Collector};
use crate::analysis::view::Analysis;
use crate::exposition::Writer;
use crate::model::config::Controller;
use crate::model::priority::{Factors, Priorities};
use crate::model::snapshot::{Snapshot, Source, UserNames};

const NOW: i64 = 1_767_225_600;

pub fn snapshot() -> Snapshot {
    let controller = |host: &str, primary, up| Controller {
        host: host.to_owned(),
        primary,
        up: Some(up),
    };
    let users = [(0, "root"), (1001, "user1"), (1002, "user2")];
    Snapshot {
        purchasing: Arc::default(),
        topology: None,
        history: None,
        priorities: Some(Arc::new(priorities())),
        config: Some(Arc::new(nodes::config())),
        controllers: Some(Arc::new(vec![
            controller("ctl1", true, true),
            controller("ctl2", false, false),
        ])),
        statistics: Some(Arc::new(statistics::after(2))),
        accounting: Some(Arc::new(accounting::accounting())),
        partitions: Some(Arc::new(nodes::partitions())),
        nodes: Some(Arc::new(nodes::now())),
        reservations: Some(Arc::new(nodes::reservations())),
        licenses: Some(Arc::new(nodes::licenses())),
        jobs: Some(Arc::new(jobs::now())),
        job_gpus: Some(Arc::new(ledger::job_gpus())),
        runs_read: true,
        users: Arc::new(UserNames {
            names: users
                .map(|(uid, name)| (uid, name.to_owned()))
                .into_iter()
                .collect(),
            ..UserNames::default()
        }),
        main_scheduler_depth: Some(12.5),
        time: NOW,
    }
}

fn priorities() -> Priorities {
    let mut priorities = Priorities::default();
    for (job, fairshare, nice) in [(3, 5000.0, 0.0), (4, 800.0, 10.0)] {
        let factors = Factors {
            fairshare,
            nice,
            ..Factors::default()
        };
        priorities.add(job, "gpu".to_owned(), factors);
    }
    priorities
}

/// Families are sorted by name, since their order means nothing.
fn render(collector: &Collector) -> String {
    let ledger = ledger::ledger(&snapshot());
    let analysis = Analysis::default().followed_by(snapshot());
    let view = analysis.view();
    let mut out = Writer::default();
    (collector.gauges)(&view, &mut out);
    (collector.remembered)(&ledger, &view, &mut out);
    (collector.counters)(&ledger, &view, &mut out);
    for source in view.inputs().sources() {
        let is_loaded = source == Source::Config || collector.wants(source);
        assert!(
            is_loaded,
            "{} reads {source:?}, so it must list it",
            collector.name
        );
    }
    let text = String::from_utf8(out.into_bytes()).unwrap();
    let families: BTreeSet<&str> = text.split("# HELP ").skip(1).collect();
    families
        .into_iter()
        .flat_map(|family| ["# HELP ", family])
        .collect()
}

#[test]
fn the_golden_page_is_unchanged() {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/golden");
    let profiles = Profile::iter().flat_map(|profile| profile.collectors(&[]));
    let mut changed = Vec::new();
    for collector in COLLECTORS.iter().copied().chain(profiles) {
        let path = folder.join(format!("{}.txt", collector.name));
        let text = render(collector);
        slurm_lab::Page::new(&text);
        if env::var_os("UPDATE_GOLDEN").is_some() {
            fs::write(&path, &text).unwrap();
        }
        if fs::read_to_string(&path).ok() != Some(text) {
            changed.push(collector.name);
        }
    }
    assert!(
        changed.is_empty(),
        "{changed:?} changed. Run `UPDATE_GOLDEN=1 cargo test --lib golden`, and read the diff"
    );
}
