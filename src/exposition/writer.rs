//! Escapes and writes samples, and keeps each family within the series limit.

use std::hash::BuildHasher;
use std::sync::Arc;

use foldhash::HashMap;
use foldhash::fast::FixedState;

use super::text::PrivateSpans;
use super::value::number;
use super::{Block, Family, Histogram, Label, Scope, Text, Value, labels};
use crate::model::privacy::PrivateData;

/// A block ends before one in so many nodes, jobs or owners. Their names decide which, so the blocks
/// after a line that comes or goes stay as they were.
const NAMES_IN_A_BLOCK: u64 = 128;
/// Smaller blocks would compress badly.
const LEAST_BLOCK_BYTES: usize = 8 << 10;

pub struct Writer {
    done: Text,
    /// Those of the block that is being written.
    text: Vec<u8>,
    private: PrivateSpans,
    /// The blocks that can be used again, by a hash of their first line.
    earlier: HashMap<u64, Arc<Block>>,
    series_limit: usize,
}

impl Default for Writer {
    fn default() -> Self {
        Self::new(&Text::default(), usize::MAX)
    }
}

fn hash_of_first_line(text: &[u8]) -> u64 {
    FixedState::default().hash_one(text.split(|&byte| byte == b'\n').next())
}

impl Writer {
    /// Whatever comes out as in `earlier` shares its blocks.
    pub fn new(earlier: &Text, series_limit: usize) -> Self {
        let keyed = |block: &Arc<Block>| (hash_of_first_line(block.text()), Arc::clone(block));
        Self {
            done: Text::default(),
            text: Vec::new(),
            private: PrivateSpans::new(),
            earlier: earlier.blocks.iter().map(keyed).collect(),
            series_limit,
        }
    }

    pub fn into_bytes(self) -> Vec<u8> {
        let blocks = self.finish().blocks;
        Vec::from_iter(blocks.iter().map(|block| block.text())).concat()
    }

    pub fn finish(mut self) -> Text {
        if !self.text.is_empty() {
            self.end_block();
        }
        self.done
    }

    fn end_block(&mut self) {
        let same = (self.earlier.remove(&hash_of_first_line(&self.text)))
            .filter(|block| *block.text == self.text && block.private == self.private);
        let new = || Arc::new(Block::new(self.text.clone(), self.private.clone()));
        self.done.blocks.push(same.unwrap_or_else(new));
        self.text.clear();
        self.private.clear();
    }

    /// Begins a family. One without samples leaves no trace.
    pub fn family<const N: usize>(&mut self, family: &Family<N>) -> Series<'_, N> {
        debug_assert!(family.scopes.is_empty(), "{} needs a scope", family.name);
        Series(Lines::new(self, family, None))
    }

    /// Begins a family in one of its scopes, whose label then comes first.
    pub fn scoped<const N: usize>(
        &mut self,
        family: &Family<N>,
        scope: Scope,
    ) -> ScopedSeries<'_, N> {
        debug_assert!(
            family.scopes.contains(&scope),
            "{} has no scope {scope:?}",
            family.name
        );
        ScopedSeries {
            lines: Lines::new(self, family, Some(scope)),
            owner: scope.label().map(|_| String::new()),
        }
    }

    /// A family without labels. `None` is unknown, and so absent.
    pub fn single(&mut self, family: &Family<0>, value: Option<impl Into<Value>>) {
        if let Some(value) = value {
            self.family(family).sample(&[], value);
        }
    }

    /// Text that is in the format already.
    pub fn raw(&mut self) -> &mut Vec<u8> {
        &mut self.text
    }
}

/// The samples of one family. `labels` are always the values, in the order of the declaration.
pub struct Series<'a, const N: usize>(Lines<'a>);

impl<const N: usize> Series<'_, N> {
    pub fn sample(&mut self, labels: &[&str; N], value: impl Into<Value>) {
        self.0.begin_group(labels.first().unwrap_or(&""));
        self.0.sample(None, labels, value.into());
    }

    /// For a family whose last label only some series have.
    pub fn sample_without_last(&mut self, labels: &[&str; N], value: impl Into<Value>) {
        self.0.begin_group(labels.first().unwrap_or(&""));
        self.0.sample(None, &labels[..N - 1], value.into());
    }

    pub fn histogram(&mut self, labels: &[&str; N], histogram: &Histogram) {
        self.0.begin_group(labels.first().unwrap_or(&""));
        self.0.histogram(None, labels, histogram);
    }
}

