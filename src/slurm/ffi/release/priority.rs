//! The factors of jobs' priorities.

use slurm_sys as sys;

use crate::slurm::Error;
use crate::slurm::ffi::reply::{Borrowed, Reply};

pub type Record<'a> = Borrowed<'a, sys::priority_factors_object_t>;

#[cfg(slurm_since = "23.02")]
pub type Weighted<'a> = Borrowed<'a, sys::priority_factors_t>;
#[cfg(not(slurm_since = "23.02"))]
pub type Weighted<'a> = Record<'a>;

pub fn load() -> Result<Reply<sys::priority_factors_response_msg_t>, Error> {
    let flags = sys::SHOW_LOCAL as u16;
    #[cfg(not(slurm_since = "23.02"))]
    use std::ptr::null_mut as all;
    // SAFETY: null filters select every job, and the free function is the one for this message.
    unsafe {
        Reply::load(
            |out| since!("23.02", sys::slurm_load_job_prio(out, flags), else sys::slurm_load_job_prio(out, all(), all(), all(), flags)),
            sys::slurm_free_priority_factors_response_msg,
        )
    }
}

pub fn job_id(record: Record<'_>) -> u32 {
    since!("26.05", record.step_id.job_id, else record.job_id)
}

/// `None` for a priority that was set by hand.
pub fn weighted(record: Record<'_>) -> Option<Weighted<'_>> {
    since!("23.02", child!(record.prio_factors), else Some(record))
        .filter(|_| record.direct_prio == 0.0)
}
