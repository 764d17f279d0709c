//! Each cause's answer, against `squeue`.

use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;

use serde_json::{Value, json};
use slurm_lab::{Cluster, Exporter, Finished, JobId, MAIL, eventually};

use super::{answers, api, includes, job};
use crate::watching;

/// `squeue`'s fields, with times as Unix seconds.
fn squeue(cluster: &Cluster, id: JobId, format: &str) -> Vec<String> {
    let mut command = cluster.command("squeue");
    command.env("SLURM_TIME_FORMAT", "%s");
    let line =
        Finished::run(command.args(["-aht", "all", "-j", &id.to_string(), "-o", format])).success();
    // An array's pending record comes before its running tasks.
    line.lines()
        .next()
        .unwrap()
        .split('|')
        .map(str::to_owned)
        .collect()
}

/// `squeue` prints a description in place of some reasons.
fn reason(shown: &str) -> Option<&str> {
    match shown.split(',').next()? {
        "Nodes required for job are DOWN" => Some("Resources"),
        name => Some(name),
    }
}

/// The job's answer has what is `wanted`, and the facts that `squeue` has.
#[track_caller]
fn check(cluster: &Cluster, exporter: &Exporter, id: JobId, wanted: Value) {
    job(exporter, id, wanted);
    eventually("the answer to agree with squeue", || {
        let fields = squeue(cluster, id, "%i|%T|%u|%P|%r|%V|%Q");
        let theirs = json!({
            "id": fields[0],
            "state": fields[1].to_lowercase(),
            "user": fields[2],
            "account": null,
            "partitions": Vec::from_iter(fields[3].split(',')),
            "reason": reason(&fields[4]).filter(|_| fields[1] == "PENDING"),
            "submit_time": fields[5].parse::<i64>().unwrap(),
            "priority": fields[6].parse::<u64>().unwrap(),
        });
        let (_, ours) = api(exporter, &format!("jobs/{id}"));
        includes(&ours, &theirs).then_some(()).ok_or((ours, theirs))
    });
}

#[test]
fn jobs_that_wait_for_a_person_a_date_or_another_job() {
    let cluster = (Cluster::builder().nodes("n[1-4]"))
        .partition("main Nodes=n[1-3] Default=YES")
        .partition("short Nodes=n[3-4] MaxTime=120 MaxNodes=1")
        .partition("closed Nodes=n4 State=DOWN")
        .start();
    let mail = cluster.as_user(MAIL);
    let (running, cancelled) = (mail.allocate("-J twin -t 30"), mail.hold(""));
    let (by_owner, by_admin) = (mail.hold(""), mail.sbatch("--begin=tomorrow"));
    cluster.scontrol(format!("hold {by_admin}"));
    cluster.scontrol("create Reservation=later StartTime=tomorrow Duration=60 Nodes=n3 Users=mail");
    let cases = [
        (
            by_owner,
            json!({"cause": "held", "ahead": null, "explanation": format!("~Its owner can release it with `scontrol release {by_owner}`")}),
        ),
        (
            by_admin,
            json!({"cause": "held", "explanation": "~Only an administrator can release it"}),
        ),
        (
            mail.sbatch("--begin=now+3hours"),
            json!({"cause": "begin_time", "expected_start": null, "explanation": "~(in 3 h)"}),
        ),
        (
            mail.sbatch(format!("-d afterok:{running},afterany:{by_owner}")),
            json!({"cause": "dependency", "waits_for": [running.to_string(), by_owner.to_string()],
                   "explanation": format!("~job {running} to succeed and job {by_owner} to end. Job {running} is running, and ends by")}),
        ),
        (
            mail.sbatch("-J twin -d singleton"),
            json!({"cause": "dependency", "waits_for": [running.to_string()]}),
        ),
        (
            mail.sbatch(format!("-d afterok:{cancelled}")),
            json!({"cause": "invalid", "waits_for": [cancelled.to_string()], "explanation": format!("~Job {cancelled} was cancelled")}),
        ),
        (
            mail.sbatch("-p short -t 500"),
            json!({"cause": "invalid", "explanation": "~can never start: it asks for 8 h 20 min, and partition short allows 2 h."}),
        ),
        (
            mail.sbatch("-p short -t 5 -N2"),
            json!({"cause": "invalid", "explanation": "~it asks for 2 nodes, and partition short allows 1."}),
        ),
        (
            mail.sbatch("-p closed"),
            json!({"cause": "partition", "explanation": "~Partition closed is down"}),
        ),
        (
            mail.sbatch("--reservation=later -t 5"),
            json!({"cause": "reservation", "waits_for": ["later"], "explanation": "~reservation later, which begins at"}),
        ),
        (
            running,
            json!({"cause": null, "time_limit": 1800, "limit": null, "waits_for": [], "explanation": "~Its time limit ends it by"}),
        ),
        (
            cancelled,
            json!({"state": "cancelled", "start_time": null, "explanation": "~before it had started"}),
        ),
    ];
    cluster.cancel(cancelled);
    let exporter = watching(&cluster);
    for (id, wanted) in cases {
        check(&cluster, &exporter, id, wanted);
    }
    let theirs = squeue(&cluster, running, "%S|%e|%N");
    let time = |field: usize| theirs[field].parse::<i64>().unwrap();
    job(
        &exporter,
        running,
        json!({"start_time": time(0), "end_time": time(1), "nodes": theirs[2]}),
    );
}