/// The samples of a family in one scope. At the series limit, an owner keeps all of its samples or
/// none, so that a sum over them is right or absent.
pub struct ScopedSeries<'a, const N: usize> {
    lines: Lines<'a>,
    /// The latest sample's. `None` for the cluster, which has no label and ignores the owner.
    owner: Option<String>,
}

impl<const N: usize> ScopedSeries<'_, N> {
    pub fn sample_of(&mut self, owner: &str, labels: &[&str; N], value: impl Into<Value>) {
        let owner = self.turn_to(owner);
        self.lines.sample(owner, labels, value.into());
    }

    fn turn_to<'o>(&mut self, owner: &'o str) -> Option<&'o str> {
        let latest = self.owner.as_mut()?;
        if latest != owner {
            owner.clone_into(latest);
            self.lines.begin_group(owner);
        }
        Some(owner)
    }
}

struct Lines<'a> {
    out: &'a mut Writer,
    name: String,
    /// Emptied by the first sample.
    header: String,
    /// What precedes each label's value: `{a="`, then `",b="`.
    openings: Vec<String>,
    written: usize,
    limit: usize,
    /// The length of the text and `written`, where the series that stand or fall together began.
    group: (usize, usize),
    is_cut: bool,
    /// The place of the family's own among the private spans.
    span: usize,
    /// The place of the incidental label among the `openings`, and what hides its value.
    incidental: Option<(usize, PrivateData)>,
}

impl<'a> Lines<'a> {
    fn new<const N: usize>(out: &'a mut Writer, family: &Family<N>, scope: Option<Scope>) -> Self {
        let scope_name = scope.map_or("", Scope::name);
        let name = family.name.replace("SCOPE", scope_name);
        let help = family.help.replace("SCOPE", scope_name);
        let kind = family.kind.label();
        let labels = scope
            .and_then(Scope::label)
            .into_iter()
            .chain(family.labels);
        let opening = |(place, (label, _)): (usize, Label)| {
            format!("{}{label}=\"", if place == 0 { "{" } else { "\"," })
        };
        let incidental = family.incidental_label.and_then(|wanted| {
            let place = labels.clone().position(|(label, _)| label == wanted)?;
            Some((
                place,
                labels::hidden_by(wanted).unwrap_or(PrivateData::all()),
            ))
        });
        if out.text.len() >= LEAST_BLOCK_BYTES {
            out.end_block();
        }
        let start = out.text.len();
        out.private.push((start..start, family.hidden_by(scope)));
        Self {
            span: out.private.len() - 1,
            incidental,
            header: format!("# HELP {name} {help}\n# TYPE {name} {kind}\n"),
            name,
            openings: labels.enumerate().map(opening).collect(),
            written: 0,
            // The cluster's own sums are few, and must stay exact.
            limit: match scope {
                Some(Scope::Cluster) => usize::MAX,
                _ => out.series_limit,
            },
            group: (out.text.len(), 0),
            is_cut: false,
            out,
        }
    }

    fn begin_group(&mut self, name: &str) {
        if self.out.text.len() >= LEAST_BLOCK_BYTES
            && FixedState::default().hash_one(name) % NAMES_IN_A_BLOCK == 0
        {
            let (_, kinds) = self.out.private[self.span];
            self.out.end_block();
            self.out.private.push((0..0, kinds));
            self.span = 0;
        }
        self.group = (self.out.text.len(), self.written);
    }

    /// Whether there is room for one more series. The first that has none takes its group with it.
    fn admit(&mut self) -> bool {
        if !self.is_cut && self.written < self.limit {
            self.written += 1;
            return true;
        }
        if !std::mem::replace(&mut self.is_cut, true) {
            let (length, written) = self.group;
            self.out.text.truncate(length);
            self.out.private[self.span].0.end = length;
            self.out.private.retain(|(span, _)| span.end <= length);
            let withdrawn = (self.written - written) as u64;
            self.out.done.omitted.push((self.name.clone(), withdrawn));
        }
        if let Some((_, count)) = self.out.done.omitted.last_mut() {
            *count += 1;
        }
        false
    }

