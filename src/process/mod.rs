//! The process itself: its deadlines, log, signals, restarts, memory and user names.

pub mod heap;
pub mod log;
mod lookup;
pub mod rate_limit;
pub mod supervisor;
mod timing;
pub mod upgrade;
pub mod users;

use std::time::Duration;
use std::{io, thread};

use nix::time::ClockId;
pub use timing::Timing;

/// Exits without running libslurm's destructors, which would race with a call in progress.
pub fn exit_now(status: i32) -> ! {
    log::flush();
    signal_hook::low_level::exit(status)
}

/// The CPU time that the calling thread has used.
pub fn thread_cpu_time() -> Duration {
    let time = ClockId::CLOCK_THREAD_CPUTIME_ID.now();
    time.map_or(Duration::ZERO, Duration::from)
}

fn spawn(name: &str, work: impl FnOnce() + Send + 'static) -> io::Result<()> {
    thread::Builder::new()
        .name(name.to_owned())
        .spawn(work)
        .map(drop)
}
