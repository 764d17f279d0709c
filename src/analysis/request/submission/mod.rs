//! From sbatch's options to a request, with what the controller fills in and what it refuses.

mod needs;
mod of_record;

use std::cell::{Cell, RefCell};
use std::cmp::Reverse;
use std::sync::Arc;

use foldhash::HashMap;
use smallvec::SmallVec;

pub use self::of_record::options_of;
use super::ordinary::OrdinaryUsers;
use super::{Component, Request, Stage, Submitter, in_order_of_tier};
use crate::analysis::cluster::{Accounts, Inventory};
use crate::analysis::evaluate::Scheduler;
use crate::analysis::ids::{AssociationId, PartitionId, QosId};
use crate::analysis::trial::Trial;
use crate::analysis::verdict::Horizon;
use crate::model::accounting::Association;
use crate::model::job::Sharing;
use crate::model::parse::hostlist;
use crate::model::parse::sbatch::{Exclusive, Options, Submission, TimeLimit};
use crate::model::reservation::Reservation;
use crate::model::snapshot::Person;

/// In all the host lists of one submission.
const MOST_HOSTS: usize = 1 << 18;

/// Why the controller would not make a job of it.
#[derive(Clone, Debug)]
pub enum Rejection {
    UnknownPartition(String),
    NoDefaultPartition,
    /// The partition's lists admit no user.
    NobodyAdmitted(PartitionId),
    /// `None` is the default account.
    Account(Option<String>),
    /// The user has an association of its own for one of several partitions.
    PartitionAssociation,
    Qos(String),
    UnknownNode(String),
    UnknownFeature(String),
    Reservation(String),
    License {
        name: String,
        total: u64,
    },
    Malformed(String),
    /// Options that contradict each other, as a clause.
    Inconsistent(&'static str),
    ArrayIndex {
        highest: u32,
    },
    /// It is past our own limits, and not Slurm's.
    TooLarge,
}

/// Makes one user's submissions into requests.
pub struct Submissions<'a> {
    scheduler: &'a Scheduler<'a>,
    inventory: &'a Inventory,
    /// `None` is the ordinary user.
    pub person: Option<&'a Person>,
    stage: Stage,
    /// Each host list's places in Slurm's node table, as a record has them.
    hosts: RefCell<HashMap<String, Arc<[i32]>>>,
    host_count: Cell<usize>,
}

impl<'a> Submissions<'a> {
    pub fn new(scheduler: &'a Scheduler<'a>, person: Option<&'a Person>, stage: Stage) -> Self {
        Self {
            scheduler,
            inventory: &scheduler.cluster.inventory,
            person,
            stage,
            hosts: RefCell::default(),
            host_count: Cell::default(),
        }
    }

    pub fn request(&self, submission: &Submission) -> Result<Request, Rejection> {
        let all = &submission.components;
        if all.len() > 1 && all.iter().any(|options| options.array.is_some()) {
            return Err(Rejection::Inconsistent(
                "a heterogeneous job cannot be an array",
            ));
        }
        let components = all.iter().map(|options| self.component(options));
        let request = Request {
            components: components.collect::<Result<_, _>>()?,
        };
        match request.work() {
            ..=Request::MOST_WORK => Ok(request),
            _ => Err(Rejection::TooLarge),
        }
    }

    fn component(&self, options: &Options) -> Result<Component, Rejection> {
        let size = self.scheduler.config.max_array_size;
        if (options.array.as_ref()).is_some_and(|array| array.highest_id() >= size) {
            let highest = size.saturating_sub(1);
            return Err(Rejection::ArrayIndex { highest });
        }
        let reservation = self.reservation(options)?;
        let partitions = self.partitions(options, reservation)?;
        let submitter = self.submitter(options, &partitions)?;
        if let Some(own) = reservation.filter(|own| !self.admits(own, &submitter)) {
            return Err(Rejection::Reservation(own.name.clone()));
        }
        let needs = self.needs(options, &partitions, &submitter.account)?;
        let minutes = (options.time.map(minutes))
            .or(self.inventory.partitions[partitions[0]].record.default_time);
        if (needs.min_minutes.zip(minutes)).is_some_and(|(least, most)| least > most) {
            return Err(Rejection::Inconsistent(
                "--time-min is above its time limit",
            ));
        }
        let mut component = Component {
            submitter: Arc::new(submitter),
            partitions: in_order_of_tier(self.inventory, partitions.into_iter()),
            sharing: match options.exclusive {
                Some(Exclusive::Node) => Sharing::Exclusive,
                Some(Exclusive::User) => Sharing::User,
                Some(Exclusive::Mcs) => Sharing::Mcs,
                Some(Exclusive::Topo) => Sharing::Topology,
                None if options.oversubscribe => Sharing::Oversubscribe,
                None => Sharing::Default,
            },
            minutes,
            waits_for_switches: needs.switches > 0 && needs.switch_wait > 0,
            preferred: needs.preferred(),
            needs: Arc::new(needs),
            stage: self.stage,
        };
        if minutes.is_none() {
            // Slurm gives it its `MaxWall`, even where that is more than its partition allows.
            let trials = self.scheduler.trials(&component, Horizon::Now, &[]);
            component.minutes = trials.filter_map(|trial| trial.max_wall()).min();
        }
        self.check_preference(&component)?;
        Ok(component)
    }

