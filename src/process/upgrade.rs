//! Starts the exporter afresh once Slurm has been upgraded under it.
//!
//! A plugin must match libslurm down to the patch number, so after any upgrade the library that we
//! hold can load no more of them.

use std::ffi::OsString;
use std::os::unix::fs::MetadataExt;
use std::os::unix::process::CommandExt;
use std::path::PathBuf;
use std::process::{Command, Stdio};
use std::time::Duration;
use std::{env, fs, io, thread};

use nix::sys::wait::{WaitPidFlag, WaitStatus, waitpid};

use super::{Timing, exit_now, spawn};

/// The only argument of a process that tries whether it can reach the controller, and exits.
pub const TRIAL_ARGUMENT: &str = "--try-slurm";

/// `packaging/launcher` sets this to its own path.
const LAUNCHER: &str = "_SLURM_EXPORTER_LAUNCHER";

/// The unit's `RestartForceExitStatus`.
const RESTART_ME: i32 = 75;

const SHORTEST_TICK: Duration = Duration::from_millis(100);
const LONGEST_TICK: Duration = Duration::from_secs(5);
/// Between two trials, each of which costs the controller a ping.
const LONGEST_PAUSE: Duration = Duration::from_secs(15);

/// How this process was started, which is how the next one will be.
pub struct Successor {
    program: PathBuf,
    environment: Vec<(OsString, OsString)>,
    /// systemd holds our socket, and hands it only to a process that it starts.
    by_systemd: bool,
}

impl Successor {
    /// Call it before libslurm starts, which changes the environment.
    pub fn of_this_process(by_systemd: bool) -> io::Result<Self> {
        // The helpers of our predecessor died with it, and are our children.
        while waitpid(None, Some(WaitPidFlag::WNOHANG))
            .is_ok_and(|status| status != WaitStatus::StillAlive)
        {}
        Ok(Self {
            program: env::var_os(LAUNCHER).map_or_else(env::current_exe, |path| Ok(path.into()))?,
            environment: env::vars_os().collect(),
            by_systemd,
        })
    }

    /// Takes over when one of Slurm's `files` has changed, but not before it can reach the
    /// controller. Until then we may well be able to, as with a controller that still runs the old
    /// release.
    pub fn await_upgrade(self, mut files: Vec<PathBuf>, timing: Timing) -> io::Result<()> {
        if env::var_os(LAUNCHER).is_some() {
            // The launcher follows sinfo, which may be a link that is moved to a new prefix.
            let path = env::var_os("PATH").unwrap_or_default();
            files.extend(env::split_paths(&path).map(|folder| folder.join("sinfo")));
        }
        let tick = timing.interval.clamp(SHORTEST_TICK, LONGEST_TICK);
        let ours = identities(&files);
        spawn("upgrade", move || {
            let (mut seen, mut pause, mut complaint) = (ours.clone(), tick, String::new());
            loop {
                thread::sleep(pause);
                let now = identities(&files);
                // Files that are still changing are halfway through the upgrade.
                if now == ours || now != seen {
                    (seen, pause) = (now, tick);
                    continue;
                }
                match self.trial() {
                    Ok(()) => self.take_over(),
                    Err(cause) if cause == complaint => {}
                    Err(cause) => {
                        log::warn!(
                            "Slurm's files have changed, and the exporter will restart as soon as \
                             it can use the new ones. It cannot yet: {cause}"
                        );
                        complaint = cause;
                    }
                }
                pause = LONGEST_PAUSE.min(pause * 2);
            }
        })
    }

    fn command(&self) -> Command {
        let mut command = Command::new(&self.program);
        command.env_clear().envs(self.environment.iter().cloned());
        command
    }

    fn trial(&self) -> Result<(), String> {
        let mut command = self.command();
        let output = command.arg(TRIAL_ARGUMENT).stdin(Stdio::null()).output();
        let output = output.map_err(|error| self.cannot_run(error))?;
        if output.status.success() {
            return Ok(());
        }
        let said = String::from_utf8_lossy(&output.stderr);
        let last_words = said.lines().last().map(str::to_owned);
        Err(last_words.unwrap_or_else(|| format!("its trial ended with {}", output.status)))
    }

    fn take_over(&self) -> ! {
        log::info!("Slurm was upgraded; restarting");
        if self.by_systemd {
            exit_now(RESTART_ME);
        }
        super::log::flush();
        let error = self.command().args(env::args_os().skip(1)).exec();
        log::error!("{}", self.cannot_run(error));
        exit_now(1)
    }

    fn cannot_run(&self, error: io::Error) -> String {
        format!("cannot run {}: {error}", self.program.display())
    }
}

/// Without the device, which changes when a network file system is mounted again.
fn identities(files: &[PathBuf]) -> Vec<Option<(u64, u64, i64)>> {
    let found = files.iter().map(|file| fs::metadata(file).ok());
    found
        .map(|file| file.map(|file| (file.ino(), file.size(), file.mtime())))
        .collect()
}
