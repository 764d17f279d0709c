//! The nodes that a waiting job may use, whatever their size: those of its partitions, narrowed by
//! `--constraint`, `--nodelist`, `--exclude` and `--reservation`.

use std::sync::Arc;

use foldhash::HashMap;
use smallvec::SmallVec;

use super::calendar::Window;
use super::choice::PartitionChoice;
use super::features::FeatureIndex;
use super::sizing::Sizing;
use super::{Cluster, NodeSet};
use crate::analysis::view::View;
use crate::model::job::Job;
use crate::model::job::shape::Needs;
use crate::model::job::table::Jobs;
use crate::model::node::Nodes;
use crate::model::parse::constraint::{Constraint, Selection};

/// One way for a job to run: in one partition, and by one of the choices in `[a|b]`.
#[derive(Clone)]
pub struct Route {
    /// An index into [`Cluster::partitions`].
    pub partition: usize,
    pub window: Arc<Window>,
    /// One, unless the constraint has counts.
    pub parts: SmallVec<[Part; 1]>,
    /// Its `--nodelist`.
    pub required: Option<Arc<NodeSet>>,
    /// False if it can run only on nodes that it names, or that its reservation has.
    pub takes_new_nodes: bool,
}

#[derive(Clone)]
pub struct Part {
    /// How many of the job's nodes it is; `None` is all.
    pub count: Option<u64>,
    pub nodes: Arc<NodeSet>,
    /// The nodes whose copies would do, which includes those that the job excludes by name.
    pub models: Arc<NodeSet>,
}

impl Route {
    /// `None` for a job that has run, or whose request could not be read.
    pub fn sizing<'a>(
        &self,
        cluster: &'a Cluster,
        jobs: &'a Jobs,
        job: &Job,
    ) -> Option<Sizing<'a>> {
        Some(Sizing {
            cluster,
            rules: &cluster.partitions[self.partition].rules,
            needs: jobs.shape(job).needs.as_ref()?,
            resources: &jobs.resources,
            sharing: job.sharing,
            has_several_partitions: jobs.partition_list(job).members.len() > 1,
        })
    }

    /// Whether the job could run on its nodes in `usable` if they were empty.
    pub fn could_run(&self, sizing: &Sizing<'_>, usable: &NodeSet) -> bool {
        self.required
            .as_ref()
            .is_none_or(|required| required.is_subset(usable))
            && self
                .parts
                .iter()
                .all(|part| sizing.could_run(part, &(&*part.nodes & usable)))
    }
}

/// A partition, a constraint, and the job's nodes if the constraint depends on their number.
type ScopeKey<'a> = (usize, &'a str, u64);

/// Finds routes, and keeps what jobs have in common.
pub struct Router<'a> {
    view: &'a View<'a>,
    cluster: &'a Cluster,
    nodes: &'a Nodes,
    jobs: &'a Jobs,
    pub choice: PartitionChoice<'a>,
    features: Option<FeatureIndex<'a>>,
    scopes: HashMap<ScopeKey<'a>, Vec<SmallVec<[Part; 1]>>>,
    named: HashMap<&'a [(usize, usize)], Arc<NodeSet>>,
    windows: HashMap<(usize, Option<usize>), Arc<Window>>,
}

impl<'a> Router<'a> {
    pub fn new(view: &'a View<'a>, cluster: &'a Cluster) -> Option<Self> {
        let mut router = Self::ignoring_limits(view, cluster)?;
        router.choice.heed_limits(view);
        Some(router)
    }

    /// For an answer that jobs share whatever limits they are under.
    pub fn ignoring_limits(view: &'a View<'a>, cluster: &'a Cluster) -> Option<Self> {
        let jobs = view.jobs()?;
        Some(Self {
            view,
            cluster,
            nodes: view.nodes()?,
            jobs,
            choice: PartitionChoice::new(view, cluster, jobs)?,
            features: None,
            scopes: HashMap::default(),
            named: HashMap::default(),
            windows: HashMap::default(),
        })
    }

    /// Empty if its request could not be read.
    pub fn routes(&mut self, job: &Job) -> Vec<Route> {
        self.routes_in(job, &self.choice.partitions(job))
    }

