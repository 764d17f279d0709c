//! A reader without credentials gets nothing by name that Slurm hides from an ordinary user.

use std::fs;

use slurm_lab::{Cluster, Exporter, MAIL, Page, Release, eventually};

use super::{PASSWORD, get, password_flag};
use crate::expect::{expect, settles};
use crate::{exporter, once};

/// Between them they have every profile.
const PROFILES: [&str; 2] = [
    "--compat=nebius,vpenso,rivosinc,native",
    "--compat=sckyzo,rivosinc-1.8,native",
];

/// Each value of `PrivateData`, with the names that it hides once jobs are private too. The ids
/// begin with a sequence of digits that no figure is likely to have.
const SECRETS: [(&str, &[&str]); 5] = [
    (
        "jobs",
        &[
            "4730918",
            "hush-job",
            "hush-output",
            ">mail<",
            "user_name=\"mail",
        ],
    ),
    (
        "users,usage,accounts",
        &["\"mail\"", "hush-account", "hush-parent"],
    ),
    ("reservations", &["hush-reservation"]),
    ("nodes", &["hush-node", "hush-reason"]),
    ("partitions", &["hush-partition"]),
];

fn every_collector() -> Vec<String> {
    let command = slurm_exporter::cli::command();
    let flags = command.get_arguments().filter_map(|flag| flag.get_long());
    let names = flags.filter_map(|flag| flag.strip_prefix("no-collector."));
    names.map(|name| format!("--collector.{name}")).collect()
}

/// All that every route shows, less the words of the request itself, which a refusal may repeat.
fn everything(exporter: &Exporter, headers: &[(&str, &str)]) -> String {
    let mut text = String::new();
    let mut add = |route: &str, typed: &str| {
        let response = get(exporter, route, headers);
        assert!(response.status < 500, "{route}: {response:?}");
        text += &match response.status {
            200 => response.body,
            _ => response.body.replace(typed, ""),
        };
    };
    let native = [
        "jobs",
        "jobs-users-accts",
        "nodes",
        "partitions",
        "scheduler",
    ];
    for route in native.map(|route| format!("/metrics/{route}")) {
        add(&route, "");
    }
    for route in ["/metrics", "/", "/api/v1/status", "/-/ready"] {
        add(route, "");
    }
    for list in [
        "jobs",
        "jobs?state=running",
        "jobs?under=root",
        "nodes",
        "nodes?health=failed",
    ] {
        add(&format!("/{list}"), "");
        add(&format!("/api/v1/{list}"), "");
    }
    let ids = (47309180..47309185).map(|id| ("jobs", id.to_string()));
    let names = [
        ("nodes", "hush-node1"),
        ("nodes", "hush-node2"),
        ("nodes", "hush-node3"),
        ("partitions", "hush-partition"),
        ("users", "mail"),
        ("accounts", "hush-account"),
        ("accounts", "root"),
    ];
    for (kind, name) in ids.chain(names.map(|(kind, name)| (kind, name.to_owned()))) {
        add(&format!("/{kind}/{name}"), &name);
        add(&format!("/api/v1/{kind}/{name}"), &name);
        add(&format!("/search?q={name}"), &name);
    }
    for part in ["hush", "ai", "job", "account", "reason", "running"] {
        add(&format!("/search?q={part}"), "");
    }
    text
}

