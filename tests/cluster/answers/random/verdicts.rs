//! Each waiting job's cause and explanation, against what it takes to start that job.

use std::collections::BTreeMap;

use serde_json::Value;
use slurm_lab::JobId;

use super::tally::{Answer, Mark};
use super::trial::{Queued, RESIDENT_JOBS, Reading, Trial};
use crate::answers::scheduler::{Task, running};

const FINDS_NOTHING: &str = "We find nothing in its way";
const DOUBTS: [&str; 4] = [
    "only likely",
    "we do not know",
    "is not analysed",
    "Slurm gives the reason",
];
/// One of these is in every explanation that names something beside limits.
const BESIDE_LIMITS: [&str; 5] = ["such node", "room for", "by name", "icence", "artition p"];
/// Slurm's own word, which we only pass on.
const PASSED_ON: [&str; 4] = ["held", "dependency", "begin_time", "reservation"];

/// What has been done for the waiting jobs, each step on top of those before.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Step {
    JobsHaveEnded,
    /// Reservations are over, and so is the wait for `--switches`.
    TimeHasPassed,
    NodesAreRepaired,
    PartitionsAreUp,
    Never,
}

/// What the exporter says of a job's first waiting task.
pub struct Verdict {
    pub job: Queued,
    pub cause: String,
    pub text: String,
    limit: Value,
}

impl Verdict {
    pub fn new(job: &Queued, json: &Value) -> Self {
        let text = |key: &str| json[key].as_str().unwrap_or_default().to_owned();
        Self {
            job: job.clone(),
            cause: text("cause"),
            text: text("explanation"),
            limit: json["limit"].clone(),
        }
    }

    fn says(&self, phrases: &[&str]) -> bool {
        phrases.iter().any(|phrase| self.text.contains(phrase))
    }

    /// The step by which it must have started.
    fn due(&self) -> Step {
        let waits_for_time = self.says(&["eservation", "aintenance", "--switches"]);
        match self.cause.as_str() {
            "capacity" if !waits_for_time => Step::JobsHaveEnded,
            "capacity" | "maintenance" => Step::TimeHasPassed,
            "nodes" => Step::NodesAreRepaired,
            _ => Step::Never,
        }
    }

    fn judge(&self, trial: &mut Trial, answer: Answer, is_right: bool, truth: &str) {
        if self.says(&DOUBTS) {
            return trial.mark(answer, Mark::Unsure, &self.to_text());
        }
        trial.judge(answer, is_right, format!("{truth}: {}", self.to_text()));
    }

    pub fn to_text(&self) -> String {
        let Queued { name, id, .. } = &self.job;
        format!("{name}({id}) [{}] {}", self.cause, self.text)
    }
}

/// The scheduler has left these jobs waiting, so something stops each of them.
pub fn check_obstacles(trial: &mut Trial, reading: &Reading) {
    let own = |verdict: &&Verdict| !PASSED_ON.contains(&verdict.cause.as_str());
    for verdict in reading.verdicts.iter().filter(own) {
        if verdict.says(&[FINDS_NOTHING]) {
            trial.mark(Answer::JobHasAnObstacle, Mark::Wrong, &verdict.to_text());
        } else {
            verdict.judge(trial, Answer::JobHasAnObstacle, true, "");
        }
    }
}

/// With the other jobs held, a job starts once the limits that we name are lifted, unless we name
/// something else too. A limit that is lifted is gone for all, so one job is tried.
pub fn check_limit(trial: &mut Trial, reading: &Reading) {
    let is_limited = |verdict: &&Verdict| {
        verdict.cause == "limit"
            && verdict.limit["scope"] != "array"
            && !verdict.says(&BESIDE_LIMITS)
    };
    let Some(verdict) = reading.verdicts.iter().rfind(is_limited) else {
        return;
    };
    let is_named = |scope: &str, owner: &str| {
        (verdict.limit["scope"] == scope && verdict.limit["owner"] == owner)
            || verdict.says(&[&format!("of {} {owner}", scope.replace("qos", "QOS"))])
    };
    let holders = trial.site.limits.iter().flatten();
    let lifts = Vec::from_iter(holders.filter_map(|holder| holder.lift_if(is_named)));
    if lifts.is_empty() {
        return verdict.judge(trial, Answer::JobWaitsForLimit, false, "no such limit");
    }
    let others = Vec::from_iter(&reading.verdicts);
    for_others(trial, "hold", verdict, &others);
    trial.change_limits(&lifts);
    let starts = has_started(&verdict.job, &reading.tasks, &trial.settled_tasks());
    verdict.judge(trial, Answer::JobWaitsForLimit, starts, "it still waits");
    for_others(trial, "release", verdict, &others);
}

