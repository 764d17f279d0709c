//! One seed's cluster while it runs, with a record of all that was done to it.

use std::fs;

use slurm_lab::{Cluster, JobId, Page};

use super::jobs::Job;
use super::limits::Holder;
use super::nodes::{Kind, SPARES};
use super::partitions::Partition;
use super::rules::{Dice, Rule, only_if};
use super::site::Site;
use crate::answers::scheduler::{self, Task, settle, user};
use crate::expect::expect;
use crate::exporter;
use crate::oracle::rows;

/// What the checks read. Parsing the whole page would take a fifth of a seed's CPU time.
const FAMILIES: [&str; 8] = [
    "slurm_cluster_capacity",
    "slurm_exporter_parse_errors_total",
    "slurm_job_blocked_resource",
    "slurm_node_class_needed_nodes",
    "slurm_node_class_shortfall_nodes",
    "slurm_node_info",
    "slurm_partition_capacity",
    "slurm_partition_startable_jobs",
];

pub struct Trial<'a> {
    pub cluster: &'a Cluster,
    pub site: &'a Site,
    pub dice: Dice,
    pub disagreements: Vec<String>,
    /// The commands that changed the cluster, and comments on what they did.
    pub transcript: Vec<String>,
    registered: Vec<String>,
}

/// A job in the queue.
pub struct Queued {
    pub id: JobId,
    pub name: String,
    pub names_its_nodes: bool,
    pub has_several_partitions: bool,
}

impl<'a> Trial<'a> {
    pub fn new(cluster: &'a Cluster, site: &'a Site, dice: Dice) -> Self {
        Self {
            cluster,
            site,
            dice,
            disagreements: Vec::new(),
            transcript: Vec::new(),
            registered: Vec::new(),
        }
    }

    /// Makes the cluster the site, with its running jobs.
    pub fn set_up(&mut self) {
        let site = self.site;
        if let Some(limits) = &site.limits {
            let commands: Vec<_> = limits.iter().map(Holder::command).collect();
            self.run("sacctmgr", &commands);
        }
        self.cluster.restart_as(site.builder());
        self.register(|_| 0);
        self.scontrol(&site.reservations);
        let mut changes = site.faults.clone();
        for _ in 0..self.dice.rng.usize(1..=site.nodes().len() + 2) {
            let job = Job::to_run(site, &mut self.dice);
            let Some(id) = self.allocate(job.user, &job.args.join(" ")) else {
                continue;
            };
            self.dice.drawn.extend(job.dice.drawn);
            // A job that a later one preempted, or whose node went down, cannot be suspended.
            if self
                .dice
                .draws(Rule::JobSuspended, only_if(!site.preempts, 2))
            {
                changes.insert(0, format!("suspend {id}"));
            }
        }
        self.scontrol(&changes);
        if site.preempts || !site.faults.is_empty() || !site.reservations.is_empty() {
            // Jobs have to end, and nodes get the flags of their reservations a moment later.
            settle(self.cluster);
            self.cluster.wait_for_ends();
        }
    }

    /// Queues jobs that take at most as many nodes as there are spares of one kind.
    ///
    /// A queue for a newcomer to join has no job with `--nice`, which the newcomer would pass. Nor
    /// has it an array, since Slurm shows backfill's plan for only one of its tasks.
    pub fn queue(&mut self, is_for_newcomer: bool) -> Vec<Queued> {
        let (mut queue, mut room): (Vec<Queued>, _) = (Vec::new(), SPARES);
        let mut length = self.dice.rng.usize(1..=5);
        if is_for_newcomer {
            length += 3;
        } else if self.site.limits.iter().flatten().any(Holder::counts_nodes) {
            // Which unlike jobs share a node, and so pay for it once, depends on what is added.
            length = 1;
        }
        for index in 1..=length {
            if room < 2 {
                break;
            }
            let mut job = Job::to_queue(self.site, room, !is_for_newcomer, &mut self.dice);
            if job
                .dice
                .draws(Rule::JobDependency, only_if(!queue.is_empty(), 4))
            {
                job.add(format!("--dependency=afterok:{}", queue[0].id));
            }
            if job.dice.draws(Rule::JobNice, only_if(!is_for_newcomer, 10)) {
                job.add("--nice=100");
            }
            let name = format!("q{index}");
            let args = format!("-J {name} {}", job.args.join(" "));
            if let Some(id) = self.sbatch(job.user, &args) {
                room -= job.width;
                queue.push(Queued {
                    id,
                    name,
                    names_its_nodes: job.dice.has(Rule::JobNodelist),
                    has_several_partitions: job.dice.has(Rule::JobSeveralPartitions),
                });
                self.dice.drawn.extend(job.dice.drawn);
            }
        }
        queue
    }

