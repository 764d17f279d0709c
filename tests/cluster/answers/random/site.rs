//! A random cluster: its configuration, and what its administrator has done to it.

use slurm_lab::ClusterBuilder;

use super::limits::{self, Holder};
use super::nodes::Kind;
use super::partitions::Partition;
use super::rules::{Dice, Rule, only_if};
use super::topology::Topology;
use crate::answers::limits::enforcing;
use crate::answers::scheduler::cluster;

pub struct Site {
    pub kinds: Vec<Kind>,
    pub partitions: Vec<Partition>,
    /// `None` if the site has no slurmdbd.
    pub limits: Option<Vec<Holder>>,
    pub topology: Option<Topology>,
    /// The `scontrol` commands that make `r0`, `r1` and so on.
    pub reservations: Vec<String>,
    /// Whether jobs may ask for `r0`.
    pub has_usable_reservation: bool,
    /// Nodes, each with the state that it gets once the jobs run.
    pub faults: Vec<(String, &'static str)>,
    pub licenses: u8,
    /// Whether its partitions preempt, and so the ordinary user may.
    pub preempts: bool,
    preempts_by_qos: bool,
    /// Without device files, Slurm cannot place `--gpus` and its like.
    pub gpus_have_files: bool,
    pub memory_is_consumed: bool,
    unit: &'static str,
    pub has_default_memory: bool,
}

impl Site {
    pub fn random(dice: &mut Dice) -> Self {
        let has_accounts = dice.chance(45);
        dice.draws(Rule::Weights, 50);
        let gpus_have_files = dice.draws(Rule::GpusHaveFiles, 35);
        let kinds = random_kinds(dice);
        let nodes = kinds.iter().map(|kind| kind.count).sum();
        let mut site = Self {
            partitions: random_partitions(&kinds, has_accounts, dice),
            topology: Topology::random(&kinds, dice),
            kinds,
            limits: has_accounts.then(|| limits::random(nodes, dice)),
            gpus_have_files,
            has_usable_reservation: false,
            reservations: Vec::new(),
            faults: Vec::new(),
            licenses: dice.pick(&[0, 0, 0, 2, 5]),
            preempts: dice.has(Rule::PreemptionByTier),
            preempts_by_qos: dice.draws(
                Rule::PreemptionByQos,
                only_if(has_accounts && !dice.has(Rule::PreemptionByTier), 25),
            ),
            memory_is_consumed: !dice.draws(Rule::MemoryIsNotConsumed, 6),
            unit: if dice.draws(Rule::CpuIsTheUnit, 12) {
                "CR_CPU"
            } else {
                "CR_Core"
            },
            has_default_memory: !dice.draws(Rule::NoDefaultMemory, 6),
        };
        site.reservations = site.random_reservations(dice);
        site.has_usable_reservation = dice.has(Rule::ReservationNow);
        site.faults = site.random_faults(dice);
        site
    }

    pub fn builder(&self) -> ClusterBuilder {
        let memory = if self.memory_is_consumed {
            "_Memory"
        } else {
            ""
        };
        let mut builder = cluster().conf(&format!(
            "SelectTypeParameters={}{memory}
             GresTypes=gpu,shard,mps
             MCSPlugin=mcs/user
             MCSParameters=ondemand,ondemandselect",
            self.unit
        ));
        if self.limits.is_some() {
            builder = enforcing(builder);
        }
        if !self.has_default_memory {
            builder = builder.without("DefMemPerCPU");
        }
        if self.licenses > 0 {
            builder = builder.conf(&format!("Licenses=solver:{}", self.licenses));
        }
        if self.preempts {
            builder = builder.conf("PreemptType=preempt/partition_prio\nPreemptMode=CANCEL");
        }
        if self.preempts_by_qos {
            builder = builder.conf("PreemptType=preempt/qos\nPreemptMode=CANCEL");
        }
        if let Some(topology) = &self.topology {
            builder = topology.add_to(builder);
        }
        for kind in &self.kinds {
            builder = builder.nodes(&kind.line());
            builder = (kind.gres_lines().iter()).fold(builder, |builder, line| builder.gres(line));
        }
        for partition in &self.partitions {
            let nodes = self.nodes_of(partition, |_| 0).join(",");
            let (name, settings) = (&partition.name, partition.settings.join(" "));
            builder = builder.partition(&format!("{name} Nodes={nodes} {settings}"));
        }
        builder
    }

    /// The nodes in service.
    pub fn nodes(&self) -> Vec<String> {
        let nodes = self.kinds.iter().flat_map(|kind| kind.nodes_with(0));
        nodes.collect()
    }

    pub fn has_maintenance(&self) -> bool {
        self.reservations.iter().any(|line| line.contains("MAINT"))
    }

    pub fn partition(&self, name: &str) -> &Partition {
        let partition = self.partitions.iter().find(|each| each.name == name);
        partition.unwrap_or_else(|| panic!("there is no partition {name}"))
    }

    pub fn kind_of(&self, node: &str) -> &Kind {
        let kind = self.kinds.iter().find(|kind| node.starts_with(kind.letter));
        kind.unwrap_or_else(|| panic!("there is no node {node}"))
    }

