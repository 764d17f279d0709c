//! Starts, ends and resource seconds, each counted once.

use slurm_lab::Cluster;

use crate::expect::{expect, settles};
use crate::waste::time;
use crate::{exporter, watching};

#[test]
fn real_jobs_end_in_each_outcome() {
    let cluster = Cluster::builder().slurmd("r1").nodes("n1").start();
    let exporter = watching(&cluster);
    let timed_out = cluster.sbatch("-w r1 -t 5");
    cluster.sbatch_script("-w r1", "true");
    cluster.sbatch_script("-w r1 --array=1-3", "exit 3");
    let cancelled = cluster.sbatch("-w r1");
    cluster.wait_for_job(cancelled, "RUNNING");
    cluster.cancel(cancelled);
    cluster.cancel(cluster.hold(""));
    cluster.wait_for_job(cluster.sbatch("-w n1 --no-requeue"), "RUNNING");
    cluster.scontrol("update NodeName=n1 State=DOWN Reason=dead");
    cluster.scontrol(format!("update JobId={timed_out} EndTime=now+1"));
    let counts = "slurm_job_ends_total{state=completed} 1
                  slurm_job_ends_total{state=failed} 3
                  slurm_job_ends_total{state=cancelled} 2
                  slurm_job_ends_total{state=node_fail} 1
                  slurm_job_ends_total{state=timeout} 1
                  slurm_job_ends_total{state=out_of_memory} 0
                  slurm_job_starts_total 7
                  slurm_job_wait_seconds_count 7
                  slurm_job_run_seconds_count 7
                  slurm_job_interruptions_total{cause=node_fail} 1
                  slurm_job_interruptions_total 1
                  slurm_node_job_failures_total{node_name=r1} 3
                  slurm_node_job_failures_total{node_name=n1} 1";
    settles(&exporter, counts);
    expect(&exporter.fresh(), counts);
    let ran = time(&cluster, timed_out, "EndTime") - time(&cluster, timed_out, "StartTime");
    let lost = "slurm_partition_lost_resource_seconds_total";
    expect(
        &exporter.scrape(),
        format!("{lost}{{resource=cpu,cause=timeout}} {ran}"),
    );
}

#[test]
fn a_preempted_job_is_preempting_for_its_grace_time() {
    let cluster = (Cluster::builder().slurmd("r1"))
        .conf("PreemptType=preempt/partition_prio\nPreemptMode=CANCEL")
        .partition("low Nodes=r1 PriorityTier=1 GraceTime=8 Default=YES")
        .partition("high Nodes=r1 PriorityTier=2")
        .start();
    let exporter = watching(&cluster);
    let victim = cluster.sbatch_script("-c6", "trap '' TERM; sleep 1000");
    cluster.wait_for_job(victim, "RUNNING");
    cluster.sbatch("-p high -c4");
    settles(
        &exporter,
        "slurm_partition_queue_resource{partition=low,resource=cpu,state=preempting} 6
         slurm_partition_queue_resource{partition=low,resource=cpu,state=allocated} 6",
    );
    settles(
        &exporter,
        "slurm_job_ends_total{partition=low,state=preempted} 1
         slurm_job_interruptions_total{partition=low,cause=preempted} 1
         slurm_job_starts_total{partition=high} 1
         slurm_cluster_queue_resource{state=preempting} 0",
    );
}

#[test]
fn times_come_from_the_jobs_even_between_two_refreshes() {
    let cluster = Cluster::builder().nodes("n1 Gres=gpu:a100:2").start();
    let earlier = cluster.allocate("");
    cluster.cancel(earlier);
    let exporter = exporter(&cluster).args("--refresh-interval=0").start();
    settles(
        &exporter,
        "slurm_job_ends_total 0\nslurm_job_starts_total 0",
    );

    let blocker = cluster.allocate("-c8 -A first");
    let job = cluster.sbatch("-c3 --gres=gpu:2 -A second");
    let ran_a_while = |job| {
        slurm_lab::eventually("time to pass", || {
            cluster.job_field(job, "%M").as_str() >= "0:02"
        })
    };
    ran_a_while(blocker);
    cluster.cancel(blocker);
    cluster.wait_for_job(job, "RUNNING");
    ran_a_while(job);
    cluster.cancel(job);
    cluster.wait_for_job(job, "CANCELLED");

    let span = |job, from, to| time(&cluster, job, to) - time(&cluster, job, from);
    let [first, second] = [blocker, job].map(|job| span(job, "StartTime", "EndTime"));
    let waits = span(blocker, "EligibleTime", "StartTime") + span(job, "EligibleTime", "StartTime");
    expect(
        &exporter.scrape(),
        format!(
            "slurm_job_starts_total 2
         slurm_job_ends_total{{state=cancelled}} 2
         slurm_job_wait_seconds_sum {waits}
         slurm_account_job_wait_seconds_sum {waits}
         slurm_account_job_wait_seconds_count{{account=second}} 1
         slurm_job_run_seconds_sum {}
         slurm_partition_resource_seconds_total{{resource=cpu}} {}
         slurm_account_resource_seconds_total{{account=second,resource=gpu,model=a100}} {}",
            first + second,
            8.0 * first + 3.0 * second,
            2.0 * second,
        ),
    );
}

