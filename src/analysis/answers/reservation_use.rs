//! How much of each active reservation is in use.

use std::collections::BTreeMap;

use crate::analysis::view::View;
use crate::model::job::table::Jobs;
use crate::model::node::{NodeRanges, Nodes};
use crate::model::reservation::{Extent, Reservation};
use crate::model::resource::{self, Amounts, Resource};

#[derive(Clone, Copy, Debug, Default)]
pub struct Use {
    pub allocated: u64,
    pub idle: u64,
}

/// A resource whose use is not known is left out.
///
/// Whole nodes are judged by what runs on them, even if it started before the reservation did.
/// Cores and licences are judged by the jobs that run in the reservation.
pub fn use_of(reservation: &Reservation, view: &View<'_>) -> BTreeMap<Resource, Use> {
    let mut uses = BTreeMap::new();
    let mut shared = reservation.licenses.clone();
    match &reservation.extent {
        Extent::Nodes(ranges) => uses.extend(
            view.nodes()
                .iter()
                .flat_map(|nodes| on_nodes(ranges, nodes)),
        ),
        Extent::Cpus(cpus) => shared.extend(cpus.map(|cpus| (Resource::CPU, cpus))),
    }
    if let Some(jobs) = (!shared.is_empty()).then(|| view.jobs()).flatten() {
        let held = held_in(&reservation.name, jobs);
        for (resource, size) in shared {
            // With the flag FLEX, its jobs may take more than it holds.
            let allocated = held.get(&resource).map_or(0, |&held| held.min(size));
            let idle = size - allocated;
            uses.insert(resource, Use { allocated, idle });
        }
    }
    uses
}

fn on_nodes(ranges: &NodeRanges, nodes: &Nodes) -> BTreeMap<Resource, Use> {
    let mut uses = BTreeMap::<&Resource, Option<Use>>::new();
    let whole = Resource::NODE;
    for node in nodes.within(ranges) {
        let parts = nodes.usage(node);
        let parts = parts.map(|(id, size, held)| (&nodes.resources[id], size, held));
        let itself = (&whole, 1, Some(node.state.is_busy().into()));
        for (resource, size, held) in parts.chain([itself]) {
            let sum = uses.entry(resource).or_insert(Some(Use::default()));
            *sum = sum.zip(held).map(|(sum, held)| Use {
                allocated: sum.allocated + held.min(size),
                idle: sum.idle.saturating_add(size.saturating_sub(held)),
            });
        }
    }
    let known = uses.into_iter();
    let known = known.filter_map(|(resource, sum)| Some((resource.clone(), sum?)));
    known.collect()
}

fn held_in(reservation: &str, jobs: &Jobs) -> Amounts {
    let mut amounts = Amounts::new();
    let holders = jobs.all.iter().filter(|job| job.ran);
    for job in holders.filter(|job| jobs.text(job).reservation == reservation) {
        for (id, amount) in jobs.held(job) {
            resource::add(&mut amounts, &jobs.resources[id], amount);
        }
    }
    amounts
}
