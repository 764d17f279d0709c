//! The declaration of a metric family, from which both the page and the catalogue are written.

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Gauge,
    Counter,
    Histogram,
}

impl Kind {
    pub fn label(self) -> &'static str {
        ["gauge", "counter", "histogram"][self as usize]
    }
}

/// What a family sums over. It is part of the family's name and, but for the cluster, a label.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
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
        [
            "cluster",
            "partition",
            "node_class",
            "account",
            "qos",
            "user",
        ][self as usize]
    }

    /// The label's name, with an example of a value.
    pub fn label(self) -> Option<(&'static str, &'static str)> {
        let example = ["", "gpu", "64c-500g-8xa100", "physics", "normal", "user1"][self as usize];
        (self != Self::Cluster).then(|| (self.name(), example))
    }
}

#[derive(Debug)]
#[cfg_attr(
    not(test),
    expect(dead_code, reason = "only the catalogue reads examples and queries")
)]
pub struct Family {
    /// `SCOPE` stands for each of `scopes`.
    pub name: &'static str,
    pub kind: Kind,
    pub scopes: &'static [Scope],
    /// Each name with an example of a value.
    pub labels: &'static [(&'static str, &'static str)],
    pub help: &'static str,
    /// A plausible sample value.
    pub example: &'static str,
    /// A useful PromQL expression.
    pub query: &'static str,
}

impl Family {
    pub const GAUGE: Self = Self {
        name: "",
        kind: Kind::Gauge,
        scopes: &[],
        labels: &[],
        help: "",
        example: "1",
        query: "",
    };
    pub const COUNTER: Self = Self {
        kind: Kind::Counter,
        ..Self::GAUGE
    };
    pub const HISTOGRAM: Self = Self {
        kind: Kind::Histogram,
        ..Self::GAUGE
    };

    pub fn name_in(&self, scope: Scope) -> String {
        self.name.replace("SCOPE", scope.name())
    }
}
