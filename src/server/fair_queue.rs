//! One password check or one page at a time, with addresses taking turns, so that
//! one client's many connections delay another address by one turn only.

use std::collections::VecDeque;
use std::net::IpAddr;
use std::sync::{Condvar, Mutex};
use std::time::{Duration, Instant};

use super::lock;

#[derive(Default)]
pub struct FairQueue {
    /// The first address has the turn. None appears twice.
    queue: Mutex<VecDeque<IpAddr>>,
    moved: Condvar,
}

/// A place in the queue, given up on drop.
pub struct Turn<'a> {
    fair_queue: &'a FairQueue,
    peer: IpAddr,
}

impl FairQueue {
    /// `None` if the turn does not come within `patience`.
    pub fn wait(&self, peer: IpAddr, patience: Duration) -> Option<Turn<'_>> {
        let deadline = Instant::now() + patience;
        let wait_until = |ready: &dyn Fn(&VecDeque<IpAddr>) -> bool| {
            let left = deadline.saturating_duration_since(Instant::now());
            let (queue, wait) = self
                .moved
                .wait_timeout_while(lock(&self.queue), left, |queue| !ready(queue))
                .ok()?;
            (!wait.timed_out()).then_some(queue)
        };
        wait_until(&|queue| !queue.contains(&peer))?.push_back(peer);
        let turn = Turn {
            fair_queue: self,
            peer,
        };
        let is_first = wait_until(&|queue| queue.front() == Some(&peer)).is_some();
        is_first.then_some(turn)
    }
}

impl Drop for Turn<'_> {
    fn drop(&mut self) {
        lock(&self.fair_queue.queue).retain(|&peer| peer != self.peer);
        self.fair_queue.moved.notify_all();
    }
}

#[cfg(test)]
mod tests {
    use std::thread;

    use super::*;

    const LONG: Duration = Duration::from_secs(60);

    fn address(last: u8) -> IpAddr {
        IpAddr::from([127, 0, 0, last])
    }

    #[test]
    fn a_waiter_that_gives_up_leaves_the_queue() {
        let fair_queue = FairQueue::default();
        let first = fair_queue.wait(address(1), LONG).unwrap();
        assert!(fair_queue.wait(address(1), Duration::ZERO).is_none());
        assert!(fair_queue.wait(address(2), Duration::ZERO).is_none());
        assert_eq!(*lock(&fair_queue.queue), [address(1)]);
        drop(first);
        assert!(fair_queue.wait(address(3), Duration::ZERO).is_some());
    }

    #[test]
    fn another_address_goes_before_the_first_ones_other_connections() {
        let (fair_queue, order) = (FairQueue::default(), Mutex::new(Vec::new()));
        let first = fair_queue.wait(address(1), LONG).unwrap();
        thread::scope(|scope| {
            for last in [1, 1, 1, 2] {
                let (fair_queue, order) = (&fair_queue, &order);
                scope.spawn(move || {
                    let _turn = fair_queue.wait(address(last), LONG).unwrap();
                    lock(order).push(last);
                });
            }
            let started = Instant::now();
            while !lock(&fair_queue.queue).contains(&address(2)) && started.elapsed() < LONG {
                thread::yield_now();
            }
            drop(first);
        });
        assert_eq!(*lock(&order), [2, 1, 1, 1]);
    }
}
