//! The last refresh, as far as a request may see it.

use foldhash::HashSet;

use super::privacy::{Carries, Rights};
use crate::analysis::view::View;
use crate::model::job::Job;
use crate::model::job::table::Jobs;
use crate::model::node::Nodes;
use crate::model::partition::Partition;
use crate::model::privacy::PrivateData;
use crate::publish::{HOW_TO_GET_PRIVATE_DATA, Page};
use crate::web::explain::{Clock, Disclosure, words};

pub const STANDBY: &str = "The exporter beside the controller in control reports the cluster.";

pub struct Scene<'a> {
    pub page: &'a Page,
    pub view: View<'a>,
    pub clock: Clock,
    rights: Rights,
    /// The reader's own uid, if a proxy has named them and Slurm knows a job of theirs.
    uid: Option<u32>,
    /// The accounts that the reader coordinates, and whose jobs Slurm therefore shows them.
    coordinated: HashSet<&'a str>,
}

/// Why there is no answer, in a sentence.
#[derive(Debug)]
pub enum Refusal {
    /// What was typed is malformed, or past a limit.
    BadRequest(String),
    /// It is the same whether or not the thing exists.
    Private(String),
    NotFound(String),
    /// Slurm could not be read, or what was read is too old.
    Unavailable(String),
}

impl Refusal {
    pub fn status(&self) -> u16 {
        match self {
            Self::BadRequest(_) => 400,
            Self::Private(_) => 403,
            Self::NotFound(_) => 404,
            Self::Unavailable(_) => 503,
        }
    }

    pub fn title(&self) -> &'static str {
        match self {
            Self::BadRequest(_) => "Not understood",
            Self::Private(_) => "Private",
            Self::NotFound(_) => "Not found",
            Self::Unavailable(_) => "No data",
        }
    }

    pub fn message(&self) -> &str {
        let (Self::BadRequest(message)
        | Self::Private(message)
        | Self::NotFound(message)
        | Self::Unavailable(message)) = self;
        message
    }
}

impl<'a> Scene<'a> {
    pub fn new(page: &'a Page, rights: Rights) -> Self {
        let view = page.view();
        let clock = Clock::new(view.now());
        let uid = rights.user.as_ref().and_then(|name| {
            let mut owners = view.jobs()?.uids.iter().copied();
            owners.find(|&uid| view.users().label(uid) == *name)
        });
        let heeds_coordinators = view
            .config()
            .is_some_and(|config| !config.is_private_by_label);
        let coordinated = (view
            .accounting()
            .into_iter()
            .flat_map(|all| &all.coordinators))
        .filter(|(user, _)| heeds_coordinators && rights.user.as_ref() == Some(user))
        .map(|(_, account)| account.as_str())
        .collect();
        Self {
            page,
            view,
            clock,
            rights,
            uid,
            coordinated,
        }
    }

    /// Whether Slurm hides any of `kinds` from the reader, apart from what is their own.
    pub fn hides(&self, kinds: PrivateData) -> bool {
        self.page
            .hidden(self.rights.clearance)
            .live
            .intersects(kinds)
    }

    /// Refuses `kinds` if they are hidden. A user whom a proxy names may ask for jobs, and gets
    /// those that [`Self::may_see`] allows.
    pub fn allow(&self, mut kinds: PrivateData) -> Result<(), Refusal> {
        if self.rights.user.is_some() {
            kinds -= PrivateData::JOBS;
        }
        if !self.hides(kinds) {
            return Ok(());
        }
        self.require_cluster()?;
        Err(self.private(kinds))
    }

    pub fn private(&self, kinds: PrivateData) -> Refusal {
        let names = (kinds & self.page.hidden(self.rights.clearance).live).names();
        Refusal::Private(format!(
            "Slurm hides this, with `PrivateData={names}`. {}",
            self.advice()
        ))
    }

    pub fn unless_private<T: Carries>(&self, part: impl FnOnce() -> Option<T>) -> Option<T> {
        self.allow(T::PRIVATE).ok().and_then(|()| part())
    }

    pub fn may_see(&self, jobs: &Jobs, job: &Job) -> bool {
        !self.hides(PrivateData::JOBS)
            || self.uid == Some(jobs.uids[job.links.user as usize])
            || self
                .coordinated
                .contains(jobs.accounts[job.links.account as usize].as_str())
    }

