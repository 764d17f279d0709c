//! What the nodes' resources are doing, and which of the idle ones the ordinary user could really have.

mod quota;
mod survey;

use std::collections::BTreeMap;
use std::sync::Arc;

use strum::{EnumCount, IntoStaticStr, VariantNames};

use self::quota::Quota;
use self::survey::{Offer, add, survey};
use crate::analysis::cluster::{Cluster, PartitionRules};
use crate::analysis::evaluate::Scheduler;
use crate::analysis::ids::NodeId;
use crate::analysis::request::ordinary::OrdinaryUsers;
use crate::analysis::view::{Derived, View};
use crate::model::node::Nodes;
use crate::model::resource::{Resource, ResourceId, Tally};

/// After `Allocated`, the best first.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, EnumCount, IntoStaticStr, VariantNames,
)]
#[strum(serialize_all = "snake_case")]
pub enum CapacityState {
    Allocated,
    Available,
    Stranded,
    Reserved,
    PoweredDown,
    Unavailable,
}

impl CapacityState {
    /// In the order of the variants.
    pub const LABELS: &[&str] = Self::VARIANTS;
}

/// For each resource, the amount in each [`CapacityState`]. A resource whose use is not known
/// cannot be divided into states, and is left out.
pub type Capacity = BTreeMap<Resource, [u64; CapacityState::COUNT]>;

type Sums = Tally<{ CapacityState::COUNT }>;

pub struct Capacities {
    pub cluster: Capacity,
    /// Beside [`View::partitions`].
    pub partitions: Vec<Capacity>,
    /// Beside [`Nodes::classes`].
    pub classes: Vec<Capacity>,
    /// By node: what each node offers through all of its partitions together.
    offers: Vec<Offer>,
    source: Arc<Cluster>,
}

impl Derived for Capacities {
    fn derive(view: &View<'_>) -> Option<Self> {
        let (scheduler, users) = (
            Scheduler::new(view)?.explaining(),
            view.derived::<OrdinaryUsers>()?,
        );
        let (nodes, inventory) = (scheduler.table, &*scheduler.cluster.inventory);
        let nothing = vec![Offer::none(CapacityState::Unavailable); nodes.all.len()];
        let mut totals = Totals {
            scheduler: &scheduler,
            offers: nothing.clone(),
            without_quota: nothing,
            quotas: BTreeMap::new(),
        };
        let mut partitions: Vec<Capacity> = Vec::new();
        for rules in &inventory.partitions {
            let known = users.same_as(rules).map(|other| partitions[other].clone());
            partitions.push(known.unwrap_or_else(|| totals.add_partition(&users, rules)));
        }
        partitions.truncate(view.partitions().map_or(0, <[_]>::len));
        let mut classes = vec![Vec::new(); nodes.classes.len()];
        (inventory.types.iter()).for_each(|each| classes[each.class].extend(each.nodes.iter()));
        Some(Self {
            cluster: totals.capacity(&classes.concat()),
            partitions,
            classes: classes
                .iter()
                .map(|members| totals.capacity(members))
                .collect(),
            offers: totals.offers,
            source: Arc::clone(&scheduler.cluster),
        })
    }
}

/// What the partitions offer together.
struct Totals<'a> {
    scheduler: &'a Scheduler<'a>,
    /// By node.
    offers: Vec<Offer>,
    /// The same, of only the partitions that have no quota.
    without_quota: Vec<Offer>,
    /// By the name of their QOS, which partitions may share.
    quotas: BTreeMap<&'a str, Quota>,
}

impl<'a> Totals<'a> {
    /// Returns the partition's own capacity.
    fn add_partition(&mut self, users: &OrdinaryUsers, rules: &'a PartitionRules) -> Capacity {
        let (scheduler, mut sums, mut is_open) = (self.scheduler, with_basics(), false);
        let quota = Quota::of(scheduler, users, rules);
        let is_used_up = quota.as_ref().is_some_and(|quota| quota.is_used_up);
        survey(scheduler, users, rules, |node, offer| {
            let offer = if is_used_up { offer.withdrawn() } else { offer };
            is_open |= offer.state == CapacityState::Available;
            add(&mut sums, &scheduler.cluster, scheduler.table, node, offer);
            self.offers[node] = self.offers[node].and(offer);
            if quota.is_none() {
                self.without_quota[node] = self.without_quota[node].and(offer);
            }
        });
        let mut capacity = sums.named(&scheduler.table.resources);
        if let Some(quota) = quota.filter(|_| is_open) {
            strand_beyond(&mut capacity, |resource| quota.left(resource));
            self.quotas.insert(&rules.record.qos, quota);
        }
        capacity
    }

    fn capacity(&self, members: &[NodeId]) -> Capacity {
        let Scheduler { cluster, table, .. } = self.scheduler;
        let sum = |offers: &[Offer]| {
            let mut sums = with_basics();
            (members.iter()).for_each(|&node| add(&mut sums, cluster, table, node, offers[node]));
            sums.named(&table.resources)
        };
        let mut capacity = sum(&self.offers);
        if !self.quotas.is_empty() {
            let otherwise = sum(&self.without_quota);
            strand_beyond(&mut capacity, |resource| {
                let left = self.quotas.values().map(|quota| quota.left(resource));
                left.fold(
                    otherwise[resource][CapacityState::Available as usize],
                    u64::saturating_add,
                )
            });
        }
        capacity
    }
}

fn strand_beyond(capacity: &mut Capacity, most: impl Fn(&Resource) -> u64) {
    for (resource, amounts) in capacity {
        let excess = amounts[CapacityState::Available as usize].saturating_sub(most(resource));
        amounts[CapacityState::Available as usize] -= excess;
        amounts[CapacityState::Stranded as usize] += excess;
    }
}

impl Capacities {
    /// `node` is an index into [`Nodes::all`].
    pub fn of_node(&self, nodes: &Nodes, node: usize) -> Capacity {
        let mut sums = Sums::default();
        add(
            &mut sums,
            &self.source,
            nodes,
            NodeId::new(node),
            self.offers[node],
        );
        sums.named(&nodes.resources)
    }
}

fn with_basics() -> Sums {
    let mut sums = Sums::default();
    sums.add_times(
        &[ResourceId::CPU, ResourceId::MEMORY, ResourceId::NODE].map(|id| (id, 0)),
        0,
        0,
    );
    sums
}
