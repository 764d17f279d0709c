//! What users, accounts and partitions hold, their limits, and what is reserved.

use serde_json::{Value, json};
use slurm_lab::{Cluster, Exporter, MAIL, eventually};

use super::{answers, includes};
use crate::policy::add_accounts;
use crate::watching;

#[track_caller]
fn says(exporter: &Exporter, route: &str, sentence: &str) -> String {
    eventually(&format!("{route} to say {sentence}"), || {
        let html = exporter.get(route).body;
        let pieces = html.split_once("<main>").unwrap().1.split('<');
        let text: String = pieces
            .map(|piece| piece.rsplit('>').next().unwrap())
            .collect();
        let text = Vec::from_iter(text.split_whitespace()).join(" ");
        if text.contains(sentence) {
            Ok(text)
        } else {
            Err(text)
        }
    })
}

fn held(cpus: u64, gib: u64, nodes: u64) -> Value {
    json!([
        {"resource": "cpu", "amount": cpus},
        {"resource": "memory", "amount": gib << 30},
        {"resource": "node", "amount": nodes},
    ])
}

#[test]
fn users_and_accounts_show_what_they_hold_against_their_limits() {
    let cluster = (Cluster::builder().gpu_accounting(&["a100"]))
        .conf("AccountingStorageEnforce=limits,qos\nPriorityType=priority/multifactor")
        .start();
    add_accounts(&cluster);
    let mail = cluster.as_user(MAIL);
    mail.allocate("--qos=fast -c2 --mem=1G -w n1");
    mail.allocate("--qos=normal -c3 --mem=1G -w n1");
    mail.sbatch("--qos=normal -c2 --mem=1G --array=1-3");
    cluster
        .as_user(1)
        .allocate("-A biology --qos=fast -c4 --mem=2G -w n2");
    let exporter = watching(&cluster);

    let user = answers(&exporter, "users/mail", json!({"holdings": held(5, 2, 1)}));
    let science = answers(
        &exporter,
        "accounts/Science",
        json!({"name": "science", "parent": "root", "holdings": held(9, 4, 2), "waiting": {"tasks": 3},
            "users": [{"user": "mail", "holdings": held(5, 2, 1)}, {"user": "daemon", "holdings": held(4, 2, 1)}]}),
    );
    for (answer, scope, owner, used, max) in [
        (&user, "user", "mail", 5, 6),
        (&user, "account", "science", 9, 20),
        (&user, "qos", "fast", 6, 10),
        (&science, "account", "science", 9, 20),
    ] {
        let wanted = json!({"name": "GrpTRES", "resource": "cpu", "scope": scope, "owner": owner, "used": used, "max": max});
        let limits = answer["limits"].as_array().unwrap();
        assert!(
            limits.iter().any(|limit| includes(limit, &wanted)),
            "{wanted} in {limits:?}"
        );
    }
    says(
        &exporter,
        "/users/mail",
        "5 of 6 CPUs GrpTRES of this user in account physics",
    );

    for (route, flags) in [
        ("users/mail", "-U -u mail"),
        ("accounts/science", "-A science"),
    ] {
        eventually("the share to agree with sshare", || {
            let theirs = cluster.run("sshare", format!("-nP -o NormShares {flags}"));
            let theirs: f64 = theirs.lines().next().unwrap().parse().unwrap();
            let ours = super::api(&exporter, route).1["fairshare"][0]["shares"].as_f64();
            ours.is_some_and(|ours| (ours - theirs).abs() < 1e-5)
        });
    }
}

#[test]
fn a_partition_shows_who_holds_it_and_whose_demand_its_plan_is_for() {
    let cluster = (Cluster::builder().nodes("n[1-4]").nodes("c[1-2]"))
        .partition("owner Nodes=n[1-2] AllowGroups=root,mail")
        .partition("guest Nodes=n[1-4] Default=YES")
        .partition("repair Nodes=c1")
        .partition("small Nodes=c2 MaxTime=60")
        .partition("empty")
        .start();
    cluster.scontrol("update NodeName=c1 State=DRAIN Reason=fan");
    cluster
        .as_user(MAIL)
        .allocate("-p owner -w n1 -c8 --mem=1G");
    cluster.allocate("-w n[2-4] -N3 -c8 --mem=1G");
    cluster.sbatch("--array=1-2 -c8");
    cluster.sbatch("-p repair");
    cluster.sbatch("-p small -t 90");
    let exporter = watching(&cluster);

    answers(
        &exporter,
        "partitions/owner",
        json!({"access": {"accounts": [], "groups": ["root", "mail"], "qos": []}}),
    );
    let owner = super::api(&exporter, "partitions/owner").1;
    let mut users = owner["users"].as_array().unwrap().clone();
    users.sort_by_key(|row| row["partition"].to_string());
    let wanted = json!([
        {"partition": "guest", "holdings": held(8, 1, 1)},
        {"partition": "owner", "user": "mail", "holdings": held(8, 1, 1)},
    ]);
    assert!(includes(&json!(users), &wanted), "{users:?}");
    says(&exporter, "/partitions/owner", "hold 8 of its 16 CPUs");
    says(&exporter, "/partitions/owner", "2 jobs in guest");
    says(
        &exporter,
        "/partitions/repair",
        "A repair would do for the 1 job",
    );
    says(&exporter, "/partitions/empty", "It has no nodes.");
    let small = says(&exporter, "/partitions/small", "Can never start");
    assert!(!small.contains("would start no waiting job"), "{small}");
}

#[test]
fn maintenance_is_on_the_front_page_and_a_node_says_who_drained_it() {
    let cluster = Cluster::start();
    let exporter = watching(&cluster);
    says(&exporter, "/", "Nothing needs attention");
    let reserve = |name: &str, start: &str| {
        cluster.scontrol(format!(
            "create Reservation={name} StartTime={start} Duration=60 Nodes=ALL Flags=MAINT Users=root"
        ))
    };
    reserve("later", "now+2days");
    says(&exporter, "/", "Maintenance “later” lasts from");
    reserve("today", "now");
    let front = says(
        &exporter,
        "/",
        "2 nodes in maintenance. Maintenance “today” lasts until",
    );
    assert!(!front.contains("Nothing needs attention"), "{front}");

    cluster.scontrol("update NodeName=n1 State=DRAIN Reason=fan");
    let both = json!([{"name": "today", "maintenance": true}, {"name": "later"}]);
    let who = cluster.run("sinfo", "-h -n n1 -o %u");
    let node = answers(
        &exporter,
        "nodes/n1",
        json!({"reservations": both, "reason_user": who}),
    );
    let [start, end] =
        ["start_time", "end_time"].map(|key| node["reservations"][1][key].as_i64().unwrap());
    assert_eq!(end - start, 3600);
    answers(&exporter, "status", json!({"reservations": both}));
    answers(&exporter, "partitions/main", json!({"reservations": both}));
}