#[test]
fn no_route_and_no_profile_names_what_is_hidden() {
    let cluster = (Cluster::builder().nodes("hush-node[1-3] Gres=gpu:2"))
        .accounting()
        .conf("FirstJobId=47309180\nAccountingStorageEnforce=limits")
        .conf("PriorityType=priority/multifactor")
        .partition("hush-partition Nodes=ALL Default=YES")
        .start();
    cluster.sacctmgr("add account hush-parent GrpTRES=cpu=30");
    cluster.sacctmgr("add account hush-account Parent=hush-parent");
    cluster.sacctmgr("add user mail Account=hush-account MaxJobs=9");
    let mail = cluster.as_user(MAIL);
    eventually("the controller to know the user", || {
        mail.try_run("sbatch", "--test-only --wrap=true").ok()
    });
    cluster.scontrol("update NodeName=hush-node2 State=DRAIN Reason=hush-reason");
    cluster.scontrol(
        "create Reservation=hush-reservation StartTime=now Duration=60 Nodes=hush-node3 Users=mail",
    );
    mail.allocate("-J hush-job -c8 --gres=gpu:1");
    mail.sbatch("-J hush-job -o /tmp/hush-output -c8 -x hush-node[2-3]");
    mail.hold("-J hush-job --array=1-3");

    let start = |flags: &str| {
        exporter(&cluster)
            .args(every_collector())
            .args(flags)
            .start()
    };
    let open = PROFILES.map(start);
    let guarded = PROFILES.map(|flags| start(&format!("{flags} {}", password_flag(&cluster))));
    let exposed = start("--web.expose-private-data --compat=native");
    let shows = |exporter: &Exporter, headers: &[(&str, &str)], secrets: &[&str]| {
        eventually("Slurm to be read", || {
            get(exporter, "/-/ready", headers).status == 200
        });
        eventually("every name", || {
            let text = everything(exporter, headers);
            let missing = secrets.iter().find(|secret| !text.contains(**secret));
            missing.map_or(Ok(()), |secret| Err((*secret).to_owned()))
        });
    };
    let mut shown: Vec<&str> = SECRETS
        .iter()
        .flat_map(|(_, names)| *names)
        .copied()
        .collect();
    let all = shown.clone();
    shows(&open[0], &[], &all);

    let (mut private, mut hidden) = (Vec::new(), Vec::<&str>::new());
    for (kinds, names) in SECRETS {
        private.push(kinds);
        hidden.extend(names);
        shown.retain(|name| !names.contains(name));
        let line = format!("PrivateData={}", private.join(","));
        cluster.reconfigure(|config| _ = config.set(&line));
        let kind = kinds.split(',').next().unwrap();
        for exporter in &open {
            exporter.fresh();
            let page = settles(
                exporter,
                format!("slurm_up 1\nslurm_exporter_withheld{{data={kind}}} 1"),
            );
            expect(
                &page,
                "slurm_cluster_queue_jobs{state=running} 1
                 slurm_cluster_queue_jobs{state=pending} 4
                 slurm_account_queue_jobs absent
                 slurm_user_queue_jobs absent",
            );
            shows(exporter, &[], &shown);
            let text = everything(exporter, &[]);
            for &secret in &hidden {
                let leak = text.lines().find(|line| line.contains(secret));
                assert_eq!(leak, None, "{secret} under {line}");
            }
        }
    }

    assert!(open[0].get("/").body.contains("--web.expose-private-data"));
    assert_eq!(open[0].get("/jobs/47309180").status, 403);
    assert_eq!(open[0].get("/jobs/1").status, 403);
    assert!(open[0].log_lines("--web.expose-private-data") > 0);
    shows(&exposed, &[], &all);
    for exporter in &guarded {
        shows(exporter, &[PASSWORD], &all);
        let page = Page::new(&get(exporter, "/metrics", &[PASSWORD]).body);
        expect(&page, "slurm_exporter_withheld absent");
        assert_eq!(exporter.log_lines("withheld"), 0);
    }
    expect(
        &once(&cluster),
        "slurm_job_info 3\nslurm_exporter_withheld absent",
    );

    // The counters outlast an outage, and so must what hides them.
    cluster.slurmctld().kill();
    let page = settles(&open[0], "slurm_up 0");
    assert!(!page.text().contains("hush"), "{}", page.text());
}

#[test]
fn what_slurmdbd_keeps_private_is_withheld_from_what_it_told_us() {
    let cluster = Cluster::builder().accounting().start();
    cluster.as_user(MAIL).allocate("");
    let exporter = exporter(&cluster)
        .args("--collector.efficiency --collector.efficiency.interval=1s")
        .start();
    let withheld = "slurm_exporter_withheld{data=jobs} 1
         slurm_exporter_collector_success{collector=efficiency} 1
         slurm_user_ended_allocated_seconds_total absent
         slurm_partition_ended_allocated_seconds_total 0
         slurm_job_info{user_name=mail} 1";
    // From 26.05, slurmdbd does not tell its setting.
    if Release::installed() >= Release(26, 5) {
        settles(&exporter, withheld);
        return;
    }
    settles(
        &exporter,
        "slurm_user_ended_allocated_seconds_total{user=mail} 0\nslurm_exporter_withheld absent",
    );
    assert_eq!(exporter.log_lines("withheld"), 0);

    let conf = cluster.sandbox().dir().join("etc0/slurmdbd.conf");
    fs::write(
        &conf,
        fs::read_to_string(&conf).unwrap() + "PrivateData=jobs\n",
    )
    .unwrap();
    cluster.slurmdbd().restart();
    settles(&exporter, withheld);
}
