//! The waiting tasks of each queue, by what would help them.

use std::collections::BTreeMap;

use foldhash::HashMap;
use strum::EnumCount;

use crate::analysis::answers::causes::{Causes, Waiting};
use crate::analysis::answers::pending::PendingAmounts;
use crate::analysis::view::{Derived, View};
use crate::model::job::reason::{Cause, Reason};
use crate::model::resource::Tally;

/// The waiting tasks of the cluster or of one partition.
#[derive(Clone, Debug, Default)]
pub struct Blocked {
    /// By the true cause, and the name of Slurm's reason.
    pub tasks: BTreeMap<(Cause, &'static str), u64>,
    /// A column for each [`Cause`].
    pub resources: Tally<{ Cause::COUNT }>,
    /// Since when the oldest task that more nodes would help has been eligible.
    pub since: Option<i64>,
}

/// A count for each [`Cause`].
pub type TasksByCause = [u64; Cause::COUNT];

#[derive(Debug, Default)]
pub struct Demand {
    pub cluster: Blocked,
    /// Beside [`Jobs::partitions`].
    pub partitions: Vec<Blocked>,
    /// Beside [`Jobs::accounts`].
    pub accounts: Vec<TasksByCause>,
    /// Beside [`Jobs::uids`].
    pub users: Vec<TasksByCause>,
}

/// The tasks that have the same partitions, cause and reason.
struct Group {
    waiting: Waiting,
    resources: Tally<1>,
    eligible_since: Option<i64>,
}

impl Derived for Demand {
    fn derive(view: &View<'_>) -> Option<Self> {
        let jobs = view.jobs()?;
        let (causes, amounts) = (view.derived::<Causes>()?, view.derived::<PendingAmounts>()?);
        let mut demand = Self {
            cluster: Blocked::default(),
            partitions: vec![Blocked::default(); jobs.partitions.len()],
            accounts: vec![TasksByCause::default(); jobs.accounts.len()],
            users: vec![TasksByCause::default(); jobs.uids.len()],
        };
        let mut groups = HashMap::default();
        for (index, job) in jobs.all.iter().enumerate() {
            for waiting in causes.of(jobs, index) {
                let links = job.links;
                demand.accounts[links.account as usize][waiting.cause as usize] += waiting.tasks;
                demand.users[links.user as usize][waiting.cause as usize] += waiting.tasks;
                let reason: *const Reason = waiting.reason;
                let key = (links.partitions, waiting.cause, reason);
                let group = groups.entry(key).or_insert_with(|| Group {
                    waiting: Waiting {
                        tasks: 0,
                        ..waiting
                    },
                    resources: Tally::default(),
                    eligible_since: None,
                });
                (group.resources).add_times(amounts.of(jobs, job), 0, waiting.tasks);
                group.waiting.tasks += waiting.tasks;
                if waiting.cause.wants_nodes() && job.times.eligible > 0 {
                    group.eligible_since = earliest(group.eligible_since, Some(job.times.eligible));
                }
            }
        }
        for (&(list, ..), group) in &groups {
            demand.cluster.add(group);
            for &partition in &jobs.partition_lists[list as usize].members {
                demand.partitions[partition].add(group);
            }
        }
        Some(demand)
    }
}

impl Blocked {
    fn add(&mut self, group: &Group) {
        let Waiting {
            reason,
            cause,
            tasks,
        } = group.waiting;
        *self.tasks.entry((cause, reason.name)).or_default() += tasks;
        for &(id, [amount]) in group.resources.rows() {
            self.resources.add(id, cause as usize, amount);
        }
        self.since = earliest(self.since, group.eligible_since);
    }
}

fn earliest(a: Option<i64>, b: Option<i64>) -> Option<i64> {
    a.into_iter().chain(b).min()
}
