//! Why a run went back to the queue. The controller wipes the run's record and keeps no cause, so
//! we go by what we remember of the run, by the state of its nodes, and by who wanted them.

use std::sync::Arc;

use foldhash::HashMap;

use super::Reading;
use super::node_failures::End;
use super::preemption::{Evidence, Rivals, Suspect};
use super::totals::{Allocation, Interruption, Loss, Totals};
use crate::model::job::{Job, JobState, Outcome};
use crate::model::node::Node;

/// The exit status that slurmstepd gives a job which ran out of memory.
const OUT_OF_MEMORY: u32 = 253;
/// Seconds for which a job that has preempted others may wait until they have all cleaned up.
const PREEMPTOR_PATIENCE: i64 = 120;

/// What it means if neither a node nor preemption turns out to be the cause.
#[derive(Clone, Copy, Debug)]
pub enum Otherwise {
    Interrupted,
    /// scrontab puts a job back in the queue whenever it ends. Its outcome is known until it
    /// starts again.
    Ended(Option<Outcome>),
}

/// A run that we saw at work, and that has gone back to the queue.
#[derive(Debug)]
pub struct Requeue {
    /// The job's id, and its count of restarts during this run.
    pub run: (u32, u32),
    pub allocation: Allocation,
    pub nodes: Vec<String>,
    /// `None` if it was still waiting for its nodes.
    pub start: Option<i64>,
    pub stopped_by: i64,
    pub run_time: i64,
    /// Whether we saw it marked for preemption.
    pub preempted: bool,
    pub suspect: Option<Suspect>,
    /// Whether we know that no user, script or slurmd asked for it.
    pub unasked: bool,
    pub otherwise: Otherwise,
}

/// For the pages: by job id, why each job that waits again was requeued, where that is known.
pub type Requeued = Arc<HashMap<u32, Arc<RequeueCause>>>;

#[derive(Debug)]
pub struct RequeueCause {
    /// The job's count of restarts before it.
    pub restarts: u32,
    pub cause: Interruption,
    /// Those that failed, or those on which it was preempted.
    pub nodes: Vec<String>,
}

/// How a scrontab job's last run ended, while the job waits for its next.
pub fn cron_outcome(job: &Job) -> Option<Outcome> {
    job.is_waiting().then_some(match job.exit_code {
        0 => Outcome::Completed,
        status if status & 0xff == OUT_OF_MEMORY => Outcome::OutOfMemory,
        _ => Outcome::Failed,
    })
}

/// Counts the requeues whose cause is known, and those that have waited for a reading.
///
/// The nodes are read before the jobs, so a node that failed between the two shows only next time.
pub fn decide(
    undecided: &mut Vec<Requeue>,
    new: Vec<Requeue>,
    reading: &Reading,
    totals: &mut Totals,
    requeued: &mut Requeued,
) {
    let is_current = |id: &u32| {
        let job = reading
            .jobs
            .place_of(*id)
            .map(|place| &reading.jobs.all[place]);
        job.is_some_and(|job| job.state == JobState::Pending)
    };
    if !requeued.keys().all(is_current) {
        Arc::make_mut(requeued).retain(|id, _| is_current(id));
    }
    if undecided.is_empty() && new.is_empty() {
        return;
    }
    let all = reading.nodes.iter().flat_map(|nodes| &nodes.all);
    let by_name: HashMap<&str, &Node> = all.map(|node| (node.name.as_str(), node)).collect();
    let suspects = undecided
        .iter()
        .chain(&new)
        .flat_map(|requeue| &requeue.suspect);
    let rivals = Rivals::of(suspects, reading);
    let old = std::mem::take(undecided).into_iter().map(|old| (old, true));
    for (requeue, has_waited) in old.chain(new.into_iter().map(|new| (new, false))) {
        let evidence =
            (requeue.suspect.as_ref()).map_or(Evidence::None, |suspect| rivals.evidence(suspect));
        let is_recent = reading.time.unix - requeue.stopped_by < PREEMPTOR_PATIENCE;
        let was_preempted = match evidence {
            Evidence::None => false,
            Evidence::StartedElsewhere | Evidence::StillWaits => requeue.unasked,
            Evidence::TookItsNodes => true,
        };
        let cause = (requeue.certain_cause(&by_name))
            .or((has_waited && was_preempted).then_some(Interruption::Preempted));
        if let Some(cause) = cause {
            let has_failed = |name: &String| {
                (by_name.get(name.as_str())).is_some_and(|node| requeue.was_killed_by(node))
            };
            let ((id, restarts), mut nodes) = (requeue.run, requeue.nodes.clone());
            nodes.retain(|name| cause == Interruption::Preempted || has_failed(name));
            Arc::make_mut(requeued).insert(
                id,
                Arc::new(RequeueCause {
                    restarts,
                    cause,
                    nodes,
                }),
            );
        }
        let may_show_yet = !has_waited || (evidence == Evidence::StillWaits && is_recent);
        match cause {
            None if may_show_yet => undecided.push(requeue),
            cause => requeue.count(cause, totals, reading.time.steady),
        }
    }
}

