//! A verdict in words: every obstacle, with its figures. Nothing here decides anything.

mod funnel;
mod licenses;
mod limit;
mod limit_use;
mod nodes;
mod preemption;
mod refusal;

pub use self::funnel::FunnelRow;
pub use self::limit::LimitFacts;
use super::{Clock, Disclosure, Explanation, host_ranges, sentences, spelling, words};
use crate::analysis::answers::causes::HeldBy;
use crate::analysis::evaluate::Scheduler;
use crate::analysis::ids::{JobIndex, NodeSet, PartitionId};
use crate::analysis::request::{Request, Submitter};
use crate::analysis::verdict::{Attempt, Horizon, Obstacle, Placement, Verdict};
use crate::model::job::reason::Cause;
use crate::model::job::times;
use crate::model::partition::Partition;

/// A longer list of hosts would bury the sentence.
const MOST_HOST_BYTES: usize = 60;
/// Of how many partitions the obstacles are told.
const MOST_PARTITIONS: usize = 3;

pub struct Teller<'a> {
    /// It explains, and heeds the jobs ahead.
    pub scheduler: &'a Scheduler<'a>,
    pub request: &'a Request,
    /// The one that is asked about.
    pub component: usize,
    pub clock: &'a Clock,
    pub shown: Disclosure,
}

