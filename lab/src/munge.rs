//! A private munged.

use std::fs::File;
use std::io::Read;
use std::os::unix::net::UnixStream;
use std::process::Command;

use crate::daemon::Daemon;
use crate::site::Site;

const KEY_FILE: &str = "munge.key";

pub(crate) fn write_key(site: &Site) {
    let mut key = [0; 128];
    File::open("/dev/urandom")
        .and_then(|mut random| random.read_exact(&mut key))
        .expect("cannot read /dev/urandom");
    site.sandbox.write_with_mode(KEY_FILE, key, 0o600);
}

/// Starts `command`, a munged, with its socket in `folder`.
pub(crate) fn start(site: &Site, folder: &str, mut command: Command) -> Daemon {
    let dir = site.sandbox.folder(folder, 0o755);
    let socket = dir.join("socket");
    command.args([
        "--foreground",
        "--force",
        "--origin=127.0.0.1",
        "--group-update-time=-1",
    ]);
    command.arg("--key-file").arg(site.path(KEY_FILE));
    command.arg("--socket").arg(&socket);
    command.arg("--pid-file").arg(dir.join("pid"));
    command.arg("--seed-file").arg(dir.join("seed"));
    let munged = Daemon::new(folder, &site.sandbox, command, move || {
        UnixStream::connect(&socket).is_ok()
    });
    munged.start();
    munged
}
