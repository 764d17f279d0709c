//! The verdicts on each request that do not depend on what runs. They last for as long as the request
//! waits, unless the nodes, the calendar or the rules change.

use std::sync::Arc;

use foldhash::HashSet;
use smallvec::SmallVec;

use super::outlook::Outlook;
use super::walk::may_want_nodes;
use crate::analysis::cluster::Cluster;
use crate::analysis::evaluate::Scheduler;
use crate::analysis::ids::{JobIndex, RequestId};
use crate::analysis::queue::Queue;
use crate::analysis::request::Request;
use crate::analysis::rules::Admission;
use crate::analysis::rules::limits::Bill;
use crate::analysis::verdict::Horizon;
use crate::analysis::view::{Derived, View};
use crate::model::accounting::Accounting;
use crate::model::snapshot::Source;

pub struct Prospects {
    /// By request. `None` if none of its jobs may want nodes.
    all: Vec<Option<Arc<Prospect>>>,
    /// Most requests come to one of a few.
    distinct: HashSet<Arc<Prospect>>,
    /// The id of one job for each request, in order. By it the next refresh finds the request again.
    by_job: Vec<(u32, RequestId)>,
    queue: Arc<Queue>,
    cluster: Arc<Cluster>,
    rules: Option<Accounting>,
}

#[derive(PartialEq, Eq, Hash)]
struct Prospect {
    outlook: Option<Outlook>,
    bills: Option<SmallVec<[Bill; 1]>>,
}

impl Derived for Prospects {
    fn derive(view: &View<'_>) -> Option<Self> {
        let (jobs, queue) = (view.jobs()?, view.derived::<Queue>()?);
        let scheduler = Scheduler::new(view)?.ignoring_limits();
        let rules = view.accounting().map(Accounting::without_usage);
        let last = view
            .last::<Self>(&[Source::Jobs, Source::Nodes, Source::Accounting])
            .filter(|last| {
                last.cluster.is_same_when_empty(&scheduler.cluster) && last.rules == rules
            });
        let earlier = last.iter().flat_map(|last| &last.distinct);
        let mut distinct =
            HashSet::from_iter(earlier.filter(|each| Arc::strong_count(each) > 1).cloned());
        let mut all = vec![None; queue.requests.len()];
        let mut by_job = Vec::with_capacity(all.len());
        for (index, job) in JobIndex::enumerate(&jobs.all) {
            let unknown = queue.of(index).filter(|&id| all[id].is_none());
            if let Some(id) = unknown.filter(|_| may_want_nodes(jobs, job)) {
                let request = &queue.requests[id];
                let kept = last.as_ref().and_then(|last| last.of_job(job.id, request));
                all[id] = kept.or_else(|| {
                    let new = Arc::new(Prospect::new(&scheduler, request));
                    distinct.insert(Arc::clone(&new));
                    distinct.get(&new).cloned()
                });
                by_job.push((job.id, id));
            }
        }
        by_job.sort_unstable();
        Some(Self {
            all,
            distinct,
            by_job,
            queue,
            cluster: scheduler.cluster,
            rules,
        })
    }
}

impl Prospects {
    /// See [`Outlook::if_plain`].
    pub(super) fn outlook(&self, id: RequestId) -> Option<Outlook> {
        self.all[id].as_ref()?.outlook
    }

    /// What it would be charged on new nodes in each partition and QOS that would take it, in the
    /// scheduler's order. `None` unless limits alone decide among those.
    pub fn bills(&self, id: RequestId) -> Option<&[Bill]> {
        self.all[id].as_ref()?.bills.as_deref()
    }

    fn of_job(&self, job: u32, request: &Request) -> Option<Arc<Prospect>> {
        let at = self.by_job.binary_search_by_key(&job, |&(job, _)| job);
        let (_, id) = self.by_job[at.ok()?];
        (self.queue.requests[id] == *request).then(|| self.all[id].clone())?
    }
}

impl Prospect {
    fn new(scheduler: &Scheduler<'_>, request: &Request) -> Self {
        let bills = match &request.components[..] {
            [only] if only.preferred.is_none() && only.needs.licenses.is_empty() => {
                let trials = scheduler.trials(only, Horizon::Unlimited(None), &[]);
                let bills = trials.filter_map(|trial| {
                    Some(trial.bill(&trial.run().0?.grants, &Admission::default()))
                });
                Some(bills.collect())
            }
            _ => None,
        };
        Self {
            outlook: Outlook::if_plain(scheduler, request),
            bills,
        }
    }
}
