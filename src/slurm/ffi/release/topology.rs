//! Topologies.

use std::ffi::CStr;

use slurm_sys as sys;

use crate::slurm::Error;
use crate::slurm::ffi::reply::{Borrowed, Reply};

/// Whether a topology.yaml can define topologies of which the configuration says nothing.
pub const HAS_NAMED_TOPOLOGIES: bool = cfg!(slurm_since = "25.05");

pub fn of_partition(_partition: Borrowed<'_, sys::partition_info_t>) -> &[u8] {
    since!("25.05", bytes!(_partition.topology_name), else &[])
}

/// Without a name, the default.
pub fn load(_name: Option<&CStr>) -> Result<Reply<sys::topo_info_response_msg_t>, Error> {
    #[cfg(slurm_since = "25.05")]
    let name = _name.map_or(std::ptr::null(), CStr::as_ptr).cast_mut();
    // SAFETY: the name is only read, and the free function is the one for this message.
    unsafe {
        Reply::load(
            |out| since!("25.05", sys::slurm_load_topo(out, name), else sys::slurm_load_topo(out)),
            sys::slurm_free_topo_info_msg,
        )
    }
}
