//! What would start a waiting job.

use std::sync::Arc;

use super::verdict::Teller;
use super::{Advice, Case, host_ranges};
use crate::analysis::answers::options::{Search, raise};
use crate::analysis::evaluate::Scheduler;
use crate::analysis::ids::JobIndex;
use crate::analysis::queue::{Position, Queue};
use crate::analysis::request::Stage;
use crate::analysis::request::submission::{Submissions, options_of};
use crate::model::parse::sbatch::Submission;
use crate::model::snapshot::Person;

/// `records` are those of the teller's request.
pub(super) fn submission(case: &Case<'_>, teller: &Teller<'_>, records: &[JobIndex]) -> Submission {
    let (jobs, scheduler) = (case.jobs, teller.scheduler);
    let hosts = |ranges: &[(usize, usize)]| {
        host_ranges((scheduler.table.within(ranges)).map(|node| node.name.as_str()))
    };
    let components =
        (records.iter().zip(&teller.request.components)).map(|(&record, component)| {
            options_of(scheduler, jobs, &jobs.all[record], component, hosts)
        });
    Submission {
        components: components.collect(),
    }
}

pub(super) fn of_owner(
    case: &Case<'_>,
    submission: &Submission,
    records: &[JobIndex],
) -> Option<Vec<Advice>> {
    let (view, jobs, queue) = (case.view, case.jobs, case.view.derived::<Queue>()?);
    let position = Position::of(case.job);
    let in_place = Scheduler::new(view)?.forgetful().behind(Some(position))?;
    let mut anew = Scheduler::new(view)?.forgetful();
    let others_wait = JobIndex::enumerate(&jobs.all).any(|(index, job)| {
        queue.of(index).is_some() && (job.tasks > 1 || !records.contains(&index))
    });
    let claims = in_place.behind.as_ref()?.0.without(records, others_wait);
    anew.behind = Some((Arc::new(claims), None));
    let uid = jobs.uids[case.job.links.user as usize];
    let owner = Person {
        uid,
        name: view.users().label(uid),
        groups: None,
    };
    // Each partition's defaults and limits apply afresh, but the job has been counted as submitted.
    let submissions = Submissions::new(&anew, Some(&owner), Stage::InSeveralPartitions);
    // A record that we cannot turn back into options tells nothing of what a change would do.
    submissions.request(submission).ok()?;
    let found = Search::new(&submissions, submission, &anew, Some(&in_place)).run();
    let id = case.task_id();
    let advice = found
        .iter()
        .map(|each| Advice::of(each, submission, Some(&id)));
    Some(advice.collect())
}

pub(super) fn of_administrator(case: &Case<'_>, teller: &Teller<'_>) -> Option<Advice> {
    let position = Some(Position::of(case.job));
    teller.raising(&raise(
        case.view,
        teller.request,
        position,
        case.found.position + 1,
    )?)
}
