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

/// From what is in use on each node, and the size and the tasks of each job.
fn snapshot(used: &[Size], asked: &[(Size, u32)]) -> Snapshot {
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
    Snapshot {
        config: Some(Arc::new(Config {
            memory_is_consumable: true,
            backfills: true,
            ..Config::default()
        })),
        nodes: Some(Arc::new(nodes)),
        jobs: Some(Arc::new(jobs)),
        partitions: Some(Arc::new(vec![partition])),
        ..Snapshot::default()
    }
}

fn planned(analysis: &Analysis) -> u64 {
    let plan = analysis.view().derived::<Plan>().unwrap();
    plan.additions.iter().map(|row| row.nodes).sum()
}

/// The shortfall and the plan.
fn answers(used: &[Size], asked: &[(Size, u32)]) -> (u64, u64) {
    let analysis = Analysis::default().followed_by(snapshot(used, asked));
    let view = analysis.view();
    let shortfall = view.derived::<Shortfall>().unwrap().classes[0]
        .nodes
        .unwrap();
    (shortfall, planned(&analysis))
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
fn only_the_plan_for_a_long_queue_outlasts_a_change_and_only_for_a_while() {
    // How many jobs each refresh's plan lags behind, while one arrives before each.
    let lags = |jobs: usize, seconds: i64| {
        let (first, mut analysis) = (snapshot(&[NODE], &[]), Analysis::default());
        [0, 1, 2, 3, 4].map(|refresh| {
            analysis = analysis.followed_by(Snapshot {
                time: refresh as i64 * seconds,
                jobs: snapshot(&[NODE], &vec![(NODE, 1); jobs + refresh]).jobs,
                ..first.clone()
            });
            (jobs + refresh) as u64 - planned(&analysis)
        })
    };
    assert_eq!(lags(10, 1), [0; 5]);
    assert_eq!(lags(5001, 1), [0, 1, 2, 3, 0]);
    assert_eq!(lags(5001, 30), [0, 1, 0, 1, 0]);
}

#[test]
fn a_huge_array_is_placed_by_arithmetic() {
    assert_eq!(
        answers(&[NODE], &[((3, 1), 4_000_001)]),
        (2_000_001, 2_000_001)
    );
}
