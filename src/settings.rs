//! What the administrator has chosen.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use crate::metrics::Collector;
use crate::model::purchasing::Purchasing;
use crate::model::snapshot::Source;
use crate::process::Timing;
use crate::process::log::LogFormat;
use crate::server::ListenAddress;

pub struct Settings {
    pub listen_address: ListenAddress,
    /// Whether to serve on the socket that systemd passes, instead.
    pub systemd_socket: bool,
    pub web_config: Option<PathBuf>,
    /// Whether readers without credentials get what `PrivateData` hides too.
    pub expose_private_data: bool,
    /// The header in which a reverse proxy names the user whom it has logged in.
    pub user_header: Option<String>,
    pub timing: Timing,
    /// Tables with more records than this are asked for only if they have changed.
    pub reuse_above: usize,
    /// Whether such a job table may be brought up to date by loading only the jobs that changed.
    pub partial_loads: bool,
    /// Whether to ask for statistics even where that can crash the controller.
    pub forces_statistics: bool,
    pub collectors: Vec<&'static Collector>,
    pub job_limit: usize,
    /// The most series that one family may have.
    pub series_limit: usize,
    /// How often slurmdbd is asked for ended runs.
    pub efficiency_interval: Duration,
    /// How often the controller is asked for the factors of priorities.
    pub priority_interval: Duration,
    /// Whether `slurm_job_info` has `user_mail`, as only the nebius profile wants.
    pub with_mail: bool,
    pub class_features: Vec<String>,
    pub purchasing: Arc<Purchasing>,
    pub leader_only: bool,
    pub once: bool,
    pub log_level: log::LevelFilter,
    pub log_format: LogFormat,
}

impl Settings {
    pub fn wants(&self, source: Source) -> bool {
        (self.collectors.iter()).any(|collector| collector.wants(source))
    }

    pub fn lists_jobs(&self) -> bool {
        self.collectors.iter().any(|collector| collector.lists_jobs)
    }
}
