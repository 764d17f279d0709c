//! How a waiting job is divided among nodes.

use std::cmp::Reverse;

use super::footprint::{Ask, Footprint};
use super::partition::PartitionRules;
use super::routes::Part;
use super::{Cluster, Hosts, NodeSet};
use crate::model::job::Sharing;
use crate::model::job::shape::{Memory, Needs};
use crate::model::resource::ResourceTable;

/// A job in one of its partitions.
#[derive(Clone, Copy)]
pub struct Sizing<'a> {
    pub cluster: &'a Cluster,
    pub rules: &'a PartitionRules,
    pub needs: &'a Needs,
    pub resources: &'a ResourceTable,
    pub sharing: Sharing,
    pub has_several_partitions: bool,
}

/// A job as equal pieces.
#[derive(Clone, Debug)]
pub struct Split<'a> {
    pub piece: Ask<'a>,
    pub pieces: u64,
    /// How many of them may be on one node.
    pub most_per_node: u64,
}

impl<'a> Sizing<'a> {
    fn min_nodes(&self) -> u64 {
        self.needs.nodes.max(self.rules.min_nodes)
    }

    pub fn max_nodes(&self) -> u64 {
        self.needs
            .max_nodes
            .min(self.rules.max_nodes)
            .max(self.min_nodes())
    }

    /// The nodes that it needs from `part`, before their size is known.
    pub fn nodes_from(&self, part: &Part) -> u64 {
        part.count.unwrap_or_else(|| self.min_nodes())
    }

