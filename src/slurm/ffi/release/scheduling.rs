//! What jobs ask for, partitions, reservations and licences.

use crate::model::config::ReleaseRules;
use slurm_sys as sys;

use crate::slurm::ffi::reply::Borrowed;

/// Where a job may name alternatives, the ones that it was given.
pub fn job_licenses<'a>(job: Borrowed<'a, sys::slurm_job_info_t>) -> &'a [u8] {
    #[cfg(slurm_since = "25.05")]
    if !job.licenses_allocated.is_null() {
        return bytes!(job.licenses_allocated);
    }
    bytes!(job.licenses)
}

/// A remote licence's last consumed count, and its deficit.
pub fn license_server_counts(_license: Borrowed<'_, sys::slurm_license_info_t>) -> (u32, u32) {
    since!("23.02", (_license.last_consumed, _license.last_deficit), else (0, 0))
}

/// The nodes of a layer of a hierarchical resource, if jobs draw on every layer above their nodes.
pub fn stacked_license_nodes(_license: Borrowed<'_, sys::slurm_license_info_t>) -> Option<&[u8]> {
    // `MODE_2` and `MODE_3`, which only Slurm's private headers define.
    since!("25.05", matches!(_license.mode, 2 | 3).then(|| bytes!(_license.nodes)), else None)
}

pub fn max_cpus_per_socket(_partition: Borrowed<'_, sys::partition_info_t>) -> u32 {
    since!("23.02", _partition.max_cpus_per_socket, else u32::MAX)
}

pub const RULES: ReleaseRules = ReleaseRules {
    zero_memory_is_no_default: cfg!(slurm_since = "25.05"),
    groups_of_any_partition_refuse: cfg!(not(slurm_since = "23.02")),
    arrays_insist: cfg!(not(slurm_since = "23.02")),
    one_node_is_implied: cfg!(slurm_since = "23.02"),
    is_strict_on_tasks: cfg!(slurm_since = "26.05"),
    gpus_per_task_need_a_size: cfg!(slurm_since = "23.02"),
    gpus_cap_tasks: cfg!(slurm_since = "23.11"),
    force_hides_exclusive: cfg!(not(slurm_since = "23.11")),
    sharing_partitions_keep_apart: cfg!(not(slurm_since = "23.11")),
    whole_node_is_the_largest: cfg!(slurm_since = "24.11"),
    cpus_for_memory_are_asked_for: cfg!(slurm_since = "24.11"),
    account_lists_use_associations: cfg!(slurm_since = "23.02"),
    kept_node_counts_whole: cfg!(not(slurm_since = "24.05")),
};

/// Slurm 24.05 has `--segment`, but only 25.05 shows it in a job's record.
pub fn segment_size(_job: Borrowed<'_, sys::slurm_job_info_t>) -> u16 {
    since!("25.05", _job.segment_size, else 0)
}
