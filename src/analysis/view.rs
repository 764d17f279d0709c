//! The only way for a collector or an analysis to read a snapshot.
//!
//! A view notes what is read through it. Whatever was made from it is then made again exactly when
//! one of those inputs changes, and nobody has a list to keep up to date.

use std::any::{Any, TypeId};
use std::cell::Cell;
use std::panic::{self, AssertUnwindSafe};
use std::sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError};
use std::time::{Duration, Instant};

use foldhash::HashMap;
use strum::IntoEnumIterator;

use crate::model::accounting::Accounting;
use crate::model::config::{Config, Controller};
use crate::model::history::History;
use crate::model::job::table::Jobs;
use crate::model::license::License;
use crate::model::node::Nodes;
use crate::model::partition::Partition;
use crate::model::priority::Priorities;
use crate::model::purchasing::Purchasing;
use crate::model::reservation::Reservation;
use crate::model::run::JobGpus;
use crate::model::snapshot::{Snapshot, Source, UserNames};
use crate::model::statistics::Statistics;
use crate::model::topology::Topologies;

/// Something that follows from a snapshot. [`View::derived`] works it out when it is first asked
/// for, and keeps it for as long as its inputs stay the same.
pub trait Derived: Sized + Send + Sync + 'static {
    /// `None` if a source that it needs was not read.
    fn derive(view: &View<'_>) -> Option<Self>;

    /// For a result that may outlast a change of its inputs: whether it does.
    const STILL_SERVES: Option<StillServes<Self>> = None;
}

pub type StillServes<T> = fn(&T, &View<'_>, Made) -> bool;

/// When a result was worked out.
#[derive(Clone, Copy)]
pub struct Made {
    pub time: i64,
    /// Of the refreshes since, those that changed its inputs.
    pub refreshes_ago: u32,
}

/// What was read through a view.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Inputs {
    /// A bit for each [`Source`].
    sources: u32,
    user_names: bool,
    /// The times from which, and before which, the clock gives the same answers.
    since: Option<i64>,
    until: Option<i64>,
    /// Whether an analysis panicked, and so gave `None`.
    pub has_panicked: bool,
}

impl Inputs {
    fn of(sources: impl IntoIterator<Item = Source>) -> Self {
        Self {
            sources: (sources.into_iter()).fold(0, |bits, source| bits | 1 << source as u32),
            ..Self::default()
        }
    }

    pub fn sources(self) -> impl Iterator<Item = Source> {
        Source::iter().filter(move |&source| self.sources & Self::of([source]).sources != 0)
    }

    /// Whether what was read in the refresh before `analysis` is still the same in it.
    pub fn hold_in(self, analysis: &Analysis) -> bool {
        let (changed, time) = (analysis.changed, analysis.snapshot.time);
        self.sources & changed.sources == 0
            && !(self.user_names && changed.user_names)
            && self.since.is_none_or(|since| since <= time)
            && self.until.is_none_or(|until| time < until)
    }
}

#[derive(Clone)]
struct Kept {
    value: Option<Arc<dyn Any + Send + Sync>>,
    inputs: Inputs,
    /// Only for a result that may outlast its inputs.
    made: Option<Made>,
}

type Slot = Arc<OnceLock<Kept>>;

/// A snapshot, with whatever has been derived from it so far.
#[derive(Default)]
pub struct Analysis {
    snapshot: Snapshot,
    taken: Option<Instant>,
    /// What differs from the snapshot before.
    changed: Inputs,
    derived: Mutex<HashMap<TypeId, Slot>>,
    /// The results whose inputs have just changed, each until it has been worked out again.
    outdated: Mutex<HashMap<TypeId, Kept>>,
}

fn lock<T>(shared: &Mutex<T>) -> MutexGuard<'_, T> {
    shared.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Analysis {
    /// The next refresh's analysis, which inherits each result that still holds.
    pub fn followed_by(&self, snapshot: Snapshot) -> Self {
        let changed = Inputs {
            user_names: !Arc::ptr_eq(&self.snapshot.users, &snapshot.users),
            ..Inputs::of(Source::iter().filter(|&source| !self.snapshot.shares(&snapshot, source)))
        };
        let next = Self {
            snapshot,
            taken: Some(Instant::now()),
            changed,
            ..Self::default()
        };
        for (&id, slot) in lock(&self.derived).iter() {
            match slot.get() {
                Some(kept) if kept.inputs.hold_in(&next) => {
                    lock(&next.derived).insert(id, Arc::clone(slot));
                }
                Some(kept) => _ = lock(&next.outdated).insert(id, kept.clone()),
                None => {}
            }
        }
        next
    }

    pub fn view(&self) -> View<'_> {
        View {
            analysis: self,
            inputs: Cell::default(),
        }
    }
}

