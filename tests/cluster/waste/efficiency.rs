//! What ended runs used, with real slurmd, slurmdbd and MariaDB.

use slurm_lab::{Cluster, ClusterBuilder, Exporter, eventually};

use super::{let_run, restart, sacct};
use crate::expect::settles;
use crate::exporter;

/// From Slurm 26.05, efficiency by user and account is withheld on every cluster.
pub const FLAGS: &str =
    "--collector.efficiency --collector.efficiency.interval=1s --web.expose-private-data";

/// A tenth of a second of CPU time or so, in a process that lasts until its memory is sampled.
pub const WORK: &str = "i=0; while [ $i -lt 50000 ]; do i=$((i+1)); done; sleep 2";

pub fn measuring_cluster(builder: ClusterBuilder) -> Cluster {
    let cluster = (builder.slurmd("r1 CPUs=16").slurmd("r2").accounting())
        .conf("JobAcctGatherType=jobacct_gather/linux\nJobAcctGatherFrequency=1")
        .partition("a Nodes=r1 Default=YES")
        .partition("b Nodes=r[1-2]")
        .start();
    let user = cluster.run("id", "-un");
    cluster.sacctmgr("add account physics,climate");
    cluster.sacctmgr(format!("add user {user} Account=physics,climate"));
    cluster
}

pub fn measuring(cluster: &Cluster, flags: &str) -> Exporter {
    let exporter = exporter(cluster).args(FLAGS).args(flags).start();
    settles(&exporter, "slurm_accounting_up 1");
    exporter
}

#[test]
fn steps_arrays_and_requeues_agree_with_sacct() {
    let cluster = measuring_cluster(Cluster::builder());
    let earlier = cluster.sbatch_script("", WORK);
    cluster.wait_for_job(earlier, "COMPLETED");
    let exporter = measuring(&cluster, "");

    let idle = cluster.allocate("-A climate -c3");
    let step = |options| format!("srun {options} sh -c '{WORK}'");
    let steps = format!("{}; {}; exit 1", step("-n2"), step("-n1"));
    cluster.sbatch_script("-A physics -n2 --mem=500", &steps);
    cluster.sbatch_script("-A climate -p b -w r1 --array=1-3", WORK);
    let requeued = cluster.sbatch_script("-A physics -c2", &format!("{WORK}; sleep 1000"));
    let killed = cluster.sbatch("-A climate -p b -w r2 --no-requeue");
    cluster.cancel(cluster.hold(""));
    [requeued, killed, idle]
        .into_iter()
        .for_each(|job| let_run(&cluster, job));

    cluster.cancel(idle);
    cluster.scontrol("update NodeName=r2 State=DOWN Reason=dead");
    cluster.scontrol(format!("requeue {requeued}"));
    restart(&cluster, requeued);
    let_run(&cluster, requeued);
    cluster.cancel(requeued);

    let runs = sacct::agrees(&cluster, &exporter, 1, 9);
    let measured = |run: &&sacct::Run| run.used_cpu > 0.0 && run.peak_memory > 0.0;
    let measured: Vec<_> = runs.iter().filter(measured).collect();
    assert!(measured.iter().any(|run| run.steps == 3), "{runs:#?}");
    assert!(
        measured.iter().any(|run| run.state == "REQUEUED"),
        "{runs:#?}"
    );
    assert_eq!(
        measured.iter().filter(|run| run.job.contains('_')).count(),
        3
    );

    // A job that ends later proves that the earlier ones have been listed again, and not counted.
    cluster.sbatch_script("", WORK);
    sacct::agrees(&cluster, &exporter, 1, 10);
}

#[test]
fn a_run_that_outlives_its_sigterm_counts_with_what_it_used() {
    let cluster = measuring_cluster(Cluster::builder().conf("KillWait=6"));
    let exporter = measuring(&cluster, "");
    let job = cluster.sbatch_script("", &format!("trap '' TERM; {WORK}; sleep 1000"));
    let_run(&cluster, job);
    cluster.cancel(job);
    eventually("its step to report", || {
        sacct::runs(&cluster).iter().any(|run| run.used_cpu > 0.0)
    });
    sacct::agrees(&cluster, &exporter, 0, 1);
}

#[test]
fn a_run_that_is_cancelled_long_after_its_suspension_is_not_passed_over() {
    let cluster = Cluster::builder().accounting().own_clock().start();
    let exporter = measuring(&cluster, "");
    let counted = |runs| {
        settles(
            &exporter,
            format!("slurm_cluster_unmeasured_runs_total {runs}"),
        )
    };
    let [suspended, first, second] = [(); 3].map(|()| cluster.allocate(""));
    let_run(&cluster, second);
    cluster.scontrol(format!("suspend {suspended}"));
    cluster.cancel(first);
    counted(1);

    cluster.set_clock(250);
    exporter.fresh();
    cluster.cancel(second);
    counted(2);
    // Slurm dates its end back to the suspension.
    cluster.cancel(suspended);
    counted(3);
    cluster.cancel(cluster.allocate(""));
    counted(4);
    crate::expect::expect(&exporter.fresh(), "slurm_cluster_unmeasured_runs_total 4");
}
