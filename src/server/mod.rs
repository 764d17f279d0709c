//! The HTTP server: connections, limits, TLS and routes.
//!
//! tiny_http's own listener has no deadlines or caps and stops for good when
//! descriptors run out, so we accept and read connections here, and tiny_http
//! renders the responses.

mod accept;
mod activation;
mod address;
mod admission;
mod auth;
mod complaints;
mod config;
mod connection;
mod content;
mod deadline;
mod fair_queue;
mod limits;
mod request;
mod response;
mod routes;
mod transport;

use std::io;
use std::net::{SocketAddr, TcpListener};
use std::path::Path;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::thread;

pub use address::ListenAddress;
use config::WebConfig;
pub use content::{Body, Content, Document, Reader};

/// Why the server cannot start. The message names the cause and the fix.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct StartError(String);

/// A bound port that does not answer yet.
pub struct Server {
    listener: TcpListener,
    local_address: SocketAddr,
    config: WebConfig,
}

impl Server {
    /// Loads the web config and binds. Starts no thread.
    pub fn bind(address: &ListenAddress, web_config: Option<&Path>) -> Result<Server, StartError> {
        Self::new(web_config, || address.listen())
    }

    /// The same, on the socket of systemd's socket activation.
    pub fn from_systemd(web_config: Option<&Path>) -> Result<Server, StartError> {
        Self::new(web_config, activation::listener)
    }

    fn new(
        web_config: Option<&Path>,
        listen: impl FnOnce() -> Result<(TcpListener, SocketAddr), String>,
    ) -> Result<Server, StartError> {
        let config = web_config.map(WebConfig::load).transpose();
        let config = config.map_err(StartError)?.unwrap_or_default();
        let (listener, local_address) = listen().map_err(StartError)?;
        Ok(Server {
            listener,
            local_address,
            config,
        })
    }

    /// The scheme and the bound address, such as `http://127.0.0.1:9341`.
    pub fn url(&self) -> String {
        let scheme = if self.config.current().tls.is_some() {
            "https"
        } else {
            "http"
        };
        format!("{scheme}://{}", self.local_address)
    }

    /// Serves `content` from background threads until the process ends.
    pub fn spawn(self, content: Arc<dyn Content>) -> io::Result<()> {
        let service = Arc::new(connection::Service {
            content,
            config: self.config,
            password_queue: fair_queue::FairQueue::default(),
            page_queue: fair_queue::FairQueue::default(),
            complaints: complaints::Complaints::default(),
        });
        thread::Builder::new()
            .name("http-accept".into())
            .spawn(move || accept::run(&self.listener, &service))
            .map(drop)
    }
}

/// No value here is left half-changed by a panic, so one connection's must not stop the rest.
fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
