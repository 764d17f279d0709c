//! Reads each source that some collector needs, with one RPC at most.

use std::sync::Arc;
use std::time::{Duration, Instant};

use strum::EnumCount;

use super::access;
use super::clock::{Clock, wall_time};
use super::gpus::GpuCache;
use super::job_table::JobTable;
use super::node_table::NodeTable;
use super::topology::TopologyCache;
use crate::ledger::Moment;
use crate::model::accounting::Accounting;
use crate::model::config::Config;
use crate::model::parse::unparsed::ParseErrors;
use crate::model::priority::Priorities;
use crate::model::snapshot::{Snapshot, Source, keep_if_equal};
use crate::settings::Settings;
use crate::slurm::{Client, Error};

/// What one refresh has found out.
#[derive(Default)]
pub struct Reading {
    pub snapshot: Snapshot,
    /// In the order in which they happened. After a general failure nothing more is asked.
    pub errors: Vec<(Source, Error)>,
    pub restricted: Vec<(Source, bool)>,
    /// Statistics are wanted, but asking for them could crash the controller.
    pub skips_statistics: bool,
    pub durations: [Duration; Source::COUNT],
    /// When each table was last loaded whole.
    pub loaded: Vec<(Source, Instant)>,
    /// Whether only the jobs that had changed were loaded.
    pub is_partial: bool,
    pub problems: ParseErrors,
    /// Why slurmdbd does not answer, or why its runs cannot be read.
    pub slurmdbd_problem: Option<String>,
    pub topology_problem: Option<String>,
    pub nodes_read: Moment,
    pub jobs_read: Moment,
}

impl Reading {
    pub fn is_restricted(&self, source: Source) -> bool {
        self.restricted.contains(&(source, true))
    }

    pub fn general_failure(&self) -> Option<&Error> {
        self.errors
            .iter()
            .map(|(_, error)| error)
            .find(|error| error.failure.is_general())
    }

    /// For a table that may have been kept from an earlier refresh.
    fn was_loaded(&mut self, source: Source, time: Option<Instant>) {
        self.loaded.retain(|(other, _)| *other != source);
        self.loaded.extend(time.map(|time| (source, time)));
    }

    fn attempt<T>(
        &mut self,
        source: Source,
        wanted: bool,
        load: impl FnOnce(&mut ParseErrors) -> Result<T, Error>,
    ) -> Option<T> {
        if !wanted || self.is_restricted(source) || self.general_failure().is_some() {
            return None;
        }
        let began = Instant::now();
        let result = load(&mut self.problems);
        self.durations[source as usize] = began.elapsed();
        self.loaded.push((source, began));
        result
            .map_err(|error| self.errors.push((source, error)))
            .ok()
    }
}

pub struct Reader<'a> {
    settings: &'a Settings,
    pub clock: Clock,
    previous: Snapshot,
    nodes: NodeTable,
    topology: TopologyCache,
    jobs: JobTable,
    gpus: GpuCache,
    /// When they were last asked for, and what came of it.
    priorities: Option<(Instant, Option<Arc<Priorities>>)>,
}

impl<'a> Reader<'a> {
    pub fn new(settings: &'a Settings) -> Self {
        Self {
            settings,
            clock: Clock::new(),
            previous: Snapshot::default(),
            nodes: NodeTable::default(),
            topology: TopologyCache::default(),
            jobs: JobTable::default(),
            priorities: None,
            gpus: GpuCache::new(settings.once),
        }
    }

    /// Trusts nothing that was read before.
    pub fn forget(&mut self) {
        self.previous = Snapshot::default();
        self.forget_tables();
    }

    fn forget_tables(&mut self) {
        self.nodes.forget();
        self.jobs.forget();
    }

