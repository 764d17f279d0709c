//! Under churn, a daemon's page from kept results is the page of a fresh start.

use fastrand::Rng;
use slurm_lab::{Cluster, MAIL, Page, eventually};

use crate::answers::limits::accounted;
use crate::answers::scheduler::cluster;
use crate::expect::{settles, sum};
use crate::exporter;

const STEPS: usize = 40;
/// The others count events since the exporter's start, or its own requests.
const FLAGS: &str = "--no-collector.controller --no-collector.scheduler --no-collector.lifecycle \
    --no-collector.node_history";

fn of_the_cluster(page: &Page) -> Vec<&str> {
    let is_own = |line: &&str| line.contains("slurm_exporter_") || line.contains("process_");
    page.text().lines().filter(|line| !is_own(line)).collect()
}

/// The two schedulers of Slurm 25.05 can give a job two reasons by turns, for as long as it waits.
fn records(page: &Page) -> Vec<&str> {
    let is_record = |line: &&str| line.starts_with("slurm_job_info{");
    page.text().lines().filter(is_record).collect()
}

/// Slurm may refuse it, as when a job has just ended.
fn change(cluster: &Cluster, rng: &mut Rng, step: usize) {
    let jobs = cluster.run("squeue", "-h -o%A");
    let job = rng.choice(Vec::from_iter(jobs.lines())).unwrap_or("1");
    let (node, size) = (rng.u8(1..=6), rng.u8(1..=8));
    let (tool, args) = match rng.u8(..14) {
        0..=5 => {
            let partitions = rng.choice(["main", "other", "main,other"]).unwrap();
            let nodes = rng.u8(1..=3);
            let args = format!("-p{partitions} -N{nodes} -c{size} -t{node}0 --array=1-{nodes}");
            return drop(cluster.as_user(MAIL).try_sbatch(args));
        }
        6 | 7 => ("scancel", job.to_owned()),
        8 => ("scontrol", format!("update JobId={job} TimeLimit={size}0")),
        9 => ("scontrol", format!("update NodeName=n{node} Weight={size}")),
        10 => (
            "scontrol",
            format!("update NodeName=n{node} State=DRAIN Reason=fan"),
        ),
        11 => (
            "scontrol",
            format!("update PartitionName=other Nodes=n[{node}-6] DefaultTime={size}0"),
        ),
        12 => (
            "sacctmgr",
            format!("-i modify account guests set GrpTRES=cpu={size}0"),
        ),
        _ => (
            "scontrol",
            format!(
                "create Reservation=r{step} StartTime=now+{size}0minutes Duration=5 Flags=MAINT \
                 Users=root Nodes=n{node}"
            ),
        ),
    };
    cluster.try_run(tool, args);
}

#[test]
fn the_daemons_page_equals_a_fresh_one_after_every_change_and_as_time_passes() {
    let cluster = accounted(
        (cluster().nodes("n[1-7]"))
            .partition("main Nodes=n[1-6] Default=YES")
            .partition("other Nodes=n[4-6]")
            .partition("apart Nodes=n7"),
        "add user mail Account=guests",
    );
    let daemon = exporter(&cluster).args(FLAGS);
    let daemon = daemon.args("--refresh-interval=0").start();
    settles(&daemon, "slurm_up 1");
    // The scheduler goes on meanwhile, so only a reading between two equal ones can be judged.
    let agreed = |step: usize| {
        let calm = || {
            eventually("a moment of calm", || {
                let [before, kept, after] = [false, true, false].map(|is_kept| match is_kept {
                    true => daemon.scrape(),
                    false => exporter(&cluster).args(FLAGS).once(),
                });
                let is_calm = of_the_cluster(&before) == of_the_cluster(&after)
                    && records(&kept) == records(&after);
                is_calm.then_some((kept, after))
            })
        };
        // The two schedulers can also change a plan and change it back.
        let mut readings = std::iter::repeat_with(calm).take(3);
        let equal = readings.find(|(kept, fresh)| of_the_cluster(kept) == of_the_cluster(fresh));
        let (kept, fresh) = equal.unwrap_or_else(calm);
        let (ours, expected) = (of_the_cluster(&kept), of_the_cluster(&fresh));
        let difference = ours.iter().zip(&expected).find(|(a, b)| a != b);
        assert!(ours == expected, "step {step}: {difference:?}");
        kept
    };
    let mut rng = Rng::with_seed(26);
    for step in 0..STEPS {
        change(&cluster, &mut rng, step);
        agreed(step);
    }
    assert!(sum(&agreed(STEPS), "slurm_cluster_blocked_jobs") > Some(0.0));

    // A node is reserved from a minute before its reservation, although no table changes then.
    cluster.scontrol("create Reservation=soon StartTime=now+65 Duration=5 Users=root Nodes=n7");
    let reserved = "slurm_partition_capacity{partition=apart,resource=cpu,state=reserved}";
    eventually("the last minute to begin", || {
        sum(&agreed(STEPS), reserved) == Some(8.0)
    });
}
