//! One connection: one request, one response, then close.
//!
//! Without keep-alive no connection is ever idle, and each request meets the
//! current certificates and users.

use std::io::{self, ErrorKind};
use std::net::{IpAddr, TcpStream};
use std::sync::Arc;

use super::auth::Denial;
use super::complaints::{Complaints, Topic};
use super::config::{Settings, Tls, WebConfig};
use super::fair_queue::FairQueue;
use super::request::{self, Refusal, Request};
use super::response::Response;
use super::transport::Transport;
use super::{Content, Reader, limits, routes};

/// What all connections share.
pub struct Service {
    pub content: Arc<dyn Content>,
    pub config: WebConfig,
    pub complaints: Complaints,
    pub password_queue: FairQueue,
    pub page_queue: FairQueue,
}

impl Service {
    pub fn serve(&self, socket: &TcpStream, peer: IpAddr) {
        let settings = self.config.latest();
        let mut transport = Transport::new(socket, limits::HEAD_TIME);
        let Ok(mut response) = self.answer(&mut transport, &settings, peer) else {
            return transport.close();
        };
        for (name, value) in &settings.headers {
            response = response.with_header(name, value);
        }
        transport.set_deadline(limits::RESPONSE_TIME);
        match transport.with_stream(|stream| response.write_to(stream)) {
            Ok(()) => transport.close(),
            Err(error) => {
                if error.kind() == ErrorKind::TimedOut {
                    self.complaints.log(
                        Topic::Response,
                        format_args!("dropped {peer}: it read the response too slowly"),
                    );
                }
                transport.abort();
            }
        }
    }

    /// An error means that the client cannot be answered.
    fn answer(
        &self,
        transport: &mut Transport,
        settings: &Settings,
        peer: IpAddr,
    ) -> io::Result<Response> {
        if let Some(tls) = &settings.tls {
            if !self.handshake(transport, tls, peer)? {
                return Ok(self.refuse(Topic::Tls, peer, 400, "this port needs TLS; use https://"));
            }
        }
        let request = match transport.with_stream(|stream| request::read(stream))? {
            Ok(request) => request,
            Err(refusal) => {
                let response =
                    self.refuse(Topic::Request, peer, refusal.status(), &refusal.to_string());
                return Ok(match refusal {
                    Refusal::Method => response.with_header("Allow", "GET, HEAD"),
                    _ => response,
                });
            }
        };
        let response = self
            .denial(&request, transport, settings, peer)
            .unwrap_or_else(|| {
                // Where there are passwords, only a right one gets this far.
                let has_credentials =
                    settings.users.is_some() || transport.client_certificate().is_some();
                let headers = &request.headers;
                routes::respond(
                    self,
                    &request,
                    &Reader {
                        has_credentials,
                        headers,
                    },
                    peer,
                )
            });
        Ok(if request.head_only {
            response.head_only()
        } else {
            response
        })
    }

    fn handshake(&self, transport: &mut Transport, tls: &Tls, peer: IpAddr) -> io::Result<bool> {
        transport.start_tls(&tls.config).inspect_err(|error| {
            // Port checks connect and leave; that is not worth a line.
            if matches!(error.kind(), ErrorKind::InvalidData | ErrorKind::TimedOut) {
                self.complaints.log(
                    Topic::Tls,
                    format_args!("TLS handshake with {peer} failed: {error}"),
                );
            }
        })
    }

    /// The response for a client that may not see anything.
    fn denial(
        &self,
        request: &Request,
        transport: &Transport,
        settings: &Settings,
        peer: IpAddr,
    ) -> Option<Response> {
        if let Some(names) = settings
            .tls
            .as_ref()
            .and_then(|tls| tls.client_names.as_ref())
        {
            if !transport
                .client_certificate()
                .is_some_and(|certificate| names.allow(certificate))
            {
                let cause = "the client certificate has no name in client_allowed_sans";
                return Some(self.refuse(Topic::Credentials, peer, 403, cause));
            }
        }
        let users = settings.users.as_ref()?;
        let unauthorized = match users
            .check(request.authorization.as_deref(), peer, &self.password_queue)
            .err()?
        {
            // Every browser begins this way, so it is not logged.
            Denial::NoCredentials => Response::text(401, "a user name and password are required"),
            Denial::Wrong => {
                self.refuse(Topic::Credentials, peer, 401, "wrong user name or password")
            }
            Denial::Busy => {
                return Some(self.refuse(
                    Topic::Capacity,
                    peer,
                    503,
                    "too many passwords are waiting to be checked",
                ));
            }
        };
        Some(unauthorized.with_header(
            "WWW-Authenticate",
            r#"Basic realm="slurm-exporter", charset="UTF-8""#,
        ))
    }

    /// Tells the log and the client the same cause.
    pub fn refuse(&self, topic: Topic, peer: IpAddr, status: u16, cause: &str) -> Response {
        self.complaints
            .log(topic, format_args!("refused {peer}: {cause}"));
        Response::text(status, cause)
    }
}
