//! The running jobs that a waiting one preempts, or will.

use super::Teller;
use crate::analysis::verdict::Horizon;
use crate::web::explain::{Awaited, Explanation, words};

const MOST_NAMED: usize = 3;

impl Teller<'_> {
    /// `None` unless preemption alone would start it.
    pub fn preemption(&self) -> Option<Explanation> {
        let (scheduler, jobs) = (self.scheduler, self.scheduler.view.jobs()?);
        scheduler.config.preemption?;
        let mut horizons = [Horizon::Preempting, Horizon::AfterExemptions].into_iter();
        let placement =
            horizons.find_map(|horizon| scheduler.evaluate(self.request, horizon).placement)?;
        let holdings = placement.grants().flat_map(|grant| {
            let on_node = scheduler.cluster.holdings[grant.like].iter();
            on_node.filter(|holding| grant.victims.contains(&holding.job))
        });
        let mut victims = Vec::from_iter(holdings);
        victims.sort_by_key(|holding| holding.job);
        victims.dedup_by_key(|holding| holding.job);
        let ids = Vec::from_iter(victims.iter().map(|holding| self.job_id(holding.job)));
        let names = match ids.iter().cloned().collect::<Option<Vec<_>>>() {
            Some(ids) => format!(
                "job{} {}",
                words::plural(ids.len() as u64),
                words::short_list(ids, MOST_NAMED)
            ),
            None => words::count(ids.len() as u64, "running job"),
        };
        let records = || victims.iter().map(|holding| &jobs.all[holding.job]);
        let exempt_until = victims
            .iter()
            .filter_map(|holding| scheduler.exempt_until(holding))
            .max();
        let (finding, start) = match exempt_until.filter(|&until| until > self.clock.now) {
            _ if records().all(|job| job.preempting) => {
                let end = records().map(|job| job.times.end).max()?;
                (
                    format!(
                        "Slurm is preempting {names} to make room, which must end by {}.",
                        self.clock.at_and_relative(end)
                    ),
                    Some(end),
                )
            }
            Some(until) => (
                format!(
                    "It can preempt {names} from {}, when the exemption from preemption ends.",
                    self.clock.at_and_relative(until)
                ),
                Some(until),
            ),
            None => (format!("It can make room by preempting {names}."), None),
        };
        Some(Explanation {
            starts_by_preemption: start,
            ..Explanation::new(finding, "").waiting_for(ids.into_iter().flatten().map(Awaited::Job))
        })
    }
}
