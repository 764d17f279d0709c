//! slurm.conf and the files beside it.

use std::collections::BTreeMap;
use std::fs;

use nix::unistd::{User, getuid};

use crate::release::Release;
use crate::site::{Site, controller_address};

/// Simulated nodes take an hour over a ping. Slurm needs five times this to fit in 16 bits.
const CONTROLLER_MESSAGE_TIMEOUT: u32 = 13000;
const NODE_SHAPE_KEYS: [&str; 5] = [
    "CPUs",
    "Boards",
    "Sockets",
    "CoresPerSocket",
    "ThreadsPerCore",
];
/// Keys that may stand on several lines. The first value names the record.
const RECORD_KEYS: [&str; 5] = [
    "NodeName",
    "PartitionName",
    "NodeSet",
    "DownNodes",
    "SlurmctldHost",
];

/// Without `bf_max_time`, backfill would cut short each pass that runs into the next second.
const DEFAULTS: &str = "
    ClusterName=lab
    AuthType=auth/munge
    CommunicationParameters=NoCtldInAddrAny,NoInAddrAny
    DebugFlags=NO_CONF_HASH
    ProctrackType=proctrack/linuxproc
    MpiDefault=none
    MailProg=/bin/true
    SelectType=select/cons_tres
    SelectTypeParameters=CR_Core_Memory
    DefMemPerCPU=100
    GresTypes=gpu
    SchedulerParameters=sched_interval=1,bf_interval=1,bf_max_time=60,batch_sched_delay=0
    SlurmctldTimeout=10
    SlurmdTimeout=0
    SlurmdParameters=config_overrides
    InactiveLimit=0
    KillWait=2
    MaxArraySize=100001
    MaxJobCount=1000000";

/// A cluster's slurm.conf and gres.conf, as [`Cluster::reconfigure`](crate::Cluster::reconfigure)
/// offers them for editing.
#[derive(Clone)]
pub struct Config {
    lines: Vec<String>,
    gres: Vec<String>,
    other_files: BTreeMap<String, String>,
    pub(crate) client_message_timeout: u32,
}

impl Config {
    pub(crate) fn new() -> Self {
        let mut config = Self {
            lines: Vec::new(),
            gres: Vec::new(),
            other_files: BTreeMap::new(),
            client_message_timeout: 30,
        };
        config.set(DEFAULTS);
        config
    }

    /// Adds slurm.conf lines. Each replaces the line with the same key, or for a node or partition
    /// the line with the same name.
    pub fn set(&mut self, lines: &str) -> &mut Self {
        for line in lines.lines().map(str::trim).filter(|line| !line.is_empty()) {
            match self.position(line) {
                Some(index) => self.lines[index] = line.to_owned(),
                None => self.lines.push(line.to_owned()),
            }
        }
        self
    }

    /// Removes a line, named as `PrivateData`, `NodeName=n[1-2]` or `PartitionName=a`.
    #[track_caller]
    pub fn remove(&mut self, name: &str) -> &mut Self {
        match self.position(name) {
            Some(index) => self.lines.remove(index),
            None => panic!("slurm.conf has no line {name}"),
        };
        self
    }

    /// See [`ClusterBuilder::nodes`](crate::ClusterBuilder::nodes).
    pub fn nodes(&mut self, spec: &str) -> &mut Self {
        let mut line = format!("NodeName={}", spec.trim());
        // Before 24.11, Slurm shares one address only if built with --enable-multiple-slurmd.
        let addresses = match Release::installed() < Release(24, 11) {
            true => count_hosts(spec.split_whitespace().next().unwrap_or("")),
            false => 1,
        };
        let addresses = format!(" NodeAddr={}", vec!["127.0.0.1"; addresses].join(","));
        let defaults: [(&[&str], _); 4] = [
            (&NODE_SHAPE_KEYS, " CPUs=8"),
            (&["RealMemory"], " RealMemory=16000"),
            (&["State"], " State=IDLE"),
            (&["NodeAddr"], &addresses),
        ];
        for (keys, default) in defaults {
            if !line
                .split_whitespace()
                .any(|word| is_one_of(key(word), keys))
            {
                line += default;
            }
        }
        self.set(&line)
    }

    /// See [`ClusterBuilder::partition`](crate::ClusterBuilder::partition).
    pub fn partition(&mut self, spec: &str) -> &mut Self {
        self.set(&format!("PartitionName={}", spec.trim()))
    }

    /// Adds a line to gres.conf.
    pub fn gres(&mut self, line: &str) -> &mut Self {
        self.gres.push(line.to_owned());
        self
    }

    /// Adds or replaces a file beside slurm.conf.
    pub fn file(&mut self, name: &str, text: &str) -> &mut Self {
        self.other_files.insert(name.to_owned(), text.to_owned());
        self
    }

    /// Adds the lines whose keys have no line yet.
    pub(crate) fn set_defaults(&mut self, lines: &str) {
        for line in lines.lines().map(str::trim) {
            if self.position(line).is_none() {
                self.set(line);
            }
        }
    }

    pub(crate) fn has_key(&self, wanted: &str) -> bool {
        self.lines
            .iter()
            .any(|line| key(line).eq_ignore_ascii_case(wanted))
    }

