//! Everything that one refresh knows about the cluster.

use std::sync::Arc;

use foldhash::{HashMap, HashSet};
use strum::{EnumCount, EnumIter, IntoStaticStr};

use crate::model::accounting::Accounting;
use crate::model::config::{Config, Controller};
use crate::model::history::History;
use crate::model::job::table::Jobs;
use crate::model::license::License;
use crate::model::node::Nodes;
use crate::model::partition::Partition;
use crate::model::priority::Priorities;
use crate::model::purchasing::Purchasing;
use crate::model::reservation::Reservation;
use crate::model::run::JobGpus;
use crate::model::statistics::Statistics;
use crate::model::topology::Topologies;

/// A kind of record, which costs one RPC.
#[derive(Clone, Copy, Debug, PartialEq, Eq, EnumCount, EnumIter, IntoStaticStr)]
#[strum(serialize_all = "snake_case")]
pub enum Source {
    #[strum(serialize = "configuration")]
    Config,
    Pings,
    Statistics,
    #[strum(serialize = "usage")]
    Accounting,
    Partitions,
    Nodes,
    Reservations,
    Licenses,
    Jobs,
    JobGpus,
    /// Asked for on a slow clock.
    Priorities,
    /// Asked for only when it may have changed.
    Topology,
    /// Ended runs, which come from slurmdbd and go straight to the ledger.
    Runs,
}

impl Source {
    pub fn label(self) -> &'static str {
        self.into()
    }
}

/// A source that was not read, for whatever reason, is `None`. One that has not changed keeps its
/// allocation from one snapshot to the next.
#[derive(Clone, Debug, Default)]
pub struct Snapshot {
    pub config: Option<Arc<Config>>,
    pub controllers: Option<Arc<Vec<Controller>>>,
    pub statistics: Option<Arc<Statistics>>,
    /// Empty on a cluster without slurmdbd.
    pub accounting: Option<Arc<Accounting>>,
    pub partitions: Option<Arc<Vec<Partition>>>,
    pub nodes: Option<Arc<Nodes>>,
    pub reservations: Option<Arc<Vec<Reservation>>>,
    pub licenses: Option<Arc<Vec<License>>>,
    pub jobs: Option<Arc<Jobs>>,
    pub job_gpus: Option<Arc<JobGpus>>,
    pub topology: Option<Arc<Topologies>>,
    pub priorities: Option<Arc<Priorities>>,
    /// The newest ended runs, if [`Source::Runs`] is read.
    pub history: Option<Arc<History>>,
    /// Whether the last reading of [`Source::Runs`] succeeded, or none was due.
    pub runs_read: bool,
    pub users: Arc<UserNames>,
    /// From the flags, so it never changes.
    pub purchasing: Arc<Purchasing>,
    /// Jobs tried in each of the main scheduler's latest cycles, which takes two readings to know.
    pub main_scheduler_depth: Option<f64>,
    /// When the refresh ended, on the controller's clock.
    pub time: i64,
}

impl Snapshot {
    pub fn has(&self, source: Source) -> bool {
        self.address(source).is_some()
    }

    /// Whether both snapshots hold the very same records of `source`, or neither has any.
    pub fn shares(&self, other: &Self, source: Source) -> bool {
        self.address(source) == other.address(source)
    }

    fn address(&self, source: Source) -> Option<*const ()> {
        fn of<T>(records: &Option<Arc<T>>) -> Option<*const ()> {
            records.as_ref().map(|records| Arc::as_ptr(records).cast())
        }
        match source {
            Source::Config => of(&self.config),
            Source::Pings => of(&self.controllers),
            Source::Statistics => of(&self.statistics),
            Source::Accounting => of(&self.accounting),
            Source::Partitions => of(&self.partitions),
            Source::Nodes => of(&self.nodes),
            Source::Reservations => of(&self.reservations),
            Source::Licenses => of(&self.licenses),
            Source::Jobs => of(&self.jobs),
            Source::JobGpus => of(&self.job_gpus),
            Source::Topology => of(&self.topology),
            Source::Priorities => of(&self.priorities),
            Source::Runs => self.runs_read.then_some(std::ptr::null()),
        }
    }
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct UserNames {
    pub names: HashMap<u32, String>,
    /// Which of those users are in each group that a partition lists and this host knows.
    pub groups: HashMap<String, HashSet<u32>>,
}

/// One user, who need not have a job.
#[derive(Clone, Debug)]
pub struct Person {
    pub uid: u32,
    pub name: String,
    /// Of the groups that partitions list, those that they are in or that this host does not know.
    /// `None` leaves it to [`UserNames`].
    pub groups: Option<Vec<String>>,
}

impl UserNames {
    /// The user's name, or else the uid.
    pub fn label(&self, uid: u32) -> String {
        (self.names.get(&uid).cloned()).unwrap_or_else(|| uid.to_string())
    }

    /// `None` if this host does not know the user, or one of the groups.
    pub fn is_in_any(&self, uid: u32, groups: &[String]) -> Option<bool> {
        let mut members = groups.iter().map(|group| self.groups.get(group));
        if members.clone().flatten().any(|uids| uids.contains(&uid)) {
            return Some(true);
        }
        (self.names.contains_key(&uid) && members.all(|uids| uids.is_some())).then_some(false)
    }
}

/// Keeps the old allocation if nothing differs, which is how the page knows what to write again.
pub fn keep_if_equal<T: PartialEq>(new: impl Into<Arc<T>>, old: Option<&Arc<T>>) -> Arc<T> {
    let new = new.into();
    old.filter(|old| **old == new).map_or(new, Arc::clone)
}
