//! A Prometheus exporter for Slurm, linked against libslurm.

pub mod server;
