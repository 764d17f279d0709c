//! Fair-share figures as `sshare` shows them.

use foldhash::HashMap;

use crate::analysis::view::View;
use crate::model::accounting::{Accounting, Association};
use crate::model::config::FairShareAlgorithm;

pub struct FairShare<'a> {
    pub association: &'a Association,
    pub factor: Option<f64>,
    pub shares: Option<f64>,
    pub usage: Option<f64>,
}

/// Empty without slurmdbd and the multifactor priority plugin.
pub fn fair_shares<'a>(view: &View<'a>) -> Vec<FairShare<'a>> {
    let algorithm = view.config().and_then(|config| config.fair_share);
    let known = view.accounting().zip(algorithm);
    known.map_or_else(Vec::new, |(accounting, algorithm)| {
        rows(accounting, algorithm)
    })
}

fn rows(accounting: &Accounting, algorithm: FairShareAlgorithm) -> Vec<FairShare<'_>> {
    let accounts: HashMap<u32, &Association> = accounting
        .accounts()
        .map(|account| (account.id, account))
        .collect();
    let row = |association| {
        let Association { shares, user, .. }: &Association = association;
        let (usage, factor) = match algorithm {
            FairShareAlgorithm::FairTree => (
                shares.effective_usage,
                shares.fair_tree_factor.filter(|_| !user.is_empty()),
            ),
            FairShareAlgorithm::Classic {
                dampening,
                depth_oblivious,
            } => {
                let usage = shares
                    .effective_usage
                    .or_else(|| classic_usage(association, &accounts, depth_oblivious));
                let factor =
                    usage
                        .zip(shares.normalised)
                        .map(|(usage, shares)| match shares > 0.0 {
                            true => (-usage / shares / dampening).exp2(),
                            false => 0.0,
                        });
                (usage, factor)
            }
        };
        FairShare {
            association,
            factor,
            shares: shares.normalised,
            usage,
        }
    };
    accounting.associations.iter().map(row).collect()
}

/// The classic algorithm works out a user's effective usage only when `sshare` or a job needs it.
fn classic_usage(
    user: &Association,
    accounts: &HashMap<u32, &Association>,
    depth_oblivious: bool,
) -> Option<f64> {
    let ancestors = || {
        std::iter::successors(accounts.get(&user.parent_id), |account| {
            accounts.get(&account.parent_id)
        })
        .take(accounts.len())
    };
    let root = ancestors().last()?;
    let parent = ancestors()
        .find(|account| account.shares.raw.is_some())
        .unwrap_or(root);
    let own = match root.shares.raw_usage {
        0.0 => 0.0,
        total => (user.shares.raw_usage / total).min(1.0),
    };
    if parent.id == root.id {
        return Some(own);
    }
    let inherited = parent.shares.effective_usage?;
    match user.shares.raw {
        None => Some(inherited),
        Some(_) if depth_oblivious => None,
        Some(_) if user.shares.level == 0 => Some(inherited),
        Some(raw) => Some(own + (inherited - own) * f64::from(raw) / f64::from(user.shares.level)),
    }
}
