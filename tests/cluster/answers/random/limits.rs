//! Random limits on a fixed tree of accounts, so that one database serves many seeds.

use super::rules::{Dice, Rule};

/// `sacctmgr` commands. The newcomer's account and the default QOS never have a limit.
pub const ACCOUNTS: &str = "
    add qos metered
    add qos cap
    add account science
    add account physics Parent=science
    add account biology Parent=science
    add user mail Account=physics QOS=normal,metered
    add user bin Account=biology QOS=normal,metered";

const RESOURCES: [&str; 4] = ["cpu", "mem", "node", "gres/gpu"];
const OF_ACCOUNTS: &[&str] = &["GrpTRES", "GrpJobs"];
const OF_USERS: &[&str] = &["GrpTRES", "MaxJobs"];
const OF_QOS: &[&str] = &[
    "GrpTRES",
    "GrpJobs",
    "MaxTRESPerUser",
    "MaxJobsPerUser",
    "MaxTRESPerJob",
];

/// An account, a user or a QOS, with at most one limit.
pub struct Holder {
    name: &'static str,
    possible: &'static [&'static str],
    /// Its name, the resource if it is about one, and the amount.
    limit: Option<(&'static str, &'static str, u32)>,
}

pub fn random(dice: &mut Dice) -> Vec<Holder> {
    let holders = [
        (
            "account physics",
            OF_ACCOUNTS,
            dice.draws(Rule::AccountLimit, 40),
        ),
        (
            "account science",
            OF_ACCOUNTS,
            dice.draws(Rule::ParentAccountLimit, 30),
        ),
        ("user bin", OF_USERS, dice.draws(Rule::UserLimit, 35)),
        ("qos metered", OF_QOS, dice.draws(Rule::QosLimit, 50)),
        ("qos cap", OF_QOS, dice.has(Rule::PartitionQosLimit)),
    ];
    let holder = |(name, possible, is_limited): (_, _, bool)| Holder {
        name,
        possible,
        limit: is_limited.then(|| random_limit(possible, dice)),
    };
    holders.map(holder).into()
}

fn random_limit(names: &[&'static str], dice: &mut Dice) -> (&'static str, &'static str, u32) {
    let name = dice.pick(names);
    let (resource, amount) = if name.contains("TRES") {
        dice.pick(&[
            ("cpu", 6),
            ("cpu", 11),
            ("cpu", 16),
            ("mem", 12000),
            ("node", 3),
            ("gres/gpu", 3),
        ])
    } else {
        ("", dice.rng.u32(2..=6))
    };
    (name, resource, amount)
}

impl Holder {
    /// The `sacctmgr` command that sets its limit, and clears those of the seed before.
    pub fn command(&self) -> String {
        let amount = |name, resource| match self.limit {
            Some(limit) if (limit.0, limit.1) == (name, resource) => i64::from(limit.2),
            _ => -1,
        };
        let setting = |&name: &&'static str| {
            if name.contains("TRES") {
                let items = RESOURCES.map(|tres| format!("{tres}={}", amount(name, tres)));
                format!("{name}={}", items.join(","))
            } else {
                format!("{name}={}", amount(name, ""))
            }
        };
        let settings: Vec<_> = self.possible.iter().map(setting).collect();
        format!("modify {} set {}", self.name, settings.join(" "))
    }

    /// Whether its jobs together may have only so many nodes.
    pub fn counts_nodes(&self) -> bool {
        matches!(self.limit, Some(("GrpTRES" | "MaxTRESPerUser", "node", _)))
    }

    /// Whether it is the partitions' QOS, and limits how much of `resource` they hand out in all.
    pub fn caps_partitions(&self, resource: &str) -> bool {
        self.name == "qos cap"
            && matches!(self.limit, Some(("GrpTRES", tres, _))
                if tres != "node" && resource.starts_with(tres.trim_start_matches("gres/")))
    }
}
