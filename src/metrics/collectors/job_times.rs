//! Each job's times, time limit and priority.

use crate::analysis::view::View;
use crate::exposition::{Family, Writer};
use crate::metrics::Collector;
use crate::model::job::Job;
use crate::model::job::times;
use crate::model::snapshot::Source;

pub const COLLECTOR: Collector = Collector {
    name: "job_times",
    about: "The times, time limit and priority of each job record within --collector.job.limit",
    on_by_default: false,
    sources: &[Source::Jobs],
    lists_jobs: true,
    families: &[
        &SUBMIT,
        &START,
        &END,
        &EXPECTED_START,
        &TIME_LIMIT,
        &PRIORITY,
    ],
    gauges,
    ..Collector::EMPTY
};

const SUBMIT: Family<1> = Family {
    name: "slurm_job_submit_timestamp_seconds",
    help: "When a job was submitted, or last requeued.",
    labels: [("job_id", "4711")],
    example: "1767225600",
    query: "topk(10, time() - slurm_job_submit_timestamp_seconds unless slurm_job_start_timestamp_seconds)",
    ..Family::GAUGE
};

const START: Family<1> = Family {
    name: "slurm_job_start_timestamp_seconds",
    help: "When a job started. Absent until then.",
    query: "slurm_job_start_timestamp_seconds - slurm_job_submit_timestamp_seconds",
    ..SUBMIT
};

const END: Family<1> = Family {
    name: "slurm_job_end_timestamp_seconds",
    help: "When a job ended, or when a running job will reach its time limit. Absent otherwise.",
    query: "slurm_job_end_timestamp_seconds - time() > 0 < 3600",
    ..SUBMIT
};

const EXPECTED_START: Family<1> = Family {
    name: "slurm_job_expected_start_timestamp_seconds",
    help: "When backfill plans to start a pending job. Absent if it has no plan for it.",
    query: "slurm_job_expected_start_timestamp_seconds - time() > 86400",
    ..SUBMIT
};

const TIME_LIMIT: Family<1> = Family {
    name: "slurm_job_time_limit_seconds",
    help: "A job's time limit. Absent if it has none.",
    example: "86400",
    query: "(time() - slurm_job_start_timestamp_seconds) / slurm_job_time_limit_seconds",
    ..SUBMIT
};

const PRIORITY: Family<1> = Family {
    name: "slurm_job_priority",
    help: "A job's priority, as `squeue -o %Q` prints it; 0 while it is held.",
    example: "10000",
    query: "topk(10, slurm_job_priority unless slurm_job_start_timestamp_seconds)",
    ..SUBMIT
};

fn gauges(view: &View<'_>, out: &mut Writer) {
    let Some(jobs) = view.jobs() else { return };
    let mut id = itoa::Buffer::new();
    let mut fill = |family, figure: fn(&Job) -> Option<i64>| {
        let mut series = out.family(family);
        for job in jobs.listed_jobs() {
            figure(job).inspect(|&figure| series.sample(&[id.format(job.id)], figure));
        }
    };
    fill(&SUBMIT, |job| Some(job.times.submit));
    fill(&START, times::start);
    fill(&END, times::end);
    fill(&EXPECTED_START, times::expected_start);
    fill(&TIME_LIMIT, times::limit);
    fill(&PRIORITY, |job| Some(job.priority.into()));
}
