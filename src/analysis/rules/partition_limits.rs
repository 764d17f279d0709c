//! A partition's `MaxTime`, `MinNodes`, `MaxNodes` and `MaxMemPerNode`. A QOS can lift the first three.

use super::Rule;
use crate::analysis::request::Stage;
use crate::analysis::trial::Trial;
use crate::analysis::verdict::Obstacle;

pub const RULE: Rule = Rule {
    name: "partition limits",
    admit,
    ..Rule::NONE
};

fn admit(trial: &Trial<'_>, obstacles: &mut Vec<Obstacle>) {
    if trial.component.stage == Stage::Accepted {
        return;
    }
    let (rules, needs, least) = (trial.rules, trial.needs, &trial.least);
    let flags = trial.qos.map(|qos| qos.flags).unwrap_or_default();

    let asked = needs.min_minutes.or(trial.minutes).unwrap_or(u32::MAX);
    if let Some(max) =
        (rules.record.max_time).filter(|&max| asked > max && !flags.partition_time_limit)
    {
        obstacles.push(Obstacle::PartitionTime { asked, max });
    }

    let (fewest, most) = (
        rules.record.min_nodes,
        rules.record.max_nodes.unwrap_or(u64::MAX),
    );
    if needs.nodes < fewest && !flags.partition_min_nodes {
        obstacles.push(Obstacle::PartitionNodes {
            asked: needs.nodes,
            allowed: fewest,
        });
    } else if needs.preferred_nodes > most && !flags.partition_max_nodes {
        obstacles.push(Obstacle::PartitionNodes {
            asked: needs.preferred_nodes,
            allowed: most,
        });
    }

    let is_whole = least.whole_node || rules.gives_whole_nodes();
    let memory = least.memory.for_cpus(if is_whole {
        rules.nominal_cpus
    } else {
        least.cpus
    });
    let (asked, max) = (
        memory.unwrap_or(rules.nominal_memory),
        rules.memory_limit(1, u64::MAX),
    );
    if asked > max {
        obstacles.push(Obstacle::PartitionMemory { asked, max });
    }
}
