//! Where a user or an account stands: their use against each limit, and their fair share.

use std::collections::BTreeSet;
use std::iter;

use serde::Serialize;

use super::job::LimitAnswer;
use super::{account, present};
use crate::analysis::answers::fairshare::fair_shares;
use crate::model::accounting::{Accounting, Association, Limit, Measure, Qos, Sharers, Usage};
use crate::model::config::Config;
use crate::model::job::Job;
use crate::model::job::table::Jobs;
use crate::model::privacy::PrivateData;
use crate::web::explain::words;
use crate::web::link::Link;
use crate::web::scene::Scene;

#[derive(Debug, Serialize)]
pub struct LimitRow {
    #[serde(flatten)]
    pub limit: LimitAnswer,
    /// `12 of 16 CPUs`
    #[serde(skip)]
    pub text: String,
    #[serde(skip)]
    pub set_on: String,
    /// `None` for a limit on each job alone.
    #[serde(skip)]
    pub percent: Option<u64>,
}

#[derive(Debug, Serialize)]
pub struct FairShareRow {
    pub account: Link,
    pub partition: Option<String>,
    pub factor: Option<f64>,
    pub shares: Option<f64>,
    pub usage: Option<f64>,
}

/// The limits that Slurm enforces, the fullest first. Empty where it enforces none.
struct Limits<'a> {
    accounting: &'a Accounting,
    config: &'a Config,
    rows: Vec<LimitRow>,
}

/// Those of the user's associations, of the accounts above them, and of the QOS that their jobs
/// have or would have by default. Where usage is private, only those on the user alone.
pub fn limits_of_user(
    scene: &Scene<'_>,
    name: &str,
    jobs: &Jobs,
    own: &[&Job],
) -> Option<Vec<LimitRow>> {
    let mut limits = Limits::new(scene)?;
    let accounting = limits.accounting;
    let shows_others = !scene.hides(PrivateData::ASSOCIATIONS);
    (shows_others || scene.is_reader(name)).then_some(())?;
    let associations = || {
        accounting
            .associations
            .iter()
            .filter(|own| own.user == name)
    };
    associations().for_each(|association| limits.add_association(association, false));
    limits.add_ancestors(associations().filter(|_| shows_others));

    let mut names: BTreeSet<&str> = BTreeSet::new();
    let kinds: BTreeSet<_> = own
        .iter()
        .map(|job| (job.links.qos, job.links.partitions))
        .collect();
    for (qos, list) in kinds {
        names.extend(jobs.qos[qos as usize].split(','));
        let members = &jobs.partition_lists[list as usize].members;
        let partitions = scene.partitions().unwrap_or_default().iter();
        let used = partitions.filter(|partition| {
            members
                .iter()
                .any(|&member| jobs.partitions[member] == partition.name)
        });
        names.extend(used.map(|partition| partition.qos.as_str()));
    }
    let uid = own.first().map(|job| jobs.uids[job.links.user as usize]);
    for qos in &accounting.qos {
        let is_used = names
            .iter()
            .any(|name| name.eq_ignore_ascii_case(&qos.name));
        if is_used || associations().any(|own| own.default_qos == Some(qos.id)) {
            limits.add_qos(qos, uid);
        }
    }
    Some(limits.finish())
}

/// Its own, and the group limits of the accounts above it.
pub fn limits_of_account(scene: &Scene<'_>, name: &str) -> Option<Vec<LimitRow>> {
    let mut limits = Limits::new(scene)?;
    if let Some(own) = limits.accounting.accounts().find(|own| own.account == name) {
        limits.add_association(own, false);
        limits.add_ancestors(iter::once(own));
    }
    Some(limits.finish())
}

impl<'a> Limits<'a> {
    fn new(scene: &Scene<'a>) -> Option<Self> {
        scene.has_read("limits").then_some(())?;
        Some(Self {
            accounting: scene.view.accounting()?,
            config: scene.view.config()?,
            rows: Vec::new(),
        })
    }

    fn add_association(&mut self, own: &Association, only_groups: bool) {
        let is_user = !own.user.is_empty();
        for limit in own
            .limits
            .iter()
            .filter(|limit| limit.kind.is_group() || !only_groups)
        {
            // An account's other limits are only defaults for its users.
            let is_counted =
                limit.kind.is_group() || (is_user && limit.kind.sharers() == Sharers::All);
            let usage = is_counted.then_some(&own.usage);
            if !is_user {
                self.add(limit, usage, "account", &own.account);
                continue;
            }
            let row = self.add(limit, usage, "user", &own.user);
            row.set_on = format!("this user in account {}", own.account);
            row.limit.account = Some(own.account.clone());
            row.limit.partition = present(&own.partition);
            if !own.partition.is_empty() {
                row.set_on += &format!(", partition {}", own.partition);
            }
        }
    }

