//! What `PrivateData` hides from us. Slurm filters jobs and reservations without saying so.

use nix::unistd::geteuid;

use crate::model::accounting::Accounting;
use crate::model::config::Config;
use crate::model::privacy::PrivateData;
use crate::model::snapshot::Source;

/// Whether only an operator's rights could lift some restriction for us.
pub fn depends_on_operators(config: &Config) -> bool {
    let uid = geteuid().as_raw();
    !config.private.is_empty() && uid != 0 && uid != config.slurm_user
}

/// Each source that can be hidden, and whether it is.
pub fn restrictions(config: &Config, accounting: Option<&Accounting>) -> Vec<(Source, bool)> {
    let is_operator =
        accounting.is_some_and(|accounting| accounting.operators.contains(&geteuid().as_raw()));
    let applies = depends_on_operators(config) && !is_operator;
    let private = |kinds| config.private.intersects(kinds);
    [
        (Source::Jobs, private(PrivateData::JOBS)),
        (Source::Nodes, private(PrivateData::NODES)),
        (Source::Partitions, private(PrivateData::PARTITIONS)),
        (Source::Reservations, private(PrivateData::RESERVATIONS)),
        (
            Source::Accounting,
            config.has_accounting && private(PrivateData::USAGE | PrivateData::USERS),
        ),
    ]
    .map(|(source, private)| (source, private && applies))
    .to_vec()
}

/// `hidden` names the records: `jobs, nodes`.
pub fn advice(hidden: &str, config: &Config) -> String {
    format!(
        "PrivateData hides {hidden} from uid {}, so their metrics are left out. Run the exporter as \
         the SlurmUser, {} (uid {})",
        geteuid(),
        config.slurm_user_name,
        config.slurm_user,
    )
}
