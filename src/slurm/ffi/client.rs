//! The handle through which every RPC goes, and the choice of controller.

use std::ffi::c_char;
use std::ptr;
use std::sync::Once;

use slurm_sys as sys;

use crate::model::parse::text;
use crate::process::rate_limit;
use crate::slurm::ffi::error::{Error, Failure, checked};
use crate::slurm::ffi::release;
use crate::slurm::ffi::reply::{Borrowed, NotSend, c_bytes};
use crate::slurm::ffi::start;

/// Seconds that a controller which is not in control gets for a ping. It has nothing else to do,
/// and a frozen one must not hold up the refresh.
const PEER_TIMEOUT: u16 = 2;

/// There is one in a process, and it stays on its thread: libslurm keeps unlocked global state.
pub struct Client {
    hosts: Vec<String>,
    /// Beside `hosts`, and then `SlurmctldAddr` if there is one. libslurm points into it.
    addresses: &'static [*mut c_char],
    virtual_address: Option<String>,
    _not_send: NotSend,
}

/// Records, with the time to pass when asking whether they have changed.
pub struct Stamped<T> {
    pub records: T,
    pub stamp: i64,
}

impl Client {
    /// Reads slurm.conf. Call it before starting threads that read the environment.
    pub fn new() -> Result<Self, String> {
        static ONLY_CLIENT: Once = Once::new();
        let mut started = Err("libslurm is in use already".to_owned());
        ONLY_CLIENT.call_once(|| started = start::initialise());
        started?;
        // SAFETY: `slurm_init` has filled in the configuration, and only this thread uses it.
        let config = unsafe { (&raw const sys::slurm_conf).read() };
        // SAFETY: what it points to is libslurm's, and stays for good.
        let config = unsafe { Borrowed::new(&config) };
        // SAFETY: both arrays have a string for each controller.
        let (hosts, addresses) = unsafe {
            let names = config
                .slice(config.control_machine, config.control_cnt)
                .iter();
            let hosts = names.map(|&name| text::label(c_bytes(name)).into_owned());
            (
                Vec::from_iter(hosts),
                config.slice(config.control_addr, config.control_cnt),
            )
        };
        if hosts.is_empty() {
            return Err("slurm.conf names no SlurmctldHost".to_owned());
        }
        let virtual_address = Some(config.slurmctld_addr).filter(|address| !address.is_null());
        // A limit can hold up the very request with which we would learn of it.
        rate_limit::note(release::limits_request_rate(config), config.slurm_user_id);
        Ok(Self {
            hosts,
            addresses: Vec::from_iter(addresses.iter().copied().chain(virtual_address)).leak(),
            virtual_address: virtual_address.map(|_| label!(config.slurmctld_addr)),
            _not_send: NotSend::default(),
        })
    }

    /// The index that stands for `SlurmctldAddr`, the address of whichever controller is in control.
    pub fn virtual_address(&self) -> Option<usize> {
        self.virtual_address.as_ref().map(|_| self.hosts.len())
    }

    /// The name of a host, or the virtual address.
    pub fn name(&self, index: usize) -> &str {
        let name = self.hosts.get(index).or(self.virtual_address.as_ref());
        name.map_or("", String::as_str)
    }

    /// The `SlurmctldHost` names, primary first.
    pub fn hosts(&self) -> &[String] {
        &self.hosts
    }

    /// Sends all further requests to one of [`Self::hosts`], or to the virtual address, alone.
    ///
    /// Left to itself, libslurm hides which controller answered, waits on a frozen primary in
    /// every call, and sleeps for minutes when it reaches a standby. So we show it a configuration
    /// that names only this host.
    pub fn address(&self, index: usize) {
        if let Some(address) = self
            .addresses
            .get(index)
            .filter(|_| self.addresses.len() > 1)
        {
            // SAFETY: only this thread uses libslurm, it only reads the address, and
            // the configuration is never reloaded or freed.
            unsafe {
                let config = &raw mut sys::slurm_conf;
                (*config).control_addr = ptr::from_ref(address).cast_mut();
                (*config).control_cnt = 1;
                (*config).slurmctld_addr = ptr::null_mut();
            }
        }
    }

    /// Fails at once if nothing listens, where any other request would retry for seconds.
    pub fn ping(&self) -> Result<(), Error> {
        // SAFETY: the configuration has a controller 0.
        match checked(|| unsafe { sys::slurm_ping(0) }) {
            // That is an answer too. Other requests wait for their turn.
            Err(error) if error.failure == Failure::RateLimited => Ok(()),
            result => result,
        }
    }

    /// [`Self::ping`], for a controller that is not in control.
    pub fn ping_briefly(&self) -> Result<(), Error> {
        // SAFETY: only this thread uses libslurm, so nothing else reads the timeout meanwhile.
        unsafe {
            let timeout = &raw mut sys::slurm_conf.msg_timeout;
            let usual = timeout.replace(PEER_TIMEOUT.min(*timeout));
            let result = self.ping();
            timeout.write(usual);
            result
        }
    }
}

/// Turns "no change" into `None`.
pub fn if_changed<T>(result: Result<T, Error>) -> Result<Option<T>, Error> {
    match result {
        Err(error) if error.failure == Failure::Unchanged => Ok(None),
        other => other.map(Some),
    }
}
