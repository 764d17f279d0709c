//! What each node has free, indexed so that a job is tried only on nodes that may take it.

use crate::analysis::ids::{NodeId, NodeSet};

/// CPUs, memory and GPUs. No job that needs more of one of them fits.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Free(pub [u64; 3]);

impl Free {
    pub fn covers(self, wanted: Self) -> bool {
        (self.0[0] >= wanted.0[0]) & (self.0[1] >= wanted.0[1]) & (self.0[2] >= wanted.0[2])
    }

    pub fn cpus(self) -> u64 {
        self.0[0]
    }

    pub fn gpus(self) -> u64 {
        self.0[2]
    }

    fn most(nodes: &[Self]) -> Self {
        // A node without a free CPU takes no job, whatever else it has free.
        let usable = nodes.iter().filter(|free| free.cpus() > 0);
        usable.fold(Self::default(), |most, free| {
            Self([0, 1, 2].map(|at| most.0[at].max(free.0[at])))
        })
    }
}

#[derive(Clone, Debug)]
pub struct FreeIndex {
    nodes: Vec<Free>,
    /// For each word of a [`NodeSet`], the most that any of its nodes has.
    words: Vec<Free>,
}

impl FreeIndex {
    pub fn new(nodes: impl Iterator<Item = Free>) -> Self {
        let nodes: Vec<Free> = nodes.collect();
        Self {
            words: nodes.chunks(NodeSet::WORD).map(Free::most).collect(),
            nodes,
        }
    }

    pub fn set(&mut self, node: NodeId, free: Free) {
        self.nodes[node] = free;
        let word = node.index() / NodeSet::WORD;
        let neighbours = self.nodes.chunks(NodeSet::WORD).nth(word);
        self.words[word] = Free::most(neighbours.unwrap_or_default());
    }

    /// The nodes that are in both sets and have at least `wanted`, in the order of the table.
    pub fn covering<'a>(
        &'a self,
        [a, b]: [&'a NodeSet; 2],
        wanted: Free,
    ) -> impl Iterator<Item = NodeId> + 'a {
        let words = a.words().iter().zip(b.words()).map(|(a, b)| a & b);
        let words = (words.zip(&self.words).enumerate())
            .filter(move |(_, (word, most))| *word != 0 && most.covers(wanted));
        let nodes = words.flat_map(|(at, (word, _))| {
            let rest = |&word: &usize| Some(word & (word - 1)).filter(|&rest| rest != 0);
            std::iter::successors(Some(word), rest)
                .map(move |word| NodeId::new(at * NodeSet::WORD + word.trailing_zeros() as usize))
        });
        nodes.filter(move |&node| self.nodes[node].covers(wanted))
    }
}
