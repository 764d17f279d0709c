//! A cluster that gives every panel and query something to show, and whose state we know.

use slurm_lab::{Cluster, Exporter, MAIL, Prometheus};

use super::hardware::{StandIn, with_measured_node};
use super::rules;
use crate::expect::settles;
use crate::exporter;

/// How many RPCs the user `mail` makes.
pub const FLOOD: usize = 100;

pub struct Site {
    pub prometheus: Prometheus,
    pub exporter: Exporter,
    _hardware: [StandIn; 2],
    cluster: Cluster,
}

impl Site {
    pub fn start() -> Self {
        let cluster = start_cluster();
        let exporter = exporter(&cluster)
            .args("--refresh-interval=500ms")
            .args("--collector.efficiency --collector.efficiency.interval=1s")
            .args("--web.expose-private-data")
            .start();
        let dcgm = StandIn::dcgm(&[("t1", &[0, 50])]);
        let power = StandIn::power(&[("g1", 900), ("n2", 100)]);
        let prometheus = rules::as_shipped()
            .cluster_target("lab", "slurm", exporter.address())
            .cluster_target("lab", "dcgm", &dcgm.address())
            .cluster_target("lab", "power", &power.address())
            .start();
        prometheus.wait_for("count_over_time(slurm_job_ends_total[1m]) > 5");
        let site = Self {
            prometheus,
            exporter,
            _hardware: [dcgm, power],
            cluster,
        };
        site.waste_gpus();
        site.run_jobs();
        site.fail_nodes();
        site.block_jobs();
        let mail = site.cluster.as_user(MAIL);
        (0..FLOOD).for_each(|_| _ = mail.scontrol("ping"));
        site
    }

    /// Three jobs fail on `t1`, the first with a GPU. Then one holds both GPUs and hardly uses them.
    fn waste_gpus(&self) {
        let (cluster, place) = (&self.cluster, "-p measured --reservation=class");
        let doomed = cluster.sbatch_script(
            format!(
                "{place} --gres=gpu:1 --chdir={}",
                cluster.sandbox().dir().display()
            ),
            "sleep 2; until [ -e fail ]; do sleep 0.2; done; false",
        );
        // increase() needs to have seen these counters at 0.
        self.prometheus.wait_for(
            "slurm_account_lost_resource_seconds_total and on () slurm_user_ended_used_seconds_total",
        );
        cluster.sandbox().write("fail", "");
        cluster.wait_for_job(doomed, "FAILED");
        cluster.sbatch_script(format!("{place} --array=1-2"), "false");
        settles(&self.exporter, "slurm_job_ends_total 3");
        cluster.allocate(format!("{place} --gres=gpu:2"));
    }

    fn run_jobs(&self) {
        let cluster = &self.cluster;
        let (mail, daemon) = (cluster.as_user(MAIL), cluster.as_user(1));
        mail.allocate("--qos=normal -p gpu -w g1 -c4 --gres=gpu:a100:2");
        daemon.allocate("-A arts --qos=normal -p gpu -w g2 -c8 --gres=gpu:a100:1");
        daemon.allocate("-A arts --qos=normal -p gpu -c1 --gres=gpu:h100:8 -L solver:1");
        daemon.allocate("-A arts --qos=fast -c5 -w n1");
        cluster.sbatch_script("-p real --array=1-3", "true");
        let failed = cluster.sbatch_script("-p real", "false");
        cluster.sbatch(format!("--dependency=afterok:{failed}"));
        settles(&self.exporter, "slurm_job_ends_total 7");
    }

    fn fail_nodes(&self) {
        let (cluster, exporter) = (&self.cluster, &self.exporter);
        let mut evicted = Some(cluster.allocate("-p real"));
        for round in 1..=2 {
            cluster.scontrol("update NodeName=r1 State=DRAIN Reason=fan");
            exporter.fresh();
            evicted.take().inspect(|&job| cluster.cancel(job));
            settles(exporter, "slurm_node_info{state=drained} 1");
            cluster.scontrol("update NodeName=r1 State=UNDRAIN");
            // It must register again, and the controller's pings are stuck at the simulated nodes.
            cluster.slurmd("r1").restart();
            settles(
                exporter,
                format!("slurm_node_unavailability_duration_seconds_count {round}"),
            );
        }
        cluster.scontrol("update NodeName=g3 State=DRAIN Reason=ECC");
    }

    fn block_jobs(&self) {
        let (mail, daemon) = (self.cluster.as_user(MAIL), self.cluster.as_user(1));
        daemon.sbatch("-A arts --qos=normal -w n2 --time=8-0");
        daemon.sbatch("-A arts --qos=normal -p gpu --array=1-2 --gres=gpu:h100:8");
        mail.sbatch("--qos=normal -p gpu --gres=gpu:a100:1");
        settles(
            &self.exporter,
            "slurm_cluster_blocked_jobs{cause=limit} 1
             slurm_cluster_blocked_jobs{cause=invalid} 1
             slurm_cluster_blocked_jobs{cause=maintenance} 1",
        );
    }
}

fn start_cluster() -> Cluster {
    let cluster = with_measured_node(Cluster::builder())
        .slurmd("r1")
        .gpu_accounting(&["a100"])
        .nodes("n[1-2]")
        .nodes("g[1-3] Gres=gpu:a100:4")
        .nodes("h1 CPUs=16 Gres=gpu:h100:8")
        .nodes("v1 Gres=gpu:v100:8")
        .partition("cpu Nodes=n[1-2] Default=YES")
        .partition("gpu Nodes=g[1-3],h1")
        .partition("owned Nodes=n1")
        .partition("old Nodes=v1")
        .partition("real Nodes=r1")
        .conf("Licenses=solver:4\nAccountingStorageEnforce=limits,qos")
        .conf("PreemptType=preempt/qos\nPreemptMode=REQUEUE")
        .conf("JobAcctGatherType=jobacct_gather/linux\nJobAcctGatherFrequency=1")
        .start();
    // Root has an association already, and any other administrator needs one.
    let me = cluster.run("id", "-un");
    cluster.try_run("sacctmgr", format!("-i add user {me} Account=root"));
    crate::policy::add_accounts(&cluster);
    cluster.sacctmgr("modify account arts set GrpTRESMins=cpu=600000000");
    for reservation in [
        "Reservation=firmware StartTime=now+7days Nodes=n2 Flags=MAINT",
        "Reservation=class StartTime=now Nodes=t1",
    ] {
        cluster.scontrol(format!("create {reservation} Duration=60 Users={me}"));
    }
    cluster
}
