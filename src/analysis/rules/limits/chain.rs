//! Which limits bear on a job, after Slurm's `acct_policy.c`.
//!
//! Of each limit the first one set wins, not the lowest: the partition's QOS, the job's QOS, then
//! the association with all of its parents.

use std::sync::Arc;

use super::room::Tariff;
use crate::analysis::cluster::Accounts;
use crate::analysis::ids::{AssociationId, QosId};
use crate::analysis::request::Stage;
use crate::model::accounting::{Association, Limit, LimitKind, Measure, Qos, Sharers, Usage};

/// What a limit is set on.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Owner {
    Association(AssociationId),
    Qos(QosId),
}

impl Owner {
    /// `account`, `user` or `qos`, and the name, as `sacctmgr modify` takes them.
    pub fn scope_and_name<'a>(self, accounts: &Accounts<'a>) -> Option<(&'static str, &'a str)> {
        Some(match self {
            Self::Qos(id) => ("qos", &accounts.qos(id)?.name),
            Self::Association(id) => match accounts.association(id)? {
                own if own.user.is_empty() => ("account", &own.account),
                own => ("user", &own.user),
            },
        })
    }
}

/// One use that the controller counts.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct LimitCounter {
    pub owner: Owner,
    /// The limit's place among those of its owner.
    place: u32,
    /// For a limit on each user or each account, which one. The ordinary user has none.
    sharer: Option<u32>,
}

/// All that decides which limits a job is under.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Subject {
    pub association: AssociationId,
    pub qos: Option<QosId>,
    pub partition_qos: Option<QosId>,
    /// `None` for the ordinary user, who has used nothing and inherits the limits of `association`.
    pub uid: Option<u32>,
    /// False for an ordinary user who could be in any of several accounts.
    pub has_account: bool,
}

/// One limit, as it bears on one [`Subject`].
#[derive(Clone, Debug)]
pub struct AppliedLimit {
    pub counter: LimitCounter,
    /// With the QOS's `LimitFactor` applied.
    pub limit: Limit,
    /// An overridden limit stops none of the subject's jobs, but they still count against it.
    pub enforced: bool,
    /// What the controller counts against it now.
    pub used: u64,
    /// Of a budget: what running jobs may still use.
    pub committed: u64,
    /// The QOS's `LimitFactor`, if it changed this limit.
    pub factor: Option<f64>,
}

pub struct Chain {
    /// In the order in which the scheduler tests them.
    pub limits: Vec<Arc<AppliedLimit>>,
    pub tariff: Tariff,
}

impl Chain {
    pub fn new(accounts: &Accounts<'_>, subject: Subject, safe: bool) -> Self {
        let own = subject.qos.and_then(|id| accounts.qos(id));
        let mut order = [subject.partition_qos.and_then(|id| accounts.qos(id)), own];
        if own.is_some_and(|own| own.flags.over_partition_qos) {
            order.reverse();
        }
        let mut order = Vec::from_iter(order.into_iter().flatten());
        order.dedup_by_key(|qos| qos.id);
        let lineage = Vec::from_iter(accounts.lineage(subject.association));
        let account =
            (lineage.iter().copied()).find(|each| subject.has_account && each.user.is_empty());
        let mut limits = Vec::new();
        (order.iter()).for_each(|qos| add_those_of_qos(qos, subject.uid, account, &mut limits));
        let factor = order.iter().find_map(|qos| qos.limit_factor);
        add_those_of_associations(&lineage, subject, factor, &mut limits);
        // Job counts and wall time are tested before nodes are chosen, and resources after.
        limits.sort_by_key(|each| each.limit.resource.is_some());
        Self {
            limits: limits.into_iter().map(Arc::new).collect(),
            tariff: Tariff::new(own, safe),
        }
    }

    /// A limit on submitted jobs refuses a new job, and never holds one that waits.
    pub fn limits_at(&self, stage: Stage) -> impl Iterator<Item = &Arc<AppliedLimit>> {
        self.limits.iter().filter(move |each| {
            stage == Stage::New || each.limit.kind.measure() != Measure::SubmittedJobs
        })
    }
}

