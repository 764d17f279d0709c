//! `slurmdb_jobs_get`

use std::ffi::CString;

use slurm_sys as sys;

use super::jobs::state_name;
use crate::model::parse::text;
use crate::model::run::{Consumption, JobName, Run, RunId};
use crate::slurm::ffi::release::runs::whole_job;
use crate::slurm::ffi::reply::{Borrowed, known};
use crate::slurm::ffi::slurmdbd::{JobRecords, LentList, Slurmdbd};

type Record<'a> = Borrowed<'a, sys::slurmdb_job_rec_t>;
type Step<'a> = Borrowed<'a, sys::slurmdb_step_rec_t>;

/// The ids that every cluster gives these two in its lists of trackable resources.
const CPU: &str = "1";
const MEMORY: &str = "2";

const MIB: f64 = 1_048_576.0;

impl Slurmdbd<'_> {
    /// The runs that ended from the `first` to the `last` second. Jobs that never started are none.
    pub fn ended(&mut self, first: i64, last: i64) -> Result<Vec<RunId>, String> {
        let states: Vec<CString> = (sys::JOB_COMPLETE..=sys::JOB_OOM)
            .chain([sys::JOB_REQUEUE, sys::JOB_RESIZING])
            .flat_map(|state| CString::new(state.to_string()))
            .collect();
        let states = LentList::new(states.iter().map(CString::as_c_str));
        let condition = sys::slurmdb_job_cond_t {
            usage_start: first,
            usage_end: last,
            state_list: states.as_ptr(),
            ..condition(sys::JOBCOND_FLAG_NO_STEP)
        };
        // SAFETY: the states are C strings, and outlive the call.
        let records = unsafe { self.jobs(condition) }?;
        let started = |record: &Record<'_>| {
            let record = *record;
            !bytes!(record.tres_alloc_str).is_empty()
        };
        Ok(records.all().into_iter().filter(started).map(id).collect())
    }

    /// Every run of these jobs, without what it used.
    pub fn find(&mut self, jobs: &[JobName]) -> Result<Vec<RunId>, String> {
        let records = self.named(jobs, sys::JOBCOND_FLAG_NO_STEP)?;
        Ok(records.all().into_iter().map(id).collect())
    }

    /// Every run of these jobs.
    pub fn runs(&mut self, jobs: &[JobName]) -> Result<Vec<Run>, String> {
        let records = self.named(jobs, 0)?;
        Ok(records.all().into_iter().map(run).collect())
    }

    fn named(&mut self, jobs: &[JobName], flags: u64) -> Result<JobRecords, String> {
        assert!(!jobs.is_empty(), "an empty list would select every job");
        let selectors: Vec<_> = jobs.iter().map(selector).collect();
        let selectors = LentList::new(&selectors);
        let condition = sys::slurmdb_job_cond_t {
            step_list: selectors.as_ptr(),
            ..condition(flags | sys::JOBCOND_FLAG_NO_WHOLE_HETJOB)
        };
        // SAFETY: the selectors have the type of this list's items, and outlive the call.
        unsafe { self.jobs(condition) }
    }
}

/// Without these flags only a job's last run shows, with its times cut to the window.
fn condition(flags: u64) -> sys::slurmdb_job_cond_t {
    sys::slurmdb_job_cond_t {
        flags: (flags | sys::JOBCOND_FLAG_DUP | sys::JOBCOND_FLAG_NO_TRUNC) as u32,
        db_flags: sys::SLURMDB_JOB_FLAG_NOTSET as u32,
        ..Default::default()
    }
}

fn selector(job: &JobName) -> sys::slurm_selected_step_t {
    let mut selector = sys::slurm_selected_step_t::default();
    (selector.step_id, selector.het_job_offset) = (whole_job(job.id), sys::NO_VAL as u32);
    selector.array_task_id = job.task.unwrap_or(sys::NO_VAL as u32);
    selector
}

fn id(record: Record<'_>) -> RunId {
    let in_array = record.array_job_id != 0 && known(record.array_task_id).is_some();
    RunId {
        row: record.db_index,
        job: match in_array {
            true => JobName {
                id: record.array_job_id,
                task: Some(record.array_task_id),
            },
            false => JobName {
                id: record.jobid,
                task: None,
            },
        },
        end: record.end,
    }
}

