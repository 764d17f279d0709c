//! Places the demand in the queue's order, on today's nodes and on added ones.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::sync::Arc;

use foldhash::HashSet;

use super::choice::{Unplaced, rank};
use super::market::{Ignored, Market};
use crate::analysis::answers::causes::Causes;
use crate::analysis::evaluate::Scheduler;
use crate::analysis::ids::{JobIndex, NodeId, NodeSet, RequestId};
use crate::analysis::queue::{Claims, Queue};
use crate::analysis::request::Request;
use crate::analysis::verdict::{Horizon, Obstacle, Placement, Slot};
use crate::analysis::view::View;
use crate::model::job::table::Jobs;

/// How many evaluations one plan may spend on checking and improving itself. The first replay is
/// always made, so the cost of a longer queue is that of one replay.
const MOST_EVALUATIONS: usize = 20_000;
/// How often the queue is replayed before a plan is taken to hold.
const MOST_REPLAYS: usize = 12;
/// Jobs that could run anywhere may take each node that is added for one that cannot. To serve that last
/// job can cost a third more, so the plan gives up once it has lacked only a node for every so many
/// tasks, so many times in a row.
const TASKS_FOR_A_NEAR_MISS: u64 = 50;
const MOST_NEAR_MISSES: u32 = 2;
/// How often a plan begins again with only the nodes that its last replay used.
const MOST_SHRINKINGS: usize = 3;
/// In a queue that is too long to replay twice, Slurm's choice is made among so many nodes.
const HURRIED_LOOK: usize = 4;
/// Once the evaluations are spent, so many tasks of an array are placed, and the rest in proportion.
const TASKS_TO_JUDGE_BY: u64 = 64;

/// How many copies of each node.
pub type Copies = BTreeMap<NodeId, u64>;

struct Run<'a> {
    request: Cow<'a, Request>,
    tasks: u64,
    job_id: u32,
    is_demand: bool,
    /// Whether today's room seems to fit it, although the scheduler has found otherwise.
    is_refused: bool,
}

pub struct Replayer<'a> {
    scheduler: Scheduler<'a>,
    market: &'a Market<'a>,
    runs: Arc<[Run<'a>]>,
    /// The nodes that backfill keeps for jobs that will go on waiting whatever is added.
    kept: Option<NodeSet>,
    /// The runs that are no demand, but would take added nodes from the demand.
    intruding: HashSet<usize>,
    evaluations: usize,
    /// What nearly holds cannot be told from what is too little, so the search ends with such a plan.
    has_given_up: bool,
}

#[derive(Default)]
struct Outcome {
    /// The runs of the demand that found no room, each with its tasks.
    unplaced: Vec<(usize, u64)>,
    /// The other runs that took added nodes.
    intruding: Vec<usize>,
    copies: Copies,
}

impl<'a> Replayer<'a> {
    /// `None` if some of the demand could go to nodes that the controller hides.
    pub fn new(
        view: &'a View<'a>,
        queue: &'a Queue,
        causes: &Causes,
        market: &'a Market<'a>,
    ) -> Option<Self> {
        let (jobs, mut scheduler) = (view.jobs()?, Scheduler::new(view)?);
        let inventory = Arc::clone(&scheduler.cluster.inventory);
        let (ignored, refused) = (
            Ignored::new(view, &inventory),
            refused(&scheduler, queue, jobs),
        );
        let wanted = causes.wanted.iter().filter(|wanted| wanted.takes_new_nodes);
        let mut runs = Vec::from_iter(wanted.filter_map(|wanted| {
            Some(Run {
                request: ignored.rest_of(&queue.requests[wanted.request])?,
                tasks: wanted.tasks,
                job_id: jobs.all[wanted.job].id,
                is_demand: wanted.is_demand,
                is_refused: refused.contains(&wanted.request),
            })
        }));
        runs.truncate(
            runs.iter()
                .rposition(|run| run.is_demand)
                .map_or(0, |last| last + 1),
        );
        let components = runs.iter().flat_map(|run| &run.request.components);
        if (components.flat_map(|component| &*component.partitions))
            .any(|&id| inventory.partitions[id].hides_nodes)
        {
            return None;
        }
        let claims = view.derived::<Claims>()?;
        let kept = (!claims.plans.is_empty()).then(|| {
            let served = causes
                .wanted
                .iter()
                .filter(|wanted| wanted.is_demand && wanted.takes_new_nodes);
            let served = HashSet::from_iter(served.map(|wanted| wanted.request));
            let stays = |job: JobIndex| {
                queue
                    .of(job)
                    .is_none_or(|request| !served.contains(&request))
            };
            inventory.set(
                (claims.plans.iter().filter(|plan| stays(plan.job)))
                    .flat_map(|plan| plan.nodes.iter().copied()),
            )
        });
        if 3 * runs.len() > MOST_EVALUATIONS {
            scheduler.looks_at = HURRIED_LOOK;
        }
        Some(Self {
            scheduler,
            market,
            runs: runs.into(),
            kept,
            intruding: HashSet::default(),
            evaluations: 0,
            has_given_up: false,
        })
    }

