//! The nodes that a plan has added so far, and the room that is left on them.

use std::collections::BTreeMap;

use crate::analysis::fit::{Cluster, Footprint, Load, Preference, Search};

pub struct NewNodes<'a> {
    cluster: &'a Cluster,
    /// How many of each node, by its rank.
    pub copies: BTreeMap<usize, u64>,
    /// How often a job has taken or kept some of them.
    pub uses: u64,
    /// Those with room left, in the scheduler's order of preference.
    open: Vec<Batch>,
    most_open: usize,
    aside: Vec<Batch>,
}

/// Copies of one node that have the same load.
#[derive(Clone)]
struct Batch {
    /// A rank.
    like: usize,
    /// How many copies of it come before these in the node table.
    first: u64,
    count: u64,
    /// Boxed, because batches are moved far more often than made.
    load: Box<Load>,
    is_empty: bool,
}

impl<'a> NewNodes<'a> {
    /// Beyond this many different loads the fullest counts as full, which can only add nodes.
    pub const MOST_OPEN: usize = 32;

    pub fn new(cluster: &'a Cluster, copies: &BTreeMap<usize, u64>) -> Self {
        let mut nodes = Self {
            cluster,
            copies: copies.clone(),
            uses: 0,
            open: Vec::new(),
            aside: Vec::new(),
            most_open: Self::MOST_OPEN + copies.len(),
        };
        for (&like, &count) in copies {
            nodes.keep(Batch {
                count,
                ..nodes.empty(like)
            });
        }
        nodes
    }

    /// Places up to `pieces`, and returns how many. Before each batch, `elsewhere` may place some
    /// on nodes that the scheduler prefers to it.
    pub fn take(
        &mut self,
        search: &Search<'_>,
        pieces: u64,
        mut elsewhere: impl FnMut(u64, Preference) -> u64,
    ) -> u64 {
        let (mut left, mut at, mut changed) = (pieces, 0, Vec::new());
        while left > 0 && at < self.open.len() {
            let Some((footprint, times)) = self.fit(search, &self.open[at]) else {
                at += 1;
                continue;
            };
            left -= elsewhere(left, self.preference(&self.open[at]));
            let batch = self.open.remove(at);
            let taken = left.min(times.min(search.most_per_node).saturating_mul(batch.count));
            changed.extend(self.filled(batch, search, &footprint, times, taken));
            self.uses += u64::from(taken > 0);
            left -= taken;
        }
        changed.into_iter().for_each(|batch| self.keep(batch));
        pieces - left
    }

    /// Among nodes of one weight, Slurm gives a job neighbours in its table if it can. This sets
    /// aside the nodes that it would pass over for that, until [`Self::bring_back`].
    pub fn set_strays_aside(&mut self, search: &Search<'_>, width: u64) {
        let has_room = |at: &usize| self.fit(search, &self.open[*at]).is_some();
        let mut roomy: Vec<_> = (0..self.open.len()).filter(has_room).collect();
        roomy.sort_unstable_by_key(|&at| (self.open[at].like, self.open[at].first));
        let are_neighbours = |&a: &usize, &b: &usize| {
            let (a, b) = (&self.open[a], &self.open[b]);
            a.like == b.like && a.first.saturating_add(a.count) == b.first
        };
        let is_wide_enough = |run: &&[usize]| {
            let counts = run.iter().map(|&at| self.open[at].count);
            counts.fold(0, u64::saturating_add) >= width
        };
        let (wide, narrow): (Vec<_>, Vec<_>) =
            roomy.chunk_by(are_neighbours).partition(is_wide_enough);
        let weight = |at: usize| self.cluster.nodes[self.open[at].like].weight;
        let Some(lightest) = wide.iter().map(|run| weight(run[0])).min() else {
            return;
        };
        let mut strays: Vec<_> = narrow.concat();
        strays.retain(|&at| weight(at) >= lightest);
        strays.sort_unstable();
        self.aside = strays
            .iter()
            .rev()
            .map(|&at| self.open.remove(at))
            .collect();
    }

    pub fn bring_back(&mut self) {
        (std::mem::take(&mut self.aside).into_iter()).for_each(|batch| self.keep(batch));
    }

    /// Gives no more jobs to those that could take a piece when empty.
    pub fn close(&mut self, search: &Search<'_>) {
        let open = std::mem::take(&mut self.open);
        let is_spared = |batch: &Batch| self.fit(search, &self.empty(batch.like)).is_none();
        let (spared, closed): (Vec<_>, Vec<_>) = open.into_iter().partition(is_spared);
        self.open = spared;
        self.uses += u64::from(!closed.is_empty());
    }

