//! What stands in for the slurmd of simulated nodes.

use nix::sys::socket::{Backlog, listen};

use crate::site::Port;

/// Accepts the controller's connections and never answers, which keeps the nodes responsive.
pub(crate) struct SimulatedNodes {
    port: Port,
}

impl SimulatedNodes {
    pub fn start() -> Self {
        let port = Port::reserve();
        listen(&port.socket, Backlog::MAXCONN).expect("cannot listen for simulated nodes");
        Self { port }
    }

    pub fn port(&self) -> u16 {
        self.port.number
    }
}
