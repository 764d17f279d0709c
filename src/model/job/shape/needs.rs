//! A waiting job's request, in the terms in which it can be divided among nodes. It refers to no
//! table, so equal requests are equal values in every refresh.

use std::sync::Arc;

use super::{Memory, Request, SetAside, collect};
use crate::model::license;
use crate::model::mcs::Label;
use crate::model::node::NodeRanges;
use crate::model::parse::constraint::Constraint;
use crate::model::parse::tres::Tres;
use crate::model::parse::unparsed::ParseErrors;
use crate::model::parse::{gres, text};
use crate::model::resource::{Resource, ResourceId, ResourceTable};

/// Counts that the job did not give are 0.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Needs {
    /// The fewest, whatever their size.
    pub nodes: u64,
    pub max_nodes: u64,
    /// As many as Slurm gives it if they are free: 4 for `-N2-4`.
    pub preferred_nodes: u64,
    pub tasks: u64,
    pub tasks_per_node: u64,
    pub tasks_per_socket: u16,
    pub tasks_per_core: u64,
    /// 0 with `--overcommit`.
    pub cpus_per_task: u64,
    /// The same as the job was submitted, before a partition's `MaxMemPerCPU` raised it.
    pub submitted_cpus_per_task: u64,
    /// Whether the user chose it, and not a default.
    pub cpus_given: bool,
    pub cpus_per_node: u64,
    pub cpus_per_gpu: u64,
    pub threads_per_core: u64,
    pub sockets: u64,
    pub gres: Vec<GresNeed>,
    pub memory: Memory,
    /// Whether the user chose `memory`, and not a default.
    pub memory_given: bool,
    pub memory_per_gpu: u64,
    /// Whether `memory_per_gpu` is what it gets, and not `memory`.
    pub memory_goes_by_gpu: bool,
    /// Until it has nodes, Slurm may count another default, or all of a node, for `DefMemPerGPU`.
    pub memory_is_overstated: bool,
    pub tmp_disk: u64,
    /// `--time-min`
    pub min_minutes: Option<u32>,
    pub required: NodeRanges,
    pub excluded: NodeRanges,
    /// The `--constraint`, as typed.
    pub features: Arc<str>,
    /// `--prefer`, as typed.
    pub prefer: Option<Arc<str>>,
    pub reservation: String,
    pub licenses: Vec<(Resource, u64)>,
    /// Whether any one of `licenses` will do, as in `a|b`.
    pub any_license: bool,
    /// `--switches=COUNT@SECONDS`
    pub switches: u32,
    pub switch_wait: u32,
    pub segment: u16,
    /// `--gres-flags=enforce-binding`
    pub binds_gres: bool,
    pub contiguous: bool,
    /// `--spread-job`
    pub spreads: bool,
    pub set_aside: SetAside,
    pub mcs_label: Option<Label>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct GresNeed {
    pub resource: Resource,
    pub per_job: u64,
    pub per_node: u64,
    pub per_task: u64,
}

impl Needs {
    /// One task that asks only for so many CPUs or GRES, or else for one CPU.
    pub fn one_node(resource: &Resource, amount: u64) -> Self {
        let is_cpu = *resource == Resource::CPU;
        let gres = (!Resource::BASIC.contains(resource)).then(|| GresNeed {
            resource: resource.clone(),
            per_node: amount,
            ..GresNeed::default()
        });
        Self {
            nodes: 1,
            max_nodes: 1,
            preferred_nodes: 1,
            tasks: 1,
            cpus_per_task: if is_cpu { amount } else { 1 },
            cpus_given: is_cpu,
            gres: gres.into_iter().collect(),
            ..Self::default()
        }
    }

    pub(super) fn new(
        request: &Request<'_>,
        tres: Tres,
        table: &mut ResourceTable,
        errors: &mut ParseErrors,
    ) -> Self {
        let sizes = request.sizes;
        let memory_per_gpu = per_gpu(request.memory_per_gres, errors);
        let mut needs = Self {
            tasks_per_node: sizes.tasks_per_node.into(),
            tasks_per_socket: sizes.tasks_per_socket,
            tasks_per_core: sizes.tasks_per_core.into(),
            cpus_per_task: sizes.cpus_per_task.max(1).into(),
            cpus_given: sizes.cpus_given,
            cpus_per_node: sizes.cpus_per_node.max(sizes.cpus_per_task).max(1).into(),
            cpus_per_gpu: per_gpu(request.cpus_per_gres, errors),
            threads_per_core: sizes.threads_per_core.into(),
            sockets: sizes.sockets_per_node.into(),
            memory: sizes.memory,
            memory_given: sizes.memory_given,
            memory_per_gpu,
            tmp_disk: sizes.tmp_disk.into(),
            min_minutes: Some(sizes.min_minutes).filter(|&minutes| minutes > 0),
            required: ranges(request.required_nodes),
            excluded: ranges(request.excluded_nodes),
            switches: sizes.switches,
            switch_wait: sizes.switch_wait,
            segment: sizes.segment,
            binds_gres: sizes.binds_gres,
            contiguous: sizes.contiguous,
            spreads: sizes.spreads,
            set_aside: sizes.set_aside,
            mcs_label: sizes.mcs_label,
            ..Self::default()
        };
        needs.count_nodes_and_tasks(request, tres);
        let of_all_cpus = tres
            .cpus
            .map_or(u64::MAX, |cpus| cpus.div_ceil(needs.tasks));
        needs.submitted_cpus_per_task = needs.cpus_per_task.min(of_all_cpus);
        needs.read_gres(request, table, errors);
        needs.memory_goes_by_gpu = needs.has_gpus() && memory_per_gpu > 0 && !sizes.memory_given;
        needs.memory_is_overstated = needs.memory_goes_by_gpu
            && (needs.totals(needs.nodes, table).iter())
                .any(|&(id, mib)| id == ResourceId::MEMORY && Some(mib) < tres.memory);
        needs.limit_nodes(request);
        // Later releases of libslurm put `DefMemPerGPU` in the place of the memory that the user chose.
        if sizes.memory_given && sizes.memory == Memory::PerNode(memory_per_gpu) {
            needs.memory = Memory::PerNode(tres.memory.unwrap_or(0) / needs.nodes);
        }
        needs
    }

