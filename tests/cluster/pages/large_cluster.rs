//! A phone, a large cluster with many faults, and hostile text in every field that Slurm allows it in.

use serde_json::json;
use slurm_lab::{Browser, Cluster, Exporter, eventually};

use super::browser::{PHONE, is_sound, screenshot, shows};
use super::{answers, job};
use crate::exporter;

const MARKUP: &str = "</title><script>document.title='run'</script><img src=x>&amp;'\"";
/// For names that may hold no white space or comma.
const NAME: &str = "<i>a/b?c%20&'\"<img>";
/// For names in slurm.conf, which allows less still.
const TAG: &str = "<img>";

/// 2,000 nodes in 40 partitions.
fn large_cluster() -> Cluster {
    let mut builder = (Cluster::builder().nodes("r[01-38]n[01-50]"))
        .nodes("r39n[01-50] Gres=gpu:h100:8")
        .nodes("r40n[01-49] Gres=gpu:4")
        .nodes(&format!("{TAG}node Gres=gpu:{TAG}:4 Features={TAG}feature"))
        .conf(&format!("ClusterName={TAG}site\nLicenses={TAG}licence:1"));
    for rack in 1..40 {
        builder = builder.partition(&format!("rack{rack:02} Nodes=r{rack:02}n[01-50]"));
    }
    builder
        .partition("rack40 Nodes=r40n[01-49]")
        .own_clock()
        .start()
}

/// 297 fail, and two hours later 3 more.
fn break_nodes(cluster: &Cluster, exporter: &Exporter) {
    let fail = |nodes: &str, state: &str, reason: &str| {
        cluster.scontrol([
            "update",
            &format!("NodeName={nodes}"),
            &format!("State={state}"),
            &format!("Reason={reason} "),
        ]);
    };
    fail("r[05-06]n[01-50]", "DOWN", "power");
    for node in 1..=50 {
        fail(
            &format!("r[10-12]n[{node:02}]"),
            "DRAIN",
            &format!("fan {node}"),
        );
    }
    fail("r20n[01-45]", "DRAIN", MARKUP);
    let story = "uncorrectable errors, replacement ordered; ".repeat(8);
    fail("r21n01", "DRAIN", &format!("{story}DO NOT RESUME"));
    fail("r21n02", "DRAIN", &"x".repeat(200));
    cluster.scontrol("update PartitionName=rack30 State=DOWN");
    cluster.scontrol("create Reservation=work StartTime=now Duration=600 Nodes=r05n[01-50] Flags=MAINT Users=mail");

    cluster.set_clock(7300);
    fail("r07n01", "DOWN", "power");
    fail("r33n17", "DOWN", "smoke from PSU");
    answers(exporter, "nodes/r33n17", json!({"health": "failed"}));
    cluster.scontrol("update NodeName=r34n01 State=NoResp");
    answers(
        exporter,
        "nodes/r34n01",
        json!({"reason": "Not responding", "since_is_exact": true}),
    );
    eventually("the reservation to begin", || {
        cluster.scontrol("show node r05n01").contains("MAINT")
    });
}

#[test]
fn faults_come_first_and_text_stays_text() {
    let cluster = large_cluster();
    let exporter = exporter(&cluster)
        .args("--refresh-interval=2s --refresh-timeout=90s")
        .start();
    break_nodes(&cluster, &exporter);
    cluster.hold("-p rack39 --gres=gpu:h100:8 --array=1-3");
    cluster.hold("-p rack40 --gres=gpu:2");
    answers(&exporter, "status", json!({"waiting": {"tasks": 4}}));

    let mut browser = Browser::desktop();
    browser.load(exporter.url());
    screenshot(&mut browser, "large");
    browser.resize(PHONE.0, PHONE.1);
    the_first_screen_has_the_largest_faults_and_the_search_box(&mut browser);
    every_failed_node_is_listed(&mut browser, &cluster);
    text_stays_text(&mut browser, &cluster, &exporter);
}

fn the_first_screen_has_the_largest_faults_and_the_search_box(browser: &mut Browser) {
    screenshot(browser, "large-phone");
    shows(
        &browser.text(),
        &[
            "1 closed partition: rack30 down",
            "300 of 2,000 nodes failed",
            "101 nodes power r[05-06]n[01-50],r07n01",
            "45 nodes drained",
            "r34n01 idle* Not responding",
            "h100 GPUs 400 of 400",
            "GPUs with no model 196 of 196",
            "JobHeldUser (4)",
            "Total 4 CPUs, 2 GPUs of any model, 24 h100 GPUs 4 jobs",
        ],
    );
    let order = ["#attention", "#failed", "form", "#capacity"].map(|part| top_of(browser, part));
    assert!(
        order.is_sorted() && order[2] < f64::from(PHONE.1),
        "{order:?}"
    );
}

