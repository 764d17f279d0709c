//! How the last refresh went.

use std::time::{Duration, Instant};

use strum::EnumCount;

use crate::model::parse::unparsed::Syntax;
use crate::model::privacy::Privacy;
use crate::model::snapshot::Source;

#[derive(Clone, Debug, Default)]
pub struct RefreshStatus {
    /// The Slurm version that this binary was built for.
    pub built_for: &'static str,
    pub up: bool,
    /// Why not, in a sentence for people.
    pub problem: Option<String>,
    /// Whether every request that `PrivateData` allows us was answered.
    pub complete: bool,
    /// `None` while it is not known.
    pub leader: Option<bool>,
    /// Whether the cluster's families are ours to export only while we lead.
    pub leader_only: bool,
    /// The sources that `PrivateData` can hide; empty while the configuration is not known.
    pub restricted: Vec<(Source, bool)>,
    pub privacy: Privacy,
    /// Whether we do without statistics, so as not to crash the controller.
    pub skips_statistics: bool,
    pub collectors: Vec<CollectorStatus>,
    /// When each table on the page was last loaded whole.
    pub loaded: Vec<(Source, Instant)>,
    /// Whether Slurm may forget a job before we look.
    pub events_at_risk: Option<bool>,
    pub omitted_jobs: Option<usize>,
    pub hidden_nodes: Option<usize>,
    pub parse_errors: [u64; Syntax::COUNT],
    pub refreshes: u64,
    pub interval: Duration,
}

#[derive(Clone, Debug)]
pub struct CollectorStatus {
    pub name: &'static str,
    /// `None` if it succeeded.
    pub problem: Option<String>,
    pub duration: Option<Duration>,
    /// Unix seconds on our own clock.
    pub last_success: Option<f64>,
}

impl RefreshStatus {
    pub fn exports_cluster(&self) -> bool {
        !self.leader_only || self.leader == Some(true)
    }

    /// Beside a healthy controller that is not in control.
    pub fn is_standby(&self) -> bool {
        self.up && !self.exports_cluster()
    }

    /// What is left of it when no refresh has finished in time.
    pub fn overdue(&self, problem: &str) -> Self {
        let failed = |collector: &CollectorStatus| CollectorStatus {
            problem: Some(problem.to_owned()),
            duration: None,
            ..*collector
        };
        Self {
            up: false,
            complete: false,
            problem: Some(problem.to_owned()),
            leader: self.leader.filter(|_| !self.leader_only),
            restricted: Vec::new(),
            collectors: self.collectors.iter().map(failed).collect(),
            loaded: Vec::new(),
            events_at_risk: None,
            omitted_jobs: None,
            hidden_nodes: None,
            ..*self
        }
    }
}
