//! An exporter with a large page, whose threads, descriptors and memory are watched.

use std::fs;

use slurm_lab::{Client, Cluster, Exporter, NOBODY, eventually};

use crate::client::Caller;

// The limits as docs/limits.md states them.
pub const CONNECTIONS: usize = 256;
pub const PER_ADDRESS: usize = 32;

pub struct Watched {
    pub exporter: Exporter,
    pub caller: Caller,
    pub page_bytes: usize,
    at_rest: Usage,
    user: Client,
    _cluster: Cluster,
}

#[derive(Debug)]
pub struct Usage {
    pub threads: usize,
    pub descriptors: usize,
    pub memory: usize,
}

impl Watched {
    pub fn start() -> Watched {
        let cluster = Cluster::builder().nodes("n[1-1000] Gres=gpu:2").start();
        // The limit on threads does not bind root.
        let user = if Client::can_switch_user() {
            cluster.as_user(NOBODY)
        } else {
            Client::clone(&cluster)
        };
        let exporter = crate::exporter(&user).start();
        let page_bytes = exporter
            .wait_for(|page| page.has("slurm_node_info", &[]))
            .text()
            .len();
        assert!(
            page_bytes > 500_000,
            "{page_bytes} bytes would fit in socket buffers"
        );
        eventually("the first scrapes to end", || handlers(&exporter) == 0);
        let (caller, at_rest) = (Caller::new(&exporter), usage(&exporter));
        Watched {
            exporter,
            caller,
            page_bytes,
            at_rest,
            user,
            _cluster: cluster,
        }
    }

    /// Threads that serve a connection.
    pub fn handlers(&self) -> usize {
        handlers(&self.exporter)
    }

    /// What is in use beyond the state of rest.
    pub fn growth(&self) -> Usage {
        let now = usage(&self.exporter);
        Usage {
            threads: now.threads.saturating_sub(self.at_rest.threads),
            descriptors: now.descriptors.saturating_sub(self.at_rest.descriptors),
            memory: now.memory.saturating_sub(self.at_rest.memory),
        }
    }

    /// Another address is served at the first try, while at most `connections` are held.
    #[track_caller]
    pub fn assert_unharmed(&self, connections: usize) {
        self.assert_holds_at_most(connections);
        assert!(self.caller.at(2).is_served(), "{}", self.exporter.log());
    }

    #[track_caller]
    pub fn assert_holds_at_most(&self, connections: usize) {
        // A connection that is being refused, or has just ended, is not gone at once.
        let (growth, allowed) = (self.growth(), connections + 4);
        assert!(
            growth.threads <= allowed && growth.descriptors <= allowed,
            "{growth:?}"
        );
        assert!(
            growth.memory <= (6 << 20) + connections * (96 << 10),
            "{growth:?}"
        );
    }

    #[track_caller]
    pub fn assert_comes_to_rest(&self) {
        eventually(
            "every connection's thread and descriptor to go",
            || match self.growth() {
                Usage {
                    threads: 0,
                    descriptors: 0,
                    ..
                } => Ok(()),
                growth => Err(growth),
            },
        );
        assert_eq!(
            self.exporter.log_lines("panicked"),
            0,
            "{}",
            self.exporter.log()
        );
    }

    /// Lowers a soft limit of the running exporter while `work` runs.
    pub fn with_limit<T>(&self, resource: &str, value: usize, work: impl FnOnce() -> T) -> T {
        let prlimit = |args: String| {
            self.user
                .run("prlimit", format!("--pid {} {args}", self.exporter.pid()))
        };
        let before = prlimit(format!("--{resource} --output=SOFT --noheadings"));
        prlimit(format!("--{resource}={value}:"));
        let result = work();
        prlimit(format!("--{resource}={}:", before.trim()));
        result
    }
}

fn entries(exporter: &Exporter, folder: &str) -> impl Iterator<Item = fs::DirEntry> {
    fs::read_dir(format!("/proc/{}/{folder}", exporter.pid()))
        .unwrap()
        .flatten()
}

fn handlers(exporter: &Exporter) -> usize {
    let names = entries(exporter, "task")
        .filter_map(|task| fs::read_to_string(task.path().join("comm")).ok());
    names.filter(|name| name.trim() == "http").count()
}

fn usage(exporter: &Exporter) -> Usage {
    let status = fs::read_to_string(format!("/proc/{}/status", exporter.pid())).unwrap();
    let field = |name| -> usize {
        status
            .split_once(name)
            .unwrap()
            .1
            .split_whitespace()
            .next()
            .unwrap()
            .parse()
            .unwrap()
    };
    Usage {
        threads: field("Threads:"),
        descriptors: entries(exporter, "fd").count(),
        memory: field("RssAnon:") << 10,
    }
}
