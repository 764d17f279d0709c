//! One pass of the main scheduler, to see which nodes it gives to no later job.

use foldhash::HashMap;

use crate::analysis::fit::{Cluster, NodeSet, Router, queue_order};
use crate::model::job::Job;
use crate::model::job::reason::Reason;
use crate::model::job::shape::Needs;
use crate::model::job::table::Jobs;
use crate::model::node::Nodes;

/// What a waiting job holds up.
#[derive(Clone, Copy)]
enum Claim<'a> {
    /// Only the nodes that it names.
    Named(&'a Needs),
    /// Its partition, as its reason tells.
    Partition,
    /// Each partition in which it finds its nodes busy. Its reason tells only of the last.
    WhereBusy,
}

/// By the tier of the jobs that hold them up.
pub fn contested(
    cluster: &Cluster,
    nodes: &Nodes,
    jobs: &Jobs,
    router: &mut Router<'_>,
) -> HashMap<u16, NodeSet> {
    let (mut turns, mut first_in) = (Vec::new(), HashMap::default());
    for job in jobs.all.iter().filter(|job| job.is_waiting()) {
        let Some(claim) = claim(jobs, job, router) else {
            continue;
        };
        for partition in router.choice.partitions(job) {
            let tier = cluster.partitions[partition].rules.tier;
            let turn = (queue_order(jobs, job, tier), job, partition, claim);
            // Behind the first such job, the scheduler looks at no other in that partition.
            let first = matches!(claim, Claim::Partition)
                .then(|| *first_in.entry(partition).or_insert(turns.len()));
            match first.and_then(|at| turns.get_mut(at)) {
                None => turns.push(turn),
                Some(first) if turn.0 < first.0 => *first = turn,
                Some(_) => {}
            }
        }
    }
    turns.sort_by(|(a, ..), (b, ..)| a.cmp(b));

    let (mut contested, mut left) = (HashMap::default(), cluster.healthy.clone());
    let mut is_passed_over: Vec<_> = (cluster.partitions.iter())
        .map(|partition| !partition.rules.schedules)
        .collect();
    for (_, job, at, claim) in turns {
        let partition = &cluster.partitions[at];
        let taken = match claim {
            _ if is_passed_over[at] => continue,
            Claim::Named(needs) => cluster.set(cluster.ranks(nodes, &needs.required)),
            Claim::WhereBusy if !finds_them_busy(cluster, jobs, router, job, at, &left) => continue,
            Claim::WhereBusy | Claim::Partition => {
                is_passed_over[at] = true;
                partition.members.clone()
            }
        };
        left.difference_with(&taken);
        let in_tier: &mut NodeSet = contested.entry(partition.rules.tier).or_default();
        in_tier.union_with(&taken);
    }
    contested
}

fn claim<'a>(jobs: &'a Jobs, job: &Job, router: &Router<'_>) -> Option<Claim<'a>> {
    let shape = jobs.shape(job);
    if let Some(needs) = (shape.needs.as_ref()).filter(|needs| needs.names_all_its_nodes()) {
        let is_tried = job.reason.is_found_on_nodes() || router.choice.may_run_elsewhere(job);
        return (job.priority > 0 && is_tried).then_some(Claim::Named(needs));
    }
    let claim = if jobs.partition_list(job).members.len() > 1 {
        let is_tried = jobs.waits_for_nodes(job) || router.choice.may_run_elsewhere(job);
        is_tried.then_some(Claim::WhereBusy)
    } else {
        // Backfill can clear the reason of a job that it plans. The main scheduler still meets
        // that job before any later one.
        let found_them_busy = matches!(job.reason.name, "Resources" | "Priority")
            || *job.reason == Reason::FALSE_INVALID_ACCOUNT
            || (job.planned && job.reason.name == "None");
        found_them_busy.then_some(Claim::Partition)
    };
    claim.filter(|_| shape.reservation.is_empty() && !router.choice.is_refused(job))
}

/// A job that could not run on what is `left` holds up nothing, unless that is too few nodes.
fn finds_them_busy(
    cluster: &Cluster,
    jobs: &Jobs,
    router: &mut Router<'_>,
    job: &Job,
    partition: usize,
    left: &NodeSet,
) -> bool {
    let nodes = left.intersection_count(&cluster.partitions[partition].members) as u64;
    router.routes_in(job, &[partition]).iter().any(|route| {
        let mut usable = left.clone();
        usable.difference_with(&route.window.closed);
        (route.sizing(cluster, jobs, job))
            .is_some_and(|sizing| nodes < sizing.needs.nodes || route.could_run(&sizing, &usable))
    })
}
