//! What would become of a request that is submitted now.

use std::sync::Arc;

use super::causes::cause_on_nodes;
use crate::analysis::evaluate::Scheduler;
use crate::analysis::ids::PartitionId;
use crate::analysis::request::{Component, Request};
use crate::analysis::rules::limits::Breach;
use crate::analysis::trial::Trial;
use crate::analysis::verdict::{AccessRule, Horizon, Obstacle, Placement};
use crate::model::accounting::Measure;
use crate::model::config::PartitionLimits;
use crate::model::job::reason::Cause;

pub enum Fate {
    Starts(Placement),
    Preempts(Placement),
    Waits(Cause),
    Never(Bar),
}

/// What no waiting clears.
pub enum Bar {
    /// No partition of its own could run it.
    Everywhere,
    /// `EnforcePartLimits` refuses it for one of its partitions, whatever the others would do.
    Partition(usize, PartitionId),
    /// A limit for which sbatch refuses it.
    Submission(Breach),
    /// A limit that it is over all by itself.
    Limit(Breach),
}

/// `tasks` is the size of its array, or 1.
pub fn fate(scheduler: &Scheduler<'_>, request: &Request, tasks: u64) -> Fate {
    if let Some(bar) = refusal(scheduler, request, tasks) {
        return Fate::Never(bar);
    } else if let Some(placement) = scheduler.evaluate(request, Horizon::Now).placement {
        return Fate::Starts(placement);
    } else if let Some(placement) = scheduler.evaluate(request, Horizon::Preempting).placement {
        return Fate::Preempts(placement);
    }
    let mut components = request.components.iter();
    if let Some(bar) = components.find_map(|component| lasting(scheduler, component)) {
        return Fate::Never(bar);
    }
    let unlimited = scheduler.evaluate(request, Horizon::Unlimited(None));
    let stop = unlimited.obstacles().find_map(|obstacle| match obstacle {
        _ if unlimited.starts() => None,
        Obstacle::Limit(_) => Some(Cause::Limit),
        Obstacle::License { .. } => Some(Cause::License),
        _ => None,
    });
    let now = scheduler.evaluate(request, Horizon::Now);
    let is_early = |obstacle| matches!(obstacle, &Obstacle::OwnReservation(_));
    match cause_on_nodes(scheduler, request).0 {
        Some(Cause::Invalid) => Fate::Never(Bar::Everywhere),
        Some(Cause::Partition) => Fate::Waits(Cause::Partition),
        _ if now.obstacles().any(is_early) => Fate::Waits(Cause::Reservation),
        cause => Fate::Waits(stop.or(cause).unwrap_or(Cause::Capacity)),
    }
}

/// What makes sbatch refuse a request that an evaluation alone might start.
pub fn refusal(scheduler: &Scheduler<'_>, request: &Request, tasks: u64) -> Option<Bar> {
    let jobs = tasks * request.components.len() as u64;
    for (index, component) in request.components.iter().enumerate() {
        let trials = scheduler.trials(component, Horizon::Unlimited(None), &[]);
        for trial in trials.filter(|trial| takes_jobs(trial)) {
            let mut limits = trial.enforced_limits().into_iter();
            let full = limits.find(|each| {
                each.limit.kind.measure() == Measure::SubmittedJobs
                    && each.used + jobs > each.limit.max
                    && !scheduler.limits.is_lifted(each)
            });
            if let Some(limit) = full {
                return Some(Bar::Submission(Breach {
                    limit: Arc::clone(&limit),
                    wanted: jobs,
                    ahead: 0,
                }));
            }
            if let Some(breach) = denies_on_limit(&trial).then(|| outsize(&trial)).flatten() {
                return Some(Bar::Submission(breach));
            }
            if component.partitions.len() > 1 && is_enforced_against(&trial) {
                return Some(Bar::Partition(index, trial.rules.id));
            }
        }
    }
    None
}

fn takes_jobs(trial: &Trial<'_>) -> bool {
    matches!(trial.rules.record.state, "up" | "down")
}

fn denies_on_limit(trial: &Trial<'_>) -> bool {
    let accounts = trial.scheduler.accounts.as_ref();
    let of_partition = accounts.and_then(|all| all.qos(all.qos_named(&trial.rules.record.qos)?));
    (trial.qos.into_iter().chain(of_partition)).any(|qos| qos.flags.deny_on_limit)
}

fn is_enforced_against(trial: &Trial<'_>) -> bool {
    use AccessRule::{Groups, NeedsReservation, RootOnly};
    let (refusals, needs, inventory) = (trial.refusals(), trial.needs, trial.inventory);
    match trial.scheduler.config.enforces_partition_limits {
        PartitionLimits::No => false,
        PartitionLimits::Any => refusals.iter().any(|obstacle| match obstacle {
            Obstacle::NotAdmitted(RootOnly | NeedsReservation) => true,
            Obstacle::NotAdmitted(Groups) => trial.rules.release.groups_of_any_partition_refuse,
            _ => false,
        }),
        PartitionLimits::All => {
            let members = &trial.rules.members;
            let cpus = members.iter().map(|node| inventory.kind_of(node).cpus);
            let named = inventory.ranges(trial.scheduler.table, &needs.required);
            let is_too_small = needs.nodes > members.len()
                || needs.tasks * needs.cpus_per_task > cpus.sum()
                || !named.is_within(members);
            refusals.iter().any(Obstacle::is_refusal) || (is_too_small && !trial.rules.hides_nodes)
        }
    }
}

/// A limit that it would break on the least nodes and on the largest, even if no other job ran.
fn outsize(trial: &Trial<'_>) -> Option<Breach> {
    let breach = |trial: &Trial<'_>| {
        (trial.run().1.into_iter()).find_map(|obstacle| match obstacle {
            Obstacle::Limit(breach) if breach.is_permanent() => Some(breach),
            _ => None,
        })
    };
    let on_least = breach(trial)?;
    let is_within_limits_on = |horizon| {
        let on_type = trial.at(horizon);
        let (placed, obstacles, _) = on_type.run();
        placed.is_some()
            || (obstacles.iter().all(Obstacle::is_counter) && breach(&on_type).is_none())
    };
    let mut largest = trial.on_largest_types().into_iter();
    (!largest.any(is_within_limits_on)).then_some(on_least)
}

/// `None` if some partition could run it one day.
fn lasting(scheduler: &Scheduler<'_>, component: &Component) -> Option<Bar> {
    let mut bar = Bar::Everywhere;
    let unlimited = scheduler.trials(component, Horizon::Unlimited(None), &[]);
    for (repaired, unlimited) in
        (scheduler.trials(component, Horizon::Repaired, &[])).zip(unlimited)
    {
        let passes = |obstacle: &Obstacle| match obstacle {
            Obstacle::PartitionClosed => takes_jobs(&repaired),
            Obstacle::Shortage(_) => repaired.rules.hides_nodes,
            _ => false,
        };
        if repaired.run().1.iter().all(passes) {
            bar = Bar::Limit(outsize(&unlimited)?);
        }
    }
    Some(bar)
}