/// Takes one step after another, and notes after which each job starts. This empties the cluster.
pub fn check_causes(trial: &mut Trial, queue: &[Queued], reading: &Reading) {
    let causes = ["capacity", "nodes", "maintenance", "partition", "invalid"];
    let (mut waiting, mut starts) = (Vec::new(), BTreeMap::new());
    let mut others = Vec::new();
    for job in queue {
        let mut verdicts = reading.verdicts.iter();
        match verdicts.find(|each| each.job.id == job.id && causes.contains(&&*each.cause)) {
            Some(verdict) => waiting.push(verdict),
            None => others.push(job.id),
        }
    }
    if waiting.is_empty() {
        return;
    }
    let judged = waiting.clone();
    // The tasks that ran when the page was read must not pass for those that start now.
    let ran = (reading.tasks.iter()).filter(|task| task.state == "RUNNING");
    let ran = ran.filter(|task| task.name != RESIDENT_JOBS);
    others.extend(ran.map(|task| task.record));
    trial.try_run("scancel", &format!("--name={RESIDENT_JOBS}"));
    trial.cancel(&others);

    use Step::*;
    for step in [
        JobsHaveEnded,
        TimeHasPassed,
        NodesAreRepaired,
        PartitionsAreUp,
    ] {
        if step == TimeHasPassed {
            // A reservation cannot be deleted while a job waits for it.
            let inside = waiting.iter().filter(|each| each.job.is_in_reservation);
            trial.cancel(&Vec::from_iter(inside.map(|each| each.job.id)));
            waiting.retain(|each| !each.job.is_in_reservation);
        }
        if waiting.is_empty() || !take(trial, step, &waiting) {
            continue;
        }
        let mut started = start_in_turns(trial, &mut waiting);
        // A job that never starts can keep nodes from another, so that one gets a try by itself.
        for &verdict in &waiting.clone() {
            if verdict.due() == step && (waiting.len() > 1 || verdict.job.is_heterogeneous) {
                for_others(trial, "hold", verdict, &waiting);
                // Backfill puts a heterogeneous job off for two minutes if it has failed to start it.
                trial.try_run(
                    "scontrol",
                    &format!("update JobId={} StartTime=now", verdict.job.id),
                );
                started.extend(start_in_turns(trial, &mut vec![verdict]));
                for_others(trial, "release", verdict, &waiting);
                waiting.retain(|each| !started.contains(&each.job.id));
            }
        }
        starts.extend(started.into_iter().map(|id| (id, step)));
    }
    for verdict in judged {
        judge_cause(
            trial,
            verdict,
            *starts.get(&verdict.job.id).unwrap_or(&Never),
        );
    }
}

/// Cancels each job as soon as it has started, until no more do. Returns those that did.
fn start_in_turns(trial: &mut Trial, waiting: &mut Vec<&Verdict>) -> Vec<JobId> {
    let mut all = Vec::new();
    while !waiting.is_empty() {
        let tasks = trial.settled_tasks();
        // One that has gone was preempted, and so had started.
        let has_started = |each: &&&Verdict| {
            let name = &each.job.name;
            running(&tasks, name) > 0 || tasks.iter().all(|task| task.name != *name)
        };
        let started = Vec::from_iter(waiting.iter().filter(has_started).map(|each| each.job.id));
        if started.is_empty() {
            break;
        }
        trial.cancel(&started);
        waiting.retain(|each| !started.contains(&each.job.id));
        all.extend(started);
    }
    all
}

/// Holds or releases all of these jobs but one. That fails for the tasks that run, to no harm.
fn for_others(trial: &mut Trial, command: &str, one: &Verdict, all: &[&Verdict]) {
    let others = (all.iter()).filter(|other| other.job.id != one.job.id && other.cause != "held");
    let others = Vec::from_iter(others.map(|other| other.job.id.to_string()));
    if !others.is_empty() {
        trial.try_run("scontrol", &format!("{command} {}", others.join(",")));
    }
}

fn judge_cause(trial: &mut Trial, verdict: &Verdict, step: Step) {
    let due = verdict.due();
    let (answer, is_right) = match verdict.cause.as_str() {
        "capacity" => (Answer::JobWaitsForCapacity, step <= due),
        "maintenance" => (
            Answer::JobWaitsForMaintenance,
            step <= due && trial.site.has_maintenance(),
        ),
        "nodes" => (Answer::JobWaitsForRepair, step == due),
        // Whether the job could run there is another matter, until the partition is up.
        "partition" => (Answer::JobWaitsForPartition, step >= Step::PartitionsAreUp),
        _ => (Answer::JobNeverStarts, step == Step::Never),
    };
    let got_no_further = verdict.job.is_in_reservation && step == Step::Never;
    if got_no_further && due != Step::JobsHaveEnded {
        return trial.mark(answer, Mark::Untested, "");
    }
    verdict.judge(trial, answer, is_right, &format!("it starts at {step:?}"));
}

/// Returns whether that changed anything.
fn take(trial: &mut Trial, step: Step, waiting: &[&Verdict]) -> bool {
    let site = trial.site;
    let commands: Vec<_> = match step {
        Step::TimeHasPassed => {
            let picky = Vec::from_iter(waiting.iter().filter(|each| each.job.wants_switches));
            for each in &picky {
                // Slurm makes the change, and then complains if the job is beyond its partition's limits.
                trial.try_run(
                    "scontrol",
                    &format!("update JobId={} Switches=64", each.job.id),
                );
            }
            let delete = |index| format!("delete Reservation=r{index}");
            trial.scontrol(&Vec::from_iter((0..site.reservations.len()).map(delete)));
            return !(picky.is_empty() && site.reservations.is_empty());
        }
        Step::NodesAreRepaired => (site.faults.iter())
            .map(|(node, _)| format!("update NodeName={node} State=IDLE"))
            .collect(),
        Step::PartitionsAreUp => (site.partitions.iter().filter(|each| each.has("State=")))
            .map(|each| format!("update PartitionName={} State=UP", each.name))
            .collect(),
        Step::JobsHaveEnded | Step::Never => return true,
    };
    trial.scontrol(&commands);
    !commands.is_empty()
}

fn has_started(job: &Queued, before: &[Task], after: &[Task]) -> bool {
    running(after, &job.name) > running(before, &job.name)
}
