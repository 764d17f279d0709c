//! `slurm_load_jobs`

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::sync::OnceLock;

use slurm_sys as sys;

use super::job_shape::shape;
use crate::model::job::reason::Reason;
use crate::model::job::table::{JobOptions, JobRecord, Jobs, JobsBuilder};
use crate::model::job::text::{JobText, task_list};
use crate::model::job::{Array, Het, Job, JobState, Links, Outcome, Sharing, StateNames, Times};
use crate::model::parse::unparsed::ParseErrors;
use crate::model::parse::{text, tres};
use crate::model::resource::KnownModels;
use crate::slurm::Client;
use crate::slurm::Error;
use crate::slurm::Stamped;
use crate::slurm::ffi::client::if_changed;
use crate::slurm::ffi::release;
use crate::slurm::ffi::reply::{Borrowed, NO_BYTES, Reply, c_bytes, has, known};

pub type Record<'a> = Borrowed<'a, sys::slurm_job_info_t>;

/// `SHOW_DETAIL` would cost the controller half as much again, and `gres_total` comes without it.
const FLAGS: u16 = sys::SHOW_ALL as u16;

/// More than twice what any release defines.
const REASON_CODES: u32 = 512;

impl Client {
    /// `None` if nothing has changed since `stamp`; 0 asks for them regardless.
    pub fn jobs(
        &self,
        stamp: i64,
        options: JobOptions,
        earlier: Option<&Jobs>,
        models: &KnownModels,
        problems: &mut ParseErrors,
    ) -> Result<Option<Stamped<Jobs>>, Error> {
        let Some(reply) = if_changed(load_all(stamp, FLAGS))? else {
            return Ok(None);
        };
        let records = records(&reply);
        let mut builder = JobsBuilder::new(records.len(), problems).following(earlier, models);
        records.for_each(|record| push(&mut builder, record, options));
        let jobs = builder.finish(options);
        Ok(Some(Stamped {
            records: jobs,
            stamp: reply.view().last_update,
        }))
    }
}

pub fn load_all(stamp: i64, flags: u16) -> Result<Reply<sys::job_info_msg_t>, Error> {
    // SAFETY: the free function is the one for this message.
    unsafe {
        Reply::load(
            |out| sys::slurm_load_jobs(stamp, out, flags),
            sys::slurm_free_job_info_msg,
        )
    }
}

pub fn records(reply: &Reply<sys::job_info_msg_t>) -> impl ExactSizeIterator<Item = Record<'_>> {
    let all = reply.view();
    // SAFETY: the count is that of the array.
    unsafe { all.records(all.job_array, all.record_count) }.iter()
}

pub fn push<'a>(builder: &mut JobsBuilder<'a>, record: Record<'a>, options: JobOptions) {
    let job = job(record);
    let nodes = if job.ran {
        node_ranges!(record)
    } else {
        Vec::new()
    };
    let all_array_tasks = all_array_tasks(record);
    builder.push(JobRecord {
        text: job_text(record, &all_array_tasks, options.with_mail),
        nodes: &nodes,
        partitions: bytes!(record.partition),
        account: bytes!(record.account),
        qos: bytes!(record.qos),
        uid: record.user_id,
        shape: shape(record, job.ran),
        job,
    });
}

