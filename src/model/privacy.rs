//! What `PrivateData` hides from ordinary users.

bitflags::bitflags! {
    /// Some of the values of `PrivateData`. `events` is left out, because we read none.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
    pub struct PrivateData: u8 {
        const ACCOUNTS = 1;
        const JOBS = 1 << 1;
        const NODES = 1 << 2;
        const PARTITIONS = 1 << 3;
        const RESERVATIONS = 1 << 4;
        const USAGE = 1 << 5;
        const USERS = 1 << 6;
    }
}

impl PrivateData {
    pub const NONE: Self = Self::empty();
    /// Any of these hides the associations, with their limits and fair share.
    pub const ASSOCIATIONS: Self = Self::ACCOUNTS.union(Self::USAGE).union(Self::USERS);
    /// Any of these hides who uses the cluster, or how much.
    pub const OWNERS: Self = Self::JOBS.union(Self::ASSOCIATIONS);
    /// Any of these hides where a job could run.
    pub const PLACES: Self = Self::NODES.union(Self::PARTITIONS);

    /// From a list as `sacctmgr show config` prints it: `accounts,jobs`, or `none`.
    pub fn parse(list: &str) -> Self {
        let kinds = list.split(',').map(|name| name.trim().to_uppercase());
        kinds.filter_map(|name| Self::from_name(&name)).collect()
    }

    /// As slurm.conf spells them: `accounts,jobs`.
    pub fn names(self) -> String {
        let names = self.iter_names().map(|(name, _)| name.to_lowercase());
        Vec::from_iter(names).join(",")
    }
}

/// What is hidden from one reader. The default hides nothing.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Hidden {
    /// Of what slurmctld told us.
    pub live: PrivateData,
    /// Of the ended runs that slurmdbd told us. It includes `live`.
    pub history: PrivateData,
}

/// `PrivateData` as each daemon last stated it. It outlasts an outage, as the counters do.
#[derive(Clone, Copy, Debug, Default)]
pub struct Privacy {
    pub slurmctld: Option<PrivateData>,
    pub slurmdbd: Option<PrivateData>,
}

impl Privacy {
    /// What an ordinary user may not see. A daemon that has not told us may hide everything.
    pub fn hidden(self) -> Hidden {
        let live = self.slurmctld.unwrap_or(PrivateData::all());
        let database = self.slurmdbd.unwrap_or(PrivateData::all());
        Hidden {
            live,
            history: live | (database & PrivateData::OWNERS),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_set_reads_back_from_its_names() {
        for set in (0..=u8::MAX).filter_map(PrivateData::from_bits) {
            assert_eq!(PrivateData::parse(&set.names()), set);
        }
        assert_eq!(PrivateData::parse("none"), PrivateData::NONE);
        assert_eq!(PrivateData::parse("events,jobs"), PrivateData::JOBS);
    }

    #[test]
    fn a_daemon_that_has_not_spoken_hides_all_that_comes_from_it() {
        let mut privacy = Privacy::default();
        assert_eq!(privacy.hidden().live, PrivateData::all());
        privacy.slurmctld = Some(PrivateData::NONE);
        let Hidden { live, history } = privacy.hidden();
        assert_eq!((live, history), (PrivateData::NONE, PrivateData::OWNERS));
    }
}
