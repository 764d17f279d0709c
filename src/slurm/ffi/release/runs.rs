//! slurmdbd's records of runs.

use std::ffi::{c_char, c_int, c_void};

use slurm_sys as sys;

pub const CAN_PING_SLURMDBD: bool = cfg!(slurm_since = "24.11");

/// 0 if slurmdbd answers. It always fails unless [`CAN_PING_SLURMDBD`].
///
/// # Safety
/// `_host` must be a C string.
pub unsafe fn ping_slurmdbd(_host: *mut c_char) -> c_int {
    // SAFETY: promised by the caller.
    since!("24.11", unsafe { sys::slurmdb_ping(_host) }, else -1)
}

/// slurmdbd.conf as a list of `slurmdb_setting_t`, which is null after an error. `None` from Slurm
/// 26.05, whose slurmdbd no longer sends `PrivateData`.
///
/// # Safety
/// `_connection` must come from `slurmdb_connection_get`.
pub unsafe fn slurmdbd_settings(_connection: *mut c_void) -> Option<super::List> {
    // SAFETY: promised by the caller.
    since!("26.05", None, else Some(unsafe { sys::slurmdb_config_get(_connection) }))
}

/// A whole job, and none of its steps in particular.
pub fn whole_job(id: u32) -> sys::slurm_step_id_t {
    let mut step = sys::slurm_step_id_t::default();
    (step.job_id, step.step_id) = (id, sys::NO_VAL as u32);
    step.step_het_comp = sys::NO_VAL as u32;
    step
}
