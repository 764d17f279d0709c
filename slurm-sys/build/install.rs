//! Where Slurm's headers and library are.

use std::env;
use std::path::{Path, PathBuf};

const ADVICE: &str = "Install `libslurm-dev` (Debian, Ubuntu), `slurm-smd-dev` (SchedMD's DEBs) or \
    `slurm-devel` (RPM). For a Slurm under its own prefix set SLURM_PREFIX, or \
    SLURM_INCLUDE_DIR and SLURM_LIB_DIR.";

pub struct Install {
    /// Holds `slurm/slurm.h`.
    pub include_dir: PathBuf,
    /// Holds `libslurm.so`.
    pub lib_dir: PathBuf,
}

impl Install {
    pub fn find() -> Result<Self, String> {
        let prefixes = match path_from_env("SLURM_PREFIX")? {
            Some(prefix) => vec![prefix],
            None => vec!["/usr".into(), "/usr/local".into()],
        };
        let include_dirs = match path_from_env("SLURM_INCLUDE_DIR")? {
            Some(dir) => vec![dir],
            None => prefixes.iter().map(|dir| dir.join("include")).collect(),
        };
        let lib_dirs = match path_from_env("SLURM_LIB_DIR")? {
            Some(dir) => vec![dir],
            None => prefixes.iter().flat_map(|dir| lib_dirs(dir)).collect(),
        };
        let install = Self {
            include_dir: first_with("slurm/slurm.h", &include_dirs)?,
            lib_dir: first_with("libslurm.so", &lib_dirs)?,
        };
        // Packaged files keep the time of their own build, so after an upgrade they can look older
        // than our last one. The folder's time does change.
        for path in [
            install.include_dir.join("slurm"),
            install.lib_dir.join("libslurm.so"),
        ] {
            println!("cargo::rerun-if-changed={}", path.display());
        }
        Ok(install)
    }

    /// The library's ABI number: 38 for `libslurm.so.38.0.0`.
    pub fn soname(&self) -> Result<u32, String> {
        let link = self.lib_dir.join("libslurm.so");
        let file = link
            .canonicalize()
            .map_err(|error| format!("cannot follow {}: {error}", link.display()))?;
        file.file_name()
            .and_then(|name| {
                name.to_str()?
                    .strip_prefix("libslurm.so.")?
                    .split('.')
                    .next()
            })
            .and_then(|number| number.parse().ok())
            .ok_or_else(|| {
                format!(
                    "{} should be a link to libslurm.so.N, so that its release is known",
                    link.display()
                )
            })
    }

    /// Whether the dynamic loader finds the library without an rpath.
    pub fn is_system_library(&self) -> bool {
        ["/", "/usr"]
            .iter()
            .any(|prefix| lib_dirs(Path::new(prefix)).contains(&self.lib_dir))
    }
}

fn path_from_env(variable: &str) -> Result<Option<PathBuf>, String> {
    println!("cargo::rerun-if-env-changed={variable}");
    let value = env::var_os(variable).filter(|value| !value.is_empty());
    match value.map(PathBuf::from) {
        // Cargo runs us in another folder than the user's.
        Some(path) if path.is_relative() => Err(format!(
            "{variable} must be an absolute path, not {}",
            path.display()
        )),
        path => Ok(path),
    }
}

fn lib_dirs(prefix: &Path) -> Vec<PathBuf> {
    let arch = env::var("CARGO_CFG_TARGET_ARCH").unwrap_or_default();
    let arch = if arch == "powerpc64" {
        "powerpc64le"
    } else {
        &arch
    };
    [&format!("lib/{arch}-linux-gnu"), "lib64", "lib"]
        .map(|dir| prefix.join(dir))
        .into()
}

fn first_with(file: &str, dirs: &[PathBuf]) -> Result<PathBuf, String> {
    let dir = dirs.iter().find(|dir| dir.join(file).exists());
    dir.cloned()
        .ok_or_else(|| format!("{file} is not in {dirs:?}. {ADVICE}"))
}
