//! Reservations, current and future.

use std::collections::BTreeMap;

use crate::analysis::answers::reservation_use;
use crate::analysis::view::View;
use crate::exposition::{Family, Value, Writer};
use crate::metrics::{Collector, true_or_false};
use crate::model::reservation::Reservation;
use crate::model::snapshot::Source;

pub const COLLECTOR: Collector = Collector {
    name: "reservation",
    about: "Reservations, current and future",
    sources: &[Source::Reservations],
    optional_sources: &[Source::Nodes, Source::Jobs],
    families: &[&NODES, &START, &END, &RESOURCE],
    gauges,
    ..Collector::EMPTY
};

const NODES: Family<2> = Family {
    name: "slurm_reservation_nodes",
    help: "Nodes in a reservation.",
    labels: [("reservation", "upgrade"), ("maintenance", "true")],
    example: "64",
    query: "slurm_reservation_nodes and slurm_reservation_start_timestamp_seconds <= time()",
    ..Family::GAUGE
};

const START: Family<2> = Family {
    name: "slurm_reservation_start_timestamp_seconds",
    help: "When a reservation starts.",
    example: "1767225600",
    query: r#"slurm_reservation_start_timestamp_seconds{maintenance="true"} - time() > 0"#,
    ..NODES
};

const END: Family<2> = Family {
    name: "slurm_reservation_end_timestamp_seconds",
    help: "When a reservation ends.",
    example: "1767254400",
    query: "slurm_reservation_end_timestamp_seconds - time()",
    ..NODES
};

const RESOURCE: Family<4> = Family {
    name: "slurm_reservation_resource",
    help: "What an active reservation holds, by whether it is allocated or idle.",
    labels: [
        ("reservation", "workshop"),
        ("resource", "gpu"),
        ("model", "a100"),
        ("state", "idle"),
    ],
    example: "8",
    query: r#"max_over_time(slurm_reservation_resource{resource="cpu",state="allocated"}[1h]) == 0"#,
    ..Family::GAUGE
};

fn gauges(view: &View<'_>, out: &mut Writer) {
    let reservations: BTreeMap<[&str; 2], &Reservation> =
        (view.reservations().unwrap_or_default().iter())
            .map(|reservation| {
                (
                    [&reservation.name, true_or_false(reservation.maintenance)],
                    reservation,
                )
            })
            .collect();
    let mut fill = |family, value: fn(&Reservation) -> Value| {
        let mut series = out.family(family);
        reservations
            .iter()
            .for_each(|(labels, reservation)| series.sample(labels, value(reservation)));
    };
    fill(&NODES, |reservation| reservation.node_count.into());
    fill(&START, |reservation| reservation.start.into());
    fill(&END, |reservation| reservation.end.into());

    let mut series = out.family(&RESOURCE);
    for reservation in reservations
        .values()
        .filter(|reservation| reservation.active)
    {
        for (resource, usage) in reservation_use::use_of(reservation, view) {
            for (state, amount) in [("allocated", usage.allocated), ("idle", usage.idle)] {
                let labels = [&reservation.name, &*resource.name, &*resource.model, state];
                series.sample(&labels, Value::amount(&resource, amount));
            }
        }
    }
}
