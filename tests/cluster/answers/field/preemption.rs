//! Owners who preempt guests.

use serde_json::json;
use slurm_lab::{Cluster, eventually};

use super::{explained, waiting};
use crate::answers::plan::takes;
use crate::answers::scheduler::cluster;
use crate::expect::expect;
use crate::once;

fn with_guests(nodes: usize, conf: &str, guests: &str) -> Cluster {
    (cluster().nodes("g[1-10] Gres=gpu:4"))
        .conf(&format!(
            "PreemptType=preempt/partition_prio\nPreemptMode=CANCEL\n{conf}"
        ))
        .partition(&format!(
            "main Nodes=g[1-{nodes}] PriorityTier=2 Default=YES"
        ))
        .partition(&format!("guest Nodes=g[1-{nodes}] PriorityTier=1 {guests}"))
        .start()
}

#[test]
fn guest_has_its_grace_time() {
    let cluster = with_guests(2, "", "GraceTime=300");
    let guest = cluster.allocate("-p guest -N2 --gres=gpu:4 -t600");
    let job = cluster.as_user(slurm_lab::MAIL).sbatch("--gres=gpu:4");
    eventually("the guest to be preempted", || {
        !cluster
            .scontrol(format!("show job {guest}"))
            .contains("PreemptTime=None")
    });
    let answer = explained(
        &cluster,
        job,
        "capacity",
        &[&format!("Slurm is preempting job {guest}")],
    );
    assert_eq!(answer["waits_for"], json!([guest.to_string()]));
    let wait = answer["expected_start"].as_i64().unwrap() - answer["as_of"].as_i64().unwrap();
    assert!((0..=300).contains(&wait), "{answer}");
    expect(
        &once(&cluster),
        "slurm_node_class_needed_nodes 0\nslurm_node_class_shortfall_nodes 0",
    );
    cluster.cancel(guest);
    cluster.wait_for_job(job, "RUNNING");
}

#[test]
fn guest_is_exempt_for_a_while() {
    let cluster = with_guests(2, "PreemptExemptTime=10:00", "");
    let guest = cluster.allocate("-p guest -N2 --gres=gpu:4 -t600");
    let job = waiting(&cluster, "--gres=gpu:4");
    let answer = explained(
        &cluster,
        job,
        "capacity",
        &[&format!("It can preempt job {guest} from")],
    );
    let began =
        crate::pages::api(&crate::watching(&cluster), &format!("jobs/{guest}")).1["start_time"]
            .clone();
    assert_eq!(
        answer["expected_start"],
        json!(began.as_i64().unwrap() + 600)
    );
    expect(&once(&cluster), "slurm_node_class_needed_nodes 0");
    cluster.reconfigure(|config| _ = config.set("PreemptExemptTime=00:01"));
    cluster.wait_for_job(job, "RUNNING");
}

#[test]
fn the_plan_uses_the_room_that_a_job_may_take_by_preemption() {
    let cluster = with_guests(8, "", "");
    cluster.allocate("-p guest -N4 --exclusive");
    cluster.allocate("-w g[5-8] --exclusive");
    waiting(&cluster, "-N6 --exclusive");
    let page = once(&cluster);
    takes(&cluster, "g[1-9]", "g[1-10]");
    expect(&page, "slurm_node_class_needed_nodes 2");
}