    fn add_ancestors(&mut self, members: impl Iterator<Item = &'a Association>) {
        let (accounting, mut seen) = (self.accounting, BTreeSet::new());
        for mut below in members {
            while let Some(parent) = accounting
                .accounts()
                .find(|account| account.id == below.parent_id)
            {
                if !seen.insert(parent.id) {
                    break;
                }
                self.add_association(parent, true);
                below = parent;
            }
        }
    }

    fn add_qos(&mut self, qos: &Qos, uid: Option<u32>) {
        let nothing = Usage::default();
        let own = uid
            .and_then(|uid| qos.usage_by_user.get(&uid))
            .unwrap_or(&nothing);
        for limit in qos.limits.iter() {
            let usage = match limit.kind.sharers() {
                Sharers::All => Some(&qos.usage),
                Sharers::EachUser => Some(own),
                Sharers::EachAccount | Sharers::EachJob => None,
            };
            self.add(limit, usage, "qos", &qos.name);
        }
    }

    fn add(
        &mut self,
        limit: &Limit,
        usage: Option<&Usage>,
        scope: &'static str,
        owner: &str,
    ) -> &mut LimitRow {
        // Only the multifactor plugin counts what has been used.
        let is_past_use = matches!(limit.kind.measure(), Measure::Budget | Measure::WallTime);
        let usage = usage.filter(|_| !is_past_use || self.config.fair_share.is_some());
        let used = usage.map(|usage| usage.against(limit));
        let resource = limit.resource.as_ref();
        self.rows.push(LimitRow {
            limit: LimitAnswer {
                name: limit.kind.name(),
                scope,
                owner: owner.to_owned(),
                account: None,
                partition: None,
                resource: resource.map(|resource| resource.name.to_string()),
                model: resource.map(|resource| resource.model.to_string()),
                used,
                requested: None,
                max: Some(limit.max.into()),
            },
            text: in_words(limit, used),
            set_on: format!("{} {owner}", scope.replace("qos", "QOS")),
            percent: used.map(|used| {
                used.saturating_mul(100)
                    .checked_div(limit.max)
                    .map_or(100, |percent| percent.min(100))
            }),
        });
        self.rows.last_mut().expect("it was just added")
    }

    fn finish(mut self) -> Vec<LimitRow> {
        self.rows.retain(|_| self.config.enforces_limits);
        self.rows.sort_by_key(|row| std::cmp::Reverse(row.percent));
        self.rows
    }
}

fn in_words(limit: &Limit, used: Option<u64>) -> String {
    let (figure, max): (&dyn Fn(u64) -> String, _) = match (limit.kind.measure(), &limit.resource) {
        (Measure::Amount, Some(resource)) => (
            &|used| words::figure(resource, used),
            words::amount(resource, limit.max),
        ),
        (_, Some(resource)) => (
            &words::number,
            words::count(limit.max, &format!("{} minute", words::noun(resource))),
        ),
        (Measure::WallTime, None) => {
            let time = |minutes: u64| words::duration(minutes as i64 * 60);
            return used.map_or(String::new(), |used| time(used) + " of ") + &time(limit.max);
        }
        (Measure::SubmittedJobs, None) => {
            (&words::number, words::count(limit.max, "submitted job"))
        }
        (_, None) => (&words::number, words::count(limit.max, "running job")),
    };
    used.map_or(String::new(), |used| figure(used) + " of ") + &max
}

/// A row for each association that `is_wanted`, as `sshare` has them.
pub fn fair_share(
    scene: &Scene<'_>,
    is_wanted: impl Fn(&Association) -> bool,
) -> Option<Vec<FairShareRow>> {
    scene.has_read("fairshare").then_some(())?;
    let mut rows = fair_shares(&scene.view);
    rows.retain(|row| is_wanted(row.association));
    let rows = rows.into_iter().map(|row| FairShareRow {
        account: account::link(scene, &row.association.account),
        partition: present(&row.association.partition),
        factor: row.factor,
        shares: row.shares,
        usage: row.usage,
    });
    Some(rows.collect())
}
