//! The lab's readers of metrics: the page parser and Prometheus.

use slurm_lab::{Page, Prometheus, promtool};

const PAGE: &str = r#"# HELP jobs Jobs, \\ by\nstate.
# TYPE jobs gauge
jobs{state="running",name="a \"b\", {c} \\ \n"} 2
jobs{state="pending",name=""} 3.5
# HELP wait_seconds Waits.
# TYPE wait_seconds histogram
wait_seconds_bucket{le="+Inf"} 1
wait_seconds_sum 1e3
wait_seconds_count 1
"#;

#[test]
fn a_valid_page_is_read() {
    assert!(promtool("check metrics", PAGE).status.success());
    let page = Page::new(PAGE);
    assert_eq!(
        page.value("jobs", &[("name", "a \"b\", {c} \\ \n")]),
        Some(2.0)
    );
    assert_eq!(page.value("jobs", &[("state", "held")]), None);
    assert_eq!(page.value("wait_seconds_sum", &[]), Some(1000.0));
    assert_eq!(page.sum("jobs", &[]), 5.5);
    assert_eq!(page.sum_by("state", "jobs", &[])["pending"], 3.5);
    assert_eq!(page.families(), ["jobs", "wait_seconds"].into());
    assert_eq!(page.help("jobs"), Some("Jobs, \\ by\nstate."));
}

#[test]
#[should_panic(expected = "several series match")]
fn an_ambiguous_look_up_panics() {
    Page::new(PAGE).value("jobs", &[]);
}

#[test]
fn an_invalid_page_is_refused() {
    for (lines, fault) in [
        (
            "a{x=\"1\",y=\"2\"} 1\na{y=\"2\",x=\"1\"} 2\n",
            "duplicate series",
        ),
        ("a{x=\"\"} 1\na 2\n", "duplicate series"),
        ("a{x=\"1\",x=\"2\"} 1\n", "duplicate label"),
        ("a{x=\"\\t\"} 1\n", "bad escape"),
        ("a{x=\"1\n\"} 1\n", "no closing quote"),
        ("a{x=\"1\"\"} 1\n", "no comma"),
        ("a{1x=\"1\"} 1\n", "bad name"),
        ("a one\n", "bad value"),
        ("a -1\n", "negative counter"),
        ("a 1", "no line end"),
        ("b 1\n", "TYPE"),
        ("a_sum 1\n", "TYPE"),
        ("# HELP b B.\nb 1\n", "TYPE"),
        ("# TYPE b gauge\na 1\n", "TYPE"),
        ("# TYPE a gauge\n", "declared twice"),
        ("# TYPE b gauge\n# HELP a A.\n", "declared before"),
    ] {
        let error = Page::parse(&format!("# TYPE a counter\n{lines}")).expect_err(lines);
        assert!(error.contains(fault), "{lines:?} gave: {error}");
    }
}

#[test]
fn any_label_value_survives_its_escapes() {
    let mut rng = fastrand::Rng::with_seed(1);
    let alphabet = ['\\', '"', '\n', '\r', 'n', ',', '}', '=', ' ', '#', 'é'];
    for _ in 0..2000 {
        let value: String = (0..rng.u8(..12))
            .filter_map(|_| rng.choice(alphabet))
            .collect();
        let escaped = value
            .replace('\\', "\\\\")
            .replace('"', "\\\"")
            .replace('\n', "\\n");
        let page = Page::new(&format!("# TYPE a gauge\na{{x=\"{escaped}\",y=\"z\"}} 1\n"));
        assert_eq!(page.series("a", &[("y", "z")])[0].label("x"), value);
    }
}

#[test]
fn prometheus_scrapes_and_answers_queries() {
    let target = Prometheus::builder().start();
    let prometheus = Prometheus::scraping(target.url().trim_start_matches("http://"));
    let up = prometheus.query("up").unwrap();
    assert_eq!((up[0].name.as_str(), up[0].label("job")), ("up", "slurm"));
    assert_eq!(prometheus.value("1 + 2"), Some(3.0));
    assert_eq!(prometheus.value("no_such_metric"), None);
    assert!(
        prometheus
            .query("sum(")
            .unwrap_err()
            .contains("parse error")
    );

    target.kill();
    prometheus.wait_for_scrape();
    assert_eq!(prometheus.value("up"), Some(0.0));
}
