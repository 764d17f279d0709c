//! One request as its least pieces, and how many of those have no room today.

use fixedbitset::FixedBitSet;
use smallvec::{SmallVec, smallvec};

use crate::analysis::cluster::{Free, Load};
use crate::analysis::ids::NodeSet;
use crate::analysis::place::offers::Offers;
use crate::analysis::rules::Candidates;
use crate::analysis::trial::Trial;
use crate::analysis::verdict::Horizon;
use crate::model::resource::ResourceId;

/// A request in all of its partitions together, or the part of it that one count of its constraint takes.
pub struct Pieces {
    /// Those that could take a piece.
    pub classes: FixedBitSet,
    /// What a piece keeps other jobs from having.
    pub least: Free,
    /// The most CPUs that it can be sure to need, and the most nodes that it may spread over.
    pub most_cpus: u64,
    pub most_nodes: u64,
    pub unplaced: u64,
    /// How many more nodes one job needs than have room for a piece.
    pub too_few_nodes: u64,
    /// At least the nodes that have room for a piece.
    pub rooms: NodeSet,
    /// The nodes on which it could preempt, which count as empty.
    pub cleared: NodeSet,
    pub fills_node: bool,
    pub is_known: bool,
}

impl Pieces {
    pub fn of(
        trials: &[Trial<'_>],
        asked: &[(ResourceId, u64)],
        tasks: u64,
    ) -> SmallVec<[Self; 1]> {
        let all: SmallVec<[_; 2]> = trials
            .iter()
            .map(|trial| (trial, trial.candidates()))
            .collect();
        let width = asked
            .iter()
            .find(|(id, _)| *id == ResourceId::NODE)
            .map_or(1, |(_, nodes)| *nodes);
        let selection = all
            .first()
            .and_then(|(_, candidates)| candidates.selection.as_ref());
        match selection.map_or(&[][..], |selection| &selection.counts) {
            [] => smallvec![Self::new(&all, None, width, tasks)],
            counts => {
                let rest = counts
                    .iter()
                    .fold(width, |rest, (count, _)| rest.saturating_sub(*count));
                let counted = (counts.iter()).map(|(count, nodes)| {
                    Self::new(&all, Some(&nodes.clone().into()), *count, tasks)
                });
                counted
                    .chain((rest > 0).then(|| Self::new(&all, None, rest, tasks)))
                    .collect()
            }
        }
    }

    fn new(
        all: &[(&Trial<'_>, Candidates)],
        within: Option<&NodeSet>,
        width: u64,
        tasks: u64,
    ) -> Self {
        let mut pieces = Self {
            classes: FixedBitSet::new(),
            least: Free([u64::MAX; 3]),
            most_cpus: u64::MAX,
            most_nodes: 1,
            unplaced: width.saturating_mul(tasks),
            too_few_nodes: width,
            rooms: NodeSet::default(),
            cleared: NodeSet::default(),
            fills_node: true,
            is_known: true,
        };
        for (trial, candidates) in all {
            pieces.classes.grow(trial.scheduler.table.classes.len());
            pieces.add_hardware(trial, candidates, within);
            let narrowed = within.map(|within| &candidates.nodes & within);
            let (nodes, victims) = (
                narrowed.as_ref().unwrap_or(&candidates.nodes),
                trial.victims(),
            );
            (victims.iter()).for_each(|victims| pieces.cleared |= &(&victims.nodes & nodes));
            for offer in Offers::new(trial, candidates)
                .preempting(victims.as_deref())
                .real(nodes)
            {
                pieces.unplaced = pieces.unplaced.saturating_sub(offer.room.min(tasks));
                pieces.too_few_nodes = pieces.too_few_nodes.saturating_sub(1);
                if pieces.unplaced == 0 {
                    pieces.rooms |= nodes;
                    break;
                }
                pieces
                    .rooms
                    .grow_and_insert(offer.like, trial.inventory.nodes.len());
            }
        }
        pieces
    }

    fn add_hardware(
        &mut self,
        trial: &Trial<'_>,
        candidates: &Candidates,
        within: Option<&NodeSet>,
    ) {
        let (inventory, rules, mut least) = (trial.inventory, trial.rules, trial.least_free());
        // A job that no new node can serve counts in the classes of the nodes that it is confined to.
        let confined = candidates
            .models
            .is_none()
            .then(|| trial.at(Horizon::Unlimited(None)).candidates().nodes);
        let mut last_kind = None;
        for each in candidates.eligible().types().map(|id| &inventory.types[id]) {
            let is_among =
                |nodes: &NodeSet| (nodes & &candidates.eligible().nodes).overlaps(&each.nodes);
            if !within.into_iter().chain(&confined).all(is_among) {
                continue;
            }
            self.classes.insert(each.class);
            if let Some(footprint) = trial
                .footprint(each.kind)
                .filter(|_| last_kind.replace(each.kind) != Some(each.kind))
            {
                let takes_all_memory = footprint.memory.is_none() && rules.memory_is_consumable;
                self.fills_node &=
                    takes_all_memory || (footprint.whole_node && !footprint.shares_cpus);
            }
        }
        if rules.shares_cpus(trial.least.oversubscribe) {
            least.0[0] = 0;
        }
        // The record of a job in several partitions has the default of any one of them.
        if !trial.needs.memory_given
            && trial.component.stage < crate::analysis::request::Stage::Queued
        {
            least.0[1] = 0;
        }
        self.least = Free([0, 1, 2].map(|at| self.least.0[at].min(least.0[at])));
        self.most_nodes = self.most_nodes.max(trial.sizing.max_nodes());
        if !trial.sizing.is_divisible() {
            self.most_cpus = self
                .most_cpus
                .min(least.cpus().saturating_mul(trial.sizing.max_nodes()));
        }
        self.is_known &= !rules.hides_nodes;
    }

    /// Raises each class's bound to what these pieces need of it by themselves.
    pub fn raise(
        &self,
        bounds: &mut [u64],
        trials: &[Trial<'_>],
        tasks: u64,
        pairs_left: &mut usize,
    ) {
        if self.unplaced < 2 || *pairs_left == 0 {
            return;
        }
        let inventory = trials[0].inventory;
        *pairs_left = pairs_left.saturating_sub(inventory.types.len());
        let mut most: SmallVec<[(usize, u64); 8]> = SmallVec::new();
        for each in inventory
            .types
            .iter()
            .filter(|each| self.classes.contains(each.class))
        {
            let kind = &inventory.kinds[each.kind].kind;
            let room = |trial: &Trial<'_>| {
                Some(Load::empty(kind, each.memory).times(
                    trial.footprint(each.kind)?,
                    kind,
                    trial.rules,
                    trial.who,
                    0,
                ))
            };
            most.push((
                each.class,
                trials
                    .iter()
                    .filter_map(room)
                    .max()
                    .unwrap_or(0)
                    .clamp(1, tasks),
            ));
        }
        most.sort_unstable();
        for class in most.chunk_by(|a, b| a.0 == b.0) {
            let (class, room) = class[class.len() - 1];
            bounds[class] = bounds[class].max(self.unplaced.div_ceil(room));
        }
    }
}
