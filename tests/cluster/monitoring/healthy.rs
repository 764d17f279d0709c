//! What happens on a healthy site raises no alert, and its unhealthy twin raises exactly one.

use std::collections::BTreeSet;

use slurm_lab::{Cluster, Exporter, MAIL, Prometheus, eventually};

use super::alerts::described;
use super::hardware::StandIn;
use super::rules;
use crate::expect::settles;
use crate::exporter;

struct Site {
    prometheus: Prometheus,
    exporter: Exporter,
    cluster: Cluster,
}

#[test]
fn a_healthy_site_raises_nothing_and_one_fault_raises_one_alert() {
    let site = Site::start();
    site.a_cap_on_a_class();
    site.planned_work_and_broken_nodes();
    site.stranded_gpus_in_two_partitions();
    site.a_broken_array_and_a_broken_node();
    site.a_broken_partition();
}

impl Site {
    fn start() -> Self {
        let cluster = Cluster::builder()
            .slurmd("r1")
            .nodes("n[1-4],o[1-2],f[1-4]")
            .nodes("g1 Gres=gpu:4")
            .partition("main Nodes=n[1-4] Default=YES")
            .partition("owner Nodes=o[1-2]")
            .partition("scavenger Nodes=o[1-2],n[1-2]")
            .partition("short Nodes=g1")
            .partition("long Nodes=g1")
            .partition("real Nodes=r1")
            .partition("failing Nodes=f[1-4]")
            .accounting()
            .conf("AccountingStorageEnforce=limits")
            .start();
        cluster.sacctmgr("add account staff");
        cluster.sacctmgr("add account class GrpTRES=cpu=4");
        cluster.sacctmgr("add user mail,daemon,bin Account=staff,class DefaultAccount=staff");
        // A controller that starts has every change, while one that runs learns of them later.
        cluster.slurmctld().restart();
        let exporter = exporter(&cluster).args("--refresh-interval=500ms").start();
        let prometheus = rules::without_waiting()
            .target("slurm", exporter.address())
            .start();
        // increase() needs to have seen the counters at 0.
        prometheus.wait_for("slurm_job_ends_total");
        Self {
            prometheus,
            exporter,
            cluster,
        }
    }

    /// Once the page has these values and the rules have seen them, the alerts are these.
    #[track_caller]
    fn raises(&self, page: &str, expected: &[&str]) {
        settles(&self.exporter, page);
        self.prometheus.wait_for_scrape();
        // An alert may rest on another group's recorded series.
        let now = self.prometheus.value("time()").unwrap();
        (self.prometheus).wait_for(&format!(
            "timestamp(cluster:slurm_exporters_leading:count) > {now} + 2"
        ));
        let expected = BTreeSet::from_iter(expected.iter().map(ToString::to_string));
        eventually("these alerts and no others", || {
            let alerts = described(&self.prometheus, "ALERTS");
            if alerts == expected {
                Ok(())
            } else {
                Err(alerts)
            }
        });
    }

    fn a_cap_on_a_class(&self) {
        let mail = self.cluster.as_user(MAIL);
        let running = mail.allocate("-A class -c4");
        let too_large = mail.sbatch("-A class -c6");
        self.raises("slurm_cluster_blocked_jobs{reason=AssocGrpCpuLimit} 1", &[]);
        self.cluster.cancel(running);
        self.raises(
            "slurm_account_limit_usage_ratio{account=class} 0",
            &["SlurmAccountAtLimit class"],
        );
        self.cluster.cancel(too_large);
    }

    fn planned_work_and_broken_nodes(&self) {
        let set = |nodes: &str, state: &str, reason: &str| {
            let words = [("NodeName", nodes), ("State", state), ("Reason", reason)];
            let [nodes, state, reason] = words.map(|(key, value)| format!("{key}={value}"));
            self.cluster.scontrol(["update", &nodes, &state, &reason]);
        };
        set("o1", "DRAIN", "disk failure");
        set("n[2-4]", "DRAIN", "BIOS update");
        self.raises("slurm_cluster_node_fails_total 4", &[]);
        set("o2", "DOWN", "Not responding");
        self.raises(
            "slurm_cluster_node_fails_total 5",
            &["SlurmPartitionDegraded owner"],
        );
        set("n1", "DRAIN", "NHC: /scratch is not mounted");
        self.raises("slurm_cluster_node_fails_total 6", &["SlurmNodesFailing"]);
        set("n1,o[1-2]", "DRAIN", "planned repair");
    }

