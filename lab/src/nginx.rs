//! A real reverse proxy on loopback.

use std::net::{Ipv4Addr, TcpStream};

use crate::daemon::Daemon;
use crate::program::program;
use crate::sandbox::Sandbox;
use crate::site::Port;

pub struct Nginx {
    _daemon: Daemon,
    port: Port,
}

impl Nginx {
    /// `locations` is the inside of a `server` block.
    #[track_caller]
    pub fn start(sandbox: &Sandbox, locations: &str) -> Self {
        let port = Port::reserve();
        let address = (Ipv4Addr::LOCALHOST, port.number);
        let name = format!("nginx{}", port.number);
        let folder = sandbox.folder(&name, 0o755);
        let temporary: String = ["client_body", "proxy", "fastcgi", "uwsgi", "scgi"]
            .map(|kind| format!("{kind}_temp_path {kind};"))
            .concat();
        let config = format!(
            "daemon off; master_process off; pid pid; error_log stderr; events {{}}
             http {{ access_log off; {temporary} server {{ listen 127.0.0.1:{}; {locations} }} }}",
            port.number
        );
        let mut command = sandbox.command(program("nginx"));
        command.args(["-e", "stderr", "-p"]).arg(folder);
        command
            .arg("-c")
            .arg(sandbox.write(format!("{name}/nginx.conf"), config));
        let daemon = Daemon::new(&name, sandbox, command, move || {
            TcpStream::connect(address).is_ok()
        });
        daemon.start();
        Self {
            _daemon: daemon,
            port,
        }
    }

    /// Such as `http://127.0.0.1:41234`.
    pub fn url(&self) -> String {
        format!("http://127.0.0.1:{}", self.port.number)
    }
}
