//! A long-running process with a log, and the faults that can befall it.

use std::fs::{self, File};
use std::os::unix::process::ExitStatusExt;
use std::path::PathBuf;
use std::process::{Child, Command, ExitStatus};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::thread;

use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;

use crate::sandbox::Sandbox;
use crate::wait::{Outcome, eventually};

const LOG_TAIL_LINES: usize = 25;
/// How often a daemon is tried that crashes as it starts.
const STARTS: usize = 4;

/// A process of the lab. If a panic drops it, it prints the tail of its log.
pub struct Daemon {
    name: String,
    log: PathBuf,
    is_ready: Box<dyn Fn() -> bool + Send + Sync>,
    process: Mutex<Process>,
}

struct Process {
    command: Command,
    child: Option<Child>,
    /// The length of the log when it was last started.
    log_start: usize,
}

impl Daemon {
    /// A daemon that has not been started yet.
    pub(crate) fn new(
        name: &str,
        sandbox: &Sandbox,
        command: Command,
        is_ready: impl Fn() -> bool + Send + Sync + 'static,
    ) -> Self {
        Self {
            name: name.to_owned(),
            log: sandbox.folder("log", 0o755).join(format!("{name}.log")),
            is_ready: Box::new(is_ready),
            process: Mutex::new(Process {
                command,
                child: None,
                log_start: 0,
            }),
        }
    }

    /// Starts it, after [`kill`](Self::kill) or [`stop`](Self::stop), and waits until it answers.
    #[track_caller]
    pub fn start(&self) {
        for _ in 0..STARTS {
            self.spawn();
            eventually(&format!("{} to answer", self.name), || {
                self.exit_status().is_some() || (self.is_ready)()
            });
            if !self.may_have_crashed_in_nss_wrapper() {
                break;
            }
        }
        self.assert_it_runs();
    }

    /// Ends it with SIGKILL. A controller loses what it has not saved, the last few seconds.
    pub fn kill(&self) {
        if let Some(child) = &mut self.process().child {
            let _ = child.kill();
            let _ = child.wait();
        }
    }

    /// Ends it with SIGTERM, so that it saves its state.
    #[track_caller]
    pub fn stop(&self) -> ExitStatus {
        self.signal(Signal::SIGTERM);
        self.signal(Signal::SIGCONT);
        self.wait_for_exit()
    }

    /// Stops it if it runs, and starts it again with its saved state.
    #[track_caller]
    pub fn restart(&self) {
        self.stop();
        self.start();
    }

    /// SIGSTOP: connections are still accepted, and never answered.
    #[track_caller]
    pub fn freeze(&self) {
        self.signal(Signal::SIGSTOP);
        let status = format!("/proc/{}/status", self.pid());
        eventually(&format!("{} to freeze", self.name), || {
            fs::read_to_string(&status).is_ok_and(|status| status.contains("State:\tT"))
        });
    }

    /// Undoes [`freeze`](Self::freeze).
    pub fn thaw(&self) {
        self.signal(Signal::SIGCONT);
    }

    /// Sends a signal, if it still runs.
    pub fn signal(&self, signal: Signal) {
        // The lock keeps the child from being reaped, so its pid cannot be another's by now.
        if let Some(child) = &mut self.process().child {
            if matches!(child.try_wait(), Ok(None)) {
                let _ = kill(Pid::from_raw(child.id() as i32), signal);
            }
        }
    }

    /// The process id since the last start.
    pub fn pid(&self) -> u32 {
        self.process().child.as_ref().expect("never started").id()
    }

    /// How it ended, or `None` while it runs.
    pub fn exit_status(&self) -> Option<ExitStatus> {
        self.process().child.as_mut()?.try_wait().ok()?
    }

    /// Waits until it ends.
    #[track_caller]
    pub fn wait_for_exit(&self) -> ExitStatus {
        eventually(&format!("{} to exit", self.name), || {
            // With its state saved, slurmctld 26.05 would still wait an hour for simulated nodes.
            let log = self.log();
            if log[self.process().log_start..].contains("agent_fini: left") {
                self.kill();
            }
            self.exit_status()
        })
    }

    /// All that it has written, over all starts.
    pub fn log(&self) -> String {
        String::from_utf8_lossy(&fs::read(&self.log).unwrap_or_default()).into_owned()
    }

    /// How many lines of its log hold `text`.
    pub fn log_lines(&self, text: &str) -> usize {
        self.log()
            .lines()
            .filter(|line| line.contains(text))
            .count()
    }

    #[track_caller]
    pub(crate) fn spawn(&self) {
        let name = &self.name;
        let open_log = || File::options().create(true).append(true).open(&self.log);
        let open_log = || open_log().expect("cannot open a log file");
        let mut process = self.process();
        process.log_start = self.log().len();
        if let Some(child) = &mut process.child {
            assert!(!matches!(child.try_wait(), Ok(None)), "{name} already runs");
        }
        match process
            .command
            .stdout(open_log())
            .stderr(open_log())
            .spawn()
        {
            Ok(child) => process.child = Some(child),
            Err(error) => panic!("cannot start {:?}: {error}", process.command.get_program()),
        }
    }

    /// nss_wrapper reads its hosts file at the first lookup, without a lock, and a backup
    /// controller begins with two lookups at once.
    fn may_have_crashed_in_nss_wrapper(&self) -> bool {
        let signal = self.exit_status().and_then(|status| status.signal());
        signal == Some(Signal::SIGSEGV as i32)
            && (self.process().command.get_envs()).any(|(name, _)| name == "NSS_WRAPPER_HOSTS")
    }

    #[track_caller]
    fn assert_it_runs(&self) {
        if let Some(status) = self.exit_status() {
            panic!("{} ended with {status}\n{}", self.name, self.log_tail());
        }
    }

    /// Like [`eventually`], but gives up as soon as the process has ended.
    #[track_caller]
    pub(crate) fn wait_for<O: Outcome>(&self, to: &str, mut check: impl FnMut() -> O) -> O::Value {
        eventually(&format!("{} to {to}", self.name), || {
            self.assert_it_runs();
            check()
        })
    }

    fn log_tail(&self) -> String {
        let log = self.log();
        let lines: Vec<_> = log.lines().collect();
        lines[lines.len().saturating_sub(LOG_TAIL_LINES)..].join("\n")
    }

    fn process(&self) -> MutexGuard<'_, Process> {
        self.process.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Drop for Daemon {
    fn drop(&mut self) {
        self.kill();
        if thread::panicking() {
            eprintln!(
                "---- the end of {}'s log ----\n{}",
                self.name,
                self.log_tail()
            );
        }
    }
}
