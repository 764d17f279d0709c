//! Associations and QOS, from slurmctld's own copy of the accounting database.

mod limit;
mod qos;
mod usage;

pub use limit::{Limit, LimitKind, LimitSet, Measure, Sharers};
pub use qos::{Qos, QosFlags};
pub use usage::{ResourceUsage, Usage};

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Accounting {
    pub associations: Vec<Association>,
    pub qos: Vec<Qos>,
    /// Users with `AdminLevel` Operator or higher, if they were asked for.
    pub operators: Vec<u32>,
    /// Likewise, each coordinator's name with an account that they coordinate, or one below it.
    pub coordinators: Vec<(String, String)>,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Association {
    pub id: u32,
    /// 0 for the root account.
    pub parent_id: u32,
    pub account: String,
    /// Empty for the account itself.
    pub user: String,
    /// `None` for the account itself, and for a user whom the controller's host does not know.
    pub uid: Option<u32>,
    /// Whether it is that of the user's `DefaultAccount`.
    pub is_default: bool,
    /// Empty unless it applies to one partition only.
    pub partition: String,
    /// The id of its `DefaultQOS`, or else of the only QOS that it may use.
    pub default_qos: Option<u32>,
    /// The ids of the QOS that it may use.
    pub allowed_qos: Vec<u32>,
    /// Its own `Grp` limits, and the `Max` limits that it sets or inherits.
    pub limits: LimitSet,
    /// Includes that of sub-accounts and users.
    pub usage: Usage,
    pub shares: Shares,
}

/// The inputs and results of the fair-share calculation; `None` where Slurm has not computed one.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Shares {
    /// `None` for `FairShare=parent`.
    pub raw: Option<u32>,
    /// Its own and its siblings'.
    pub level: u32,
    pub normalised: Option<f64>,
    pub raw_usage: f64,
    pub effective_usage: Option<f64>,
    pub fair_tree_factor: Option<f64>,
}

impl Accounting {
    /// The association of each account itself.
    pub fn accounts(&self) -> impl Iterator<Item = &Association> {
        self.associations
            .iter()
            .filter(|association| association.user.is_empty())
    }

    /// What administrators have set, without what jobs change.
    pub fn without_usage(&self) -> Self {
        let mut rules = self.clone();
        for association in &mut rules.associations {
            (association.usage, association.shares) = Default::default();
        }
        for qos in &mut rules.qos {
            (qos.usage, qos.usage_by_user, qos.usage_by_account) = Default::default();
        }
        rules
    }

    pub fn root(&self) -> Option<&Association> {
        self.accounts().find(|account| account.parent_id == 0)
    }

    /// Slurm ignores the case of a QOS's name.
    pub fn qos_index(&self, name: &str) -> Option<usize> {
        (self.qos.iter()).position(|qos| qos.name.eq_ignore_ascii_case(name))
    }

    pub fn qos_named(&self, name: &str) -> Option<&Qos> {
        self.qos_index(name).map(|index| &self.qos[index])
    }
}
