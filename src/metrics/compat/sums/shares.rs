//! The rows of `sshare`.

use std::collections::BTreeMap;

use crate::analysis::answers::fairshare;
use crate::analysis::view::{Derived, View};

/// `None` is a field that `sshare` leaves blank.
pub struct Share {
    /// Whether its shares are `parent`.
    pub inherits: bool,
    pub raw_shares: Option<u64>,
    pub normalised_shares: Option<f64>,
    pub raw_usage: u64,
    pub normalised_usage: Option<f64>,
    pub factor: Option<f64>,
}

#[derive(Default)]
pub struct Shares {
    pub accounts: BTreeMap<String, Share>,
    /// By account and user. Of a user's associations in one account, the first with shares.
    pub users: BTreeMap<(String, String), Share>,
}

impl Derived for Shares {
    fn derive(view: &View) -> Option<Self> {
        let accounting = view.accounting()?;
        let root = accounting.accounts().find(|account| account.parent_id == 0);
        let all_usage = root.map_or(0.0, |root| root.shares.raw_usage);
        let mut shares = Self::default();
        for row in fairshare::fair_shares(view) {
            let association = row.association;
            let is_root = association.parent_id == 0;
            let usage = association.shares.raw_usage;
            let normalised_usage = match all_usage > 0.0 {
                true => (usage / all_usage).min(1.0),
                false => 0.0,
            };
            let share = Share {
                inherits: association.shares.raw.is_none(),
                raw_shares: association.shares.raw.filter(|_| !is_root).map(u64::from),
                normalised_shares: row.shares,
                raw_usage: usage as u64,
                normalised_usage: (!is_root).then_some(normalised_usage),
                factor: row.factor,
            };
            let (account, user) = (association.account.clone(), association.user.clone());
            if user.is_empty() {
                shares.accounts.insert(account, share);
            } else if !share.inherits {
                shares.users.entry((account, user)).or_insert(share);
            }
        }
        Some(shares)
    }
}
