//! What the exporter costs, beside the least that any reader of Slurm must pay.
//! `docs/performance.md` explains the figures.

mod cluster;
mod cost;
mod probe;
mod report;
mod scrape;

use std::io::stdin;
use std::time::Duration;
use std::{env, thread};

use cluster::BigCluster;
use cost::{Cost, Payer};
use probe::Probe;
use report::Report;
use scrape::fetch;
use slurm_lab::{Cluster, Exporter, Release, eventually};

const USAGE: &str = "Usage: scripts/bench [--tenfold] [--peers]
  --tenfold  Go on to 500,000 jobs
  --peers    Then wait for lines of URL and process id, and measure those exporters";

const JOBS: usize = 50_000;
const ROUNDS: usize = 11;
/// Two whole periods of the exporter's forced reload.
const QUIET_ROUNDS: usize = 20;

/// The fields from which the default collectors' figures could be worked out.
const COMMANDS: [(&str, &str); 3] = [
    (
        "sinfo",
        "-a -h -N -O NodeList,PartitionName,Available,StateLong,CPUsState,Memory,AllocMem,FreeMem,\
         CPUsLoad,Gres,GresUsed,Features,Reason,TimeStamp",
    ),
    (
        "squeue",
        "-a -h -t all -O JobID,ArrayTaskID,State,Reason,Partition,Name,UserName,Account,QOS,\
         tres-alloc,tres-per-node,tres-per-job,Feature,NodeList,SubmitTime,EligibleTime,StartTime,EndTime",
    ),
    ("sdiag", ""),
];

fn main() {
    let args: Vec<String> = env::args().skip(1).filter(|arg| arg != "--bench").collect();
    if args
        .iter()
        .any(|arg| !["--tenfold", "--peers"].contains(&arg.as_str()))
    {
        eprintln!("{USAGE}");
        std::process::exit(2);
    }
    let wants = |flag: &str| args.iter().any(|arg| arg == flag);
    let mut report = Report::default();

    say(&format!(
        "Filling {} nodes of Slurm {}",
        cluster::NODES,
        Release::installed()
    ));
    let mut big = BigCluster::start();
    big.fill_queue(JOBS);
    // Before any exporter has ended, or its peak would pass for that of the commands.
    other_readers(&big.cluster, &mut report);
    let first = against_the_floor(&big, &mut report);
    scrapes(&big.cluster, &mut report);
    if wants("--peers") {
        peers(&big.cluster, &mut report);
    }
    if wants("--tenfold") {
        say("Growing the queue tenfold");
        big.fill_queue(10 * JOBS);
        let later = against_the_floor(&big, &mut report);
        for (what, index) in [("CPU", 0), ("peak MiB", 1)] {
            let ([ours, floor], [ours_later, floor_later]) = (first[index], later[index]);
            let what = format!("Ten times the jobs: {what}");
            report.ratio(&what, [ours_later, ours], (floor_later / floor).max(11.0));
        }
    }
    report.print();
}

fn say(step: &str) {
    eprintln!("==> {step}");
}

fn start_exporter(cluster: &Cluster, flags: &str) -> Exporter {
    let builder = Exporter::builder(env!("CARGO_BIN_EXE_slurm-exporter"), cluster);
    let exporter = builder.args("--refresh-timeout=5m").args(flags).start();
    eventually("the first refresh", || {
        exporter.get("/-/ready").status == 200
    });
    exporter
}

/// Returns our CPU time and peak memory, each beside the floor's.
fn against_the_floor(big: &BigCluster, report: &mut Report) -> [[f64; 2]; 2] {
    let (cluster, jobs) = (&big.cluster, big.jobs);
    say(&format!(
        "The floor and the exporter, by turns, with {jobs} jobs"
    ));
    // Reading on demand is the one departure from the defaults: it tells us when a refresh runs.
    let exporter = start_exporter(cluster, "--refresh-interval=0");
    let mut probe = Probe::start(cluster);
    probe.ask("floor");
    let (us, them) = (Payer::Process(exporter.pid()), Payer::Process(probe.pid()));
    let refresh = || {
        Cost::of(cluster, us, || {
            assert_eq!(exporter.get("/-/ready").status, 200)
        })
    };

    let (mut floors, mut changed) = (Vec::new(), Vec::new());
    for _ in 0..ROUNDS {
        big.change();
        floors.push(Cost::of(cluster, them, || probe.ask("floor")));
        changed.push(refresh());
    }
    let (floor, changed) = (Cost::least(&floors), Cost::least(&changed));
    refresh();
    let quiet = Cost::mean(&[(); QUIET_ROUNDS].map(|()| refresh()));
    let compressed = [(); 3].map(|()| {
        big.change();
        Cost::of(cluster, us, || fetch(exporter.url()))
    });

    report.cost(&format!("**The floor**, {jobs} jobs"), floor, them);
    report.cost("**Exporter**, after a change", changed, us);
    report.cost(
        "The same, with a gzip scrape",
        Cost::least(&compressed),
        Payer::Nobody,
    );
    report.cost("Exporter, quiet cluster", quiet, Payer::Nobody);
    let memory = |payer: Payer, field| payer.memory(field).expect("the process has gone");
    let (cpu, peak) = (
        [changed.client, floor.client],
        [us, them].map(|payer| memory(payer, "VmHWM")),
    );
    if jobs == JOBS {
        report.ratio("CPU after a change, s", cpu, 1.25);
        report.ratio(
            "Controller CPU after a change, s",
            [changed.controller, floor.controller],
            1.1,
        );
        report.ratio("CPU when quiet, s", [quiet.client, floor.client], 0.25);
        report.ratio(
            "Controller CPU when quiet, s",
            [quiet.controller, floor.controller],
            0.25,
        );
        report.ratio("Peak MiB", peak, 1.25);
        report.ratio(
            "Resting MiB, to the floor's peak",
            [memory(us, "VmRSS"), peak[1]],
            0.35,
        );
    }
    let page = exporter.scrape();
    eprintln!(
        "    {} series in {:.1} MB; pending by reason: {:?}",
        page.samples().count(),
        page.text().len() as f64 / 1e6,
        page.sum_by("reason", "slurm_cluster_blocked_jobs", &[])
    );
    [cpu, peak]
}

