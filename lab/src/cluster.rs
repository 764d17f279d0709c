//! A running cluster and its daemons.

use std::fs;
use std::net::{Ipv4Addr, TcpStream};
use std::ops::Deref;
use std::os::unix::process::ExitStatusExt;
use std::process::Command;
use std::sync::{Arc, Mutex, PoisonError};

use nix::sys::signal::Signal;

use crate::accounting::Accounting;
use crate::builder::ClusterBuilder;
use crate::client::Client;
use crate::config::Config;
use crate::daemon::Daemon;
use crate::munge;
use crate::release::Release;
use crate::simulated::SimulatedNodes;
use crate::site::{Host, Port, Site, controller_address};
use crate::wait::eventually;

/// munged, slurmctld and whatever else the builder asked for. Dropping it ends them all.
///
/// It dereferences to the administrator's [`Client`], which runs Slurm's tools.
pub struct Cluster {
    controllers: Vec<Daemon>,
    real_nodes: Vec<RealNode>,
    accounting: Option<Accounting>,
    munged: Daemon,
    config: Mutex<Config>,
    simulated: SimulatedNodes,
    // Last, so that the logs still exist when the daemons are dropped.
    admin: Client,
}

struct RealNode {
    name: String,
    slurmd: Daemon,
    _port: Port,
}

impl Cluster {
    pub fn builder() -> ClusterBuilder {
        ClusterBuilder::new()
    }

    /// The default cluster: nodes `n1` and `n2` in the partition `main`.
    pub fn start() -> Self {
        Self::builder().start()
    }

    /// The primary slurmctld.
    pub fn slurmctld(&self) -> &Daemon {
        self.controller(0)
    }

    /// The primary (0) or the backup (1) slurmctld.
    #[track_caller]
    pub fn controller(&self, index: usize) -> &Daemon {
        self.controllers
            .get(index)
            .expect("a second controller needs ClusterBuilder::backup")
    }

    /// After `stop`, a client fails within seconds. After `kill` the socket is still there, and
    /// a client keeps trying it for most of a minute.
    pub fn munged(&self) -> &Daemon {
        &self.munged
    }

    #[track_caller]
    pub fn slurmdbd(&self) -> &Daemon {
        &self.accounting().slurmdbd
    }

    #[track_caller]
    pub fn mariadb(&self) -> &Daemon {
        &self.accounting().mariadb
    }

    /// The slurmd of a node from [`ClusterBuilder::slurmd`].
    #[track_caller]
    pub fn slurmd(&self, node: &str) -> &Daemon {
        let node = self.real_nodes.iter().find(|real| real.name == node);
        &node.expect("that node has no real slurmd").slurmd
    }

    /// The port of both controllers.
    pub fn slurmctld_port(&self) -> u16 {
        self.site.slurmctld_port.number
    }

    /// While this is on, jobs that end on simulated nodes stay `COMPLETING`. Each holds one of the
    /// controller's agents meanwhile, and it has only a few dozen.
    pub fn hold_job_ends(&self, hold: bool) {
        self.simulated.hold_job_ends(hold);
    }

    /// Steps the cluster's wall clock to so many seconds ahead of the real one.
    #[track_caller]
    pub fn set_clock(&self, seconds: i64) {
        let clock = self.site.clock.as_ref();
        clock
            .expect("this needs ClusterBuilder::own_clock")
            .set_offset(seconds);
    }

    /// Restarts the controllers without their saved state: no jobs, and job ids from 1 again.
    pub fn restart_clean(&self) {
        self.controllers.iter().for_each(Daemon::kill);
        fs::remove_dir_all(self.site.path("state")).expect("cannot remove the saved state");
        self.start_controllers();
    }

    /// Becomes the cluster that `plan` describes, with no jobs and an empty controller log. This
    /// costs far less than a new cluster, because munged, slurmdbd and its database are kept.
    #[track_caller]
    pub fn restart_as(&self, plan: ClusterBuilder) {
        let plan = plan.completed();
        assert!(
            plan.accounting == self.accounting.is_some()
                && plan.backup == (self.controllers.len() > 1)
                && plan.own_clock == self.site.clock.is_some()
                && plan.real_nodes.is_empty()
                && self.real_nodes.is_empty(),
            "restart_as takes a plan with the same daemons, and no real slurmd"
        );
        self.controllers.iter().for_each(Daemon::kill);
        for index in 0..self.controllers.len() {
            self.sandbox()
                .write(format!("log/slurmctld{index}.log"), "");
        }
        self.edit_config(|config| {
            *config = plan.config;
            config.settle(&self.site, self.simulated.port());
            if plan.accounting {
                Accounting::configure(config, &self.site);
            }
        });
        self.restart_clean();
    }

    /// Runs a real slurmd for an idle simulated node, just until it has registered. The node then
    /// has the devices, shards and MPS of its gres.conf lines, and responds again after a `RESUME`.
    #[track_caller]
    pub fn register(&self, node: &str) {
        // The controller goes on talking to the simulated nodes' port.
        let port = Port::reserve();
        let folder = format!("etc-{node}");
        let config = self.config.lock().unwrap_or_else(PoisonError::into_inner);
        (config.clone().set(&format!("SlurmdPort={}", port.number)))
            .write_folder(&self.site, &folder, "");
        drop(config);
        let visitor = real_node(&self.admin, node.to_owned(), port, &folder);
        visitor.slurmd.start();
        self.wait_until_registered(&visitor);
    }

