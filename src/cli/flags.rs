//! Every flag, with its help and its default.

use std::path::PathBuf;

use clap::builder::{BoolishValueParser, PossibleValue, PossibleValuesParser, TypedValueParser};
use clap::{Arg, ArgAction, Command, value_parser};
use log::LevelFilter;
use strum::{IntoEnumIterator, VariantNames};

use super::values::Word;
use super::variables::variable;
use super::{peers, values};
use crate::metrics::compat::Profile;
use crate::metrics::{COLLECTORS, Collector};
use crate::process::log::LogFormat;
use crate::server::ListenAddress;
use crate::slurm;

/// The command line of `slurm-exporter`, from which its man page and completions are made too.
pub fn command() -> Command {
    Command::new("slurm-exporter")
        .version(format!("{} (built for Slurm {})", env!("CARGO_PKG_VERSION"), slurm::VERSION))
        .about(env!("CARGO_PKG_DESCRIPTION"))
        .after_help("Slurm is found as its own tools find it: SLURM_CONF, else the default path, else configless.")
        .max_term_width(100)
        .args(general())
        .next_help_heading("Refresh")
        .args(refresh())
        .next_help_heading("Collectors")
        .args(collectors())
}

fn general() -> impl IntoIterator<Item = Arg> {
    let levels = PossibleValuesParser::new(["error", "warn", "info", "debug"]);
    [
        option(
            "web.listen-address",
            "ADDRESS",
            "Where to serve: a port, host:port or [v6]:port",
        )
        .value_parser(str::parse::<ListenAddress>)
        .aliases(peers::LISTEN_FLAGS)
        .default_value(":9341"),
        switch(
            "web.systemd-socket",
            "Serve on the socket that systemd passes, instead",
        ),
        option(
            "web.config.file",
            "FILE",
            "TLS, client certificates and basic auth, in the Prometheus exporter-toolkit format",
        )
        .value_parser(value_parser!(PathBuf)),
        switch(
            "web.expose-private-data",
            "Show what Slurm's PrivateData hides to readers without a password or client certificate too",
        ),
        option(
            "web.user-header",
            "NAME",
            "Where a request with credentials has this header, show only what Slurm shows the user whom it names",
        )
        .value_parser(values::header_name),
        switch(
            "once",
            "Read Slurm once, print the page and exit; non-zero if Slurm could not be read",
        ),
        switch("leader-only", "").hide(true),
        switch(
            "no-leader-only",
            "Export the cluster even on a controller host that is not in control",
        ),
        option("log.level", "LEVEL", "The least severe messages to log")
            .value_parser(Word(levels).try_map(|level| {
                level
                    .parse::<LevelFilter>()
                    .map_err(|error| error.to_string())
            }))
            .default_value("info"),
        option(
            "log.format",
            "FORMAT",
            "Log plain lines, or one JSON object for each",
        )
        .value_parser(
            Word(PossibleValuesParser::new(LogFormat::VARIANTS))
                .try_map(|format| format.parse::<LogFormat>()),
        )
        .default_value("text"),
    ]
}

fn refresh() -> impl IntoIterator<Item = Arg> {
    [
        option("refresh-interval", "DURATION", "How often Slurm is read; scrapes then cause no RPC. 0 reads when scraped instead")
            .value_parser(values::duration)
            .default_value("15s"),
        option("refresh-timeout", "DURATION", "A refresh that is still running after this has failed [default: twice the interval, at least 10s]")
            .value_parser(values::timeout),
        option("refresh-max-duty", "SHARE", "When refreshes take more than this share of the time, the interval stretches")
            .value_parser(values::share)
            .default_value("0.1"),
        option("refresh-stuck-timeout", "DURATION", "Exit, so as to be restarted, when a refresh has hung for this long [default: ten timeouts, at least 5m]")
            .value_parser(values::timeout),
        option("refresh-reuse-above", "RECORDS", "With more jobs or nodes than this, load them only when Slurm says that they changed, and on every tenth refresh")
            .value_parser(values::count)
            .default_value("1000"),
        switch("force-statistics", "Ask for statistics even on Slurm 25.05.8, 25.11.5 and 25.11.6, whose controller that can crash"),
        switch("refresh-partial", "").hide(true),
        switch("no-refresh-partial", "Always load such a job table whole. Otherwise, from Slurm 23.11, three refreshes in four load only the jobs whose state changed"),
    ]
}

fn collectors() -> impl IntoIterator<Item = Arg> {
    // A list may be empty, or end in a comma.
    let profiles = Profile::iter().map(|profile| PossibleValue::new(profile.name()));
    let profiles = profiles.chain([PossibleValue::new("").hide(true)]);
    let options = [
        option("compat", "PROFILES", "Also export these other exporters' names, comma-separated")
            .value_parser(Word(PossibleValuesParser::new(profiles)))
            .value_delimiter(',')
            .action(ArgAction::Append),
        option("collector.job.limit", "RECORDS", "Job records that get series of their own: running, then ended, then pending by priority. 0 is no limit")
            .value_parser(values::limit)
            .default_value("10000"),
        option("series-limit", "SERIES", "The most series that one family may have. 0 is no limit")
            .value_parser(values::limit)
            .default_value("100000"),
        option("collector.efficiency.interval", "DURATION", "How often the efficiency collector asks slurmdbd for ended jobs")
            .value_parser(values::timeout)
            .default_value("5m"),
        option("collector.priority.interval", "DURATION", "How often the priority collector asks the controller, which delays scheduling while it answers")
            .value_parser(values::timeout)
            .default_value("5m"),
        option("node-class.cost", "CLASS=PRICE,...", "What a node of each class costs. The plan never adds a class that is left out. By default a node costs its shares of the cluster's CPUs, memory and GPUs")
            .value_parser(values::prices)
            .action(ArgAction::Append),
        option("plan.ignore-partitions", "PARTITIONS", "Leave the jobs of these comma-separated partitions out of the plan and the shortfall")
            .value_delimiter(',')
            .action(ArgAction::Append),
        option("plan.ignore-qos", "QOS", "Leave the jobs with these comma-separated QOS out of the plan and the shortfall")
            .value_delimiter(',')
            .action(ArgAction::Append),
        option("node-class.features", "FEATURES", "Name a node's class after the first of these comma-separated features that it has")
            .value_delimiter(',')
            .action(ArgAction::Append),
        switch("collector.disable-defaults", "Turn off every collector that no --collector.NAME names"),
    ];
    let switches = COLLECTORS.iter().flat_map(|collector| {
        let Collector {
            name,
            about,
            on_by_default,
            ..
        } = **collector;
        [
            switch(&format!("collector.{name}"), &format!("Add: {about}")).hide(on_by_default),
            switch(
                &format!("no-collector.{name}"),
                &format!("Leave out: {about}"),
            )
            .hide(!on_by_default),
        ]
    });
    options.into_iter().chain(switches)
}

fn flag(name: &str, help: &str) -> Arg {
    Arg::new(name.to_owned())
        .long(name.to_owned())
        .env(variable(name))
        .hide_env_values(true)
        .help(help.to_owned())
}

fn option(name: &str, value: &'static str, help: &str) -> Arg {
    flag(name, help)
        .value_name(value)
        .allow_negative_numbers(true)
}

/// `--NAME`, which also takes `=true` or `=false`.
fn switch(name: &str, help: &str) -> Arg {
    flag(name, help)
        .value_name("BOOL")
        .value_parser(Word(BoolishValueParser::new()))
        .hide_possible_values(true)
        .num_args(0..=1)
        .require_equals(true)
        .default_missing_value("true")
}
