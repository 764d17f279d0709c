//! Times of day, in this host's time zone.

use jiff::tz::TimeZone;
use jiff::{Timestamp, ZonedDateTime};

use super::words;
use crate::model::parse::sbatch::When;

#[derive(Clone, Debug)]
pub struct Clock {
    /// On the controller's clock.
    pub now: i64,
    zone: TimeZone,
}

impl Clock {
    pub fn new(now: i64) -> Self {
        Self {
            now,
            zone: TimeZone::system(),
        }
    }

    /// `14:30` today, and with its date on another day.
    pub fn at(&self, time: i64) -> String {
        let (then, now) = (self.local(time), self.local(self.now));
        let format = if then.date() == now.date() {
            "%H:%M"
        } else if then.year() == now.year() {
            "%H:%M on %-d %b"
        } else {
            "%H:%M on %-d %b %Y"
        };
        then.strftime(format).to_string()
    }

    /// `14:30 (5 min ago)`
    pub fn at_and_relative(&self, time: i64) -> String {
        let distance = words::duration((time - self.now).abs());
        if time > self.now {
            format!("{} (in {distance})", self.at(time))
        } else {
            format!("{} ({distance} ago)", self.at(time))
        }
    }

    /// For an sbatch that runs now, in this zone.
    pub fn time_of(&self, when: &When) -> Option<i64> {
        when.unix_time(&self.local(self.now))
    }

    /// `14:30:05 CET`
    pub fn reading(&self) -> String {
        self.local(self.now).strftime("%H:%M:%S %Z").to_string()
    }

    fn local(&self, time: i64) -> ZonedDateTime {
        let time = Timestamp::from_second(time).unwrap_or(Timestamp::MAX);
        time.to_zoned_datetime(self.zone.clone())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_time_has_as_much_of_its_date_as_differs_from_today() {
        // 23:00 on 1 January 2026, an hour east of Greenwich.
        let clock = Clock {
            now: 1_767_304_800,
            zone: TimeZone::fixed(jiff::tz::offset(1)),
        };
        assert_eq!(clock.at_and_relative(clock.now - 300), "22:55 (5 min ago)");
        assert_eq!(
            clock.at_and_relative(clock.now + 7200),
            "01:00 on 2 Jan (in 2 h)"
        );
        assert_eq!(clock.at(clock.now - 86_400), "23:00 on 31 Dec 2025");
    }
}
