//! The golden cluster's last minute.

use std::sync::Arc;

use super::{NOW, jobs, nodes, statistics};
use crate::ledger::jobs::Reading;
use crate::ledger::{Ledger, Moment};
use crate::model::run::{Consumption, HeldGpu, JobGpus, JobName, Run, RunId};
use crate::model::snapshot::Snapshot;

pub fn ledger(snapshot: &Snapshot) -> Ledger {
    let mut ledger = Ledger::for_one_reading();
    let partitions = snapshot.partitions.as_ref();
    for (minutes, nodes, jobs) in [
        (1, nodes::a_minute_ago(), jobs::a_minute_ago()),
        (2, nodes::now(), jobs::now()),
    ] {
        let now = Moment {
            unix: NOW - 120 + 60 * minutes as i64,
            steady: 60.0 * (minutes - 1) as f64,
        };
        let statistics = Arc::new(statistics::after(minutes));
        ledger.statistics.observe(&statistics, 0, 0, now.steady);
        ledger.nodes.observe(&nodes, partitions, now);
        let partitions = partitions.map(|all| all.as_slice());
        let reading = Reading {
            rules: None,
            requeue_requests: None,
            jobs: Arc::new(jobs),
            nodes: Some(Arc::new(nodes)),
            time: now,
        };
        ledger.jobs.observe(reading, partitions, 300);
    }
    ledger.efficiency.add(&ended_run(), 60.0);
    ledger.accounting_up = Some(true);
    ledger
}

fn ended_run() -> Run {
    let consumption = |allocated, used| Some(Consumption { allocated, used });
    Run {
        id: RunId {
            row: 1,
            job: JobName { id: 1, task: None },
            end: NOW,
        },
        partition: "gpu".into(),
        account: "physics".into(),
        uid: 1001,
        is_complete: true,
        cpu: consumption(240.0, 130.5),
        memory: consumption(6e10, 1e10),
        ..Run::default()
    }
}

pub fn job_gpus() -> JobGpus {
    let gpu = |index| HeldGpu {
        node: "g01".to_owned(),
        index,
        model: "a100".to_owned(),
    };
    JobGpus {
        held: [(1, [0, 2].map(gpu).into())].into(),
        unread: 1,
    }
}
