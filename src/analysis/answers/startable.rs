//! How many one-node jobs of each size the ordinary user could start now, one after another.

use std::collections::BTreeMap;

use crate::analysis::cluster::PartitionRules;
use crate::analysis::evaluate::Scheduler;
use crate::analysis::request::ordinary::OrdinaryUsers;
use crate::analysis::verdict::Horizon;
use crate::analysis::view::{Derived, View};
use crate::model::job::Sharing;
use crate::model::job::shape::Needs;
use crate::model::resource::Resource;

pub struct Startable {
    /// Beside [`View::partitions`]. Empty where the answer is not known.
    pub partitions: Vec<Vec<StartableJobs>>,
}

#[derive(Clone, Debug)]
pub struct StartableJobs {
    pub resource: Resource,
    pub size: u64,
    pub jobs: u64,
}

impl Derived for Startable {
    fn derive(view: &View<'_>) -> Option<Self> {
        view.partitions().and(view.reservations())?;
        let (scheduler, users) = (
            Scheduler::new(view)?.behind(None)?,
            view.derived::<OrdinaryUsers>()?,
        );
        let has_unread_limits = scheduler.config.enforces_limits && scheduler.accounts.is_none();
        let mut partitions: Vec<Vec<StartableJobs>> = Vec::new();
        for rules in &scheduler.cluster.inventory.partitions {
            let rows = match users.same_as(rules) {
                Some(other) => partitions[other].clone(),
                None if rules.hides_nodes
                    || (has_unread_limits && !rules.record.qos.is_empty()) =>
                {
                    Vec::new()
                }
                None => rows(&scheduler, &users, rules),
            };
            partitions.push(rows);
        }
        Some(Self { partitions })
    }
}

fn rows(
    scheduler: &Scheduler<'_>,
    users: &OrdinaryUsers,
    rules: &PartitionRules,
) -> Vec<StartableJobs> {
    let mut rows = Vec::new();
    for (resource, most) in most_on_one_node(scheduler, rules) {
        let powers = (0..u64::BITS)
            .map(|power| 1 << power)
            .take_while(|&size| size < most);
        for size in powers.chain([most]) {
            let mut probe = users.probe(rules.id, Needs::one_node(&resource, size));
            if let Some(probe) = probe.as_mut().filter(|_| resource == Resource::NODE) {
                probe.sharing = Sharing::Exclusive;
            }
            let trials = probe
                .iter()
                .flat_map(|probe| scheduler.trials(probe, Horizon::Now, &[]));
            rows.push(StartableJobs {
                resource: resource.clone(),
                size,
                jobs: trials.map(|trial| trial.times()).sum(),
            });
        }
    }
    rows
}

fn most_on_one_node(scheduler: &Scheduler<'_>, rules: &PartitionRules) -> BTreeMap<Resource, u64> {
    let mut most = BTreeMap::from([(Resource::CPU, 1), (Resource::NODE, 1)]);
    let mut raise = |resource: &Resource, amount: u64| {
        let most = most.entry(resource.clone()).or_default();
        *most = amount.max(*most);
    };
    for kind in rules
        .kinds
        .iter()
        .map(|&id| &scheduler.cluster.inventory.kinds[id].kind)
    {
        raise(&Resource::CPU, kind.cpus);
        let any = Resource::GPU;
        for gpu in kind.gres[kind.gpu_places()]
            .iter()
            .flat_map(|gres| [&gres.resource, &any])
        {
            raise(gpu, kind.count(kind.places(gpu)));
        }
    }
    most
}
