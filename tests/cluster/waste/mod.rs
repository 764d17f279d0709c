//! What came of the allocations: GPUs held, time lost, efficiency, and silent trouble.

mod demo;
pub mod efficiency;
mod events;
mod gpus;
mod losses;
pub mod sacct;
mod slurmdbd;
mod trouble;

use std::env;
use std::process::{Child, Command, Stdio};
use std::time::SystemTime;

use slurm_lab::{Cluster, Finished, JobId, eventually};

/// One of `squeue`'s times, such as `StartTime`, in Unix seconds.
pub fn time(cluster: &Cluster, job: JobId, field: &str) -> f64 {
    let mut squeue = cluster.command("squeue");
    squeue.env("SLURM_TIME_FORMAT", "%s");
    squeue.args(["-h", "-t", "all", "-O", field, "-j", &job.to_string()]);
    let shown = Finished::run(&mut squeue).success();
    shown.trim().parse().unwrap()
}

/// Waits until a job has been running for two seconds, so that its times differ.
pub fn let_run(cluster: &Cluster, job: JobId) {
    cluster.wait_for_job(job, "RUNNING");
    eventually("time to pass", || {
        cluster.job_field(job, "%M").as_str() >= "0:02"
    });
}

/// Starts a requeued job without Slurm's delay of two minutes.
pub fn restart(cluster: &Cluster, job: JobId) {
    cluster.wait_for_job(job, "PENDING");
    // slurmd refuses a launch in the second in which it ended the last run.
    let requeued = time(cluster, job, "SubmitTime");
    eventually("time to pass", || {
        SystemTime::UNIX_EPOCH.elapsed().unwrap().as_secs_f64() > requeued + 1.0
    });
    cluster.scontrol(format!("update JobId={job} StartTime=now"));
    cluster.wait_for_job(job, "RUNNING");
}

/// The path of what `cc` makes of this C source.
fn compile(cluster: &Cluster, source: &str, flags: &str) -> String {
    let source = cluster.sandbox().write("compiled.c", source);
    let output = source.with_extension("").display().to_string();
    let mut args = format!("-o {output} {}", source.display());
    if let Ok(prefix) = env::var("SLURM_PREFIX") {
        args += &format!(" -I{prefix}/include -L{prefix}/lib -Wl,-rpath,{prefix}/lib");
    }
    cluster.run("cc", format!("{args} {flags}"));
    output
}

/// A slurmd that ends when this is dropped.
pub struct Booted(Child);

/// Replaces a node's slurmd with one that says that the node has just booted.
pub fn boot(cluster: &Cluster, node: &str) -> Booted {
    boot_as(cluster.command("slurmd"), cluster, node)
}

fn boot_as(mut slurmd: Command, cluster: &Cluster, node: &str) -> Booted {
    cluster.slurmd(node).kill();
    slurmd.args(["-D", "-b", "-N", node]);
    slurmd.stdout(Stdio::null()).stderr(Stdio::null());
    Booted(slurmd.spawn().expect("cannot start slurmd"))
}

impl Drop for Booted {
    fn drop(&mut self) {
        let _ = self.0.kill();
        let _ = self.0.wait();
    }
}
