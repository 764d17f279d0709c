//! Finding programs, and running them to the end.

use std::env;
use std::ffi::{OsStr, OsString};
use std::fmt;
use std::io::{BufRead, BufReader};
use std::path::PathBuf;
use std::process::{Child, Command, ExitStatus, Stdio};

/// The path of a program in `$SLURM_PREFIX`, `PATH` or an sbin folder.
/// Panics with the command that installs it if there is none.
#[track_caller]
pub fn program(name: &str) -> PathBuf {
    let found = search_path()
        .into_iter()
        .map(|folder| folder.join(name))
        .find(|path| path.is_file());
    match found {
        Some(path) => path,
        None => missing(name, package_of(name)),
    }
}

#[track_caller]
pub(crate) fn missing(what: &str, package: &str) -> ! {
    panic!("{what} is missing. Install it with: sudo apt-get install {package}")
}

pub(crate) fn search_path() -> Vec<PathBuf> {
    let prefix = env::var_os("SLURM_PREFIX").filter(|prefix| !prefix.is_empty());
    let mut folders: Vec<PathBuf> = prefix
        .map(PathBuf::from)
        .iter()
        .flat_map(|prefix| [prefix.join("bin"), prefix.join("sbin")])
        .collect();
    folders.extend(env::split_paths(&env::var_os("PATH").unwrap_or_default()));
    folders.extend(["/usr/local/sbin", "/usr/sbin", "/sbin", "/usr/bin", "/bin"].map(Into::into));
    folders
}

fn package_of(program: &str) -> &str {
    match program {
        "sacct" | "sacctmgr" | "salloc" | "sbatch" | "scancel" | "scontrol" | "sdiag" | "sinfo"
        | "sprio" | "squeue" | "srun" | "sshare" => "slurm-client",
        "munged" => "munge",
        "mariadb" | "mariadbd" | "mariadb-install-db" => "mariadb-server",
        "promtool" => "prometheus",
        "node" => "nodejs",
        "setpriv" | "unshare" | "prlimit" => "util-linux",
        same => same,
    }
}

/// A program's arguments. A string is split at white space. An array, slice or vector is passed
/// as it is, so its items may hold spaces, or any bytes if they are `OsStr`.
pub trait Args {
    fn into_args(self) -> Vec<OsString>;
}

impl Args for &str {
    fn into_args(self) -> Vec<OsString> {
        self.split_whitespace().map(Into::into).collect()
    }
}

impl Args for &String {
    fn into_args(self) -> Vec<OsString> {
        self.as_str().into_args()
    }
}

impl Args for String {
    fn into_args(self) -> Vec<OsString> {
        self.as_str().into_args()
    }
}

impl<S: AsRef<OsStr>> Args for &[S] {
    fn into_args(self) -> Vec<OsString> {
        self.iter().map(Into::into).collect()
    }
}

impl<S: AsRef<OsStr>, const N: usize> Args for [S; N] {
    fn into_args(self) -> Vec<OsString> {
        self.as_slice().into_args()
    }
}

impl<S: AsRef<OsStr>> Args for Vec<S> {
    fn into_args(self) -> Vec<OsString> {
        self.as_slice().into_args()
    }
}

/// How a program ended, and what it wrote. Invalid UTF-8 is replaced.
pub struct Finished {
    pub status: ExitStatus,
    pub stdout: String,
    pub stderr: String,
    command: String,
}

impl Finished {
    /// Runs `command` to its end.
    #[track_caller]
    pub fn run(command: &mut Command) -> Self {
        let output = spawn(command.stdout(Stdio::piped())).wait_with_output();
        let output = output.expect("cannot wait for a program");
        Self {
            status: output.status,
            stdout: String::from_utf8_lossy(&output.stdout).into_owned(),
            stderr: String::from_utf8_lossy(&output.stderr).into_owned(),
            command: command_line(command),
        }
    }

    /// Runs `command` to its end, or kills it once its standard error says `enough`.
    #[track_caller]
    pub(crate) fn run_until(command: &mut Command, enough: impl Fn(&str) -> bool) -> Self {
        let mut child = spawn(command.stdout(Stdio::null()));
        let mut lines = BufReader::new(child.stderr.take().expect("stderr is piped")).split(b'\n');
        let mut stderr = String::new();
        while let Some(Ok(line)) = lines.next() {
            stderr += &String::from_utf8_lossy(&line);
            stderr.push('\n');
            if enough(&stderr) {
                let _ = child.kill();
            }
        }
        let status = child.wait().expect("cannot wait for a program");
        Self {
            status,
            stdout: String::new(),
            stderr,
            command: command_line(command),
        }
    }

    /// `Ok` if the program succeeded.
    pub fn ok(self) -> Result<Self, Self> {
        if self.status.success() {
            Ok(self)
        } else {
            Err(self)
        }
    }

    /// Standard output without its last line ends. Panics if the program failed.
    #[track_caller]
    pub fn success(self) -> String {
        assert!(self.status.success(), "{self:?}");
        self.stdout.trim_end_matches('\n').to_owned()
    }
}

impl fmt::Debug for Finished {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self {
            command,
            status,
            stdout,
            stderr,
        } = self;
        write!(f, "`{command}` ended with {status}\n{stdout}{stderr}")
    }
}

#[track_caller]
fn spawn(command: &mut Command) -> Child {
    match command.stderr(Stdio::piped()).spawn() {
        Ok(child) => child,
        Err(error) => panic!("cannot run {}: {error}", command_line(command)),
    }
}

fn command_line(command: &Command) -> String {
    let words = [command.get_program()]
        .into_iter()
        .chain(command.get_args());
    words
        .map(OsStr::to_string_lossy)
        .collect::<Vec<_>>()
        .join(" ")
}