    /// The user whom a proxy has named.
    pub fn reader(&self) -> Option<&str> {
        self.rights.user.as_deref()
    }

    /// slurmdbd has a `PrivateData` of its own.
    pub fn may_see_runs_of(&self, uid: u32) -> bool {
        let hidden = self.page.hidden(self.rights.clearance).history;
        !hidden.contains(PrivateData::JOBS) || self.is_reader(&self.view.users().label(uid))
    }

    pub fn is_reader(&self, user: &str) -> bool {
        self.reader() == Some(user)
    }

    /// Whether a count of everybody's jobs can link to a list that has them.
    pub fn lists_all_jobs(&self) -> bool {
        self.shows("job") && !self.hides(PrivateData::JOBS)
    }

    /// What the reader goes without, and what they can do about it.
    pub fn withheld(&self) -> Option<String> {
        let names = self.page.withheld(self.rights.clearance).names();
        (!names.is_empty()).then(|| {
            let names = names.replace(',', ", ");
            format!("Private data is withheld: {names}. {}", self.advice())
        })
    }

    fn advice(&self) -> String {
        match &self.rights.user {
            Some(user) => format!("You see what Slurm shows {}.", words::quoted(user)),
            None => HOW_TO_GET_PRIVATE_DATA.to_owned(),
        }
    }

    /// Whether anything is known of the cluster.
    pub fn require_cluster(&self) -> Result<(), Refusal> {
        let status = &self.page.status;
        match &status.problem {
            Some(problem) => Err(Refusal::Unavailable(problem.clone())),
            None if status.exports_cluster() => Ok(()),
            None => Err(Refusal::Unavailable(format!(
                "This host's controller is a standby. {STANDBY}"
            ))),
        }
    }

    /// The pages show a collector's facts only while `/metrics` does, and Slurm would.
    fn require(&self, collector: &str) -> Result<(), Refusal> {
        let mut collectors = self.page.status.collectors.iter();
        let found = collectors
            .find(|status| status.name == collector)
            .ok_or_else(|| {
                Refusal::NotFound(format!(
                    "This look-up is turned off, because the {collector} collector is."
                ))
            })?;
        self.require_cluster()?;
        self.allow(match collector {
            "job" => PrivateData::JOBS,
            "node" => PrivateData::NODES,
            "partition" => PrivateData::PARTITIONS,
            "reservation" => PrivateData::RESERVATIONS,
            "limits" | "fairshare" => PrivateData::ASSOCIATIONS,
            _ => PrivateData::NONE,
        })?;
        (found.problem.clone()).map_or(Ok(()), |problem| Err(Refusal::Unavailable(problem)))
    }

    /// Whether a collector is on and has succeeded. Its facts may still be private.
    pub fn has_read(&self, collector: &str) -> bool {
        let mut collectors = self.page.status.collectors.iter();
        self.require_cluster().is_ok()
            && collectors.any(|status| status.name == collector && status.problem.is_none())
    }

    pub fn shows(&self, collector: &str) -> bool {
        self.require(collector).is_ok()
    }

    fn table<T>(&self, collector: &str, table: Option<T>) -> Result<T, Refusal> {
        self.require(collector)?;
        table.ok_or_else(|| {
            Refusal::Unavailable(format!("The {collector} collector has read nothing yet."))
        })
    }

    /// Whoever names one of them must ask [`Self::may_see`] first.
    pub fn jobs(&self) -> Result<&'a Jobs, Refusal> {
        self.table("job", self.view.jobs())
    }

    pub fn nodes(&self) -> Result<&'a Nodes, Refusal> {
        self.table("node", self.view.nodes())
    }

    pub fn partitions(&self) -> Result<&'a [Partition], Refusal> {
        self.table("partition", self.view.partitions())
    }

    pub fn disclosure(&self) -> Disclosure {
        Disclosure {
            other_users_jobs: !self.hides(PrivateData::JOBS),
            limits: self.shows("limits"),
            nodes: self.shows("node"),
            licenses: self.shows("license"),
            reservations: self.shows("reservation"),
        }
    }
}
