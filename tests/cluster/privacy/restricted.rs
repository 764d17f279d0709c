//! `PrivateData`: a filtered view is never exported as the truth.

use slurm_lab::{Cluster, MAIL, eventually};

use crate::expect::{expect, settles};
use crate::{once, watching};

#[test]
fn hidden_jobs_are_absent_and_the_log_names_the_user_to_run_as() {
    let cluster = Cluster::builder().conf("PrivateData=jobs").start();
    cluster.allocate("-c2");
    cluster.hold("");
    cluster.as_user(MAIL).hold("");
    expect(
        &once(&cluster),
        "slurm_cluster_queue_jobs 3\nslurm_exporter_view_restricted 0",
    );

    let exporter = watching(&cluster.as_user(MAIL));
    expect(
        &exporter.fresh(),
        "slurm_exporter_view_restricted{data=jobs} 1
         slurm_exporter_view_restricted 1
         slurm_exporter_collector_success{collector=queue} 0
         slurm_cluster_queue_jobs absent
         slurm_cluster_blocked_resource absent
         slurm_job_info absent
         slurm_job_starts_total absent
         slurm_node_class_shortfall_nodes absent
         slurm_cluster_capacity{resource=cpu,state=allocated} 2",
    );
    assert_eq!(exporter.log_lines("Run the exporter as the SlurmUser"), 1);

    cluster.reconfigure(|config| _ = config.remove("PrivateData"));
    settles(
        &exporter,
        "slurm_cluster_queue_jobs 3\nslurm_exporter_view_restricted 0",
    );
}

#[test]
fn hidden_nodes_do_not_take_jobs_and_statistics_with_them() {
    let cluster = Cluster::builder()
        .conf("PrivateData=nodes,partitions,reservations")
        .start();
    cluster.allocate("-c2");
    cluster.scontrol("create Reservation=r StartTime=now Duration=60 Nodes=n2 Accounts=x");
    expect(
        &once(&cluster.as_user(MAIL)),
        "slurm_up 1
         slurm_exporter_view_restricted 3
         slurm_node_info absent
         slurm_cluster_capacity absent
         slurm_reservation_nodes absent
         slurm_cluster_queue_resource{state=guaranteed} absent
         slurm_cluster_queue_resource{resource=cpu,state=allocated} 2
         slurm_scheduler_jobs_total{event=started} 1
         slurm_exporter_collector_success{collector=node} 0
         slurm_exporter_collector_success{collector=job} 1",
    );
}

#[test]
fn an_operator_sees_what_is_private() {
    let cluster = Cluster::builder()
        .gpu_accounting(&["a100"])
        .conf("PrivateData=jobs,usage,users")
        .start();
    crate::policy::add_accounts(&cluster);
    cluster.hold("");
    let mail = cluster.as_user(MAIL);
    let hidden =
        "slurm_exporter_view_restricted 2\nslurm_account_info absent\nslurm_job_info absent";
    expect(&once(&mail), hidden);
    expect(&once(&cluster.as_user(slurm_lab::NAMELESS)), hidden);

    cluster.sacctmgr("modify user mail set AdminLevel=Operator");
    eventually("the controller to know", || {
        !mail.run("squeue", "-h").is_empty()
    });
    expect(
        &once(&mail),
        "slurm_exporter_view_restricted 0\nslurm_account_info 5\nslurm_job_info 1",
    );
}
