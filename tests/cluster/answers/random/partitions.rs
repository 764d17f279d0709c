//! Random partitions.

use super::nodes::Kind;
use super::ordinary::{ACCOUNT_LISTS, GROUP_LISTS, QOS_LISTS};
use super::rules::{Dice, Rule, only_if};

pub struct Partition {
    pub name: String,
    /// The letters of its kinds of nodes.
    pub kinds: Vec<char>,
    /// Such as `MaxTime=200`.
    pub settings: Vec<String>,
}

impl Partition {
    pub fn random(name: String, kinds: &[&Kind], has_accounts: bool, dice: &mut Dice) -> Self {
        let has_gpus = kinds.iter().any(|kind| kind.gpus() > 0);
        let mut settings = vec![
            state(dice),
            access(has_accounts, dice),
            default_memory(has_gpus, dice),
            maximum_memory(dice),
            sharing(dice),
        ];
        for (rule, percent, setting, values) in [
            (
                Rule::DefCpuPerGpu,
                only_if(has_gpus, 10),
                "DefCpuPerGPU",
                ["2", "3"],
            ),
            (Rule::MaxCpusPerNode, 10, "MaxCPUsPerNode", ["3", "4"]),
            (Rule::DefaultTime, 50, "DefaultTime", ["8", "100"]),
            (Rule::MaxTime, 15, "MaxTime", ["150", "200"]),
            (Rule::LeastLoadedNodes, 8, "LLN", ["YES"; 2]),
            (Rule::MinNodes, 2, "MinNodes", ["2"; 2]),
            (Rule::MaxNodes, 8, "MaxNodes", ["2", "4"]),
            (Rule::ExclusiveUserPartition, 7, "ExclusiveUser", ["YES"; 2]),
            (
                Rule::PartitionQosLimit,
                only_if(has_accounts, 25),
                "QOS",
                ["cap"; 2],
            ),
        ] {
            if dice.draws(rule, percent) {
                settings.push(format!("{setting}={}", dice.pick(&values)));
            }
        }
        settings.retain(|setting| !setting.is_empty());
        Self {
            name,
            kinds: kinds.iter().map(|kind| kind.letter).collect(),
            settings,
        }
    }

    /// Whether one of its settings begins so.
    pub fn has(&self, start: &str) -> bool {
        (self.settings.iter()).any(|setting| setting.starts_with(start))
    }

    pub fn shares_cpus(&self) -> bool {
        self.has("OverSubscribe=FORCE") || self.has("OverSubscribe=YES")
    }

    pub fn number(&self, key: &str) -> Option<u64> {
        let value = |setting: &String| setting.strip_prefix(key)?.strip_prefix('=')?.parse().ok();
        self.settings.iter().find_map(value)
    }
}

fn state(dice: &mut Dice) -> String {
    match dice.one_of(&[
        (Rule::PartitionDown, 3),
        (Rule::PartitionDrained, 2),
        (Rule::PartitionInactive, 2),
    ]) {
        Some(Rule::PartitionDown) => "State=DOWN",
        Some(Rule::PartitionDrained) => "State=DRAIN",
        Some(Rule::PartitionInactive) => "State=INACTIVE",
        _ => "",
    }
    .to_owned()
}

fn access(has_accounts: bool, dice: &mut Dice) -> String {
    match dice.one_of(&[
        (Rule::AllowGroups, 6),
        (Rule::RootOnly, 2),
        (Rule::ReqResv, 2),
        (Rule::AccountList, only_if(has_accounts, 20)),
        (Rule::QosList, only_if(has_accounts, 15)),
    ]) {
        Some(Rule::AllowGroups) => dice.pick(&GROUP_LISTS).0,
        Some(Rule::RootOnly) => "RootOnly=YES",
        Some(Rule::ReqResv) => "ReqResv=YES",
        Some(Rule::AccountList) => dice.pick(&ACCOUNT_LISTS).0,
        Some(Rule::QosList) => dice.pick(&QOS_LISTS).0,
        _ => "",
    }
    .to_owned()
}

fn default_memory(has_gpus: bool, dice: &mut Dice) -> String {
    let amount = dice.pick(&[700, 1500, 3000]);
    match dice.one_of(&[
        (Rule::DefMemPerCpu, 20),
        (Rule::DefMemPerNode, 10),
        (Rule::DefMemPerGpu, only_if(has_gpus, 10)),
    ]) {
        Some(Rule::DefMemPerCpu) => format!("DefMemPerCPU={amount}"),
        Some(Rule::DefMemPerNode) => format!("DefMemPerNode={amount}"),
        Some(Rule::DefMemPerGpu) => format!("DefMemPerGPU={amount}"),
        _ => String::new(),
    }
}

fn maximum_memory(dice: &mut Dice) -> String {
    match dice.one_of(&[(Rule::MaxMemPerCpu, 8), (Rule::MaxMemPerNode, 6)]) {
        Some(Rule::MaxMemPerCpu) => format!("MaxMemPerCPU={}", dice.pick(&[1500, 3000])),
        Some(Rule::MaxMemPerNode) => format!("MaxMemPerNode={}", dice.pick(&[3000, 6000])),
        _ => String::new(),
    }
}

fn sharing(dice: &mut Dice) -> String {
    match dice.one_of(&[
        (Rule::ExclusivePartition, 7),
        (Rule::ForcedSharing, 10),
        (Rule::OfferedSharing, 5),
    ]) {
        Some(Rule::ExclusivePartition) => "OverSubscribe=EXCLUSIVE",
        Some(Rule::ForcedSharing) => dice.pick(&["OverSubscribe=FORCE:2", "OverSubscribe=FORCE:3"]),
        Some(Rule::OfferedSharing) => "OverSubscribe=YES:2",
        _ => "",
    }
    .to_owned()
}
