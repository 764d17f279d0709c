//! The other exporters' spellings of flags, so that their unit files keep working.

use std::ffi::OsString;

pub const LISTEN_FLAGS: [&str; 2] = ["listen-address", "metrics-bind-address"];

/// They turn on families that a profile always has.
const NEEDLESS_SWITCHES: [&str; 4] = [
    "gpus-acct",
    "slurm.collect-diags",
    "slurm.collect-licenses",
    "slurm.collect-limits",
];

/// Go programs take long flags with one dash or two.
pub fn translate(args: impl Iterator<Item = OsString>) -> impl Iterator<Item = OsString> {
    args.filter_map(|arg| {
        let Some(flag) = arg.to_str().and_then(|arg| arg.strip_prefix('-')) else {
            return Some(arg);
        };
        let flag = flag.strip_prefix('-').unwrap_or(flag);
        match flag.split('=').next().unwrap_or(flag) {
            name if NEEDLESS_SWITCHES.contains(&name) => None,
            name if LISTEN_FLAGS.contains(&name)
                || ["web.listen-address", "compat"].contains(&name) =>
            {
                Some(format!("--{flag}").into())
            }
            _ => Some(arg),
        }
    })
}
