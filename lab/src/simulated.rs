//! What stands in for the slurmd of simulated nodes.
//!
//! It confirms that jobs have started and ended. Without that, an ended job would be `COMPLETING`
//! for ever, and the controller would run out of agents for real nodes too. It leaves questions
//! about the node's health open for an hour, so that a node stays in the state that a test gave it.

use std::io::{self, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::os::fd::AsRawFd;
use std::path::PathBuf;
use std::process::{Command, Stdio};
use std::sync::{Arc, Condvar, Mutex, PoisonError};
use std::thread;
use std::time::Duration;

use nix::sys::socket::{Backlog, Shutdown, listen, shutdown};

use crate::program::program;
use crate::site::{Port, Site};

/// Longer than any test, and shorter than the controller's patience.
const HEALTH_DELAY: Duration = Duration::from_secs(3600);

// These numbers, and the layout in `Responder::reply`, are the same from 22.05 to 26.05.
/// Registration, ping, health check and energy.
const HEALTH_REQUESTS: [u16; 4] = [1001, 1008, 1011, 1017];
/// Time limit, termination, abort and preemption.
const KILL_REQUESTS: [u16; 4] = [6009, 6011, 6013, 6016];
const RESPONSE_SLURM_RC: u16 = 8001;
const ESLURMD_KILL_JOB_ALREADY_COMPLETE: u32 = 4002;
const PROTOCOL_22_05: u16 = 38 << 8;
const AUTH_PLUGIN_MUNGE: u32 = 101;
const HASH_PLUGIN_NONE: u8 = 1;

pub(crate) struct SimulatedNodes {
    port: Port,
    responder: Arc<Responder>,
}

impl SimulatedNodes {
    pub fn start(site: &Site) -> Self {
        let port = Port::reserve();
        listen(&port.socket, Backlog::MAXCONN).expect("cannot listen for simulated nodes");
        let listener = TcpListener::from(port.socket.try_clone().expect("out of descriptors"));
        let responder = Arc::new(Responder {
            munge: program("munge"),
            munge_socket: site.path("munge/socket"),
            ends_held: Mutex::new(false),
            released: Condvar::new(),
        });
        let shared = Arc::clone(&responder);
        thread::spawn(move || {
            // Only the shutdown in `drop` gives `InvalidInput`.
            let is_open = |result: &io::Result<TcpStream>| !matches!(result, Err(error) if error.kind() == io::ErrorKind::InvalidInput);
            for stream in listener.incoming().take_while(is_open).flatten() {
                let responder = Arc::clone(&shared);
                thread::spawn(move || responder.serve(stream));
            }
        });
        Self { port, responder }
    }

    pub fn port(&self) -> u16 {
        self.port.number
    }

    pub fn hold_job_ends(&self, hold: bool) {
        *self
            .responder
            .ends_held
            .lock()
            .unwrap_or_else(PoisonError::into_inner) = hold;
        self.responder.released.notify_all();
    }
}

impl Drop for SimulatedNodes {
    fn drop(&mut self) {
        let _ = shutdown(self.port.socket.as_raw_fd(), Shutdown::Both);
        self.hold_job_ends(false);
    }
}

struct Responder {
    munge: PathBuf,
    munge_socket: PathBuf,
    ends_held: Mutex<bool>,
    released: Condvar,
}

impl Responder {
    fn serve(&self, mut stream: TcpStream) -> io::Result<()> {
        let mut length = [0; 4];
        stream.read_exact(&mut length)?;
        let mut message = (&stream).take(u32::from_be_bytes(length).into());
        let mut head = [0; 8];
        message.read_exact(&mut head)?;
        io::copy(&mut message, &mut io::sink())?;

        let number_at = |offset: usize| u16::from_be_bytes([head[offset], head[offset + 1]]);
        let version = number_at(0);
        let request = number_at(2 + flags(version).len());
        let mut code = 0;
        if KILL_REQUESTS.contains(&request) {
            let held = self
                .ends_held
                .lock()
                .unwrap_or_else(PoisonError::into_inner);
            drop(self.released.wait_while(held, |held| *held));
            code = ESLURMD_KILL_JOB_ALREADY_COMPLETE;
        }
        if HEALTH_REQUESTS.contains(&request) {
            stream.set_read_timeout(Some(HEALTH_DELAY))?;
            let controller_hung_up = stream.read(&mut [0]).is_ok();
            if controller_hung_up {
                return Ok(());
            }
        }
        stream.write_all(&self.reply(version, code)?)?;
        // The controller hangs up first, or it would take the node for dead.
        io::copy(&mut stream, &mut io::sink()).map(drop)
    }

    fn reply(&self, version: u16, code: u32) -> io::Result<Vec<u8>> {
        let body = code.to_be_bytes();
        let forwarding = [0; 6];
        let message = [
            &version.to_be_bytes(),
            flags(version),
            &RESPONSE_SLURM_RC.to_be_bytes(),
            &(body.len() as u32).to_be_bytes(),
            &forwarding,
            &AUTH_PLUGIN_MUNGE.to_be_bytes(),
            &with_length(&self.credential()?),
            &body,
        ];
        Ok(with_length(&message.concat()))
    }

    /// A C string from the cluster's munged, which vouches for the type of the reply.
    fn credential(&self) -> io::Result<Vec<u8>> {
        let mut munge = Command::new(&self.munge)
            .arg("--socket")
            .arg(&self.munge_socket)
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::null())
            .spawn()?;
        let [high, low] = RESPONSE_SLURM_RC.to_be_bytes();
        let payload = [HASH_PLUGIN_NONE, high, low];
        let written = munge
            .stdin
            .take()
            .map(|mut stdin| stdin.write_all(&payload));
        let output = munge.wait_with_output()?;
        written.transpose()?;
        Ok([output.stdout.trim_ascii_end(), b"\0"].concat())
    }
}

/// The empty fields between a header's version and its type. A controller speaks its oldest
/// protocol to a node that has not registered, and before 22.05 there was one field more.
fn flags(version: u16) -> &'static [u8] {
    if version < PROTOCOL_22_05 {
        &[0; 4]
    } else {
        &[0; 2]
    }
}

fn with_length(bytes: &[u8]) -> Vec<u8> {
    [&(bytes.len() as u32).to_be_bytes(), bytes].concat()
}
