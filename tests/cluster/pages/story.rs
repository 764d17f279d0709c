//! A job's runs, efficiency and priority, against sacct and sprio.

use std::fs;

use serde_json::{Value, json};
use slurm_lab::{Cluster, Finished, MAIL, eventually};

use super::{api, job};
use crate::expect::{expect, settles};
use crate::waste::efficiency::{WORK, measuring, measuring_cluster};
use crate::waste::{let_run, restart, sacct};
use crate::{exporter, watching};

#[test]
fn priority_factors_are_those_of_sprio_and_are_asked_for_seldom() {
    let cluster = (Cluster::builder().accounting())
        .conf("PriorityWeightJobSize=1000\nPriorityWeightPartition=500\nPriorityWeightQOS=300\nPriorityWeightTRES=cpu=80")
        .partition("low Nodes=ALL Default=YES PriorityJobFactor=1")
        .partition("high Nodes=ALL PriorityJobFactor=4")
        .start();
    let running = cluster.allocate("-N2 --exclusive");
    let jobs = ["-c2 --nice=70", "-N2 -c4", "-plow,high -c8"].map(|job| cluster.sbatch(job));
    cluster.scontrol(format!("update JobId={} SiteFactor=33", jobs[1]));
    let [held, by_hand] = [cluster.hold(""), cluster.sbatch("--priority=5")];

    let often = exporter(&cluster)
        .args("--collector.priority --collector.priority.interval=1s")
        .start();
    for id in jobs {
        eventually("the factors to agree with sprio", || {
            let lines = cluster.run(
                "sprio",
                format!("-h -j{id} -S-y -o%A|%B|%F|%J|%P|%Q|%S|%N|%T"),
            );
            let columns = lines.lines().next().unwrap_or_default().split('|');
            let theirs = Vec::from_iter(
                columns.map(|column| column.trim().trim_start_matches("cpu=").parse::<f64>().ok()),
            );
            let factors = &api(&often, &format!("jobs/{id}")).1["priority_factors"];
            let keys = [
                "age",
                "association",
                "fairshare",
                "job_size",
                "partition",
                "qos",
                "site",
                "nice",
                "tres",
            ];
            let ours = keys.map(|key| factors[key].as_f64());
            let agree = |(a, b): (&Option<f64>, &Option<f64>)| {
                a.zip(*b).is_some_and(|(a, b)| (a - b).abs() <= 1.0)
            };
            (theirs.len() == keys.len() && ours.iter().zip(&theirs).all(agree))
                .then_some(())
                .ok_or(format!("{ours:?} {lines}"))
        });
    }
    job(&often, jobs[1], json!({"priority_factors": {"site": 33.0}}));
    job(
        &often,
        jobs[2],
        json!({"priority_factors": {"partition": 500.0}}),
    );
    for id in [running, held, by_hand] {
        job(&often, id, json!({"priority_factors": null, "runs": null}));
    }
    let page = often.get(&format!("/jobs/{}", jobs[0])).body;
    assert!(page.contains("Job size") && page.contains("−70"), "{page}");
    expect(
        &often.fresh(),
        "slurm_partition_priority_spread{partition=low,factor=nice} 70",
    );
    often.stop();

    let requests = || cluster.rpc_counts().of("REQUEST_PRIORITY_FACTORS");
    let before = requests();
    let (seldom, never) = (
        exporter(&cluster).args("--collector.priority").start(),
        watching(&cluster),
    );
    for exporter in [&seldom, &never, &seldom] {
        exporter.fresh();
        exporter.get(&format!("/jobs/{}", jobs[0]));
    }
    assert_eq!(requests(), before + 1);
}

/// The runs of a job as its JSON must have them.
fn by_sacct(cluster: &Cluster, id: &str) -> Vec<Value> {
    let mut sacct = cluster.command("sacct");
    sacct
        .env("SLURM_TIME_FORMAT", "%s")
        .args(["-DXnP", "-oStart,End,State,NodeList", "-j", id]);
    let run = |line: &str| {
        let fields: Vec<&str> = line.split('|').collect();
        let [start, end] = [0, 1].map(|at| fields[at].parse::<i64>().ok());
        let state = fields[2].split(' ').next().unwrap().to_lowercase();
        json!({"start_time": start, "end_time": end, "state": state, "nodes": fields[3]})
    };
    Finished::run(&mut sacct)
        .success()
        .lines()
        .map(run)
        .collect()
}