/// Heeds that the controller has got so many requests to requeue since the last reading.
///
/// Requests are counted before the jobs are read, so one of them may be for an `undecided` requeue.
pub fn explain_by_requests(undecided: &mut [Requeue], new: &mut [Requeue], requests: u64) {
    new.iter_mut().for_each(|requeue| requeue.unasked = true);
    let mut unexplained = requests as usize;
    for batch in [new, undecided] {
        let all_were_asked_for = unexplained >= batch.len();
        unexplained = unexplained.saturating_sub(batch.len());
        for requeue in batch {
            requeue.unasked &= requests == 0;
            requeue.suspect.take_if(|_| all_were_asked_for);
        }
    }
}

impl Requeue {
    fn certain_cause(&self, nodes: &HashMap<&str, &Node>) -> Option<Interruption> {
        let mut ours = self.nodes.iter().flat_map(|name| nodes.get(name.as_str()));
        if self.preempted {
            return Some(Interruption::Preempted);
        }
        ours.any(|node| self.was_killed_by(node))
            .then_some(Interruption::NodeFail)
    }

    /// A node that went down after the run had stopped is not why it stopped.
    fn was_killed_by(&self, node: &Node) -> bool {
        let went_down = node.state.is_down()
            && !node.state.reboot_issued
            && node.reason_time.is_none_or(|time| time <= self.stopped_by);
        let rebooted = (self.start.zip(node.boot_time))
            .is_some_and(|(start, boot)| start < boot && boot <= self.stopped_by);
        went_down || rebooted
    }

    pub fn count(self, cause: Option<Interruption>, totals: &mut Totals, steady: f64) {
        let events = totals.partition(&self.allocation.partition);
        let (loss, outcome) = match (cause, self.otherwise) {
            (None, Otherwise::Ended(outcome)) => {
                if let Some(outcome) = outcome {
                    events.ends[outcome as usize] += 1;
                    events.runs.observe(self.run_time as f64);
                }
                (outcome.and_then(Loss::of), outcome)
            }
            (cause, otherwise) => {
                let cause = cause.unwrap_or(Interruption::Other);
                events.interruptions[cause as usize] += 1;
                // Any other requeue has been counted from the job's restarts.
                events.requeues += u64::from(matches!(otherwise, Otherwise::Ended(_)));
                let failed = cause == Interruption::NodeFail;
                (Some(cause.into()), failed.then_some(Outcome::NodeFail))
            }
        };
        if let Some(loss) = loss {
            totals.lose(&self.allocation, loss, self.run_time, steady);
        }
        if let Some(outcome) = outcome {
            totals.nodes.note(End {
                outcome,
                time: self.stopped_by,
                user: self.allocation.user,
                partition: self.allocation.partition,
                nodes: self.nodes,
            });
        }
    }
}
