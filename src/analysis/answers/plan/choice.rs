//! Ranks the types of nodes by an estimate of what the demand would cost on each.
//!
//! It is a greedy cover, as in the Kubernetes cluster autoscaler: take the type that serves its
//! jobs best for its price, and go on with the jobs that are left. The estimate is a smooth function
//! of the queue, which a real packing is not, so one job more or less seldom changes the order.

use super::market::{Market, size};
use crate::analysis::evaluate::Scheduler;
use crate::analysis::ids::NodeTypeId;
use crate::analysis::request::Request;
use crate::analysis::verdict::Horizon;

/// How many pairs of a request and a type are evaluated. A longer queue is sampled.
const MOST_PAIRS: usize = 8_000;
/// With how many of the best types a cover is begun.
const OPENINGS: usize = 8;
/// Unlike jobs fill each other's gaps. This much of the waste that each has among its like remains.
const WASTE_IN_A_MIX: f64 = 0.3;

/// Equal tasks that have found no room.
pub struct Unplaced<'a> {
    pub request: &'a Request,
    pub tasks: u64,
    /// Stays the same while the job waits, and so keeps it in or out of the sample.
    pub job_id: u32,
}

/// Some tasks on nodes of one type, in nodes.
#[derive(Clone, Copy, Default)]
struct Use {
    /// By CPUs, by memory and by GPUs.
    volume: [f64; 3],
    /// If they shared nodes only with their like.
    alone: f64,
}

struct Item {
    /// Beside the types for sale.
    uses: Vec<Option<Use>>,
    /// The least that it could cost by itself.
    value: f64,
}

/// `scheduler` has added no nodes. With `in_whole_nodes`, a part of a node costs as much as all of it.
pub fn rank(
    scheduler: &Scheduler<'_>,
    market: &Market<'_>,
    unplaced: &[Unplaced<'_>],
    in_whole_nodes: bool,
) -> Vec<NodeTypeId> {
    let for_sale = market.for_sale();
    let step = (unplaced.len() * for_sale.len())
        .div_ceil(MOST_PAIRS)
        .next_power_of_two() as u64;
    let is_drawn = |each: &&Unplaced<'_>| {
        (u64::from(each.job_id).wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 32) % step < each.tasks
    };
    let sample = unplaced
        .iter()
        .filter(is_drawn)
        .take(2 * MOST_PAIRS / for_sale.len().max(1) + 1);
    let items = sample.filter(|_| for_sale.len() > 1).filter_map(|each| {
        let uses = for_sale
            .iter()
            .map(|&(id, _)| use_of(scheduler, each.request, id, each.tasks.max(step)));
        let uses = Vec::from_iter(uses);
        let costs = uses
            .iter()
            .zip(&for_sale)
            .filter_map(|(used, (_, price))| Some(largest(used.as_ref()?.volume) * price));
        Some(Item {
            value: costs.reduce(f64::min)?,
            uses,
        })
    });
    let (items, cover) = (
        Vec::from_iter(items),
        Cover {
            for_sale: &for_sale,
            in_whole_nodes,
        },
    );
    let all = Vec::from_iter(&items);
    let covers = cover
        .best_types(&all)
        .into_iter()
        .take(OPENINGS)
        .map(|(first, _)| cover.beginning_with(first, &all));
    let (order, _) = covers
        .min_by(|(_, a), (_, b)| a.total_cmp(b))
        .unwrap_or_default();
    let rest = (0..for_sale.len()).filter(|at| !order.contains(at));
    order
        .iter()
        .copied()
        .chain(rest)
        .map(|at| for_sale[at].0)
        .collect()
}

fn use_of(scheduler: &Scheduler<'_>, request: &Request, id: NodeTypeId, tasks: u64) -> Option<Use> {
    let placement = scheduler
        .evaluate(request, Horizon::OnNewNodes(Some(id)))
        .placement?;
    let (inventory, mut used) = (&*scheduler.cluster.inventory, Use::default());
    for grant in placement.grants() {
        let (footprint, kind, node) = (
            &grant.footprint,
            inventory.kind_of(grant.like),
            size(inventory, id),
        );
        let gpus = footprint
            .gres
            .iter()
            .filter(|share| kind.gpu_places().contains(&share.places.start));
        let taken = [
            footprint.cpus,
            footprint.memory_needed,
            gpus.map(|share| share.count).sum(),
        ];
        let (nodes, part) = ((grant.nodes * tasks) as f64, 1.0 / grant.room.max(1) as f64);
        for (at, volume) in used.volume.iter_mut().enumerate() {
            // A job that takes all memory, or shares its CPUs, has a part of the node that its figures do not show.
            let own = if footprint.memory.is_none() {
                part
            } else {
                taken[at] as f64 / node[at].max(1.0)
            };
            *volume += nodes * own.min(part);
        }
        used.alone += nodes * part;
    }
    if request
        .components
        .iter()
        .any(|component| component.needs.max_nodes > component.needs.nodes)
    {
        used.alone = largest(used.volume);
    }
    Some(used)
}

fn largest(volume: [f64; 3]) -> f64 {
    volume.into_iter().fold(0.0, f64::max)
}

struct Cover<'a> {
    for_sale: &'a [(NodeTypeId, f64)],
    in_whole_nodes: bool,
}

impl Cover<'_> {
    /// What the items that a type serves would cost on it, and their value.
    fn estimate(&self, at: usize, items: &[&Item]) -> (f64, f64) {
        let (mut sum, mut value, mut largest_item) = (Use::default(), 0.0, 0.0_f64);
        for (item, used) in items.iter().filter_map(|item| Some((item, item.uses[at]?))) {
            (sum.volume.iter_mut().zip(used.volume)).for_each(|(sum, own)| *sum += own);
            sum.alone += used.alone;
            largest_item = largest_item.max(used.alone);
            value += item.value;
        }
        let (volume, likeness) = (
            largest(sum.volume),
            largest_item / sum.alone.max(f64::MIN_POSITIVE),
        );
        let nodes =
            volume + (sum.alone - volume) * (WASTE_IN_A_MIX + (1.0 - WASTE_IN_A_MIX) * likeness);
        let nodes = if self.in_whole_nodes {
            (nodes - 1e-9).ceil()
        } else {
            nodes
        };
        (nodes * self.for_sale[at].1, value)
    }

    /// The types that serve any of the items, each with its cost, the best value for money first.
    fn best_types(&self, items: &[&Item]) -> Vec<(usize, f64)> {
        let estimates = (0..self.for_sale.len()).map(|at| (at, self.estimate(at, items)));
        let mut estimates = Vec::from_iter(estimates.filter(|(_, (_, value))| *value > 0.0));
        // Rounded, so that of types that are as good the cheapest stays first.
        estimates.sort_by_key(|(_, (cost, value))| (cost / value * 1e6).round() as u64);
        estimates
            .into_iter()
            .map(|(at, (cost, _))| (at, cost))
            .collect()
    }

    fn beginning_with(&self, first: usize, items: &[&Item]) -> (Vec<usize>, f64) {
        let (mut order, mut total, mut left) = (Vec::new(), 0.0, items.to_vec());
        let mut next = Some((first, self.estimate(first, items).0));
        while let Some((at, cost)) = next {
            order.push(at);
            total += cost;
            left.retain(|item| item.uses[at].is_none());
            next = self.best_types(&left).first().copied();
        }
        // As above.
        (order, f64::from(total as f32))
    }
}