fn add_those_of_qos(
    qos: &Qos,
    uid: Option<u32>,
    account: Option<&Association>,
    limits: &mut Vec<AppliedLimit>,
) {
    let earlier = limits.len();
    for (place, limit) in (0..).zip(qos.limits.iter()) {
        let (sharer, usage) = match limit.kind.sharers() {
            Sharers::All => (None, Some(&qos.usage)),
            Sharers::EachAccount => (
                account.map(|own| own.id),
                account.and_then(|own| qos.usage_by_account.get(&own.account)),
            ),
            Sharers::EachUser => (uid, uid.and_then(|uid| qos.usage_by_user.get(&uid))),
            Sharers::EachJob => (None, None),
        };
        let owner = Owner::Qos(QosId(qos.id));
        let overridden = limits[..earlier].iter().any(|each| each.is_like(limit));
        limits.push(AppliedLimit::new(
            LimitCounter {
                owner,
                place,
                sharer,
            },
            limit,
            usage,
            !overridden,
        ));
    }
}

fn add_those_of_associations(
    lineage: &[&Association],
    subject: Subject,
    factor: Option<f64>,
    limits: &mut Vec<AppliedLimit>,
) {
    let of_qos = limits.len();
    for association in lineage {
        let (owner, is_own) = (
            AssociationId(association.id),
            association.id == subject.association.0,
        );
        let binding = (0..)
            .zip(association.limits.iter())
            .filter(|(_, limit)| is_own || limit.kind.is_group());
        for (place, limit) in binding {
            let has_usage = limit.kind.is_group()
                || (subject.uid.is_some() && limit.kind.sharers() == Sharers::All);
            let counter = LimitCounter {
                owner: Owner::Association(owner),
                place,
                sharer: None,
            };
            let overridden = limits[..of_qos].iter().any(|each| each.overrides(limit));
            let applied = AppliedLimit::new(
                counter,
                limit,
                has_usage.then_some(&association.usage),
                !overridden,
            );
            limits.push(applied.scaled(factor));
        }
    }
}

impl AppliedLimit {
    fn new(counter: LimitCounter, limit: &Limit, usage: Option<&Usage>, enforced: bool) -> Self {
        let running = usage
            .filter(|_| limit.kind == LimitKind::GrpTresMins)
            .and_then(|usage| usage.of(limit.resource.as_ref()));
        Self {
            counter,
            limit: limit.clone(),
            enforced,
            used: usage.map_or(0, |usage| usage.against(limit)),
            committed: running.map_or(0, |usage| usage.run_seconds / 60),
            factor: None,
        }
    }

    /// A limit of some QOS that has been used so far.
    #[cfg(test)]
    pub fn example(limit: &Limit, used: u64) -> Self {
        let counter = LimitCounter {
            owner: Owner::Qos(QosId(0)),
            place: 0,
            sharer: None,
        };
        Self {
            used,
            ..Self::new(counter, limit, None, true)
        }
    }

    fn scaled(mut self, factor: Option<f64>) -> Self {
        let scales = matches!(self.limit.kind, LimitKind::GrpTres | LimitKind::MaxTres);
        if let Some(factor) = factor.filter(|&factor| scales && factor > 0.0) {
            self.limit.max = (self.limit.max as f64 * factor) as u64;
            self.factor = Some(factor);
        }
        self
    }

    pub(super) fn is_like(&self, limit: &Limit) -> bool {
        self.limit.kind == limit.kind && self.limit.resource == limit.resource
    }

    /// Whether this limit of a QOS takes the place of an association's.
    fn overrides(&self, limit: &Limit) -> bool {
        use LimitKind::*;
        match (limit.kind, self.limit.kind) {
            (MaxJobs, MaxJobsPerUser | MaxJobsPerAccount) => true,
            (MaxSubmitJobs, MaxSubmitJobsPerUser | MaxSubmitJobsPerAccount) => true,
            _ => self.is_like(limit),
        }
    }
}
