//! What the rules work on: the nodes that are left, and what a job would be charged.

use std::sync::Arc;

use foldhash::{HashMap, HashSet};

use super::topology::Spread;
use crate::analysis::cluster::{Counter, Eligible, Usage};
use crate::analysis::ids::{NodeId, NodeSet};
use crate::analysis::verdict::{Allocation, Charge, Charges, Obstacle, Step};
use crate::model::parse::constraint::Selection;

pub struct Candidates {
    pub nodes: NodeSet,
    /// The nodes whose copies would do, if the trial has copies. A copy is healthy, empty and new,
    /// so most rules leave this alone.
    pub models: Option<NodeSet>,
    /// The nodes that it must have.
    pub named: Option<NodeSet>,
    /// For a constraint with counts or choices.
    pub selection: Option<Arc<Selection>>,
    pub spread: Option<Spread>,
    /// `None` until every rule has said which nodes suit it.
    pub eligible: Option<Arc<Eligible>>,
    /// `None` unless the scheduler explains.
    pub steps: Option<Vec<Step>>,
    rule: &'static str,
}

impl Candidates {
    pub fn new(nodes: NodeSet, explains: bool) -> Self {
        Self {
            nodes,
            models: None,
            named: None,
            selection: None,
            spread: None,
            eligible: None,
            steps: explains.then(Vec::new),
            rule: "",
        }
    }

    pub fn apply(&mut self, name: &'static str, rule: impl FnOnce(&mut Self)) {
        self.rule = name;
        rule(self);
    }

    pub fn eligible(&self) -> &Arc<Eligible> {
        self.eligible
            .as_ref()
            .expect("a trial sets it before it hands candidates out")
    }

    pub fn remove(&mut self, nodes: &NodeSet, obstacle: impl FnOnce() -> Obstacle) {
        if let Some(steps) = self.steps.as_mut().filter(|_| !nodes.is_empty()) {
            steps.push(Step {
                rule: self.rule,
                obstacle: obstacle(),
                nodes: nodes.clone(),
                removed: nodes & &self.nodes,
            });
        }
        self.nodes -= nodes;
    }

    pub fn keep(&mut self, nodes: &NodeSet, obstacle: impl FnOnce() -> Obstacle) {
        match self.steps {
            Some(_) => self.remove(&(&self.nodes - nodes), obstacle),
            None => self.nodes &= nodes,
        }
    }

    pub fn refuse_new_nodes(&mut self) {
        self.models = None;
    }
}

/// What limits and licences make of one allocation.
#[derive(Default)]
pub struct Admission {
    pub charges: Charges,
    pub obstacles: Vec<Obstacle>,
    /// What was charged before it, and is not yet in the scheduler's usage.
    before: HashMap<Counter, f64>,
    /// The nodes for which that was.
    pub counted: HashSet<NodeId>,
}

impl Admission {
    pub fn after(earlier: &[Allocation]) -> Self {
        let mut admission = Self::default();
        (earlier.iter()).for_each(|allocation| allocation.charges.add_to(&mut admission.before, 1));
        admission
    }

    /// Counts its charges for so many jobs on a node, and is then ready for the next allocation.
    pub fn settle(&mut self, jobs: u64, node: NodeId) {
        std::mem::take(&mut self.charges).add_to(&mut self.before, jobs);
        self.counted.insert(node);
    }

    /// What the trial's jobs so far have added to a counter.
    pub fn ahead(&self, usage: &Usage, counter: Counter) -> f64 {
        let both = [&usage.counters, &self.before];
        both.into_iter()
            .filter_map(|counters| counters.get(&counter))
            .sum()
    }

    /// `room` is for how many such jobs the counter has room.
    pub fn charge(&mut self, charge: Charge, room: u64, obstacle: impl FnOnce() -> Obstacle) {
        self.charges.most = self.charges.most.min(room);
        self.charges.all.push(charge);
        self.obstacles.extend((room == 0).then(obstacle));
    }
}
