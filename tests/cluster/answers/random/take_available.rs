//! The ordinary user takes what is `available` with the least demanding jobs, and gets exactly that.
//!
//! The jobs are short, and ask for one CPU and 1 MiB beside the resource. Larger pieces come first,
//! since each job uses up a little of something else.

use std::collections::{BTreeMap, BTreeSet};

use slurm_lab::JobId;

use super::limits::Holder;
use super::ordinary::Ordinary;
use super::partitions::Partition;
use super::tally::Answer;
use super::trial::{Reading, Trial};
use crate::answers::scheduler::ORDINARY_USER;
use crate::expect::MIB;

/// Each node costs a `salloc` for each size of piece, so more nodes than this are not taken.
const MOST_NODES: usize = 12;

/// What no job holds, by node.
type Free = BTreeMap<String, u64>;

/// Returns a reading that still holds afterwards.
pub fn check(trial: &mut Trial) -> Reading {
    let site = trial.site;
    let mut partitions: Vec<_> = site.partitions.iter().collect();
    // The pieces are jobs of one node.
    partitions
        .retain(|each| site.nodes_of(each, |_| 0).len() <= MOST_NODES && !each.has("MinNodes"));
    // Turning preemption off for the time being would turn sharing off too.
    if partitions.is_empty()
        || (site.preempts && site.partitions.iter().any(Partition::shares_cpus))
    {
        return trial.read(&[]);
    }
    let resource = random_resource(trial);
    set_limits_aside(trial, resource, true);
    let reading = trial.read(&[]);
    let (name, model) = resource.split_once(':').unwrap_or((resource, ""));
    let mut labels = vec![("resource", name), ("state", "available")];
    labels.extend((name == "gpu").then_some(("model", model)));
    // The largest piece is not the best one where partitions allow unlike memory for each CPU.
    let maximums = site.partitions.iter().filter(|p| p.has("MaxMemPer"));
    let is_small = site.nodes().len() <= MOST_NODES && partitions.len() == site.partitions.len();
    let family = if is_small && trial.dice.chance(50) && !(name == "memory" && maximums.count() > 1)
    {
        "slurm_cluster_capacity"
    } else {
        partitions = vec![trial.dice.pick(&partitions)];
        labels.push(("partition", &partitions[0].name));
        "slurm_partition_capacity"
    };
    let unit = if name == "memory" { MIB } else { 1.0 };
    let promised = (reading.page.sum(family, &labels) / unit) as u64;
    trial.note(format!("{family}{labels:?} is {promised}"));

    set_preemption(trial, "OFF");
    let before = free(trial, resource);
    let jobs = take(trial, resource, before.clone(), &partitions, promised);
    let taken = match resource {
        // For these, some releases show the GPUs in use and not the units.
        "shard" | "mps" => jobs.values().sum(),
        _ => before.values().sum::<u64>() - free(trial, resource).values().sum::<u64>(),
    };
    trial.cancel(&jobs.into_keys().collect::<Vec<_>>());
    set_preemption(trial, "CANCEL");
    let has_limits = set_limits_aside(trial, resource, false);

    let truth = format!("{resource}: the page says {promised}, and {taken} were granted");
    trial.judge(Answer::Available, taken == promised, truth);
    // When one job on a shared GPU ends, Slurm 22.05 frees the GPU although another still uses it.
    if has_limits || matches!(resource, "mps" | "shard") {
        trial.read(&[])
    } else {
        reading
    }
}

fn random_resource(trial: &mut Trial) -> &'static str {
    let mut resources = vec!["cpu", "cpu", "node"];
    resources.extend(trial.site.memory_is_consumed.then_some("memory"));
    for kind in &trial.site.kinds {
        resources.extend(kind.gres.iter().flat_map(|(name, _)| [*name; 2]));
    }
    trial.dice.pick(&resources)
}

/// What is available is to be had without preempting.
fn set_preemption(trial: &mut Trial, mode: &str) {
    if trial.site.preempts {
        let update = |p: &Partition| format!("update PartitionName={} PreemptMode={mode}", p.name);
        let commands: Vec<_> = trial.site.partitions.iter().map(update).collect();
        trial.scontrol(&commands);
    }
}

/// By its definition, `available` heeds no limit but a `GrpTRES` of the partition's QOS on the
/// resource itself. This lifts the others that bind the ordinary user, or sets them again, and
/// returns whether there are any.
fn set_limits_aside(trial: &mut Trial, resource: &str, is_aside: bool) -> bool {
    let mut partitions = trial.site.partitions.iter();
    let has_lists = partitions.any(|partition| Ordinary::of(partition).user != ORDINARY_USER);
    let command = |holder: &Holder| {
        let binds = |_: &str, name: &str| has_lists || name == "cap";
        let lift = (holder.lift_if(binds)).filter(|_| !holder.caps_partitions(resource))?;
        Some(if is_aside { lift } else { holder.command() })
    };
    let commands = Vec::from_iter(trial.site.limits.iter().flatten().filter_map(command));
    trial.change_limits(&commands);
    !commands.is_empty()
}

