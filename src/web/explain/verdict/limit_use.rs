//! A limit and its use, as a sentence.

use super::limit::Held;
use crate::analysis::rules::limits::{AppliedLimit, Owner};
use crate::model::accounting::{LimitKind, Measure, Sharers};
use crate::web::explain::{sentences, words};

impl Held<'_> {
    pub fn state(&self) -> String {
        let state = match self.kind().sharers() {
            Sharers::EachJob => self.own_size(),
            _ => self.shared_use(),
        };
        match self.applied.factor {
            Some(factor) => format!("{state} That is with its QOS's LimitFactor of {factor}."),
            None => state,
        }
    }

    /// `It asks for 8 h 20 min, and QOS short allows 2 h (MaxWall).`
    fn own_size(&self) -> String {
        let (max, name) = (self.applied.limit.max, self.kind().name());
        let verb = if self.kind() == LimitKind::MinTres {
            "requires"
        } else {
            "allows"
        };
        let each = if self.kind() == LimitKind::MaxTresPerNode {
            " on each node"
        } else {
            ""
        };
        let asks = match self.wanted() {
            Some(wanted) if self.kind() == LimitKind::MaxWall => {
                format!("It asks for {}", self.quantity(wanted))
            }
            Some(wanted) => format!("It would be given {}{each}", self.quantity(wanted)),
            None if self.breach.is_none() => "Slurm holds it".to_owned(),
            None => "It has no time limit".to_owned(),
        };
        let owner = self.owner(self.applied.counter.owner);
        format!(
            "{asks}, and {owner} {verb} {} ({name}).",
            self.quantity(max)
        )
    }

    /// `Account faculty, the parent of lab, may use 16 CPUs (GrpTRES) and uses 16.`
    fn shared_use(&self) -> String {
        let (may, does) = match self.kind().measure() {
            Measure::RunningJobs => ("may run", "runs"),
            Measure::SubmittedJobs => ("may have", "has"),
            Measure::Amount => ("may use", "uses"),
            Measure::WallTime => ("may run jobs for", "has used"),
            Measure::Budget => ("has a budget of", "has used"),
            Measure::RunMinutes => ("may have running jobs with", "has"),
        };
        let left = if self.kind().measure() == Measure::RunMinutes {
            " left"
        } else {
            ""
        };
        let allowance = format!(
            "{may} {}{left} ({})",
            self.quantity(self.applied.limit.max),
            self.kind().name()
        );
        let (owner, used) = (
            self.owner(self.applied.counter.owner),
            self.figure(self.applied.used),
        );
        let submitter = self.teller.submitter();
        // The refresh looks up the names of only those users who have jobs.
        let own = submitter
            .association
            .and_then(|id| self.accounts.association(id));
        let user = submitter.uid.map(|uid| match own {
            Some(own) => own.user.clone(),
            None => self.teller.scheduler.view.users().label(uid),
        });
        let sharer = match self.kind().sharers() {
            Sharers::EachUser => Some(("user", user.unwrap_or_else(|| "a new user".to_owned()))),
            Sharers::EachAccount if submitter.account.is_empty() => {
                Some(("account", "a new account".to_owned()))
            }
            Sharers::EachAccount => Some(("account", submitter.account.clone())),
            _ => None,
        };
        let state = match sharer {
            Some((kind, name)) => {
                format!("In {owner} each {kind} {allowance}, and {name} {does} {used}.")
            }
            None => format!(
                "{} {allowance} and {does} {used}.",
                words::capitalised(&owner)
            ),
        };
        sentences([Some(state), self.what_would_be_added()])
    }

    fn what_would_be_added(&self) -> Option<String> {
        let AppliedLimit {
            used,
            committed,
            limit,
            ..
        } = self.applied;
        let breach = self.breach.filter(|_| *used < limit.max)?;
        let mut claims = Vec::new();
        if *committed > 0 {
            claims.push(format!(
                "running jobs may still use {}",
                self.figure(*committed)
            ));
        }
        if breach.ahead > 0 {
            claims.push(format!(
                "the tasks before it would take {}",
                self.figure(breach.ahead)
            ));
        }
        match self.wanted() {
            _ if self.kind().measure() == Measure::RunningJobs => {}
            Some(wanted) => claims.push(format!("this job would be given {}", self.figure(wanted))),
            None => claims.push("this job has no time limit".to_owned()),
        }
        (!claims.is_empty()).then(|| words::capitalised(&words::list(&claims)) + ".")
    }

    /// With a comma at its end if it has a clause of its own.
    fn owner(&self, owner: Owner) -> String {
        let (scope, name, own_account) = (self.scope, self.owner, &self.teller.submitter().account);
        match owner {
            Owner::Qos(_) => match self
                .teller
                .partitions()
                .find(|partition| partition.qos == name)
            {
                Some(partition) => {
                    format!("QOS {name}, which partition {} imposes,", partition.name)
                }
                None => format!("QOS {name}"),
            },
            _ if scope == "user" => format!("user {name} in account {own_account}"),
            _ if name == own_account || own_account.is_empty() => format!("account {name}"),
            Owner::Association(id) => {
                let is_parent = (self.accounts.all.accounts())
                    .any(|own| own.account == *own_account && own.parent_id == id.0);
                let relation = if is_parent {
                    "the parent of"
                } else {
                    "which contains"
                };
                format!("account {name}, {relation} {own_account},")
            }
        }
    }

    /// `16 CPUs`, `600 CPU-minutes`
    pub fn quantity(&self, amount: u64) -> String {
        match (self.kind().measure(), &self.applied.limit.resource) {
            (Measure::Amount, Some(resource)) => words::amount(resource, amount),
            (_, Some(resource)) => {
                words::count(amount, &format!("{}-minute", words::noun(resource)))
            }
            (Measure::WallTime, None) => words::minutes(amount),
            (_, None) => words::count(amount, "job"),
        }
    }

    fn figure(&self, amount: u64) -> String {
        match (self.kind().measure(), &self.applied.limit.resource) {
            (Measure::Amount, Some(resource)) => words::figure(resource, amount),
            (Measure::WallTime, None) => words::minutes(amount),
            _ => words::number(amount),
        }
    }
}
