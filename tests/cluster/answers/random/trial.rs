//! One seed's cluster while it runs, with a record of all that was done to it.

use std::fs;

use slurm_lab::{Cluster, JobId, Page, eventually};

use super::jobs::Job;
use super::limits::Holder;
use super::nodes::{Kind, SPARES};
use super::rules::{Dice, Rule, only_if};
use super::site::Site;
use super::tally::{Answer, Mark, Tally};
use super::verdicts::{self, Verdict};
use crate::answers::scheduler::{self, Task, settle, user};
use crate::expect::expect;
use crate::exporter;
use crate::pages::api;

/// The name of the jobs that run before any wait.
pub const RESIDENT_JOBS: &str = "resident";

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
    pub tally: Tally,
    /// A line for each answer that was wrong or unsure.
    pub findings: Vec<String>,
    /// The commands that changed the cluster, and comments on what they did.
    transcript: Vec<String>,
    registered: Vec<String>,
}

/// A job in the queue.
#[derive(Clone)]
pub struct Queued {
    pub id: JobId,
    pub name: String,
    pub names_its_nodes: bool,
    pub is_in_reservation: bool,
    pub wants_switches: bool,
    pub is_heterogeneous: bool,
    pub is_for_one_node: bool,
}

/// The jobs while the scheduler was at rest, and what the exporter said of them.
pub struct Reading {
    pub tasks: Vec<Task>,
    pub page: Page,
    pub verdicts: Vec<Verdict>,
}