/// Asks for the largest piece that has not been refused yet, until there is none.
/// Returns the jobs, each with the size of its piece.
fn take(
    trial: &mut Trial,
    resource: &str,
    mut free: Free,
    partitions: &[&Partition],
    promised: u64,
) -> BTreeMap<JobId, u64> {
    let site = trial.site;
    let (mut jobs, mut refused) = (BTreeMap::new(), BTreeSet::new());
    loop {
        let mut pieces = Vec::new();
        // A quota can leave less than any node has free.
        let rest = promised.saturating_sub(jobs.values().sum()).max(1);
        for partition in partitions {
            let Ordinary { user, args: own } = Ordinary::of(partition);
            for node in site.nodes_of(partition, |_| 0) {
                let cpus = site.kind_of(&node).cpus;
                let mut free = free[&node];
                if resource == "cpu" && partition.shares_cpus() {
                    // A piece that is too large for the idle CPUs would be given busy ones.
                    free = free.saturating_sub(site.reserved_cpus(&node));
                }
                for size in sizes(resource, [free, rest], cpus, partition) {
                    for request in requests(resource, size, partition) {
                        let args = format!("-p{} -w{node} -t3 {own} {request}", partition.name);
                        // A job that shares its CPU leaves room for another, but may get a busy one.
                        let flags: &[&str] = match partition.has("OverSubscribe=YES") {
                            true if resource == "cpu" => &["", " --oversubscribe"],
                            true => &[" --oversubscribe", ""],
                            false => &[""],
                        };
                        let piece = |flag| (size, node.clone(), user, format!("{args}{flag}"));
                        pieces.extend(flags.iter().map(piece));
                    }
                }
            }
        }
        let open = pieces.into_iter().filter(|piece| !refused.contains(piece));
        let Some(piece) = open.rev().max_by_key(|(size, ..)| *size) else {
            return jobs;
        };
        let (size, node, user, args) = &piece;
        match trial.allocate(user, args) {
            Some(job) => {
                jobs.insert(job, *size);
                free.entry(node.clone()).and_modify(|free| *free -= size);
            }
            None => _ = refused.insert(piece),
        }
    }
}

/// The amounts that are worth asking a node for.
fn sizes(resource: &str, [free, rest]: [u64; 2], cpus: u64, partition: &Partition) -> Vec<u64> {
    let mut sizes = vec![free, rest];
    match resource {
        "memory" => {
            sizes.extend(partition.number("MaxMemPerNode"));
            if let Some(most) = partition.number("MaxMemPerCPU") {
                sizes.extend((1..=cpus).map(|cpus| cpus * most));
            }
        }
        "mps" => sizes.extend([25, 50, 75, 100]),
        _ => sizes.extend(1..free),
    }
    sizes.retain(|size| (1..=free).contains(size));
    sizes
}

/// The least demanding ways to ask for a piece.
fn requests(resource: &str, size: u64, partition: &Partition) -> Vec<String> {
    match resource {
        "cpu" => vec![format!("-c{size} --mem=1")],
        "memory" => vec![format!("-c1 --mem={size}")],
        "node" => vec!["-c1 --mem=1".to_owned()],
        gres => {
            // In some releases, only a figure for each GPU overrides a default for each GPU.
            let has = |default| gres.starts_with("gpu") && partition.number(default).is_some();
            let cpus = [
                Some("-c1"),
                has("DefCpuPerGPU").then_some("--cpus-per-gpu=1"),
            ];
            let memory = [
                Some("--mem=1"),
                has("DefMemPerGPU").then_some("--mem-per-gpu=1"),
            ];
            let with_cpus = |cpus| {
                let request = move |memory| format!("--gres={gres}:{size} {cpus} {memory}");
                memory.into_iter().flatten().map(request)
            };
            cpus.into_iter().flatten().flat_map(with_cpus).collect()
        }
    }
}

fn free(trial: &Trial, resource: &str) -> Free {
    let nodes = trial.site.nodes().join(",");
    let records = trial.cluster.scontrol(format!("-od show node {nodes}"));
    let free_on = |record: &str| {
        let field = |key: &str| {
            let mut words = record.split(' ');
            words
                .find_map(|word| word.strip_prefix(key)?.strip_prefix('='))
                .unwrap_or("")
        };
        let number = |key| field(key).parse::<u64>().unwrap_or(0);
        let gres_in_use = || {
            let own = trial.site.kind_of(field("NodeName")).gres.iter();
            own.map(|(name, _)| used(field("GresUsed"), name))
                .sum::<u64>()
        };
        let free = match resource {
            "cpu" => number("CPUEfctv").saturating_sub(number("CPUAlloc")),
            "memory" => number("RealMemory") - number("MemSpecLimit") - number("AllocMem"),
            // A suspended job keeps its GRES.
            "node" => u64::from(number("CPUAlloc") + number("AllocMem") + gres_in_use() == 0),
            gres => {
                let mut own = trial.site.kind_of(field("NodeName")).gres.iter();
                let own = own.find(|(name, _)| *name == gres);
                own.map_or(0, |(_, count)| count - used(field("GresUsed"), gres))
            }
        };
        (field("NodeName").to_owned(), free)
    };
    records.lines().map(free_on).collect()
}

/// The count of `gpu:a100` or `shard` in `gpu:a100:2(IDX:0,1),shard:(null):1(1/3,0/3)`.
fn used(list: &str, gres: &str) -> u64 {
    let list = list.replace("(null)", "");
    let count = |item: &str| {
        let item = item.strip_prefix(gres)?.strip_prefix(':')?;
        item.split('(')
            .next()?
            .rsplit(':')
            .next()?
            .parse::<u64>()
            .ok()
    };
    list.split(',').filter_map(count).sum()
}
