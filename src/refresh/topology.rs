//! The topologies, which change only with the configuration or with the set of nodes.

use std::fmt::Display;
use std::fs;
use std::hash::BuildHasher;
use std::path::Path;
use std::sync::Arc;
use std::time::{Duration, Instant};

use foldhash::fast::FixedState;

use super::helper::Helper;
use crate::model::parse::topology::{Named, names, parse};
use crate::model::snapshot::{Snapshot, keep_if_equal};
use crate::model::topology::{Layout, Topologies, Topology};
use crate::slurm::Client;

/// A reading that failed is tried again after this.
const RETRY: Duration = Duration::from_secs(60);

#[derive(Default)]
pub struct TopologyCache(Option<Held>);

struct Held {
    /// Of all that it depends on.
    fingerprint: u64,
    read: Instant,
    outcome: Result<Arc<Topologies>, String>,
}

impl TopologyCache {
    /// `others` holds the tables that this refresh has read so far.
    pub fn read(
        &mut self,
        client: &Client,
        controller: usize,
        others: &Snapshot,
        deadline: Duration,
    ) -> Result<Arc<Topologies>, String> {
        let nodes = others.nodes.iter().flat_map(|nodes| &nodes.all);
        let nodes = Vec::from_iter(nodes.map(|node| &node.name));
        let config = others.config.as_deref();
        let fingerprint =
            FixedState::default().hash_one((config.map(|config| config.loaded_at), nodes));

        let still_holds = |held: &&Held| {
            held.fingerprint == fingerprint && (held.outcome.is_ok() || held.read.elapsed() < RETRY)
        };
        if let Some(held) = self.0.as_ref().filter(still_holds) {
            return held.outcome.clone();
        }
        let all = match client.topology_yaml() {
            Some(path) => load_named(&path, controller, deadline),
            None if config.is_some_and(|config| config.has_topology_plugin) => {
                load(None, controller, deadline).map(|layout| vec![only(layout)])
            }
            None => Ok(vec![only(Layout::Flat)]),
        };
        log::debug!("the topologies are {all:?}");
        let old = self.0.take().and_then(|held| held.outcome.ok());
        let outcome = all.map(|all| keep_if_equal(Topologies { all }, old.as_ref()));
        let held = Held {
            fingerprint,
            read: Instant::now(),
            outcome,
        };
        self.0.insert(held).outcome.clone()
    }
}

fn only(layout: Layout) -> Topology {
    let name = "default".to_owned();
    Topology { name, layout }
}

/// The file says which there are, and the controller which nodes they have by now.
fn load_named(path: &Path, controller: usize, deadline: Duration) -> Result<Vec<Topology>, String> {
    let unreadable = |error: &dyn Display| format!("{}: {error}", path.display());
    let yaml = fs::read_to_string(path).map_err(|error| unreadable(&error))?;
    let topology = |named: Named| {
        Ok(Topology {
            name: named.name.clone(),
            layout: match &*named.plugin {
                "flat" => Layout::Flat,
                "tree" | "block" => load(Some(named), controller, deadline)?,
                _ => Layout::Unknown,
            },
        })
    };
    let all = names(&yaml).map_err(|error| unreadable(&error))?;
    all.into_iter().map(topology).collect()
}

fn load(named: Option<Named>, controller: usize, deadline: Duration) -> Result<Layout, String> {
    let printed = Helper::start(deadline).and_then(|helper| helper.topology(controller, named));
    Ok(parse(&printed.map_err(|fault| fault.to_string())?))
}
