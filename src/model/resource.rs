//! The things that jobs hold and ask for, and sums of them.

use std::borrow::Cow;
use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use foldhash::HashMap;
use smallvec::SmallVec;

/// The `resource` and `model` labels of a series.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Resource {
    pub name: Cow<'static, str>,
    /// Empty where there is none, or any will do.
    pub model: Cow<'static, str>,
}

/// `memcmp` is many times slower on the dangling address of `""`, even for a length of 0.
const NO_MODEL: Cow<'static, str> = Cow::Borrowed(" ".trim_ascii_end());

impl Resource {
    pub const CPU: Self = Self::plain("cpu");
    pub const MEMORY: Self = Self::plain("memory");
    pub const NODE: Self = Self::plain("node");
    /// What limits count of a job by `TRESBillingWeights`.
    pub const BILLING: Self = Self::plain("billing");
    pub const GPU: Self = Self::plain("gpu");
    /// What every cluster has, in the order of their ids.
    pub const BASIC: [Self; 3] = [Self::CPU, Self::MEMORY, Self::NODE];

    const fn plain(name: &'static str) -> Self {
        Self {
            name: Cow::Borrowed(name),
            model: NO_MODEL,
        }
    }

    pub fn gres(name: &str, model: &str) -> Self {
        // A site may call a GRES `memory`; it must not be added to the real thing.
        let taken = Self::BASIC.iter().any(|basic| basic.name == name);
        let name = if taken {
            format!("gres/{name}")
        } else {
            name.to_owned()
        };
        Self {
            name: name.into(),
            model: match model {
                "" => NO_MODEL,
                _ => model.to_owned().into(),
            },
        }
    }

    pub fn license(name: &str) -> Self {
        Self {
            name: format!("license/{name}").into(),
            model: NO_MODEL,
        }
    }

    pub fn is_gpu(&self) -> bool {
        self.name == "gpu"
    }

    pub fn is_license(&self) -> bool {
        self.name.starts_with("license/")
    }

    /// Whether a request for `self` can be met with `offered`.
    pub fn accepts(&self, offered: &Self) -> bool {
        self.name == offered.name && (self.model.is_empty() || self.model == offered.model)
    }

    /// Base units in one of ours: bytes in a MiB for memory.
    pub fn unit(&self) -> u64 {
        if self.name == Self::MEMORY.name {
            1 << 20
        } else {
            1
        }
    }
}

pub type Amounts = BTreeMap<Resource, u64>;

pub fn add(amounts: &mut Amounts, resource: &Resource, amount: u64) {
    match amounts.get_mut(resource) {
        Some(sum) => *sum = sum.saturating_add(amount),
        None => drop(amounts.insert(resource.clone(), amount)),
    }
}

/// A resource's place in one [`ResourceTable`]. Sums over many records index by it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct ResourceId(u32);

impl ResourceId {
    pub const CPU: Self = Self(0);
    pub const MEMORY: Self = Self(1);
    pub const NODE: Self = Self(2);
}

/// The GRES models that the nodes have. Any user can ask for others, as many as they like.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct KnownModels {
    models: Arc<BTreeSet<Resource>>,
    /// Whether every node was seen.
    complete: bool,
}

impl KnownModels {
    /// The `model` of what a job asks for and no node has.
    pub const UNKNOWN: &str = "unknown";
    /// While some nodes are not known, requests are believed until a table is this large.
    const MOST_ON_TRUST: usize = 64;

    pub fn new(of_nodes: &ResourceTable, complete: bool) -> Self {
        Self {
            models: Arc::new(of_nodes.resources.iter().cloned().collect()),
            complete,
        }
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct ResourceTable {
    known: KnownModels,
    resources: Vec<Resource>,
    ids: HashMap<Resource, ResourceId>,
}

impl Default for ResourceTable {
    fn default() -> Self {
        let mut table = Self {
            known: KnownModels::default(),
            resources: Vec::new(),
            ids: HashMap::default(),
        };
        for basic in Resource::BASIC {
            table.id(basic);
        }
        table
    }
}

impl ResourceTable {
    pub fn limited_to(known: KnownModels) -> Self {
        Self {
            known,
            ..Self::default()
        }
    }

    /// Whether it is limited to these models, and so has taken none on trust.
    pub fn has_only(&self, known: &KnownModels) -> bool {
        known.complete && self.known == *known
    }

    /// [`Self::id`], for what a job only asks for: the models that no node has share one id.
    pub fn requested_id(&mut self, mut resource: Resource) -> ResourceId {
        let on_trust = || {
            self.resources.len() < KnownModels::MOST_ON_TRUST || self.ids.contains_key(&resource)
        };
        let exists = resource.model.is_empty() || self.known.models.contains(&resource);
        if !exists && (self.known.complete || !on_trust()) {
            resource.model = KnownModels::UNKNOWN.into();
        }
        self.id(resource)
    }

    pub fn find(&self, resource: &Resource) -> Option<ResourceId> {
        self.ids.get(resource).copied()
    }

    pub fn id(&mut self, resource: Resource) -> ResourceId {
        *self.ids.entry(resource).or_insert_with_key(|resource| {
            self.resources.push(resource.clone());
            ResourceId(self.resources.len() as u32 - 1)
        })
    }
}

impl std::hash::Hash for ResourceTable {
    fn hash<H: std::hash::Hasher>(&self, state: &mut H) {
        self.resources.hash(state);
    }
}

impl std::ops::Index<ResourceId> for ResourceTable {
    type Output = Resource;

    fn index(&self, id: ResourceId) -> &Resource {
        &self.resources[id.0 as usize]
    }
}

/// `N` sums for each resource that has been added to, even if only with zero.
#[derive(Clone, Debug, Default)]
pub struct Tally<const N: usize>(SmallVec<[(ResourceId, [u64; N]); 3]>);

impl<const N: usize> Tally<N> {
    pub fn add(&mut self, id: ResourceId, column: usize, amount: u64) {
        // Rows are sorted by id, and the first few ids are nearly always there.
        let mut at = id.0 as usize;
        if self.0.get(at).is_none_or(|(found, _)| *found != id) {
            at = self
                .0
                .binary_search_by_key(&id, |(id, _)| *id)
                .unwrap_or_else(|at| {
                    self.0.insert(at, (id, [0; N]));
                    at
                });
        }
        let sum = &mut self.0[at].1[column];
        *sum = sum.saturating_add(amount);
    }

    pub fn add_times(&mut self, amounts: &[(ResourceId, u64)], column: usize, times: u64) {
        for &(id, amount) in amounts {
            self.add(id, column, amount.saturating_mul(times));
        }
    }

    pub fn rows(&self) -> &[(ResourceId, [u64; N])] {
        &self.0
    }

    pub fn named(&self, table: &ResourceTable) -> BTreeMap<Resource, [u64; N]> {
        self.0
            .iter()
            .map(|&(id, sums)| (table[id].clone(), sums))
            .collect()
    }
}
