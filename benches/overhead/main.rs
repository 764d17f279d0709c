//! What the exporter costs, beside the least that any reader of Slurm must pay.
//! `docs/performance.md` explains the figures.

mod cluster;
mod cost;
mod others;
mod probe;
mod readers;
mod refreshes;
mod report;
mod scrape;
mod site;

use std::env;

use cluster::{BigCluster, NO_SCHEDULING, NODES};
use refreshes::whole_loads;
use report::Report;
use slurm_lab::Release;

const USAGE: &str = "Usage: scripts/bench [PART...]
Runs these parts, or all of them but the last two:
  --shapes      Whole loads of two costly shapes of queue, each alone
  --refreshes   Whole loads, and refreshes of a busy and of a quiet cluster
  --scheduling  The busy cluster again, with the schedulers on
  --serving     Scrapes, beside nginx
  --readers     Refreshes while 32 readers ask for pages without a pause
  --others      Slurm's own tools and endpoint
  --worst       A whole load of a queue in which no two jobs are alike
  --peers       Wait for lines of URL and process id, and measure those exporters
  --tenfold     Go on to 500,000 jobs
EXPORTER names another build of the exporter, to measure in turn with this one.";

const JOBS: usize = 50_000;

fn main() {
    let known: Vec<&str> = USAGE
        .split_whitespace()
        .filter(|word| word.starts_with("--"))
        .collect();
    let mut parts: Vec<String> = env::args().skip(1).filter(|arg| arg != "--bench").collect();
    if parts.iter().any(|part| !known.contains(&part.as_str())) {
        eprintln!("{USAGE}");
        std::process::exit(2);
    }
    if parts.is_empty() {
        parts.extend(known[..known.len() - 2].iter().map(|part| part.to_string()));
    }
    let runs = |part: &str| {
        let is_wanted = parts.iter().any(|wanted| wanted == part);
        is_wanted.then(|| say(part)).is_some()
    };
    let mut report = Report::default();
    if parts != ["--worst"] {
        usual_queue(&runs, &mut report);
    }
    if runs("--worst") {
        let big = start(false);
        big.make_uneven();
        big.for_each("release", big.add("unique", JOBS - NODES));
        whole_loads(&big, "no two jobs alike", Some(2.0), &mut report);
    }
    report.print();
}

fn say(step: &str) {
    eprintln!("==> {step}");
}

fn start(with_accounting: bool) -> BigCluster {
    say(&format!(
        "Filling {NODES} nodes of Slurm {}",
        Release::installed()
    ));
    BigCluster::start(with_accounting)
}

fn usual_queue(runs: &dyn Fn(&str) -> bool, report: &mut Report) {
    let big = start(true);
    let memory = big.add("memory", 10_000);
    let ordinary = big.add("ordinary", JOBS - big.jobs() - 1000);
    big.make_uneven();
    let hosts = big.add("hosts", 1000);
    let measures_shapes = runs("--shapes");
    if measures_shapes {
        big.for_each("release", hosts.clone());
        whole_loads(&big, "1,000 jobs that list hosts", Some(2.0), report);
        big.for_each("hold", hosts.clone());
    }
    big.for_each("release", memory);
    if measures_shapes {
        whole_loads(&big, "10,000 sizes of memory", Some(2.0), report);
    }
    big.for_each("release", hosts);
    // A tenth stay held.
    big.for_each("release", ordinary.start..ordinary.end - JOBS / 10);
    big.give_reasons();
    let backfill = site::PausedBackfill::after_one_pass(&big);

    if runs("--refreshes") {
        whole_loads(&big, "the usual queue", Some(1.25), report);
        refreshes::busy_and_quiet(&big, report);
    }
    if runs("--serving") {
        scrape::serving(&big.cluster, report);
    }
    if runs("--readers") {
        readers::delay(&big, report);
    }
    if runs("--others") {
        others::slurms_own(&big.cluster, report);
    }
    if runs("--peers") {
        others::peers(&big.cluster, report);
    }
    drop(backfill);
    big.schedule(NO_SCHEDULING);
    if refreshes::has_partial_loads() && runs("--scheduling") {
        refreshes::while_scheduling(&big, report);
    }
    if runs("--tenfold") {
        let before = whole_loads(&big, "", None, report);
        big.add("arrays", 9 * JOBS);
        let after = whole_loads(&big, "", None, report);
        for (index, what) in ["CPU, s", "peak memory, MiB"].into_iter().enumerate() {
            report.ratio(
                &format!("Ten times the jobs: {what}"),
                &[[after[index], before[index]]],
                11.0,
            );
        }
    }
}
