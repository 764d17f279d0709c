//! The status page at `/`.

use crate::model::health::Health;
use crate::model::snapshot::Snapshot;

/// `snapshot` holds only what the last refresh read, so in an outage or on a standby it is empty.
pub fn render(snapshot: &Snapshot, health: &Health) -> String {
    let escape = |text: &str| text.replace('&', "&amp;").replace('<', "&lt;");
    let cluster = escape(
        snapshot
            .config
            .as_ref()
            .map_or("Slurm", |config| &config.cluster_name),
    );
    let state = escape(
        health
            .problem
            .as_deref()
            .unwrap_or("The controller answers."),
    );
    format!(
        "<!doctype html><meta charset=utf-8><title>{cluster}</title><h1>{cluster}</h1><p>{state}<p><a href=metrics>Metrics</a>"
    )
}
