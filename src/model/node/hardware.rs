//! What nodes have in common: their CPUs, memory, GRES and features.

use std::fmt::Write;

use crate::model::parse::unparsed::ParseErrors;
use crate::model::parse::{gres, text};
use crate::model::resource::{self, Amounts, ResourceId, ResourceTable};

/// As Slurm reports it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct HardwareRecord<'a> {
    pub cpus: u64,
    pub usable_cpus: u64,
    pub sockets: u64,
    pub cores_per_socket: u64,
    pub memory: u64,
    pub usable_memory: u64,
    pub tmp_disk: u64,
    pub gres: &'a [u8],
    /// Whether gres.conf gives its GPUs a `File`.
    pub has_device_files: bool,
    pub features: &'a [u8],
    pub active_features: &'a [u8],
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Hardware {
    pub cpus: u64,
    pub sockets: u64,
    /// 1 where Slurm counts cores as CPUs, whatever threads they have.
    pub cpus_per_core: u64,
    pub memory: u64,
    pub tmp_disk: u64,
    /// What jobs can be given: CPUs, memory, then each GRES.
    pub capacity: Vec<(ResourceId, u64)>,
    /// The GRES marked `no_consume`, which any number of jobs can have at once.
    pub inexhaustible: Vec<ResourceId>,
    /// `None` if the GRES list could not be read in full.
    pub gpus: Option<u64>,
    pub has_device_files: bool,
    pub features: Vec<String>,
    pub active_features: Vec<String>,
    /// An index into [`super::Nodes::classes`].
    pub class: usize,
}

impl Hardware {
    /// Its `class` is left to the caller.
    pub(super) fn new(
        record: HardwareRecord<'_>,
        table: &mut ResourceTable,
        errors: &mut ParseErrors,
    ) -> Self {
        let mut gres = Amounts::new();
        let mut inexhaustible = Vec::new();
        let mut complete = true;
        for (item, spelling) in gres::parse_with_spelling(&text::lossy(record.gres)) {
            match errors.note(item) {
                Some((_, 0)) => {}
                Some((resource, count)) => {
                    resource::add(&mut gres, &resource, count);
                    if spelling.contains(":no_consume") {
                        inexhaustible.push(table.id(resource));
                    }
                }
                None => complete = false,
            }
        }
        let gpus = gres.iter().filter(|(resource, _)| resource.is_gpu());
        let gpus = gpus.fold(0_u64, |sum, (_, count)| sum.saturating_add(*count));
        let mut capacity = vec![
            (ResourceId::CPU, record.usable_cpus),
            (ResourceId::MEMORY, record.usable_memory),
        ];
        capacity.extend(
            gres.into_iter()
                .map(|(resource, count)| (table.id(resource), count)),
        );
        let cores = record.sockets * record.cores_per_socket;
        Self {
            cpus: record.cpus,
            sockets: record.sockets.max(1),
            cpus_per_core: record.cpus.checked_div(cores).unwrap_or(1).max(1),
            memory: record.memory,
            tmp_disk: record.tmp_disk,
            capacity,
            inexhaustible,
            gpus: complete.then_some(gpus),
            has_device_files: record.has_device_files,
            features: names(record.features),
            active_features: names(record.active_features),
            class: 0,
        }
    }

    pub fn usable_cpus(&self) -> u64 {
        self.capacity[0].1
    }

    pub fn usable_memory(&self) -> u64 {
        self.capacity[1].1
    }

    /// The part of [`Self::capacity`] after CPUs and memory.
    pub fn gres(&self) -> &[(ResourceId, u64)] {
        &self.capacity[2..]
    }

    /// The first of `class_features` that it has, or else its shape: `64c-500g-8xa100`.
    pub(super) fn class_name(&self, class_features: &[String], table: &ResourceTable) -> String {
        if let Some(feature) = class_features
            .iter()
            .find(|name| self.features.contains(name))
        {
            return feature.clone();
        }
        let mut name = format!("{}c-{}g", self.cpus, self.memory / 1024);
        for &(id, count) in self.gres().iter().filter(|&&(id, _)| table[id].is_gpu()) {
            let model = match &*table[id].model {
                "" => "gpu",
                model => model,
            };
            let _ = write!(name, "-{count}x{model}");
        }
        name
    }
}

fn names(list: &[u8]) -> Vec<String> {
    text::lossy(list)
        .split_terminator(',')
        .map(str::to_owned)
        .collect()
}
