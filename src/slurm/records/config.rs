//! `slurm_load_ctl_conf`

use slurm_sys as sys;

use super::partitions::{allocation_unit, job_defaults};
use crate::model::billing::BillingRule;
use crate::model::config::{Config, FairShareAlgorithm, PartitionLimits, PreemptMode, Preemption};
use crate::model::mcs::Mcs;
use crate::model::parse::text;
use crate::model::partition::AllocationUnit;
use crate::model::privacy::PrivateData;
use crate::slurm::Client;
use crate::slurm::Error;
use crate::slurm::ffi::client::if_changed;
use crate::slurm::ffi::release;
use crate::slurm::ffi::reply::{Borrowed, Reply, has, known};

// `ACCOUNTING_ENFORCE_*`, which only Slurm's private headers define.
const ENFORCE_ASSOCIATIONS: u64 = 1;
const ENFORCE_LIMITS: u64 = 1 << 1;
const ENFORCE_QOS: u64 = 1 << 3;
const ENFORCE_SAFE: u64 = 1 << 4;

const DEFAULT_MAX_SWITCH_WAIT: i64 = 300;

impl Client {
    /// `known` is what the same controller gave us before. It is spared sending that again.
    pub fn config(&self, known: Option<&Config>) -> Result<Config, Error> {
        let stamp = known.map_or(0, |known| known.loaded_at);
        // SAFETY: the free function is the one for this message.
        let reply = unsafe {
            Reply::load(
                |out| sys::slurm_load_ctl_conf(stamp, out),
                release::free_config,
            )
        };
        let Some(reply) = if_changed(reply)? else {
            return known.cloned().ok_or_else(Error::empty_reply);
        };
        let config = reply.view();
        let scheduler = |name| text::option(bytes!(config.sched_params), name);
        let topology_plugin = bytes!(config.topology_plugin)
            .rsplit(|&byte| byte == b'/')
            .next();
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
            loaded_at: config.last_update,
            slurm_user: config.slurm_user_id,
            slurm_user_name: label!(config.slurm_user_name),
            memory_is_consumable: has(config.select_type_param, sys::SELECT_MEMORY),
            allocation_unit: match bytes!(config.select_type).ends_with(b"linear") {
                true => AllocationUnit::Node,
                false => allocation_unit(config.select_type_param),
            },
            one_task_per_core: has(config.select_type_param, sys::SELECT_ONE_TASK_PER_CORE),
            least_loaded_first: has(config.select_type_param, sys::SELECT_LLN),
            mcs: Mcs::new(
                &label!(config.mcs_plugin),
                &label!(config.mcs_plugin_params),
            ),
            job_defaults: job_defaults(config.def_mem_per_cpu, config.max_mem_per_cpu, &per_gpu),
            preemption: preemption(config),
            gang_scheduling: has(config.preempt_mode, sys::PREEMPT_MODE_GANG),
            release: release::RULES,
            safe_limits: has(config.accounting_storage_enforce, ENFORCE_SAFE),
            has_accounting: bytes!(config.accounting_storage_type).ends_with(b"slurmdbd"),
            enforces_associations: has(config.accounting_storage_enforce, ENFORCE_ASSOCIATIONS),
            enforces_limits: has(config.accounting_storage_enforce, ENFORCE_LIMITS),
            enforces_qos: has(config.accounting_storage_enforce, ENFORCE_QOS),
            enforces_partition_limits: match config.enforce_part_limits {
                // `PARTITION_ENFORCE_*`
                0 => PartitionLimits::No,
                1 => PartitionLimits::All,
                _ => PartitionLimits::Any,
            },
            max_array_size: config.max_array_sz,
            billing: match config.priority_flags {
                flags if has(flags, sys::PRIORITY_FLAGS_MAX_TRES_GRES) => {
                    BillingRule::DearestAndGres
                }
                flags if has(flags, sys::PRIORITY_FLAGS_MAX_TRES) => BillingRule::Dearest,
                _ => BillingRule::Sum,
            },
            fair_share: bytes!(config.priority_type)
                .ends_with(b"multifactor")
                .then_some(algorithm),
            min_job_age: config.min_job_age.into(),
            max_job_count: config.max_job_cnt.into(),
            max_dbd_messages: config.max_dbd_msgs.into(),
            kill_wait: config.kill_wait.into(),
            limits_request_rate: release::limits_request_rate(config),
            samples_energy: config.acct_gather_node_freq > 0,
            requeues_on_exit: !bytes!(config.requeue_exit).is_empty()
                || !bytes!(config.requeue_exit_hold).is_empty(),
            has_topology_plugin: !matches!(
                topology_plugin,
                Some(b"" | b"none" | b"default" | b"flat")
            ),
            is_topology_optional: text::option(bytes!(config.topology_param), "TopoOptional")
                .is_some(),
            max_switch_wait: scheduler("max_switch_wait")
                .and_then(|seconds| seconds.parse::<u32>().ok())
                .map_or(DEFAULT_MAX_SWITCH_WAIT, i64::from),
            complete_wait: config.complete_wait.into(),
            reduces_completing_fragmentation: scheduler("reduce_completing_frag").is_some(),
            validates_preferences: scheduler("ignore_prefer_validation").is_none(),
            backfills: bytes!(config.schedtype).ends_with(b"backfill"),
            job_submit_plugins: text::lossy(bytes!(config.job_submit_plugins))
                .split_terminator(',')
                .map(|name| name.trim().trim_start_matches("job_submit/").to_owned())
                .collect(),
            enforces_gres_binding: has(config.select_type_param, sys::SELECT_ENFORCE_BINDING_GRES),
            private: private_data(config.private_data),
            is_private_by_label: label!(config.mcs_plugin_params)
                .to_lowercase()
                .contains("privatedata"),
        })
    }
}

fn private_data(bits: u16) -> PrivateData {
    let kinds = [
        (sys::PRIVATE_DATA_ACCOUNTS, PrivateData::ACCOUNTS),
        (sys::PRIVATE_DATA_JOBS, PrivateData::JOBS),
        (sys::PRIVATE_DATA_NODES, PrivateData::NODES),
        (sys::PRIVATE_DATA_PARTITIONS, PrivateData::PARTITIONS),
        (sys::PRIVATE_DATA_RESERVATIONS, PrivateData::RESERVATIONS),
        (sys::PRIVATE_DATA_USAGE, PrivateData::USAGE),
        (sys::PRIVATE_DATA_USERS, PrivateData::USERS),
    ];
    let set = kinds.into_iter().filter(|&(bit, _)| has(bits, bit));
    set.map(|(_, kind)| kind).collect()
}

fn preemption(config: Borrowed<'_, sys::slurm_conf_t>) -> Option<Preemption> {
    let plugin = bytes!(config.preempt_type);
    let by_qos = plugin.ends_with(b"qos");
    (by_qos || plugin.ends_with(b"partition_prio")).then(|| Preemption {
        by_qos,
        mode: PreemptMode::from_bits(config.preempt_mode),
        within_qos: config.preempt_mode & PreemptMode::WITHIN != 0,
        exempt_seconds: known(config.preempt_exempt_time).unwrap_or(0) as i64,
    })
}
