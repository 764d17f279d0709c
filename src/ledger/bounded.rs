//! Totals by a name that users choose, in bounded memory.

use std::collections::BTreeMap;

use super::RETENTION;
use crate::model::parse::text::OTHER;

/// With 21 series for each, a histogram by account stays within the default series limit.
pub const MAX_NAMES: usize = 4000;

/// A name leaves after a day without use. While there are too many, new ones share [`OTHER`].
#[derive(Debug)]
pub struct Bounded<T>(BTreeMap<String, (T, f64)>);

impl<T> Default for Bounded<T> {
    fn default() -> Self {
        Self(BTreeMap::new())
    }
}

impl<T: Default> Bounded<T> {
    /// The totals that `name` adds to. `now` is on the steady clock.
    pub fn entry(&mut self, name: &str, now: f64) -> &mut T {
        let has_place = self.0.len() < MAX_NAMES || self.0.contains_key(name);
        let name = if has_place { name } else { OTHER };
        let (totals, used) = super::entry(&mut self.0, name);
        *used = now;
        totals
    }

    pub fn forget_unused(&mut self, now: f64) {
        self.0.retain(|_, (_, used)| now - *used < RETENTION);
    }

    pub fn values_mut(&mut self) -> impl Iterator<Item = &mut T> {
        self.0.values_mut().map(|(totals, _)| totals)
    }

    pub fn iter(&self) -> impl Iterator<Item = (&str, &T)> {
        let entries = self.0.iter();
        entries.map(|(name, (totals, _))| (name.as_str(), totals))
    }
}
