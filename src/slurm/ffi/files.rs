//! Where libslurm and its plugins are on disk.

use std::env;
use std::ffi::{CString, OsStr, c_void};
use std::mem::MaybeUninit;
use std::os::unix::ffi::OsStrExt;
use std::path::PathBuf;

use slurm_sys as sys;

use crate::slurm::ffi::client::Client;
use crate::slurm::ffi::reply::c_bytes;

/// Every release has this one.
const PLUGIN: &str = "hash_k12.so";

impl Client {
    /// The library and a plugin, which any upgrade replaces. Links are not followed, because an
    /// upgrade may only move one.
    pub fn files(&self) -> Vec<PathBuf> {
        let mut found = MaybeUninit::<libc::Dl_info>::zeroed();
        // SAFETY: `dladdr` leaves a null or the loader's own name of the library, which stays for good.
        let library = unsafe {
            libc::dladdr(sys::slurm_api_version as *const c_void, found.as_mut_ptr());
            OsStr::from_bytes(c_bytes(found.assume_init().dli_fname))
        };
        self.plugins(PLUGIN).chain([library.into()]).collect()
    }

    /// Some releases' topology plugins do not load without symbols that only the library of Slurm's
    /// own programs exports. Whatever libslurm exports still comes first.
    pub fn lend_symbols_to_plugins(&self) {
        let paths = self.plugins("libslurmfull.so");
        for path in paths.filter_map(|path| CString::new(path.as_os_str().as_bytes()).ok()) {
            // SAFETY: the string ends in a zero, and the library is Slurm's own, of the same build.
            unsafe { libc::dlopen(path.as_ptr(), libc::RTLD_LAZY | libc::RTLD_GLOBAL) };
        }
    }

    /// The file of this name in each of the plugins' folders.
    fn plugins(&self, name: &str) -> impl Iterator<Item = PathBuf> {
        // SAFETY: `slurm_init` has set the path, which stays for good.
        let folders = unsafe { c_bytes((&raw const sys::slurm_conf.plugindir).read()) };
        env::split_paths(OsStr::from_bytes(folders)).map(move |folder| folder.join(name))
    }
}
