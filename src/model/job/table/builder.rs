//! Packs Slurm's records into the job table.

use std::cmp::Reverse;
use std::collections::BTreeSet;
use std::hash::BuildHasher;
use std::sync::{Arc, LazyLock};

use foldhash::quality::RandomState;
use foldhash::{HashMap, HashSet};

use super::{JobOptions, Jobs, PartitionList};
use crate::model::job::shape::{Shape, ShapeRecord};
use crate::model::job::text::JobText;
use crate::model::job::{Job, JobState};
use crate::model::node::is_share;
use crate::model::parse::hostlist;
use crate::model::parse::text::{self, Interner};
use crate::model::parse::unparsed::ParseErrors;
use crate::model::resource::{KnownModels, Resource, ResourceTable};

/// Where Slurm does not check accounts or QOS, a user can make one up for each job.
const MOST_UNCHECKED_NAMES: usize = 1000;

/// A shape is known by a hash of its record, which is far smaller. Users cannot know this seed.
static SHAPE_HASHER: LazyLock<RandomState> = LazyLock::new(RandomState::default);

/// A job as Slurm reports it. The builder keeps borrows of `'a`, and copies the rest.
pub struct JobRecord<'a, 'b> {
    /// Its `links` are filled in by the builder.
    pub job: Job,
    pub partitions: &'a [u8],
    pub account: &'a [u8],
    pub qos: &'a [u8],
    pub uid: u32,
    pub shape: ShapeRecord<'a>,
    pub text: JobText<&'b [u8]>,
    pub nodes: &'b [(usize, usize)],
}

pub struct JobsBuilder<'a> {
    jobs: Jobs,
    problems: &'a mut ParseErrors,
    partitions: Interner<'a>,
    accounts: Interner<'a>,
    qos_as_typed: HashMap<&'a [u8], u32>,
    qos: HashMap<String, u32>,
    partition_lists: HashMap<&'a [u8], u32>,
    users: HashMap<u32, u32>,
    /// The table whose shapes need not be worked out again.
    earlier: Option<&'a Jobs>,
}

impl<'a> JobsBuilder<'a> {
    pub fn new(records: usize, problems: &'a mut ParseErrors) -> Self {
        Self {
            jobs: Jobs {
                all: Vec::with_capacity(records),
                ..Jobs::default()
            },
            problems,
            partitions: Interner::default(),
            accounts: Interner::default(),
            qos_as_typed: HashMap::default(),
            qos: HashMap::default(),
            partition_lists: HashMap::default(),
            users: HashMap::default(),
            earlier: None,
        }
    }

    /// Begins with the names, shapes and text of `old`, so that its jobs can be kept as they are.
    /// What no job refers to any more stays until a table is built afresh.
    pub fn continuing(old: &Jobs, records: usize, problems: &'a mut ParseErrors) -> Self {
        let jobs = Jobs {
            all: Vec::with_capacity(records),
            partition_lists: old.partition_lists.clone(),
            qos: old.qos.clone(),
            uids: old.uids.clone(),
            shapes: old.shapes.clone(),
            shape_by_hash: old.shape_by_hash.clone(),
            resources: old.resources.clone(),
            text: old.text.clone(),
            node_ranges: old.node_ranges.clone(),
            ..Jobs::default()
        };
        Self {
            jobs,
            partitions: Interner::knowing(&old.partitions),
            accounts: Interner::knowing(&old.accounts),
            qos: old.qos.iter().cloned().zip(0..).collect(),
            users: old.uids.iter().copied().zip(0..).collect(),
            ..Self::new(0, problems)
        }
    }

    /// `job` is from the table that this one continues.
    pub fn keep(&mut self, job: &Job) {
        self.jobs.all.push(job.clone());
    }

