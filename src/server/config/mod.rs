//! `--web.config.file`, in the Prometheus exporter-toolkit format.

mod client_names;
mod files;
mod format;
mod reload;
#[cfg(test)]
mod tests;
mod tls;

use std::collections::BTreeMap;
use std::fmt;
use std::path::Path;

use super::auth::Users;
use files::Files;
pub use reload::WebConfig;
pub use tls::Tls;

/// One checked version of the web config. The default is plain, open HTTP.
#[derive(Default)]
pub struct Settings {
    pub tls: Option<Tls>,
    pub users: Option<Users>,
    /// Added to every response.
    pub headers: Vec<(&'static str, String)>,
}

impl Settings {
    fn load(path: &Path, files: &mut Files) -> Result<Settings, String> {
        let document = format::parse(&files.read(path)?)?;
        if document.rate_limit.is_some() {
            return Err(
                "rate_limit is not supported; remove it (connections are capped instead)".into(),
            );
        }
        let folder = path.parent().unwrap_or(Path::new(""));
        let tls = Tls::new(
            document.tls_server_config.unwrap_or_default(),
            folder,
            files,
        )
        .map_err(|cause| format!("tls_server_config: {cause}"))?;
        let users = Users::new(document.basic_auth_users.unwrap_or_default())
            .map_err(|cause| format!("basic_auth_users: {cause}"))?;
        let headers = document.http_server_config.and_then(|http| http.headers);
        let headers = checked_headers(headers.unwrap_or_default())
            .map_err(|cause| format!("http_server_config: headers: {cause}"))?;
        Ok(Settings {
            tls,
            users,
            headers,
        })
    }

    /// The names of the protections in force.
    fn protections(&self) -> Vec<&'static str> {
        let tls = self.tls.as_ref();
        [
            ("TLS", tls.is_some()),
            (
                "client certificates",
                tls.is_some_and(|tls| tls.requires_certificate),
            ),
            (
                "client_allowed_sans",
                tls.is_some_and(|tls| tls.client_names.is_some()),
            ),
            ("basic auth", self.users.is_some()),
        ]
        .into_iter()
        .filter_map(|(name, in_force)| in_force.then_some(name))
        .collect()
    }
}

impl fmt::Display for Settings {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.protections().as_slice() {
            [] => f.write_str("no TLS and no basic auth"),
            names => f.write_str(&names.join(", ")),
        }
    }
}

/// Each header that may be set, with its allowed values (none: any).
const HEADERS: [(&str, &[&str]); 5] = [
    ("Content-Security-Policy", &[]),
    ("Strict-Transport-Security", &[]),
    ("X-Content-Type-Options", &["nosniff"]),
    ("X-Frame-Options", &["deny", "sameorigin"]),
    ("X-XSS-Protection", &[]),
];

fn checked_headers(
    headers: BTreeMap<String, Option<String>>,
) -> Result<Vec<(&'static str, String)>, String> {
    let mut checked = Vec::new();
    for (name, value) in &headers {
        let Some(&(name, allowed)) = HEADERS
            .iter()
            .find(|(known, _)| known.eq_ignore_ascii_case(name))
        else {
            return Err(format!(
                "{name:?} cannot be set; use {}",
                HEADERS.map(|(name, _)| name).join(", ")
            ));
        };
        let value = value.as_deref().unwrap_or_default().trim();
        if value.is_empty() {
            continue;
        }
        if !value.bytes().all(|byte| (b' '..=b'~').contains(&byte)) {
            return Err(format!("{name} must be one line of ASCII"));
        }
        if !allowed.is_empty()
            && !allowed
                .iter()
                .any(|known| known.eq_ignore_ascii_case(value))
        {
            return Err(format!(
                "{name} cannot be {value:?}; use {}",
                allowed.join(" or ")
            ));
        }
        // Every response has this one already.
        if name != "X-Content-Type-Options" {
            checked.push((name, value.to_owned()));
        }
    }
    Ok(checked)
}
