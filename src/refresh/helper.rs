//! The child process that makes the risky calls: our own binary, asked one line of JSON at a time.
//!
//! libslurm waits a quarter of an hour for a frozen slurmdbd, and ends its process when it loses
//! the connection, or dislikes a topology's files. Only a process of its own keeps that from us.

use std::io::{self, BufRead, BufReader, ErrorKind, Write};
use std::os::fd::OwnedFd;
use std::os::unix::net::UnixStream;
use std::os::unix::process::CommandExt;
use std::process::{Child, Command};
use std::time::{Duration, Instant};

use humantime::format_duration;
use nix::sys::prctl;
use nix::sys::signal::Signal;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::model::parse::text;
use crate::model::parse::topology::Named;
use crate::model::privacy::PrivateData;
use crate::model::run::{JobName, Run, RunId};
use crate::slurm::{Client, Slurmdbd};

/// The only argument of the child.
pub const ARGUMENT: &str = "--slurmdbd-helper";

/// Whatever libslurm may leak goes with the process.
const MAX_AGE: Duration = Duration::from_secs(3600);

/// What the dynamic loader misses when libslurm tries to report a lost connection.
const SYMBOL_OF_A_LOST_CONNECTION: &str = "slurmdbd_msg_type_2_str";

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Fault {
    /// This says nothing of the daemon that we meant to ask.
    #[error("cannot start the process that reads it: {0}")]
    Start(String),
    /// Nor does this.
    #[error("this host's libslurm cannot ask: {0}")]
    Library(String),
    #[error("{0}")]
    Peer(String),
}

impl Fault {
    fn of_request(cause: String) -> Self {
        let words = cause.to_ascii_lowercase();
        let mentions = |parts: &[&str]| parts.iter().any(|part| words.contains(part));
        let lacks_plugin = mentions(&["plugin", "context for"])
            && mentions(&["cannot", "couldn't", "incompatible", "failed", "unable"]);
        match lacks_plugin || mentions(&["munge encode failed"]) {
            true => Self::Library(cause),
            false => Self::Peer(cause),
        }
    }
}

#[derive(Serialize, Deserialize)]
enum Request {
    Ping,
    PrivateData,
    Ended {
        first: i64,
        last: i64,
    },
    Find(Vec<JobName>),
    Runs(Vec<JobName>),
    Topology {
        controller: usize,
        named: Option<Named>,
    },
}

/// Dropping it ends the child.
pub struct Helper {
    child: Child,
    line: BufReader<UnixStream>,
    deadline: Duration,
    started: Instant,
}

impl Helper {
    /// Each answer must come within `deadline`.
    pub fn start(deadline: Duration) -> Result<Self, Fault> {
        let mut helper = Self::spawn(deadline).map_err(|error| Fault::Start(error.to_string()))?;
        helper.receive::<()>().map_err(Fault::Start)?;
        Ok(helper)
    }

    fn spawn(deadline: Duration) -> io::Result<Self> {
        let (ours, theirs) = UnixStream::pair()?;
        ours.set_read_timeout(Some(deadline))?;
        ours.set_write_timeout(Some(deadline))?;
        let theirs = OwnedFd::from(theirs);
        // This path names the running binary even after an upgrade has replaced the file.
        let child = Command::new("/proc/self/exe")
            .arg0(env!("CARGO_PKG_NAME"))
            .arg(ARGUMENT)
            // It would cut the lines of a topology short.
            .env_remove("SLURM_TOPO_LEN")
            .stdin(theirs.try_clone()?)
            .stdout(theirs.try_clone()?)
            .stderr(theirs)
            .spawn()?;
        Ok(Self {
            child,
            line: BufReader::new(ours),
            deadline,
            started: Instant::now(),
        })
    }

    /// `None` if the child has died, or is due to be replaced.
    pub fn if_fit(mut self) -> Option<Self> {
        let lives = matches!(self.child.try_wait(), Ok(None));
        (lives && self.started.elapsed() < MAX_AGE).then_some(self)
    }