    /// Statistics come first, because they tell what can be reused. Jobs come last, because theirs
    /// is the request most likely to time out.
    pub fn read(&mut self, client: &Client, controller: usize, config: Config) -> Reading {
        let previous = std::mem::take(&mut self.previous);
        let config = keep_if_equal(config, previous.config.as_ref());
        if previous.config.as_ref() != Some(&config) {
            log::debug!("the configuration is {config:?}");
        }
        let mut reading = Reading::default();
        reading.snapshot.config = Some(Arc::clone(&config));
        reading.loaded.push((Source::Config, Instant::now()));
        let asked = self.clock.steady();
        self.read_statistics(client, &config, &mut reading);
        self.read_accounting(client, &config, &previous, &mut reading);
        let time = self.read_small_tables(client, &previous, &mut reading);
        self.set_clock(time, asked, &reading);

        let now = &reading.snapshot;
        if !(now.shares(&previous, Source::Config) && now.shares(&previous, Source::Partitions)) {
            self.forget_tables();
        }
        drop(previous);
        self.read_nodes(client, &mut reading);
        self.read_jobs(client, &mut reading);
        self.read_job_gpus(client, &mut reading);
        self.read_priorities(client, &config, &mut reading);
        self.read_topology(client, controller, &mut reading);

        let snapshot = &mut reading.snapshot;
        if let Some(nodes) = snapshot
            .nodes
            .as_mut()
            .filter(|nodes| nodes.has_uncounted_shares())
        {
            Arc::make_mut(nodes).count_shares(snapshot.jobs.as_deref());
        }
        snapshot.time = self.clock.now().unix;
        self.previous = snapshot.clone();
        reading
    }

    fn read_statistics(&mut self, client: &Client, config: &Config, reading: &mut Reading) {
        let wanted = self.settings.wants(Source::Statistics);
        reading.skips_statistics =
            wanted && config.crashes_on_statistics() && !self.settings.forces_statistics;
        let wanted = wanted && !reading.skips_statistics;
        let statistics = reading.attempt(Source::Statistics, wanted, |_| client.statistics());
        reading.snapshot.statistics = statistics.map(Arc::new);
    }

    /// `time` is what the controller said last, at some moment after `asked`.
    fn set_clock(&mut self, time: Option<i64>, asked: f64, reading: &Reading) {
        let statistics = reading.snapshot.statistics.as_ref();
        let time = time.or(statistics.map(|statistics| statistics.time));
        let time = time.or_else(|| reading.errors.is_empty().then(|| wall_time() as i64));
        if let Some(step) = time.and_then(|time| self.clock.set(time, asked)) {
            log::warn!(
                "the controller's clock stepped by {step:+.0} s; job times that span the step are off by as much"
            );
            self.forget_tables();
        }
    }

    fn read_accounting(
        &self,
        client: &Client,
        config: &Config,
        previous: &Snapshot,
        reading: &mut Reading,
    ) {
        let with_operators = access::depends_on_operators(config)
            || (self.settings.user_header.is_some() && !config.private.is_empty());
        let wanted = self.settings.wants(Source::Accounting) || with_operators;
        let accounting = match config.has_accounting {
            true => reading.attempt(Source::Accounting, wanted, |_| {
                client.accounting(with_operators)
            }),
            false => Some(Accounting::default()),
        };
        reading.restricted = access::restrictions(config, accounting.as_ref());
        if reading.is_restricted(Source::Accounting) {
            // Slurm refuses a user who is unknown to accounting, which is the same restriction.
            reading.errors.retain(|(source, error)| {
                *source != Source::Accounting || error.failure.is_general()
            });
        } else {
            reading.snapshot.accounting =
                accounting.map(|new| keep_if_equal(new, previous.accounting.as_ref()));
        }
    }

    /// Returns the controller's time, if the last of them told it.
    fn read_small_tables(
        &self,
        client: &Client,
        previous: &Snapshot,
        reading: &mut Reading,
    ) -> Option<i64> {
        let wants = |source| self.settings.wants(source);
        let partitions = reading.attempt(Source::Partitions, wants(Source::Partitions), |_| {
            client.partitions()
        });
        reading.snapshot.partitions =
            partitions.map(|new| keep_if_equal(new, previous.partitions.as_ref()));
        let reservations = reading.attempt(
            Source::Reservations,
            wants(Source::Reservations),
            |problems| client.reservations(problems),
        );
        reading.snapshot.reservations =
            reservations.map(|new| keep_if_equal(new, previous.reservations.as_ref()));
        let licenses = reading.attempt(Source::Licenses, wants(Source::Licenses), |_| {
            client.licenses()
        });
        let licenses = licenses?;
        reading.snapshot.licenses =
            Some(keep_if_equal(licenses.records, previous.licenses.as_ref()));
        Some(licenses.stamp)
    }

