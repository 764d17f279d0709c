//! `slurm_load_job_prio`

use slurm_sys as sys;

use crate::model::priority::{Factors, Priorities};
use crate::slurm::ffi::release::priority::{self, Record, Weighted};
use crate::slurm::{Client, Error};

impl Client {
    /// The controller holds its locks while it sends them, and cannot say that they are unchanged.
    pub fn priorities(&self) -> Result<Priorities, Error> {
        let reply = priority::load()?;
        let all = reply.view();
        // SAFETY: it is the reply's list, which holds records of this type.
        let records: Vec<Record<'_>> = unsafe { all.list(all.priority_factors_list) };
        let mut priorities = Priorities::default();
        for record in records {
            if let Some(weighted) = priority::weighted(record) {
                priorities.add(
                    priority::job_id(record),
                    label!(record.partition),
                    factors(weighted),
                );
            }
        }
        Ok(priorities)
    }
}

fn factors(record: Weighted<'_>) -> Factors {
    let signed = |field: u32| f64::from(field) - sys::NICE_OFFSET as f64;
    // SAFETY: the count is that of the array.
    let resources = unsafe { record.slice(record.priority_tres, record.tres_cnt) };
    Factors {
        age: record.priority_age,
        association: record.priority_assoc,
        fairshare: record.priority_fs,
        job_size: record.priority_js,
        partition: record.priority_part,
        qos: record.priority_qos,
        tres: resources.iter().fold(0.0, |sum, part| sum + part),
        site: signed(record.priority_site),
        nice: signed(record.nice),
    }
}
