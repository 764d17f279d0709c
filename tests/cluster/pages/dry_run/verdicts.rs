//! Each verdict, beside what sbatch and the scheduler then do.

use serde_json::json;
use slurm_lab::{Cluster, Exporter, MAIL, Release};

use super::Seen::{self, Pending, Preempted, Refused, Started};
use super::{dry_run, submit_and_cancel};
use crate::answers::scheduler::{self, settle};
use crate::expect::settles;
use crate::pages::includes;
use crate::pages::limits::await_accounting;
use crate::watching;

/// The options, the verdict, part of the explanation, and what Slurm does.
type Case<'a> = (&'a str, &'a str, &'a str, Seen);

#[track_caller]
pub fn check(cluster: &Cluster, exporter: &Exporter, cases: &[Case<'_>]) {
    exporter.fresh();
    let answers = Vec::from_iter(cases.iter().map(|case| dry_run(exporter, "mail", case.0)));
    for (&(args, verdict, words, seen), answer) in cases.iter().zip(answers) {
        let mail = cluster.as_user(MAIL);
        assert_eq!(submit_and_cancel(cluster, &mail, args), seen, "{args}");
        let wanted = json!({"verdict": verdict, "explanation": format!("~{words}")});
        assert!(includes(&answer, &wanted), "{args}: {answer}");
    }
}

#[test]
fn counts_of_nodes_and_tasks_that_newer_releases_refuse() {
    let cluster = (scheduler::cluster().nodes("n[1-3] Gres=gpu:2"))
        .partition("main Nodes=ALL Default=YES MinNodes=2")
        .partition("gpu Nodes=ALL DefCpuPerGPU=2")
        .start();
    let exporter = watching(&cluster);
    let refused_since = |args, release| match Release::installed() >= release {
        true => (args, "never", "", Refused),
        false => (args, "starts", "room", Started),
    };
    let cases = [
        ("-c2", "starts", "room", Started),
        refused_since("-n1", Release(26, 5)),
        refused_since("-p gpu -n12 --gres=gpu:1", Release(23, 11)),
        refused_since(
            "-p gpu --ntasks-per-node=1 --gpus-per-task=1",
            Release(23, 2),
        ),
    ];
    check(&cluster, &exporter, &cases);
    cluster.reconfigure(|config| _ = config.set("EnforcePartLimits=ALL"));
    settles(&exporter, "slurm_up 1");
    check(&cluster, &exporter, &[refused_since("-c2", Release(23, 2))]);
}

#[test]
fn one_partition_that_shuts_a_user_out_refuses_the_job_only_in_the_oldest_release() {
    let cluster = (scheduler::cluster().nodes("n1"))
        .partition("main Nodes=n1 Default=YES")
        .partition("staff Nodes=n1 AllowGroups=daemon")
        .conf("EnforcePartLimits=ANY")
        .start();
    let case = match Release::installed() >= Release(23, 2) {
        true => ("-p main,staff", "starts", "room", Started),
        false => ("-p main,staff", "never", "groups", Refused),
    };
    check(&cluster, &watching(&cluster), &[case]);
}

#[test]
fn verdicts_on_nodes_partitions_and_malformed_requests() {
    let cluster = (scheduler::cluster().nodes("n[1-2] Features=ib"))
        .nodes("g1 Gres=gpu:a100:4")
        .partition("main Nodes=n[1-2] Default=YES MaxTime=120")
        .partition("gpu Nodes=g1")
        .partition("urgent Nodes=n1 PriorityTier=5")
        .partition("staff Nodes=n2 AllowGroups=daemon")
        .partition("post Nodes=n2 AllowGroups=mail")
        .partition("off Nodes=n2 State=DOWN")
        .partition("closing Nodes=n2 State=DRAIN")
        .conf("Licenses=solver:2\nMaxArraySize=100")
        .conf("PreemptType=preempt/partition_prio\nPreemptMode=CANCEL")
        .start();
    let running = cluster.allocate("-w n1 -c8 -L solver:2 -t 60");
    let exporter = watching(&cluster);
    let after = format!("-d afterok:{running}");
    let forgotten = match Release::installed() >= Release(23, 2) {
        true => ("-d afterok:999999", "never", "does not know", Refused),
        false => ("-d afterok:999999", "starts", "room", Started),
    };
    let outsider = match Release::installed() >= Release(23, 2) {
        true => Pending,
        false => Refused,
    };
    #[rustfmt::skip]
    check(&cluster, &exporter, &[
        ("-c8 -J x --mail-type=END", "starts", "room for it on n2", Started),
        ("-p gpu --gres=gpu:a100:4", "starts", "g1", Started),
        ("-p post", "starts", "n2", Started),
        ("-c2 : -p gpu --gres=gpu:1", "starts", "room", Started),
        ("-N2", "waits", "It needs 2 nodes", Pending),
        ("-L solver", "waits", "0 of 2 are free", Pending),
        ("-p off", "waits", "is down", Pending),
        ("--hold", "waits", "on hold", Pending),
        ("--begin=now+1hour", "waits", "may not start before", Pending),
        (&after, "waits", "to succeed", Pending),
        ("-t 121", "never", "allows 2 h", Pending),
        ("-p staff", "never", "groups", outsider),
        ("-p closing", "never", "draining", Refused),
        ("-p nowhere", "never", "no partition nowhere", Refused),
        ("--mem=17G", "never", "no node of partition main offers more", Refused),
        ("-p gpu --gres=gpu:5", "never", "5 GPUs", Refused),
        ("-p gpu --gres=gpu:1,gpu:a100:1", "never", "with and without a model", Refused),
        ("-C 'ib|eth'", "never", "feature eth", Refused),
        ("-w n9", "never", "no node n9", Refused),
        ("-w n2 -x n2", "never", "excludes", Refused),
        ("-L solver:3", "never", "only 2 solver licences", Refused),
        ("--array=1-100", "never", "MaxArraySize", Refused),
        ("--reservation=none", "never", "no reservation", Refused),
        ("--begin=now+2hours --deadline=now+1hour", "never", "deadline", Refused),
        forgotten,
        ("-p urgent", "preempts", "preempting job", Preempted),
    ]);
}

#[test]
fn verdicts_on_accounts_and_limits() {
    let cluster = (scheduler::cluster().nodes("n[1-2]").accounting())
        .partition("main Nodes=ALL Default=YES")
        .partition("short Nodes=ALL MaxTime=10")
        .partition("wide Nodes=ALL MinNodes=2")
        .conf("AccountingStorageEnforce=limits,qos\nEnforcePartLimits=ALL")
        .start();
    cluster.run_lines(
        "sacctmgr",
        "add qos strict MaxWall=30 Flags=DenyOnLimit
         add qos few MaxSubmitJobsPerUser=2
         add qos secret
         add account lab GrpTRES=cpu=6
         add account other
         add user mail Account=lab QOS=normal,strict,few",
    );
    await_accounting(&cluster, "ready");
    cluster.as_user(MAIL).allocate("-c4 -t 60");
    settle(&cluster);
    let exporter = watching(&cluster);
    #[rustfmt::skip]
    check(&cluster, &exporter, &[
        ("-c2", "starts", "room", Started),
        ("-A LAB -q strict", "starts", "room", Started),
        ("-q few --array=1-2", "starts", "first task", Started),
        ("-c3", "waits", "may use 6 CPUs (GrpTRES) and uses 4", Pending),
        ("-c7", "never", "accept it, and never start it", Pending),
        ("-q strict -t 31", "never", "refuse it", Refused),
        ("-q few --array=1-3", "never", "MaxSubmitJobsPerUser", Refused),
        ("-q secret", "never", "mail has no QOS secret", Refused),
        ("-p wide -w n2", "never", "requires at least 2", Refused),
        ("-p short -q strict", "never", "asks for 30 minutes, and partition short allows 10", Refused),
        ("-A other", "never", "mail has no account other", Refused),
        ("-p main,short -t 11", "never", "EnforcePartLimits", Refused),
    ]);
    exporter.fresh();
    let stranger = dry_run(&exporter, "daemon", "");
    assert_eq!(stranger["verdict"], "never", "{stranger}");
    assert!(scheduler::user(&cluster, "daemon").try_sbatch("").is_err());

    let wanted = json!({
        "verdict": "waits", "cause": "limit", "partition": "main",
        "limit": {"name": "GrpTRES", "owner": "lab", "used": 4, "requested": 3, "max": 6},
        "funnel": [{"rule": "partition", "nodes": 2}],
    });
    let answer = dry_run(&exporter, "mail", "-c3");
    assert!(includes(&answer, &wanted), "{answer}");
}
