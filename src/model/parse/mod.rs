//! The small languages in which Slurm spells its values.

pub mod constraint;
pub mod gpu_indexes;
pub mod gres;
pub mod hostlist;
pub mod sbatch;
pub mod text;
pub mod topology;
pub mod tres;
pub mod unparsed;
