//! The newcomer submits as many jobs as `startable_jobs` says. All start, and one more does not.

use slurm_lab::{JobId, Page, Sample};

use super::rules::Rule;
use super::trial::Trial;
use crate::answers::scheduler::{NEWCOMER, Task, has_preempted, running};
use crate::answers::startable::job_of_row;

/// With nothing in the queue, the controller answers each request at once.
pub fn check(trial: &mut Trial, page: &Page) {
    if !trial.site.has_default_memory && trial.dice.has(Rule::DefMemPerGpu) {
        // Slurm's first try of such a job wants all of a node's memory, and `salloc` has no second.
        let before = trial.settled_tasks();
        check_behind_queue(trial, page, &before);
        return;
    }
    let Some((args, promised)) = random_row(trial, page) else {
        return;
    };
    // A job that has to preempt is refused, since it cannot start at once.
    let jobs = std::iter::from_fn(|| trial.allocate(NEWCOMER, &args));
    let jobs: Vec<_> = jobs.take(promised + 1).collect();
    trial.cancel(&jobs);
    compare(trial, &args, promised, jobs.len());
}

/// Behind a queue it is backfill that decides. Returns whether the jobs are still as `before`.
pub fn check_behind_queue(trial: &mut Trial, page: &Page, before: &[Task]) -> bool {
    let Some((args, promised)) = random_row(trial, page) else {
        return true;
    };
    if before.iter().any(Task::is_pending) {
        trial.dice.drawn.insert(Rule::StartedBehindAQueue);
    }
    // Where the last job may preempt, it comes alone, so that we know which one did.
    let batches = if trial.site.preempts {
        [promised, 1]
    } else {
        [promised + 1, 0]
    };
    let (mut jobs, mut started, mut after) = (Vec::new(), 0, Vec::new());
    for count in batches.into_iter().filter(|&count| count > 0) {
        jobs.extend(trial.sbatch(NEWCOMER, &format!("-J newcomer --array=1-{count} {args}")));
        after = trial.settled_tasks();
        if has_preempted(before, &after) {
            break;
        }
        started = running(&after, "newcomer");
    }
    // The page goes by backfill's plan, which can change at any pass, so a new plan proves nothing.
    if (started > promised && was_refused_at_first(trial, jobs.last().copied(), promised))
        || (started < promised && plans_other_nodes(before, &after))
    {
        trial.dice.drawn.insert(Rule::BackfillChangedItsPlan);
        trial.cancel(&jobs);
        return !has_preempted(before, &after);
    }
    trial.cancel(&jobs);
    compare(trial, &format!("{args} behind a queue"), promised, started);
    !has_preempted(before, &after)
}

/// Whether backfill now keeps other nodes for a job that was waiting before.
fn plans_other_nodes(before: &[Task], after: &[Task]) -> bool {
    let has_moved = |new: &Task| {
        let is_elsewhere =
            |old: &Task| old.record == new.record && old.planned_nodes() != new.planned_nodes();
        new.is_pending() && new.planned_nodes() != "(null)" && before.iter().any(is_elsewhere)
    };
    after.iter().any(has_moved)
}

/// Whether backfill planned the last of the newcomer's tasks for later, when `promised` had started.
fn was_refused_at_first(trial: &Trial, array: Option<JobId>, promised: usize) -> bool {
    let log = trial.cluster.slurmctld().log();
    let name = format!("JobId={}_", array.expect("the newcomer has a job"));
    let is_plan = |line: &&str| line.contains(" to start at ");
    let own = || log.lines().filter(|line| line.contains(&name));
    let is_start = |line: &&str| line.contains("Started JobId") || line.contains("Allocate JobId");
    let before_the_plan = own().take_while(|line| !is_plan(line)).filter(is_start);
    !trial.site.preempts && before_the_plan.count() == promised
}

/// The job of a row, and the row's value. Rows that promise something are preferred.
fn random_row(trial: &mut Trial, page: &Page) -> Option<(String, usize)> {
    let mut rows = page.series("slurm_partition_startable_jobs", &[]);
    if rows.is_empty() {
        trial.disagree("startable jobs: the page has none".to_owned());
        return None;
    }
    // Slurm does not show which jobs share a CPU, and so whether the free turns lie side by side.
    for partition in trial.oversubscribed_partitions() {
        let is_one_cpu = |row: &Sample| match row.label("resource") {
            "cpu" => row.label("size") == "1",
            other => other == "gpu",
        };
        rows.retain(|row| row.label("partition") != partition || is_one_cpu(row));
    }
    let [first, second] = [(); 2].map(|()| trial.dice.pick(&rows));
    let row = if first.value > 0.0 { first } else { second };
    let [partition, resource, model, size] =
        ["partition", "resource", "model", "size"].map(|label| row.label(label));
    let args = job_of_row(partition, resource, model, size);
    trial.note(format!(
        "the page says that {} jobs `{args}` start",
        row.value
    ));
    Some((args, row.value as usize))
}

fn compare(trial: &mut Trial, args: &str, promised: usize, started: usize) {
    (trial.dice.drawn).insert(if started > 0 {
        Rule::StartedJobs
    } else {
        Rule::StartedNoJob
    });
    if started != promised {
        let started = if started > promised {
            "more".to_owned()
        } else {
            started.to_string()
        };
        trial.disagree(format!(
            "startable jobs `{args}`: the page says {promised}, and {started} started"
        ));
    }
}
