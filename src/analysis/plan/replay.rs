//! One pass of the scheduler over the demand, on today's nodes and those added so far.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::rc::Rc;

use foldhash::HashSet;
use smallvec::SmallVec;

use super::new_nodes::NewNodes;
use crate::analysis::causes::Wanted;
use crate::analysis::fit::{NodeSet, Preference, Rooms, Search, Sizing, Who};
use crate::analysis::requests::{Layout, PartLayout, Requests};
use crate::model::job::table::Jobs;

/// What stays the same from one pass to the next.
pub struct Queue<'a> {
    pub jobs: &'a Jobs,
    pub requests: &'a Requests,
    pub wanted: &'a [Wanted],
    pub rooms: Rooms<'a>,
    /// The requests that today's room seems to fit, although the scheduler has found otherwise.
    pub refused: HashSet<usize>,
}

#[derive(Default)]
pub struct Outcome {
    /// How many copies of each node, by its rank.
    pub copies: BTreeMap<usize, u64>,
    /// Those of them that have taken a job.
    pub in_use: BTreeMap<usize, u64>,
    /// The places in [`Queue::wanted`] of tasks that are no demand, but have taken or kept added nodes.
    pub intruders: HashSet<usize>,
    /// Whether room was passed over because finding it cost too much.
    pub was_cut_short: bool,
}

pub struct Replay<'a> {
    queue: &'a Queue<'a>,
    rooms: Rooms<'a>,
    new_nodes: NewNodes<'a>,
    /// The nodes of which the plan has copies.
    copied: NodeSet,
    /// Beside [`Requests::all`]: how often it is still to come, and its layout until then.
    layouts: Vec<(u32, Option<Rc<Layout<'a>>>)>,
}

/// A search among today's nodes, and one among those that may be copied.
type Way<'a> = (Option<Search<'a>>, Option<Search<'a>>);

