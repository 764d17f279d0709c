//! Every start that backfill has planned. It plans a job once in each of its partitions, and an
//! array task by task, but a record shows only one of those plans.

use std::cell::OnceCell;

use foldhash::HashMap;

use super::endings::Endings;
use super::{PlannedStart, RESOLUTION};
use crate::analysis::fit::{Cluster, Route, Router, queue_order, ranks_by_name};
use crate::model::job::Job;
use crate::model::job::table::Jobs;
use crate::model::node::Nodes;
use crate::model::parse::hostlist;

/// The default of `bf_window`: backfill keeps no node for a start that is further off.
const WINDOW: i64 = 24 * 3600;
/// How many plans in further partitions are worked out. Each costs a look at all of its nodes.
const MOST_ESTIMATES: usize = 64;

pub struct Timetable<'a> {
    cluster: &'a Cluster,
    nodes: &'a Nodes,
    jobs: &'a Jobs,
    now: i64,
    endings: OnceCell<Endings<'a>>,
    /// By rank: from when until when the plans so far keep the node.
    kept: HashMap<usize, Vec<(i64, i64)>>,
    starts: Vec<PlannedStart>,
}

/// A planned job, with the plan that its record shows.
struct Planned {
    /// An index into [`Jobs::all`].
    index: usize,
    routes: Vec<Route>,
    ranks: Vec<usize>,
    /// Whether that plan has been put down to one of its partitions.
    is_entered: bool,
}

impl<'a> Timetable<'a> {
    pub fn new(cluster: &'a Cluster, nodes: &'a Nodes, jobs: &'a Jobs, now: i64) -> Self {
        Self {
            cluster,
            nodes,
            jobs,
            now,
            endings: OnceCell::new(),
            kept: HashMap::default(),
            starts: Vec::new(),
        }
    }

    /// `planned` are indexes into [`Jobs::all`].
    pub fn starts(mut self, planned: &[usize], router: &mut Router<'_>) -> Vec<PlannedStart> {
        let (cluster, jobs) = (self.cluster, self.jobs);
        let by_name = ranks_by_name(cluster, self.nodes);
        let (mut all, mut turns) = (Vec::new(), Vec::new());
        for &index in planned {
            let job = &jobs.all[index];
            let hosts = hostlist::expand(jobs.text(job).planned_hosts).unwrap_or_default();
            let mut routes = Vec::new();
            if job.tasks > 1 || jobs.partition_list(job).members.len() > 1 {
                routes = router.routes(job);
                routes.retain(|route| cluster.partitions[route.partition].rules.schedules);
            }
            let mut partitions = router.choice.partitions(job);
            partitions.retain(|at| cluster.partitions[*at].rules.schedules);
            turns.extend(partitions.into_iter().map(|partition| {
                let tier = cluster.partitions[partition].rules.tier;
                (queue_order(jobs, job, tier), all.len(), partition)
            }));
            let rank = |host: &String| by_name.get(host.as_str()).copied();
            all.push(Planned {
                index,
                routes,
                ranks: hosts.iter().filter_map(rank).collect(),
                is_entered: false,
            });
        }
        turns.sort_by(|(a, ..), (b, ..)| a.cmp(b));
        let mut estimates_left = MOST_ESTIMATES;
        for (_, at, partition) in turns {
            self.enter(&mut all[at], partition, &mut estimates_left);
        }
        self.starts
    }

    fn enter(&mut self, planned: &mut Planned, partition: usize, estimates_left: &mut usize) {
        let job = &self.jobs.all[planned.index];
        let mut routes = planned.routes.iter();
        let has_choice = routes.any(|route| route.partition != partition);
        if has_choice && *estimates_left > 0 && !planned.ranks.is_empty() {
            *estimates_left -= 1;
            let own = self.estimate(planned, partition);
            if planned.is_entered || !self.is_shown_in(planned, partition, own.as_ref()) {
                let (start, ranks) = own.unwrap_or_default();
                let start = start.max(job.times.start);
                if start <= self.now + WINDOW {
                    let starts = ranks.into_iter().map(|rank| (start, rank));
                    self.keep(planned.index, partition, starts);
                }
                return;
            }
        }
        if std::mem::replace(&mut planned.is_entered, true) {
            return;
        }
        // A plan that lay too far ahead has no time, though the tasks before it may have one.
        let shown = planned.ranks.iter().filter(|_| job.times.start > 0);
        let mut starts: Vec<_> = shown.map(|&rank| (job.times.start, rank)).collect();
        if job.tasks > 1 {
            let width = planned.ranks.len();
            starts.extend(self.endings().earlier_tasks(job, &planned.routes, width));
        }
        self.keep(planned.index, partition, starts);
    }

    /// The record shows the earliest plan, so it is this partition's unless another has the same
    /// nodes and would have room sooner.
    fn is_shown_in(&self, planned: &Planned, partition: usize, own: Option<&Estimate>) -> bool {
        let has_its_nodes = |at: usize| {
            let members = &self.cluster.partitions[at].members;
            planned.ranks.iter().all(|&rank| members.contains(rank))
        };
        let start = |estimate: Option<&Estimate>| estimate.map_or(i64::MAX, |(start, _)| *start);
        let is_sooner = |at: usize| start(self.estimate(planned, at).as_ref()) < start(own);
        let mut others = planned.routes.iter().map(|route| route.partition);
        has_its_nodes(partition)
            && !others.any(|at| at != partition && has_its_nodes(at) && is_sooner(at))
    }

    /// The earliest start in a partition, behind the plans so far.
    fn estimate(&self, planned: &Planned, partition: usize) -> Option<Estimate> {
        let (job, width) = (&self.jobs.all[planned.index], planned.ranks.len());
        let route = (planned.routes.iter()).find(|route| route.partition == partition)?;
        let mut openings = self.endings().openings(job, route, width);
        let seconds = self.seconds(job, partition);
        for (time, rank) in &mut openings {
            *time = self.now.max(*time);
            for &(from, until) in self.kept.get(rank).into_iter().flatten() {
                if from <= *time + seconds && *time < until {
                    *time = until;
                }
            }
        }
        if openings.len() < width {
            return None;
        }
        let (start, _) = *openings.select_nth_unstable(width - 1).1;
        openings.select_nth_unstable_by_key(width - 1, |&(time, rank)| {
            let node = &self.cluster.nodes[rank];
            (time > start + RESOLUTION, node.weight, node.index)
        });
        let ranks = openings[..width].iter().map(|&(_, rank)| rank);
        Some((start, ranks.collect()))
    }

    fn keep(
        &mut self,
        job: usize,
        partition: usize,
        starts: impl IntoIterator<Item = (i64, usize)>,
    ) {
        let seconds = self.seconds(&self.jobs.all[job], partition);
        for (start, rank) in starts {
            let start = start - start.rem_euclid(RESOLUTION);
            let kept = self.kept.entry(rank).or_default();
            let at = kept.partition_point(|&(from, _)| from < start);
            kept.insert(at, (start, start + seconds));
            self.starts.push(PlannedStart {
                job,
                rank,
                begins_in: start - self.now,
                tier: self.cluster.partitions[partition].rules.tier,
            });
        }
    }

    fn seconds(&self, job: &Job, partition: usize) -> i64 {
        self.cluster.partitions[partition].rules.seconds_of(job)
    }

    fn endings(&self) -> &Endings<'a> {
        (self.endings).get_or_init(|| Endings::new(self.cluster, self.nodes, self.jobs))
    }
}

/// When a job would start, and the ranks of its nodes.
type Estimate = (i64, Vec<usize>);
