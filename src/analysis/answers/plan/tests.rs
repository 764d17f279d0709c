//! The plan and the shortfall against packings that are found by trying every one.

use std::sync::Arc;

use proptest::collection::vec;
use proptest::prelude::*;

use super::Plan;
use crate::analysis::answers::shortfall::Shortfall;
use crate::analysis::view::Analysis;
use crate::model::config::Config;
use crate::model::fixtures;
use crate::model::job::Job;
use crate::model::job::shape::{Memory, Request, ShapeRecord, Sizes};
use crate::model::node::state::{BaseState, NodeState};
use crate::model::partition::Partition;
use crate::model::snapshot::Snapshot;

/// CPUs and GB.
type Size = (u64, u64);

const NODE: Size = (8, 16);

/// The shortfall and the plan, given what is in use on each node, and the size and the tasks of
/// each job.
fn answers(used: &[Size], asked: &[(Size, u32)]) -> (u64, u64) {
    let working = NodeState {
        base: BaseState::Mixed,
        ..NodeState::default()
    };
    let nodes = fixtures::nodes(
        used.iter()
            .map(|&(cpus, gb)| (working.clone(), cpus, gb * 1000)),
    );
    let tres = |((cpus, gb), _): &(Size, u32)| format!("cpu={cpus},mem={gb}000M,node=1");
    let tres: Vec<String> = asked.iter().map(tres).collect();
    let jobs = fixtures::jobs((0..).zip(asked).zip(&tres).map(
        |((id, &((cpus, gb), tasks)), tres)| {
            let sizes = Sizes {
                cpus_per_task: cpus as u16,
                memory: Memory::PerNode(gb * 1000),
                ..Sizes::default()
            };
            let request = Some(Request {
                sizes,
                ..Request::default()
            });
            let shape = ShapeRecord {
                tres: tres.as_bytes(),
                request,
                ..ShapeRecord::default()
            };
            (
                Job {
                    tasks,
                    ..fixtures::job(id)
                },
                shape,
            )
        },
    ));
    let partition = Partition {
        name: fixtures::PARTITION.to_owned(),
        state: "up",
        nodes: vec![(0, used.len() - 1)],
        ..Partition::default()
    };
    let analysis = Analysis::default().followed_by(Snapshot {
        config: Some(Arc::new(Config {
            memory_is_consumable: true,
            backfills: true,
            ..Config::default()
        })),
        nodes: Some(Arc::new(nodes)),
        jobs: Some(Arc::new(jobs)),
        partitions: Some(Arc::new(vec![partition])),
        ..Snapshot::default()
    });
    let view = analysis.view();
    let plan = view.derived::<Plan>().unwrap();
    let shortfall = view.derived::<Shortfall>().unwrap().classes[0]
        .nodes
        .unwrap();
    (shortfall, plan.additions.iter().map(|row| row.nodes).sum())
}

fn can_pack(free: &mut [Size], tasks: &[Size]) -> bool {
    let Some((&(cpus, gb), rest)) = tasks.split_first() else {
        return true;
    };
    (0..free.len()).any(|at| {
        let room = free[at];
        if room.0 < cpus || room.1 < gb || free[..at].contains(&room) {
            return false;
        }
        free[at] = (room.0 - cpus, room.1 - gb);
        let packed = can_pack(free, rest);
        free[at] = room;
        packed
    })
}

fn fewest_nodes(used: &[Size], asked: &[(Size, u32)]) -> u64 {
    let tasks: Vec<Size> = asked
        .iter()
        .flat_map(|&(size, tasks)| vec![size; tasks as usize])
        .collect();
    let mut free: Vec<Size> = used
        .iter()
        .map(|(cpus, gb)| (NODE.0 - cpus, NODE.1 - gb))
        .collect();
    while !can_pack(&mut free, &tasks) {
        free.push(NODE);
    }
    (free.len() - used.len()) as u64
}

proptest! {
    #![proptest_config(crate::testing::seeded())]

    #[test]
    fn the_fewest_nodes_lie_between_the_shortfall_and_the_plan(
        used in vec((0..=NODE.0, 0..=NODE.1), 1..4),
        asked in vec(((1..=NODE.0, 1..=NODE.1), 1..4_u32), 1..4),
    ) {
        let ((shortfall, plan), fewest) = (answers(&used, &asked), fewest_nodes(&used, &asked));
        prop_assert!(shortfall <= fewest && fewest <= plan, "{shortfall}, {fewest}, {plan}");
        if asked.len() == 1 {
            prop_assert_eq!((shortfall, plan), (fewest, fewest));
        }
    }
}

#[test]
fn a_huge_array_is_placed_by_arithmetic() {
    assert_eq!(
        answers(&[NODE], &[((3, 1), 4_000_001)]),
        (2_000_001, 2_000_001)
    );
}
