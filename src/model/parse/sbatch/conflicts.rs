//! The combinations that sbatch refuses before it asks the controller.

use super::{Error, GresFlag, Options, Release};

pub fn check(options: &Options, release: Release) -> Result<(), Error> {
    let o = options;
    let flag = |flag| o.gres_flags.contains(&flag);
    let since = |year, month| release >= Release(year, month);

    let mem = ("--mem", o.mem.is_some());
    let mem_per_cpu = ("--mem-per-cpu", o.mem_per_cpu.is_some());
    let mem_per_gpu = ("--mem-per-gpu", o.mem_per_gpu.is_some());
    let per_gpu = ("--ntasks-per-gpu", o.ntasks_per_gpu.is_some());
    let crowded =
        (o.threads_per_core.zip(o.ntasks_per_core)).is_some_and(|(threads, tasks)| threads < tasks);
    let has_gpu_gres = o.gres.iter().any(|gres| gres.name.starts_with("gpu"));
    let uneven = (o.nodes.as_ref().zip(o.segment)).is_some_and(|(nodes, segment)| {
        let count = if nodes.sizes.is_empty() {
            nodes.min
        } else {
            nodes.max
        };
        count > segment && count % segment != 0
    });
    let pairs = [
        (mem, mem_per_cpu),
        (mem, mem_per_gpu),
        (mem_per_cpu, mem_per_gpu),
        (per_gpu, ("--gpus-per-task", !o.gpus_per_task.is_empty())),
        (
            per_gpu,
            ("--gpus-per-socket", !o.gpus_per_socket.is_empty()),
        ),
        (per_gpu, ("--ntasks-per-node", o.ntasks_per_node.is_some())),
        (per_gpu, ("--tres-per-task", o.has("tres-per-task"))),
        (
            ("--exclusive", o.exclusive.is_some()),
            ("--oversubscribe", o.oversubscribe),
        ),
        (
            ("--core-spec", o.has("core-spec")),
            ("--thread-spec", o.has("thread-spec")),
        ),
        (("--bb", o.has("bb")), ("--bbf", o.has("bbf"))),
        (("--quiet", o.has("quiet")), ("--verbose", o.has("verbose"))),
        (
            (
                "--gres-flags=disable-binding",
                flag(GresFlag::DisableBinding),
            ),
            ("enforce-binding", flag(GresFlag::EnforceBinding)),
        ),
        (
            (
                "--gres-flags=one-task-per-sharing",
                flag(GresFlag::OneTaskPerSharing),
            ),
            (
                "multiple-tasks-per-sharing",
                flag(GresFlag::MultipleTasksPerSharing),
            ),
        ),
        (
            ("--ntasks-per-core", since(23, 2)),
            ("a smaller --threads-per-core", crowded),
        ),
        (
            ("--cpus-per-task", o.cpus_per_task.is_some()),
            ("--cpus-per-gpu", o.cpus_per_gpu.is_some()),
        ),
        (
            ("--gres=gpu", since(26, 5) && has_gpu_gres),
            ("--gpus-per-node", !o.gpus_per_node.is_empty()),
        ),
        (
            ("--nodes", since(26, 5)),
            ("a --segment that does not divide it", uneven),
        ),
    ];
    match pairs.iter().find(|(one, other)| one.1 && other.1) {
        Some((one, other)) => Err(Error::Conflict(one.0, other.0)),
        None => Ok(()),
    }
}