fn run(record: Record<'_>) -> Run {
    // SAFETY: it is the record's list of steps.
    let steps: Vec<Step<'_>> = unsafe { record.list(record.steps) };
    // What the steps on a dead node had used is lost, whatever the other steps report.
    let lost_a_node = [sys::JOB_NODE_FAIL, sys::JOB_BOOT_FAIL].contains(&base(record.state));
    let measured = if lost_a_node { &[] } else { &steps[..] };
    let cpu_time: f64 = measured.iter().copied().map(cpu_time).sum();
    let peak = measured.iter().copied().filter_map(peak_memory).max();

    // Without this, a cluster that measures nothing would have us wait for each of its runs.
    let was_killed = ![sys::JOB_COMPLETE, sys::JOB_FAILED].contains(&base(record.state));
    let expects_usage = was_killed || steps.iter().copied().any(has_usage);
    let has_reported = |&step: &Step<'_>| {
        // Until a step reports, slurmdbd shows it with the end and the state of its job.
        let is_stand_in = (step.end, step.state) == (record.end, record.state) && !has_usage(step);
        base(step.state) >= sys::JOB_COMPLETE && !(expects_usage && is_stand_in)
    };

    let elapsed = f64::from(record.elapsed);
    let allocated = |resource| Some(count(bytes!(record.tres_alloc_str), resource)? as f64);
    let cpus = allocated(CPU).filter(|_| cpu_time > 0.0 || peak.is_some());
    Run {
        id: id(record),
        job_id: record.jobid,
        het: (known(record.het_job_offset).is_some() && record.het_job_id != 0)
            .then_some((record.het_job_id, record.het_job_offset)),
        name: label!(record.jobname).into(),
        state: state_name(record.state).to_ascii_lowercase().into(),
        nodes: text::lossy(bytes!(record.nodes)).into(),
        submit: record.submit,
        start: record.start,
        partition: label!(record.partition).into(),
        account: label!(record.account).into(),
        uid: record.uid,
        is_complete: !bytes!(record.partition).is_empty()
            && (lost_a_node || steps.iter().all(has_reported)),
        cpu: cpus.map(|cpus| Consumption {
            allocated: cpus * elapsed,
            used: cpu_time,
        }),
        memory: allocated(MEMORY).zip(peak).map(|(mib, peak)| Consumption {
            allocated: mib * MIB * elapsed,
            used: peak as f64 * elapsed,
        }),
    }
}

fn base(state: u32) -> u64 {
    u64::from(state) & sys::JOB_STATE_BASE
}

fn cpu_time(step: Step<'_>) -> f64 {
    let [seconds, microseconds] =
        [known(step.tot_cpu_sec), known(step.tot_cpu_usec)].map(|part| part.unwrap_or(0) as f64);
    seconds + microseconds / 1e6
}

fn has_usage(step: Step<'_>) -> bool {
    // SAFETY: the statistics are a part of the step's record.
    cpu_time(step) > 0.0 || !unsafe { step.string(step.stats.tres_usage_in_tot) }.is_empty()
}

/// The sum of its tasks' peaks, in bytes. A step that ended before the first sample has none.
fn peak_memory(step: Step<'_>) -> Option<u64> {
    // SAFETY: the statistics are a part of the step's record.
    count(unsafe { step.string(step.stats.tres_usage_in_tot) }, MEMORY)
}

/// One count from a list such as `1=4,2=16000`, unless it is zero or unknown.
fn count(list: &[u8], resource: &str) -> Option<u64> {
    let list = text::lossy(list);
    let mut items = list.split(',').filter_map(|item| item.split_once('='));
    let (_, count) = items.find(|(id, _)| *id == resource)?;
    known(count.parse::<u64>().ok()?).filter(|count| *count > 0)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_count_is_found_by_its_whole_id() {
        assert_eq!(count(b"1002=3,12=7,2=16000,1=4", MEMORY), Some(16000));
        for unknown in ["", "1=4", "2=0", "2=", "2=18446744073709551614"] {
            assert_eq!(count(unknown.as_bytes(), MEMORY), None, "{unknown}");
        }
    }
}
