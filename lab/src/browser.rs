//! Headless Chromium.

use std::path::{Path, PathBuf};

use nix::unistd::getuid;

use crate::program::{Args, Finished, missing, search_path};
use crate::sandbox::Sandbox;

const PROGRAMS: [&str; 3] = ["chromium", "chromium-browser", "google-chrome"];

/// It talks to nothing but the page.
const FLAGS: &str = "--headless --disable-gpu --disable-quic --no-first-run --hide-scrollbars \
    --disable-background-networking --disable-component-update --disable-sync --no-proxy-server \
    --dump-dom";

#[must_use]
pub struct Browser {
    flags: Vec<String>,
}

impl Browser {
    pub fn desktop() -> Self {
        Self {
            flags: vec!["--window-size=1200,1080".to_owned()],
        }
    }

    /// As narrow as headless Chromium goes.
    pub fn phone() -> Self {
        Self {
            flags: vec!["--window-size=500,2000".to_owned()],
        }
    }

    pub fn dark(mut self) -> Self {
        self.flags
            .push("--blink-settings=preferredColorScheme=0".to_owned());
        self
    }

    pub fn screenshot(mut self, path: impl AsRef<Path>) -> Self {
        self.flags
            .push(format!("--screenshot={}", path.as_ref().display()));
        self
    }

    /// The document as the browser holds it once the page has loaded.
    #[track_caller]
    pub fn load(self, url: &str) -> String {
        let sandbox = Sandbox::new();
        let mut command = sandbox.command(find());
        command.args(FLAGS.into_args()).args(self.flags);
        command.arg("--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1");
        command.arg(format!(
            "--user-data-dir={}",
            sandbox.folder("profile", 0o700).display()
        ));
        if getuid().is_root() {
            command.arg("--no-sandbox");
        }
        Finished::run(
            command
                .env("HOME", sandbox.dir())
                .env("TMPDIR", sandbox.dir())
                .arg(url),
        )
        .success()
    }
}

fn find() -> PathBuf {
    let folders = search_path();
    let mut paths = PROGRAMS
        .iter()
        .flat_map(|name| folders.iter().map(move |folder| folder.join(name)));
    paths
        .find(|path| path.is_file())
        .unwrap_or_else(|| missing("chromium", "chromium"))
}
