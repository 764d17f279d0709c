//! The nodes that are kept for waiting jobs.
//!
//! The main scheduler knows nothing of backfill's plans. But once a job has found its nodes busy,
//! the main scheduler gives them to no later job. Only backfill can then start one there, and it
//! does so only if that delays no start that it has planned.

mod contest;
mod endings;
mod timetable;

use foldhash::HashMap;

use self::timetable::Timetable;
use super::partition::PartitionRules;
use super::routes::Router;
use super::{Cluster, NodeSet};
use crate::analysis::view::{Derived, View};
use crate::model::job::Job;

/// The default of `bf_resolution`: backfill rounds each start down to it.
const RESOLUTION: i64 = 60;

#[derive(Default)]
pub struct Backfill {
    pub starts: Vec<PlannedStart>,
    /// By tier, the nodes that the main scheduler gives to no later job.
    contested: HashMap<u16, NodeSet>,
}

pub struct PlannedStart {
    /// An index into [`Jobs::all`].
    pub job: usize,
    pub rank: usize,
    begins_in: i64,
    tier: u16,
}

impl Derived for Backfill {
    fn derive(view: &View<'_>) -> Option<Self> {
        let (jobs, nodes) = (view.jobs()?, view.nodes()?);
        let is_planned = |job: &Job| job.planned && job.is_waiting() && job.priority > 0;
        let planned = (0..jobs.all.len()).filter(|&index| is_planned(&jobs.all[index]));
        let (planned, mut backfill) = (Vec::from_iter(planned), Self::default());
        if planned.is_empty() {
            return Some(backfill);
        }
        let cluster = view.derived::<Cluster>()?;
        let mut router = Router::new(view, &cluster)?;
        let timetable = Timetable::new(&cluster, nodes, jobs, view.now());
        backfill.starts = timetable.starts(&planned, &mut router);
        backfill.contested = contest::contested(&cluster, nodes, jobs, &mut router);
        Some(backfill)
    }
}

impl Backfill {
    /// The nodes that a last job in the queue cannot have for `seconds`. A job in a higher tier goes
    /// first whatever was planned.
    pub fn kept_from<'a>(
        &'a self,
        rules: &'a PartitionRules,
        seconds: i64,
    ) -> impl Iterator<Item = usize> + 'a {
        let is_contested = |rank: &usize| {
            (self.contested.iter())
                .any(|(&tier, nodes)| tier >= rules.tier && nodes.contains(*rank))
        };
        let in_the_way = self
            .starts
            .iter()
            .filter(move |start| start.begins_in <= seconds && start.tier >= rules.tier);
        in_the_way.map(|start| start.rank).filter(is_contested)
    }
}
