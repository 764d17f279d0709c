//! How the nodes are wired, as far as the scheduler heeds it.

/// The default comes first.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Topologies {
    pub all: Vec<Topology>,
}

impl Topologies {
    /// An empty name is the default.
    pub fn named(&self, name: &str) -> Option<&Topology> {
        match name {
            "" => self.all.first(),
            _ => self.all.iter().find(|topology| topology.name == name),
        }
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct Topology {
    /// `default` without a topology.yaml.
    pub name: String,
    pub layout: Layout,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Layout {
    Flat,
    Tree(Vec<Switch>),
    Blocks {
        /// The base blocks, in Slurm's order.
        blocks: Vec<Block>,
        /// In nodes, smallest first.
        sizes: Vec<u32>,
    },
    /// A ring or a torus, or blocks of a release that does not tell their sizes.
    Unknown,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Switch {
    pub name: String,
    /// 0 for a leaf.
    pub level: u16,
    /// A host list of all the nodes below it.
    pub nodes: String,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Block {
    pub name: String,
    /// A host list.
    pub nodes: String,
}
