//! The nodes that are kept for jobs that wait ahead.
//!
//! Once a job has found its nodes busy, the main scheduler gives them to no later job. Only backfill
//! can then start one there, and it does so only if that delays no start that it has planned.

use super::{Candidates, Rule};
use crate::analysis::queue::{Position, Turn};
use crate::analysis::trial::Trial;
use crate::analysis::verdict::Obstacle;

pub const RULE: Rule = Rule {
    name: "jobs ahead",
    narrow,
    ..Rule::NONE
};

fn narrow(trial: &Trial<'_>, candidates: &mut Candidates) {
    let Some((claims, position)) =
        (trial.scheduler.behind.as_ref()).filter(|_| trial.horizon.has_running_jobs())
    else {
        return;
    };
    let has_reservation = !trial.needs.reservation.is_empty();
    let own = claims.order.turn_of(
        trial.qos,
        has_reservation,
        trial.rules.tier,
        position.unwrap_or(Position::LAST),
    );
    let is_ahead = |turn: Turn| turn < own && Some(turn.position) != *position;
    let mut contested = trial.inventory.set([]);
    for claim in claims.blocking.iter().filter(|claim| is_ahead(claim.turn)) {
        contested |= &claim.nodes;
        if !trial.scheduler.config.backfills {
            let (job, partition) = (claim.job, claim.partition);
            candidates.remove(&claim.nodes, || Obstacle::Behind { job, partition });
        }
    }
    if !contested.overlaps(&candidates.nodes) {
        return;
    }
    for plan in claims.plans.iter().filter(|plan| is_ahead(plan.turn)) {
        let kept = plan
            .nodes
            .iter()
            .filter(|&&node| contested.contains(node) && candidates.nodes.contains(node));
        let kept = Vec::from_iter(kept.copied());
        if !kept.is_empty() && trial.view.has_passed(plan.start - trial.seconds()) {
            let (job, partition, start) = (plan.job, plan.partition, plan.start);
            candidates.remove(&trial.inventory.set(kept), || Obstacle::Planned {
                job,
                partition,
                start,
            });
        }
    }
}
