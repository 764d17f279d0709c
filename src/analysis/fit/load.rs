//! What is on a node, and what that leaves for another job.

use smallvec::{SmallVec, smallvec};

use super::footprint::{Footprint, GresShare};
use super::kind::Kind;
use super::partition::PartitionRules;
use super::shares;
use crate::model::node::{Node, is_share};

/// Whose job it is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Who {
    /// A user who has no job yet.
    Newcomer,
    User(u32),
    /// Whoever would be let in, which can only overstate the room.
    Anyone,
}

#[derive(Clone, Debug)]
pub struct Load {
    /// All that jobs can have.
    pub memory: u64,
    pub free_memory: u64,
    /// Those that no job has, not even one that waits for its turn.
    pub idle_cpus: u64,
    /// Those that only jobs have which gang scheduling has suspended.
    pub suspended_cpus: u64,
    /// Beside [`Kind::gres`]. A GPU that is shared out is not free, nor are the shares of a held one.
    pub free_gres: SmallVec<[u64; 3]>,
    /// Whether other users are kept off it.
    pub is_kept: bool,
    /// Whether it is kept for an MCS label. We take each user to have a label of their own.
    has_label: bool,
    pub(super) users: Users,
    pub(super) tenants: SmallVec<[Tenant; 1]>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Users {
    None,
    One(u32),
    Others,
}

/// The jobs of one partition on a node.
#[derive(Clone, Debug)]
pub(super) struct Tenant {
    /// `None` if the jobs cannot be seen. They then count as every partition's own.
    pub partition: Option<usize>,
    pub tier: u16,
    /// Whether its partition has `PreemptMode=OFF`.
    pub is_spared: bool,
    pub shares_cpus: bool,
    /// Whether it keeps off the node the jobs of other partitions that do not share CPUs.
    pub repels: bool,
    pub is_suspended: bool,
    /// The CPUs in use in each row. Slurm oversubscribes by handing out all CPUs once in each row.
    pub rows: SmallVec<[u64; 2]>,
}

impl Tenant {
    pub fn new(rules: &PartitionRules, shares_cpus: bool) -> Self {
        Self {
            partition: Some(rules.index),
            tier: rules.tier,
            is_spared: rules.is_spared,
            shares_cpus,
            repels: (shares_cpus || rules.release.sharing_partitions_keep_apart)
                && rules.rows() > 1,
            is_suspended: false,
            rows: smallvec![0],
        }
    }

    fn cpus(&self) -> u64 {
        self.rows.iter().copied().max().unwrap_or(0)
    }

    fn is_in(&self, rules: &PartitionRules) -> bool {
        self.partition
            .is_none_or(|partition| partition == rules.index)
    }
}

impl Load {
    pub fn empty(kind: &Kind, memory: u64) -> Self {
        Self {
            memory,
            free_memory: memory,
            idle_cpus: kind.cpus,
            suspended_cpus: 0,
            free_gres: kind.gres.iter().map(|gres| gres.count).collect(),
            is_kept: false,
            has_label: false,
            users: Users::None,
            tenants: SmallVec::new(),
        }
    }

    /// What the node's own record tells. Use that is not known counts as none.
    pub(super) fn of(node: &Node, memory: u64, kind: &Kind) -> Self {
        let mut load = Self::empty(kind, memory);
        let free = [&mut load.idle_cpus, &mut load.free_memory]
            .into_iter()
            .chain(&mut load.free_gres);
        for (free, held) in free.zip(&node.allocated) {
            *free = free.saturating_sub(held.unwrap_or(0));
        }
        shares::withhold(node, kind, &mut load.free_gres);
        load.has_label = node.has_mcs_label;
        load.is_kept = node.owner.is_some() || node.has_mcs_label || node.state.blocked;
        load
    }

