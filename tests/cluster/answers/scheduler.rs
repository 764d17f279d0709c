//! Making the scheduler act, and seeing what it did.

use std::fmt;
use std::time::{Duration, Instant};

use nix::unistd::User;
use slurm_lab::{Client, Cluster, ClusterBuilder, JobId, Release, eventually};

use crate::oracle::rows;

/// An ordinary user with no jobs, no limits and no reservation.
pub const ORDINARY_USER: &str = "daemon";
/// No test cluster has room for this many jobs.
const TOO_MANY: usize = 300;
/// Backfill runs every second, but only if something has changed.
const BACKFILL_IS_IDLE: Duration = Duration::from_secs(3);

/// A cluster whose controller logs what [`settle`] waits for.
pub fn cluster() -> ClusterBuilder {
    // Slurm 26.05 logs every start by backfill under the flag Hetjob.
    Cluster::builder().conf(
        "SlurmctldDebug=debug
         DebugFlags=NO_CONF_HASH,Backfill,Hetjob",
    )
}

/// For a test that needs more than backfill. Without slurmdbd, the main scheduler of Slurm 23.11 and
/// 24.05 passes over every job.
pub fn cluster_with_main_scheduler() -> ClusterBuilder {
    match (Release(23, 11)..Release(24, 11)).contains(&Release::installed()) {
        true => cluster().accounting(),
        false => cluster(),
    }
}

#[track_caller]
pub fn user(cluster: &Cluster, name: &str) -> Client {
    match User::from_name(name) {
        Ok(Some(user)) => cluster.as_user(user.uid.as_raw()),
        _ => panic!("the tests need a user named {name}"),
    }
}

/// Returns when the main scheduler and backfill have each gone through the whole queue without
/// starting or preempting anything. The log tells that without a forked tool for each look.
#[track_caller]
pub fn settle(cluster: &Cluster) {
    let start = cluster.slurmctld().log().len();
    let mut last_change = Instant::now();
    eventually("the scheduler to come to rest", || {
        let at_rest = is_at_rest(&cluster.slurmctld().log()[start..]);
        if !at_rest && last_change.elapsed() > BACKFILL_IS_IDLE {
            // An update that changes nothing still counts as a change.
            let partition = &rows(cluster, "sinfo", "-ah -o %R|%a")[0];
            let (name, state) = (&partition[0], &partition[1]);
            cluster.scontrol(format!("update PartitionName={name} State={state}"));
            last_change = Instant::now();
        }
        at_rest
    });
}

fn is_at_rest(log: &str) -> bool {
    let changes = [
        "Allocate JobId",
        "Started JobId",
        "preempted JobId",
        "breaking out",
    ];
    let last_change = changes.iter().filter_map(|sign| log.rfind(sign)).max();
    let quiet = &log[last_change.unwrap_or(0)..];
    let Some(begun) = quiet.find("_attempt_backfill: beginning") else {
        return false;
    };
    let ended = ["completed testing", "no jobs to backfill"];
    // The main scheduler logs no end, but it holds the job lock, which a look at the queue needs.
    quiet.contains("Running job scheduler for full queue")
        && ended.iter().any(|sign| quiet[begun..].contains(sign))
}

/// One line of `squeue -r`.
#[derive(Clone, Debug)]
pub struct Task {
    /// The id of its record, which the pending tasks of an array share.
    pub record: JobId,
    pub name: String,
    pub state: String,
    pub reason: String,
    pub nodes: String,
    /// Where and when backfill means to start it.
    plan: String,
}

impl Task {
    pub fn planned_nodes(&self) -> &str {
        self.plan.split('@').next().unwrap_or_default()
    }

    pub fn is_pending(&self) -> bool {
        self.state == "PENDING"
    }
}

impl fmt::Display for Task {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}({}) ", self.name, self.record)?;
        if self.is_pending() {
            write!(f, "waits: {} [{}]", self.reason, self.plan)
        } else {
            write!(f, "{} on {}", self.state.to_lowercase(), self.nodes)
        }
    }
}

/// The jobs that have not ended.
pub fn tasks(cluster: &Cluster) -> Vec<Task> {
    let rows = rows(cluster, "squeue", "-ahr -o %A|%j|%T|%r|%N|%Y@%S");
    let task = |row: Vec<String>| {
        let [record, name, state, reason, nodes, plan] = row.try_into().expect("six fields");
        Task {
            record: record.parse().expect("a job id"),
            name,
            state,
            reason,
            nodes,
            plan,
        }
    };
    rows.into_iter().map(task).collect()
}

