//! A type for each kind of index, and sets of nodes.

use std::ops::{BitAnd, BitAndAssign, BitOrAssign, Index, IndexMut, Sub, SubAssign};

use fixedbitset::FixedBitSet;

macro_rules! indexes {
    ($($(#[$doc:meta])* $name:ident,)*) => {$(
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub struct $name(u32);

        impl $name {
            pub fn new(index: usize) -> Self {
                Self(index as u32)
            }

            pub fn index(self) -> usize {
                self.0 as usize
            }

            /// The items of a table, each with its index.
            pub fn enumerate<T>(table: &[T]) -> impl Iterator<Item = (Self, &T)> + Clone {
                (0..).map(Self).zip(table)
            }
        }

        impl<T> Index<$name> for [T] {
            type Output = T;

            fn index(&self, id: $name) -> &T {
                &self[id.index()]
            }
        }

        impl<T> Index<$name> for Vec<T> {
            type Output = T;

            fn index(&self, id: $name) -> &T {
                &self[id.index()]
            }
        }

        impl<T> IndexMut<$name> for Vec<T> {
            fn index_mut(&mut self, id: $name) -> &mut T {
                &mut self[id.index()]
            }
        }
    )*};
}

indexes! {
    /// Into [`crate::model::node::Nodes::all`], which is in the order of Slurm's node table.
    NodeId,
    /// Into [`super::cluster::Inventory::kinds`].
    KindId,
    /// Into [`super::cluster::Inventory::types`].
    NodeTypeId,
    /// Into [`super::cluster::Inventory::partitions`], and the partitions of the view.
    PartitionId,
    /// Into the reservations of the view.
    ReservationId,
    /// Into [`crate::model::job::table::Jobs::all`]. It is not the job's id.
    JobIndex,
    /// Into [`super::queue::Queue::requests`].
    RequestId,
}

/// Slurm's own id of an association, which stays the same from one refresh to the next.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct AssociationId(pub u32);

/// Slurm's own id of a QOS.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct QosId(pub u32);

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct NodeSet(FixedBitSet);

impl NodeSet {
    /// How many neighbouring nodes one of [`Self::words`] stands for.
    pub const WORD: usize = usize::BITS as usize;

    /// `size` is the number of nodes in the cluster.
    pub fn of(size: usize, nodes: impl IntoIterator<Item = NodeId>) -> Self {
        let mut set = Self(FixedBitSet::with_capacity(size));
        nodes.into_iter().for_each(|node| set.insert(node));
        set
    }

    pub fn insert(&mut self, node: NodeId) {
        self.0.insert(node.index());
    }

    /// For a set that may still be the default one, which has no size.
    pub fn grow_and_insert(&mut self, node: NodeId, size: usize) {
        self.0.grow(size);
        self.insert(node);
    }

    pub fn remove(&mut self, node: NodeId) {
        self.0.remove(node.index());
    }

    pub fn clear(&mut self) {
        self.0.clear();
    }

    pub fn contains(&self, node: NodeId) -> bool {
        self.0.contains(node.index())
    }

    pub fn len(&self) -> u64 {
        self.0.count_ones(..) as u64
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_clear()
    }

    pub fn iter(&self) -> impl Iterator<Item = NodeId> {
        self.0.ones().map(NodeId::new)
    }

    pub fn overlaps(&self, other: &Self) -> bool {
        !self.0.is_disjoint(&other.0)
    }

    pub fn is_within(&self, other: &Self) -> bool {
        self.0.is_subset(&other.0)
    }

    pub fn words(&self) -> &[usize] {
        self.0.as_slice()
    }

    pub fn first_in_both(&self, other: &Self) -> Option<NodeId> {
        let both = self.words().iter().zip(other.words()).map(|(a, b)| a & b);
        let (at, word) = both.enumerate().find(|&(_, word)| word != 0)?;
        Some(NodeId::new(
            at * Self::WORD + word.trailing_zeros() as usize,
        ))
    }

    pub fn bytes(&self) -> usize {
        size_of_val(self.words())
    }
}

impl From<FixedBitSet> for NodeSet {
    fn from(bits: FixedBitSet) -> Self {
        Self(bits)
    }
}

impl AsRef<FixedBitSet> for NodeSet {
    fn as_ref(&self) -> &FixedBitSet {
        &self.0
    }
}

impl BitAndAssign<&Self> for NodeSet {
    fn bitand_assign(&mut self, other: &Self) {
        self.0.intersect_with(&other.0);
    }
}

impl BitOrAssign<&Self> for NodeSet {
    fn bitor_assign(&mut self, other: &Self) {
        self.0.union_with(&other.0);
    }
}

impl SubAssign<&Self> for NodeSet {
    fn sub_assign(&mut self, other: &Self) {
        self.0.difference_with(&other.0);
    }
}

impl BitAnd for &NodeSet {
    type Output = NodeSet;

    fn bitand(self, other: Self) -> NodeSet {
        let mut both = self.clone();
        both &= other;
        both
    }
}

impl Sub for &NodeSet {
    type Output = NodeSet;

    fn sub(self, other: Self) -> NodeSet {
        let mut rest = self.clone();
        rest -= other;
        rest
    }
}
