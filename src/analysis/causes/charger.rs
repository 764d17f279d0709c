//! Charges the waiting tasks to their limits, each in the first partition that allows it.

use std::cmp::Reverse;
use std::rc::Rc;

use foldhash::HashMap;
use smallvec::SmallVec;

use super::charge::{Charge, Charges};
use crate::analysis::fit::Cluster;
use crate::analysis::limits::{Breach, Limits, Task, Walk};
use crate::analysis::pending::PendingAmounts;
use crate::analysis::requests::Requests;
use crate::analysis::view::View;
use crate::model::job::Job;
use crate::model::job::table::Jobs;

pub struct Charger<'a> {
    jobs: &'a Jobs,
    amounts: &'a PendingAmounts,
    requests: Option<&'a Requests>,
    /// See [`Cluster::partitions_of`].
    partitions: Vec<Option<usize>>,
    limits: &'a Limits,
    walk: Walk<'a>,
    /// By request.
    choices: HashMap<usize, Rc<[Choice]>>,
}

/// A partition in which a job could run.
struct Choice {
    /// An index into [`Jobs::partitions`].
    queue: usize,
    charges: Charges,
}

/// The tasks of a record that were charged in one of its partitions.
#[derive(Clone, Copy)]
pub struct Charged {
    choice: usize,
    pub tasks: u32,
}

impl<'a> Charger<'a> {
    pub fn new(
        view: &View<'_>,
        jobs: &'a Jobs,
        amounts: &'a PendingAmounts,
        requests: Option<&'a Requests>,
        limits: &'a Limits,
    ) -> Self {
        Self {
            jobs,
            amounts,
            requests,
            partitions: Cluster::partitions_of(view, jobs),
            limits,
            walk: limits.walk(),
            choices: HashMap::default(),
        }
    }

    pub fn has_limits(&self, job: &Job) -> bool {
        let queues = &self.jobs.partition_list(job).members;
        queues.iter().any(|&queue| self.limits.bear_on(job, queue))
    }

    /// Starts up to `tasks`, and says what stops the next one in every partition.
    pub fn start(&mut self, index: usize, tasks: u32) -> (SmallVec<[Charged; 1]>, Option<Breach>) {
        let (mut charged, mut left, mut breach) = (SmallVec::new(), tasks, None);
        for (at, choice) in self.choices(index).iter().enumerate() {
            let task = self.task(index, choice, &choice.charges.least);
            let admitted = self.walk.admits(&task, left);
            self.walk.start(&task, admitted.tasks);
            left -= admitted.tasks;
            charged.extend((admitted.tasks > 0).then_some(Charged {
                choice: at,
                tasks: admitted.tasks,
            }));
            let Some(stop) = admitted.stop else {
                return (charged, None);
            };
            breach.get_or_insert(stop);
        }
        (charged, breach)
    }

    /// For a job that Slurm says a limit stops: whether we can see where it does, and it does not on
    /// the least nodes of some partition.
    pub fn is_stopped_only_elsewhere(&mut self, index: usize) -> bool {
        let (job, choices) = (&self.jobs.all[index], self.choices(index));
        let admits = |choice, charge| self.limits.admit(self.task(index, choice, charge));
        let is_stopped_in = |&queue: &usize| match choices.iter().find(|own| own.queue == queue) {
            Some(choice) => !admits(choice, choice.most()),
            None => !self.limits.admit(Task::requested(self.jobs, job, queue)),
        };
        let needs = self.jobs.shape(job).needs.as_deref();
        (choices.iter()).any(|choice| admits(choice, &choice.charges.least))
            && (needs.is_some_and(|needs| needs.memory_is_overstated)
                || (self.jobs.partition_list(job).members.iter()).any(is_stopped_in))
    }

    /// Once the whole queue is charged: the partition to whose least nodes these tasks must keep,
    /// if larger nodes or another partition would take them, or others, over a limit.
    pub fn confinement(&mut self, index: usize, charged: Charged) -> Option<usize> {
        let choices = self.choices(index);
        let own = &choices[charged.choice];
        if choices.len() == 1 && own.charges.most.is_none() {
            return None;
        }
        let started = self.task(index, own, &own.charges.least);
        let at_most = (choices.iter()).map(|choice| self.task(index, choice, choice.most()));
        let at_most: SmallVec<[_; 2]> = at_most.collect();
        let is_free = self.walk.leave_open(&started, &at_most, charged.tasks);
        self.partitions[own.queue].filter(|_| !is_free)
    }

    fn task<'b>(&self, index: usize, choice: &Choice, charge: &'b Charge) -> Task<'b>
    where
        'a: 'b,
    {
        Task {
            amounts: &charge.amounts,
            billing: charge.billing,
            per_node: charge.per_node,
            ..Task::requested(self.jobs, &self.jobs.all[index], choice.queue)
        }
    }

    /// In the order in which the scheduler tries them.
    fn choices(&mut self, index: usize) -> Rc<[Choice]> {
        let Some(request) = self.requests.and_then(|requests| requests.of(index)) else {
            return self.work_out_choices(index, None);
        };
        if !self.choices.contains_key(&request) {
            let choices = self.work_out_choices(index, Some(request));
            self.choices.insert(request, choices);
        }
        Rc::clone(&self.choices[&request])
    }

    fn work_out_choices(&self, index: usize, request: Option<usize>) -> Rc<[Choice]> {
        let (jobs, job) = (self.jobs, &self.jobs.all[index]);
        let asked = Charge {
            amounts: self.amounts.of(jobs, job).to_vec(),
            billing: jobs.shape(job).billing,
            per_node: 1,
        };
        let queues = &jobs.partition_list(job).members;
        let laid_out = |&queue: &usize| {
            let (requests, partition) = (self.requests?, self.partitions[queue]?);
            let layout = requests.layout(&requests.all[request?], jobs, Some(partition))?;
            let charges = Charges::new(&layout, &asked);
            let turn = (
                !layout.route.takes_new_nodes,
                Reverse(layout.sizing.rules.tier),
            );
            Some((turn, Choice { queue, charges }))
        };
        let mut choices: Vec<_> = queues.iter().filter_map(laid_out).collect();
        choices.sort_by_key(|(turn, _)| *turn);
        if choices.is_empty() {
            let as_asked = |&queue: &usize| Choice {
                queue,
                charges: Charges::as_asked(&asked),
            };
            return queues.iter().map(as_asked).collect();
        }
        choices.into_iter().map(|(_, choice)| choice).collect()
    }
}

impl Choice {
    fn most(&self) -> &Charge {
        self.charges.most.as_ref().unwrap_or(&self.charges.least)
    }
}
