//! A Prometheus exporter for Slurm, linked against libslurm.
