//! `slurm_load_node`

use slurm_sys as sys;

use crate::model::mcs::Label;
use crate::model::node::state::{BaseState, NodeState};
use crate::model::node::{HardwareRecord, Node, Nodes, NodesBuilder, UseRecord};
use crate::model::parse::text;
use crate::model::parse::unparsed::ParseErrors;
use crate::slurm::Client;
use crate::slurm::Error;
use crate::slurm::Stamped;
use crate::slurm::ffi::client::if_changed;
use crate::slurm::ffi::release;
use crate::slurm::ffi::reply::{Borrowed, Reply, c_bytes, has, known};

/// Hidden partitions' nodes, `GresUsed`, and the MIXED state as `sinfo` derives it. FUTURE nodes are
/// asked for only to tell them from those that the controller hides.
const FLAGS: u16 = (sys::SHOW_ALL | sys::SHOW_DETAIL | sys::SHOW_MIXED | sys::SHOW_FUTURE) as u16;

const MAX_RESERVATION_CHARS: usize = 50;

impl Client {
    /// `None` if nothing has changed since `stamp`; 0 asks for them regardless.
    pub fn nodes(
        &self,
        stamp: i64,
        class_features: &[String],
        problems: &mut ParseErrors,
    ) -> Result<Option<Stamped<Nodes>>, Error> {
        // SAFETY: the free function is the one for this message.
        let reply = unsafe {
            Reply::load(
                |out| sys::slurm_load_node(stamp, out, FLAGS),
                sys::slurm_free_node_info_msg,
            )
        };
        let Some(reply) = if_changed(reply)? else {
            return Ok(None);
        };
        let all = reply.view();
        // SAFETY: the count is that of the array.
        let records = unsafe { all.records(all.node_array, all.record_count) };
        let mut builder = NodesBuilder::new(class_features, problems);
        for record in records.iter() {
            if record.name.is_null() {
                builder.skip_nameless(release::HIDES_CLOUD_NODES);
            } else if u64::from(record.node_state) & sys::NODE_STATE_BASE == sys::NODE_STATE_FUTURE
            {
                builder.skip_future();
            } else {
                builder.push(node(record), hardware(record), used(record));
            }
        }
        if release::HIDES_NO_CONSUME {
            builder.guess_inexhaustible_gres();
        }
        Ok(Some(Stamped {
            records: builder.finish(),
            stamp: reply.view().last_update,
        }))
    }
}

fn node(record: Borrowed<'_, sys::node_info_t>) -> Node {
    let state = state(record.node_state);
    let os_free_memory = known(record.free_mem);
    // Later releases give an unknown load as 0, but slurmd reports load and memory together.
    let load = known(record.cpu_load).filter(|&load| load > 0 || os_free_memory.is_some());
    let reason = label!(record.reason);
    Node {
        name: label!(record.name),
        address: label!(record.node_addr),
        instance_id: text::label(release::node_instance_id(record)).into_owned(),
        reservation: text::label(release::node_reservation(record))
            .chars()
            .take(MAX_RESERVATION_CHARS)
            .collect(),
        comment: label!(record.comment),
        reason_uid: known(record.reason_uid)
            .filter(|_| !reason.is_empty())
            .map(|uid| uid as u32),
        reason_time: Some(record.reason_time).filter(|&time| time > 0 && !reason.is_empty()),
        reason,
        full_reason: text::lossy(bytes!(record.reason)).into_owned(),
        boot_time: Some(record.boot_time).filter(|&time| time > 0),
        // A node without an energy plugin reports 0.
        watts: child!(record.energy)
            .and_then(|energy| known(energy.current_watts))
            .filter(|&watts| watts > 0),
        version: label!(record.version),
        owner: known(record.owner).map(|_| record.owner),
        mcs_label: Label::new(bytes!(record.mcs_label)),
        last_busy: Some(record.last_busy).filter(|&time| time > 0),
        load: load.map(|hundredths| hundredths as f64 / 100.0),
        os_free_memory,
        weight: record.weight.into(),
        state,
        ..Node::default()
    }
}

fn hardware(record: Borrowed<'_, sys::node_info_t>) -> HardwareRecord<'_> {
    HardwareRecord {
        cpus: record.cpus.into(),
        usable_cpus: record.cpus_efctv.into(),
        sockets: record.sockets.into(),
        cores_per_socket: record.cores.into(),
        tmp_disk: record.tmp_disk.into(),
        memory: record.real_memory,
        usable_memory: record
            .real_memory
            .saturating_sub(known(record.mem_spec_limit).unwrap_or(0)),
        gres: bytes!(record.gres),
        has_device_files: text::lossy(bytes!(record.gres_used)).contains("(IDX:"),
        features: bytes!(record.features),
        active_features: bytes!(record.features_act),
    }
}

fn used(record: Borrowed<'_, sys::node_info_t>) -> UseRecord<'_> {
    let (cpus, memory) = release::node_allocation(record);
    UseRecord {
        cpus,
        memory,
        gres: bytes!(record.gres_used),
        counts_shared_devices: release::COUNTS_SHARED_DEVICES,
    }
}

fn state(bits: u32) -> NodeState {
    // SAFETY: it returns a static string for any number.
    let name = unsafe { c_bytes(sys::slurm_node_state_string(bits)) };
    NodeState {
        name: text::lossy(name).to_ascii_lowercase(),
        base: match u64::from(bits) & sys::NODE_STATE_BASE {
            sys::NODE_STATE_DOWN => BaseState::Down,
            sys::NODE_STATE_IDLE => BaseState::Idle,
            sys::NODE_STATE_ALLOCATED => BaseState::Allocated,
            sys::NODE_STATE_ERROR => BaseState::Error,
            sys::NODE_STATE_MIXED => BaseState::Mixed,
            _ => BaseState::Unknown,
        },
        drain: has(bits, sys::NODE_STATE_DRAIN),
        maintenance: has(bits, sys::NODE_STATE_MAINT),
        reserved: has(bits, sys::NODE_STATE_RES),
        completing: has(bits, sys::NODE_STATE_COMPLETING),
        fail: has(bits, sys::NODE_STATE_FAIL),
        planned: has(bits, sys::NODE_STATE_PLANNED),
        not_responding: has(bits, sys::NODE_STATE_NO_RESPOND),
        invalid: has(bits, sys::NODE_STATE_INVALID_REG),
        cloud: has(bits, sys::NODE_STATE_CLOUD),
        blocked: has(bits, sys::NODE_STATE_BLOCKED),
        external: has(bits, sys::NODE_STATE_EXTERNAL),
        dynamic_future: has(bits, sys::NODE_STATE_DYNAMIC_FUTURE),
        dynamic_normal: has(bits, sys::NODE_STATE_DYNAMIC_NORM),
        reboot_requested: has(bits, sys::NODE_STATE_REBOOT_REQUESTED),
        reboot_issued: has(bits, sys::NODE_STATE_REBOOT_ISSUED),
        power_down: has(bits, sys::NODE_STATE_POWER_DOWN),
        power_drain: has(bits, sys::NODE_STATE_POWER_DRAIN),
        power_up: has(bits, sys::NODE_STATE_POWER_UP),
        powered_down: has(bits, sys::NODE_STATE_POWERED_DOWN),
        powering_down: has(bits, sys::NODE_STATE_POWERING_DOWN),
        powering_up: has(bits, sys::NODE_STATE_POWERING_UP),
    }
}
