//! Which node classes could serve the waiting jobs, and the fewest nodes that each would need.
//!
//! The shortfall is the largest of four lower bounds, each net of the room that is free today:
//! the width of one job, the pieces of one request, the pieces too large to share a node, and the
//! volume of a resource. Wherever there is doubt, a bound assumes that the job fits.

mod bound;
mod pieces;

use std::sync::Arc;

use fixedbitset::FixedBitSet;
use foldhash::{HashMap, HashMapExt};
use smallvec::SmallVec;

use self::bound::{ClassSize, Group};
use self::pieces::Pieces;
use super::causes::{Causes, Prospects};
use super::pending::PendingAmounts;
use super::plan::market::Ignored;
use crate::analysis::cluster::Who;
use crate::analysis::evaluate::Scheduler;
use crate::analysis::ids::{JobIndex, PartitionId};
use crate::analysis::queue::Queue;
use crate::analysis::request::Component;
use crate::analysis::rules::Admission;
use crate::analysis::rules::limits::Bill;
use crate::analysis::verdict::Horizon;
use crate::analysis::view::{Derived, View};
use crate::model::job::Sharing;
use crate::model::job::table::Jobs;
use crate::model::resource::Tally;

/// For how many pairs of a request and a type of node the request's own bound is worked out.
const MOST_PAIRS: usize = 200_000;

#[derive(Debug, Default)]
pub struct Shortfall {
    /// Beside [`crate::model::node::Nodes::classes`].
    pub classes: Vec<ClassShortfall>,
    /// What no class could serve.
    pub unservable: Tally<1>,
    /// What jobs ask for that are not analysed.
    pub unknown: Tally<1>,
}

#[derive(Clone, Debug, Default)]
pub struct ClassShortfall {
    pub resources: Tally<1>,
    /// `None` if some of its demand could also go to nodes that the controller hides.
    pub nodes: Option<u64>,
}

/// The tasks that ask for the same, whoever's they are.
struct Alike {
    component: Component,
    job: JobIndex,
    tasks: u64,
    /// Whether anybody would add nodes for them.
    is_served: bool,
}

impl Derived for Shortfall {
    fn derive(view: &View<'_>) -> Option<Self> {
        let (jobs, nodes, _) = (view.jobs()?, view.nodes()?, view.partitions()?);
        let (causes, amounts) = (view.derived::<Causes>()?, view.derived::<PendingAmounts>()?);
        let (queue, scheduler) = (view.derived::<Queue>()?, Scheduler::new(view)?);
        let mut shortfall = Self::default();
        for (index, job) in JobIndex::enumerate(&jobs.all).filter(|_| queue.unanalysed_tasks > 0) {
            for waiting in causes
                .of(jobs, index.index())
                .filter(|waiting| waiting.cause.wants_nodes())
            {
                let tasks = queue.of(index).is_none().then_some(waiting.tasks);
                (tasks.into_iter())
                    .for_each(|tasks| shortfall.unknown.add_times(amounts.of(jobs, job), 0, tasks));
            }
        }
        // Requests that the same classes could serve are summed once, however many classes there are.
        let mut groups: HashMap<FixedBitSet, Group> = HashMap::default();
        let (mut alone, mut pairs_left) = (vec![0; nodes.classes.len()], MOST_PAIRS);
        for Alike {
            component,
            job,
            tasks,
            is_served,
        } in demand(&scheduler, &queue, &causes, jobs)?
        {
            let asked = amounts.of(jobs, &jobs.all[job]);
            let mut trials = Vec::from_iter(scheduler.trials(&component, Horizon::Growing, &[]));
            trials.iter_mut().for_each(|trial| trial.who = Who::Anyone);
            let parts = Pieces::of(&trials, asked, tasks);
            let mut serving = FixedBitSet::with_capacity(nodes.classes.len());
            for pieces in &parts {
                serving.union_with(&pieces.classes);
                if is_served {
                    pieces.raise(&mut alone, &trials, tasks, &mut pairs_left);
                    // A class is not charged for the nodes that a count gives to another.
                    let volume = (parts.len() == 1).then_some(asked);
                    groups
                        .entry(pieces.classes.clone())
                        .or_default()
                        .add(pieces, volume, tasks);
                }
            }
            match serving.is_clear() {
                true => shortfall.unservable.add_times(asked, 0, tasks),
                false => groups
                    .entry(serving)
                    .or_default()
                    .asked
                    .add_times(asked, 0, tasks),
            }
        }
        let sizes = ClassSize::of_all(&scheduler.cluster.inventory, nodes.classes.len());
        let class = |(class, size): (usize, &ClassSize<'_>)| {
            let own = groups.iter().filter(|(classes, _)| classes.contains(class));
            let mut shortfall =
                size.shortfall(own.map(|(_, group)| group), &scheduler.cluster, jobs);
            shortfall.nodes = shortfall.nodes.map(|nodes| nodes.max(alone[class]));
            shortfall
        };
        shortfall.classes = sizes.iter().enumerate().map(class).collect();
        Some(shortfall)
    }
}

