//! Which node classes could serve the waiting jobs, and the fewest nodes that each would need.
//!
//! The shortfall is the largest of four lower bounds, each net of the room that is free today:
//! the width of one job, the pieces of one request, the pieces too large to share a node, and the
//! volume of a resource. Wherever there is doubt, a bound assumes that the job fits.

mod class_load;

use smallvec::SmallVec;

use self::class_load::ClassLoad;
use crate::analysis::causes::Causes;
use crate::analysis::fit::{Ask, Load, NodeSet, Prey, Rooms, Route, Search, Sizing, Who};
use crate::analysis::pending::PendingAmounts;
use crate::analysis::requests::{Request, Requests};
use crate::analysis::view::{Derived, View};
use crate::model::job::Sharing;
use crate::model::job::table::Jobs;
use crate::model::resource::{ResourceId, Tally};

#[derive(Debug, Default)]
pub struct Shortfall {
    /// Beside [`crate::model::node::Nodes::classes`].
    pub classes: Vec<ClassShortfall>,
    /// What no class could serve.
    pub unservable: Tally<1>,
    /// What jobs ask for whose request could not be read in full.
    pub unknown: Tally<1>,
}

#[derive(Clone, Debug, Default)]
pub struct ClassShortfall {
    pub resources: Tally<1>,
    /// `None` if some of its demand could also go to nodes that the controller hides.
    pub nodes: Option<u64>,
}

/// One part of a request, on all of its routes together.
struct Pieces<'a> {
    least: Ask<'a>,
    /// The most nodes of one job, and whether each of them has just the `least`.
    most_nodes: u64,
    is_even: bool,
    /// How many have no room today.
    unplaced: u64,
    /// How many more nodes one job needs than have room for a piece.
    too_few_nodes: u64,
    /// The classes that could take them, with how many go on an empty node.
    classes: SmallVec<[(usize, u64); 4]>,
    rooms: NodeSet,
    /// The nodes on which they could preempt, which count as empty.
    cleared: NodeSet,
    fills_cpus: bool,
    fills_memory: bool,
    fills_node: bool,
}

impl Derived for Shortfall {
    fn derive(view: &View<'_>) -> Option<Self> {
        let (jobs, nodes) = (view.jobs()?, view.nodes()?);
        view.partitions()?;
        let causes = view.derived::<Causes>()?;
        let nothing = ClassShortfall {
            nodes: Some(0),
            ..ClassShortfall::default()
        };
        let mut shortfall = Self {
            classes: vec![nothing; nodes.classes.len()],
            ..Self::default()
        };
        if causes.wanted.is_empty() {
            return Some(shortfall);
        }
        let (requests, amounts) = (
            view.derived::<Requests>()?,
            view.derived::<PendingAmounts>()?,
        );
        let mut tasks = vec![0; requests.all.len()];
        causes
            .wanted
            .iter()
            .filter(|wanted| wanted.is_demand)
            .for_each(|wanted| tasks[wanted.request] += wanted.tasks);

        let cluster = &*requests.cluster;
        let mut bounds = Bounds {
            jobs,
            requests: &requests,
            rooms: requests.rooms(jobs),
            prey: Prey::new(view, jobs, cluster),
            classes: (0..nodes.classes.len())
                .map(|class| ClassLoad::new(cluster, class))
                .collect(),
        };
        for (request, tasks) in requests
            .all
            .iter()
            .zip(tasks)
            .filter(|(_, tasks)| *tasks > 0)
        {
            let job = &jobs.all[request.job];
            let asked = amounts.of(jobs, job);
            if jobs.shape(job).needs.is_none() {
                shortfall.unknown.add_times(asked, 0, tasks);
            } else if !bounds.add(request, asked, tasks) {
                shortfall.unservable.add_times(asked, 0, tasks);
            }
        }
        let finish = |class: ClassLoad<'_>| ClassShortfall {
            nodes: class.is_known.then(|| class.bound(cluster, jobs)),
            resources: class.asked,
        };
        shortfall.classes = bounds.classes.into_iter().map(finish).collect();
        Some(shortfall)
    }
}

struct Bounds<'a> {
    jobs: &'a Jobs,
    requests: &'a Requests,
    rooms: Rooms<'a>,
    prey: Option<Prey<'a>>,
    classes: Vec<ClassLoad<'a>>,
}

