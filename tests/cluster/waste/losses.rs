//! Runs that were requeued, whose records the controller wipes.

use slurm_lab::{Cluster, Exporter, JobId, Page, eventually};

use super::{boot, let_run, time};
use crate::expect::{expect, settles, sum};
use crate::watching;

const LOST: &str = "slurm_partition_lost_resource_seconds_total";

/// The run stopped after `let_run`, and before its job was submitted anew.
#[track_caller]
fn expect_lost(
    cluster: &Cluster,
    page: &Page,
    (job, start): (JobId, f64),
    rate: f64,
    series: &str,
) {
    cluster.wait_for_job(job, "PENDING");
    let bounds = 2.0 * rate..=(time(cluster, job, "SubmitTime") - start) * rate;
    let lost = sum(page, series).unwrap();
    assert!(
        bounds.contains(&lost),
        "{series} is {lost}, not in {bounds:?}"
    );
}

fn running(cluster: &Cluster, job: JobId) -> (JobId, f64) {
    let_run(cluster, job);
    (job, time(cluster, job, "StartTime"))
}

#[test]
fn a_requeue_has_the_cause_that_its_nodes_show_and_else_none() {
    let cluster = Cluster::builder().nodes("g[1-4] Gres=gpu:a100:4").start();
    let exporter = watching(&cluster);
    let jobs = [
        "-A wide -w g[1-2] --gres=gpu:2",
        "-A own -w g3 --gres=gpu:1",
        "-A late -w g4 --gres=gpu:3",
    ];
    let jobs = jobs.map(|job| cluster.sbatch(job));
    let [wide, own, late] = jobs.map(|job| running(&cluster, job));
    expect(
        &exporter.fresh(),
        format!(
            "{LOST}{{resource=gpu,model=a100,cause=node_fail}} 0\nslurm_job_interruptions_total 0"
        ),
    );

    // The last job's node goes down only after a user has requeued the job.
    exporter.freeze();
    cluster.scontrol("update NodeName=g2 State=DOWN Reason=dead");
    cluster.scontrol(format!("requeue {},{}", own.0, late.0));
    cluster.wait_for_job(late.0, "PENDING");
    let clock = cluster.allocate("-w g3");
    let_run(&cluster, clock);
    cluster.scontrol("update NodeName=g4 State=DOWN Reason=later");
    exporter.thaw();

    let page = settles(
        &exporter,
        "slurm_job_interruptions_total{cause=node_fail} 1
         slurm_job_interruptions_total{cause=other} 2
         slurm_job_requeues_total 3
         slurm_job_ends_total 0
         slurm_node_job_failures_total{node_name=g1} 1
         slurm_node_job_failures_total 2
         slurm_node_job_failure_streak absent",
    );
    let gpus =
        |labels| format!("slurm_account_lost_resource_seconds_total{{resource=gpu,{labels}}}");
    expect_lost(
        &cluster,
        &page,
        wide,
        4.0,
        &format!("{LOST}{{resource=gpu,cause=node_fail}}"),
    );
    expect_lost(
        &cluster,
        &page,
        wide,
        4.0,
        &gpus("account=wide,cause=node_fail"),
    );
    expect_lost(&cluster, &page, own, 1.0, &gpus("account=own,cause=other"));
    expect_lost(
        &cluster,
        &page,
        late,
        3.0,
        &gpus("account=late,cause=other"),
    );
}

#[test]
fn a_requeue_that_is_slow_to_clean_up_counts_once_and_is_completing_meanwhile() {
    let cluster = Cluster::start();
    let exporter = watching(&cluster);
    let job = running(&cluster, cluster.sbatch("-N2"));
    exporter.fresh();
    cluster.hold_job_ends(true);
    cluster.scontrol("update NodeName=n2 State=DOWN Reason=dead");
    let stuck = settles(
        &exporter,
        "slurm_job_interruptions_total{cause=node_fail} 1",
    );
    let since = "slurm_partition_completing_since_timestamp_seconds";
    let stopped = sum(&stuck, since).unwrap();
    let lost = format!(
        "{LOST}{{resource=cpu,cause=node_fail}} {}",
        2.0 * (stopped - job.1)
    );
    expect(&exporter.fresh(), format!("{since} {stopped}\n{lost}"));

    cluster.hold_job_ends(false);
    let page = settles(
        &exporter,
        format!("slurm_job_requeues_total 1\n{since} absent"),
    );
    expect_lost(
        &cluster,
        &page,
        job,
        2.0,
        &format!("{LOST}{{resource=cpu}}"),
    );
    expect(
        &exporter.fresh(),
        format!("slurm_job_interruptions_total 1\n{lost}"),
    );
}

