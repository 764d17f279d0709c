//! Behind a proxy that logs people in, each user sees what `squeue` shows them.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use slurm_lab::{Cluster, MAIL, NOBODY, Nginx, eventually};

use super::{PASSWORD, get, password_flag};
use crate::{expect, exporter};

const MANUAL: &str = include_str!("../../../docs/security.md");
const FLAG: &str = "--web.user-header=X-Remote-User";

#[test]
fn the_manuals_nginx_shows_users_their_own_jobs_and_nobody_elses() {
    let cluster = (Cluster::builder().nodes("n1").accounting())
        .conf("PrivateData=jobs\nLicenses=solver:1\nFirstJobId=47309180")
        .start();
    cluster.sacctmgr("add account staff");
    cluster.sacctmgr("add user daemon Account=staff AdminLevel=Operator");
    let theirs = cluster
        .as_user(NOBODY)
        .allocate("-J their-plan -L solver -t 30");
    let own = cluster.as_user(MAIL).sbatch("-J own-plan -L solver");
    cluster.as_user(NOBODY).hold("-J their-plan");
    let guarded = exporter(&cluster)
        .args(FLAG)
        .args(password_flag(&cluster))
        .start();

    let users = ["mail", "root", "daemon", "news"].map(|user| format!("{user}:{{PLAIN}}word\n"));
    let users = cluster.sandbox().write("nginx-users", users.concat());
    let (_, location) = MANUAL.split_once("```nginx").unwrap();
    let location = (location.split_once("```").unwrap().0)
        .replace("/etc/nginx/users", users.to_str().unwrap())
        .replace("http://127.0.0.1:9341", guarded.url())
        .replace("Basic CREDENTIALS", PASSWORD.1);
    let proxy = Nginx::start(cluster.sandbox(), &location);
    let visit = |user: &str, route: &str| {
        let login = format!("Basic {}", STANDARD.encode(format!("{user}:word")));
        // The proxy must replace the name that a visitor sends.
        let headers = [("Authorization", &*login), ("X-Remote-User", "root")];
        slurm_lab::get_with(&format!("{}/slurm/{route}", proxy.url()), &headers).unwrap()
    };
    let pages = [
        &format!("jobs/{own}"),
        "nodes/n1",
        "partitions/main",
        "jobs",
        "jobs?user=65534",
        "nodes",
        "accounts/staff",
        "users/mail",
        "users/nobody",
    ];
    let others = [
        "",
        "api/v1/status",
        "metrics",
        "search?q=plan",
        "search?q=nob",
    ];
    let routes: Vec<String> = (pages.iter())
        .flat_map(|page| [page.to_string(), format!("api/v1/{page}")])
        .chain(others.map(String::from))
        .collect();
    let all_seen_by =
        |user: &str| -> String { routes.iter().map(|route| visit(user, route).body).collect() };

    for privileged in ["root", "daemon"] {
        eventually("every job", || {
            let text = all_seen_by(privileged);
            text.contains("own-plan") && text.contains("their-plan")
        });
    }
    eventually("the licence to hold it", || {
        let answer = visit("root", &format!("api/v1/jobs/{own}")).body;
        answer.contains(r#""cause":"license""#)
    });
    let text = all_seen_by("mail");
    assert!(text.contains("own-plan"));
    for secret in ["their-plan", &theirs.to_string(), "nobody"] {
        assert_eq!(text.lines().find(|line| line.contains(secret)), None);
    }
    assert_eq!(visit("mail", &format!("jobs/{theirs}")).status, 404);
    assert!(!all_seen_by("news").contains("-plan"));

    let route = format!("/jobs/{own}");
    assert_eq!(get(&guarded, &route, &[PASSWORD]).status, 200);
    assert_eq!(
        get(&guarded, &route, &[PASSWORD, ("x-remote-user", "")]).status,
        403
    );
    let open = exporter(&cluster).args(FLAG).start();
    expect::settles(&open, "slurm_up 1");
    for user in ["mail", "root"] {
        assert_eq!(get(&open, &route, &[("X-Remote-User", user)]).status, 403);
    }
}

#[test]
fn each_user_gets_the_jobs_that_squeue_shows_them_and_only_their_own_usage() {
    let cluster = (Cluster::builder().accounting())
        .conf("PrivateData=jobs,usage\nAccountingStorageEnforce=limits")
        .start();
    for change in [
        "add account faculty GrpJobs=77",
        "add account lab Parent=faculty",
        "add account other",
        "add user mail Account=lab MaxJobs=5",
        "add user daemon Account=other",
        "add coordinator Account=faculty Names=daemon",
    ] {
        cluster.sacctmgr(change);
    }
    let [mail, coordinator] = [MAIL, 1].map(|uid| cluster.as_user(uid));
    eventually("the controller to know", || mail.try_sbatch("-H").is_ok());
    eventually("the controller to know", || {
        coordinator.try_sbatch("-H").is_ok()
    });
    cluster.hold("");
    eventually("the coordinator to see two jobs", || {
        coordinator.run("squeue", "-h").lines().count() == 2
    });
    let guarded = exporter(&cluster)
        .args(FLAG)
        .args(password_flag(&cluster))
        .start();
    let ask = |user, route| -> serde_json::Value {
        let response = get(&guarded, route, &[PASSWORD, ("X-Remote-User", user)]);
        serde_json::from_str(&response.body).unwrap()
    };
    eventually("a reading", || ask("root", "/api/v1/jobs")["count"] == 3);

    for (user, client) in [("mail", &mail), ("daemon", &coordinator)] {
        let list = ask(user, "/api/v1/jobs");
        let rows = list["listed"].as_array().unwrap().iter();
        let ours: Vec<&str> = rows.map(|row| row["id"].as_str().unwrap()).collect();
        assert_eq!(
            ours.join("\n"),
            client.run("squeue", "-h -S i -o %i"),
            "{user}"
        );
    }
    let limits = |user| ask(user, "/api/v1/users/mail")["limits"].to_string();
    assert!(limits("root").contains("faculty"));
    let own = limits("mail");
    assert!(own.contains("MaxJobs") && !own.contains("faculty"), "{own}");
}
