//! Where a cluster lives: its folder, ports and host names.

use std::collections::BTreeMap;
use std::fs;
use std::net::{Ipv4Addr, ToSocketAddrs};
use std::os::fd::{AsRawFd, OwnedFd};
use std::os::unix::fs::symlink;
use std::path::PathBuf;
use std::process::Command;
use std::sync::{Mutex, OnceLock};

use nix::sys::socket::{self, AddressFamily, SockFlag, SockType, SockaddrIn, sockopt};
use nix::unistd::gethostname;

use crate::clock::Clock;
use crate::daemon::Daemon;
use crate::program::{Finished, missing};
use crate::sandbox::Sandbox;

/// Gives a process its own host name and hosts file. Unlike a namespace it needs no privilege,
/// so it also works in containers, in chroots and where AppArmor forbids user namespaces.
const NSS_WRAPPER: &str = "libnss_wrapper.so";
const OTHER_HOST: &str = "login";
/// How many stand-ins for device files there are. slurmd wants each to exist.
const DEVICES: usize = 8;

/// The host that a program believes it runs on.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Host {
    /// The host of the primary controller (0) or of the backup (1).
    Controller(usize),
    /// A host that runs no controller.
    Other,
}

/// A TCP port on loopback that stays ours while its server is down.
///
/// The socket is bound but does not listen. The kernel then gives the port to nobody who asks for
/// a free one, while a server that names it can bind it with `SO_REUSEADDR`.
pub(crate) struct Port {
    pub socket: OwnedFd,
    pub number: u16,
}

impl Port {
    pub fn reserve() -> Self {
        let reserve = || -> nix::Result<Self> {
            let flags = SockFlag::SOCK_CLOEXEC;
            let socket = socket::socket(AddressFamily::Inet, SockType::Stream, flags, None)?;
            socket::setsockopt(&socket, sockopt::ReuseAddr, &true)?;
            socket::bind(socket.as_raw_fd(), &SockaddrIn::new(127, 0, 0, 1, 0))?;
            let number = socket::getsockname::<SockaddrIn>(socket.as_raw_fd())?.port();
            Ok(Self { socket, number })
        };
        reserve().expect("cannot reserve a port on 127.0.0.1")
    }
}

pub const FIRST_MADE_UP_UID: u32 = 40_000;

pub(crate) struct Site {
    /// One munged for each uid that an ordinary user poses as.
    pub alias_munged: Mutex<BTreeMap<u32, Daemon>>,
    pub clock: Option<Clock>,
    pub sandbox: Sandbox,
    pub controllers: Vec<String>,
    pub slurmctld_port: Port,
    pub slurmdbd_port: Port,
    has_users: bool,
}

impl Site {
    /// A lone controller has this machine's name, so programs beside it need no disguise.
    pub fn new(with_backup: bool, own_clock: bool, users: u32) -> Self {
        let controllers = if with_backup {
            vec!["ctl0".to_owned(), "ctl1".to_owned()]
        } else {
            vec![short(&machine().name).to_owned()]
        };
        let mut hosts = String::new();
        for (index, name) in controllers.iter().enumerate() {
            hosts += &format!("{} {name}\n", controller_address(index));
        }
        hosts += &format!("127.0.0.1 {}\n127.0.0.1 {OTHER_HOST}\n", machine().name);
        let sandbox = Sandbox::new();
        sandbox.write("hosts", hosts);
        if users > 0 {
            let mut passwd = fs::read_to_string("/etc/passwd").expect("cannot read /etc/passwd");
            for (number, uid) in (FIRST_MADE_UP_UID..FIRST_MADE_UP_UID + users).enumerate() {
                passwd += &format!("user{number}:x:{uid}:{uid}::/:/bin/false\n");
            }
            sandbox.write("passwd", passwd);
        }
        sandbox.folder("work", 0o1777);
        let devices = sandbox.folder("dev", 0o755);
        for index in 0..DEVICES {
            symlink("/dev/null", devices.join(format!("gpu{index}"))).expect("cannot make a link");
        }
        Self {
            alias_munged: Mutex::default(),
            clock: own_clock.then(|| Clock::new(&sandbox)),
            sandbox,
            controllers,
            slurmctld_port: Port::reserve(),
            slurmdbd_port: Port::reserve(),
            has_users: users > 0,
        }
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.sandbox.dir().join(name)
    }

    pub fn host_name(&self, host: Host) -> &str {
        match host {
            Host::Controller(index) => self.controllers.get(index).unwrap_or_else(|| {
                panic!("there is no controller {index}; a backup needs ClusterBuilder::backup")
            }),
            Host::Other => OTHER_HOST,
        }
    }

    /// Makes `command` run on `host`. Slurm listens on whatever its host's name resolves to, so
    /// this is also what keeps it on loopback.
    pub fn place(&self, command: &mut Command, host: Host) {
        let name = self.host_name(host);
        let is_this_machine = self.controllers.len() == 1 && host != Host::Other;
        let mut libraries = Vec::new();
        if self.has_users {
            command
                .env("NSS_WRAPPER_PASSWD", self.path("passwd"))
                .env("NSS_WRAPPER_GROUP", "/etc/group");
        }
        if self.has_users || !(is_this_machine && machine().resolves_to_localhost) {
            require_nss_wrapper();
            libraries.push(NSS_WRAPPER.to_owned());
            command
                .env("NSS_WRAPPER_HOSTS", self.path("hosts"))
                .env("NSS_WRAPPER_HOSTNAME", name);
        }
        if let Some(clock) = &self.clock {
            libraries.push(clock.preload.display().to_string());
            clock.apply_to(command);
        }
        if !libraries.is_empty() {
            command.env("LD_PRELOAD", libraries.join(":"));
        }
    }
}

pub(crate) fn controller_address(index: usize) -> Ipv4Addr {
    Ipv4Addr::new(127, 0, 0, 1 + index as u8)
}

struct Machine {
    name: String,
    resolves_to_localhost: bool,
}

fn machine() -> &'static Machine {
    static MACHINE: OnceLock<Machine> = OnceLock::new();
    MACHINE.get_or_init(|| {
        let name = gethostname().expect("this machine has no name");
        let name = name.to_string_lossy().into_owned();
        let addresses = (name.as_str(), 0).to_socket_addrs().into_iter().flatten();
        let first = addresses
            .map(|address| address.ip())
            .find(|ip| ip.is_ipv4());
        Machine {
            name,
            resolves_to_localhost: first == Some(Ipv4Addr::LOCALHOST.into()),
        }
    })
}

fn short(host_name: &str) -> &str {
    host_name.split('.').next().unwrap_or(host_name)
}

fn require_nss_wrapper() {
    static LOADS: OnceLock<bool> = OnceLock::new();
    let loads = LOADS.get_or_init(|| {
        // The loader only warns about a library that it cannot preload.
        let mut command = Command::new("/bin/true");
        command.env("LD_PRELOAD", NSS_WRAPPER);
        Finished::run(&mut command).stderr.is_empty()
    });
    if !loads {
        missing(NSS_WRAPPER, "libnss-wrapper");
    }
}
