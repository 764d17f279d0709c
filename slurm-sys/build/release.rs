//! Which Slurm release the headers belong to, and whether we can build for it.

use std::path::Path;
use std::{fmt, fs};

use crate::install::Install;

/// Each release that has been checked, oldest first, with the soname of its libslurm.
const RELEASES: [(u32, u32); 8] = [
    (2205, 38),
    (2302, 39),
    (2311, 40),
    (2405, 41),
    (2411, 42),
    (2505, 43),
    (2511, 44),
    (2605, 45),
];

#[derive(Clone, Copy)]
pub struct Version {
    year: u32,
    month: u32,
    patch: u32,
}

impl Version {
    pub fn of_headers(include_dir: &Path) -> Result<Self, String> {
        // Releases before 21.08 define the number in slurm.h itself.
        let number = ["slurm/slurm_version.h", "slurm/slurm.h"]
            .iter()
            .filter_map(|header| fs::read_to_string(include_dir.join(header)).ok())
            .find_map(|text| text.lines().find_map(version_number))
            .ok_or_else(|| format!("no SLURM_VERSION_NUMBER in {}/slurm", include_dir.display()))?;
        Ok(Self {
            year: number >> 16,
            month: (number >> 8) & 0xff,
            patch: number & 0xff,
        })
    }

    /// 2205 for 22.05.8.
    pub fn release(self) -> u32 {
        self.year * 100 + self.month
    }

    /// Refuses what cannot work, and returns a warning for what has not been tried.
    pub fn check(self, soname: u32, install: &Install) -> Result<Option<String>, String> {
        let (oldest, _) = RELEASES[0];
        let (newest, newest_soname) = RELEASES[RELEASES.len() - 1];
        if self.release() < oldest {
            return Err(format!(
                "Slurm {self} is too old: the oldest supported release is {}",
                name(oldest)
            ));
        }
        let known = RELEASES
            .iter()
            .find(|(release, _)| *release == self.release());
        if !known.map_or(soname > newest_soname, |(_, expected)| soname == *expected) {
            return Err(format!(
                "the headers in {} are from Slurm {self}, but {}/libslurm.so.{soname} is from \
                 another release. Mixing them would corrupt memory. Point SLURM_PREFIX, or \
                 SLURM_INCLUDE_DIR and SLURM_LIB_DIR, at one installation.",
                install.include_dir.display(),
                install.lib_dir.display(),
            ));
        }
        Ok(known.is_none().then(|| {
            format!(
                "Slurm {self} is newer than {}, the last release that was checked. Run the test \
                 suite before you trust its numbers; see docs/install.md.",
                name(newest)
            )
        }))
    }
}

impl fmt::Display for Version {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}.{}", name(self.release()), self.patch)
    }
}

fn name(release: u32) -> String {
    format!("{}.{:02}", release / 100, release % 100)
}

fn version_number(line: &str) -> Option<u32> {
    let value = line.strip_prefix("#define SLURM_VERSION_NUMBER")?;
    u32::from_str_radix(value.trim().strip_prefix("0x")?, 16).ok()
}
