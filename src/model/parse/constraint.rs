//! `--constraint` expressions: which nodes can be part of a job.
//!
//! As in Slurm, `&` and `|` have equal rank and apply from left to right.

use fixedbitset::FixedBitSet;
use foldhash::HashSet;

use crate::model::parse::unparsed::{Syntax, Unparsed};

/// Slurm allows parentheses inside brackets and little more; the limit bounds our recursion.
const MAX_DEPTH: usize = 8;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Constraint<'a>(Vec<Term<'a>>);

/// The nodes that have each feature.
pub trait FeatureSets {
    /// How many nodes there are.
    fn size(&self) -> usize;
    /// Adds the nodes that have `feature` to `nodes`.
    fn add(&self, feature: &str, nodes: &mut FixedBitSet);
}

/// The nodes that a job may have.
#[derive(Debug)]
pub struct Selection {
    pub allowed: FixedBitSet,
    /// From `[a|b]`: all of its nodes must lie in one of these, if there are any.
    pub choices: Vec<FixedBitSet>,
    /// From `a*2`: how many of its nodes must come from each of these.
    pub counts: Vec<(u64, FixedBitSet)>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
struct Term<'a> {
    /// Joined to what precedes it by `|`, not `&`.
    or: bool,
    operand: Operand<'a>,
    /// `*N`: only this many of the job's nodes need it.
    count: Option<u64>,
    /// The operand, as typed.
    text: &'a str,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
enum Operand<'a> {
    Feature(&'a str),
    Parentheses(Constraint<'a>),
    /// `[a|b]` wants all nodes alike, and `[a*2&b*4]` some of each. Either way a node with any
    /// one of the terms can take part.
    Brackets(Constraint<'a>),
}

impl<'a> Constraint<'a> {
    pub fn parse(text: &'a str) -> Result<Self, Unparsed> {
        // Slurm ignores an operator at the end, which scripts tend to leave there.
        let mut rest = text.strip_suffix(['&', ',', '|']).unwrap_or(text);
        let constraint = sequence(&mut rest, 0).filter(|_| rest.is_empty());
        constraint.ok_or_else(|| Syntax::Constraint.rejects(text))
    }

    /// How many features `text` names, on which the work of [`Self::select`] depends.
    pub fn count_terms(text: &str) -> usize {
        let operators = text
            .bytes()
            .filter(|byte| matches!(byte, b'&' | b'|' | b','));
        operators.count() + usize::from(!text.is_empty())
    }

    /// What the count at this place in [`Selection::counts`] is of.
    pub fn counted_feature(&self, place: usize) -> Option<&'a str> {
        self.counted().nth(place).map(|(term, _)| term.text)
    }

    /// For a job of `nodes` nodes.
    pub fn select(&self, features: &impl FeatureSets, nodes: u64) -> Selection {
        let mut allowed = self.matching(features);
        let within = |term: &Term<'_>| &term.operand.matching(features) & &allowed;
        let mut counts = Vec::from_iter(self.counted().map(|(term, count)| (count, within(term))));
        let mut seen = HashSet::default();
        let choices = self.choices().filter(|_| nodes > 1 && counts.is_empty());
        let choices = (choices.iter().flat_map(|choices| &choices.0))
            .filter(|term| seen.insert(&term.operand))
            .map(within)
            .collect();
        let promised = (counts.iter()).fold(0_u64, |sum, (count, _)| sum.saturating_add(*count));
        if promised >= nodes && !counts.is_empty() {
            // The counts take up all of its nodes.
            allowed.clear();
            counts.iter().for_each(|(_, set)| allowed.union_with(set));
        }
        if promised > nodes && counts.len() > 1 && self.brackets().next().is_none() {
            // Some node has to fill several counts. Any that fills one may be that node.
            counts.clear();
        }
        Selection {
            allowed,
            choices,
            counts,
        }
    }

    /// The nodes that can be part of the job. A term with a count rules none out.
    fn matching(&self, features: &impl FeatureSets) -> FixedBitSet {
        let mut nodes = FixedBitSet::with_capacity(features.size());
        nodes.insert_range(..);
        for term in self.0.iter().filter(|term| term.count.is_none()) {
            match term.or {
                true => term.operand.add(&mut nodes, features),
                false => nodes.intersect_with(&term.operand.matching(features)),
            }
        }
        nodes
    }

    fn brackets(&self) -> impl Iterator<Item = &Self> {
        self.0.iter().filter_map(|term| match &term.operand {
            Operand::Brackets(inner) => Some(inner),
            _ => None,
        })
    }

    fn counted(&self) -> impl Iterator<Item = (&Term<'a>, u64)> {
        let terms = self
            .0
            .iter()
            .chain(self.brackets().flat_map(|inner| &inner.0));
        terms.filter_map(|term| Some((term, term.count?)))
    }

    fn choices(&self) -> Option<&Self> {
        self.brackets()
            .find(|inner| inner.0.iter().any(|term| term.or))
    }
}

impl Operand<'_> {
    fn matching(&self, features: &impl FeatureSets) -> FixedBitSet {
        let mut nodes = FixedBitSet::with_capacity(features.size());
        self.add(&mut nodes, features);
        nodes
    }

    fn add(&self, nodes: &mut FixedBitSet, features: &impl FeatureSets) {
        match self {
            Self::Feature(name) => features.add(name, nodes),
            Self::Parentheses(inner) => nodes.union_with(&inner.matching(features)),
            Self::Brackets(inner) => {
                (inner.0.iter()).for_each(|term| term.operand.add(nodes, features))
            }
        }
    }
}

fn sequence<'a>(rest: &mut &'a str, depth: usize) -> Option<Constraint<'a>> {
    let mut terms = Vec::new();
    let mut or = false;
    loop {
        let start = *rest;
        let operand = operand(rest, depth)?;
        let text = &start[..start.len() - rest.len()];
        let count = match eat(rest, '*') {
            true => Some(
                take_until(rest, |c| !c.is_ascii_digit())
                    .parse()
                    .ok()
                    .filter(|&n| n > 0)?,
            ),
            false => None,
        };
        terms.push(Term {
            or,
            operand,
            count,
            text,
        });
        or = eat(rest, '|');
        if !(or || eat(rest, '&') || eat(rest, ',')) {
            return Some(Constraint(terms));
        }
    }
}

