//! The scheduler is the oracle for what can start, what blocks, and what to add.
//!
//! Each test reads the page, then makes the scheduler show the true value, and last compares the
//! page with it. So a failure in `expect` is the exporter's, and an earlier one is the test's.

mod access;
mod available;
mod causes;
mod field;
mod floods;
pub mod limits;
mod pending;
mod plan;
mod preemption;
mod random;
mod releases;
pub mod scheduler;
mod shared_gpus;
mod startable;
