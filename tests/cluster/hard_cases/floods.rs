//! Whatever users submit, the page stays bounded, and says what it left out.

use std::collections::{BTreeMap, BTreeSet};

use fastrand::Rng;
use slurm_lab::{Cluster, NOBODY, Page};

use crate::expect::{expect, sum};
use crate::exporter;

/// The number of series in each family.
fn sizes(page: &Page) -> BTreeMap<&str, usize> {
    let count = |family| {
        let names = ["", "_bucket", "_sum", "_count"].map(|suffix| format!("{family}{suffix}"));
        let parts = if page.kind(family) == Some("histogram") {
            &names[..]
        } else {
            &names[..1]
        };
        (
            family,
            parts.iter().map(|name| page.series(name, &[]).len()).sum(),
        )
    };
    page.families().into_iter().map(count).collect()
}

#[test]
fn products_are_cut_at_the_limit_and_the_rest_is_counted_exactly() {
    const LIMIT: usize = 150;
    let mut builder = Cluster::builder().nodes("n[01-40]");
    for number in 0..12 {
        builder = builder.partition(&format!("p{number} Nodes=ALL Default=YES"));
    }
    let cluster = builder.start();
    (0..5).for_each(|_| _ = cluster.allocate("-N40"));
    cluster.hold("-pp1,p2,p3 --array=1-7");

    let whole = exporter(&cluster).args("--series-limit=0").once();
    let cut = exporter(&cluster)
        .args(format!("--series-limit={LIMIT}"))
        .once();
    expect(&whole, "slurm_exporter_omitted_series absent");
    expect(
        &cut,
        "slurm_exporter_omitted_series{family=slurm_node_job} 50
         slurm_exporter_omitted_series{family=slurm_node_partition} 330",
    );
    let shown = sizes(&cut);
    // Each run adds to the controller's counts of requests.
    let stays = |(family, _): &(&str, usize)| {
        !family.contains("_rpc_") && !family.ends_with("omitted_series")
    };
    for (family, size) in sizes(&whole).into_iter().filter(stays) {
        let omitted = cut.sum("slurm_exporter_omitted_series", &[("family", family)]) as usize;
        let shown = shown.get(family).copied().unwrap_or(0);
        assert!(shown <= LIMIT, "{family} has {shown}");
        assert_eq!(shown + omitted, size, "{family}");
        if family.starts_with("slurm_cluster_") {
            assert_eq!(sum(&cut, family), sum(&whole, family), "{family}");
        }
    }
    let buckets = cut.sum_by("partition", "slurm_job_wait_seconds_bucket", &[]);
    let counts = cut.sum_by("partition", "slurm_job_wait_seconds_count", &[]);
    assert!((1..12).contains(&buckets.len()) && buckets.keys().eq(counts.keys()));
}

#[test]
fn moving_estimates_make_no_new_series() {
    let cluster = Cluster::start();
    let running = cluster.allocate("-N2 --exclusive -t60");
    let waiting = cluster.sbatch("-t5");
    let pages = [120, 180].map(|minutes| {
        let estimate = cluster.job_field(waiting, "%S");
        cluster.scontrol(format!("update JobId={running} TimeLimit={minutes}"));
        slurm_lab::eventually("a new estimate", || {
            cluster.job_field(waiting, "%S") != estimate
        });
        exporter(&cluster).once()
    });
    let id = waiting.to_string();
    for page in pages {
        let info = page.series("slurm_job_info", &[("job_id", &id)])[0];
        assert_eq!([info.label("start_time"), info.label("end_time")], ["", ""]);
    }
}

const NODES: usize = 12;
const PARTITIONS: usize = 6;
const LICENSES: usize = 5;
const JOB_LIMIT: usize = 20;

/// The formula of `docs/performance.md`, without the five families that only the series limit bounds.
fn bound(accounts: usize, users: usize, qos: usize) -> usize {
    // CPUs, memory, nodes; GPUs of one model, of any and of an unknown one; and the licences.
    let (resources, classes) = (3 + 3 + LICENSES, 1);
    1000 + NODES * (60 + 2 * resources)
        + (1 + PARTITIONS + classes) * (300 + 50 * resources)
        + (accounts + users + qos) * (50 + 12 * resources)
        + JOB_LIMIT * (10 + 3 * resources)
}

/// Anything that `sbatch` lets an ordinary user ask for.
fn outlandish_job(rng: &mut Rng) -> Vec<String> {
    let mut some_of = |prefix: &str, count: usize, separator: &str| {
        let size = rng.usize(1..=count);
        let names = rng.choose_multiple(0..count, size).into_iter();
        Vec::from_iter(names.map(|number| format!("{prefix}{number}"))).join(separator)
    };
    let lists = [
        format!("--partition={}", some_of("p", PARTITIONS, ",")),
        format!("--licenses={}", some_of("l", LICENSES, ",")),
        format!("--constraint={}", some_of("f", 8, "|")),
    ];
    let name: String = (0..rng.usize(1..300))
        .map(|_| rng.char('\t'..='ж'))
        .collect();
    let made_up = [
        format!("--job-name={name}"),
        format!("--account=a{}", rng.u8(..20)),
        format!("--qos=q{}", rng.u8(..10)),
        format!("--gres=gpu:m{}:1", rng.u32(..)),
        format!("--nodes={}", rng.usize(1..=NODES)),
        format!("--mem={}", rng.u32(1..16_000)),
        "--hold".to_owned(),
    ];
    [&lists[..], &made_up].concat()
}

#[test]
fn whatever_a_user_submits_the_page_keeps_within_its_formula_and_does_not_churn() {
    let licenses = Vec::from_iter((0..LICENSES).map(|number| format!("l{number}:9")));
    let mut builder = Cluster::builder()
        .nodes(&format!(
            "n[1-{NODES}] Gres=gpu:a100:4 Features=f0,f1,f2,f3,f4,f5,f6,f7"
        ))
        .conf(&format!("Licenses={}", licenses.join(",")));
    for number in 0..PARTITIONS {
        builder = builder.partition(&format!("p{number} Nodes=ALL"));
    }
    let cluster = builder.start();
    let exporter = exporter(&cluster)
        .args(format!(
            "--collector.job.limit={JOB_LIMIT} --refresh-interval=0"
        ))
        .start();
    let (user, mut rng) = (cluster.as_user(NOBODY), Rng::with_seed(14));
    let accepted = (0..250)
        .filter(|_| user.try_sbatch(outlandish_job(&mut rng)).is_ok())
        .count();
    assert!(accepted > 200, "Slurm took only {accepted} jobs");

    let page = exporter.fresh();
    expect(
        &page,
        format!("slurm_cluster_queue_jobs{{state=pending}} {accepted}"),
    );
    let (size, bound) = (
        page.samples().count(),
        bound(20, 1, 10) + NODES * PARTITIONS,
    );
    assert!(
        size <= bound,
        "{size} series, but at most {bound}: {:#?}",
        sizes(&page)
    );
    let values = |label| BTreeSet::from_iter(page.samples().map(|sample| sample.label(label)));
    assert_eq!(values("model"), ["", "a100", "unknown"].into());

    // A scheduler's figures appear with its first cycle, which may fall between the two pages.
    let series = |page: &Page| {
        BTreeSet::from_iter(
            page.samples()
                .filter(|sample| !sample.name.starts_with("slurm_scheduler_"))
                .map(|sample| (sample.name.clone(), sample.labels.clone())),
        )
    };
    let (before, after) = (series(&page), series(&exporter.fresh()));
    let churn = Vec::from_iter(before.symmetric_difference(&after));
    assert!(churn.is_empty(), "{churn:?}");
}
