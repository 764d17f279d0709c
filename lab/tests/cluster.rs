//! The lab's clusters do what the exporter's tests rely on.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;

use slurm_lab::{Cluster, Host, MAIL, NAMELESS, NOBODY, eventually};

#[test]
fn simulated_nodes_take_jobs_from_several_users() {
    let cluster = Cluster::builder()
        .nodes("n[1-2]")
        .nodes("g1 Sockets=2 CoresPerSocket=2 Gres=gpu:a100:4 State=CLOUD")
        .gres("NodeName=g1 Name=gpu Type=a100 File=/dev/fake[0-3]")
        .conf("DefMemPerCPU=250")
        .start();
    let running = cluster.as_user(NOBODY).allocate("-c2 -w n1");
    assert_eq!(
        cluster.job_field(running, "%T %U %C %m"),
        "RUNNING 65534 2 250M"
    );
    let held = cluster
        .as_user(NAMELESS)
        .hold([OsStr::from_bytes(b"-Ja b\xff")]);
    assert_eq!(
        cluster.job_field(held, "%r %U %j"),
        "JobHeldUser 54321 a b\u{fffd}"
    );
    let booting = cluster.allocate("--gpus=3");
    assert_eq!(cluster.job_field(booting, "%T %N"), "CONFIGURING g1");

    assert!(cluster.try_allocate("-c8 -w n1").is_err());
    let drain = "update NodeName=n2 State=DRAIN Reason=test";
    assert!(
        !cluster
            .as_user(NOBODY)
            .try_run("scontrol", drain)
            .status
            .success()
    );
    let counts = cluster.rpc_counts();
    assert_eq!(counts.of("REQUEST_SUBMIT_BATCH_JOB"), 1);
    assert_eq!(counts.by_uid[&NAMELESS], 1);
}

#[test]
fn jobs_end_on_simulated_nodes() {
    let cluster = Cluster::builder().nodes("n[1-60]").start();
    let wide = cluster.allocate("-N60");
    cluster.cancel(wide);
    cluster.wait_for_job(wide, "CANCELLED");

    // More jobs than the controller has agents.
    cluster.sbatch("--array=1-150");
    let count = |state| cluster.run("squeue", ["-h", "-t", state]).lines().count();
    eventually("the array to start", || count("RUNNING") == 150);
    cluster.run("scancel", "--partition=main");
    eventually("the array to end", || {
        cluster.run("squeue", "-h").is_empty()
    });

    cluster.hold_job_ends(true);
    let lingering = cluster.allocate("");
    cluster.cancel(lingering);
    assert_eq!(cluster.job_state(lingering), "COMPLETING");
    cluster.hold_job_ends(false);
    cluster.wait_for_job(lingering, "CANCELLED");
    assert_eq!(cluster.run("sinfo", "-h -o %T,%D"), "idle,60");
}

#[test]
fn the_controller_recovers_from_faults() {
    let cluster = Cluster::builder().message_timeout(3).start();
    let answers = || cluster.try_run("sdiag", "").status.success();
    let job = cluster.allocate("-c2");

    cluster.slurmctld().freeze();
    assert!(!answers());
    cluster.slurmctld().thaw();
    eventually("an answer after the thaw", answers);

    cluster.munged().stop();
    assert!(!answers());
    cluster.munged().start();
    eventually("an answer with a new munged", answers);

    cluster.reconfigure(|config| {
        config.partition("extra Nodes=n2");
    });
    assert_eq!(cluster.run("sinfo", "-h -p extra -o %N"), "n2");

    cluster.edit_config(|config| {
        config.nodes("n3");
    });
    let pid = cluster.slurmctld().pid();
    cluster.slurmctld().restart();
    assert_ne!(cluster.slurmctld().pid(), pid);
    assert_eq!(cluster.job_state(job), "RUNNING");
    assert_eq!(cluster.run("sinfo", "-h -p main -o %D"), "3");

    cluster.restart_clean();
    assert_eq!(cluster.run("squeue", "-h --states=all"), "");
    assert_eq!(cluster.hold(""), job);
}

#[test]
fn jobs_end_on_a_real_slurmd() {
    let cluster = Cluster::builder()
        .slurmd("r1 CPUs=4")
        .partition("low Nodes=r1 Default=YES PriorityTier=1")
        .partition("high Nodes=r1 PriorityTier=2")
        .conf("PreemptType=preempt/partition_prio\nPreemptMode=CANCEL")
        .start();
    let completes = cluster.sbatch_script("", "echo ran > proof");
    let fails = cluster.sbatch_script("", "exit 3");
    cluster.wait_for_job(completes, "COMPLETED");
    cluster.wait_for_job(fails, "FAILED");
    assert_eq!(cluster.run("cat", "proof"), "ran");

    let victim = cluster.sbatch("-c4");
    cluster.wait_for_job(victim, "RUNNING");
    let urgent = cluster.sbatch_script("-c4 -p high", "true");
    cluster.wait_for_job(victim, "PREEMPTED");
    cluster.wait_for_job(urgent, "COMPLETED");
}

#[test]
fn accounting_enforces_limits_and_survives_a_restart() {
    let cluster = Cluster::builder()
        .nodes("g1 Gres=gpu:a100:4")
        .gpu_accounting(&["a100"])
        .conf("AccountingStorageEnforce=limits,qos")
        .start();
    cluster.sacctmgr("add account physics GrpTRES=gres/gpu=1");
    cluster.sacctmgr("add user mail account=physics");
    let user = cluster.as_user(MAIL);
    eventually("the new association", || user.try_allocate("--gres=gpu:1"));
    let blocked = user.sbatch("--gres=gpu:1");
    eventually("the limit", || {
        cluster.job_field(blocked, "%r") == "AssocGrpGRES"
    });
    assert!(
        cluster
            .run("sshare", "-anP -o account,user")
            .contains("physics|mail")
    );

    cluster.slurmdbd().kill();
    cluster.slurmdbd().start();
    assert_eq!(
        cluster.sacctmgr("-nP show account physics format=account"),
        "physics"
    );
}

#[test]
fn the_backup_takes_over_and_hands_back() {
    let cluster = Cluster::builder().backup().start();
    let hosts = [Host::Controller(0), Host::Controller(1), Host::Other];
    let names = hosts.map(|host| cluster.on_host(host).run("hostname", ""));
    assert_eq!(names, ["ctl0", "ctl1", "login"]);
    let job = cluster.allocate("");

    cluster.takeover();
    assert_eq!(cluster.job_state(job), "RUNNING");
    let second = cluster.hold("");

    // With the backup gone, only a primary that has taken its state over knows the second job.
    cluster.controller(0).start();
    cluster.controller(1).kill();
    assert_eq!(cluster.job_state(second), "PENDING");

    cluster.controller(1).start();
    cluster.controller(0).kill();
    eventually("a takeover unasked", || cluster.try_run("squeue", "").ok());
    assert_eq!(cluster.job_state(job), "RUNNING");
}
