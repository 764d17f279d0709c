//! The limits that an administrator could raise. The jobs ahead get the new room first.

use std::sync::Arc;

use foldhash::HashMap;

use crate::analysis::answers::dry_run::refusal;
use crate::analysis::evaluate::Scheduler;
use crate::analysis::ids::JobIndex;
use crate::analysis::queue::{Claims, Order, Position, Queue, Turn};
use crate::analysis::request::{Request, Stage};
use crate::analysis::rules::limits::Breach;
use crate::analysis::verdict::{Attempt, Horizon, Obstacle};
use crate::analysis::view::View;
use crate::model::accounting::Measure;

/// With more records than this ahead of it under the same limit, no raise is offered.
const MOST_AHEAD: usize = 200;

pub struct Raise {
    /// Each counts the tasks that would start before it.
    pub breaches: Vec<Breach>,
    pub tasks_ahead: u64,
}

/// `position` is `None` for a new job. `tasks` of its own must start, or for a new array be submitted.
pub fn raise(
    view: &View<'_>,
    request: &Request,
    position: Option<Position>,
    tasks: u64,
) -> Option<Raise> {
    let mut scheduler = Scheduler::new(view)?.forgetful().behind(position)?;
    let verdict = scheduler.evaluate(request, Horizon::Now);
    let attempt = verdict.attempts.iter().find(|attempt| {
        (attempt.obstacles.iter()).all(|obstacle| matches!(obstacle, Obstacle::Limit(_)))
    });
    let attempt = attempt.filter(|_| !verdict.starts())?;
    scheduler.limits.lifted = Vec::from_iter(breaches(attempt).map(|each| Arc::clone(&each.limit)));
    let component = &request.components[attempt.component];
    let claims = view.derived::<Claims>()?;
    let qos = component.submitter.qos.first();
    let turn = claims.order.turn_of(
        qos.and_then(|&id| scheduler.accounts.as_ref()?.qos(id)),
        !component.needs.reservation.is_empty(),
        scheduler.cluster.inventory.partitions[attempt.partition].tier,
        position.unwrap_or(Position::LAST),
    );
    let mut tasks_ahead = start_those_ahead(&mut scheduler, &claims.order, turn)?;
    if let Some((_, own)) = &mut scheduler.behind {
        *own = position;
    }
    if component.stage != Stage::New {
        tasks_ahead += scheduler.start_all(request, Horizon::Now, tasks - 1).0;
    } else if refusal(&scheduler, request, tasks).is_some() {
        return None;
    }
    scheduler.evaluate(request, Horizon::Now).placement?;

    let lifted = std::mem::take(&mut scheduler.limits.lifted);
    let verdict = scheduler.evaluate(request, Horizon::Now);
    let again = (verdict.attempts.iter()).find(|other| other.partition == attempt.partition)?;
    let mut breaches = Vec::from_iter(breaches(again).cloned());
    for breach in &mut breaches {
        if breach.limit.limit.kind.measure() == Measure::SubmittedJobs {
            breach.wanted = tasks * request.components.len() as u64;
        }
    }
    (breaches.len() == lifted.len()).then_some(Raise {
        breaches,
        tasks_ahead,
    })
}

fn breaches(attempt: &Attempt) -> impl Iterator<Item = &Breach> {
    (attempt.obstacles.iter()).filter_map(|obstacle| match obstacle {
        Obstacle::Limit(breach) => Some(breach),
        _ => None,
    })
}

/// Starts the waiting tasks before `own` that are under a lifted limit, and counts them.
fn start_those_ahead(scheduler: &mut Scheduler<'_>, order: &Order, own: Turn) -> Option<u64> {
    let (jobs, queue) = (scheduler.view.jobs()?, scheduler.view.derived::<Queue>()?);
    let (mut shares, mut ahead) = (HashMap::default(), Vec::new());
    for (index, job) in JobIndex::enumerate(&jobs.all) {
        let Some(id) = queue.of(index) else {
            continue;
        };
        let first = &queue.requests[id].components[0];
        let tier = scheduler.cluster.inventory.partitions[first.partitions[0]].tier;
        let turn = order.turn(jobs, job, tier);
        let is_under_one = || {
            let trials = scheduler.trials(first, Horizon::Now, &[]);
            (trials.flat_map(|trial| trial.enforced_limits())).any(|each| {
                each.limit.kind.measure() != Measure::SubmittedJobs
                    && scheduler.limits.is_lifted(&each)
            })
        };
        // A new job is submitted only once the limit has been raised.
        if (turn < own || own.position == Position::LAST)
            && turn.position != own.position
            && queue.records(jobs, &index)[0] == index
            && *shares.entry(id).or_insert_with(is_under_one)
        {
            ahead.push((turn, id, job));
        }
    }
    let work = ahead.iter().map(|&(_, id, _)| queue.requests[id].work());
    (ahead.len() <= MOST_AHEAD && work.sum::<u64>() <= super::MOST_WORK).then_some(())?;
    ahead.sort_by_key(|&(turn, ..)| turn);
    let mut started = 0;
    for (turn, id, job) in ahead {
        if let Some((_, position)) = &mut scheduler.behind {
            *position = Some(turn.position);
        }
        let tasks = u64::from(job.tasks).min(MOST_AHEAD as u64 + 1);
        started += (scheduler.start_all(&queue.requests[id], Horizon::Now, tasks)).0;
        (started <= MOST_AHEAD as u64).then_some(())?;
    }
    Some(started)
}