#[test]
fn a_node_that_reboots_under_a_job_has_failed_although_it_is_back() {
    let cluster = Cluster::builder()
        .slurmd("r1")
        .conf("ReturnToService=2")
        .own_clock()
        .start();
    let exporter = watching(&cluster);
    // It ends by itself once the test has, because its slurmd will not be there to end it.
    let script = format!(
        "while [ -d {} ]; do sleep 0.2; done",
        cluster.sandbox().dir().display()
    );
    let job = cluster.sbatch_script("", &script);
    let_run(&cluster, job);
    exporter.fresh();
    exporter.freeze();
    for file in std::fs::read_dir(cluster.sandbox().dir().join("spool/r1")).unwrap() {
        // A slurmd finds the steps that still run by their sockets.
        let _ = std::fs::remove_file(file.unwrap().path());
    }
    // The controller misses a job only once it has had time to start.
    cluster.set_clock(30);
    let _booted = boot(&cluster, "r1");
    cluster.wait_for_job(job, "PENDING");
    exporter.thaw();
    settles(
        &exporter,
        "slurm_job_interruptions_total{cause=node_fail} 1\nslurm_node_info{state=idle} 1",
    );
}

#[test]
fn preemption_by_requeue_is_known_by_its_grace_time() {
    let cluster = (Cluster::builder().nodes("n1"))
        .conf("PreemptType=preempt/partition_prio\nPreemptMode=REQUEUE")
        .partition("low Nodes=n1 PriorityTier=1 GraceTime=4 Default=YES")
        .partition("high Nodes=n1 PriorityTier=2")
        .start();
    let exporter = watching(&cluster);
    let victim = running(&cluster, cluster.sbatch("-c6"));
    cluster.sbatch("-p high -c4");
    let page = settles(
        &exporter,
        "slurm_job_interruptions_total{partition=low,cause=preempted} 1
         slurm_job_interruptions_total 1
         slurm_job_requeues_total 1
         slurm_node_job_failures_total absent",
    );
    expect_lost(
        &cluster,
        &page,
        victim,
        6.0,
        &format!("{LOST}{{resource=cpu,cause=preempted}}"),
    );
}

/// Each cause's interruptions are the runs that sacct shows in that state.
#[track_caller]
fn expect_requeues(cluster: &Cluster, exporter: &Exporter, preempted: usize, other: usize) {
    eventually("sacct to show them", || {
        let states = cluster.run("sacct", "-aDXnP -S now-1hour -o State");
        ["PREEMPTED", "REQUEUED"].map(|state| states.matches(state).count()) == [preempted, other]
    });
    let page = settles(
        exporter,
        format!("slurm_job_interruptions_total {}", preempted + other),
    );
    expect(
        &page,
        format!("slurm_job_interruptions_total{{cause=preempted}} {preempted}"),
    );
    let lost = sum(&page, &format!("{LOST}{{resource=cpu,cause=preempted}}"));
    assert!(lost >= Some(2.0 * preempted as f64), "{lost:?}");
}

#[test]
fn preemption_without_a_grace_time_is_known_by_the_job_that_did_it() {
    let by_tier = "PreemptType=preempt/partition_prio\nPreemptMode=REQUEUE";
    let cluster = (Cluster::builder()
        .nodes("n[1-4]")
        .accounting()
        .conf(by_tier))
    .partition("low Nodes=ALL PriorityTier=1 Default=YES")
    .partition("high Nodes=ALL PriorityTier=2")
    .start();
    let exporter = watching(&cluster);
    // On some releases this one does without statistics.
    let plain = Exporter::builder(crate::BINARY, &cluster).start();
    let jobs =
        ["n1", "n1", "n2", "n2", "n3", "n4"].map(|node| cluster.sbatch(format!("-c4 -w{node}")));
    jobs.into_iter().for_each(|job| let_run(&cluster, job));
    exporter.fresh();
    plain.fresh();

    // The first requeue is asked for, in the same interval as the four that are not.
    exporter.freeze();
    cluster.scontrol(format!("requeue {}", jobs[4]));
    cluster.wait_for_job(cluster.sbatch("-phigh -wn[1-2] --exclusive"), "RUNNING");
    exporter.thaw();
    expect_requeues(&cluster, &exporter, 4, 1);
    expect_requeues(&cluster, &plain, 4, 1);

    // Somebody makes room by hand, and uses it at once.
    exporter.freeze();
    cluster.scontrol(format!("requeue {}", jobs[5]));
    cluster.wait_for_job(cluster.sbatch("-phigh -wn4 --exclusive"), "RUNNING");
    exporter.thaw();
    expect_requeues(&cluster, &exporter, 4, 2);
}

#[test]
fn preemption_by_qos_is_known_likewise() {
    let by_qos = "PreemptType=preempt/qos\nPreemptMode=REQUEUE";
    let cluster = Cluster::builder().accounting().conf(by_qos).start();
    cluster.sacctmgr("add qos urgent Preempt=normal");
    cluster.sacctmgr("modify account root set QOS+=urgent DefaultQOS=normal");
    let exporter = watching(&cluster);
    let_run(&cluster, cluster.sbatch("-N2 --exclusive"));
    exporter.fresh();
    exporter.freeze();
    let urgent = eventually("the QOS to arrive", || {
        cluster.try_sbatch("-N2 --qos=urgent").ok()
    });
    cluster.wait_for_job(urgent, "RUNNING");
    exporter.thaw();
    expect_requeues(&cluster, &exporter, 1, 0);
}
