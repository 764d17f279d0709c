//! What sbatch would make of its options, as people type them or as a script has them.

mod conflicts;
mod options;
mod table;
#[cfg(test)]
mod tests;
mod values;
mod when;
mod words;

use lexopt::Arg;

pub use options::{
    Array, Exclusive, Given, Gres, GresFlag, Hint, NodeRange, Options, Switches, TimeLimit,
};
use table::{Role, Spec, Takes};
pub use when::When;
pub use words::{Ignored, Why};

use super::text;

/// Slurm's default `max_script_size`.
pub const MAX_TEXT_BYTES: usize = 4 << 20;
/// For a command line, or for all of a script's `#SBATCH` lines.
pub const MAX_OPTION_BYTES: usize = 64 << 10;
/// The most that Slurm allows in a heterogeneous job.
pub const MAX_COMPONENTS: usize = 128;

/// The release whose sbatch is meant. It decides which options, abbreviations and conflicts exist.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Release(pub u32, pub u32);

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Submission {
    /// One for each component of a heterogeneous job, and so mostly one. A component has what sbatch
    /// carries over from the one before it, such as the account and the time limit.
    pub components: Vec<Options>,
}

/// A submission, and the rest of the text that it came from.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Parsed {
    pub submission: Submission,
    /// The script's name on a command line. Its own `#SBATCH` lines are unknown.
    pub script: Option<String>,
    /// The first few things that look like options, but that sbatch passes over.
    pub ignored: Vec<Ignored>,
}

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Error {
    #[error("sbatch has no option {0}")]
    Unknown(String),
    #[error("{typed} could be any of --{}", .options.join(", --"))]
    Ambiguous {
        typed: String,
        options: Vec<&'static str>,
    },
    #[error("--{0} needs a value")]
    MissingValue(&'static str),
    #[error("--{0} takes no value")]
    UnexpectedValue(&'static str),
    #[error("--{option} takes {expected}, not {value:?}")]
    Malformed {
        option: &'static str,
        value: String,
        expected: &'static str,
    },
    #[error("sbatch refuses {0} together with {1}")]
    Conflict(&'static str, &'static str),
    #[error("{0:?} is not an option; options begin with - or --")]
    Stray(String),
    #[error("a quote is not closed, or a backslash has nothing after it, in {0:?}")]
    Unclosed(String),
    #[error("the text has the control character {0:?}")]
    Control(char),
    #[error("sbatch translates {0} lines, and this does not; write them as #SBATCH lines")]
    Foreign(&'static str),
    #[error("there are more than {0} {1}")]
    TooLarge(usize, &'static str),
}

pub fn parse(text: &str, release: Release) -> Result<Parsed, Error> {
    let words = words::split(text)?;
    let mut parsed = Parsed {
        ignored: words.ignored,
        ..Parsed::default()
    };
    let components = &mut parsed.submission.components;
    for mut rest in words.components {
        loop {
            if components.len() == MAX_COMPONENTS {
                return Err(Error::TooLarge(MAX_COMPONENTS, "components"));
            }
            let mut options = components.last().map(carried_over).unwrap_or_default();
            rest = read_options(rest, &mut options, release)?;
            conflicts::check(&options, release)?;
            components.push(options);
            match rest.first() {
                None => break,
                Some(word) if words.is_script => return Err(Error::Stray(shown(word))),
                Some(word) if word == ":" => drop(rest.remove(0)),
                Some(word) => {
                    parsed.script = Some(script_name(word, components)?);
                    parsed.ignored.extend(Ignored::after_script(&rest[1..]));
                    break;
                }
            }
        }
    }
    Ok(parsed)
}

impl Release {
    /// From a version such as `25.05.8`.
    pub fn of(version: &str) -> Option<Self> {
        let mut parts = version.split('.').map(|part| part.parse().ok());
        Some(Self(parts.next()??, parts.next()??))
    }
}

impl Submission {
    /// The size of its array, or 1.
    pub fn tasks(&self) -> u64 {
        let array = self
            .components
            .first()
            .and_then(|first| first.array.as_ref());
        array.map_or(1, |array| array.tasks() as u64)
    }

    /// The options, quoted for a shell, without `sbatch` and without a script's name.
    pub fn to_args(&self) -> String {
        let (mut words, mut base) = (Vec::new(), Options::default());
        for (place, options) in self.components.iter().enumerate() {
            words.extend((place > 0).then(|| ":".to_owned()));
            for (spec, field) in table::fields() {
                if let Some(value) = (field.show)(options, &base) {
                    let has_value = spec.takes == Takes::Value || !value.is_empty();
                    words.push(word(spec.name, has_value.then_some(&value)));
                }
            }
            let kept = options.unmodelled.iter().chain(&options.other);
            words.extend(kept.map(|given| word(given.name, given.value.as_ref())));
            base = carried_over(options);
        }
        words.join(" ")
    }
}

fn word(name: &str, value: Option<&String>) -> String {
    // Only a NUL cannot be quoted, and `parse` lets none in.
    match value.map(|value| shlex::try_quote(value).unwrap_or("''".into())) {
        Some(value) => format!("--{name}={value}"),
        None => format!("--{name}"),
    }
}

fn carried_over(before: &Options) -> Options {
    let mut options = Options::default();
    for (_, field) in table::fields().filter(|(spec, _)| spec.carries_over) {
        (field.copy)(&mut options, before);
    }
    options
}

/// Reads up to the first word that is no option, and returns the words from there on.
fn read_options(
    words: Vec<String>,
    options: &mut Options,
    release: Release,
) -> Result<Vec<String>, Error> {
    let plain = |word: std::ffi::OsString| word.to_string_lossy().into_owned();
    let mut parser = lexopt::Parser::from_args(words);
    // To getopt, the value in `-p=gpu` is `=gpu`.
    parser.set_short_equals(false);
    // The parser's only error is a value that was left unread, and none is.
    while let Ok(Some(arg)) = parser.next() {
        let (spec, is_long) = match arg {
            Arg::Short(letter) => (table::by_letter(letter)?, false),
            Arg::Long(typed) => (table::by_name(typed, release)?, true),
            Arg::Value(first) => {
                let rest = parser.raw_args().into_iter().flatten();
                return Ok([first].into_iter().chain(rest).map(plain).collect());
            }
        };
        let value = match spec.takes {
            Takes::Value => Some(parser.value().map_err(|_| Error::MissingValue(spec.name))?),
            Takes::Optional => parser.optional_value(),
            Takes::Nothing if is_long && parser.optional_value().is_some() => {
                return Err(Error::UnexpectedValue(spec.name));
            }
            Takes::Nothing => None,
        };
        if release < Release(23, 2) && matches!(spec.name, "exclusive" | "oversubscribe") {
            // The later of the two counts. Newer releases refuse them together.
            (options.exclusive, options.oversubscribe) = (None, false);
        }
        apply(spec, value.map(plain), options)?;
    }
    Ok(Vec::new())
}

fn apply(spec: &Spec, value: Option<String>, options: &mut Options) -> Result<(), Error> {
    let name = spec.name;
    match &spec.role {
        Role::Field(field) => {
            let value = value.unwrap_or_default();
            (field.set)(options, value.trim()).ok_or_else(|| Error::Malformed {
                option: name,
                value: shown(&value),
                expected: field.expected,
            })?;
        }
        Role::Unmodelled => options.unmodelled.push(Given { name, value }),
        Role::Other => options.other.push(Given { name, value }),
    }
    Ok(())
}

/// A mistyped option must not pass for a script's name, for the answer would be for another job.
fn script_name(word: &str, components: &[Options]) -> Result<String, Error> {
    let is_number = word.bytes().all(|byte| byte.is_ascii_digit());
    if is_number || word.contains('=') || word.starts_with(['-', '‐', '‑', '–', '—', '−'])
    {
        Err(Error::Stray(shown(word)))
    } else if components.iter().any(|options| options.has("wrap")) {
        Err(Error::Conflict("--wrap", "a script"))
    } else {
        Ok(word.to_owned())
    }
}

/// As much of a user's text as a message needs.
fn shown(text: &str) -> String {
    text::label(text.as_bytes()).into_owned()
}
