//! What limits would count against a task: not what it asks for, but what it would be given.

use std::collections::BTreeMap;

use crate::analysis::fit::{Footprint, Load, Sizing, Split, Who};
use crate::analysis::requests::Layout;
use crate::model::job::shape;
use crate::model::resource::{Resource, ResourceId};

/// Slurm chooses a job's nodes without regard to limits, and tests them afterwards.
pub struct Charges {
    /// On the least nodes that serve it.
    pub least: Charge,
    /// The most on any other kind of node, if that is more.
    pub most: Option<Charge>,
}

#[derive(Clone, PartialEq)]
pub struct Charge {
    pub amounts: Vec<(ResourceId, u64)>,
    pub billing: u64,
    /// How many such tasks share a node.
    pub per_node: u32,
}

impl Charges {
    pub fn new(layout: &Layout<'_>, asked: &Charge) -> Self {
        let (sizing, parts) = (layout.sizing, (&layout.parts[..], &layout.route.parts[..]));
        let ([part], [nodes]) = parts else {
            return Self::as_asked(asked);
        };
        let least = asked.given(sizing, part.kind, &part.split, &part.footprint);
        let kinds = &sizing.cluster.kinds;
        let varies = part.footprint.whole_node
            || part.footprint.memory.is_none()
            || (kinds.iter()).any(|kind| kind.cpus_per_core > kinds[part.kind].cpus_per_core);
        let mut most = least.clone();
        for kind in (0..kinds.len()).filter(|&kind| varies && kind != part.kind) {
            if let Some((split, footprint)) = sizing.split(nodes, kind, &nodes.models) {
                let other = asked.given(sizing, kind, &split, &footprint);
                most.amounts = shape::raised(&most.amounts, &other.amounts);
                most.billing = most.billing.max(other.billing);
            }
        }
        let most = (most != least).then_some(most);
        Self { least, most }
    }

    pub fn as_asked(asked: &Charge) -> Self {
        Self {
            least: asked.clone(),
            most: None,
        }
    }
}

impl Charge {
    /// What a task that asks for this would be given on nodes of one kind.
    fn given(
        &self,
        sizing: Sizing<'_>,
        kind: usize,
        split: &Split<'_>,
        footprint: &Footprint,
    ) -> Self {
        let (asked, billing, pieces) = (&self.amounts, self.billing, split.pieces);
        let kind = &sizing.cluster.kinds[kind];
        let memory = sizing.cluster.nodes[kind.ranks.start].load.memory;
        let times = Load::empty(kind, memory).times(footprint, kind, sizing.rules, Who::Anyone, 0);

        let mut given = Vec::new();
        // Unequal pieces were rounded up to the largest, and would overstate the whole.
        let asked_cpus = asked.iter().find(|(id, _)| *id == ResourceId::CPU);
        if footprint.cpus_charged > split.piece.cpus || !sizing.is_divisible() {
            given.push((
                ResourceId::CPU,
                footprint.cpus_charged.saturating_mul(pieces),
            ));
            given.push((
                ResourceId::MEMORY,
                footprint.memory.unwrap_or(0).saturating_mul(pieces),
            ));
        }
        let mut amounts = asked.clone();
        // The record has the defaults of whichever partition was tried last.
        if sizing.has_several_partitions && !sizing.is_divisible() {
            amounts.retain(|(id, _)| given.iter().all(|(own, _)| own != id));
        }
        amounts = shape::raised(&amounts, &given);
        if !sizing.rules.memory_is_consumable || footprint.memory.is_none() {
            amounts.retain(|&(id, _)| id != ResourceId::MEMORY);
        }
        if sizing.rules.memory_is_consumable && footprint.memory.is_none() {
            amounts.push((ResourceId::MEMORY, memory.saturating_mul(pieces)));
        }
        if footprint.whole_node {
            let mut all_gres = BTreeMap::<ResourceId, u64>::new();
            for gres in kind.gres.iter().filter(|gres| gres.is_consumed) {
                let any_model = Resource {
                    model: "".into(),
                    ..gres.resource.clone()
                };
                let ids =
                    [&any_model, &gres.resource].map(|resource| sizing.resources.find(resource));
                let is_asked = |id: &ResourceId| asked.iter().any(|(known, _)| known == id);
                let id = ids.into_iter().flatten().max_by_key(is_asked);
                if let Some(id) = id {
                    let sum = all_gres.entry(id).or_default();
                    *sum = sum.saturating_add(gres.count.saturating_mul(pieces));
                }
            }
            amounts = shape::raised(&amounts, &Vec::from_iter(all_gres));
        }
        Self {
            // Without `TRESBillingWeights`, a job is billed for its CPUs.
            billing: match given.first() {
                Some(&(_, cpus)) if asked_cpus == Some(&(ResourceId::CPU, billing)) => cpus,
                _ => billing,
            },
            amounts,
            per_node: u32::try_from(times / split.most_per_node)
                .unwrap_or(u32::MAX)
                .max(1),
        }
    }
}
