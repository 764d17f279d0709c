//! A connection's bytes, plain or through TLS.

use std::io::{self, Read, Write};
use std::net::{Shutdown, TcpStream};
use std::sync::Arc;
use std::time::Duration;

use nix::sys::socket::{setsockopt, sockopt};
use rustls::pki_types::CertificateDer;
use rustls::{ServerConfig, ServerConnection, Stream};

use super::deadline::Timed;
use super::limits;

const TLS_HANDSHAKE_RECORD: u8 = 22;

pub struct Transport<'a> {
    socket: &'a TcpStream,
    timed: Timed<'a>,
    tls: Option<ServerConnection>,
}

pub trait Duplex: Read + Write {}
impl<T: Read + Write> Duplex for T {}

impl<'a> Transport<'a> {
    pub fn new(socket: &'a TcpStream, allowed: Duration) -> Self {
        let _ = socket.set_nodelay(true);
        // This also frees what the kernel holds for a client that stalls after we close.
        let _ = setsockopt(
            socket,
            sockopt::TcpUserTimeout,
            &(limits::STALL_TIME.as_millis() as u32),
        );
        Transport {
            socket,
            timed: Timed::new(socket, allowed),
            tls: None,
        }
    }

    pub fn set_deadline(&mut self, allowed: Duration) {
        self.timed = Timed::new(self.socket, allowed);
    }

    /// Does the handshake. Returns false, and stays plain, if the client does not speak TLS.
    pub fn start_tls(&mut self, config: &Arc<ServerConfig>) -> io::Result<bool> {
        if self.timed.peek()? != TLS_HANDSHAKE_RECORD {
            return Ok(false);
        }
        let mut tls = ServerConnection::new(Arc::clone(config)).map_err(io::Error::other)?;
        while tls.is_handshaking() {
            if tls.complete_io(&mut self.timed)? == (0, 0) {
                return Err(io::ErrorKind::UnexpectedEof.into());
            }
        }
        self.tls = Some(tls);
        Ok(true)
    }

    pub fn client_certificate(&self) -> Option<&CertificateDer<'static>> {
        self.tls.as_ref()?.peer_certificates()?.first()
    }

    pub fn with_stream<T>(&mut self, work: impl FnOnce(&mut dyn Duplex) -> T) -> T {
        match &mut self.tls {
            Some(tls) => work(&mut Stream::new(tls, &mut self.timed)),
            None => work(&mut self.timed),
        }
    }

    /// Closing over unread input resets the connection and destroys the
    /// response, so the client gets a moment to close first.
    pub fn close(mut self) {
        self.set_deadline(limits::CLOSE_TIME);
        if let Some(tls) = &mut self.tls {
            tls.send_close_notify();
            let _ = tls.write_tls(&mut self.timed);
        }
        let _ = self.socket.shutdown(Shutdown::Write);
        let _ = io::copy(
            &mut self.timed.take(limits::DISCARDED_BYTES),
            &mut io::sink(),
        );
    }

    /// Discards what is still unsent, so that the kernel does not go on trying.
    pub fn abort(self) {
        let _ = setsockopt(
            self.socket,
            sockopt::Linger,
            &libc::linger {
                l_onoff: 1,
                l_linger: 0,
            },
        );
    }
}
