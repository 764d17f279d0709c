//! Whether a requeue was a preemption. Without a grace time the controller keeps no trace of that,
//! so we look for the job that did it.

use std::sync::Arc;

use foldhash::HashMap;

use super::Reading;
use crate::model::accounting::Accounting;
use crate::model::config::{Config, PreemptMode, Preemption};
use crate::model::job::Job;
use crate::model::node::NodeRanges;
use crate::model::partition::Partition;
use crate::model::snapshot::Snapshot;

/// Who may preempt whom.
#[derive(Clone)]
pub struct PreemptionRules {
    config: Arc<Config>,
    preemption: Preemption,
    partitions: Arc<Vec<Partition>>,
    accounting: Option<Arc<Accounting>>,
}

/// A run that went back to the queue, and that another job may have sent there.
#[derive(Debug)]
pub struct Suspect {
    partition: String,
    qos: String,
    nodes: NodeRanges,
    /// When it was last seen at work, and by when it had stopped.
    times: (i64, i64),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Evidence {
    /// No job wanted to start then that may preempt it.
    None,
    /// One did, and has started on other nodes.
    StartedElsewhere,
    StillWaits,
    TookItsNodes,
}

impl PreemptionRules {
    /// `None` if no job preempts another.
    pub fn of(snapshot: &Snapshot) -> Option<Self> {
        let config = snapshot.config.clone()?;
        Some(Self {
            preemption: config.preemption?,
            config,
            partitions: snapshot.partitions.clone()?,
            accounting: snapshot.accounting.clone(),
        })
    }

    /// `record` described the run in the reading `last`, and `job` is what has become of it.
    pub(super) fn suspect(
        &self,
        job: &Job,
        record: &Job,
        last: &Reading,
        stopped_by: i64,
    ) -> Option<Suspect> {
        let (partition, qos) = (
            last.partition(record),
            &last.jobs.qos[record.links.qos as usize],
        );
        let own_mode = match self.preemption.by_qos {
            true => (self.accounting.as_ref()?.qos.iter())
                .find(|known| known.name == *qos && known.preempt_mode != 0)
                .map(|qos| PreemptMode::from_bits(qos.preempt_mode)),
            false => self.partition(partition)?.preempt_mode,
        };
        let is_requeued_to_preempt = own_mode.unwrap_or(self.preemption.mode) == PreemptMode::End;
        let has_exited = self.config.requeues_on_exit && job.exit_code >> 8 != 0;
        let is_held = job.priority == 0;
        (is_requeued_to_preempt && !has_exited && !is_held && !job.cron).then(|| Suspect {
            partition: partition.to_owned(),
            qos: qos.clone(),
            nodes: last.jobs.nodes(record).to_vec(),
            times: (last.time.unix, stopped_by),
        })
    }

    fn partition(&self, name: &str) -> Option<&Partition> {
        let place = self
            .partitions
            .binary_search_by(|partition| partition.name.as_str().cmp(name));
        Some(&self.partitions[place.ok()?])
    }

    /// `qos` may name several.
    fn may_preempt(&self, partition: &Partition, qos: &str, suspect: &Suspect) -> Option<bool> {
        if !overlap(&partition.nodes, &suspect.nodes) {
            return Some(false);
        }
        if !self.preemption.by_qos {
            return Some(
                partition.priority_tier > self.partition(&suspect.partition)?.priority_tier,
            );
        }
        let all = &self.accounting.as_ref()?.qos;
        let named = |name: &str| all.iter().find(|qos| qos.name == name);
        let victim = named(&suspect.qos)?;
        let preempts_its_own =
            self.preemption.within_qos || victim.preempt_mode & PreemptMode::WITHIN != 0;
        let mut rivals = qos.split(',').filter_map(named);
        Some(rivals.any(|rival| {
            rival.preempts.contains(&victim.id) || (preempts_its_own && rival.id == victim.id)
        }))
    }
}

/// The jobs that wait or have just started, by their partitions and QOS.
pub struct Rivals<'a> {
    reading: &'a Reading,
    groups: Vec<Group<'a>>,
}

struct Group<'a> {
    example: &'a Job,
    /// Since when the first of those that wait has been eligible.
    waits_since: Option<i64>,
    started: Vec<&'a Job>,
}

impl<'a> Rivals<'a> {
    pub fn of<'b>(suspects: impl Iterator<Item = &'b Suspect>, reading: &'a Reading) -> Self {
        let mut groups: HashMap<(u32, u32), Group<'a>> = HashMap::default();
        let since = suspects.map(|suspect| suspect.times.0).min();
        for job in since.iter().flat_map(|_| &reading.jobs.all) {
            let waits = job.is_waiting() && job.priority > 0 && job.times.eligible > 0;
            if !(waits || (job.ran && Some(job.times.start) >= since)) {
                continue;
            }
            let group = groups
                .entry((job.links.partitions, job.links.qos))
                .or_insert(Group {
                    example: job,
                    waits_since: None,
                    started: Vec::new(),
                });
            match waits {
                true => {
                    group.waits_since = Some(
                        job.times
                            .eligible
                            .min(group.waits_since.unwrap_or(i64::MAX)),
                    )
                }
                false => group.started.push(job),
            }
        }
        Self {
            reading,
            groups: groups.into_values().collect(),
        }
    }

    pub fn evidence(&self, suspect: &Suspect) -> Evidence {
        let (jobs, (last_seen, stopped_by)) = (&self.reading.jobs, suspect.times);
        let outranks = |group: &&Group<'_>| {
            let qos = &jobs.qos[group.example.links.qos as usize];
            let may_preempt = |&member: &usize| {
                let rules = self.reading.rules.as_ref()?;
                rules.may_preempt(rules.partition(&jobs.partitions[member])?, qos, suspect)
            };
            jobs.partition_list(group.example)
                .members
                .iter()
                .any(|member| may_preempt(member) == Some(true))
        };
        let of_group = |group: &Group<'_>| {
            let wanted_to_start =
                |job: &&&Job| job.times.eligible <= stopped_by && job.times.start >= last_seen;
            let started = group.started.iter().filter(wanted_to_start).map(|job| {
                match overlap(jobs.nodes(job), &suspect.nodes) {
                    true => Evidence::TookItsNodes,
                    false => Evidence::StartedElsewhere,
                }
            });
            let waiting = group.waits_since.filter(|&since| since <= stopped_by);
            started.chain(waiting.map(|_| Evidence::StillWaits)).max()
        };
        let found = self.groups.iter().filter(outranks).filter_map(of_group);
        found.max().unwrap_or(Evidence::None)
    }
}

fn overlap(some: &[(usize, usize)], others: &[(usize, usize)]) -> bool {
    (some.iter()).any(|a| others.iter().any(|b| a.0 <= b.1 && b.0 <= a.1))
}
