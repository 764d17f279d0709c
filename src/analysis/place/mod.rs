//! Chooses a job's nodes among those that the rules have left, and divides it among them.

mod bulk;
pub mod offers;
mod selection;

use self::offers::Offers;
pub use self::selection::last_where;
use self::selection::{Goal, Pool, Selection};
use super::evaluate::purchase;
use super::ids::NodeSet;
use super::rules::Candidates;
use super::rules::topology::{Spread, wants_neighbours};
use super::trial::Trial;
use super::verdict::{Grants, Shortage, Totals, Within};

/// Slurm takes idle CPUs before it gives a CPU to a second job, and preempts only if it must.
pub fn place(trial: &Trial<'_>, candidates: &Candidates) -> Result<Grants, Shortage> {
    let (victims, plain) = (trial.victims(), Offers::new(trial, candidates));
    let shares_cpus = trial.rules.shares_cpus(trial.least.oversubscribe);
    let gentler = [
        shares_cpus.then(|| plain.on_idle_cpus()),
        victims.is_some().then_some(plain),
    ];
    let mut gentler = gentler.into_iter().flatten();
    if let Some(grants) = gentler.find_map(|offers| in_any_choice(offers).ok()) {
        return Ok(grants);
    }
    let offers = plain.preempting(victims.as_deref()).with_new_nodes();
    in_any_choice(offers).map_err(|shortage| match shortage.within {
        // Where there are too few nodes anyway, that is the plainer reason.
        Within::Choice | Within::Tree | Within::Switches(_) | Within::Blocks | Within::Run
            if trial.scheduler.explains =>
        {
            let mut selection = Selection::new(offers);
            (meet(&mut selection, None, Goal::of(trial), Within::Partition).err())
                .unwrap_or(shortage)
        }
        _ => shortage,
    })
}

/// The first that adds no node, or else the one that adds the cheapest. Failing that, the nearest miss.
fn best_of<T>(
    tries: impl Iterator<Item = Result<T, Shortage>>,
    cost: impl Fn(&T) -> Option<(usize, u64)>,
) -> Option<Result<T, Shortage>> {
    let mut best: Option<Result<T, Shortage>> = None;
    for next in tries {
        let is_better = match (&next, &best) {
            (Ok(found), _) if cost(found).is_none() => return Some(next),
            (_, None) | (Ok(_), Some(Err(_))) => true,
            (Ok(found), Some(Ok(best))) => cost(found) < cost(best),
            (Err(miss), Some(Err(best))) => miss.found > best.found,
            (Err(_), Some(Ok(_))) => false,
        };
        if is_better {
            best = Some(next);
        }
    }
    best
}

fn in_any_choice(offers: Offers<'_>) -> Result<Grants, Shortage> {
    let choices = offers
        .candidates
        .selection
        .iter()
        .flat_map(|selection| &selection.choices);
    let tries = choices.map(|choice| in_choice(offers, Some(&choice.clone().into())));
    best_of(tries, |grants| purchase(grants)).unwrap_or_else(|| in_choice(offers, None))
}

fn in_choice(offers: Offers<'_>, choice: Option<&NodeSet>) -> Result<Grants, Shortage> {
    let (goal, mut selection) = (Goal::of(offers.trial), Selection::new(offers));
    match &offers.candidates.spread {
        None if wants_neighbours(offers.trial) => selection = in_any_run(offers, choice, goal)?,
        None if choice.is_some() => meet(&mut selection, choice, goal, Within::Choice)?,
        None => meet(&mut selection, choice, goal, Within::Partition)?,
        Some(spread) => {
            for segment in 1..=spread.segments {
                in_any_domain(
                    &mut selection,
                    choice,
                    spread,
                    goal.part(segment, spread.segments),
                )?;
            }
        }
    }
    selection.divide(goal)
}

