//! One account, with all the accounts below it, as its group limits count them.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use foldhash::{HashMap, HashSet};
use serde::Serialize;

use super::Amount;
use super::holdings::Holdings;
use super::job_list::JobList;
use super::standing::{self, FairShareRow, LimitRow};
use super::waiting::Waiting;
use crate::model::accounting::{Accounting, Association};
use crate::model::job::Job;
use crate::model::privacy::PrivateData;
use crate::web::explain::words;
use crate::web::filter::Filter;
use crate::web::link::Link;
use crate::web::privacy::Carries;
use crate::web::scene::{Refusal, Scene};

#[derive(Debug, Serialize)]
pub struct AccountAnswer {
    pub name: String,
    pub parent: Option<Link>,
    pub children: Vec<Link>,
    pub holdings: Vec<Amount>,
    pub limits: Option<Vec<LimitRow>>,
    pub fairshare: Option<Vec<FairShareRow>>,
    pub users: Vec<Member>,
    pub waiting: Option<Waiting>,
    pub jobs: JobList,
    as_of: i64,
}

#[derive(Debug, Serialize)]
pub struct Member {
    pub user: Link,
    pub holdings: Vec<Amount>,
}

fn has_pages(scene: &Scene<'_>) -> bool {
    scene.shows("job") && !scene.hides(AccountAnswer::PRIVATE)
}

fn tree<'a>(scene: &Scene<'a>) -> Option<&'a Accounting> {
    scene.view.accounting().filter(|_| scene.shows("limits"))
}

pub fn link(scene: &Scene<'_>, name: &str) -> Link {
    Link::account(name).when(has_pages(scene))
}

/// The accounts that have a page for this reader. Without slurmdbd, jobs still name accounts.
pub fn names<'a>(scene: &Scene<'a>) -> BTreeSet<&'a str> {
    let jobs = scene.jobs().into_iter().flat_map(|jobs| &jobs.accounts);
    let accounts = scene
        .view
        .accounting()
        .into_iter()
        .flat_map(Accounting::accounts);
    let is_shown = has_pages(scene);
    let all = jobs
        .chain(accounts.map(|own| &own.account))
        .map(String::as_str);
    all.filter(|name| is_shown && !name.is_empty()).collect()
}

pub fn with_descendants(scene: &Scene<'_>, top: &str) -> Result<HashSet<String>, Refusal> {
    scene.allow(PrivateData::ASSOCIATIONS)?;
    let mut children: HashMap<u32, Vec<&Association>> = HashMap::default();
    let mut open = Vec::new();
    for account in tree(scene).into_iter().flat_map(Accounting::accounts) {
        children.entry(account.parent_id).or_default().push(account);
        open.extend(account.account.eq_ignore_ascii_case(top).then_some(account));
    }
    let mut family = HashSet::from_iter([top.to_owned()]);
    while let Some(account) = open.pop() {
        family.insert(account.account.clone());
        open.extend(children.remove(&account.id).unwrap_or_default());
    }
    Ok(family)
}

pub fn answer(scene: &Scene<'_>, typed: &str) -> Result<AccountAnswer, Refusal> {
    let jobs = scene.jobs()?;
    if !has_pages(scene) {
        return Err(scene.private(AccountAnswer::PRIVATE));
    }
    let names = names(scene);
    let name = *(names.get(typed))
        .or_else(|| names.iter().find(|name| name.eq_ignore_ascii_case(typed)))
        .ok_or_else(|| {
            Refusal::NotFound(format!("Slurm has no account “{}”.", words::quoted(typed)))
        })?;
    let family = with_descendants(scene, name)?;
    let is_member: Vec<bool> = jobs
        .accounts
        .iter()
        .map(|own| family.contains(own))
        .collect();
    let places =
        || (0..jobs.all.len()).filter(|&place| is_member[jobs.all[place].links.account as usize]);
    let associations = || tree(scene).into_iter().flat_map(|all| &all.associations);
    let accounts = || associations().filter(|own| own.user.is_empty());
    let own = accounts().find(|own| own.account == name);
    let related = |is_it: fn(&Association, &Association) -> bool| {
        let found = accounts().filter(move |other| own.is_some_and(|own| is_it(own, other)));
        found.map(|other| Link::account(&other.account))
    };

    let mut by_uid: BTreeMap<u32, Vec<&Job>> = BTreeMap::new();
    for job in places().map(|place| &jobs.all[place]) {
        by_uid
            .entry(jobs.uids[job.links.user as usize])
            .or_default()
            .push(job);
    }
    let idle = associations().filter(|own| !own.user.is_empty() && family.contains(&own.account));
    let mut users: BTreeMap<String, Holdings> = idle
        .map(|own| (own.user.clone(), Holdings::default()))
        .collect();
    for (uid, own) in by_uid {
        users.insert(
            scene.view.users().label(uid),
            Holdings::of(jobs, own.into_iter()),
        );
    }
    let mut users = Vec::from_iter(users);
    users.sort_by_key(|(_, holdings)| Reverse(holdings.cpus()));
    let member = |(user, holdings): (String, Holdings)| Member {
        user: Link::user(&user),
        holdings: holdings.amounts(),
    };

    let filter = Filter::JOBS.with("under", name);
    Ok(AccountAnswer {
        name: name.to_owned(),
        parent: related(|own, other| other.id == own.parent_id).next(),
        children: related(|own, other| other.parent_id == own.id).collect(),
        holdings: Holdings::of(jobs, places().map(|place| &jobs.all[place])).amounts(),
        limits: standing::limits_of_account(scene, name),
        fairshare: standing::fair_share(scene, |own| own.user.is_empty() && own.account == name),
        users: users.into_iter().map(member).collect(),
        waiting: Waiting::among(scene, jobs, places(), &filter),
        jobs: JobList::new(scene, &filter)?,
        as_of: scene.clock.now,
    })
}
