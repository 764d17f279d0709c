//! Scrapes as Prometheus makes them, and their latency beside nginx's.

use std::io::{Read, Write};
use std::net::{TcpListener, TcpStream};
use std::process::Child;
use std::time::{Duration, Instant};

use slurm_lab::{Cluster, Exporter, eventually};

use crate::cluster::may_end;
use crate::cost::{Cost, Payer};
use crate::refreshes::start_exporter;
use crate::report::{Report, spread};

/// Keeps its buffer from one request to the next, so that the client's own work stays small.
#[derive(Default)]
pub struct Scraper {
    response: Vec<u8>,
}

impl Scraper {
    /// Milliseconds from connecting to the last byte.
    pub fn get(&mut self, url: &str, encoding: &str) -> f64 {
        let rest = url
            .strip_prefix("http://")
            .expect("the URL must begin with http://");
        let (address, route) = rest.split_once('/').unwrap_or((rest, "metrics"));
        let request = format!(
            "GET /{route} HTTP/1.1\r\nHost: {address}\r\nAccept-Encoding: {encoding}\r\nConnection: close\r\n\r\n"
        );
        self.response.clear();
        let began = Instant::now();
        let mut stream = TcpStream::connect(address).expect("nothing listens there");
        (stream.write_all(request.as_bytes()))
            .and_then(|()| stream.read_to_end(&mut self.response))
            .expect("the request failed");
        assert_eq!(
            self.response.get(9..12),
            Some(&b"200"[..]),
            "{url} did not answer with 200"
        );
        began.elapsed().as_secs_f64() * 1e3
    }

    fn body(&self) -> &[u8] {
        let head = self
            .response
            .windows(4)
            .position(|bytes| bytes == b"\r\n\r\n");
        &self.response[head.expect("the response has a head") + 4..]
    }
}

pub fn fetch(url: &str) {
    Scraper::default().get(url, "gzip");
}

struct Nginx(Child);

impl Nginx {
    fn serving(cluster: &Cluster, body: &[u8]) -> (Self, String) {
        let folder = cluster.sandbox().folder("nginx", 0o755);
        cluster.sandbox().write("nginx/metrics", body);
        let address = TcpListener::bind("127.0.0.1:0").and_then(|listener| listener.local_addr());
        let address = address.expect("no port is free").to_string();
        let temporary: String = ["client_body", "proxy", "fastcgi", "uwsgi", "scgi"]
            .map(|kind| format!("{kind}_temp_path {kind};"))
            .concat();
        let conf = format!(
            "daemon off; master_process off; pid pid; events {{}}
             http {{ access_log off; sendfile on; {temporary}
                     server {{ listen {address}; root .; }} }}"
        );
        let mut command = cluster.command("nginx");
        command.args(["-e", "stderr", "-p"]).arg(folder);
        command
            .arg("-c")
            .arg(cluster.sandbox().write("nginx/conf", conf));
        (Self(command.spawn().expect("cannot start nginx")), address)
    }
}

impl Drop for Nginx {
    fn drop(&mut self) {
        let _ = self.0.kill();
        let _ = self.0.wait();
    }
}

/// The 99th percentiles of the exporter and of nginx for the same bytes, scraped by turns.
fn latencies(cluster: &Cluster, exporter: &Exporter, encoding: &str) -> [f64; 2] {
    let mut scraper = Scraper::default();
    scraper.get(exporter.url(), encoding);
    let (_nginx, address) = Nginx::serving(cluster, scraper.body());
    eventually("nginx to listen", || TcpStream::connect(&address));
    let mut servers =
        [exporter.url().to_owned(), format!("http://{address}")].map(|url| (url, Vec::new()));
    let began = Instant::now();
    while began.elapsed() < Duration::from_secs(15) {
        for (url, times) in &mut servers {
            std::thread::sleep(Duration::from_millis(1));
            times.push(scraper.get(url, encoding));
        }
    }
    servers.map(|(_, mut times)| {
        times.sort_by(f64::total_cmp);
        times[times.len() * 99 / 100]
    })
}

pub fn serving(cluster: &Cluster, report: &mut Report) {
    let resting = start_exporter(cluster, "--refresh-interval=1h");
    let us = Payer::Process(resting.pid());
    us.settled_cpu();
    for (servers, count) in [
        ("The first gzip scrape of a page", 1),
        ("Nine more servers' scrapes", 9),
    ] {
        let scrape = || (0..count).for_each(|_| fetch(resting.url()));
        report.cost(servers, &[Cost::of(cluster, us, scrape)], Payer::Nobody);
    }

    let mut latency = |exporter: &Exporter, when: &str| {
        for encoding in ["gzip", "identity"] {
            let what = format!("99th percentile, {encoding}, {when}, ms, to nginx");
            report.ratio(&what, &[latencies(cluster, exporter, encoding)], 2.0);
        }
    };
    latency(&resting, "at rest");
    let always = "--refresh-interval=1ms --refresh-max-duty=1 --refresh-reuse-above=1000000000";
    latency(&start_exporter(cluster, always), "refreshing");
}

/// Milliseconds for the pages of running and waiting jobs of every kind.
pub fn job_pages(exporter: &Exporter) -> Vec<f64> {
    let mut scraper = Scraper::default();
    let page = |id| scraper.get(&format!("{}/jobs/{id}", exporter.url()), "identity");
    let jobs = (1..44_000).step_by(431);
    jobs.filter(|&job| !may_end(job)).map(page).collect()
}

/// Milliseconds for dry runs that do not start, and so search for options.
pub fn dry_runs(exporter: &Exporter) -> Vec<f64> {
    let mut scraper = Scraper::default();
    let page = |nodes| {
        let args = format!("-p+gpu+-N{nodes}+--gres%3Dgpu:8+-c32+--mem%3D400G+-t+2-0");
        scraper.get(
            &format!("{}/try?user=user{nodes}&args={args}", exporter.url()),
            "identity",
        )
    };
    (1..=100).map(page).collect()
}

pub const LISTS: [&str; 9] = [
    "jobs",
    "jobs?state=pending&page=40",
    "jobs?cause=capacity&partition=gpu",
    "jobs?user=user7",
    "jobs?account=project7",
    "jobs?node=n0007",
    "jobs?q=experiment-77",
    "nodes",
    "nodes?partition=gpu&q=n07",
];

/// Milliseconds for each kind of list, as the median of five requests.
pub fn lists(exporter: &Exporter) -> Vec<f64> {
    let mut scraper = Scraper::default();
    let list = |route| {
        let url = format!("{}/{route}", exporter.url());
        spread([(); 5].map(|()| scraper.get(&url, "identity")))[0]
    };
    LISTS.map(list).into()
}
