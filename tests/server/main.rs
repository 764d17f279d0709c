//! The built binary's HTTP server, beside a real controller.

mod access;
mod client;
mod exhaustion;
mod pki;
mod reload;
mod routes;
mod start;
mod unruly;
mod watched;

use slurm_lab::{Client, Exporter, ExporterBuilder};

/// An exporter that reads Slurm once, so that only clients change what it holds.
fn exporter(client: &Client) -> ExporterBuilder {
    Exporter::builder(env!("CARGO_BIN_EXE_slurm-exporter"), client).args("--refresh-interval=1h")
}
