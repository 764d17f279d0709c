//! Logs about clients, at a rate that no client can raise.

use std::collections::HashMap;
use std::fmt::Display;
use std::sync::{Mutex, PoisonError};
use std::time::{Duration, Instant};

const QUIET_TIME: Duration = Duration::from_secs(60);

/// Each topic has its own allowance, so that a flood of one hides no other.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Topic {
    Resources,
    Capacity,
    Request,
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
        let mut topics = self.0.lock().unwrap_or_else(PoisonError::into_inner);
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
