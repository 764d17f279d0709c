//! What is on a node, and what that leaves for another job.

use smallvec::{SmallVec, smallvec};

use super::footprint::{Footprint, GresShare};
use super::free::Free;
use super::kind::Kind;
use super::partition::PartitionRules;
use super::shares;
use crate::analysis::ids::PartitionId;
use crate::model::mcs::Label;
use crate::model::node::{Node, is_share};
use crate::model::resource::Resource;

/// Whose job it is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Who {
    /// A user who has no job yet.
    Ordinary,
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
    is_owned: bool,
    /// Whether a job keeps all of its leaf switch or block.
    is_blocked: bool,
    /// The one for whose jobs it is kept.
    label: Option<Label>,
    pub(super) users: Users,
    pub(super) uses: SmallVec<[PartitionUse; 1]>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Users {
    None,
    One(u32),
    Others,
}

/// The jobs of one partition on a node.
#[derive(Clone, Debug)]
pub(super) struct PartitionUse {
    /// `None` if the jobs cannot be seen. They then count as every partition's own.
    pub partition: Option<PartitionId>,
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

impl PartitionUse {
    pub fn new(rules: &PartitionRules, shares_cpus: bool) -> Self {
        Self {
            partition: Some(rules.id),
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
        self.partition.is_none_or(|partition| partition == rules.id)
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
            is_owned: false,
            is_blocked: false,
            label: None,
            users: Users::None,
            uses: SmallVec::new(),
        }
    }

