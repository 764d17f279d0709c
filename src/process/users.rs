//! Users' names, and who is in the groups that partitions list.

use std::io;
use std::sync::Arc;
use std::time::Duration;

use foldhash::HashSet;
use nix::unistd::{Group, User};

use super::lookup::Lookup;
use crate::model::parse::text;
use crate::model::snapshot::{Person, UserNames, keep_if_equal};

const NAME_LIFETIME: Duration = Duration::from_secs(3600);
/// Short, because a job counts as invalid for as long as we miss its user in a group.
const GROUP_LIFETIME: Duration = Duration::from_secs(60);

/// How long a page waits for a user whom its reader names.
const PAGE_PATIENCE: Duration = Duration::from_secs(3);

/// Users by name or uid. It has a thread of its own, so no reader's question holds up a refresh.
pub struct People(Lookup<(String, Vec<String>), Option<Person>>);

impl People {
    pub fn new() -> io::Result<Self> {
        let find = |(name, groups): &(String, Vec<String>)| {
            let user = match (User::from_name(name).map_err(drop)?, name.parse::<u32>()) {
                (None, Ok(uid)) => User::from_uid(uid.into()).map_err(drop)?,
                (user, _) => user,
            };
            Ok(Some(user.map(|user| {
                let may_be_in = |name: &&String| match Group::from_name(name) {
                    Ok(Some(group)) => group.gid == user.gid || group.mem.contains(&user.name),
                    _ => true,
                };
                Person {
                    uid: user.uid.as_raw(),
                    groups: Some(groups.iter().filter(may_be_in).cloned().collect()),
                    name: user.name,
                }
            })))
        };
        Lookup::new("people", Duration::ZERO, find).map(Self)
    }

    /// `None` if the directory does not answer, and `Some(None)` if it has no such user.
    pub fn find(&mut self, name: &str, groups: Vec<String>) -> Option<Option<Person>> {
        self.0.ask((name.to_owned(), groups), PAGE_PATIENCE)
    }
}

pub struct Directory {
    users: Lookup<u32, User>,
    groups: Lookup<String, Group>,
    names: Arc<UserNames>,
}

impl Directory {
    pub fn new() -> io::Result<Self> {
        Ok(Self {
            users: Lookup::new("user-names", NAME_LIFETIME, |&uid: &u32| {
                User::from_uid(uid.into()).map_err(drop)
            })?,
            groups: Lookup::new("groups", GROUP_LIFETIME, |name: &String| {
                Group::from_name(name).map_err(drop)
            })?,
            names: Arc::default(),
        })
    }

    /// What is known so far of `uids` and `groups`.
    pub fn names(&mut self, uids: &HashSet<u32>, groups: &HashSet<String>) -> Arc<UserNames> {
        let users = self.users.entries(uids);
        let members = |(name, group): (&String, &Group)| {
            let listed: HashSet<&String> = group.mem.iter().collect();
            let is_member =
                |(_, user): &(_, &User)| user.gid == group.gid || listed.contains(&user.name);
            let members = users.clone().filter(is_member).map(|(&uid, _)| uid);
            (name.clone(), members.collect())
        };
        let name = |(&uid, user): (_, &User)| (uid, text::label(user.name.as_bytes()).into_owned());
        let names = UserNames {
            groups: self.groups.entries(groups).map(members).collect(),
            names: users.map(name).collect(),
        };
        self.names = keep_if_equal(names, Some(&self.names));
        Arc::clone(&self.names)
    }
}