    pub fn has_one_run(&self) -> bool {
        self.runs.len() == 1
    }

    pub fn can_go_on(&self) -> bool {
        !self.has_given_up && self.evaluations + self.runs.len() <= MOST_EVALUATIONS
    }

    /// Adds to `copies` until a replay needs no more. See [`rank`] for `in_whole_nodes`.
    pub fn settle(&mut self, copies: Copies, in_whole_nodes: bool) -> Copies {
        let (runs, is_long) = (Arc::clone(&self.runs), self.is_long());
        let unplaced = match is_long {
            true => Vec::from_iter(
                runs.iter()
                    .map(|run| if run.is_demand { run.tasks } else { 0 })
                    .enumerate(),
            ),
            false => match self.replay(&copies, false) {
                outcome if outcome.unplaced.is_empty() => return outcome.copies,
                outcome => outcome.unplaced,
            },
        };
        let unplaced = Vec::from_iter(unplaced.into_iter().map(|(at, tasks)| Unplaced {
            request: &runs[at].request,
            tasks,
            job_id: runs[at].job_id,
        }));
        self.scheduler.reset();
        self.scheduler.purchases = Some(rank(
            &self.scheduler,
            self.market,
            &unplaced,
            in_whole_nodes,
        ));

        let first = self.replay(&copies, true).copies;
        if is_long {
            return first;
        }
        let (mut best, mut holds) = self.grow(first);
        // The jobs for which some were added may since have moved to nodes that they prefer.
        for _ in 0..MOST_SHRINKINGS {
            let in_use = self.scheduler.usage.added.in_use();
            if in_use == best || !self.can_go_on() {
                break;
            }
            let (other, other_holds) = self.grow(in_use);
            if self.can_go_on() && self.market.price(&other) < self.market.price(&best) {
                (best, holds) = (other, other_holds);
            } else {
                break;
            }
        }
        self.has_given_up = !holds;
        best
    }

    /// Replays the queue, and adds what it lacks. Returns too whether the last replay lacked nothing.
    fn grow(&mut self, mut copies: Copies) -> (Copies, bool) {
        let demand = self.runs.iter().filter(|run| run.is_demand);
        let few = demand.map(|run| run.tasks).sum::<u64>() / TASKS_FOR_A_NEAR_MISS;
        let count = |copies: &Copies| copies.values().copied().fold(0, u64::saturating_add);
        let mut near_misses = 0;
        for _ in 0..MOST_REPLAYS {
            if !self.can_go_on() || near_misses == MOST_NEAR_MISSES {
                break;
            }
            let next = self.replay(&copies, true);
            match count(&next.copies) - count(&copies) {
                0 => return (copies, true),
                lacking if lacking <= few => near_misses += 1,
                _ => near_misses = 0,
            }
            self.intruding.extend(next.intruding);
            copies = next.copies;
        }
        (copies, false)
    }

    /// Slurm's choice among nodes of equal weight depends on which are neighbours by name. Nobody knows
    /// what new nodes will be called, so a plan of several types must hold either way.
    fn replay(&mut self, copies: &Copies, may_add: bool) -> Outcome {
        let apart = self.replay_once(copies, may_add, true);
        if apart.copies.len() < 2 || !apart.unplaced.is_empty() || self.is_long() {
            return apart;
        }
        let mut together = self.replay_once(&apart.copies, may_add, false);
        together.intruding.extend(apart.intruding);
        together
    }

    fn is_long(&self) -> bool {
        self.scheduler.looks_at == HURRIED_LOOK
    }