    pub fn ping(&mut self) -> Result<(), Fault> {
        self.ask(&Request::Ping)
    }

    /// A slurmdbd that does not tell it may hide everything.
    pub fn private_data(&mut self) -> Result<PrivateData, Fault> {
        let list: Option<String> = self.ask(&Request::PrivateData)?;
        Ok(list
            .as_deref()
            .map_or(PrivateData::all(), PrivateData::parse))
    }

    /// The runs of these jobs that slurmdbd shows us, ended or not.
    pub fn find(&mut self, jobs: Vec<JobName>) -> Result<Vec<RunId>, Fault> {
        self.ask(&Request::Find(jobs))
    }

    pub fn ended(&mut self, first: i64, last: i64) -> Result<Vec<RunId>, Fault> {
        self.ask(&Request::Ended { first, last })
    }

    pub fn runs(&mut self, jobs: Vec<JobName>) -> Result<Vec<Run>, Fault> {
        self.ask(&Request::Runs(jobs))
    }

    /// As `scontrol show topology` prints it.
    pub fn topology(mut self, controller: usize, named: Option<Named>) -> Result<String, Fault> {
        self.ask(&Request::Topology { controller, named })
    }

    fn ask<T: DeserializeOwned>(&mut self, request: &Request) -> Result<T, Fault> {
        // If the child has gone, reading tells why.
        let _ = send(self.line.get_mut(), request);
        self.receive().map_err(Fault::of_request)
    }

    /// Any other line is from the child's stderr, and the last of them says why it ended.
    fn receive<T: DeserializeOwned>(&mut self) -> Result<T, String> {
        let mut last_words = "the process ended without a word".to_owned();
        loop {
            let mut line = Vec::new();
            match self.line.read_until(b'\n', &mut line) {
                Err(error) if error.kind() == ErrorKind::WouldBlock => {
                    return Err(format!("no answer in {}", format_duration(self.deadline)));
                }
                Ok(0) | Err(_) if last_words.contains(SYMBOL_OF_A_LOST_CONNECTION) => {
                    return Err("there is no connection. Is slurmdbd running?".to_owned());
                }
                Ok(0) | Err(_) => return Err(last_words),
                Ok(_) => match serde_json::from_slice(&line) {
                    Ok(answer) => return answer,
                    Err(_) => last_words = text::label(line.trim_ascii()).into(),
                },
            }
        }
    }
}

impl Drop for Helper {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}

/// The child's side: answers until the exporter hangs up.
pub fn serve() -> io::Result<()> {
    // Blocked in libslurm, we would not notice that the exporter has gone.
    prctl::set_pdeathsig(Signal::SIGKILL)?;
    let client = match Client::new() {
        Ok(client) => client,
        Err(cause) => return answer(Err::<(), _>(cause)),
    };
    answer(Ok::<_, String>(()))?;
    let mut slurmdbd = Slurmdbd::new(&client);
    for line in io::stdin().lines() {
        match serde_json::from_str(&line?)? {
            Request::Ping => answer(slurmdbd.ping()),
            Request::PrivateData => answer(slurmdbd.private_data()),
            Request::Ended { first, last } => answer(slurmdbd.ended(first, last)),
            Request::Find(jobs) => answer(slurmdbd.find(&jobs)),
            Request::Runs(jobs) => answer(slurmdbd.runs(&jobs)),
            Request::Topology { controller, named } => {
                client.address(controller);
                answer(
                    client
                        .topology(named.as_ref())
                        .map_err(|error| error.to_string()),
                )
            }
        }?;
    }
    Ok(())
}

fn answer<T: Serialize>(result: Result<T, String>) -> io::Result<()> {
    send(&mut io::stdout(), &result)
}

fn send(out: &mut impl Write, message: &impl Serialize) -> io::Result<()> {
    let mut line = serde_json::to_vec(message)?;
    line.push(b'\n');
    out.write_all(&line)?;
    out.flush()
}
