//! libslurm itself: its start, its errors, its memory, and what differs between its releases.

#[macro_use]
mod fields;

pub mod client;
pub mod error;
mod files;
mod library_log;
pub mod release;
pub mod reply;
pub mod slurmdbd;
mod start;
