//! Whether a request waits for busy nodes, for broken ones, or for maintenance to pass. The first
//! horizon at which it could start gives the cause.

use crate::analysis::cluster::Booking;
use crate::analysis::evaluate::Scheduler;
use crate::analysis::request::{Request, Stage};
use crate::analysis::verdict::{Attempt, Horizon, Obstacle, Verdict};
use crate::model::job::reason::Cause;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct Outlook {
    /// `None` where we know no better than Slurm.
    pub cause: Option<Cause>,
    /// Of the first partition that could run it.
    pub tier: u16,
    pub takes_new_nodes: bool,
}

impl Outlook {
    /// For the usual request, which waits only for busy nodes and could have any. What runs now
    /// has no bearing on that. `scheduler` ignores limits.
    pub fn if_plain(scheduler: &Scheduler<'_>, request: &Request) -> Option<Self> {
        (!is_confined(scheduler, request)).then_some(())?;
        let verdict = scheduler.evaluate(request, Horizon::Empty);
        verdict.starts().then(|| Self {
            cause: Some(Cause::Capacity),
            tier: tier(scheduler, request, &verdict),
            takes_new_nodes: true,
        })
    }

    pub fn new(scheduler: &Scheduler<'_>, request: &Request) -> Self {
        let (cause, verdict) = cause_on_nodes(scheduler, request);
        let can_grow = || {
            let mut grants = scheduler
                .evaluate(request, Horizon::Growing)
                .placement
                .into_iter();
            let mut trials = (request.components.iter())
                .flat_map(|component| scheduler.trials(component, Horizon::Growing, &[]));
            grants.next().is_some() && trials.any(|trial| trial.candidates().models.is_some())
        };
        Self {
            cause,
            tier: tier(scheduler, request, &verdict),
            takes_new_nodes: !is_confined(scheduler, request) || can_grow(),
        }
    }
}

fn tier(scheduler: &Scheduler<'_>, request: &Request, verdict: &Verdict) -> u16 {
    let placed_in = (verdict.placement.as_ref()).map(|placed| placed.allocations[0].partition);
    let partition = placed_in.unwrap_or(request.components[0].partitions[0]);
    scheduler.cluster.inventory.partitions[partition].tier
}

/// Whether new nodes may be of no use to it.
fn is_confined(scheduler: &Scheduler<'_>, request: &Request) -> bool {
    let mut needs = request.components.iter().map(|component| &component.needs);
    needs.any(|needs| !needs.required.is_empty() || !needs.reservation.is_empty())
        || in_reach(scheduler, request).any(|booking| booking.takes_new_nodes.is_some())
}

/// The reservations that it might run into. One next month then costs most jobs nothing.
pub(super) fn in_reach<'a>(
    scheduler: &'a Scheduler<'_>,
    request: &'a Request,
) -> impl Iterator<Item = &'a Booking> {
    let cluster = &scheduler.cluster;
    request.components.iter().flat_map(move |component| {
        component.partitions.iter().flat_map(move |&id| {
            let seconds = cluster.inventory.partitions[id].seconds(component.minutes);
            cluster.calendar.within(scheduler.view, seconds)
        })
    })
}

/// The cause, limits and licences aside, with the verdict that decides it.
pub fn cause_on_nodes(scheduler: &Scheduler<'_>, request: &Request) -> (Option<Cause>, Verdict) {
    let when_empty = scheduler.evaluate(request, Horizon::Empty);
    if when_empty.starts() {
        return (Some(Cause::Capacity), when_empty);
    }
    let after_maintenance = scheduler.evaluate(request, Horizon::AfterMaintenance);
    if after_maintenance.starts() {
        let cause = if waits_it_out(scheduler, request) {
            Cause::Maintenance
        } else {
            Cause::Capacity
        };
        return (Some(cause), after_maintenance);
    }
    let repaired = scheduler.evaluate(request, Horizon::Repaired);
    let cause = match repaired.starts() {
        true => Some(Cause::Nodes),
        false => never(scheduler, request, &repaired),
    };
    (cause, repaired)
}

/// A job that maintenance keeps from some of its nodes still wants capacity if those are busy
/// anyway, and new ones would start it.
fn waits_it_out(scheduler: &Scheduler<'_>, request: &Request) -> bool {
    let mut brief = request.clone();
    (brief.components.iter_mut()).for_each(|component| component.minutes = Some(0));
    !scheduler.evaluate(request, Horizon::Growing).starts()
        || !scheduler.evaluate(&brief, Horizon::Empty).starts()
        || scheduler
            .evaluate(request, Horizon::WithoutMaintenance)
            .starts()
}

fn never(scheduler: &Scheduler<'_>, request: &Request, verdict: &Verdict) -> Option<Cause> {
    let failed = verdict
        .attempts
        .iter()
        .rfind(|attempt| !attempt.obstacles.is_empty())?
        .component;
    let attempts = || {
        verdict
            .attempts
            .iter()
            .filter(|attempt| attempt.component == failed)
    };
    let is_refused = |attempt: &Attempt| attempt.obstacles.iter().any(Obstacle::is_refusal);
    let is_closed =
        |attempt: &Attempt| matches!(attempt.obstacles[..], [Obstacle::PartitionClosed, ..]);
    let rules = |attempt: &Attempt| &scheduler.cluster.inventory.partitions[attempt.partition];
    if attempts().all(is_refused) {
        return Some(Cause::Invalid);
    } else if attempts()
        .any(|attempt| rules(attempt).hides_nodes && !is_refused(attempt) && !is_closed(attempt))
    {
        return None;
    } else if attempts().any(is_closed) {
        return Some(Cause::Partition);
    }
    // Slurm takes a job if one partition has the nodes for it, though only another admits it, and
    // without looking at all that a whole node brings. It refuses every other job that no node could
    // run, so there we trust that it sees more than we do.
    let component = &request.components[failed];
    let mut trials = scheduler.trials(component, Horizon::Repaired, &[]);
    let is_whole = trials.any(|trial| trial.least.whole_node || trial.rules.gives_whole_nodes());
    (is_whole || component.stage < Stage::Queued || request.components.len() > 1)
        .then_some(Cause::Invalid)
}
