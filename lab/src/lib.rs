//! A private, real Slurm cluster on loopback, for tests, the demo and the benchmark.
