//! What each waiting task asks for, where that depends on the nodes that could run it.

use foldhash::HashMap;

use crate::analysis::evaluate::Scheduler;
use crate::analysis::place::place;
use crate::analysis::request::record::Records;
use crate::analysis::request::{Component, Request};
use crate::analysis::trial::Trial;
use crate::analysis::verdict::Horizon;
use crate::analysis::view::{Derived, View};
use crate::model::job::shape::{self, Needs, Shape};
use crate::model::job::table::Jobs;
use crate::model::job::{Job, Sharing};
use crate::model::resource::ResourceId;

type Totals = Vec<(ResourceId, u64)>;

/// Only the requests whose totals differ from those of their shape.
#[derive(Default)]
pub struct PendingAmounts(HashMap<(u32, u32, Sharing), Option<Totals>>);

fn key(job: &Job) -> (u32, u32, Sharing) {
    (job.links.shape, job.links.partitions, job.sharing)
}

impl Derived for PendingAmounts {
    fn derive(view: &View<'_>) -> Option<Self> {
        let jobs = view.jobs()?;
        let depends: Vec<bool> = jobs
            .shapes
            .iter()
            .map(|shape| depends_on_nodes(shape))
            .collect();
        let mut amounts = Self::default();
        let is_needed = depends.contains(&true) && view.partitions().is_some();
        let Some(scheduler) = is_needed.then(|| Scheduler::new(view)).flatten() else {
            return Some(amounts);
        };
        let mut records = Records::new(view, jobs, &scheduler.cluster.inventory);
        for job in jobs
            .all
            .iter()
            .filter(|job| depends[job.links.shape as usize] && job.is_waiting())
        {
            amounts
                .0
                .entry(key(job))
                .or_insert_with(|| totals(&scheduler, jobs, job, &records.component(job)?));
        }
        amounts.0.retain(|_, totals| totals.is_some());
        Some(amounts)
    }
}

impl PendingAmounts {
    /// The least that one task of a waiting job will hold.
    pub fn of<'a>(&'a self, jobs: &'a Jobs, job: &Job) -> &'a [(ResourceId, u64)] {
        let own = self.0.get(&key(job)).and_then(Option::as_deref);
        own.unwrap_or(&jobs.shape(job).amounts)
    }
}

fn depends_on_nodes(shape: &Shape) -> bool {
    let depends = |needs: &Needs| needs.takes_all_memory() || needs.max_nodes > needs.nodes;
    shape.needs.as_deref().is_some_and(depends)
}

fn totals(
    scheduler: &Scheduler<'_>,
    jobs: &Jobs,
    job: &Job,
    component: &Component,
) -> Option<Totals> {
    let (shape, inventory) = (jobs.shape(job), &*scheduler.cluster.inventory);
    let (needs, mut nodes, mut memory) = (shape.needs.as_deref()?, None, None);
    for trial in scheduler.trials(component, Horizon::Unlimited(None), &[]) {
        if trial.rules.hides_nodes || Request::from(component.clone()).work() > Request::MOST_WORK {
            return None;
        }
        let candidates = trial.candidates();
        // Of each kind, the type with the most memory holds the most.
        let mut largest = Vec::from_iter(candidates.eligible().types().rev());
        largest.sort_by_key(|&id| inventory.types[id].kind);
        largest.dedup_by_key(|id| inventory.types[*id].kind);
        let widths = largest
            .into_iter()
            .map(Some)
            .chain([None])
            .filter_map(|only| {
                let trial = Trial::new(
                    scheduler,
                    component,
                    trial.rules.id,
                    None,
                    Horizon::Unlimited(only),
                    &[],
                );
                Some(
                    place(&trial, &candidates)
                        .ok()?
                        .iter()
                        .map(|grant| grant.nodes)
                        .sum::<u64>(),
                )
            });
        nodes = widths.chain(nodes).min();
        if needs.takes_all_memory() {
            memory = (candidates
                .nodes
                .iter()
                .map(|node| inventory.nodes[node].memory)
                .chain(memory))
            .min();
        }
    }
    let mut totals = shape::raised(&shape.amounts, &needs.totals(nodes?, &jobs.resources));
    if let Some(each) = memory {
        // Slurm's figure is the memory of the partition's first node, which the job may never get.
        totals.retain(|&(id, _)| id != ResourceId::MEMORY);
        totals = shape::raised(
            &totals,
            &[(ResourceId::MEMORY, each.saturating_mul(nodes?))],
        );
    }
    (totals != shape.amounts).then_some(totals)
}
