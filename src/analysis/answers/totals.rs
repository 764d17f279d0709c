//! Queues: the jobs of the cluster, a partition, an account, a QOS or a user, and their bounds.

use std::collections::BTreeMap;

use crate::analysis::answers::pending::PendingAmounts;
use crate::analysis::view::View;
use crate::model::accounting::{Accounting, Association};
use crate::model::job::QueueState;
use crate::model::job::table::Jobs;
use crate::model::node::Nodes;
use crate::model::reservation::{self, Reservation};
use crate::model::resource::{self, Amounts, Resource, Tally};

#[derive(Clone, Copy)]
enum Column {
    Allocated,
    Pending,
    Preempting,
    Guaranteed,
    Max,
}

/// In the order of [`Queue::resources`].
pub const RESOURCE_STATES: [&str; 5] = ["allocated", "pending", "preempting", "guaranteed", "max"];

#[derive(Debug, Default)]
pub struct Queue {
    /// For each [`QueueState`].
    pub tasks: [u64; QueueState::LABELS.len()],
    pub resources: BTreeMap<Resource, [Option<u64>; RESOURCE_STATES.len()]>,
}

impl Queue {
    fn add(&mut self, column: Column, amounts: Amounts) {
        for (resource, amount) in amounts {
            add(
                &mut self.resources.entry(resource).or_default()[column as usize],
                amount,
            );
        }
    }

    fn add_jobs(&mut self, sums: &Sums, jobs: &Jobs) {
        self.tasks
            .iter_mut()
            .zip(sums.tasks)
            .for_each(|(sum, tasks)| *sum += tasks);
        for &(id, amounts) in sums
            .resources
            .rows()
            .iter()
            .filter(|(_, row)| *row != [0; 3])
        {
            let cells = self
                .resources
                .entry(jobs.resources[id].clone())
                .or_default();
            let filled = cells
                .iter_mut()
                .zip(amounts)
                .filter(|(_, amount)| *amount > 0);
            filled.for_each(|(cell, amount)| add(cell, amount));
        }
    }

    fn zero_where_absent(&mut self, columns: &[Column]) {
        for row in self.resources.values_mut() {
            columns
                .iter()
                .for_each(|&column| _ = row[column as usize].get_or_insert(0));
        }
    }
}

fn add(cell: &mut Option<u64>, amount: u64) {
    *cell = Some(cell.unwrap_or(0).saturating_add(amount));
}

/// By name. The cluster's one queue has an empty name, as has that of jobs without an account.
pub type Queues = BTreeMap<String, Queue>;

#[derive(Debug, Default)]
pub struct AllQueues {
    pub cluster: Queues,
    pub partitions: Queues,
    pub accounts: Queues,
    pub qos: Queues,
    pub users: Queues,
}

#[derive(Clone, Default)]
struct Sums {
    tasks: [u64; QueueState::LABELS.len()],
    /// The first three of [`RESOURCE_STATES`].
    resources: Tally<3>,
}

impl AllQueues {
    pub fn of(view: &View<'_>, jobs: &Jobs) -> Self {
        let mut queues = Self::default();
        queues.add_jobs(view, jobs);
        let partitions = || view.partitions().unwrap_or_default().iter();
        partitions().for_each(|partition| _ = queue(&mut queues.partitions, &partition.name));

        let enforced = view.config().is_some_and(|config| config.enforces_limits);
        let limits = view.accounting().filter(|_| enforced);
        limits.inspect(|accounting| queues.add_limits(accounting));
        let mut known = vec![Column::Allocated, Column::Pending, Column::Preempting];
        if let Some(nodes) = view.nodes() {
            queue(&mut queues.cluster, "").add(Column::Max, nodes.capacity(nodes.all.iter()));
            // A partition's ceiling is not known while its QOS is not.
            for partition in partitions()
                .filter(|partition| !enforced || limits.is_some() || partition.qos.is_empty())
            {
                let qos = limits.and_then(|accounting| {
                    accounting.qos.iter().find(|qos| qos.name == partition.qos)
                });
                let capacity = nodes.capacity(nodes.within(&partition.nodes));
                let ceiling = lower(
                    capacity,
                    qos.map(|qos| qos.limits.ceilings()).unwrap_or_default(),
                );
                queue(&mut queues.partitions, &partition.name).add(Column::Max, ceiling);
            }
            if let Some(reservations) = view.reservations() {
                queues.add_guarantees(reservations, nodes);
                known.push(Column::Guaranteed);
            }
        }

        for queue in queues
            .cluster
            .values_mut()
            .chain(queues.partitions.values_mut())
        {
            Resource::BASIC
                .into_iter()
                .for_each(|basic| _ = queue.resources.entry(basic).or_default());
            queue.zero_where_absent(&known);
        }
        for queue in [&mut queues.accounts, &mut queues.qos, &mut queues.users]
            .into_iter()
            .flat_map(Queues::values_mut)
        {
            queue.zero_where_absent(&known[..2]);
        }
        queues
    }

