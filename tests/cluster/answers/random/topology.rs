//! A random topology. Each kind of node, with its spares, is one leaf switch or one block.

use slurm_lab::{ClusterBuilder, Release};

use super::nodes::Kind;
use super::rules::{Dice, Rule};

pub struct Topology {
    plugin: &'static str,
    lines: Vec<String>,
}

impl Topology {
    pub fn random(kinds: &[Kind], dice: &mut Dice) -> Option<Self> {
        let rule = dice.one_of(&[
            (Rule::OneTree, 20),
            (Rule::TwoFabrics, 15),
            (Rule::Blocks, 10),
        ])?;
        let leaves = |key: &str| {
            let line = |kind: &Kind| format!("{key}={} Nodes={}", kind.letter, kind.range());
            Vec::from_iter(kinds.iter().map(line))
        };
        let cut = dice.rng.usize(1..kinds.len());
        if rule == Rule::Blocks && Release::installed() >= Release(24, 11) {
            let lines = [leaves("BlockName"), vec!["BlockSizes=4,8".to_owned()]].concat();
            let plugin = "block";
            return Some(Self { plugin, lines });
        }
        dice.drawn.remove(&Rule::Blocks);
        let tops = match rule {
            Rule::TwoFabrics => vec![&kinds[..cut], &kinds[cut..]],
            _ => vec![kinds],
        };
        let top = |(index, kinds): (usize, &[Kind])| {
            let below = Vec::from_iter(kinds.iter().map(|kind| kind.letter.to_string()));
            format!("SwitchName=top{index} Switches={}", below.join(","))
        };
        let mut lines = leaves("SwitchName");
        lines.extend(tops.into_iter().enumerate().map(top));
        let plugin = "tree";
        Some(Self { plugin, lines })
    }

    pub fn add_to(&self, builder: ClusterBuilder) -> ClusterBuilder {
        (builder.conf(&format!("TopologyPlugin=topology/{}", self.plugin)))
            .file("topology.conf", &self.lines.join("\n"))
    }
}