fn least_cost(cluster: &Cluster, payer: Payer, round: impl Fn()) -> Cost {
    Cost::least(&[(); 3].map(|()| Cost::of(cluster, payer, &round)))
}

fn other_readers(cluster: &Cluster, report: &mut Report) {
    say("Slurm's own tools");
    let run = || {
        COMMANDS
            .iter()
            .for_each(|(tool, args)| _ = cluster.run(tool, *args))
    };
    report.cost(
        "`sinfo`, `squeue`, `sdiag`",
        least_cost(cluster, Payer::Commands, run),
        Payer::Commands,
    );
    let mut probe = Probe::start(cluster);
    let hoarder = Payer::Process(probe.pid());
    let rounds = [(); 5].map(|()| Cost::of(cluster, hoarder, || probe.ask("hoard")));
    report.cost(
        "The floor, never giving memory back",
        Cost::least(&rounds),
        hoarder,
    );
    if cluster::has_own_metrics() {
        let port = cluster.slurmctld_port();
        let routes = [
            "jobs",
            "nodes",
            "partitions",
            "scheduler",
            "jobs-users-accts",
        ];
        let get = || {
            routes
                .iter()
                .for_each(|route| fetch(&format!("http://127.0.0.1:{port}/metrics/{route}")))
        };
        report.cost(
            "Slurm's own endpoint, five routes",
            least_cost(cluster, Payer::Nobody, get),
            Payer::Nobody,
        );
    }
}

fn scrapes(cluster: &Cluster, report: &mut Report) {
    say("Ten Prometheus servers");
    let resting = start_exporter(cluster, "--refresh-interval=1h");
    let us = Payer::Process(resting.pid());
    us.settled_cpu();
    for (servers, count) in [
        ("The first gzip scrape of a page", 1),
        ("Nine more servers' scrapes", 9),
    ] {
        let scrape = || (0..count).for_each(|_| fetch(resting.url()));
        report.cost(servers, Cost::of(cluster, us, scrape), Payer::Nobody);
    }

    say("Scrape latency beside nginx");
    let mut latency = |exporter: &Exporter, when: &str| {
        for encoding in ["gzip", "identity"] {
            let what = format!("99th percentile, {encoding}, {when}, ms, to nginx");
            report.ratio(&what, scrape::latencies(cluster, exporter, encoding), 2.0);
        }
    };
    latency(&resting, "at rest");
    let always = "--refresh-interval=1ms --refresh-max-duty=1 --refresh-reuse-above=1000000000";
    latency(&start_exporter(cluster, always), "refreshing");
}

fn peers(cluster: &Cluster, report: &mut Report) {
    say(&format!(
        "Start another exporter with SLURM_CONF={}",
        cluster.slurm_conf().display()
    ));
    eprintln!("    Then type its URL and its process id. An empty line goes on.");
    for line in stdin()
        .lines()
        .map_while(Result::ok)
        .take_while(|line| !line.trim().is_empty())
    {
        let given = line
            .trim()
            .split_once(' ')
            .and_then(|(url, pid)| Some((url, pid.trim().parse().ok()?)));
        match given.map(|(url, pid)| (url, Payer::Process(pid))) {
            Some((url, peer)) if peer.memory("VmRSS").is_some() => {
                // Longer than the 10 seconds for which some exporters cache.
                let round = |()| {
                    thread::sleep(Duration::from_secs(11));
                    Cost::of(cluster, peer, || fetch(url))
                };
                report.cost(url, Cost::least(&[(); 3].map(round)), peer);
            }
            _ => eprintln!(
                "    Expected a URL and a running process: http://127.0.0.1:8080/metrics 4711"
            ),
        }
    }
}