/// Takes the shortest run of neighbours that is enough. Nobody knows what new nodes will be called, so
/// they count as neighbours only of each other.
fn in_any_run<'a>(
    offers: Offers<'a>,
    choice: Option<&NodeSet>,
    goal: Goal,
) -> Result<Selection<'a>, Shortage> {
    let mut nodes = offers.candidates.nodes.clone();
    choice.inspect(|choice| nodes &= choice);
    let mut nodes = Vec::from_iter(offers.real(&nodes).map(|offer| offer.like));
    nodes.sort_unstable();
    let mut runs = Vec::from_iter(nodes.chunk_by(|a, b| a.index() + 1 == b.index()));
    runs.sort_by_key(|run| run.len());
    // Of the runs with too few nodes, only the longest can be the nearest miss.
    let short = runs.partition_point(|run| (run.len() as u64) < goal.totals.nodes);
    let real = (runs[short.saturating_sub(1)..].iter()).map(|run| {
        (
            Pool::Real,
            Some(offers.trial.inventory.set(run.iter().copied())),
        )
    });
    let tries = real
        .chain([(Pool::Copies, choice.cloned())])
        .map(|(pool, within)| {
            let mut selection = Selection::new(offers);
            selection.pool = Some(pool);
            meet(&mut selection, within.as_ref(), goal, Within::Run).map(|()| selection)
        });
    best_of(tries, |selection| selection::purchase(&selection.chosen))
        .expect("copies are always tried")
}

/// Chooses more nodes within one block, or under one top switch, until they meet `goal`.
fn in_any_domain(
    selection: &mut Selection<'_>,
    choice: Option<&NodeSet>,
    spread: &Spread,
    goal: Goal,
) -> Result<(), Shortage> {
    let (offers, fixed) = (selection.offers, selection.chosen.len());
    let domains = &offers.trial.inventory.fabrics[spread.fabric].levels[spread.level].domains;
    let usable = offers.candidates.eligible();
    let tries = domains
        .iter()
        .filter(|domain| domain.nodes.overlaps(&usable.nodes))
        .map(|domain| {
            let mut within = match spread
                .most_leaves
                .filter(|&most| most < domain.leaves.len() as u64)
            {
                Some(most) => selection.roomiest(&domain.leaves, most),
                None => domain.nodes.clone(),
            };
            choice.inspect(|choice| within &= choice);
            let outcome = meet(selection, Some(&within), goal, spread.within);
            let chosen = selection.chosen.split_off(fixed);
            outcome.map(|()| chosen)
        });
    let nothing = Shortage {
        within: spread.within,
        wanted: goal.totals,
        found: Totals::default(),
    };
    let chosen = best_of(tries, |chosen| selection::purchase(chosen)).unwrap_or(Err(nothing))?;
    selection.chosen.extend(chosen);
    Ok(())
}

/// The nodes that it names come first, then those that its constraint counts, and then the rest.
fn meet(
    selection: &mut Selection<'_>,
    within: Option<&NodeSet>,
    goal: Goal,
    scope: Within,
) -> Result<(), Shortage> {
    let candidates = selection.offers.candidates;
    let named = candidates
        .named
        .iter()
        .map(|named| (named.len(), named.clone(), Within::Named));
    let counts = candidates
        .selection
        .iter()
        .flat_map(|selection| &selection.counts)
        .enumerate();
    let counts =
        counts.map(|(at, (count, nodes))| (*count, nodes.clone().into(), Within::Count(at)));
    let is_whole = goal.totals.nodes >= selection.offers.trial.needs.nodes;
    let (mut credited, start) = (Vec::new(), selection.chosen.len());
    for (count, mut nodes, part) in named.chain(counts).filter(|_| is_whole && start == 0) {
        within.inspect(|within| nodes &= within);
        // A node that it names fills one count too.
        let named = candidates
            .named
            .iter()
            .flat_map(NodeSet::iter)
            .filter(|_| part != Within::Named);
        let filling = Vec::from_iter(
            named
                .filter(|&node| nodes.contains(node) && !credited.contains(&node))
                .take(count as usize),
        );
        let before = selection.totals().nodes - filling.len() as u64;
        credited.extend(filling);
        if !selection.extend(
            Some(&nodes),
            Goal::nodes(before.saturating_add(count)),
            part != Within::Named,
        ) {
            let nodes = |nodes| Totals {
                nodes,
                ..Totals::default()
            };
            return Err(Shortage {
                within: part,
                wanted: nodes(count),
                found: nodes(selection.totals().nodes - before),
            });
        }
    }
    match selection.extend(within, goal, true) {
        true => Ok(()),
        false => Err(Shortage {
            within: scope,
            wanted: goal.totals,
            found: selection.totals(),
        }),
    }
}
