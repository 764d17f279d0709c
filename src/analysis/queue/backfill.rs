//! Every start that backfill has planned. It plans a job once in each of its partitions, and an
//! array task by task, but a record shows only one of those plans. We take the others to have the
//! nodes that fall free first.

use foldhash::HashMap;

use super::claims::component_of;
use super::{Order, Queue, Turn};
use crate::analysis::cluster::Footprint;
use crate::analysis::evaluate::Scheduler;
use crate::analysis::ids::{JobIndex, NodeId, PartitionId};
use crate::analysis::request::Component;
use crate::analysis::trial::Trial;
use crate::analysis::verdict::{AccessRule, Horizon, Obstacle};
use crate::model::job::table::Jobs;

/// The defaults of `bf_resolution`, to which each start is rounded down, and of `bf_window`.
const RESOLUTION: i64 = 60;
const WINDOW: i64 = 24 * 3600;
/// The default of `bf_max_job_array_resv`.
const MOST_PLANNED_TASKS: u32 = 20;
/// For how many arrays and further partitions the plans are worked out. Each costs a look at all nodes.
const MOST_ESTIMATES: usize = 128;

#[derive(Clone)]
pub struct Plan {
    pub job: JobIndex,
    pub partition: PartitionId,
    pub turn: Turn,
    pub start: i64,
    pub nodes: Vec<NodeId>,
}

struct Timetable<'a> {
    scheduler: &'a Scheduler<'a>,
    order: &'a Order,
    jobs: &'a Jobs,
    /// From when until when the plans so far keep each node.
    kept: HashMap<NodeId, Vec<(i64, i64)>>,
    plans: Vec<Plan>,
}

pub(super) fn plans(
    scheduler: &Scheduler<'_>,
    queue: &Queue,
    order: &Order,
    jobs: &Jobs,
    planned: impl Iterator<Item = JobIndex>,
) -> Vec<Plan> {
    let inventory = &*scheduler.cluster.inventory;
    let mut timetable = Timetable {
        scheduler,
        order,
        jobs,
        kept: HashMap::default(),
        plans: Vec::new(),
    };
    let mut shown_plans = Vec::new();
    for index in planned {
        let (job, Some(component)) = (&jobs.all[index], component_of(queue, jobs, index)) else {
            continue;
        };
        let nodes = inventory.named(scheduler.table, jobs.text(job).planned_hosts);
        let trials = timetable.planned_in(component);
        // The record shows the earliest plan, and the first partition has the first choice.
        let has_them =
            |trial: &Trial<'_>| nodes.iter().all(|&node| trial.rules.members.contains(node));
        let Some(shown) = trials
            .iter()
            .position(has_them)
            .filter(|_| !nodes.is_empty())
        else {
            continue;
        };
        let width = nodes.len();
        // A plan that lay too far ahead has no time, though the tasks before it may have one.
        if job.times.start > 0 {
            timetable.keep(index, &trials[shown], job.times.start, nodes);
        }
        if job.tasks > 1 || trials.len() > 1 {
            shown_plans.push((index, trials, shown, width));
        }
    }
    // No estimate may overlap a plan that is shown, so those are all entered first.
    let (mut unshown, mut estimates) = (Vec::new(), 0..MOST_ESTIMATES);
    for (index, mut trials, shown, width) in shown_plans {
        let job = &jobs.all[index];
        if job.tasks > 1 && estimates.next().is_some() {
            timetable.add_earlier_tasks(index, &trials, shown, width);
        }
        trials.remove(shown);
        unshown.extend(
            (trials.into_iter())
                .map(|trial| (order.turn(jobs, job, trial.rules.tier), index, trial, width)),
        );
    }
    unshown.sort_by_key(|(turn, ..)| *turn);
    for ((_, index, trial, width), _) in unshown.into_iter().zip(estimates) {
        timetable.add_estimate(index, &trial, width);
    }
    timetable.plans
}

impl<'a> Timetable<'a> {
    /// Backfill looks at accounts only when it starts a job, so it plans where they are refused too.
    fn planned_in(&self, component: &'a Component) -> Vec<Trial<'a>> {
        let bars =
            |obstacle: &Obstacle| !matches!(obstacle, Obstacle::NotAdmitted(AccessRule::Accounts));
        let is_stopped = |trial: &Trial<'_>| {
            let qos = component.submitter.qos.first().copied();
            let unlimited = Trial::new(
                self.scheduler,
                component,
                trial.rules.id,
                qos,
                Horizon::Unlimited(None),
                &[],
            );
            component.partitions.len() > 1
                && unlimited
                    .run()
                    .1
                    .iter()
                    .any(|obstacle| matches!(obstacle, Obstacle::Limit(_)))
        };
        let mut trials = Vec::from_iter(self.scheduler.trials(component, Horizon::Now, &[]));
        trials.dedup_by_key(|trial| trial.rules.id);
        trials.retain(|trial| !trial.refusals().iter().any(bars));
        if !trials.iter().all(is_stopped) {
            trials.retain(|trial| !is_stopped(trial));
        }
        trials
    }

