//! Jobs that wait for other jobs.

use super::{Awaited, Case, DryRun, Explanation, JobId, sentences, spelling, started, words};
use crate::model::job::{Job, Outcome, times};
use crate::model::parse::sbatch::Release;

/// How many conditions a sentence spells out.
const MOST_NAMED: usize = 3;

/// One condition of a list such as `afterok:7(unfulfilled),afterany:8_*(failed)`.
#[derive(Debug, PartialEq, Eq)]
struct Condition<'a> {
    kind: &'a str,
    /// Empty for `singleton`.
    job: &'a str,
    /// After the job's start, as in `after:7+30`.
    minutes: u32,
    failed: bool,
}

fn conditions(list: &str) -> Vec<Condition<'_>> {
    let mut conditions = Vec::new();
    for item in list.split([',', '?']).filter(|item| !item.is_empty()) {
        let (item, state) = item.split_once('(').unwrap_or((item, ""));
        let (kind, jobs) = item.split_once(':').unwrap_or((item, ""));
        conditions.extend(jobs.split(':').map(|job| {
            Condition {
                kind,
                // `+5` is a delay in minutes, and `_*` all of an array.
                job: job.split('+').next().unwrap_or(job).trim_end_matches("_*"),
                minutes: job
                    .split_once('+')
                    .and_then(|(_, delay)| delay.parse().ok())
                    .unwrap_or(0),
                failed: state.starts_with("failed"),
            }
        }));
    }
    conditions
}

impl Condition<'_> {
    fn in_words(&self) -> String {
        let event = match self.kind {
            "singleton" => return "its owner's other jobs of the same name to end".to_owned(),
            "after" if self.minutes > 0 => {
                let delay = words::minutes(self.minutes.into());
                return format!("{delay} to pass after job {} starts", self.job);
            }
            "after" => "start",
            "afterok" => "succeed",
            "afternotok" => "fail",
            "aftercorr" => "succeed in the same task",
            "afterburstbuffer" => "end and stage out",
            _ => "end",
        };
        format!("job {} to {event}", self.job)
    }

    /// When a delay runs out, once `job` has started.
    fn due(&self, job: &Job) -> Option<i64> {
        let start = times::start(job).filter(|_| self.kind == "after")?;
        Some(start + 60 * i64::from(self.minutes))
    }

    /// `None` while it may still go either way.
    fn is_met_by(&self, job: &Job, now: i64) -> Option<bool> {
        let has_succeeded = job.outcome().map(|outcome| outcome == Outcome::Completed);
        match self.kind {
            "after" => (self
                .due(job)
                .map_or(has_succeeded.is_some(), |due| due <= now))
            .then_some(true),
            "afterok" | "aftercorr" => has_succeeded,
            "afternotok" => has_succeeded.map(|has_succeeded| !has_succeeded),
            _ => has_succeeded.map(|_| true),
        }
    }
}

pub(super) fn unmet(case: &Case<'_>) -> Explanation {
    let list = case.jobs.text(case.job).dependency;
    let conditions = conditions(list);
    let wanted = conditions.iter().map(Condition::in_words).collect();
    let finding = match conditions.len() {
        0 => "It waits for another job.".to_owned(),
        2.. if list.contains('?') => format!(
            "It waits for any one of: {}.",
            words::short_list(wanted, MOST_NAMED)
        ),
        _ => format!("It waits for {}.", words::short_list(wanted, MOST_NAMED)),
    };
    explanation(case, finding, &conditions)
}

