//! Random jobs, each cut to one kind of node in its partition.

use super::nodes::Kind;
use super::partitions::Partition;
use super::rules::{Dice, Rule, only_if};
use super::site::Site;

const RESIDENTS: [&str; 2] = ["mail", "bin"];

pub struct Job {
    pub user: &'static str,
    pub args: Vec<String>,
    /// About how many nodes its tasks take together.
    pub width: usize,
    /// Has the rules that it uses.
    pub dice: Dice,
}

impl Job {
    /// A job for `salloc`.
    pub fn to_run(site: &Site, dice: &mut Dice) -> Self {
        let partition = &site.partitions[dice.rng.usize(..site.partitions.len())];
        let kind = dice.pick(&site.kinds_of(partition));
        let cpus = dice.pick(&[1, 1, 2, 2, 3, kind.cpus / 2, kind.cpus]);
        Self::new(site, partition, kind, cpus, dice)
    }

    /// An array of large tasks, which takes much of a kind. `None` if that is in no partition.
    pub fn to_fill(site: &Site, kind: &Kind, dice: &mut Dice) -> Option<Self> {
        let mut homes = Vec::from_iter(&site.partitions);
        homes.retain(|partition| partition.kinds.contains(&kind.letter));
        let partition = dice.rng.choice(homes)?;
        let cpus = dice.pick(&[kind.cpus / 2 + 1, kind.cpus - 1, kind.cpus, kind.cpus]);
        let mut job = Self::new(site, partition, kind, cpus, dice);
        let tasks = dice.rng.usize(kind.count * 3 / 4..=kind.count + 1);
        job.add(format!("--array=0-{}", tasks / job.width));
        Some(job)
    }

    /// A job for `sbatch`, whose tasks take about `room` nodes at most.
    pub fn to_queue(site: &Site, room: usize, dice: &mut Dice) -> Self {
        let mut job = Self::to_run(site, dice);
        if job.dice.draws(Rule::JobHeterogeneous, 7) {
            let other = Self::to_run(site, dice);
            job.add(format!(": {}", other.args.join(" ")));
            job.width += other.width;
            job.dice.drawn.extend(other.dice.drawn);
            return job;
        }
        let most_tasks = (room / job.width).min(6);
        if job.dice.draws(Rule::JobArray, only_if(most_tasks > 1, 35)) {
            let tasks = dice.rng.usize(2..=most_tasks);
            let is_throttled = job
                .dice
                .draws(Rule::JobArrayThrottle, only_if(tasks > 2, 15));
            job.add(format!(
                "--array=1-{tasks}{}",
                if is_throttled { "%2" } else { "" }
            ));
            job.width *= tasks;
        }
        let other = &site.partitions[dice.rng.usize(..site.partitions.len())].name;
        let is_other = job.args[0] != format!("-p{other}");
        if (job.dice).draws(Rule::JobSeveralPartitions, only_if(is_other, 15)) {
            job.args[0] += &format!(",{other}");
        }
        if job.dice.draws(Rule::JobHeld, 3) {
            job.add("--hold");
        }
        if job.dice.draws(Rule::JobNice, 10) {
            job.add("--nice=100");
        }
        job
    }

    pub fn add(&mut self, args: impl AsRef<str>) {
        let words = args.as_ref().split_whitespace();
        self.args.extend(words.map(str::to_owned));
    }

    fn new(site: &Site, partition: &Partition, kind: &Kind, cpus: u64, dice: &mut Dice) -> Self {
        let mut job = Self {
            user: dice.pick(&RESIDENTS),
            args: Vec::new(),
            width: 1,
            dice: dice.fork(),
        };
        job.add(format!("-p{}", partition.name));
        job.add(dice.pick(&["", "-t13", "-t37", "-t37", "-t170"]));
        let asks_by_gpu = site.gpus_have_files && kind.gpus() > 0 && dice.chance(50);
        if asks_by_gpu {
            job.add_gpu_options(kind);
        } else {
            job.add_memory(kind);
            job.add_size(kind, cpus.min(kind.cpus));
            job.add_gres(kind);
        }
        job.add_sharing(partition);
        job.add_placement(site, partition, kind);
        if (job.dice).draws(Rule::JobLicense, only_if(site.licenses > 0, 25)) {
            job.add("-Lsolver");
        }
        if (job.dice).draws(
            Rule::JobInReservation,
            only_if(site.has_usable_reservation, 15),
        ) {
            job.add("--reservation=r0");
        }
        if site.limits.is_some() {
            job.add(dice.pick(&["", "", "--qos=metered", "--qos=metered", "--qos=owner"]));
        }
        job
    }

    fn add_memory(&mut self, kind: &Kind) {
        let amount = (self.dice).pick(&[1000, 2500, kind.memory / 2, kind.memory - 1001]);
        match self.dice.one_of(&[
            (Rule::JobMemory, 30),
            (Rule::JobMemoryPerCpu, 12),
            (Rule::JobAllMemory, 3),
        ]) {
            Some(Rule::JobMemory) => self.add(format!("--mem={amount}")),
            Some(Rule::JobMemoryPerCpu) => {
                self.add(format!("--mem-per-cpu={}", amount / kind.cpus))
            }
            Some(Rule::JobAllMemory) => self.add("--mem=0"),
            _ => {}
        }
    }

