//! What ended runs were given and what they used, as slurmdbd has it.

use super::bounded::Bounded;
use crate::model::job::table::Jobs;
use crate::model::run::{Consumption, Run};

#[derive(Clone, Copy, Debug, Default)]
pub struct Efficiency {
    pub cpu: Consumption,
    pub memory: Consumption,
}

impl Efficiency {
    pub fn add(&mut self, other: &Self) {
        for (total, more) in [(&mut self.cpu, other.cpu), (&mut self.memory, other.memory)] {
            total.allocated += more.allocated;
            total.used += more.used;
        }
    }
}

#[derive(Debug, Default)]
pub struct EfficiencyLedger {
    pub partitions: Bounded<Efficiency>,
    pub accounts: Bounded<Efficiency>,
    /// By uid, in decimal.
    pub users: Bounded<Efficiency>,
    /// Runs that are in none of these, because slurmdbd does not know what they used.
    pub unmeasured: u64,
    /// slurmdbd keeps other users' jobs from us, so the totals mean nothing.
    pub hidden: bool,
}

impl EfficiencyLedger {
    pub fn add(&mut self, run: &Run, now: f64) {
        self.unmeasured += u64::from(run.cpu.is_none());
        // slurmdbd never learned whose it was.
        if run.partition.is_empty() {
            return;
        }
        let measured = Efficiency {
            cpu: run.cpu.unwrap_or_default(),
            memory: run.memory.unwrap_or_default(),
        };
        self.partitions.entry(&run.partition, now).add(&measured);
        self.accounts.entry(&run.account, now).add(&measured);
        self.users.entry(&run.uid.to_string(), now).add(&measured);
    }

    /// Starts the counters of whoever has a running job from zero, so that `increase()` sees the
    /// first run that ends.
    pub fn expect(&mut self, jobs: &Jobs, now: f64) {
        let mut partitions = vec![false; jobs.partitions.len()];
        let mut accounts = vec![false; jobs.accounts.len()];
        let mut users = vec![false; jobs.uids.len()];
        let is_new = |seen: &mut bool| !std::mem::replace(seen, true);
        for job in jobs.all.iter().filter(|job| job.is_active()) {
            let partition = jobs.partition_list(job).members[0];
            let (account, user) = (job.links.account as usize, job.links.user as usize);
            if is_new(&mut partitions[partition]) {
                self.partitions.entry(&jobs.partitions[partition], now);
            }
            if is_new(&mut accounts[account]) {
                self.accounts.entry(&jobs.accounts[account], now);
            }
            if is_new(&mut users[user]) {
                self.users.entry(&jobs.uids[user].to_string(), now);
            }
        }
    }

    pub fn forget_unused(&mut self, now: f64) {
        for totals in [&mut self.partitions, &mut self.accounts, &mut self.users] {
            totals.forget_unused(now);
        }
    }

    pub fn uids(&self) -> impl Iterator<Item = u32> {
        self.users.iter().filter_map(|(uid, _)| uid.parse().ok())
    }
}
