//! How many tasks one limit has room for.

use super::chain::AppliedLimit;
use crate::model::accounting::{LimitKind, Measure, Qos, Sharers};
use crate::model::resource::Resource;

/// Keeps a sum of fractions of a node, such as three thirds, from rounding the wrong way.
const ROUNDING: f64 = 1e-6;

/// How the job's QOS and `AccountingStorageEnforce` have time counted.
#[derive(Clone, Copy, Debug)]
pub struct Tariff {
    /// A job starts only if its budget would last to its time limit.
    safe: bool,
    /// What a minute costs once the job runs.
    charged: f64,
    /// What it costs when the job is tested.
    tested: f64,
}

impl Tariff {
    pub fn new(qos: Option<&Qos>, safe: bool) -> Self {
        let charged = qos.and_then(|qos| qos.usage_factor).unwrap_or(1.0);
        let tests_with_it = qos.is_some_and(|qos| qos.flags.usage_factor_safe);
        Self {
            safe,
            charged,
            tested: if tests_with_it { charged } else { 1.0 },
        }
    }
}

/// One task, as one limit sees it.
#[derive(Clone, Copy, Debug)]
pub struct Task {
    /// Of the limit's resource.
    pub amount: u64,
    pub nodes: u64,
    /// For a limit on nodes: the real ones that it has not counted yet.
    pub new_nodes: u64,
    /// The same for added nodes, each of which it shares with as many of its like as have room there.
    pub part_of_nodes: f64,
    pub minutes: Option<u32>,
    pub tariff: Tariff,
}

impl Task {
    fn minutes_at(&self, price: f64) -> f64 {
        f64::from(self.minutes.unwrap_or(u32::MAX)) * price
    }
}

/// What one limit makes of a task, whatever is in use.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Toll {
    /// What the scheduler compares with the limit, in its units.
    pub wanted: u64,
    /// See [`Self::each`]. As bits, tolls can be keys.
    each: u64,
    pub new_nodes: u64,
}

impl Toll {
    /// What the task adds to the use when it starts, besides any `new_nodes`.
    pub fn each(self) -> f64 {
        f64::from_bits(self.each)
    }
}

impl AppliedLimit {
    pub fn toll(&self, task: &Task) -> Toll {
        Toll {
            wanted: self.wanted(task),
            each: self.charge(task).to_bits(),
            new_nodes: task.new_nodes,
        }
    }

    fn wanted(&self, task: &Task) -> u64 {
        let minutes = task.minutes_at(task.tariff.tested) as u64;
        match self.limit.kind.measure() {
            Measure::RunningJobs | Measure::SubmittedJobs => 1,
            // Slurm cuts a job that gave no time limit down to the limit.
            Measure::WallTime => task.minutes.map_or(0, |_| minutes),
            Measure::Amount if self.limit.kind == LimitKind::MaxTresPerNode => {
                task.amount / task.nodes.max(1)
            }
            Measure::Amount => task.amount,
            Measure::Budget | Measure::RunMinutes => task.amount.saturating_mul(minutes),
        }
    }

    fn charge(&self, task: &Task) -> f64 {
        let amount = task.amount as f64;
        match self.limit.kind.measure() {
            _ if self.limit.kind.sharers() == Sharers::EachJob => 0.0,
            Measure::RunningJobs | Measure::SubmittedJobs => 1.0,
            Measure::WallTime => 0.0,
            Measure::Amount if self.counts_nodes() => task.part_of_nodes,
            Measure::Amount => amount,
            Measure::Budget | Measure::RunMinutes => amount * task.minutes_at(task.tariff.charged),
        }
    }

    /// How many such tasks may start, after others that were charged `ahead`. `None` is any number.
    pub fn room(&self, toll: Toll, tariff: Tariff, ahead: f64) -> Option<u64> {
        let (max, wanted) = (self.limit.max, toll.wanted);
        let none_unless = |allowed: bool| (!allowed).then_some(0);
        let safe = tariff.safe;
        // A QOS with `UsageFactor=0` is free, so past use does not count against its jobs.
        let if_charged = |used: u64| {
            if tariff.charged > 0.0 { used } else { 0 }
        };
        match self.limit.kind.measure() {
            _ if self.limit.kind == LimitKind::MinTres => none_unless(wanted >= max),
            _ if self.limit.kind.sharers() == Sharers::EachJob => none_unless(wanted <= max),
            Measure::WallTime => {
                none_unless(self.used < max && (!safe || self.used + wanted <= max))
            }
            _ if wanted == 0 => None,
            Measure::Budget if !safe => none_unless(if_charged(self.used) < max),
            Measure::Budget | Measure::RunMinutes => {
                self.shared_room(toll, if_charged(self.used + self.committed), ahead)
            }
            _ => self.shared_room(toll, self.used, ahead),
        }
    }

