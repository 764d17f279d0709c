//! Random kinds of nodes.

use super::rules::{Dice, Rule, only_if};

/// Each kind has this many spare nodes outside all partitions.
pub const SPARES: usize = 10;
const MOST_WITH_FILES: usize = 6;
pub const FEATURES: [&str; 3] = ["ib", "ssd", "avx"];

/// Nodes with the same hardware, features and partitions, named `a1`, `a2` and so on.
#[derive(Clone)]
pub struct Kind {
    pub letter: char,
    /// How many are in service. The spares have the numbers that follow.
    pub count: usize,
    pub cpus: u64,
    pub threads: u64,
    pub memory: u64,
    pub features: Vec<&'static str>,
    /// Such as `("gpu:a100", 2)` and `("shard", 8)`.
    pub gres: Vec<(&'static str, u64)>,
    /// Whether gres.conf names its devices, of which only a slurmd tells the controller.
    pub needs_registration: bool,
    other_settings: String,
}

impl Kind {
    pub fn random(letter: char, count: usize, dice: &mut Dice) -> Self {
        let (cpus, memory) = (dice.pick(&[2, 4, 4, 6, 8]), dice.pick(&[4096, 8192, 16384]));
        let threads = if dice.draws(Rule::Threads, 15) { 2 } else { 1 };
        let is_even = cpus / threads % 2 == 0;
        let sockets = 1 + u64::from(dice.draws(Rule::TwoSockets, only_if(is_even, 30)));
        // Each node with device files costs a run of slurmd.
        let may_have_files = count <= MOST_WITH_FILES;
        let has_files = dice.has(Rule::GpusHaveFiles);
        let gres = match has_files && !may_have_files {
            true => Vec::new(),
            false => random_gres(may_have_files, dice),
        };
        let mut kind = Self {
            letter,
            count,
            cpus,
            threads,
            memory,
            features: FEATURES.into_iter().filter(|_| dice.chance(40)).collect(),
            needs_registration: (gres.iter())
                .any(|(name, _)| has_files || !name.starts_with("gpu")),
            gres,
            other_settings: format!(
                "Sockets={sockets} CoresPerSocket={} ThreadsPerCore={threads}",
                cpus / threads / sockets
            ),
        };
        // A real slurmd needs cgroups for specialised resources.
        if !kind.needs_registration {
            if dice.draws(Rule::SpecializedCores, only_if(cpus > 2, 5)) {
                // Which cores `CoreSpecCount` means, the controller learns only from a slurmd.
                kind.other_settings += [" CpuSpecList=0", " CpuSpecList=0-1"][threads as usize - 1];
            }
            if dice.draws(Rule::SpecializedMemory, 5) {
                kind.other_settings += " MemSpecLimit=1000";
            }
        }
        if dice.has(Rule::Weights) {
            kind.other_settings += &format!(" Weight={}", kind.weight());
        }
        kind
    }

    /// A `Weight` that makes Slurm prefer the least kind, and tells all kinds apart.
    fn weight(&self) -> u64 {
        let size = self.gpus() * 1000 + self.cpus * 100 + self.memory / 1024;
        size * 10 + u64::from(self.letter) - u64::from('a')
    }

    pub fn node(&self, number: usize) -> String {
        format!("{}{number}", self.letter)
    }

    /// Those in service, and so many spares.
    pub fn nodes_with(&self, spares: usize) -> Vec<String> {
        let numbers = 1..=self.count + spares;
        numbers.map(|number| self.node(number)).collect()
    }

    pub fn gpus(&self) -> u64 {
        let gpus = self.gres.iter().filter(|(name, _)| name.starts_with("gpu"));
        gpus.map(|(_, count)| count).sum()
    }

    /// Its line of slurm.conf, without `NodeName=`.
    pub fn line(&self) -> String {
        let (cpus, memory, other) = (self.cpus, self.memory, &self.other_settings);
        let mut line = format!("{} CPUs={cpus} RealMemory={memory} {other}", self.range());
        if !self.features.is_empty() {
            line += &format!(" Features={}", self.features.join(","));
        }
        if !self.gres.is_empty() {
            let items = self.gres.iter().map(|(name, n)| format!("{name}:{n}"));
            line += &format!(" Gres={}", items.collect::<Vec<_>>().join(","));
        }
        line
    }

    pub fn gres_lines(&self) -> Vec<String> {
        let mut next = 0;
        let line = |&(name, count): &(&str, u64)| {
            let rest = if name.starts_with("gpu") {
                next += count;
                let name = name.replace(':', " Type=");
                format!("{name} File=$DEVICES/gpu[{}-{}]", next - count, next - 1)
            } else {
                format!("{name} Count={count}")
            };
            format!("NodeName={} Name={rest}", self.range())
        };
        let with_devices = self.gres.iter().filter(|_| self.needs_registration);
        with_devices.map(line).collect()
    }

    pub fn range(&self) -> String {
        format!("{}[1-{}]", self.letter, self.count + SPARES)
    }
}

fn random_gres(may_share: bool, dice: &mut Dice) -> Vec<(&'static str, u64)> {
    let count = dice.pick(&[1, 2, 3, 4]);
    match dice.one_of(&[
        (Rule::GpusWithoutModel, 12),
        (Rule::GpuModel, 30),
        (Rule::TwoGpuModels, 8),
        (Rule::Shards, only_if(may_share, 4)),
        (Rule::Mps, only_if(may_share, 3)),
    ]) {
        Some(Rule::GpusWithoutModel) => vec![("gpu", count)],
        Some(Rule::GpuModel) => vec![(dice.pick(&["gpu:a100", "gpu:t4"]), count)],
        Some(Rule::TwoGpuModels) => vec![("gpu:a100", 2), ("gpu:t4", count)],
        Some(Rule::Shards) => vec![("gpu:a100", 2), ("shard", 6)],
        Some(Rule::Mps) => vec![("gpu:a100", 2), ("mps", 200)],
        _ => Vec::new(),
    }
}
