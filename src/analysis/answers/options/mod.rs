//! The least changes that start a request now. Each changed submission is evaluated anew, and only
//! one that starts is offered.

mod figure;
mod raise;

use std::cell::Cell;

pub use self::figure::{Figure, GresList};
pub use self::raise::{Raise, raise};
use super::dry_run::refusal;
use crate::analysis::cluster::PartitionRules;
use crate::analysis::evaluate::Scheduler;
use crate::analysis::ids::QosId;
use crate::analysis::place::last_where;
use crate::analysis::request::submission::Submissions;
use crate::analysis::request::{Component, Request, Stage};
use crate::analysis::rules::access::Lists;
use crate::analysis::verdict::{Horizon, Obstacle, Verdict};
use crate::model::accounting::LimitKind;
use crate::model::parse::sbatch::{Exclusive, Options, Submission, TimeLimit};

/// For one search, in units of [`Request::work`]. Evaluating a component takes at least a 400th of it.
const MOST_WORK: u64 = 400_000;
/// How many other partitions, and how many other QOS, are offered.
const MOST_PLACES: usize = 3;
/// A gap before a reservation or another job's start closes while the reader types.
const SPARE_MINUTES: u64 = 5;
const YEAR_MINUTES: u64 = 365 * 24 * 60;

#[derive(Clone, Debug, PartialEq)]
pub enum Change {
    Figure(Figure),
    Partition,
    Qos,
    NotExclusive,
    NoConstraint,
    NoNodeList,
}

pub struct Alternative {
    pub change: Change,
    /// The one that was changed. A time limit changes in all of them.
    pub component: usize,
    pub submission: Submission,
    pub request: Request,
    /// Whether `scontrol update` can make the change, so that the job keeps its place in the queue.
    pub is_in_place: bool,
}

pub struct Search<'a> {
    submissions: &'a Submissions<'a>,
    submission: &'a Submission,
    /// `None` if the controller would not even make a job of it.
    request: Option<Request>,
    /// For a job that is submitted now.
    anew: &'a Scheduler<'a>,
    /// For a job that waits, at its place in the queue.
    in_place: Option<&'a Scheduler<'a>>,
    work: Cell<u64>,
}

impl<'a> Search<'a> {
    pub fn new(
        submissions: &'a Submissions<'a>,
        submission: &'a Submission,
        anew: &'a Scheduler<'a>,
        in_place: Option<&'a Scheduler<'a>>,
    ) -> Self {
        Self {
            submissions,
            submission,
            request: submissions.request(submission).ok(),
            anew,
            in_place: in_place.filter(|_| submission.components.len() == 1),
            work: Cell::default(),
        }
    }

    pub fn run(&self) -> Vec<Alternative> {
        let mut found = Vec::new();
        let scheduler = self.in_place.unwrap_or(self.anew);
        let mut verdict = Verdict::default();
        if let Some(request) = &self.request {
            verdict = scheduler.evaluate(request, Horizon::Now);
            // Otherwise every change would seem to help.
            if verdict.starts() && self.is_accepted(request) {
                return found;
            }
        }
        for (at, options) in self.submission.components.iter().enumerate() {
            let figures =
                Figure::all(options).filter(|&figure| at == 0 || figure != Figure::Minutes);
            found.extend(figures.filter_map(|figure| self.nearest(at, figure, &verdict)));
            if options.exclusive == Some(Exclusive::Node) {
                found.extend(self.changed(at, Change::NotExclusive, |o| o.exclusive = None));
            }
            if options.constraint.is_some() {
                found.extend(self.changed(at, Change::NoConstraint, |o| o.constraint = None));
            }
            if options.nodelist.is_some() {
                found.extend(self.changed(at, Change::NoNodeList, |o| o.nodelist = None));
            }
            found.extend(self.other_qos(at));
            found.extend(self.other_partitions(at));
        }
        found
    }

    fn component(&self, at: usize) -> Option<&Component> {
        Some(&self.request.as_ref()?.components[at])
    }

