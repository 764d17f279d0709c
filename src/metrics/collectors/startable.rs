//! How many jobs of each size could start now, and what could be preempted.

use itoa::Buffer;

use crate::analysis::answers::preemptible::Preemptible;
use crate::analysis::answers::startable::Startable;
use crate::analysis::view::View;
use crate::exposition::{Family, Scope, Value, Writer};
use crate::metrics::Collector;
use crate::model::snapshot::Source;

pub const COLLECTOR: Collector = Collector {
    name: "startable",
    about: "How many jobs of each size could start now, and what could be preempted",
    sources: &[
        Source::Nodes,
        Source::Partitions,
        Source::Jobs,
        Source::Reservations,
    ],
    optional_sources: &[Source::Accounting, Source::Topology],
    families: &[&STARTABLE, &PREEMPTIBLE],
    gauges,
    ..Collector::EMPTY
};

const STARTABLE: Family<3> = Family {
    name: "slurm_SCOPE_startable_jobs",
    scopes: &[Scope::Partition],
    help: "How many one-node jobs that ask only for `size` of this resource an ordinary user of the partition could start now, one after another, without preempting. Rows are alternatives, so never add them up.",
    labels: [("resource", "gpu"), ("model", "a100"), ("size", "8")],
    example: "2",
    query: r#"slurm_partition_startable_jobs{resource="gpu",model="",size="8"} > 0"#,
    ..Family::GAUGE
};

const PREEMPTIBLE: Family<2> = Family {
    name: "slurm_SCOPE_preemptible_resource",
    scopes: &[Scope::Partition],
    help: "What running jobs hold on the partition's nodes that its ordinary user's job may preempt. Absent without preemption.",
    labels: [("resource", "gpu"), ("model", "a100")],
    example: "24",
    query: r#"slurm_partition_preemptible_resource{resource="gpu"}"#,
    ..Family::GAUGE
};

fn gauges(view: &View<'_>, out: &mut Writer) {
    let partitions = view.partitions().unwrap_or_default();
    if let Some(startable) = view.derived::<Startable>() {
        let (mut series, mut size) = (out.scoped(&STARTABLE, Scope::Partition), Buffer::new());
        for (partition, rows) in partitions.iter().zip(&startable.partitions) {
            for row in rows {
                let labels = [
                    &*row.resource.name,
                    &row.resource.model,
                    size.format(row.size),
                ];
                series.sample_of(&partition.name, &labels, row.jobs);
            }
        }
    }
    if let Some(preemptible) = view.derived::<Preemptible>() {
        let mut series = out.scoped(&PREEMPTIBLE, Scope::Partition);
        for (partition, amounts) in partitions.iter().zip(&preemptible.partitions) {
            for (resource, &amount) in amounts {
                series.sample_of(
                    &partition.name,
                    &[&resource.name, &resource.model],
                    Value::amount(resource, amount),
                );
            }
        }
    }
}
