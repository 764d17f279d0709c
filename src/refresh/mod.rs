//! One refresh: find the controller, read it, bring the ledger up to date, and write the page.

mod access;
mod clock;
mod control;
mod gpus;
pub mod helper;
mod job_table;
mod journal;
mod node_table;
mod pace;
mod reader;
mod reuse;
mod slurmdbd;
mod topology;
mod verdict;

use std::io;
use std::time::{Duration, Instant};

use control::{Control, Search};
use journal::{Incident, Journal};
use pace::{Effort, Pace};
use reader::{Reader, Reading};
use slurmdbd::Slurmdbd;

use crate::analysis::answers::plan::market::mistake;
use crate::ledger::{self, Ledger};
use crate::model::snapshot::{Snapshot, Source};
use crate::model::status::{CollectorStatus, RefreshStatus};
use crate::process::users::Directory;
use crate::process::{supervisor, thread_cpu_time};
use crate::publish::{Page, RenderCache};
use crate::settings::Settings;
use crate::slurm::{self, Client};

pub struct Refresher<'a> {
    client: Client,
    settings: &'a Settings,
    control: Control,
    reader: Reader<'a>,
    ledger: Ledger,
    slurmdbd: Slurmdbd,
    directory: Directory,
    pace: Pace,
    journal: Journal,
    cache: RenderCache,
    status: RefreshStatus,
    /// When the last refresh began, and when the next is due.
    last_began: Option<Instant>,
    due: Instant,
    /// This thread's CPU time when it had last read Slurm.
    cpu_when_read: Option<Duration>,
}

impl<'a> Refresher<'a> {
    pub fn new(client: Client, settings: &'a Settings) -> io::Result<Self> {
        let control = Control::new(&client, settings.leader_only);
        let problem = Some("the first refresh has not finished".to_owned());
        let collectors = settings.collectors.iter().map(|collector| CollectorStatus {
            name: collector.name,
            problem: problem.clone(),
            duration: None,
            last_success: None,
        });
        let status = RefreshStatus {
            built_for: slurm::VERSION,
            collectors: collectors.collect(),
            problem,
            leader: control.always_leads().then_some(true),
            leader_only: control.leader_only(),
            interval: settings.timing.interval,
            ..RefreshStatus::default()
        };
        Ok(Self {
            client,
            settings,
            control,
            reader: Reader::new(settings),
            ledger: if settings.once {
                Ledger::for_one_reading()
            } else {
                Ledger::default()
            },
            slurmdbd: Slurmdbd::start(settings)?,
            directory: Directory::new()?,
            pace: Pace::new(settings.timing),
            journal: Journal::default(),
            cache: RenderCache::empty(&settings.collectors, settings.series_limit),
            status,
            last_began: None,
            due: Instant::now(),
            cpu_when_read: None,
        })
    }

    /// What to serve until a refresh has finished.
    pub fn first_page(&self) -> Page {
        Page::new(self.cache.clone(), self.status.clone())
    }

    /// While the interval is stretched, the controller is still pinged at the configured one, since
    /// a slow controller is often about to die. Returns when to come back, or `None` to refresh now.
    pub fn check_between_refreshes(&mut self) -> Option<Instant> {
        let began = Instant::now();
        let is_well = began < self.due
            && self.control.still_answers(&self.client)
            && began.elapsed() <= self.settings.timing.timeout;
        is_well.then(|| self.next_turn(began))
    }

    fn next_turn(&self, began: Instant) -> Instant {
        let check = began + self.settings.timing.interval;
        self.due.min(check).max(Instant::now())
    }