    fn replay_once(&mut self, copies: &Copies, may_add: bool, lie_apart: bool) -> Outcome {
        let (inventory, mut outcome) = (
            Arc::clone(&self.scheduler.cluster.inventory),
            Outcome::default(),
        );
        self.scheduler.reset();
        self.scheduler.usage.added.lie_apart = lie_apart;
        self.scheduler.usage.withheld.clone_from(&self.kept);
        for (&like, &count) in copies {
            self.scheduler.usage.added.add(&inventory, like, count);
        }
        let for_sale = (!may_add).then(|| self.scheduler.purchases.replace(Vec::new()));
        for (at, run) in Arc::clone(&self.runs).iter().enumerate() {
            let horizon = match run.is_demand || self.intruding.contains(&at) {
                false => Horizon::Now,
                true if run.is_refused => Horizon::OnNewNodes(None),
                true => Horizon::Growing,
            };
            let (left, took_copies) = self.place(run, horizon);
            outcome
                .unplaced
                .extend((run.is_demand && left > 0).then_some((at, left)));
            outcome
                .intruding
                .extend((!run.is_demand && took_copies).then_some(at));
        }
        for_sale
            .into_iter()
            .for_each(|for_sale| self.scheduler.purchases = for_sale);
        outcome
            .copies
            .clone_from(&self.scheduler.usage.added.copies);
        outcome
    }

    /// Returns the tasks that found no room, and whether any took an added node.
    fn place(&mut self, run: &Run<'_>, horizon: Horizon) -> (u64, bool) {
        let (mut left, mut took_copies) = (run.tasks, false);
        // The copies and the tasks left when the run first needed a new node, and its steps since.
        let mut growth: Option<(Copies, u64, u64)> = None;
        while left > 0 {
            self.evaluations += 1;
            let Some((placement, horizon)) = self.evaluate(&run.request, horizon) else {
                break;
            };
            took_copies |= placement.grants().any(|grant| grant.slot != Slot::Real);
            if left > TASKS_TO_JUDGE_BY
                && placement
                    .grants()
                    .any(|grant| matches!(grant.slot, Slot::New(_)))
            {
                growth.get_or_insert_with(|| (self.scheduler.usage.added.copies.clone(), left, 0));
            }
            // The next task of a job that gives totals takes the fragments that this one leaves. With
            // `LLN` it takes another node, which matters to the jobs behind it.
            let (needs, partitions) = (
                &run.request.components[0].needs,
                &self.scheduler.cluster.inventory.partitions,
            );
            let moves_on = partitions[placement.allocations[0].partition].least_loaded_first
                && !self.has_one_run();
            let goes_singly = (needs.max_nodes > needs.nodes || moves_on) && self.can_go_on();
            left -= self.scheduler.start(
                &run.request,
                &placement,
                horizon,
                if goes_singly { 1 } else { left },
            );
            if let Some((before, left_before, steps)) = &mut growth {
                *steps += 1;
                if *steps >= TASKS_TO_JUDGE_BY && self.evaluations > MOST_EVALUATIONS {
                    for (like, count) in &mut self.scheduler.usage.added.copies {
                        let added = u128::from(*count - before.get(like).unwrap_or(&0));
                        *count += (added * u128::from(left)).div_ceil((*left_before - left).into())
                            as u64;
                    }
                    left = 0;
                }
            }
        }
        (left, took_copies)
    }

    /// A job that a limit would stop on the nodes that Slurm prefers may be within it on smaller ones.
    fn evaluate(&self, request: &Request, horizon: Horizon) -> Option<(Placement, Horizon)> {
        const LEAST_TYPES: usize = 8;
        let verdict = self.scheduler.evaluate(request, horizon);
        if verdict.starts()
            || horizon == Horizon::Now
            || !verdict
                .obstacles()
                .any(|found| matches!(found, Obstacle::Limit(_)))
        {
            return Some((verdict.placement?, horizon));
        }
        let mut types = self.scheduler.purchases.clone().unwrap_or_default();
        types.sort_unstable();
        let least = types.into_iter().take(LEAST_TYPES).map(Some);
        let mut horizons = [None].into_iter().chain(least).map(Horizon::OnNewNodes);
        horizons.find_map(|horizon| {
            Some((
                self.scheduler.evaluate(request, horizon).placement?,
                horizon,
            ))
        })
    }
}

/// The scheduler gives the bare reason `Resources` to a job that it has tried on the free nodes. If
/// such a job seems to fit them, something that we cannot see is in the way.
fn refused(scheduler: &Scheduler<'_>, queue: &Queue, jobs: &Jobs) -> HashSet<RequestId> {
    // A job in several partitions can be in its own way, and then has words with its reason.
    let tried = JobIndex::enumerate(&jobs.all).filter(|(_, job)| {
        job.reason.name == "Resources"
            && job.het.is_none()
            && (jobs.partition_list(job).members.len() > 1
                || jobs.text(job).state_description.is_empty())
    });
    let mut tried = HashSet::from_iter(tried.filter_map(|(job, _)| queue.of(job)));
    tried.retain(|&request| {
        scheduler
            .evaluate(&queue.requests[request], Horizon::Now)
            .starts()
    });
    tried
}
