//! What Slurm said, as plain Rust values. No I/O, and no conclusions.
//!
//! Memory is in MiB throughout, as in Slurm; times are Unix seconds.

pub mod accounting;
pub mod billing;
pub mod config;
#[cfg(test)]
pub mod fixtures;
pub mod history;
pub mod job;
pub mod license;
pub mod mcs;
pub mod node;
pub mod parse;
pub mod partition;
pub mod priority;
pub mod privacy;
pub mod purchasing;
pub mod reservation;
pub mod resource;
pub mod run;
pub mod snapshot;
pub mod statistics;
pub mod status;
pub mod topology;
