//! What the limits allow a user who has no jobs and no limits of their own.

use fixedbitset::FixedBitSet;

use super::room::{Request, Tariff};
use super::rule::{Owner, Rule, RuleBook, Subject};
use crate::analysis::view::View;
use crate::model::accounting::Sharers;
use crate::model::resource::{Amounts, Resource};

/// The limits of a partition's QOS, of the default QOS and of the root account.
#[derive(Debug)]
pub struct NewcomerLimits {
    rules: Vec<Rule>,
    /// Beside `rules`. A limit on nodes counts each node once, and these are the ones that it has
    /// counted, beside [`crate::model::node::Nodes::all`].
    counted_nodes: Vec<FixedBitSet>,
    tariff: Tariff,
}

/// A one-node job, as each of the limits sees it.
pub struct NewcomerJob(Vec<Request>);

impl NewcomerLimits {
    /// `None` if no limits are enforced, or they could not be read.
    pub fn of(view: &View<'_>, partition_qos: &str) -> Option<Self> {
        let config = view.config().filter(|config| config.enforces_limits)?;
        let accounting = view.accounting()?;
        let qos = accounting.default_qos();
        let book = RuleBook::new(accounting);
        let mut rules = book.rules(Subject {
            association: book.association(accounting.root()?.id)?,
            qos: qos.and_then(|qos| accounting.qos_index(&qos.name)),
            partition_qos: accounting.qos_index(partition_qos),
            uid: None,
        });
        rules.retain(|rule| rule.enforced);
        let counted = |rule| counted_nodes(view, rule).unwrap_or_default();
        Some(Self {
            counted_nodes: rules.iter().map(counted).collect(),
            rules,
            tariff: Tariff::new(qos, config.safe_limits),
        })
    }

    pub fn is_empty(&self) -> bool {
        self.rules.is_empty()
    }

    /// Whether a limit on nodes has counted this one. Slurm prefers such a node to its equals.
    pub fn has_counted(&self, node: usize) -> bool {
        self.counted_nodes.iter().any(|nodes| nodes.contains(node))
    }

    pub fn job(&self, charged: &Amounts, minutes: Option<u32>) -> NewcomerJob {
        let request = |rule: &Rule| Request {
            amount: (rule.limit.resource.as_ref()).map_or(0, |resource| amount(charged, resource)),
            nodes: 1,
            per_node: 1,
            minutes,
            tariff: self.tariff,
        };
        NewcomerJob(self.rules.iter().map(request).collect())
    }

    /// Whether one such job could start, limits on nodes aside.
    pub fn admits_one(&self, NewcomerJob(requests): &NewcomerJob) -> bool {
        let mut pairs = self.rules.iter().zip(requests);
        pairs.all(|(rule, request)| rule.counts_nodes() || rule.room(request, 0.0) != Some(0))
    }

    /// How many jobs start before a limit refuses one. `rooms` has the nodes in the order in which
    /// Slurm fills them, each with the job that it would give and how many it has room for.
    pub fn admitted<'a>(&self, rooms: impl Iterator<Item = (usize, &'a NewcomerJob, u64)>) -> u64 {
        let (mut ahead, mut admitted) = (vec![0.0; self.rules.len()], 0_u64);
        let mut used = FixedBitSet::new();
        for (node, NewcomerJob(requests), jobs) in rooms {
            let (mut allowed, is_new) = (jobs, !used.contains(node));
            used.grow_and_insert(node);
            for (at, (rule, request)) in self.rules.iter().zip(requests).enumerate() {
                let room = rule.room(request, ahead[at]).unwrap_or(u64::MAX);
                let times = match rule.counts_nodes() {
                    true => u64::from(is_new && !self.counted_nodes[at].contains(node)),
                    false => jobs,
                };
                if room < times {
                    allowed = allowed.min(room);
                }
                ahead[at] += rule.charge(request) * times as f64;
            }
            admitted = admitted.saturating_add(allowed);
            if allowed < jobs {
                break;
            }
        }
        admitted
    }
}

/// The nodes of the running jobs under a group's limit on nodes.
fn counted_nodes(view: &View<'_>, rule: &Rule) -> Option<FixedBitSet> {
    if !rule.counts_nodes() || rule.limit.kind.sharers() != Sharers::All {
        return None;
    }
    let (jobs, nodes, partitions) = (view.jobs()?, view.nodes()?, view.partitions()?);
    let qos = match rule.owner {
        Owner::Qos(index) => Some(&view.accounting()?.qos[index].name),
        Owner::Association(_) => None,
    };
    let has_it =
        |name: &String| (partitions.iter()).any(|own| own.name == *name && Some(&own.qos) == qos);
    let partition_has_it: Vec<bool> = jobs.partitions.iter().map(has_it).collect();
    let mut counted = FixedBitSet::with_capacity(nodes.all.len());
    for job in jobs.all.iter().filter(|job| job.is_active()) {
        if qos.is_none_or(|qos| jobs.qos[job.links.qos as usize] == *qos)
            || partition_has_it[jobs.partition_list(job).members[0]]
        {
            counted.extend(nodes.indexes(jobs.nodes(job)));
        }
    }
    Some(counted)
}

fn amount(per_job: &Amounts, limited: &Resource) -> u64 {
    match &*limited.name {
        "node" => 1,
        // Without `TRESBillingWeights`, a job is billed for its CPUs.
        "billing" if !per_job.contains_key(limited) => amount(per_job, &Resource::CPU),
        _ => (per_job.iter())
            .filter(|(resource, _)| limited.accepts(resource))
            .map(|(_, amount)| amount)
            .sum(),
    }
}
