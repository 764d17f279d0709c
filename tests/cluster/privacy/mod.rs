//! `PrivateData`: what it hides from the exporter, and what the exporter hides from its readers.

mod restricted;
mod user_header;
mod withheld;

use slurm_lab::{Cluster, Exporter, Response};

/// `reader:secret`, as a browser sends it.
const PASSWORD: (&str, &str) = ("Authorization", "Basic cmVhZGVyOnNlY3JldA==");

/// The flag that makes an exporter ask for [`PASSWORD`].
fn password_flag(cluster: &Cluster) -> String {
    let hash = bcrypt::hash("secret", 4).unwrap();
    let config = format!("basic_auth_users:\n  reader: {hash}\n");
    let file = cluster.sandbox().write("web.yml", config);
    format!("--web.config.file={}", file.display())
}

#[track_caller]
fn get(exporter: &Exporter, route: &str, headers: &[(&str, &str)]) -> Response {
    slurm_lab::get_with(&format!("{}{route}", exporter.url()), headers).unwrap()
}
