//! The limit behind one of Slurm's reasons, such as `AssocGrpCpuLimit`.

use super::chain::{AppliedLimit, Owner};
use crate::model::accounting::LimitKind;
use crate::model::resource::Resource;

/// The first row whose words are all in a reason gives its kind.
const KINDS: [(&[&str], LimitKind); 17] = [
    (&["GrpJobs"], LimitKind::GrpJobs),
    (&["GrpWall"], LimitKind::GrpWall),
    (&["Grp", "RunMinutes"], LimitKind::GrpTresRunMins),
    (&["Grp", "Minutes"], LimitKind::GrpTresMins),
    (&["Grp"], LimitKind::GrpTres),
    (&["MaxJobsPerUser"], LimitKind::MaxJobsPerUser),
    (&["MaxJobsPerAccount"], LimitKind::MaxJobsPerAccount),
    (&["MaxJobs"], LimitKind::MaxJobs),
    (&["MaxWall"], LimitKind::MaxWall),
    (&["RunMinsPerUser"], LimitKind::MaxTresRunMinsPerUser),
    (&["RunMinsPerAccount"], LimitKind::MaxTresRunMinsPerAccount),
    (&["MinutesPerJob"], LimitKind::MaxTresMins),
    (&["Max", "PerJob"], LimitKind::MaxTres),
    (&["Max", "PerNode"], LimitKind::MaxTresPerNode),
    (&["Max", "PerUser"], LimitKind::MaxTresPerUser),
    (&["Max", "PerAccount"], LimitKind::MaxTresPerAccount),
    (&["QOSMin"], LimitKind::MinTres),
];

/// The word for a resource in a reason.
fn word(resource: &Resource) -> &'static [&'static str] {
    match &*resource.name {
        "cpu" => &["Cpu", "CPU"],
        "memory" => &["Mem"],
        "node" => &["GrpNode", "MaxNode", "MinNode"],
        "billing" => &["Billing"],
        "energy" => &["Energy"],
        _ if resource.is_license() => &["License"],
        name if name.starts_with("bb/") => &["BB"],
        _ => &["GRES", "Unknown"],
    }
}

/// What a reason says of the limit.
#[derive(Clone, Copy)]
pub struct NamedLimit<'a> {
    reason: &'a str,
    kind: LimitKind,
}

impl<'a> NamedLimit<'a> {
    /// `None` if the reason names no limit that can hold a job.
    pub fn parse(reason: &'a str) -> Option<Self> {
        let is_named = |words: &[&str]| words.iter().all(|word| reason.contains(word));
        let &(_, kind) = KINDS.iter().find(|(words, _)| is_named(words))?;
        (!reason.contains("Submit")).then_some(Self { reason, kind })
    }

    pub fn could_be(&self, applied: &AppliedLimit) -> bool {
        let of_association = matches!(applied.counter.owner, Owner::Association(_));
        let is_named = |resource| word(resource).iter().any(|word| self.reason.contains(word));
        applied.limit.kind == self.kind
            && of_association == self.reason.starts_with("Assoc")
            && applied.limit.resource.as_ref().is_none_or(is_named)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn slurms_irregular_names_give_the_right_kind() {
        for (reason, name) in [
            ("AssocGrpCpuLimit", Some("GrpTRES")),
            ("AssocGrpCPUMinutesLimit", Some("GrpTRESMins")),
            ("QOSGrpGRESRunMinutes", Some("GrpTRESRunMins")),
            ("AssocMaxJobsLimit", Some("MaxJobs")),
            ("QOSMaxJobsPerUserLimit", Some("MaxJobsPerUser")),
            ("QOSMaxWallDurationPerJobLimit", Some("MaxWall")),
            ("QOSMaxNodeMinutesPerJob", Some("MaxTRESMins")),
            ("QOSMaxNodePerJobLimit", Some("MaxTRES")),
            ("AssocMaxMemPerNode", Some("MaxTRESPerNode")),
            ("MaxCpuPerAccount", Some("MaxTRESPerAccount")),
            ("MaxGRESRunMinsPerUser", Some("MaxTRESRunMinsPerUser")),
            ("QOSMinCpuNotSatisfied", Some("MinTRES")),
            ("AssocGrpSubmitJobsLimit", None),
            ("MaxMemPerLimit", None),
            ("JobArrayTaskLimit", None),
            ("Priority", None),
        ] {
            let named = NamedLimit::parse(reason);
            assert_eq!(named.map(|named| named.kind.name()), name, "{reason}");
        }
    }
}
