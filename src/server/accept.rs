//! The accept loop. It never waits on a client, and no error ends it.

use std::io::{ErrorKind, Read};
use std::net::{IpAddr, Shutdown, TcpListener, TcpStream};
use std::sync::Arc;
use std::thread;
use std::time::Duration;

use super::admission::{Admission, Full};
use super::complaints::Topic;
use super::connection::Service;
use super::limits;
use super::response::Response;

/// Without descriptors `accept` fails at once, and would spin.
const RETRY_PAUSE: Duration = Duration::from_millis(50);

pub fn run(listener: &TcpListener, service: &Arc<Service>) {
    let admission = Admission::default();
    loop {
        match listener.accept() {
            Ok((socket, peer)) => dispatch(socket, peer.ip().to_canonical(), &admission, service),
            Err(error) if error.kind() == ErrorKind::ConnectionAborted => {}
            Err(error) => {
                service.complaints.log(
                    Topic::Resources,
                    format_args!("cannot accept a connection: {error}; retrying. If this lasts, raise LimitNOFILE or `ulimit -n`"),
                );
                thread::sleep(RETRY_PAUSE);
            }
        }
    }
}

fn dispatch(socket: TcpStream, peer: IpAddr, admission: &Admission, service: &Arc<Service>) {
    let slot = match admission.admit(peer) {
        Ok(slot) => slot,
        Err(full) => {
            let (status, limit, scope) = match full {
                Full::Address => (429, limits::CONNECTIONS_PER_ADDRESS, "from this address"),
                Full::Server => (503, limits::CONNECTIONS, "in all"),
            };
            let cause = format!("{limit} connections are already open {scope}");
            return turn_away(
                &socket,
                service.refuse(Topic::Capacity, peer, status, &cause),
                service,
            );
        }
    };
    // Shared, so that the client can still be answered if no thread starts.
    let socket = Arc::new(socket);
    let started = thread::Builder::new().name("http".into()).spawn({
        let (socket, service) = (Arc::clone(&socket), Arc::clone(service));
        move || {
            let _slot = slot;
            service.serve(&socket, peer);
        }
    });
    if let Err(error) = started {
        let cause =
            format!("cannot start a thread: {error}. If this lasts, raise TasksMax or `ulimit -u`");
        turn_away(
            &socket,
            service.refuse(Topic::Resources, peer, 503, &cause),
            service,
        );
    }
}

/// Answers if that takes no waiting, which a TLS handshake would.
fn turn_away(mut socket: &TcpStream, response: Response, service: &Service) {
    if service.config.current().tls.is_none() && socket.set_nonblocking(true).is_ok() {
        let _ = response.with_header("Retry-After", "5").write_to(socket);
        let _ = socket.shutdown(Shutdown::Write);
        // Closing over an unread request would reset the connection.
        let _ = socket.read(&mut [0; limits::HEAD_BYTES]);
    }
}
