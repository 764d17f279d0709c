//! A Prometheus exporter for Slurm. `docs/architecture.md` says how its parts fit together.
//!
//! The product is the binary. This library serves the binary, the man page and the tests.

mod analysis;
pub mod cli;
mod daemon;
mod exposition;
mod ledger;
mod metrics;
mod model;
mod process;
mod publish;
mod refresh;
mod server;
mod settings;
mod slurm;
#[cfg(test)]
mod testing;
mod web;

pub use daemon::run;
