//! A shortage of nodes: what the job needs, what there is, and what keeps the rest from it.

use super::Teller;
use crate::analysis::ids::{NodeId, NodeSet};
use crate::analysis::verdict::{Attempt, Funnel, Obstacle, Shortage, Step, Within};
use crate::model::job::reason::Cause;
use crate::model::job::shape::Needs;
use crate::model::node::Node;
use crate::model::parse::constraint::Constraint;
use crate::model::resource::Resource;
use crate::web::explain::{Awaited, Explanation, sentences, words};

/// How many reservations, and how many jobs ahead, are named.
const MOST_NAMED: usize = 3;

impl Teller<'_> {
    pub(super) fn shortage(
        &self,
        attempt: &Attempt,
        shortage: &Shortage,
        cause: Cause,
    ) -> Option<Explanation> {
        let (funnel, needs) = (attempt.funnel.as_ref()?, self.needs(attempt));
        let named = self
            .scheduler
            .cluster
            .inventory
            .ranges(self.scheduler.table, &needs.required);
        let named = &named - &funnel.left;
        let failed = &funnel.fitting & &self.scheduler.cluster.failed;
        let supply = match self.shown.nodes && !named.is_empty() {
            true => format!("It asks for nodes by name, and {}.", self.condition(&named)),
            false => self.supply(attempt, funnel, &failed),
        };
        let lack = (self.lack(attempt, funnel, shortage, true))
            .map(|lack| words::capitalised(&lack) + ".");
        let awaited = if cause == Cause::Nodes && named.is_empty() {
            &failed
        } else {
            &named
        };
        let awaited = awaited.iter().filter(|_| self.shown.nodes);
        let told = Explanation::new(
            sentences([Some(need(funnel, needs, shortage)), Some(supply), lack]),
            "",
        )
        .waiting_for(
            awaited.map(|node| Awaited::Node(self.scheduler.table.all[node].name.clone())),
        );

        let mut busy = NodeSet::default();
        let is_busy = |step: &&Step| matches!(step.obstacle, Obstacle::Busy(_));
        funnel
            .steps
            .iter()
            .filter(is_busy)
            .for_each(|step| busy |= &step.nodes);
        let others = funnel
            .steps
            .iter()
            .filter_map(|step| self.step(attempt, step, &(&step.nodes & &funnel.fitting), &busy));
        let others = Vec::from_iter(others.take(2 * MOST_NAMED));
        // Without this, it would seem that the job starts once the other obstacles have gone.
        let running = (&busy - &failed).len();
        let running = (running > 0 && !others.is_empty() && named.is_empty()).then(|| {
            Explanation::new(
                format!(
                    "Running jobs leave no room for it on {}.",
                    words::count(running, "such node")
                ),
                "",
            )
        });
        Some(
            running
                .into_iter()
                .chain(others)
                .fold(told, Explanation::and),
        )
    }

    /// For a job that would not fit even if all nodes were empty and worked.
    pub(super) fn too_few_nodes(
        &self,
        attempt: &Attempt,
        funnel: &Funnel,
        shortage: &Shortage,
    ) -> String {
        self.lack(attempt, funnel, shortage, false)
            .map(|lack| lack + " even with no other job")
            .unwrap_or_else(|| match shortage.within {
                Within::Named => "some of the nodes that it names could not run it".to_owned(),
                _ => format!(
                    "it needs {}, and partition {} has {} that could run it",
                    words::count(shortage.wanted.nodes, "node"),
                    self.partition(attempt.partition).name,
                    words::number(shortage.found.nodes)
                ),
            })
    }

    fn needs(&self, attempt: &Attempt) -> &Needs {
        &self.request.components[attempt.component].needs
    }

    /// `Partition gpu has 3 such nodes, and 1 is free; g07 is drained (XID 79).`
    fn supply(&self, attempt: &Attempt, funnel: &Funnel, failed: &NodeSet) -> String {
        let free = match funnel.left.len() {
            0 => "none is free".to_owned(),
            free if funnel.totals.is_some() => format!(
                "{} {} some room",
                words::number(free),
                if free == 1 { "has" } else { "have" }
            ),
            free => format!("{} {} free", words::number(free), words::is_or_are(free)),
        };
        let broken = match failed.len() {
            0 => String::new(),
            _ if self.shown.nodes => format!("; {}", self.condition(failed)),
            count => format!(
                "; {} {} out of service",
                words::number(count),
                words::is_or_are(count)
            ),
        };
        let (partition, fitting) = (
            &self.partition(attempt.partition).name,
            funnel.fitting.len(),
        );
        format!(
            "Partition {partition} has {}, and {free}{broken}.",
            words::count(fitting, "such node")
        )
    }

    /// What is missing, where that is more than a number of nodes.
    fn lack(
        &self,
        attempt: &Attempt,
        funnel: &Funnel,
        shortage: &Shortage,
        is_now: bool,
    ) -> Option<String> {
        let (
            needs,
            Shortage {
                within,
                wanted,
                found,
            },
        ) = (self.needs(attempt), *shortage);
        let total = funnel
            .totals
            .as_ref()
            .and_then(|(cpus_per_task, gres)| match gres {
                Some(gres) if found.gres < wanted.gres => {
                    Some((gres.clone(), wanted.gres, found.gres))
                }
                _ => (found.tasks < wanted.tasks).then(|| {
                    (
                        Resource::CPU,
                        wanted.tasks * (*cpus_per_task).max(1),
                        found.tasks * (*cpus_per_task).max(1),
                    )
                }),
            });
        let (resource, wanted, found) =
            total
                .clone()
                .unwrap_or((Resource::NODE, wanted.nodes, found.nodes));
        let missing = wanted.saturating_sub(found);
        let figures = format!(
            "room for {} of its {}, so {} {} missing",
            words::number(found),
            words::amount(&resource, wanted),
            words::amount(&resource, missing),
            words::is_or_are(missing)
        );
        Some(match within {
            Within::Partition if total.is_some() => {
                let is_capped = (1..funnel.left.len()).contains(&shortage.found.nodes);
                let nodes = if is_capped {
                    format!("the best {}", words::count(shortage.found.nodes, "node"))
                } else {
                    "its nodes".to_owned()
                };
                let spread =
                    (is_capped && is_now).then(|| self.free_in_all(&funnel.left, &resource));
                let spread = spread.map_or(String::new(), |free| {
                    format!(
                        "{} {} free in all, but ",
                        words::amount(&resource, free),
                        words::is_or_are(free)
                    )
                });
                format!("{spread}on {nodes} there is {figures}")
            }
            Within::Partition | Within::Named => return None,
            Within::Count(place) => {
                let feature = Constraint::parse(&needs.features)
                    .ok()?
                    .counted_feature(place)?;
                format!(
                    "it needs {} with {}, and among those there is room for {}",
                    words::count(wanted, "node"),
                    words::quoted(feature),
                    words::number(found)
                )
            }
            Within::Choice => format!(
                "all its nodes must have the same one of the features in brackets, and with the best there is {figures}"
            ),
            Within::Tree => format!(
                "its nodes must be connected by switches, and in the best tree of switches there is {figures}"
            ),
            Within::Switches(most) => format!(
                "it asks for at most {} (--switches), and there is then {figures}",
                switches(most)
            ),
            Within::Run => format!(
                "its nodes must be neighbours (--contiguous), and in the best run of them there is {figures}"
            ),
            Within::Blocks => format!(
                "its nodes must lie in as few blocks of the topology as their sizes allow, and there is then {figures}"
            ),
        })
    }

    fn free_in_all(&self, nodes: &NodeSet, resource: &Resource) -> u64 {
        let cluster = &self.scheduler.cluster;
        let free = |node: NodeId| match &cluster.loads[node] {
            load if *resource == Resource::CPU => load.idle_cpus,
            load => load.free_gres[cluster.inventory.kind_of(node).places(resource)]
                .iter()
                .sum(),
        };
        nodes.iter().map(free).sum()
    }

    /// What keeps some of its fitting `nodes` from it, other than failures and a plain lack of room.
    fn step(
        &self,
        attempt: &Attempt,
        step: &Step,
        nodes: &NodeSet,
        busy: &NodeSet,
    ) -> Option<Explanation> {
        let with_room = &step.removed - busy;
        let (hosts, are) = (self.hosts(nodes), words::is_or_are(nodes.len()));
        let elsewhere = |partition| match partition == attempt.partition {
            true => String::new(),
            false => format!(" of partition {}", self.partition(partition).name),
        };
        let (finding, awaited) = match step.obstacle {
            _ if nodes.is_empty() => return None,
            Obstacle::Rebooting => (format!("A reboot keeps new jobs off {hosts}."), None),
            Obstacle::Pausing if !with_room.is_empty() => (
                format!("For the moment, {hosts} {are} completing a job or powering down."),
                None,
            ),
            Obstacle::Busy(None) => (
                format!("Slurm keeps {hosts} for the jobs of one user or group."),
                None,
            ),
            Obstacle::LeafInUse if !with_room.is_empty() => (
                format!(
                    "It wants whole switches or blocks, and {} {} in one that another job uses.",
                    self.hosts(&with_room),
                    words::is_or_are(with_room.len())
                ),
                None,
            ),
            Obstacle::Reserved { reservation, .. } if !step.removed.is_empty() => {
                let known = self
                    .scheduler
                    .view
                    .reservations()
                    .filter(|_| self.shown.reservations);
                let Some(own) = known.zip(reservation).map(|(all, id)| &all[id]) else {
                    return Some(Explanation::new(
                        format!("A reservation holds {hosts}, now or before the job would end."),
                        "",
                    ));
                };
                let (name, end) = (&own.name, self.clock.at(own.end));
                let finding = match self.request.components[attempt.component]
                    .minutes
                    .filter(|&minutes| minutes < u32::MAX)
                {
                    _ if own.start <= self.clock.now => {
                        format!("Reservation {name} holds {hosts} until {end}.")
                    }
                    minutes => format!(
                        "{}, and reservation {name} takes its nodes at {}. That is {hosts}, until {end}.",
                        minutes.map_or("It gives no time limit".to_owned(), |minutes| format!(
                            "It may run for {}",
                            words::minutes(minutes.into())
                        )),
                        self.clock.at_and_relative(own.start)
                    ),
                };
                (finding, Some(Awaited::Reservation(name.clone())))
            }
            Obstacle::Planned {
                job,
                partition,
                start,
            } if !with_room.is_empty() => (
                format!(
                    "Backfill keeps {} for {}{}, which it plans to start at {}, before this job would end.",
                    self.hosts(&with_room),
                    self.job(job),
                    elsewhere(partition),
                    self.clock.at(start)
                ),
                self.job_id(job).map(Awaited::Job),
            ),
            Obstacle::Behind { job, partition } if !with_room.is_empty() => (
                format!(
                    "There is no backfill, so it cannot have {} while {}{} waits ahead of it.",
                    self.hosts(&with_room),
                    self.job(job),
                    elsewhere(partition)
                ),
                self.job_id(job).map(Awaited::Job),
            ),
            _ => return None,
        };
        Some(Explanation::new(finding, "").waiting_for(awaited))
    }

    /// `g07 is drained (XID 79)`
    fn condition(&self, set: &NodeSet) -> String {
        let nodes: Vec<&Node> = set
            .iter()
            .map(|node| &self.scheduler.table.all[node])
            .collect();
        let first = nodes[0];
        let status = match first.state.status() {
            status if nodes.iter().any(|node| node.state.status() != status) => "unavailable",
            "allocated" | "mixed" if !first.is_failed() => "busy",
            "maint" => "in maintenance",
            "idle" if first.state.not_responding => "not responding",
            "idle" => "not free for it",
            status => status,
        };
        let is_shared = nodes
            .iter()
            .all(|node| node.full_reason == first.full_reason);
        let reason = match first.full_reason.as_str() {
            reason if is_shared && !reason.is_empty() => format!(" ({})", words::quoted(reason)),
            _ => String::new(),
        };
        format!(
            "{} {} {status}{reason}",
            self.hosts(set),
            words::is_or_are(set.len())
        )
    }
}

