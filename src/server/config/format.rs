//! The file's YAML. A key that is not declared here is refused by name.

use std::collections::BTreeMap;

use serde::Deserialize;
use serde::de::IgnoredAny;

#[derive(Default, Deserialize)]
#[serde(
    deny_unknown_fields,
    expecting = "sections such as tls_server_config and basic_auth_users"
)]
pub struct Document {
    pub tls_server_config: Option<TlsSection>,
    pub http_server_config: Option<HttpSection>,
    pub basic_auth_users: Option<BTreeMap<String, String>>,
    pub rate_limit: Option<IgnoredAny>,
}

#[derive(Default, Deserialize, PartialEq)]
#[serde(
    deny_unknown_fields,
    expecting = "indented lines such as `cert_file: server.crt`"
)]
pub struct TlsSection {
    pub cert: Option<String>,
    pub cert_file: Option<String>,
    pub key: Option<String>,
    pub key_file: Option<String>,
    pub client_ca: Option<String>,
    pub client_ca_file: Option<String>,
    pub client_auth_type: Option<String>,
    pub client_allowed_sans: Option<Vec<String>>,
    pub min_version: Option<String>,
    pub max_version: Option<String>,
    pub cipher_suites: Option<Vec<String>>,
    pub curve_preferences: Option<Vec<String>>,
    pub prefer_server_cipher_suites: Option<Switch>,
}

#[derive(Deserialize)]
#[serde(
    deny_unknown_fields,
    expecting = "indented lines such as `http2: false`"
)]
pub struct HttpSection {
    /// Permits HTTP/2, which we never offer, so either value holds.
    #[serde(rename = "http2")]
    _http2: Option<Switch>,
    pub headers: Option<BTreeMap<String, Option<String>>>,
}

/// A YAML 1.1 boolean, as the toolkit reads it: `no` and `off` count too.
#[derive(Clone, Copy, Deserialize, PartialEq)]
#[serde(try_from = "String")]
pub struct Switch(pub bool);

impl TryFrom<String> for Switch {
    type Error = String;

    fn try_from(word: String) -> Result<Switch, String> {
        match word.to_ascii_lowercase().as_str() {
            "true" | "yes" | "y" | "on" => Ok(Switch(true)),
            "false" | "no" | "n" | "off" => Ok(Switch(false)),
            _ => Err(format!("{word:?} is neither true nor false")),
        }
    }
}

pub fn parse(text: &str) -> Result<Document, String> {
    // Only this first pass notices a repeated user.
    serde_norway::from_str::<serde_norway::Value>(text).map_err(|error| {
        format!("invalid YAML: {error}; correct that line, and indent with spaces")
    })?;
    let document: Option<Document> =
        serde_norway::from_str(text).map_err(|error| without_quoted_text(&error))?;
    Ok(document.unwrap_or_default())
}

/// serde quotes a misplaced string, which may be a key or a password.
fn without_quoted_text(error: &serde_norway::Error) -> String {
    let message = error.to_string();
    let around = message
        .split_once("string \"")
        .and_then(|(before, rest)| Some((before, rest.rsplit_once("\", expected")?.1)));
    match around {
        Some((before, after)) => {
            format!("{before}text, expected{after}; is a space missing after a colon?")
        }
        None => message,
    }
}
