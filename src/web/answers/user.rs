//! One user: what they hold, against their limits, and their jobs.

use std::collections::BTreeSet;

use serde::Serialize;

use super::Amount;
use super::holdings::Holdings;
use super::job_list::{JobList, StateRow};
use super::standing::{self, FairShareRow, LimitRow};
use crate::model::job::Job;
use crate::model::privacy::PrivateData;
use crate::web::explain::words;
use crate::web::filter::Filter;
use crate::web::scene::{Refusal, Scene};

#[derive(Debug, Serialize)]
pub struct UserAnswer {
    pub name: String,
    pub states: Vec<StateRow>,
    pub holdings: Vec<Amount>,
    pub limits: Option<Vec<LimitRow>>,
    pub fairshare: Option<Vec<FairShareRow>>,
    pub jobs: JobList,
    as_of: i64,
}

/// The users who have a page for this reader: those with a job on record or an association.
pub fn names(scene: &Scene<'_>) -> BTreeSet<String> {
    let Ok(jobs) = scene.jobs() else {
        return BTreeSet::new();
    };
    if scene.hides(PrivateData::JOBS) {
        return scene.reader().map(str::to_owned).into_iter().collect();
    }
    let accounting = scene.view.accounting().filter(|_| scene.shows("limits"));
    let associations = accounting.into_iter().flat_map(|all| &all.associations);
    (jobs.uids.iter().map(|&uid| scene.view.users().label(uid)))
        .chain(
            associations
                .map(|own| own.user.clone())
                .filter(|name| !name.is_empty()),
        )
        .collect()
}

pub fn answer(scene: &Scene<'_>, name: &str) -> Result<UserAnswer, Refusal> {
    let jobs = scene.jobs()?;
    if scene.hides(PrivateData::JOBS) && !scene.is_reader(name) {
        return Err(scene.private(PrivateData::JOBS));
    }
    if !names(scene).contains(name) {
        return Err(Refusal::NotFound(format!(
            "Slurm has no job of a user “{}”.",
            words::quoted(name)
        )));
    }
    let user = (jobs.uids.iter()).position(|&uid| scene.view.users().label(uid) == name);
    let own: Vec<&Job> = (jobs.all.iter())
        .filter(|job| Some(job.links.user as usize) == user)
        .collect();
    let list = JobList::new(scene, &Filter::JOBS.with("user", name))?;
    let shows_share = scene.is_reader(name) || !scene.hides(PrivateData::ASSOCIATIONS);
    Ok(UserAnswer {
        name: name.to_owned(),
        states: list.states.clone(),
        holdings: Holdings::of(jobs, own.iter().copied()).amounts(),
        limits: standing::limits_of_user(scene, name, jobs, &own),
        fairshare: standing::fair_share(scene, |own| own.user == name).filter(|_| shows_share),
        jobs: list,
        as_of: scene.clock.now,
    })
}
