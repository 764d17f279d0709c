//! The limits' use as pending tasks are started, one record after another.

use smallvec::SmallVec;

use super::{Breach, Chain, Limits, Task};

/// What is added to each of some counters.
type Charges = SmallVec<[(usize, f64); 8]>;

pub struct Walk<'a> {
    limits: &'a Limits,
    /// For each counter, what the tasks started so far were charged.
    charged: Vec<f64>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Admitted {
    pub tasks: u32,
    /// What stops the next task, if fewer were admitted than were asked about.
    pub stop: Option<Breach>,
}

impl<'a> Walk<'a> {
    pub(super) fn new(limits: &'a Limits) -> Self {
        Self {
            limits,
            charged: vec![0.0; limits.counters],
        }
    }

    /// How many of `tasks` the limits would let start next. It charges nothing.
    pub fn admits(&self, task: &Task<'_>, tasks: u32) -> Admitted {
        let all = Admitted { tasks, stop: None };
        self.best_chain(task, tasks)
            .map_or(all, |(_, admitted)| admitted)
    }

    /// Charges `tasks` that were admitted.
    pub fn start(&mut self, task: &Task<'_>, tasks: u32) {
        for (counter, charge) in self.charges(task, tasks) {
            self.charged[counter] += charge;
        }
    }

    /// Whether `tasks` that were started as `started` could run as any of `alternatives` instead.
    /// If so, each limit keeps room for the dearest of them.
    pub fn leave_open(
        &mut self,
        started: &Task<'_>,
        alternatives: &[Task<'_>],
        tasks: u32,
    ) -> bool {
        for (counter, charge) in self.charges(started, tasks) {
            self.charged[counter] -= charge;
        }
        if (alternatives.iter()).any(|task| self.admits(task, tasks).stop.is_some()) {
            self.start(started, tasks);
            return false;
        }
        let charges = (alternatives.iter()).flat_map(|task| self.charges(task, tasks));
        let mut charges: Charges = charges.collect();
        charges.sort_unstable_by(|a, b| a.0.cmp(&b.0).then(b.1.total_cmp(&a.1)));
        charges.dedup_by_key(|(counter, _)| *counter);
        for (counter, charge) in charges {
            self.charged[counter] += charge;
        }
        true
    }

    fn charges(&self, task: &Task<'_>, tasks: u32) -> Charges {
        let chain = match self.limits.chains_of(task) {
            [only] => Some(only),
            _ => self.best_chain(task, tasks).map(|(chain, _)| chain),
        };
        let Some(chain) = chain else {
            return Charges::new();
        };
        let charge = |&index: &u32| {
            let check = &self.limits.checks[index as usize];
            let each = check.rule.charge(&check.request(task, chain.tariff));
            (check.counter, each * f64::from(tasks))
        };
        chain.checks.iter().map(charge).collect()
    }

    fn best_chain(&self, task: &Task<'_>, tasks: u32) -> Option<(&'a Chain, Admitted)> {
        (self.limits.chains_of(task).iter())
            .map(|chain| (chain, self.admitted_by(chain, task, tasks)))
            .min_by_key(|(_, admitted)| tasks - admitted.tasks)
    }

    fn admitted_by(&self, chain: &Chain, task: &Task<'_>, tasks: u32) -> Admitted {
        let mut admitted = Admitted { tasks, stop: None };
        for (index, check) in self.limits.enforced(chain) {
            let request = check.request(task, chain.tariff);
            let charged = self.charged[check.counter];
            let room = check.rule.room(&request, charged);
            if let Some(room) = room.filter(|&room| room < admitted.tasks.into()) {
                let ahead = charged + room as f64 * check.rule.charge(&request);
                admitted = Admitted {
                    tasks: room as u32,
                    stop: Some(Breach {
                        check: index,
                        wanted: check.rule.wanted(&request),
                        ahead: ahead.round() as u64,
                    }),
                };
            }
        }
        admitted
    }
}
