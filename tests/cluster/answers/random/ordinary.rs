//! Who stands for a partition's ordinary user.

use super::partitions::Partition;
use crate::answers::scheduler::ORDINARY_USER;

/// A user with no jobs and no limits of their own, and the options that they must give.
#[derive(Clone, Copy)]
pub struct Ordinary {
    pub user: &'static str,
    pub args: &'static str,
}

/// Each access list, with a user who is bound by just the limits that bind all whom it admits.
/// `games` is in the account `physics`, and `lp` in its parent. Nobody may use the QOS `cap`.
pub const GROUP_LISTS: [(&str, &str); 2] = [
    ("AllowGroups=mail,games", "games"),
    ("AllowGroups=bin,daemon", ORDINARY_USER),
];
pub const ACCOUNT_LISTS: [(&str, &str); 6] = [
    ("AllowAccounts=physics", "games"),
    ("AllowAccounts=physics,science", "lp"),
    ("AllowAccounts=science", "lp"),
    ("AllowAccounts=biology,guests", ORDINARY_USER),
    ("DenyAccounts=biology", ORDINARY_USER),
    ("DenyAccounts=guests", "lp"),
];
pub const QOS_LISTS: [(&str, &str); 4] = [
    ("AllowQos=metered", "lp"),
    ("AllowQos=normal,owner", ORDINARY_USER),
    ("AllowQos=cap", ORDINARY_USER),
    ("DenyQos=metered", ORDINARY_USER),
];

impl Ordinary {
    pub fn of(partition: &Partition) -> Self {
        let has = |list: &str| partition.settings.iter().any(|setting| setting == list);
        let mut lists = GROUP_LISTS.iter().chain(&ACCOUNT_LISTS).chain(&QOS_LISTS);
        let found = lists.find(|(list, _)| has(list));
        Self {
            user: found.map_or(ORDINARY_USER, |(_, user)| user),
            args: if has("AllowQos=metered") {
                "--qos=metered"
            } else {
                ""
            },
        }
    }
}
