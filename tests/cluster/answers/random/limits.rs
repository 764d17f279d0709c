//! Random limits on a fixed tree of accounts, so that one database serves many seeds.

use super::rules::{Dice, Rule};

/// `sacctmgr` commands. The ordinary user's account and the default QOS never have a limit.
pub const ACCOUNTS: &str = "
    add qos metered
    add qos cap
    add qos marker
    add qos owner
    modify qos owner set Preempt=normal,metered
    add account science
    add account physics Parent=science
    add account biology Parent=science
    add user mail,games Account=physics QOS=normal,metered,owner
    add user bin Account=biology QOS=normal,metered,owner
    add user lp Account=science QOS=normal,metered";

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
    limit: Option<Limit>,
}

/// Its name, the resource if it is about one, and the amount.
type Limit = (&'static str, &'static str, u32);

/// The limits are the larger, the more `nodes` the site has.
pub fn random(nodes: usize, dice: &mut Dice) -> Vec<Holder> {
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
        limit: is_limited.then(|| random_limit(possible, nodes as u32, dice)),
    };
    holders.map(holder).into()
}

fn random_limit(names: &[&'static str], nodes: u32, dice: &mut Dice) -> Limit {
    let name = dice.pick(names);
    let nodes = match name {
        "MaxTRESPerJob" => dice.rng.u32(2..=4),
        _ => dice.rng.u32(2..=nodes * 2 / 3),
    };
    let (resource, amount) = match name.contains("TRES") {
        true => dice.pick(&[
            ("cpu", 3 * nodes),
            ("cpu", 4 * nodes + 1),
            ("mem", 4000 * nodes),
            ("node", nodes),
            ("gres/gpu", nodes / 2 + 1),
        ]),
        false => ("", nodes),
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

    /// The command that lifts its limit, if it has one and `is_chosen` by its scope and name. To
    /// clear the limit of a QOS would bring into force those of accounts that it overrides.
    pub fn lift_if(&self, is_chosen: impl Fn(&str, &str) -> bool) -> Option<String> {
        let ((scope, name), (kind, resource, amount)) = (self.name.split_once(' ')?, self.limit?);
        let limit = Some((kind, resource, amount * 1000));
        is_chosen(scope, name).then(|| Self { limit, ..*self }.command())
    }

    /// Whether it is the partitions' QOS, and limits how much of `resource` they hand out in all.
    pub fn caps_partitions(&self, resource: &str) -> bool {
        self.name == "qos cap"
            && matches!(self.limit, Some(("GrpTRES", tres, _))
                if tres != "node" && resource.starts_with(tres.trim_start_matches("gres/")))
    }
}
