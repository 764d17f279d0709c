//! With the nodes of `needed_nodes` all the demand starts. With one node fewer than
//! `shortfall_nodes` some of it waits. And no node starts a task with another cause.

use std::collections::{BTreeMap, BTreeSet};

use super::nodes::{Kind, SPARES};
use super::tally::{Answer, Mark};
use super::trial::{Queued, Reading, Trial};
use crate::answers::scheduler::{Task, has_preempted, running};

const DEMAND: [&str; 2] = ["capacity", "nodes"];
/// A new node is in no reservation, so it may also start the tasks that wait for one to end.
const MAY_START: [&str; 4] = ["capacity", "nodes", "maintenance", "reservation"];

const NO_NODE_HELPS: [&str; 4] = ["limit", "license", "partition", "invalid"];
/// So many more nodes of each kind than the plan has must start nothing else.
const IN_VAIN: usize = 3;

/// A queue, as it was when the page was read.
pub struct Backlog<'a> {
    pub queue: &'a [Queued],
    pub reading: &'a Reading,
}

impl Backlog<'_> {
    /// How many tasks of a job the page gives one of these causes.
    fn tasks_with(&self, causes: &[&str], job: &Queued) -> usize {
        let pending =
            (self.reading.tasks.iter()).filter(|task| task.name == job.name && task.is_pending());
        let share = |task: &Task| {
            let id = task.record.to_string();
            let labels = [("job_id", id.as_str()), ("resource", "cpu")];
            let cpus = (self.reading.page).sum_by("cause", "slurm_job_blocked_resource", &labels);
            assert!(!cpus.is_empty(), "the page gives job {id} no cause");
            let chosen = causes.iter().filter_map(|cause| cpus.get(*cause));
            chosen.sum::<f64>() / cpus.values().sum::<f64>()
        };
        pending.map(share).sum::<f64>().round() as usize
    }

    fn started(&self, job: &Queued, now: &[Task]) -> usize {
        running(now, &job.name).saturating_sub(running(&self.reading.tasks, &job.name))
    }

    /// Whether it waits for nodes that no new one can stand in for.
    fn is_confined(&self, job: &Queued) -> bool {
        let mut verdicts = self.reading.verdicts.iter();
        let lacks_named =
            verdicts.any(|each| each.job.id == job.id && each.text.contains("by name"));
        job.is_in_reservation || lacks_named || (job.names_its_nodes && job.is_for_one_node)
    }

    /// The jobs of which new nodes are meant to start something.
    fn demand(&self) -> impl Iterator<Item = &Queued> {
        let is_demand = |job: &&Queued| !self.is_confined(job) && self.tasks_with(&DEMAND, job) > 0;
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
    for row in backlog
        .reading
        .page
        .series("slurm_node_class_needed_nodes", &[])
    {
        if row.value > 0.0 {
            let kind = trial.site.kind_of(row.label("like"));
            *plan.entry(kind.letter).or_default() += row.value as usize;
        }
    }
    trial.note(format!("{}, and the plan is {plan:?}", backlog.describe()));
    let total: usize = plan.values().sum();
    let planned = |kind: &Kind| plan.get(&kind.letter).copied().unwrap_or(0);
    let has_demand = backlog.demand().next().is_some();
    if plan.values().any(|&nodes| nodes > SPARES) {
        return trial.mark(Answer::NeededNodes, Mark::Untested, "");
    } else if total > 0 && !has_demand {
        return trial.mark(Answer::NeededNodes, Mark::Wrong, "there is no demand");
    }

    let before = &backlog.reading.tasks;
    let waiting = before.iter().filter(|task| task.is_pending());
    let are_identical = BTreeSet::from_iter(waiting.map(|task| &task.name)).len() == 1;
    if are_identical && plan.len() == 1 && total > 1 {
        trial.grow(|kind| planned(kind).saturating_sub(1));
        let now = trial.settled_tasks();
        let some_wait = !backlog.left_waiting(&now).is_empty();
        if has_preempted(before, &now) && !some_wait {
            trial.mark(Answer::NoFewerNodes, Mark::Untested, "");
        } else {
            trial.judge(Answer::NoFewerNodes, some_wait, "all start".to_owned());
        }
    }

    let mut now = before.clone();
    if total > 0 {
        trial.grow(planned);
        now = trial.settled_tasks();
    }
    let left = backlog.left_waiting(&now);
    if has_demand {
        trial.judge(
            Answer::NeededNodes,
            left.is_empty(),
            format!("{left:?} still wait"),
        );
    }
    if left.is_empty() && now.iter().any(Task::is_pending) {
        trial.grow(|kind| (planned(kind) + IN_VAIN).min(SPARES));
        check_other_causes(trial, backlog);
    }
}

/// Without this, a page that blamed limits for everything would pass.
fn check_other_causes(trial: &mut Trial, backlog: &Backlog) {
    let now = trial.settled_tasks();
    for job in backlog.queue {
        // By definition, a job that is larger than its whole partition is invalid.
        let may_be_too_large = !job.is_for_one_node && backlog.tasks_with(&["invalid"], job) > 0;
        if backlog.tasks_with(&NO_NODE_HELPS, job) == 0 || may_be_too_large {
            continue;
        }
        let (started, most) = (
            backlog.started(job, &now),
            backlog.tasks_with(&MAY_START, job),
        );
        if started > most && has_preempted(&backlog.reading.tasks, &now) {
            // A job that ends gives back its licences and its share of each limit.
            trial.mark(Answer::NodesDoNotHelp, Mark::Untested, "");
            continue;
        }
        let truth = format!("nodes start {started} tasks of {}, not {most}", job.name);
        trial.judge(Answer::NodesDoNotHelp, started <= most, truth);
    }
}

pub fn check_shortfall(trial: &mut Trial, backlog: &Backlog) {
    let mut rows = backlog
        .reading
        .page
        .series("slurm_node_class_shortfall_nodes", &[]);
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
        return trial.mark(Answer::ShortfallNodes, Mark::Untested, "");
    }
    let is_of_class = |kind: &&Kind| {
        let labels = [("node_class", class), ("node_name", &kind.node(1))];
        backlog.reading.page.has("slurm_node_info", &labels)
    };
    let kinds: Vec<_> = trial.site.kinds.iter().filter(is_of_class).collect();
    let letter = trial.dice.pick(&kinds).letter;

    let mut now = backlog.reading.tasks.clone();
    if shortfall > 1 {
        trial.grow(|kind| {
            if kind.letter == letter {
                shortfall - 1
            } else {
                0
            }
        });
        now = trial.settled_tasks();
    }
    let some_wait = !backlog.left_waiting(&now).is_empty();
    let truth = "nothing waits with one node fewer".to_owned();
    trial.judge(Answer::ShortfallNodes, some_wait, truth);
}
