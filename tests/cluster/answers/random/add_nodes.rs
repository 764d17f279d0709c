//! With the nodes of `needed_nodes` all the demand starts. With one node fewer than
//! `shortfall_nodes` some of it waits. And no node starts a task with another cause.

use std::collections::{BTreeMap, BTreeSet};

use slurm_lab::Page;

use super::nodes::{Kind, SPARES};
use super::rules::Rule;
use super::trial::{Queued, Trial};
use crate::answers::scheduler::{Task, has_preempted, running};

const DEMAND: [&str; 2] = ["capacity", "nodes"];
/// A new node is in no reservation, so it may also start the tasks that wait for one to end.
const MAY_START: [&str; 4] = ["capacity", "nodes", "maintenance", "reservation"];

/// A queue, as it was when the page was read.
pub struct Backlog<'a> {
    pub queue: &'a [Queued],
    pub tasks: &'a [Task],
    pub page: &'a Page,
}

impl Backlog<'_> {
    /// How many tasks of a job the page gives one of these causes.
    fn tasks_with(&self, causes: &[&str], job: &Queued) -> usize {
        let pending = (self.tasks.iter()).filter(|task| task.name == job.name && task.is_pending());
        let share = |task: &Task| {
            let id = task.record.to_string();
            let labels = [("job_id", id.as_str()), ("resource", "cpu")];
            let cpus = (self.page).sum_by("cause", "slurm_job_blocked_resource", &labels);
            assert!(!cpus.is_empty(), "the page gives job {id} no cause");
            let chosen = causes.iter().filter_map(|cause| cpus.get(*cause));
            chosen.sum::<f64>() / cpus.values().sum::<f64>()
        };
        pending.map(share).sum::<f64>().round() as usize
    }

    fn started(&self, job: &Queued, now: &[Task]) -> usize {
        running(now, &job.name).saturating_sub(running(self.tasks, &job.name))
    }

    /// The jobs of which new nodes are meant to start something.
    fn demand(&self) -> impl Iterator<Item = &Queued> {
        let is_demand = |job: &&Queued| !job.names_its_nodes && self.tasks_with(&DEMAND, job) > 0;
        self.queue.iter().filter(is_demand)
    }

    /// The jobs of the demand that have tasks left which were meant to start.
    fn left_waiting(&self, now: &[Task]) -> Vec<&str> {
        let waits = |job: &&Queued| self.started(job, now) < self.tasks_with(&DEMAND, job);
        let jobs = self.demand().filter(waits);
        jobs.map(|job| job.name.as_str()).collect()
    }

    fn describe(&self) -> String {
        let job = |job: &Queued| format!("{} of {}", self.tasks_with(&DEMAND, job), job.name);
        let jobs: Vec<_> = self.demand().map(job).collect();
        format!("the demand is [{}]", jobs.join(", "))
    }
}

pub fn check_needed(trial: &mut Trial, backlog: &Backlog) {
    let mut plan = BTreeMap::<char, usize>::new();
    for row in backlog.page.series("slurm_node_class_needed_nodes", &[]) {
        if row.value > 0.0 {
            let kind = trial.site.kind_of(row.label("like"));
            *plan.entry(kind.letter).or_default() += row.value as usize;
        }
    }
    trial.note(format!("{}, and the plan is {plan:?}", backlog.describe()));
    let total: usize = plan.values().sum();
    if total > SPARES || (total > 0 && backlog.demand().next().is_none()) {
        return trial.disagree("needed nodes: more than the demand could fill".to_owned());
    }
    let planned = |kind: &Kind| plan.get(&kind.letter).copied().unwrap_or(0);

    let waiting = backlog.tasks.iter().filter(|task| task.is_pending());
    let are_identical = waiting
        .map(|task| &task.name)
        .collect::<BTreeSet<_>>()
        .len()
        == 1;
    // A partition that gives out whole nodes marks the record of a job as exclusive everywhere.
    let may_seem_exclusive = backlog.demand().any(|job| job.has_several_partitions)
        && (trial.site.partitions.iter()).any(|p| p.has("OverSubscribe=EXCLUSIVE"));
    if are_identical && !may_seem_exclusive && plan.len() == 1 && total > 1 {
        trial.dice.drawn.insert(Rule::AddedOneNodeFewerThanNeeded);
        trial.grow(|kind| planned(kind).saturating_sub(1));
        let now = trial.settled_tasks();
        if backlog.left_waiting(&now).is_empty() && !has_preempted(backlog.tasks, &now) {
            return trial.disagree("needed nodes: identical jobs start on fewer".to_owned());
        }
    }

    let mut now = backlog.tasks.to_vec();
    if total > 0 {
        trial.dice.drawn.insert(Rule::AddedNeededNodes);
        trial.grow(planned);
        now = trial.settled_tasks();
    }
    match &backlog.left_waiting(&now)[..] {
        [] => check_other_causes(trial, backlog, &now),
        jobs => trial.disagree(format!("needed nodes: {jobs:?} still wait")),
    }
}

/// Without this, a page that blamed limits for everything would pass.
fn check_other_causes(trial: &mut Trial, backlog: &Backlog, now: &[Task]) {
    if !now.iter().any(Task::is_pending) {
        return;
    }
    trial.dice.drawn.insert(Rule::AddedNodesInVain);
    trial.grow(|_| SPARES);
    let now = trial.settled_tasks();
    for job in backlog.queue {
        let (started, expected) = (
            backlog.started(job, &now),
            backlog.tasks_with(&MAY_START, job),
        );
        if started > expected {
            let name = &job.name;
            trial.disagree(format!(
                "causes: nodes start {started} tasks of {name}, not {expected}"
            ));
        }
    }
}

pub fn check_shortfall(trial: &mut Trial, backlog: &Backlog) {
    let mut rows = backlog.page.series("slurm_node_class_shortfall_nodes", &[]);
    rows.retain(|row| row.value > 0.0);
    if rows.is_empty() {
        return;
    }
    let row = trial.dice.pick(&rows);
    let (class, shortfall) = (row.label("node_class"), row.value as usize);
    trial.note(format!(
        "{}, and {class} is {shortfall} short",
        backlog.describe()
    ));
    if shortfall > SPARES {
        return trial.disagree("shortfall: more than the demand could fill".to_owned());
    }
    let is_of_class = |kind: &&Kind| {
        let labels = [("node_class", class), ("node_name", &kind.node(1))];
        backlog.page.has("slurm_node_info", &labels)
    };
    let kinds: Vec<_> = trial.site.kinds.iter().filter(is_of_class).collect();
    let letter = trial.dice.pick(&kinds).letter;

    let mut now = backlog.tasks.to_vec();
    if shortfall > 1 {
        trial
            .dice
            .drawn
            .insert(Rule::AddedOneNodeFewerThanShortfall);
        trial.grow(|kind| {
            if kind.letter == letter {
                shortfall - 1
            } else {
                0
            }
        });
        now = trial.settled_tasks();
    }
    if backlog.left_waiting(&now).is_empty() {
        trial.disagree("shortfall: nothing waits with one node fewer".to_owned());
    }
}
