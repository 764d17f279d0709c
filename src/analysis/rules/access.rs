//! Whom a partition keeps out: `RootOnly`, `ReqResv`, and its lists of groups, accounts and QOS.
//!
//! Slurm looks at the lists only when it tries a job. Until then the job has the reason `Priority`,
//! like any other, so we look at them ourselves. What cannot be known keeps nobody out.

use super::Rule;
use crate::analysis::cluster::Accounts;
use crate::analysis::ids::AssociationId;
use crate::analysis::request::Stage;
use crate::analysis::trial::Trial;
use crate::analysis::verdict::{AccessRule, Obstacle};
use crate::analysis::view::View;
use crate::model::accounting::Qos;
use crate::model::config::Config;
use crate::model::partition::Access;

pub const RULE: Rule = Rule {
    name: "access",
    admit,
    ..Rule::NONE
};

fn admit(trial: &Trial<'_>, obstacles: &mut Vec<Obstacle>) {
    let (scheduler, access) = (trial.scheduler, &trial.rules.record.access);
    let lists = Lists::new(
        trial.view,
        scheduler.config,
        scheduler.accounts.as_ref(),
        access,
    );
    let (submitter, is_accepted) = (
        &trial.component.submitter,
        trial.component.stage == Stage::Accepted,
    );
    let needs_reservation =
        access.needs_reservation || trial.qos.is_some_and(|qos| qos.flags.requires_reservation);
    let mut refuse_if = |is_refused: bool, rule| {
        obstacles.extend(is_refused.then_some(Obstacle::NotAdmitted(rule)))
    };
    refuse_if(
        access.root_only
            && !is_accepted
            && !submitter.uid.is_some_and(|uid| lists.is_privileged(uid)),
        AccessRule::RootOnly,
    );
    refuse_if(
        needs_reservation && !is_accepted && trial.needs.reservation.is_empty(),
        AccessRule::NeedsReservation,
    );
    refuse_if(
        trial.qos.is_some_and(|qos| !lists.admit_qos(qos)),
        AccessRule::Qos,
    );
    if let Some(uid) = submitter.uid {
        let is_member = match &submitter.groups {
            Some(own) if !access.allow_groups.is_empty() && !lists.is_privileged(uid) => {
                own.iter().any(|group| access.allow_groups.contains(group))
            }
            _ => lists.admit_user(uid),
        };
        refuse_if(!is_member, AccessRule::Groups);
    }
    if submitter.uid.is_some() || !submitter.account.is_empty() {
        refuse_if(
            !lists.admit_account(submitter.association, &submitter.account),
            AccessRule::Accounts,
        );
    }
}

/// One partition's lists. A list that allows overrides the one that denies.
pub struct Lists<'a> {
    view: &'a View<'a>,
    config: &'a Config,
    accounts: Option<&'a Accounts<'a>>,
    access: &'a Access,
}

impl<'a> Lists<'a> {
    pub fn new(
        view: &'a View<'a>,
        config: &'a Config,
        accounts: Option<&'a Accounts<'a>>,
        access: &'a Access,
    ) -> Self {
        Self {
            view,
            config,
            accounts,
            access,
        }
    }

    /// Each kind of list, and whether Slurm enforces one of that kind here.
    pub fn enforced(&self) -> [(&'static str, bool); 3] {
        let access = self.access;
        let lists_qos = !(access.allow_qos.is_empty() && access.deny_qos.is_empty());
        [
            ("accounts", self.enforce_accounts()),
            ("groups", !access.allow_groups.is_empty()),
            ("qos", lists_qos && self.config.has_accounting),
        ]
    }

    fn enforce_accounts(&self) -> bool {
        let (access, config) = (self.access, self.config);
        let denies = !access.deny_accounts.is_empty() && config.has_accounting;
        (denies || !access.allow_accounts.is_empty())
            && (config.enforces_associations || !config.release.account_lists_use_associations)
    }

    fn is_privileged(&self, uid: u32) -> bool {
        uid == 0 || uid == self.config.slurm_user
    }

    pub fn admit_user(&self, uid: u32) -> bool {
        let groups = &self.access.allow_groups;
        groups.is_empty()
            || self.is_privileged(uid)
            || self.view.users().is_in_any(uid, groups) != Some(false)
    }

    pub fn admit_account(&self, association: Option<AssociationId>, account: &str) -> bool {
        if !self.enforce_accounts() {
            return true;
        }
        let Some(accounts) = self.accounts else {
            return self.config.has_accounting;
        };
        let covers_sub_accounts = self.config.release.account_lists_use_associations;
        let is_listed = |list: &[String]| {
            let mut above = (association.filter(|_| covers_sub_accounts).into_iter())
                .flat_map(|id| accounts.lineage(id));
            has(list, account) || above.any(|above| has(list, &above.account))
        };
        match &self.access.allow_accounts[..] {
            [] => !is_listed(&self.access.deny_accounts),
            allowed => is_listed(allowed),
        }
    }

    pub fn admit_qos(&self, qos: &Qos) -> bool {
        match &self.access.allow_qos[..] {
            [] => !has(&self.access.deny_qos, &qos.name),
            allowed => has(allowed, &qos.name),
        }
    }
}

fn has(list: &[String], name: &str) -> bool {
    list.iter().any(|listed| listed.eq_ignore_ascii_case(name))
}
