//! `--constraint`: the features that a job's nodes must have.

use std::sync::Arc;

use super::{Candidates, Rule};
use crate::analysis::trial::Trial;
use crate::analysis::verdict::Obstacle;
use crate::model::parse::constraint::{Constraint, Selection};

pub const RULE: Rule = Rule {
    name: "constraint",
    suit,
    narrow,
    ..Rule::NONE
};

fn suit(trial: &Trial<'_>, candidates: &mut Candidates) {
    if !trial.needs.features.is_empty() {
        let allowed =
            divisions(trial).map_or_else(|| select(trial).allowed, |kept| kept.allowed.clone());
        candidates.keep(&allowed.into(), || Obstacle::Features);
    }
}

fn narrow(trial: &Trial<'_>, candidates: &mut Candidates) {
    candidates.selection = divisions(trial);
}

/// For a constraint that has counts, as in `a*2`, or choices, as in `[a|b]`.
fn divisions(trial: &Trial<'_>) -> Option<Arc<Selection>> {
    let features = &trial.needs.features;
    let key = || (Arc::clone(features), nodes(trial));
    (features.contains('[') || features.contains('*')).then(|| match trial.scheduler.remembers {
        true => trial.inventory.memo.selection(key(), || select(trial)),
        false => Arc::new(select(trial)),
    })
}

/// Without counts, it matters only whether the job has one node or several.
fn nodes(trial: &Trial<'_>) -> u64 {
    match trial.needs.features.contains('*') {
        true => trial.needs.nodes,
        false => trial.needs.max_nodes.min(2),
    }
}

fn select(trial: &Trial<'_>) -> Selection {
    let constraint =
        Constraint::parse(&trial.needs.features).expect("needs hold only constraints that parse");
    constraint.select(
        &trial.inventory.features(trial.scheduler.table),
        nodes(trial),
    )
}