impl<'a> Trial<'a> {
    pub fn new(cluster: &'a Cluster, site: &'a Site, dice: Dice) -> Self {
        Self {
            cluster,
            site,
            dice,
            tally: Tally::default(),
            findings: Vec::new(),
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
        let mut changes = Vec::new();
        for _ in 0..self.dice.rng.usize(1..=6) {
            let job = Job::to_run(site, &mut self.dice);
            let args = format!("-J{RESIDENT_JOBS} {}", job.args.join(" "));
            let Some(id) = self.allocate(job.user, &args) else {
                continue;
            };
            self.dice.drawn.extend(job.dice.drawn);
            if self.dice.draws(Rule::JobSuspended, 2) {
                changes.push(format!("suspend {id}"));
            }
        }
        for kind in site.kinds.iter().chain(&site.kinds[..2]) {
            let Some(job) = Job::to_fill(site, kind, &mut self.dice) else {
                continue;
            };
            let args = format!("-J{RESIDENT_JOBS} --no-requeue {}", job.args.join(" "));
            if self.sbatch(job.user, &args).is_some() {
                self.dice.drawn.extend(job.dice.drawn);
            }
        }
        settle(self.cluster);
        self.try_run("scancel", "--state=PENDING");
        for command in changes {
            // The job may have been preempted since.
            self.try_run("scontrol", &command);
        }
        let fail = |(node, state): &_| format!("update NodeName={node} State={state} Reason=fan");
        self.scontrol(&Vec::from_iter(site.faults.iter().map(fail)));
    }

    /// Queues up to so many jobs, which take about as many nodes as there are spares of one kind.
    pub fn queue(&mut self, length: usize) -> Vec<Queued> {
        let (mut queue, mut room): (Vec<Queued>, _) = (Vec::new(), SPARES.max(2 * length));
        while queue.len() < length && room > 1 {
            let mut job = Job::to_queue(self.site, room, &mut self.dice);
            let may_depend = !queue.is_empty() && !job.dice.has(Rule::JobHeterogeneous);
            if job.dice.draws(Rule::JobDependency, only_if(may_depend, 4)) {
                job.add(format!("--dependency=afterok:{}", queue[0].id));
            }
            let name = format!("q{}", queue.len() + 1);
            let args = job.args.join(" ").replace(" : ", &format!(" : -J{name} "));
            let Some(id) = self.sbatch(job.user, &format!("-J{name} {args}")) else {
                room -= 1;
                continue;
            };
            room = room.saturating_sub(job.width);
            let is_wide = |arg: &String| {
                ["-N", "-n", "--gpus"]
                    .iter()
                    .any(|flag| arg.starts_with(flag))
            };
            queue.push(Queued {
                id,
                name,
                names_its_nodes: job.dice.has(Rule::JobNodelist),
                is_in_reservation: job.dice.has(Rule::JobInReservation),
                wants_switches: job.dice.has(Rule::JobSwitches),
                is_heterogeneous: job.dice.has(Rule::JobHeterogeneous),
                is_for_one_node: !job.dice.has(Rule::JobHeterogeneous)
                    && !job.args.iter().any(is_wide),
            });
            self.dice.drawn.extend(job.dice.drawn);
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

    /// Runs `sacctmgr` commands, of which the controller learns a moment later.
    pub fn change_limits(&mut self, commands: &[String]) {
        if commands.is_empty() {
            return;
        }
        // It does not show every limit, but it learns of the changes in their order.
        let number = fastrand::u32(1000..1_000_000_000);
        let marker = format!("modify qos marker set GrpJobs={number}");
        self.run("sacctmgr", &[commands, &[marker]].concat());
        eventually("the controller to learn of it", || {
            let limits = self.cluster.scontrol("show assoc_mgr flags=qos qos=marker");
            limits.contains(&format!("GrpJobs={number}("))
        });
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

    /// The jobs, once the scheduler has come to rest.
    pub fn settled_tasks(&mut self) -> Vec<Task> {
        if self.dice.has(Rule::JobHeterogeneous) {
            // Backfill starts such a job by what its pass before has found.
            settle(self.cluster);
        }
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

    /// Lets the scheduler come to rest, reads the answers, and checks that each job has an obstacle.
    pub fn read(&mut self, queue: &[Queued]) -> Reading {
        let tasks = self.settled_tasks();
        let exporter = exporter(self.cluster).args("--refresh-interval=1m").start();
        let text = eventually("the first refresh", || {
            Some(exporter.get("/metrics").body).filter(|text| text.contains("\nslurm_up 1\n"))
        });
        let waits =
            |job: &&Queued| (tasks.iter()).any(|task| task.name == job.name && task.is_pending());
        let verdict =
            |job: &Queued| Verdict::new(job, &api(&exporter, &format!("jobs/{}", job.id)).1);
        let verdicts = Vec::from_iter(queue.iter().filter(waits).map(verdict));
        drop(exporter);
        (verdicts.iter()).for_each(|verdict| self.note(verdict.to_text()));
        let reading = Reading {
            page: self.parse(&text),
            tasks,
            verdicts,
        };
        verdicts::check_obstacles(self, &reading);
        reading
    }

    fn parse(&mut self, text: &str) -> Page {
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

    /// `truth` says how a wrong answer was wrong.
    pub fn judge(&mut self, answer: Answer, is_right: bool, truth: String) {
        self.mark(
            answer,
            if is_right { Mark::Right } else { Mark::Wrong },
            &truth,
        );
    }

    pub fn mark(&mut self, answer: Answer, mark: Mark, detail: &str) {
        self.tally.count(answer, mark);
        if matches!(mark, Mark::Wrong | Mark::Unsure) {
            let finding = format!("{mark:?}: {answer}: {detail}");
            self.note(&finding);
            self.findings.push(finding);
        }
    }

    /// Keeps the configuration with the transcript, and the controller's log.
    pub fn keep_record(&self, seed: u64) {
        let read = |name| fs::read_to_string(self.cluster.slurm_conf().with_file_name(name));
        let topology = self.site.topology.as_ref().map(|_| "topology.conf");
        let files = ["slurm.conf", "gres.conf"].into_iter().chain(topology);
        let files = String::from_iter(files.map(|name| read(name).unwrap_or_default()));
        let path = format!("{}/seed-{seed}", env!("CARGO_TARGET_TMPDIR"));
        fs::write(format!("{path}.txt"), files + &self.transcript.join("\n"))
            .and_then(|()| fs::write(format!("{path}.log"), self.cluster.slurmctld().log()))
            .expect("the record can be kept");
    }

    pub fn try_run(&mut self, tool: &str, args: &str) {
        let errors = self.cluster.try_run(tool, args).stderr;
        (self.transcript).push(format!("{tool} {args}  # {}", errors.trim()));
    }

    fn register(&mut self, spares: impl Fn(&Kind) -> usize) {
        let kinds = self.site.kinds.iter();
        for kind in kinds.filter(|kind| kind.needs_registration) {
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
