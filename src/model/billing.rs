//! What a job is billed: a partition's `TRESBillingWeights`, applied to what the job is given.

use crate::model::parse::tres;
use crate::model::resource::{Amounts, Resource};

/// From `PriorityFlags`.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum BillingRule {
    #[default]
    Sum,
    /// `MAX_TRES`: of what a node has, only the dearest resource counts.
    Dearest,
    /// `MAX_TRES_GRES`: the same, but GRES are added to that.
    DearestAndGres,
}

/// Without any, a job is billed for its CPUs.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct BillingWeights(Vec<(Resource, f64)>);

impl BillingWeights {
    /// `CPU=1.0,Mem=0.25G,GRES/gpu=2`. Slurm has checked it already.
    pub fn parse(text: &str) -> Self {
        let weight = |item: &str| {
            let (name, value) = item.trim().split_once('=')?;
            let (kind, rest) = name.split_at(name.find('/').unwrap_or(name.len()));
            let resource = tres::resource(&(kind.to_lowercase() + rest));
            let number = value.trim_end_matches(char::is_alphabetic);
            let power = match &value[number.len()..] {
                "" => 0,
                unit => {
                    "KMGTP".find(&unit[..1].to_uppercase())? as i32 + 1
                        - resource.unit().ilog(1024) as i32
                }
            };
            Some((resource, number.parse::<f64>().ok()? / 1024_f64.powi(power)))
        };
        Self(
            text.split(',')
                .filter(|item| item.is_ascii())
                .filter_map(weight)
                .collect(),
        )
    }

    pub fn of(&self, amounts: &Amounts, rule: BillingRule) -> u64 {
        if self.0.is_empty() {
            return amounts.get(&Resource::CPU).copied().unwrap_or(0);
        }
        let (mut dearest, mut sum) = (0.0_f64, 0.0);
        for (weighed, weight) in &self.0 {
            let counted = amounts
                .iter()
                .filter(|(resource, _)| weighed.accepts(resource));
            let price = counted.map(|(_, &amount)| amount as f64).sum::<f64>() * weight;
            let competes = match rule {
                BillingRule::Sum => false,
                BillingRule::Dearest => !weighed.is_license(),
                BillingRule::DearestAndGres => Resource::BASIC.contains(weighed),
            };
            match competes {
                true => dearest = dearest.max(price),
                false => sum += price,
            }
        }
        (dearest + sum) as u64
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(crate::testing::seeded())]

        #[test]
        fn a_bill_is_the_sum_or_the_dearest_of_the_weighted_amounts(
            weights in [0..9_u64, 0..9, 0..9],
            held in [0..99_u64, 0..99, 0..9],
        ) {
            let ([cpu, gib, gpu], [cpus, gibs, gpus]) = (weights, held);
            let weights = BillingWeights::parse(&format!("CPU={cpu}.0, Mem={gib}G,GRES/gpu={gpu}"));
            let amounts = Amounts::from([
                (Resource::CPU, cpus),
                (Resource::MEMORY, gibs * 1024),
                (Resource::gres("gpu", "a100"), gpus),
            ]);
            let [cpu, memory, gpu] = [cpu * cpus, gib * gibs, gpu * gpus];
            let bill = |rule| weights.of(&amounts, rule);
            prop_assert_eq!(bill(BillingRule::Sum), cpu + memory + gpu);
            prop_assert_eq!(bill(BillingRule::Dearest), cpu.max(memory).max(gpu));
            prop_assert_eq!(bill(BillingRule::DearestAndGres), cpu.max(memory) + gpu);
        }
    }
}
