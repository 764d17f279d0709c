//! The order in which the scheduler tries jobs.

use std::cmp::Reverse;

use foldhash::HashMap;

use crate::analysis::cluster::Accounts;
use crate::analysis::ids::QosId;
use crate::analysis::view::View;
use crate::model::accounting::Qos;
use crate::model::job::Job;
use crate::model::job::table::Jobs;

/// A job's place among the others of its partition. The least comes first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Position {
    priority: Reverse<u32>,
    submitted: i64,
    id: u32,
    task: u32,
}

impl Position {
    pub const LAST: Self = Self {
        priority: Reverse(0),
        submitted: i64::MAX,
        id: u32::MAX,
        task: u32::MAX,
    };

    pub fn of(job: &Job) -> Self {
        Self {
            priority: Reverse(job.priority),
            submitted: job.times.submit,
            id: if job.array.id == 0 {
                job.id
            } else {
                job.array.id
            },
            task: job.array.task.unwrap_or(u32::MAX),
        }
    }
}

/// A job's place in the whole queue, for one of its partitions. The least comes first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Turn {
    /// How many QOS may preempt it, or how far its tier is below the highest if tiers preempt.
    yields: u16,
    precedence: Reverse<(bool, u16)>,
    pub position: Position,
}

/// A job that may preempt another goes before it. Then come reservations, tiers and priorities.
#[derive(Clone, Default)]
pub struct Order {
    tiers_preempt: bool,
    /// For each QOS that can be preempted, by how many others.
    preemptors: HashMap<QosId, u16>,
    /// The same, beside [`Jobs::qos`].
    of_jobs: Vec<u16>,
}

impl Order {
    pub fn new(view: &View<'_>, jobs: &Jobs) -> Self {
        let preemption = view.config().and_then(|config| config.preemption);
        let by_qos = preemption.map(|preemption| preemption.by_qos);
        let mut order = Self {
            tiers_preempt: by_qos == Some(false),
            ..Self::default()
        };
        if let Some(accounts) = by_qos
            .filter(|&by_qos| by_qos)
            .and_then(|_| Accounts::of(view))
        {
            for &victim in accounts.all.qos.iter().flat_map(|qos| &qos.preempts) {
                let count = order.preemptors.entry(QosId(victim)).or_default();
                *count = count.saturating_add(1);
            }
            let count = |name: &String| order.preemptors.get(&accounts.qos_named(name)?).copied();
            order.of_jobs = Vec::from_iter(jobs.qos.iter().map(|name| count(name).unwrap_or(0)));
        }
        order
    }

    pub fn turn(&self, jobs: &Jobs, job: &Job, tier: u16) -> Turn {
        let has_reservation = !jobs.shape(job).reservation.is_empty();
        let preemptors = self.of_jobs.get(job.links.qos as usize);
        self.rank(preemptors, has_reservation, tier, Position::of(job))
    }

    /// That of a request, which need not have a record.
    pub fn turn_of(
        &self,
        qos: Option<&Qos>,
        has_reservation: bool,
        tier: u16,
        position: Position,
    ) -> Turn {
        let preemptors = qos.and_then(|qos| self.preemptors.get(&QosId(qos.id)));
        self.rank(preemptors, has_reservation, tier, position)
    }

    fn rank(
        &self,
        preemptors: Option<&u16>,
        has_reservation: bool,
        tier: u16,
        position: Position,
    ) -> Turn {
        Turn {
            yields: match self.tiers_preempt {
                true => u16::MAX - tier,
                false => preemptors.copied().unwrap_or(0),
            },
            precedence: Reverse((has_reservation, tier)),
            position,
        }
    }
}