fn job(record: Record<'_>) -> Job {
    let state = state(record.job_state);
    let completing = has(record.job_state, sys::JOB_COMPLETING);
    let ran = match state {
        JobState::Running | JobState::Suspended => true,
        // A completing job lists only the nodes that it has not yet left.
        _ if completing => !bytes!(record.tres_alloc_str).is_empty(),
        JobState::Ended(_) => !bytes!(record.nodes).is_empty(),
        JobState::Pending | JobState::Other => false,
    };
    Job {
        id: release::job_id(record),
        array: Array {
            id: record.array_job_id,
            task: known(record.array_task_id).map(|_| record.array_task_id),
            throttle: record.array_max_tasks,
        },
        tasks: tasks(record),
        state,
        state_names: state_names(record.job_state),
        reason: reason(record),
        completing,
        configuring: has(record.job_state, sys::JOB_CONFIGURING),
        // Gang scheduling also sets the time, and leaves it set when it resumes the job.
        preempting: state == JobState::Running && record.preempt_time > record.suspend_time,
        backfilled: has(record.bitflags, sys::BACKFILL_SCHED),
        ran,
        restarts: record.restart_cnt.into(),
        priority: record.priority,
        time_limit: known(record.time_limit).map(|_| record.time_limit),
        assoc_id: record.assoc_id,
        het: (record.het_job_id != 0).then_some(Het {
            id: record.het_job_id,
            offset: record.het_job_offset,
        }),
        cron: has(record.bitflags, sys::CRON_JOB),
        exit_code: record.exit_code,
        planned: state == JobState::Pending && !bytes!(record.sched_nodes).is_empty(),
        is_from_sibling: state == JobState::Pending
            && ![NO_BYTES, bytes!(record.cluster)].contains(&bytes!(record.fed_origin_str)),
        billing: match ran {
            true => u32::try_from(tres::billing(&text::lossy(bytes!(record.tres_alloc_str))))
                .unwrap_or(u32::MAX),
            false => 0,
        },
        sharing: match u64::from(record.shared) {
            sys::JOB_SHARED_NONE => Sharing::Exclusive,
            sys::JOB_SHARED_OK => Sharing::Oversubscribe,
            sys::JOB_SHARED_USER => Sharing::User,
            sys::JOB_SHARED_MCS => Sharing::Mcs,
            sys::JOB_SHARED_TOPO => Sharing::Topology,
            _ => Sharing::Default,
        },
        times: Times {
            submit: record.submit_time,
            eligible: record.eligible_time,
            start: record.start_time,
            end: record.end_time,
            suspend: record.suspend_time,
            run_before_suspend: record.pre_sus_time,
            preempt: record.preempt_time,
        },
        links: Links::default(),
    }
}

fn reason(record: Record<'_>) -> &'static Reason {
    let reasons = reasons();
    let reason = &reasons[release::job_reason(record).min(reasons.len() - 1)];
    // With slurmdbd, a job keeps its QOS when its association is deleted.
    let has_no_accounting = record.assoc_id == 0 && bytes!(record.qos).is_empty();
    match has_no_accounting && reason.name == Reason::FALSE_INVALID_ACCOUNT.name {
        true => &Reason::FALSE_INVALID_ACCOUNT,
        false => reason,
    }
}

/// The array's own text is cut short, but its bitmap is exact.
fn tasks(record: Record<'_>) -> u32 {
    if record.array_bitmap.is_null() {
        return 1;
    }
    // SAFETY: the bitmap belongs to the reply, and is only read.
    unsafe { sys::slurm_bit_set_count(record.array_bitmap) as u32 }
}

fn state(bits: u32) -> JobState {
    JobState::Ended(match u64::from(bits) & sys::JOB_STATE_BASE {
        _ if has(bits, sys::JOB_REVOKED) => return JobState::Other,
        sys::JOB_PENDING => return JobState::Pending,
        sys::JOB_RUNNING => return JobState::Running,
        sys::JOB_SUSPENDED => return JobState::Suspended,
        sys::JOB_COMPLETE => Outcome::Completed,
        sys::JOB_FAILED => Outcome::Failed,
        sys::JOB_CANCELLED => Outcome::Cancelled,
        sys::JOB_TIMEOUT => Outcome::Timeout,
        sys::JOB_OOM => Outcome::OutOfMemory,
        sys::JOB_NODE_FAIL => Outcome::NodeFail,
        sys::JOB_PREEMPTED => Outcome::Preempted,
        sys::JOB_BOOT_FAIL => Outcome::BootFail,
        sys::JOB_DEADLINE => Outcome::Deadline,
        _ => return JobState::Other,
    })
}

/// Made once for each combination of state and flags, of which Slurm has a few dozen.
fn state_names(bits: u32) -> &'static StateNames {
    thread_local! {
        static KNOWN: RefCell<BTreeMap<u32, &'static StateNames>> = RefCell::default();
    }
    KNOWN.with_borrow_mut(|known| *known.entry(bits).or_insert_with(|| name_state(bits)))
}

