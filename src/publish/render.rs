//! The collectors' text, of which a refresh writes again only what may have changed.

use std::panic::{self, AssertUnwindSafe};
use std::sync::Arc;
use std::time::{Duration, Instant};

use crate::analysis::view::{Analysis, Inputs, View};
use crate::exposition::{Block, Text, Writer};
use crate::ledger::Ledger;
use crate::ledger::jobs::Requeued;
use crate::metrics::Collector;
use crate::model::privacy::{Hidden, PrivateData};
use crate::model::snapshot::{Snapshot, Source};

/// One collector's part of a page.
#[derive(Clone)]
pub struct Rendered {
    pub collector: &'static Collector,
    pub render_time: Duration,
    gauges: Arc<Text>,
    /// What the gauges were written from, if they have been.
    inputs: Option<Inputs>,
    remembered: Arc<Text>,
    counters: Arc<Text>,
    gauges_panicked: bool,
    counters_panicked: bool,
}

impl Rendered {
    pub(super) fn omitted(&self) -> impl Iterator<Item = &(String, u64)> {
        self.all().into_iter().flat_map(|text| &text.omitted)
    }

    fn all(&self) -> [&Arc<Text>; 3] {
        [&self.gauges, &self.remembered, &self.counters]
    }

    /// What of `hidden` applies to the daemon that its facts come from.
    pub(super) fn hidden(&self, hidden: Hidden) -> PrivateData {
        match self.collector.wants(Source::Runs) {
            true => hidden.history,
            false => hidden.live,
        }
    }

    pub(super) fn blocks(&self, hidden: Hidden) -> impl Iterator<Item = Arc<Block>> {
        let blocks = self.all().into_iter().flat_map(|text| &text.blocks);
        blocks.map(move |block| block.without(self.hidden(hidden)))
    }

    /// Why it failed although Slurm was read.
    pub fn problem(&self) -> Option<String> {
        let name = self.collector.name;
        (self.gauges_panicked || self.counters_panicked).then(|| {
            format!("the {name} collector met a bug in the exporter; the log has the panic")
        })
    }
}

#[derive(Clone)]
pub struct RenderCache {
    pub all: Vec<Rendered>,
    pub(super) analysis: Arc<Analysis>,
    pub(super) requeued: Requeued,
    series_limit: usize,
}