/// The jobs, once the scheduler has come to rest and those that it preempted have gone.
#[track_caller]
pub fn settled_tasks(cluster: &Cluster) -> Vec<Task> {
    eventually("preempted jobs to end", || {
        settle(cluster);
        let tasks = tasks(cluster);
        let is_ending = |task: &Task| task.state == "COMPLETING";
        (!tasks.iter().any(is_ending)).then_some(tasks)
    })
}

/// How many tasks are in a state, once the scheduler has come to rest.
#[track_caller]
pub fn settled(cluster: &Cluster, state: &str) -> usize {
    let tasks = settled_tasks(cluster);
    tasks.iter().filter(|task| task.state == state).count()
}

/// Cancels jobs, and waits until their resources are free again.
#[track_caller]
pub fn cancel(cluster: &Cluster, jobs: &[JobId]) {
    if jobs.is_empty() {
        return;
    }
    let ids: Vec<_> = jobs.iter().map(JobId::to_string).collect();
    cluster.run("scancel", [vec!["--quiet".to_owned()], ids].concat());
    cluster.wait_for_ends();
}

/// For a job that asks for too much memory, Slurm 26.05 says "Granted" and lets it wait. Such a job
/// is cancelled.
#[track_caller]
pub fn if_started(cluster: &Cluster, job: JobId) -> Option<JobId> {
    let without_nodes = format!(" JobId={job} NodeList=(null) ");
    if cluster.slurmctld().log().contains(&without_nodes) {
        cancel(cluster, &[job]);
        return None;
    }
    Some(job)
}

/// Starts such jobs for the ordinary user, one after another, until the scheduler refuses one.
#[track_caller]
pub fn take(cluster: &Cluster, args: &str) -> Vec<JobId> {
    let ordinary = user(cluster, ORDINARY_USER);
    let start = || (ordinary.try_allocate(args).ok()).and_then(|job| if_started(cluster, job));
    let jobs = std::iter::from_fn(start);
    let jobs: Vec<_> = jobs.take(TOO_MANY).collect();
    assert!(jobs.len() < TOO_MANY, "there is no end to `{args}`");
    jobs
}

/// How many such jobs the ordinary user gets while none is waiting. They are cancelled again.
#[track_caller]
pub fn granted(cluster: &Cluster, args: &str) -> usize {
    let jobs = take(cluster, args);
    cancel(cluster, &jobs);
    jobs.len()
}

/// How many of so many batch jobs start for the ordinary user, who comes last in the queue. They are
/// cancelled again.
#[track_caller]
pub fn backfilled(cluster: &Cluster, jobs: usize, args: &str) -> usize {
    let array = user(cluster, ORDINARY_USER).sbatch(format!("-J ordinary --array=1-{jobs} {args}"));
    let started = running(&settled_tasks(cluster), "ordinary");
    cancel(cluster, &[array]);
    started
}

pub fn running(tasks: &[Task], name: &str) -> usize {
    let runs = |task: &&Task| task.name == name && task.state == "RUNNING";
    tasks.iter().filter(runs).count()
}

pub fn has_preempted(before: &[Task], after: &[Task]) -> bool {
    let is_gone = |old: &Task| after.iter().all(|task| task.record != old.record);
    before.iter().any(is_gone)
}

/// Gives the partition `main` these nodes, and returns how many tasks still wait after that.
#[track_caller]
pub fn waiting_with(cluster: &Cluster, nodes: &str) -> usize {
    cluster.scontrol(format!("update PartitionName=main Nodes={nodes}"));
    settled(cluster, "PENDING")
}

/// Returns a drained, idle node to service.
#[track_caller]
pub fn repair(cluster: &Cluster, node: &str) {
    cluster.scontrol(format!("update NodeName={node} State=RESUME"));
    cluster.register(node);
}

/// Makes a reservation that begins now, and waits until the flag of its node says so.
#[track_caller]
pub fn reserve_now(cluster: &Cluster, node: &str, args: &str) {
    cluster.scontrol(format!(
        "create Reservation=on_{node} StartTime=now Duration=600 Users=mail Nodes={node} {args}"
    ));
    eventually("the reservation to begin", || {
        cluster
            .scontrol(["show", "node", node])
            .contains("RESERVED")
    });
}

#[track_caller]
pub fn maintenance_in_ten_minutes(cluster: &Cluster, nodes: &str) {
    cluster.scontrol(format!(
        "create Reservation=work StartTime=now+10minutes Duration=120 Flags=MAINT Users=root Nodes={nodes}"
    ));
}