/// One part of a job, and where its pieces may go.
struct Placing<'a> {
    /// In the order in which the scheduler tries them.
    routes: SmallVec<[Way<'a>; 2]>,
    /// The node to copy when they find no room, and the route by which they then get there.
    addition: Option<(usize, Search<'a>)>,
}

impl<'a> Replay<'a> {
    /// Starts with the nodes of `before`, and adds whatever more the demand and its intruders need.
    pub fn run(queue: &'a Queue<'a>, before: &Outcome) -> Outcome {
        let cluster = &*queue.requests.cluster;
        let mut replay = Self {
            queue,
            rooms: queue.rooms.clone(),
            new_nodes: NewNodes::new(cluster, &before.copies),
            copied: cluster.set(before.copies.keys().copied()),
            layouts: vec![(0, None); queue.requests.all.len()],
        };
        (queue.wanted.iter()).for_each(|wanted| replay.layouts[wanted.request].0 += 1);
        let mut intruders = before.intruders.clone();
        for (at, wanted) in queue.wanted.iter().enumerate() {
            let may_add = wanted.is_demand || intruders.contains(&at);
            let Some(layout) = replay.layout(wanted) else {
                continue;
            };
            let uses_before = replay.new_nodes.uses;
            let rest = replay.place_on_earlier_routes(&layout, wanted);
            for part in 0..layout.parts.len() {
                replay.place(&layout, part, &rest, may_add);
            }
            if !wanted.is_demand && replay.new_nodes.uses > uses_before {
                intruders.insert(at);
            }
        }
        Outcome {
            was_cut_short: !replay.rooms.spend(0),
            in_use: replay.new_nodes.in_use(),
            copies: replay.new_nodes.copies,
            intruders,
        }
    }

    fn layout(&mut self, wanted: &Wanted) -> Option<Rc<Layout<'a>>> {
        let Queue { jobs, requests, .. } = *self.queue;
        let (uses, kept) = &mut self.layouts[wanted.request];
        let new = || {
            let request = &requests.all[wanted.request];
            let layout = request
                .takes_new_nodes()
                .then(|| requests.layout(request, jobs, wanted.confined_to))??;
            layout.route.takes_new_nodes.then(|| Rc::new(layout))
        };
        *uses -= 1;
        if wanted.confined_to.is_some() {
            return new();
        }
        let layout = kept.take().or_else(new);
        *kept = layout.clone().filter(|_| *uses > 0);
        layout
    }

    /// A job of several nodes stays in one partition, which is the first that has room for all of
    /// it. Returns the tasks that are left for the partition in which nodes would be added.
    fn place_on_earlier_routes(&mut self, chosen: &Layout<'a>, wanted: &Wanted) -> Wanted {
        let Queue { jobs, requests, .. } = *self.queue;
        let (mut rest, who) = (*wanted, Who::User(wanted.uid));
        if wanted.confined_to.is_some() {
            return rest;
        }
        let is_gang =
            |layout: &Layout<'_>| matches!(&layout.parts[..], [part] if part.split.pieces > 1);
        let earlier = (requests.sized(&requests.all[wanted.request], jobs))
            .take_while(|(route, _)| is_gang(chosen) && !std::ptr::eq(*route, chosen.route))
            .filter_map(|(route, sizing)| Layout::new(route, sizing));
        for layout in earlier.filter(is_gang) {
            let Some((search, pieces)) = layout.searches(&layout.route.window, who, 1).next()
            else {
                continue;
            };
            let copies = Search {
                among: &layout.route.parts[0].models,
                ..search
            };
            let way = (Some(search), Some(copies));
            while rest.tasks > 0
                && self.rooms.spend(NewNodes::MOST_OPEN)
                && self.has_room(&way, pieces)
            {
                self.place(&layout, 0, &Wanted { tasks: 1, ..rest }, false);
                rest.tasks -= 1;
            }
        }
        rest
    }

    fn place(&mut self, layout: &Layout<'a>, at: usize, wanted: &Wanted, may_add: bool) {
        let Queue { jobs, requests, .. } = *self.queue;
        let (part, tasks) = (&layout.parts[at], wanted.tasks);
        let split = &part.split;
        let is_gang = split.pieces > 1 && split.most_per_node == 1;
        let most_per_node = if is_gang {
            1
        } else {
            split.most_per_node.saturating_mul(tasks)
        };
        // A job of one piece can go to any of its partitions, and a wider one stays in one.
        let may_roam = split.pieces == 1 && layout.parts.len() == 1 && wanted.confined_to.is_none();
        let trusts_rooms = !self.queue.refused.contains(&wanted.request);
        let routes = requests.sized(&requests.all[wanted.request], jobs);
        let routes = routes.filter(|(route, _)| may_roam || std::ptr::eq(*route, layout.route));
        let piece = |sizing: &Sizing<'a>| match sizing.rules.index == layout.sizing.rules.index {
            true => Cow::Borrowed(&split.piece),
            false => Cow::Owned(sizing.even(1)),
        };
        // A job that has found no room in one partition stands in its own way in the next, on all
        // the nodes that it is waiting for.
        let (cluster, mut awaited) = (&*requests.cluster, None::<NodeSet>);
        let mut routes = routes.peekable();
        let mut choices = SmallVec::<[_; 1]>::new();
        while let Some((route, sizing)) = routes.next() {
            let (nodes, piece) = (&route.parts[at], piece(&sizing));
            let among = [&*nodes.nodes, &*nodes.models].map(|nodes| {
                let mut nodes = Cow::Borrowed(nodes);
                awaited
                    .iter()
                    .for_each(|awaited| nodes.to_mut().difference_with(awaited));
                if wanted.confined_to.is_some() {
                    let least = &cluster.kinds[part.kind].ranks;
                    nodes.to_mut().remove_range(..least.start);
                    nodes.to_mut().remove_range(least.end..);
                }
                nodes
            });
            if routes
                .peek()
                .is_some_and(|(next, _)| next.partition != route.partition)
            {
                let hosts = cluster.hosts(sizing.rules, &piece, &nodes.models);
                let mut usable = cluster.set([]);
                hosts.for_each(|hosts| usable.insert_range(hosts.ranks));
                usable.intersect_with(&nodes.models);
                awaited.get_or_insert_default().union_with(&usable);
            }
            choices.push((route, sizing.rules, piece, among));
        }
        let mut placing = Placing {
            routes: SmallVec::new(),
            addition: None,
        };
        for &(route, rules, ref piece, [ref today, ref models]) in &choices {
            let (nodes, window, who) = (&route.parts[at], &*route.window, Who::User(wanted.uid));
            let rooms = Search {
                piece,
                rules,
                among: today,
                window,
                who,
                most_per_node,
                idle_cpus_only: false,
            };
            let copies = Search {
                among: models,
                ..rooms
            };
            if may_add && std::ptr::eq(route, layout.route) {
                let search = Search {
                    among: &nodes.models,
                    ..rooms
                };
                placing.addition = Some((self.node_to_copy(&nodes.models, part), search));
            }

            // Slurm takes idle CPUs on any node before it gives a CPU to a second job.
            let tries: &[bool] = match rules.shares_cpus(piece.oversubscribe) {
                true => &[true, false],
                false => &[false],
            };
            for &idle_cpus_only in tries {
                let [rooms, copies] = [rooms, copies].map(|search| Search {
                    idle_cpus_only,
                    ..search
                });
                placing.routes.push((
                    trusts_rooms.then_some(rooms),
                    route.takes_new_nodes.then_some(copies),
                ));
            }
        }
        match is_gang {
            true => self.place_gangs(&placing, split.pieces, tasks),
            false => {
                _ = self.pour(
                    &placing.routes,
                    &placing.addition,
                    split.pieces.saturating_mul(tasks),
                )
            }
        }
    }

    /// Each job needs `width` different nodes, so they are placed one by one while that matters.
    fn place_gangs(&mut self, placing: &Placing<'_>, width: u64, mut jobs: u64) {
        while jobs > 0 {
            // All of a job's nodes are found in one try.
            let last = placing.routes.len() - 1;
            let at = (0..last).find(|&at| self.has_room(&placing.routes[at], width));
            let way = self.on_neighbours(placing.routes[at.unwrap_or(last)], placing, width);
            (way.1.iter()).for_each(|copies| self.new_nodes.set_strays_aside(copies, width));
            let found_room = self.pour(&[way], &placing.addition, width);
            self.new_nodes.bring_back();
            jobs -= 1;
            let is_too_costly = !self.rooms.spend(NewNodes::MOST_OPEN);
            if found_room && !is_too_costly {
                continue;
            }
            let Some((like, search)) = &placing.addition else {
                return;
            };
            let times = self.new_nodes.times_on_empty(search, *like);
            let groups = if is_too_costly {
                jobs.div_ceil(times)
            } else {
                jobs / times
            };
            self.new_nodes.add_full(*like, groups.saturating_mul(width));
            jobs = jobs.saturating_sub(groups * times);
        }
    }

    /// Among nodes of one weight Slurm prefers neighbours in its table, as new nodes are. So it
    /// passes over today's room if only the new nodes can take all of a job.
    fn on_neighbours<'w>(&mut self, way: Way<'w>, placing: &Placing<'_>, width: u64) -> Way<'w> {
        let ((Some(today), copies), Some((like, _))) = (way, &placing.addition) else {
            return way;
        };
        let nodes = &self.queue.requests.cluster.nodes;
        let is_lighter = |rank: usize| nodes[rank].weight < nodes[*like].weight;
        let candidates = self.rooms.candidates(&today);
        let passes_over = candidates.is_clear()
            || (self.rooms.count(&today, &candidates, width) < width
                && !candidates.ones().any(is_lighter)
                && self.has_room(&(None, copies), width));
        if passes_over { (None, copies) } else { way }
    }

    /// Whether `width` nodes each have room for a piece.
    fn has_room(&mut self, (rooms, copies): &Way<'_>, width: u64) -> bool {
        let today = rooms.map_or(0, |search| {
            (self.rooms).count(&search, &self.rooms.candidates(&search), width)
        });
        let added = copies.map_or(0, |search| self.new_nodes.with_room(&search, width));
        today.saturating_add(added) >= width
    }

    /// Whether any of the pieces found room without a further node.
    fn pour(
        &mut self,
        ways: &[Way<'_>],
        addition: &Option<(usize, Search<'_>)>,
        pieces: u64,
    ) -> bool {
        let mut left = pieces;
        for (rooms, copies) in ways {
            let mut rooms = rooms
                .as_ref()
                .map(|search| (search, self.rooms.candidates(search)));
            let mut take_rooms = |left: u64, rival: Option<Preference>| match &mut rooms {
                Some((search, candidates)) => self.rooms.take(search, candidates, left, rival),
                None => 0,
            };
            if let Some(search) = copies {
                left -= self
                    .new_nodes
                    .take(search, left, |left, rival| take_rooms(left, Some(rival)));
            }
            left -= take_rooms(left, None);
        }
        if let Some((like, search)) = addition.as_ref().filter(|_| left > 0) {
            self.copied.insert(*like);
            self.new_nodes.add(search, *like, left);
        } else if left > 0 {
            // It goes on waiting, and backfill may keep for it any new node that could take it.
            let searches = ways.iter().filter_map(|(_, copies)| copies.as_ref());
            searches.for_each(|search| self.new_nodes.close(search));
        }
        left < pieces
    }

    /// One that the plan has already if it will do, and else the first in the node table.
    fn node_to_copy(&self, models: &NodeSet, part: &PartLayout<'_>) -> usize {
        let cluster = &*self.queue.requests.cluster;
        let large_enough =
            cluster.with_memory(&cluster.kinds[part.kind], part.footprint.memory_needed);
        let is_model = |rank: &usize| large_enough.contains(rank) && models.contains(*rank);
        let first = || {
            large_enough
                .clone()
                .filter(is_model)
                .min_by_key(|&rank| cluster.nodes[rank].index)
        };
        let copied = self.copied.intersection(models).find(is_model);
        // The layout was made for such a node, so there is one.
        copied.or_else(first).unwrap_or(large_enough.start)
    }
}