    /// The new page, and when the next refresh or check is due.
    pub fn refresh(&mut self) -> (Page, Instant) {
        let began = Instant::now();
        // Analysing, writing and compressing the last page.
        let own_work = self
            .cpu_when_read
            .map_or(Duration::ZERO, |then| thread_cpu_time() - then);
        let wants_pings = self.settings.wants(Source::Pings);
        let search = self
            .control
            .search(&self.client, wants_pings, self.reader.clock.now().unix);
        let mut reading = self.read(&search);
        reading.durations[Source::Pings as usize] = search.took;
        // Neither a frozen peer nor a slow directory says anything of the controller's load.
        let took = began.elapsed();
        if wants_pings {
            reading.snapshot.controllers =
                Some(search.controllers(&self.client, reading.general_failure().is_none()));
        }
        self.slurmdbd
            .exchange(&mut reading, self.reader.clock.now(), &mut self.ledger);
        self.cpu_when_read = Some(thread_cpu_time());
        let since_last = self.last_began.replace(began).map(|last| began - last);
        let is_in_time = search.found.is_ok() && took <= self.settings.timing.timeout;
        let answered = is_in_time && reading.errors.is_empty();
        let effort = match answered {
            true if reading.is_partial => Effort::Partial(took + own_work),
            true => Effort::Whole(took + own_work),
            false => Effort::Failed,
        };
        let min_job_age = (search.found.as_ref()).map_or(0, |(_, config)| config.min_job_age);
        self.status.interval = self.pace.interval_after(effort, min_job_age);
        self.record_outcome(&search, &mut reading, took, since_last);

        let mut snapshot = reading.snapshot.clone();
        let partitions = snapshot.partitions.iter().flat_map(|all| all.iter());
        let groups = partitions.flat_map(|partition| partition.access.allow_groups.clone());
        let (groups, mut uids): (foldhash::HashSet<_>, _) =
            (groups.collect(), self.uids(&snapshot));
        // The ordinary user of a partition with `AllowGroups` is one of its members.
        let associations =
            (snapshot.accounting.iter()).flat_map(|accounting| &accounting.associations);
        uids.extend(
            associations
                .filter(|_| !groups.is_empty())
                .filter_map(|each| each.uid),
        );
        snapshot.users = self.directory.names(&uids, &groups);
        snapshot.purchasing.clone_from(&self.settings.purchasing);
        snapshot.main_scheduler_depth = self
            .ledger
            .statistics
            .totals
            .as_ref()
            .and_then(|totals| totals.main.recent_depth);
        self.cache.update(snapshot, &self.ledger);
        self.account(reading);

        log::debug!(
            "refresh {} took {:?}, of which {took:?} to read Slurm",
            self.status.refreshes,
            began.elapsed()
        );
        let from = if answered { began } else { Instant::now() };
        self.due = from + self.status.interval;
        let page = Page::new(self.cache.clone(), self.status.clone());
        self.journal
            .mistake(mistake(&page.view()).filter(|_| !self.settings.once));
        (page, self.next_turn(from))
    }

    fn read(&mut self, search: &Search) -> Reading {
        let Ok((controller, config)) = &search.found else {
            self.reader.forget();
            self.ledger.nodes.interrupt();
            if search.superseded || (self.control.leader_only() && self.control.is_standby(search))
            {
                self.ledger.stand_by(self.reader.clock.steady());
                self.slurmdbd.stand_by(self.reader.clock.steady());
            }
            return Reading::default();
        };
        let began = Instant::now();
        let reading = self.reader.read(&self.client, *controller, config.clone());
        let snapshot = &reading.snapshot;
        if let Some(statistics) = &snapshot.statistics {
            self.ledger.statistics.observe(
                statistics,
                *controller,
                config.boot_time,
                self.reader.clock.steady(),
            );
        }
        if snapshot.nodes.is_none() || search.took + began.elapsed() > self.settings.timing.timeout
        {
            self.ledger.nodes.interrupt();
        }
        if let Some(nodes) = &snapshot.nodes {
            self.ledger
                .nodes
                .observe(nodes, snapshot.partitions.as_ref(), reading.nodes_read);
        }
        if let Some(jobs) = &snapshot.jobs {
            let partitions = snapshot
                .partitions
                .as_ref()
                .map(|partitions| partitions.as_slice());
            let jobs = ledger::jobs::Reading {
                jobs: jobs.clone(),
                nodes: snapshot.nodes.clone(),
                time: reading.jobs_read,
                rules: ledger::jobs::PreemptionRules::of(snapshot),
                requeue_requests: (snapshot.statistics.as_ref())
                    .map(|all| all.calls(|name| name == "REQUEST_JOB_REQUEUE")),
            };
            self.ledger
                .jobs
                .observe(jobs, partitions, config.min_job_age);
        }
        reading
    }