    /// How many of them have room for a piece, up to `enough`.
    pub fn with_room(&self, search: &Search<'_>, enough: u64) -> u64 {
        let mut roomy = (self.open.iter()).filter(|batch| self.fit(search, batch).is_some());
        let mut found = 0_u64;
        roomy.any(|batch| {
            found = found.saturating_add(batch.count);
            found >= enough
        });
        found.min(enough)
    }

    fn preference(&self, batch: &Batch) -> Preference {
        Preference::new(
            self.cluster,
            batch.like,
            (!batch.is_empty).then_some(&*batch.load),
        )
    }

    /// Adds as many copies of `like` as `pieces` need.
    pub fn add(&mut self, search: &Search<'_>, like: usize, pieces: u64) {
        let mut batch = self.empty(like);
        let Some((footprint, times)) = self.fit(search, &batch) else {
            return;
        };
        batch.count = pieces.div_ceil(times.min(search.most_per_node));
        batch.first = self.copies.get(&like).copied().unwrap_or(0);
        self.add_full(like, batch.count);
        self.filled(batch, search, &footprint, times, pieces)
            .for_each(|batch| self.keep(batch));
    }

    pub fn add_full(&mut self, like: usize, count: u64) {
        if count > 0 {
            let copies = self.copies.entry(like).or_default();
            *copies = copies.saturating_add(count);
        }
    }

    /// [`Self::copies`], less those that no job has taken.
    pub fn in_use(&self) -> BTreeMap<usize, u64> {
        let mut copies = self.copies.clone();
        for batch in self.open.iter().filter(|batch| batch.is_empty) {
            (copies.entry(batch.like)).and_modify(|count| *count -= batch.count);
        }
        copies.retain(|_, count| *count > 0);
        copies
    }

    pub fn times_on_empty(&self, search: &Search<'_>, like: usize) -> u64 {
        self.fit(search, &self.empty(like))
            .map_or(1, |(_, times)| times)
    }

    fn empty(&self, like: usize) -> Batch {
        let load = Load::empty(
            self.cluster.kind_of(like),
            self.cluster.nodes[like].load.memory,
        );
        Batch {
            like,
            first: 0,
            count: 1,
            load: Box::new(load),
            is_empty: true,
        }
    }

    fn fit(&self, search: &Search<'_>, batch: &Batch) -> Option<(Footprint, u64)> {
        let kind = self.cluster.kind_of(batch.like);
        if !search.among.contains(batch.like) || !search.may_fit(&batch.load, kind) {
            return None;
        }
        let footprint = Footprint::new(search.piece, kind, search.rules)?;
        let times = search.times(&footprint, &batch.load, kind, 0);
        (times > 0).then_some((footprint, times))
    }

    /// What becomes of a batch that takes `pieces`, node by node: some are full, one is in part.
    fn filled(
        &self,
        batch: Batch,
        search: &Search<'_>,
        footprint: &Footprint,
        times: u64,
        pieces: u64,
    ) -> impl Iterator<Item = Batch> + use<> {
        let times = times.min(search.most_per_node);
        let (full, rest) = (pieces / times, pieces % times);
        let in_part = u64::from(rest > 0);
        let parts = [
            (0, full, times),
            (full, in_part, rest),
            (full + in_part, batch.count - full - in_part, 0),
        ];
        let parts = parts.map(|(before, count, times)| {
            let mut part = (count > 0).then(|| Batch {
                first: batch.first.saturating_add(before),
                count,
                ..batch.clone()
            })?;
            if times > 0 {
                part.is_empty = false;
                part.load.add(
                    footprint,
                    self.cluster.kind_of(batch.like),
                    search.rules,
                    search.who,
                    times,
                );
            }
            Some(part)
        });
        parts.into_iter().flatten()
    }

    fn keep(&mut self, batch: Batch) {
        if batch.load.most_cpus(self.cluster.kind_of(batch.like)) == 0
            || batch.load.free_memory == 0
        {
            return;
        }
        let at = self
            .open
            .partition_point(|open| self.preference(open) <= self.preference(&batch));
        self.open.insert(at, batch);
        if self.open.len() > self.most_open {
            let fullest = (0..self.open.len()).min_by_key(|&at| self.room_left(&self.open[at]));
            self.open.remove(fullest.unwrap_or(0));
        }
    }

    /// Of its scarcest resource, in thousandths of a node.
    fn room_left(&self, batch: &Batch) -> u64 {
        let (load, kind) = (&batch.load, self.cluster.kind_of(batch.like));
        let shares = [
            (load.most_cpus(kind), kind.cpus),
            (load.free_memory, load.memory),
            (load.free_gpus(kind), kind.count(kind.gpu_places())),
        ];
        let least = shares
            .into_iter()
            .filter_map(|(free, all)| (free * 1000).checked_div(all))
            .min();
        least.unwrap_or(0).saturating_mul(batch.count)
    }
}