/// A source that was not read is `None`.
pub struct View<'a> {
    analysis: &'a Analysis,
    inputs: Cell<Inputs>,
}

impl<'a> View<'a> {
    pub fn config(&self) -> Option<&'a Config> {
        self.read(Source::Config).config.as_deref()
    }

    pub fn controllers(&self) -> Option<&'a [Controller]> {
        Some(self.read(Source::Pings).controllers.as_ref()?)
    }

    pub fn statistics(&self) -> Option<&'a Statistics> {
        self.read(Source::Statistics).statistics.as_deref()
    }

    pub fn main_scheduler_depth(&self) -> Option<f64> {
        self.read(Source::Statistics).main_scheduler_depth
    }

    pub fn accounting(&self) -> Option<&'a Accounting> {
        self.read(Source::Accounting).accounting.as_deref()
    }

    pub fn partitions(&self) -> Option<&'a [Partition]> {
        Some(self.read(Source::Partitions).partitions.as_ref()?)
    }

    pub fn nodes(&self) -> Option<&'a Nodes> {
        self.read(Source::Nodes).nodes.as_deref()
    }

    pub fn reservations(&self) -> Option<&'a [Reservation]> {
        Some(self.read(Source::Reservations).reservations.as_ref()?)
    }

    pub fn licenses(&self) -> Option<&'a [License]> {
        Some(self.read(Source::Licenses).licenses.as_ref()?)
    }

    pub fn jobs(&self) -> Option<&'a Jobs> {
        self.read(Source::Jobs).jobs.as_deref()
    }

    pub fn job_gpus(&self) -> Option<&'a JobGpus> {
        self.read(Source::JobGpus).job_gpus.as_deref()
    }

    pub fn topology(&self) -> Option<&'a Topologies> {
        self.read(Source::Topology).topology.as_deref()
    }

    pub fn priorities(&self) -> Option<&'a Priorities> {
        self.read(Source::Priorities).priorities.as_deref()
    }

    /// It can change at any refresh.
    pub fn history(&self) -> Option<&'a History> {
        self.now();
        self.analysis.snapshot.history.as_deref()
    }

    pub fn users(&self) -> &'a UserNames {
        self.note(Inputs {
            user_names: true,
            ..Inputs::default()
        });
        &self.analysis.snapshot.users
    }

    pub fn purchasing(&self) -> &'a Purchasing {
        &self.analysis.snapshot.purchasing
    }

    /// The controller's time. What depends on it is made again at every refresh, so prefer
    /// [`Self::has_passed`].
    pub fn now(&self) -> i64 {
        let now = self.analysis.snapshot.time;
        self.has_passed(now);
        self.has_passed(now + 1);
        now
    }

    /// What depends on the answer is made again only when that changes.
    pub fn has_passed(&self, time: i64) -> bool {
        let has_passed = time <= self.analysis.snapshot.time;
        self.note(Inputs {
            since: has_passed.then_some(time),
            until: (!has_passed).then_some(time),
            ..Inputs::default()
        });
        has_passed
    }

    pub fn derived<T: Derived>(&self) -> Option<Arc<T>> {
        let (analysis, id) = (self.analysis, TypeId::of::<T>());
        let slot = Arc::clone(lock(&analysis.derived).entry(id).or_default());
        let kept = slot.get_or_init(|| {
            let kept =
                (analysis.view().keep::<T>()).unwrap_or_else(|| analysis.view().derive::<T>());
            lock(&analysis.outdated).remove(&id);
            kept
        });
        self.note(kept.inputs);
        kept.value.clone()?.downcast().ok()
    }

    /// For a result that takes over parts of its predecessor: that one, if it has read nothing that
    /// has changed since, `but_for` some sources which the caller must compare for itself.
    pub fn last<T: Derived>(&self, but_for: &[Source]) -> Option<Arc<T>> {
        let Kept { value, inputs, .. } = self.outdated::<T>()?;
        let others = Inputs {
            sources: inputs.sources & !Inputs::of(but_for.iter().copied()).sources,
            ..inputs
        };
        let value = value.filter(|_| !inputs.has_panicked && others.hold_in(self.analysis))?;
        self.note(inputs);
        value.downcast().ok()
    }

    fn outdated<T: Derived>(&self) -> Option<Kept> {
        lock(&self.analysis.outdated)
            .get(&TypeId::of::<T>())
            .cloned()
    }

    /// The age of the snapshot for which a result holds. `None` unless it has been worked out.
    pub fn age<T: Derived>(&self) -> Option<Duration> {
        let (analysis, slots) = (self.analysis, lock(&self.analysis.derived));
        let kept = slots.get(&TypeId::of::<T>())?.get()?;
        let outlasted = kept.made.filter(|made| made.refreshes_ago > 0);
        let seconds = outlasted.map_or(0, |made| analysis.snapshot.time.abs_diff(made.time));
        let age = analysis.taken?.elapsed() + Duration::from_secs(seconds);
        kept.value.is_some().then_some(age)
    }

    fn keep<T: Derived>(&self) -> Option<Kept> {
        let old = self.outdated::<T>()?;
        let mut made = old.made?;
        made.refreshes_ago = made.refreshes_ago.saturating_add(1);
        T::STILL_SERVES?(old.value.as_ref()?.downcast_ref()?, self, made).then(|| Kept {
            value: old.value.clone(),
            inputs: self.inputs(),
            made: Some(made),
        })
    }

    fn derive<T: Derived>(&self) -> Kept {
        // It only reads the snapshot, so a panic leaves nothing half changed.
        let outcome = panic::catch_unwind(AssertUnwindSafe(|| T::derive(self)));
        self.note(Inputs {
            has_panicked: outcome.is_err(),
            ..Inputs::default()
        });
        Kept {
            value: outcome.ok().flatten().map(|value| Arc::new(value) as _),
            inputs: self.inputs(),
            made: T::STILL_SERVES.map(|_| Made {
                time: self.analysis.snapshot.time,
                refreshes_ago: 0,
            }),
        }
    }

    pub fn inputs(&self) -> Inputs {
        self.inputs.get()
    }

    fn read(&self, source: Source) -> &'a Snapshot {
        self.note(Inputs::of([source]));
        &self.analysis.snapshot
    }

    fn note(&self, more: Inputs) {
        let known = self.inputs.get();
        self.inputs.set(Inputs {
            sources: known.sources | more.sources,
            user_names: known.user_names || more.user_names,
            since: known.since.max(more.since),
            until: known.until.into_iter().chain(more.until).min(),
            has_panicked: known.has_panicked || more.has_panicked,
        });
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    struct LicenseCount(usize);

    impl Derived for LicenseCount {
        fn derive(view: &View<'_>) -> Option<Self> {
            Some(Self(view.licenses()?.len()))
        }
    }

    fn with_licenses(count: usize) -> Snapshot {
        Snapshot {
            licenses: Some(Arc::new(vec![License::default(); count])),
            ..Snapshot::default()
        }
    }

    #[test]
    fn a_result_lasts_until_one_of_its_inputs_changes() {
        let count = |analysis: &Analysis| analysis.view().derived::<LicenseCount>().unwrap();
        let snapshot = with_licenses(1);
        let first = Analysis::default().followed_by(snapshot.clone());
        let result = count(&first);
        let second = first.followed_by(Snapshot {
            time: 15,
            nodes: Some(Arc::default()),
            ..snapshot
        });
        assert!(Arc::ptr_eq(&result, &count(&second)));
        assert_eq!(count(&second.followed_by(with_licenses(2))).0, 2);
    }

    #[test]
    fn whoever_uses_a_kept_result_has_read_its_inputs() {
        let analysis = Analysis::default().followed_by(with_licenses(1));
        for view in [analysis.view(), analysis.view()] {
            view.derived::<LicenseCount>();
            assert_eq!(view.inputs(), Inputs::of([Source::Licenses]));
        }
    }
}
