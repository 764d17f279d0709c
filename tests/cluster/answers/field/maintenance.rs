//! Reservations to come, and reboots.

use super::{explained, waiting};
use crate::answers::scheduler::{cluster, settle, settled};
use crate::expect::expect;
use crate::once;

const ALL_NODES: &str = "Duration=60 Users=root Flags=MAINT,IGNORE_JOBS Nodes=ALL";

#[test]
fn maintenance_on_a_full_cluster() {
    let cluster = cluster().start();
    cluster.allocate("-N2 --exclusive -t118");
    cluster.scontrol(format!(
        "create Reservation=work StartTime=now+120minutes {ALL_NODES}"
    ));
    let job = waiting(&cluster, "-c8 -t600");
    let phrases = [
        "reservation work takes its nodes",
        "Running jobs leave no room for it on 2 such nodes",
    ];
    let answer = explained(&cluster, job, "maintenance", &phrases);
    assert_eq!(answer["options"], serde_json::json!([]));
    cluster.scontrol(format!("update JobId={job} TimeLimit=5"));
    assert_eq!(settled(&cluster, "PENDING"), 1);
}

#[test]
fn two_reservations() {
    let cluster = cluster().start();
    cluster.scontrol(
        "create Reservation=class StartTime=now+10minutes Duration=20 Users=root Nodes=n1",
    );
    cluster.scontrol(format!(
        "create Reservation=work StartTime=now+40minutes {ALL_NODES}"
    ));
    let job = waiting(&cluster, "-t120");
    let answer = explained(
        &cluster,
        job,
        "maintenance",
        &["reservation work takes its nodes", "a time limit of 3"],
    );
    assert_eq!(answer["waits_for"], serde_json::json!(["work"]));
    cluster.scontrol(format!("update JobId={job} TimeLimit=35"));
    cluster.wait_for_job(job, "RUNNING");
}

#[test]
fn rolling_reboot() {
    let cluster = cluster().conf("RebootProgram=/bin/true").start();
    cluster.allocate("-N2 -t60");
    cluster.scontrol("reboot ASAP ALL");
    settle(&cluster);
    let job = waiting(&cluster, "-c1 -t5");
    explained(
        &cluster,
        job,
        "maintenance",
        &["A reboot keeps new jobs off n[1-2]"],
    );
    let page = once(&cluster);
    cluster.scontrol("cancel_reboot n[1-2]");
    // Otherwise Slurm 22.05 does not offer a busy node again.
    cluster.reconfigure(|_| {});
    cluster.wait_for_job(job, "RUNNING");
    expect(&page, "slurm_node_class_needed_nodes 0");
}