#[test]
fn resource_seconds_do_not_depend_on_how_often_we_look() {
    let cluster = Cluster::start();
    let exporter = watching(&cluster);
    let job = cluster.allocate("-c4");
    let seconds = "slurm_partition_resource_seconds_total";
    exporter.wait_for(|page| page.sum(seconds, &[("resource", "cpu")]) >= 8.0);
    cluster.cancel(job);
    let ran = time(&cluster, job, "EndTime") - time(&cluster, job, "StartTime");
    expect(
        &exporter.fresh(),
        format!("{seconds}{{resource=cpu}} {}", 4.0 * ran),
    );
}

#[test]
fn a_requeued_job_starts_twice_and_ends_once() {
    let cluster = Cluster::start();
    let exporter = watching(&cluster);
    let job = cluster.sbatch("--requeue");
    settles(&exporter, "slurm_job_starts_total 1");
    cluster.scontrol(format!("requeue {job}"));
    cluster.wait_for_job(job, "PENDING");
    expect(
        &exporter.fresh(),
        "slurm_job_starts_total 1\nslurm_job_requeues_total 1\nslurm_job_ends_total 0",
    );
    cluster.scontrol(format!("update JobId={job} StartTime=now"));
    cluster.wait_for_job(job, "RUNNING");
    cluster.cancel(job);
    expect(
        &exporter.fresh(),
        "slurm_job_starts_total 2\nslurm_job_requeues_total 1\nslurm_job_ends_total 1",
    );
}

#[test]
fn each_task_of_an_array_ends_once() {
    let cluster = Cluster::start();
    let exporter = watching(&cluster);
    let array = cluster.sbatch("--array=1-100 -c4");
    settles(&exporter, "slurm_job_starts_total 4");
    cluster.run("scancel", format!("{array}_[1,50-59]"));
    settles(
        &exporter,
        "slurm_job_starts_total 5\nslurm_job_ends_total 11",
    );
    cluster.run("scancel", format!("--state=PENDING {array}"));
    settles(&exporter, "slurm_job_ends_total 96");
    cluster.cancel(array);
    settles(&exporter, "slurm_cluster_queue_jobs 0");
    expect(
        &exporter.fresh(),
        "slurm_job_ends_total{state=cancelled} 100\nslurm_job_starts_total 5",
    );
}

#[test]
fn a_restart_counts_nothing_again_and_a_reused_id_is_a_new_job() {
    let cluster = Cluster::builder().message_timeout(3).start();
    let exporter = watching(&cluster);
    let first = cluster.allocate("");
    cluster.cancel(first);
    cluster.allocate("");
    settles(
        &exporter,
        "slurm_job_starts_total 2\nslurm_job_ends_total 1",
    );
    cluster.slurmctld().restart();
    exporter.fresh();
    settles(
        &exporter,
        "slurm_up 1\nslurm_job_starts_total 2\nslurm_job_ends_total 1",
    );

    let submitted = time(&cluster, first, "SubmitTime");
    exporter.wait_for(|page| {
        let now = page.value(
            "slurm_exporter_collector_last_success_timestamp_seconds",
            &[("collector", "job")],
        );
        now.is_some_and(|now| now > submitted + 1.0)
    });
    exporter.freeze();
    cluster.restart_clean();
    assert_eq!(cluster.allocate(""), first);
    cluster.cancel(first);
    exporter.thaw();
    settles(
        &exporter,
        "slurm_job_starts_total 3\nslurm_job_ends_total 2",
    );
}

#[test]
fn backfill_is_told_from_the_main_scheduler() {
    let cluster = Cluster::builder().nodes("n1").start();
    let exporter = watching(&cluster);
    cluster.allocate("-c6 -t 600");
    cluster.sbatch("-c8 -t 600");
    cluster.sbatch("-c1 -t 5");
    settles(
        &exporter,
        "slurm_job_starts_total{scheduler=main} 1
         slurm_job_starts_total{scheduler=backfill} 1
         slurm_scheduler_jobs_total{event=backfilled} 1",
    );
}

#[test]
fn a_run_that_was_requeued_unseen_has_no_scheduler() {
    let cluster = Cluster::builder().nodes("n1").start();
    let exporter = crate::exporter(&cluster)
        .args("--refresh-interval=0")
        .start();
    cluster.allocate("-c6 -t 600");
    cluster.sbatch("-c8 -t 600");
    settles(&exporter, "slurm_up 1");
    let job = cluster.sbatch("--requeue -c1 -t 5");
    cluster.wait_for_job(job, "RUNNING");
    cluster.scontrol(format!("requeuehold {job}"));
    settles(
        &exporter,
        "slurm_job_requeues_total 1
         slurm_job_starts_total{scheduler=unknown} 1
         slurm_job_starts_total{scheduler=backfill} 0",
    );
}
