//! How many equal one-node jobs can start, without placing them one by one.

use super::offers::{Offer, Offers};
use crate::analysis::rules::Admission;
use crate::analysis::rules::exclusive_topology::one_for_each_leaf;
use crate::analysis::trial::Trial;
use crate::analysis::verdict::{Grant, Slot};

impl Trial<'_> {
    /// How many such jobs would start, one after another, before the first is refused.
    pub fn times(&self) -> u64 {
        if !self.refusals().is_empty() {
            return 0;
        }
        let candidates = self.candidates();
        let offers = Offers::new(self, &candidates);
        let all = one_for_each_leaf(self, offers.real(&candidates.nodes));
        if !self.has_limits() {
            return all.map(|offer| offer.room).sum();
        }
        // Each job is charged for what its node gives it, so Slurm's order of nodes matters.
        let counts_nodes = self
            .enforced_limits()
            .iter()
            .any(|limit| limit.counts_nodes());
        let mut all = Vec::from_iter(all);
        all.sort_by_cached_key(|offer| {
            (offer.weight, counts_nodes && !self.has_counted(offer.like))
        });
        let (mut first, mut shared) = (Vec::new(), Vec::new());
        for offer in all {
            let idle = offers
                .on_idle_cpus()
                .offer(Slot::Real, offer.like, 1, 0)
                .map_or(0, |idle| idle.room.min(offer.room));
            first.push(Offer {
                room: idle,
                ..offer
            });
            shared.push(Offer {
                room: offer.room - idle,
                ..offer
            });
        }
        first.append(&mut shared);
        first.retain(|offer| offer.room > 0);
        let facts = |offer: &Offer| {
            let node = self.inventory.nodes[offer.like];
            let takes_all = self
                .footprint(node.kind)
                .is_some_and(|footprint| footprint.memory.is_none());
            (node.kind, takes_all.then_some(node.memory))
        };
        let (mut started, mut admission) = (0, Admission::default());
        for alike in first.chunk_by(|a, b| !counts_nodes && facts(a) == facts(b)) {
            let (room, like) = (
                alike.iter().map(|offer| offer.room).sum::<u64>(),
                alike[0].like,
            );
            let grant = self.footprint(facts(&alike[0]).0).map(|footprint| Grant {
                slot: Slot::Real,
                like,
                nodes: 1,
                tasks: 1,
                gres: 0,
                footprint: footprint.clone(),
                room,
                equals: 1,
                victims: Vec::new(),
            });
            self.charge(grant.as_slice(), &mut admission);
            let jobs = room.min(admission.charges.most);
            started += jobs;
            if jobs < room {
                break;
            }
            admission.settle(jobs, like);
        }
        started
    }
}
