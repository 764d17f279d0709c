//! The ordinary user submits as many jobs as `startable_jobs` says. All start, and one more does not.

use slurm_lab::{JobId, Page};

use super::ordinary::Ordinary;
use super::rules::Rule;
use super::tally::{Answer, Mark};
use super::trial::{Reading, Trial};
use crate::answers::scheduler::{Task, has_preempted, running};
use crate::answers::startable::job_of_row;

/// A row that promises more jobs would take too long to try.
const MOST_JOBS: f64 = 20.0;

struct Row {
    user: &'static str,
    args: String,
    promised: usize,
}

/// With nothing in the queue, the controller answers each request at once.
pub fn check(trial: &mut Trial, reading: &Reading) {
    if !trial.site.has_default_memory && trial.dice.has(Rule::DefMemPerGpu) {
        // Slurm's first try of such a job wants all of a node's memory, and `salloc` has no second.
        check_behind_queue(trial, reading);
        return;
    }
    let Some(row) = random_row(trial, &reading.page) else {
        return;
    };
    // A job that has to preempt is refused, since it cannot start at once.
    let jobs = std::iter::from_fn(|| trial.allocate(row.user, &row.args));
    let jobs: Vec<_> = jobs.take(row.promised + 1).collect();
    trial.cancel(&jobs);
    compare(trial, Answer::StartableJobs, &row, jobs.len());
}

/// Behind a queue it is backfill that decides. Returns whether the jobs are still as they were.
pub fn check_behind_queue(trial: &mut Trial, reading: &Reading) -> bool {
    let Some(row) = random_row(trial, &reading.page) else {
        return true;
    };
    let (before, promised) = (&reading.tasks, row.promised);
    let answer = match before.iter().any(Task::is_pending) {
        true => Answer::StartableBehindAQueue,
        false => Answer::StartableJobs,
    };
    // Where the last job may preempt, it comes alone, so that we know which one did.
    let batches = if trial.site.preempts {
        [promised, 1]
    } else {
        [promised + 1, 0]
    };
    let (mut jobs, mut started, mut after) = (Vec::new(), 0, Vec::new());
    for count in batches.into_iter().filter(|&count| count > 0) {
        // The page counts the ordinary user as last in line, behind the jobs with `--nice` too.
        let args = format!("-J ordinary --nice=1000 --array=1-{count} {}", row.args);
        jobs.extend(trial.sbatch(row.user, &args));
        after = trial.settled_tasks();
        if has_preempted(before, &after) {
            break;
        }
        started = running(&after, "ordinary");
    }
    // The page goes by backfill's plan, which can change at any pass, so a new plan proves nothing.
    if (started > promised && was_refused_at_first(trial, jobs.last().copied(), promised))
        || (started < promised && plans_other_nodes(before, &after))
    {
        trial.mark(answer, Mark::Untested, "");
    } else {
        compare(trial, answer, &row, started);
    }
    trial.cancel(&jobs);
    let others = |tasks: &[Task]| {
        let waits = |task: &&Task| task.is_pending() && task.name != "ordinary";
        tasks.iter().filter(waits).count()
    };
    !has_preempted(before, &after) && others(before) == others(&after)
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

/// Whether backfill planned the last of the ordinary user's tasks for later, when `promised` had started.
fn was_refused_at_first(trial: &Trial, array: Option<JobId>, promised: usize) -> bool {
    let log = trial.cluster.slurmctld().log();
    let name = format!("JobId={}_", array.expect("the ordinary user has a job"));
    let is_plan = |line: &&str| line.contains(" to start at ");
    let own = || log.lines().filter(|line| line.contains(&name));
    let is_start = |line: &&str| line.contains("Started JobId") || line.contains("Allocate JobId");
    let before_the_plan = own().take_while(|line| !is_plan(line)).filter(is_start);
    !trial.site.preempts && before_the_plan.count() == promised
}

/// Rows that promise something are preferred.
fn random_row(trial: &mut Trial, page: &Page) -> Option<Row> {
    let mut rows = page.series("slurm_partition_startable_jobs", &[]);
    assert!(!rows.is_empty(), "the page has no startable jobs");
    rows.retain(|row| row.value <= MOST_JOBS);
    let [first, second] = [(); 2].map(|()| trial.dice.rng.choice(&rows));
    let row = first.filter(|row| row.value > 0.0).or(second)?;
    let [partition, resource, model, size] =
        ["partition", "resource", "model", "size"].map(|label| row.label(label));
    let Ordinary { user, args } = Ordinary::of(trial.site.partition(partition));
    // Without -N1, Slurm would widen the job to its partition's `MinNodes`.
    let args = format!(
        "{} -N1 {args}",
        job_of_row(partition, resource, model, size)
    );
    let promised = row.value as usize;
    trial.note(format!("the page says that {promised} jobs `{args}` start"));
    Some(Row {
        user,
        args,
        promised,
    })
}

fn compare(trial: &mut Trial, answer: Answer, row: &Row, started: usize) {
    let Row { args, promised, .. } = row;
    let truth = format!("`{args}`: the page says {promised}, and {started} started");
    trial.judge(answer, started == *promised, truth);
}
