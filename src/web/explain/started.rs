//! Jobs that no longer wait.

use super::{Case, Clock, Explanation, host_ranges, sentences, words};
use crate::model::job::{Job, JobState, Outcome, times};

pub(super) fn explain(case: &Case<'_>) -> Explanation {
    let (job, clock) = (case.job, case.clock);
    match job.state {
        _ if job.completing => completing(case),
        JobState::Running if job.configuring => Explanation::new(
            "It has its nodes, and waits for them to boot or to finish their prolog.",
            "",
        ),
        JobState::Running => running(job, clock),
        JobState::Suspended => Explanation::new(
            format!(
                "It has been suspended since {}, after running for {}.",
                clock.at(job.times.suspend),
                words::duration(job.run_time(clock.now))
            ),
            "It resumes when the job that preempted it ends, or when an administrator runs `scontrol resume`.",
        ),
        JobState::Ended(_) => ended(job, clock),
        JobState::Pending | JobState::Other => Explanation::new(
            format!(
                "Slurm shows it as {}. In a federation, it runs on another cluster.",
                job.state_names.shown
            ),
            "",
        ),
    }
}

fn running(job: &Job, clock: &Clock) -> Explanation {
    let since = format!(
        "It has been running since {}.",
        clock.at_and_relative(job.times.start)
    );
    let until = match times::end(job) {
        _ if job.preempting => format!(
            "It is being preempted, and must end by {}.",
            clock.at(job.times.end)
        ),
        Some(end) => format!("Its time limit ends it by {}.", clock.at_and_relative(end)),
        None => "It has no time limit.".to_owned(),
    };
    Explanation::new(format!("{since} {until}"), "")
}

fn completing(case: &Case<'_>) -> Explanation {
    let what = match case.job.state {
        JobState::Ended(_) => ended(case.job, case.clock).finding,
        _ => "It is being requeued.".to_owned(),
    };
    let nodes = case.view.nodes().map(|nodes| {
        let names = nodes
            .indexes(case.jobs.nodes(case.job))
            .map(|node| nodes.all[node].name.as_str());
        host_ranges(names)
    });
    let cleaning = match nodes.filter(|nodes| !nodes.is_empty()) {
        Some(nodes) => format!("Slurm is still cleaning up on {nodes}."),
        None => "Slurm is still cleaning up its nodes.".to_owned(),
    };
    Explanation::new(
        format!("{what} {cleaning}"),
        "If that lasts, an administrator should look there for a hung epilog or a process that will not die.",
    )
}

fn ended(job: &Job, clock: &Clock) -> Explanation {
    let when = format!(
        "It {} at {}",
        in_brief(job, clock),
        clock.at_and_relative(job.times.end)
    );
    let run = if job.ran {
        format!(
            "{when}, after running for {}.",
            words::duration(job.run_time(job.times.end))
        )
    } else {
        format!("{when}, before it had started.")
    };
    let exit = match (job.exit_code >> 8 & 0xff, job.exit_code & 0x7f) {
        _ if job.outcome() != Some(Outcome::Failed) => None,
        (0, 0) => None,
        (status, 0) => Some(format!("Its exit status was {status}.")),
        // No process has both. It is one of Slurm's own error numbers.
        (1.., _) => Some(format!(
            "Slurm could not launch it (error {}). Mostly its output file or its working directory cannot be opened on the node.",
            job.exit_code
        )),
        (_, signal) => Some(format!("Signal {signal} killed it.")),
    };
    let remedy = match job.outcome() {
        Some(Outcome::Timeout) => "Its owner can submit it again with a longer `--time`.",
        Some(Outcome::OutOfMemory) => "Its owner can submit it again with more memory.",
        _ => "",
    };
    Explanation::new(sentences([Some(run), exit]), remedy)
}

/// What follows "Job 7" in a sentence.
pub(super) fn in_brief(job: &Job, clock: &Clock) -> String {
    let phrase = match job.state {
        JobState::Running => match times::end(job) {
            Some(end) => return format!("is running, and ends by {}", clock.at(end)),
            None => "is running",
        },
        JobState::Pending => return format!("is pending ({})", job.reason.name),
        JobState::Suspended => "is suspended",
        JobState::Other => "is on another cluster",
        JobState::Ended(outcome) => match outcome {
            Outcome::Completed => "completed",
            Outcome::Failed => "failed",
            Outcome::Cancelled => "was cancelled",
            Outcome::Timeout => "reached its time limit",
            Outcome::OutOfMemory => "ran out of memory",
            Outcome::NodeFail => "lost a node",
            Outcome::Preempted => "was preempted",
            Outcome::BootFail => "lost a node that did not boot",
            Outcome::Deadline => "missed its deadline",
        },
    };
    phrase.to_owned()
}
