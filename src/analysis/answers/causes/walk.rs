//! The walk through the queue, as if nodes were unlimited.

use std::sync::Arc;

use foldhash::HashMap;

use super::holding::breaches;
use super::outlook::{Outlook, in_reach};
use super::{Causes, Finding, Prospects, Stop, Wanted};
use crate::analysis::evaluate::Scheduler;
use crate::analysis::ids::{JobIndex, RequestId};
use crate::analysis::queue::Queue;
use crate::analysis::request::Request;
use crate::analysis::rules::Admission;
use crate::analysis::verdict::{Charges, Horizon};
use crate::analysis::view::View;
use crate::model::job::Job;
use crate::model::job::reason::Cause;
use crate::model::job::table::Jobs;

pub(super) fn may_want_nodes(jobs: &Jobs, job: &Job) -> bool {
    jobs.waits_for_nodes(job)
        || jobs.may_be_stopped_in_one_partition(job)
        || jobs.may_be_stopped_on_some_nodes(job)
}

/// Judges each job that waits for nodes. While those are not known, every job keeps Slurm's reason.
pub(super) fn judge_all(view: &View<'_>, jobs: &Jobs, causes: &mut Causes) -> Option<()> {
    let (queue, new) = (view.derived::<Queue>()?, || Scheduler::new(view));
    let mut walk = Walk {
        jobs,
        queue: &queue,
        prospects: view.derived()?,
        untouched: new()?,
        charged: new()?,
        without_maintenance: new()?.ignoring_limits(),
        array_slots: array_slots(jobs),
        outlooks: vec![None; queue.requests.len()],
        is_within_limits: HashMap::default(),
    };
    let on_nodes = new()?.ignoring_limits();
    let mut order = Vec::with_capacity(queue.requests.len());
    for (index, job) in JobIndex::enumerate(&jobs.all).filter(|(_, job)| may_want_nodes(jobs, job))
    {
        let records = queue.records(jobs, &index);
        let is_held_up = |record: &&JobIndex| !walk.is_tried(**record);
        if let Some(&other) = records.iter().find(is_held_up) {
            // The components of a heterogeneous job start together, but Slurm gives only one the reason.
            if jobs.waits_for_nodes(job) {
                causes.findings[index].cause = causes.findings[other].cause;
            }
        } else if let Some(id) = queue.of(index).filter(|_| records[0] == index) {
            let outlook = *walk.outlooks[id].get_or_insert_with(|| {
                let kept = walk.prospects.outlook(id);
                kept.unwrap_or_else(|| Outlook::new(&on_nodes, &queue.requests[id]))
            });
            // Jobs that no new node would start come last, so that they use up no limit for the others.
            order.push((
                !outlook.takes_new_nodes,
                causes.order.turn(jobs, job, outlook.tier),
                index,
                id,
            ));
        }
    }
    order.sort_unstable();
    for (_, _, index, id) in order {
        let finding = walk.judge(index, id, &mut causes.wanted);
        for &record in queue.records(jobs, &index) {
            causes.findings[record] = finding.clone();
        }
    }
    causes.wanted.shrink_to_fit();
    Some(())
}

/// For each throttled array, how many more of its tasks may run.
fn array_slots(jobs: &Jobs) -> HashMap<u32, u32> {
    let mut slots = HashMap::default();
    for job in jobs.all.iter().filter(|job| job.array.throttle > 0) {
        let free = slots.entry(job.array.id).or_insert(job.array.throttle);
        *free = free.saturating_sub(job.is_active().into());
    }
    slots
}

struct Walk<'a> {
    jobs: &'a Jobs,
    queue: &'a Queue,
    prospects: Arc<Prospects>,
    /// Starts nothing.
    untouched: Scheduler<'a>,
    /// Charges each task to its limits and licences.
    charged: Scheduler<'a>,
    /// Starts the tasks that only maintenance keeps from free nodes.
    without_maintenance: Scheduler<'a>,
    array_slots: HashMap<u32, u32>,
    /// By request.
    outlooks: Vec<Option<Outlook>>,
    is_within_limits: HashMap<RequestId, bool>,
}