    pub fn allocate(&mut self, name: &str, args: &str) -> Option<JobId> {
        let result = user(self.cluster, name).try_allocate(args);
        let job =
            self.record_submission(&format!("{name}$ salloc --no-shell -I {args}"), result)?;
        scheduler::if_started(self.cluster, job)
    }

    pub fn sbatch(&mut self, name: &str, args: &str) -> Option<JobId> {
        let result = user(self.cluster, name).try_sbatch(args);
        self.record_submission(&format!("{name}$ sbatch {args}"), result)
    }

    pub fn scontrol(&mut self, commands: &[String]) {
        self.run("scontrol", commands);
    }

    pub fn cancel(&mut self, jobs: &[JobId]) {
        if !jobs.is_empty() {
            self.transcript.push(format!("scancel {jobs:?}"));
            scheduler::cancel(self.cluster, jobs);
        }
    }

    /// Gives each kind's partitions so many of its spares, all at the same moment.
    pub fn grow(&mut self, spares: impl Fn(&Kind) -> usize + Copy) {
        self.register(spares);
        let site = self.site;
        let update = |partition| {
            let nodes = site.nodes_of(partition, spares).join(",");
            format!("update PartitionName={} Nodes={nodes}", partition.name)
        };
        let mut commands: Vec<_> = site.partitions.iter().map(update).collect();
        let added = |kind: &Kind| kind.nodes_with(spares(kind)).split_off(kind.count);
        let added: Vec<_> = site.kinds.iter().flat_map(added).collect();
        if commands.len() > 1 && !added.is_empty() {
            // Otherwise the first partition's jobs could take the nodes before the others have them.
            let gate = "Reservation=gate StartTime=now Duration=60 Users=root Flags=IGNORE_JOBS";
            commands.insert(0, format!("create {gate} Nodes={}", added.join(",")));
            commands.push("delete Reservation=gate".to_owned());
        }
        self.scontrol(&commands);
    }

    /// Among nodes of equal weight Slurm prefers short runs of free nodes in its table, whatever
    /// their size. No plan can foresee that, so it holds only where weights rank the kinds.
    pub fn rank_kinds_by_weight(&mut self) {
        let mut partitions = self.site.partitions.iter();
        if !self.dice.has(Rule::Weights) && partitions.any(|partition| partition.kinds.len() > 1) {
            self.dice.drawn.insert(Rule::WeightsOnlyForThePlan);
            let update =
                |kind: &Kind| format!("update NodeName={} Weight={}", kind.range(), kind.weight());
            self.scontrol(&self.site.kinds.iter().map(update).collect::<Vec<_>>());
        }
    }

