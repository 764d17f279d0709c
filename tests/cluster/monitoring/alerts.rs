//! Real faults raise the alerts in a real Prometheus, whose rules wait seconds in place of hours.

use std::collections::BTreeSet;

use slurm_lab::demo::{Demo, Options};
use slurm_lab::{Cluster, Exporter, MAIL, Prometheus, Sample, eventually};

use super::hardware::{StandIn, with_measured_node};
use super::rules::{self, LONGEST_SPAN, alert_names};
use crate::expect::{settles, sum};
use crate::exporter;

/// The alerts that a query gives, each as its name and what it is about.
pub fn described(prometheus: &Prometheus, query: &str) -> BTreeSet<String> {
    let labels = [
        "alertname",
        "job_id",
        "account",
        "partition",
        "node_name",
        "reservation",
    ];
    let describe = |alert: &Sample| {
        let values = labels.iter().map(|label| alert.label(label));
        Vec::from_iter(values.filter(|value| !value.is_empty())).join(" ")
    };
    prometheus
        .query(query)
        .unwrap()
        .iter()
        .map(describe)
        .collect()
}

/// Waits until these alerts of the cluster `lab` have fired, and no other is firing.
/// `keep_up` keeps a fault going meanwhile.
#[track_caller]
fn have_fired(prometheus: &Prometheus, expected: &[impl ToString], mut keep_up: impl FnMut()) {
    let expected: BTreeSet<_> = expected.iter().map(ToString::to_string).collect();
    let firing = r#"ALERTS{cluster="lab", alertstate="firing"}"#;
    eventually("these alerts and no others", || {
        keep_up();
        let ever = described(prometheus, &format!("max_over_time({firing}[1h])"));
        let now = described(prometheus, firing);
        let right = ever.is_superset(&expected) && now.is_subset(&expected);
        if right { Ok(()) } else { Err((ever, now)) }
    });
}

/// Returns when rules have had the time to fill a range and then to wait.
fn give_rules_time(prometheus: &Prometheus) {
    let now = prometheus.value("time()").unwrap();
    let then = now + (2 * LONGEST_SPAN) as f64;
    prometheus.wait_for(&format!(
        "timestamp(cluster:slurm_exporters_leading:count) > {then}"
    ));
}

fn watch(cluster: &Cluster) -> Exporter {
    exporter(cluster).args("--refresh-interval=500ms").start()
}

#[test]
fn waste_and_trouble_in_the_cluster_raise_their_alerts() {
    let cluster = with_measured_node(Cluster::builder())
        .nodes("n[1-4]")
        .partition("main Nodes=n[1-4] Default=YES")
        .conf("MaxJobCount=2000")
        .start();
    let exporter = watch(&cluster);
    // The second GPU works, and the job that holds it raises nothing.
    let dcgm = StandIn::dcgm(&[("t1", &[0, 90])]);
    let prometheus = rules::shortened()
        .cluster_target("lab", "slurm", exporter.address())
        .cluster_target("lab", "dcgm", &dcgm.address())
        .start();

    let idler = cluster.allocate("-p measured --gres=gpu:1");
    cluster.allocate("-p measured --gres=gpu:1");
    cluster.scontrol("create Reservation=unused StartTime=now Duration=60 Nodes=n3 Users=mail");
    cluster.hold("--array=1-1601");
    let mut expected = vec![
        format!("SlurmGpusIdle {idler}"),
        "SlurmReservationIdle unused".to_owned(),
        "SlurmJobTableFilling".to_owned(),
        "SlurmNodeFailingJobs n1".to_owned(),
    ];
    have_fired(&prometheus, &expected, || {
        cluster.try_run("salloc", "-w n1 false");
        cluster.as_user(MAIL).try_run("salloc", "-w n1 false");
        cluster.run("salloc", "-w n2 true");
        cluster.run("salloc", "-w n4 true");
    });

    cluster.wait_for_ends();
    cluster.hold_job_ends(true);
    cluster.cancel(cluster.allocate("-w n4"));
    expected.push("SlurmJobStuckCompleting main".to_owned());
    have_fired(&prometheus, &expected, || ());
}