    fn is_accepted(&self, request: &Request) -> bool {
        request.components[0].stage != Stage::New
            || refusal(self.anew, request, self.submission.tasks()).is_none()
    }

    /// The changed submission, with its verdict. `None` once the work has run out.
    fn attempt(
        &self,
        at: usize,
        change: Change,
        edit: impl Fn(&mut Options),
    ) -> Option<(Alternative, Verdict)> {
        self.spend(MOST_WORK / 400 * self.submission.components.len() as u64);
        (self.work.get() <= MOST_WORK).then_some(())?;
        let mut submission = self.submission.clone();
        match change {
            Change::Figure(Figure::Minutes) => submission.components.iter_mut().for_each(edit),
            _ => edit(&mut submission.components[at]),
        }
        let request = self.submissions.request(&submission).ok()?;
        self.spend(request.work());
        let keeps_shape = change != Change::Partition || self.can_move_in_place(at, &request);
        let in_place = (self.in_place)
            .filter(|_| keeps_shape && change.can_be_made_in_place(&submission.components[at]));
        let verdict = (in_place.unwrap_or(self.anew)).evaluate(&request, Horizon::Now);
        let alternative = Alternative {
            change,
            component: at,
            submission,
            request,
            is_in_place: in_place.is_some(),
        };
        Some((alternative, verdict))
    }

    /// A job that is moved keeps its count of nodes, and the whole nodes that its partition imposed.
    fn can_move_in_place(&self, at: usize, moved: &Request) -> bool {
        let all = &self.anew.cluster.inventory.partitions;
        let imposes = |rules: &PartitionRules| rules.gives_whole_nodes() || rules.exclusive_user;
        self.component(at).is_some_and(|old| {
            old.needs.nodes == moved.components[at].needs.nodes
                && !old.partitions.iter().any(|&id| imposes(&all[id]))
        })
    }

    fn spend(&self, work: u64) {
        self.work.set(self.work.get() + work);
    }

    fn changed(
        &self,
        at: usize,
        change: Change,
        edit: impl Fn(&mut Options),
    ) -> Option<Alternative> {
        let (alternative, verdict) = self.attempt(at, change, edit)?;
        (verdict.starts() && self.is_accepted(&alternative.request)).then_some(alternative)
    }

    /// The largest lower value that starts it, or else a slightly higher one.
    fn nearest(&self, at: usize, figure: Figure, verdict: &Verdict) -> Option<Alternative> {
        let options = &self.submission.components[at];
        // Slurm wants room for all of `--ntasks-per-node` on each node, so tasks go by whole nodes.
        let step = match (figure, options.ntasks_per_node) {
            (Figure::Tasks, Some(each)) => each.into(),
            _ => 1,
        };
        let is_even = |value| {
            figure != Figure::TasksPerNode
                || options.ntasks.is_none_or(|all| u64::from(all) % value == 0)
        };
        let own = figure
            .of(options)
            .or_else(|| self.implied(at, figure))?
            .div_ceil(step);
        let change = || Change::Figure(figure);
        let with = |value: u64| {
            let edit = |options: &mut Options| figure.set(options, value.saturating_mul(step));
            is_even(value).then(|| self.changed(at, change(), edit))?
        };
        let least = match options.time_min {
            Some(TimeLimit::Minutes(least)) if figure == Figure::Minutes => least,
            _ => 1,
        };
        // The least value is not always the easiest, as under `MinNodes`.
        let probes = match own {
            ..=8 => Vec::from_iter((least.into()..own).rev()),
            _ if figure.is_memory() || figure == Figure::Minutes => vec![least.into()],
            _ => vec![1, 2, 4, own / 4, own / 2, own - 1],
        };
        let Some(low) = (probes.into_iter()).find(|&value| value < own && with(value).is_some())
        else {
            let may_grow = figure == Figure::Nodes || verdict.obstacles().any(is_minimum);
            let higher = [own + 1, own + 2, own + 3]
                .into_iter()
                .chain([2, 4, 8].map(|times| own.saturating_mul(times)));
            return higher.filter(|_| may_grow).find_map(with);
        };
        let most = last_where(low, own - 1, |value| with(value).is_some());
        let is_a_gap = || {
            let longer = self.attempt(at, change(), |options| figure.set(options, most + 1));
            let is_fixed = |obstacle: &Obstacle| obstacle.is_refusal() || obstacle.is_counter();
            longer.is_none_or(|(_, verdict)| !verdict.obstacles().all(is_fixed))
        };
        let value = match figure {
            Figure::Minutes if is_a_gap() => (most - SPARE_MINUTES.min(most / 2)).max(low),
            _ if figure.is_memory() && most >= 10 << 10 => most - most % 1024,
            _ => most,
        };
        with(value)
    }

