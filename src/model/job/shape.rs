//! What a job holds or asks for. Thousands of jobs share a shape, so each is worked out once.

mod needs;

use std::sync::Arc;

pub use self::needs::Needs;
use crate::model::license;
use crate::model::mcs::Label;
use crate::model::parse::unparsed::ParseErrors;
use crate::model::parse::{gres, text, tres};
use crate::model::resource::{self, Amounts, Resource, ResourceId, ResourceTable};

/// The fields of a job record that decide its shape.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct ShapeRecord<'a> {
    /// Allocated if the job ran, else requested.
    pub tres: &'a [u8],
    /// The whole job's, if it ran.
    pub gres: &'a [u8],
    pub licenses: &'a [u8],
    pub features: &'a [u8],
    pub reservation: &'a [u8],
    /// `None` if it ran.
    pub request: Option<Request<'a>>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Request<'a> {
    pub gres_per_job: &'a [u8],
    pub gres_per_node: &'a [u8],
    pub gres_per_socket: &'a [u8],
    pub gres_per_task: &'a [u8],
    pub cpus_per_gres: &'a [u8],
    pub memory_per_gres: &'a [u8],
    pub prefer: &'a [u8],
    /// The first and the last place of each range in Slurm's node table.
    pub required_nodes: &'a [i32],
    pub excluded_nodes: &'a [i32],
    pub sizes: Sizes,
}

/// Counts that the job did not give are 0.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Sizes {
    pub max_nodes: u32,
    /// The fewest nodes, unless `tasks_given`.
    pub tasks: u32,
    pub tasks_given: bool,
    pub tasks_per_node: u16,
    pub tasks_per_socket: u16,
    pub tasks_per_core: u16,
    pub tasks_per_gpu: u16,
    pub cpus_per_task: u16,
    /// Whether the user chose `cpus_per_task`, which then beats `DefCpuPerGPU`.
    pub cpus_given: bool,
    pub cpus_per_node: u16,
    pub threads_per_core: u16,
    pub sockets_per_node: u16,
    pub memory: Memory,
    /// Whether the user chose `memory`, which then beats `DefMemPerGPU`.
    pub memory_given: bool,
    pub tmp_disk: u32,
    pub min_minutes: u32,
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

/// What `--core-spec` or `--thread-spec` leaves to the system on each of a job's nodes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct SetAside {
    pub cores: u16,
    pub threads: u16,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Memory {
    PerCpu(u64),
    PerNode(u64),
    /// `--mem=0`, or no default: all of each node's.
    #[default]
    All,
}

impl Memory {
    /// What it comes to on one node; `None` for all of the node's.
    pub fn for_cpus(self, cpus: u64) -> Option<u64> {
        match self {
            Self::PerCpu(mib) => Some(mib.saturating_mul(cpus)),
            Self::PerNode(mib) => Some(mib),
            Self::All => None,
        }
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Shape {
    /// Whole-job totals of one task, without zeros and without what could not be read. For a job
    /// that waits, they are what follows from its request alone.
    pub amounts: Vec<(ResourceId, u64)>,
    /// The `--constraint`, as typed.
    pub features: Arc<str>,
    pub reservation: String,
    /// The fewest and the most nodes that a pending job asks for, or 0.
    pub node_range: (u32, u32),
    /// `None` if the job ran, or if part of its request could not be read.
    pub needs: Option<Arc<Needs>>,
    /// Whether all of its record could be read.
    pub is_readable: bool,
}

impl Shape {
    pub fn new(
        record: &ShapeRecord<'_>,
        table: &mut ResourceTable,
        errors: &mut ParseErrors,
    ) -> Self {
        let known_errors = errors.0.len();
        let (tres_text, licenses) = (text::lossy(record.tres), text::lossy(record.licenses));
        let tres = tres::parse(&tres_text, errors);
        let basics = [
            (ResourceId::CPU, tres.cpus),
            (ResourceId::MEMORY, tres.memory),
            (ResourceId::NODE, tres.nodes),
        ];
        let mut shape = Self {
            amounts: basics
                .iter()
                .map(|&(id, amount)| (id, amount.unwrap_or(0)))
                .collect(),
            features: text::lossy(record.features).into(),
            reservation: text::label(record.reservation).into_owned(),
            ..Self::default()
        };
        if let Some(request) = &record.request {
            let mut needs = Needs::new(request, tres, table, errors);
            needs.read_constraints(&shape.features, &text::lossy(request.prefer), errors);
            needs.read_licenses(&licenses, errors);
            needs.reservation.clone_from(&shape.reservation);
            // For `DefMemPerCPU=0` Slurm shows all of a node's memory, and gives the job none.
            if needs.memory_is_overstated || needs.memory == Memory::PerCpu(0) {
                shape.amounts.retain(|&(id, _)| id != ResourceId::MEMORY);
            }
            shape.amounts = raised(&shape.amounts, &needs.totals(needs.nodes, table));
            shape.node_range = (tres.nodes.unwrap_or(0) as u32, request.sizes.max_nodes);
            shape.needs = (errors.0.len() == known_errors).then(|| Arc::new(needs));
        }
        let mut with_ids = |amounts: Amounts| -> Vec<_> {
            amounts
                .into_iter()
                .map(|(resource, amount)| (table.id(resource), amount))
                .collect()
        };
        shape.amounts.extend(with_ids(collect(
            gres::parse(&text::lossy(record.gres)),
            errors,
        )));
        shape
            .amounts
            .extend(with_ids(collect(license::parse(&licenses), errors)));
        // What could not be read stays unknown.
        shape
            .amounts
            .retain(|&(id, amount)| amount > 0 && !basics.contains(&(id, None)));
        shape
            .amounts
            .sort_by_key(|&(id, _)| -> &Resource { &table[id] });
        shape.is_readable = errors.0.len() == known_errors;
        shape
    }

    pub fn amount(&self, wanted: ResourceId) -> Option<u64> {
        self.amounts
            .iter()
            .find(|(id, _)| *id == wanted)
            .map(|(_, amount)| *amount)
    }
}

/// The larger of the two for each resource.
pub fn raised(
    amounts: &[(ResourceId, u64)],
    at_least: &[(ResourceId, u64)],
) -> Vec<(ResourceId, u64)> {
    let mut amounts = amounts.to_vec();
    for &(id, least) in at_least.iter().filter(|(_, least)| *least > 0) {
        match amounts.iter_mut().find(|(known, _)| *known == id) {
            Some((_, amount)) => *amount = least.max(*amount),
            None => amounts.push((id, least)),
        }
    }
    amounts
}

pub fn collect(items: impl Iterator<Item = gres::Item>, errors: &mut ParseErrors) -> Amounts {
    let mut amounts = Amounts::new();
    for (resource, count) in items.filter_map(|item| errors.note(item)) {
        resource::add(&mut amounts, &resource, count);
    }
    amounts
}
