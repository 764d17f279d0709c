//! Each option is followed as it is printed, and starts the job.

use serde_json::{Value, json};
use slurm_lab::{Cluster, Exporter, JobId, MAIL};

use super::{dry_run, follow, options, run_commands, words};
use crate::answers::scheduler::{self, cancel, maintenance_in_ten_minutes, settle};
use crate::pages::limits::await_accounting;
use crate::pages::{api, includes, job};
use crate::watching;

fn texts(answer: &Value) -> Vec<&str> {
    Vec::from_iter(
        options(answer)
            .iter()
            .filter_map(|option| option["text"].as_str()),
    )
}

#[track_caller]
fn settled_job(cluster: &Cluster, exporter: &Exporter, id: JobId) -> Value {
    settle(cluster);
    exporter.fresh();
    api(exporter, &format!("jobs/{id}")).1
}

/// Follows the option that begins with `text`, both for a dry run and for the waiting job. Releases
/// record some jobs differently, so `text` may have alternatives, with a `|` between them.
#[track_caller]
fn starts_it(cluster: &Cluster, exporter: &Exporter, args: &str, text: &str) {
    let mail = cluster.as_user(MAIL);
    for is_submitted in [false, true] {
        exporter.fresh();
        let id = is_submitted.then(|| mail.sbatch(words(args)));
        let answer = match id {
            Some(id) => settled_job(cluster, exporter, id),
            None => dry_run(exporter, "mail", args),
        };
        let at = texts(&answer)
            .iter()
            .position(|own| text.split('|').any(|text| own.starts_with(text)));
        let option = &options(&answer)[at.unwrap_or_else(|| panic!("{args}: {answer}"))];
        assert_eq!(
            follow(cluster, &mail, option, args, id),
            Ok(()),
            "{args}: {option}"
        );
    }
}

#[test]
fn a_smaller_figure_or_another_partition_starts_the_job() {
    let cluster = (scheduler::cluster()
        .nodes("n1 Gres=gpu:4 Features=ib")
        .nodes("n[2-3]"))
    .partition("main Nodes=n[1-2] Default=YES")
    .partition("spare Nodes=n3")
    .partition("whole Nodes=n2 OverSubscribe=EXCLUSIVE")
    .conf("Licenses=solver:3")
    .start();
    cluster.allocate("-w n1 -c5 --mem=10000 --gres=gpu:2 -L solver -t 60");
    cluster.allocate("-w n2 -c8 -t 60");
    let exporter = watching(&cluster);
    for (args, text) in [
        ("--gres=gpu:4", "Ask for 2 GPUs, not 4."),
        ("--mem=8G", "Ask for 6,000 MiB of memory, not 8 GiB."),
        (
            "-c2 --mem-per-cpu=4000",
            "Ask for 3,000 MiB of memory for each CPU",
        ),
        ("-c6", "Ask for 3 CPUs, not 6."),
        ("-n6", "Ask for 3 tasks, not 6."),
        (
            "-n4 --ntasks-per-node=2",
            "Ask for 2 tasks, not 4.|Ask for 1 node, not 2.",
        ),
        ("-N2", "Ask for 1 node, not 2."),
        ("-c6", "Use partition spare."),
        ("-L solver:3", "Ask for 2 licences, not 3."),
        ("-p whole", "Use partition main."),
        ("--exclusive", "Leave out --exclusive."),
    ] {
        starts_it(&cluster, &exporter, args, text);
    }
    exporter.fresh();
    let refused = dry_run(&exporter, "mail", "-L solver:4");
    assert_eq!(texts(&refused), ["Ask for 2 licences, not 4."]);
    let hopeless = dry_run(&exporter, "mail", "--gres=gpu:4 -c8 -Cib");
    let funnel =
        json!([{"nodes": 2}, {"rule": "constraint", "nodes": 1}, {"rule": "room", "nodes": 0}]);
    let wanted = json!({"verdict": "waits", "options": [], "funnel": funnel});
    assert!(includes(&hopeless, &wanted), "{hopeless}");
}

#[test]
fn a_shorter_time_limit_is_offered_only_where_it_starts_the_job() {
    let cluster = scheduler::cluster().nodes("n[1-2]").start();
    maintenance_in_ten_minutes(&cluster, "n[1-2]");
    let exporter = watching(&cluster);
    starts_it(&cluster, &exporter, "-t 60", "Ask for a time limit of");

    // The array's own id would also cut the time of its running tasks.
    let mail = cluster.as_user(MAIL);
    let array = mail.sbatch("--array=4-6 -t 60");
    let answer = settled_job(&cluster, &exporter, array);
    run_commands(&cluster, &mail, &options(&answer)[0]).unwrap();
    settle(&cluster);
    assert_eq!(cluster.run("squeue", "-hr -t R -o %K"), "4");
    cancel(&cluster, &[array]);

    // Backfill keeps the free node for a larger job, which starts before the maintenance.
    cluster.scontrol("update Reservation=work StartTime=now+4days");
    cluster.allocate("-w n1 -c8 -t 100");
    cluster.sbatch("-N2 --exclusive -t 60");
    settle(&cluster);
    exporter.fresh();
    let answer = dry_run(&exporter, "mail", "-n4 -t 6-0");
    assert!(
        texts(&answer)[0].ends_with(" minutes, not 6 days."),
        "{answer}"
    );
    starts_it(&cluster, &exporter, "-n4 -t 6-0", "Ask for a time limit of");
}

