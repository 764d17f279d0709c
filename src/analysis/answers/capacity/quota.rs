//! What the `Grp` limits of a partition's QOS leave for any further job, whoever's it is.

use crate::analysis::cluster::PartitionRules;
use crate::analysis::evaluate::Scheduler;
use crate::analysis::request::ordinary::OrdinaryUsers;
use crate::analysis::rules::limits::Owner;
use crate::analysis::verdict::Horizon;
use crate::model::accounting::LimitKind;
use crate::model::job::shape::Needs;
use crate::model::resource::{Amounts, Resource};

#[derive(Default)]
pub struct Quota {
    /// By the resource that each limit names.
    left: Amounts,
    /// Whether not even the least job can start.
    pub is_used_up: bool,
}

impl Quota {
    /// `None` if it has no such limit, or limits are not enforced or could not be read.
    pub fn of(
        scheduler: &Scheduler<'_>,
        users: &OrdinaryUsers,
        rules: &PartitionRules,
    ) -> Option<Self> {
        let owner = Owner::Qos(scheduler.accounts.as_ref()?.qos_named(&rules.record.qos)?);
        let probe = users.probe(rules.id, Needs::one_node(&Resource::CPU, 1))?;
        let limits = scheduler
            .trials(&probe, Horizon::Now, &[])
            .next()?
            .enforced_limits();
        let mut quota = Self::default();
        for each in limits.iter().filter(|each| each.counter.owner == owner) {
            let left = each.limit.max.saturating_sub(each.used);
            match (each.limit.kind, &each.limit.resource) {
                (LimitKind::GrpJobs, _) => quota.is_used_up |= left == 0,
                (LimitKind::GrpTres, Some(resource)) => {
                    quota.is_used_up |=
                        left == 0 && [Resource::CPU, Resource::MEMORY].contains(resource);
                    quota.left.insert(resource.clone(), left);
                }
                _ => {}
            }
        }
        (quota.is_used_up || !quota.left.is_empty()).then_some(quota)
    }

    /// `u64::MAX` for a resource without a limit.
    pub fn left(&self, resource: &Resource) -> u64 {
        let limits = self
            .left
            .iter()
            .filter(|(limited, _)| limited.accepts(resource));
        limits.map(|(_, &left)| left).min().unwrap_or(u64::MAX)
    }
}