    /// Those in a reservation of cores.
    pub fn reserved_cpus(&self, node: &str) -> u64 {
        let is_there = |line: &String| line.ends_with(&format!("Nodes={node} CoreCnt=1"));
        u64::from(self.reservations.iter().any(is_there)) * self.kind_of(node).threads
    }

    pub fn kinds_of(&self, partition: &Partition) -> Vec<&Kind> {
        let is_member = |kind: &&Kind| partition.kinds.contains(&kind.letter);
        self.kinds.iter().filter(is_member).collect()
    }

    /// A partition's nodes, with so many spares of each kind.
    pub fn nodes_of(&self, partition: &Partition, spares: impl Fn(&Kind) -> usize) -> Vec<String> {
        let kinds = self.kinds_of(partition).into_iter();
        kinds
            .flat_map(|kind| kind.nodes_with(spares(kind)))
            .collect()
    }

    fn random_reservations(&self, dice: &mut Dice) -> Vec<String> {
        let nodes = self.nodes();
        let (one, all) = (dice.pick(&nodes), nodes.join(","));
        let few = dice.rng.usize(1..=nodes.len() / 3);
        let few = dice.rng.choose_multiple(nodes, few).join(",");
        let some = dice.pick(&[&few, &all]);
        let (now, soon) = (
            "StartTime=now Duration=600",
            "StartTime=now+20minutes Duration=25",
        );
        let of_nodes = match dice.one_of(&[
            (Rule::ReservationNow, 14),
            (Rule::CoreReservation, 7),
            (Rule::ReservationToCome, 8),
            (Rule::MaintenanceNow, 4),
            (Rule::MaintenanceToCome, 10),
        ]) {
            Some(Rule::ReservationNow) => Some(format!("{now} Nodes={few}")),
            Some(Rule::CoreReservation) => Some(format!("{now} Nodes={one} CoreCnt=1")),
            Some(Rule::ReservationToCome) => Some(format!("{soon} Nodes={few}")),
            Some(Rule::MaintenanceNow) => Some(format!("{now} Nodes={few} Flags=MAINT")),
            Some(Rule::MaintenanceToCome) => Some(format!("{soon} Nodes={some} Flags=MAINT")),
            _ => None,
        };
        let of_licenses = dice
            .draws(Rule::LicenseReservation, only_if(self.licenses > 0, 15))
            .then(|| format!("{now} Licenses=solver:1 Flags=LICENSE_ONLY"));
        let all = [of_nodes, of_licenses].into_iter().flatten().enumerate();
        all.map(|(index, args)| format!("create Reservation=r{index} Users=root,mail,bin {args}"))
            .collect()
    }

    fn random_faults(&self, dice: &mut Dice) -> Vec<(String, &'static str)> {
        let faults = [
            (Rule::NodeDrained, 25, "DRAIN"),
            (Rule::NodeDrained, 15, "DRAIN"),
            (Rule::NodeDown, 15, "DOWN"),
        ];
        let nodes = dice.rng.choose_multiple(self.nodes(), faults.len());
        let fault =
            |(node, (rule, percent, state))| dice.draws(rule, percent).then_some((node, state));
        nodes.into_iter().zip(faults).filter_map(fault).collect()
    }
}

/// Two to five kinds with 6 to 64 nodes in all. Small sites cost less, and so are more common.
fn random_kinds(dice: &mut Dice) -> Vec<Kind> {
    let most = dice.pick(&[8, 12, 12, 20, 32, 64]);
    let mut left = dice.rng.usize((most / 2).max(6)..=most);
    let kinds = dice.rng.usize(2..=(left / 2).min(5));
    let kind = |(later, letter): (usize, char)| {
        let count = match later {
            0 => left,
            _ => dice
                .rng
                .usize(1..=(left - later).min(2 * left / (later + 2))),
        };
        left -= count;
        Kind::random(letter, count, dice)
    };
    (0..kinds).rev().zip('a'..).map(kind).collect()
}

fn random_partitions(kinds: &[Kind], has_accounts: bool, dice: &mut Dice) -> Vec<Partition> {
    let count = dice.pick(&[1, 2, 2, 3, 4]);
    let has_tiers = dice.draws(Rule::PriorityTiers, only_if(count > 1, 35));
    dice.draws(Rule::PreemptionByTier, only_if(has_tiers, 60));
    let partition = |index| {
        let certain = dice.rng.usize(..kinds.len());
        let members = (0..kinds.len()).filter(|&kind| kind == certain || dice.chance(70));
        let members: Vec<_> = members.map(|kind| &kinds[kind]).collect();
        let mut partition = Partition::random(format!("p{index}"), &members, has_accounts, dice);
        if has_tiers {
            partition.settings.push(format!("PriorityTier={index}"));
        }
        partition
    };
    let mut partitions: Vec<_> = (1..=count).map(partition).collect();
    // A reservation of cores needs a default partition.
    partitions[0].settings.push("Default=YES".to_owned());
    for kind in kinds {
        let homes = partitions.iter().filter(|p| p.kinds.contains(&kind.letter));
        match homes.count() {
            0 => dice.drawn.insert(Rule::NodeInNoPartition),
            1 => continue,
            _ => dice.drawn.insert(Rule::OverlappingPartitions),
        };
    }
    partitions
}
