//! Jobs that the scheduler tries: their verdict in words, and their place in line.

use super::verdict::Teller;
use super::{Case, Explanation, choices, policy, sentences, words};
use crate::analysis::answers::causes::{Stop, Waiting, held_by};
use crate::analysis::evaluate::Scheduler;
use crate::analysis::ids::JobIndex;
use crate::analysis::queue::{Position, Queue};
use crate::analysis::request::Stage;
use crate::analysis::request::record::Records;
use crate::analysis::verdict::Horizon;
use crate::model::job::reason::Cause;

pub(super) fn explain(
    case: &Case<'_>,
    waiting: Waiting,
    stop: Option<&Stop>,
    ahead: Option<u64>,
) -> Explanation {
    let mut explanation = evaluated(case, waiting, stop).unwrap_or_else(|| policy::by_reason(case));
    // Another job that is first in line would get the room that preemption makes.
    explanation
        .starts_by_preemption
        .take_if(|_| ahead != Some(0));
    if waiting.cause.wants_nodes() {
        let plan = match case.found.expected_start(case.jobs) {
            _ if explanation.starts_by_preemption.is_some() => None,
            _ if case.view.config().is_some_and(|config| !config.backfills) => None,
            Some(start) if start > case.clock.now => Some(format!(
                "Backfill plans {}.",
                case.clock.at_and_relative(start)
            )),
            _ => Some("Backfill has no plan for it yet.".to_owned()),
        };
        let line = ahead.map(|ahead| match ahead {
            0 => "It is first in its partition's line.".to_owned(),
            _ => format!(
                "{} {} ahead.",
                words::count(ahead, "task"),
                words::is_or_are(ahead)
            ),
        });
        explanation.finding = sentences([Some(explanation.finding), line, plan]);
    }
    explanation
}

/// `None` where Slurm's reason is all that we know.
fn evaluated(case: &Case<'_>, waiting: Waiting, stop: Option<&Stop>) -> Option<Explanation> {
    let queue = case.view.derived::<Queue>()?;
    let is_passed_over =
        queue.of(JobIndex::new(case.found.place)).is_none() && case.jobs.waits_for_nodes(case.job);
    let tell = |teller: &Teller<'_>, records: &[JobIndex]| {
        let (cause, mut held) = (waiting.cause, None);
        let in_walk = match (cause, stop) {
            (Cause::Limit | Cause::License, Some(Stop::Counter(obstacle))) => Some(&**obstacle),
            _ => None,
        };
        if cause == Cause::Limit && in_walk.is_none() {
            // Of a heterogeneous job, only the component that a limit stops has that reason.
            let mut reasons = records.iter().map(|&record| case.jobs.all[record].reason);
            let reason = reasons.rfind(|reason| reason.is_accounting_limit());
            held = held_by(
                teller.scheduler,
                teller.request,
                reason.unwrap_or(waiting.reason),
            );
        }
        let is_unexplained = cause == Cause::Limit
            && in_walk.is_none()
            && held.as_ref().is_none_or(|held| held.breach.is_none());
        let told = match cause {
            Cause::Invalid | Cause::Partition => teller.never(),
            Cause::Limit if !case.shown.limits || (in_walk.is_none() && held.is_none()) => None,
            _ => (teller.now(cause, in_walk, held))
                .or_else(|| Some(teller.nothing_found(waiting.reason.name))),
        };
        let submission = choices::submission(case, teller, records);
        let mut options = Vec::new();
        // What we cannot see would stop the changed job too, and a hold outlasts any change.
        if !is_unexplained && case.job.priority > 0 && (told.is_some() || cause == Cause::Limit) {
            options.extend(choices::of_owner(case, &submission, records).unwrap_or_default());
            options.extend(choices::of_administrator(case, teller));
        }
        Explanation {
            funnel: teller.funnel(),
            options,
            args: Some(submission.to_args()),
            ..told.unwrap_or_else(|| policy::by_reason(case))
        }
    };
    let told = (!is_passed_over).then(|| with_teller(case, Stage::Accepted, tell));
    told.flatten().or_else(|| {
        let reason = policy::by_reason(case).finding;
        Some(Explanation::new(
            format!(
                "{reason} Its request is not analysed, because it could not be read or is past the limits."
            ),
            "",
        ))
    })
}

/// What a job that the scheduler does not try would wait for if it did, and whether it would start.
pub(super) fn beyond_gates(case: &Case<'_>) -> Option<(Explanation, bool)> {
    // Slurm has not held it against its partition's limits yet.
    with_teller(case, Stage::Queued, |teller, records| {
        let told = Explanation {
            funnel: teller.funnel(),
            args: Some(choices::submission(case, teller, records).to_args()),
            ..teller.now(Cause::Capacity, None, None).unwrap_or_default()
        };
        (
            told,
            teller
                .scheduler
                .evaluate(teller.request, Horizon::Now)
                .starts(),
        )
    })
}

/// `tell` gets the job's records too. `None` if its request cannot be analysed.
fn with_teller<T>(
    case: &Case<'_>,
    latest: Stage,
    tell: impl FnOnce(&Teller<'_>, &[JobIndex]) -> T,
) -> Option<T> {
    let (view, jobs, index) = (case.view, case.jobs, JobIndex::new(case.found.place));
    let queue = view.derived::<Queue>()?;
    let scheduler = Scheduler::new(view)?
        .explaining()
        .behind(Some(Position::of(case.job)))?;
    let mut reader = Records::new(view, jobs, &scheduler.cluster.inventory);
    let mut request = queue.request_of(&mut reader, jobs, index)?;
    (request.components.iter_mut()).for_each(|each| each.stage = each.stage.min(latest));
    let records = queue.records(jobs, &index);
    let teller = Teller {
        scheduler: &scheduler,
        request: &request,
        component: records.iter().position(|&record| record == index)?,
        clock: case.clock,
        shown: case.shown,
    };
    Some(tell(&teller, records))
}
