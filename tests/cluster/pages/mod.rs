//! The web pages and their JSON.

mod browser;
mod causes;
pub mod dry_run;
mod floods;
mod keys;
mod large_cluster;
mod limit_cases;
mod limit_metrics;
pub mod limits;
mod links;
mod lists;
mod lookup;
mod standing;
mod story;

use serde_json::Value;
use slurm_lab::{Exporter, eventually};

/// The status and the JSON of a route under `/api/v1/`.
#[track_caller]
pub fn api(exporter: &Exporter, route: &str) -> (u16, Value) {
    let response = exporter.get(&format!("/api/v1/{route}"));
    let json = serde_json::from_str(&response.body);
    (
        response.status,
        json.unwrap_or_else(|_| panic!("{route}: {response:?}")),
    )
}

/// Whether `found` has all that is in `wanted`. A string that begins with `~` need only be part of
/// the one that is found.
fn includes(found: &Value, wanted: &Value) -> bool {
    match (found, wanted) {
        (Value::Object(found), Value::Object(wanted)) => (wanted.iter())
            .all(|(key, wanted)| found.get(key).is_some_and(|found| includes(found, wanted))),
        (Value::Array(found), Value::Array(wanted)) => {
            found.len() == wanted.len() && found.iter().zip(wanted).all(|(a, b)| includes(a, b))
        }
        (Value::String(found), Value::String(wanted)) if wanted.starts_with('~') => {
            found.contains(&wanted[1..])
        }
        _ => found == wanted,
    }
}

/// The first answer that [`includes`] what is wanted.
#[track_caller]
fn answers(exporter: &Exporter, route: &str, wanted: Value) -> Value {
    eventually(&format!("{route} to include {wanted}"), || {
        let (_, found) = api(exporter, route);
        if includes(&found, &wanted) {
            Ok(found)
        } else {
            Err(found.to_string())
        }
    })
}

#[track_caller]
fn job(exporter: &Exporter, id: impl std::fmt::Display, wanted: Value) -> Value {
    let found = answers(exporter, &format!("jobs/{id}"), wanted);
    println!("{id}: {}", found["explanation"]);
    found
}
