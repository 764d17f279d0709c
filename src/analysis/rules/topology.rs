//! A job's nodes must lie under one top switch, or in one block.
//!
//! With `--switches=N` they must also lie under N leaf switches, for as long as the job waits for
//! that. A job of N nodes takes a block of the smallest size that holds N, and in it no more blocks
//! of the next smaller size than it must. With `--segment=S`, that holds for each S of its nodes.

use super::{Candidates, Rule};
use crate::analysis::cluster::Fabric;
use crate::analysis::trial::Trial;
use crate::analysis::verdict::{Grant, Horizon, Obstacle, Within};

pub const RULE: Rule = Rule {
    name: "topology",
    admit,
    suit,
    narrow,
    doubts,
    ..Rule::NONE
};

/// How a job's nodes must lie.
pub struct Spread {
    /// Indexes into the inventory's fabrics, and into that fabric's levels.
    pub fabric: usize,
    pub level: usize,
    pub most_leaves: Option<u64>,
    pub segments: u64,
    pub within: Within,
}

/// `None` if the job need not keep to any.
fn fabric<'a>(trial: &Trial<'a>) -> Option<(usize, &'a Fabric)> {
    let (at, needs) = (trial.rules.fabric?, trial.needs);
    let fabric = &trial.inventory.fabrics[at];
    let is_exempt = fabric.is_tree
        && (needs.contiguous
            || needs.spreads
            || trial.rules.least_loaded_first
            || (trial.scheduler.config.is_topology_optional && needs.switches == 0));
    (!is_exempt && !fabric.levels.is_empty()).then_some((at, fabric))
}

/// Slurm ignores a segment that is larger than the job.
fn segment(trial: &Trial<'_>) -> u64 {
    let nodes = trial.needs.nodes;
    Some(u64::from(trial.needs.segment))
        .filter(|size| (1..nodes).contains(size))
        .unwrap_or(nodes)
}

fn admit(trial: &Trial<'_>, obstacles: &mut Vec<Obstacle>) {
    let has_blocks = fabric(trial).is_some_and(|(_, fabric)| !fabric.is_tree);
    obstacles.extend(
        (has_blocks && trial.needs.nodes % segment(trial) != 0).then_some(Obstacle::UnevenSegments),
    );
}

fn suit(trial: &Trial<'_>, candidates: &mut Candidates) {
    if let Some((_, fabric)) = fabric(trial) {
        candidates.keep(&fabric.nodes, || Obstacle::Unsuited);
    }
}

/// Whether its nodes must be neighbours in Slurm's node table. Every other way to choose nodes, but a
/// tree's, goes before `--contiguous`.
pub fn wants_neighbours(trial: &Trial<'_>) -> bool {
    let needs = trial.needs;
    needs.contiguous
        && is_wide(trial)
        && !(needs.spreads || trial.rules.least_loaded_first || fabric(trial).is_some())
}

fn is_wide(trial: &Trial<'_>) -> bool {
    trial.needs.max_nodes > 1 && !matches!(trial.horizon, Horizon::Unlimited(_))
}

fn narrow(trial: &Trial<'_>, candidates: &mut Candidates) {
    let Some((at, fabric)) = fabric(trial).filter(|_| is_wide(trial)) else {
        return;
    };
    candidates.spread = Some(if fabric.is_tree {
        let waits = trial.component.waits_for_switches && trial.horizon.has_running_jobs();
        let most_leaves = waits.then_some(trial.needs.switches.into());
        Spread {
            fabric: at,
            level: 0,
            most_leaves,
            segments: 1,
            within: most_leaves.map_or(Within::Tree, Within::Switches),
        }
    } else {
        let nodes = segment(trial);
        let level = fabric.levels.partition_point(|level| level.size < nodes);
        Spread {
            fabric: at,
            level,
            most_leaves: (level.checked_sub(1))
                .map(|below| nodes.div_ceil(fabric.levels[below].size)),
            segments: trial.needs.nodes / nodes,
            within: Within::Blocks,
        }
    });
}

/// We do not model rings and tori, and Slurm shows `--segment` only from 25.05. For
/// `--switches` it takes the nodes of the lowest weight first, though others would lie closer.
fn doubts(trial: &Trial<'_>, grants: &[Grant]) -> bool {
    let is_unknown =
        (trial.rules.fabric).is_some_and(|at| trial.inventory.fabrics[at].levels.is_empty());
    (is_unknown || trial.component.waits_for_switches)
        && grants.iter().map(|grant| grant.nodes).sum::<u64>() > 1
}
