//! How many one-node jobs of each size a newcomer could start now, one after another.

use std::collections::{BTreeMap, BTreeSet};

use crate::analysis::fit::{
    Ask, Backfill, Cluster, ClusterPartition, Entry, Footprint, Kind, Who, Window,
};
use crate::analysis::limits::{NewcomerJob, NewcomerLimits};
use crate::analysis::view::{Derived, View};
use crate::model::partition::Partition;
use crate::model::resource::{self, Amounts, Resource};

pub struct Startable {
    /// Beside [`View::partitions`]. Empty where the answer is not known.
    pub partitions: Vec<Vec<StartableJobs>>,
}

#[derive(Clone, Debug)]
pub struct StartableJobs {
    pub resource: Resource,
    pub size: u64,
    pub jobs: u64,
}

impl Derived for Startable {
    fn derive(view: &View<'_>) -> Option<Self> {
        view.jobs().and(view.reservations())?;
        let cluster = view.derived::<Cluster>()?;
        let backfill = view.derived::<Backfill>()?;
        let mut partitions: Vec<Vec<StartableJobs>> = Vec::new();
        for (index, (fit, partition)) in cluster
            .partitions
            .iter()
            .zip(view.partitions()?)
            .enumerate()
        {
            let rows = match fit.same_as < index {
                true => partitions[fit.same_as].clone(),
                false => Trial::new(view, &cluster, fit, partition, &backfill)
                    .map_or_else(Vec::new, |trial| trial.rows()),
            };
            partitions.push(rows);
        }
        Some(Self { partitions })
    }
}

/// A newcomer in one partition.
struct Trial<'a> {
    cluster: &'a Cluster,
    partition: &'a ClusterPartition,
    window: Window,
    limits: Option<NewcomerLimits>,
    /// The ranks of the nodes that could take a job. Under limits, the first that Slurm fills is first.
    open: Vec<usize>,
}

impl<'a> Trial<'a> {
    fn new(
        view: &View<'_>,
        cluster: &'a Cluster,
        fit: &'a ClusterPartition,
        partition: &Partition,
        backfill: &Backfill,
    ) -> Option<Self> {
        let limits = NewcomerLimits::of(view, &partition.qos);
        let has_unread_limits =
            limits.is_none() && view.config()?.enforces_limits && !partition.qos.is_empty();
        if fit.hides_nodes || has_unread_limits {
            return None;
        }
        let rules = &fit.rules;
        let seconds = rules.seconds(rules.default_minutes);
        let window = cluster
            .calendar
            .window(cluster, cluster.calendar.horizon(seconds), None);
        let mut open = &fit.members & &cluster.accepting;
        open.difference_with(&window.closed);
        backfill
            .kept_from(rules, seconds)
            .for_each(|rank| open.remove(rank));
        if rules.entry != Entry::Open || rules.min_nodes > 1 {
            open.clear();
        }
        let has_room =
            |&rank: &usize| cluster.nodes[rank].load.most_cpus(cluster.kind_of(rank)) > 0;
        let mut open: Vec<usize> = open.ones().filter(has_room).collect();
        let limits = limits.filter(|limits| !limits.is_empty());
        if let Some(limits) = &limits {
            open.sort_by_cached_key(|&rank| {
                let node = &cluster.nodes[rank];
                (node.weight, !limits.has_counted(node.index), node.index)
            });
        }
        Some(Self {
            cluster,
            partition: fit,
            window,
            limits,
            open,
        })
    }

    fn rows(&self) -> Vec<StartableJobs> {
        let mut rows = Vec::new();
        for (resource, most) in self.most_on_one_node() {
            let powers = (0..u64::BITS)
                .map(|power| 1 << power)
                .take_while(|&size| size < most);
            for size in powers.chain([most]) {
                let ask = if resource == Resource::CPU {
                    Ask::for_cpus(size)
                } else if resource == Resource::NODE {
                    Ask {
                        whole_node: true,
                        ..Ask::for_cpus(1)
                    }
                } else {
                    Ask {
                        gres: vec![(&resource, size)],
                        ..Ask::for_cpus(1)
                    }
                };
                let jobs = self.count(ask);
                rows.push(StartableJobs {
                    resource: resource.clone(),
                    size,
                    jobs,
                });
            }
        }
        rows
    }

