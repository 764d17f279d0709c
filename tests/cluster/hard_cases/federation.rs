//! A job that its origin has passed on to another cluster.

use std::fs;
use std::net::TcpListener;
use std::process::Stdio;

use slurm_lab::{Cluster, Finished, eventually};

use crate::expect::settles;
use crate::{exporter, watching};

/// Starts the cluster `far` beside `cluster`, and returns its slurm.conf. The sandbox ends it if the test fails.
fn start_sibling(cluster: &Cluster) -> (std::process::Child, std::path::PathBuf) {
    let sandbox = cluster.sandbox();
    let port = TcpListener::bind("127.0.0.1:0")
        .unwrap()
        .local_addr()
        .unwrap()
        .port();
    let ours = format!("SlurmctldPort={}", cluster.slurmctld_port());
    let conf = fs::read_to_string(sandbox.dir().join("etc0/slurm.conf")).unwrap();
    let conf = (conf.replace(&ours, &format!("SlurmctldPort={port}")))
        .replace("ClusterName=lab", "ClusterName=far")
        .replace("/state", "/far")
        .replace("/etc0/", "/far/");
    sandbox.folder("far", 0o755);
    let conf = sandbox.write("far/slurm.conf", conf);
    cluster.sacctmgr("add cluster far");
    let mut command = cluster.command("slurmctld");
    command.args(["-D", "-c", "-i"]).env("SLURM_CONF", &conf);
    let controller = command
        .stdout(Stdio::null())
        .stderr(Stdio::null())
        .spawn()
        .unwrap();
    eventually("far to register", || {
        cluster
            .sacctmgr("-nP show cluster far format=ControlPort")
            .trim()
            == port.to_string()
    });
    (controller, conf)
}

#[test]
fn a_job_is_demand_only_at_its_origin_and_only_until_a_sibling_runs_it() {
    let cluster = Cluster::builder().accounting().start();
    cluster.allocate("-N2 --exclusive");
    let (mut sibling, far) = start_sibling(&cluster);
    cluster.sacctmgr("add federation both clusters=lab,far");
    eventually("the federation", || {
        cluster
            .scontrol("show federation")
            .contains("PersistConnSend/Recv:Yes/Yes Synced:Yes")
    });
    let (origin, other) = (
        watching(&cluster),
        exporter(&cluster).env("SLURM_CONF", &far).start(),
    );

    let job = cluster.sbatch("-t5 -N2 --exclusive");
    eventually("the job to run on far", || {
        let mut squeue = cluster.command("squeue");
        squeue
            .args(["--local", "-ho%T", &format!("-j{job}")])
            .env("SLURM_CONF", &far);
        Finished::run(&mut squeue).stdout.trim() == "RUNNING"
    });
    let elsewhere = "slurm_cluster_queue_jobs{state=pending} 0
                     slurm_cluster_queue_jobs{state=running} 1
                     slurm_cluster_blocked_jobs absent
                     slurm_node_class_shortfall_nodes 0";
    settles(&origin, elsewhere);
    settles(&other, "slurm_cluster_queue_jobs{state=running} 1");

    // Both clusters are full now, and each has a copy of these.
    (0..3).for_each(|_| _ = cluster.sbatch("-t5 --exclusive"));
    for (exporter, nodes) in [(&origin, 3), (&other, 0)] {
        settles(
            exporter,
            format!(
                "slurm_cluster_blocked_jobs{{cause=capacity}} 3\nslurm_node_class_needed_nodes {nodes}"
            ),
        );
    }
    sibling.kill().unwrap();
    sibling.wait().unwrap();
}
