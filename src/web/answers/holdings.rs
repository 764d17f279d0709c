//! What running jobs hold, and whose they are.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use fixedbitset::FixedBitSet;
use serde::Serialize;

use super::{Amount, account, job_list, present};
use crate::model::job::Job;
use crate::model::job::table::Jobs;
use crate::model::partition::Partition;
use crate::model::resource::{self, Amounts, Resource, ResourceId};
use crate::web::link::Link;
use crate::web::scene::Scene;

/// One user's jobs under one account in one partition.
#[derive(Debug, Serialize)]
pub struct Holder {
    pub user: Link,
    pub account: Option<Link>,
    pub partition: Link,
    pub holdings: Vec<Amount>,
}

/// A sum over jobs, in which a node counts once however many of them share it.
#[derive(Default)]
pub struct Holdings {
    amounts: Amounts,
    /// Places in Slurm's node table.
    nodes: FixedBitSet,
}

impl Holdings {
    pub fn of<'a>(jobs: &Jobs, members: impl Iterator<Item = &'a Job>) -> Self {
        let mut holdings = Self::default();
        members.for_each(|job| holdings.add(jobs, job, None));
        holdings
    }

    /// With `within`, only what is on those nodes. Slurm does not tell us how a job is spread, so
    /// one that has other nodes too counts by its share of nodes.
    fn add(&mut self, jobs: &Jobs, job: &Job, within: Option<&FixedBitSet>) {
        let (mut all, mut inside) = (0, 0);
        for place in places(jobs.nodes(job)).filter(|_| job.is_active()) {
            all += 1;
            if within.is_none_or(|nodes| nodes.contains(place)) {
                inside += 1;
                self.nodes.grow_and_insert(place);
            }
        }
        for (id, amount) in jobs.held(job).filter(|&(id, _)| id != ResourceId::NODE) {
            let resource = &jobs.resources[id];
            let amount = match within {
                None => amount,
                Some(_) if resource.is_license() => 0,
                Some(_) => amount.saturating_mul(inside) / u64::max(all, 1),
            };
            resource::add(&mut self.amounts, resource, amount);
        }
    }

    pub fn cpus(&self) -> u64 {
        self.amounts.get(&Resource::CPU).copied().unwrap_or(0)
    }

    pub fn amounts(mut self) -> Vec<Amount> {
        self.amounts
            .insert(Resource::NODE, self.nodes.count_ones(..) as u64);
        let held = self.amounts.iter().filter(|(_, amount)| **amount > 0);
        held.map(|(resource, &amount)| Amount::new(resource, amount))
            .collect()
    }
}

fn places(ranges: &[(usize, usize)]) -> impl Iterator<Item = usize> + '_ {
    ranges.iter().flat_map(|&(first, last)| first..=last)
}

/// The jobs that run on a partition's nodes, through whichever partition.
pub struct Occupancy<'a> {
    jobs: &'a Jobs,
    partition: &'a Partition,
    nodes: FixedBitSet,
}

impl<'a> Occupancy<'a> {
    pub fn new(jobs: &'a Jobs, partition: &'a Partition) -> Self {
        let nodes = places(&partition.nodes).collect();
        Self {
            jobs,
            partition,
            nodes,
        }
    }

    fn members(&self) -> impl Iterator<Item = &'a Job> + '_ {
        let is_here =
            |job: &Job| places(self.jobs.nodes(job)).any(|place| self.nodes.contains(place));
        (self.jobs.all.iter()).filter(move |job| job.is_active() && is_here(job))
    }

    /// The CPUs of jobs that came through other partitions.
    pub fn guests_cpus(&self) -> u64 {
        let mut holdings = Holdings::default();
        (self
            .members()
            .filter(|job| self.jobs.partition_list(job).text != self.partition.name))
        .for_each(|job| holdings.add(self.jobs, job, Some(&self.nodes)));
        holdings.cpus()
    }

    /// Those whom the reader may see, with the most CPUs first.
    pub fn holders(&self, scene: &Scene<'_>) -> Vec<Holder> {
        let jobs = self.jobs;
        let mut groups: BTreeMap<_, (&Job, Holdings)> = BTreeMap::new();
        for job in self.members().filter(|job| scene.may_see(jobs, job)) {
            let key = (job.links.user, job.links.account, job.links.partitions);
            let (_, holdings) = groups
                .entry(key)
                .or_insert_with(|| (job, Holdings::default()));
            holdings.add(jobs, job, Some(&self.nodes));
        }
        let mut groups = Vec::from_iter(groups.into_values());
        groups.sort_by_key(|(_, holdings)| Reverse(holdings.cpus()));
        let holder = |(job, holdings): (&Job, Holdings)| Holder {
            user: job_list::user(scene, jobs, job),
            account: present(&jobs.accounts[job.links.account as usize])
                .map(|name| account::link(scene, &name)),
            partition: Link::partition(&jobs.partition_list(job).text),
            holdings: holdings.amounts(),
        };
        groups.into_iter().map(holder).collect()
    }
}