#[test]
fn a_raised_limit_has_room_for_the_jobs_ahead_too() {
    let cluster = (scheduler::cluster().nodes("n[1-2]").accounting())
        .conf("AccountingStorageEnforce=limits,qos")
        .start();
    cluster.run_lines(
        "sacctmgr",
        "add qos wide GrpTRES=cpu=99
         add account lab GrpTRES=cpu=2
         add user mail Account=lab QOS=normal,wide",
    );
    await_accounting(&cluster, "ready");
    let (mail, exporter) = (cluster.as_user(MAIL), watching(&cluster));
    mail.allocate("-c2 -w n1 -t 60");
    starts_it(&cluster, &exporter, "-c2", "Use QOS wide.");

    // The first would take the only node that has room for the second.
    let first = mail.sbatch("-c8 -t 10");
    let second = mail.sbatch("-c7 -t 10");
    let third = mail.sbatch("-c2 -t 10");
    let by_administrator = |id| {
        let answer = settled_job(&cluster, &exporter, id);
        (options(&answer)
            .iter()
            .find(|option| option["by"] == "administrator"))
        .cloned()
    };
    assert_eq!(by_administrator(second), None);
    cancel(&cluster, &[second]);
    let option = by_administrator(third).expect("an option");
    let text = "Raise GrpTRES of account lab to 12 CPUs. That also starts 1 task ahead of it.";
    assert!(
        includes(&option, &json!({"text": text, "args": null})),
        "{option}"
    );
    assert_eq!(follow(&cluster, &mail, &option, "", Some(third)), Ok(()));
    assert_eq!(cluster.job_state(first), "RUNNING");
}

#[test]
fn a_hold_a_dependency_and_a_begin_time_hide_nothing_behind_them() {
    let cluster = (scheduler::cluster().nodes("n1").conf("Licenses=solver:2")).start();
    let first = cluster.allocate("-L solver -t 30");
    let last = cluster.allocate("-L solver -t 90");
    let (mail, exporter) = (cluster.as_user(MAIL), watching(&cluster));
    let delayed = format!("-d after:{first}+30");
    starts_it(&cluster, &exporter, "--hold", "");
    starts_it(&cluster, &exporter, "--begin=now+1hour", "");
    starts_it(&cluster, &exporter, &delayed, "");

    let says = |id, words: &str| job(&exporter, id, json!({"explanation": format!("~{words}")}));
    let words =
        format!("It waits for 30 minutes to pass after job {first} starts. Job {first} began at");
    says(mail.sbatch(delayed), &words);

    let held = mail.sbatch(format!("-d afterok:{first} --begin=now+1hour -c8 -t 7-0"));
    cluster.scontrol(format!("uhold {held}"));
    let answer = says(
        held,
        &format!("It is on hold. It waits for job {first} to succeed."),
    );
    assert_eq!(answer["options"], json!([]));
    says(held, "It may not start before");
    says(held, "it would then wait on. It needs 1 node with 8 CPUs");
    says(
        held,
        &format!("Its owner can release it with `scontrol release {held}`"),
    );
    assert!(
        exporter
            .get(&format!("/jobs/{held}"))
            .body
            .contains("<bdi>7 days</bdi>")
    );

    let words = format!("There is enough once 2 jobs have ended. The last is job {last}");
    says(mail.sbatch("-L solver:2"), &words);

    let het = mail.sbatch("-c8 -t 5 : -c1 -t 5");
    let answer = settled_job(&cluster, &exporter, het);
    assert!(
        !answer["explanation"].to_string().contains(" ago"),
        "{answer}"
    );
    let start = answer["expected_start"].as_i64();
    assert!(
        start.is_none() || start > answer["as_of"].as_i64(),
        "{answer}"
    );
}

#[test]
fn a_failed_launch_and_a_requeue_say_what_happened() {
    let cluster = (Cluster::builder().nodes("n[1-2]").slurmd("real"))
        .partition("main Nodes=ALL Default=YES")
        .partition("urgent Nodes=n2 PriorityTier=5")
        .conf("PreemptType=preempt/partition_prio\nPreemptMode=REQUEUE")
        .start();
    let exporter = watching(&cluster);
    let says = |id, words: &str| job(&exporter, id, json!({"explanation": format!("~{words}")}));
    says(
        cluster.sbatch("-w real --output=/dev/null/out"),
        "Slurm could not launch it",
    );

    let [failing, preempted] =
        ["n1", "n2"].map(|node| cluster.sbatch(format!("--requeue -c8 -w {node}")));
    for id in [failing, preempted] {
        job(&exporter, id, json!({"state": "running"}));
    }
    cluster.scontrol("update NodeName=n1 State=DOWN Reason=fan");
    says(failing, "It was requeued because node n1 failed.");
    cluster.sbatch("-p urgent");
    says(
        preempted,
        "It was requeued because another job preempted it on n2.",
    );
}
