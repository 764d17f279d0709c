//! The golden cluster's settings, nodes, partitions, reservations and licences.

use super::NOW;
use crate::model::config::{Config, FairShareAlgorithm, PreemptMode, Preemption};
use crate::model::job::shape::Memory;
use crate::model::license::License;
use crate::model::node::state::{BaseState, NodeState};
use crate::model::node::{HardwareRecord, Node, Nodes, NodesBuilder, UseRecord};
use crate::model::parse::unparsed::ParseErrors;
use crate::model::partition::{JobDefaults, Partition};
use crate::model::reservation::{Extent, Reservation};
use crate::model::resource::Resource;

pub fn config() -> Config {
    Config {
        cluster_name: "golden".to_owned(),
        version: "24.11.5".to_owned(),
        memory_is_consumable: true,
        has_accounting: true,
        enforces_limits: true,
        backfills: true,
        fair_share: Some(FairShareAlgorithm::Classic {
            dampening: 1.0,
            depth_oblivious: false,
        }),
        min_job_age: 300,
        max_job_count: 10000,
        max_dbd_messages: 20024,
        kill_wait: 30,
        preemption: Some(Preemption {
            within_qos: false,
            by_qos: false,
            mode: PreemptMode::End,
            exempt_seconds: 0,
        }),
        job_defaults: JobDefaults {
            memory: Some(Memory::PerCpu(1000)),
            ..JobDefaults::default()
        },
        ..Config::default()
    }
}

fn state(name: &str, base: BaseState) -> NodeState {
    NodeState {
        name: name.to_owned(),
        base,
        drain: name.starts_with("drain"),
        reserved: name == "reserved",
        ..NodeState::default()
    }
}

pub fn now() -> Nodes {
    nodes([
        state("drained", BaseState::Idle),
        state("idle", BaseState::Idle),
        state("down", BaseState::Down),
    ])
}

/// Since then, c2 has drained, c3 has returned and g2 has failed.
pub fn a_minute_ago() -> Nodes {
    nodes([
        state("draining", BaseState::Mixed),
        state("down", BaseState::Down),
        state("idle", BaseState::Idle),
    ])
}

fn nodes([c2, c3, g2]: [NodeState; 3]) -> Nodes {
    let mut problems = ParseErrors::default();
    let mut builder = NodesBuilder::new(&[], &mut problems);
    let cpu = HardwareRecord {
        cpus: 8,
        usable_cpus: 8,
        memory: 16000,
        usable_memory: 15000,
        gres: b"",
        features: b"intel",
        active_features: b"intel",
        ..HardwareRecord::default()
    };
    let gpu = HardwareRecord {
        cpus: 16,
        usable_cpus: 16,
        memory: 64000,
        usable_memory: 64000,
        gres: b"gpu:a100:4",
        features: b"amd,nvlink",
        active_features: b"amd,nvlink",
        ..HardwareRecord::default()
    };
    let full = state("allocated", BaseState::Allocated);
    let mixed = state("mixed", BaseState::Mixed);
    let reserved = state("reserved", BaseState::Idle);
    for (name, state, hardware, cpus, gres) in [
        ("c1", full, cpu, 8, ""),
        ("c2", c2, cpu, 0, ""),
        ("c3", c3, cpu, 0, ""),
        ("c4", reserved, cpu, 0, ""),
        ("g1", mixed, gpu, 4, "gpu:a100:2(IDX:0-1)"),
        ("g2", g2, gpu, 0, "gpu:a100:0(IDX:N/A)"),
    ] {
        let broken = state.drain || state.is_down();
        let node = Node {
            name: name.to_owned(),
            address: name.to_owned(),
            reason: if broken { "fan \"2\"" } else { "" }.to_owned(),
            reason_time: broken.then_some(NOW - 600),
            load: (!broken).then_some(cpus as f64 + 0.25),
            os_free_memory: (!broken).then_some(9000),
            boot_time: (!broken).then_some(NOW - 86400),
            watts: (!broken).then_some(200 + 20 * cpus),
            version: "24.11.5".to_owned(),
            weight: 1,
            state,
            ..Node::default()
        };
        let used = UseRecord {
            cpus: Some(cpus),
            memory: Some(cpus * 1000),
            gres: gres.as_bytes(),
            ..UseRecord::default()
        };
        builder.push(node, hardware, used);
    }
    builder.finish()
}

pub fn partitions() -> Vec<Partition> {
    let partition = |name: &str, first, last| Partition {
        name: name.to_owned(),
        state: "up",
        default: name == "cpu",
        nodes: vec![(first, last)],
        ..Partition::default()
    };
    vec![partition("cpu", 0, 3), partition("gpu", 4, 5)]
}

pub fn reservations() -> Vec<Reservation> {
    vec![Reservation {
        name: "course".to_owned(),
        start: NOW - 3600,
        end: NOW + 3600,
        active: true,
        node_count: 1,
        core_count: 8,
        nodes: vec![(3, 3)],
        node_list: "c4".to_owned(),
        flags_text: "SPEC_NODES".to_owned(),
        users_text: "user2".to_owned(),
        extent: Extent::Nodes(vec![(3, 3)]),
        licenses: [(Resource::license("solver"), 1)].into(),
        accounts: vec!["physics".to_owned()],
        users: vec!["user2".to_owned()],
        partition: "cpu".to_owned(),
        ..Reservation::default()
    }]
}

pub fn licenses() -> Vec<License> {
    vec![License {
        name: "solver".to_owned(),
        total: 10,
        used: 2,
        reserved: 1,
        last_consumed: 3,
        last_deficit: 1,
    }]
}
