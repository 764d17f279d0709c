//! Whether the controller rations our requests, for which libslurm then waits in silence. The
//! threads that report a late refresh need to know, while the one that could tell them is blocked.

use std::sync::atomic::{AtomicBool, Ordering};

use nix::unistd::geteuid;

pub const ADVICE: &str = "Run the exporter as SlurmUser, who is exempt, or raise \
    --refresh-interval, or rl_refill_rate in SlurmctldParameters";

static APPLIES: AtomicBool = AtomicBool::new(false);

pub fn note(is_enabled: bool, slurm_user: u32) {
    let is_exempt = [0, slurm_user].contains(&geteuid().as_raw());
    APPLIES.store(is_enabled && !is_exempt, Ordering::Relaxed);
}

pub fn applies() -> bool {
    APPLIES.load(Ordering::Relaxed)
}
