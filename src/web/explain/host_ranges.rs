//! Host names as ranges, such as `r[05-06]n[01-50]`.

use std::collections::BTreeMap;
use std::fmt::Write;

/// A stretch of a name.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
enum Piece<'a> {
    Text(&'a str),
    /// The spellings that may stand here, each with its length first so that they sort as numbers.
    Numbers(Vec<(usize, &'a str)>),
}

/// A list that `scontrol show hostnames` expands to these names, in any order.
pub fn host_ranges<'a>(names: impl IntoIterator<Item = &'a str>) -> String {
    let mut patterns: Vec<Vec<Piece<'_>>> = names.into_iter().map(pieces).collect();
    let longest = patterns.iter().map(Vec::len).max().unwrap_or(0);
    for place in (0..longest).rev() {
        patterns = merge_at(patterns, place);
    }
    patterns.sort();
    let spelt: Vec<String> = patterns.iter().map(|pattern| spell(pattern)).collect();
    spelt.join(",")
}

fn pieces(name: &str) -> Vec<Piece<'_>> {
    let mut pieces = Vec::new();
    let mut rest = name;
    while let Some(first) = rest.chars().next() {
        let length = rest.find(|c: char| c.is_ascii_digit() != first.is_ascii_digit());
        let (piece, after) = rest.split_at(length.unwrap_or(rest.len()));
        pieces.push(match piece.parse::<u32>() {
            Ok(_) if first.is_ascii_digit() => Piece::Numbers(vec![(piece.len(), piece)]),
            _ => Piece::Text(piece),
        });
        rest = after;
    }
    // Slurm 22.05 allows nothing after a pattern's last bracket.
    match pieces.last() {
        Some(Piece::Numbers(_)) => pieces,
        _ => vec![Piece::Text(name)],
    }
}

/// Joins the patterns that differ only in their numbers at `place`.
fn merge_at(patterns: Vec<Vec<Piece<'_>>>, place: usize) -> Vec<Vec<Piece<'_>>> {
    let mut groups: BTreeMap<Vec<Piece<'_>>, Vec<(usize, &str)>> = BTreeMap::new();
    for mut pattern in patterns {
        let numbers = match pattern.get_mut(place) {
            Some(Piece::Numbers(numbers)) => std::mem::take(numbers),
            _ => Vec::new(),
        };
        groups.entry(pattern).or_default().extend(numbers);
    }
    let mut merged = Vec::new();
    for (mut pattern, mut all) in groups {
        if let Some(Piece::Numbers(numbers)) = pattern.get_mut(place) {
            all.sort_unstable();
            all.dedup();
            *numbers = all;
        }
        merged.push(pattern);
    }
    merged
}

fn spell(pattern: &[Piece<'_>]) -> String {
    let mut text = String::new();
    for (place, piece) in pattern.iter().enumerate() {
        let needs_bracket = place + 1 == pattern.len() && text.contains('[');
        match piece {
            Piece::Text(literal) => text.push_str(literal),
            Piece::Numbers(numbers) if numbers.len() == 1 && !needs_bracket => {
                text.push_str(numbers[0].1)
            }
            Piece::Numbers(numbers) => _ = write!(text, "[{}]", ranges(numbers)),
        }
    }
    text
}

fn ranges(numbers: &[(usize, &str)]) -> String {
    let mut runs: Vec<(&str, &str)> = Vec::new();
    for &(_, number) in numbers {
        match runs.last_mut() {
            Some((first, last)) if successor(last, first.len()).as_deref() == Some(number) => {
                *last = number;
            }
            _ => runs.push((number, number)),
        }
    }
    let spell = |(first, last): &(&str, &str)| match first == last {
        true => (*first).to_owned(),
        false => format!("{first}-{last}"),
    };
    runs.iter().map(spell).collect::<Vec<_>>().join(",")
}

/// A range pads each number to the width of its first.
fn successor(number: &str, width: usize) -> Option<String> {
    Some(format!("{:0width$}", number.parse::<u64>().ok()? + 1))
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::model::parse::hostlist::expand;

    #[test]
    fn racks_and_nodes_both_become_ranges() {
        for list in [
            "r[05-06]n[01-50]",
            "login,n[7-12,15]",
            "g1,r1n[1-2],r2n1",
            "n[8-9,010]",
            "r[1-2]n[7]",
            "n1-ib,n2-ib",
            "",
        ] {
            let names = expand(list).unwrap();
            assert_eq!(host_ranges(names.iter().rev().map(String::as_str)), list);
        }
    }

    proptest! {
        #![proptest_config(crate::testing::seeded())]

        #[test]
        fn the_list_expands_to_the_same_names(
            names in prop::collection::btree_set("[ab][019]{0,2}(-?[xé][0-2]{0,2})?|n[0-9]{11}", 0..40),
        ) {
            let mut expanded = expand(&host_ranges(names.iter().map(String::as_str))).unwrap();
            expanded.sort();
            prop_assert_eq!(expanded, Vec::from_iter(names));
        }
    }
}
