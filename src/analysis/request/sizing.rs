//! What a request asks of each of its nodes in one partition, once that partition's defaults apply.

use super::{Component, Stage};
use crate::analysis::cluster::{Ask, Inventory, PartitionRules};
use crate::model::job::Sharing;
use crate::model::job::shape::{Memory, Needs};

/// All that bears on the size of a component's pieces, besides its needs and the partition.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Terms {
    sharing: Sharing,
    takes_defaults: bool,
    /// Whether the job itself asks to keep other users, or other labels, off its nodes.
    asks_to_keep_node: bool,
}

impl Terms {
    pub fn of(inventory: &Inventory, component: &Component) -> Self {
        // A record shows a partition's `ExclusiveUser` as if the job had asked for it.
        let may_be_imposed = || {
            let mut partitions = component.partitions.iter();
            component.stage != Stage::New
                && partitions.any(|&id| inventory.partitions[id].exclusive_user)
        };
        Self {
            sharing: component.sharing,
            takes_defaults: component.stage < Stage::Queued,
            asks_to_keep_node: component.sharing == Sharing::Mcs
                || (component.sharing == Sharing::User && !may_be_imposed()),
        }
    }
}

#[derive(Clone, Copy)]
pub struct Sizing<'a> {
    needs: &'a Needs,
    rules: &'a PartitionRules,
    terms: Terms,
}

impl<'a> Sizing<'a> {
    pub fn new(inventory: &Inventory, component: &'a Component, rules: &'a PartitionRules) -> Self {
        Self {
            needs: &component.needs,
            rules,
            terms: Terms::of(inventory, component),
        }
    }

    pub fn max_nodes(&self) -> u64 {
        let of_partition = self.rules.record.max_nodes.unwrap_or(u64::MAX);
        (self.needs.max_nodes.min(of_partition)).max(self.needs.nodes)
    }

    /// The least tasks on any of its nodes, and the least of the GRES that it asks for by the job.
    pub fn least_part(&self) -> (u64, u64) {
        let (needs, gres) = (self.needs, self.needs.gres_per_job());
        match self.max_nodes() {
            1 => (needs.tasks, gres),
            _ => (needs.least_tasks_per_node(), gres.min(1)),
        }
    }

    /// Whether it gives totals, so that some of its nodes must take more than [`Self::least_part`].
    pub fn is_divisible(&self) -> bool {
        let ((tasks, gres), nodes) = (self.least_part(), self.needs.nodes);
        self.needs.tasks > tasks.saturating_mul(nodes)
            || self.needs.gres_per_job() > gres.saturating_mul(nodes)
    }

    /// On a node with so many of the GRES that it asks for by the job. `None` is any number.
    pub fn most_tasks_with(&self, gres: u64) -> Option<u64> {
        let is_capped = self.rules.release.gpus_cap_tasks && self.needs.has_gpus();
        let piece = is_capped.then(|| self.piece(1, gres))?;
        let grows_with_tasks = self.needs.gres.iter().any(|gres| gres.per_task > 0);
        Some(piece.cpus_per_gpu.saturating_mul(piece.gpus()))
            .filter(|&cpus| cpus > 0 && !grows_with_tasks && self.needs.tasks_per_node == 0)
    }

    /// The largest piece when it is spread evenly over so many nodes.
    pub fn even(&self, nodes: u64) -> Ask<'a> {
        self.piece(
            self.needs.tasks.div_ceil(nodes),
            self.needs.gres_per_job().div_ceil(nodes),
        )
    }

    /// For a node with so many of its tasks, and so many of the GRES that it asks for by the job.
    pub fn piece(&self, tasks: u64, gres: u64) -> Ask<'a> {
        let (needs, all_gres) = (self.needs, self.needs.gres_per_job().max(1));
        let sharing = self.terms.sharing;
        let mut ask = Ask {
            tasks,
            cpus_per_gpu: needs.cpus_per_gpu,
            memory: needs.memory,
            memory_per_gpu: needs.memory_per_gpu,
            memory_goes_by_gpu: needs.memory_goes_by_gpu,
            gres: needs.gres_on(1, tasks, |per_job| {
                per_job.saturating_mul(gres).div_ceil(all_gres)
            }),
            threads_per_core: needs.threads_per_core,
            tasks_per_socket: needs.tasks_per_socket.into(),
            set_aside: needs.set_aside,
            tasks_per_core: needs.tasks_per_core,
            sockets: needs.sockets,
            whole_node: sharing == Sharing::Exclusive,
            oversubscribe: sharing == Sharing::Oversubscribe,
            exclusive_user: sharing == Sharing::User,
            label: (needs.mcs_label)
                .filter(|_| self.rules.mcs.keeps_nodes(sharing == Sharing::Mcs)),
            asks_to_keep_node: self.terms.asks_to_keep_node,
            ..Ask::default()
        };
        let (mut of_tasks, mut of_node) = (
            needs.cpus_per_task.saturating_mul(tasks),
            needs.cpus_per_node,
        );
        if self.terms.takes_defaults {
            self.apply_defaults(&mut ask);
            self.raise_cpus_for_memory(&mut ask, &mut of_tasks, &mut of_node);
        }
        let of_tasks = of_tasks.max(ask.cpus_per_gpu.saturating_mul(ask.gpus()));
        ask.cpus = of_tasks.max(of_node).max(1);
        let may_be_for_memory = matches!(self.rules.defaults.max_memory, Some(Memory::PerCpu(_)));
        if !(may_be_for_memory && self.rules.release.cpus_for_memory_are_asked_for) {
            ask.cpus_beyond_tasks = ask.cpus - of_tasks.max(1);
        }
        ask
    }

    fn apply_defaults(&self, ask: &mut Ask<'_>) {
        let (needs, defaults) = (self.needs, &self.rules.defaults);
        if !needs.memory_given {
            ask.memory = defaults.memory.unwrap_or(Memory::All);
        }
        if needs.has_gpus() {
            if needs.cpus_per_gpu == 0 && !needs.cpus_given {
                ask.cpus_per_gpu = defaults.cpus_per_gpu.unwrap_or(0);
            }
            if needs.memory_per_gpu == 0 {
                ask.memory_per_gpu = defaults.memory_per_gpu.unwrap_or(0);
            }
            ask.memory_goes_by_gpu = ask.memory_per_gpu > 0 && !needs.memory_given;
        }
    }

    /// Slurm keeps a job within `MaxMemPerCPU` by giving it more CPUs.
    fn raise_cpus_for_memory(&self, ask: &mut Ask<'_>, of_tasks: &mut u64, of_node: &mut u64) {
        let Some(Memory::PerCpu(most)) = self.rules.defaults.max_memory else {
            return;
        };
        match ask.memory {
            Memory::PerCpu(mib) => {
                let factor = mib.div_ceil(most).max(1);
                *of_tasks = of_tasks.saturating_mul(factor);
                ask.memory = Memory::PerCpu(mib.div_ceil(factor));
            }
            Memory::PerNode(mib) => *of_node = mib.div_ceil(most).max(*of_node),
            Memory::All => *of_node = self.rules.nominal_memory.div_ceil(most).max(*of_node),
        }
    }
}
