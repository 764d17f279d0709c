//! What the job ledger has counted.

use std::collections::BTreeMap;

use strum::{EnumCount, IntoStaticStr, VariantArray};

use super::Reading;
use super::node_failures::NodeFailures;
use super::waits::Waits;
use crate::exposition::Histogram;
use crate::ledger::bounded::Bounded;
use crate::model::job::{Job, Outcome};
use crate::model::parse::text::OTHER;
use crate::model::partition::Partition;
use crate::model::resource::Resource;

/// From a second to a month.
pub(super) const TIME_BOUNDS: [f64; 18] = [
    1., 5., 15., 30., 60., 120., 300., 600., 1800., 3600., 7200., 14400., 28800., 86400., 172800.,
    345600., 604800., 2592000.,
];

/// The models and licences that one partition or account tells apart.
pub const MAX_RESOURCES: usize = 128;

/// What started a run.
#[derive(Clone, Copy, Debug, PartialEq, Eq, EnumCount, IntoStaticStr, VariantArray)]
#[strum(serialize_all = "snake_case")]
pub enum Starter {
    Main,
    Backfill,
    /// The run was requeued before we saw it. Both schedulers rewrite the flag of a pending job.
    Unknown,
}

/// Why a run was killed or requeued.
#[derive(Clone, Copy, Debug, PartialEq, Eq, EnumCount, IntoStaticStr, VariantArray)]
#[strum(serialize_all = "snake_case")]
pub enum Interruption {
    NodeFail,
    Preempted,
    Other,
}

/// Why a run's time counts as lost.
#[derive(Clone, Copy, Debug, PartialEq, Eq, EnumCount, IntoStaticStr, VariantArray)]
#[strum(serialize_all = "snake_case")]
pub enum Loss {
    NodeFail,
    Preempted,
    Timeout,
    OutOfMemory,
    Failed,
    /// A requeue of unknown cause.
    Other,
}

impl Loss {
    pub(super) fn of(outcome: Outcome) -> Option<Self> {
        match outcome {
            Outcome::NodeFail => Some(Self::NodeFail),
            Outcome::Preempted => Some(Self::Preempted),
            Outcome::Timeout => Some(Self::Timeout),
            Outcome::OutOfMemory => Some(Self::OutOfMemory),
            Outcome::Failed => Some(Self::Failed),
            Outcome::Completed | Outcome::Cancelled | Outcome::BootFail | Outcome::Deadline => None,
        }
    }
}

impl From<Interruption> for Loss {
    fn from(cause: Interruption) -> Self {
        match cause {
            Interruption::NodeFail => Self::NodeFail,
            Interruption::Preempted => Self::Preempted,
            Interruption::Other => Self::Other,
        }
    }
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Seconds {
    pub held: u64,
    /// For each [`Loss`].
    pub lost: [u64; Loss::COUNT],
}

/// Resource seconds. The resources that every cluster has are there from zero.
#[derive(Debug)]
pub struct Consumed(pub BTreeMap<Resource, Seconds>);

impl Default for Consumed {
    fn default() -> Self {
        Self(
            Resource::BASIC
                .map(|basic| (basic, Seconds::default()))
                .into(),
        )
    }
}

impl Consumed {
    pub(super) fn hold(&mut self, resource: &Resource, seconds: u64) {
        let held = &mut self.entry(resource).held;
        *held = held.saturating_add(seconds);
    }

    fn lose(&mut self, resource: &Resource, cause: Loss, seconds: u64) {
        let lost = &mut self.entry(resource).lost[cause as usize];
        *lost = lost.saturating_add(seconds);
    }

    /// Past the bound, new licences share a name and new models of one GRES share a model. The
    /// names of GRES are few, because slurm.conf must list them.
    fn entry(&mut self, resource: &Resource) -> &mut Seconds {
        let resource = match self.0.len() < MAX_RESOURCES || self.0.contains_key(resource) {
            true => resource.clone(),
            false if resource.is_license() => Resource::license(OTHER),
            false => Resource {
                name: resource.name.clone(),
                model: OTHER.into(),
            },
        };
        self.0.entry(resource).or_default()
    }
}

/// One partition's events.
#[derive(Debug)]
pub struct Events {
    pub starts: [u64; Starter::COUNT],
    /// For each [`Outcome`].
    pub ends: [u64; Outcome::LABELS.len()],
    pub requeues: u64,
    /// For each [`Interruption`].
    pub interruptions: [u64; Interruption::COUNT],
    pub waits: Histogram,
    pub runs: Histogram,
    pub consumed: Consumed,
}

impl Default for Events {
    fn default() -> Self {
        Self {
            starts: Default::default(),
            ends: Default::default(),
            requeues: 0,
            interruptions: Default::default(),
            waits: Histogram::new(&TIME_BOUNDS),
            runs: Histogram::new(&TIME_BOUNDS),
            consumed: Consumed::default(),
        }
    }
}

#[derive(Debug)]
pub struct Account {
    pub waits: Histogram,
    pub consumed: Consumed,
    /// What it held, with billing, in each partition in which it has run a job.
    pub by_partition: BTreeMap<String, Consumed>,
}

impl Default for Account {
    fn default() -> Self {
        Self {
            waits: Histogram::new(&TIME_BOUNDS),
            consumed: Consumed::default(),
            by_partition: BTreeMap::new(),
        }
    }
}

/// What a run was given, copied out of a table that we will not keep.
#[derive(Debug)]
pub(super) struct Allocation {
    pub partition: String,
    pub user: u32,
    account: String,
    amounts: Vec<(Resource, u64)>,
}

impl Allocation {
    pub fn of(job: &Job, reading: &Reading) -> Self {
        let jobs = &reading.jobs;
        let named = |&(id, amount): &(_, u64)| (jobs.resources[id].clone(), amount);
        Self {
            partition: reading.partition(job).to_owned(),
            user: reading.user(job),
            account: reading.account(job).to_owned(),
            amounts: jobs.shape(job).amounts.iter().map(named).collect(),
        }
    }
}

#[derive(Debug, Default)]
pub struct Totals {
    pub partitions: BTreeMap<String, Events>,
    /// Without slurmdbd, an account is whatever a user typed.
    pub accounts: Bounded<Account>,
    pub nodes: NodeFailures,
    pub waits: Waits,
}

impl Totals {
    pub(super) fn partition(&mut self, name: &str) -> &mut Events {
        crate::ledger::entry(&mut self.partitions, name)
    }

    pub(super) fn lose(
        &mut self,
        allocation: &Allocation,
        cause: Loss,
        run_time: i64,
        steady: f64,
    ) {
        let partition = crate::ledger::entry(&mut self.partitions, &allocation.partition);
        let account = self.accounts.entry(&allocation.account, steady);
        for (resource, amount) in &allocation.amounts {
            let seconds = amount.saturating_mul(run_time.max(0) as u64);
            partition.consumed.lose(resource, cause, seconds);
            account.consumed.lose(resource, cause, seconds);
        }
    }

    /// Starts new partitions' counters from zero, and drops those of deleted ones.
    pub(super) fn keep_only(&mut self, partitions: &[Partition]) {
        let mut old = std::mem::take(&mut self.partitions);
        let kept = |Partition { name, .. }: &Partition| {
            (old.remove_entry(name)).unwrap_or_else(|| (name.clone(), Events::default()))
        };
        self.partitions = partitions.iter().map(kept).collect();
        for account in self.accounts.values_mut().filter(|_| !old.is_empty()) {
            account
                .by_partition
                .retain(|name, _| !old.contains_key(name));
        }
    }
}
