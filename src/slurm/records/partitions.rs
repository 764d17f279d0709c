//! `slurm_load_partitions`

use slurm_sys as sys;

use super::job_shape;
use crate::model::billing::BillingWeights;
use crate::model::config::PreemptMode;
use crate::model::job::shape::Memory;
use crate::model::parse::text;
use crate::model::partition::{Access, AllocationUnit, JobDefaults, Oversubscribe, Partition};
use crate::slurm::Client;
use crate::slurm::Error;
use crate::slurm::ffi::release;
use crate::slurm::ffi::reply::{Borrowed, Reply, has, known};

type Record<'a> = Borrowed<'a, sys::partition_info_t>;

impl Client {
    /// Sorted by name, hidden ones included.
    pub fn partitions(&self) -> Result<Vec<Partition>, Error> {
        let flags = sys::SHOW_ALL as u16;
        // SAFETY: the free function is the one for this message.
        let reply = unsafe {
            Reply::load(
                |out| sys::slurm_load_partitions(0, out, flags),
                sys::slurm_free_partition_info_msg,
            )
        }?;
        let all = reply.view();
        // SAFETY: the count is that of the array.
        let records = unsafe { all.records(all.partition_array, all.record_count) };
        Ok(Partition::merge_namesakes(
            records.iter().map(partition).collect(),
        ))
    }
}

fn partition(record: Record<'_>) -> Partition {
    let minutes = |field: u32| known(field).map(|_| field);
    // SAFETY: it is a list of the record, and holds `job_defaults_t`.
    let per_gpu = unsafe { record.list(record.job_defaults_list) };
    Partition {
        name: label!(record.name),
        state: match u64::from(record.state_up) {
            sys::PARTITION_UP => "up",
            sys::PARTITION_DOWN => "down",
            sys::PARTITION_DRAIN => "drain",
            _ => "inactive",
        },
        default: has(record.flags, sys::PART_FLAG_DEFAULT),
        hidden: has(record.flags, sys::PART_FLAG_HIDDEN),
        qos: label!(record.qos_char),
        nodes: node_ranges!(record),
        topology: text::lossy(release::topology::of_partition(record)).into_owned(),
        access: access(record),
        max_time: minutes(record.max_time),
        default_time: minutes(record.default_time),
        min_nodes: record.min_nodes.into(),
        max_nodes: known(record.max_nodes),
        max_cpus_per_node: known(record.max_cpus_per_node),
        max_cpus_per_socket: known(release::max_cpus_per_socket(record)),
        job_defaults: job_defaults(record.def_mem_per_cpu, record.max_mem_per_cpu, &per_gpu),
        billing: BillingWeights::parse(&text::lossy(bytes!(record.billing_weights_str))),
        oversubscribe: match u64::from(record.max_share) & !sys::SHARED_FORCE {
            0 => Oversubscribe::Exclusive,
            jobs if has(record.max_share, sys::SHARED_FORCE) => Oversubscribe::Force(jobs),
            1 => Oversubscribe::No,
            jobs => Oversubscribe::Yes(jobs),
        },
        allocation: has(record.cr_type, sys::SELECT_CORE | sys::SELECT_SOCKET).then(|| {
            (
                allocation_unit(record.cr_type),
                has(record.cr_type, sys::SELECT_MEMORY),
            )
        }),
        exclusive_user: has(record.flags, sys::PART_FLAG_EXCLUSIVE_USER),
        exclusive_topology: has(record.flags, sys::PART_FLAG_EXCLUSIVE_TOPO),
        least_loaded_first: has(record.flags, sys::PART_FLAG_LLN),
        priority_tier: record.priority_tier,
        has_grace_time: known(record.grace_time).is_some_and(|seconds| seconds > 0),
        preempt_mode: known(record.preempt_mode)
            .map(|_| PreemptMode::from_bits(record.preempt_mode)),
    }
}

fn access(record: Record<'_>) -> Access {
    let names = |list: &[u8]| match list.eq_ignore_ascii_case(b"ALL") {
        true => Vec::new(),
        false => text::lossy(list)
            .split_terminator(',')
            .map(str::to_owned)
            .collect(),
    };
    Access {
        root_only: has(record.flags, sys::PART_FLAG_ROOT_ONLY),
        needs_reservation: has(record.flags, sys::PART_FLAG_REQ_RESV),
        allow_groups: names(bytes!(record.allow_groups)),
        allow_accounts: names(bytes!(record.allow_accounts)),
        deny_accounts: names(bytes!(record.deny_accounts)),
        allow_qos: names(bytes!(record.allow_qos)),
        deny_qos: names(bytes!(record.deny_qos)),
    }
}

/// From `SelectTypeParameters`.
pub(super) fn allocation_unit(parameters: u16) -> AllocationUnit {
    if has(parameters, sys::SELECT_SOCKET) {
        AllocationUnit::Socket
    } else if has(parameters, sys::SELECT_CORE) {
        AllocationUnit::Core
    } else {
        AllocationUnit::Cpu
    }
}

pub(super) fn job_defaults(
    memory: u64,
    max_memory: u64,
    per_gpu: &[Borrowed<'_, sys::job_defaults_t>],
) -> JobDefaults {
    let find = |kind| {
        let entry = per_gpu.iter().find(|entry| u64::from(entry.type_) == kind);
        entry.and_then(|entry| known(entry.value))
    };
    // `DefMemPerCPU=0` is set, although the field's value is 0.
    let if_set = |field: u64| (field != 0).then(|| job_shape::memory(field));
    JobDefaults {
        memory: if_set(memory),
        max_memory: if_set(max_memory).map(|most| match most {
            Memory::PerCpu(0) => Memory::All,
            most => most,
        }),
        cpus_per_gpu: find(sys::JOB_DEF_CPU_PER_GPU),
        memory_per_gpu: find(sys::JOB_DEF_MEM_PER_GPU),
    }
}
