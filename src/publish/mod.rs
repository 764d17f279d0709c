//! The result of a refresh, ready to serve.

mod publisher;
mod recollection;
mod render;
#[cfg(test)]
mod tests;

use std::sync::{Arc, OnceLock};

pub use publisher::Publisher;
pub use recollection::{Onset, Recollection};
pub use render::RenderCache;
use render::Rendered;

use crate::analysis::view::View;
use crate::exposition::{self, Block, Parts, Text, Writer};
use crate::ledger::jobs::RequeueCause;
use crate::metrics::exporter;
use crate::model::job::Job;
use crate::model::privacy::{Hidden, PrivateData};
use crate::model::status::RefreshStatus;
use crate::process::Timing;

pub const HOW_TO_GET_PRIVATE_DATA: &str = "A reader with a password or a client certificate from \
    `--web.config.file` gets everything. With `--web.expose-private-data`, everybody does.";

/// What a reader gets of the data that `PrivateData` hides from ordinary users.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Clearance {
    Public,
    Everything,
}

pub struct Page {
    pub status: RefreshStatus,
    /// Filled in when it is published.
    pub recollection: Arc<Recollection>,
    cache: RenderCache,
    exporter: Text,
    overdue: OnceLock<Arc<Page>>,
}

impl Page {
    pub fn new(cache: RenderCache, status: RefreshStatus) -> Self {
        let omitted = cache.all.iter().flat_map(Rendered::omitted);
        let mut out = Writer::default();
        exporter::write(
            &status,
            omitted.filter(|_| status.exports_cluster()),
            &mut out,
        );
        Self {
            status,
            recollection: Arc::default(),
            cache,
            exporter: out.finish(),
            overdue: OnceLock::new(),
        }
    }

    /// The whole page, uncompressed and with nothing withheld.
    pub fn text(&self) -> Parts {
        self.join(&[], Clearance::Everything, false)
    }

    pub fn hidden(&self, clearance: Clearance) -> Hidden {
        match clearance {
            Clearance::Public => self.status.privacy.hidden(),
            Clearance::Everything => Hidden::default(),
        }
    }

    /// What a reader is told that they lack. That is nothing until Slurm has been read.
    pub fn withheld(&self, clearance: Clearance) -> PrivateData {
        let hidden = self.hidden(clearance);
        let each = self
            .cache
            .all
            .iter()
            .map(|rendered| rendered.hidden(hidden));
        each.filter(|_| self.status.privacy.slurmctld.is_some())
            .collect()
    }

    fn join(&self, chosen: &[String], clearance: Clearance, gzip: bool) -> Parts {
        let mut out = Writer::default();
        exporter::write_ages(&self.status, &self.view(), &mut out);
        exporter::write_withheld(self.withheld(clearance), &mut out);
        let own = Block::for_one_scrape(out.into_bytes());
        exposition::join(self.blocks(chosen, clearance).chain([own]), gzip)
    }

    /// Why a waiting job's latest run was cut short, if we saw that.
    pub fn requeue_cause(&self, job: &Job) -> Option<&RequeueCause> {
        let known = self.cache.requeued.get(&job.id)?;
        (job.is_waiting() && job.restarts == known.restarts + 1).then_some(known)
    }

    /// The cluster as this page shows it.
    pub fn view(&self) -> View<'_> {
        self.cache.analysis.view()
    }

    /// What is left of this page when the next refresh has not finished in time: its counters.
    fn overdue(&self, timing: Timing) -> Arc<Self> {
        Arc::clone(self.overdue.get_or_init(|| {
            let status = self.status.overdue(&timing.overdue_cause());
            Arc::new(Self {
                recollection: Arc::clone(&self.recollection),
                ..Self::new(self.cache.only_counters(), status)
            })
        }))
    }

    /// The collectors that `/metrics` serves.
    fn collectors(&self) -> impl Iterator<Item = &Rendered> {
        (self.cache.all.iter()).filter(|rendered| rendered.collector.route.is_none())
    }

    fn blocks(&self, chosen: &[String], clearance: Clearance) -> impl Iterator<Item = Arc<Block>> {
        let hidden = self.hidden(clearance);
        let is_chosen =
            |name: &str| chosen.is_empty() || chosen.iter().any(|chosen| chosen == name);
        let shown = self.collectors().filter(move |rendered| {
            self.status.exports_cluster() && is_chosen(rendered.collector.name)
        });
        let own = self.exporter.blocks.iter().cloned();
        own.chain(shown.flat_map(move |rendered| rendered.blocks(hidden)))
    }

    fn metrics(
        &self,
        chosen: &[String],
        clearance: Clearance,
        gzip: bool,
    ) -> Result<Parts, String> {
        let names: Vec<&str> = self
            .collectors()
            .map(|rendered| rendered.collector.name)
            .collect();
        match chosen.iter().find(|name| !names.contains(&name.as_str())) {
            Some(name) => Err(format!(
                "collect[]: no collector named {name:?} is on; these are: {}",
                names.join(", ")
            )),
            None => Ok(self.join(chosen, clearance, gzip)),
        }
    }

    /// The place of the collector that is served at `/metrics/ROUTE`.
    fn place_of(&self, route: &str) -> Option<usize> {
        (self.cache.all.iter()).position(|rendered| rendered.collector.route == Some(route))
    }

    /// Such a route has no `slurm_up`, so it fails when its collector does.
    fn metrics_of(&self, place: usize, clearance: Clearance, gzip: bool) -> Result<Parts, String> {
        if self.status.is_standby() {
            return Ok(exposition::join([], gzip));
        }
        if let Some(problem) = &self.status.collectors[place].problem {
            return Err(problem.clone());
        }
        let (rendered, hidden) = (&self.cache.all[place], self.hidden(clearance));
        let mut out = Writer::default();
        exporter::write_withheld(rendered.hidden(hidden), &mut out);
        let own = Block::for_one_scrape(out.into_bytes());
        Ok(exposition::join(rendered.blocks(hidden).chain([own]), gzip))
    }

    /// So that no scrape has to.
    fn compress(&self, clearance: Clearance) {
        exposition::join(self.blocks(&[], clearance), true);
    }
}