    /// An array's record shows the plan of its last planned task.
    fn add_earlier_tasks(
        &mut self,
        index: JobIndex,
        trials: &[Trial<'_>],
        shown: usize,
        width: usize,
    ) {
        let job = &self.jobs.all[index];
        let mut openings =
            Vec::from_iter(trials.iter().flat_map(|trial| self.openings(trial, width)));
        openings.sort_unstable_by_key(|&(time, node)| (node, time));
        openings.dedup_by_key(|(_, node)| *node);
        let seconds = trials[shown].rules.seconds(trials[shown].minutes);
        for _ in 1..job.tasks.min(MOST_PLANNED_TASKS) {
            self.avoid_plans(&mut openings, job.times.submit, seconds);
            let Some(start) = self
                .earliest(&mut openings, width)
                .filter(|&start| !(1..start).contains(&job.times.start))
            else {
                break;
            };
            self.keep(
                index,
                &trials[shown],
                start,
                openings[..width].iter().map(|&(_, node)| node).collect(),
            );
        }
    }

    /// The earliest start in a further partition that overlaps no other plan.
    fn add_estimate(&mut self, index: JobIndex, trial: &Trial<'_>, width: usize) {
        let (mut openings, seconds) = (
            self.openings(trial, width),
            trial.rules.seconds(trial.minutes),
        );
        let shown = self.jobs.all[index].times.start;
        let earliest = if shown > 0 && !trial.view.has_passed(shown) {
            shown
        } else {
            trial.view.now()
        };
        self.avoid_plans(&mut openings, earliest, seconds);
        if let Some(start) = self
            .earliest(&mut openings, width)
            .filter(|&start| trial.view.has_passed(start - WINDOW))
        {
            self.keep(
                index,
                trial,
                start,
                openings[..width].iter().map(|&(_, node)| node).collect(),
            );
        }
    }

    /// Puts each opening off until `earliest`, and until no plan keeps its node for so many seconds.
    fn avoid_plans(&self, openings: &mut [(i64, NodeId)], earliest: i64, seconds: i64) {
        for (time, node) in openings {
            *time = earliest.max(*time);
            for &(from, until) in self.kept.get(node).into_iter().flatten() {
                if from + RESOLUTION <= *time + seconds && *time < until {
                    *time = until;
                }
            }
        }
    }

    /// When `width` nodes have room. It moves those of the lowest weight among them to the front.
    fn earliest(&self, openings: &mut [(i64, NodeId)], width: usize) -> Option<i64> {
        let (start, _) =
            *(openings.len() >= width).then(|| openings.select_nth_unstable(width - 1).1)?;
        let nodes = &self.scheduler.cluster.inventory.nodes;
        openings.select_nth_unstable_by_key(width - 1, |&(time, node)| {
            (time > start + RESOLUTION, nodes[node].weight, node)
        });
        Some(start)
    }

    /// When each node has room for a piece of a job that is `width` nodes wide; 0 is now.
    fn openings(&self, trial: &Trial<'_>, width: usize) -> Vec<(i64, NodeId)> {
        let (piece, kinds) = (trial.sizing.even(width as u64), &trial.inventory.kinds);
        let footprints = Vec::from_iter(
            kinds
                .iter()
                .map(|each| Footprint::new(&piece, &each.kind, trial.rules).ok()),
        );
        let opening = |node: NodeId| {
            let footprint = footprints[trial.inventory.nodes[node].kind].as_ref()?;
            let (mut load, mut time) = (trial.load(node, None), 0);
            for holding in &trial.cluster.holdings[node] {
                if trial.room(footprint, node, &load, true) > 0 {
                    return Some((time, node));
                }
                holding.end(load.to_mut(), trial.inventory.kind_of(node), self.jobs);
                time = self.jobs.all[holding.job].times.end;
            }
            (trial.room(footprint, node, &trial.empty(node), true) > 0).then_some((time, node))
        };
        trial
            .candidates()
            .nodes
            .iter()
            .filter_map(opening)
            .collect()
    }

    fn keep(&mut self, job: JobIndex, trial: &Trial<'_>, start: i64, nodes: Vec<NodeId>) {
        let start = start - start.rem_euclid(RESOLUTION);
        for &node in &nodes {
            let kept = self.kept.entry(node).or_default();
            let at = kept.partition_point(|&(from, _)| from < start);
            kept.insert(at, (start, start + trial.rules.seconds(trial.minutes)));
        }
        self.plans.push(Plan {
            job,
            partition: trial.rules.id,
            turn: self
                .order
                .turn(self.jobs, &self.jobs.all[job], trial.rules.tier),
            start,
            nodes,
        });
    }
}
