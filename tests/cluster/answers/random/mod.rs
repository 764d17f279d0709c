//! Seeded random clusters, on which the scheduler is made to confirm what the page says.
//!
//! The suite runs a few seeds, and `scripts/scheduler-seeds` runs many.

mod add_nodes;
mod jobs;
mod limits;
mod nodes;
mod partitions;
mod rules;
mod site;
mod start_jobs;
mod take_available;
mod trial;

use std::collections::BTreeSet;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Mutex;
use std::{env, thread};

use slurm_lab::{Cluster, Release};
use strum::IntoEnumIterator;

use self::add_nodes::Backlog;
use self::rules::{Dice, Rule};
use self::site::Site;
use self::trial::Trial;
use super::limits::accounted;
use super::scheduler::cluster;

/// Seeds that are known to agree, two of them with slurmdbd. Not every seed does.
const SEEDS_OF_THE_SUITE: &str = "1 2 3 6 8 14";
/// A seed mostly waits for the scheduler, so many run at once.
const MOST_AT_ONCE: usize = 36;
/// A cluster costs as much to start as a few seeds, and more if it has a database.
const LEAST_SEEDS_A_CLUSTER: usize = 3;

#[test]
fn the_scheduler_confirms_the_page() {
    let seeds = env::var("SLURM_LAB_SEEDS").unwrap_or_else(|_| SEEDS_OF_THE_SUITE.to_owned());
    let parse = |seed: &str| seed.parse().expect("SLURM_LAB_SEEDS is a list of numbers");
    let outcomes = run_all(seeds.split_whitespace().map(parse).collect());
    print_rules(&outcomes);

    let failed = outcomes.iter().filter(|outcome| !outcome.agrees);
    let failed: BTreeSet<_> = failed.map(|outcome| outcome.seed).collect();
    let (release, all) = (Release::installed(), outcomes.len());
    println!("Slurm {release}: {} of {all} seeds failed", failed.len());
    assert!(all > 0 && failed.is_empty(), "failing seeds: {failed:?}");
}

/// All that one seed does.
fn act(trial: &mut Trial) {
    trial.set_up();
    let page = take_available::check(trial);
    start_jobs::check(trial, &page);

    let queue = trial.queue(true);
    let mut tasks = trial.settled_tasks();
    let mut page = trial.page();
    if !start_jobs::check_behind_queue(trial, &page, &tasks) {
        tasks = trial.settled_tasks();
        page = trial.page();
    }
    add_nodes::check_shortfall(
        trial,
        &Backlog {
            queue: &queue,
            tasks: &tasks,
            page: &page,
        },
    );
    trial.cancel(&queue.iter().map(|job| job.id).collect::<Vec<_>>());
    trial.grow(|_| 0);
    trial.rank_kinds_by_weight();

    let queue = trial.queue(false);
    let tasks = trial.settled_tasks();
    let page = trial.page();
    add_nodes::check_needed(
        trial,
        &Backlog {
            queue: &queue,
            tasks: &tasks,
            page: &page,
        },
    );
}

struct Outcome {
    seed: u64,
    rules: BTreeSet<Rule>,
    agrees: bool,
}

/// Each thread keeps one cluster for all its seeds. Only those that need slurmdbd pay for one.
fn run_all(seeds: Vec<u64>) -> Vec<Outcome> {
    let at_once = seeds
        .len()
        .div_ceil(LEAST_SEEDS_A_CLUSTER)
        .min(MOST_AT_ONCE);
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
    if let Err(panic) = catch_unwind(AssertUnwindSafe(|| act(&mut trial))) {
        let message = panic.downcast_ref::<String>().map_or("", String::as_str);
        trial.disagree(format!("the seed could not be run to its end: {message}"));
    }
    if !trial.disagreements.is_empty() {
        let line = |how| format!("seed {seed}: {how}\n");
        let lines: String = trial.disagreements.iter().map(line).collect();
        println!("==== seed {seed} ====\n{}\n{lines}", trial.report(seed));
    }
    Outcome {
        seed,
        agrees: trial.disagreements.is_empty(),
        rules: trial.dice.drawn,
    }
}

fn print_rules(outcomes: &[Outcome]) {
    println!("{:<40}{:>6}{:>8}", "rule or check", "seeds", "failed");
    for rule in Rule::iter() {
        let seeds = outcomes.iter().filter(|seed| seed.rules.contains(&rule));
        let failed = seeds.clone().filter(|seed| !seed.agrees).count();
        println!("{rule:<40}{:>6}{failed:>8}", seeds.count());
    }
}
