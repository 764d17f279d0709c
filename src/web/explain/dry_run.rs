//! What would become of a submission, in words.

use super::verdict::Teller;
use super::{Advice, Clock, Disclosure, Explanation, dependency, words};
use crate::analysis::answers::dry_run::{Bar, Fate, fate};
use crate::analysis::answers::options::{Search, raise};
use crate::analysis::evaluate::Scheduler;
use crate::analysis::request::submission::{Rejection, Submissions};
use crate::analysis::request::{Request, Stage};
use crate::analysis::verdict::{Horizon, Obstacle, Placement};
use crate::analysis::view::View;
use crate::model::job::reason::Cause;
use crate::model::parse::sbatch::{Options, Submission};
use crate::model::resource::{self, Amounts, Resource};
use crate::model::snapshot::Person;

pub struct DryRun<'a> {
    pub view: &'a View<'a>,
    pub submission: &'a Submission,
    /// `None` is the ordinary user.
    pub person: Option<&'a Person>,
    pub clock: &'a Clock,
    pub shown: Disclosure,
}

#[derive(Default)]
pub struct Outcome {
    pub verdict: &'static str,
    pub cause: Option<Cause>,
    pub explanation: Explanation,
    pub partition: Option<String>,
    pub resources: Option<Amounts>,
    pub doubts: Vec<String>,
}

pub enum Failure {
    NotAnalysed,
    TooLarge,
}

/// What keeps the scheduler from trying a job.
struct Gate {
    cause: Cause,
    finding: String,
    option: &'static str,
    remove: fn(&mut Options),
}

