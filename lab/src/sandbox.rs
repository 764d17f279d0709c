//! A temporary folder and the processes that belong to it.

use std::env;
use std::ffi::OsStr;
use std::fs;
use std::io::{BufRead, BufReader, Write};
use std::os::unix::fs::PermissionsExt;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};

use nix::sys::statvfs::{FsFlags, statvfs};

use crate::program::search_path;

/// A temporary folder, removed together with every process that [`Sandbox::command`] started and
/// their offspring. A watcher process does that, so it also happens when the owner is killed.
pub struct Sandbox {
    dir: PathBuf,
    watcher: Child,
}

impl Sandbox {
    pub fn new() -> Self {
        let mut watcher = Command::new("/bin/sh")
            .args(["-c", include_str!("watcher.sh"), "slurm-lab-watcher"])
            .arg(parent_folder())
            .current_dir("/")
            .process_group(0)
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::null())
            .spawn()
            .expect("cannot start /bin/sh");
        let announcement = BufReader::new(watcher.stdout.take().expect("stdout is piped"));
        let Some(Ok(dir)) = announcement.lines().next() else {
            let status = watcher.wait();
            panic!("cannot make a folder in {:?}: {status:?}", parent_folder());
        };
        Self {
            dir: dir.into(),
            watcher,
        }
    }

    /// The folder. Every user can read it.
    pub fn dir(&self) -> &Path {
        &self.dir
    }

    /// Makes a folder inside the sandbox, with these permissions whatever the umask.
    pub fn folder(&self, name: impl AsRef<Path>, mode: u32) -> PathBuf {
        let path = self.dir.join(name);
        fs::create_dir_all(&path).unwrap_or_else(|error| panic!("cannot make {path:?}: {error}"));
        set_mode(&path, mode);
        path
    }

    /// Writes or replaces a file that every user can read, and returns its path.
    pub fn write(&self, name: impl AsRef<Path>, content: impl AsRef<[u8]>) -> PathBuf {
        self.write_with_mode(name, content, 0o644)
    }

    pub(crate) fn write_with_mode(
        &self,
        name: impl AsRef<Path>,
        content: impl AsRef<[u8]>,
        mode: u32,
    ) -> PathBuf {
        let path = self.dir.join(name);
        // Renamed into place, so that a running program never reads half a file.
        let draft = path.with_extension(format!("{:x}", fastrand::u64(..)));
        let fail = |error| panic!("cannot write {path:?}: {error}");
        fs::write(&draft, content).unwrap_or_else(fail);
        set_mode(&draft, mode);
        fs::rename(&draft, &path).unwrap_or_else(fail);
        path
    }

    /// A command whose process dies with the sandbox. It starts in the sandbox's folder, with an
    /// environment that holds none of the caller's Slurm settings.
    pub fn command(&self, program: impl AsRef<OsStr>) -> Command {
        let mut command = Command::new(program);
        command.env_clear();
        for name in ["LD_LIBRARY_PATH", "LLVM_PROFILE_FILE", "RUST_BACKTRACE"] {
            command.envs(env::var_os(name).map(|value| (name, value)));
        }
        command
            .env("PATH", env::join_paths(search_path()).unwrap_or_default())
            .env("HOME", &self.dir)
            .env("SLURM_LAB_SANDBOX", &self.dir)
            .current_dir(&self.dir)
            .stdin(Stdio::null())
            // Ctrl-C is for the owner, which decides when its processes end.
            .process_group(0);
        command
    }
}

impl Default for Sandbox {
    fn default() -> Self {
        Self::new()
    }
}

impl Drop for Sandbox {
    fn drop(&mut self) {
        if let Some(mut pipe) = self.watcher.stdin.take() {
            let _ = pipe.write_all(b"\n");
        }
        let _ = self.watcher.wait();
    }
}

fn set_mode(path: &Path, mode: u32) {
    fs::set_permissions(path, fs::Permissions::from_mode(mode))
        .unwrap_or_else(|error| panic!("cannot set the mode of {path:?}: {error}"));
}

/// Memory if it has room and may hold programs, because Slurm and MariaDB sync often.
/// Never `$TMPDIR`: other users must get in, and socket paths must be short.
fn parent_folder() -> &'static str {
    let usable = statvfs("/dev/shm").is_ok_and(|shm| {
        !shm.flags()
            .intersects(FsFlags::ST_NOEXEC | FsFlags::ST_RDONLY)
            && u128::from(shm.blocks_available()) * u128::from(shm.fragment_size()) > 2 << 30
    });
    if usable { "/dev/shm" } else { "/tmp" }
}
