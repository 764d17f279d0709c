//! Every start that backfill has planned. It plans a job once in each of its partitions, and an
//! array task by task, but a record shows only one of those plans.

use std::cell::OnceCell;
use std::cmp::Reverse;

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
        let (by_name, mut unshown) = (ranks_by_name(cluster, self.nodes), Vec::new());
        for &index in planned {
            let job = &jobs.all[index];
            let hosts = hostlist::expand(jobs.text(job).planned_hosts).unwrap_or_default();
            let rank = |host: &String| by_name.get(host.as_str()).copied();
            let ranks: Vec<usize> = hosts.iter().filter_map(rank).collect();
            let mut partitions = router.choice.planned_in(job);
            partitions.retain(|at| cluster.partitions[*at].rules.schedules);
            partitions.sort_by_key(|&at| Reverse(cluster.partitions[at].rules.tier));
            // The record shows the earliest plan, and the first partition has the first choice.
            let has_them = |&at: &usize| {
                (ranks.iter()).all(|&rank| cluster.partitions[at].members.contains(rank))
            };
            let Some(shown) = partitions.iter().position(has_them) else {
                continue;
            };
            // A plan that lay too far ahead has no time, though the tasks before it may have one.
            let timed = ranks.iter().filter(|_| job.times.start > 0);
            let mut starts: Vec<_> = timed.map(|&rank| (job.times.start, rank)).collect();
            if job.tasks > 1 {
                starts.extend((self.endings()).earlier_tasks(
                    job,
                    &router.routes(job),
                    ranks.len(),
                ));
            }
            self.keep(index, partitions.remove(shown), starts);
            for partition in partitions.into_iter().filter(|_| !ranks.is_empty()) {
                let turn = queue_order(jobs, job, cluster.partitions[partition].rules.tier);
                unshown.push((turn, index, partition, ranks.len()));
            }
        }
        unshown.sort_by(|(a, ..), (b, ..)| a.cmp(b));
        for (_, index, partition, width) in unshown.into_iter().take(MOST_ESTIMATES) {
            let routes = router.routes_in(&jobs.all[index], &[partition]);
            let starts = routes
                .first()
                .and_then(|route| self.estimate(&jobs.all[index], route, width));
            self.keep(index, partition, starts.unwrap_or_default());
        }
        self.starts
    }

    /// The earliest start on a route that overlaps no other plan, with the rank of each node.
    fn estimate(&self, job: &Job, route: &Route, width: usize) -> Option<Vec<(i64, usize)>> {
        let mut openings = self.endings().openings(job, route, width);
        let seconds = self.seconds(job, route.partition);
        for (time, rank) in &mut openings {
            *time = self.now.max(job.times.start).max(*time);
            for &(from, until) in self.kept.get(rank).into_iter().flatten() {
                if from + RESOLUTION <= *time + seconds && *time < until {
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
        let starts = openings[..width].iter().map(|&(_, rank)| (start, rank));
        (start <= self.now + WINDOW).then(|| starts.collect())
    }

    fn keep(&mut self, job: usize, partition: usize, starts: Vec<(i64, usize)>) {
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
