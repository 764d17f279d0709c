//! A wall clock of the cluster's own, which a test can step.

use std::fs;
use std::path::PathBuf;
use std::process::Command;

use crate::program::missing;
use crate::sandbox::Sandbox;

const LIBRARY: &str = "faketime/libfaketimeMT.so.1";

pub(crate) struct Clock {
    pub preload: PathBuf,
    offset_file: PathBuf,
}

impl Clock {
    pub fn new(sandbox: &Sandbox) -> Self {
        let multiarch = fs::read_dir("/usr/lib").into_iter().flatten().flatten();
        let mut folders = multiarch
            .map(|entry| entry.path())
            .chain(["/usr/lib64".into()]);
        let library =
            folders.find_map(|folder| Some(folder.join(LIBRARY)).filter(|path| path.exists()));
        Self {
            preload: library.unwrap_or_else(|| missing(LIBRARY, "libfaketime")),
            offset_file: sandbox.write("clock", "+0"),
        }
    }

    pub fn set_offset(&self, seconds: i64) {
        // Renamed into place, so that no program reads half of it.
        let draft = self.offset_file.with_extension("new");
        fs::write(&draft, format!("{seconds:+}"))
            .and_then(|()| fs::rename(&draft, &self.offset_file))
            .expect("cannot set the clock");
    }

    /// `command` must also preload [`Self::preload`].
    pub fn apply_to(&self, command: &mut Command) {
        command
            .env("FAKETIME_TIMESTAMP_FILE", &self.offset_file)
            .env("FAKETIME_NO_CACHE", "1")
            .env("FAKETIME_DONT_FAKE_MONOTONIC", "1")
            .env("FAKETIME_FORCE_MONOTONIC_FIX", "0")
            .env("FAKETIME_DISABLE_SHM", "1")
            .env("NO_FAKE_STAT", "1");
    }
}