    /// Requests for any model that is not `known` then count as `unknown`. The shapes that `earlier`
    /// has too stay the very same, and with them all that is kept for them.
    pub fn following(mut self, earlier: Option<&'a Jobs>, known: &KnownModels) -> Self {
        self.earlier = earlier.filter(|jobs| jobs.resources.has_only(known));
        self.jobs.resources = match self.earlier {
            Some(jobs) => jobs.resources.clone(),
            None => ResourceTable::limited_to(known.clone()),
        };
        self
    }

    pub fn push(&mut self, record: JobRecord<'a, '_>) {
        let JobRecord {
            mut job,
            partitions,
            account,
            qos,
            uid,
            shape,
            text,
            nodes,
        } = record;
        job.links.qos = self.qos_of(&job, qos);
        let jobs = &mut self.jobs;
        job.links.account = match job.assoc_id {
            0 => self.accounts.intern_within(account, MOST_UNCHECKED_NAMES),
            _ => self.accounts.intern(account),
        };
        job.links.user = *self
            .users
            .entry(uid)
            .or_insert_with(|| append(&mut jobs.uids, uid));
        job.links.partitions = *self.partition_lists.entry(partitions).or_insert_with(|| {
            let names = partitions.split(|&byte| byte == b',');
            let mut members: Vec<usize> = names
                .map(|name| self.partitions.intern(name) as usize)
                .collect();
            let mut seen = HashSet::default();
            members.retain(|&member| seen.insert(member));
            append(
                &mut jobs.partition_lists,
                PartitionList {
                    text: text::label(partitions).into_owned(),
                    members,
                },
            )
        });
        let hash = SHAPE_HASHER.hash_one(shape);
        job.links.shape = *jobs.shape_by_hash.entry(hash).or_insert_with(|| {
            let known = (self.earlier)
                .and_then(|jobs| Some(&jobs.shapes[*jobs.shape_by_hash.get(&hash)? as usize]));
            // What cannot be read is reported at each load.
            let known = known.filter(|shape| shape.is_readable).cloned();
            let new = || Arc::new(Shape::new(&shape, &mut jobs.resources, self.problems));
            append(&mut jobs.shapes, known.unwrap_or_else(new))
        });
        job.links.text = jobs.text.push(&text);
        let first_range = jobs.node_ranges.len() as u32;
        jobs.node_ranges.extend_from_slice(nodes);
        job.links.nodes = (first_range, jobs.node_ranges.len() as u32);
        if text.hosts.contains(&b'[') {
            self.problems
                .note(hostlist::expand(&text::lossy(text.hosts)));
        }
        jobs.all.push(job);
    }

    /// Only a pending job's QOS can be one that Slurm has not checked.
    fn qos_of(&mut self, job: &Job, typed: &'a [u8]) -> u32 {
        if let Some(&known) = self.qos_as_typed.get(typed) {
            return known;
        }
        let names = qos_names(typed);
        let has_place =
            job.ran || self.qos.len() < MOST_UNCHECKED_NAMES || self.qos.contains_key(&names);
        let entry = self.qos.entry(if has_place {
            names
        } else {
            text::OTHER.to_owned()
        });
        let number = *entry.or_insert_with_key(|names| append(&mut self.jobs.qos, names.clone()));
        if has_place {
            self.qos_as_typed.insert(typed, number);
        }
        number
    }

    pub fn finish(self, options: JobOptions) -> Jobs {
        let mut jobs = self.jobs;
        jobs.partitions = self.partitions.into_names();
        jobs.accounts = self.accounts.into_names();
        jobs.with_mail = options.with_mail;

        jobs.listed = select(&jobs.all, options.limit);
        jobs.text.shrink_to_fit();
        if options.count_shares {
            jobs.shares = shares(&jobs);
        }
        jobs
    }
}

/// A pending job's QOS is what its user typed, which Slurm reads in any case and order.
fn qos_names(typed: &[u8]) -> String {
    let typed = text::label(typed).to_lowercase();
    let names: BTreeSet<&str> = typed.split(',').filter(|name| !name.is_empty()).collect();
    Vec::from_iter(names).join(",")
}