#[test]
fn jobs_that_wait_for_nodes_name_them_and_their_place_in_line() {
    let cluster = (Cluster::builder()
        .nodes("g[1-3] Gres=gpu:h100:8")
        .nodes("n[1-2]"))
    .partition("gpu Nodes=g[1-3] Default=YES")
    .partition("also Nodes=g[1-3]")
    .partition("cpu Nodes=n[1-2]")
    .start();
    let running = cluster.allocate("-w g1 --gres=gpu:h100:8 -t 60");
    cluster.scontrol(["update", "NodeName=g3,n2", "State=DRAIN", "Reason=XID 79"]);
    let request = "-N2 --gres=gpu:h100:8 -t 30";
    let array = cluster.sbatch(format!("{request} --array=1-3"));
    cluster.hold(request);
    let (last, in_both) = (
        cluster.sbatch(request),
        cluster.sbatch(format!("{request} -p gpu,also")),
    );
    let (repair, named) = (cluster.sbatch("-p cpu -N2"), cluster.sbatch("-p cpu -w n2"));
    let exporter = watching(&cluster);

    let need = "~It needs 2 nodes with 8 h100 GPUs, 1 CPU and 100 MiB of memory each. \
        Partition gpu has 3 such nodes, and 1 is free; g3 is drained (XID 79). 3 tasks are ahead. Backfill plans";
    check(
        &cluster,
        &exporter,
        last,
        json!({"cause": "capacity", "ahead": 3, "explanation": need}),
    );
    let line = cluster.run("squeue", "-hr -p gpu -t PD --sort=-p,i -o %i");
    assert_eq!(
        line.lines().position(|id| id == last.to_string()),
        Some(3),
        "{line}"
    );
    job(&exporter, format!("{array}_3"), json!({"ahead": 2}));
    job(
        &exporter,
        in_both,
        json!({"ahead": 0, "partitions": ["gpu", "also"]}),
    );
    eventually("the plan to be backfill's", || {
        let theirs = squeue(&cluster, last, "%S")[0].parse::<i64>().ok();
        let ours = api(&exporter, &format!("jobs/{last}")).1["expected_start"].as_i64();
        (ours.is_some() && ours == theirs)
            .then_some(())
            .ok_or((ours, theirs))
    });
    check(
        &cluster,
        &exporter,
        repair,
        json!({"cause": "nodes", "waits_for": ["n2"], "explanation": "~n2 is drained (XID 79)"}),
    );
    check(
        &cluster,
        &exporter,
        named,
        json!({"cause": "nodes", "waits_for": ["n2"], "explanation": "~by name"}),
    );

    answers(
        &exporter,
        "nodes/g1",
        json!({"partitions": ["also", "gpu"], "reason": null, "jobs": {"listed": [{"id": running.to_string()}]}}),
    );
    answers(
        &exporter,
        "nodes/g3",
        json!({"state": "drained", "health": "failed", "reason": "XID 79", "jobs": {"count": 0}}),
    );
    let partition = answers(
        &exporter,
        "partitions/gpu",
        json!({
            "nodes": "g[1-3]",
            "failed_nodes": [{"name": "g3"}],
            "waiting": {"tasks": 6, "causes": [{"cause": "capacity", "tasks": 5}, {"cause": "held", "tasks": 1}]},
            "needed_nodes": [{"node_class": "8c-15g-8xh100"}],
        }),
    );
    let needed = exporter.fresh().sum(
        "slurm_node_class_needed_nodes",
        &[("node_class", "8c-15g-8xh100")],
    );
    assert_eq!(partition["needed_nodes"][0]["nodes"].as_f64(), Some(needed));

    cluster.scontrol("update NodeName=n2 State=RESUME");
    cluster.register("n2");
    cluster.wait_for_job(repair, "RUNNING");
}

