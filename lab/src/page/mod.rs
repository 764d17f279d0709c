//! A page of metrics, and look-ups in it.

mod parse;

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;

/// A series' labels by name.
pub type Labels = BTreeMap<String, String>;

/// One series and its value, from a page or from a query.
#[derive(Clone, Debug, PartialEq)]
pub struct Sample {
    /// Empty if a query dropped it.
    pub name: String,
    pub labels: Labels,
    pub value: f64,
}

impl Sample {
    /// A label's value. As in Prometheus, a missing label is empty.
    pub fn label(&self, name: &str) -> &str {
        self.labels.get(name).map_or("", String::as_str)
    }

    /// Whether it has all of these labels, whatever others it has.
    pub fn matches(&self, labels: &[(&str, &str)]) -> bool {
        labels
            .iter()
            .all(|(name, value)| self.label(name) == *value)
    }
}

/// A valid page in Prometheus's text format.
///
/// Look-ups take a sample's name, with its `_bucket`, `_sum` or `_count` in a histogram, and some
/// of its labels.
#[derive(Clone)]
pub struct Page {
    text: String,
    families: BTreeMap<String, Family>,
    samples: BTreeMap<String, Vec<Sample>>,
}

#[derive(Clone, Default)]
struct Family {
    kind: Option<String>,
    help: Option<String>,
    has_samples: bool,
}

impl Page {
    /// Parses a page. Panics if it is invalid.
    #[track_caller]
    pub fn new(text: &str) -> Self {
        Self::parse(text).expect("the page is invalid")
    }

    /// Parses a page more strictly than Prometheus does. It refuses duplicate series, unknown
    /// escapes, timestamps, samples without a `TYPE`, and families that come in pieces.
    pub fn parse(text: &str) -> Result<Self, String> {
        parse::page(text)
    }

    pub fn text(&self) -> &str {
        &self.text
    }

    /// The value of the one series that matches. Panics if several do.
    #[track_caller]
    pub fn value(&self, name: &str, labels: &[(&str, &str)]) -> Option<f64> {
        match self.series(name, labels)[..] {
            [] => None,
            [sample] => Some(sample.value),
            ref several => panic!("several series match {name}{labels:?}: {several:#?}"),
        }
    }

    /// The sum of the series that match, which is 0 if none does.
    pub fn sum(&self, name: &str, labels: &[(&str, &str)]) -> f64 {
        self.series(name, labels)
            .iter()
            .fold(0.0, |sum, sample| sum + sample.value)
    }

    /// The sums of the series that match, for each value of the label `by`.
    pub fn sum_by(&self, by: &str, name: &str, labels: &[(&str, &str)]) -> BTreeMap<String, f64> {
        let mut sums = BTreeMap::new();
        for sample in self.series(name, labels) {
            *sums.entry(sample.label(by).to_owned()).or_default() += sample.value;
        }
        sums
    }

    /// The series that match, in the page's order.
    pub fn series(&self, name: &str, labels: &[(&str, &str)]) -> Vec<&Sample> {
        let named = self.samples.get(name).into_iter().flatten();
        named.filter(|sample| sample.matches(labels)).collect()
    }

    /// Whether any series matches.
    pub fn has(&self, name: &str, labels: &[(&str, &str)]) -> bool {
        !self.series(name, labels).is_empty()
    }

    /// Every series, ordered by name.
    pub fn samples(&self) -> impl Iterator<Item = &Sample> {
        self.samples.values().flatten()
    }

    /// The names of the families that have a sample.
    pub fn families(&self) -> BTreeSet<&str> {
        let present = self
            .families
            .iter()
            .filter(|(_, family)| family.has_samples);
        present.map(|(name, _)| name.as_str()).collect()
    }

    /// A family's `TYPE`, such as `gauge`.
    pub fn kind(&self, family: &str) -> Option<&str> {
        self.families.get(family)?.kind.as_deref()
    }

    /// A family's `HELP`.
    pub fn help(&self, family: &str) -> Option<&str> {
        self.families.get(family)?.help.as_deref()
    }
}

/// The first samples of each name: enough to see why a test failed.
impl fmt::Debug for Page {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        const SHOWN: usize = 6;
        for (name, samples) in self
            .samples
            .iter()
            .filter(|(name, _)| !name.ends_with("_bucket"))
        {
            for sample in samples.iter().take(SHOWN) {
                write!(f, "\n{name}{:?} {}", sample.labels, sample.value)?;
            }
            if samples.len() > SHOWN {
                write!(f, "\n{name}: {} more", samples.len() - SHOWN)?;
            }
        }
        Ok(())
    }
}
