//! Which jobs a list's filters let through.

use std::sync::Arc;

use fixedbitset::FixedBitSet;
use foldhash::HashMap;

use super::account;
use super::selection::{bare_id, select};
use crate::analysis::answers::causes::Causes;
use crate::model::job::Job;
use crate::model::job::reason::Cause;
use crate::model::job::table::Jobs;
use crate::model::parse::hostlist;
use crate::model::privacy::PrivateData;
use crate::web::explain::{relatives, words};
use crate::web::filter::{Filter, Needle};
use crate::web::scene::{Refusal, Scene};

/// Every pending job, also where squeue shows a flag such as `REQUEUE_HOLD` in place of its state.
pub const WAITING: &str = "waiting";

/// What `squeue -o %T` prints, with what `%t` prints. The usual ones come first.
pub const STATES: [(&str, &str); 25] = [
    ("pending", "pd"),
    ("running", "r"),
    ("suspended", "s"),
    ("completing", "cg"),
    ("completed", "cd"),
    ("failed", "f"),
    ("cancelled", "ca"),
    ("timeout", "to"),
    ("out_of_memory", "oom"),
    ("node_fail", "nf"),
    ("preempted", "pr"),
    ("configuring", "cf"),
    ("boot_fail", "bf"),
    ("deadline", "dl"),
    ("expediting", "ex"),
    ("requeued", "rq"),
    ("requeue_fed", "rf"),
    ("requeue_hold", "rh"),
    ("resizing", "rs"),
    ("resv_del_hold", "rd"),
    ("revoked", "rv"),
    ("signaling", "si"),
    ("special_exit", "se"),
    ("stage_out", "so"),
    ("stopped", "st"),
];

type Test<'a> = Box<dyn Fn(usize, &Job) -> bool + 'a>;

/// A list's filters, ready to be tried on each record.
pub struct JobFilter<'a> {
    scene: &'a Scene<'a>,
    jobs: &'a Jobs,
    hides_some: bool,
    tests: Vec<Test<'a>>,
    /// With `id`, the tasks that it stands for in each record.
    selected: Option<HashMap<usize, u64>>,
    causes: Option<Arc<Causes>>,
    wanted_causes: Option<Vec<&'static str>>,
    wanted_reasons: Option<Vec<&'a str>>,
}

impl<'a> JobFilter<'a> {
    pub fn new(scene: &'a Scene<'a>, jobs: &'a Jobs, filter: &'a Filter) -> Result<Self, Refusal> {
        let prepared = Self {
            scene,
            jobs,
            hides_some: scene.hides(PrivateData::JOBS),
            tests: tests(scene, jobs, filter)?,
            selected: filter.get("id").map(|id| by_id(jobs, id)).transpose()?,
            causes: scene.view.derived::<Causes>(),
            wanted_causes: filter.choices("cause", Cause::LABELS)?,
            wanted_reasons: filter.values("reason"),
        };
        match prepared.is_by_cause() && prepared.causes.is_none() {
            true => Err(Refusal::Unavailable(
                "The queue could not be analysed.".to_owned(),
            )),
            false => Ok(prepared),
        }
    }

    fn is_by_cause(&self) -> bool {
        self.wanted_causes.is_some() || self.wanted_reasons.is_some()
    }

    /// How many of a record's tasks pass. None does unless the reader may see it.
    pub fn tasks(&self, place: usize, job: &Job) -> u64 {
        if (self.hides_some && !self.scene.may_see(self.jobs, job))
            || !self.tests.iter().all(|passes| passes(place, job))
        {
            return 0;
        }
        let most = match &self.selected {
            Some(selected) => selected.get(&place).copied().unwrap_or(0),
            None => job.tasks.into(),
        };
        match self.is_by_cause() {
            true => most.min(self.parts(place).map(|(_, tasks)| tasks).sum()),
            false => most,
        }
    }

    /// That of the first of a record's tasks that pass.
    pub fn cause(&self, place: usize) -> Option<Cause> {
        self.parts(place).next().map(|(cause, _)| cause)
    }

    fn parts(&self, place: usize) -> impl Iterator<Item = (Cause, u64)> {
        let all = (self.causes.iter()).flat_map(move |causes| causes.of(self.jobs, place));
        let wanted = all.filter(|part| {
            let is_reason = |name: &&str| name.eq_ignore_ascii_case(part.reason.name);
            (self.wanted_causes.as_ref()).is_none_or(|labels| labels.contains(&part.cause.label()))
                && (self.wanted_reasons.as_ref()).is_none_or(|names| names.iter().any(is_reason))
        });
        wanted.map(|part| (part.cause, part.tasks))
    }
}

