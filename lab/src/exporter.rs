//! The exporter's binary, run against a cluster.

use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};
use std::ops::Deref;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::atomic::{AtomicU32, Ordering};

use nix::unistd::getuid;

use crate::client::Client;
use crate::daemon::Daemon;
use crate::http::{self, Response};
use crate::page::Page;
use crate::program::{Args, Finished};
use crate::wait::Outcome;

const DEFAULT_FLAGS: [(&str, &str); 3] = [
    ("web.listen-address", "127.0.0.1:0"),
    ("refresh-interval", "200ms"),
    ("refresh-max-duty", "1"),
];

/// What [`Exporter::builder`] returns.
#[derive(Clone)]
#[must_use]
pub struct ExporterBuilder {
    binary: PathBuf,
    client: Client,
    wrapper: Vec<OsString>,
    defaults: BTreeMap<&'static str, &'static str>,
    args: Vec<OsString>,
    env: Vec<(OsString, OsString)>,
}

impl ExporterBuilder {
    /// Adds flags. They replace the defaults, which are `--web.listen-address=127.0.0.1:0`,
    /// `--refresh-interval=200ms` and `--refresh-max-duty=1`.
    pub fn args(mut self, args: impl Args) -> Self {
        self.args.extend(args.into_args());
        self
    }

    /// A flag, without its dashes, that applies unless it or its environment variable is given.
    pub fn default_flag(mut self, flag: &'static str, value: &'static str) -> Self {
        self.defaults.insert(flag, value);
        self
    }

    pub fn env(mut self, name: impl AsRef<OsStr>, value: impl AsRef<OsStr>) -> Self {
        self.env.push((name.as_ref().into(), value.as_ref().into()));
        self
    }

    /// Runs the binary under another program, such as `valgrind -q` or `prlimit --nofile=32`.
    pub fn under(mut self, wrapper: impl Args) -> Self {
        self.wrapper = wrapper.into_args();
        self
    }

    /// Starts it, and returns when it listens. The first refresh may not have ended by then.
    #[track_caller]
    pub fn start(self) -> Exporter {
        let name = format!("exporter{}", next_number());
        let daemon = Daemon::new(&name, self.client.sandbox(), self.command(), || true);
        daemon.spawn();
        let url = daemon.wait_for("listen", || {
            // The last line may be half written.
            Exporter::announced_url(daemon.log().rsplit_once('\n')?.0)
        });
        Exporter {
            daemon,
            url,
            _client: self.client,
        }
    }

    /// The page that `--once` prints. Panics if the exporter fails.
    #[track_caller]
    pub fn once(self) -> Page {
        let finished = self.args("--once").run();
        assert!(finished.status.success(), "{finished:?}");
        Page::new(&finished.stdout)
    }

    /// Runs it until it exits by itself: with `--once`, or with bad input.
    #[track_caller]
    pub fn run(self) -> Finished {
        Finished::run(&mut self.command())
    }

    /// The command that [`start`](Self::start) and [`run`](Self::run) use.
    #[track_caller]
    pub fn command(&self) -> Command {
        let mut words = self.wrapper.clone();
        words.push(self.reachable_binary().into());
        let mut command = self.client.command(&words[0]);
        command.args(&words[1..]);
        for (flag, value) in self.defaults.iter().filter(|(flag, _)| !self.sets(flag)) {
            command.arg(format!("--{flag}={value}"));
        }
        command.args(&self.args);
        command.envs(self.env.iter().cloned());
        command
    }

    fn sets(&self, flag: &str) -> bool {
        let variable = format!(
            "SLURM_EXPORTER_{}",
            flag.to_uppercase().replace(['.', '-'], "_")
        );
        let flag = format!("--{flag}");
        self.env.iter().any(|(name, _)| *name == *variable)
            || self
                .args
                .iter()
                .any(|arg| arg.to_string_lossy().split('=').next() == Some(&flag))
    }

