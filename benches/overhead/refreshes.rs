//! The exporter's refreshes and the floor, by turns.

use std::time::{Duration, Instant};
use std::{env, thread};

use slurm_lab::{Cluster, Exporter, Release, eventually};

use crate::cluster::{BigCluster, NO_SCHEDULING};
use crate::cost::{Cost, Payer};
use crate::probe::Probe;
use crate::report::{Report, spread};
use crate::scrape::fetch;

const ROUNDS: usize = 5;
const WHOLE_ROUNDS: usize = 3;
/// One whole load and the partial ones that follow it, or one plan and the refreshes that keep it.
const CYCLE: usize = 4;
/// From one load that is forced although nothing changed to the next.
const QUIET_CYCLE: usize = 10;

/// Far more often than by default, so that each stretch of time has the same share of their work.
const SCHEDULING: &str =
    "SchedulerParameters=sched_interval=2,bf_interval=2,bf_max_job_test=20,default_queue_depth=20";
/// Four of these are two of the controller's saves.
const PAUSE: Duration = Duration::from_millis(2500);

const ON_DEMAND: &str = "--refresh-interval=0";
/// Below the threshold for reuse, a table is always loaded whole.
const ALWAYS_WHOLE: &str = "--refresh-interval=0 --refresh-reuse-above=1000000000";

pub fn start_exporter(cluster: &Cluster, flags: &str) -> Exporter {
    start_build(env!("CARGO_BIN_EXE_slurm-exporter"), cluster, flags)
}

fn start_build(binary: &str, cluster: &Cluster, flags: &str) -> Exporter {
    let builder = Exporter::builder(binary, cluster).args("--refresh-timeout=5m");
    let exporter = builder.args(flags).start();
    eventually("the first refresh", || {
        exporter.get("/-/ready").status == 200
    });
    exporter
}

/// An exporter that reads Slurm when it is scraped, which tells us when a refresh runs.
struct Scraped(Exporter);

impl Scraped {
    fn start(cluster: &Cluster) -> Self {
        Self(start_exporter(cluster, ON_DEMAND))
    }

    /// The build that `EXPORTER` names.
    fn other(cluster: &Cluster, flags: &str) -> Option<Self> {
        let binary = env::var("EXPORTER").ok()?;
        Some(Self(start_build(&binary, cluster, flags)))
    }

    fn payer(&self) -> Payer {
        Payer::Process(self.0.pid())
    }

    fn round(&self, cluster: &Cluster) -> Cost {
        Cost::of(cluster, self.payer(), || fetch(self.0.url()))
    }
}

struct Floor(Probe);

impl Floor {
    fn start(cluster: &Cluster) -> Self {
        let mut probe = Probe::start(cluster);
        probe.ask("floor");
        Self(probe)
    }

    fn payer(&self) -> Payer {
        Payer::Process(self.0.pid())
    }

    fn round(&mut self, cluster: &Cluster) -> Cost {
        Cost::of(cluster, self.payer(), || self.0.ask("floor"))
    }
}

/// Ours, the floor's, and the other build's if there is one.
type Round = [Cost; 3];

fn take_turns(
    cluster: &Cluster,
    exporter: &Scraped,
    floor: &mut Floor,
    other: Option<&Scraped>,
) -> Round {
    [
        exporter.round(cluster),
        floor.round(cluster),
        other.map_or_else(Cost::default, |other| other.round(cluster)),
    ]
}

fn beside_the_other(what: &str, rounds: &[Round], report: &mut Report) {
    let cpu = rounds
        .iter()
        .map(|[ours, _, other]| [ours.client, other.client]);
    report.ratio(
        &format!("{what}, to the other build's, s"),
        &Vec::from_iter(cpu),
        1.0,
    );
}

fn side(rounds: &[Round], index: usize) -> Vec<Cost> {
    rounds.iter().map(|round| round[index]).collect()
}

fn figures(rounds: &[Round], figure: fn(Cost) -> f64) -> Vec<[f64; 2]> {
    Vec::from_iter(
        rounds
            .iter()
            .map(|&[ours, floor, _]| [ours, floor].map(figure)),
    )
}

fn mean(rounds: &[Round]) -> Round {
    [0, 1, 2].map(|index| Cost::mean(&side(rounds, index)))
}

fn peak(payer: Payer) -> f64 {
    payer.memory("VmHWM").expect("the process has gone")
}

/// Returns the exporter's CPU time for a whole load, and its peak memory.
pub fn whole_loads(
    big: &BigCluster,
    shape: &str,
    target: Option<f64>,
    report: &mut Report,
) -> [f64; 2] {
    let cluster = &big.cluster;
    let exporter = Scraped(start_exporter(cluster, ALWAYS_WHOLE));
    let (mut floor, other) = (Floor::start(cluster), Scraped::other(cluster, ALWAYS_WHOLE));
    let rounds = [(); WHOLE_ROUNDS].map(|()| {
        mean(&[(); CYCLE].map(|()| {
            big.change();
            take_turns(cluster, &exporter, &mut floor, other.as_ref())
        }))
    });
    let cpu = figures(&rounds, |cost| cost.client);
    if let Some(target) = target {
        let what = format!("Exporter CPU, whole load, {shape}");
        report.ratio(&format!("{what}, s"), &cpu, target);
        if other.is_some() {
            beside_the_other(&what, &rounds, report);
        }
    }
    let page = exporter.0.scrape();
    eprintln!(
        "    {} series in {:.1} MB; pending by cause: {:?}",
        page.samples().count(),
        page.text().len() as f64 / 1e6,
        page.sum_by("cause", "slurm_cluster_blocked_jobs", &[])
    );
    [
        spread(cpu.iter().map(|[ours, _]| *ours))[0],
        peak(exporter.payer()),
    ]
}

