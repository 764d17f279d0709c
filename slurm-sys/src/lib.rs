//! Bindings to the installed libslurm.
