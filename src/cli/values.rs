//! Flag values, as people type them: with stray spaces, in any case, and without a unit.

use std::ffi::OsStr;
use std::time::Duration;

use clap::builder::{PossibleValue, TypedValueParser};
use clap::{Arg, Command};

/// Keeps every deadline that we derive from a flag far from overflow.
const LONGEST: Duration = Duration::from_secs(7 * 86_400);

/// Gives its parser the value in lower case, without the spaces around it.
#[derive(Clone)]
pub struct Word<P>(pub P);

impl<P: TypedValueParser> TypedValueParser for Word<P> {
    type Value = P::Value;

    fn parse_ref(
        &self,
        command: &Command,
        flag: Option<&Arg>,
        value: &OsStr,
    ) -> Result<P::Value, clap::Error> {
        let word = value.to_string_lossy().trim().to_lowercase();
        self.0.parse_ref(command, flag, word.as_ref())
    }

    fn possible_values(&self) -> Option<Box<dyn Iterator<Item = PossibleValue> + '_>> {
        self.0.possible_values()
    }
}

/// `64c-250g=1,128c-1000g-8xh100=12.5`
pub fn prices(text: &str) -> Result<Vec<(String, f64)>, String> {
    let price = |item: &str| {
        let (class, price) = (item
            .rsplit_once('=')
            .filter(|(class, _)| !class.trim().is_empty()))
        .ok_or_else(|| {
            format!("{item:?} is not CLASS=PRICE. A price has no commas: write 1200.5")
        })?;
        match price.trim().parse::<f64>() {
            Ok(price) if price > 0.0 && price.is_finite() => Ok((class.trim().to_owned(), price)),
            _ => Err(format!(
                "the price of {} must be a bare number above 0, not {price:?}",
                class.trim()
            )),
        }
    };
    text.split(',')
        .filter(|item| !item.trim().is_empty())
        .map(price)
        .collect()
}

/// A bare number is seconds.
pub fn duration(text: &str) -> Result<Duration, String> {
    let text = text.trim();
    let is_bare = text.parse::<f64>().is_ok_and(f64::is_finite);
    let unit = if is_bare { "s" } else { "" };
    match humantime::parse_duration(&format!("{text}{unit}")) {
        Ok(duration) if duration <= LONGEST => Ok(duration),
        Ok(_) => Err("that is more than a week".to_owned()),
        Err(error) => Err(format!(
            "{error}; write a duration such as 500ms, 15s or 1m30s"
        )),
    }
}

pub fn timeout(text: &str) -> Result<Duration, String> {
    let timeout = Some(duration(text)?).filter(|timeout| !timeout.is_zero());
    timeout.ok_or_else(|| "it must be more than 0; write a duration such as 30s".to_owned())
}

pub fn share(text: &str) -> Result<f64, String> {
    let text = text.trim();
    let (number, whole) = text
        .strip_suffix('%')
        .map_or((text, 1.0), |percent| (percent, 100.0));
    let share = number.trim().parse().map(|number: f64| number / whole);
    let share = share.ok().filter(|share| (0.001..=1.0).contains(share));
    share.ok_or_else(|| "write a share from 0.001 to 1, such as 0.1 or 10%".to_owned())
}

pub fn count(text: &str) -> Result<usize, String> {
    text.trim()
        .parse()
        .map_err(|_| "write a whole number, 0 or more, such as 10000".to_owned())
}

pub fn header_name(text: &str) -> Result<String, String> {
    let name = text.trim().trim_end_matches(':');
    let is_allowed = |c: char| c.is_ascii_alphanumeric() || "-_.".contains(c);
    match !name.is_empty() && name.chars().all(is_allowed) {
        true => Ok(name.to_owned()),
        false => Err("write a header's name alone, such as X-Remote-User".to_owned()),
    }
}

/// A count of which 0 means no limit.
pub fn limit(text: &str) -> Result<usize, String> {
    count(text).map(|limit| if limit == 0 { usize::MAX } else { limit })
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn what_is_ambiguous_or_impossible_is_refused() {
        for text in ["-5", "1,5", "30x", "", "inf", "8d"] {
            assert!(duration(text).is_err(), "{text}");
        }
        assert!(share("10").is_err() && count("10,000").is_err());
    }

    proptest! {
        #![proptest_config(crate::testing::seeded())]

        #[test]
        fn a_bare_number_is_seconds(quarters in 0..40_000_u64, space in "[ \t\r]{0,2}") {
            let text = format!("{space}{}{space}", quarters as f64 / 4.0);
            prop_assert_eq!(duration(&text), Ok(Duration::from_millis(250 * quarters)));
        }

        #[test]
        fn a_percentage_is_a_share(percent in 1..=100_u8) {
            prop_assert_eq!(share(&format!("{percent}%")), Ok(f64::from(percent) / 100.0));
        }
    }
}