    /// The `FORCE` partitions on whose nodes some CPU has two jobs already.
    pub fn oversubscribed_partitions(&self) -> Vec<&'a str> {
        let forces = |partition: &&Partition| partition.has("OverSubscribe=FORCE");
        let is_oversubscribed = |partition: &&Partition| {
            let nodes = self.site.nodes_of(partition, |_| 0).join(",");
            let sum = |tool, args: &str| -> u64 {
                let number = |row: &Vec<String>| row[0].split('/').next()?.parse::<u64>().ok();
                rows(self.cluster, tool, args)
                    .iter()
                    .filter_map(number)
                    .sum()
            };
            let name = &partition.name;
            sum("squeue", &format!("-ah -tR -w{nodes} -o %C"))
                > sum("sinfo", &format!("-h -p{name} -o %C"))
        };
        let partitions = self.site.partitions.iter().filter(forces);
        (partitions
            .filter(is_oversubscribed)
            .map(|p| p.name.as_str()))
        .collect()
    }

    /// The jobs, once the scheduler has come to rest.
    pub fn settled_tasks(&mut self) -> Vec<Task> {
        let tasks = scheduler::settled_tasks(self.cluster);
        let mut lines: Vec<_> = tasks.iter().map(Task::to_string).collect();
        lines.sort();
        // The waiting tasks of an array all read the same.
        let count = |same: &[String]| match same {
            [line] => line.clone(),
            _ => format!("{} x {}", same.len(), same[0]),
        };
        let lines: Vec<_> = lines.chunk_by(PartialEq::eq).map(count).collect();
        self.note(format!("squeue: {}", lines.join("; ")));
        tasks
    }

    pub fn page(&mut self) -> Page {
        let text = exporter(self.cluster).args("--once").run().success();
        let is_wanted = |line: &&str| {
            let line = line.trim_start_matches("# TYPE ");
            FAMILIES.iter().any(|family| line.starts_with(family))
        };
        let lines: Vec<_> = text.lines().filter(is_wanted).collect();
        let page = Page::new(&(lines.join("\n") + "\n"));
        expect(&page, "slurm_exporter_parse_errors_total 0");
        let causes = page.series("slurm_job_blocked_resource", &[("resource", "cpu")]);
        let causes =
            (causes.iter()).map(|row| format!("{} {}", row.label("job_id"), row.label("cause")));
        self.note(format!(
            "the page is read: {}",
            Vec::from_iter(causes).join(", ")
        ));
        page
    }

    pub fn note(&mut self, text: impl AsRef<str>) {
        self.transcript.push(format!("# {}", text.as_ref()));
    }

    pub fn disagree(&mut self, how: String) {
        self.note(format!("DISAGREEMENT: {how}"));
        self.disagreements.push(how);
    }

    /// slurm.conf and gres.conf, the transcript, and where the controller's log was kept.
    pub fn report(&self, seed: u64) -> String {
        let read = |name| fs::read_to_string(self.cluster.slurm_conf().with_file_name(name));
        let files = ["slurm.conf", "gres.conf"].map(|name| read(name).unwrap_or_default());
        let log = format!("{}/seed-{seed}.log", env!("CARGO_TARGET_TMPDIR"));
        fs::write(&log, self.cluster.slurmctld().log()).expect("the log can be kept");
        let (files, transcript) = (files.concat(), self.transcript.join("\n"));
        format!("{files}{transcript}\n# The controller's log is in {log}")
    }

    fn register(&mut self, spares: impl Fn(&Kind) -> usize) {
        let kinds = self.site.kinds.iter();
        for kind in kinds.filter(|kind| kind.needs_registration()) {
            for node in kind.nodes_with(spares(kind)) {
                if !self.registered.contains(&node) {
                    self.cluster.register(&node);
                    self.registered.push(node);
                }
            }
        }
    }

    fn run(&mut self, tool: &str, commands: &[String]) {
        if !commands.is_empty() {
            let lines = commands.iter().map(|line| format!("{tool} {line}"));
            self.transcript.extend(lines);
            self.cluster.run_lines(tool, &commands.join("\n"));
        }
    }

    fn record_submission(
        &mut self,
        command: &str,
        result: Result<JobId, slurm_lab::Finished>,
    ) -> Option<JobId> {
        let outcome = match &result {
            Ok(id) => format!("job {id}"),
            Err(refusal) => refusal.stderr.rsplit(": ").next().unwrap_or("").into(),
        };
        self.transcript
            .push(format!("{command}  # {}", outcome.trim()));
        result.ok()
    }
}
