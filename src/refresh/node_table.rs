//! Decides whether to believe Slurm when it says that no node has changed.
//!
//! It overlooks some requests, such as `scontrol reboot`, and every sample of energy.

use std::sync::Arc;
use std::time::Instant;

use super::reuse::Table;
use crate::model::node::Nodes;
use crate::model::parse::unparsed::ParseErrors;
use crate::model::snapshot::Snapshot;
use crate::settings::Settings;
use crate::slurm::{Client, Error};

#[derive(Default)]
pub struct NodeTable {
    table: Table<Nodes>,
    /// How many requests had come that do more than read, as of the last reading.
    orders: Option<u64>,
}

impl NodeTable {
    pub fn forget(&mut self) {
        self.table.forget();
    }

    pub fn loaded(&self) -> Option<Instant> {
        self.table.loaded()
    }

    /// `others` holds the tables that this refresh has read so far.
    pub fn read(
        &mut self,
        client: &Client,
        settings: &Settings,
        others: &Snapshot,
        problems: &mut ParseErrors,
    ) -> Result<Arc<Nodes>, Error> {
        let orders = (others.statistics.as_ref()).map(|all| all.calls(|name| !only_reads(name)));
        let is_quiet = std::mem::replace(&mut self.orders, orders) == orders
            && orders.is_some()
            && others
                .config
                .as_ref()
                .is_some_and(|config| !config.samples_energy);
        let (nodes, _) = self.table.read(
            |nodes| is_quiet && nodes.all.len() > settings.reuse_above,
            |stamp| client.nodes(stamp, &settings.class_features, problems),
        )?;
        Ok(nodes)
    }
}

fn only_reads(request: &str) -> bool {
    request.contains("_INFO")
        || [
            "REQUEST_PING",
            "REQUEST_JOB_STATE",
            "REQUEST_CONTROL_STATUS",
            "REQUEST_PRIORITY_FACTORS",
        ]
        .contains(&request)
}
