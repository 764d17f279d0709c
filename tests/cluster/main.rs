//! The built binary against a real slurmctld. Expected values come from Slurm's own tools, or
//! from the set-up itself.

mod answers;
mod blocked;
mod compat;
mod expect;
mod faults;
mod gpus;
mod hard_cases;
mod history;
mod jobs;
mod kept;
mod leader;
mod lifecycle;
mod monitoring;
mod nodes;
mod oracle;
mod overhead;
mod pages;
mod partial;
mod planning;
mod policy;
mod privacy;
mod random;
mod relay;
mod released;
mod scheduler;
mod start;
mod topology;
mod upgrade;
mod waste;

use slurm_lab::{Client, Exporter, ExporterBuilder, Page};

const BINARY: &str = env!("CARGO_BIN_EXE_slurm-exporter");

fn exporter(client: &Client) -> ExporterBuilder {
    // `scripts/memcheck` names valgrind here.
    let wrapper = std::env::var("EXPORTER_UNDER").unwrap_or_default();
    // Many tests need statistics, also on the releases where the exporter would do without them.
    Exporter::builder(BINARY, client)
        .under(wrapper)
        .env("SLURM_EXPORTER_FORCE_STATISTICS", "true")
}

/// An exporter that has read Slurm, and so counts whatever happens next.
#[track_caller]
fn watching(client: &Client) -> Exporter {
    let exporter = exporter(client).start();
    expect::settles(&exporter, "slurm_up 1");
    exporter
}

/// The page of `--once`, on which nothing went unparsed.
#[track_caller]
fn once(client: &Client) -> Page {
    let page = exporter(client).once();
    expect::expect(&page, "slurm_exporter_parse_errors_total 0");
    page
}

/// Adds so many job records, all held, with two commands.
fn add_records(client: &Client, count: usize) {
    let array = client.hold(format!("--array=1-{count}"));
    // Changing all tasks but one gives each a record of its own.
    client.scontrol(format!("update JobId={array}_[2-{count}] Comment=split"));
}
