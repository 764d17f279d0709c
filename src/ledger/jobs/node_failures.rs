//! Where runs fail and for whom, which tells a broken node or partition from a broken job.

use std::collections::BTreeMap;

use foldhash::{HashMap, HashSet};

use crate::model::job::Outcome;
use crate::model::node::Nodes;

/// For how many seconds a user's last run speaks for its partition.
const RECENT: f64 = 30.0 * 60.0;

#[derive(Clone, Debug, Default)]
pub struct Failures {
    pub total: u64,
    /// Each user's runs that ended `failed` since one last completed there. A crash of the node is
    /// left out, because it ends many runs at once, and on other nodes too.
    streak: HashMap<u32, u64>,
}

impl Failures {
    pub fn streak(&self) -> u64 {
        self.streak.values().sum()
    }

    /// The streak without the user who has most of it, and whose job may be at fault.
    pub fn streak_of_others(&self) -> u64 {
        self.streak() - self.streak.values().max().unwrap_or(&0)
    }
}

#[derive(Debug)]
pub(super) struct End {
    pub outcome: Outcome,
    pub time: i64,
    pub user: u32,
    pub partition: String,
    pub nodes: Vec<String>,
}

#[derive(Debug, Default)]
pub struct NodeFailures {
    /// Only the nodes on which a run has failed.
    pub by_node: BTreeMap<String, Failures>,
    /// By partition and user: how the last run ended, and when we saw it on the steady clock.
    last_runs: HashMap<String, HashMap<u32, (Outcome, f64)>>,
    /// The ends of this reading.
    unsettled: Vec<End>,
}

impl NodeFailures {
    /// The users whose last recent run in a partition ended so.
    pub fn users(&self, partition: &str, outcome: Outcome) -> usize {
        let runs = self.last_runs.get(partition).into_iter().flatten();
        runs.filter(|(_, (last, _))| *last == outcome).count()
    }

    /// Other outcomes, such as a timeout, say nothing of the node.
    pub(super) fn note(&mut self, end: End) {
        use Outcome::{Completed, Failed, NodeFail};
        if matches!(end.outcome, Completed | Failed | NodeFail) {
            self.unsettled.push(end);
        }
    }

    /// Counts the ends of a reading in the order of their times, and forgets deleted nodes.
    pub(super) fn settle(&mut self, nodes: Option<&Nodes>, steady: f64) {
        self.unsettled.sort_by_key(|end| end.time);
        for end in std::mem::take(&mut self.unsettled) {
            self.count(end, steady);
        }
        self.last_runs.retain(|_, users| {
            users.retain(|_, (_, seen)| steady - *seen < RECENT);
            !users.is_empty()
        });
        if let Some(nodes) = nodes.filter(|_| !self.by_node.is_empty()) {
            let names: HashSet<&String> = nodes.all.iter().map(|node| &node.name).collect();
            self.by_node.retain(|name, _| names.contains(name));
        }
    }

    fn count(&mut self, end: End, steady: f64) {
        for name in end.nodes {
            if end.outcome != Outcome::Completed {
                let failures = self.by_node.entry(name).or_default();
                failures.total += 1;
                if end.outcome == Outcome::Failed {
                    *failures.streak.entry(end.user).or_default() += 1;
                }
            } else if let Some(failures) = self.by_node.get_mut(&name) {
                failures.streak.clear();
            }
        }
        if end.outcome != Outcome::NodeFail {
            let users = self.last_runs.entry(end.partition).or_default();
            users.insert(end.user, (end.outcome, steady));
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    const OUTCOMES: [Outcome; 4] = [
        Outcome::Failed,
        Outcome::Completed,
        Outcome::NodeFail,
        Outcome::Timeout,
    ];

    proptest! {
        #![proptest_config(crate::testing::seeded())]

        #[test]
        fn streaks_and_users_follow_from_the_ends_in_order_of_time(
            ends in prop::collection::vec((0..3_u32, prop_oneof![4 => Just(0), 1 => 1..4_usize]), 0..30),
        ) {
            let ends = Vec::from_iter(ends.into_iter().map(|(user, outcome)| (user, OUTCOMES[outcome])));
            let mut ledger = NodeFailures::default();
            for (time, &(user, outcome)) in ends.iter().enumerate().rev() {
                let (partition, nodes) = ("main".to_owned(), vec!["n1".to_owned()]);
                ledger.note(End { outcome, time: time as i64, user, partition, nodes });
            }
            ledger.settle(None, 0.0);

            let since = ends.rsplit(|end| end.1 == Outcome::Completed).next().unwrap();
            let mut runs = [0, 1, 2].map(|user| since.iter().filter(|end| **end == (user, Outcome::Failed)).count() as u64);
            runs.sort_unstable();
            let node = ledger.by_node.get("n1").cloned().unwrap_or_default();
            prop_assert_eq!(node.streak(), runs.iter().sum::<u64>());
            prop_assert_eq!(node.streak_of_others(), runs[0] + runs[1]);

            let last = |user| ends.iter().rfind(|end| end.0 == user && OUTCOMES[..2].contains(&end.1));
            for (steady, is_recent) in [(RECENT - 1.0, true), (RECENT, false)] {
                ledger.settle(None, steady);
                for &outcome in &OUTCOMES[..2] {
                    let users = (0..3).filter_map(last).filter(|end| is_recent && end.1 == outcome);
                    prop_assert_eq!(ledger.users("main", outcome), users.count());
                }
            }
        }
    }
}
