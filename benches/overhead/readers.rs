//! How much later the refreshes come while readers ask for pages without a pause.

use std::sync::atomic::{AtomicBool, Ordering};
use std::thread;
use std::time::Instant;

use slurm_lab::{Exporter, eventually};

use crate::cluster::BigCluster;
use crate::refreshes::start_exporter;
use crate::report::Report;
use crate::scrape::LISTS;

const READERS: usize = 32;
/// Two whole loads, each with the partial ones that follow it.
const REFRESHES: u32 = 8;
const PAGES: [&str; 4] = [
    "",
    "jobs/20000",
    "partitions/all",
    "try?user=user1&args=-pgpu+-N50+--gres%3Dgpu:8",
];

pub fn delay(big: &BigCluster, report: &mut Report) {
    let exporter = start_exporter(&big.cluster, "--refresh-interval=3s --log.level=debug");
    let alone = interval(big, &exporter);
    let is_over = AtomicBool::new(false);
    let read = |first: usize| {
        let routes = PAGES.iter().chain(&LISTS).cycle().skip(first);
        let routes = routes.take_while(|_| !is_over.load(Ordering::Relaxed));
        let answers = routes.filter_map(|route| exporter.try_get(&format!("/{route}")).ok());
        answers.filter(|answer| answer.status == 200).count()
    };
    let (flooded, pages) = thread::scope(|scope| {
        let readers = Vec::from_iter((0..READERS).map(|first| scope.spawn(move || read(first))));
        let flooded = interval(big, &exporter);
        is_over.store(true, Ordering::Relaxed);
        let pages = readers.into_iter().flat_map(|reader| reader.join());
        (flooded, pages.sum::<usize>())
    });
    eprintln!("    the readers got {pages} pages");
    let what = "From one refresh to the next with 32 readers, to that with none, s";
    report.ratio(what, &[[flooded, alone]], 1.2);
}

/// The mean time between refreshes, once the interval has adapted, with 20 jobs changing before each.
fn interval(big: &BigCluster, exporter: &Exporter) -> f64 {
    let refreshes = || exporter.log().matches("to read Slurm").count();
    let next = || {
        let before = refreshes();
        big.change();
        eventually("the next refresh", || refreshes() > before);
    };
    (0..REFRESHES / 2).for_each(|_| next());
    let began = Instant::now();
    (0..REFRESHES).for_each(|_| next());
    (began.elapsed() / REFRESHES).as_secs_f64()
}
