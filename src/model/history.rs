//! The newest ended runs, for look-ups of jobs that the controller has forgotten.

use std::collections::{BTreeSet, VecDeque};
use std::sync::Arc;

use crate::model::run::Run;

const MAX_RUNS: usize = 50_000;
/// Very long names and host lists leave room for fewer.
const MAX_BYTES: usize = 24 << 20;
/// What the allocator adds to a string, at most.
const OVERHEAD: usize = 32;

/// A copy shares the runs, which are kept in the batches in which they came.
#[derive(Clone, Debug, Default)]
pub struct History {
    batches: VecDeque<Batch>,
    runs: usize,
    bytes: usize,
}

#[derive(Clone, Debug)]
struct Batch {
    runs: Arc<[Run]>,
    uids: Arc<[u32]>,
    bytes: usize,
}

impl History {
    pub fn add(&mut self, runs: Vec<Run>) {
        if runs.is_empty() {
            return;
        }
        let uids = BTreeSet::from_iter(runs.iter().map(|run| run.uid));
        let bytes = runs.iter().map(bytes).sum::<usize>() + size_of::<Batch>() + 2 * OVERHEAD;
        (self.runs, self.bytes) = (self.runs + runs.len(), self.bytes + bytes);
        self.batches.push_back(Batch {
            runs: runs.into(),
            uids: uids.into_iter().collect(),
            bytes,
        });
        while let Some(oldest) = self.batches.front() {
            if self.runs - oldest.runs.len() < MAX_RUNS && self.bytes <= MAX_BYTES {
                break;
            }
            (self.runs, self.bytes) = (self.runs - oldest.runs.len(), self.bytes - oldest.bytes);
            self.batches.pop_front();
        }
    }

    pub fn runs(&self) -> impl Iterator<Item = &Run> {
        self.batches.iter().flat_map(|batch| batch.runs.iter())
    }

    /// Their owners, some more than once.
    pub fn uids(&self) -> impl Iterator<Item = &u32> {
        self.batches.iter().flat_map(|batch| batch.uids.iter())
    }
}

fn bytes(run: &Run) -> usize {
    let texts = [
        &run.name,
        &run.state,
        &run.nodes,
        &run.partition,
        &run.account,
    ];
    size_of::<Run>()
        + texts
            .map(|text| text.len() + OVERHEAD)
            .iter()
            .sum::<usize>()
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The ids that are left of 60,000 runs with names of this length.
    fn kept(name_length: usize) -> Vec<u32> {
        let run = |job_id| Run {
            job_id,
            name: "n".repeat(name_length).into(),
            state: "completed".into(),
            nodes: "gpu[0101-0104,0200]".into(),
            partition: "scavenger".into(),
            account: "department-of-physics".into(),
            ..Run::default()
        };
        let mut history = History::default();
        for first in (0..60_000).step_by(100) {
            history.add((first..first + 100).map(run).collect());
        }
        assert!(history.runs().map(bytes).sum::<usize>() <= MAX_BYTES);
        history.runs().map(|run| run.job_id).collect()
    }

    #[test]
    fn the_newest_runs_stay_within_both_bounds() {
        assert!(kept(60).into_iter().eq(10_000..60_000));
        let fewer = kept(256);
        assert!((30_000..50_000).contains(&fewer.len()) && fewer.ends_with(&[59_999]));
    }
}
