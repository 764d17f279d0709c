//! The declaration of a metric family, from which both the page and the catalogue are written.

use strum::IntoStaticStr;

use super::labels;
use crate::model::privacy::PrivateData;

#[derive(Clone, Copy, Debug, PartialEq, Eq, IntoStaticStr)]
#[strum(serialize_all = "snake_case")]
pub enum Kind {
    Gauge,
    Counter,
    Histogram,
}

impl Kind {
    pub fn label(self) -> &'static str {
        self.into()
    }
}

/// What a family sums over. It is part of the family's name and, but for the cluster, a label.
#[derive(Clone, Copy, Debug, PartialEq, Eq, IntoStaticStr)]
#[strum(serialize_all = "snake_case")]
pub enum Scope {
    Cluster,
    Partition,
    NodeClass,
    Account,
    Qos,
    User,
}

impl Scope {
    pub fn name(self) -> &'static str {
        self.into()
    }

    /// The label's name, with an example of a value.
    pub fn label(self) -> Option<Label> {
        let example = match self {
            Self::Cluster => return None,
            Self::Partition => "gpu",
            Self::NodeClass => "64c-500g-8xa100",
            Self::Account => "physics",
            Self::Qos => "normal",
            Self::User => "user1",
        };
        Some((self.name(), example))
    }
}

/// A label's name, with an example of a value.
pub type Label = (&'static str, &'static str);

/// A family with `N` labels besides its scope's. A sample with another number does not compile.
#[derive(Clone, Copy, Debug)]
pub struct Family<const N: usize> {
    /// `SCOPE` stands for each of `scopes`.
    pub name: &'static str,
    pub kind: Kind,
    pub scopes: &'static [Scope],
    pub labels: [Label; N],
    pub help: &'static str,
    /// A plausible sample value.
    pub example: &'static str,
    /// A useful PromQL expression.
    pub query: &'static str,
    /// Values of `PrivateData` under which Slurm still shows this, whatever its labels suggest.
    pub public_despite: PrivateData,
    /// A label that is incidental to the family. When it is private, only its value is withheld.
    pub incidental_label: Option<&'static str>,
}

impl<const N: usize> Family<N> {
    pub const GAUGE: Self = Self {
        name: "",
        kind: Kind::Gauge,
        scopes: &[],
        labels: [("", ""); N],
        help: "",
        example: "1",
        query: "",
        public_despite: PrivateData::NONE,
        incidental_label: None,
    };
    pub const COUNTER: Self = Self {
        kind: Kind::Counter,
        ..Self::GAUGE
    };
    pub const HISTOGRAM: Self = Self {
        kind: Kind::Histogram,
        ..Self::GAUGE
    };

    /// The values of `PrivateData` of which any one withholds the family.
    pub fn hidden_by(&self, scope: Option<Scope>) -> PrivateData {
        let all = scope.and_then(Scope::label).into_iter().chain(self.labels);
        let essential = all.filter(|&(label, _)| Some(label) != self.incidental_label);
        let kinds =
            essential.map(|(label, _)| labels::hidden_by(label).unwrap_or(PrivateData::all()));
        PrivateData::from_iter(kinds) - self.public_despite
    }
}

/// A [`Family`] whatever its number of labels, for the catalogue and its tests.
#[cfg_attr(not(test), allow(dead_code, reason = "for the catalogue"))]
pub struct Declaration {
    pub name: &'static str,
    pub kind: Kind,
    pub scopes: &'static [Scope],
    pub labels: Vec<Label>,
    pub help: &'static str,
    pub example: &'static str,
    pub query: &'static str,
}

#[cfg(test)]
impl Declaration {
    pub fn name_in(&self, scope: Scope) -> String {
        self.name.replace("SCOPE", scope.name())
    }
}

/// A family, or a table of them.
#[cfg_attr(not(test), allow(dead_code, reason = "for the catalogue"))]
pub trait Declares: Sync {
    fn declarations(&self) -> Vec<Declaration>;
}

impl<const N: usize> Declares for Family<N> {
    fn declarations(&self) -> Vec<Declaration> {
        vec![Declaration {
            name: self.name,
            kind: self.kind,
            scopes: self.scopes,
            labels: self.labels.to_vec(),
            help: self.help,
            example: self.example,
            query: self.query,
        }]
    }
}
