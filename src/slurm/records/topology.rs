//! `slurm_load_topo`

use std::ffi::{CString, OsStr};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use slurm_sys as sys;

use crate::model::parse::text;
use crate::model::parse::topology::Named;
use crate::slurm::ffi::release::topology::{HAS_NAMED_TOPOLOGIES, load};
use crate::slurm::ffi::reply::c_bytes;
use crate::slurm::{Client, Error};

impl Client {
    /// As `scontrol show topology` prints it: the only one, or else one that topology.yaml names.
    ///
    /// From Slurm 23.11 the reply needs its plugin. A process keeps the first that it loads, and
    /// crashes on a reply for another. This must be its only thread.
    pub fn topology(&self, named: Option<&Named>) -> Result<String, Error> {
        let c_string = |text: &str| CString::new(text).unwrap_or_default();
        if let Some(Named { plugin, .. }) = named {
            // SAFETY: no other thread reads the environment or the configuration, which is never freed.
            unsafe {
                // libslurm would read the topology.yaml beside this path, but lacks the code for that.
                std::env::set_var("SLURM_CONF", "/proc/none/slurm.conf");
                sys::slurm_conf.topology_plugin =
                    c_string(&format!("topology/{plugin}")).into_raw();
            }
        }
        self.lend_symbols_to_plugins();
        let name = named.map(|named| c_string(&named.name));
        let reply = load(name.as_deref())?;
        // SAFETY: the reply is only read. The string is ours, and is copied before it is freed.
        unsafe {
            let printed = sys::shim_print_topology(std::ptr::from_ref(&*reply.view()).cast_mut());
            let copy = (!printed.is_null()).then(|| text::lossy(c_bytes(printed)).into_owned());
            libc::free(printed.cast());
            copy.ok_or_else(Error::empty_reply)
        }
    }

    /// The topology.yaml beside slurm.conf, on a release that heeds one.
    pub fn topology_yaml(&self) -> Option<PathBuf> {
        // SAFETY: the client has loaded the configuration, which is never freed.
        let conf = unsafe { c_bytes(sys::slurm_conf.slurm_conf) };
        let path = Path::new(OsStr::from_bytes(conf)).with_file_name("topology.yaml");
        (HAS_NAMED_TOPOLOGIES && path.exists()).then_some(path)
    }
}