    /// How many such jobs could start here, one after another, without preempting.
    pub fn times(
        &self,
        job: &Footprint,
        kind: &Kind,
        rules: &PartitionRules,
        who: Who,
        reserved_cpus: u64,
    ) -> u64 {
        let mut times = self.times_by_memory(job, rules);
        for share in &job.gres {
            times = times.min(self.times_by_gres(share, kind));
        }
        if times == 0 || !self.admits(job, who) {
            return 0;
        }
        times.min(self.times_by_cpus(job, kind, rules, reserved_cpus))
    }

    /// Starts `times` such jobs, which must fit.
    pub fn add(
        &mut self,
        job: &Footprint,
        kind: &Kind,
        rules: &PartitionRules,
        who: Who,
        times: u64,
    ) {
        self.idle_cpus = self
            .idle_cpus
            .saturating_sub(job.cpus.saturating_mul(times));
        if rules.memory_is_consumable {
            let memory = job.memory.unwrap_or(self.memory).saturating_mul(times);
            self.free_memory = self.free_memory.saturating_sub(memory);
        }
        for share in &job.gres {
            let count = share.count.saturating_mul(times);
            shares::take(&mut self.free_gres, share.places.clone(), count);
            shares::take_counterpart(kind, &mut self.free_gres, share.places.clone(), count);
        }
        self.is_kept |= job.exclusive_user || job.exclusive_label;
        self.has_label |= job.exclusive_label;
        self.add_user(who);
        self.add_tenant(rules, job.shares_cpus, job.cpus, job.cpu_limit, times);
    }

    /// No job could be given more CPUs than this.
    pub fn most_cpus(&self, kind: &Kind) -> u64 {
        match self.tenants.iter().any(|tenant| tenant.shares_cpus) {
            true => kind.cpus,
            false => self.idle_cpus + self.suspended_cpus,
        }
    }

    /// How many of the shares at `place` in [`Kind::gres`] so many `jobs` could have together.
    pub fn shares_within_reach(&self, kind: &Kind, place: usize, jobs: u64) -> u64 {
        shares::within_reach(kind, &self.free_gres, place, jobs)
    }

    pub fn free_gpus(&self, kind: &Kind) -> u64 {
        self.free_gres[kind.gpu_places()].iter().sum()
    }

    pub(super) fn add_user(&mut self, who: Who) {
        self.users = match (self.users, who) {
            (Users::None, Who::User(uid)) => Users::One(uid),
            (Users::One(only), Who::User(uid)) if only == uid => Users::One(uid),
            _ => Users::Others,
        };
    }

    /// Each job goes to the first row that has room for it.
    pub(super) fn add_tenant(
        &mut self,
        rules: &PartitionRules,
        shares_cpus: bool,
        cpus: u64,
        row_size: u64,
        mut times: u64,
    ) {
        let is_alike = |tenant: &Tenant| {
            tenant.partition == Some(rules.index)
                && tenant.shares_cpus == shares_cpus
                && !tenant.is_suspended
        };
        let at = self.tenants.iter().position(is_alike).unwrap_or_else(|| {
            self.tenants.push(Tenant::new(rules, shares_cpus));
            self.tenants.len() - 1
        });
        let rows = &mut self.tenants[at].rows;
        let last = if shares_cpus {
            rules.rows() as usize - 1
        } else {
            0
        };
        for row in 0..=last {
            if row == rows.len() {
                rows.push(0);
            }
            let room = row_size.saturating_sub(rows[row]) / cpus.max(1);
            let here = if row == last { times } else { times.min(room) };
            rows[row] += here * cpus;
            times -= here;
            if times == 0 {
                break;
            }
        }
    }

    fn admits(&self, job: &Footprint, who: Who) -> bool {
        match (self.users, who) {
            (_, Who::Anyone) => true,
            (Users::One(only), Who::User(uid)) if only == uid => {
                self.has_label == job.exclusive_label
            }
            (Users::None, _) => !self.is_kept,
            _ => !(self.is_kept || job.exclusive_user || job.exclusive_label),
        }
    }

