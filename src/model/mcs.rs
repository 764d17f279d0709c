//! Multi-category security: labels that keep the jobs of different users or accounts apart.

use std::hash::BuildHasher;
use std::num::NonZeroU64;

use foldhash::quality::FixedState;

/// Labels are only compared, and never shown, so a hash stands for the text.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Label(NonZeroU64);

impl Label {
    pub fn new(text: &[u8]) -> Option<Self> {
        let hash = || NonZeroU64::MIN | FixedState::default().hash_one(text);
        (!text.is_empty()).then(|| Self(hash()))
    }
}

/// `MCSPlugin` and `MCSParameters`
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Mcs {
    /// What a job's label is made of. `None` if it has none unless it names one.
    source: Option<Source>,
    /// Whether a job gets a label without asking for one.
    is_enforced: bool,
    selects_on_demand: bool,
    selects_always: bool,
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Source {
    User,
    Account,
}

impl Mcs {
    pub fn new(plugin: &str, parameters: &str) -> Self {
        let parameters = parameters.split(':').next().unwrap_or("").to_lowercase();
        let has = |word: &str| parameters.contains(word);
        Self {
            source: match plugin.trim_start_matches("mcs/") {
                // Which of their groups a new job would get is not known.
                "user" | "group" => Some(Source::User),
                "account" => Some(Source::Account),
                _ => None,
            },
            is_enforced: has("enforced"),
            selects_on_demand: !has("noselect"),
            selects_always: has("select") && !has("noselect") && !has("ondemandselect"),
        }
    }

    /// That of a new job. `asks` is whether it has `--exclusive=mcs`.
    pub fn label(self, asks: bool, user: &str, account: &str) -> Option<Label> {
        match self.source.filter(|_| asks || self.is_enforced)? {
            Source::User => Label::new(user.as_bytes()),
            Source::Account => Label::new(account.as_bytes()),
        }
    }

    /// Whether a job with a label shares its nodes only with that label's jobs.
    pub fn keeps_nodes(self, asks: bool) -> bool {
        self.selects_always || (asks && self.selects_on_demand)
    }
}
