//! What the routes answer. These types are the JSON API, so their keys are released names, and the
//! model can change without them. A field that serde skips is for the page alone.

pub mod account;
pub mod capacity;
pub mod dry_run;
pub mod ended_job;
pub mod failures;
pub mod holdings;
pub mod job;
pub mod job_filter;
pub mod job_list;
pub mod job_story;
pub mod node;
pub mod node_list;
pub mod partition;
pub mod reservations;
pub mod search;
pub mod selection;
pub mod standing;
pub mod status;
pub mod user;
pub mod waiting;

use serde::Serialize;

use crate::model::resource::Resource;
use crate::web::explain::words;
use crate::web::filter::Filter;

/// What has a page of its own.
#[derive(Clone, Copy, Debug, strum::Display)]
#[strum(serialize_all = "snake_case")]
pub enum Kind {
    Job,
    Node,
    Partition,
    User,
    Account,
}

/// A list at its own route.
#[derive(Debug, Serialize)]
pub struct Listing<T> {
    #[serde(flatten)]
    pub list: T,
    pub as_of: i64,
    #[serde(skip)]
    pub filter: Filter,
}

/// In the metrics' units: memory is in bytes.
#[derive(Debug, Serialize)]
pub struct Amount {
    resource: String,
    model: String,
    amount: u64,
    #[serde(skip)]
    pub text: String,
}

impl Amount {
    fn new(resource: &Resource, amount: u64) -> Self {
        Self {
            resource: resource.name.to_string(),
            model: resource.model.to_string(),
            amount: amount.saturating_mul(resource.unit()),
            text: words::amount(resource, amount),
        }
    }
}

/// `None` for an empty string.
fn present(text: &str) -> Option<String> {
    (!text.is_empty()).then(|| text.to_owned())
}
