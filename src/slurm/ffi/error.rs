//! libslurm's error codes, sorted by what they mean for a refresh, with advice.

use std::ffi::c_int;
use std::fmt;

use nix::errno::Errno;
use slurm_sys as sys;

use crate::process::rate_limit;
use crate::slurm::ffi::reply::c_bytes;
use crate::slurm::ffi::{library_log, release};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Failure {
    /// Nothing has changed since the given time.
    Unchanged,
    /// The controller is there, but will not give us these records.
    Denied,
    /// Any other refusal of one request.
    Refused,
    /// No controller listens there.
    Unreachable,
    Standby,
    /// It took the request, and then timed out or hung up.
    Silent,
    /// We could not make or check a credential.
    Authentication,
    /// It speaks another release's protocol, or does not accept our credential.
    Incompatible,
    /// It told us to slow down.
    RateLimited,
    /// We could not allocate room for the reply.
    OutOfMemory,
    /// The job that we asked for has been purged.
    NoSuchJob,
}

impl Failure {
    /// Whether every other request would fail too, perhaps as slowly.
    pub fn is_general(self) -> bool {
        !matches!(
            self,
            Self::Unchanged | Self::Denied | Self::Refused | Self::NoSuchJob
        )
    }
}

#[derive(Clone, Debug)]
pub struct Error {
    pub failure: Failure,
    message: String,
}

/// Runs one libslurm call that returns 0 on success.
pub fn checked(call: impl FnOnce() -> c_int) -> Result<(), Error> {
    Errno::clear();
    let status = call();
    let errno = Errno::last_raw();
    let logged = library_log::take();
    match status {
        0 => Ok(()),
        // Some calls return the code, and others return -1 and leave it in errno.
        _ => Err(Error::new(if status > 0 { status } else { errno }, &logged)),
    }
}

impl Error {
    fn new(code: c_int, logged: &str) -> Self {
        let mut message = match code {
            ..=0 => "the request failed".to_owned(),
            _ => {
                // SAFETY: slurm_strerror returns a static string for any number.
                String::from_utf8_lossy(unsafe { c_bytes(sys::slurm_strerror(code)) }).into_owned()
            }
        };
        if release::HIDES_LACK_OF_MEMORY && code as u64 == sys::SLURM_UNEXPECTED_MSG_ERROR {
            message += " (this libslurm also says so when the exporter is out of memory)";
        }
        if !logged.is_empty() {
            message = format!("{message} (libslurm: {logged})");
        }
        Self {
            failure: classify(code, logged),
            message,
        }
    }

    pub fn empty_reply() -> Self {
        Self {
            failure: Failure::Refused,
            message: "the reply was empty".to_owned(),
        }
    }
}

const OUT_OF_MEMORY: [&str; 2] = ["malloc failed", "cannot allocate memory"];

pub const MEMORY_ADVICE: &str = "The exporter is out of memory; a refresh needs about 5 KiB for each job. \
    Raise its limit (MemoryMax= or LimitAS= in its unit), or free some on this host";

fn classify(code: c_int, logged: &str) -> Failure {
    // A ping reports every fault as "send" or "receive failure"; only the log tells them apart.
    let logged = logged.to_ascii_lowercase();
    let mentions = |words: &[&str]| words.iter().any(|word| logged.contains(word));
    match code as u64 {
        sys::SLURM_NO_CHANGE_IN_DATA => Failure::Unchanged,
        sys::ESLURM_ACCESS_DENIED => Failure::Denied,
        sys::ESLURM_IN_STANDBY_MODE | sys::ESLURM_IN_STANDBY_USE_BACKUP => Failure::Standby,
        sys::SLURMCTLD_COMMUNICATIONS_CONNECTION_ERROR => Failure::Unreachable,
        sys::SLURMCTLD_COMMUNICATIONS_BACKOFF => Failure::RateLimited,
        sys::ESLURM_INVALID_JOB_ID => Failure::NoSuchJob,
        _ if code == libc::ENOMEM || mentions(&OUT_OF_MEMORY) => Failure::OutOfMemory,
        _ if mentions(&["munge", "sack", "auth_g_create"]) => Failure::Authentication,
        _ if mentions(&["version", "insane message"]) => Failure::Incompatible,
        // 22.05 answers so when PrivateData hides accounting from a user that it does not know.
        _ if mentions(&["malformed rpc of type response"]) => Failure::Refused,
        sys::SLURM_PROTOCOL_AUTHENTICATION_ERROR
        | sys::SLURM_PROTOCOL_VERSION_ERROR
        | sys::SLURM_PROTOCOL_INSANE_MSG_LENGTH => Failure::Incompatible,
        // Slurm numbers the controller's own refusals from 2000, and its socket errors from 5000.
        2000..3000 | 7000..8000 => Failure::Refused,
        _ => Failure::Silent,
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let reinstall = format_args!(
            "This binary is for Slurm {}; after a Slurm upgrade, install the slurm-exporter \
             package built for the new release",
            sys::VERSION
        )
        .to_string();
        let message = &self.message;
        match self.failure {
            Failure::Unchanged | Failure::Refused | Failure::NoSuchJob => write!(f, "{message}"),
            Failure::RateLimited => write!(f, "{message}. {}", rate_limit::ADVICE),
            Failure::OutOfMemory => write!(f, "{message}. {MEMORY_ADVICE}"),
            Failure::Denied => write!(f, "{message}. Run the exporter as SlurmUser"),
            Failure::Unreachable => write!(
                f,
                "{message}. Is slurmctld running, at the address in slurm.conf?"
            ),
            Failure::Standby => write!(f, "{message}: no controller is in control"),
            Failure::Silent => write!(
                f,
                "slurmctld did not answer: {message}. It is frozen or overloaded, or from another release. {reinstall}"
            ),
            Failure::Authentication => write!(
                f,
                "cannot authenticate: {message}. Is munged running, with the cluster's key?"
            ),
            Failure::Incompatible => write!(
                f,
                "{message}. slurmctld is from another Slurm release, or has another munge key. {reinstall}"
            ),
        }
    }
}
