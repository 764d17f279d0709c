//! What the priorities of pending jobs are made of.

use crate::analysis::view::View;
use crate::exposition::{Family, Writer};
use crate::metrics::Collector;
use crate::model::priority::Factors;
use crate::model::snapshot::Source;

pub const COLLECTOR: Collector = Collector {
    name: "priority",
    about: "What the priorities of pending jobs are made of, as in sprio",
    on_by_default: false,
    sources: &[Source::Jobs, Source::Priorities],
    families: &[&SPREAD],
    gauges,
    ..Collector::EMPTY
};

const SPREAD: Family<2> = Family {
    name: "slurm_partition_priority_spread",
    help: "The most less the least that a factor adds to the priority of a job that waits in the partition. The factor with the widest spread decides the order.",
    labels: [("partition", "gpu"), ("factor", "fairshare")],
    example: "4200",
    query: "topk by (partition) (1, slurm_partition_priority_spread)",
    ..Family::GAUGE
};

fn gauges(view: &View<'_>, out: &mut Writer) {
    let mut series = out.family(&SPREAD);
    for (partition, spans) in view.priorities().iter().flat_map(|all| &all.spans) {
        for (factor, (least, most)) in Factors::LABELS.iter().zip(spans) {
            series.sample(&[partition, factor], most - least);
        }
    }
}
