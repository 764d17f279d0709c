//! A topology as libslurm prints it, which from Slurm 23.11 is the only way to read one.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};
use serde_norway::Value;

use crate::model::topology::{Block, Layout, Switch};

/// A topology that topology.yaml defines.
#[derive(Debug, Serialize, Deserialize)]
pub struct Named {
    pub name: String,
    /// `tree`, `block` or `flat`; empty for any other.
    pub plugin: String,
}

/// The topologies of a topology.yaml, the default first.
pub fn names(yaml: &str) -> Result<Vec<Named>, serde_norway::Error> {
    #[derive(Deserialize)]
    struct Entry {
        topology: String,
        #[serde(flatten)]
        rest: BTreeMap<String, Value>,
    }
    let is_set = |entry: &Entry, key: &str| match entry.rest.get(key) {
        None | Some(Value::Null | Value::Bool(false)) => false,
        Some(Value::String(word)) => ["yes", "y", "true"].contains(&&*word.to_lowercase()),
        Some(_) => true,
    };
    let mut entries: Vec<Entry> = serde_norway::from_str(yaml)?;
    entries.sort_by_key(|entry| !is_set(entry, "cluster_default"));
    let named = |entry: Entry| {
        let plugin = ["tree", "block", "flat"]
            .into_iter()
            .find(|key| is_set(&entry, key));
        Named {
            plugin: plugin.unwrap_or_default().to_owned(),
            name: entry.topology,
        }
    };
    Ok(entries.into_iter().map(named).collect())
}

pub fn parse(printed: &str) -> Layout {
    let lines: Vec<&str> = printed
        .lines()
        .filter(|line| !line.trim().is_empty())
        .collect();
    match lines.is_empty() {
        true => Layout::Flat,
        false => tree(&lines)
            .or_else(|| blocks(&lines))
            .unwrap_or(Layout::Unknown),
    }
}

fn tree(lines: &[&str]) -> Option<Layout> {
    let switch = |line: &&str| {
        Some(Switch {
            name: field(line, "SwitchName")?.to_owned(),
            level: field(line, "Level")?.parse().ok()?,
            nodes: nodes(line),
        })
    };
    lines
        .iter()
        .map(switch)
        .collect::<Option<_>>()
        .map(Layout::Tree)
}

/// Blocks of the larger sizes follow from the base blocks, so only their size is of use.
fn blocks(lines: &[&str]) -> Option<Layout> {
    let (mut blocks, mut sizes) = (Vec::new(), BTreeSet::new());
    for line in lines {
        sizes.insert(field(line, "BlockSize")?.parse().ok()?);
        blocks.extend(field(line, "BlockName").map(|name| Block {
            name: name.to_owned(),
            nodes: nodes(line),
        }));
    }
    let sizes = sizes.into_iter().collect();
    Some(Layout::Blocks { blocks, sizes })
}

fn nodes(line: &str) -> String {
    let nodes = field(line, "Nodes").filter(|nodes| *nodes != "(null)");
    nodes.unwrap_or_default().to_owned()
}

fn field<'a>(line: &'a str, key: &str) -> Option<&'a str> {
    (line.split_whitespace()).find_map(|word| word.strip_prefix(key)?.strip_prefix('='))
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn what_cannot_be_followed_is_unknown_and_not_flat() {
        assert_eq!(parse(""), Layout::Flat);
        for printed in [
            "RingName=r0 RingIndex=0 Nodes=n[1-4] RingSize=4",
            "BlockName=b1 BlockIndex=0 Nodes=n[1-4]",
            "SwitchName=s0 Level=0 Nodes=n1\nSwitchName=s1",
        ] {
            assert_eq!(parse(printed), Layout::Unknown, "{printed}");
        }
    }

    proptest! {
        #![proptest_config(crate::testing::seeded())]

        #[test]
        fn each_switch_comes_back(switches in prop::collection::vec(("[a-z0-9]{1,6}", 0..4_u16, r"(n\[1-[2-9]\])?"), 1..6)) {
            let line = |(name, level, nodes): &(String, u16, String)| format!("SwitchName={name} Level={level} LinkSpeed=1 Nodes={nodes} Switches=x\n");
            let printed: String = switches.iter().map(line).collect();
            let expected = switches.into_iter().map(|(name, level, nodes)| Switch { name, level, nodes });
            prop_assert_eq!(parse(&printed), Layout::Tree(expected.collect()));
        }
    }
}