    /// A request that failed is not repeated any sooner, since the controller may have found it hard.
    fn read_priorities(&mut self, client: &Client, config: &Config, reading: &mut Reading) {
        let may_ask = reading.snapshot.jobs.is_some() && reading.general_failure().is_none();
        if !(may_ask && self.settings.wants(Source::Priorities)) {
            return;
        }
        self.priorities
            .take_if(|(asked, _)| asked.elapsed() >= self.settings.priority_interval);
        let time = self.clock.now().unix;
        let (asked, priorities) = self.priorities.get_or_insert_with(|| {
            let asked = Instant::now();
            let mut priorities = match config.fair_share {
                Some(_) => reading.attempt(Source::Priorities, true, |_| client.priorities()),
                None => Some(Priorities::default()),
            };
            priorities.iter_mut().for_each(|all| all.time = time);
            (asked, priorities.map(Arc::new))
        });
        reading.was_loaded(Source::Priorities, Some(*asked));
        reading.snapshot.priorities = priorities.clone();
    }

    /// Its failure is no failure of the controller's, and spoils no collector.
    fn read_topology(&mut self, client: &Client, controller: usize, reading: &mut Reading) {
        if self.settings.wants(Source::Topology) && reading.general_failure().is_none() {
            let deadline = self.settings.timing.timeout / 4;
            match (self.topology).read(client, controller, &reading.snapshot, deadline) {
                Ok(topology) => reading.snapshot.topology = Some(topology),
                Err(problem) => reading.topology_problem = Some(problem),
            }
        }
    }

    fn read_job_gpus(&mut self, client: &Client, reading: &mut Reading) {
        let (Some(jobs), nodes) = (
            reading.snapshot.jobs.clone(),
            reading.snapshot.nodes.clone(),
        ) else {
            return;
        };
        let wanted = self.settings.wants(Source::JobGpus);
        reading.snapshot.job_gpus = reading.attempt(Source::JobGpus, wanted, |problems| {
            let load = |id| client.job_gpus(id, nodes.as_deref(), problems);
            self.gpus.read(&jobs, load)
        });
    }

    fn read_nodes(&mut self, client: &Client, reading: &mut Reading) {
        let (settings, others) = (self.settings, reading.snapshot.clone());
        let nodes = reading.attempt(Source::Nodes, settings.wants(Source::Nodes), |problems| {
            self.nodes.read(client, settings, &others, problems)
        });
        reading.was_loaded(Source::Nodes, self.nodes.loaded());
        reading.nodes_read = self.clock.now();
        reading.snapshot.nodes = nodes;
    }

    fn read_jobs(&mut self, client: &Client, reading: &mut Reading) {
        let settings = self.settings;
        let for_shares = reading
            .snapshot
            .nodes
            .as_ref()
            .is_some_and(|nodes| nodes.has_uncounted_shares());
        let others = reading.snapshot.clone();
        let asked = self.clock.now();
        let jobs = reading.attempt(
            Source::Jobs,
            settings.wants(Source::Jobs) || for_shares,
            |problems| self.jobs.read(client, settings, &others, problems),
        );
        reading.was_loaded(Source::Jobs, self.jobs.loaded());
        let packed = jobs.as_ref().and_then(|jobs| jobs.packed);
        reading.is_partial = jobs.as_ref().is_some_and(|jobs| jobs.is_partial);
        reading.jobs_read = Moment {
            unix: packed.unwrap_or(asked.unix),
            ..asked
        };
        reading.snapshot.jobs = jobs.map(|reading| reading.jobs);
    }
}
