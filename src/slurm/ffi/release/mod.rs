//! Everything that differs between Slurm releases. `CONTRIBUTING.md` says how to add one.

pub mod accounting;
mod jobs;
mod nodes;
pub mod priority;
pub mod runs;
mod scheduling;
mod statistics;
pub mod topology;

pub use jobs::*;
pub use nodes::*;
pub use scheduling::*;
use slurm_sys as sys;
pub use statistics::*;

use crate::model::parse::text;
use crate::slurm::ffi::reply::Borrowed;

#[cfg(not(slurm_since = "23.02"))]
pub type List = sys::List;
#[cfg(slurm_since = "23.02")]
pub type List = *mut sys::list_t;

#[cfg(slurm_since = "26.05")]
pub use sys::slurm_free_conf as free_config;
#[cfg(not(slurm_since = "26.05"))]
pub use sys::slurm_free_ctl_conf as free_config;

pub fn limits_request_rate(config: Borrowed<'_, sys::slurm_conf_t>) -> bool {
    cfg!(slurm_since = "23.02")
        && text::option(bytes!(config.slurmctld_params), "rl_enable").is_some()
}

/// Whether libslurm calls a reply "unexpected" when it merely has no room for it.
pub const HIDES_LACK_OF_MEMORY: bool = cfg!(all(slurm_since = "23.02", not(slurm_since = "24.05")));