    fn stranded_gpus_in_two_partitions(&self) {
        let mail = self.cluster.as_user(MAIL);
        let greedy = mail.allocate("-p short -c8 --gres=gpu:1");
        let waiting = mail.sbatch("-p short,long --gres=gpu:1");
        settles(
            &self.exporter,
            "slurm_partition_capacity{resource=gpu,state=stranded} 6",
        );
        self.prometheus
            .wait_for("count(cluster_partition_model:slurm_gpus_stranded:wanted) == 2");
        let alert = self
            .prometheus
            .wait_for(r#"ALERTS{alertname="SlurmGpusStranded"}"#);
        self.raises(
            "slurm_cluster_queue_jobs{state=pending} 1",
            &[&format!(
                "SlurmGpusStranded {}",
                alert[0].label("partition")
            )],
        );
        self.cluster.cancel(waiting);
        self.cluster.cancel(greedy);
    }

    fn a_broken_array_and_a_broken_node(&self) {
        let mail = self.cluster.as_user(MAIL);
        mail.sbatch_script("-p real --mem=10 --array=1-24", "exit 1");
        self.raises("slurm_node_job_failure_streak{node_name=r1} 24", &[]);
        for user in [1, 2] {
            self.cluster
                .as_user(user)
                .sbatch_script("-p real --mem=10 --array=1-2", "exit 1");
        }
        self.raises(
            "slurm_node_job_failure_streak_others{node_name=r1} 4",
            &["SlurmNodeFailingJobs r1"],
        );
        self.cluster
            .scontrol("update NodeName=r1 State=DRAIN Reason=planned");
    }

    fn a_broken_partition(&self) {
        for user in [MAIL, 1, 2].repeat(7) {
            // The nodes of one job have equal streaks at every moment.
            self.cluster
                .as_user(user)
                .try_run("salloc", "-p failing -N4 false");
        }
        self.raises(
            "slurm_partition_last_run_users{partition=failing,state=failed} 3",
            &["SlurmJobsFailing failing"],
        );
    }
}

/// `AutoDetect=nvidia` finds no links between GPUs, and slurmd then sorts them by their files.
#[test]
fn a_job_never_gets_the_use_of_another_gpu() {
    let cluster = Cluster::builder()
        .slurmd("t1 Gres=gpu:busy:1,gpu:idle:1")
        .gres("NodeName=t1 Name=gpu Type=busy File=/dev/zero")
        .gres("NodeName=t1 Name=gpu Type=idle File=/dev/null")
        // slurmd takes this for what it has detected.
        .file(
            "fake_gpus.conf",
            "busy|8|(null)|(null)|/dev/zero\nidle|8|(null)|(null)|/dev/null",
        )
        .start();
    let exporter = exporter(&cluster).args("--refresh-interval=500ms").start();
    cluster.allocate("-w t1 --gres=gpu:busy:1");
    settles(&exporter, "slurm_job_gpu{model=busy,gpu=1} 1");

    // The busy GPU is the first on the bus.
    let dcgm = |labels: fn(u8) -> String| {
        let line = |(gpu, minor, percent)| {
            let labels = labels(minor);
            format!(
                "DCGM_FI_DEV_GPU_UTIL{{gpu=\"{gpu}\",UUID=\"GPU-{gpu}\",device=\"nvidia{gpu}\",Hostname=\"t1\"{labels}}} {percent}\n"
            )
        };
        StandIn::serve([(0, 1, 90), (1, 0, 0)].map(line).concat())
    };
    let plain = dcgm(|_| String::new());
    let told =
        dcgm(|minor| format!(r#",DCGM_FI_DEV_MINOR_NUMBER="{minor}",slurm_gpu_order="file""#));
    let prometheus = rules::as_shipped()
        .cluster_target("plain", "slurm", exporter.address())
        .cluster_target("plain", "dcgm", &plain.address())
        .cluster_target("told", "slurm-told", exporter.address())
        .cluster_target("told", "dcgm-told", &told.address())
        .start();
    prometheus.wait_for("count(up == 1) == 4");
    let now = prometheus.value("time()").unwrap();
    let used = "cluster_job:slurm_gpu_utilization:avg";
    prometheus.wait_for(&format!("timestamp({used}) > {now} + 1"));
    assert_eq!(prometheus.value(used), Some(0.9));
}
