//! One partition: what can start, what waits and what to add.

use serde::Serialize;

use super::capacity::{self, Bars, CapacityAnswer};
use super::failures::{self, FailedNode};
use super::holdings::{Holder, Occupancy};
use super::job_list::{JobList, StateRow};
use super::present;
use super::reservations::{self, ReservationRow, overlap};
use super::waiting::Waiting;
use crate::analysis::answers::capacity::Capacities;
use crate::analysis::answers::causes::Causes;
use crate::analysis::answers::demand::Demand;
use crate::analysis::answers::plan::Plan;
use crate::analysis::answers::startable::Startable;
use crate::analysis::ids::PartitionId;
use crate::model::job::reason::Cause;
use crate::model::partition::{Access, Partition};
use crate::model::privacy::PrivateData;
use crate::model::resource::Resource;
use crate::web::explain::{first_in_line, host_ranges, words};
use crate::web::filter::Filter;
use crate::web::link::Link;
use crate::web::scene::{Refusal, Scene};

const FIRST_IN_LINE: usize = 10;

#[derive(Debug, Serialize)]
pub struct PartitionAnswer {
    pub name: String,
    pub state: &'static str,
    pub default: bool,
    max_time: Option<u64>,
    pub qos: Option<String>,
    pub nodes: Option<Link>,
    pub failed_nodes: Option<Vec<FailedNode>>,
    pub capacity: Option<CapacityAnswer>,
    pub startable: Option<Vec<StartableRow>>,
    pub waiting: Option<Waiting>,
    pub first_in_line: Option<JobList>,
    pub needed_nodes: Option<Vec<NeededNodes>>,
    pub access: AccessAnswer,
    pub users: Option<Vec<Holder>>,
    pub reservations: Option<Vec<ReservationRow>>,
    as_of: i64,
    #[serde(skip)]
    pub page: PartitionExtras,
    #[serde(skip)]
    pub max_time_text: String,
}

#[derive(Debug)]
pub struct PartitionExtras {
    /// Selects its nodes.
    pub members: Filter,
    pub node_count: Option<usize>,
    /// The jobs that were submitted to it, by state.
    pub states: Vec<StateRow>,
    pub guests_cpus: u64,
    pub cpus: Option<u64>,
    /// The other partitions of its nodes in which jobs wait for nodes, each with those jobs.
    pub demand_elsewhere: Vec<(Link, Link)>,
}

/// An empty list sets no rule.
#[derive(Debug, Serialize)]
pub struct AccessAnswer {
    pub accounts: Option<Vec<String>>,
    pub groups: Vec<String>,
    pub qos: Vec<String>,
    pub denied_accounts: Option<Vec<String>>,
    pub denied_qos: Vec<String>,
    pub root_only: bool,
    pub needs_reservation: bool,
}

#[derive(Debug, Serialize)]
pub struct StartableRow {
    resource: String,
    model: String,
    size: u64,
    pub jobs: u64,
    /// What `size` counts.
    #[serde(skip)]
    pub unit: String,
    #[serde(skip)]
    pub size_text: String,
}

#[derive(Debug, Serialize)]
pub struct NeededNodes {
    pub node_class: String,
    pub like: Link,
    pub nodes: u64,
}