    /// Edits the configuration files. The daemons see that when they restart.
    pub fn edit_config(&self, edit: impl FnOnce(&mut Config)) {
        let mut config = self.config.lock().unwrap_or_else(PoisonError::into_inner);
        edit(&mut config);
        config.write(&self.site);
    }

    /// Edits the configuration and runs `scontrol reconfigure`. Before 23.11, adding or removing
    /// nodes takes [`edit_config`](Self::edit_config) and a restart instead.
    #[track_caller]
    pub fn reconfigure(&self, edit: impl FnOnce(&mut Config)) {
        self.edit_config(edit);
        let request = self.try_run("scontrol", "reconfigure").ok();
        match request {
            // Its controller sometimes crashes here if another client's request is under way.
            Err(_) if Release::installed() == Release(25, 5) => {
                let status = self.slurmctld().wait_for_exit();
                assert_eq!(status.signal(), Some(Signal::SIGSEGV as i32), "{status}");
                self.slurmctld().start();
            }
            Ok(request) | Err(request) => _ = request.success(),
        }
        self.wait_until_in_control();
    }

    /// Makes the backup take control, which ends the primary. `controller(0).start()` undoes it.
    #[track_caller]
    pub fn takeover(&self) {
        self.scontrol("takeover");
        self.controller(0).wait_for_exit();
        self.wait_until_in_control();
    }

    #[track_caller]
    fn wait_until_in_control(&self) {
        eventually("a controller to be in control", || {
            self.try_run("sdiag", "").ok()
        });
    }

    #[track_caller]
    fn accounting(&self) -> &Accounting {
        self.accounting
            .as_ref()
            .expect("this needs ClusterBuilder::accounting")
    }

    pub(crate) fn launch(plan: ClusterBuilder) -> Self {
        let mut config = plan.config;
        let site = Arc::new(Site::new(plan.backup, plan.own_clock, plan.users));
        let admin = Client::new(Arc::clone(&site));
        let simulated = SimulatedNodes::start(&site);
        config.settle(&site, simulated.port());
        if plan.accounting {
            Accounting::configure(&mut config, &site);
        }
        config.write(&site);

        munge::write_key(&site);
        let munged = munge::start(&site, "munge", admin.command("munged"));
        let real_nodes = plan.real_nodes.into_iter();
        let cluster = Self {
            accounting: plan
                .accounting
                .then(|| Accounting::start(&admin, config.cluster_name())),
            controllers: (0..site.controllers.len())
                .map(|i| slurmctld(&admin, i))
                .collect(),
            real_nodes: real_nodes
                .map(|(name, port)| real_node(&admin, name, port, "etc0"))
                .collect(),
            munged,
            config: Mutex::new(config),
            simulated,
            admin,
        };
        cluster.start_controllers();
        cluster.start_real_nodes();
        cluster
    }

    fn start_controllers(&self) {
        self.sandbox().folder("state", 0o755);
        self.controllers.iter().for_each(Daemon::start);
    }

    fn start_real_nodes(&self) {
        self.real_nodes.iter().for_each(|node| node.slurmd.spawn());
        for node in &self.real_nodes {
            self.wait_until_registered(node);
        }
    }

    #[track_caller]
    fn wait_until_registered(&self, node: &RealNode) {
        node.slurmd.wait_for("register", || {
            let record = self.scontrol(["show", "node", &node.name]);
            let waiting = ["SlurmdStartTime=None", "State=UNKNOWN", "NOT_RESPONDING"];
            !waiting.iter().any(|sign| record.contains(sign))
        });
    }
}

impl Deref for Cluster {
    type Target = Client;

    fn deref(&self) -> &Client {
        &self.admin
    }
}

/// A daemon in the foreground on a controller's host.
fn daemon_command(admin: &Client, program: &str, host: usize) -> Command {
    let mut command = admin.on_host(Host::Controller(host)).command(program);
    command.arg("-D").env(
        "SLURM_CONF",
        admin.site.path(&format!("etc{host}/slurm.conf")),
    );
    command
}

fn slurmctld(admin: &Client, index: usize) -> Daemon {
    let mut command = daemon_command(admin, "slurmctld", index);
    command.arg("-i");
    let address = (controller_address(index), admin.site.slurmctld_port.number);
    let client = admin.clone();
    Daemon::new(
        &format!("slurmctld{index}"),
        admin.sandbox(),
        command,
        move || {
            // A tool that finds the port closed sleeps before it tries again.
            TcpStream::connect(address).is_ok()
                && (index > 0 || client.try_run("scontrol", "show licenses").status.success())
        },
    )
}

fn real_node(admin: &Client, name: String, port: Port, conf_folder: &str) -> RealNode {
    admin.sandbox().folder("spool", 0o755);
    admin.sandbox().folder(format!("spool/{name}"), 0o755);
    let mut command = daemon_command(admin, "slurmd", 0);
    let conf = admin.site.path(conf_folder).join("slurm.conf");
    command.args(["-N", &name]).env("SLURM_CONF", conf);
    let address = (Ipv4Addr::LOCALHOST, port.number);
    let slurmd = Daemon::new(
        &format!("slurmd-{name}"),
        admin.sandbox(),
        command,
        move || TcpStream::connect(address).is_ok(),
    );
    RealNode {
        name,
        slurmd,
        _port: port,
    }
}
