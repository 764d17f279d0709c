//! Which Slurm is installed.

use std::fmt;
use std::sync::OnceLock;

use crate::program::{Finished, program};
use crate::sandbox::Sandbox;

/// A Slurm release, ordered by age: `Release::installed() >= Release(24, 11)`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Release(pub u32, pub u32);

impl Release {
    /// The release of the slurmctld that the lab starts.
    pub fn installed() -> Self {
        static INSTALLED: OnceLock<Release> = OnceLock::new();
        *INSTALLED.get_or_init(|| {
            // Some releases look for a configuration before they look at their arguments.
            let sandbox = Sandbox::new();
            let conf = sandbox.write("slurm.conf", "ClusterName=lab\nSlurmctldHost=localhost\n");
            let mut command = sandbox.command(program("slurmctld"));
            let text = Finished::run(command.arg("-V").env("SLURM_CONF", conf)).success();
            Self::parse(&text).unwrap_or_else(|| panic!("slurmctld -V names no release: {text}"))
        })
    }

    fn parse(text: &str) -> Option<Self> {
        let mut numbers = text.split_whitespace().nth(1)?.split('.');
        Some(Self(
            numbers.next()?.parse().ok()?,
            numbers.next()?.parse().ok()?,
        ))
    }
}

impl fmt::Display for Release {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}.{:02}", self.0, self.1)
    }
}