fn switches(count: u64) -> String {
    format!("{count} leaf switch{}", if count == 1 { "" } else { "es" })
}

/// `It needs 2 nodes with 8 h100 GPUs each.`, or `It needs 64 CPUs in all, on nodes with at least 1 CPU each.`
fn need(funnel: &Funnel, needs: &Needs, shortage: &Shortage) -> String {
    let noun = if funnel.whole_node {
        "whole node"
    } else {
        "node"
    };
    let mut each = Vec::from_iter(&funnel.each);
    each.sort_by_key(|(resource, _)| !resource.is_gpu());
    let each = words::list(&Vec::from_iter(
        each.into_iter()
            .map(|(resource, &amount)| words::amount(resource, amount)),
    ));
    let mut need = match &funnel.totals {
        None => format!(
            "It needs {} with {each}{}",
            words::count(needs.nodes, noun),
            if needs.nodes > 1 { " each" } else { "" }
        ),
        Some((cpus_per_task, gres)) => {
            let gres = gres
                .iter()
                .map(|gres| words::amount(gres, needs.gres_per_job()));
            let has_tasks = needs.tasks > needs.nodes || shortage.wanted.gres == 0;
            let cpus = has_tasks
                .then(|| words::amount(&Resource::CPU, needs.tasks * (*cpus_per_task).max(1)));
            let nodes = match (needs.nodes, needs.max_nodes) {
                (least, most) if least == most => words::count(most, noun),
                (1, most) => format!("up to {}", words::count(most, noun)),
                (least, most) => format!("{least} to {}", words::count(most, noun)),
            };
            format!(
                "It needs {} in all, on {nodes} with at least {each} each",
                words::list(&Vec::from_iter(gres.chain(cpus)))
            )
        }
    };
    if !needs.features.is_empty() {
        need += &format!(", and the features {}", words::quoted(&needs.features));
    }
    need + "."
}
