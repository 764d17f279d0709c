//! The limit that holds a job whose reason is a limit. A reason names neither the owner nor the
//! GRES, and is only as new as the scheduler's last try.

use std::sync::Arc;

use crate::analysis::evaluate::Scheduler;
use crate::analysis::request::Request;
use crate::analysis::rules::limits::{AppliedLimit, Breach, NamedLimit};
use crate::analysis::verdict::{Horizon, Obstacle};
use crate::model::job::reason::Reason;

pub struct HeldBy {
    pub limit: Arc<AppliedLimit>,
    /// `None` if we go by Slurm's reason alone, because by our count the job is within the limit.
    pub breach: Option<Breach>,
}

pub fn held_by(scheduler: &Scheduler<'_>, request: &Request, reason: &Reason) -> Option<HeldBy> {
    let named = NamedLimit::parse(reason.name)?;
    let breaches = breaches(scheduler, request).into_iter();
    if let Some(breach) = breaches.min_by_key(|breach| !named.could_be(&breach.limit)) {
        return Some(HeldBy {
            limit: Arc::clone(&breach.limit),
            breach: Some(breach),
        });
    }
    let trials = (request.components.iter())
        .flat_map(|component| scheduler.trials(component, Horizon::Now, &[]));
    let limits = trials
        .flat_map(|trial| trial.enforced_limits())
        .filter(|limit| named.could_be(limit));
    let limit = limits.min_by_key(|each| each.limit.max.saturating_sub(each.used))?;
    Some(HeldBy {
        limit,
        breach: None,
    })
}

/// The limits that stop it on the least nodes, or else on those that are free now, or else on the largest.
pub(super) fn breaches(scheduler: &Scheduler<'_>, request: &Request) -> Vec<Breach> {
    let at = |horizon| {
        let mut obstacles =
            Vec::from_iter(scheduler.evaluate(request, horizon).obstacles().cloned());
        // An evaluation ends at the first partition that takes the job.
        for component in request
            .components
            .iter()
            .filter(|component| component.partitions.len() > 1)
        {
            obstacles.extend(
                scheduler
                    .trials(component, horizon, &[])
                    .flat_map(|trial| trial.run().1),
            );
        }
        let breaches = obstacles.into_iter().filter_map(|obstacle| match obstacle {
            Obstacle::Limit(breach) => Some(breach),
            _ => None,
        });
        Some(Vec::from_iter(breaches)).filter(|breaches| !breaches.is_empty())
    };
    let largest = scheduler
        .trials(&request.components[0], Horizon::Repaired, &[])
        .flat_map(|trial| trial.on_largest_types());
    let horizons = [Horizon::Unlimited(None), Horizon::Now].into_iter();
    horizons.chain(largest).find_map(at).unwrap_or_default()
}
