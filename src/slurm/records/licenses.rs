//! `slurm_load_licenses`

use std::collections::BTreeMap;

use slurm_sys as sys;

use crate::model::license::{self, Layer, License};
use crate::model::parse::{hostlist, text};
use crate::slurm::Client;
use crate::slurm::Error;
use crate::slurm::Stamped;
use crate::slurm::ffi::release;
use crate::slurm::ffi::reply::{Borrowed, Reply, known};

type Record<'a> = Borrowed<'a, sys::slurm_license_info_t>;

impl Client {
    /// Sorted by name. The layers of a hierarchical resource become one licence.
    pub fn licenses(&self) -> Result<Stamped<Vec<License>>, Error> {
        let flags = sys::SHOW_ALL as u16;
        // SAFETY: the free function is the one for this message.
        let reply = unsafe {
            Reply::load(
                |out| sys::slurm_load_licenses(0, out, flags),
                sys::slurm_free_license_info_msg,
            )
        }?;
        let all = reply.view();
        // SAFETY: the count is that of the array.
        let records = unsafe { all.records(all.lic_array, all.num_lic) };
        let mut by_name: BTreeMap<String, Vec<Record<'_>>> = BTreeMap::new();
        for record in records.iter() {
            by_name.entry(label!(record.name)).or_default().push(record);
        }
        let licenses = by_name.into_iter().filter_map(|(name, pools)| {
            let layers: Option<Vec<Layer>> = pools.iter().copied().map(layer).collect();
            match layers {
                Some(layers) => stacked(name, layers),
                None => side_by_side(name, &pools),
            }
        });
        Ok(Stamped {
            records: licenses.collect(),
            stamp: all.last_update,
        })
    }
}

fn layer(record: Record<'_>) -> Option<Layer> {
    let nodes = text::lossy(release::stacked_license_nodes(record)?);
    Some(Layer {
        nodes: hostlist::expand(&nodes)
            .unwrap_or_default()
            .into_iter()
            .collect(),
        total: known(record.total),
        used: record.in_use.into(),
    })
}

fn stacked(name: String, layers: Vec<Layer>) -> Option<License> {
    let (used, free) = license::stacked_tokens(layers)?;
    Some(License {
        name,
        total: used + free,
        used,
        ..License::default()
    })
}

/// A job draws on only one of the pools. `None` if any is unlimited.
fn side_by_side(name: String, pools: &[Record<'_>]) -> Option<License> {
    let mut license = License {
        name,
        ..License::default()
    };
    for &pool in pools {
        let (last_consumed, last_deficit) = release::license_server_counts(pool);
        license.total += known(pool.total)?;
        license.used += u64::from(pool.in_use);
        license.reserved += u64::from(pool.reserved);
        license.last_consumed += u64::from(last_consumed);
        license.last_deficit += u64::from(last_deficit);
    }
    Some(license)
}
