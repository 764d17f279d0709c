//! The nodes that a plan has added, and the room that is left on them.

use std::collections::BTreeMap;

use super::{Free, Inventory, Load};
use crate::analysis::ids::NodeId;

/// Beyond this many different loads the fullest counts as full, which can only add nodes.
const MOST_OPEN: usize = 128;

#[derive(Default)]
pub struct AddedNodes {
    /// How many copies there are of each node.
    pub copies: BTreeMap<NodeId, u64>,
    /// Those with room left.
    pub open: Vec<Batch>,
    count: u64,
    /// Whether only the copies of one node are neighbours in Slurm's node table, and not all copies.
    pub lie_apart: bool,
}

/// Neighbouring copies of one node that have the same load.
pub struct Batch {
    pub like: NodeId,
    /// That of the first in Slurm's node table. We take new nodes to come last there.
    pub position: u64,
    pub count: u64,
    pub free: Free,
    /// Boxed, because batches are looked at far more often than their loads.
    pub load: Box<Load>,
    pub is_unused: bool,
}

impl AddedNodes {
    /// Adds empty nodes, and returns their place in [`Self::open`].
    pub fn add(&mut self, inventory: &Inventory, like: NodeId, count: u64) -> usize {
        let kind = inventory.kind_of(like);
        let load = Box::new(Load::empty(kind, inventory.nodes[like].memory));
        let copies = self.copies.entry(like).or_default();
        let position = match self.lie_apart {
            true => copies.saturating_add((like.index() as u64) << 32),
            false => self.count,
        };
        self.open.push(Batch {
            like,
            position: position.saturating_add(inventory.nodes.len() as u64 + 1),
            count,
            free: load.free(kind),
            load,
            is_unused: true,
        });
        self.count = self.count.saturating_add(count);
        *copies = copies.saturating_add(count);
        self.open.len() - 1
    }

    /// Changes the load of the first `count` nodes of a batch. Every batch keeps its place until
    /// [`Self::tidy`].
    pub fn fill(
        &mut self,
        inventory: &Inventory,
        at: usize,
        count: u64,
        change: impl FnOnce(&mut Load),
    ) {
        let batch = &mut self.open[at];
        let mut load = batch.load.clone();
        change(&mut load);
        let filled = Batch {
            count,
            free: load.free(inventory.kind_of(batch.like)),
            load,
            is_unused: false,
            ..*batch
        };
        batch.position = batch.position.saturating_add(count);
        batch.count -= count;
        self.open.push(filled);
    }

    /// Forgets the nodes that are full.
    pub fn tidy(&mut self) {
        (self.open).retain(|batch| batch.count > 0 && batch.free.cpus() > 0);
        while self.open.len() > MOST_OPEN + self.copies.len().min(MOST_OPEN) {
            let used = self
                .open
                .iter()
                .enumerate()
                .filter(|(_, batch)| !batch.is_unused);
            match used.min_by_key(|(_, batch)| (batch.free.cpus(), batch.position)) {
                Some((fullest, _)) => _ = self.open.swap_remove(fullest),
                None => break,
            }
        }
    }

    /// [`Self::copies`], less those that no job has taken.
    pub fn in_use(&self) -> BTreeMap<NodeId, u64> {
        let mut copies = self.copies.clone();
        for batch in self.open.iter().filter(|batch| batch.is_unused) {
            (copies.entry(batch.like)).and_modify(|count| *count -= batch.count);
        }
        copies.retain(|_, count| *count > 0);
        copies
    }
}