    fn shared_room(&self, toll: Toll, used: u64, ahead: f64) -> Option<u64> {
        let (wanted, charge) = (toll.wanted, toll.each());
        let free = self.limit.max.saturating_sub(used);
        // A task may go onto a node that one ahead of it has already paid for.
        let (alone, tested) = match self.counts_nodes() {
            true => (
                toll.new_nodes + charge.ceil() as u64,
                toll.new_nodes as f64 + charge,
            ),
            false => (wanted, wanted as f64),
        };
        let spare = free as f64 - ahead - tested + ROUNDING;
        if alone > free || spare < 0.0 {
            Some(0)
        } else {
            (charge > 0.0).then(|| (spare / charge) as u64 + 1)
        }
    }

    /// Whether it counts the nodes of several jobs, each node once.
    pub fn counts_nodes(&self) -> bool {
        self.limit.kind.measure() == Measure::Amount
            && self.limit.kind.sharers() != Sharers::EachJob
            && self.limit.resource.as_ref() == Some(&Resource::NODE)
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::model::accounting::Limit;

    fn rule(kind: LimitKind, resource: Resource, max: u64, used: u64) -> AppliedLimit {
        let resource = Some(resource);
        AppliedLimit::example(
            &Limit {
                kind,
                resource,
                max,
            },
            used,
        )
    }

    fn task(amount: u64, minutes: u32, safe: bool) -> Task {
        Task {
            amount,
            nodes: 1,
            new_nodes: 0,
            part_of_nodes: amount as f64,
            minutes: Some(minutes),
            tariff: Tariff::new(None, safe),
        }
    }

    fn room(rule: &AppliedLimit, task: &Task, ahead: f64) -> Option<u64> {
        rule.room(rule.toll(task), task.tariff, ahead)
    }

    #[test]
    fn a_budget_looks_ahead_only_when_it_is_safe() {
        let mut budget = rule(LimitKind::GrpTresMins, Resource::CPU, 1000, 700);
        budget.committed = 100;
        assert_eq!(room(&budget, &task(2, 50, true), 0.0), Some(2));
        assert_eq!(room(&budget, &task(2, 500, true), 0.0), Some(0));
        assert_eq!(room(&budget, &task(2, 500, false), 0.0), None);
        budget.used = 1000;
        assert_eq!(room(&budget, &task(2, 1, false), 0.0), Some(0));
        assert_eq!(room(&budget, &task(0, 1, false), 0.0), None);
    }

    #[test]
    fn tasks_that_share_a_node_pay_for_it_once() {
        let nodes = rule(LimitKind::GrpTres, Resource::NODE, 3, 1);
        let third = Task {
            part_of_nodes: 1.0 / 3.0,
            ..task(1, 10, false)
        };
        assert_eq!(room(&nodes, &third, 0.0), Some(6));
        assert_eq!(room(&nodes, &third, 5.0 * nodes.charge(&third)), Some(1));
        assert_eq!(room(&nodes, &task(3, 10, false), 0.0), Some(0));
    }

    proptest! {
        #![proptest_config(crate::testing::seeded())]

        #[test]
        fn room_for_many_is_what_starting_them_one_by_one_gives(
            kind in prop::sample::select(&[LimitKind::GrpTres, LimitKind::GrpTresRunMins, LimitKind::GrpTresMins][..]),
            resource in prop::sample::select(vec![Resource::CPU, Resource::NODE]),
            (max, used, amount, minutes, per_node) in (0..300_u64, 0..100_u64, 1..9_u64, 1..9_u32, 1..8_u32),
        ) {
            let rule = rule(kind, resource, max, used);
            let task = Task { part_of_nodes: 1.0 / f64::from(per_node), ..task(amount, minutes, true) };
            let (mut started, mut ahead) = (0, 0.0);
            while room(&rule, &task, ahead) != Some(0) {
                ahead += rule.charge(&task);
                started += 1;
            }
            prop_assert_eq!(room(&rule, &task, 0.0), Some(started));
            prop_assert!(started == 0 || used as f64 + ahead <= max as f64 + 0.001);
        }
    }
}
