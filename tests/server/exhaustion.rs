//! The port stays open through a lack of descriptors or threads.

use std::io::Write;

use slurm_lab::eventually;

use crate::client::{Reply, SCRAPE};
use crate::watched::Watched;

#[test]
fn recovers_from_running_out_of_descriptors() {
    let watched = Watched::start();
    for limit in [64, 65] {
        watched.with_limit("nofile", limit, || {
            let idle: Vec<_> = (0..100)
                .map(|n| watched.caller.at(10 + n % 5).connect())
                .collect();
            eventually("descriptors to run out", || {
                watched.handlers() > 40 && watched.exporter.log_lines("Too many open files") > 0
            });
            let mut waiting = watched.caller.at(2).connect();
            waiting.write_all(SCRAPE.as_bytes()).unwrap();
            drop(idle);
            assert_eq!(Reply::read(waiting).unwrap().status, 200);
            watched.assert_comes_to_rest();
            assert!(watched.caller.is_served());
        });
    }
    assert_eq!(watched.exporter.log_lines("cannot accept"), 1);
}

#[test]
fn recovers_from_running_out_of_threads() {
    let watched = Watched::start();
    watched.with_limit("nproc", 1, || {
        // More than one address may hold, so that a place not given back would show.
        for _ in 0..50 {
            assert_eq!(watched.caller.get("/metrics").status, 503);
        }
    });
    assert!(watched.caller.is_served());
    watched.assert_comes_to_rest();
    assert_eq!(watched.exporter.log_lines("cannot start a thread"), 1);
}