/// With the schedulers off, all of the controller's CPU time is the readers'.
pub fn busy_and_quiet(big: &BigCluster, report: &mut Report) {
    let cluster = &big.cluster;
    let (exporter, mut floor) = (Scraped::start(cluster), Floor::start(cluster));
    let other = Scraped::other(cluster, ON_DEMAND);
    let busy = [(); ROUNDS].map(|()| {
        mean(&[(); CYCLE].map(|()| {
            big.change_and_save();
            take_turns(cluster, &exporter, &mut floor, other.as_ref())
        }))
    });
    take_turns(cluster, &exporter, &mut floor, other.as_ref());
    let cycle = |each: &Scraped| Cost::mean(&[(); QUIET_CYCLE].map(|()| each.round(cluster)));
    let quiet = [(); ROUNDS].map(|()| {
        let ours = cycle(&exporter);
        [
            ours,
            floor.round(cluster),
            other.as_ref().map_or_else(Cost::default, cycle),
        ]
    });
    if let Some(other) = &other {
        beside_the_other("Exporter CPU, 20 jobs changing", &busy, report);
        beside_the_other("Exporter CPU, quiet cluster", &quiet, report);
        for (what, field) in [("Peak", "VmHWM"), ("Resting", "VmRSS")] {
            let memory =
                [&exporter, other].map(|each| each.payer().memory(field).unwrap_or(f64::NAN));
            report.ratio(
                &format!("{what} memory, to the other build's, MiB"),
                &[memory],
                1.0,
            );
        }
    }
    let job_pages = crate::scrape::job_pages(&exporter.0);
    let dry_runs = crate::scrape::dry_runs(&exporter.0);
    let lists = crate::scrape::lists(&exporter.0);

    report.cost("**The floor**", &side(&busy, 1), floor.payer());
    report.cost(
        "**Exporter**, 20 jobs changing",
        &side(&busy, 0),
        exporter.payer(),
    );
    report.cost("Exporter, quiet cluster", &side(&quiet, 0), Payer::Nobody);
    if has_partial_loads() {
        report.ratio(
            "Both sides' CPU, 20 jobs changing, s",
            &figures(&busy, Cost::total),
            0.5,
        );
    }
    report.ratio(
        "Exporter CPU, quiet cluster, s",
        &figures(&quiet, |cost| cost.client),
        0.15,
    );
    report.ratio(
        "Controller CPU, quiet cluster, s",
        &figures(&quiet, |cost| cost.controller),
        0.25,
    );
    let (us, floor_peak) = (exporter.payer(), peak(floor.payer()));
    report.ratio("Peak memory, MiB", &[[peak(us), floor_peak]], 1.25);
    let resting = us.memory("VmRSS").expect("the exporter has gone");
    report.ratio(
        "Resting memory, to the floor's peak, MiB",
        &[[resting, floor_peak]],
        0.35,
    );
    let job_page = spread(job_pages.clone())[0];
    for (what, times) in [("A dry run with options", dry_runs), ("A list", lists)] {
        let rounds = Vec::from_iter(times.into_iter().map(|time| [time, job_page]));
        report.ratio(&format!("{what}, to a job's page, ms"), &rounds, 10.0);
    }
    let budget = |milliseconds| [milliseconds, 5.0];
    report.ratio(
        "A job's page, to 5 ms",
        &Vec::from_iter(job_pages.into_iter().map(budget)),
        1.0,
    );
}

pub fn has_partial_loads() -> bool {
    Release::installed() >= Release(23, 11)
}

/// With the schedulers on, a reader's share of the controller's CPU time is what it adds to an
/// equally long run without a reader.
pub fn while_scheduling(big: &BigCluster, report: &mut Report) {
    let cluster = &big.cluster;
    big.schedule(SCHEDULING);
    let controller = Payer::Process(cluster.slurmctld().pid());
    let (exporter, mut floor) = (Scraped::start(cluster), Floor::start(cluster));
    let both_sides = |reader: Payer, read: &mut dyn FnMut()| {
        let (began, before) = (Instant::now(), controller.cpu() + reader.cpu());
        for turn in 1..=CYCLE as u32 {
            big.change();
            read();
            thread::sleep((turn * PAUSE).saturating_sub(began.elapsed()));
        }
        (controller.cpu() + reader.cpu() - before) / CYCLE as f64
    };
    let rounds = [(); ROUNDS].map(|()| {
        // It has missed the changes of the other runs, so it catches up outside its own.
        fetch(exporter.0.url());
        let ours = both_sides(exporter.payer(), &mut || fetch(exporter.0.url()));
        let idle = both_sides(Payer::Nobody, &mut || {});
        let theirs = both_sides(floor.payer(), &mut || floor.0.ask("floor"));
        [ours - idle, theirs - idle]
    });
    report.ratio(
        "The same with the schedulers on, less an idle run, s",
        &rounds,
        0.5,
    );
    big.schedule(NO_SCHEDULING);
}
