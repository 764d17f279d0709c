//! What a job record holds or asks for.

use slurm_sys as sys;

use super::jobs::Record;
use crate::model::job::shape::{Memory, Request, SetAside, ShapeRecord, Sizes};
use crate::model::mcs::Label;
use crate::slurm::ffi::release;
use crate::slurm::ffi::reply::{NO_BYTES, has, known};

pub fn shape(record: Record<'_>, ran: bool) -> ShapeRecord<'_> {
    ShapeRecord {
        tres: if ran {
            bytes!(record.tres_alloc_str)
        } else {
            bytes!(record.tres_req_str)
        },
        gres: if ran {
            bytes!(record.gres_total)
        } else {
            NO_BYTES
        },
        licenses: release::job_licenses(record),
        features: bytes!(record.features),
        reservation: bytes!(record.resv_name),
        request: (!ran).then(|| Request {
            gres_per_job: bytes!(record.tres_per_job),
            gres_per_node: bytes!(record.tres_per_node),
            gres_per_socket: bytes!(record.tres_per_socket),
            gres_per_task: bytes!(record.tres_per_task),
            cpus_per_gres: bytes!(record.cpus_per_tres),
            memory_per_gres: bytes!(record.mem_per_tres),
            prefer: bytes!(record.prefer),
            // SAFETY: both are fields of the record, which Slurm ends with -1.
            required_nodes: unsafe { places(record, record.req_node_inx) },
            // SAFETY: as above.
            excluded_nodes: unsafe { places(record, record.exc_node_inx) },
            sizes: sizes(record),
        }),
    }
}

/// # Safety
/// `field` must be an array of `record` that holds pairs of indexes, and then -1.
unsafe fn places(record: Record<'_>, field: *const i32) -> &[i32] {
    // SAFETY: promised by the caller, and the slice ends before the -1.
    match unsafe { record.index_pairs(field) }.count() {
        // As with `NO_BYTES`, an empty slice compares much faster at a real address.
        0 => &[0][..0],
        // SAFETY: as above.
        pairs => unsafe { record.slice(field, 2 * pairs as u32) },
    }
}

fn sizes(record: Record<'_>) -> Sizes {
    let count = |field: u32| known(field).map_or(0, |_| field);
    let small = |field: u16| known(field).map_or(0, |_| field);
    Sizes {
        max_nodes: count(record.max_nodes),
        tasks: count(record.num_tasks),
        tasks_given: has(record.bitflags, sys::JOB_NTASKS_SET),
        tasks_per_node: small(record.ntasks_per_node),
        tasks_per_socket: small(record.ntasks_per_socket),
        tasks_per_core: small(record.ntasks_per_core),
        tasks_per_gpu: small(record.ntasks_per_tres),
        cpus_per_task: small(record.cpus_per_task),
        cpus_given: has(record.bitflags, sys::JOB_CPUS_SET),
        cpus_per_node: small(record.pn_min_cpus),
        threads_per_core: small(record.threads_per_core),
        sockets_per_node: small(record.sockets_per_node),
        memory: memory(record.pn_min_memory),
        memory_given: has(record.bitflags, sys::JOB_MEM_SET),
        tmp_disk: count(record.pn_min_tmp_disk),
        min_minutes: count(record.time_min),
        switches: count(record.req_switch),
        switch_wait: count(record.wait4switch),
        segment: small(release::segment_size(record)),
        binds_gres: has(record.bitflags, sys::GRES_ENFORCE_BIND),
        contiguous: record.contiguous == 1,
        spreads: has(record.bitflags, sys::SPREAD_JOB),
        set_aside: match small(record.core_spec) {
            field if has(field, sys::CORE_SPEC_THREAD) => SetAside {
                cores: 0,
                threads: field & !(sys::CORE_SPEC_THREAD as u16),
            },
            cores => SetAside { cores, threads: 0 },
        },
        mcs_label: Label::new(bytes!(record.mcs_label)),
    }
}

/// A field whose top bit says that it counts for each CPU. `DefMemPerCPU=0` gives a job no memory,
/// whereas `DefMemPerNode=0` gives it all.
pub fn memory(field: u64) -> Memory {
    match known(field).unwrap_or(0) {
        0 => Memory::All,
        mib if has(mib, sys::MEM_PER_CPU) => Memory::PerCpu(mib & !sys::MEM_PER_CPU),
        mib => Memory::PerNode(mib),
    }
}
