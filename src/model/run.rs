//! What slurmdbd keeps of a run, and which GPUs a run holds. A run is one life of a job: a requeue
//! begins another.

use std::collections::BTreeMap;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

/// Names one job to slurmdbd. A task is named by its array, because the array's own id would bring
/// every task.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct JobName {
    pub id: u32,
    pub task: Option<u32>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct RunId {
    /// Its row in the database, which no other run shares.
    pub row: u64,
    pub job: JobName,
    /// 0 while it runs.
    pub end: i64,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Run {
    pub id: RunId,
    /// The job's own id, also if it is a task of an array.
    pub job_id: u32,
    /// The id and the offset of a component of a heterogeneous job.
    pub het: Option<(u32, u32)>,
    pub name: Box<str>,
    /// As sacct has it, in lower case: `requeued`, `node_fail`.
    pub state: Box<str>,
    /// A host list.
    pub nodes: Box<str>,
    pub submit: i64,
    pub start: i64,
    pub partition: Box<str>,
    pub account: Box<str>,
    pub uid: u32,
    /// A run's record fills in late. Its steps report their use after its end, and older releases
    /// can tell of the end of a short run before they name its partition and account.
    pub is_complete: bool,
    /// In CPU seconds; `None` if the use was not measured.
    pub cpu: Option<Consumption>,
    /// In byte-seconds; `None` if the use was not measured.
    pub memory: Option<Consumption>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Consumption {
    pub allocated: f64,
    pub used: f64,
}

impl Consumption {
    /// The share that was used; `None` for a run that took no time.
    pub fn efficiency(self) -> Option<f64> {
        (self.allocated > 0.0).then(|| self.used / self.allocated)
    }
}

/// One GPU that a job holds.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct HeldGpu {
    pub node: String,
    /// Its position in the node's list of GPUs.
    pub index: u32,
    pub model: String,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct JobGpus {
    /// By job id, for running and configuring jobs.
    pub held: BTreeMap<u32, Arc<[HeldGpu]>>,
    /// Jobs with GPUs that we have not yet asked about.
    pub unread: usize,
}
