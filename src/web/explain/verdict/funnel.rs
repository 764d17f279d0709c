//! A partition's nodes, and what each rule leaves of them.

use serde::Serialize;

use super::Teller;
use crate::analysis::verdict::{Attempt, Horizon, Obstacle, Step};
use crate::web::explain::words;

#[derive(Debug, Serialize)]
pub struct FunnelRow {
    pub rule: &'static str,
    pub text: String,
    /// Those that are left.
    pub nodes: u64,
}

impl Teller<'_> {
    /// For the partition in which it starts, or else the most promising one.
    pub fn funnel(&self) -> Option<Vec<FunnelRow>> {
        let verdict = self.scheduler.evaluate(self.request, Horizon::Now);
        let own = (verdict.attempts.iter()).rfind(|attempt| attempt.component == self.component);
        let attempt = self.failed_attempts(&verdict).first().copied().or(own)?;
        let rules = &self.scheduler.cluster.inventory.partitions[attempt.partition];
        let mut left = rules.members.len();
        let mut rows = vec![FunnelRow {
            rule: "partition",
            text: format!("In partition {}", rules.record.name),
            nodes: left,
        }];
        let steps = attempt.funnel.as_ref()?.steps.iter();
        for step in steps.filter(|step| !step.removed.is_empty()) {
            let text = self.survivors(attempt, step);
            if rows.last().is_some_and(|last| last.text == text) {
                rows.pop();
            }
            left = left.saturating_sub(step.removed.len());
            rows.push(FunnelRow {
                rule: step.rule,
                text,
                nodes: left,
            });
        }
        Some(rows)
    }

    /// What the nodes have in common that a step leaves.
    fn survivors(&self, attempt: &Attempt, step: &Step) -> String {
        let needs = &self.request.components[attempt.component].needs;
        let plain = match &step.obstacle {
            Obstacle::Features => {
                return format!("With the features {}", words::quoted(&needs.features));
            }
            Obstacle::TooSmall {
                resource, asked, ..
            } => return format!("Built with at least {}", words::amount(resource, *asked)),
            Obstacle::Busy(Some(resource)) => {
                let each = attempt.funnel.iter().flat_map(|funnel| &funnel.each);
                let asked = each.into_iter().find(|(own, _)| own.name == resource.name);
                return asked.map_or("With enough room".to_owned(), |(own, &amount)| {
                    format!("With room for {}", words::amount(own, amount))
                });
            }
            Obstacle::Busy(None) => "Not kept for another user",
            Obstacle::LeafInUse => "In a switch or block without jobs",
            Obstacle::Excluded => "Not excluded by --exclude",
            Obstacle::NotNamed => "Named by --nodelist",
            Obstacle::OutsideReservation => "In its reservation",
            Obstacle::Failed => "In service",
            Obstacle::Rebooting => "Not rebooting",
            Obstacle::Pausing => "Not completing a job or powering down",
            Obstacle::Reserved { maintenance, .. } => match maintenance {
                true => "Clear of maintenance until it would end",
                false => "Not reserved for others before it would end",
            },
            Obstacle::Planned { .. } | Obstacle::Behind { .. } => "Not kept for a job ahead",
            _ => return format!("Not ruled out by {}", step.rule),
        };
        plain.to_owned()
    }
}
