//! The interval in force.

use std::time::Duration;

use crate::process::Timing;

/// How a refresh ended, and how much time it took from the controller's host.
#[derive(Clone, Copy)]
pub enum Effort {
    Failed,
    /// It loaded only the jobs that had changed, so it says little until the next whole load.
    Partial(Duration),
    Whole(Duration),
}

pub struct Pace {
    timing: Timing,
    interval: Duration,
    /// The partial refreshes since the last whole one.
    partial: Vec<Duration>,
    /// The mean of the last whole refresh and the partial ones before it.
    last_mean: Option<Duration>,
}

impl Pace {
    pub fn new(timing: Timing) -> Self {
        Self {
            timing,
            interval: timing.interval,
            partial: Vec::new(),
            last_mean: None,
        }
    }

    /// A failure ends the stretch, since an outage must not delay the news of its end. Nor does one
    /// slow refresh stretch the interval; two in a row do.
    /// It stops short of `min_job_age`, after which Slurm forgets a job; 0 is never.
    pub fn interval_after(&mut self, effort: Effort, min_job_age: i64) -> Duration {
        let mean = match effort {
            Effort::Partial(took) => {
                self.partial.push(took);
                return self.interval;
            }
            Effort::Whole(took) => {
                let total = took + self.partial.iter().sum::<Duration>();
                Some(total / (self.partial.len() as u32 + 1))
            }
            Effort::Failed => None,
        };
        self.partial.clear();
        let Timing {
            interval, max_duty, ..
        } = self.timing;
        let sustained = std::mem::replace(&mut self.last_mean, mean).min(mean);
        let longest = match min_job_age {
            0 => Duration::MAX,
            age => Duration::from_secs(age as u64) * 4 / 5,
        };
        self.interval = match sustained {
            Some(took) if !interval.is_zero() => interval.max(took.div_f64(max_duty).min(longest)),
            _ => interval,
        };
        self.interval
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn intervals<const N: usize>(efforts: [Effort; N]) -> [u64; N] {
        let mut pace = Pace::new(Timing {
            interval: Duration::from_secs(15),
            timeout: Duration::from_secs(30),
            stuck_timeout: Duration::from_secs(300),
            max_duty: 0.125,
        });
        efforts.map(|effort| pace.interval_after(effort, 300).as_secs())
    }

    fn whole(seconds: u64) -> Effort {
        Effort::Whole(Duration::from_secs(seconds))
    }

    #[test]
    fn only_sustained_slowness_stretches_the_interval() {
        let [quick, slow] = [whole(1), whole(5)];
        let efforts = [
            quick,
            whole(9),
            quick,
            whole(4),
            slow,
            Effort::Failed,
            slow,
            slow,
            quick,
        ];
        assert_eq!(intervals(efforts), [15, 15, 15, 15, 32, 15, 15, 40, 15]);
    }

    #[test]
    fn the_interval_is_not_stretched_until_slurm_forgets_jobs() {
        assert_eq!(intervals([whole(50), whole(50)]), [15, 240]);
    }

    #[test]
    fn partial_loads_share_the_cost_of_a_whole_one() {
        let partial = Effort::Partial(Duration::from_secs(1));
        let efforts = [
            whole(9),
            partial,
            whole(9),
            partial,
            partial,
            partial,
            whole(9),
        ];
        assert_eq!(intervals(efforts), [15, 15, 40, 40, 40, 40, 24]);
    }
}