    /// The least that it holds in all when it runs on `nodes`. All of a node's memory counts as 0.
    pub fn totals(&self, nodes: u64, table: &ResourceTable) -> Vec<(ResourceId, u64)> {
        let tasks = self.tasks.max(nodes);
        let gres = self.gres_on(nodes, tasks, |per_job| per_job);
        let gpus = gres.iter().filter(|(resource, _)| resource.is_gpu());
        let gpus = gpus.fold(0_u64, |sum, (_, count)| sum.saturating_add(*count));
        let cpus = self.cpus_on(nodes, tasks, gpus);
        let memory = match self.memory {
            _ if self.memory_goes_by_gpu => self.memory_per_gpu.saturating_mul(gpus),
            Memory::PerCpu(mib) => mib.saturating_mul(cpus),
            Memory::PerNode(mib) => mib.saturating_mul(nodes),
            Memory::All => 0,
        };
        let basics = [
            (ResourceId::CPU, cpus),
            (ResourceId::MEMORY, memory),
            (ResourceId::NODE, nodes),
        ];
        let gres =
            (gres.into_iter()).filter_map(|(resource, count)| Some((table.find(resource)?, count)));
        basics.into_iter().chain(gres).collect()
    }

    /// The GRES that go with so many nodes and tasks, each device in one entry. `of_job` gives
    /// their part of what is asked for by the job.
    pub fn gres_on(
        &self,
        nodes: u64,
        tasks: u64,
        of_job: impl Fn(u64) -> u64,
    ) -> Vec<(&Resource, u64)> {
        let count = |gres: &GresNeed| {
            let by_node = gres.per_node.saturating_mul(nodes);
            by_node
                .max(gres.per_task.saturating_mul(tasks))
                .max(of_job(gres.per_job))
        };
        // In `--gpus=4 --gres=gpu:a100:2` the A100s are two of the four.
        let net = |any: &GresNeed| {
            let is_part = |gres: &&GresNeed| {
                !std::ptr::eq(*gres, any) && any.resource.accepts(&gres.resource)
            };
            let models = self.gres.iter().filter(is_part);
            models.map(count).fold(count(any), u64::saturating_sub)
        };
        (self.gres.iter().map(|gres| (&gres.resource, net(gres)))).collect()
    }

    pub fn has_gpus(&self) -> bool {
        self.gres.iter().any(|gres| gres.resource.is_gpu())
    }

    /// The most of any GRES that it asks for by the job, as with `--gpus`.
    pub fn gres_per_job(&self) -> u64 {
        self.gres.iter().map(|gres| gres.per_job).max().unwrap_or(0)
    }

    pub(super) fn read_constraints(
        &mut self,
        features: &Arc<str>,
        prefer: &str,
        errors: &mut ParseErrors,
    ) {
        for text in [features, prefer]
            .into_iter()
            .filter(|text| !text.is_empty())
        {
            errors.note(Constraint::parse(text));
        }
        self.features = Arc::clone(features);
        self.prefer = (!prefer.is_empty()).then(|| prefer.into());
    }

    /// What Slurm tries first: the same, with `--prefer` in the place of `--constraint`.
    pub fn preferred(&self) -> Option<Arc<Self>> {
        Some(Arc::new(Self {
            features: self.prefer.clone()?,
            prefer: None,
            ..self.clone()
        }))
    }

    /// The shape notes what cannot be read of the first alternative.
    pub(super) fn read_licenses(&mut self, list: &str, errors: &mut ParseErrors) {
        let others = collect(license::alternatives(list), errors);
        self.any_license = !others.is_empty();
        let first = collect(license::parse(list), &mut ParseErrors::default());
        let all = first.into_iter().chain(others);
        self.licenses = all.filter(|(_, count)| *count > 0).collect();
    }