    fn times_by_memory(&self, job: &Footprint, rules: &PartitionRules) -> u64 {
        if !rules.memory_is_consumable {
            return if self.memory >= job.memory_needed {
                u64::MAX
            } else {
                0
            };
        }
        match (self.free_memory.checked_sub(job.memory_needed), job.memory) {
            (None, _) => 0,
            (Some(_), None) => u64::from(self.free_memory == self.memory),
            (Some(spare), Some(memory)) => {
                spare.checked_div(memory).map_or(u64::MAX, |more| more + 1)
            }
        }
    }

    fn times_by_gres(&self, share: &GresShare, kind: &Kind) -> u64 {
        let places = share.places.clone();
        if is_share(&kind.gres[places.start].resource) {
            return shares::times(kind, &self.free_gres, places, share.needed);
        }
        kind.times_in(places, |place| self.free_gres[place], share.needed)
    }

    /// How many such jobs the CPUs alone have room for.
    pub fn times_by_cpus(
        &self,
        job: &Footprint,
        kind: &Kind,
        rules: &PartitionRules,
        reserved_cpus: u64,
    ) -> u64 {
        let clashes = |tenant: &Tenant| match job.shares_cpus {
            true => tenant.partition.is_some() && !tenant.shares_cpus,
            false => tenant.repels && !tenant.is_in(rules),
        };
        if self.tenants.iter().any(clashes) {
            return 0;
        }
        if !job.shares_cpus {
            return self.times_on_idle_cpus(job, kind, rules, reserved_cpus);
        }
        let times = |free: u64, own: u64| job.times_in(free.saturating_sub(reserved_cpus), own);
        let row_size = kind.cpus.saturating_sub(self.cpus_out_of_reach(rules));
        // Jobs of other partitions may lie on the same CPUs, but an idle CPU is free in every row.
        let free = |used: u64| row_size.saturating_sub(used).max(self.idle_cpus);
        let (mut sum, mut unused_rows) = (0, rules.rows());
        for tenant in self.tenants.iter().filter(|tenant| tenant.is_in(rules)) {
            if tenant.partition.is_none() {
                return times(self.idle_cpus, tenant.cpus());
            }
            for &used in tenant.rows.iter().take(unused_rows as usize) {
                sum += times(free(used), used);
                unused_rows -= 1;
            }
        }
        sum + unused_rows * times(free(0), 0)
    }

    /// The same, without giving any CPU to two running jobs.
    pub fn times_on_idle_cpus(
        &self,
        job: &Footprint,
        kind: &Kind,
        rules: &PartitionRules,
        reserved_cpus: u64,
    ) -> u64 {
        let own = self.tenants.iter().filter(|tenant| tenant.is_in(rules));
        let own = own
            .map(Tenant::cpus)
            .sum::<u64>()
            .min(kind.cpus - self.idle_cpus);
        job.times_in(
            (self.idle_cpus + self.cpus_on_loan(rules)).saturating_sub(reserved_cpus),
            own,
        )
    }

    /// A job that was suspended for a higher tier leaves its CPUs to that tier.
    fn cpus_on_loan(&self, rules: &PartitionRules) -> u64 {
        let mut suspended = self.tenants.iter().filter(|tenant| tenant.is_suspended);
        if suspended.all(|tenant| tenant.tier < rules.tier) {
            self.suspended_cpus
        } else {
            0
        }
    }

    /// With preemption by tier, a job cannot share the CPUs of one that it may not preempt. It shares
    /// those of a lower tier, which is a preemption only under gang scheduling.
    fn cpus_out_of_reach(&self, rules: &PartitionRules) -> u64 {
        let is_apart = |tenant: &&Tenant| {
            tenant.tier > rules.tier
                || tenant.is_spared
                || (tenant.tier < rules.tier && rules.gang_scheduling && !tenant.is_suspended)
        };
        let others = self
            .tenants
            .iter()
            .filter(|tenant| rules.preempts_by_tier && !tenant.is_in(rules));
        others.filter(is_apart).map(Tenant::cpus).sum()
    }
}
