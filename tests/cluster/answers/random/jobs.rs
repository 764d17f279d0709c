//! Random jobs, each of which some node of its partition could hold.

use super::nodes::Kind;
use super::partitions::Partition;
use super::rules::{Dice, Rule, only_if};
use super::site::Site;

const RESIDENTS: [&str; 2] = ["mail", "bin"];

pub struct Job {
    pub user: &'static str,
    pub args: Vec<String>,
    /// The most nodes that its tasks could take together.
    pub width: usize,
    /// Has the rules that it uses.
    pub dice: Dice,
}

impl Job {
    /// A job for `salloc`.
    pub fn to_run(site: &Site, dice: &mut Dice) -> Self {
        let mut job = Self {
            user: dice.pick(&RESIDENTS),
            args: Vec::new(),
            width: 1,
            dice: dice.fork(),
        };
        let partition = &site.partitions[dice.rng.usize(..site.partitions.len())];
        let kind = dice.pick(&site.kinds_of(partition));
        let cpus = dice.pick(&[1, 1, 2, 2, 3, kind.cpus / 2, kind.cpus]);
        job.add(format!("-p{}", partition.name));
        job.add(dice.pick(&["", "-t13", "-t37", "-t37", "-t170"]));
        job.add_memory(kind);
        // Slurm picks a node with memory for an odd number of threads, then finds too little there
        // for whole cores, and tries no other.
        let goes_by_cpu = job.dice.has(Rule::JobMemoryPerCpu) || partition.has("DefMemPerCPU");
        let step = if goes_by_cpu && dice.has(Rule::Threads) {
            2
        } else {
            1
        };
        job.add(format!("-c{}", cpus.next_multiple_of(step).min(kind.cpus)));
        job.add_gres(kind);
        job.add_sharing(partition);
        job.add_placement(site, partition, kind);
        if job
            .dice
            .draws(Rule::JobLicense, only_if(site.licenses > 0, 35))
        {
            job.add("-Lsolver");
        }
        if site.limits.is_some() && dice.chance(40) {
            job.add("--qos=metered");
        }
        job
    }

    /// A job for `sbatch`, whose tasks take at most `room` nodes, or two.
    pub fn to_queue(site: &Site, room: usize, is_for_the_plan: bool, dice: &mut Dice) -> Self {
        let mut job = Self::to_run(site, dice);
        let most_tasks = (room / job.width).min(6);
        if job.dice.draws(
            Rule::JobArray,
            only_if(is_for_the_plan && most_tasks > 1, 55),
        ) {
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
        let other = &site.partitions[dice.rng.usize(..site.partitions.len())];
        let is_wide_enough =
            site.nodes_of(other, |_| 0).len() > 1 || !job.dice.has(Rule::JobSeveralNodes);
        // A job keeps one partition's `DefMemPerGPU` in the others, and its record does not say so.
        let own = site
            .partitions
            .iter()
            .filter(|p| job.args[0].ends_with(&p.name));
        let has_gpus = job.args.iter().any(|arg| arg.starts_with("--gres=gpu"));
        let keeps_a_default = has_gpus && own.chain([other]).any(|p| p.has("DefMemPerGPU"));
        let (is_other, other) = (job.args[0] != format!("-p{}", other.name), &other.name);
        if job.dice.draws(
            Rule::JobSeveralPartitions,
            only_if(is_other && is_wide_enough && !keeps_a_default, 15),
        ) {
            job.args[0] += &format!(",{other}");
        }
        job.drop_hidden_exclusivity(site);
        if is_for_the_plan && job.dice.has(Rule::JobNodelist) {
            // Backfill would keep a new node for the rest of such a job, and nothing tells which.
            job.args.retain(|arg| arg != "-N2");
            job.dice.drawn.remove(&Rule::JobSeveralNodes);
        }
        if job.dice.draws(Rule::JobHeld, 4) {
            job.add("--hold");
        }
        job
    }

    pub fn add(&mut self, args: impl AsRef<str>) {
        let words = args.as_ref().split_whitespace();
        self.args.extend(words.map(str::to_owned));
    }

    /// Once Slurm has tried a job in a `FORCE` partition, its record no longer shows `--exclusive`.
    /// With `ExclusiveUser` each record shows `--exclusive=user`, which `MaxCPUsPerNode` tells apart.
    fn drop_hidden_exclusivity(&mut self, site: &Site) {
        let has = |setting| {
            let has_it = |p: &Partition| self.args[0].contains(&p.name) && p.has(setting);
            site.partitions.iter().any(has_it)
        };
        let may_be_the_partitions = self.dice.has(Rule::JobExclusiveUser)
            && site.partitions.iter().any(|p| p.has("ExclusiveUser"));
        if has("OverSubscribe=FORCE") || (may_be_the_partitions && has("MaxCPUsPerNode")) {
            self.args.retain(|arg| !arg.starts_with("--exclusive"));
            let kinds = [
                Rule::JobExclusive,
                Rule::JobExclusiveUser,
                Rule::JobExclusiveMcs,
            ];
            self.dice.drawn.retain(|rule| !kinds.contains(rule));
        }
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
        // A job that is wider than its partition counts as invalid, though nodes would start it.
        let has_choice = nodes.len() > 1;
        if self
            .dice
            .draws(Rule::JobSeveralNodes, only_if(kind.count > 1, 18))
        {
            self.add("-N2");
            self.width = 2;
        }
        let (own, any) = (self.dice.pick(&kind.nodes_with(0)), self.dice.pick(&nodes));
        match self.dice.one_of(&[
            (Rule::JobNodelist, 6),
            (Rule::JobExclude, only_if(has_choice && self.width == 1, 6)),
            (Rule::JobConstraint, only_if(!kind.features.is_empty(), 25)),
        ]) {
            Some(Rule::JobNodelist) => self.add(format!("--nodelist={own}")),
            Some(Rule::JobExclude) => self.add(format!("--exclude={any}")),
            Some(Rule::JobConstraint) => {
                let operator = self.dice.pick(&["&", "|"]);
                let count = self.dice.rng.usize(1..=kind.features.len());
                self.add(format!("-C{}", kind.features[..count].join(operator)));
            }
            _ => {}
        }
    }
}
