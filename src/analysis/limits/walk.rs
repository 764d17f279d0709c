//! The limits' use as pending tasks are started, one record after another.

use super::{Breach, Chain, Limits, Task};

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
        self.charge(task, tasks, 1.0);
    }

    /// Charges `tasks` that were started as `from` as `to` instead, if the limits allow that.
    pub fn exchange(&mut self, from: &Task<'_>, to: &Task<'_>, tasks: u32) -> bool {
        self.charge(from, tasks, -1.0);
        let is_allowed = self.admits(to, tasks).stop.is_none();
        self.start(if is_allowed { to } else { from }, tasks);
        is_allowed
    }

    fn charge(&mut self, task: &Task<'_>, tasks: u32, sign: f64) {
        let chain = match self.limits.chains_of(task) {
            [only] => Some(only),
            _ => self.best_chain(task, tasks).map(|(chain, _)| chain),
        };
        let Some(chain) = chain else { return };
        for &index in &chain.checks {
            let check = &self.limits.checks[index as usize];
            let each = check.rule.charge(&check.request(task, chain.tariff));
            self.charged[check.counter] += sign * each * f64::from(tasks);
        }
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
