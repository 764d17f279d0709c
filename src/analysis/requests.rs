//! The jobs that wait for nodes, grouped so that each distinct request is worked out once.

use std::cmp::Reverse;
use std::sync::Arc;

use foldhash::HashMap;

use crate::analysis::fit::{
    Cluster, Footprint, Rooms, Route, Router, Search, Sizing, Split, Who, Window,
};
use crate::analysis::view::{Derived, View};
use crate::model::job::Job;
use crate::model::job::table::Jobs;

pub struct Requests {
    pub cluster: Arc<Cluster>,
    pub all: Vec<Request>,
    /// Beside [`Jobs::all`].
    of_job: Vec<Option<u32>>,
}

pub struct Request {
    /// The first job that makes it, as an index into [`Jobs::all`].
    pub job: usize,
    /// Those in partitions that start jobs, the highest tier first. Empty if it could not be read.
    pub routes: Vec<Route>,
    /// Whether it has partitions, and none of them starts jobs.
    pub is_shut_out: bool,
    /// Whether its partitions keep its user, account or QOS out.
    pub is_refused: bool,
    /// Whether any of its partitions starts no jobs.
    pub has_closed_partition: bool,
    pub tier: u16,
}

/// How a job would lie on the least nodes that serve it.
pub struct Layout<'a> {
    pub route: &'a Route,
    pub sizing: Sizing<'a>,
    /// Beside the route's parts.
    pub parts: Vec<PartLayout<'a>>,
}

pub struct PartLayout<'a> {
    pub kind: usize,
    pub split: Split<'a>,
    pub footprint: Footprint,
}

impl Derived for Requests {
    fn derive(view: &View<'_>) -> Option<Self> {
        let (jobs, cluster) = (view.jobs()?, view.derived::<Cluster>()?);
        let mut router = Router::new(view, &cluster)?;
        let time_matters = cluster.calendar.has_future();
        let qos_matters = (view.config()?.preemption).is_some_and(|preemption| preemption.by_qos);
        let (mut all, mut known) = (Vec::new(), HashMap::default());
        let (mut shapes, mut first_alike) = (HashMap::default(), vec![None; jobs.shapes.len()]);
        let request_of = |(index, job): (usize, &Job)| {
            if !(jobs.waits_for_nodes(job)
                || router.choice.may_run_elsewhere(job)
                || router.choice.may_run_on_smaller_nodes(job))
            {
                return None;
            }
            let minutes = job.time_limit.filter(|_| time_matters);
            // A partial load can leave one shape in the table several times.
            let shape = *first_alike[job.links.shape as usize]
                .get_or_insert_with(|| *shapes.entry(jobs.shape(job)).or_insert(job.links.shape));
            let key = (
                shape,
                job.links.partitions,
                router.choice.partitions(job),
                router.choice.is_refused(job),
                job.sharing,
                minutes,
                qos_matters.then_some(job.links.qos),
            );
            Some(*known.entry(key).or_insert_with(|| {
                all.push(Request::new(index, job, &mut router, &cluster));
                all.len() as u32 - 1
            }))
        };
        let of_job = jobs.all.iter().enumerate().map(request_of).collect();
        Some(Self {
            cluster,
            all,
            of_job,
        })
    }
}

impl Requests {
    /// An index into [`Self::all`].
    pub fn of(&self, job: usize) -> Option<usize> {
        self.of_job[job].map(|request| request as usize)
    }

    /// Each route of a request, with the job's sizes in that partition.
    pub fn sized<'a>(
        &'a self,
        request: &'a Request,
        jobs: &'a Jobs,
    ) -> impl Iterator<Item = (&'a Route, Sizing<'a>)> + Clone {
        let job = &jobs.all[request.job];
        (request.routes.iter())
            .filter_map(move |route| Some((route, route.sizing(&self.cluster, jobs, job)?)))
    }

    /// Today's free room, indexed for these requests.
    pub fn rooms<'a>(&'a self, jobs: &Jobs) -> Rooms<'a> {
        let first_routes = self
            .all
            .iter()
            .filter_map(|request| self.sized(request, jobs).next());
        Rooms::new(
            &self.cluster,
            first_routes.map(|(_, sizing)| (sizing.least(), sizing.rules)),
        )
    }

    /// `None` if no node would serve it. A route that new nodes can serve comes before any other.
    pub fn layout<'a>(
        &'a self,
        request: &'a Request,
        jobs: &'a Jobs,
        only_in: Option<usize>,
    ) -> Option<Layout<'a>> {
        let layouts = self
            .sized(request, jobs)
            .filter(|(route, _)| only_in.is_none_or(|only| only == route.partition))
            .filter_map(|(route, sizing)| Layout::new(route, sizing));
        layouts.min_by_key(|layout| (!layout.route.takes_new_nodes, layout.parts[0].kind))
    }
}

impl Request {
    pub fn takes_new_nodes(&self) -> bool {
        self.routes.iter().any(|route| route.takes_new_nodes)
    }

    fn new(index: usize, job: &Job, router: &mut Router<'_>, cluster: &Cluster) -> Self {
        let mut routes = router.routes(job);
        let has_partitions = !routes.is_empty();
        routes.retain(|route| cluster.partitions[route.partition].rules.schedules);
        routes.sort_by_key(|route| Reverse(cluster.partitions[route.partition].rules.tier));
        Self {
            job: index,
            is_shut_out: has_partitions && routes.is_empty(),
            is_refused: router.choice.is_refused(job),
            has_closed_partition: router.choice.has_closed_partition(job),
            routes,
            tier: router.choice.tier(job),
        }
    }
}

impl<'a> Layout<'a> {
    /// Whether one such job could start in today's room.
    pub fn has_room(&self, rooms: &mut Rooms<'_>, window: &Window, who: Who) -> bool {
        self.searches(window, who, 1).all(|(search, pieces)| {
            rooms.count(&search, &rooms.candidates(&search), pieces) == pieces
        })
    }

    /// For each part, where its pieces may go today and how many one job has.
    pub fn searches<'b>(
        &'b self,
        window: &'b Window,
        who: Who,
        jobs: u64,
    ) -> impl Iterator<Item = (Search<'b>, u64)> {
        self.route
            .parts
            .iter()
            .zip(&self.parts)
            .map(move |(part, PartLayout { split, .. })| {
                let most_per_node = split.most_per_node.saturating_mul(jobs);
                (
                    Search {
                        piece: &split.piece,
                        rules: self.sizing.rules,
                        among: &part.nodes,
                        window,
                        who,
                        most_per_node,
                        idle_cpus_only: false,
                    },
                    split.pieces,
                )
            })
    }

    pub fn new(route: &'a Route, sizing: Sizing<'a>) -> Option<Self> {
        let least = sizing.least();
        let parts = route.parts.iter().map(|part| {
            sizing
                .cluster
                .hosts(sizing.rules, &least, &part.models)
                .find_map(|hosts| {
                    let (split, footprint) = sizing.split(part, hosts.kind, &part.models)?;
                    Some(PartLayout {
                        kind: hosts.kind,
                        split,
                        footprint,
                    })
                })
        });
        Some(Self {
            route,
            sizing,
            parts: parts.collect::<Option<_>>()?,
        })
    }
}
