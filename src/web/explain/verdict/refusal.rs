//! What turns a whole request away from a partition.

use std::collections::BTreeMap;

use super::Teller;
use crate::analysis::ids::PartitionId;
use crate::analysis::verdict::{AccessRule, Attempt, Funnel, Horizon, Obstacle};
use crate::web::explain::{Awaited, Explanation, words};

pub(super) fn remedy(attempts: &[&Attempt]) -> &'static str {
    match attempts
        .iter()
        .any(|attempt| matches!(attempt.obstacles[..], [Obstacle::NotAdmitted(_), ..]))
    {
        true => {
            "An administrator can grant the access, or its owner can choose another with `scontrol update`."
        }
        false => {
            "Its owner can change the request with `scontrol update`, or submit it to another partition."
        }
    }
}

impl Teller<'_> {
    pub(super) fn closed_partition(&self, id: PartitionId) -> Explanation {
        let (name, state) = (&self.partition(id).name, self.partition(id).state);
        Explanation::new(
            match state {
                "drain" => format!("Partition {name} is draining, and takes no new jobs."),
                _ => format!("Partition {name} is {state}, and starts no jobs."),
            },
            format!(
                "An administrator can open it with `scontrol update PartitionName={} State=UP`.",
                words::shell_word(name)
            ),
        )
    }

    /// For a job that `EnforcePartLimits` refuses because of one of its partitions.
    pub fn refused_for(&self, component: usize, partition: PartitionId) -> Explanation {
        let own = &self.request.components[component];
        let trials = self.scheduler.trials(own, Horizon::Repaired, &[]);
        let clauses = trials
            .filter(|trial| trial.rules.id == partition)
            .take(1)
            .flat_map(|trial| {
                let (_, obstacles, funnel) = trial.run();
                self.lasting_obstacles(&Attempt {
                    component,
                    partition,
                    obstacles,
                    funnel,
                })
            });
        let finding = format!(
            "Slurm would refuse it for one of its partitions (EnforcePartLimits): {}.",
            Vec::from_iter(clauses).join("; ")
        );
        Explanation::new(finding, "")
    }

    pub(super) fn passing_refusal(&self, obstacle: &Obstacle) -> Option<Explanation> {
        Some(match *obstacle {
            Obstacle::CompleteWait { job, until } => Explanation::new(
                format!(
                    "Slurm starts no job while {} is completing, until {} at the latest (CompleteWait).",
                    self.job(job),
                    self.clock.at_and_relative(until)
                ),
                "",
            )
            .waiting_for(self.job_id(job).map(Awaited::Job)),
            Obstacle::OwnReservation(id) => {
                let own = &self.scheduler.view.reservations()?[id];
                let start = self.clock.at_and_relative(own.start);
                Explanation::new(format!("It waits for reservation {}, which begins at {start}.", own.name), "")
                    .waiting_for([Awaited::Reservation(own.name.clone())])
            }
            _ => return None,
        })
    }

    /// What no waiting would clear in that partition, each as a clause.
    pub(super) fn lasting_obstacles(&self, attempt: &Attempt) -> Vec<String> {
        let refusals = attempt
            .obstacles
            .iter()
            .filter_map(|obstacle| self.refusal(attempt, obstacle));
        let mut clauses = Vec::from_iter(refusals);
        let is_short = attempt
            .obstacles
            .iter()
            .any(|obstacle| matches!(obstacle, Obstacle::Shortage(_)));
        if is_short && !self.scheduler.cluster.inventory.partitions[attempt.partition].hides_nodes {
            let component = &self.request.components[attempt.component];
            let mut trials = self.scheduler.trials(component, Horizon::Repaired, &[]);
            let repaired = trials
                .find(|trial| trial.rules.id == attempt.partition)
                .map(|trial| trial.run());
            if let Some((_, obstacles, Some(funnel))) = repaired {
                clauses.extend(obstacles.iter().find_map(|obstacle| match obstacle {
                    Obstacle::Shortage(_) if funnel.fitting.is_empty() => {
                        Some(self.no_node_fits(attempt, &funnel))
                    }
                    Obstacle::Shortage(shortage) => {
                        Some(self.too_few_nodes(attempt, &funnel, shortage))
                    }
                    _ => None,
                }));
            }
        }
        clauses
    }

    fn refusal(&self, attempt: &Attempt, obstacle: &Obstacle) -> Option<String> {
        let (partition, component) = (
            &self.partition(attempt.partition).name,
            &self.request.components[attempt.component],
        );
        let submitter = &component.submitter;
        Some(match *obstacle {
            Obstacle::NotAdmitted(AccessRule::RootOnly) => {
                format!("only root may submit to partition {partition}")
            }
            Obstacle::NotAdmitted(AccessRule::NeedsReservation) => {
                format!("in partition {partition} it must have a reservation")
            }
            Obstacle::NotAdmitted(AccessRule::Groups) => {
                format!("its owner is in none of the groups that partition {partition} admits")
            }
            Obstacle::NotAdmitted(AccessRule::Accounts) if submitter.account.is_empty() => {
                format!("partition {partition} admits only some accounts, and it has none")
            }
            Obstacle::NotAdmitted(AccessRule::Accounts) => format!(
                "partition {partition} does not admit account {}",
                words::quoted(&submitter.account)
            ),
            Obstacle::NotAdmitted(AccessRule::Qos) => {
                let all = submitter.qos.iter().filter_map(|&id| {
                    Some(self.scheduler.accounts.as_ref()?.qos(id)?.name.clone())
                });
                format!(
                    "partition {partition} does not admit QOS {}",
                    words::list(&Vec::from_iter(all))
                )
            }
            Obstacle::PartitionTime { asked, max } => format!(
                "{}, and partition {partition} allows {}",
                if asked == u32::MAX {
                    "it has no time limit".to_owned()
                } else {
                    format!("it asks for {}", words::minutes(asked.into()))
                },
                words::minutes(max.into())
            ),
            Obstacle::PartitionNodes { asked, allowed } => format!(
                "it asks for {}, and partition {partition} {} {}",
                words::count(asked, "node"),
                if asked < allowed {
                    "requires at least"
                } else {
                    "allows"
                },
                words::number(allowed)
            ),
            Obstacle::PartitionMemory { asked, max } => format!(
                "it asks for {} of memory on a node, and partition {partition} allows {}",
                words::memory(asked),
                words::memory(max)
            ),
            Obstacle::UnevenSegments => format!(
                "segments of {} do not divide its {}",
                component.needs.segment,
                words::count(component.needs.nodes, "node")
            ),
            _ => return None,
        })
    }

    /// Names each step of the funnel that removed nodes.
    fn no_node_fits(&self, attempt: &Attempt, funnel: &Funnel) -> String {
        let (partition, needs) = (
            &self.partition(attempt.partition).name,
            &self.request.components[attempt.component].needs,
        );
        let (mut lacking, mut others) = (BTreeMap::new(), Vec::new());
        for step in funnel.steps.iter().filter(|step| !step.removed.is_empty()) {
            others.push(match &step.obstacle {
                Obstacle::TooSmall {
                    resource,
                    asked,
                    most,
                } => {
                    let (_, best) = lacking.entry(resource).or_insert((*asked, 0));
                    *best = (*most).max(*best);
                    continue;
                }
                Obstacle::Features => {
                    format!("lack the features {}", words::quoted(&needs.features))
                }
                Obstacle::Excluded => "are excluded by it".to_owned(),
                Obstacle::NotNamed => "are not those that it names".to_owned(),
                Obstacle::OutsideReservation => "are outside its reservation".to_owned(),
                _ => format!("are ruled out by {}", step.rule),
            });
        }
        if let (Some((resource, (asked, most))), 1, []) =
            (lacking.first_key_value(), lacking.len(), &others[..])
        {
            return format!(
                "it needs {} on one node, and no node of partition {partition} offers more than {}",
                words::amount(resource, *asked),
                words::figure(resource, *most)
            );
        }
        others.extend((lacking.iter()).map(|(resource, (asked, _))| {
            format!("have less than {}", words::amount(resource, *asked))
        }));
        others.dedup();
        match others.is_empty() {
            true => format!("partition {partition} has no nodes"),
            false => format!(
                "the nodes of partition {partition} all {}",
                others.join(", or ")
            ),
        }
    }
}
