//! A cluster as plain Rust values, and what follows from them. No I/O.
//!
//! Memory is in MiB throughout, as in Slurm; times are Unix seconds.

pub mod accounting;
pub mod capacity;
pub mod cause;
pub mod config;
pub mod constraint;
pub mod demand;
pub mod fairshare;
#[cfg(test)]
pub mod fixtures;
pub mod gres;
pub mod health;
pub mod hostlist;
pub mod job;
pub mod jobs;
pub mod license;
pub mod node;
pub mod node_state;
pub mod partition;
pub mod pool;
pub mod queue;
pub mod reservation;
pub mod resource;
pub mod shape;
pub mod shortfall;
pub mod snapshot;
pub mod statistics;
pub mod text;
pub mod tres;
pub mod unparsed;

/// The same cases on every run, so that a failure repeats.
#[cfg(test)]
pub fn seeded() -> proptest::test_runner::Config {
    proptest::test_runner::Config {
        rng_seed: proptest::test_runner::RngSeed::Fixed(2205),
        failure_persistence: None,
        ..Default::default()
    }
}