    fn add_size(&mut self, kind: &Kind, cpus: u64) {
        let nodes = self.dice.rng.usize(2..=kind.count.clamp(2, 5));
        let on_each = self.dice.rng.u64(1..=kind.cpus / cpus);
        let tasks = self.dice.rng.u64(2..=nodes as u64 * (kind.cpus / cpus));
        let rule = self.dice.one_of(&[
            (Rule::JobSeveralNodes, 14),
            (Rule::JobTasksPerNode, 6),
            (Rule::JobNodeRange, 4),
            (Rule::JobTotalTasks, 14),
            (Rule::JobTasksOnNodes, 4),
        ]);
        self.add(format!("-c{cpus}"));
        self.add(match rule {
            Some(Rule::JobSeveralNodes) => format!("-N{nodes}"),
            Some(Rule::JobTasksPerNode) => format!("-N{nodes} --ntasks-per-node={on_each}"),
            Some(Rule::JobNodeRange) => format!("-N{}-{}", nodes - 1, nodes + 1),
            Some(Rule::JobTotalTasks) => format!("-n{tasks}"),
            Some(_) => format!("-N{nodes} -n{}", tasks.max(nodes as u64)),
            None => return,
        });
        self.width = nodes;
    }

    fn add_gres(&mut self, kind: &Kind) {
        if kind.gres.is_empty() || self.dice.chance(35) {
            return;
        }
        let request = match self.dice.pick(&kind.gres) {
            ("mps", _) => format!("mps:{}", self.dice.pick(&[25, 50, 75])),
            ("shard", count) => format!("shard:{}", self.dice.rng.u64(1..=count / 2)),
            (name, count) => {
                let name = self.dice.pick(&["gpu", name]);
                format!("{name}:{}", self.dice.rng.u64(1..=count))
            }
        };
        self.add(format!("--gres={request}"));
    }

    fn add_gpu_options(&mut self, kind: &Kind) {
        let (name, count) = kind.gres[0];
        let model = name.strip_prefix("gpu:").filter(|_| self.dice.chance(40));
        let model = model.map_or(String::new(), |model| format!("{model}:"));
        let nodes = self.dice.rng.u64(1..=kind.count.min(3) as u64);
        let (on_each, all) = (
            self.dice.rng.u64(1..=count),
            self.dice.rng.u64(nodes..=nodes * count),
        );
        let rule = self.dice.one_of(&[
            (Rule::JobTotalGpus, 35),
            (Rule::JobTotalGpusOnNodes, 15),
            (Rule::JobGpusPerNode, 25),
            (Rule::JobGpusPerTask, 25),
        ]);
        self.add(match rule {
            Some(Rule::JobTotalGpus) => format!("--gpus={model}{all}"),
            Some(Rule::JobTotalGpusOnNodes) => format!("--gpus={model}{all} -N{nodes}"),
            Some(Rule::JobGpusPerNode) => format!("--gpus-per-node={model}{on_each} -N{nodes}"),
            _ => format!(
                "--gpus-per-task={model}{on_each} -n{}",
                all.div_ceil(on_each)
            ),
        });
        self.width = nodes as usize;
        if self.dice.draws(Rule::JobCpusPerGpu, 30) {
            self.add(format!(
                "--cpus-per-gpu={}",
                (kind.cpus / count).clamp(1, 2)
            ));
        }
        if self.dice.draws(Rule::JobMemoryPerGpu, 25) {
            self.add(format!("--mem-per-gpu={}", kind.memory / (count + 1)));
        } else {
            self.add_memory(kind);
        }
    }

    fn add_sharing(&mut self, partition: &Partition) {
        let is_offered = partition.has("OverSubscribe=YES");
        match self.dice.one_of(&[
            (Rule::JobExclusive, 10),
            (Rule::JobExclusiveUser, 3),
            (Rule::JobExclusiveMcs, 2),
            (Rule::JobOversubscribe, only_if(is_offered, 60)),
        ]) {
            Some(Rule::JobExclusive) => self.add("--exclusive"),
            Some(Rule::JobExclusiveUser) => self.add("--exclusive=user"),
            Some(Rule::JobExclusiveMcs) => self.add("--exclusive=mcs"),
            Some(Rule::JobOversubscribe) => self.add("--oversubscribe"),
            _ => {}
        }
    }

    fn add_placement(&mut self, site: &Site, partition: &Partition, kind: &Kind) {
        let nodes = site.nodes_of(partition, |_| 0);
        let (own, any) = (self.dice.pick(&kind.nodes_with(0)), self.dice.pick(&nodes));
        match self.dice.one_of(&[
            (Rule::JobNodelist, 6),
            (Rule::JobExclude, 6),
            (Rule::JobPrefer, only_if(!kind.features.is_empty(), 5)),
            (Rule::JobConstraint, only_if(!kind.features.is_empty(), 25)),
        ]) {
            Some(Rule::JobNodelist) => self.add(format!("--nodelist={own}")),
            Some(Rule::JobExclude) => self.add(format!("--exclude={any}")),
            Some(Rule::JobPrefer) => self.add(format!("--prefer={}", kind.features[0])),
            Some(Rule::JobConstraint) => {
                let operator = self.dice.pick(&["&", "|"]);
                let count = self.dice.rng.usize(1..=kind.features.len());
                self.add(format!("-C{}", kind.features[..count].join(operator)));
            }
            _ => {}
        }
        let is_spread = site.topology.is_some() && self.width > 1;
        if self.dice.draws(Rule::JobSwitches, only_if(is_spread, 20)) {
            self.add("--switches=1@600");
        } else if self
            .dice
            .draws(Rule::JobContiguous, only_if(self.width > 1, 6))
        {
            self.add("--contiguous");
        }
    }
}