pub fn answer(scene: &Scene<'_>, name: &str) -> Result<PartitionAnswer, Refusal> {
    let partitions = scene.partitions()?;
    let index = (partitions
        .iter()
        .position(|partition| partition.name == name))
    .ok_or_else(|| {
        Refusal::NotFound(format!("Slurm has no partition “{}”.", words::quoted(name)))
    })?;
    let partition = &partitions[index];
    let members = || Some(scene.nodes().ok()?.within(&partition.nodes));
    let list = members().map(|members| host_ranges(members.map(|node| node.name.as_str())));
    let occupancy = scene
        .view
        .jobs()
        .map(|jobs| Occupancy::new(jobs, partition));
    let own_jobs = JobList::new(scene, &Filter::JOBS.with("partition", name));
    let page = PartitionExtras {
        members: Filter::NODES.with("partition", name),
        node_count: members().map(Iterator::count),
        states: own_jobs.map(|list| list.states).unwrap_or_default(),
        guests_cpus: occupancy.as_ref().map_or(0, Occupancy::guests_cpus),
        cpus: (scene.view.nodes())
            .map(|nodes| nodes.capacity(nodes.within(&partition.nodes))[&Resource::CPU]),
        demand_elsewhere: demand_elsewhere(scene, partitions, partition),
    };
    Ok(PartitionAnswer {
        name: partition.name.clone(),
        state: partition.state,
        default: partition.default,
        max_time: partition.max_time.map(|minutes| u64::from(minutes) * 60),
        qos: present(&partition.qos),
        nodes: list.map(|list| page.members.link(list)),
        failed_nodes: members().map(|members| failures::among(scene, members)),
        capacity: capacity(scene, index),
        startable: startable(scene, index),
        waiting: waiting(scene, name),
        first_in_line: scene.unless_private(|| line(scene, name)),
        needed_nodes: scene.unless_private(|| needed_nodes(scene, index)),
        access: access(scene, &partition.access),
        users: (occupancy.filter(|_| scene.shows("job"))).map(|all| all.holders(scene)),
        reservations: reservations::list(scene, |other| overlap(&other.nodes, &partition.nodes)),
        page,
        as_of: scene.clock.now,
        max_time_text: (partition.max_time).map_or("None".to_owned(), |minutes| {
            words::count(minutes.into(), "minute")
        }),
    })
}

impl PartitionAnswer {
    /// One run of sizes for each resource and model.
    pub fn startable_by_unit(&self) -> impl Iterator<Item = &[StartableRow]> {
        let rows = self.startable.as_deref().unwrap_or_default();
        rows.chunk_by(|a, b| a.unit == b.unit)
    }

    /// The jobs that wait only for nodes which are out of service.
    pub fn awaiting_repair(&self) -> Option<&Link> {
        Some(&self.waiting.as_ref()?.of_cause(Cause::Nodes)?.link)
    }

    /// The plan leaves out a job that can never start, although more nodes might change that.
    pub fn plan_covers_all(&self) -> bool {
        let has = |cause| {
            (self.waiting.as_ref()).is_some_and(|waiting| waiting.of_cause(cause).is_some())
        };
        ![Cause::Invalid, Cause::Partition, Cause::Other]
            .into_iter()
            .any(has)
    }
}

impl AccessAnswer {
    /// A title and the names, for each list that is set.
    pub fn lists(&self) -> Vec<(&'static str, String)> {
        let lists = [
            (
                "Only accounts",
                self.accounts.as_deref().unwrap_or_default(),
            ),
            ("Only groups", &self.groups),
            ("Only QOS", &self.qos),
            (
                "Not accounts",
                self.denied_accounts.as_deref().unwrap_or_default(),
            ),
            ("Not QOS", &self.denied_qos),
        ];
        let set = lists.into_iter().filter(|(_, names)| !names.is_empty());
        set.map(|(title, names)| (title, names.join(", ")))
            .collect()
    }

    pub fn is_open(&self) -> bool {
        self.accounts.is_some()
            && self.lists().is_empty()
            && !self.root_only
            && !self.needs_reservation
    }
}

fn access(scene: &Scene<'_>, access: &Access) -> AccessAnswer {
    let accounts =
        |names: &Vec<String>| (!scene.hides(PrivateData::ACCOUNTS)).then(|| names.clone());
    AccessAnswer {
        accounts: accounts(&access.allow_accounts),
        groups: access.allow_groups.clone(),
        qos: access.allow_qos.clone(),
        denied_accounts: accounts(&access.deny_accounts),
        denied_qos: access.deny_qos.clone(),
        root_only: access.root_only,
        needs_reservation: access.needs_reservation,
    }
}