    /// Another user may not get into the folder of the build, so it runs a copy.
    fn reachable_binary(&self) -> PathBuf {
        if self.client.uid.is_none() || !getuid().is_root() {
            return self.binary.clone();
        }
        let folder = self
            .client
            .sandbox()
            .folder(format!("bin{}", next_number()), 0o755);
        let copy = folder.join(self.binary.file_name().expect("the binary has a name"));
        // A file that this process wrote could still be open in another thread's forked child,
        // and the kernel refuses to run a file that is open for writing.
        let mut install = self.client.sandbox().command("install");
        Finished::run(install.arg("-m755").args([&self.binary, &copy])).success();
        copy
    }
}

/// A running exporter. It dereferences to its [`Daemon`], which has `pid`, `log`, `stop`
/// (SIGTERM), `exit_status` and the like.
pub struct Exporter {
    daemon: Daemon,
    url: String,
    // Keeps the sandbox, and with it the log.
    _client: Client,
}

impl Exporter {
    /// `binary` is `env!("CARGO_BIN_EXE_slurm-exporter")` in a test. `client` says where and as
    /// whom it runs: `&cluster`, `&cluster.as_user(NOBODY)`, `&cluster.on_host(Host::Other)`.
    pub fn builder(binary: impl AsRef<Path>, client: &Client) -> ExporterBuilder {
        ExporterBuilder {
            binary: std::path::absolute(binary).expect("the binary has no absolute path"),
            client: client.clone(),
            wrapper: Vec::new(),
            defaults: DEFAULT_FLAGS.into(),
            args: Vec::new(),
            env: Vec::new(),
        }
    }

    /// The URL, without a path, on which an exporter's log says that it listens.
    pub fn announced_url(log: &str) -> Option<String> {
        let rest = log.split_once("listening on http")?.1;
        let mut parts = rest.split_whitespace().next()?.split('/');
        let (scheme, address) = (parts.next()?, parts.nth(1)?);
        Some(format!(
            "http{scheme}//{}",
            address.trim_end_matches([',', ';', '.'])
        ))
    }

    /// Such as `http://127.0.0.1:41234`.
    pub fn url(&self) -> &str {
        &self.url
    }

    /// Such as `127.0.0.1:41234`.
    pub fn address(&self) -> &str {
        self.url
            .split_once("://")
            .map_or(&self.url, |(_, address)| address)
    }

    /// Requests a route, such as `/-/ready`, over plain HTTP.
    #[track_caller]
    pub fn get(&self, route: &str) -> Response {
        self.try_get(route).expect("the exporter did not answer")
    }

    pub fn try_get(&self, route: &str) -> Result<Response, String> {
        http::get(&format!("{}{route}", self.url))
    }

    /// The page as it is now.
    #[track_caller]
    pub fn scrape(&self) -> Page {
        let Response { status, body } = self.get("/metrics");
        assert_eq!(status, 200, "/metrics answered: {body}");
        Page::new(&body)
    }

    /// A page from a refresh that began after this call.
    #[track_caller]
    pub fn fresh(&self) -> Page {
        let refreshes = |page: &Page| page.sum("slurm_exporter_refreshes_total", &[]);
        // The next refresh to end may have begun already.
        let wanted = refreshes(&self.scrape()) + 2.0;
        self.wait_for(|page| refreshes(page) >= wanted)
    }

    /// The first page for which `check` gives `true`, `Some` or `Ok`.
    #[track_caller]
    pub fn wait_for<O: Outcome>(&self, mut check: impl FnMut(&Page) -> O) -> Page {
        self.daemon.wait_for("serve the expected page", || {
            let page = self.scrape();
            match check(&page).into_result() {
                Ok(_) => Ok(page),
                Err(detail) => Err((detail, page)),
            }
        })
    }
}

impl Deref for Exporter {
    type Target = Daemon;

    fn deref(&self) -> &Daemon {
        &self.daemon
    }
}

fn next_number() -> u32 {
    static NEXT: AtomicU32 = AtomicU32::new(1);
    NEXT.fetch_add(1, Ordering::Relaxed)
}