    /// The least that any of its nodes must offer.
    pub fn least(&self) -> Ask<'a> {
        match self.max_nodes() {
            1 => self.even(1),
            _ => self.ask(self.needs.least_tasks_per_node(), |_| 1),
        }
    }

    /// The largest piece when it is spread evenly over `nodes`.
    pub fn even(&self, nodes: u64) -> Ask<'a> {
        self.ask(self.needs.tasks.div_ceil(nodes), |per_job| {
            per_job.div_ceil(nodes)
        })
    }

    /// Whether the nodes in `among` could run their `part` of it if they were empty.
    pub fn could_run(&self, part: &Part, among: &NodeSet) -> bool {
        self.fewest_nodes(part, among, |hosts| {
            among.count_ones(hosts.ranks.clone()) as u64
        })
        .is_some()
    }

    /// The fewest nodes on which `part` could run, if there were any number like those in `among`.
    pub fn fewest_nodes_like(&self, part: &Part, among: &NodeSet) -> Option<u64> {
        self.fewest_nodes(part, among, |_| u64::from(u32::MAX))
    }

    /// How `part` would lie on copies of the best node of `kind`, with the footprint of a piece.
    pub fn split(
        &self,
        part: &Part,
        kind: usize,
        among: &NodeSet,
    ) -> Option<(Split<'a>, Footprint)> {
        let fitted = |split: Split<'a>| {
            let footprint = self.footprint(&split.piece, kind, among)?;
            Some((split, footprint))
        };
        let one_on_each = |piece, pieces| Split {
            piece,
            pieces,
            most_per_node: 1,
        };
        if let Some(count) = part.count {
            return fitted(one_on_each(self.even(self.min_nodes()), count));
        }
        if let Some(loose) = self.by_the_task(kind).and_then(fitted) {
            return Some(loose);
        }
        let too_few = |nodes| self.footprint(&self.even(nodes), kind, among).is_none();
        let nodes = match self.is_divisible() && too_few(self.min_nodes()) {
            true => last_where(self.min_nodes(), self.max_nodes(), too_few) + 1,
            false => self.min_nodes(),
        };
        fitted(one_on_each(self.even(nodes), nodes)).filter(|_| nodes <= self.max_nodes())
    }

    /// Whether some of its nodes must take more than [`Self::least`].
    pub fn is_divisible(&self) -> bool {
        let needs = self.needs;
        self.max_nodes() > 1
            && (needs.tasks
                > self
                    .min_nodes()
                    .saturating_mul(needs.least_tasks_per_node())
                || needs
                    .gres
                    .iter()
                    .any(|gres| gres.per_job > self.min_nodes()))
    }

    /// A job that asks for nothing by the node, such as `-n20`, fills whatever cores are free.
    fn by_the_task(&self, kind: usize) -> Option<Split<'a>> {
        let (needs, least) = (self.needs, self.least());
        let is_loose = self.is_divisible()
            && self.max_nodes() >= needs.tasks
            && needs.tasks_per_node == 0
            && needs.cpus_per_node <= needs.cpus_per_task
            && needs
                .gres
                .iter()
                .all(|gres| gres.per_node == 0 && gres.per_job == 0)
            && (least.memory_goes_by_gpu
                || matches!(least.memory, Memory::PerCpu(_))
                || !self.rules.memory_is_consumable)
            && !(least.whole_node || self.rules.gives_whole_nodes());
        if !is_loose {
            return None;
        }
        // A piece has as many tasks as get the CPUs that one task would block.
        let one = Footprint::new(&least, &self.cluster.kinds[kind], self.rules)?;
        let blocks_no_more = |tasks| {
            let more = Footprint::new(
                &self.ask(tasks, |_| 0),
                &self.cluster.kinds[kind],
                self.rules,
            );
            more.is_some_and(|more| more.cpus == one.cpus)
        };
        let tasks = last_where(1, needs.tasks.min(one.cpus), blocks_no_more);
        let pieces = needs.tasks.div_ceil(tasks).max(self.min_nodes());
        Some(Split {
            piece: self.ask(tasks, |_| 0),
            pieces,
            most_per_node: pieces - self.min_nodes() + 1,
        })
    }

    fn fewest_nodes(
        &self,
        part: &Part,
        among: &NodeSet,
        count: impl Fn(&Hosts) -> u64,
    ) -> Option<u64> {
        let (least, wanted) = (self.least(), self.nodes_from(part));
        let mut hosts = self.cluster.hosts(self.rules, &least, among);
        if part.count.is_some() || !self.is_divisible() {
            let mut found = 0;
            return hosts
                .any(|hosts| {
                    found += count(&hosts);
                    found >= wanted
                })
                .then_some(wanted);
        }
        let hosts: Vec<(usize, u64)> = hosts.map(|hosts| (hosts.kind, count(&hosts))).collect();
        let to_hold = |total: u64, each: &dyn Fn(usize) -> u64| {
            fewest_to_hold(
                total,
                hosts
                    .iter()
                    .map(|&(kind, count)| (each(kind), count))
                    .collect(),
            )
        };
        let mut nodes =
            to_hold(self.needs.tasks, &|kind| self.most_tasks(kind, among))?.max(wanted);
        for gres in self.needs.gres.iter().filter(|gres| gres.per_job > 0) {
            let on_node = |kind: usize| {
                let kind = &self.cluster.kinds[kind];
                kind.count(kind.places(&self.resources[gres.id]))
            };
            nodes = nodes.max(to_hold(gres.per_job, &on_node)?);
        }
        let available: u64 = hosts.iter().map(|(_, count)| count).sum();
        (nodes <= self.max_nodes().min(available)).then_some(nodes)
    }

    fn most_tasks(&self, kind: usize, among: &NodeSet) -> u64 {
        let most = match self.needs.tasks_per_node {
            0 => self.needs.tasks,
            tasks => tasks,
        };
        last_where(1, most, |tasks| {
            self.footprint(&self.ask(tasks, |_| 1), kind, among)
                .is_some()
        })
    }

    fn footprint(&self, ask: &Ask<'_>, kind: usize, among: &NodeSet) -> Option<Footprint> {
        let kind = &self.cluster.kinds[kind];
        let footprint = Footprint::new(ask, kind, self.rules)?;
        let ranks = self.cluster.with_memory(kind, footprint.memory_needed);
        let within_limit = self.needs.tasks_per_node == 0 || ask.tasks <= self.needs.tasks_per_node;
        (within_limit && among.contains_any_in_range(ranks)).then_some(footprint)
    }

    /// A record shows the setting of the partition that was tried last as if it were the job's.
    fn may_show_exclusive_user(&self) -> bool {
        let mut partitions = self.cluster.partitions.iter();
        self.rules.exclusive_user
            || (self.has_several_partitions && partitions.any(|other| other.rules.exclusive_user))
    }

    /// `of_job` gives the node's part of a GRES that is asked for by the job.
    fn ask(&self, tasks: u64, of_job: impl Fn(u64) -> u64) -> Ask<'a> {
        let needs = self.needs;
        let gres = needs.gres_on(1, tasks, |per_job| of_job(per_job).min(per_job));
        let mut ask = Ask {
            tasks,
            cpus: 0,
            cpus_beyond_tasks: 0,
            cpus_per_gpu: needs.cpus_per_gpu,
            memory: needs.memory,
            memory_per_gpu: needs.memory_per_gpu,
            memory_goes_by_gpu: needs.memory_goes_by_gpu,
            gres: gres
                .into_iter()
                .map(|(id, count)| (&self.resources[id], count))
                .collect(),
            threads_per_core: needs.threads_per_core,
            tasks_per_core: needs.tasks_per_core,
            sockets: needs.sockets,
            tmp_disk: needs.tmp_disk,
            whole_node: matches!(self.sharing, Sharing::Exclusive | Sharing::Topology),
            oversubscribe: self.sharing == Sharing::Oversubscribe,
            exclusive_user: self.sharing == Sharing::User,
            exclusive_label: self.sharing == Sharing::Mcs,
            asks_to_keep_node: self.sharing == Sharing::Mcs
                || (self.sharing == Sharing::User && !self.may_show_exclusive_user()),
        };
        ask.cpus = needs.cpus_on(1, tasks, ask.gpus());
        if self.has_several_partitions {
            self.rules.adapt(&mut ask, needs, &self.cluster.partitions);
        } else {
            let of_tasks = needs.cpus_on(0, tasks, ask.gpus());
            ask.cpus_beyond_tasks = self.rules.cpus_beyond_tasks(ask.cpus, of_tasks);
        }
        ask
    }
}

/// The last number from `first` to `last` that passes a test which `first` is taken to pass.
fn last_where(mut first: u64, mut last: u64, test: impl Fn(u64) -> bool) -> u64 {
    while first < last {
        let middle = last - (last - first) / 2;
        if test(middle) {
            first = middle;
        } else {
            last = middle - 1;
        }
    }
    first
}

/// How many nodes hold `total`, given what each sort of node holds and how many there are of it.
fn fewest_to_hold(mut total: u64, mut sorts: Vec<(u64, u64)>) -> Option<u64> {
    sorts.sort_unstable_by_key(|&(each, _)| Reverse(each));
    let mut nodes = 0;
    for (each, count) in sorts.into_iter().filter(|&(each, _)| each > 0) {
        let taken = total.div_ceil(each).min(count);
        nodes += taken;
        total = total.saturating_sub(taken.saturating_mul(each));
    }
    (total == 0).then_some(nodes)
}
