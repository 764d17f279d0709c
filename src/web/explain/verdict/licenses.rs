//! The licences that a job waits for.

use super::Teller;
use crate::analysis::ids::JobIndex;
use crate::analysis::verdict::Obstacle;
use crate::model::resource::Resource;
use crate::web::explain::{Awaited, Explanation, sentences, words};

impl Teller<'_> {
    pub(super) fn licenses(&self, obstacles: &[&Obstacle]) -> Option<Explanation> {
        let (pools, jobs) = (self.scheduler.view.licenses()?, self.scheduler.view.jobs()?);
        let mut seen = Vec::new();
        let told = obstacles.iter().filter_map(|obstacle| {
            let Obstacle::License {
                license,
                asked,
                free,
            } = **obstacle
            else {
                return None;
            };
            (!seen.contains(&license)).then(|| seen.push(license))?;
            let (pool, resource) = (&pools[license], Resource::license(&pools[license].name));
            let amount = words::amount(&resource, asked);
            let state = match free < asked {
                _ if !self.shown.licenses => format!("It needs {amount}."),
                true => format!(
                    "It needs {amount}, and {free} of {} {} free.",
                    pool.total,
                    words::is_or_are(free)
                ),
                false => format!(
                    "It needs {amount}, and the tasks before it would take those that are free."
                ),
            };
            let id = jobs.resources.find(&resource);
            let holders = JobIndex::enumerate(&jobs.all).filter(|(_, job)| job.is_active());
            let holders =
                holders.filter_map(|(index, job)| Some((index, jobs.shape(job).amount(id?)?)));
            let end = (free < asked)
                .then(|| self.enough_end(holders, asked - free))
                .flatten();
            let remedy =
                "It starts when other jobs give theirs back, or an administrator adds licences.";
            Some(
                Explanation::new(sentences([Some(state), end]), remedy)
                    .waiting_for([Awaited::License(pool.name.clone())]),
            )
        });
        told.reduce(Explanation::and)
    }
}
