//! One file for each of Slurm's tables, from C to `model`.

mod accounting;
mod config;
pub mod job_changes;
mod job_gpus;
mod job_shape;
mod jobs;
mod licenses;
mod nodes;
mod partitions;
mod priorities;
mod reservations;
mod rpc_names;
mod runs;
mod statistics;
mod topology;
