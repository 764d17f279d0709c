//! What jobs that do not run keep from a later one.

use super::backfill::{self, Plan};
use super::{Order, Queue, Turn};
use crate::analysis::evaluate::Scheduler;
use crate::analysis::ids::{JobIndex, NodeId, NodeSet, PartitionId};
use crate::analysis::request::Component;
use crate::analysis::trial::Trial;
use crate::analysis::verdict::{AccessRule, Horizon, Obstacle};
use crate::analysis::view::{Derived, View};
use crate::model::job::Job;
use crate::model::job::reason::Reason;
use crate::model::job::table::Jobs;

#[derive(Clone, Default)]
pub struct Claims {
    pub order: Order,
    /// The jobs behind which the main scheduler starts no other on some nodes.
    pub blocking: Vec<Blocking>,
    pub plans: Vec<Plan>,
    /// The last to stop counting is first.
    pub completing: Vec<Completing>,
}

#[derive(Clone)]
pub struct Blocking {
    pub job: JobIndex,
    pub partition: PartitionId,
    pub turn: Turn,
    pub nodes: NodeSet,
}

/// A job that holds up the schedulers for `CompleteWait`.
#[derive(Clone)]
pub struct Completing {
    pub job: JobIndex,
    pub partition: PartitionId,
    pub until: i64,
}

impl Derived for Claims {
    fn derive(view: &View<'_>) -> Option<Self> {
        let (jobs, mut scheduler) = (view.jobs()?, Scheduler::new(view)?);
        let mut claims = Self {
            order: Order::new(view, jobs),
            completing: completing(&scheduler, jobs),
            ..Self::default()
        };
        let is_planned = |job: &Job| job.planned && job.is_waiting() && job.priority > 0;
        if !scheduler.config.backfills || jobs.all.iter().any(is_planned) {
            let queue = view.derived::<Queue>()?;
            let planned = JobIndex::enumerate(&jobs.all).filter(|(_, job)| is_planned(job));
            claims.plans = backfill::plans(
                &scheduler,
                &queue,
                &claims.order,
                jobs,
                planned.map(|(index, _)| index),
            );
            claims.blocking = blocking(&mut scheduler, &queue, &claims.order, jobs);
        }
        Some(claims)
    }
}

impl Claims {
    /// What is left once these records are cancelled. If `others_wait`, the next job takes their
    /// place at the head of the line.
    pub fn without(&self, records: &[JobIndex], others_wait: bool) -> Self {
        let mut claims = self.clone();
        claims.plans.retain(|plan| !records.contains(&plan.job));
        (claims.blocking).retain(|claim| others_wait || !records.contains(&claim.job));
        claims
    }
}

fn completing(scheduler: &Scheduler<'_>, jobs: &Jobs) -> Vec<Completing> {
    let wait = scheduler.config.complete_wait;
    let recent = JobIndex::enumerate(&jobs.all).filter(|(_, job)| wait > 0 && job.completing);
    let mut all = Vec::from_iter(recent.filter_map(|(index, job)| {
        let until =
            Some(job.times.end + wait).filter(|&until| !scheduler.view.has_passed(until + 1))?;
        let partition = scheduler
            .cluster
            .inventory
            .partition_named(&jobs.partition_list(job).text)?;
        Some(Completing {
            job: index,
            partition,
            until,
        })
    }));
    all.sort_by_key(|completing| std::cmp::Reverse(completing.until));
    all
}

/// The component that a record of the queue stands for.
pub(super) fn component_of<'a>(
    queue: &'a Queue,
    jobs: &Jobs,
    job: JobIndex,
) -> Option<&'a Component> {
    let at = queue
        .records(jobs, &job)
        .iter()
        .position(|&record| record == job)?;
    queue.requests[queue.of(job)?].components.get(at)
}

/// One pass of the main scheduler.
fn blocking(
    scheduler: &mut Scheduler<'_>,
    queue: &Queue,
    order: &Order,
    jobs: &Jobs,
) -> Vec<Blocking> {
    let cluster = std::sync::Arc::clone(&scheduler.cluster);
    let (inventory, mut turns) = (&*cluster.inventory, Vec::new());
    for (index, job) in JobIndex::enumerate(&jobs.all) {
        for &partition in component_of(queue, jobs, index)
            .iter()
            .flat_map(|component| &*component.partitions)
        {
            turns.push((
                order.turn(jobs, job, inventory.partitions[partition].tier),
                turns.len(),
                index,
                partition,
            ));
        }
    }
    turns.sort_unstable();
    // Behind the first job that finds its nodes busy, it looks at no other in that partition.
    let mut is_passed_over = vec![false; inventory.partitions.len()];
    let mut all = Vec::new();
    for (turn, _, index, partition) in turns {
        let Some(component) =
            component_of(queue, jobs, index).filter(|_| !is_passed_over[partition])
        else {
            continue;
        };
        let nodes = if component.needs.names_all_its_nodes() && jobs.all[index].het.is_none() {
            let is_tried =
                jobs.all[index].reason.is_found_on_nodes() || component.partitions.len() > 1;
            let named = scheduler
                .table
                .indexes(&component.needs.required)
                .map(NodeId::new);
            inventory.set(named.filter(|_| is_tried))
        } else if finds_nodes_busy(scheduler, component, &jobs.all[index], partition) {
            is_passed_over[partition] = true;
            inventory.partitions[partition].members.clone()
        } else {
            continue;
        };
        *scheduler.usage.withheld.get_or_insert_default() |= &nodes;
        all.push(Blocking {
            job: index,
            partition,
            turn,
            nodes,
        });
    }
    all
}

fn finds_nodes_busy(
    scheduler: &Scheduler<'_>,
    component: &Component,
    job: &Job,
    partition: PartitionId,
) -> bool {
    let qos = component.submitter.qos.first().copied();
    let trial = |horizon| Trial::new(scheduler, component, partition, qos, horizon, &[]);
    let refusals = trial(Horizon::Now).refusals();
    if !component.needs.reservation.is_empty() || !refusals.iter().all(is_found_late) {
        return false;
    } else if job.het.is_some() {
        // Only backfill starts such a job.
        return true;
    } else if component.partitions.len() == 1 && refusals.is_empty() {
        // Backfill can clear the reason of a job that it plans. The main scheduler still meets that
        // job before any later one, as it will meet one that it has not tried yet.
        let lacks_room = || matches!(trial(Horizon::Now).run().1[..], [Obstacle::Shortage(_)]);
        return matches!(job.reason.name, "Resources" | "Priority")
            || *job.reason == Reason::FALSE_INVALID_ACCOUNT
            || (job.reason.name == "None" && (job.planned || lacks_room()));
    }
    // Its reason tells only of the last partition. A job that could not run on what earlier jobs
    // have left holds up nothing, unless that is too few nodes.
    let mut left =
        &scheduler.cluster.inventory.partitions[partition].members - &scheduler.cluster.failed;
    scheduler
        .usage
        .withheld
        .iter()
        .for_each(|withheld| left -= withheld);
    let is_stopped = trial(Horizon::Unlimited(None))
        .run()
        .1
        .iter()
        .any(Obstacle::is_counter);
    !is_stopped && (left.len() < component.needs.nodes || trial(Horizon::Empty).run().0.is_some())
}

/// The main scheduler holds a job against a partition's accounts and QOS only as it gives it nodes.
fn is_found_late(obstacle: &Obstacle) -> bool {
    matches!(
        obstacle,
        Obstacle::NotAdmitted(AccessRule::Accounts | AccessRule::Qos)
    )
}
