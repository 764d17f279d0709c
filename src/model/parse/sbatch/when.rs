//! The times of `--begin` and `--deadline`, which mostly depend on when they are read.

use std::fmt;
use std::ops::RangeInclusive;

use jiff::civil::{Date, Time};
use jiff::{Span, ZonedDateTime};

const NAMED_HOURS: [(&str, i8); 5] = [
    ("midnight", 0),
    ("elevenses", 11),
    ("noon", 12),
    ("fika", 15),
    ("teatime", 16),
];
const UNITS: [(&str, i64); 6] = [
    ("", 1),
    ("second", 1),
    ("minute", 60),
    ("hour", 3600),
    ("day", 86_400),
    ("week", 604_800),
];

/// It is shown as it was typed.
#[derive(Clone, Debug, PartialEq)]
pub struct When {
    text: String,
    meaning: Meaning,
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Meaning {
    Unix(i64),
    FromNow(i64),
    Calendar(Option<Day>, Option<Time>),
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Day {
    FromToday(i64),
    Date {
        year: Option<i16>,
        month: i8,
        day: i8,
    },
}

impl When {
    pub fn parse(text: &str) -> Option<Self> {
        let lower = text.to_ascii_lowercase();
        let meaning = if let Some(seconds) = lower.strip_prefix("uts") {
            Meaning::Unix(
                seconds
                    .parse()
                    .ok()
                    .filter(|&seconds| seconds >= 1_000_000)?,
            )
        } else if let Some(delta) = lower.strip_prefix("now") {
            Meaning::FromNow(seconds_from_now(&delta.replace(' ', ""))?)
        } else {
            Scanner(&lower).calendar()?
        };
        Some(Self {
            text: text.to_owned(),
            meaning,
        })
    }

    /// In Unix seconds, for an sbatch that runs at `now`. `None` beyond the year 9999.
    pub fn unix_time(&self, now: &ZonedDateTime) -> Option<i64> {
        let (day, time) = match self.meaning {
            Meaning::Unix(seconds) => return Some(seconds),
            Meaning::FromNow(seconds) => return Some(now.timestamp().as_second() + seconds),
            Meaning::Calendar(day, time) => (day, time.unwrap_or(Time::midnight())),
        };
        // Without a day or a year, it is the next one that comes.
        let has_passed = |month, day| {
            (month, day, time.hour(), time.minute())
                <= (now.month(), now.day(), now.hour(), now.minute())
        };
        let (from, days) = match day {
            None => (now.date(), has_passed(now.month(), now.day()).into()),
            Some(Day::FromToday(days)) => (now.date(), days),
            Some(Day::Date { year, month, day }) => {
                let year = year.unwrap_or(now.year() + i16::from(has_passed(month, day)));
                (Date::new(year, month, 1).ok()?, i64::from(day) - 1)
            }
        };
        let local = from
            .checked_add(Span::new().days(days))
            .ok()?
            .to_datetime(time);
        Some(now.time_zone().to_timestamp(local).ok()?.as_second())
    }
}

impl fmt::Display for When {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(&self.text)
    }
}

/// What follows `now`, such as `+2hours`.
fn seconds_from_now(delta: &str) -> Option<i64> {
    if delta.is_empty() {
        return Some(0);
    }
    let number = delta.trim_end_matches(|c: char| c.is_ascii_alphabetic());
    let unit = &delta[number.len()..];
    let unit = unit
        .strip_suffix('s')
        .filter(|unit| !unit.is_empty())
        .unwrap_or(unit);
    let (_, seconds) = UNITS.iter().find(|(name, _)| *name == unit)?;
    let count: i32 = number
        .parse()
        .ok()
        .filter(|_| number.starts_with(['+', '-']))?;
    Some(i64::from(count) * seconds)
}

/// What is left of the text.
struct Scanner<'a>(&'a str);

impl Scanner<'_> {
    fn calendar(mut self) -> Option<Meaning> {
        let (mut day, mut time) = (None, None);
        while !self.0.is_empty() {
            if let Some(&(_, hour)) = NAMED_HOURS.iter().find(|(name, _)| self.takes(name)) {
                time = Time::new(hour, 0, 0, 0).ok();
            } else if let Some(days) = ["today", "tomorrow"]
                .iter()
                .position(|name| self.takes(name))
            {
                day = Some(Day::FromToday(days as i64));
            } else if self.0.bytes().take(3).any(|byte| byte == b':')
                && self.0.starts_with(|c: char| c.is_ascii_digit())
            {
                time = Some(self.time()?);
            } else if ![" ", "-", "t"].iter().any(|gap| self.takes(gap)) {
                day = Some(self.date()?);
            }
        }
        (day.is_some() || time.is_some()).then_some(Meaning::Calendar(day, time))
    }

    /// `HH:MM[:SS] [AM|PM]`
    fn time(&mut self) -> Option<Time> {
        let hour = self.number(1..=2)?;
        let minute = self.takes(":").then(|| self.number(2..=2))??;
        let second = if self.takes(":") {
            self.number(2..=2)?
        } else {
            0
        };
        self.0 = self.0.trim_start();
        let hour = match ["am", "pm"].iter().position(|half| self.takes(half)) {
            Some(half) if hour <= 12 => hour % 12 + 12 * half as i16,
            Some(_) => return None,
            None => hour,
        };
        Time::new(hour as i8, minute as i8, second as i8, 0).ok()
    }

    /// `YYYY-MM-DD`, `MMDD[YY]`, `MM/DD[/YY]` or `MM.DD[.YY]`
    fn date(&mut self) -> Option<Day> {
        let (year, month, day);
        if self.0.get(4..5) == Some("-") && self.0.get(7..8) == Some("-") {
            year = Some(self.number(4..=4)?);
            month = self.takes("-").then(|| self.number(2..=2))??;
            day = self.takes("-").then(|| self.number(1..=2))??;
        } else {
            month = self.number(1..=2)?;
            self.0 = self.0.strip_prefix(['/', '.']).unwrap_or(self.0);
            day = self.number(1..=2)?;
            self.0 = self.0.strip_prefix(['/', '.']).unwrap_or(self.0);
            year = self.number(2..=2).map(|year| 2000 + year);
        }
        let (month, day) = (month as i8, day as i8);
        ((1..=12).contains(&month) && (1..=31).contains(&day)).then_some(Day::Date {
            year,
            month,
            day,
        })
    }

    fn takes(&mut self, word: &str) -> bool {
        self.0
            .strip_prefix(word)
            .map(|rest| self.0 = rest)
            .is_some()
    }

    fn number(&mut self, digits: RangeInclusive<usize>) -> Option<i16> {
        let length = (self.0.bytes().take(*digits.end()))
            .take_while(u8::is_ascii_digit)
            .count();
        let (number, rest) = self.0.split_at(length);
        digits.contains(&length).then(|| self.0 = rest)?;
        number.parse().ok()
    }
}