#[test]
fn jobs_that_wait_for_licences_maintenance_a_throttle_or_a_clean_up() {
    let cluster = (Cluster::builder().nodes("n[1-2]").conf("Licenses=solver:4"))
        .partition("main Nodes=n1 Default=YES")
        .partition("closing Nodes=n2")
        .start();
    cluster.scontrol("create Reservation=firmware StartTime=now+30minutes Duration=60 Nodes=n2 Flags=MAINT Users=mail");
    let holder = cluster.allocate("-L solver:3 -t 20");
    let array = cluster.sbatch("--array=1-9%2 -t 10");
    let (licensed, too_long) = (
        cluster.sbatch("-L solver:2"),
        cluster.sbatch("-p closing -t 60"),
    );
    let exporter = watching(&cluster);

    let short =
        format!("~It needs 2 solver licences, and 1 of 4 is free. Job {holder} ends first, by");
    check(
        &cluster,
        &exporter,
        licensed,
        json!({"cause": "license", "waits_for": ["solver"], "explanation": short}),
    );
    let throttle = json!({"name": "ArrayTaskThrottle", "scope": "array", "owner": array.to_string(), "used": 2, "max": 2});
    check(
        &cluster,
        &exporter,
        array,
        json!({"cause": "limit", "tasks": 7, "limit": throttle}),
    );
    let overlap = "~It may run for 60 minutes, and reservation firmware takes its nodes at";
    check(
        &cluster,
        &exporter,
        too_long,
        json!({"cause": "maintenance", "waits_for": ["firmware"], "explanation": overlap}),
    );
    cluster.scontrol(format!("update JobId={too_long} TimeLimit=20"));
    cluster.wait_for_job(too_long, "RUNNING");

    cluster.scontrol(format!("suspend {holder}"));
    check(
        &cluster,
        &exporter,
        holder,
        json!({"state": "suspended", "explanation": "~has been suspended since"}),
    );
    cluster.hold_job_ends(true);
    cluster.cancel(too_long);
    check(
        &cluster,
        &exporter,
        too_long,
        json!({"state": "completing", "explanation": "~still cleaning up on n2"}),
    );
}

#[test]
fn a_job_that_waits_for_something_else_gets_slurms_reason_in_words() {
    let cluster = Cluster::start();
    let prolog = cluster.sandbox().write(
        "prolog",
        "#!/bin/sh
exec sleep 600
",
    );
    fs::set_permissions(&prolog, Permissions::from_mode(0o755)).unwrap();
    cluster.edit_config(|config| _ = config.set(&format!("PrologSlurmctld={}", prolog.display())));
    cluster.slurmctld().restart();
    let exporter = watching(&cluster);
    let id = cluster.sbatch("");
    job(
        &exporter,
        id,
        json!({"state": "configuring", "explanation": "~prolog"}),
    );
    cluster.scontrol(format!("requeue {id}"));
    check(
        &cluster,
        &exporter,
        id,
        json!({"cause": "other", "explanation": "~still cleaning up its last run"}),
    );
}