fn append<T>(table: &mut Vec<T>, entry: T) -> u32 {
    table.push(entry);
    table.len() as u32 - 1
}

/// The places of the `limit` most important jobs: running, then the latest ended, then pending by
/// priority.
fn select(jobs: &[Job], limit: usize) -> Vec<usize> {
    if jobs.len() <= limit {
        return (0..jobs.len()).collect();
    }
    let rank = |(index, job): (usize, &Job)| {
        let (group, urgency) = match job.state {
            _ if job.is_active() => (0_u8, 0),
            JobState::Pending => (2, job.priority),
            _ => (1, job.times.end as u32),
        };
        (group, Reverse(urgency), job.id, index as u32)
    };
    let mut ranked: Vec<_> = jobs.iter().enumerate().map(rank).collect();
    ranked.select_nth_unstable(limit);
    let mut chosen: Vec<usize> = ranked[..limit]
        .iter()
        .map(|&(.., index)| index as usize)
        .collect();
    chosen.sort_unstable();
    chosen
}

/// Shares can only be asked for by the node, so a job holds as many on each of its hosts.
fn shares(jobs: &Jobs) -> Vec<(String, Resource, u64)> {
    let mut shares = Vec::new();
    for job in jobs.all.iter().filter(|job| job.is_active()) {
        for (id, count) in jobs
            .held(job)
            .filter(|&(id, _)| is_share(&jobs.resources[id]))
        {
            let hosts = hostlist::expand(jobs.text(job).hosts).unwrap_or_default();
            let each = count / hosts.len().max(1) as u64;
            shares.extend(
                hosts
                    .into_iter()
                    .map(|host| (host, jobs.resources[id].clone(), each)),
            );
        }
    }
    shares
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::fixtures;

    const OPTIONS: JobOptions = JobOptions {
        limit: 0,
        with_mail: false,
        count_shares: false,
    };

    fn record() -> JobRecord<'static, 'static> {
        JobRecord {
            job: fixtures::job(1),
            partitions: b"main",
            account: b"",
            qos: b"",
            uid: 0,
            shape: ShapeRecord::default(),
            text: JobText::default(),
            nodes: &[],
        }
    }

    #[test]
    fn a_shape_outlasts_a_load_unless_part_of_it_cannot_be_read() {
        let known = KnownModels::new(&ResourceTable::default(), true);
        let load = |earlier: Option<&Jobs>| {
            let mut problems = ParseErrors::default();
            let mut builder = JobsBuilder::new(0, &mut problems).following(earlier, &known);
            for tres in ["cpu=2,mem=1G,node=1", "cpu=many"] {
                let shape = ShapeRecord {
                    tres: tres.as_bytes(),
                    ..ShapeRecord::default()
                };
                builder.push(JobRecord { shape, ..record() });
            }
            (builder.finish(OPTIONS), problems.0.len())
        };
        let (first, problems) = load(None);
        let (second, again) = load(Some(&first));
        assert!(Arc::ptr_eq(&first.shapes[0], &second.shapes[0]));
        assert_eq!((problems, again), (1, 1));
    }

    #[test]
    fn made_up_accounts_and_qos_are_bounded_and_checked_ones_are_not() {
        let names = Vec::from_iter((0..1500).map(|number| format!("name{number}")));
        let mut problems = ParseErrors::default();
        let mut builder = JobsBuilder::new(0, &mut problems);
        let made_up = names.iter().map(|name| (name, false));
        for (name, is_checked) in made_up.chain([(&names[1499], true)]) {
            builder.push(JobRecord {
                job: Job {
                    ran: is_checked,
                    assoc_id: is_checked.into(),
                    ..fixtures::job(1)
                },
                account: name.as_bytes(),
                qos: name.as_bytes(),
                ..record()
            });
        }
        let jobs = builder.finish(OPTIONS);
        for names in [jobs.accounts, jobs.qos] {
            assert_eq!(names[999..], ["name999", text::OTHER, "name1499"]);
        }
    }
}