    pub fn routes_in(&mut self, job: &Job, partitions: &[usize]) -> Vec<Route> {
        let (jobs, mut routes) = (self.jobs, Vec::new());
        let shape = jobs.shape(job);
        let Some(needs) = &shape.needs else {
            return routes;
        };
        let reservations = self.view.reservations().unwrap_or_default();
        let own = reservations
            .binary_search_by(|reservation| reservation.name.cmp(&shape.reservation))
            .ok();
        let confining = own
            .map(|own| &reservations[own])
            .filter(|own| !own.flexible);
        let required = (!needs.required.is_empty()).then(|| self.named(&needs.required));
        let only = match &required {
            Some(required) if needs.names_all_its_nodes() => Some(Arc::clone(required)),
            _ => confining.map(|reservation| self.named(&reservation.nodes)),
        };
        let is_reserved = confining.is_some() || (own.is_none() && !shape.reservation.is_empty());
        for &partition in partitions {
            let rules = &self.cluster.partitions[partition].rules;
            // Backfill shortens a job to its `--time-min` to make it fit.
            let minutes = needs
                .min_minutes
                .or(job.time_limit)
                .or(rules.default_minutes);
            let window = self.window(rules.seconds(minutes), own);
            let takes_new_nodes =
                required.is_none() && !is_reserved && !window.closes_new_nodes(rules);
            for mut parts in self.scope(partition, &shape.features, needs) {
                parts
                    .iter_mut()
                    .for_each(|part| self.narrow(part, only.as_deref(), needs));
                let (window, required) = (Arc::clone(&window), required.clone());
                routes.push(Route {
                    partition,
                    window,
                    parts,
                    required,
                    takes_new_nodes,
                });
            }
        }
        routes
    }

    fn narrow(&mut self, part: &mut Part, only: Option<&NodeSet>, needs: &'a Needs) {
        if let Some(only) = only {
            part.models = Arc::new(&*part.models & only);
            part.nodes = Arc::clone(&part.models);
        }
        if !needs.excluded.is_empty() {
            Arc::make_mut(&mut part.nodes).difference_with(&self.named(&needs.excluded));
        }
    }

    fn named(&mut self, ranges: &'a [(usize, usize)]) -> Arc<NodeSet> {
        let set = || Arc::new(self.cluster.set(self.cluster.ranks(self.nodes, ranges)));
        Arc::clone(self.named.entry(ranges).or_insert_with(set))
    }

    fn window(&mut self, seconds: i64, own: Option<usize>) -> Arc<Window> {
        let calendar = &self.cluster.calendar;
        let horizon = calendar.horizon(seconds);
        let window = || Arc::new(calendar.window(self.cluster, horizon, own));
        Arc::clone(self.windows.entry((horizon, own)).or_insert_with(window))
    }

    /// The parts of each way to meet the constraint in a partition.
    fn scope(
        &mut self,
        partition: usize,
        constraint: &'a str,
        needs: &Needs,
    ) -> Vec<SmallVec<[Part; 1]>> {
        let nodes = match constraint.contains('*') {
            true => needs.nodes,
            false => needs.max_nodes.min(2),
        };
        let (cluster, table) = (self.cluster, self.nodes);
        let members = &cluster.partitions[partition].members;
        let ways = self
            .scopes
            .entry((partition, constraint, nodes))
            .or_insert_with(|| {
                let ways = match Constraint::parse(constraint) {
                    Ok(constraint) => {
                        let features = self
                            .features
                            .get_or_insert_with(|| FeatureIndex::new(cluster, table));
                        constraint.select(features, nodes)
                    }
                    Err(_) => vec![vec![Selection {
                        count: None,
                        nodes: members.clone(),
                    }]],
                };
                let part = |Selection { count, nodes }| {
                    let nodes = Arc::new(&nodes & members);
                    Part {
                        count,
                        models: Arc::clone(&nodes),
                        nodes,
                    }
                };
                ways.into_iter()
                    .map(|way| way.into_iter().map(part).collect())
                    .collect()
            });
        ways.clone()
    }
}