impl RenderCache {
    pub fn empty(collectors: &[&'static Collector], series_limit: usize) -> Self {
        let unwritten = |&collector| Rendered {
            collector,
            render_time: Duration::ZERO,
            gauges: Arc::default(),
            inputs: None,
            remembered: Arc::default(),
            counters: Arc::default(),
            gauges_panicked: false,
            counters_panicked: false,
        };
        Self {
            all: collectors.iter().map(unwritten).collect(),
            analysis: Arc::default(),
            requeued: Requeued::default(),
            series_limit,
        }
    }

    pub fn update(&mut self, snapshot: Snapshot, ledger: &Ledger) {
        let analysis = self.analysis.followed_by(snapshot);
        for rendered in &mut self.all {
            let began = Instant::now();
            let collector = rendered.collector;
            if !rendered.inputs.is_some_and(|read| read.hold_in(&analysis)) {
                let view = analysis.view();
                rendered.gauges_panicked =
                    rewrite(&mut rendered.gauges, self.series_limit, &view, |out| {
                        (collector.gauges)(&view, out)
                    });
                rendered.inputs = Some(view.inputs());
            }
            let view = analysis.view();
            rendered.counters_panicked = false;
            for (text, write) in [
                (&mut rendered.remembered, collector.remembered),
                (&mut rendered.counters, collector.counters),
            ] {
                rendered.counters_panicked |= rewrite(text, self.series_limit, &view, |out| {
                    write(ledger, &view, out)
                });
            }
            rendered.render_time = began.elapsed();
        }
        self.analysis = Arc::new(analysis);
        self.requeued = Arc::clone(&ledger.jobs.requeued);
    }

    pub(super) fn only_counters(&self) -> Self {
        let without_gauges = |rendered: &Rendered| Rendered {
            gauges: Arc::default(),
            inputs: None,
            remembered: Arc::default(),
            ..rendered.clone()
        };
        Self {
            all: self.all.iter().map(without_gauges).collect(),
            analysis: Arc::default(),
            requeued: Requeued::default(),
            ..*self
        }
    }
}

/// Returns whether `write`, or an analysis that it asked `view` for, panicked. Nothing that it
/// wrote is then kept, because its sums may lack a part.
fn rewrite(
    text: &mut Arc<Text>,
    series_limit: usize,
    view: &View<'_>,
    write: impl FnOnce(&mut Writer),
) -> bool {
    let mut out = Writer::new(text, series_limit);
    let outcome = panic::catch_unwind(AssertUnwindSafe(|| write(&mut out)));
    let has_panicked = outcome.is_err() || view.inputs().has_panicked;
    *text = match has_panicked {
        true => Arc::default(),
        false => Arc::new(out.finish()),
    };
    has_panicked
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::analysis::view::Derived;
    use crate::exposition::Family;
    use crate::model::license::License;

    #[test]
    fn a_panic_fails_only_the_collectors_that_meet_it_and_only_while_its_cause_lasts() {
        const FIGURE: Family<0> = Family {
            name: "figure",
            ..Family::GAUGE
        };
        struct First(u64);
        impl Derived for First {
            fn derive(view: &View<'_>) -> Option<Self> {
                Some(Self(view.licenses()?[0].name.len() as u64))
            }
        }
        const IN_COLLECTOR: Collector = Collector {
            gauges: |view, out| {
                out.single(&FIGURE, Some(true));
                out.single(&FIGURE, First::derive(view).map(|first| first.0));
            },
            ..Collector::EMPTY
        };
        const IN_ANALYSIS: Collector = Collector {
            gauges: |view, out| out.single(&FIGURE, view.derived::<First>().map(|first| first.0)),
            ..Collector::EMPTY
        };
        const SOUND: Collector = Collector {
            gauges: |_, out| out.single(&FIGURE, Some(true)),
            ..Collector::EMPTY
        };
        let collectors = [&IN_COLLECTOR, &IN_ANALYSIS, &IN_ANALYSIS, &SOUND];
        let mut cache = RenderCache::empty(&collectors, usize::MAX);
        let [some, none] = [1, 0].map(|count| Arc::new(vec![License::default(); count]));
        for licenses in [&some, &none, &none, &some] {
            let snapshot = Snapshot {
                licenses: Some(Arc::clone(licenses)),
                ..Snapshot::default()
            };
            cache.update(snapshot, &Ledger::default());
            for (place, rendered) in cache.all.iter().enumerate() {
                let fails = licenses.is_empty() && place < 3;
                assert_eq!(rendered.problem().is_some(), fails, "{place}");
                assert_eq!(rendered.gauges.blocks.is_empty(), fails, "{place}");
            }
        }
    }

    #[test]
    fn a_source_that_a_collector_reads_but_does_not_list_still_rewrites_it() {
        const FORGETFUL: Collector = Collector {
            gauges: |view, out| {
                let family = Family {
                    name: "licenses",
                    ..Family::GAUGE
                };
                out.single(&family, view.licenses().map(<[_]>::len));
            },
            ..Collector::EMPTY
        };
        let mut cache = RenderCache::empty(&[&FORGETFUL], usize::MAX);
        for count in 1..3 {
            let snapshot = Snapshot {
                licenses: Some(Arc::new(vec![License::default(); count])),
                ..Snapshot::default()
            };
            cache.update(snapshot, &Ledger::default());
            let line = format!("licenses {count}\n");
            assert!(
                cache.all[0].gauges.blocks[0]
                    .text()
                    .ends_with(line.as_bytes())
            );
        }
    }
}