/// The components of the demand, each with only the partitions that would take it.
fn demand(
    scheduler: &Scheduler<'_>,
    queue: &Queue,
    causes: &Causes,
    jobs: &Jobs,
) -> Option<Vec<Alike>> {
    let prospects = scheduler.view.derived::<Prospects>()?;
    let inventory = &*scheduler.cluster.inventory;
    let ignored = Ignored::new(scheduler.view, inventory);
    let by_qos = scheduler
        .config
        .preemption
        .is_some_and(|preemption| preemption.by_qos);
    // In the table's order, jobs and their shapes lie one after another in memory.
    let mut demand = Vec::from_iter(
        causes
            .wanted
            .iter()
            .filter(|wanted| wanted.is_demand)
            .copied(),
    );
    demand.sort_unstable_by_key(|wanted| wanted.job);
    let mut all = Vec::<Alike>::with_capacity(demand.len());
    let mut known = HashMap::with_capacity(demand.len().min(jobs.shapes.len()));
    for wanted in demand {
        let request = &queue.requests[wanted.request];
        let rest = ignored.rest_of(request);
        let is_served = rest.is_some() && wanted.takes_new_nodes;
        let components = rest.as_deref().unwrap_or(request).components.iter();
        for (component, &job) in components.zip(queue.records(jobs, &wanted.job)) {
            let partitions = open_partitions(scheduler, component, prospects.bills(wanted.request));
            let minutes = component
                .minutes
                .filter(|_| !scheduler.cluster.calendar.0.is_empty());
            let qos = component.submitter.qos.first().filter(|_| by_qos).copied();
            let key = (
                Arc::as_ptr(&component.needs),
                Arc::clone(&partitions),
                component.sharing,
                minutes,
                qos,
                is_served,
            );
            let at = *known.entry(key).or_insert(all.len());
            if let Some(alike) = all.get_mut(at) {
                alike.tasks += wanted.tasks;
                continue;
            }
            // The record may show what one of its partitions imposes, and not what the job asks for.
            let is_imposed = (component.partitions.iter())
                .any(|&id| inventory.partitions[id].imposes(component.sharing));
            all.push(Alike {
                component: Component {
                    partitions,
                    sharing: if is_imposed {
                        Sharing::Default
                    } else {
                        component.sharing
                    },
                    ..component.clone()
                },
                job,
                tasks: wanted.tasks,
                is_served,
            });
        }
    }
    Some(all)
}

fn open_partitions(
    scheduler: &Scheduler<'_>,
    component: &Component,
    bills: Option<&[Bill]>,
) -> Arc<[PartitionId]> {
    let all = &component.partitions;
    let is_open = |bill: &&Bill| {
        let mut admission = Admission::default();
        scheduler.levy(component, bill, &mut admission);
        admission.obstacles.is_empty() && all.contains(&bill.partition)
    };
    let open: SmallVec<[PartitionId; 4]> = match bills {
        _ if all.len() == 1 => return Arc::clone(all),
        Some(bills) => bills
            .iter()
            .filter(is_open)
            .map(|bill| bill.partition)
            .collect(),
        None => {
            let trials = scheduler.trials(component, Horizon::Unlimited(None), &[]);
            trials
                .filter_map(|trial| Some(trial.run().0?.partition))
                .collect()
        }
    };
    match open[..] == all[..] {
        true => Arc::clone(all),
        false => open[..].into(),
    }
}
