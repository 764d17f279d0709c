//! Shards and MPS. A GPU is either held whole or shared out, so each use takes from the other.

use std::ops::Range;

use super::kind::Kind;
use crate::model::node::{Node, SharedGpus, is_share};

/// Takes from `free` the GPUs that are shared out, and the shares that no job can have.
pub(super) fn withhold(node: &Node, kind: &Kind, free: &mut [u64]) {
    let held = |place: usize| node.allocated[place + 2].unwrap_or(0);
    for shared in &node.shared_gpus {
        let gpus = gpus_of(shared, kind);
        let devices = match shared.devices.len() {
            0 => kind.count(gpus.clone()),
            listed => listed as u64,
        };
        let per_gpu = match shared.devices.iter().map(|(_, shares)| *shares).max() {
            Some(shares) => shares,
            None => shares_per_gpu(kind, shared.shares),
        };
        let mut lost = gpus.clone().map(held).sum::<u64>().min(devices);
        // MPS runs on one of a node's GPUs at a time.
        if is_mps(kind, shared.shares) && held(shared.shares) > 0 {
            lost = devices.saturating_sub(shared.in_use);
        }
        free[shared.shares] = free[shared.shares].saturating_sub(lost * per_gpu);
        take(free, gpus, shared.in_use);
    }
}

/// A job with a whole node must get all that it has of each GRES that the job names, but shares
/// come from only one GPU. Slurm accepts such a job, and never starts it.
pub fn shares_go_with_whole_node(kind: &Kind) -> bool {
    kind.count(kind.gpu_places()) <= 1
}

/// How many of the shares at `place` so many `jobs` could have together. A job's shares come from
/// one GPU, and MPS runs on one of a node's GPUs at a time.
pub(super) fn within_reach(kind: &Kind, free: &[u64], place: usize, jobs: u64) -> u64 {
    let gpus = if is_mps(kind, place) {
        jobs.min(1)
    } else {
        jobs
    };
    free[place].min(gpus.saturating_mul(shares_per_gpu(kind, place)))
}

/// How often `needed` shares fit. A job's shares all come from one GPU.
pub(super) fn times(kind: &Kind, free: &[u64], places: Range<usize>, needed: u64) -> u64 {
    let per_gpu = shares_per_gpu(kind, places.start);
    let shares: u64 = free[places.clone()].iter().sum();
    if needed > per_gpu {
        shares / needed
    } else if is_mps(kind, places.start) {
        shares.min(per_gpu) / needed
    } else {
        shares / per_gpu * (per_gpu / needed) + shares % per_gpu / needed
    }
}

/// After something was taken from `places`, takes what goes with it.
pub(super) fn take_counterpart(kind: &Kind, free: &mut [u64], places: Range<usize>, count: u64) {
    let Some(first) = kind.gres.iter().position(|gres| is_share(&gres.resource)) else {
        return;
    };
    let namesakes = kind.gres[first..]
        .iter()
        .take_while(|gres| gres.resource.name == kind.gres[first].resource.name);
    let (shares, gpus) = (first..first + namesakes.count(), kind.gpu_places());
    let per_gpu = shares_per_gpu(kind, first);
    let left: u64 = free[shares.clone()].iter().sum();
    if gpus.contains(&places.start) {
        take(free, shares, count.min(left / per_gpu) * per_gpu);
    } else if shares.contains(&places.start) {
        take(free, gpus, (left + count) / per_gpu - left / per_gpu);
        if is_mps(kind, first) {
            take(free, shares, left - left % per_gpu);
        }
    }
}

/// Takes `count` from the first of `places` that have any.
pub(super) fn take(free: &mut [u64], places: Range<usize>, mut count: u64) {
    for free in &mut free[places] {
        let taken = count.min(*free);
        (*free, count) = (*free - taken, count - taken);
    }
}

fn is_mps(kind: &Kind, place: usize) -> bool {
    kind.gres[place].resource.name == "mps"
}

fn gpus_of(shared: &SharedGpus, kind: &Kind) -> Range<usize> {
    let of_model = kind
        .gpu_places()
        .find(|&place| kind.gres[place].resource.model == shared.model);
    of_model.map_or(kind.gpu_places(), |place| place..place + 1)
}

/// Slurm spreads shares evenly unless gres.conf says otherwise.
fn shares_per_gpu(kind: &Kind, place: usize) -> u64 {
    let name = &kind.gres[place].resource.name;
    let namesakes = kind.gres.iter().filter(|gres| gres.resource.name == *name);
    let shares = namesakes.fold(0_u64, |sum, gres| sum.saturating_add(gres.count));
    (shares / kind.count(kind.gpu_places()).max(1)).max(1)
}