impl Teller<'_> {
    /// Why it does not start now. `in_walk` is what would stop it once the tasks before it ran, and
    /// `held` is the limit behind Slurm's reason. `None` if we find nothing.
    pub fn now(
        &self,
        cause: Cause,
        in_walk: Option<&Obstacle>,
        held: Option<HeldBy>,
    ) -> Option<Explanation> {
        let verdict = self.scheduler.evaluate(self.request, Horizon::Now);
        let attempts = self.failed_attempts(&verdict);
        let first = attempts
            .first()
            .into_iter()
            .flat_map(|attempt| &attempt.obstacles);
        let counters = Vec::from_iter(
            in_walk
                .into_iter()
                .chain(first)
                .filter(|found| found.is_counter()),
        );
        let (limits, licenses) = (self.limits(held, &counters), self.licenses(&counters));
        let mut on_nodes = Vec::from_iter(
            attempts
                .iter()
                .filter_map(|attempt| self.attempt(attempt, cause)),
        );
        on_nodes.extend((!on_nodes.is_empty()).then(|| self.preemption()).flatten());
        let parts = match cause {
            Cause::Limit => [Vec::from_iter(limits), Vec::from_iter(licenses), on_nodes],
            Cause::License => [Vec::from_iter(licenses), Vec::from_iter(limits), on_nodes],
            _ => [on_nodes, Vec::from_iter(limits), Vec::from_iter(licenses)],
        };
        let mut told = parts.into_iter().flatten().reduce(Explanation::and)?;
        told.limit.take_if(|_| cause != Cause::Limit);
        let repair = "As it is, it cannot start until an administrator returns nodes to service.";
        told.remedy = sentences([
            (cause == Cause::Nodes).then(|| repair.to_owned()),
            Some(told.remedy).filter(|remedy| !remedy.is_empty()),
        ]);
        Some(told)
    }

    pub fn room(&self, placement: &Placement) -> Explanation {
        Explanation::new(
            format!("There is room for it on {}.", self.hosts_of(placement)),
            "",
        )
    }

    fn hosts_of(&self, placement: &Placement) -> String {
        let inventory = &self.scheduler.cluster.inventory;
        self.hosts(&inventory.set(placement.grants().map(|grant| grant.like)))
    }

    /// Why it cannot start however long it waits. `None` if we find nothing.
    pub fn never(&self) -> Option<Explanation> {
        let verdict = self.scheduler.evaluate(self.request, Horizon::Repaired);
        let attempts = self.failed_attempts(&verdict);
        let is_closed =
            |attempt: &&&Attempt| matches!(attempt.obstacles[..], [Obstacle::PartitionClosed, ..]);
        if let Some(closed) = attempts.iter().find(is_closed) {
            return Some(self.closed_partition(closed.partition));
        }
        let mut clauses = Vec::from_iter(
            attempts
                .iter()
                .flat_map(|attempt| self.lasting_obstacles(attempt)),
        );
        if let Some(last) = attempts
            .first()
            .filter(|first| clauses.is_empty() && first.component > 0)
        {
            clauses.push(format!(
                "its components cannot share a node, and the others leave too few for component {}",
                last.component
            ));
        }
        (!clauses.is_empty()).then(|| {
            Explanation::new(
                format!("It can never start: {}.", clauses.join("; ")),
                refusal::remedy(&attempts),
            )
        })
    }

    /// For each component that found no place, its most promising attempts.
    fn failed_attempts<'v>(&self, verdict: &'v Verdict) -> Vec<&'v Attempt> {
        let mut failed = Vec::new();
        for attempts in verdict.attempts.chunk_by(|a, b| a.component == b.component) {
            if attempts.iter().all(|attempt| !attempt.obstacles.is_empty()) {
                let mut attempts = Vec::from_iter(attempts);
                attempts.sort_by_key(|attempt| {
                    let funnel = attempt.funnel.as_ref();
                    let nodes = funnel.map(|funnel| {
                        (
                            !funnel.fitting.is_empty(),
                            funnel.left.len(),
                            funnel.fitting.len(),
                        )
                    });
                    (
                        attempt.obstacles.iter().any(Obstacle::is_refusal),
                        attempt.obstacles.len(),
                        std::cmp::Reverse(nodes),
                    )
                });
                attempts.dedup_by_key(|attempt| attempt.partition);
                failed.extend(attempts.into_iter().take(MOST_PARTITIONS));
            }
        }
        failed.sort_by_key(|attempt| attempt.component != self.component);
        failed.truncate(2 * MOST_PARTITIONS);
        failed
    }

    /// All but its limits and licences.
    fn attempt(&self, attempt: &Attempt, cause: Cause) -> Option<Explanation> {
        let lasting = self.lasting_obstacles(attempt);
        let mut parts = Vec::new();
        for obstacle in &attempt.obstacles {
            parts.extend(match obstacle {
                Obstacle::PartitionClosed => Some(self.closed_partition(attempt.partition)),
                Obstacle::Shortage(shortage) if lasting.is_empty() => {
                    self.shortage(attempt, shortage, cause)
                }
                other => self.passing_refusal(other),
            });
        }
        parts.extend(
            (!lasting.is_empty())
                .then(|| Explanation::new(words::capitalised(&lasting.join("; ")) + ".", "")),
        );
        let mut told = parts.into_iter().reduce(Explanation::and)?;
        if attempt.component != self.component {
            told.finding = format!(
                "Its components start together, and component {} waits. {}",
                attempt.component,
                told.finding.replacen("It ", "That one ", 1)
            );
        }
        Some(told)
    }

    pub fn nothing_found(&self, reason: &str) -> Explanation {
        let Some(placement) = self
            .scheduler
            .evaluate(self.request, Horizon::Now)
            .placement
        else {
            return Explanation::new(format!("Slurm gives the reason {reason}."), "");
        };
        let nodes = self.hosts_of(&placement);
        let finding = match placement
            .allocations
            .iter()
            .flat_map(|allocation| &allocation.doubts)
            .next()
        {
            Some(rule) => format!(
                "There is room for it on {nodes}, but Slurm gives the reason {reason}. The likely cause is {rule}, which we cannot check. That is only likely."
            ),
            None if reason == "None" => format!(
                "We find nothing in its way: there is room for it on {nodes}. Slurm has given it no reason yet."
            ),
            None => format!(
                "We find nothing in its way: there is room for it on {nodes}. Slurm gives the reason {reason}, and we do not know why."
            ),
        };
        Explanation::new(finding, "")
    }

    fn submitter(&self) -> &Submitter {
        &self.request.components[self.component].submitter
    }

    fn partition(&self, id: PartitionId) -> &Partition {
        &self.scheduler.cluster.inventory.partitions[id].record
    }

    fn partitions(&self) -> impl Iterator<Item = &Partition> {
        self.request.components[self.component]
            .partitions
            .iter()
            .map(|&id| self.partition(id))
    }

    /// `g[1-3]`, or `3 nodes` if that is too long or nodes are not shown.
    fn hosts(&self, nodes: &NodeSet) -> String {
        let names = host_ranges(
            nodes
                .iter()
                .map(|node| self.scheduler.table.all[node].name.as_str()),
        );
        match self.shown.nodes && names.len() <= MOST_HOST_BYTES {
            true => names,
            false => words::count(nodes.len(), "node"),
        }
    }

    /// `None` if the reader may not know of that job.
    fn job_id(&self, index: JobIndex) -> Option<String> {
        let jobs = self.scheduler.view.jobs()?;
        let is_own = self.submitter().uid == Some(jobs.uids[jobs.all[index].links.user as usize]);
        (self.shown.other_users_jobs || is_own).then(|| spelling(jobs, &jobs.all[index]))
    }

    /// `job 812`, or `another job`.
    fn job(&self, index: JobIndex) -> String {
        self.job_id(index)
            .map_or("another job".to_owned(), |id| format!("job {id}"))
    }

    /// Of running jobs that each give back some amount, the one at whose end `missing` has come back.
    fn enough_end(
        &self,
        holders: impl Iterator<Item = (JobIndex, u64)>,
        missing: u64,
    ) -> Option<String> {
        let jobs = self.scheduler.view.jobs()?;
        let mut holders = Vec::from_iter(holders.filter(|(_, amount)| *amount > 0));
        holders.sort_by_key(|&(index, _)| {
            (
                times::end(&jobs.all[index]).unwrap_or(i64::MAX),
                jobs.all[index].id,
            )
        });
        let mut freed = 0_u64;
        let last = holders.iter().position(|(_, amount)| {
            freed = freed.saturating_add(*amount);
            freed >= missing
        })?;
        let id = self.job_id(holders[last].0)?;
        Some(
            match times::end(&jobs.all[holders[last].0]).map(|end| self.clock.at(end)) {
                None => format!("Job {id} is in its way, and has no end time."),
                Some(end) if last == 0 => format!("Job {id} ends first, by {end}."),
                Some(end) => format!(
                    "There is enough once {} have ended. The last is job {id}, by {end}.",
                    words::count(last as u64 + 1, "job")
                ),
            },
        )
    }
}

impl Explanation {
    /// Both, one after the other.
    pub(super) fn and(mut self, other: Self) -> Self {
        let joined = |a: String, b: String| {
            if a.contains(&b) {
                a
            } else {
                format!("{a} {b}").trim().to_owned()
            }
        };
        let more = Vec::from_iter(
            other
                .waits_for
                .into_iter()
                .filter(|awaited| !self.waits_for.contains(awaited)),
        );
        self.waits_for.extend(more);
        Self {
            finding: joined(self.finding, other.finding),
            remedy: joined(self.remedy, other.remedy),
            limit: self.limit.or(other.limit),
            starts_by_preemption: self.starts_by_preemption.or(other.starts_by_preemption),
            ..self
        }
    }
}
