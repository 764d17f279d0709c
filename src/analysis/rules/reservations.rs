//! A job cannot have what a reservation of others holds at any time while it would run. A job in a
//! reservation keeps to its nodes, unless that has `FLEX`.

use std::cell::RefCell;
use std::rc::Rc;

use foldhash::HashMap;

use super::{Candidates, Rule};
use crate::analysis::cluster::Booking;
use crate::analysis::ids::{NodeId, NodeSet, PartitionId, ReservationId};
use crate::analysis::request::Stage;
use crate::analysis::trial::Trial;
use crate::analysis::verdict::{Horizon, Obstacle};
use crate::model::reservation::Reservation;

pub const RULE: Rule = Rule {
    name: "reservations",
    admit,
    narrow,
    ..Rule::NONE
};

/// What the reservations of others keep from a job that would start now.
#[derive(Default)]
pub struct Window {
    /// Indexes into the calendar: maintenance first, and then the first to begin.
    bookings: Vec<usize>,
    closed: NodeSet,
    reserved_cpus: HashMap<NodeId, u64>,
    takes_new_nodes: Vec<Option<PartitionId>>,
}

/// Which reservations count at a horizon.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Heeded {
    All,
    AllButMaintenanceAhead,
    Maintenance,
    None,
}

/// How far a job reaches into the calendar, its own reservation, and which others count.
type Reach = (usize, Option<ReservationId>, Heeded);

#[derive(Default)]
pub struct Windows(RefCell<HashMap<Reach, Rc<Window>>>);

impl Windows {
    pub fn of(&self, trial: &Trial<'_>) -> Rc<Window> {
        let heeded = match trial.horizon {
            Horizon::WithoutMaintenance => Heeded::AllButMaintenanceAhead,
            Horizon::Empty => Heeded::Maintenance,
            Horizon::AfterMaintenance | Horizon::Repaired => Heeded::None,
            _ => Heeded::All,
        };
        let own = own(trial);
        // A job in a maintenance reservation may have its nodes whoever else has booked them.
        let bookings = match own {
            Some((_, own)) if own.maintenance => &[],
            _ => trial.cluster.calendar.within(trial.view, trial.seconds()),
        };
        let key = (bookings.len(), own.map(|(id, _)| id), heeded);
        let new = || Rc::new(Window::new(bookings, key.1, heeded));
        Rc::clone(self.0.borrow_mut().entry(key).or_insert_with(new))
    }
}

impl Window {
    fn new(bookings: &[Booking], own: Option<ReservationId>, heeded: Heeded) -> Self {
        let mut window = Self::default();
        for (at, booking) in bookings.iter().enumerate() {
            let counts = match heeded {
                _ if own.is_some() && booking.reservation == own => false,
                Heeded::All => true,
                Heeded::AllButMaintenanceAhead => !booking.maintenance || booking.start.is_none(),
                Heeded::Maintenance => booking.maintenance,
                Heeded::None => false,
            };
            if counts {
                window.bookings.push(at);
                window.closed |= &booking.whole_nodes;
                window.takes_new_nodes.extend(booking.takes_new_nodes);
                for &(node, cpus) in &booking.cpus {
                    *window.reserved_cpus.entry(node).or_default() += cpus;
                }
            }
        }
        window.bookings.sort_by_key(|&at| !bookings[at].maintenance);
        window
    }

    pub fn reserved_cpus(&self, node: NodeId) -> u64 {
        self.reserved_cpus.get(&node).copied().unwrap_or(0)
    }

    pub fn bookings<'a>(
        &'a self,
        trial: &Trial<'a>,
    ) -> impl Iterator<Item = &'a Booking> + use<'a> {
        let calendar = &trial.cluster.calendar;
        self.bookings.iter().map(|&at| &calendar.0[at])
    }
}

fn own<'a>(trial: &Trial<'a>) -> Option<(ReservationId, &'a Reservation)> {
    let name = Some(&trial.needs.reservation).filter(|name| !name.is_empty())?;
    let all = trial.view.reservations()?;
    let found = all
        .binary_search_by(|reservation| reservation.name.cmp(name))
        .ok()?;
    Some((ReservationId::new(found), &all[found]))
}

/// For a job that waits, Slurm's own reason says this.
fn admit(trial: &Trial<'_>, obstacles: &mut Vec<Obstacle>) {
    let applies = trial.component.stage == Stage::New && trial.horizon.has_running_jobs();
    let is_early = |(_, own): &(_, &Reservation)| {
        !own.flexible && !own.active && !trial.view.has_passed(own.start)
    };
    let early = own(trial).filter(|_| applies).filter(is_early);
    obstacles.extend(early.map(|(id, _)| Obstacle::OwnReservation(id)));
}

fn narrow(trial: &Trial<'_>, candidates: &mut Candidates) {
    match own(trial) {
        Some((_, own)) if own.flexible => {}
        Some((_, own)) => {
            let nodes = trial.inventory.ranges(trial.scheduler.table, &own.nodes);
            candidates.keep(&nodes, || Obstacle::OutsideReservation);
            candidates.refuse_new_nodes();
        }
        None if trial.needs.reservation.is_empty() => {}
        None => candidates.refuse_new_nodes(),
    }
    if trial.cluster.calendar.0.is_empty() || matches!(trial.horizon, Horizon::Unlimited(_)) {
        return;
    }
    let window = trial.window();
    if (window.takes_new_nodes.iter()).any(|only| only.is_none_or(|only| only == trial.rules.id)) {
        candidates.refuse_new_nodes();
    }
    if candidates.steps.is_none() {
        return candidates.nodes -= &window.closed;
    }
    for booking in window.bookings(trial) {
        candidates.remove(&booking.whole_nodes, || Obstacle::Reserved {
            reservation: booking.reservation,
            maintenance: booking.maintenance,
        });
    }
}
