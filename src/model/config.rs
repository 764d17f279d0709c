//! The controller's settings that decide what its other answers mean.

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Config {
    pub cluster_name: String,
    pub version: String,
    pub boot_time: i64,
    pub slurm_user: u32,
    pub slurm_user_name: String,
    pub memory_is_consumable: bool,
    pub has_accounting: bool,
    /// Without `AccountingStorageEnforce=limits`, limits are neither applied nor counted against.
    pub enforces_limits: bool,
    /// `None` without the multifactor priority plugin.
    pub fair_share: Option<FairShareAlgorithm>,
    /// Seconds for which an ended job's record stays; 0 is for ever.
    pub min_job_age: i64,
    pub private: PrivateData,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum FairShareAlgorithm {
    FairTree,
    Classic {
        dampening: f64,
        depth_oblivious: bool,
    },
}

/// What `PrivateData` hides from ordinary users.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct PrivateData {
    pub jobs: bool,
    pub nodes: bool,
    pub partitions: bool,
    pub reservations: bool,
    pub usage: bool,
    pub users: bool,
}

/// One `SlurmctldHost`, and whether it answered a ping.
#[derive(Clone, Debug, PartialEq)]
pub struct Controller {
    pub host: String,
    pub primary: bool,
    /// `None` if we could not ask, as when munge is down.
    pub up: Option<bool>,
}
