//! The limits that hold a job.

use super::Teller;
use crate::analysis::answers::causes::HeldBy;
use crate::analysis::answers::options::Raise;
use crate::analysis::cluster::Accounts;
use crate::analysis::rules::limits::{AppliedLimit, Breach, Owner};
use crate::analysis::verdict::Obstacle;
use crate::model::accounting::{LimitKind, Measure, Sharers};
use crate::model::resource::Resource;
use crate::web::explain::{Advice, Explanation, sentences, words};

/// The limit that stops a job, in sacctmgr's names and units.
#[derive(Clone, Debug, Default)]
pub struct LimitFacts {
    pub name: &'static str,
    /// `account`, `user`, `qos` or `array`: what it is set on.
    pub scope: &'static str,
    pub owner: String,
    /// Of a user's association.
    pub account: Option<String>,
    pub partition: Option<String>,
    pub resource: Option<Resource>,
    /// `None` for a limit on each job alone.
    pub used: Option<u64>,
    pub requested: Option<u64>,
    pub max: f64,
}

impl Teller<'_> {
    /// The first in full, and the others by name. Raising one limit is no use while another stops the job too.
    pub fn limits(&self, held: Option<HeldBy>, obstacles: &[&Obstacle]) -> Option<Explanation> {
        let breaches = obstacles.iter().filter_map(|obstacle| match obstacle {
            Obstacle::Limit(breach) => Some((&*breach.limit, Some(breach))),
            _ => None,
        });
        let mut all: Vec<Held<'_>> = Vec::new();
        for (applied, breach) in held
            .iter()
            .map(|held| (&*held.limit, held.breach.as_ref()))
            .chain(breaches)
        {
            if all
                .iter()
                .all(|known| known.applied.counter != applied.counter)
            {
                all.push(Held::new(self, applied, breach)?);
            }
        }
        let (first, others) = all.split_first()?;
        if !self.shown.limits {
            return Some(Explanation::new("A limit holds it.", ""));
        }
        let names = others.iter().map(Held::title);
        let others = (!others.is_empty())
            .then(|| format!("It is also over {}.", words::short_list(names.collect(), 3)));
        let unconfirmed = "Slurm's reason names this limit, but by our count the job is within it, and we do not know why.";
        let unconfirmed = first.breach.is_none().then(|| unconfirmed.to_owned());
        Some(Explanation {
            limit: Some(first.facts()),
            ..Explanation::new(
                sentences([Some(first.state()), unconfirmed, first.enough_end(), others]),
                "",
            )
        })
    }

    /// `None` if limits are not shown, or no figure would be enough.
    pub fn raising(&self, raise: &Raise) -> Option<Advice> {
        self.shown.limits.then_some(())?;
        let (mut changes, mut commands) = (Vec::new(), Vec::new());
        for breach in &raise.breaches {
            let held = Held::new(self, &breach.limit, Some(breach))?;
            let verb = match held.kind() {
                LimitKind::MinTres => "lower",
                _ => "raise",
            };
            changes.push(format!(
                "{verb} {} to {}",
                held.title(),
                held.quantity(held.enough()?)
            ));
            commands.push(held.command()?);
        }
        let ahead = (raise.tasks_ahead > 0).then(|| {
            let tasks = words::count(raise.tasks_ahead, "task");
            format!("That also starts {tasks} ahead of it.")
        });
        Some(Advice {
            text: sentences([
                Some(words::capitalised(&words::list(&changes)) + "."),
                ahead,
            ]),
            by: "administrator",
            commands,
            args: None,
        })
    }
}

/// A limit, and how the job breaches it.
pub(super) struct Held<'a> {
    pub teller: &'a Teller<'a>,
    pub accounts: &'a Accounts<'a>,
    pub applied: &'a AppliedLimit,
    pub breach: Option<&'a Breach>,
    pub scope: &'static str,
    pub owner: &'a str,
}

impl<'a> Held<'a> {
    fn new(
        teller: &'a Teller<'a>,
        applied: &'a AppliedLimit,
        breach: Option<&'a Breach>,
    ) -> Option<Self> {
        let accounts = teller.scheduler.accounts.as_ref()?;
        let (scope, owner) = applied.counter.owner.scope_and_name(accounts)?;
        Some(Self {
            teller,
            accounts,
            applied,
            breach,
            scope,
            owner,
        })
    }

