//! How often Slurm is read, and how long that may take.

use std::time::Duration;

use super::rate_limit;

#[derive(Clone, Copy, Debug)]
pub struct Timing {
    /// Zero reads Slurm when we are scraped.
    pub interval: Duration,
    pub timeout: Duration,
    pub stuck_timeout: Duration,
    pub max_duty: f64,
}

impl Timing {
    pub fn overdue_cause(&self) -> String {
        let timeout = humantime::format_duration(self.timeout);
        if rate_limit::applies() {
            return format!(
                "the refresh did not finish within {timeout}. The controller has a rate limit for \
                 this user (rl_enable), which is the likely cause. {}. If that does \
                 not help, slurmctld or munged is stuck",
                rate_limit::ADVICE
            );
        }
        format!(
            "the refresh did not finish within {timeout}. slurmctld or munged is frozen or \
             overloaded; if the cluster is merely large, raise --refresh-timeout"
        )
    }
}
