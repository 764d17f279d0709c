//! Logs about clients, at a rate that no client can raise.

use std::collections::HashMap;
use std::fmt::Display;
use std::sync::Mutex;
use std::time::{Duration, Instant};

use super::lock;

const QUIET_TIME: Duration = Duration::from_secs(60);

/// Each topic has its own allowance, so that a flood of one hides no other.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Topic {
    Resources,
    Capacity,
    Tls,
    Request,
    Credentials,
    Response,
}

#[derive(Default)]
pub struct Complaints(Mutex<HashMap<Topic, Quiet>>);

struct Quiet {
    until: Instant,
    left_out: u64,
}

impl Complaints {
    pub fn log(&self, topic: Topic, message: impl Display) {
        match self.take_turn(topic, Instant::now()) {
            Some(0) => log::warn!("{message}"),
            Some(left_out) => log::warn!("{message} ({left_out} more like this were not logged)"),
            None => {}
        }
    }

    /// If a line may be logged, how many were left out since the last one.
    fn take_turn(&self, topic: Topic, now: Instant) -> Option<u64> {
        let mut topics = lock(&self.0);
        let quiet = topics.entry(topic).or_insert(Quiet {
            until: now,
            left_out: 0,
        });
        if now < quiet.until {
            quiet.left_out += 1;
            return None;
        }
        quiet.until = now + QUIET_TIME;
        Some(std::mem::take(&mut quiet.left_out))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_topic_gets_one_line_a_minute_that_counts_the_rest() {
        let (complaints, start) = (Complaints::default(), Instant::now());
        let at = |topic, seconds| complaints.take_turn(topic, start + Duration::from_secs(seconds));
        assert_eq!(at(Topic::Request, 0), Some(0));
        assert_eq!(at(Topic::Request, 0), None);
        assert_eq!(at(Topic::Credentials, 1), Some(0));
        assert_eq!(at(Topic::Request, 59), None);
        assert_eq!(at(Topic::Request, 60), Some(2));
        assert_eq!(at(Topic::Request, 500), Some(0));
    }
}
