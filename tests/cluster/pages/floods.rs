//! Whatever readers type, and however many do, the exporter stays small.

use std::thread;

use slurm_lab::{Cluster, eventually};

use crate::expect::settles;
use crate::exporter;

#[test]
fn what_is_typed_is_bounded_under_a_memory_cap() {
    let cluster = Cluster::builder().nodes("n[1-4]").start();
    let array = cluster.hold("--array=1-3");
    // The cap is on what is written to, and not on the addresses that each thread's arena reserves.
    let exporter = exporter(&cluster)
        .under("prlimit --data=1073741824")
        .start();
    settles(&exporter, "slurm_up 1");
    let hosts = |letters: usize| format!("/search?q={}%5B1-65535%5D", "a".repeat(letters));
    let requests = [
        (hosts(7900), 400),
        (hosts(3900), 404),
        (hosts(55), 404),
        ("/search?q=n%5B1-65535%5D".to_owned(), 200),
        ("/search?q=n%5B1-99999%5D%5B1-99999%5D".to_owned(), 404),
        (format!("/jobs/{array}_%5B1-4294967295%5D"), 200),
        (
            format!("/jobs/{array}_%5B{}%5D", ["0-4000000:2"; 300].join(",")),
            404,
        ),
        ("/jobs?node=n%5B1-65535%5D".to_owned(), 200),
        (format!("/nodes?q={}", "n".repeat(7900)), 400),
        (format!("/api/v1/jobs/{}", "1".repeat(7900)), 400),
        (format!("/nodes/{}", "n".repeat(7900)), 400),
    ];
    thread::scope(|scope| {
        for _ in 0..12 {
            scope.spawn(|| {
                for (route, status) in &requests {
                    // On a busy machine the exporter may ask a reader to come back.
                    let answered = eventually("a turn among the readers", || {
                        Some(exporter.get(route).status).filter(|&status| status != 503)
                    });
                    assert_eq!(answered, *status, "{route}");
                }
            });
        }
    });
    let status = std::fs::read_to_string(format!("/proc/{}/status", exporter.pid())).unwrap();
    let peak = status.lines().find_map(|line| line.strip_prefix("VmHWM:"));
    let kib: u64 = peak.unwrap().trim_end_matches("kB").trim().parse().unwrap();
    assert!(kib < 200 << 10, "{kib} KiB");
    settles(&exporter, "slurm_up 1\nslurm_exporter_panics_total 0");
}
