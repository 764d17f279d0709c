//! Puts into words what went wrong in a refresh.

use std::time::Duration;

use log::Level;

use super::access;
use super::journal::Incident;
use super::reader::Reading;
use crate::model::config::Config;
use crate::model::snapshot::Source;
use crate::slurm::{self, Client, Error, Failure};

/// Why no controller gave us its configuration.
pub fn outage(errors: &[(usize, Error)], client: &Client) -> Incident {
    let causes: Vec<String> = errors
        .iter()
        .map(|(index, error)| format!("{}: {error}", client.name(*index)))
        .collect();
    let failures: Vec<String> = errors.iter().map(|(_, error)| kind(error)).collect();
    Incident {
        key: failures.join(" "),
        level: Level::Error,
        message: format!("cannot read Slurm from {}", causes.join("; nor from ")),
    }
}

/// What went wrong although the controller answered.
pub fn incidents(reading: &Reading) -> Vec<Incident> {
    let failed = reading.errors.iter().map(|(source, error)| Incident {
        // If the controller has just died, the outage that follows is the same trouble.
        key: match error.failure.is_general() {
            true => kind(error),
            false => format!("{source:?} {:?}", error.failure),
        },
        level: Level::Error,
        message: cannot_read(*source, error),
    });
    let warning = |message: String| Incident {
        key: message.clone(),
        level: Level::Warn,
        message,
    };
    let warnings = reading.snapshot.config.iter().flat_map(|config| {
        [
            restriction(reading, config),
            other_release(config),
            skipped_statistics(reading),
            (reading.topology_problem.as_ref())
                .map(|problem| format!("cannot read the topology, so it is not heeded: {problem}")),
        ]
    });
    // A dead slurmdbd shows in several ways by turns.
    let slurmdbd = reading.slurmdbd_problem.clone().map(|message| Incident {
        key: "slurmdbd".to_owned(),
        ..warning(message)
    });
    (failed
        .chain(warnings.flatten().map(warning))
        .chain(slurmdbd))
    .collect()
}

/// Slurm forgets an ended job after `MinJobAge`, and 0 is never.
pub fn events_at_risk(config: &Config, interval: Duration) -> Option<Incident> {
    let age = config.min_job_age;
    (age > 0 && (age as f64) < interval.as_secs_f64()).then(|| Incident {
        key: "MinJobAge".to_owned(),
        level: Level::Warn,
        message: format!(
            "MinJobAge is {age} s, but Slurm is read every {:.0} s, so it may forget a job before \
             its start or end is counted. Raise MinJobAge, or lower --refresh-interval",
            interval.as_secs_f64()
        ),
    })
}

/// Why a collector that needs `sources` has not succeeded.
pub fn missing(sources: &[Source], reading: &Reading) -> Option<String> {
    if sources == [Source::Statistics] && reading.skips_statistics {
        return skipped_statistics(reading);
    }
    let is_skipped = |source| source == Source::Statistics && reading.skips_statistics;
    let source = *sources
        .iter()
        .find(|&&source| !reading.snapshot.has(source) && !is_skipped(source))?;
    if source == Source::Runs {
        return reading.slurmdbd_problem.clone();
    }
    let own_error = reading
        .errors
        .iter()
        .find(|(failed, _)| *failed == source)
        .map(|(_, error)| error);
    Some(
        match (
            own_error.or(reading.general_failure()),
            &reading.snapshot.config,
        ) {
            (_, Some(config)) if reading.is_restricted(source) => {
                access::advice(source.label(), config)
            }
            (Some(error), _) => cannot_read(source, error),
            _ => format!("{} were not read", source.label()),
        },
    )
}

fn kind(error: &Error) -> String {
    match error.failure {
        // A controller of another release hangs up on some requests, and refuses others.
        Failure::Incompatible => format!("{:?}", Failure::Silent),
        failure => format!("{failure:?}"),
    }
}

fn cannot_read(source: Source, error: &Error) -> String {
    format!("cannot read {}: {error}", source.label())
}

fn restriction(reading: &Reading, config: &Config) -> Option<String> {
    let hidden: Vec<&str> = reading
        .restricted
        .iter()
        .filter(|(_, hidden)| *hidden)
        .map(|(source, _)| source.label())
        .collect();
    (!hidden.is_empty()).then(|| access::advice(&hidden.join(", "), config))
}

fn skipped_statistics(reading: &Reading) -> Option<String> {
    let config = reading
        .snapshot
        .config
        .as_ref()
        .filter(|_| reading.skips_statistics)?;
    Some(format!(
        "a request for statistics can crash slurmctld {} while it reconfigures or stops, so the \
         figures of sdiag are left out: the schedulers' cycles, and the controller's threads, queues \
         and RPCs. Upgrade Slurm to 25.11.7 or later, or take the risk with --force-statistics",
        config.version
    ))
}

fn other_release(config: &Config) -> Option<String> {
    let release = |version: &'_ str| version.split('.').take(2).collect::<Vec<_>>().join(".");
    (release(&config.version) != release(slurm::VERSION)).then(|| {
        format!(
            "the controller runs Slurm {}, but this binary is for {}. That works for now; install \
             the slurm-exporter package built for {}",
            config.version,
            slurm::VERSION,
            release(&config.version),
        )
    })
}
