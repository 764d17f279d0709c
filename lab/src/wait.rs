//! Polling for a condition.

use std::fmt::Debug;
use std::thread::sleep;
use std::time::{Duration, Instant};

/// Long enough for a loaded machine. Only a failing test waits this long.
pub(crate) fn patience() -> Duration {
    let chosen = std::env::var("SLURM_LAB_PATIENCE").ok();
    Duration::from_secs(chosen.map_or(90, |seconds| {
        seconds
            .parse()
            .expect("SLURM_LAB_PATIENCE is a number of seconds")
    }))
}

/// What a polled check returns: `true`, `Some(value)` or `Ok(value)` ends the wait.
pub trait Outcome {
    type Value;
    /// The value, or what to report if the check never succeeds.
    fn into_result(self) -> Result<Self::Value, String>;
}

impl Outcome for bool {
    type Value = ();
    fn into_result(self) -> Result<(), String> {
        self.then_some(()).into_result()
    }
}

impl<T> Outcome for Option<T> {
    type Value = T;
    fn into_result(self) -> Result<T, String> {
        self.ok_or_else(String::new)
    }
}

impl<T, E: Debug> Outcome for Result<T, E> {
    type Value = T;
    fn into_result(self) -> Result<T, String> {
        self.map_err(|error| format!("; last seen: {error:?}"))
    }
}

/// Polls `check` until it succeeds, and returns its value. Panics after 90 seconds, or
/// as many as `SLURM_LAB_PATIENCE` says.
#[track_caller]
pub fn eventually<O: Outcome>(what: &str, check: impl FnMut() -> O) -> O::Value {
    eventually_within(patience(), what, check)
}

/// [`eventually`] with another deadline.
#[track_caller]
pub fn eventually_within<O: Outcome>(
    limit: Duration,
    what: &str,
    mut check: impl FnMut() -> O,
) -> O::Value {
    let start = Instant::now();
    loop {
        match check().into_result() {
            Ok(value) => return value,
            Err(detail) => assert!(
                start.elapsed() < limit,
                "waited {limit:?} in vain for: {what}{detail}"
            ),
        }
        // Checks often fork a tool, so a long wait polls less often.
        sleep((start.elapsed() / 5).clamp(Duration::from_millis(10), Duration::from_millis(250)));
    }
}