    /// Decides whether Slurm is up and whether we lead, and logs what is news.
    fn record_outcome(
        &mut self,
        search: &Search,
        reading: &mut Reading,
        took: Duration,
        since_last: Option<Duration>,
    ) {
        let timeout = self.settings.timing.timeout;
        let standby = self.control.leader_only() && self.control.is_standby(search);
        let outage = match &search.found {
            Err(errors) if !standby => Some(verdict::outage(errors, &self.client)),
            _ if took > timeout => Some(Incident {
                key: "late".to_owned(),
                // `note_lateness` tells of it, as a rule while we are still blocked.
                level: log::Level::Debug,
                message: self.settings.timing.overdue_cause(),
            }),
            _ => None,
        };
        if search.found.is_ok() || standby {
            supervisor::note_lateness(took > timeout, self.settings.timing);
        }
        let status = &mut self.status;
        if let Ok((_, config)) = &search.found {
            status.privacy.slurmctld = Some(config.private);
            status.privacy.slurmdbd = match config.has_accounting {
                true => self.slurmdbd.private_data(),
                false => Some(config.private),
            };
        }
        status.up = outage.is_none();
        status.complete = status.up && reading.errors.is_empty();
        status.problem = outage.as_ref().map(|incident| incident.message.clone());
        // By now, what a late refresh learned may no longer hold.
        status.leader = self
            .control
            .is_leader(search)
            .filter(|&leads| !leads || took <= timeout || !status.leader_only);
        if !status.up {
            reading.snapshot = Snapshot {
                controllers: reading.snapshot.controllers.take(),
                ..Snapshot::default()
            };
            reading.restricted.clear();
        }

        // Without an interval, it is the scrapes that set the pace.
        let interval = Some(status.interval).filter(|interval| !interval.is_zero());
        let interval = interval.or(since_last).unwrap_or_default();
        let config = reading.snapshot.config.as_deref();
        let risk = config.map(|config| verdict::events_at_risk(config, interval));
        status.events_at_risk = risk.as_ref().map(Option::is_some);
        let mut incidents =
            outage.map_or_else(|| verdict::incidents(reading), |outage| vec![outage]);
        incidents.extend(risk.flatten());
        let state = match &search.found {
            Ok((index, config)) => format!("reading cluster {:?} from {}, which runs Slurm {}", config.cluster_name, self.client.name(*index), config.version),
            Err(_) => "this host's controller is a standby, so the cluster's families are left to the leader's exporter".to_owned(),
        };
        self.journal.record(incidents, status.up.then_some(state));
    }

    fn uids(&self, snapshot: &Snapshot) -> foldhash::HashSet<u32> {
        let callers = self
            .ledger
            .statistics
            .totals
            .iter()
            .flat_map(|totals| totals.rpcs_by_user.rows())
            .map(|(uid, _)| uid);
        snapshot
            .jobs
            .iter()
            .flat_map(|jobs| &jobs.uids)
            .chain(callers)
            .chain(snapshot.history.iter().flat_map(|history| history.uids()))
            .chain(snapshot.accounting.iter().flat_map(|all| &all.operators))
            .copied()
            .chain(
                snapshot
                    .nodes
                    .iter()
                    .flat_map(|nodes| &nodes.all)
                    .filter_map(|node| node.reason_uid),
            )
            .chain(self.ledger.efficiency.uids())
            .collect()
    }

    /// Fills in the rest of the exporter's own figures.
    fn account(&mut self, reading: Reading) {
        let status = &mut self.status;
        status.refreshes += 1;
        for (collector, rendered) in status.collectors.iter_mut().zip(&self.cache.all) {
            let sources = rendered.collector.sources;
            collector.problem = status
                .problem
                .clone()
                .or_else(|| verdict::missing(sources, &reading))
                .or_else(|| rendered.problem());
            collector.duration = Some(
                sources
                    .iter()
                    .map(|&source| reading.durations[source as usize])
                    .sum::<Duration>()
                    + rendered.render_time,
            );
            if collector.problem.is_none() {
                collector.last_success = Some(clock::wall_time());
            }
        }
        let Snapshot {
            jobs,
            nodes,
            partitions,
            ..
        } = &reading.snapshot;
        status.omitted_jobs = jobs
            .as_ref()
            .filter(|_| self.settings.lists_jobs())
            .map(|jobs| jobs.omitted());
        status.hidden_nodes =
            (nodes.as_ref().zip(partitions.as_ref())).map(|(nodes, partitions)| {
                nodes.count_hidden(partitions.iter().map(|partition| &partition.nodes))
            });
        status.loaded = reading.loaded.clone();
        status
            .loaded
            .retain(|(source, _)| reading.snapshot.has(*source));
        status.restricted = reading.restricted;
        status.skips_statistics = status.up && reading.skips_statistics;
        for unparsed in reading.problems.0 {
            status.parse_errors[unparsed.syntax as usize] += 1;
            self.journal.unparsed(unparsed);
        }
    }
}
