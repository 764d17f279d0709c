//! What the priorities of pending jobs are made of, as `sprio` has it.

use std::collections::BTreeMap;

use serde::Serialize;

/// The weighted factors of one job in one partition. The names are keys of the JSON.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize)]
pub struct Factors {
    pub age: f64,
    pub association: f64,
    pub fairshare: f64,
    pub job_size: f64,
    pub partition: f64,
    pub qos: f64,
    /// Summed over all resources.
    pub tres: f64,
    pub site: f64,
    /// This one is subtracted.
    pub nice: f64,
}

impl Factors {
    pub const LABELS: [&str; 9] = [
        "age",
        "association",
        "fairshare",
        "job_size",
        "partition",
        "qos",
        "tres",
        "site",
        "nice",
    ];

    /// What each adds to the priority, in the order of [`Self::LABELS`].
    pub fn terms(&self) -> [f64; 9] {
        [
            self.age,
            self.association,
            self.fairshare,
            self.job_size,
            self.partition,
            self.qos,
            self.tres,
            self.site,
            0.0 - self.nice,
        ]
    }

    pub fn total(&self) -> f64 {
        self.terms().iter().sum()
    }
}

/// A job that is held, is not yet eligible or had its priority set by hand has no factors.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Priorities {
    /// By job id, for the partition in which its priority is highest.
    jobs: BTreeMap<u32, Factors>,
    /// For each partition, the least and the most that each factor adds to a job.
    pub spans: BTreeMap<String, [(f64, f64); 9]>,
    /// When they were read, on the controller's clock.
    pub time: i64,
}

impl Priorities {
    pub fn add(&mut self, job: u32, partition: String, factors: Factors) {
        let best = self.jobs.entry(job).or_insert(factors);
        if factors.total() > best.total() {
            *best = factors;
        }
        let terms = factors.terms();
        let spans = self
            .spans
            .entry(partition)
            .or_insert(terms.map(|term| (term, term)));
        for ((least, most), term) in spans.iter_mut().zip(terms) {
            (*least, *most) = (least.min(term), most.max(term));
        }
    }

    pub fn of(&self, job: u32) -> Option<&Factors> {
        self.jobs.get(&job)
    }
}