    pub(crate) fn cluster_name(&self) -> &str {
        let index = self
            .position("ClusterName")
            .expect("slurm.conf names no cluster");
        self.lines[index]
            .split_once('=')
            .map_or("", |(_, name)| name)
    }

    fn position(&self, line: &str) -> Option<usize> {
        let wanted = identity(line);
        // Spares a cluster of thousands of lines most of the work.
        let name = wanted.1.unwrap_or("");
        self.lines
            .iter()
            .position(|other| other.contains(name) && identity(other) == wanted)
    }

    /// Adds what ties the configuration to its folder, user and ports.
    pub(crate) fn settle(&mut self, site: &Site, simulated_port: u16) {
        let (dir, user) = (site.sandbox.dir().display(), user_name());
        self.set_defaults(&format!(
            "SlurmUser={user}
             SlurmdUser={user}
             SlurmctldPort={}
             SlurmdPort={simulated_port}
             StateSaveLocation={dir}/state
             SlurmdSpoolDir={dir}/spool/%n
             SlurmdPidFile={dir}/spool/%n.pid
             SlurmdLogFile={dir}/spool/%n.log",
            site.slurmctld_port.number,
        ));
        for (index, name) in site.controllers.iter().enumerate() {
            self.set(&format!(
                "SlurmctldHost={name}({})",
                controller_address(index)
            ));
        }
    }

    /// Writes `etc0/` and `etc1/` for the daemons on each controller's host, and `client/`.
    pub(crate) fn write(&self, site: &Site) {
        let dir = site.sandbox.dir().display();
        for index in 0..site.controllers.len() {
            let own_lines = format!(
                "MessageTimeout={CONTROLLER_MESSAGE_TIMEOUT}
                 SlurmctldPidFile={dir}/etc{index}/slurmctld.pid"
            );
            self.write_folder(site, &format!("etc{index}"), &own_lines);
        }
        let timeout = format!("MessageTimeout={}", self.client_message_timeout);
        self.write_folder(site, "client", &timeout);
    }

    /// Writes all the files into one folder. `own_lines` apply where the keys have no line yet.
    pub(crate) fn write_folder(&self, site: &Site, folder: &str, own_lines: &str) {
        let dir = site.sandbox.dir().display();
        let cgroup_plugin = if Release::installed() >= Release(24, 5) {
            "disabled"
        } else {
            // The one plugin that starts without systemd. Nothing here makes it touch a cgroup.
            "cgroup/v1"
        };
        let mut config = self.clone();
        config.set_defaults(&format!("AuthInfo=socket={dir}/munge/socket\n{own_lines}"));
        // A partition's nodes must be known by the time that it is read.
        config
            .lines
            .sort_by_key(|line| is_one_of(key(line), &["PartitionName"]));
        let gres = self.gres.join("\n");

        let folder = site.sandbox.folder(folder, 0o755);
        let write = |name, text: String| site.sandbox.write(folder.join(name), text + "\n");
        write("slurm.conf", config.lines.join("\n"));
        write("gres.conf", gres.replace("$DEVICES", &format!("{dir}/dev")));
        write("cgroup.conf", format!("CgroupPlugin={cgroup_plugin}"));
        for (name, text) in &self.other_files {
            write(name, text.clone());
        }
    }
}

/// The clients' slurm.conf, with another munge socket.
pub(crate) fn client_conf_for(site: &Site, munge_folder: &str) -> String {
    fs::read_to_string(site.path("client/slurm.conf"))
        .expect("cannot read the clients' slurm.conf")
        .replace("/munge/socket", &format!("/{munge_folder}/socket"))
}

pub(crate) fn user_name() -> String {
    match User::from_uid(getuid()) {
        Ok(Some(user)) => user.name,
        _ => panic!("Slurm cannot run as uid {}, which has no name", getuid()),
    }
}

/// The number of names in a list such as `r[1-2]n[1,3-5],login`.
fn count_hosts(list: &str) -> usize {
    let count_range = |range: &str| {
        let (first, last) = range.split_once('-').unwrap_or((range, range));
        let number = |text: &str| text.parse::<usize>().expect("a range of numbers");
        number(last) - number(first) + 1
    };
    let (mut finished, mut current) = (0, 1);
    for (index, part) in list.split(['[', ']']).enumerate() {
        if index % 2 == 1 {
            current *= part.split(',').map(count_range).sum::<usize>();
        } else {
            for _ in part.matches(',') {
                finished += std::mem::replace(&mut current, 1);
            }
        }
    }
    finished + current
}

fn key(line: &str) -> &str {
    line.split('=').next().unwrap_or(line)
}

fn is_one_of(key: &str, keys: &[&str]) -> bool {
    keys.iter().any(|other| other.eq_ignore_ascii_case(key))
}

/// What two lines share if one replaces the other.
fn identity(line: &str) -> (String, Option<&str>) {
    let name = line.split(['=', ' ']).nth(1);
    (
        key(line).to_lowercase(),
        name.filter(|_| is_one_of(key(line), &RECORD_KEYS)),
    )
}
