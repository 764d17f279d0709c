//! Seeded random clusters, on which the scheduler is made to confirm what the page says.
//!
//! The suite runs a few seeds, and `scripts/scheduler-seeds` runs many.

mod add_nodes;
mod found;
mod jobs;
mod limits;
mod nodes;
mod ordinary;
mod partitions;
mod rules;
mod site;
mod start_jobs;
mod take_available;
mod tally;
mod topology;
mod trial;
mod verdicts;

use std::collections::BTreeSet;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Mutex;
use std::{env, thread};

use slurm_lab::{Cluster, Release};
use strum::IntoEnumIterator;

use self::add_nodes::Backlog;
use self::rules::{Dice, Rule};
use self::site::Site;
use self::tally::{Mark, Tally};
use self::trial::Trial;
use super::limits::accounted;
use super::scheduler::cluster;

const SEEDS_OF_THE_SUITE: &str = "1 2 3 4";
/// The share of the answers that may be wrong, and the share that may be unsure.
const RATES: [(Mark, f64); 2] = [(Mark::Wrong, 0.01), (Mark::Unsure, 0.02)];
/// A run with fewer answers says little about a rate, and may exceed it by [`BY_CHANCE`].
const ENOUGH_ANSWERS: usize = 1000;
/// One slip of the scheduler's timing can spoil a few answers of its seed.
const BY_CHANCE: f64 = 3.0;
/// A seed mostly waits for the scheduler, so many run at once.
const AT_ONCE_FOR_A_CORE: usize = 18;

#[test]
fn the_scheduler_confirms_the_page() {
    let seeds = env::var("SLURM_LAB_SEEDS").unwrap_or_else(|_| SEEDS_OF_THE_SUITE.to_owned());
    let parse = |seed: &str| seed.parse().expect("SLURM_LAB_SEEDS is a list of numbers");
    let outcomes = run_all(seeds.split_whitespace().map(parse).collect());
    print_rules(&outcomes);

    let mut tally = Tally::default();
    (outcomes.iter()).for_each(|outcome| tally.add(&outcome.tally));
    let (release, tested) = (Release::installed(), tally.tested());
    println!("\nSlurm {release}, {} seeds\n{tally}", outcomes.len());
    let broken = outcomes.iter().filter(|outcome| !outcome.has_ended);
    let broken = Vec::from_iter(broken.map(|outcome| outcome.seed));
    assert!(broken.is_empty(), "these seeds broke off: {broken:?}");
    assert!(tally.all(Mark::Right) > 0, "no answer was confirmed");
    let slack = if tested < ENOUGH_ANSWERS {
        BY_CHANCE
    } else {
        0.0
    };
    for (mark, rate) in RATES {
        let count = tally.all(mark);
        let is_within = count as f64 <= rate * tested as f64 + slack;
        assert!(is_within, "{mark:?}: {count} of {tested} answers");
    }
}

/// All that one seed does.
fn act(trial: &mut Trial) {
    trial.set_up();
    let reading = take_available::check(trial);
    start_jobs::check(trial, &reading);

    let length = trial.dice.rng.usize(1..=6);
    let queue = &trial.queue(length);
    let reading = &trial.read(queue);
    if trial.dice.chance(30) {
        add_nodes::check_shortfall(trial, &Backlog { queue, reading });
    } else {
        add_nodes::check_needed(trial, &Backlog { queue, reading });
    }
    trial.cancel(&Vec::from_iter(queue.iter().map(|job| job.id)));
    trial.grow(|_| 0);

    let length = trial.dice.rng.usize(6..=12);
    let queue = &trial.queue(length);
    let mut reading = trial.read(queue);
    if !start_jobs::check_behind_queue(trial, &reading) {
        reading = trial.read(queue);
    }
    verdicts::check_limit(trial, &reading);
    verdicts::check_causes(trial, queue, &reading);
}

struct Outcome {
    seed: u64,
    rules: BTreeSet<Rule>,
    tally: Tally,
    has_ended: bool,
}

/// Each thread keeps one cluster for all its seeds. Only those that need slurmdbd pay for one.
fn run_all(seeds: Vec<u64>) -> Vec<Outcome> {
    let cores = thread::available_parallelism().map_or(1, usize::from);
    let at_once = seeds.len().min(AT_ONCE_FOR_A_CORE * cores);
    let threads_for = |share: usize| (share * at_once).div_ceil(seeds.len().max(1));
    let has_limits = |seed: &u64| Site::random(&mut Dice::new(*seed)).limits.is_some();
    let (with, without): (Vec<u64>, Vec<u64>) = seeds.iter().copied().partition(has_limits);
    let with_slurmdbd: fn() -> Cluster = || accounted(cluster(), limits::ACCOUNTS);
    let pools = [(with, with_slurmdbd), (without, || cluster().start())]
        .map(|(seeds, start)| (threads_for(seeds.len()), Mutex::new(seeds), start));
    let outcomes = Mutex::new(Vec::new());
    thread::scope(|scope| {
        for (threads, seeds, start) in &pools {
            for _ in 0..*threads {
                scope.spawn(|| {
                    let cluster = start();
                    let next = || seeds.lock().unwrap().pop();
                    for seed in std::iter::from_fn(next) {
                        let outcome = run(seed, &cluster);
                        outcomes.lock().unwrap().push(outcome);
                    }
                });
            }
        }
    });
    outcomes.into_inner().unwrap()
}

fn run(seed: u64, cluster: &Cluster) -> Outcome {
    let mut dice = Dice::new(seed);
    let site = Site::random(&mut dice);
    let mut trial = Trial::new(cluster, &site, dice);
    let panic = catch_unwind(AssertUnwindSafe(|| act(&mut trial))).err();
    if let Some(panic) = &panic {
        let message = panic.downcast_ref::<String>().map_or("", String::as_str);
        trial.findings.push(format!("it broke off: {message}"));
    }
    if !trial.findings.is_empty() {
        trial.keep_record(seed);
    }
    let line = |finding| format!("seed {seed}: {finding}\n");
    let findings = String::from_iter(trial.findings.iter().map(line));
    let (right, tested) = (trial.tally.all(Mark::Right), trial.tally.tested());
    println!("{findings}seed {seed}: {right} of {tested} answers are right");
    Outcome {
        seed,
        rules: trial.dice.drawn,
        tally: trial.tally,
        has_ended: panic.is_none(),
    }
}

fn print_rules(outcomes: &[Outcome]) {
    println!("{:<40}{:>6}{:>22}", "rule", "seeds", "with a wrong answer");
    for rule in Rule::iter() {
        let seeds = outcomes.iter().filter(|seed| seed.rules.contains(&rule));
        let failed = seeds
            .clone()
            .filter(|seed| seed.tally.all(Mark::Wrong) > 0)
            .count();
        println!("{rule:<40}{:>6}{failed:>22}", seeds.count());
    }
}
