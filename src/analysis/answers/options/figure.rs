//! The numbers in a submission that its owner might change.

use crate::model::parse::sbatch::{Gres, Options, TimeLimit};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Figure {
    /// With its place in that list.
    Gres(GresList, usize),
    Memory,
    MemoryPerCpu,
    MemoryPerGpu,
    CpusPerTask,
    CpusPerGpu,
    Tasks,
    TasksPerNode,
    Nodes,
    Minutes,
    /// Where it asks for only one kind.
    Licenses,
}

/// The option in which a GRES is asked for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum GresList {
    Gres,
    Gpus,
    GpusPerNode,
    GpusPerTask,
}

impl GresList {
    pub fn of(self, options: &Options) -> &[Gres] {
        match self {
            Self::Gres => &options.gres,
            Self::Gpus => &options.gpus,
            Self::GpusPerNode => &options.gpus_per_node,
            Self::GpusPerTask => &options.gpus_per_task,
        }
    }
}

impl Figure {
    /// In the order in which they are offered.
    pub fn all(options: &Options) -> impl Iterator<Item = Self> {
        use Figure::*;
        let lists = [
            GresList::Gres,
            GresList::Gpus,
            GresList::GpusPerNode,
            GresList::GpusPerTask,
        ];
        let gres = (lists.into_iter())
            .flat_map(|list| (0..list.of(options).len()).map(move |at| Self::Gres(list, at)));
        [Minutes].into_iter().chain(gres).chain([
            Memory,
            MemoryPerCpu,
            MemoryPerGpu,
            CpusPerTask,
            CpusPerGpu,
            Tasks,
            TasksPerNode,
            Nodes,
            Licenses,
        ])
    }

    pub fn is_memory(self) -> bool {
        matches!(self, Self::Memory | Self::MemoryPerCpu | Self::MemoryPerGpu)
    }

    /// `None` if it is left to Slurm, or is all that there is.
    pub fn of(self, options: &Options) -> Option<u64> {
        let count = match self {
            Self::Gres(list, at) => Some(list.of(options)[at].count),
            Self::Memory => options.mem,
            Self::MemoryPerCpu => options.mem_per_cpu,
            Self::MemoryPerGpu => options.mem_per_gpu,
            Self::CpusPerTask => options.cpus_per_task.map(u64::from),
            Self::CpusPerGpu => options.cpus_per_gpu.map(u64::from),
            Self::Tasks => options.ntasks.map(u64::from),
            Self::TasksPerNode => options.ntasks_per_node.map(u64::from),
            Self::Nodes => options.nodes.as_ref().map(|nodes| nodes.min.into()),
            Self::Licenses => only_license(options).map(|(_, count)| count),
            Self::Minutes => match options.time? {
                TimeLimit::Minutes(minutes) => Some(minutes.into()),
                TimeLimit::Unlimited => None,
            },
        };
        count.filter(|&count| count > 0)
    }

    pub fn set(self, options: &mut Options, value: u64) {
        let small = u32::try_from(value).unwrap_or(u32::MAX);
        match self {
            Self::Gres(GresList::Gres, at) => options.gres[at].count = value,
            Self::Gres(GresList::Gpus, at) => options.gpus[at].count = value,
            Self::Gres(GresList::GpusPerNode, at) => options.gpus_per_node[at].count = value,
            Self::Gres(GresList::GpusPerTask, at) => options.gpus_per_task[at].count = value,
            Self::Memory => options.mem = Some(value),
            Self::MemoryPerCpu => options.mem_per_cpu = Some(value),
            Self::MemoryPerGpu => options.mem_per_gpu = Some(value),
            Self::CpusPerTask => options.cpus_per_task = Some(small),
            Self::CpusPerGpu => options.cpus_per_gpu = Some(small),
            Self::Tasks => options.ntasks = Some(small),
            Self::TasksPerNode => options.ntasks_per_node = Some(small),
            Self::Nodes => {
                if let Some(nodes) = &mut options.nodes {
                    (nodes.min, nodes.max, nodes.sizes) = (small, small, Vec::new());
                }
            }
            Self::Licenses => {
                options.licenses = only_license(options).map(|(name, _)| format!("{name}:{value}"));
            }
            Self::Minutes => options.time = Some(TimeLimit::Minutes(small)),
        }
    }
}

fn only_license(options: &Options) -> Option<(&str, u64)> {
    let (name, count) = options.licenses.as_ref()?.split_once(':')?;
    Some((name, count.parse().ok()?))
}