fn every_failed_node_is_listed(browser: &mut Browser, cluster: &Cluster) {
    let text = unfold(browser);
    is_sound(browser);
    shows(
        &text,
        &[
            "r33n17 down smoke from PSU",
            "r[10-12]n[07]",
            "DO NOT RESUME",
            MARKUP,
        ],
    );
    assert_eq!(words_broken_in_two(browser), json!([]));

    let listed = browser
        .evaluate("[...document.querySelectorAll('#failed li a')].map(a => a.textContent).filter(text => !/ nodes$/.test(text)).join()");
    let ours = cluster.scontrol(["show", "hostnames", listed.as_str().unwrap()]);
    let theirs = cluster.run("sinfo", "-h -N -t down,drain,no_respond -o %N");
    let [mut ours, mut theirs] = [&ours, &theirs].map(|names| Vec::from_iter(names.lines()));
    ours.sort_unstable();
    theirs.sort_unstable();
    assert_eq!(ours, theirs);
}

fn text_stays_text(browser: &mut Browser, cluster: &Cluster, exporter: &Exporter) {
    let [node, feature, licence] =
        ["node", "feature", "licence"].map(|kind| format!("{TAG}{kind}"));
    cluster.scontrol([
        "create",
        &format!("PartitionName={NAME}"),
        &format!("Nodes=r20n01,{node}"),
    ]);
    cluster.scontrol(format!(
        "create Reservation={TAG}later StartTime=now+2days Duration=60 Nodes=r01n01 Accounts=x"
    ));
    let submit = |request: &str| {
        let names = ["-J", MARKUP, "-A", NAME, "-p", NAME, "-t", "10"];
        cluster
            .sbatch(Vec::from_iter(names.into_iter().chain(request.split(' '))))
            .to_string()
    };
    let running = submit(&format!("-L {licence} --gres=gpu:{TAG}:3"));
    job(exporter, &running, json!({"state": "running"}));
    let licensed = submit(&format!("-L {licence}"));
    let crowded = submit(&format!("-C {feature} --gres=gpu:{TAG}:2"));
    let drained = submit("-w r20n01");
    let reserved = cluster
        .sbatch(format!("-A x -p rack01 -t 10 --reservation={TAG}later"))
        .to_string();
    for (id, cause) in [
        (&licensed, "license"),
        (&crowded, "capacity"),
        (&drained, "nodes"),
        (&reserved, "reservation"),
    ] {
        job(exporter, id, json!({"cause": cause}));
    }

    for (search, expected) in [
        (&*running, &[MARKUP, NAME, &node][..]),
        (&licensed, &["needs 1 <img>licence licence"]),
        (&crowded, &["2 <img> GPUs", &feature]),
        (&reserved, &["reservation <img>later"]),
        (&node, &[MARKUP, NAME, &feature, "<img> GPUs"]),
        ("r21n01", &["DO NOT RESUME"]),
        ("r21n02", &["xxx"]),
        ("r20n", &["50 results", MARKUP]),
        (MARKUP, &["49 results", MARKUP]),
        (&format!("{MARKUP}!"), &["No job, node", MARKUP]),
        (&drained, &["r20n01 is drained", MARKUP]),
    ] {
        shows(&browser.submit(search), expected);
        is_sound(browser);
    }
    screenshot(browser, "hostile-phone");
    shows(
        &browser.follow(NAME),
        &[&format!("Partition {NAME}"), MARKUP, &node],
    );
    is_sound(browser);
    assert_eq!(
        browser.evaluate("document.title"),
        format!("Partition {NAME} · {TAG}site · slurm-exporter")
    );
    browser.follow(&format!("← {TAG}site"));
    shows(&unfold(browser), &["<img> GPUs", NAME]);
    is_sound(browser);
}

fn unfold(browser: &mut Browser) -> String {
    browser.evaluate("document.querySelectorAll('details').forEach(fold => fold.open = true)");
    browser.text()
}

fn top_of(browser: &mut Browser, selector: &str) -> f64 {
    let top = browser.evaluate(&format!(
        "document.querySelector('{selector}').getBoundingClientRect().top"
    ));
    top.as_f64().unwrap()
}

/// The ordinary words of the failed nodes' reasons that lie on two lines.
fn words_broken_in_two(browser: &mut Browser) -> serde_json::Value {
    browser.evaluate(
        "[...document.querySelectorAll('.reason')].flatMap(({ firstChild: text }) =>
           [...text.data.matchAll(/(?<=^| )\\w{2,20}(?=[ ,;]|$)/g)].filter(word => {
             const range = new Range();
             range.setStart(text, word.index);
             range.setEnd(text, word.index + word[0].length);
             return range.getClientRects().length > 1;
           }).map(word => word[0]))",
    )
}
