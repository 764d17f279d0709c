//! What the ordinary user's job in each partition could take from running jobs.

use crate::analysis::evaluate::Scheduler;
use crate::analysis::ids::NodeId;
use crate::analysis::request::ordinary::OrdinaryUsers;
use crate::analysis::verdict::Horizon;
use crate::analysis::view::{Derived, View};
use crate::model::job::shape::Needs;
use crate::model::resource::{Amounts, Resource, Tally};

/// Absent where no job preempts another.
pub struct Preemptible {
    /// Beside [`View::partitions`]. Each resource that its nodes have is there, if only with zero.
    pub partitions: Vec<Amounts>,
}

impl Derived for Preemptible {
    fn derive(view: &View<'_>) -> Option<Self> {
        if view.config()?.preemption?.by_qos {
            view.accounting()?;
        }
        let (jobs, nodes, _) = (view.jobs()?, view.nodes()?, view.partitions()?);
        let (scheduler, users) = (Scheduler::new(view)?, view.derived::<OrdinaryUsers>()?);
        let partitions = scheduler.cluster.inventory.partitions.iter().map(|rules| {
            let probe = users.probe(rules.id, Needs::one_node(&Resource::CPU, 1));
            let victims = probe.and_then(|probe| {
                scheduler
                    .trials(&probe, Horizon::Preempting, &[])
                    .next()?
                    .victims()
            });
            let mut held = Tally::<1>::default();
            for job in victims
                .iter()
                .flat_map(|victims| victims.jobs.keys())
                .map(|&job| &jobs.all[job])
            {
                // A job is taken to hold as much on each of its nodes.
                let own = || nodes.indexes(jobs.nodes(job)).map(NodeId::new);
                let inside = own().filter(|&node| rules.members.contains(node)).count() as u64;
                for (id, amount) in jobs
                    .held(job)
                    .filter(|&(id, _)| inside > 0 && !jobs.resources[id].is_license())
                {
                    held.add(id, 0, amount.saturating_mul(inside) / own().count() as u64);
                }
            }
            let mut amounts = nodes.capacity(nodes.within(&rules.record.nodes));
            amounts.values_mut().for_each(|amount| *amount = 0);
            amounts.extend(
                (held.named(&jobs.resources).into_iter())
                    .map(|(resource, [amount])| (resource, amount)),
            );
            amounts
        });
        Some(Self {
            partitions: partitions.collect(),
        })
    }
}
