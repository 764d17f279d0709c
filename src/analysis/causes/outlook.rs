//! Whether a request waits for busy nodes, for broken ones, or for maintenance to pass.

use crate::analysis::fit::{Calendar, NodeSet, Rooms, Route, Sizing, Who, Window};
use crate::analysis::requests::{Layout, Request, Requests};
use crate::model::job::reason::Cause;
use crate::model::job::table::Jobs;

pub struct Outlooks<'a> {
    requests: &'a Requests,
    jobs: &'a Jobs,
    /// Beside [`Requests::all`], once worked out.
    causes: Vec<Option<Option<Cause>>>,
    /// Made only when maintenance lies ahead.
    rooms: Option<Rooms<'a>>,
    /// The requests for which the nodes that await maintenance have no more room.
    has_filled_up: Vec<bool>,
    /// The nodes that have not failed and are not in maintenance now.
    working: NodeSet,
    everything: NodeSet,
}

impl<'a> Outlooks<'a> {
    pub fn new(requests: &'a Requests, jobs: &'a Jobs) -> Self {
        let cluster = &*requests.cluster;
        let now = cluster
            .calendar
            .window(cluster, cluster.calendar.horizon(Calendar::NOW), None);
        let mut working = cluster.healthy.clone();
        working.difference_with(&now.maintenance);
        Self {
            requests,
            jobs,
            causes: vec![None; requests.all.len()],
            rooms: None,
            has_filled_up: vec![false; requests.all.len()],
            working,
            everything: cluster.set(0..cluster.nodes.len()),
        }
    }

    /// `None` where we know no better than Slurm.
    pub fn cause(&mut self, request: usize) -> Option<Cause> {
        if self.causes[request].is_none() {
            self.causes[request] = Some(self.work_out(&self.requests.all[request]));
        }
        self.causes[request].flatten()
    }

    /// Where maintenance lies ahead of only some of a job's nodes, it is the cause for as many
    /// `tasks` as those nodes have room for. The others would wait without it.
    pub fn held_by_maintenance(&mut self, index: usize, tasks: u32) -> u32 {
        let requests = self.requests;
        let mut held = 0;
        for (route, sizing) in requests.sized(&requests.all[index], self.jobs) {
            if self.has_filled_up[index] || !self.meets_maintenance(route) {
                continue;
            }
            // Those that could start as things are will do so in a moment.
            if !self.has_room(route, sizing, &route.window) {
                held += self.fill(route, sizing, tasks - held);
            }
        }
        self.has_filled_up[index] = held < tasks;
        held
    }

    fn work_out(&mut self, request: &'a Request) -> Option<Cause> {
        if request.is_refused {
            return Some(Cause::Invalid);
        }
        if request.is_shut_out {
            return Some(Cause::Partition);
        }
        let causes = self
            .requests
            .sized(request, self.jobs)
            .map(|(route, sizing)| self.on_route(route, sizing));
        // The route on which it has the best chance decides.
        let best = causes.flatten().min_by_key(|&cause| {
            (
                cause != Cause::Capacity,
                cause != Cause::Maintenance,
                cause != Cause::Nodes,
            )
        });
        match best {
            Some(Cause::Invalid) if request.has_closed_partition => Some(Cause::Partition),
            best => best,
        }
    }

    fn on_route(&mut self, route: &'a Route, sizing: Sizing<'a>) -> Option<Cause> {
        let cluster = sizing.cluster;
        if !route.could_run(&sizing, &cluster.healthy) {
            let is_known = !cluster.partitions[route.partition].hides_nodes;
            if is_known && route.could_run(&sizing, &self.everything) {
                return Some(Cause::Nodes);
            }
            // Slurm takes a job if one partition has the nodes for it, though only another admits
            // it, and without looking at all that a whole node brings. It refuses every other job
            // that no node could run.
            let is_whole = sizing.least().whole_node || sizing.rules.gives_whole_nodes();
            let slips_through = sizing.has_several_partitions || is_whole;
            return (is_known && slips_through).then_some(Cause::Invalid);
        }
        if !self.meets_maintenance(route) {
            return Some(Cause::Capacity);
        }
        let mut spared = cluster.healthy.clone();
        spared.difference_with(&route.window.maintenance);
        let waits_it_out = !route.could_run(&sizing, &spared)
            && (route.window.closes_new_nodes(sizing.rules)
                || !route.could_run(&sizing, &self.working)
                || self.has_room(route, sizing, &route.window.before_maintenance()));
        Some(if waits_it_out {
            Cause::Maintenance
        } else {
            Cause::Capacity
        })
    }

    fn meets_maintenance(&self, route: &Route) -> bool {
        route
            .parts
            .iter()
            .any(|part| !part.nodes.is_disjoint(&route.window.maintenance))
    }

    fn has_room(&mut self, route: &'a Route, sizing: Sizing<'a>, window: &Window) -> bool {
        let rooms = self
            .rooms
            .get_or_insert_with(|| self.requests.rooms(self.jobs));
        Layout::new(route, sizing).is_some_and(|layout| layout.has_room(rooms, window, Who::Anyone))
    }

    /// Starts up to `tasks` as if there were no maintenance ahead.
    fn fill(&mut self, route: &'a Route, sizing: Sizing<'a>, tasks: u32) -> u32 {
        let window = route.window.before_maintenance();
        if tasks == 0 || !self.has_room(route, sizing, &window) {
            return 0;
        }
        let (Some(layout), Some(rooms)) = (Layout::new(route, sizing), &mut self.rooms) else {
            return 0;
        };
        let started =
            layout
                .searches(&window, Who::Anyone, tasks.into())
                .map(|(search, pieces)| {
                    let mut candidates = rooms.candidates(&search);
                    rooms.take(
                        &search,
                        &mut candidates,
                        pieces.saturating_mul(tasks.into()),
                        None,
                    ) / pieces
                });
        started.min().unwrap_or(0) as u32
    }
}
