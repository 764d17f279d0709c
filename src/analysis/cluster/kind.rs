//! Nodes that differ only in their features, their partitions and their memory.

use std::ops::Range;

use crate::model::node::{Hardware, Nodes};
use crate::model::resource::Resource;

/// Kinds sort as a job prefers them: it leaves GPUs and large nodes to others.
#[derive(Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Kind {
    gpus: u64,
    /// Those that jobs can have.
    pub cpus: u64,
    pub cpus_per_core: u64,
    pub sockets: u64,
    pub cpus_per_socket: u64,
    pub tmp_disk: u64,
    /// The models of one GRES lie side by side.
    pub gres: Vec<Gres>,
    gpu_places: (usize, usize),
    pub has_device_files: bool,
}

#[derive(Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Gres {
    pub resource: Resource,
    pub count: u64,
    /// False for `no_consume`.
    pub is_consumed: bool,
}

impl Kind {
    pub(super) fn new(hardware: &Hardware, nodes: &Nodes) -> Self {
        let gres = hardware.gres().iter().map(|&(id, count)| Gres {
            resource: nodes.resources[id].clone(),
            count,
            is_consumed: !hardware.inexhaustible.contains(&id),
        });
        let mut kind = Self {
            gpus: hardware.gpus.unwrap_or(0),
            cpus: hardware.usable_cpus(),
            cpus_per_core: hardware.cpus_per_core,
            sockets: hardware.sockets,
            cpus_per_socket: (hardware.cpus / hardware.sockets).max(1),
            tmp_disk: hardware.tmp_disk,
            gres: gres.collect(),
            gpu_places: (0, 0),
            has_device_files: hardware.has_device_files,
        };
        let gpus = kind.places_where(Resource::is_gpu);
        kind.gpu_places = (gpus.start, gpus.end);
        kind
    }

    /// The places in [`Self::gres`] from which a request for `wanted` can be met.
    pub fn places(&self, wanted: &Resource) -> Range<usize> {
        self.places_where(|resource| wanted.accepts(resource))
    }

    pub fn gpu_places(&self) -> Range<usize> {
        self.gpu_places.0..self.gpu_places.1
    }

    pub fn count(&self, places: Range<usize>) -> u64 {
        (self.gres[places].iter()).fold(0, |sum, gres| sum.saturating_add(gres.count))
    }

    /// How often `needed` can be taken from `places`, of which each has `free`.
    pub fn times_in(
        &self,
        mut places: Range<usize>,
        free: impl Fn(usize) -> u64,
        needed: u64,
    ) -> u64 {
        // Without device files, Slurm wants one model to have enough, and then takes the first.
        if !self.has_device_files {
            places.end = places
                .clone()
                .rfind(|&place| free(place) >= needed)
                .map_or(0, |last| last + 1);
        }
        places
            .map(free)
            .fold(0, u64::saturating_add)
            .checked_div(needed)
            .unwrap_or(u64::MAX)
    }

    fn places_where(&self, test: impl Fn(&Resource) -> bool) -> Range<usize> {
        let start = self
            .gres
            .iter()
            .take_while(|gres| !test(&gres.resource))
            .count();
        let matching = self.gres[start..]
            .iter()
            .take_while(|gres| test(&gres.resource));
        start..start + matching.count()
    }
}
