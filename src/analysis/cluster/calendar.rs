//! When nodes are promised to others: reservations, now and to come.

use smallvec::SmallVec;

use super::{Holding, Inventory};
use crate::analysis::ids::{NodeId, NodeSet, PartitionId, ReservationId};
use crate::analysis::view::View;
use crate::model::job::JobState;
use crate::model::node::state::NodeState;
use crate::model::reservation::Reservation;

/// The reservations that have not ended, the first to begin first.
#[derive(PartialEq)]
pub struct Calendar(pub Vec<Booking>);

#[derive(PartialEq)]
pub struct Booking {
    /// `None` where only the nodes' flags tell of it.
    pub reservation: Option<ReservationId>,
    /// `None` once it has begun.
    pub start: Option<i64>,
    pub maintenance: bool,
    /// The partition whose new nodes it would take too; `Some(None)` is every partition.
    pub takes_new_nodes: Option<Option<PartitionId>>,
    pub whole_nodes: NodeSet,
    /// For each node of which it has some cores, the CPUs that its own jobs have not taken.
    pub cpus: Vec<(NodeId, u64)>,
}

impl Calendar {
    pub(super) fn new(
        view: &View<'_>,
        inventory: &Inventory,
        holdings: &[SmallVec<[Holding; 2]>],
    ) -> Option<Self> {
        let nodes = view.nodes()?;
        let Some(reservations) = view.reservations() else {
            let booking = |maintenance, is_flagged: fn(&NodeState) -> bool| {
                let flagged =
                    NodeId::enumerate(&nodes.all).filter(|(_, node)| is_flagged(&node.state));
                Booking {
                    reservation: None,
                    start: None,
                    maintenance,
                    takes_new_nodes: None,
                    whole_nodes: inventory.set(flagged.map(|(id, _)| id)),
                    cpus: Vec::new(),
                }
            };
            return Some(Self(vec![
                booking(true, |state| state.maintenance),
                booking(false, |state| state.reserved),
            ]));
        };
        let is_in = |holding: &&Holding, reservation: &Reservation| {
            view.jobs().is_some_and(|jobs| {
                let job = &jobs.all[holding.job];
                job.state == JobState::Running && jobs.shape(job).reservation == reservation.name
            })
        };
        let booking = |(id, reservation): (ReservationId, &Reservation)| {
            let is_whole = reservation.cores.is_empty();
            let unused_cpus = |(name, cores): &(String, u64)| {
                let node = inventory.named(nodes, name).pop()?;
                let own = holdings[node]
                    .iter()
                    .filter(|holding| is_in(holding, reservation));
                let cpus = cores * inventory.kind_of(node).cpus_per_core;
                Some((
                    node,
                    own.fold(cpus, |left, holding| left.saturating_sub(holding.cpus)),
                ))
            };
            Booking {
                reservation: Some(id),
                start: Some(reservation.start)
                    .filter(|&start| !reservation.active && !view.has_passed(start)),
                maintenance: reservation.maintenance,
                takes_new_nodes: (reservation.takes_new_nodes && is_whole)
                    .then(|| inventory.partition_named(&reservation.partition)),
                whole_nodes: inventory
                    .ranges(nodes, if is_whole { &reservation.nodes } else { &[] }),
                cpus: reservation.cores.iter().filter_map(unused_cpus).collect(),
            }
        };
        let current = ReservationId::enumerate(reservations)
            .filter(|(_, reservation)| reservation.active || !view.has_passed(reservation.end));
        let mut bookings: Vec<Booking> = current.map(booking).collect();
        bookings.sort_by_key(|booking| booking.start);
        Some(Self(bookings))
    }

    /// Those that begin before a job that starts now and runs for `seconds` would end.
    pub fn within(&self, view: &View<'_>, seconds: i64) -> &[Booking] {
        let is_met = |booking: &Booking| {
            (booking.start).is_none_or(|start| view.has_passed(start - seconds + 1))
        };
        &self.0[..self.0.partition_point(is_met)]
    }
}