#[test]
fn budgets_and_a_dead_slurmdbd_raise_their_alerts() {
    let cluster = Cluster::builder()
        .nodes("n1 CPUs=4000 RealMemory=1000000")
        .accounting()
        .conf("AccountingStorageEnforce=limits")
        .start();
    cluster.sacctmgr("add account funded GrpTRESMins=cpu=100000000");
    cluster.sacctmgr("add user mail Account=funded");
    let exporter = watch(&cluster);
    // The second asks slurmdbd itself on every release. The third shows little, and seldom looks.
    let asking = crate::exporter(&cluster)
        .args("--refresh-interval=500ms --collector.efficiency --collector.efficiency.interval=1s")
        .start();
    let cramped = crate::exporter(&cluster)
        .args("--series-limit=10 --refresh-interval=10m")
        .start();
    let prometheus = rules::shortened()
        .cluster_target("lab", "slurm", exporter.address())
        .cluster_target("asking", "asking", asking.address())
        .cluster_target("cramped", "cramped", cramped.address())
        .start();

    let mail = cluster.as_user(MAIL);
    eventually("the controller to know the user", || {
        mail.try_run("sbatch", "--test-only -A funded --wrap=true")
            .ok()
    });
    spend_most_of_a_budget(&cluster, &exporter);
    let mut expected = vec!["SlurmBudgetRunningOut funded"];
    // Slurm charges a job when it ends.
    let mut spending = None;
    have_fired(&prometheus, &expected, || {
        let next = mail.try_allocate("-A funded").ok();
        std::mem::replace(&mut spending, next).inspect(|&job| cluster.cancel(job));
    });
    let page = exporter.scrape();
    let budget = |part| sum(&page, &format!("slurm_account_budget_{part}_seconds")).unwrap();
    assert!(budget("used") < budget("limit"), "the alert came too late");

    cluster.slurmdbd().kill();
    prometheus
        .wait_for(r#"ALERTS{alertname="SlurmDbdDown", cluster="asking", alertstate="firing"}"#);
    // Before 24.11, only a record that waits in the controller shows it to the other exporter.
    cluster.cancel(mail.hold("-A funded"));
    expected.push("SlurmDbdDown");
    have_fired(&prometheus, &expected, || ());

    for alert in ["SlurmSeriesOmitted", "SlurmEventsAtRisk"] {
        prometheus.wait_for(&format!(
            r#"ALERTS{{alertname="{alert}", cluster="cramped", alertstate="firing"}}"#
        ));
    }
}

/// Runs a large job in the account `funded`, and cuts its budget so that 92% is spent.
fn spend_most_of_a_budget(cluster: &Cluster, exporter: &Exporter) {
    let mail = cluster.as_user(MAIL);
    let job = eventually("a job to start", || mail.try_allocate("-A funded -c3900"));
    eventually("it to have run", || cluster.job_field(job, "%M") != "0:00");
    cluster.cancel(job);
    let seconds = eventually("it to be charged", || {
        let used = "slurm_account_budget_used_seconds{account=funded}";
        sum(&exporter.scrape(), used).filter(|&seconds| seconds > 0.0)
    });
    let minutes = (seconds / 0.92 / 60.0).floor();
    cluster.sacctmgr(format!(
        "modify account funded set GrpTRESMins=cpu={minutes}"
    ));
}

#[test]
fn a_planned_reboot_raises_nothing_and_maintenance_hides_no_failure() {
    let cluster = Cluster::builder()
        .nodes("n[1-8]")
        .partition("rebooted Nodes=n[1-4] Default=YES")
        .partition("serviced Nodes=n[5-8]")
        .conf("RebootProgram=/bin/true\nResumeTimeout=3600")
        .start();
    let exporter = watch(&cluster);
    let prometheus = rules::shortened()
        .cluster_target("lab", "slurm", exporter.address())
        .start();
    prometheus.wait_for("count_over_time(slurm_cluster_node_fails_total[1m]) > 2");

    cluster.allocate("-w n1");
    cluster.scontrol("reboot ASAP n[1-3]");
    cluster.scontrol("reboot n4");
    cluster.scontrol(
        "create Reservation=work StartTime=now Duration=60 Nodes=n[5-8] Flags=MAINT Users=mail",
    );
    settles(
        &exporter,
        "slurm_node_info{state_base=DOWN} 3
         slurm_node_info{state_is_maintenance=true} 4",
    );
    prometheus.wait_for_scrape();
    let now = prometheus.value("time()").unwrap();
    prometheus.wait_for(&format!(
        "timestamp(cluster:slurm_exporters_leading:count) > {now} + 2"
    ));
    let failures = r#"ALERTS{alertname=~"SlurmNodesFailing|SlurmPartitionDegraded"}"#;
    let raised = alert_names(&prometheus, &format!("max_over_time({failures}[1h])"));
    assert!(raised.is_empty(), "{raised:?}");

    cluster.scontrol("update NodeName=n[5-6] State=DOWN Reason=smoke");
    cluster.scontrol("update NodeName=n7 State=DRAIN Reason=ECC");
    // The second takes over when the nodes have been out for what stands for a day.
    let expected = ["SlurmNodesFailing", "SlurmPartitionDegraded serviced"];
    have_fired(&prometheus, &expected, || ());
}

#[test]
fn the_demo_raises_only_the_alerts_for_what_it_shows_on_purpose() {
    let demo = Demo::start(Options {
        accounting: true,
        slurmd: true,
    });
    let exporter = exporter(&demo)
        .args("--refresh-interval=1s --collector.efficiency --collector.efficiency.interval=2s")
        .start();
    demo.sbatch("-A physics -p real --mem=200 --gres=gpu:1");
    let dcgm = StandIn::dcgm(&[("real1", &[80, 80])]);
    let prometheus = rules::shortened()
        .cluster_target("lab", "slurm", exporter.address())
        .cluster_target("lab", "dcgm", &dcgm.address())
        .start();
    prometheus.wait_for("cluster_job:slurm_gpu_utilization:avg");
    give_rules_time(&prometheus);

    // One of its jobs strands GPUs, and some wait for a node that is out of service.
    let on_purpose = ["SlurmGpusStranded", "SlurmWorkBlocked"];
    // On a loaded machine a job can really take seconds to complete, so one quiet span will do.
    let recently = format!(r#"max_over_time(ALERTS{{alertstate="firing"}}[{LONGEST_SPAN}s])"#);
    eventually("no other alert", || {
        let fired = alert_names(&prometheus, &recently);
        let expected = fired
            .iter()
            .all(|alert| on_purpose.contains(&alert.as_str()));
        expected.then_some(()).ok_or(fired)
    });
    // Whether those two fire depends on the workload, so this shows that an alert would be seen.
    drop(exporter);
    eventually("the alert for the exporter", || {
        (alert_names(&prometheus, &recently).iter()).any(|alert| alert == "SlurmExporterDown")
    });
}