impl DryRun<'_> {
    pub fn outcome(&self) -> Result<Outcome, Failure> {
        let new = || Scheduler::new(self.view)?.forgetful().behind(None);
        let (quick, explaining) = new().zip(new()).ok_or(Failure::NotAnalysed)?;
        let submissions = Submissions::new(&quick, self.person, Stage::New);
        let changes = || {
            let found = Search::new(&submissions, self.submission, &quick, None).run();
            Vec::from_iter(
                found
                    .iter()
                    .map(|each| Advice::of(each, self.submission, None)),
            )
        };
        let request = match submissions.request(self.submission) {
            Ok(request) => request,
            Err(rejection) => {
                let mut outcome = never(&self.rejection(&quick, rejection)?);
                let is_plain = |o: &Options| {
                    !o.hold && o.dependency.is_none() && o.begin.is_none() && o.deadline.is_none()
                };
                if self.submission.components.iter().all(is_plain) {
                    outcome.explanation.options = changes();
                }
                return Ok(outcome);
            }
        };
        let mut doubts = Vec::new();
        let gates = match self.gates(&request, &mut doubts) {
            Ok(gates) => gates,
            Err(finding) => return Ok(never(&finding)),
        };
        let teller = Teller {
            scheduler: &explaining.explaining(),
            request: &request,
            component: 0,
            clock: self.clock,
            shown: self.shown,
        };
        let tasks = self.submission.tasks();
        let fate = fate(&quick, &request, tasks);
        let mut outcome = tell(&teller, &fate);
        outcome.doubts.extend(doubts);
        outcome.explanation.funnel = teller.funnel();
        if tasks > 1 {
            outcome.explanation.finding += " That is for the first task of its array.";
        }
        let starts = matches!(fate, Fate::Starts(_));
        if gates.is_empty() && !starts {
            let raised =
                raise(self.view, &request, None, tasks).and_then(|all| teller.raising(&all));
            outcome.explanation.options = changes().into_iter().chain(raised).collect();
        } else if let Some(first) = gates.first().filter(|_| !matches!(fate, Fate::Never(_))) {
            let findings = Vec::from_iter(gates.iter().map(|gate| gate.finding.as_str()));
            let told = &mut outcome.explanation;
            told.finding = match starts {
                true => findings.join(" "),
                false => format!("{} Without that: {}", findings.join(" "), told.finding),
            };
            let mut freed = self.submission.clone();
            freed.components.iter_mut().for_each(first.remove);
            told.options
                .extend((starts && gates.len() == 1).then(|| Advice {
                    text: format!("Leave out {}.", first.option),
                    by: "owner",
                    commands: Vec::new(),
                    args: Some(freed.to_args()),
                }));
            (told.limit, outcome.verdict, outcome.cause) = (None, "waits", Some(first.cause));
        }
        Ok(outcome)
    }

    /// `Err` says why one of them would never open.
    fn gates(&self, request: &Request, doubts: &mut Vec<String>) -> Result<Vec<Gate>, String> {
        let (mut gates, clock, all) = (Vec::new(), self.clock, &self.submission.components);
        if all.iter().any(|options| options.hold) {
            gates.push(Gate {
                cause: Cause::Held,
                finding: "It would be on hold until its owner releases it.".to_owned(),
                option: "--hold",
                remove: |options| options.hold = false,
            });
        }
        if let Some(list) = all.iter().find_map(|options| options.dependency.as_ref()) {
            let uid = self.person.map(|person| person.uid);
            gates.extend(
                dependency::foreseen(self, uid, list, doubts)?.map(|finding| Gate {
                    cause: Cause::Dependency,
                    finding,
                    option: "--dependency",
                    remove: |options| options.dependency = None,
                }),
            );
        }
        let begin = all
            .iter()
            .filter_map(|options| clock.time_of(options.begin.as_ref()?));
        let begin = begin.max().filter(|&begin| begin > clock.now);
        gates.extend(begin.map(|begin| Gate {
            cause: Cause::BeginTime,
            finding: format!("It may not start before {}.", clock.at_and_relative(begin)),
            option: "--begin",
            remove: |options| options.begin = None,
        }));
        for (options, component) in all.iter().zip(&request.components) {
            let minutes = component
                .needs
                .min_minutes
                .or(component.minutes)
                .unwrap_or(1);
            let end = begin.unwrap_or(clock.now) + 60 * i64::from(minutes);
            let deadline = options.deadline.as_ref().and_then(|own| clock.time_of(own));
            if let Some(deadline) = deadline.filter(|&deadline| deadline < end) {
                let deadline = clock.at(deadline);
                return Err(format!("it could not end by its deadline, {deadline}"));
            }
        }
        Ok(gates)
    }

    /// As a clause. It is the same whether an account, a QOS or a reservation is unknown or forbidden.
    fn rejection(&self, scheduler: &Scheduler<'_>, why: Rejection) -> Result<String, Failure> {
        let who = (self.person).map_or("an ordinary user", |person| &person.name);
        let name = |name: String| words::quoted(&name);
        Ok(match why {
            Rejection::TooLarge => return Err(Failure::TooLarge),
            Rejection::UnknownPartition(own) => format!("there is no partition {}", name(own)),
            Rejection::NoDefaultPartition => {
                "it names no partition, and there is no default one".to_owned()
            }
            Rejection::NobodyAdmitted(id) => format!(
                "partition {} admits no ordinary user",
                scheduler.cluster.inventory.partitions[id].record.name
            ),
            Rejection::Account(None) => format!("{who} has no default account for its partition"),
            Rejection::Account(Some(own)) => {
                format!("{who} has no account {} for its partition", name(own))
            }
            Rejection::PartitionAssociation => format!(
                "it names several partitions, and {who} has an association for one of them alone"
            ),
            Rejection::Qos(own) => format!("{who} has no QOS {}", name(own)),
            Rejection::Reservation(own) => format!("{who} has no reservation {}", name(own)),
            Rejection::UnknownNode(own) => format!("there is no node {}", name(own)),
            Rejection::UnknownFeature(own) => format!("no node has the feature {}", name(own)),
            Rejection::License { name: own, total } if self.shown.licenses => format!(
                "the cluster has only {}",
                words::amount(&Resource::license(&name(own)), total)
            ),
            Rejection::License { name: own, .. } => {
                format!("the cluster has too few {} licences", name(own))
            }
            Rejection::Malformed(text) => format!("“{}” is malformed", name(text)),
            Rejection::Inconsistent(clause) => clause.to_owned(),
            Rejection::ArrayIndex { highest } => format!(
                "an array's task ids go up to {} (MaxArraySize)",
                words::number(highest.into())
            ),
        })
    }
}

