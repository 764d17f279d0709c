//! Records for tests of pure logic.

use crate::model::job::reason::Reason;
use crate::model::job::shape::ShapeRecord;
use crate::model::job::table::{JobOptions, JobRecord, Jobs, JobsBuilder};
use crate::model::job::text::JobText;
use crate::model::job::{Array, Job, JobState, Links, Sharing, StateNames, Times};
use crate::model::node::state::NodeState;
use crate::model::node::{HardwareRecord, Node, Nodes, NodesBuilder, UseRecord};
use crate::model::parse::unparsed::ParseErrors;

pub const PARTITION: &str = "main";

/// A plain job that waits its turn.
pub fn job(id: u32) -> Job {
    const PRIORITY: Reason = Reason {
        cause: crate::model::job::reason::Cause::Capacity,
        name: "Priority",
    };
    static NO_STATE: StateNames = StateNames::NONE;
    Job {
        id,
        array: Array::default(),
        tasks: 1,
        state: JobState::Pending,
        state_names: &NO_STATE,
        reason: &PRIORITY,
        completing: false,
        configuring: false,
        preempting: false,
        backfilled: false,
        ran: false,
        restarts: 0,
        priority: 0,
        time_limit: None,
        assoc_id: 0,
        het: None,
        cron: false,
        exit_code: 0,
        planned: false,
        billing: 0,
        is_from_sibling: false,
        sharing: Sharing::Default,
        times: Times::default(),
        links: Links::default(),
    }
}

pub fn jobs<'a>(all: impl IntoIterator<Item = (Job, ShapeRecord<'a>)>) -> Jobs {
    let mut problems = ParseErrors::default();
    let mut builder = JobsBuilder::new(0, &mut problems);
    for (job, shape) in all {
        let partitions = PARTITION.as_bytes();
        builder.push(JobRecord {
            job,
            partitions,
            account: b"",
            qos: b"",
            uid: 0,
            shape,
            text: JobText::default(),
            nodes: &[],
        });
    }
    let options = JobOptions {
        limit: 0,
        with_mail: false,
        count_shares: false,
    };
    builder.finish(options)
}

/// Nodes of 8 CPUs, 16000 MiB and 4 GPUs, each with its state, and the CPUs and memory in use.
pub fn nodes(all: impl IntoIterator<Item = (NodeState, u64, u64)>) -> Nodes {
    let mut problems = ParseErrors::default();
    let mut builder = NodesBuilder::new(&[], &mut problems);
    let hardware = HardwareRecord {
        cpus: 8,
        usable_cpus: 8,
        memory: 16000,
        usable_memory: 16000,
        gres: b"gpu:4",
        ..HardwareRecord::default()
    };
    for (index, (state, cpus, memory)) in all.into_iter().enumerate() {
        let node = Node {
            name: format!("n{index}"),
            state,
            ..Node::default()
        };
        let used = UseRecord {
            cpus: Some(cpus),
            memory: Some(memory),
            ..UseRecord::default()
        };
        builder.push(node, hardware, used);
    }
    builder.finish()
}
