//! The options that start a job, in words and as commands.

use serde::Serialize;

use super::words::{self, shell_word};
use crate::analysis::answers::options::{Alternative, Change, Figure, GresList};
use crate::model::job::shape::Needs;
use crate::model::parse::sbatch::{Gres, Options, Submission};
use crate::model::resource::Resource;

#[derive(Debug, Serialize)]
pub struct Advice {
    pub text: String,
    /// `owner` or `administrator`.
    pub by: &'static str,
    pub commands: Vec<String>,
    pub args: Option<String>,
}

impl Advice {
    /// `job` is the id of the waiting job that `before` stands for.
    pub fn of(alternative: &Alternative, before: &Submission, job: Option<&str>) -> Self {
        let at = alternative.component;
        let (old, new) = (
            &before.components[at],
            &alternative.submission.components[at],
        );
        let needs = &alternative.request.components[at].needs;
        let mut text = match &alternative.change {
            Change::Figure(figure) => ask_for(*figure, old, new, needs),
            Change::Partition => format!("Use partition {}.", new.partitions.join(",")),
            Change::Qos => format!("Use QOS {}.", new.qos.as_deref().unwrap_or_default()),
            Change::NotExclusive => "Leave out --exclusive.".to_owned(),
            Change::NoConstraint => "Leave out --constraint.".to_owned(),
            Change::NoNodeList => "Leave out --nodelist.".to_owned(),
        };
        if before.components.len() > 1 && alternative.change != Change::Figure(Figure::Minutes) {
            text = format!("In component {at}: {text}");
        }
        let command = job.filter(|_| alternative.is_in_place).map(|id| {
            let settings = settings(&alternative.change, new, needs).into_iter();
            let settings = Vec::from_iter(settings.map(|setting| shell_word(&setting)));
            format!("scontrol update JobId={id} {}", settings.join(" "))
        });
        if job.is_some() && command.is_none() {
            text += " That takes cancelling it and submitting it anew.";
        }
        Self {
            text,
            by: "owner",
            commands: Vec::from_iter(command),
            args: Some(alternative.submission.to_args()),
        }
    }
}

/// `Ask for 2 GPUs, not 4.`
fn ask_for(figure: Figure, old: &Options, new: &Options, needs: &Needs) -> String {
    let on_each_node = if needs.max_nodes > 1 {
        " on each node"
    } else {
        ""
    };
    let each = match figure {
        Figure::Gres(GresList::Gres | GresList::GpusPerNode, _) => on_each_node,
        Figure::Memory | Figure::TasksPerNode => on_each_node,
        Figure::Gres(GresList::GpusPerTask, _) | Figure::CpusPerTask if needs.tasks > 1 => {
            " for each task"
        }
        Figure::MemoryPerCpu => " for each CPU",
        Figure::MemoryPerGpu | Figure::CpusPerGpu => " for each GPU",
        _ => "",
    };
    let value = figure.of(new).unwrap_or(0);
    let amount = match figure {
        Figure::Gres(list, at) => {
            let Gres { name, model, .. } = &list.of(new)[at];
            words::amount(&Resource::gres(name, model), value)
        }
        Figure::Memory | Figure::MemoryPerCpu | Figure::MemoryPerGpu => {
            format!("{} of memory", exact_memory(value))
        }
        Figure::CpusPerTask | Figure::CpusPerGpu => words::count(value, "CPU"),
        Figure::Tasks | Figure::TasksPerNode => words::count(value, "task"),
        Figure::Licenses => words::count(value, "licence"),
        Figure::Nodes => words::count(value, "node"),
        Figure::Minutes => format!("a time limit of {}", words::minutes(value)),
    };
    let before = figure.of(old).map(|old| match figure {
        Figure::Minutes => words::minutes(old),
        _ if figure.is_memory() => exact_memory(old),
        _ => words::number(old),
    });
    match before {
        Some(before) => format!("Ask for {amount}{each}, not {before}."),
        None => format!("Ask for {amount}{each}."),
    }
}

/// Somebody will type it, so it is not rounded.
fn exact_memory(mib: u64) -> String {
    match mib % 1024 {
        0 => format!("{} GiB", words::number(mib / 1024)),
        _ => format!("{} MiB", words::number(mib)),
    }
}

/// `scontrol update` works out no count from another, so it is given each one that follows.
fn settings(change: &Change, new: &Options, needs: &Needs) -> Vec<String> {
    let cpus = format!(
        "NumCPUs={}",
        (needs.tasks * needs.cpus_per_task).max(needs.nodes)
    );
    let tasks = format!("NumTasks={}", needs.tasks);
    let nodes = new.node_range().and_then(|(_, most)| most);
    let nodes = nodes.map(|most| format!("NumNodes={}-{most}", needs.nodes));
    let nodes = nodes.or((needs.tasks_per_node > 0).then(|| format!("NumNodes={}", needs.nodes)));
    let value = |figure: &Figure| figure.of(new).unwrap_or(0);
    vec![match change {
        Change::Partition => format!("Partition={}", new.partitions.join(",")),
        Change::Qos => format!("QOS={}", new.qos.as_deref().unwrap_or_default()),
        Change::Figure(Figure::Licenses) => {
            format!("Licenses={}", new.licenses.as_deref().unwrap_or_default())
        }
        Change::NoConstraint => "Features=".to_owned(),
        Change::Figure(own @ Figure::Minutes) => format!("TimeLimit={}", value(own)),
        Change::Figure(own @ Figure::Memory) => format!("MinMemoryNode={}", value(own)),
        Change::Figure(own @ Figure::MemoryPerCpu) => format!("MinMemoryCPU={}", value(own)),
        Change::Figure(Figure::Gres(..)) => {
            let all = Vec::from_iter(new.gres.iter().map(Gres::to_string));
            format!("Gres={}", all.join(","))
        }
        Change::Figure(Figure::CpusPerTask) => {
            return vec![
                format!("CPUsPerTask={}", needs.cpus_per_task),
                format!("MinCPUsNode={}", needs.cpus_per_node),
                cpus,
            ];
        }
        _ => return [tasks, cpus].into_iter().chain(nodes).collect(),
    }]
}