    /// An upper bound for a figure that it leaves to Slurm, if it could give that.
    fn implied(&self, at: usize, figure: Figure) -> Option<u64> {
        let (o, component) = (&self.submission.components[at], self.component(at)?);
        let inventory = &self.anew.cluster.inventory;
        match figure {
            Figure::Minutes => Some(YEAR_MINUTES),
            // The next component would inherit it.
            Figure::Memory if self.submission.components.len() > 1 && o.mem.is_none() => None,
            Figure::Memory if o.mem_per_cpu.or(o.mem_per_gpu).is_none() => {
                (inventory.types.iter().map(|each| each.memory + 1)).max()
            }
            Figure::CpusPerGpu if o.cpus_per_task.is_none() && component.needs.has_gpus() => {
                let partitions = component.partitions.iter();
                (partitions.filter_map(|&id| inventory.partitions[id].defaults.cpus_per_gpu)).max()
            }
            _ => None,
        }
    }

    fn other_partitions(&self, at: usize) -> Vec<Alternative> {
        let (scheduler, component) = (self.anew, self.component(at));
        let is_for_everybody = |rules: &PartitionRules| {
            let (accounts, access) = (scheduler.accounts.as_ref(), &rules.record.access);
            let lists = Lists::new(scheduler.view, scheduler.config, accounts, access);
            lists.enforced().iter().all(|(_, is_enforced)| !is_enforced)
        };
        let others = (scheduler.cluster.inventory.partitions.iter()).filter(|rules| {
            (rules.record.state == "up" && !rules.record.hidden)
                && component.is_none_or(|own| *own.partitions != [rules.id])
                && (self.submissions.person.is_some() || is_for_everybody(rules))
        });
        let moved = others.filter_map(|rules| {
            self.changed(at, Change::Partition, |options| {
                options.partitions = vec![rules.record.name.clone()];
            })
        });
        moved.take(MOST_PLACES).collect()
    }

    fn other_qos(&self, at: usize) -> Vec<Alternative> {
        let Some(Component { submitter, .. }) = self.component(at) else {
            return Vec::new();
        };
        let accounts = self.anew.accounts.as_ref();
        let allowed = accounts.zip(submitter.association).and_then(|(all, id)| {
            let ids = all.association(id)?.allowed_qos.iter().map(|&id| QosId(id));
            Some(
                ids.filter(|id| !submitter.qos.contains(id))
                    .filter_map(|id| all.qos(id)),
            )
        });
        let moved = allowed.into_iter().flatten().filter_map(|qos| {
            self.changed(at, Change::Qos, |options| {
                options.qos = Some(qos.name.clone());
            })
        });
        moved.take(MOST_PLACES).collect()
    }
}

impl Change {
    fn can_be_made_in_place(&self, options: &Options) -> bool {
        use Figure::*;
        match self {
            Self::Partition | Self::Qos | Self::NoConstraint => true,
            Self::Figure(Minutes | Memory | MemoryPerCpu | Licenses) => true,
            // The controller would keep the totals that it once worked out from these.
            Self::Figure(Gres(GresList::Gres, _) | CpusPerTask | Tasks | Nodes) => {
                options.gpus.is_empty() && options.gpus_per_task.is_empty()
            }
            _ => false,
        }
    }
}

fn is_minimum(obstacle: &Obstacle) -> bool {
    matches!(obstacle, Obstacle::Limit(breach) if breach.limit.limit.kind == LimitKind::MinTres)
}
