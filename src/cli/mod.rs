//! The command line, and the environment variables that stand in for it.

mod flags;
mod peers;
mod values;
mod variables;

use std::ffi::OsString;
use std::sync::Arc;
use std::time::Duration;

use clap::error::{ContextKind, ContextValue, ErrorKind};
use clap::parser::ValueSource;
use clap::{Arg, ArgMatches};
use strum::IntoEnumIterator;

pub use flags::command;

use crate::metrics::COLLECTORS;
use crate::metrics::compat::Profile;
use crate::model::purchasing::Purchasing;
use crate::process::Timing;
use crate::settings::Settings;

const MIN_DEFAULT_TIMEOUT: Duration = Duration::from_secs(10);
const MIN_DEFAULT_STUCK_TIMEOUT: Duration = Duration::from_secs(300);

/// Exits on a bad flag, and after `--help` or `--version`.
pub(crate) fn settings() -> Settings {
    read(&parse(std::env::args_os()).unwrap_or_else(|error| exit(&error)))
}

fn parse(args: impl Iterator<Item = OsString>) -> Result<ArgMatches, clap::Error> {
    let refuse = |message| command().error(ErrorKind::ArgumentConflict, message);
    let translated = peers::translate(args).map_err(refuse)?;
    let matches = command()
        .mut_args(ignore_empty_variable)
        .try_get_matches_from(&translated.args)?;
    translated.check(&profiles(&matches)).map_err(refuse)?;
    variables::check(&command(), std::env::vars_os()).map_err(refuse)?;
    Ok(matches)
}

fn profiles(matches: &ArgMatches) -> Vec<Profile> {
    let named: Vec<&String> = matches.get_many("compat").into_iter().flatten().collect();
    let is_named =
        |profile: &Profile| (named.iter()).any(|name| name.eq_ignore_ascii_case(profile.name()));
    Profile::iter().filter(is_named).collect()
}

/// An options file often has lines such as `SLURM_EXPORTER_COMPAT=`.
fn ignore_empty_variable(flag: Arg) -> Arg {
    match flag.get_env().and_then(std::env::var_os) {
        Some(value) if value.as_encoded_bytes().trim_ascii().is_empty() => flag.env(None),
        _ => flag,
    }
}

fn exit(error: &clap::Error) -> ! {
    let _ = error.print();
    // clap names the flag even when the value came from its variable.
    if let Some(ContextValue::String(flag)) = error.get(ContextKind::InvalidArg) {
        let name = flag.trim_start_matches('-').split([' ', '[', '=']).next();
        let variable = variables::variable(name.unwrap_or_default());
        if let Some(value) = std::env::var_os(&variable) {
            eprintln!("The environment sets {variable} to {value:?}.");
        }
    }
    std::process::exit(error.exit_code())
}

