//! Waits by size and QOS, and billing by account and partition, against sacct.

use std::collections::BTreeMap;

use slurm_lab::{Cluster, Finished, eventually};

use crate::expect::{expect, mismatches, settles};
use crate::waste::let_run;
use crate::watching;

/// What must be on the page, by sacct's lines for so many ended jobs.
fn by_sacct(cluster: &Cluster, jobs: usize) -> Option<String> {
    let mut sacct = cluster.command("sacct");
    sacct
        .env("SLURM_TIME_FORMAT", "%s")
        .args(["-aXnP", "-Snow-1hour", "-sCA", "-Enow+1hour"]);
    let lines =
        Finished::run(sacct.arg("-oAccount,Partition,QOS,Eligible,Start,ElapsedRaw,AllocTRES"))
            .success();
    let mut sums = BTreeMap::<String, u64>::new();
    for line in lines.lines() {
        let [account, partition, qos, eligible, start, elapsed, given] =
            line.split('|').collect::<Vec<_>>()[..]
        else {
            panic!("{line}");
        };
        let number = |text: &str| text.parse::<u64>().ok();
        let amount = |name| {
            given
                .split(',')
                .find_map(|item| number(item.strip_prefix(name)?))
        };
        let (resource, count) =
            amount("gres/gpu=").map_or(("cpu", amount("cpu=")?), |gpus| ("gpu", gpus));
        let size = format!("resource={resource},size={}", count.next_power_of_two());
        for (scope, labels) in [("size", size), ("qos", format!("qos={qos}"))] {
            for (part, value) in [("sum", number(start)? - number(eligible)?), ("count", 1)] {
                *sums
                    .entry(format!("slurm_{scope}_job_wait_seconds_{part}{{{labels}}}"))
                    .or_default() += value;
            }
        }
        for (resource, name) in [
            ("billing", "billing="),
            ("cpu", "cpu="),
            ("gpu", "gres/gpu="),
        ] {
            let labels = format!("account={account},partition={partition},resource={resource}");
            if let Some(amount) = amount(name) {
                *sums
                    .entry(format!(
                        "slurm_account_partition_resource_seconds_total{{{labels}}}"
                    ))
                    .or_default() += amount * number(elapsed)?;
            }
        }
    }
    let expected = sums.iter().map(|(series, sum)| format!("{series} {sum}\n"));
    (lines.lines().count() == jobs).then(|| expected.collect())
}

#[test]
fn waits_and_billing_agree_with_sacct() {
    let cluster = (Cluster::builder().gpu_accounting(&["a100", "v100"]))
        .nodes("n1")
        .nodes("g1 Gres=gpu:a100:4,gpu:v100:2")
        .partition("cpu Nodes=n1 Default=YES")
        .partition("gpu Nodes=g1 TRESBillingWeights=CPU=1,GRES/gpu=10")
        .start();
    let me = cluster.run("id", "-un");
    cluster.sacctmgr("add qos fast");
    cluster.sacctmgr("add account physics,arts QOS=normal,fast DefaultQOS=normal");
    cluster.sacctmgr(format!("add user {me} Account=physics,arts"));
    cluster.slurmctld().restart();
    let exporter = watching(&cluster);

    let first = [
        "-Aphysics -c5",
        "-Aphysics -pgpu -c2 --gres=gpu:a100:3",
        "-Aphysics -pgpu --gres=gpu:v100:1 --qos=fast",
    ]
    .map(|job| cluster.sbatch(job));
    first.into_iter().for_each(|job| let_run(&cluster, job));
    let late = cluster.sbatch("-Aarts -c4 --qos=fast");
    settles(
        &exporter,
        "slurm_size_job_wait_seconds_count{resource=cpu,size=4} 0",
    );
    cluster.scontrol(format!("suspend {}", first[1]));
    let clock = cluster.allocate("-Aphysics -pgpu");
    let_run(&cluster, clock);
    cluster.scontrol(format!("resume {}", first[1]));
    first.into_iter().for_each(|job| cluster.cancel(job));
    let_run(&cluster, late);
    [late, clock]
        .into_iter()
        .for_each(|job| cluster.cancel(job));

    let expected = eventually("sacct to show every end", || by_sacct(&cluster, 5));
    // sacct stops all of a suspended job's time, although the job keeps its GPUs.
    let (gpus, others): (Vec<_>, Vec<_>) = expected
        .lines()
        .partition(|line| line.contains("partition=gpu,resource=gpu"));
    let page = settles(&exporter, others.join("\n"));
    assert_eq!(mismatches(&page, gpus[0]).len(), 1);
    let gpu_seconds = |family| page.sum(family, &[("account", "physics"), ("resource", "gpu")]);
    assert_eq!(
        gpu_seconds("slurm_account_partition_resource_seconds_total"),
        gpu_seconds("slurm_account_resource_seconds_total")
    );
    expect(
        &page,
        "slurm_size_job_wait_seconds_count{resource=gpu,size=4} 1
         slurm_size_job_wait_seconds_count{resource=cpu,size=8} 1
         slurm_size_job_wait_seconds_count 5
         slurm_account_partition_resource_seconds_total{account=arts,partition=gpu} absent",
    );
}
