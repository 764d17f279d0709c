//! Divides each node into capacity states, by the rules of one partition.

use super::{CapacityState, Sums};
use crate::analysis::cluster::{Cluster, Footprint, PartitionRules, shares_go_with_whole_node};
use crate::analysis::evaluate::Scheduler;
use crate::analysis::ids::NodeId;
use crate::analysis::request::Component;
use crate::analysis::request::ordinary::OrdinaryUsers;
use crate::analysis::trial::Trial;
use crate::analysis::verdict::{Horizon, Obstacle};
use crate::model::job::Sharing;
use crate::model::job::shape::{Memory, Needs};
use crate::model::node::{Nodes, is_share};
use crate::model::resource::{Resource, ResourceId};

/// What the ordinary user could have of a node's free part.
#[derive(Clone, Copy)]
pub struct Offer {
    pub state: CapacityState,
    /// If it is available, the most that the rules leave a way to: for jobs that keep their CPUs to
    /// themselves, and for jobs that share them. A node takes only one of the two sorts.
    cpus: [u64; 2],
    memory: [u64; 2],
    /// How many jobs that ask for shards or MPS have room otherwise.
    sharers: u64,
    /// What a reservation of cores holds.
    reserved_cpus: u64,
}

impl Offer {
    pub const fn none(state: CapacityState) -> Self {
        Self {
            state,
            cpus: [0; 2],
            memory: [0; 2],
            sharers: 0,
            reserved_cpus: 0,
        }
    }

    /// The same, if no job could start.
    pub fn withdrawn(self) -> Self {
        Self {
            reserved_cpus: self.reserved_cpus,
            ..Self::none(self.state.max(CapacityState::Stranded))
        }
    }

    pub fn and(self, other: Self) -> Self {
        Self {
            state: self.state.min(other.state),
            cpus: [0, 1].map(|sort| self.cpus[sort].saturating_add(other.cpus[sort])),
            // It comes with CPUs, which both partitions would draw on.
            memory: [0, 1].map(|sort| self.memory[sort].max(other.memory[sort])),
            sharers: self.sharers.max(other.sharers),
            reserved_cpus: self.reserved_cpus.max(other.reserved_cpus),
        }
    }
}

/// Evaluates the least that a job can ask for. What removes a node names that node's state.
pub fn survey(
    scheduler: &Scheduler<'_>,
    users: &OrdinaryUsers,
    rules: &PartitionRules,
    mut visit: impl FnMut(NodeId, Offer),
) {
    use CapacityState::{PoweredDown, Reserved, Stranded, Unavailable};
    let least = Needs {
        memory: Memory::PerNode(1),
        memory_given: true,
        ..Needs::one_node(&Resource::CPU, 1)
    };
    let probes = [Sharing::Default, Sharing::Oversubscribe].map(|sharing| Component {
        sharing,
        minutes: Some(1),
        ..(users.probe(rules.id, least.clone()))
            .unwrap_or_else(|| Component::probe(Default::default(), rules.id, least.clone()))
    });
    let trials = probes.each_ref().map(|probe| {
        Trial::new(
            scheduler,
            probe,
            rules.id,
            probe.submitter.qos.first().copied(),
            Horizon::Now,
            &[],
        )
    });
    let state_by = |obstacle: &Obstacle| match obstacle {
        Obstacle::PartitionClosed
        | Obstacle::PartitionNodes { allowed: 0, .. }
        | Obstacle::Failed
        | Obstacle::Rebooting
        | Obstacle::Pausing
        | Obstacle::Reserved {
            maintenance: true, ..
        } => Unavailable,
        Obstacle::NotAdmitted(_) | Obstacle::Reserved { .. } => Reserved,
        _ => Stranded,
    };
    let admits_nobody = users.by_partition[rules.id].is_none().then_some(Reserved);
    let of_all = trials[0]
        .refusals()
        .iter()
        .map(state_by)
        .chain(admits_nobody)
        .max();
    let (candidates, cluster) = (trials[0].candidates(), &*scheduler.cluster);
    let steps = candidates.steps.as_deref().unwrap_or_default();
    for node in rules.members.iter() {
        let state = &scheduler.table.all[node].state;
        let is_going_to_sleep = |obstacle: &Obstacle| {
            matches!(obstacle, Obstacle::Pausing) && state.powering_down && !state.drain
        };
        let obstacles = steps
            .iter()
            .filter(|step| step.nodes.contains(node))
            .map(|step| &step.obstacle);
        let own = [
            cluster.asleep.contains(node).then_some(PoweredDown),
            cluster.loads[node].is_kept().then_some(Reserved),
        ];
        let states = obstacles
            .filter(|obstacle| !is_going_to_sleep(obstacle))
            .map(state_by);
        let worst = states
            .chain(own.into_iter().flatten())
            .chain(of_all)
            .fold(Stranded, Ord::max);
        let closed = Offer {
            reserved_cpus: trials[0].window().reserved_cpus(node),
            ..Offer::none(worst)
        };
        let open = trials
            .iter()
            .filter(|_| worst == Stranded && candidates.nodes.contains(node));
        visit(
            node,
            open.filter_map(|trial| offer(trial, node, closed.reserved_cpus))
                .fold(closed, Offer::and),
        );
    }
}