fn never(clause: &str) -> Outcome {
    Outcome {
        verdict: "never",
        cause: Some(Cause::Invalid),
        explanation: Explanation::new(format!("Slurm would not run it: {clause}."), ""),
        ..Outcome::default()
    }
}

fn tell(teller: &Teller<'_>, fate: &Fate) -> Outcome {
    let (scheduler, request) = (teller.scheduler, teller.request);
    let plain = |finding: &str| Explanation::new(finding, "");
    let (verdict, cause, told) = match fate {
        Fate::Starts(placement) => ("starts", None, Some(teller.room(placement))),
        Fate::Preempts(_) => ("preempts", Some(Cause::Capacity), teller.preemption()),
        Fate::Waits(cause) => ("waits", Some(*cause), teller.now(*cause, None, None)),
        Fate::Never(Bar::Everywhere) => {
            let told = teller.never().map(|told| plain(&told.finding));
            ("never", Some(Cause::Invalid), told)
        }
        Fate::Never(Bar::Partition(component, partition)) => {
            let told = teller.refused_for(*component, *partition);
            ("never", Some(Cause::Invalid), Some(told))
        }
        Fate::Never(bar @ (Bar::Submission(breach) | Bar::Limit(breach))) => {
            let lead = plain(match bar {
                Bar::Submission(_) => "Slurm would refuse it.",
                _ => "Slurm would accept it, and never start it.",
            });
            let limit = teller.limits(None, &[&Obstacle::Limit(breach.clone())]);
            let told = limit.into_iter().fold(lead, Explanation::and);
            ("never", Some(Cause::Limit), Some(told))
        }
    };
    let mut outcome = Outcome {
        verdict,
        cause,
        explanation: told.unwrap_or_else(|| plain("We find no place for it.")),
        ..Outcome::default()
    };
    let one_day = || {
        let mut horizons = [Horizon::Empty, Horizon::Repaired].into_iter();
        horizons.find_map(|horizon| scheduler.evaluate(request, horizon).placement)
    };
    match fate {
        Fate::Starts(_) => (scheduler.evaluate(request, Horizon::Now).placement.iter())
            .for_each(|placement| outcome.place(teller, placement)),
        Fate::Preempts(placement) => outcome.place(teller, placement),
        Fate::Waits(_) => (one_day().iter()).for_each(|placement| outcome.place(teller, placement)),
        Fate::Never(_) => {}
    }
    outcome
}

impl Outcome {
    fn place(&mut self, teller: &Teller<'_>, placement: &Placement) {
        let all = self.resources.get_or_insert_default();
        for (component, allocation) in teller.request.components.iter().zip(&placement.allocations)
        {
            let trials = teller.scheduler.trials(component, Horizon::Now, &[]);
            for trial in trials
                .filter(|trial| trial.rules.id == allocation.partition)
                .take(1)
            {
                let mut amounts = trial.amounts(&allocation.grants);
                amounts.insert(Resource::BILLING, trial.billing(&amounts));
                (amounts.iter())
                    .for_each(|(resource, &amount)| resource::add(all, resource, amount));
                self.partition
                    .get_or_insert_with(|| trial.rules.record.name.clone());
            }
            let doubts = allocation.doubts.iter();
            (self.doubts)
                .extend(doubts.map(|rule| format!("Slurm's rules on {rule} may stop it.")));
        }
        all.retain(|_, amount| *amount > 0);
        self.doubts.dedup();
    }
}
