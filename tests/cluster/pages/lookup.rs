//! Which jobs can be looked up, what a look-up costs, and what it refuses.

use serde_json::json;
use slurm_lab::{Cluster, Exporter, MAIL, eventually};

use super::{answers, api, job};
use crate::{exporter, watching};

#[track_caller]
fn refuses(exporter: &Exporter, route: &str, status: u16, cause: &str) {
    let (found, answer) = api(exporter, route);
    let error = answer["error"].as_str().unwrap_or_default();
    assert!(
        found == status && error.contains(cause),
        "{route}: {found} {answer}"
    );
    let page = exporter.get(&format!("/{route}"));
    assert!(
        page.status == status && page.body.contains(cause),
        "{route}: {page:?}"
    );
}

#[test]
fn every_id_that_squeue_prints_has_an_answer_past_the_job_limit() {
    let cluster = Cluster::start();
    cluster.allocate("");
    // Too irregular for the 64 characters that Slurm shows of it.
    let tasks: Vec<String> = (1..40).map(|task| (task * task).to_string()).collect();
    let array = cluster.sbatch(format!("--array={}%2", tasks.join(",")));
    let het = cluster.hold("-c2 : -c3");
    let exporter = exporter(&cluster).args("--collector.job.limit=1").start();
    job(&exporter, format!("{array}_4"), json!({"state": "running"}));

    for flags in ["-h", "-hr"] {
        for line in cluster.run("squeue", [flags, "-o", "%i|%T"]).lines() {
            let (id, state) = line.split_once('|').unwrap();
            let wanted = json!({"id": id.split(',').next().map(|start| format!("~{start}")), "state": state.to_lowercase()});
            answers(
                &exporter,
                &format!("jobs/{}", id.replace('%', "%25")),
                wanted,
            );
        }
    }
    let last = format!("{array}_1521");
    job(
        &exporter,
        &last,
        json!({"id": last, "tasks": 1, "reason": "JobArrayTaskLimit", "related": {"count": 3}}),
    );
    let cpus =
        json!([{"resource": "cpu", "amount": 3}, {"resource": "memory"}, {"resource": "node"}]);
    job(
        &exporter,
        het + 1,
        json!({"id": format!("{het}+1"), "resources": cpus, "related": {"count": 2}}),
    );

    for (route, cause) in [
        (format!("jobs/{array}_1520"), "had no job"),
        (format!("jobs/{het}+2"), "had no job"),
        ("jobs/999".to_owned(), "sacct"),
        ("jobs/0".to_owned(), "had no job"),
        ("jobs/".to_owned(), "is not a job id"),
        ("jobs/1/2".to_owned(), "is not a job id"),
        ("jobs/99999999999".to_owned(), "is not a job id"),
        ("jobs/%ff%00%3Cb%3E".to_owned(), "is not a job id"),
        ("nodes/n3".to_owned(), "no node"),
        ("partitions/MAIN".to_owned(), "no partition"),
        ("users/mail".to_owned(), "no job of a user"),
    ] {
        refuses(&exporter, &route, 404, cause);
    }
    assert_eq!(api(&exporter, "nonsense").0, 404);
}

#[test]
fn only_a_scrape_reaches_the_controller_and_an_outage_is_a_503() {
    let cluster = Cluster::builder().message_timeout(2).start();
    let id = cluster.allocate("");
    let exporter = exporter(&cluster).args("--refresh-interval=0").start();
    job(&exporter, id, json!({"state": "running"}));

    let before = cluster.rpc_counts().total();
    let routes = [&format!("jobs/{id}"), "nodes/n1", "partitions/main"];
    for route in routes {
        assert_eq!(api(&exporter, route).0, 200);
        assert_eq!(exporter.get(&format!("/{route}")).status, 200);
    }
    for route in ["/", "/search?q=n", "/api/v1/status", "/-/ready"] {
        assert_eq!(exporter.get(route).status, 200, "{route}");
    }
    // The one is sdiag's own.
    assert_eq!(cluster.rpc_counts().total(), before + 1);

    cluster.slurmctld().kill();
    exporter.wait_for(|page| page.value("slurm_up", &[]) == Some(0.0));
    eventually("the failed refresh to end", || {
        api(&exporter, "status").0 == 503
    });
    routes
        .iter()
        .for_each(|route| refuses(&exporter, route, 503, "cannot read Slurm"));
    let front = exporter.get("/");
    assert!(
        front.status == 200 && front.body.contains("<title>No data: lab · "),
        "{front:?}"
    );
}

#[test]
fn what_a_collector_or_private_data_hides_is_on_no_page() {
    let cluster = Cluster::builder().conf("PrivateData=jobs").start();
    cluster.allocate("-J secret-plan -w n1");
    cluster.scontrol("update NodeName=n2 State=DRAIN Reason=secret-fault");
    let waiting = cluster.sbatch("-J secret-plan -w n2");
    let reveals = |exporter: &Exporter, secret: &str| {
        let routes = [
            &format!("jobs/{waiting}"),
            "nodes/n1",
            "nodes/n2",
            "partitions/main",
        ];
        let both = routes
            .iter()
            .flat_map(|route| [format!("/{route}"), format!("/api/v1/{route}")]);
        let mut all = both.chain(["/", "/api/v1/status", "/search?q=n"].map(String::from));
        all.any(|route| exporter.get(&route).body.contains(secret))
    };
    let exposing = |client| exporter(client).args("--web.expose-private-data");
    let open = exposing(&cluster).start();
    job(&open, waiting, json!({"cause": "nodes"}));
    assert!(reveals(&open, "secret-plan") && reveals(&open, "secret-fault"));

    let no_jobs = exposing(&cluster).args("--no-collector.job").start();
    answers(&no_jobs, "nodes/n1", json!({"jobs": null}));
    refuses(&no_jobs, &format!("jobs/{waiting}"), 404, "turned off");
    refuses(&no_jobs, "users/root", 404, "turned off");
    assert!(!reveals(&no_jobs, "secret-plan"));

    let no_nodes = exposing(&cluster).args("--no-collector.node").start();
    job(
        &no_nodes,
        waiting,
        json!({"cause": "nodes", "waits_for": []}),
    );
    assert!(!reveals(&no_nodes, "secret-fault"));

    let mail = cluster.as_user(MAIL);
    let restricted = exposing(&mail).start();
    crate::expect::settles(&restricted, "slurm_up 1");
    refuses(&restricted, &format!("jobs/{waiting}"), 503, "PrivateData");
    assert!(!reveals(&restricted, "secret-plan"));
}

#[test]
fn a_job_that_has_ended_says_how() {
    let cluster = Cluster::builder().slurmd("real").start();
    let [completed, failed] = ["true", "exit 3"].map(|script| cluster.sbatch_script("", script));
    let exporter = watching(&cluster);
    job(
        &exporter,
        completed,
        json!({"state": "completed", "nodes": "real", "cause": null, "explanation": "~It completed at"}),
    );
    job(
        &exporter,
        failed,
        json!({"state": "failed", "explanation": "~Its exit status was 3."}),
    );
}