fn offer(trial: &Trial<'_>, node: NodeId, reserved: u64) -> Option<Offer> {
    let (load, kind, rules) = (
        &trial.cluster.loads[node],
        trial.inventory.kind_of(node),
        trial.rules,
    );
    let least = trial.footprint(trial.inventory.nodes[node].kind)?;
    if least.shares_cpus != trial.least.oversubscribe || trial.room(least, node, load, true) == 0 {
        return None;
    }
    let jobs = load.times_by_cpus(least, kind, rules, reserved);
    let cpus = load.times_on_idle_cpus(least, kind, rules, reserved) * least.cpus;
    let mut for_memory = jobs;
    if !rules.release.cpus_for_memory_are_asked_for && least.cpu_limit < kind.cpus {
        let unlimited = Footprint {
            cpu_limit: kind.cpus,
            ..least.clone()
        };
        for_memory = load.times_by_cpus(&unlimited, kind, rules, reserved);
    }
    let of_its_sort =
        |amount| [false, true].map(|sort| if sort == least.shares_cpus { amount } else { 0 });
    Some(Offer {
        state: CapacityState::Available,
        cpus: of_its_sort(cpus),
        memory: of_its_sort(rules.memory_limit(jobs, for_memory * least.cpus)),
        sharers: match least.whole_node && !shares_go_with_whole_node(kind) {
            true => 0,
            false => jobs,
        },
        reserved_cpus: reserved,
    })
}

pub fn add(sums: &mut Sums, cluster: &Cluster, nodes: &Nodes, node: NodeId, offer: Offer) {
    use CapacityState::{Allocated, Available, Reserved, Stranded};
    let (load, kind) = (&cluster.loads[node], cluster.inventory.kind_of(node));
    let is_open = matches!(offer.state, Available | Stranded);
    let [cpus, memory] = [offer.cpus, offer.memory].map(|[own, shared]| own.max(shared));
    let mut is_busy = false;
    for (place, (id, capacity, held)) in nodes.usage(&nodes.all[node]).enumerate() {
        // Oversubscribed jobs can hold more than there is.
        let Some(mut held) = held.map(|held| held.min(capacity)) else {
            continue;
        };
        is_busy |= held > 0;
        let (mut reserved, mut within_reach) = (0, memory);
        if id == ResourceId::CPU {
            held -= load.suspended_cpus;
            (reserved, within_reach) = (offer.reserved_cpus, cpus);
        } else if id != ResourceId::MEMORY {
            within_reach = if offer.state != Available {
                0
            } else if is_share(&nodes.resources[id]) {
                load.shares_within_reach(kind, place - 2, offer.sharers)
            } else {
                load.free_gres[place - 2]
            };
        }
        let free = capacity - held;
        sums.add(id, Allocated as usize, held);
        if is_open {
            let reserved = reserved.min(free);
            let available = within_reach.min(free - reserved);
            sums.add(id, Reserved as usize, reserved);
            sums.add(id, Available as usize, available);
            sums.add(id, Stranded as usize, free - reserved - available);
        } else {
            sums.add(id, offer.state as usize, free);
        }
    }
    // A node itself is allocated as soon as a job holds anything on it.
    sums.add(
        ResourceId::NODE,
        if is_busy { Allocated } else { offer.state } as usize,
        1,
    );
}