fn read(matches: &ArgMatches) -> Settings {
    let interval: Duration = defaulted(matches, "refresh-interval");
    let timeout = matches.get_one("refresh-timeout").copied();
    let timeout = timeout.unwrap_or((2 * interval).max(MIN_DEFAULT_TIMEOUT));
    let stuck_timeout = matches.get_one("refresh-stuck-timeout").copied();
    let by_default = matches.get_one("collector.disable-defaults") != Some(&true);
    let collectors = COLLECTORS.iter().copied().filter(|collector| {
        switch(matches, &format!("collector.{}", collector.name))
            .unwrap_or(by_default && collector.on_by_default)
    });
    let profiles = profiles(matches);
    let compat = (profiles.iter()).flat_map(|profile| profile.collectors(&profiles));
    let names = |flag: &str| {
        let all = matches.get_many::<String>(flag).into_iter().flatten();
        Vec::from_iter(
            all.map(|name| name.trim().to_owned())
                .filter(|name| !name.is_empty()),
        )
    };
    let prices = matches.get_many::<Vec<(String, f64)>>("node-class.cost");
    Settings {
        listen_address: defaulted(matches, "web.listen-address"),
        systemd_socket: matches.get_one("web.systemd-socket") == Some(&true),
        web_config: matches.get_one("web.config.file").cloned(),
        expose_private_data: matches.get_one("web.expose-private-data") == Some(&true),
        user_header: matches.get_one("web.user-header").cloned(),
        timing: Timing {
            interval,
            timeout,
            stuck_timeout: stuck_timeout.unwrap_or((10 * timeout).max(MIN_DEFAULT_STUCK_TIMEOUT)),
            max_duty: defaulted(matches, "refresh-max-duty"),
        },
        reuse_above: defaulted(matches, "refresh-reuse-above"),
        partial_loads: switch(matches, "refresh-partial").unwrap_or(true),
        forces_statistics: matches.get_one("force-statistics") == Some(&true),
        collectors: collectors.chain(compat).collect(),
        with_mail: profiles.contains(&Profile::Nebius),
        job_limit: defaulted(matches, "collector.job.limit"),
        series_limit: defaulted(matches, "series-limit"),
        efficiency_interval: defaulted(matches, "collector.efficiency.interval"),
        priority_interval: defaulted(matches, "collector.priority.interval"),
        class_features: names("node-class.features"),
        purchasing: Arc::new(Purchasing {
            prices: prices.into_iter().flatten().flatten().cloned().collect(),
            ignored_partitions: names("plan.ignore-partitions"),
            ignored_qos: names("plan.ignore-qos"),
        }),
        leader_only: switch(matches, "leader-only").unwrap_or(true),
        once: matches.get_one("once") == Some(&true),
        log_level: defaulted(matches, "log.level"),
        log_format: defaulted(matches, "log.format"),
    }
}

fn defaulted<T: Clone + Send + Sync + 'static>(matches: &ArgMatches, flag: &str) -> T {
    matches
        .get_one::<T>(flag)
        .expect("the flag has a default")
        .clone()
}

/// `--NAME` against `--no-NAME`: a flag beats a variable, and the later flag beats the earlier.
fn switch(matches: &ArgMatches, name: &str) -> Option<bool> {
    let vote = |flag: &str, negated: bool| {
        let typed = matches.value_source(flag)? == ValueSource::CommandLine;
        let on = *matches.get_one::<bool>(flag)? != negated;
        Some((typed, matches.index_of(flag), on))
    };
    let winner = vote(name, false).max(vote(&format!("no-{name}"), true));
    winner.map(|(.., on)| on)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parse(line: &str) -> Settings {
        let words = ["slurm-exporter"]
            .into_iter()
            .chain(line.split_whitespace());
        read(&super::parse(words.map(Into::into)).unwrap())
    }

    fn names(line: &str) -> Vec<&'static str> {
        parse(line)
            .collectors
            .iter()
            .map(|collector| collector.name)
            .collect()
    }

    #[test]
    fn the_timeout_is_twice_the_interval_and_at_least_ten_seconds() {
        for (line, seconds) in [
            ("", 30),
            ("--refresh-interval=1m30s", 180),
            ("--refresh-interval 0", 10),
            ("--refresh-timeout=2s", 2),
        ] {
            assert_eq!(parse(line).timing.timeout.as_secs(), seconds, "{line}");
        }
    }

    #[test]
    fn the_last_word_on_a_collector_wins() {
        assert!(names("").contains(&"job") && !names("").contains(&"job_times"));
        assert!(names("--collector.job_times").contains(&"job_times"));
        assert!(!names("--collector.job --no-collector.job").contains(&"job"));
        assert!(names("--no-collector.job --collector.job").contains(&"job"));
        assert!(!names("--collector.job=false").contains(&"job"));
        assert_eq!(
            names("--collector.disable-defaults --collector.license"),
            ["license"]
        );
    }

    #[test]
    fn profiles_are_added_once_each() {
        let line = "--collector.disable-defaults --compat=rivosinc,Nebius --compat nebius";
        assert_eq!(names(line), ["nebius", "rivosinc"]);
        assert_eq!(names("--collector.disable-defaults --compat=").len(), 0);
    }

    #[test]
    fn every_flag_has_a_variable() {
        for flag in command().get_arguments() {
            let expected = variables::variable(flag.get_long().unwrap());
            assert_eq!(flag.get_env().unwrap(), expected.as_str());
        }
    }
}
