//! Capacity by state, and its bars.

use std::collections::BTreeMap;

use serde::Serialize;
use strum::EnumCount;

use crate::analysis::answers::capacity::{Capacity, CapacityState};
use crate::model::resource::Resource;
use crate::web::explain::words;

type ByState = [u64; CapacityState::COUNT];

#[derive(Debug, Serialize)]
#[serde(transparent)]
pub struct CapacityAnswer {
    rows: Vec<Row>,
    #[serde(skip)]
    pub bars: Vec<Bar>,
}

#[derive(Debug, Serialize)]
pub struct Row {
    resource: String,
    model: String,
    total: u64,
    #[serde(flatten)]
    states: BTreeMap<&'static str, u64>,
}

#[derive(Debug)]
pub struct Bar {
    pub title: String,
    pub available: String,
    pub total: String,
    pub parts: Vec<Part>,
}

#[derive(Debug)]
pub struct Part {
    pub state: &'static str,
    pub size: u64,
    pub text: String,
}

/// Which resources get a bar.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Bars {
    CpusAndGpus,
    AllButNodes,
}

impl CapacityAnswer {
    /// `has_models`: whether any GPU of the cluster has one.
    pub fn new(capacity: &Capacity, which: Bars, has_models: bool) -> Self {
        let rows = capacity.iter().map(|(resource, amounts)| {
            let amounts = amounts.map(|amount| amount.saturating_mul(resource.unit()));
            Row {
                resource: resource.name.to_string(),
                model: resource.model.to_string(),
                total: amounts
                    .iter()
                    .fold(0, |sum, &amount| amount.saturating_add(sum)),
                states: CapacityState::LABELS.iter().copied().zip(amounts).collect(),
            }
        });
        let has_bar = |resource: &Resource| match which {
            Bars::CpusAndGpus => *resource == Resource::CPU || resource.is_gpu(),
            Bars::AllButNodes => *resource != Resource::NODE,
        };
        let bars = (capacity.iter())
            .filter(|(resource, amounts)| {
                has_bar(resource) && amounts.iter().any(|&amount| amount > 0)
            })
            .map(|(resource, amounts)| Bar::new(resource, amounts, has_models));
        Self {
            rows: rows.collect(),
            bars: bars.collect(),
        }
    }
}

impl Bar {
    fn new(resource: &Resource, amounts: &ByState, has_models: bool) -> Self {
        let title = match resource {
            _ if *resource == Resource::MEMORY => "Memory".to_owned(),
            // Plain "GPUs" beside "h100 GPUs" would read as their total.
            gpu if gpu.is_gpu() && gpu.model.is_empty() && has_models => {
                "GPUs with no model".to_owned()
            }
            _ => words::noun(resource) + "s",
        };
        let part = |(&state, &size): (&&'static str, &u64)| Part {
            state,
            size,
            text: format!(
                "{} {}",
                words::figure(resource, size),
                state.replace('_', " ")
            ),
        };
        let parts = CapacityState::LABELS.iter().zip(amounts);
        Self {
            title,
            available: words::figure(resource, amounts[CapacityState::Available as usize]),
            total: words::figure(resource, amounts.iter().sum()),
            parts: parts.filter(|(_, size)| **size > 0).map(part).collect(),
        }
    }
}

pub fn has_models(cluster: &Capacity) -> bool {
    cluster
        .keys()
        .any(|resource| resource.is_gpu() && !resource.model.is_empty())
}
