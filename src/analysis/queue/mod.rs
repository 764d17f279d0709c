//! The jobs that the scheduler tries, as requests, and what they keep from the jobs behind them.

mod backfill;
mod claims;
mod order;

use foldhash::{HashMap, HashMapExt};

pub use self::claims::Claims;
pub use self::order::{Order, Position, Turn};
use super::cluster::Inventory;
use super::ids::{JobIndex, RequestId};
use super::request::Request;
use super::request::record::Records;
use super::view::{Derived, View};
use crate::model::job::Job;
use crate::model::job::table::Jobs;
use crate::model::snapshot::Source;

/// The most [`Request::work`] for the distinct requests of one user, which is about half a second.
const MOST_WORK_FOR_A_USER: u64 = 2_000_000;

pub struct Queue {
    /// Each distinct request once.
    pub requests: Vec<Request>,
    /// By job.
    of_job: Vec<Option<RequestId>>,
    /// The components of each heterogeneous job that waits, by its id.
    components: HashMap<u32, Vec<JobIndex>>,
    /// The tasks whose request could not be read, or is too dear to analyse.
    pub unanalysed_tasks: u64,
}

impl Derived for Queue {
    fn derive(view: &View<'_>) -> Option<Self> {
        let (jobs, inventory) = (view.jobs()?, view.derived::<Inventory>()?);
        view.partitions()?;
        inventory.memo.forget_unused();
        let last = view.last::<Self>(&[Source::Jobs, Source::Nodes, Source::Accounting]);
        let expected = last.map_or(0, |last| last.requests.len() * 9 / 8);
        let mut queue = Self {
            requests: Vec::with_capacity(expected),
            of_job: vec![None; jobs.all.len()],
            components: HashMap::default(),
            unanalysed_tasks: 0,
        };
        for (index, job) in JobIndex::enumerate(&jobs.all).filter(|(_, job)| job.is_waiting()) {
            (job.het).inspect(|het| queue.components.entry(het.id).or_default().push(index));
        }
        for components in queue.components.values_mut() {
            components.sort_by_key(|&index| jobs.all[index].het.map(|het| het.offset));
        }
        let (mut records, mut known) = (
            Records::new(view, jobs, &inventory),
            HashMap::with_capacity(expected),
        );
        let mut work = vec![0; jobs.uids.len()];
        for (index, job) in JobIndex::enumerate(&jobs.all).filter(|(_, job)| is_tried(jobs, job)) {
            let (links, work) = (job.links, &mut work[job.links.user as usize]);
            // The records of a heterogeneous job, and of one that waits for switches, differ in more.
            let own = match jobs.shape(job).needs.as_ref() {
                Some(needs) if needs.switches > 0 => job.id,
                _ => 0,
            };
            let key = match job.het {
                Some(het) => ([het.id; 7], None),
                None => (
                    [
                        links.shape,
                        links.partitions,
                        links.user,
                        links.account,
                        links.qos,
                        job.assoc_id,
                        own,
                    ],
                    Some((job.sharing, job.time_limit, job.reason.cause)),
                ),
            };
            let id = *known.entry(key).or_insert_with(|| {
                let request = queue.request_of(&mut records, jobs, index)?;
                *work += request.work();
                (*work <= MOST_WORK_FOR_A_USER).then(|| {
                    queue.requests.push(request);
                    RequestId::new(queue.requests.len() - 1)
                })
            });
            queue.of_job[index] = id;
            queue.unanalysed_tasks += if id.is_none() { job.tasks.into() } else { 0 };
        }
        queue.requests.shrink_to_fit();
        Some(queue)
    }
}

/// Whether the scheduler gets as far as its partitions and nodes.
fn is_tried(jobs: &Jobs, job: &Job) -> bool {
    let is_eligible = job.is_waiting() && job.priority > 0;
    jobs.waits_for_nodes(job)
        || jobs.may_be_stopped_in_one_partition(job)
        || (is_eligible && job.het.is_some() && job.reason.is_about_one_partition())
        || (is_eligible && (job.planned || job.reason.is_accounting_limit()))
}

impl Queue {
    /// `None` for a job that the scheduler does not try, or that is not analysed.
    pub fn of(&self, job: JobIndex) -> Option<RequestId> {
        self.of_job[job]
    }

    /// The records of a waiting job: one, unless it is heterogeneous.
    pub fn records<'a>(&'a self, jobs: &Jobs, job: &'a JobIndex) -> &'a [JobIndex] {
        let components = jobs.all[*job]
            .het
            .and_then(|het| self.components.get(&het.id));
        components.map_or(std::slice::from_ref(job), Vec::as_slice)
    }

    /// That of any waiting job. `None` if it could not be read, or is too dear to analyse.
    pub fn request_of(
        &self,
        records: &mut Records<'_>,
        jobs: &Jobs,
        job: JobIndex,
    ) -> Option<Request> {
        let components = self
            .records(jobs, &job)
            .iter()
            .map(|&index| records.component(&jobs.all[index]));
        let request = Request {
            components: components.collect::<Option<_>>()?,
        };
        (request.work() <= Request::MOST_WORK).then_some(request)
    }
}