    /// Without its jobs. Slurm keeps a node for its user before it thinks of preempting them.
    pub fn emptied(&self, kind: &Kind) -> Self {
        Self {
            is_owned: self.is_owned,
            is_blocked: self.is_blocked,
            label: self.label,
            users: self.users,
            ..Self::empty(kind, self.memory)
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
        load.is_owned = node.owner.is_some();
        load.is_blocked = node.state.blocked;
        load.label = node.mcs_label;
        load
    }

    /// Whether only the jobs of one user or label may have it, or none.
    pub fn is_kept(&self) -> bool {
        self.is_owned || self.is_blocked || self.label.is_some()
    }

    pub fn has_jobs(&self) -> bool {
        !self.uses.is_empty()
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
        self.is_owned |= job.exclusive_user;
        self.label = self.label.or(job.label);
        self.add_user(who);
        self.add_jobs(rules, job.shares_cpus, job.cpus, job.cpu_limit, times);
    }

    /// Ends a job that has `cpus` in a partition. Its memory and GRES are given back apart.
    pub(super) fn release_cpus(&mut self, kind: &Kind, partition: PartitionId, cpus: u64) {
        self.idle_cpus = (self.idle_cpus + cpus).min(kind.cpus - self.suspended_cpus);
        let is_its =
            |used: &&mut PartitionUse| used.partition == Some(partition) && !used.is_suspended;
        let mut rows =
            (self.uses.iter_mut().filter(is_its)).flat_map(|used| used.rows.iter_mut().rev());
        if let Some(row) = rows.find(|row| **row > 0) {
            *row = row.saturating_sub(cpus);
        }
        self.uses.retain(|used| used.cpus() > 0);
        // Other jobs may have had the same CPUs.
        let in_use = self.uses.iter().map(PartitionUse::cpus).max().unwrap_or(0);
        self.idle_cpus = self.idle_cpus.min(kind.cpus.saturating_sub(in_use));
    }

    pub fn free(&self, kind: &Kind) -> Free {
        let cpus = match self.uses.iter().any(|used| used.shares_cpus) {
            true => kind.cpus,
            false => self.idle_cpus + self.suspended_cpus,
        };
        let gpus = self.free_gres[kind.gpu_places()].iter().sum();
        Free([cpus, self.free_memory, gpus])
    }

    /// For a job that has no room here: what it lacks. `None` if the node is kept for other users.
    pub fn lack(
        &self,
        job: &Footprint,
        kind: &Kind,
        rules: &PartitionRules,
        who: Who,
    ) -> Option<Resource> {
        let gres = (job.gres.iter()).find(|share| self.times_by_gres(share, kind) == 0);
        match gres {
            _ if self.is_kept() && !self.admits(job, who) => None,
            Some(share) if !job.whole_node => Some(Resource {
                model: "".into(),
                ..kind.gres[share.places.start].resource.clone()
            }),
            _ if self.idle_cpus >= job.cpus && self.times_by_memory(job, rules) == 0 => {
                Some(Resource::MEMORY)
            }
            _ => Some(Resource::CPU),
        }
    }

    /// How many of the shares at `place` in [`Kind::gres`] so many `jobs` could have together.
    pub fn shares_within_reach(&self, kind: &Kind, place: usize, jobs: u64) -> u64 {
        shares::within_reach(kind, &self.free_gres, place, jobs)
    }

    pub(super) fn add_user(&mut self, who: Who) {
        self.users = match (self.users, who) {
            (Users::None, Who::User(uid)) => Users::One(uid),
            (Users::One(only), Who::User(uid)) if only == uid => Users::One(uid),
            _ => Users::Others,
        };
    }

    /// Each job goes to the first row that has room for it.
    pub(super) fn add_jobs(
        &mut self,
        rules: &PartitionRules,
        shares_cpus: bool,
        cpus: u64,
        row_size: u64,
        mut times: u64,
    ) {
        let is_alike = |used: &PartitionUse| {
            used.partition == Some(rules.id)
                && used.shares_cpus == shares_cpus
                && !used.is_suspended
        };
        let at = self.uses.iter().position(is_alike).unwrap_or_else(|| {
            self.uses.push(PartitionUse::new(rules, shares_cpus));
            self.uses.len() - 1
        });
        let rows = &mut self.uses[at].rows;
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
        let by_user = match (self.users, who) {
            (_, Who::Anyone) => return true,
            (Users::One(only), Who::User(uid)) if only == uid => true,
            (Users::None, _) => !self.is_owned,
            _ => !(self.is_owned || job.exclusive_user),
        };
        let is_open = self.label.is_none() && self.users == Users::None;
        by_user && (is_open || self.label == job.label) && !self.is_blocked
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
        let clashes = |used: &PartitionUse| match job.shares_cpus {
            true => used.partition.is_some() && !used.shares_cpus,
            false => used.repels && !used.is_in(rules),
        };
        if self.uses.iter().any(clashes) {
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
        for used in self.uses.iter().filter(|used| used.is_in(rules)) {
            if used.partition.is_none() {
                return times(self.idle_cpus, used.cpus());
            }
            for &taken in used.rows.iter().take(unused_rows as usize) {
                sum += times(free(taken), taken);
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
        let own = self.uses.iter().filter(|used| used.is_in(rules));
        let own = own
            .map(PartitionUse::cpus)
            .sum::<u64>()
            .min(kind.cpus - self.idle_cpus);
        job.times_in(
            (self.idle_cpus + self.cpus_on_loan(rules)).saturating_sub(reserved_cpus),
            own,
        )
    }

    /// A job that was suspended for a higher tier leaves its CPUs to that tier.
    fn cpus_on_loan(&self, rules: &PartitionRules) -> u64 {
        let mut suspended = self.uses.iter().filter(|used| used.is_suspended);
        if suspended.all(|used| used.tier < rules.tier) {
            self.suspended_cpus
        } else {
            0
        }
    }

    /// With preemption by tier, a job cannot share the CPUs of one that it may not preempt. It shares
    /// those of a lower tier, which is a preemption only under gang scheduling.
    fn cpus_out_of_reach(&self, rules: &PartitionRules) -> u64 {
        let is_apart = |used: &&PartitionUse| {
            used.tier > rules.tier
                || used.is_spared
                || (used.tier < rules.tier && rules.gang_scheduling && !used.is_suspended)
        };
        let others = self
            .uses
            .iter()
            .filter(|used| rules.preempts_by_tier && !used.is_in(rules));
        others.filter(is_apart).map(PartitionUse::cpus).sum()
    }
}
