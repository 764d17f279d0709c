//! Scrapes as Prometheus makes them, and their latency beside nginx's.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::process::Child;
use std::time::{Duration, Instant};

use slurm_lab::{Cluster, Exporter, eventually};

/// One connection, kept open.
pub struct Scraper {
    stream: BufReader<TcpStream>,
    pub body: Vec<u8>,
}

impl Scraper {
    pub fn connect(address: &str) -> Self {
        let stream = eventually("the server to listen", || TcpStream::connect(address));
        Self {
            stream: BufReader::new(stream),
            body: Vec::new(),
        }
    }

    /// Milliseconds until the last byte.
    pub fn scrape(&mut self, encoding: &str) -> f64 {
        let began = Instant::now();
        let request =
            format!("GET /metrics HTTP/1.1\r\nHost: bench\r\nAccept-Encoding: {encoding}\r\n\r\n");
        self.stream
            .get_mut()
            .write_all(request.as_bytes())
            .expect("the server hung up");
        let lines = (&mut self.stream).lines().map_while(Result::ok);
        let head: Vec<String> = lines.take_while(|line| !line.is_empty()).collect();
        assert!(head[0].contains(" 200 "), "{head:?}");
        let length = head
            .iter()
            .find_map(|line| line.strip_prefix("Content-Length: ")?.parse().ok());
        self.body
            .resize(length.expect("the response has a length"), 0);
        self.stream
            .read_exact(&mut self.body)
            .expect("the body was cut short");
        began.elapsed().as_secs_f64() * 1e3
    }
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
             http {{ access_log off; sendfile on; keepalive_requests 1000000; {temporary}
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
pub fn latencies(cluster: &Cluster, exporter: &Exporter, encoding: &str) -> [f64; 2] {
    let mut ours = Scraper::connect(exporter.address());
    ours.scrape(encoding);
    let (_nginx, address) = Nginx::serving(cluster, &ours.body);
    let mut servers = [(ours, Vec::new()), (Scraper::connect(&address), Vec::new())];
    let began = Instant::now();
    while began.elapsed() < Duration::from_secs(10) {
        for (scraper, times) in &mut servers {
            std::thread::sleep(Duration::from_millis(1));
            times.push(scraper.scrape(encoding));
        }
    }
    servers.map(|(_, mut times)| {
        times.sort_by(f64::total_cmp);
        times[times.len() * 99 / 100]
    })
}