/// What a new job of `uid` would wait for. `Err` is a clause on why it would never start.
pub(super) fn foreseen(
    dry_run: &DryRun<'_>,
    uid: Option<u32>,
    list: &str,
    doubts: &mut Vec<String>,
) -> Result<Option<String>, String> {
    const KINDS: [&str; 7] = [
        "after",
        "afterany",
        "afterok",
        "afternotok",
        "aftercorr",
        "afterburstbuffer",
        "singleton",
    ];
    const MOST_LOOKED_UP: usize = 100;
    let list = list.to_lowercase();
    let mut all = conditions(&list);
    // The old form is a bare id.
    for bare in all
        .iter_mut()
        .filter(|each| JobId::parse(each.kind).is_some())
    {
        (bare.kind, bare.job) = ("afterany", bare.kind);
    }
    // Slurm 22.05 takes any condition on a job that it has forgotten to be met.
    let release = (dry_run.view.config()).and_then(|config| Release::of(&config.version));
    let must_know = release >= Some(Release(23, 2));
    let mut states = Vec::new();
    for condition in all.iter().take(MOST_LOOKED_UP) {
        let id = JobId::parse(condition.job);
        if !KINDS.contains(&condition.kind) || (id.is_none() && condition.kind != "singleton") {
            return Err(format!("“{}” is no dependency", words::quoted(&list)));
        }
        let (Some(id), Some(jobs)) = (id, dry_run.view.jobs()) else {
            doubts.push("--dependency=singleton is taken to be met.".to_owned());
            states.push(Some(true));
            continue;
        };
        let is_shown = |job: &&Job| {
            dry_run.shown.other_users_jobs || uid == Some(jobs.uids[job.links.user as usize])
        };
        let found = id.find(jobs).map(|found| &jobs.all[found.place]);
        states.push(match found.filter(is_shown) {
            Some(job) if job.array.id != 0 && matches!(id, JobId::Record(_)) => {
                let tasks = jobs.all.iter().filter(|task| task.array.id == job.array.id);
                let each = tasks.map(|task| condition.is_met_by(task, dry_run.clock.now));
                each.collect::<Option<Vec<_>>>()
                    .map(|all| match condition.kind {
                        "afternotok" => all.contains(&true),
                        _ => !all.contains(&false),
                    })
            }
            Some(job) => condition.is_met_by(job, dry_run.clock.now),
            None if !dry_run.shown.other_users_jobs => None,
            None if must_know && matches!(condition.kind, "afterok" | "afternotok") => {
                return Err(format!(
                    "it depends on job {}, which Slurm does not know",
                    words::quoted(condition.job)
                ));
            }
            None => Some(true),
        });
    }
    let those = |state| {
        let found = all.iter().zip(&states).filter(|(_, own)| **own == state);
        Vec::from_iter(found.map(|(condition, _)| condition.in_words()))
    };
    let (met, open, failed) = (those(Some(true)), those(None), those(Some(false)));
    let any_will_do = list.contains('?');
    match failed.first() {
        _ if any_will_do && !met.is_empty() => Ok(None),
        Some(first) if !any_will_do || open.is_empty() => Err(format!(
            "it would wait for {first}, which can no longer happen"
        )),
        _ => Ok((!open.is_empty())
            .then(|| format!("It would wait for {}.", words::short_list(open, MOST_NAMED)))),
    }
}

pub(super) fn never_met(case: &Case<'_>) -> Explanation {
    let mut conditions = conditions(case.jobs.text(case.job).dependency);
    conditions.retain(|condition| condition.failed);
    let wanted = conditions
        .first()
        .map_or("another job".to_owned(), Condition::in_words);
    let finding = format!("It can never start: it waits for {wanted}, which can no longer happen.");
    explanation(case, finding, &conditions)
}

fn explanation(case: &Case<'_>, finding: String, conditions: &[Condition<'_>]) -> Explanation {
    let mut awaited = Vec::new();
    for condition in conditions {
        match condition.kind {
            "singleton" => awaited.extend(namesakes(case).map(|job| spelling(case.jobs, job))),
            _ => awaited.push(condition.job.to_owned()),
        }
    }
    awaited.dedup();
    let progress = awaited.first().and_then(|id| {
        let job = &case.jobs.all[JobId::parse(id)?.find(case.jobs)?.place];
        // One record does not speak for a whole array.
        let is_whole = job.array.id == 0 || id.contains('_');
        let delayed = conditions
            .iter()
            .find(|each| each.job == id && each.minutes > 0);
        (is_whole && case.may_name(job)).then(|| match delayed.and_then(|each| each.due(job)) {
            Some(due) => format!(
                "Job {id} began at {}, so that is at {}.",
                case.clock.at(job.times.start),
                case.clock.at_and_relative(due)
            ),
            None => format!("Job {id} {}.", started::in_brief(job, case.clock)),
        })
    });
    let remedy = format!(
        "Its owner can cancel it, or drop the condition with `scontrol update JobId={} Dependency=`.",
        case.id()
    );
    Explanation::new(sentences([Some(finding), progress]), remedy)
        .waiting_for(awaited.into_iter().map(Awaited::Job))
}

/// The jobs for which `singleton` waits.
fn namesakes<'a>(case: &'a Case<'a>) -> impl Iterator<Item = &'a Job> {
    let name = case.jobs.text(case.job).name;
    case.jobs.all.iter().filter(move |other| {
        other.links.user == case.job.links.user
            && (other.is_active() || (other.is_waiting() && other.id < case.job.id))
            && case.jobs.text(other).name == name
    })
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(crate::testing::seeded())]

        #[test]
        fn each_condition_keeps_its_job_and_its_state(
            items in prop::collection::vec(("after(ok|any|)", "[1-9][0-9]{0,5}(_[0-9]{1,3})?", r"(_\*)?(\+[1-9])?", any::<bool>()), 0..5),
            separator in "[,?]",
        ) {
            let spelt: Vec<String> = (items.iter())
                .map(|(kind, job, more, failed)| format!("{kind}:{job}{more}({})", if *failed { "failed" } else { "unfulfilled" }))
                .collect();
            let expected: Vec<_> = items.iter().map(|(kind, job, more, failed)| Condition { kind, job, minutes: more.split_once('+').map_or(0, |(_, delay)| delay.parse().unwrap()), failed: *failed }).collect();
            let list = spelt.join(&separator);
            prop_assert_eq!(conditions(&list), expected);
        }
    }
}
