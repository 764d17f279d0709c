//! What would become of a job that is submitted now. It asks the controller nothing.

use std::sync::{Mutex, PoisonError};

use serde::Serialize;

use super::Amount;
use super::job::LimitAnswer;
use crate::model::job::reason::Cause;
use crate::model::parse::sbatch::{self, Options, Parsed, Release, Why};
use crate::model::privacy::PrivateData;
use crate::model::snapshot::Person;
use crate::process::users::People;
use crate::web::explain::{Advice, DryRun, Failure, FunnelRow, words};
use crate::web::link::Link;
use crate::web::privacy::Carries;
use crate::web::scene::{Refusal, Scene};

/// What the reader typed.
#[derive(Debug)]
pub struct Question {
    pub user: String,
    /// `None` asks for the empty form.
    pub args: Option<String>,
}

#[derive(Debug, Serialize)]
pub struct DryRunAnswer {
    pub verdict: &'static str,
    cause: Option<&'static str>,
    explanation: String,
    limit: Option<LimitAnswer>,
    pub partition: Option<Link>,
    pub resources: Option<Vec<Amount>>,
    pub funnel: Option<Vec<FunnelRow>>,
    pub options: Vec<Advice>,
    pub unmodelled: Vec<String>,
    as_of: i64,
    #[serde(skip)]
    pub finding: String,
    #[serde(skip)]
    pub remedy: String,
}

/// Whether this reader has the form at all.
pub fn require(scene: &Scene<'_>) -> Result<(), Refusal> {
    scene.partitions()?;
    scene.allow(DryRunAnswer::PRIVATE)
}

pub fn may_name(scene: &Scene<'_>, user: &str) -> bool {
    scene.is_reader(user) || !scene.hides(PrivateData::OWNERS)
}

pub fn answer(
    scene: &Scene<'_>,
    people: &Mutex<People>,
    question: &Question,
) -> Result<DryRunAnswer, Refusal> {
    require(scene)?;
    let not_analysed = || Refusal::Unavailable("The queue could not be analysed.".to_owned());
    let config = scene.view.config().ok_or_else(not_analysed)?;
    let release = Release::of(&config.version).ok_or_else(not_analysed)?;
    let parsed = sbatch::parse(question.args.as_deref().unwrap_or_default(), release)
        .map_err(|error| Refusal::BadRequest(format!("Not understood: {error}.")))?;
    let (user, all) = (question.user.trim(), &parsed.submission.components);
    // The answer tells of the user's accounts, limits and jobs, and of whatever is named.
    if !user.is_empty() && !may_name(scene, user) {
        return Err(scene.private(PrivateData::OWNERS));
    }
    if user.is_empty() && all.iter().any(|o| o.account.is_some() || o.qos.is_some()) {
        scene.allow(PrivateData::ASSOCIATIONS)?;
    }
    if all.iter().any(|options| options.reservation.is_some()) {
        scene.allow(PrivateData::RESERVATIONS)?;
    }
    let person = (!user.is_empty()).then(|| person(scene, people, user));
    let person = person.transpose()?;
    let dry_run = DryRun {
        view: &scene.view,
        submission: &parsed.submission,
        person: person.as_ref(),
        clock: &scene.clock,
        shown: scene.disclosure(),
    };
    let outcome = dry_run.outcome().map_err(|failure| match failure {
        Failure::NotAnalysed => not_analysed(),
        Failure::TooLarge => Refusal::BadRequest(
            "It has too many nodes, features, partitions or QOS to be analysed.".to_owned(),
        ),
    })?;
    let told = outcome.explanation;
    let mut unmodelled = unmodelled(scene, &parsed, outcome.verdict);
    unmodelled.extend(outcome.doubts);
    Ok(DryRunAnswer {
        verdict: outcome.verdict,
        cause: outcome.cause.map(Cause::label),
        explanation: format!("{} {}", told.finding, told.remedy)
            .trim_end()
            .to_owned(),
        limit: told.limit.map(LimitAnswer::from),
        partition: outcome.partition.map(|name| Link::partition(&name)),
        resources: outcome.resources.map(|all| {
            Vec::from_iter((all.iter()).map(|(resource, &amount)| Amount::new(resource, amount)))
        }),
        funnel: told.funnel,
        options: told.options,
        unmodelled,
        as_of: scene.clock.now,
        finding: told.finding,
        remedy: told.remedy,
    })
}

