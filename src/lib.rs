//! A Prometheus exporter for Slurm. `docs/architecture.md` says how its parts fit together.
//!
//! The product is the binary. This library serves the binary, the man page and the fuzzer.

pub mod cli;
mod collector;
mod daemon;
mod exposition;
mod ledger;
mod metrics;
mod model;
mod page;
pub mod server;
mod settings;
mod slurm;
mod status;
mod supervisor;

pub use daemon::run;
