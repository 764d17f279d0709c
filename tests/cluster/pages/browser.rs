//! The pages in a real browser. Screenshots are left in `target/tmp/`.

use std::path::Path;

use serde_json::json;
use slurm_lab::demo::{Demo, Options};
use slurm_lab::{Browser, Nginx};

use super::job;
use crate::watching;

pub const PHONE: (u32, u32) = (320, 640);

pub fn screenshot(browser: &mut Browser, name: &str) {
    browser.screenshot(Path::new(env!("CARGO_TARGET_TMPDIR")).join(format!("{name}.png")));
}

#[track_caller]
pub fn shows(text: &str, expected: &[&str]) {
    for words in expected {
        assert!(text.contains(words), "no {words:?} in {text}");
    }
}

/// No text has become markup, nothing is loaded from elsewhere, and nothing sticks out at the side.
#[track_caller]
pub fn is_sound(browser: &mut Browser) {
    let faults = browser.evaluate(
        "({ markup: document.querySelectorAll('script, img, i:not([class]), link, iframe').length,
            loaded: performance.getEntriesByType('resource').filter(r => !r.name.endsWith('favicon.ico')).length,
            absolute: [...document.links].filter(a => /^(\\/|\\w+:)/.test(a.getAttribute('href'))).length,
            overflow: document.documentElement.scrollWidth - innerWidth })",
    );
    let page = browser.evaluate("location.href");
    assert_eq!(
        faults,
        json!({"markup": 0, "loaded": 0, "absolute": 0, "overflow": 0}),
        "{page}"
    );
}

#[test]
fn the_demos_pages_link_to_each_other_behind_a_proxy() {
    let mut demo = Demo::start(Options {
        accounting: true,
        slurmd: false,
    });
    demo.stop_workload();
    // The workload's last jobs come and go, and could take this account to its limit at any time.
    demo.sacctmgr("modify account science set GrpTRES=gres/gpu=1000");
    let id_of = |name: &str| demo.run("squeue", format!("-h -t PD -n {name} -o %A"));
    let exporter = watching(&demo);
    let [pretrain, course] = ["pretrain", "course"].map(id_of);
    job(&exporter, &pretrain, json!({"cause": "capacity"}));
    job(&exporter, &course, json!({"limit": {"owner": "teaching"}}));
    let location = format!("location /hpc/slurm/ {{ proxy_pass {}/; }}", exporter.url());
    let proxy = Nginx::start(demo.sandbox(), &location);
    let root = format!("{}/hpc/slurm/", proxy.url());

    let mut browser = Browser::desktop();
    let front = browser.load(&root);
    screenshot(&mut browser, "status");
    is_sound(&mut browser);
    shows(
        &front,
        &[
            "1 closed partition: legacy down",
            "cpu8 drained DIMM B2: uncorrectable error",
            "h100 GPUs",
            "1 job can never start:",
            "Release from a hold JobHeldUser (1)",
        ],
    );
    assert!(
        front.starts_with("demo Jobs Nodes Try a job Slurm") && !front.contains("burst"),
        "{front}"
    );

    shows(
        &browser.submit(&pretrain),
        &["It needs 4 nodes with 4 a100 GPUs"],
    );
    browser.resize(1200, 620);
    screenshot(&mut browser, "job");
    browser.resize(1200, 900);
    shows(
        &browser.follow("gpu"),
        &["What can start now", "What to add", "like gpu1"],
    );
    screenshot(&mut browser, "partition");
    shows(&browser.follow("gpu[1-6]"), &["6 nodes"]);
    screenshot(&mut browser, "nodes");
    shows(
        &browser.follow("gpu4"),
        &["Node gpu4", "preprocess", "3 stranded"],
    );
    screenshot(&mut browser, "node");
    shows(
        &browser.submit("nothing-like-it"),
        &["No job, node, user, account or partition matches"],
    );
    shows(&browser.submit("987654"), &["had no job 987654"]);

    browser.resize(PHONE.0, PHONE.1);
    browser.prefer_dark(true);
    shows(
        &browser.submit(&course),
        &["Account teaching may use 1 GPU (GrpTRES) and uses 1."],
    );
    screenshot(&mut browser, "job-phone");
    is_sound(&mut browser);
    let user = demo.job_field(course.parse().unwrap(), "%u");
    shows(&browser.submit(&user), &[&format!("User {user}"), "filler"]);
    screenshot(&mut browser, "user-phone");
    is_sound(&mut browser);
    for (search, expected) in [("teaching", "1 of 1 GPU"), ("gpu", "Who holds its nodes")] {
        shows(&browser.submit(search), &[expected]);
        screenshot(&mut browser, &format!("{search}-phone"));
        is_sound(&mut browser);
    }
    shows(&browser.follow("Jobs"), &["filler"]);
    screenshot(&mut browser, "jobs-phone");
    is_sound(&mut browser);
    shows(&browser.follow("← demo"), &["Whole cluster"]);
    assert_eq!(browser.evaluate("location.href"), root);

    demo.slurmctld().stop();
    exporter.wait_for(|page| page.value("slurm_up", &[]) == Some(0.0));
    let outage = browser.load(&root);
    screenshot(&mut browser, "outage-phone");
    is_sound(&mut browser);
    assert!(
        outage.starts_with("Slurm cannot be read.") && !outage.contains("CPUs"),
        "{outage}"
    );
    shows(&outage, &["queue failed read"]);
    assert_eq!(
        browser.evaluate("document.title"),
        "No data: demo · slurm-exporter"
    );
}