    pub fn kind(&self) -> LimitKind {
        self.applied.limit.kind
    }

    fn facts(&self) -> LimitFacts {
        let of_user = match self.applied.counter.owner {
            Owner::Association(id) if self.scope == "user" => self.accounts.association(id),
            _ => None,
        };
        LimitFacts {
            name: self.kind().name(),
            scope: self.scope,
            owner: self.owner.to_owned(),
            account: of_user.map(|own| own.account.clone()),
            partition: of_user
                .map(|own| own.partition.clone())
                .filter(|name| !name.is_empty()),
            resource: self.applied.limit.resource.clone(),
            used: (self.kind().sharers() != Sharers::EachJob).then_some(self.applied.used),
            requested: self.wanted(),
            max: self.applied.limit.max as f64,
        }
    }

    /// `None` where it grows with a time limit that the job does not have.
    pub fn wanted(&self) -> Option<u64> {
        let is_timed = matches!(
            self.kind().measure(),
            Measure::WallTime | Measure::Budget | Measure::RunMinutes
        );
        Some(self.breach?.wanted)
            .filter(|wanted| !is_timed || (1..u32::MAX.into()).contains(wanted))
    }

    /// What the limit would have to be.
    fn enough(&self) -> Option<u64> {
        let AppliedLimit {
            used,
            committed,
            factor,
            ..
        } = *self.applied;
        let all = [used, committed, self.breach?.ahead, self.wanted()?]
            .into_iter()
            .fold(0, u64::saturating_add);
        Some((all as f64 / factor.unwrap_or(1.0)).ceil() as u64)
    }

    /// `GrpTRES of account lab`
    fn title(&self) -> String {
        format!(
            "{} of {} {}",
            self.kind().name(),
            self.scope.replace("qos", "QOS"),
            self.owner
        )
    }

    fn command(&self) -> Option<String> {
        let facts = self.facts();
        // An account of the same name on another cluster has limits of its own.
        let cluster =
            (self.scope != "qos").then(|| self.teller.scheduler.config.cluster_name.clone());
        let only = [
            ("Name", Some(facts.owner)),
            ("Cluster", cluster),
            ("Account", facts.account),
            ("Partition", facts.partition),
        ];
        let only = only
            .into_iter()
            .filter_map(|(key, name)| Some(words::shell_word(&format!("{key}={}", name?))));
        let tres = facts
            .resource
            .map_or(String::new(), |resource| tres_name(&resource) + "=");
        let setting = words::shell_word(&format!("{}={tres}{}", facts.name, self.enough()?));
        Some(format!(
            "sacctmgr -i modify {} where {} set {setting}",
            self.scope,
            Vec::from_iter(only).join(" ")
        ))
    }

    /// Only where a job's end gives a plain amount back, and that could be enough.
    fn enough_end(&self) -> Option<String> {
        let (breach, jobs) = (
            self.breach.filter(|breach| !breach.is_permanent())?,
            self.teller.scheduler.view.jobs()?,
        );
        let share = |job| match (self.kind().measure(), &self.applied.limit.resource) {
            (Measure::RunningJobs, _) => 1,
            (Measure::Amount, Some(limited)) => {
                let held = jobs
                    .held(&jobs.all[job])
                    .filter(|&(id, _)| limited.accepts(&jobs.resources[id]));
                held.map(|(_, amount)| amount).sum()
            }
            _ => 0,
        };
        let running = self
            .teller
            .scheduler
            .running_under(self.applied.counter)
            .iter();
        let missing = (self.applied.used + breach.ahead + breach.wanted)
            .saturating_sub(self.applied.limit.max);
        self.teller
            .enough_end(running.map(|&job| (job, share(job))), missing)
    }
}

/// As sacctmgr spells it.
fn tres_name(resource: &Resource) -> String {
    match (&*resource.name, &*resource.model) {
        ("memory", _) => "mem".to_owned(),
        (name, _) if name.contains('/') || ["cpu", "node", "billing", "energy"].contains(&name) => {
            name.to_owned()
        }
        (name, "") => format!("gres/{name}"),
        (name, model) => format!("gres/{name}:{model}"),
    }
}
