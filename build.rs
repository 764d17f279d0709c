//! Turns the Slurm release that `slurm-sys` found into `cfg`s and an rpath.

use std::env;

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    let release: u32 = env::var("DEP_SLURM_RELEASE")
        .ok()
        .and_then(|release| release.parse().ok())
        .expect("slurm-sys names the release");

    // `#[cfg(slurm_since = "24.05")]` holds on that release and all later ones.
    println!("cargo::rustc-check-cfg=cfg(slurm_since, values(any()))");
    for year in 23..=release / 100 {
        for month in (1..=12).filter(|month| year * 100 + month <= release) {
            println!("cargo::rustc-cfg=slurm_since=\"{year}.{month:02}\"");
        }
    }

    println!("cargo::rerun-if-env-changed=UNIVERSAL_PACKAGE");
    if env::var_os("UNIVERSAL_PACKAGE").is_some() {
        // This libslurm may need a newer glibc than we do. The launcher finds the one to load.
        println!("cargo::rustc-link-arg=-Wl,--allow-shlib-undefined");
    } else if let Ok(dir) = env::var("DEP_SLURM_RPATH") {
        println!("cargo::rustc-link-arg=-Wl,-rpath,{dir}");
    }
    if let Ok(warning) = env::var("DEP_SLURM_WARNING") {
        println!("cargo::warning={warning}");
    }
}
