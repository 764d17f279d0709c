//! Where the Slurm thread leaves each page, and the server finds it.
//!
//! A call into libslurm can hang for ever, so it is the reader who decides that a page is too old.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError};
use std::thread;
use std::time::{Duration, Instant};

use super::{Clearance, HOW_TO_GET_PRIVATE_DATA, Page};
use crate::exposition::Parts;
use crate::model::privacy::PrivateData;

use crate::process::Timing;

/// How long a request waits for a refresh while the page that we have says that Slurm is down.
const PATIENCE: Duration = Duration::from_secs(2);

pub struct Publisher {
    state: Mutex<State>,
    changed: Condvar,
    timing: Timing,
    /// For each clearance, whether the whole page has been asked for compressed since it was published.
    wants_gzip: [AtomicBool; 2],
    /// What the log last said was withheld.
    announced: Mutex<PrivateData>,
}

struct State {
    page: Arc<Page>,
    /// When the next refresh is or was to begin. Without an interval, a request sets it.
    due: Option<Instant>,
    began: Option<Instant>,
}

impl Publisher {
    pub fn new(page: Page, timing: Timing) -> Self {
        let state = State {
            page: Arc::new(page),
            due: Some(Instant::now()),
            began: None,
        };
        Self {
            state: Mutex::new(state),
            changed: Condvar::new(),
            timing,
            wants_gzip: Default::default(),
            announced: Mutex::default(),
        }
    }

    /// Returns when it is time to read Slurm.
    pub fn begin_refresh(&self) {
        let waited = self
            .changed
            .wait_while(self.lock(), |state| state.due.is_none());
        let due = waited.unwrap_or_else(PoisonError::into_inner).due;
        thread::sleep(due.map_or(Duration::ZERO, |due| {
            due.saturating_duration_since(Instant::now())
        }));
        self.lock().began = Some(Instant::now());
    }

    pub fn refresh_began(&self) -> Option<Instant> {
        self.lock().began
    }

    /// Keeps the page, whose controller still answers, until `next`.
    pub fn postpone(&self, next: Instant) {
        let mut state = self.lock();
        (state.due, state.began) = (Some(next), None);
    }

    pub fn publish(&self, mut page: Page, next: Instant) {
        let earlier = Arc::clone(&self.lock().page.recollection);
        page.recollection = Arc::new(earlier.followed_by(&page.view()));
        for clearance in [Clearance::Public, Clearance::Everything] {
            if self.wants_gzip[clearance as usize].swap(false, Ordering::Relaxed) {
                page.compress(clearance);
            }
        }
        let state = State {
            page: Arc::new(page),
            due: Some(next).filter(|_| !self.reads_on_demand()),
            began: None,
        };
        let replaced = std::mem::replace(&mut *self.lock(), state);
        self.changed.notify_all();
        // Freeing a page takes a while, so it happens outside the lock.
        drop(replaced);
    }

    fn reads_on_demand(&self) -> bool {
        self.timing.interval.is_zero()
    }

    fn lock(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// The newest page, or what is left of it if it is too old. It never starts a refresh.
    pub fn current(&self) -> Arc<Page> {
        let state = self.lock();
        match state.page.status.refreshes {
            0 => self.await_refresh(state),
            _ => self.unless_overdue(&state),
        }
    }

    /// The text for a scrape. Without an interval, that is what starts a refresh.
    pub fn metrics(
        &self,
        collectors: &[String],
        clearance: Clearance,
        gzip: bool,
    ) -> Result<Parts, String> {
        let parts = self
            .for_scrape(clearance)
            .metrics(collectors, clearance, gzip);
        self.wants_gzip[clearance as usize]
            .fetch_or(gzip && collectors.is_empty(), Ordering::Relaxed);
        parts
    }

    /// The same for `/metrics/ROUTE`. `None` if no collector is served there.
    pub fn metrics_at(
        &self,
        route: &str,
        clearance: Clearance,
        gzip: bool,
    ) -> Option<Result<Parts, String>> {
        let place = self.lock().page.place_of(route)?;
        Some(
            self.for_scrape(clearance)
                .metrics_of(place, clearance, gzip),
        )
    }

    fn for_scrape(&self, clearance: Clearance) -> Arc<Page> {
        let page = match self.reads_on_demand() {
            true => self.await_refresh(self.lock()),
            false => self.current(),
        };
        self.announce(&page, clearance);
        page
    }

    /// Tells the log, once, that readers go without something.
    pub fn announce(&self, page: &Page, clearance: Clearance) {
        let mut withheld = page.withheld(clearance);
        // That slurmdbd has not answered yet is no news.
        if page.status.privacy.slurmdbd.is_none() {
            withheld &= page.hidden(clearance).live;
        }
        let mut announced = self
            .announced
            .lock()
            .unwrap_or_else(PoisonError::into_inner);
        if !announced.contains(withheld) {
            *announced |= withheld;
            log::warn!(
                "private data ({}) is withheld from readers without credentials. {HOW_TO_GET_PRIVATE_DATA}",
                withheld.names()
            );
        }
    }

    fn await_refresh(&self, mut state: MutexGuard<'_, State>) -> Arc<Page> {
        let refreshes = state.page.status.refreshes;
        let unchanged = |state: &mut State| state.page.status.refreshes == refreshes;
        let due = *state.due.get_or_insert_with(Instant::now);
        self.changed.notify_all();
        let patience = match state.page.status.up {
            true => self.timing.timeout,
            false => PATIENCE.min(self.timing.timeout),
        };
        let deadline = state.began.unwrap_or(due) + patience;
        let left = deadline.saturating_duration_since(Instant::now());
        let waited = self.changed.wait_timeout_while(state, left, unchanged);
        let mut state = waited.unwrap_or_else(PoisonError::into_inner).0;
        if unchanged(&mut state) && state.page.status.up {
            return state.page.overdue(self.timing);
        }
        self.unless_overdue(&state)
    }

    fn unless_overdue(&self, state: &State) -> Arc<Page> {
        match state.began.or(state.due) {
            Some(since) if since.elapsed() > self.timing.timeout => state.page.overdue(self.timing),
            _ => Arc::clone(&state.page),
        }
    }
}
