//! Finds the controller that is in control, and whether it is ours.

use std::sync::Arc;
use std::time::{Duration, Instant};

use crate::model::config::{Config, Controller};
use crate::process::rate_limit;
use crate::slurm::{Client, Error, Failure};

pub struct Control {
    /// This host's place among several controllers.
    local: Option<usize>,
    leader_only: bool,
    /// Whom to ask first.
    preferred: usize,
    /// The controller that the last search found, with its settings.
    found_last: Option<(usize, Config)>,
}

pub struct Search {
    /// The controller in control, to which requests now go, with its settings. Otherwise why each
    /// one that we asked is not.
    pub found: Result<(usize, Config), Vec<(usize, Error)>>,
    pub took: Duration,
    /// Ours is gone and another controller has taken over, so its exporter counts from here on.
    pub superseded: bool,
    /// For each controller that was pinged, whether it answered, if that can be told.
    pings: Vec<(usize, Option<bool>)>,
}

impl Control {
    pub fn new(client: &Client, leader_only: bool) -> Self {
        let name = nix::unistd::gethostname().unwrap_or_default();
        let local = place_among(client.hosts(), &name.to_string_lossy());
        Self {
            local,
            leader_only: leader_only && local.is_some(),
            preferred: 0,
            found_last: None,
        }
    }

    /// Whether we export the cluster only while this host's controller is in control.
    pub fn leader_only(&self) -> bool {
        self.leader_only
    }

    /// Whether no other exporter's controller could take this host's place.
    pub fn always_leads(&self) -> bool {
        self.local.is_none()
    }

    /// A standby answers pings, so the test is whether a controller gives us its configuration.
    /// Only the first one that we ask gets a full timeout. `now` is the controller's time.
    pub fn search(&mut self, client: &Client, wants_pings: bool, now: i64) -> Search {
        let last = self.found_last.take();
        let began = Instant::now();
        let count = client.hosts().len();
        let candidates = self.candidates(client);
        let (mut pings, mut errors) = (Vec::new(), Vec::new());
        for index in candidates {
            client.address(index);
            let mut ping = Ok(());
            let known = last.as_ref().filter(|(found, _)| *found == index);
            if wants_pings || count > 1 || known.is_none() {
                ping = if errors.is_empty() {
                    client.ping()
                } else {
                    client.ping_briefly()
                };
                pings.push((index, answered(&ping)));
            }
            // After its clock has stepped back, the controller would call any change older than ours.
            let known = known
                .map(|(_, config)| config)
                .filter(|config| config.loaded_at <= now + 1);
            match ping.and_then(|()| client.config(known)) {
                Ok(config) => {
                    rate_limit::note(config.limits_request_rate, config.slurm_user);
                    (self.preferred, self.found_last) =
                        (index % count, Some((index, config.clone())));
                    return Search {
                        found: Ok((index, config)),
                        took: began.elapsed(),
                        superseded: false,
                        pings,
                    };
                }
                Err(error) => errors.push((index, error)),
            }
            if errors
                .last()
                .is_some_and(|(_, error)| error.failure == Failure::Authentication)
            {
                break;
            }
        }
        // A busy controller may have needed more than the brief timeout, so they take turns.
        self.preferred = (self.preferred + 1) % count;
        errors.sort_by_key(|(index, _)| *index);
        let is_gone = |(_, error): &(usize, Error)| {
            matches!(error.failure, Failure::Unreachable | Failure::Silent)
        };
        let leads = |index| {
            client.address(index);
            client
                .ping_briefly()
                .and_then(|()| client.config(None))
                .is_ok()
        };
        let mut rivals = (0..count).filter(|&index| Some(index) != self.local);
        Search {
            superseded: self.leader_only && errors.iter().all(is_gone) && rivals.any(leads),
            found: Err(errors),
            took: began.elapsed(),
            pings,
        }
    }

    /// Like libslurm we ask the virtual address first, but not where we must know whether this
    /// host's controller is the one that answers.
    fn candidates(&self, client: &Client) -> Vec<usize> {
        let count = client.hosts().len();
        let hosts = (0..count).map(|offset| (self.preferred + offset) % count);
        let virtual_address = client.virtual_address().into_iter();
        match self.local {
            Some(local) if self.leader_only => vec![local],
            Some(_) => hosts.chain(virtual_address).collect(),
            None => virtual_address.chain(hosts).collect(),
        }
    }

    /// Whether the controller that the last search found still answers, and is still in control.
    pub fn still_answers(&self, client: &Client) -> bool {
        self.found_last.as_ref().is_some_and(|(index, config)| {
            client.address(*index);
            client.ping().is_ok()
                && (client.hosts().len() == 1 || client.config(Some(config)).is_ok())
        })
    }

    /// Whether this host's controller has said that another is in control.
    pub fn is_standby(&self, search: &Search) -> bool {
        self.local_failure(search) == Some(Failure::Standby)
    }

    /// `None` while a frozen controller or munged keeps us from knowing.
    pub fn is_leader(&self, search: &Search) -> Option<bool> {
        let Some(local) = self.local else {
            return Some(true);
        };
        match &search.found {
            Ok((index, _)) => Some(*index == local),
            Err(_) if search.superseded => Some(false),
            Err(_) => matches!(
                self.local_failure(search)?,
                Failure::Standby | Failure::Unreachable
            )
            .then_some(false),
        }
    }

    fn local_failure(&self, search: &Search) -> Option<Failure> {
        let errors = search.found.as_ref().err()?;
        errors
            .iter()
            .find(|(index, _)| Some(*index) == self.local)
            .map(|(_, error)| error.failure)
    }
}

impl Search {
    /// Pings those that the search did not, if it found one in control and `may_ping`.
    pub fn controllers(&self, client: &Client, may_ping: bool) -> Arc<Vec<Controller>> {
        let ping = |index| {
            client.address(index);
            answered(&client.ping_briefly())
        };
        let controller = |(index, host): (usize, &String)| {
            let known = self
                .pings
                .iter()
                .find(|(pinged, _)| *pinged == index)
                .map(|(_, up)| *up);
            let up = known.unwrap_or_else(|| {
                (may_ping && self.found.is_ok())
                    .then(|| ping(index))
                    .flatten()
            });
            Controller {
                host: host.clone(),
                primary: index == 0,
                up,
            }
        };
        Arc::new(client.hosts().iter().enumerate().map(controller).collect())
    }
}

fn answered(ping: &Result<(), Error>) -> Option<bool> {
    match ping {
        Err(error)
            if matches!(
                error.failure,
                Failure::Authentication | Failure::Incompatible
            ) =>
        {
            None
        }
        _ => Some(ping.is_ok()),
    }
}

/// As slurmctld finds its own place: by the short or the full name. A lone controller has no rival.
fn place_among(hosts: &[String], name: &str) -> Option<usize> {
    let short = name.split('.').next().unwrap_or(name);
    hosts
        .iter()
        .position(|host| host == name || host == short)
        .filter(|_| hosts.len() > 1)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_host_is_known_by_its_short_or_full_name() {
        let hosts = ["ctl1".to_owned(), "ctl2.example.org".to_owned()];
        assert_eq!(place_among(&hosts, "ctl1.example.org"), Some(0));
        assert_eq!(place_among(&hosts, "ctl2.example.org"), Some(1));
        assert_eq!(place_among(&hosts, "ctl10"), None);
        assert_eq!(place_among(&hosts[..1], "ctl1"), None);
    }
}
