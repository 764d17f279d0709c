//! A job needs its licences free, beside those that others have reserved for while it would run.

use super::{Admission, Rule};
use crate::analysis::cluster::Counter;
use crate::analysis::trial::Trial;
use crate::analysis::verdict::{Charge, Grant, Obstacle};
use crate::model::resource::Resource;

pub const RULE: Rule = Rule {
    name: "licences",
    charge,
    ..Rule::NONE
};

fn charge(trial: &Trial<'_>, _: &[Grant], admission: &mut Admission) {
    if trial.needs.licenses.is_empty() {
        return;
    }
    let pools = trial.view.licenses().unwrap_or_default();
    let standing = |(resource, asked): &(Resource, u64)| {
        let name = resource.name.strip_prefix("license/")?;
        let license = pools.iter().position(|pool| pool.name == name)?;
        let pool = &pools[license];
        let reserved = trial.view.reservations().map_or(pool.reserved, |all| {
            let others = trial
                .window()
                .bookings(trial)
                .filter_map(|booking| booking.reservation);
            others.filter_map(|id| all[id].licenses.get(resource)).sum()
        });
        let free = pool
            .total
            .saturating_sub(pool.used + pool.last_deficit + reserved);
        Some((
            license,
            *asked,
            free,
            admission.ahead(&trial.scheduler.usage, Counter::License(license)) as u64,
        ))
    };
    let mut all = Vec::from_iter(trial.needs.licenses.iter().filter_map(standing));
    let room =
        |&(_, asked, free, ahead): &(usize, u64, u64, u64)| free.saturating_sub(ahead) / asked;
    if let Some(&enough) = all
        .iter()
        .find(|each| trial.needs.any_license && room(each) > 0)
    {
        all = vec![enough];
    }
    for each @ (license, asked, free, _) in all {
        let charge = Charge {
            counter: Counter::License(license),
            each: asked as f64,
            new_nodes: None,
        };
        admission.charge(charge, room(&each), || Obstacle::License {
            license,
            asked,
            free,
        });
    }
}