fn operand<'a>(rest: &mut &'a str, depth: usize) -> Option<Operand<'a>> {
    let group = |rest: &mut &'a str, close| {
        let inner = (depth < MAX_DEPTH).then(|| sequence(rest, depth + 1))??;
        eat(rest, close).then_some(inner)
    };
    if eat(rest, '(') {
        group(rest, ')').map(Operand::Parentheses)
    } else if eat(rest, '[') {
        group(rest, ']').map(Operand::Brackets)
    } else {
        let name = take_until(rest, |c| {
            matches!(c, '&' | '|' | ',' | '*' | '(' | ')' | '[' | ']')
        });
        (!name.is_empty()).then_some(Operand::Feature(name))
    }
}

fn eat(rest: &mut &str, expected: char) -> bool {
    rest.strip_prefix(expected)
        .map(|after| *rest = after)
        .is_some()
}

fn take_until<'a>(rest: &mut &'a str, stop: impl Fn(char) -> bool) -> &'a str {
    let (taken, after) = rest.split_at(rest.find(stop).unwrap_or(rest.len()));
    *rest = after;
    taken
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    struct OneNode<'a>(&'a str);

    impl FeatureSets for OneNode<'_> {
        fn size(&self) -> usize {
            1
        }

        fn add(&self, feature: &str, nodes: &mut FixedBitSet) {
            if feature.chars().all(|letter| self.0.contains(letter)) {
                nodes.insert(0);
            }
        }
    }

    fn select(constraint: &str, features: &str, nodes: u64) -> Selection {
        (Constraint::parse(constraint).unwrap()).select(&OneNode(features), nodes)
    }

    fn admits(constraint: &str, features: &str, nodes: u64) -> bool {
        select(constraint, features, nodes).allowed.contains(0)
    }

    #[test]
    fn counts_divide_a_job_and_choices_keep_it_together() {
        let counts = select("[a*1&b*2]", "a", 4).counts.into_iter();
        let counts = Vec::from_iter(counts.map(|(count, set)| (count, set.contains(0))));
        assert_eq!(counts, [(1, true), (2, false)]);
        let choices = |nodes| {
            let choices = select("[a|b|a]", "b", nodes).choices;
            Vec::from_iter(choices.iter().map(|set| set.contains(0)))
        };
        assert_eq!(choices(2), [false, true]);
        assert_eq!(choices(1), [false; 0]);
    }

    #[test]
    fn slurms_forms() {
        for (constraint, nodes, admitted, refused) in [
            ("a&b", 1, "ab abc", "a b"),
            ("a,b", 1, "ab", "a"),
            ("a|b&c", 1, "ac bc", "a c"),
            ("a|(b&c)", 1, "a bc", "b c"),
            ("[a|b]&c", 2, "ac bc", "a c"),
            ("[(a&b)*1&c*2]", 4, "ab c", "a d"),
            ("a*2", 2, "a", "b"),
            ("a*2&c", 3, "ac c", "a"),
            ("a*1&b*1", 2, "a b", "c"),
        ] {
            for features in admitted.split(' ') {
                assert!(
                    admits(constraint, features, nodes),
                    "{constraint} on {features}"
                );
            }
            for features in refused.split(' ') {
                assert!(
                    !admits(constraint, features, nodes),
                    "{constraint} on {features}"
                );
            }
        }
    }

    #[test]
    fn an_operator_at_the_end_is_ignored() {
        assert_eq!(Constraint::parse("a|b&"), Constraint::parse("a|b"));
    }

    #[test]
    fn nonsense_is_refused() {
        for text in [
            "",
            "a&&",
            "|a",
            "(a",
            "a)",
            "[a)",
            "a*",
            "a*0",
            "a(b)",
            &"(".repeat(100_000),
        ] {
            assert_eq!(
                Constraint::parse(text),
                Err(Syntax::Constraint.rejects(text))
            );
        }
    }

    /// An expression, and a bit for each of the eight sets of `a`, `b` and `c` that meets it.
    fn expression() -> impl Strategy<Value = (String, u8)> {
        let features =
            [("a", 0xaa_u8), ("b", 0xcc), ("c", 0xf0)].map(|(name, bits)| (name.to_owned(), bits));
        prop::sample::select(features.to_vec()).prop_recursive(4, 16, 2, |inner| {
            (inner.clone(), any::<bool>(), inner).prop_map(|((left, l), or, (right, r))| match or {
                true => (format!("{left}|({right})"), l | r),
                false => (format!("{left}&({right})"), l & r),
            })
        })
    }

    proptest! {
        #![proptest_config(crate::testing::seeded())]

        #[test]
        fn agrees_with_a_truth_table((text, table) in expression()) {
            for (set, features) in ["", "a", "b", "ab", "c", "ac", "bc", "abc"].iter().enumerate() {
                prop_assert_eq!(admits(&text, features, 1), table >> set & 1 == 1, "{} on {}", text, features);
            }
        }

        #[test]
        fn a_node_with_every_feature_meets_whatever_parses(text in r"([ab]?[&|,()\[\]]){0,6}a(\*[12])?") {
            if let Ok(constraint) = Constraint::parse(&text) {
                prop_assert!(constraint.select(&OneNode("ab"), 1).allowed.contains(0));
            }
        }
    }
}