impl<'a> Bounds<'a> {
    /// Whether any class could serve it.
    fn add(&mut self, request: &'a Request, asked: &[(ResourceId, u64)], tasks: u64) -> bool {
        let mut routes: SmallVec<[_; 1]> = self.requests.sized(request, self.jobs).collect();
        let (partitions, job) = (
            &self.requests.cluster.partitions,
            &self.jobs.all[request.job],
        );
        // The record may show what one of its partitions imposes, and not what the job asks for.
        if (routes.iter()).any(|(_, sizing)| sizing.rules.imposes(job.sharing)) {
            (routes.iter_mut()).for_each(|(_, sizing)| sizing.sharing = Sharing::Default);
        }
        let is_known = routes
            .iter()
            .all(|(route, _)| !partitions[route.partition].hides_nodes);
        let takes_new_nodes = request.takes_new_nodes();
        let parts = routes.first().map_or(0, |(route, _)| route.parts.len());
        let mut serving = SmallVec::<[usize; 4]>::new();
        for part in 0..parts {
            let pieces = self.pieces(&routes, job.links.qos, part, tasks);
            for &(class, times) in &pieces.classes {
                serving.push(class);
                if takes_new_nodes {
                    let class = &mut self.classes[class];
                    class.is_known &= is_known;
                    class.add(&pieces, times, self.jobs);
                    // A class is not charged for the nodes that a count gives to another.
                    if parts == 1 {
                        class.add_volume(&pieces, asked, tasks, self.jobs);
                    }
                }
            }
        }
        serving.sort_unstable();
        serving.dedup();
        serving
            .iter()
            .for_each(|&class| self.classes[class].asked.add_times(asked, 0, tasks));
        !serving.is_empty()
    }

    fn pieces(
        &mut self,
        routes: &[(&'a Route, Sizing<'a>)],
        qos: u32,
        part: usize,
        tasks: u64,
    ) -> Pieces<'a> {
        let cluster = &*self.requests.cluster;
        let width = |(route, sizing): &(&Route, Sizing<'_>)| {
            let part = &route.parts[part];
            sizing.fewest_nodes_like(part, &part.models)
        };
        let width = routes.iter().filter_map(width).min().unwrap_or(1);
        let sizings = || routes.iter().map(|(_, sizing)| sizing);
        let mut pieces = Pieces {
            least: routes
                .iter()
                .map(|(_, sizing)| sizing.least())
                .min_by_key(|ask| ask.cpus)
                .unwrap_or_default(),
            most_nodes: sizings().map(Sizing::max_nodes).max().unwrap_or(1),
            is_even: !sizings().any(Sizing::is_divisible),
            unplaced: width.saturating_mul(tasks),
            too_few_nodes: width,
            classes: SmallVec::new(),
            rooms: cluster.set([]),
            cleared: NodeSet::new(),
            fills_cpus: true,
            fills_memory: true,
            fills_node: true,
        };
        for (route, sizing) in routes {
            let (part, least, rules) = (&route.parts[part], sizing.least(), sizing.rules);
            let prey = self.prey.as_mut().map(|prey| prey.of(rules.tier, qos));
            let cleared = prey.map_or_else(NodeSet::new, |prey| prey & &*part.nodes);
            pieces.cleared.union_with(&cleared);
            for hosts in cluster.hosts(rules, &least, &part.models) {
                let (kind, footprint) = (&cluster.kinds[hosts.kind], &hosts.footprint);
                let largest = Load::empty(kind, cluster.nodes[hosts.ranks.start].load.memory);
                let times = largest
                    .times(footprint, kind, rules, Who::Anyone, 0)
                    .clamp(1, tasks);
                pieces.serve(kind.class, times);
                if !cleared.is_empty() {
                    let nodes = cleared.count_ones(hosts.ranks.clone()) as u64;
                    pieces.unplaced = pieces.unplaced.saturating_sub(nodes.saturating_mul(times));
                    pieces.too_few_nodes = pieces.too_few_nodes.saturating_sub(nodes);
                }
                let takes_all_memory = footprint.memory.is_none() && rules.memory_is_consumable;
                pieces.fills_cpus &= !footprint.shares_cpus;
                // The record of a job in several partitions has the default of any one of them.
                pieces.fills_memory &= rules.memory_is_consumable
                    && (sizing.needs.memory_given || !sizing.has_several_partitions);
                pieces.fills_node &=
                    takes_all_memory || (footprint.whole_node && !footprint.shares_cpus);
            }
            let search = Search {
                piece: &least,
                rules,
                among: &part.nodes,
                window: &route.window,
                who: Who::Anyone,
                most_per_node: tasks,
                idle_cpus_only: false,
            };
            let candidates = self.rooms.candidates(&search);
            let placed = self.rooms.count(&search, &candidates, pieces.unplaced);
            pieces.unplaced -= placed;
            if placed > 0 {
                let one_each = Search {
                    most_per_node: 1,
                    ..search
                };
                pieces.too_few_nodes -=
                    self.rooms
                        .count(&one_each, &candidates, pieces.too_few_nodes);
            }
            if placed > 0 || pieces.unplaced == 0 {
                pieces.rooms.union_with(&candidates);
            }
        }
        pieces
    }
}

impl Pieces<'_> {
    fn serve(&mut self, class: usize, times: u64) {
        match self.classes.iter_mut().find(|(known, _)| *known == class) {
            Some((_, most)) => *most = times.max(*most),
            None => self.classes.push((class, times)),
        }
    }

    fn fills(&self, id: ResourceId) -> bool {
        match id {
            ResourceId::CPU => self.fills_cpus,
            ResourceId::MEMORY => self.fills_memory,
            _ => id != ResourceId::NODE,
        }
    }
}