fn person(scene: &Scene<'_>, people: &Mutex<People>, name: &str) -> Result<Person, Refusal> {
    let partitions = scene.partitions()?.iter();
    let mut groups = Vec::from_iter(partitions.flat_map(|each| each.access.allow_groups.clone()));
    groups.sort_unstable();
    groups.dedup();
    let found = (people.lock().unwrap_or_else(PoisonError::into_inner)).find(name, groups);
    // The controller's host may know users whom this one does not.
    let known_to_slurm = || {
        let mut associations =
            (scene.view.accounting().into_iter()).flat_map(|all| &all.associations);
        let uids = scene.view.jobs().map_or(&[][..], |jobs| &jobs.uids);
        let uid = (associations.find_map(|each| each.uid.filter(|_| each.user == name)))
            .or(name.parse().ok().filter(|uid| uids.contains(uid)))?;
        Some(Person {
            uid,
            name: name.to_owned(),
            groups: None,
        })
    };
    let name = words::quoted(name);
    match found {
        Some(Some(person)) => Ok(person),
        Some(None) => known_to_slurm()
            .ok_or_else(|| Refusal::BadRequest(format!("There is no user “{name}”."))),
        None => Err(Refusal::Unavailable(format!(
            "This host's directory does not say who “{name}” is."
        ))),
    }
}

/// What the answer could not take into account, each as a sentence.
fn unmodelled(scene: &Scene<'_>, parsed: &Parsed, verdict: &str) -> Vec<String> {
    let mut all = Vec::new();
    if let Some(config) = scene.view.config() {
        all.extend((config.job_submit_plugins.iter()).map(|name| {
            format!("The site's job_submit plugin {name} may change or refuse the job.")
        }));
        if config.has_accounting && scene.view.accounting().is_none() {
            all.push("Accounts, QOS and limits were not read.".to_owned());
        }
        if config.fair_share.is_some() && verdict == "waits" {
            all.push("Its priority is taken to be the lowest in the queue.".to_owned());
        }
    }
    let mut names = Vec::from_iter(parsed.submission.components.iter().flat_map(unheeded));
    names.sort_unstable();
    names.dedup();
    all.extend(
        names
            .iter()
            .map(|name| format!("--{name} is not taken into account.")),
    );
    all.extend(parsed.script.iter().map(|name| {
        let name = words::quoted(name);
        format!("The #SBATCH lines of {name} are not known. Paste the script instead.")
    }));
    all.extend(parsed.ignored.iter().map(|ignored| {
        let text = words::quoted(&ignored.text);
        match ignored.why {
            Why::AfterFirstCommand { line } => {
                format!("sbatch ignores line {line}, which follows the first command: {text}")
            }
            Why::Comment { line } => format!("sbatch takes line {line} for a comment: {text}"),
            Why::AfterScriptName => {
                format!("What follows the script's name goes to the script: {text}")
            }
        }
    }));
    all
}

fn unheeded(options: &Options) -> impl Iterator<Item = &'static str> {
    let has_sizes = (options.nodes.as_ref()).is_some_and(|nodes| !nodes.sizes.is_empty());
    let with_fields = [
        ("cores-per-socket", options.cores_per_socket.is_some()),
        ("nodes as a list of sizes", has_sizes),
    ];
    let given = with_fields.into_iter().filter(|(_, is_given)| *is_given);
    (given.map(|(name, _)| name)).chain(options.unmodelled.iter().map(|given| given.name))
}

impl DryRunAnswer {
    pub fn headline(&self) -> (&'static str, &'static str) {
        match self.verdict {
            "starts" => ("good", "It would start now"),
            "preempts" => ("good", "It would start by preempting other jobs"),
            "waits" => ("warn", "It would wait"),
            _ => ("bad", "It would never run"),
        }
    }
}