fn demand_elsewhere(scene: &Scene<'_>, all: &[Partition], own: &Partition) -> Vec<(Link, Link)> {
    let demand = |other: &Partition| {
        let waiting = waiting(scene, &other.name)?;
        let causes = [Cause::Capacity, Cause::Nodes];
        let tasks: u64 = (causes.iter().filter_map(|&cause| waiting.of_cause(cause)))
            .map(|row| row.tasks)
            .sum();
        let filter = (Filter::JOBS.with("partition", &other.name))
            .with("cause", &causes.map(Cause::label).join(","));
        let jobs = filter
            .link(words::count(tasks, "job"))
            .when(scene.lists_all_jobs());
        (tasks > 0).then(|| (Link::partition(&other.name), jobs))
    };
    let others = all
        .iter()
        .filter(|other| other.name != own.name && overlap(&other.nodes, &own.nodes));
    others.filter_map(demand).collect()
}

fn capacity(scene: &Scene<'_>, index: usize) -> Option<CapacityAnswer> {
    let all = scene
        .shows("capacity")
        .then(|| scene.view.derived::<Capacities>())??;
    let has_models = capacity::has_models(&all.cluster);
    Some(CapacityAnswer::new(
        all.partitions.get(index)?,
        Bars::AllButNodes,
        has_models,
    ))
}

fn startable(scene: &Scene<'_>, index: usize) -> Option<Vec<StartableRow>> {
    let all = scene
        .shows("startable")
        .then(|| scene.view.derived::<Startable>())??;
    let mut rows: Vec<_> = all.partitions.get(index)?.iter().collect();
    if rows.is_empty() {
        return None;
    }
    rows.sort_by_key(|row| (&row.resource, row.size));
    let unit = |resource: &Resource| match resource {
        _ if *resource == Resource::NODE => "Whole nodes".to_owned(),
        gpu if gpu.is_gpu() && gpu.model.is_empty() => "GPUs of any model".to_owned(),
        _ => words::noun(resource) + "s",
    };
    let rows = rows.into_iter().map(|row| StartableRow {
        resource: row.resource.name.to_string(),
        model: row.resource.model.to_string(),
        size: row.size,
        jobs: row.jobs,
        unit: unit(&row.resource),
        size_text: words::amount(
            &Resource {
                model: "".into(),
                ..row.resource.clone()
            },
            row.size,
        ),
    });
    Some(rows.collect())
}

fn waiting(scene: &Scene<'_>, name: &str) -> Option<Waiting> {
    let demand = scene
        .shows("blocked")
        .then(|| scene.view.derived::<Demand>())??;
    let jobs = scene.view.jobs()?;
    let known = jobs.partitions.iter().position(|known| known == name);
    let (nothing, filter) = (Default::default(), Filter::JOBS.with("partition", name));
    let blocked = known.map_or(&nothing, |index| &demand.partitions[index]);
    Some(Waiting::new(scene, blocked, jobs, &filter))
}

fn line(scene: &Scene<'_>, name: &str) -> Option<JobList> {
    let (jobs, causes) = (scene.jobs().ok()?, scene.view.derived::<Causes>()?);
    let known = jobs.partitions.iter().position(|known| known == name);
    let places = known.map_or_else(Vec::new, |index| {
        first_in_line(jobs, &causes, index, FIRST_IN_LINE)
    });
    JobList::of_places(scene, jobs, places)
}

fn needed_nodes(scene: &Scene<'_>, index: usize) -> Option<Vec<NeededNodes>> {
    let plan = scene
        .shows("blocked")
        .then(|| scene.view.derived::<Plan>())??;
    let nodes = scene.view.nodes()?;
    let additions = (plan.additions.iter())
        .filter(|addition| {
            addition.nodes > 0 && addition.partitions.contains(&PartitionId::new(index))
        })
        .map(|addition| NeededNodes {
            node_class: nodes.classes[addition.class].clone(),
            like: Link::node(&nodes.all[addition.like].name).when(scene.shows("node")),
            nodes: addition.nodes,
        });
    Some(additions.collect())
}