/// The filters that take or leave a record whole. Each name is compared once, not for each job.
fn tests<'a>(scene: &Scene<'_>, jobs: &'a Jobs, filter: &Filter) -> Result<Vec<Test<'a>>, Refusal> {
    let mut tests: Vec<Test<'a>> = Vec::new();
    if let Some(values) = filter.values("state") {
        let states = values
            .into_iter()
            .map(state)
            .collect::<Result<Vec<_>, _>>()?;
        tests.push(Box::new(move |_, job| {
            states.iter().any(|state| is_in_state(job, state))
        }));
    }
    if let Some(names) = filter.values("partition") {
        let lists = marks(&jobs.partition_lists, |list| {
            (list.members.iter()).any(|&member| names.contains(&jobs.partitions[member].as_str()))
        });
        tests.push(Box::new(move |_, job| lists[job.links.partitions as usize]));
    }
    if let Some(names) = filter.values("user") {
        let users = marks(&jobs.uids, |&uid| {
            let spellings = [scene.view.users().label(uid), uid.to_string()];
            spellings.iter().any(|name| names.contains(&name.as_str()))
        });
        tests.push(Box::new(move |_, job| users[job.links.user as usize]));
    }
    if let Some(names) = filter.values("account") {
        let accounts = marks(&jobs.accounts, |own| {
            names.iter().any(|name| name.eq_ignore_ascii_case(own))
        });
        tests.push(Box::new(move |_, job| accounts[job.links.account as usize]));
    }
    if let Some(top) = filter.get("under") {
        let family = account::with_descendants(scene, top)?;
        let accounts = marks(&jobs.accounts, |own| family.contains(own));
        tests.push(Box::new(move |_, job| accounts[job.links.account as usize]));
    }
    if let Some(list) = filter.get("node") {
        let on_nodes = on_nodes(scene, jobs, list)?;
        let takes_ended = filter.get("state").is_some();
        tests.push(Box::new(move |place, job| {
            on_nodes[place] && (takes_ended || job.is_active() || job.completing)
        }));
    }
    if let Some(text) = filter.get("q") {
        tests.push(by_text(jobs, text));
    }
    Ok(tests)
}

fn marks<T>(items: &[T], passes: impl FnMut(&T) -> bool) -> Vec<bool> {
    items.iter().map(passes).collect()
}

fn state(typed: &str) -> Result<&'static str, Refusal> {
    let word = typed.to_lowercase().replace(['-', ' '], "_");
    let mut all = STATES.into_iter().chain([(WAITING, WAITING)]);
    let found = all.find(|&(name, code)| word == name || word == code);
    found.map(|(name, _)| name).ok_or_else(|| {
        let (typed, names) = (
            words::quoted(typed),
            STATES.map(|(name, _)| name).join(", "),
        );
        Refusal::BadRequest(format!("There is no state “{typed}”. It can be: {names}."))
    })
}

fn is_in_state(job: &Job, state: &str) -> bool {
    job.state_names.shown.eq_ignore_ascii_case(state) || (state == WAITING && job.is_waiting())
}

/// For each record, whether it runs or ran on a node of the host list.
fn on_nodes(scene: &Scene<'_>, jobs: &Jobs, list: &str) -> Result<Vec<bool>, Refusal> {
    let nodes = scene.nodes()?;
    let mut names = hostlist::expand(list).map_err(|_| {
        let list = words::quoted(list);
        Refusal::BadRequest(format!(
            "“{list}” is not a host list of at most 65,536 names."
        ))
    })?;
    names.sort_unstable();
    let is_named = |&index: &usize| names.binary_search(&nodes.all[index].name).is_ok();
    let named: FixedBitSet = (0..nodes.all.len()).filter(is_named).collect();
    Ok(marks(&jobs.all, |job| {
        nodes
            .indexes(jobs.nodes(job))
            .any(|index| named.contains(index))
    }))
}

/// The tasks that an id stands for in each record. A heterogeneous job's has all its components.
fn by_id(jobs: &Jobs, text: &str) -> Result<HashMap<usize, u64>, Refusal> {
    let text = bare_id(text);
    let selected = select(jobs, text).ok_or_else(|| {
        Refusal::BadRequest(format!("“{}” is not a job id.", words::quoted(text)))
    })?;
    let mut tasks: HashMap<usize, u64> = (selected.iter())
        .map(|part| (part.found.place, part.tasks))
        .collect();
    let first = selected.first().map(|part| &jobs.all[part.found.place]);
    if let Some(leader) = first.filter(|job| job.het.is_some_and(|het| text.parse() == Ok(het.id)))
    {
        tasks.extend(relatives(jobs, leader).into_iter().map(|place| (place, 1)));
    }
    Ok(tasks)
}

/// Part of a name, or a whole id, state or GPU model.
fn by_text<'a>(jobs: &'a Jobs, text: &str) -> Test<'a> {
    let (needle, ids) = (Needle::new(text), by_id(jobs, text).unwrap_or_default());
    let state = text.replace(' ', "_");
    let shapes = marks(&jobs.shapes, |shape| {
        (shape.amounts.iter()).any(|&(id, _)| needle.is(&jobs.resources[id].model))
    });
    Box::new(move |place, job| {
        shapes[job.links.shape as usize]
            || job.state_names.shown.eq_ignore_ascii_case(&state)
            || ids.contains_key(&place)
            || needle.is_in(jobs.name(job))
    })
}
