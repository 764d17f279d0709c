//! `slurm_load_ctl_conf`

use slurm_sys as sys;

use super::partitions::{allocation_unit, job_defaults};
use crate::model::config::{Config, FairShareAlgorithm, PreemptMode, Preemption, PrivateData};
use crate::model::partition::AllocationUnit;
use crate::slurm::Client;
use crate::slurm::Error;
use crate::slurm::ffi::release;
use crate::slurm::ffi::reply::{Borrowed, Reply, has, known};

// `ACCOUNTING_ENFORCE_*`, which only Slurm's private headers define.
const ENFORCE_ASSOCIATIONS: u64 = 1;
const ENFORCE_LIMITS: u64 = 1 << 1;
const ENFORCE_SAFE: u64 = 1 << 4;

impl Client {
    pub fn config(&self) -> Result<Config, Error> {
        // SAFETY: the free function is the one for this message.
        let reply =
            unsafe { Reply::load(|out| sys::slurm_load_ctl_conf(0, out), release::free_config) }?;
        let config = reply.view();
        let private = |kind| has(config.private_data, kind);
        let algorithm = match has(config.priority_flags, sys::PRIORITY_FLAGS_FAIR_TREE) {
            true => FairShareAlgorithm::FairTree,
            false => FairShareAlgorithm::Classic {
                dampening: config.fs_dampening_factor.max(1).into(),
                depth_oblivious: has(config.priority_flags, sys::PRIORITY_FLAGS_DEPTH_OBLIVIOUS),
            },
        };
        // SAFETY: it is a list of the record, and holds `job_defaults_t`.
        let per_gpu = unsafe { config.list(config.job_defaults_list) };
        Ok(Config {
            cluster_name: label!(config.cluster_name),
            version: label!(config.version),
            boot_time: config.boot_time,
            slurm_user: config.slurm_user_id,
            slurm_user_name: label!(config.slurm_user_name),
            memory_is_consumable: has(config.select_type_param, sys::SELECT_MEMORY),
            allocation_unit: match bytes!(config.select_type).ends_with(b"linear") {
                true => AllocationUnit::Node,
                false => allocation_unit(config.select_type_param),
            },
            one_task_per_core: has(config.select_type_param, sys::SELECT_ONE_TASK_PER_CORE),
            job_defaults: job_defaults(config.def_mem_per_cpu, config.max_mem_per_cpu, &per_gpu),
            preemption: preemption(config),
            gang_scheduling: has(config.preempt_mode, sys::PREEMPT_MODE_GANG),
            release: release::RULES,
            safe_limits: has(config.accounting_storage_enforce, ENFORCE_SAFE),
            has_accounting: bytes!(config.accounting_storage_type).ends_with(b"slurmdbd"),
            enforces_associations: has(config.accounting_storage_enforce, ENFORCE_ASSOCIATIONS),
            enforces_limits: has(config.accounting_storage_enforce, ENFORCE_LIMITS),
            fair_share: bytes!(config.priority_type)
                .ends_with(b"multifactor")
                .then_some(algorithm),
            min_job_age: config.min_job_age.into(),
            max_job_count: config.max_job_cnt.into(),
            max_dbd_messages: config.max_dbd_msgs.into(),
            kill_wait: config.kill_wait.into(),
            private: PrivateData {
                jobs: private(sys::PRIVATE_DATA_JOBS),
                nodes: private(sys::PRIVATE_DATA_NODES),
                partitions: private(sys::PRIVATE_DATA_PARTITIONS),
                reservations: private(sys::PRIVATE_DATA_RESERVATIONS),
                usage: private(sys::PRIVATE_DATA_USAGE),
                users: private(sys::PRIVATE_DATA_USERS),
            },
        })
    }
}

fn preemption(config: Borrowed<'_, sys::slurm_conf_t>) -> Option<Preemption> {
    let plugin = bytes!(config.preempt_type);
    let by_qos = plugin.ends_with(b"qos");
    (by_qos || plugin.ends_with(b"partition_prio")).then(|| Preemption {
        by_qos,
        mode: PreemptMode::from_bits(config.preempt_mode),
        exempt_seconds: known(config.preempt_exempt_time).unwrap_or(0) as i64,
    })
}