    fn sample(&mut self, owner: Option<&str>, labels: &[&str], value: Value) {
        self.line("", owner, labels, None, value);
    }

    fn histogram(&mut self, owner: Option<&str>, labels: &[&str], histogram: &Histogram) {
        for (bound, count) in histogram.buckets() {
            self.line("_bucket", owner, labels, Some(bound), count.into());
        }
        self.line("_sum", owner, labels, None, histogram.sum().into());
        self.line("_count", owner, labels, None, histogram.count().into());
    }

    fn line(
        &mut self,
        suffix: &str,
        owner: Option<&str>,
        labels: &[&str],
        bound: Option<f64>,
        value: Value,
    ) {
        if !self.admit() {
            return;
        }
        let text = &mut self.out.text;
        if !self.header.is_empty() {
            text.extend_from_slice(std::mem::take(&mut self.header).as_bytes());
        }
        text.extend_from_slice(self.name.as_bytes());
        text.extend_from_slice(suffix.as_bytes());
        let mut labelled = false;
        let values = owner.iter().chain(labels);
        for (place, (opening, value)) in self.openings.iter().zip(values).enumerate() {
            text.extend_from_slice(opening.as_bytes());
            let start = text.len();
            escape(text, value);
            match self.incidental {
                Some((incidental, kinds)) if incidental == place && !value.is_empty() => {
                    self.out.private.push((start..text.len(), kinds));
                }
                _ => {}
            }
            labelled = true;
        }
        if let Some(bound) = bound {
            text.extend_from_slice(if labelled { b"\",le=\"" } else { b"{le=\"" });
            number(text, bound.into());
            labelled = true;
        }
        text.extend_from_slice(if labelled { b"\"} " } else { b" " });
        number(text, value);
        text.push(b'\n');
        self.out.private[self.span].0.end = text.len();
    }
}

