//! The nodes to add so that all the demand starts.
//!
//! It does what the scheduler would do: takes the jobs in order, puts each in the room that is
//! left, and adds a copy of the least node that serves it when there is none. The scheduler will
//! have the new nodes from the start, and may give them to other jobs than those for which they
//! were added. So the queue is replayed with them until no more are needed.

mod new_nodes;
mod replay;
#[cfg(test)]
mod tests;

use std::collections::BTreeMap;

use foldhash::HashSet;

use self::replay::{Outcome, Queue, Replay};
use crate::analysis::causes::Causes;
use crate::analysis::fit::{Backfill, Cluster, Rooms, Who};
use crate::analysis::requests::{Layout, Requests};
use crate::analysis::view::{Derived, View};
use crate::model::job::Job;
use crate::model::job::table::Jobs;

const MOST_REPLAYS: usize = 12;
/// How many runs of equal jobs all the replays together may place.
const REPLAYED_JOBS: usize = 5_000;

#[derive(Debug, Default)]
pub struct Plan {
    /// In the order of the node table. A class that needs nothing has one row of zero.
    pub additions: Vec<Addition>,
}

#[derive(Debug)]
pub struct Addition {
    /// The node to copy, as an index into [`crate::model::node::Nodes::all`].
    pub like: usize,
    pub class: usize,
    pub nodes: u64,
    /// Indexes into [`View::partitions`].
    pub partitions: Vec<usize>,
}

impl Derived for Plan {
    /// `None` also if some of the demand could go to nodes that the controller hides.
    fn derive(view: &View<'_>) -> Option<Self> {
        let (jobs, nodes) = (view.jobs()?, view.nodes()?);
        view.partitions()?;
        let (causes, cluster) = (view.derived::<Causes>()?, view.derived::<Cluster>()?);
        let mut copies = copies(view, &causes, jobs)?;
        let class_of = |index: usize| nodes.hardware(&nodes.all[index]).class;
        let mut has_row = vec![false; nodes.classes.len()];
        copies
            .keys()
            .for_each(|&like| has_row[class_of(like)] = true);
        for index in 0..nodes.all.len() {
            if !std::mem::replace(&mut has_row[class_of(index)], true) {
                copies.insert(index, 0);
            }
        }
        let addition = |(like, nodes)| {
            let has_it = |&at: &usize| {
                cluster.partitions[at]
                    .members
                    .contains(cluster.rank_of(like))
            };
            let partitions = (0..cluster.partitions.len()).filter(has_it).collect();
            Addition {
                like,
                class: class_of(like),
                nodes,
                partitions,
            }
        };
        Some(Self {
            additions: copies.into_iter().map(addition).collect(),
        })
    }
}

/// How many copies of each node, by its index.
fn copies(view: &View<'_>, causes: &Causes, jobs: &Jobs) -> Option<BTreeMap<usize, u64>> {
    let Some(last) = causes.wanted.iter().rposition(|wanted| wanted.is_demand) else {
        return Some(BTreeMap::new());
    };
    let (wanted, requests) = (&causes.wanted[..=last], view.derived::<Requests>()?);
    let cluster = &*requests.cluster;
    let mut routes = wanted
        .iter()
        .flat_map(|wanted| &requests.all[wanted.request].routes);
    if routes.any(|route| cluster.partitions[route.partition].hides_nodes) {
        return None;
    }
    let mut rooms = requests.rooms(jobs);
    let refused = refused(&requests, jobs, &mut rooms.clone());
    // Backfill keeps nodes for jobs that will go on waiting whatever is added.
    let stays = |job: usize| {
        let is_served = requests
            .of(job)
            .is_some_and(|request| requests.all[request].takes_new_nodes());
        !(is_served
            && causes
                .of(jobs, job)
                .any(|waiting| waiting.cause.wants_nodes()))
    };
    let backfill = view.derived::<Backfill>()?;
    for start in backfill.starts.iter().filter(|start| stays(start.job)) {
        rooms.close(start.rank);
    }
    let queue = Queue {
        jobs,
        requests: &requests,
        wanted,
        rooms,
        refused,
    };
    let copies = settle(&queue).into_iter();
    Some(
        copies
            .map(|(rank, count)| (cluster.nodes[rank].index, count))
            .collect(),
    )
}

/// How many copies of each node, by its rank.
fn settle(queue: &Queue<'_>) -> BTreeMap<usize, u64> {
    let mut outcome = Replay::run(queue, &Outcome::default());
    for _ in 0..(REPLAYED_JOBS / queue.wanted.len()).min(MOST_REPLAYS) {
        // An intruder matters only if it turns out to keep some of the demand waiting.
        let mut next = Replay::run(
            queue,
            &Outcome {
                copies: outcome.copies.clone(),
                ..Outcome::default()
            },
        );
        if next.was_cut_short {
            break;
        }
        if next.copies == outcome.copies {
            // The jobs for which some were added may since have moved to nodes that they prefer.
            return next.in_use;
        }
        next.intruders.extend(&outcome.intruders);
        outcome = if next.intruders.is_empty() {
            next
        } else {
            Replay::run(queue, &next)
        };
    }
    outcome.copies
}

/// The scheduler gives the bare reason `Resources` to a job that it has tried on the free nodes. If
/// such a job seems to fit them, a rule that we do not know is in the way.
fn refused(requests: &Requests, jobs: &Jobs, rooms: &mut Rooms<'_>) -> HashSet<usize> {
    // A job in several partitions can be in its own way, and then has words with its reason.
    let was_tried = |job: &Job| {
        job.reason.name == "Resources"
            && (jobs.partition_list(job).members.len() > 1
                || jobs.text(job).state_description.is_empty())
    };
    let tried = jobs
        .all
        .iter()
        .enumerate()
        .filter(|(_, job)| was_tried(job));
    let mut tried: HashSet<usize> = tried.filter_map(|(job, _)| requests.of(job)).collect();
    tried.retain(|&request| {
        let request = &requests.all[request];
        let who = Who::User(jobs.uids[jobs.all[request.job].links.user as usize]);
        let mut layouts = requests
            .sized(request, jobs)
            .filter_map(|(route, sizing)| Layout::new(route, sizing));
        layouts.any(|layout| layout.has_room(rooms, &layout.route.window, who))
    });
    tried
}
