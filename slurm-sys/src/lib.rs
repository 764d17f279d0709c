//! Raw bindings to the installed libslurm, generated at build time from `wrapper.h`.
//!
//! Set `SLURM_PREFIX`, or `SLURM_INCLUDE_DIR` and `SLURM_LIB_DIR`, to build against a Slurm
//! outside the system's folders. A dependant's build script gets `DEP_SLURM_VERSION` (`22.05.8`),
//! `DEP_SLURM_RELEASE` (`2205`) and, where they apply, `DEP_SLURM_RPATH` and `DEP_SLURM_WARNING`.

#[allow(
    unsafe_code,
    nonstandard_style,
    // Rust before 1.89 warns of `long double` fields, which only the shim reads.
    improper_ctypes,
    clippy::all,
    clippy::undocumented_unsafe_blocks
)]
mod bindings {
    include!(concat!(env!("OUT_DIR"), "/bindings.rs"));
}

pub use bindings::*;

/// The Slurm version of the headers, such as `22.05.8`.
pub const VERSION: &str = env!("SLURM_SYS_VERSION");

/// The ABI number of the library that goes with those headers, such as `38`.
pub const SONAME: &str = env!("SLURM_SYS_SONAME");
