//! How long jobs waited, by their size and by their QOS.

use std::collections::BTreeMap;

use super::totals::TIME_BOUNDS;
use crate::exposition::Histogram;
use crate::ledger::bounded::Bounded;
use crate::model::job::Job;
use crate::model::job::table::Jobs;
use crate::model::resource::ResourceId;

/// `gpu` or `cpu`, and the power of two that the job's number of them does not exceed.
pub type Size = (&'static str, u64);

#[derive(Debug)]
pub struct Times(pub Histogram);

impl Default for Times {
    fn default() -> Self {
        Self(Histogram::new(&TIME_BOUNDS))
    }
}

#[derive(Debug, Default)]
pub struct Waits {
    pub by_size: BTreeMap<Size, Times>,
    pub by_qos: Bounded<Times>,
}

impl Waits {
    pub(super) fn observe(&mut self, jobs: &Jobs, job: &Job, seconds: f64, steady: f64) {
        if let Some(size) = size(jobs, job) {
            self.by_size.entry(size).or_default().0.observe(seconds);
        }
        let qos = &jobs.qos[job.links.qos as usize];
        self.by_qos.entry(qos, steady).0.observe(seconds);
    }

    /// Starts from zero the series in which waiting jobs will count. Otherwise `increase()` would
    /// miss the first job of each size, and large jobs are rare.
    pub(super) fn expect(&mut self, jobs: &Jobs, steady: f64) {
        let mut shapes = vec![false; jobs.shapes.len()];
        let mut all_qos = vec![false; jobs.qos.len()];
        let is_new = |seen: &mut bool| !std::mem::replace(seen, true);
        for job in jobs
            .all
            .iter()
            .filter(|job| job.is_waiting() && job.priority > 0)
        {
            if is_new(&mut shapes[job.links.shape as usize]) {
                size(jobs, job).map(|size| self.by_size.entry(size).or_default());
            }
            // Without an association, a QOS is whatever a user typed.
            if job.assoc_id != 0 && is_new(&mut all_qos[job.links.qos as usize]) {
                for qos in jobs.qos[job.links.qos as usize].split(',') {
                    self.by_qos.entry(qos, steady);
                }
            }
        }
    }
}

fn size(jobs: &Jobs, job: &Job) -> Option<Size> {
    let shape = jobs.shape(job);
    let gpus = (shape.amounts.iter()).filter(|&&(id, _)| jobs.resources[id].is_gpu());
    let (resource, count) = match gpus.map(|&(_, count)| count).reduce(u64::saturating_add) {
        Some(gpus) => ("gpu", gpus),
        None => ("cpu", shape.amount(ResourceId::CPU)?),
    };
    Some((resource, count.checked_next_power_of_two()?))
}
