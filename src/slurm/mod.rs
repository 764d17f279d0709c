//! Safe calls into libslurm. This is the only place where `unsafe` is allowed.
//!
//! Each reply has one owner, is read through borrowed views into the plain values of `model`, and
//! is freed before the call returns.

#![allow(unsafe_code)]

mod accounting;
mod client;
mod config;
mod error;
pub mod heap;
mod jobs;
mod library_log;
mod licenses;
mod nodes;
mod partitions;
mod release;
mod reply;
mod reservations;
mod rpc_names;
mod start;
mod statistics;

pub use client::{Client, Stamped};
pub use error::{Error, Failure};
pub use release::COUNTS_SHARED_DEVICES;
pub use start::exit_now;

/// The Slurm version that this binary was built for, such as `22.05.8`.
pub const VERSION: &str = slurm_sys::VERSION;