    fn most_on_one_node(&self) -> BTreeMap<Resource, u64> {
        let mut most = BTreeMap::from([(Resource::CPU, 1), (Resource::NODE, 1)]);
        let mut raise = |resource: Resource, amount: u64| {
            let most = most.entry(resource).or_default();
            *most = amount.max(*most);
        };
        for kind in self.cluster.kinds.iter().filter(|kind| self.has(kind)) {
            raise(Resource::CPU, kind.cpus);
            let models = kind.gres[kind.gpu_places()]
                .iter()
                .flat_map(|gres| [&*gres.resource.model, ""]);
            for gpu in models
                .collect::<BTreeSet<_>>()
                .into_iter()
                .map(|model| Resource::gres("gpu", model))
            {
                let count = kind.count(kind.places(&gpu));
                raise(gpu, count);
            }
        }
        most
    }

    fn has(&self, kind: &Kind) -> bool {
        (self.partition.members).contains_any_in_range(kind.ranks.clone())
    }

    fn count(&self, ask: Ask<'_>) -> u64 {
        let (cluster, rules) = (self.cluster, &self.partition.rules);
        let Some(ask) = rules.with_defaults(ask, self.partition.nominal_node) else {
            return 0;
        };
        let on_kind = |kind: &Kind| {
            let footprint = self
                .has(kind)
                .then(|| Footprint::new(&ask, kind, rules))??;
            let job = (self.limits.as_ref())
                .map(|limits| self.as_charged(limits, &ask, &footprint, kind));
            Some((footprint, job))
        };
        let by_kind: Vec<_> = cluster.kinds.iter().map(on_kind).collect();
        let rooms = self.open.iter().filter_map(|&rank| {
            let (node, reserved) = (&cluster.nodes[rank], self.window.reserved_cpus(rank));
            let (footprint, job) = by_kind[node.kind].as_ref()?;
            let kind = &cluster.kinds[node.kind];
            let times = (node.load).times(footprint, kind, rules, Who::Newcomer, reserved);
            (times > 0).then_some((rank, footprint, job.as_ref(), times))
        });
        let Some(limits) = &self.limits else {
            return rooms.map(|(.., times)| times).sum();
        };
        // Slurm uses the idle CPUs of every node before it gives any CPU to a second job.
        let (mut on_idle_cpus, mut on_shared_cpus) = (Vec::new(), Vec::new());
        for (rank, footprint, job, times) in rooms {
            let (node, reserved) = (&cluster.nodes[rank], self.window.reserved_cpus(rank));
            let kind = &cluster.kinds[node.kind];
            let idle = (node
                .load
                .times_on_idle_cpus(footprint, kind, rules, reserved))
            .min(times);
            for (rooms, times) in [
                (&mut on_idle_cpus, idle),
                (&mut on_shared_cpus, times - idle),
            ] {
                rooms.extend(
                    job.filter(|_| times > 0)
                        .map(|job| (node.index, job, times)),
                );
            }
        }
        limits.admitted(on_idle_cpus.into_iter().chain(on_shared_cpus))
    }

    fn as_charged(
        &self,
        limits: &NewcomerLimits,
        ask: &Ask<'_>,
        footprint: &Footprint,
        kind: &Kind,
    ) -> NewcomerJob {
        let rules = &self.partition.rules;
        let memory = self.cluster.nodes[kind.ranks.start].load.memory;
        let mut charged = Amounts::from([
            (Resource::CPU, footprint.cpus_charged),
            (Resource::MEMORY, footprint.memory.unwrap_or(memory)),
            (Resource::NODE, 1),
        ]);
        match footprint.whole_node {
            true => kind
                .gres
                .iter()
                .for_each(|gres| resource::add(&mut charged, &gres.resource, gres.count)),
            false => ask
                .gres
                .iter()
                .for_each(|(resource, count)| resource::add(&mut charged, resource, *count)),
        }
        // Memory that is not consumable must fit a limit, but is not counted against it afterwards.
        let job = limits.job(&charged, rules.default_minutes);
        if !rules.memory_is_consumable && limits.admits_one(&job) {
            charged.remove(&Resource::MEMORY);
            return limits.job(&charged, rules.default_minutes);
        }
        job
    }
}
