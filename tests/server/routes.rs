//! What each route answers.

use std::io::Read;

use slurm_lab::{Cluster, Page, eventually};

use crate::client::Caller;

#[test]
fn routes_answer_as_documented() {
    let cluster = Cluster::start();
    let exporter = crate::exporter(&cluster).start();
    let caller = Caller::new(&exporter);
    eventually("readiness", || caller.get("/-/ready").status == 200);
    assert_eq!(caller.get("/-/healthy").status, 200);
    assert_eq!(caller.get("/metrics/more").status, 404);

    let plain = caller.header("Accept-Encoding: gzip;q=0").get("/metrics");
    assert_eq!(
        plain.header("Content-Type"),
        Some("text/plain; version=0.0.4; charset=utf-8")
    );
    assert_eq!(plain.header("Content-Encoding"), None);
    let page = Page::new(plain.text());
    assert_eq!(page.sum("slurm_node_info", &[]), 2.0);

    let packed = caller
        .header("Accept-Encoding: br, gzip;q=0.8")
        .get("/metrics");
    assert_eq!(packed.header("Content-Encoding"), Some("gzip"));
    let mut unpacked = String::new();
    flate2::read::GzDecoder::new(&packed.body[..])
        .read_to_string(&mut unpacked)
        .unwrap();
    assert_eq!(Page::new(&unpacked).families(), page.families());

    let has_nodes = |query| {
        Page::new(caller.get(&format!("/metrics?{query}")).text()).has("slurm_node_info", &[])
    };
    assert!(!has_nodes("collect[]=job"));
    assert!(!has_nodes("collect%5B%5D=job&other=node"));
    assert!(has_nodes("collect[]=job&collect%5B%5D=node"));
    let unknown = caller
        .header("Accept-Encoding: gzip")
        .get("/metrics?collect[]=nonsense");
    assert_eq!(
        (unknown.status, unknown.header("Content-Encoding")),
        (400, None)
    );
    assert!(unknown.text().contains("nonsense"), "{}", unknown.text());

    let status = caller.get("/");
    assert_eq!(
        status.header("Content-Type"),
        Some("text/html; charset=utf-8")
    );
    assert_eq!(status.header("X-Content-Type-Options"), Some("nosniff"));
    let policy = status.header("Content-Security-Policy").unwrap();
    assert!(
        policy.starts_with("default-src 'none'; style-src 'unsafe-inline';"),
        "{policy}"
    );

    let head = caller.send("HEAD /-/healthy HTTP/1.1\r\n\r\n").unwrap();
    assert_eq!(
        (head.status, head.header("Content-Length"), head.text()),
        (200, Some("8"), "")
    );
    let old = caller
        .send("GET /-/healthy HTTP/1.0\r\nConnection: keep-alive\r\n\r\n")
        .unwrap();
    assert_eq!(
        (old.status, old.header("Connection"), old.text()),
        (200, Some("close"), "healthy\n")
    );
    let delete = caller.send("DELETE /metrics HTTP/1.1\r\n\r\n").unwrap();
    assert_eq!(
        (delete.status, delete.header("Allow")),
        (405, Some("GET, HEAD"))
    );
}

#[test]
fn without_a_controller_it_is_healthy_but_not_ready() {
    let cluster = Cluster::start();
    cluster.slurmctld().kill();
    let exporter = crate::exporter(&cluster).start();
    assert_eq!(exporter.get("/-/healthy").status, 200);
    assert_eq!(exporter.get("/-/ready").status, 503);
}