    pub fn cpus_on(&self, nodes: u64, tasks: u64, gpus: u64) -> u64 {
        (self.cpus_per_task.saturating_mul(tasks))
            .max(self.cpus_per_node.saturating_mul(nodes))
            .max(self.cpus_per_gpu.saturating_mul(gpus))
    }

    /// `--ntasks-per-node` is only a maximum if the tasks do not fill all the nodes.
    pub fn least_tasks_per_node(&self) -> u64 {
        let on_the_others = self.tasks_per_node.saturating_mul(self.nodes - 1);
        match self.tasks_per_node {
            0 => 1,
            most => self.tasks.saturating_sub(on_the_others).clamp(1, most),
        }
    }

    /// Whether `--nodelist` leaves the scheduler no node to choose.
    pub fn names_all_its_nodes(&self) -> bool {
        let named = self.required.iter().map(|(first, last)| last + 1 - first);
        named.sum::<usize>() as u64 >= self.nodes
    }

    pub fn takes_all_memory(&self) -> bool {
        self.memory == Memory::All && !self.memory_goes_by_gpu
    }

    fn count_nodes_and_tasks(&mut self, request: &Request<'_>, tres: Tres) {
        let sizes = request.sizes;
        self.nodes = tres.nodes.unwrap_or(0).max(1);
        self.tasks = u64::from(sizes.tasks).max(self.nodes);
        if !sizes.tasks_given {
            self.tasks = self
                .tasks
                .max(self.nodes.saturating_mul(self.tasks_per_node));
            return;
        }
        if self.tasks_per_node > 0 {
            self.nodes = self.nodes.max(self.tasks.div_ceil(self.tasks_per_node));
        }
        // The record does not show `--overcommit`, except by having fewer CPUs than its tasks need.
        if tres
            .cpus
            .is_some_and(|cpus| cpus < self.tasks.saturating_mul(self.cpus_per_task))
        {
            self.cpus_per_task = 0;
        }
    }

    /// Each node has a task, and one of any GRES that is asked for by the job.
    fn limit_nodes(&mut self, request: &Request<'_>) {
        let (by_gres, given) = (self.gres_per_job(), u64::from(request.sizes.max_nodes));
        let most = match request.sizes.tasks_given {
            true if self.tasks_per_node > 0 => self.nodes,
            true => self.tasks,
            false => by_gres.max(self.tasks.div_ceil(self.tasks_per_node.max(1))),
        };
        let most = if by_gres > 0 { most.min(by_gres) } else { most };
        self.max_nodes = if given > 0 { given.min(most) } else { most }.max(self.nodes);
        self.preferred_nodes = match request.sizes.tasks_given {
            _ if by_gres > 0 => self.nodes,
            true => given.min(self.max_nodes).max(self.nodes),
            false => given.max(self.nodes),
        };
    }

    fn read_gres(
        &mut self,
        request: &Request<'_>,
        table: &mut ResourceTable,
        errors: &mut ParseErrors,
    ) {
        // Slurm counts only the sockets on which the job has a CPU.
        let cpus_per_node = self.cpus_on(self.nodes, self.tasks, 0) / self.nodes;
        let sockets = self.sockets.min(cpus_per_node).max(1);
        for (list, [per_job, per_node, per_task]) in [
            (request.gres_per_job, [1, 0, 0]),
            (request.gres_per_node, [0, 1, 0]),
            (request.gres_per_socket, [0, sockets, 0]),
            (request.gres_per_task, [0, 0, 1]),
        ] {
            let asked = collect(gres::parse_request(&text::lossy(list)), errors);
            for (resource, count) in asked.into_iter().filter(|(_, count)| *count > 0) {
                let id = table.requested_id(resource);
                let gres = self.need(&table[id]);
                gres.per_job = gres.per_job.saturating_add(count * per_job);
                gres.per_node = gres.per_node.saturating_add(count.saturating_mul(per_node));
                gres.per_task = gres.per_task.saturating_add(count * per_task);
            }
        }
        let tasks_per_gpu = u64::from(request.sizes.tasks_per_gpu);
        if tasks_per_gpu > 0 && !self.has_gpus() {
            let gpus = self.tasks.div_ceil(tasks_per_gpu);
            let id = table.id(Resource::gres("gpu", ""));
            self.need(&table[id]).per_job = gpus;
        }
    }

    fn need(&mut self, resource: &Resource) -> &mut GresNeed {
        let at = self
            .gres
            .iter()
            .position(|gres| gres.resource == *resource)
            .unwrap_or_else(|| {
                self.gres.push(GresNeed {
                    resource: resource.clone(),
                    ..GresNeed::default()
                });
                self.gres.len() - 1
            });
        &mut self.gres[at]
    }
}

/// From `CpusPerTres` or `MemPerTres`, which only GPUs can have.
fn per_gpu(list: &[u8], errors: &mut ParseErrors) -> u64 {
    let amounts = collect(gres::parse_request(&text::lossy(list)), errors);
    amounts.into_values().max().unwrap_or(0)
}

fn ranges(places: &[i32]) -> NodeRanges {
    places
        .chunks_exact(2)
        .map(|pair| (pair[0] as usize, pair[1] as usize))
        .collect()
}