fn escape(text: &mut Vec<u8>, value: &str) {
    let special = |byte: u8| matches!(byte, b'"' | b'\\' | b'\n');
    if !value.bytes().fold(false, |any, byte| any | special(byte)) {
        return text.extend_from_slice(value.as_bytes());
    }
    for byte in value.bytes() {
        if special(byte) {
            text.push(b'\\');
        }
        text.push(if byte == b'\n' { b'n' } else { byte });
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::exposition::Kind;

    const NAMED: Family<1> = Family {
        name: "slurm_named",
        labels: [("name", "")],
        help: "Help.",
        ..Family::GAUGE
    };

    fn shown_and_omitted(out: Writer) -> (usize, usize) {
        let text = out.finish();
        let page = slurm_lab::Page::new(&shown(&text, PrivateData::NONE));
        let omitted = text.omitted.iter().map(|(_, count)| *count as usize);
        (page.samples().count(), omitted.sum())
    }

    fn shown(text: &Text, hidden: PrivateData) -> String {
        let each = |block: &Arc<Block>| String::from_utf8(block.without(hidden).text().into());
        String::from_iter(text.blocks.iter().map(|block| each(block).unwrap()))
    }

    #[test]
    fn a_line_that_goes_costs_only_its_own_block() {
        let write = |earlier: &Text, gone: u32| {
            let mut out = Writer::new(earlier, usize::MAX);
            let mut series = out.family(&NAMED);
            for name in (0..20_000).filter(|&name| name != gone) {
                series.sample(&[&format!("{name:0>100}")], true);
            }
            out.finish()
        };
        let before = write(&Text::default(), u32::MAX);
        let after = write(&before, 1000);
        let is_kept = |block| before.blocks.iter().any(|old| Arc::ptr_eq(old, block));
        let new = after.blocks.iter().filter(|block| !is_kept(block)).count();
        assert!(after.blocks.len() > 50 && (1..=2).contains(&new), "{new}");
        let fresh = write(&Text::default(), 1000);
        assert!(shown(&after, PrivateData::NONE) == shown(&fresh, PrivateData::NONE));
    }

    #[test]
    fn a_histogram_is_cumulative_and_an_empty_family_is_absent() {
        let mut histogram = Histogram::new(&[0.5, 2.0]);
        histogram.observe(0.5);
        histogram.observe_sum(9.0, 3);
        let mut out = Writer::default();
        out.family(&NAMED);
        out.family(&Family::<0> {
            name: "t",
            help: "T.",
            ..Family::HISTOGRAM
        })
        .histogram(&[], &histogram);
        let expected = "# HELP t T.\n# TYPE t histogram\nt_bucket{le=\"0.5\"} 1\nt_bucket{le=\"2\"} 1\n\
                        t_bucket{le=\"+Inf\"} 4\nt_sum 9.5\nt_count 4\n";
        assert_eq!(String::from_utf8(out.into_bytes()).unwrap(), expected);
    }

    proptest! {
        #![proptest_config(crate::testing::seeded())]

        #[test]
        fn the_limit_cuts_between_histograms_and_counts_the_rest(count in 0..6_usize, limit in 0..30_usize) {
            const TIMES: Family<1> = Family { kind: Kind::Histogram, ..NAMED };
            let mut out = Writer::new(&Text::default(), limit);
            let mut series = out.family(&TIMES);
            for name in 0..count {
                series.histogram(&[&name.to_string()], &Histogram::new(&[1.0]));
            }
            let (shown, omitted) = shown_and_omitted(out);
            prop_assert_eq!((shown, shown + omitted), (4 * count.min(limit / 4), 4 * count));
        }

        #[test]
        fn the_limit_cuts_between_owners_and_spares_the_cluster(count in 0..6_usize, limit in 0..20_usize) {
            const STATES: Family<1> = Family { name: "slurm_SCOPE", scopes: &[Scope::Cluster, Scope::User], ..NAMED };
            let mut out = Writer::new(&Text::default(), limit);
            for (scope, owners) in [(Scope::Cluster, 1), (Scope::User, count)] {
                let mut series = out.scoped(&STATES, scope);
                for owner in 0..owners {
                    ["a", "b", "c"].iter().for_each(|state| series.sample_of(&owner.to_string(), &[state], true));
                }
            }
            let (shown, omitted) = shown_and_omitted(out);
            prop_assert_eq!((shown, shown + omitted), (3 + 3 * count.min(limit / 3), 3 + 3 * count));
        }

        #[test]
        fn withholding_leaves_what_would_be_written_without_the_hidden(
            reservations in prop::collection::vec(r#"["a]{0,2}"#, 0..5),
            // With many nodes, the family lies in several blocks.
            nodes in prop::sample::select(&[1, 400][..]),
            share_within_limit in 0..6_usize,
            hidden in any::<u8>().prop_map(PrivateData::from_bits_truncate),
        ) {
            const NODES: Family<2> = Family {
                name: "nodes",
                labels: [("node", ""), ("reservation", "")],
                incidental_label: Some("reservation"),
                ..Family::GAUGE
            };
            const UNDECIDED: Family<1> = Family { labels: [("undecided", "")], ..NAMED };
            let write = |hidden: PrivateData| {
                let mut out = Writer::new(&Text::default(), share_within_limit * nodes);
                if !hidden.contains(PrivateData::NODES) {
                    let mut series = out.family(&NODES);
                    for name in &reservations {
                        let name = if hidden.contains(PrivateData::RESERVATIONS) { "" } else { name };
                        (0..nodes).for_each(|node| series.sample(&[&format!("n{node}"), name], true));
                    }
                }
                out.family(&NAMED).sample(&["public"], true);
                if hidden.is_empty() {
                    out.family(&UNDECIDED).sample(&["x"], true);
                }
                out.finish()
            };
            let expected = shown(&write(hidden), PrivateData::NONE);
            prop_assert_eq!(shown(&write(PrivateData::NONE), hidden), expected);
        }

        #[test]
        fn any_text_comes_back_whole(name in r#"(?s)(["\\\nn},=]|.){0,20}"#) {
            let mut out = Writer::default();
            out.family(&NAMED).sample(&[&name], 7_u64);
            let page = slurm_lab::Page::new(&String::from_utf8(out.into_bytes()).unwrap());
            prop_assert_eq!(page.value("slurm_named", &[("name", &name)]), Some(7.0));
        }
    }
}