    fn add_jobs(&mut self, view: &View<'_>, jobs: &Jobs) {
        let sizes = [
            jobs.partition_lists.len(),
            jobs.accounts.len(),
            jobs.qos.len(),
            jobs.uids.len(),
        ];
        let [mut lists, mut accounts, mut qos, mut users] =
            sizes.map(|size| vec![Sums::default(); size]);
        let asked = view.derived::<PendingAmounts>().unwrap_or_default();
        for job in &jobs.all {
            let Some(state) = job.queue_state() else {
                continue;
            };
            let links = job.links;
            let asked = if state == QueueState::Pending {
                asked.of(jobs, job)
            } else {
                &[]
            };
            for sums in [
                &mut lists[links.partitions as usize],
                &mut accounts[links.account as usize],
                &mut qos[links.qos as usize],
                &mut users[links.user as usize],
            ] {
                sums.tasks[state as usize] += u64::from(job.tasks);
                if state == QueueState::Pending {
                    sums.resources
                        .add_times(asked, Column::Pending as usize, job.tasks.into());
                    continue;
                }
                for (id, amount) in jobs.held(job) {
                    sums.resources.add(id, Column::Allocated as usize, amount);
                    if job.preempting {
                        sums.resources.add(id, Column::Preempting as usize, amount);
                    }
                }
            }
        }

        let cluster = queue(&mut self.cluster, "");
        let occupied = |sums: &Sums| sums.tasks.iter().any(|&tasks| tasks > 0);
        for (list, sums) in jobs
            .partition_lists
            .iter()
            .zip(&lists)
            .filter(|(_, sums)| occupied(sums))
        {
            cluster.add_jobs(sums, jobs);
            list.members.iter().for_each(|&member| {
                queue(&mut self.partitions, &jobs.partitions[member]).add_jobs(sums, jobs)
            });
        }
        let user_names: Vec<String> = jobs
            .uids
            .iter()
            .map(|&uid| view.users().label(uid))
            .collect();
        for (queues, names, sums) in [
            (&mut self.accounts, &jobs.accounts, accounts),
            (&mut self.users, &user_names, users),
        ] {
            for (name, sums) in names.iter().zip(&sums).filter(|(_, sums)| occupied(sums)) {
                queue(queues, name).add_jobs(sums, jobs);
            }
        }
        for (names, sums) in jobs.qos.iter().zip(&qos).filter(|(_, sums)| occupied(sums)) {
            names
                .split(',')
                .for_each(|name| queue(&mut self.qos, name).add_jobs(sums, jobs));
        }
    }

    fn add_limits(&mut self, accounting: &Accounting) {
        let set = |queues: &mut Queues, name: &str, ceilings: Amounts| {
            if !ceilings.is_empty() {
                queue(queues, name).add(Column::Max, ceilings);
            }
        };
        accounting.accounts().for_each(|account| {
            set(
                &mut self.accounts,
                &account.account,
                account.limits.ceilings(),
            )
        });
        accounting
            .qos
            .iter()
            .for_each(|qos| set(&mut self.qos, &qos.name, qos.limits.ceilings()));

        // A user can fill all their associations at once, so one without a limit means no ceiling.
        let mut by_user: BTreeMap<&str, Amounts> = BTreeMap::new();
        for Association { user, limits, .. } in accounting
            .associations
            .iter()
            .filter(|association| !association.user.is_empty())
        {
            let ceilings = limits.ceilings();
            let add = |sums: &mut Amounts| {
                sums.retain(|resource, _| ceilings.contains_key(resource));
                sums.iter_mut()
                    .for_each(|(resource, sum)| *sum = sum.saturating_add(ceilings[resource]));
            };
            by_user
                .entry(user)
                .and_modify(add)
                .or_insert_with(|| ceilings.clone());
        }
        by_user
            .into_iter()
            .for_each(|(user, ceilings)| set(&mut self.users, user, ceilings));
    }

    fn add_guarantees(&mut self, reservations: &[Reservation], nodes: &Nodes) {
        let guarantee = |queues: &mut Queues, names_in: fn(&Reservation) -> Vec<&str>| {
            let mut by_name: BTreeMap<&str, Vec<&Reservation>> = BTreeMap::new();
            for reservation in reservations.iter().filter(|reservation| reservation.active) {
                names_in(reservation)
                    .into_iter()
                    .for_each(|name| by_name.entry(name).or_default().push(reservation));
            }
            for (name, reservations) in by_name {
                queue(queues, name).add(
                    Column::Guaranteed,
                    reservation::set_aside(reservations.into_iter(), nodes),
                );
            }
        };
        guarantee(&mut self.cluster, |_| vec![""]);
        guarantee(&mut self.partitions, |reservation| {
            reservation.partition.split_terminator(',').collect()
        });
        guarantee(&mut self.accounts, |reservation| {
            reservation.accounts.iter().map(String::as_str).collect()
        });
        guarantee(&mut self.users, |reservation| {
            reservation.users.iter().map(String::as_str).collect()
        });
    }
}

fn queue<'a>(queues: &'a mut Queues, name: &str) -> &'a mut Queue {
    queues.entry(name.to_owned()).or_default()
}

/// `capacity`, cut down to `limits`. A limit on all models of a GRES replaces their own series
/// when it is the lower, so that the sum over models is always the ceiling.
fn lower(mut capacity: Amounts, limits: Amounts) -> Amounts {
    // Those of single models come first.
    for (limited, limit) in limits.into_iter().rev() {
        let covered = capacity
            .iter()
            .filter(|(resource, _)| limited.accepts(resource));
        let covered = covered
            .map(|(_, amount)| *amount)
            .reduce(u64::saturating_add);
        if covered.is_some_and(|covered| limit < covered) || limited.is_license() {
            capacity.retain(|resource, _| !limited.accepts(resource));
            resource::add(&mut capacity, &limited, limit);
        }
    }
    capacity
}
