//! The walk through the queue, as if nodes were unlimited.

use foldhash::HashMap;
use smallvec::SmallVec;

use super::charger::{Charged, Charger};
use super::licenses::LicensePools;
use super::outlook::Outlooks;
use super::{Causes, Stop, Verdict, Wanted};
use crate::analysis::fit::queue_order;
use crate::analysis::limits::Limits;
use crate::analysis::pending::PendingAmounts;
use crate::analysis::requests::Requests;
use crate::analysis::view::View;
use crate::model::job::Job;
use crate::model::job::reason::Cause;
use crate::model::job::table::Jobs;

/// Gives a verdict on each job that waits for nodes.
pub(super) fn judge_all(view: &View<'_>, jobs: &Jobs, causes: &mut Causes) {
    let (requests, limits) = (view.derived::<Requests>(), view.derived::<Limits>());
    let (requests, amounts) = (
        requests.as_deref(),
        view.derived::<PendingAmounts>().unwrap_or_default(),
    );
    let mut walk = QueueWalk {
        jobs,
        requests,
        outlooks: requests.map(|requests| Outlooks::new(requests, jobs)),
        charger: (limits.as_deref())
            .map(|limits| Charger::new(view, jobs, &amounts, requests, limits)),
        licenses: LicensePools::new(view, jobs),
        array_slots: array_slots(jobs),
        wanted: Vec::new(),
        charged: Vec::new(),
    };
    for index in walk.order() {
        causes.verdicts[index] = walk.judge(index);
    }
    causes.wanted = walk.wanted();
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

struct QueueWalk<'a> {
    jobs: &'a Jobs,
    /// These two are `None` while the nodes or the partitions are not known.
    requests: Option<&'a Requests>,
    outlooks: Option<Outlooks<'a>>,
    charger: Option<Charger<'a>>,
    licenses: LicensePools<'a>,
    array_slots: HashMap<u32, u32>,
    wanted: Vec<Wanted>,
    /// The places in `wanted` of tasks under limits, each with its job and what was charged.
    charged: Vec<(usize, usize, Charged)>,
}

/// The tasks of a record that nothing but a lack of nodes would stop.
struct Admission {
    tasks: u32,
    stop: Option<Stop>,
    /// Empty if no limit bears on them.
    charged: SmallVec<[Charged; 1]>,
}

impl QueueWalk<'_> {
    /// Jobs that no new node would start come last, so that they use up no limit for the others.
    fn order(&self) -> Vec<usize> {
        let key = |(index, job): (usize, &Job)| {
            let request = self
                .requests
                .and_then(|requests| Some(&requests.all[requests.of(index)?]));
            let (stays, tier) = request.map_or((false, 0), |request| {
                (!request.takes_new_nodes(), request.tier)
            });
            (stays, queue_order(self.jobs, job, tier), index)
        };
        let waiting = self.jobs.all.iter().enumerate().filter(|&(index, job)| {
            self.jobs.waits_for_nodes(job)
                || self.requests.is_some_and(|all| all.of(index).is_some())
        });
        let mut keys: Vec<_> = waiting.map(key).collect();
        keys.sort_unstable();
        keys.into_iter().map(|(.., index)| index).collect()
    }

    fn judge(&mut self, index: usize) -> Verdict {
        let job = &self.jobs.all[index];
        let request = self.requests.and_then(|requests| requests.of(index));
        let mut verdict = Verdict::as_reported(self.jobs, job);
        if job.reason.is_accounting_limit()
            && !(self.charger.as_mut())
                .is_some_and(|charger| charger.is_stopped_only_elsewhere(index))
        {
            return verdict;
        }
        if let (Some(outlooks), Some(request)) = (&mut self.outlooks, request) {
            verdict.cause = outlooks.cause(request).unwrap_or(verdict.cause);
        }
        if matches!(verdict.cause, Cause::Partition | Cause::Invalid) {
            return verdict;
        }
        let admitted = self.admit(index, request);
        (verdict.stopped, verdict.stop) = (job.tasks - admitted.tasks, admitted.stop);
        let (Some(outlooks), Some(request)) = (&mut self.outlooks, request) else {
            return verdict;
        };
        let mut demand = 0;
        if verdict.cause.wants_nodes() && admitted.tasks > 0 {
            verdict.maintenance = outlooks.held_by_maintenance(request, admitted.tasks);
            // Whichever task takes a new node, another is then the one that waits for maintenance.
            demand = admitted.tasks - verdict.maintenance;
        }
        self.want(index, request, &admitted, demand);
        verdict
    }

    /// Notes the admitted tasks, of which the first `demand` are what new nodes are meant for.
    fn want(&mut self, index: usize, request: usize, admitted: &Admission, mut demand: u32) {
        let uid = self.jobs.uids[self.jobs.all[index].links.user as usize];
        let charged = admitted
            .charged
            .iter()
            .map(|part| (part.tasks, Some(*part)));
        let free = admitted
            .charged
            .is_empty()
            .then_some((admitted.tasks, None));
        for (tasks, charged) in charged.chain(free) {
            let first = tasks.min(demand);
            demand -= first;
            let parts = [(first, true), (tasks - first, false)].into_iter();
            for (tasks, is_demand) in parts.filter(|(tasks, _)| *tasks > 0) {
                if let Some(mut charged) = charged {
                    charged.tasks = tasks;
                    self.charged.push((self.wanted.len(), index, charged));
                }
                self.wanted.push(Wanted {
                    request,
                    uid,
                    is_demand,
                    confined_to: None,
                    tasks: tasks.into(),
                });
            }
        }
    }

    /// Equal tasks that follow one another become one run.
    fn wanted(mut self) -> Vec<Wanted> {
        if let Some(charger) = &mut self.charger {
            for (at, index, charged) in self.charged {
                self.wanted[at].confined_to = charger.confinement(index, charged);
            }
        }
        self.wanted.dedup_by(|next, run| {
            let is_equal = Wanted {
                tasks: run.tasks,
                ..*next
            } == *run;
            run.tasks += if is_equal { next.tasks } else { 0 };
            is_equal
        });
        self.wanted.shrink_to_fit();
        self.wanted
    }

    /// Starts as many of a record's tasks as its throttle, its licences and its limits allow.
    fn admit(&mut self, index: usize, request: Option<usize>) -> Admission {
        let job = &self.jobs.all[index];
        let (mut tasks, mut stop, mut charged) = (job.tasks, None, SmallVec::new());
        let slots = self.array_slots.get(&job.array.id).copied();
        if let Some(slots) = slots.filter(|&slots| slots < tasks) {
            (tasks, stop) = (slots, Some(Stop::Throttle));
        }
        let route = self
            .requests
            .zip(request)
            .and_then(|(all, request)| all.all[request].routes.first());
        let window = route.map(|route| &*route.window);
        if let Some((license, room)) = self
            .licenses
            .room(job, window)
            .filter(|&(_, room)| room < tasks.into())
        {
            (tasks, stop) = (room as u32, Some(Stop::License(license)));
        }
        let charger = self.charger.as_mut();
        if let Some(charger) = charger.filter(|charger| tasks > 0 && charger.has_limits(job)) {
            let breach;
            (charged, breach) = charger.start(index, tasks);
            tasks = charged.iter().map(|part| part.tasks).sum();
            stop = breach.map(Stop::Limit).or(stop);
        }
        self.licenses.take(job, window, tasks.into());
        if let Some(slots) = self.array_slots.get_mut(&job.array.id) {
            *slots -= tasks;
        }
        Admission {
            tasks,
            stop,
            charged,
        }
    }
}
