//! Reservations that have begun or are to come.

use serde::Serialize;

use crate::model::privacy::PrivateData;
use crate::model::reservation::Reservation;
use crate::web::scene::Scene;

#[derive(Debug, Serialize)]
pub struct ReservationRow {
    pub name: String,
    pub maintenance: bool,
    start_time: i64,
    end_time: i64,
    #[serde(skip)]
    pub has_begun: bool,
    /// `until 14:30 (in 2 h)`
    #[serde(skip)]
    pub period: String,
}

/// The earliest first. Where reservations are private, a reader gets those that name them.
pub fn list(
    scene: &Scene<'_>,
    is_wanted: impl Fn(&Reservation) -> bool,
) -> Option<Vec<ReservationRow>> {
    let is_private = scene.hides(PrivateData::RESERVATIONS);
    (scene.has_read("reservation") && (!is_private || scene.reader().is_some())).then_some(())?;
    let clock = &scene.clock;
    let is_shown = |reservation: &&Reservation| {
        // With accounts too, a user who is named may still be refused.
        let is_own = reservation.accounts.is_empty()
            && reservation.users.iter().any(|user| scene.is_reader(user));
        (!is_private || is_own) && reservation.end > clock.now && is_wanted(reservation)
    };
    let row = |reservation: &Reservation| {
        let (start, end) = (reservation.start, reservation.end);
        ReservationRow {
            name: reservation.name.clone(),
            maintenance: reservation.maintenance,
            start_time: start,
            end_time: end,
            has_begun: start <= clock.now,
            period: match start <= clock.now {
                true => format!("until {}", clock.at_and_relative(end)),
                false => format!(
                    "from {} until {}",
                    clock.at_and_relative(start),
                    clock.at(end)
                ),
            },
        }
    };
    let mut rows: Vec<_> = scene
        .view
        .reservations()?
        .iter()
        .filter(is_shown)
        .map(row)
        .collect();
    rows.sort_by_key(|row| row.start_time);
    Some(rows)
}

/// Whether two sets of ranges of Slurm's node table have a node in common.
pub fn overlap(some: &[(usize, usize)], others: &[(usize, usize)]) -> bool {
    (some.iter()).any(|&(first, last)| {
        others
            .iter()
            .any(|&(start, end)| first <= end && start <= last)
    })
}
