//! The pending tasks that each account's and QOS's limits stop.

use std::collections::BTreeMap;
use std::sync::Arc;

use foldhash::HashMap;

use super::{OWNER_SCOPES, resource_labels};
use crate::analysis::answers::causes::{Causes, Stop, held_by};
use crate::analysis::evaluate::Scheduler;
use crate::analysis::ids::JobIndex;
use crate::analysis::queue::Queue;
use crate::analysis::verdict::Obstacle;
use crate::analysis::view::View;
use crate::exposition::{Family, Scope, Writer};
use crate::model::job::reason::Cause;

pub const JOBS: Family<3> = Family {
    name: "slurm_SCOPE_limit_blocked_jobs",
    scopes: OWNER_SCOPES,
    help: "Pending tasks that a limit set on this SCOPE stops, now or once the tasks before them run. They may be those of a sub-account. `limit` is sacctmgr's name. Only limits that stop a task.",
    labels: [("limit", "GrpTRES"), ("resource", "gpu"), ("model", "")],
    example: "12",
    query: r#"slurm_account_limit_blocked_jobs{limit=~"Grp.*"}"#,
    ..Family::GAUGE
};

pub fn write(view: &View<'_>, out: &mut Writer) -> Option<()> {
    view.config()?.enforces_limits.then_some(())?;
    let (jobs, causes, queue) = (
        view.jobs()?,
        view.derived::<Causes>()?,
        view.derived::<Queue>()?,
    );
    let (scheduler, mut named) = (Scheduler::new(view)?, HashMap::default());
    let mut stopped: BTreeMap<(&str, &str, [String; 3]), u64> = BTreeMap::new();
    for (index, job) in JobIndex::enumerate(&jobs.all).filter(|(_, job)| job.is_waiting()) {
        let stop = causes.stopped_by(index.index());
        let tasks: u64 = (causes.of(jobs, index.index()))
            .filter(|part| part.cause == Cause::Limit && !part.is_throttled(stop))
            .map(|part| part.tasks)
            .sum();
        let applied = match (stop, queue.of(index)) {
            _ if tasks == 0 => None,
            (Some(Stop::Counter(obstacle)), _) => match &**obstacle {
                Obstacle::Limit(breach) => Some(Arc::clone(&breach.limit)),
                _ => None,
            },
            (_, request) => request.and_then(|request| {
                let find =
                    || Some(held_by(&scheduler, &queue.requests[request], job.reason)?.limit);
                named
                    .entry((request, job.reason.name))
                    .or_insert_with(find)
                    .clone()
            }),
        };
        if let Some(applied) = applied {
            let (scope, owner) = applied
                .counter
                .owner
                .scope_and_name(scheduler.accounts.as_ref()?)?;
            let [resource, model] = resource_labels(&applied.limit);
            let labels = [applied.limit.kind.name(), resource, model].map(str::to_owned);
            *stopped.entry((scope, owner, labels)).or_default() += tasks;
        }
    }
    for scope in [Scope::Account, Scope::Qos] {
        let mut series = out.scoped(&JOBS, scope);
        for ((_, owner, labels), &tasks) in
            stopped.iter().filter(|((own, ..), _)| *own == scope.name())
        {
            series.sample_of(owner, &labels.each_ref().map(String::as_str), tasks);
        }
    }
    Some(())
}