#[test]
fn a_job_keeps_its_runs_and_efficiency_after_the_controller_has_forgotten_it() {
    let cluster = measuring_cluster(Cluster::builder());
    let exporter = measuring(&cluster, "");
    let script = format!("{WORK}; [ -n \"$SLURM_RESTART_COUNT\" ] || sleep 1000");
    let id = cluster.sbatch_script("-A physics -J <story> -c2", &script);
    let_run(&cluster, id);
    job(
        &exporter,
        id,
        json!({"runs": [{"state": "running", "end_time": null, "nodes": "r1"}], "efficiency": null}),
    );
    cluster.scontrol(format!("requeue {id}"));
    job(
        &exporter,
        id,
        json!({"state": "pending", "runs": [{"state": "requeued"}], "efficiency": null}),
    );
    restart(&cluster, id);
    cluster.wait_for_job(id, "COMPLETED");
    let array = cluster.sbatch_script("--array=1-3", "[ $SLURM_ARRAY_TASK_ID != 2 ]");

    let ended = sacct::agrees(&cluster, &exporter, 0, 5);
    let last = ended.iter().rfind(|run| run.job == id.to_string()).unwrap();
    let story = json!({"name": "<story>", "state": "completed", "account": "physics", "runs": by_sacct(&cluster, &id.to_string())});
    let live = job(&exporter, id, story.clone());
    let [cpu_held, cpu_used, memory_held, memory_used] = last.figures();
    for (resource, share) in [
        ("cpu", cpu_used / cpu_held),
        ("memory", memory_used / memory_held),
    ] {
        let ours = live["efficiency"][resource].as_f64().unwrap();
        assert!(
            share > 0.0 && (ours - share).abs() < 0.001,
            "{resource}: {ours}, not {share}"
        );
    }

    cluster.reconfigure(|config| _ = config.set("MinJobAge=2"));
    settles(&exporter, "slurm_controller_job_records 0");
    let forgotten = job(&exporter, id, story);
    for key in [
        "efficiency",
        "user",
        "partitions",
        "nodes",
        "start_time",
        "end_time",
    ] {
        assert_eq!(forgotten[key], live[key], "{key}");
    }
    job(
        &exporter,
        format!("{array}_3"),
        json!({"state": "completed"}),
    );
    job(
        &exporter,
        array,
        json!({"id": format!("{array}_2"), "state": "failed"}),
    );
    assert_eq!(api(&exporter, &format!("jobs/{array}_4")).0, 404);
    let page = exporter.get(&format!("/search?q={id}")).body;
    assert!(
        ["CPU time used", "requeued", "story"]
            .iter()
            .all(|part| page.contains(part)),
        "{page}"
    );
    assert!(!page.contains("<story>"));
}

#[test]
fn runs_that_slurmdbd_keeps_private_are_not_shown() {
    let cluster = Cluster::builder().accounting().conf("MinJobAge=2").start();
    let conf = cluster.sandbox().dir().join("etc0/slurmdbd.conf");
    fs::write(
        &conf,
        fs::read_to_string(&conf).unwrap() + "PrivateData=jobs\n",
    )
    .unwrap();
    cluster.slurmdbd().restart();
    let (open, closed) = (
        measuring(&cluster, ""),
        exporter(&cluster)
            .args("--collector.efficiency --collector.efficiency.interval=1s")
            .start(),
    );
    settles(&closed, "slurm_accounting_up 1");
    let id = cluster.as_user(MAIL).allocate("");
    let_run(&cluster, id);
    job(&closed, id, json!({"state": "running", "runs": null}));
    cluster.cancel(id);
    settles(
        &closed,
        "slurm_controller_job_records 0\nslurm_cluster_unmeasured_runs_total 1",
    );
    job(
        &open,
        id,
        json!({"user": "mail", "explanation": "~forgotten"}),
    );
    assert_eq!(api(&closed, &format!("jobs/{id}")).0, 404);
}
