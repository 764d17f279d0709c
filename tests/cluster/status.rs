//! The status page, in a real browser. Screenshots are left in `target/tmp/`.

use std::path::Path;

use slurm_lab::demo::{Demo, Options};
use slurm_lab::{Browser, Cluster};

use crate::expect::settles;
use crate::watching;

const MARKUP: &str = "<script>document.title='run'</script><img src=x id=injected>&amp;'\"";

/// What a reader sees: the document without its head and its tags.
fn words(dom: &str) -> String {
    let body = dom.split_once("<body>").expect("there is a body").1;
    let pieces = body
        .split('<')
        .map(|piece| piece.split_once('>').map_or(piece, |(_, text)| text));
    let text = pieces.collect::<Vec<_>>().join(" ").replace("&nbsp;", " ");
    let text = text
        .replace("&lt;", "<")
        .replace("&gt;", ">")
        .replace("&amp;", "&");
    text.split_whitespace().collect::<Vec<_>>().join(" ")
}

#[test]
fn it_shows_the_cluster_with_text_as_text_and_an_outage_first() {
    let mut demo = Demo::start(Options::default());
    demo.stop_workload();
    demo.scontrol([
        "update",
        "NodeName=gpu2",
        "State=DRAIN",
        &format!("Reason={MARKUP} "),
    ]);
    let exporter = watching(&demo);
    settles(&exporter, "slurm_cluster_blocked_jobs{cause=license} 1");
    let (url, folder) = (exporter.url(), Path::new(env!("CARGO_TARGET_TMPDIR")));

    let dom = Browser::desktop()
        .screenshot(folder.join("status.png"))
        .load(url);
    let text = words(&dom);
    assert!(
        !dom.contains("<script") && !dom.contains("<img") && !dom.contains("://"),
        "{dom}"
    );
    for expected in [
        MARKUP,
        "cpu8 drained DIMM B2: uncorrectable error",
        "h100 GPUs",
        "burst CPUs 0 of 32 available 32 powered down",
        "legacy down CPUs 0 of 32 available 32 unavailable",
        "Licences Licenses 1 4 0",
        "queue ok read",
    ] {
        assert!(text.contains(expected), "no {expected:?} in {text}");
    }
    assert!(text.starts_with("demo Slurm"), "{text}");
    Browser::phone()
        .dark()
        .screenshot(folder.join("status-phone.png"))
        .load(url);

    demo.slurmctld().stop();
    exporter.wait_for(|page| page.value("slurm_controller_up", &[]) == Some(0.0));
    let text = words(
        &Browser::desktop()
            .screenshot(folder.join("status-outage.png"))
            .load(url),
    );
    assert!(text.starts_with("Slurm cannot be read."), "{text}");
    assert!(
        text.contains("queue failed read") && !text.contains("CPUs"),
        "{text}"
    );
}

#[test]
fn it_stays_small_when_thousands_of_nodes_have_failed() {
    let cluster = Cluster::builder().nodes("n[1-5000] Gres=gpu:8").start();
    cluster.scontrol("update NodeName=n[1-4000] State=DRAIN Reason=power");
    for node in 4001..4061 {
        cluster.scontrol(format!(
            "update NodeName=n{node} State=DOWN Reason=fan{node}"
        ));
    }
    let exporter = crate::exporter(&cluster)
        .args("--refresh-interval=1h")
        .start();
    slurm_lab::eventually("the first refresh", || {
        exporter.get("/-/ready").status == 200
    });
    let page = exporter.get("/").body;
    assert!(page.len() < 20_000, "{} bytes", page.len());
    for expected in [
        "4,060 of 5,000 nodes",
        "and 3,994 more",
        "21 more reasons",
        "7,520",
    ] {
        assert!(page.contains(expected), "no {expected:?} in {page}");
    }
}
