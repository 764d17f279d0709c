//! One association.

use slurm_sys as sys;

use super::counts::{self, LongDoubles, TresUse, known_float};
use crate::model::accounting::{Association, LimitKind, LimitSet, Shares, Usage};
use crate::model::resource::Resource;
use crate::slurm::ffi::reply::{Borrowed, known};

type Record<'a> = Borrowed<'a, sys::slurmdb_assoc_rec_t>;
type UsageRecord<'a> = Borrowed<'a, sys::slurmdb_assoc_usage_t>;

pub fn read(record: Record<'_>, resources: &[Resource]) -> Option<Association> {
    let used = child!(record.usage)?;
    let limits = limits(record, used.tres_cnt, resources);
    // SAFETY: it is a bitmap of the record.
    let allowed_qos = unsafe { counts::set_bits(used.valid_qos) };
    Some(Association {
        id: record.id,
        parent_id: record.parent_id,
        account: label!(record.acct),
        user: label!(record.user),
        partition: label!(record.partition),
        uid: known(record.uid)
            .map(|_| record.uid)
            .filter(|_| !bytes!(record.user).is_empty()),
        is_default: record.is_def == 1,
        default_qos: default_qos(record, &allowed_qos),
        allowed_qos,
        usage: usage(used, resources, &limits),
        limits,
        shares: shares(record, used),
    })
}

fn limits(record: Record<'_>, tres_count: u32, resources: &[Resource]) -> LimitSet {
    let counts = [
        (LimitKind::GrpJobs, record.grp_jobs),
        (LimitKind::GrpSubmitJobs, record.grp_submit_jobs),
        (LimitKind::GrpWall, record.grp_wall),
        (LimitKind::MaxJobs, record.max_jobs),
        (LimitKind::MaxSubmitJobs, record.max_submit_jobs),
        (LimitKind::MaxWall, record.max_wall_pj),
    ];
    let arrays = [
        (LimitKind::GrpTres, record.grp_tres_ctld),
        (LimitKind::GrpTresMins, record.grp_tres_mins_ctld),
        (LimitKind::GrpTresRunMins, record.grp_tres_run_mins_ctld),
        (LimitKind::MaxTres, record.max_tres_ctld),
        (LimitKind::MaxTresMins, record.max_tres_mins_ctld),
        (LimitKind::MaxTresPerNode, record.max_tres_pn_ctld),
    ];
    // SAFETY: each is an array of the record, with an entry for each TRES.
    let arrays = arrays.map(|(kind, array)| (kind, unsafe { record.slice(array, tres_count) }));
    counts::limits(resources, &counts, &arrays)
}

fn usage(used: UsageRecord<'_>, resources: &[Resource], limits: &LimitSet) -> Usage {
    // SAFETY: each is an array of the record, with an entry for each TRES.
    let tres = unsafe {
        TresUse {
            held: used.slice(used.grp_used_tres, used.tres_cnt),
            run_seconds: used.slice(used.grp_used_tres_run_secs, used.tres_cnt),
            spent_seconds: LongDoubles::new(used.usage_tres_raw.cast(), used.tres_cnt),
        }
    };
    Usage {
        running_jobs: used.used_jobs,
        submitted_jobs: used.used_submit_jobs,
        wall_seconds: used.grp_used_wall,
        resources: tres.of_limited(resources, limits),
    }
}

fn default_qos(record: Record<'_>, allowed: &[u32]) -> Option<u32> {
    if known(record.def_qos_id).is_some_and(|id| id > 0) {
        return Some(record.def_qos_id);
    }
    match allowed {
        &[only] => Some(only),
        _ => None,
    }
}

fn shares(record: Record<'_>, used: UsageRecord<'_>) -> Shares {
    // SAFETY: the shims only read a field of the record.
    let (raw_usage, effective_usage) = unsafe {
        (
            sys::shim_usage_raw(&*used),
            sys::shim_usage_effective(&*used),
        )
    };
    Shares {
        raw: Some(record.shares_raw).filter(|&raw| u64::from(raw) != sys::SLURMDB_FS_USE_PARENT),
        level: known(used.level_shares).map_or(0, |_| used.level_shares),
        normalised: known_float(used.shares_norm),
        raw_usage,
        effective_usage: known_float(effective_usage),
        fair_tree_factor: known_float(used.fs_factor),
    }
}
