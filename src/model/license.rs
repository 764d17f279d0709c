//! Licences: the controller's pools, and the lists that jobs and reservations name.

use std::collections::BTreeSet;

use crate::model::parse::gres::{Item, within_limits};
use crate::model::parse::text::{label, split_outside_brackets};
use crate::model::parse::unparsed::Syntax;
use crate::model::resource::Resource;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct License {
    pub name: String,
    pub total: u64,
    pub used: u64,
    pub reserved: u64,
    /// What the licence server last said was in use, by anyone. From Slurm 23.02.
    pub last_consumed: u64,
    /// The part of that which Slurm's jobs do not explain. From Slurm 23.02.
    pub last_deficit: u64,
}

impl License {
    /// Used, reserved and free tokens, which sum to the total. Slurm's own "free" includes the
    /// reserved ones, although no job outside the reservation can have them.
    pub fn tokens(&self) -> [u64; 3] {
        let used = (self.used + self.last_deficit).min(self.total);
        let reserved = self.reserved.min(self.total - used);
        [used, reserved, self.total - used - reserved]
    }
}

/// One layer of a hierarchical resource.
#[derive(Clone, Debug)]
pub struct Layer {
    pub nodes: BTreeSet<String>,
    /// `None` is unlimited.
    pub total: Option<u64>,
    pub used: u64,
}

/// The used and the free tokens of a resource whose jobs draw on every layer above their nodes.
/// `None` if it is unlimited.
pub fn stacked_tokens(mut layers: Vec<Layer>) -> Option<(u64, u64)> {
    layers.sort_by_key(|layer| layer.nodes.len());
    // The layers that lie in no other so far, each with what its nodes could still be given.
    let mut tops: Vec<(Layer, u64)> = Vec::new();
    for layer in layers {
        let (below, apart): (Vec<_>, Vec<_>) = tops
            .into_iter()
            .partition(|(top, _)| top.nodes.is_subset(&layer.nodes));
        let covered: usize = below.iter().map(|(top, _)| top.nodes.len()).sum();
        let mut free = layer
            .total
            .map_or(u64::MAX, |total| total.saturating_sub(layer.used));
        if !below.is_empty() && covered >= layer.nodes.len() {
            free = free.min(
                below
                    .iter()
                    .fold(0, |sum, (_, free)| free.saturating_add(sum)),
            );
        }
        tops = apart;
        tops.push((layer, free));
    }
    let used = tops.iter().map(|(top, _)| top.used).sum();
    let free = tops
        .iter()
        .fold(0, |sum, (_, free)| free.saturating_add(sum));
    (free < u64::MAX).then_some((used, free))
}

/// `solver:2,viewer@server`. Of alternatives (`a|b`) a job needs one, so the first stands for all.
pub fn parse(list: &str) -> impl Iterator<Item = Item> {
    let (list, refusal) = within_limits(list, Syntax::License);
    items(list.split('|').next().unwrap_or_default()).chain(refusal)
}

/// The alternatives of `a:2|b` after the first.
pub fn alternatives(list: &str) -> impl Iterator<Item = Item> {
    let (list, _) = within_limits(list, Syntax::License);
    list.split('|').skip(1).flat_map(items)
}

fn items(list: &str) -> impl Iterator<Item = Item> {
    split_outside_brackets(list, |c| c == ',' || c == ';')
        .map(|item| fields(item).ok_or_else(|| Syntax::License.rejects(item)))
}

fn fields(item: &str) -> Option<(Resource, u64)> {
    let (name, count) = match item.split_once([':', '=', '*']) {
        // The name of a variable, whose value Slurm shows only once the job runs.
        Some((name, count)) if count.starts_with(|c: char| c.is_alphabetic() || c == '_') => {
            (name, 0)
        }
        Some((name, count)) => (name, count.parse().ok()?),
        None => (item, 1),
    };
    // A hierarchical resource names its nodes: `power(n[1-4]):100`.
    let name = name.split('(').next().filter(|name| !name.is_empty())?;
    Some((Resource::license(&label(name.as_bytes())), count))
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn lists() {
        let item = |name, count| Ok((Resource::license(name), count));
        let items: Vec<Item> = parse("a:2,b@srv;c(n[1,2])=7,power:full_node,d:1x").collect();
        assert_eq!(
            items,
            [
                item("a", 2),
                item("b@srv", 1),
                item("c", 7),
                item("power", 0),
                Err(Syntax::License.rejects("d:1x"))
            ]
        );
        assert_eq!(parse("a:2|b:3").collect::<Vec<_>>(), [item("a", 2)]);
        let overlong = "a|".repeat(300);
        assert_eq!(
            Vec::from_iter(parse(&overlong)),
            [Err(Syntax::License.rejects(&overlong))]
        );
        assert_eq!(alternatives(&overlong).count(), 0);
    }

    #[test]
    fn stacked_layers_give_what_their_tightest_level_has_left() {
        let layer = |nodes: &str, total, used| Layer {
            nodes: nodes.chars().map(String::from).collect(),
            total,
            used,
        };
        let halves = |each| [layer("ab", each, 4), layer("cd", each, 0)];
        let tokens =
            |top, lower: &[Layer]| stacked_tokens([&[layer("abcd", top, 4)], lower].concat());
        assert_eq!(tokens(Some(10), &halves(Some(8))), Some((4, 6)));
        assert_eq!(tokens(Some(99), &halves(Some(5))), Some((4, 6)));
        assert_eq!(tokens(None, &halves(Some(5))), Some((4, 6)));
        assert_eq!(tokens(Some(99), &halves(Some(5))[..1]), Some((4, 95)));
        assert_eq!(tokens(None, &halves(None)), None);
    }

    proptest! {
        #![proptest_config(crate::testing::seeded())]

        #[test]
        fn counts_survive(name in "[a-z][a-z0-9_@.]{0,9}", count: u32, noise in "[a-z:=,;()é]{0,9}") {
            let list = format!("{name}:{count},{noise}");
            prop_assert_eq!(parse(&list).collect::<Vec<_>>().remove(0), Ok((Resource::license(&name), count.into())));
        }

        #[test]
        fn tokens_sum_to_the_total(total in 0..20_u64, used in 0..20_u64, reserved in 0..20_u64) {
            let license = License { total, used, reserved, ..License::default() };
            prop_assert_eq!(license.tokens().iter().sum::<u64>(), total);
        }
    }
}