fn name_state(bits: u32) -> &'static StateNames {
    Box::leak(Box::new(StateNames {
        base: state_name(bits & sys::JOB_STATE_BASE as u32),
        shown: state_name(bits),
        bits,
        flags: (0..u32::BITS)
            .map(|place| bits & (1 << place) & !(sys::JOB_STATE_BASE as u32))
            .filter(|&flag| flag != 0)
            .map(|flag| match u64::from(flag) {
                // Slurm has no name for it.
                sys::JOB_POWER_UP_NODE => "POWER_UP_NODE",
                _ => state_name(flag),
            })
            .filter(|&name| name != "PENDING")
            .collect(),
    }))
}

pub fn state_name(bits: u32) -> &'static str {
    // SAFETY: it returns a static string for any number.
    std::str::from_utf8(unsafe { c_bytes(sys::slurm_job_state_string(bits)) }).unwrap_or("?")
}

/// By code. A code that this release does not define is named by its number.
fn reasons() -> &'static [Reason] {
    static REASONS: OnceLock<Vec<Reason>> = OnceLock::new();
    let reason = |code: u32| {
        // SAFETY: the string is copied before the next call can overwrite it.
        let name = text::lossy(unsafe { c_bytes(release::reason_string(code)) }).into_owned();
        Reason::named(
            // The second is how 24.11 spells it.
            if ["InvalidReason", "InvaildReason"].contains(&name.as_str()) {
                code.to_string()
            } else {
                name
            }
            .leak(),
        )
    };
    REASONS.get_or_init(|| (0..REASON_CODES).map(reason).collect())
}

fn job_text<'a>(
    record: Record<'a>,
    all_array_tasks: &'a [u8],
    with_mail: bool,
) -> JobText<&'a [u8]> {
    JobText {
        name: bytes!(record.name),
        standard_output: bytes!(record.std_out),
        standard_error: bytes!(record.std_err),
        array_tasks: bytes!(record.array_task_str),
        mail: if with_mail {
            bytes!(record.mail_user)
        } else {
            &[]
        },
        state_description: bytes!(record.state_desc),
        reservation: bytes!(record.resv_name),
        all_array_tasks,
        hosts: bytes!(record.nodes),
        planned_hosts: bytes!(record.sched_nodes),
        dependency: bytes!(record.dependency),
    }
}

/// libslurm's own way to print them takes quadratic time in older releases.
fn all_array_tasks(record: Record<'_>) -> Vec<u8> {
    let bitmap = record.array_bitmap;
    if bitmap.is_null() {
        return Vec::new();
    }
    // SAFETY: the bitmap belongs to the reply and is only read, within its size.
    let list = unsafe {
        task_list(sys::slurm_bit_size(bitmap) as u32, |tasks| {
            sys::slurm_bit_set_count_range(bitmap, tasks.start as i32, tasks.end as i32) as u32
        })
    };
    list.into_bytes()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::job::reason::Cause;

    #[test]
    fn every_reason_of_this_release_has_a_cause() {
        let defined: Vec<&str> = reasons()
            .iter()
            .map(|reason| reason.name)
            .filter(|name| name.parse::<u32>().is_err())
            .collect();
        assert!(defined.len() > 190, "only {} reasons", defined.len());
        assert_eq!(
            reasons().last().unwrap().name,
            "511",
            "the table must reach past the last reason"
        );
        let unknown: Vec<&&str> = defined
            .iter()
            .filter(|name| Cause::of(name).is_none())
            .collect();
        assert!(unknown.is_empty(), "give these a cause: {unknown:?}");
    }
}