    fn check_preference(&self, component: &Component) -> Result<(), Rejection> {
        let is_checked = self.scheduler.config.validates_preferences;
        let Some(preferring) = component.preferring().filter(|_| is_checked) else {
            return Ok(());
        };
        let mut trials = self.scheduler.trials(&preferring, Horizon::Repaired, &[]);
        let has_nodes = |trial: Trial<'_>| {
            trial.rules.hides_nodes || !trial.candidates().eligible().nodes.is_empty()
        };
        match trials.any(has_nodes) {
            true => Ok(()),
            false => Err(Rejection::Inconsistent(
                "no node that has what --prefer asks for could run it",
            )),
        }
    }

    fn reservation(&self, options: &Options) -> Result<Option<&'a Reservation>, Rejection> {
        let (Some(name), Some(all)) = (&options.reservation, self.scheduler.view.reservations())
        else {
            return Ok(None);
        };
        let found = all.iter().find(|each| each.name == *name);
        found
            .map(Some)
            .ok_or_else(|| Rejection::Reservation(name.clone()))
    }

    /// A list that only excludes, or one of groups, is not known, and keeps nobody out.
    fn admits(&self, reservation: &Reservation, submitter: &Submitter) -> bool {
        let (Some(person), Stage::New) = (self.person, self.stage) else {
            return true;
        };
        let accounts = self.scheduler.accounts.as_ref();
        let mut lineage = (accounts.zip(submitter.association).into_iter())
            .flat_map(|(accounts, id)| accounts.lineage(id));
        let has_account = |name: &String| reservation.accounts.contains(name);
        (reservation.users.is_empty() || reservation.users.contains(&person.name))
            && (reservation.accounts.is_empty()
                || has_account(&submitter.account)
                || lineage.any(|above| has_account(&above.account)))
    }

    /// In the order in which they were typed.
    fn partitions(
        &self,
        options: &Options,
        reservation: Option<&Reservation>,
    ) -> Result<Vec<PartitionId>, Rejection> {
        let (inventory, mut named) = (self.inventory, Vec::new());
        for name in &options.partitions {
            let id = (inventory.partition_named(name))
                .ok_or_else(|| Rejection::UnknownPartition(name.clone()))?;
            named.extend((!named.contains(&id)).then_some(id));
        }
        if named.is_empty() {
            let default = (inventory.partitions.iter()).find(|rules| rules.record.default);
            let own = reservation.and_then(|own| inventory.partition_named(&own.partition));
            let id = own.or(default.map(|rules| rules.id));
            named.push(id.ok_or(Rejection::NoDefaultPartition)?);
        }
        Ok(named)
    }

    fn submitter(
        &self,
        options: &Options,
        partitions: &[PartitionId],
    ) -> Result<Submitter, Rejection> {
        let account = options.account.as_deref().map(str::to_lowercase);
        let mut submitter = match self.person {
            Some(person) => Submitter {
                uid: Some(person.uid),
                groups: person.groups.clone(),
                ..Submitter::default()
            },
            None if account.is_some() => Submitter::default(),
            None => {
                let all = self.scheduler.view.derived::<OrdinaryUsers>();
                let user = |&id: &PartitionId| all.as_ref()?.by_partition[id].as_deref().cloned();
                let first = partitions.iter().find_map(user);
                first.ok_or(Rejection::NobodyAdmitted(partitions[0]))?
            }
        };
        submitter.account = account.clone().unwrap_or(submitter.account);
        let config = self.scheduler.config;
        let Some(accounts) = (self.scheduler.accounts.as_ref()).filter(|_| config.has_accounting)
        else {
            return Ok(submitter);
        };
        let mut own = None;
        if self.person.is_some() || account.is_some() {
            own = self.association(accounts, account.as_deref(), partitions)?;
            submitter.association = own.map(|own| AssociationId(own.id));
            submitter.account = own.map_or(submitter.account, |own| own.account.clone());
            let default = own.map_or(accounts.qos_named("normal"), |own| {
                accounts.default_qos(own)
            });
            submitter.qos = default.into_iter().collect();
        }
        if let Some(list) = &options.qos {
            let find = |name: &str| {
                (accounts.qos_named(name)).ok_or_else(|| Rejection::Qos(name.to_owned()))
            };
            submitter.qos = (list.split(',').map(find)).collect::<Result<SmallVec<_>, _>>()?;
            (submitter.qos).sort_by_key(|&id| Reverse(accounts.qos(id).map(|qos| qos.priority)));
            submitter.qos.dedup();
            if submitter.qos.len() > 8 {
                return Err(Rejection::TooLarge);
            }
        }
        let is_denied = |id: &&QosId| {
            config.enforces_qos && own.is_some_and(|own| !own.allowed_qos.contains(&id.0))
        };
        match submitter.qos.iter().find(is_denied) {
            Some(&id) => Err(Rejection::Qos(
                (accounts.qos(id)).map_or_else(String::new, |qos| qos.name.clone()),
            )),
            None => Ok(submitter),
        }
    }

    /// The user's own, or for the ordinary user that of the account itself.
    fn association(
        &self,
        accounts: &Accounts<'a>,
        account: Option<&str>,
        partitions: &[PartitionId],
    ) -> Result<Option<&'a Association>, Rejection> {
        let name = |id: PartitionId| &self.inventory.partitions[id].record.name;
        let is_theirs = |each: &&Association| match self.person {
            Some(person) => each.uid == Some(person.uid),
            None => each.user.is_empty(),
        };
        let theirs = Vec::from_iter(accounts.all.associations.iter().filter(is_theirs));
        let find = |account: Option<&str>| {
            let default = theirs.iter().find(|each| each.is_default);
            let account = account.or(default.map(|each| each.account.as_str()))?;
            let within = |partition: &str| {
                (theirs.iter()).find(|each| each.account == account && each.partition == partition)
            };
            within(name(partitions[0])).or_else(|| within("")).copied()
        };
        let Some(own) = find(account) else {
            return match self.scheduler.config.enforces_associations {
                true => Err(Rejection::Account(account.map(str::to_owned))),
                false => Ok(find(None)),
            };
        };
        let is_for_one = |each: &&Association| {
            each.account == own.account && partitions.iter().any(|&id| *name(id) == each.partition)
        };
        match partitions.len() > 1 && theirs.iter().any(is_for_one) {
            true => Err(Rejection::PartitionAssociation),
            false => Ok(Some(own)),
        }
    }

    fn places(&self, list: Option<&String>) -> Result<Arc<[i32]>, Rejection> {
        let Some(list) = list else {
            return Ok(Arc::default());
        };
        if let Some(known) = self.hosts.borrow().get(list) {
            return Ok(Arc::clone(known));
        }
        let (table, hosts) = (self.scheduler.table, hostlist::expand(list));
        let hosts = hosts.map_err(|_| Rejection::TooLarge)?;
        self.host_count.set(self.host_count.get() + hosts.len());
        if self.host_count.get() > MOST_HOSTS {
            return Err(Rejection::TooLarge);
        }
        let mut nodes = self.inventory.set([]);
        for host in hosts {
            let node = self.inventory.node_named(table, &host);
            nodes.insert(node.ok_or(Rejection::UnknownNode(host))?);
        }
        let ranges = table.ranges_of(|index| nodes.as_ref().contains(index));
        let places = Arc::from_iter(
            (ranges.into_iter()).flat_map(|(first, last)| [first as i32, last as i32]),
        );
        (self.hosts.borrow_mut()).insert(list.clone(), Arc::clone(&places));
        Ok(places)
    }
}

fn minutes(limit: TimeLimit) -> u32 {
    match limit {
        TimeLimit::Minutes(minutes) => minutes,
        TimeLimit::Unlimited => u32::MAX,
    }
}
