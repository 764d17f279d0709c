//! The accounting limits that bear on each waiting job.
//!
//! Jobs of one association, QOS and partition are under the same rules, so each such chain of
//! rules is worked out once, and a limit that several chains share has one counter.

mod build;
mod newcomer;
mod reason;
mod room;
mod rule;
mod walk;

use foldhash::HashMap;

pub use newcomer::{NewcomerJob, NewcomerLimits};
pub use rule::{Owner, Rule, RuleBook};
pub use walk::Walk;

use self::reason::NamedLimit;
use self::room::{Request, Tariff};
use crate::model::job::Job;
use crate::model::job::table::Jobs;
use crate::model::resource::ResourceId;

/// Absent where limits are not enforced, or could not be read.
#[derive(Debug, Default)]
pub struct Limits {
    checks: Vec<Check>,
    /// One chain for each QOS that the job names, the highest priority first.
    chains: HashMap<ChainKey, Box<[Chain]>>,
    counters: usize,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
struct ChainKey {
    association_id: u32,
    qos: u32,
    partition: usize,
}

#[derive(Debug)]
struct Chain {
    /// Indexes into [`Limits::checks`].
    checks: Box<[u32]>,
    tariff: Tariff,
}

#[derive(Debug)]
struct Check {
    rule: Rule,
    counter: usize,
    counts: Counts,
}

/// The part of a task that a rule's resource stands for.
#[derive(Debug)]
enum Counts {
    Billing,
    Resources(Box<[ResourceId]>),
}

/// One task of a record, in one of its partitions.
#[derive(Clone, Copy, Debug)]
pub struct Task<'a> {
    pub job: &'a Job,
    /// An index into [`Jobs::partitions`].
    pub partition: usize,
    /// What it would be charged, by the ids of [`Jobs::resources`].
    pub amounts: &'a [(ResourceId, u64)],
    pub billing: u64,
    /// Its time limit; `None` is unlimited.
    pub minutes: Option<u32>,
    /// How many such tasks share one node. A limit on nodes counts each node once.
    pub per_node: u32,
}

/// A limit that stops a task.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Breach {
    check: u32,
    /// What the task asks for, in the limit's units.
    pub wanted: u64,
    /// What the pending tasks before it would add to the present use.
    pub ahead: u64,
}

impl<'a> Task<'a> {
    /// Charged what it asks for, which is the least that it can be given.
    pub fn requested(jobs: &'a Jobs, job: &'a Job, partition: usize) -> Self {
        let shape = jobs.shape(job);
        Self {
            job,
            partition,
            amounts: &shape.amounts,
            billing: shape.billing,
            minutes: job.time_limit,
            per_node: 1,
        }
    }

    fn amount(&self, ids: &[ResourceId]) -> u64 {
        let counted = self.amounts.iter().filter(|(id, _)| ids.contains(id));
        counted.fold(0, |sum, (_, amount)| sum.saturating_add(*amount))
    }
}

impl ChainKey {
    fn of(job: &Job, partition: usize) -> Self {
        Self {
            association_id: job.assoc_id,
            qos: job.links.qos,
            partition,
        }
    }
}

impl Check {
    fn request(&self, task: &Task<'_>, tariff: Tariff) -> Request {
        Request {
            amount: match &self.counts {
                Counts::Billing => task.billing,
                Counts::Resources(ids) => task.amount(ids),
            },
            nodes: task.amount(&[ResourceId::NODE]),
            per_node: task.per_node,
            minutes: task.minutes,
            tariff,
        }
    }
}

impl Limits {
    /// Begins at the use that the controller counts now.
    pub fn walk(&self) -> Walk<'_> {
        Walk::new(self)
    }

    pub fn rule(&self, breach: Breach) -> &Rule {
        &self.checks[breach.check as usize].rule
    }

    pub fn bear_on(&self, job: &Job, partition: usize) -> bool {
        self.chains.contains_key(&ChainKey::of(job, partition))
    }

    /// Whether the task could start, under any of its QOS, if it came first.
    pub fn admit(&self, task: Task<'_>) -> bool {
        let has_room = |chain: &Chain| {
            self.enforced(chain).all(|(_, check)| {
                check.rule.room(&check.request(&task, chain.tariff), 0.0) != Some(0)
            })
        };
        let chains = self.chains_of(&task);
        chains.is_empty() || chains.iter().any(has_room)
    }

    /// Every limit that would stop the task even if it came first.
    pub fn breaches<'a>(&'a self, task: Task<'a>) -> impl Iterator<Item = Breach> + 'a {
        (self.standing(task).filter(|(_, room)| *room == Some(0))).map(|(breach, _)| breach)
    }

    /// The limit that holds a job whose reason is a limit.
    ///
    /// A reason names neither the owner nor the GRES, and is only as new as the scheduler's last
    /// try. A limit that has room for what the job asks can still lack it for the whole cores or
    /// nodes that it would be given, so the last resort is the tightest that fits the reason.
    pub fn holding(&self, jobs: &Jobs, job: &Job) -> Option<Breach> {
        let named = NamedLimit::parse(job.reason.name)?;
        let partitions = jobs.partition_list(job).members.iter();
        partitions
            .flat_map(|&partition| self.standing(Task::requested(jobs, job, partition)))
            .map(|(breach, room)| {
                (
                    breach,
                    room.unwrap_or(u64::MAX),
                    named.could_be(self.rule(breach)),
                )
            })
            .filter(|&(_, room, is_named)| room == 0 || is_named)
            .min_by_key(|&(_, room, is_named)| (room, !is_named))
            .map(|(breach, ..)| breach)
    }

    /// Each enforced limit on a task, with the number of such tasks that it has room for now.
    fn standing<'a>(&'a self, task: Task<'a>) -> impl Iterator<Item = (Breach, Option<u64>)> + 'a {
        self.chains_of(&task).iter().flat_map(move |chain| {
            self.enforced(chain).map(move |(index, check)| {
                let request = check.request(&task, chain.tariff);
                let breach = Breach {
                    check: index,
                    wanted: check.rule.wanted(&request),
                    ahead: 0,
                };
                (breach, check.rule.room(&request, 0.0))
            })
        })
    }

    fn chains_of(&self, task: &Task<'_>) -> &[Chain] {
        let chains = self.chains.get(&ChainKey::of(task.job, task.partition));
        chains.map_or(&[], |chains| chains)
    }

    fn enforced<'a>(&'a self, chain: &'a Chain) -> impl Iterator<Item = (u32, &'a Check)> {
        let checks = chain.checks.iter();
        (checks.map(|&index| (index, &self.checks[index as usize])))
            .filter(|(_, check)| check.rule.enforced)
    }
}
