//! The ordinary user of each partition: somebody whom it admits, with no jobs, no reservation and no
//! limits of their own.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::sync::Arc;

use foldhash::HashMap;

use super::{Component, Submitter};
use crate::analysis::cluster::{Accounts, PartitionRules};
use crate::analysis::ids::{AssociationId, PartitionId, QosId};
use crate::analysis::rules::access::Lists;
use crate::analysis::view::{Derived, View};
use crate::model::accounting::Association;
use crate::model::job::shape::Needs;
use crate::model::partition::Partition;

pub struct OrdinaryUsers {
    /// By partition; `None` where the lists admit nobody.
    pub by_partition: Vec<Option<Arc<Submitter>>>,
}

impl Derived for OrdinaryUsers {
    fn derive(view: &View<'_>) -> Option<Self> {
        let Some(partitions) = view.partitions() else {
            let by_partition = vec![Some(Arc::default())];
            return Some(Self { by_partition });
        };
        let (config, accounts) = (view.config()?, Accounts::of(view));
        let associations = accounts
            .iter()
            .flat_map(|accounts| &accounts.all.associations);
        let has_own = Vec::from_iter(
            associations
                .map(|each| &each.partition)
                .filter(|name| !name.is_empty()),
        );
        // Most partitions have the same lists, or none.
        let mut known = HashMap::default();
        let user = |partition: &'_ Partition| {
            let own = has_own
                .contains(&&partition.name)
                .then(|| partition.name.clone());
            let lists = Lists::new(view, config, accounts.as_ref(), &partition.access);
            let find = || ordinary_user(&lists, accounts.as_ref(), partition).map(Arc::new);
            (known
                .entry((partition.access.clone(), own))
                .or_insert_with(find))
            .clone()
        };
        Some(Self {
            by_partition: partitions.iter().map(user).collect(),
        })
    }
}

impl OrdinaryUsers {
    /// An earlier partition that gives its ordinary user the same answers.
    pub fn same_as(&self, rules: &PartitionRules) -> Option<PartitionId> {
        Some(rules.same_as).filter(|&other| {
            other < rules.id && self.by_partition[other] == self.by_partition[rules.id]
        })
    }

    /// A job that the ordinary user might submit.
    pub fn probe(&self, partition: PartitionId, needs: Needs) -> Option<Component> {
        Some(Component::probe(
            self.by_partition[partition].clone()?,
            partition,
            needs,
        ))
    }
}

fn ordinary_user(
    lists: &Lists<'_>,
    accounts: Option<&Accounts<'_>>,
    partition: &Partition,
) -> Option<Submitter> {
    let Some((accounts, root)) =
        accounts.and_then(|accounts| Some((accounts, accounts.all.root()?)))
    else {
        return lists.admit_account(None, "").then(Submitter::default);
    };
    let applies =
        |each: &&Association| each.partition.is_empty() || each.partition == partition.name;
    let users = (accounts.all.associations.iter().filter(applies))
        .filter(|each| !each.user.is_empty() && each.user != "root");
    let has_account =
        |each: &&Association| lists.admit_account(Some(AssociationId(each.id)), &each.account);
    let is_in_group = |each: &&Association| each.uid.is_none_or(|uid| lists.admit_user(uid));
    let mut admitted = Vec::from_iter(users.filter(has_account).filter(is_in_group));
    if admitted.is_empty() {
        // Somebody who would be added to an account that is let in.
        admitted.extend(
            [root]
                .into_iter()
                .chain(accounts.all.accounts())
                .find(has_account),
        );
    }
    let may_use = |each: &Association, qos: QosId| {
        each.allowed_qos.contains(&qos.0) || accounts.default_qos(each) == Some(qos)
    };
    // A user's vote goes with their default account, if the partition admits that.
    admitted.sort_by_key(|each| (&each.user, each.partition.is_empty(), !each.is_default));
    let by_user = || admitted.chunk_by(|a, b| a.user == b.user);
    let is_admitted = |qos: &QosId| accounts.qos(*qos).is_some_and(|qos| lists.admit_qos(qos));
    let default = commonest(by_user().filter_map(|own| accounts.default_qos(own[0])));
    let qos = default.filter(is_admitted).or_else(|| {
        let all = accounts
            .all
            .qos
            .iter()
            .map(|qos| QosId(qos.id))
            .filter(is_admitted);
        commonest(all.flat_map(|qos| {
            let users = by_user().filter(move |own| own.iter().any(|each| may_use(each, qos)));
            users.map(move |_| qos)
        }))
    })?;
    admitted.retain(|each| may_use(each, qos));
    let first = admitted.first()?;
    let is_one_account = admitted.iter().all(|each| each.account == first.account);
    Some(Submitter {
        uid: None,
        association: common_account(accounts, &admitted),
        account: if is_one_account {
            first.account.clone()
        } else {
            String::new()
        },
        qos: [qos].into(),
        groups: None,
    })
}

/// Of several that are equally common, the oldest.
fn commonest(votes: impl Iterator<Item = QosId>) -> Option<QosId> {
    let mut counts = BTreeMap::<QosId, usize>::new();
    votes.for_each(|qos| *counts.entry(qos).or_default() += 1);
    let best = counts
        .into_iter()
        .max_by_key(|&(qos, count)| (count, Reverse(qos)));
    best.map(|(qos, _)| qos)
}

/// The lowest account that contains them all. Its limits bind every one of them.
fn common_account(accounts: &Accounts<'_>, associations: &[&Association]) -> Option<AssociationId> {
    let lineage = |each: &Association| accounts.lineage(AssociationId(each.id));
    let contains_all = |account: &&Association| {
        account.user.is_empty()
            && (associations.iter()).all(|each| lineage(each).any(|above| above.id == account.id))
    };
    let account = lineage(associations.first()?).find(contains_all)?;
    Some(AssociationId(account.id))
}
