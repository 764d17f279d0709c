//! One connection: one request, one response, then close.

use std::io::{self, ErrorKind};
use std::net::{IpAddr, Shutdown, TcpStream};
use std::sync::Arc;

use super::complaints::{Complaints, Topic};
use super::deadline::Timed;
use super::response::Response;
use super::{Content, limits, request, routes};

/// What all connections share.
pub struct Service {
    pub content: Arc<dyn Content>,
    pub complaints: Complaints,
}

impl Service {
    pub fn serve(&self, socket: &TcpStream, peer: IpAddr) {
        let _ = socket.set_nodelay(true);
        let (response, head_only) = match request::read(&mut Timed::new(socket, limits::HEAD_TIME))
        {
            Ok(Ok(request)) => (routes::respond(&request, &*self.content), request.head_only),
            Ok(Err(refusal)) => {
                self.complaints
                    .log(Topic::Request, format_args!("refused {peer}: {refusal}"));
                (
                    Response::text(refusal.status(), refusal).with_header("Allow", "GET, HEAD"),
                    false,
                )
            }
            Err(_) => return,
        };
        match response.write_to(&mut Timed::new(socket, limits::RESPONSE_TIME), head_only) {
            Ok(()) => {
                let _ = socket.shutdown(Shutdown::Write);
                let _ = io::copy(&mut Timed::new(socket, limits::CLOSE_TIME), &mut io::sink());
            }
            Err(error) if error.kind() == ErrorKind::TimedOut => {
                self.complaints.log(
                    Topic::Response,
                    format_args!("dropped {peer}: it read too slowly"),
                );
            }
            Err(_) => {}
        }
    }
}
