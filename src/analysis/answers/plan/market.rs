//! What nodes cost, and for which demand anybody would add them.

use std::borrow::Cow;

use super::replay::Copies;
use crate::analysis::cluster::{Accounts, Inventory};
use crate::analysis::ids::{NodeId, NodeTypeId, PartitionId, QosId};
use crate::analysis::request::Request;
use crate::analysis::view::View;
use crate::model::node::Nodes;

/// A name in the plan's flags that the cluster does not have, as a message. A plan made without it
/// would buy the wrong nodes.
pub fn mistake(view: &View<'_>) -> Option<String> {
    let flags = view.purchasing();
    let unknown = |flag: &str, name: &String, known: Vec<&str>| {
        let is_known = known.iter().any(|known| {
            known == name || (flag.ends_with("qos") && known.eq_ignore_ascii_case(name))
        });
        let known = if known.is_empty() {
            "none".to_owned()
        } else {
            known.join(", ")
        };
        (!is_known).then(|| {
            format!("--{flag} names {name:?}, so there is no plan. The cluster has these: {known}")
        })
    };
    let classes = flags.prices.iter().map(|(name, _)| {
        unknown(
            "node-class.cost",
            name,
            view.nodes()?.classes.iter().map(String::as_str).collect(),
        )
    });
    let partitions = flags.ignored_partitions.iter().map(|name| {
        unknown(
            "plan.ignore-partitions",
            name,
            view.partitions()?.iter().map(|each| &*each.name).collect(),
        )
    });
    let qos = flags.ignored_qos.iter().map(|name| {
        unknown(
            "plan.ignore-qos",
            name,
            view.accounting()?
                .qos
                .iter()
                .map(|each| &*each.name)
                .collect(),
        )
    });
    classes.chain(partitions).chain(qos).flatten().next()
}

pub struct Market<'a> {
    inventory: &'a Inventory,
    /// By type; `None` for one that is never added.
    prices: Vec<Option<f64>>,
}

impl<'a> Market<'a> {
    pub fn new(view: &View<'_>, inventory: &'a Inventory, nodes: &Nodes) -> Self {
        let (given, classes) = (&view.purchasing().prices, &nodes.classes);
        let sizes = (0..inventory.types.len()).map(|at| size(inventory, NodeTypeId::new(at)));
        let (sizes, mut all) = (Vec::from_iter(sizes), [0.0; 3]);
        for (size, each) in sizes.iter().zip(&inventory.types) {
            (all.iter_mut().zip(size))
                .for_each(|(all, size)| *all += size * each.nodes.len() as f64);
        }
        let prices = sizes
            .iter()
            .zip(&inventory.types)
            .map(|(size, each)| match &given[..] {
                [] => Some(
                    size.iter()
                        .zip(all)
                        .map(|(own, all)| own / all.max(1.0))
                        .sum(),
                ),
                _ => (given
                    .iter()
                    .rfind(|(class, _)| *class == classes[each.class]))
                .map(|(_, price)| *price),
            });
        Self {
            inventory,
            prices: prices.collect(),
        }
    }

    /// The types that may be added, the cheapest first.
    pub fn for_sale(&self) -> Vec<(NodeTypeId, f64)> {
        let priced =
            NodeTypeId::enumerate(&self.prices).filter_map(|(id, price)| Some((id, (*price)?)));
        let mut priced = Vec::from_iter(priced);
        priced.sort_by(|(_, a), (_, b)| a.total_cmp(b));
        priced
    }

    pub fn price(&self, copies: &Copies) -> f64 {
        let price = |like: NodeId| self.prices[self.inventory.nodes[like].node_type].unwrap_or(0.0);
        copies
            .iter()
            .map(|(&like, &count)| price(like) * count as f64)
            .sum()
    }
}

/// CPUs, memory and GPUs.
pub fn size(inventory: &Inventory, id: NodeTypeId) -> [f64; 3] {
    let each = &inventory.types[id];
    let kind = &inventory.kinds[each.kind].kind;
    [kind.cpus, each.memory, kind.count(kind.gpu_places())].map(|amount| amount as f64)
}

/// `--plan.ignore-partitions` and `--plan.ignore-qos`.
pub struct Ignored {
    partitions: Vec<PartitionId>,
    qos: Vec<QosId>,
}

impl Ignored {
    pub fn new(view: &View<'_>, inventory: &Inventory) -> Self {
        let (purchasing, accounts) = (view.purchasing(), Accounts::of(view));
        Self {
            partitions: (purchasing.ignored_partitions.iter())
                .filter_map(|name| inventory.partition_named(name))
                .collect(),
            qos: (purchasing.ignored_qos.iter())
                .filter_map(|name| accounts.as_ref()?.qos_named(name))
                .collect(),
        }
    }

    /// The request without the partitions that are ignored. `None` if nothing of it is left.
    pub fn rest_of<'r>(&self, request: &'r Request) -> Option<Cow<'r, Request>> {
        let mut rest = Cow::Borrowed(request);
        for (at, component) in request.components.iter().enumerate() {
            let (qos, is_ignored) = (&component.submitter.qos, |id: &PartitionId| {
                self.partitions.contains(id)
            });
            if component.partitions.iter().all(is_ignored)
                || (!qos.is_empty() && qos.iter().all(|id| self.qos.contains(id)))
            {
                return None;
            } else if component.partitions.iter().any(is_ignored) {
                rest.to_mut().components[at].partitions = component
                    .partitions
                    .iter()
                    .copied()
                    .filter(|id| !is_ignored(id))
                    .collect();
            }
        }
        Some(rest)
    }
}
