//! The job table: every record in compact form, and which of them get their own series.

mod builder;

use std::sync::{Arc, OnceLock};

use foldhash::HashMap;

pub use self::builder::{JobRecord, JobsBuilder};
use crate::model::job::shape::Shape;
use crate::model::job::text::{JobText, TextArena};
use crate::model::job::{Job, JobState};
use crate::model::parse::hostlist;
use crate::model::resource::{Resource, ResourceId, ResourceTable};

/// A job within the job limit.
pub struct ListedJob<'a> {
    pub job: &'a Job,
    pub name: &'a str,
    pub standard_output: &'a str,
    pub standard_error: &'a str,
    pub array_tasks: &'a str,
    /// `None` unless [`JobOptions::with_mail`].
    pub mail: Option<&'a str>,
    hosts: &'a str,
}

impl<'a> ListedJob<'a> {
    pub fn hosts(&self) -> impl Iterator<Item = String> + use<> {
        // A list that cannot be read was reported when it was loaded.
        hostlist::expand(self.hosts).into_iter().flatten()
    }
}

/// The partitions that a job was submitted to, or the one in which it runs.
#[derive(Clone, Debug, PartialEq)]
pub struct PartitionList {
    /// As Slurm spells it: `a,b`.
    pub text: String,
    /// Indexes into [`Jobs::partitions`]; never empty.
    pub members: Vec<usize>,
}

#[derive(Debug, Default, PartialEq)]
pub struct Jobs {
    pub all: Vec<Job>,
    pub partitions: Vec<String>,
    pub partition_lists: Vec<PartitionList>,
    pub accounts: Vec<String>,
    /// In lower case. From Slurm 24.11 a pending job may name several: `fast,slow`.
    pub qos: Vec<String>,
    pub uids: Vec<u32>,
    pub shapes: Vec<Arc<Shape>>,
    pub resources: ResourceTable,
    /// Shards and MPS held on each host, if [`JobOptions::count_shares`].
    pub shares: Vec<(String, Resource, u64)>,
    shape_by_hash: HashMap<u64, u32>,
    with_mail: bool,
    /// The places of the jobs within the job limit.
    listed: Vec<usize>,
    text: TextArena,
    node_ranges: Vec<(usize, usize)>,
    by_id: IdIndex,
}

/// Places in the order of their jobs' ids, once somebody has looked one up.
#[derive(Debug, Default)]
struct IdIndex(OnceLock<Vec<u32>>);

impl PartialEq for IdIndex {
    /// It follows from the rest of its table.
    fn eq(&self, _: &Self) -> bool {
        true
    }
}

impl Jobs {
    pub fn shape(&self, job: &Job) -> &Shape {
        &self.shapes[job.links.shape as usize]
    }

    pub fn partition_list(&self, job: &Job) -> &PartitionList {
        &self.partition_lists[job.links.partitions as usize]
    }

    /// What the job holds now. A suspended job gives up its CPUs, and a completing one
    /// everything but its licences.
    pub fn held<'a>(&'a self, job: &'a Job) -> impl Iterator<Item = (ResourceId, u64)> + 'a {
        self.shape(job)
            .amounts
            .iter()
            .copied()
            .filter(|&(id, _)| match job.state {
                JobState::Running => true,
                JobState::Suspended => id != ResourceId::CPU,
                _ => job.completing && job.ran && self.resources[id].is_license(),
            })
    }

    /// Whether Slurm's reason says that the job waits for nodes. A job that asks for no reservation
    /// has the reason `Reservation` while those of others are in its way.
    pub fn waits_for_nodes(&self, job: &Job) -> bool {
        job.is_waiting()
            && (job.reason.cause.wants_nodes()
                || (job.reason.name == "Reservation" && self.shape(job).reservation.is_empty()))
    }

    /// Whether the job waits in several partitions, for a reason that may hold in only some of them.
    pub fn may_be_stopped_in_one_partition(&self, job: &Job) -> bool {
        job.is_waiting()
            && job.priority > 0
            && self.partition_list(job).members.len() > 1
            && (job.reason.is_about_one_partition() || job.reason.is_accounting_limit())
    }

    /// Whether a limit stops the job for what it would be given on the nodes that were tried.
    pub fn may_be_stopped_on_some_nodes(&self, job: &Job) -> bool {
        job.is_waiting()
            && job.priority > 0
            && job.reason.is_accounting_limit()
            && job.reason.is_found_on_nodes()
    }

    pub fn text(&self, job: &Job) -> JobText<&str> {
        self.text.at(job.links.text)
    }

    /// Cheaper than [`Self::text`], for a search through every job.
    pub fn name(&self, job: &Job) -> &str {
        self.text.name_at(job.links.text)
    }

    /// The nodes on which it runs or ran, as ranges of places in Slurm's node table. A completing
    /// job has only those that it has not yet left.
    pub fn nodes(&self, job: &Job) -> &[(usize, usize)] {
        let (start, end) = job.links.nodes;
        &self.node_ranges[start as usize..end as usize]
    }

    pub fn place_of(&self, id: u32) -> Option<usize> {
        let id_at = |&place: &u32| self.all[place as usize].id;
        let by_id = self.by_id.0.get_or_init(|| {
            let mut places: Vec<u32> = (0..self.all.len() as u32).collect();
            places.sort_by_key(id_at);
            places
        });
        let found = by_id.binary_search_by_key(&id, id_at).ok()?;
        Some(by_id[found] as usize)
    }

    pub fn find(&self, id: u32) -> Option<&Job> {
        Some(&self.all[self.place_of(id)?])
    }

    /// The jobs within the job limit.
    pub fn listed_jobs(&self) -> impl Iterator<Item = &Job> {
        self.listed.iter().map(|&place| &self.all[place])
    }

    /// Their places in [`Self::all`].
    pub fn listed_places(&self) -> &[usize] {
        &self.listed
    }

    /// The same, with their text.
    pub fn listed(&self) -> impl Iterator<Item = ListedJob<'_>> {
        self.listed_jobs().map(|job| {
            let text = self.text(job);
            ListedJob {
                job,
                name: text.name,
                standard_output: text.standard_output,
                standard_error: text.standard_error,
                array_tasks: text.array_tasks,
                mail: self.with_mail.then_some(text.mail),
                hosts: text.hosts,
            }
        })
    }

    pub fn omitted(&self) -> usize {
        self.all.len() - self.listed.len()
    }
}

#[derive(Clone, Copy, Debug)]
pub struct JobOptions {
    /// How many records get their own series.
    pub limit: usize,
    pub with_mail: bool,
    pub count_shares: bool,
}
