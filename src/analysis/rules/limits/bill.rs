//! Charging takes two steps: what a placement costs under each limit, and whether each has room for
//! that. On new nodes the first does not depend on what runs, so its result can be kept.

use std::sync::Arc;

use smallvec::SmallVec;

use super::Breach;
use super::chain::{AppliedLimit, Chain};
use super::room::{Task, Toll};
use crate::analysis::cluster::Counter;
use crate::analysis::evaluate::Scheduler;
use crate::analysis::ids::{PartitionId, QosId};
use crate::analysis::request::Component;
use crate::analysis::rules::Admission;
use crate::analysis::trial::Trial;
use crate::analysis::verdict::{Charge, Grant, Obstacle, Slot};
use crate::model::resource::{Amounts, Resource};

#[derive(PartialEq, Eq, Hash)]
pub struct Bill {
    pub partition: PartitionId,
    qos: Option<QosId>,
    /// Beside the limits of the job's chain.
    tolls: SmallVec<[Toll; 2]>,
}

impl Scheduler<'_> {
    /// Holds a component's bill against what is in use, and what this scheduler has started.
    pub fn levy(&self, component: &Component, bill: &Bill, admission: &mut Admission) {
        let rules = &self.cluster.inventory.partitions[bill.partition];
        let Some(chain) = self.chain_of(&component.submitter, bill.qos, rules) else {
            return;
        };
        for (limit, &toll) in chain.limits_at(component.stage).zip(&bill.tolls) {
            let counter = Counter::Limit(limit.counter);
            let ahead = admission.ahead(&self.usage, counter);
            // Memory that is not consumable must fit a limit, but is not counted against it afterwards.
            let is_counted =
                rules.memory_is_consumable || limit.limit.resource != Some(Resource::MEMORY);
            let binds = limit.enforced && !self.limits.is_lifted(limit);
            let room = match limit.room(toll, chain.tariff, ahead).filter(|_| binds) {
                Some(room) if is_counted || room == 0 => room,
                _ => u64::MAX,
            };
            let charge = Charge {
                counter,
                each: if is_counted { toll.each() } else { 0.0 },
                new_nodes: limit.counts_nodes().then_some(toll.new_nodes),
            };
            admission.charge(charge, room, || {
                Obstacle::Limit(Breach {
                    limit: Arc::clone(limit),
                    wanted: toll.wanted,
                    ahead: ahead.round() as u64,
                })
            });
        }
    }
}

impl Trial<'_> {
    pub fn bill(&self, grants: &[Grant], admission: &Admission) -> Bill {
        let tolls = self.chain().map(|chain| {
            let amounts = self.amounts(grants);
            let task = |limit| self.task(limit, &chain, grants, &amounts, admission);
            let limits = chain.limits_at(self.component.stage);
            limits.map(|limit| limit.toll(&task(limit))).collect()
        });
        Bill {
            partition: self.rules.id,
            qos: self.qos_id(),
            tolls: tolls.unwrap_or_default(),
        }
    }

    fn task(
        &self,
        applied: &AppliedLimit,
        chain: &Chain,
        grants: &[Grant],
        amounts: &Amounts,
        admission: &Admission,
    ) -> Task {
        let amount_of = |limited: &Resource| {
            let counted = amounts
                .iter()
                .filter(|(resource, _)| limited.accepts(resource));
            counted.fold(0_u64, |sum, (_, amount)| sum.saturating_add(*amount))
        };
        let amount = match &applied.limit.resource {
            Some(billing) if *billing == Resource::BILLING => self.billing(amounts),
            Some(limited) => amount_of(limited),
            None => 0,
        };
        let mut task = Task {
            amount,
            nodes: amount_of(&Resource::NODE),
            new_nodes: 0,
            part_of_nodes: if grants.is_empty() {
                amount as f64
            } else {
                0.0
            },
            minutes: self.minutes,
            tariff: chain.tariff,
        };
        for grant in grants.iter().filter(|_| applied.counts_nodes()) {
            if grant.slot == Slot::Real {
                let is_counted = admission.counted.contains(&grant.like)
                    || self.scheduler.has_counted(applied.counter, grant.like);
                task.new_nodes += u64::from(!is_counted);
            } else {
                let sharers =
                    self.room(&grant.footprint, grant.like, &self.empty(grant.like), false);
                task.part_of_nodes += grant.nodes as f64 / sharers.max(1) as f64;
            }
        }
        task
    }
}