impl Walk<'_> {
    /// Slurm's reason is that of the partition and the nodes that it tried last. A limit that stops a
    /// job there does not hold it if it is within its limits in another partition, or on smaller nodes.
    fn is_tried(&mut self, index: JobIndex) -> bool {
        let (job, scheduler) = (&self.jobs.all[index], &self.untouched);
        let Some(id) = self
            .queue
            .of(index)
            .filter(|_| job.reason.is_accounting_limit())
        else {
            return may_want_nodes(self.jobs, job);
        };
        let request = &self.queue.requests[id];
        let is_stopped_elsewhere = || {
            scheduler
                .evaluate(request, Horizon::Unlimited(None))
                .starts()
                && (request.components[0].needs.memory_is_overstated
                    || !breaches(scheduler, request).is_empty())
        };
        may_want_nodes(self.jobs, job)
            && *self
                .is_within_limits
                .entry(id)
                .or_insert_with(is_stopped_elsewhere)
    }

    fn judge(&mut self, index: JobIndex, id: RequestId, wanted: &mut Vec<Wanted>) -> Finding {
        let (job, request) = (&self.jobs.all[index], &self.queue.requests[id]);
        let mut finding = Finding::as_reported(self.jobs, job);
        let Some(outlook) = self.outlooks[id] else {
            return finding;
        };
        finding.cause = outlook.cause.unwrap_or(finding.cause);
        if matches!(finding.cause, Cause::Partition | Cause::Invalid) {
            return finding;
        }
        let admitted;
        (admitted, finding.stop) = self.admit(job, id);
        finding.stopped = job.tasks - admitted;
        let mut demand = 0;
        if finding.cause.wants_nodes() && admitted > 0 {
            finding.maintenance = self.held_by_maintenance(request, admitted);
            // Whichever task takes a new node, another is then the one that waits for maintenance.
            demand = admitted - finding.maintenance;
        }
        // A federation's job is demand only on the cluster where it was submitted.
        let parts = [(demand, true), (admitted - demand, false)].into_iter();
        for (tasks, is_demand) in parts.filter(|&(tasks, _)| tasks > 0 && !job.is_from_sibling) {
            match wanted
                .last_mut()
                .filter(|last| (last.request, last.is_demand) == (id, is_demand))
            {
                Some(last) => last.tasks += u64::from(tasks),
                None => wanted.push(Wanted {
                    request: id,
                    job: index,
                    tasks: tasks.into(),
                    is_demand,
                    takes_new_nodes: outlook.takes_new_nodes,
                }),
            }
        }
        finding
    }

    /// Starts as many of a record's tasks as its throttle, its licences and its limits allow.
    fn admit(&mut self, job: &Job, id: RequestId) -> (u32, Option<Stop>) {
        let slots = self.array_slots.get(&job.array.id);
        let mut tasks = slots.map_or(job.tasks, |&slots| job.tasks.min(slots));
        let mut stop = (tasks < job.tasks).then_some(Stop::Throttle);
        let kept = self.kept_charges(id);
        if let Some(charges) = kept.filter(|charges| charges.most >= tasks.into()) {
            charges.add_to(&mut self.charged.usage.counters, tasks.into());
        } else {
            let request = &self.queue.requests[id];
            let (started, verdict) =
                (self.charged).start_all(request, Horizon::Unlimited(None), tasks.into());
            if let Some(obstacle) = verdict.obstacles().find(|obstacle| obstacle.is_counter()) {
                (tasks, stop) = (
                    started as u32,
                    Some(Stop::Counter(Arc::new(obstacle.clone()))),
                );
            }
        }
        if let Some(slots) = self.array_slots.get_mut(&job.array.id) {
            *slots -= tasks;
        }
        (tasks, stop)
    }

    /// What an evaluation would charge it, if its first partition's limits have room.
    fn kept_charges(&self, id: RequestId) -> Option<Charges> {
        let (request, mut admission) = (&self.queue.requests[id], Admission::default());
        let bill = self.prospects.bills(id)?.first()?;
        (self.charged).levy(&request.components[0], bill, &mut admission);
        let charges = Some(admission.charges).filter(|charges| charges.most > 0)?;
        debug_assert!(
            (self
                .charged
                .evaluate(request, Horizon::Unlimited(None))
                .placement)
                .is_some_and(|placement| placement.allocations[0].charges == charges)
        );
        Some(charges)
    }

    /// Where maintenance lies ahead of only some of a job's nodes, it is the cause for as many `tasks`
    /// as those nodes have room for. The others would wait without it.
    fn held_by_maintenance(&mut self, request: &Request, tasks: u32) -> u32 {
        let scheduler = &mut self.without_maintenance;
        // Those that could start as things are will do so in a moment.
        if !in_reach(scheduler, request).any(|met| met.maintenance && met.start.is_some())
            || scheduler.evaluate(request, Horizon::Now).starts()
        {
            return 0;
        }
        scheduler
            .start_all(request, Horizon::WithoutMaintenance, tasks.into())
            .0 as u32
    }
}
