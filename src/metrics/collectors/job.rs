//! Each job within the job limit.

use itoa::Buffer;

use crate::analysis::answers::causes::Causes;
use crate::analysis::answers::pending::PendingAmounts;
use crate::analysis::view::View;
use crate::exposition::{Family, Value, Writer};
use crate::metrics::Collector;
use crate::model::job::JobState;
use crate::model::job::table::Jobs;
use crate::model::privacy::PrivateData;
use crate::model::snapshot::Source;

pub const COLLECTOR: Collector = Collector {
    name: "job",
    about: "Each job record within --collector.job.limit",
    sources: &[Source::Jobs],
    optional_sources: &[
        Source::Nodes,
        Source::Partitions,
        Source::Reservations,
        Source::Licenses,
        Source::Accounting,
        Source::Topology,
    ],
    lists_jobs: true,
    families: &[&INFO, &NODE_JOB, &RESOURCE, &BLOCKED_RESOURCE],
    gauges,
    ..Collector::EMPTY
};

const INFO: Family<18> = Family {
    name: "slurm_job_info",
    help: "A job record; always 1. The pending tasks of an array share one. Times are Unix seconds; start and end are empty while it is pending. `user_mail` comes only with --compat=nebius.",
    labels: [
        ("job_id", "4711"),
        ("job_state", "RUNNING"),
        ("job_state_reason", "None"),
        ("slurm_partition", "gpu"),
        ("job_name", "train"),
        ("user_name", "user1"),
        ("user_id", "1001"),
        ("account", "physics"),
        ("qos", "normal"),
        ("standard_output", "/home/user1/slurm-%j.out"),
        ("standard_error", ""),
        ("array_job_id", "0"),
        ("array_task_id", ""),
        ("submit_time", "1767225600"),
        ("start_time", "1767225660"),
        ("end_time", "1767312060"),
        ("finished_time", ""),
        ("user_mail", ""),
    ],
    query: r#"slurm_job_resource{resource="gpu"} * on (job_id) group_left (user_name, job_name) slurm_job_info"#,
    // squeue shows a job's owner and account to whoever may see the job.
    public_despite: PrivateData::ASSOCIATIONS,
    ..Family::GAUGE
};

const NODE_JOB: Family<2> = Family {
    name: "slurm_node_job",
    help: "A job runs on a node, or ran there and is still on record; always 1.",
    labels: [("job_id", "4711"), ("node_name", "g01")],
    query: r#"slurm_node_job and on (job_id) slurm_job_info{job_state="NODE_FAIL"}"#,
    ..Family::GAUGE
};

const RESOURCE: Family<3> = Family {
    name: "slurm_job_resource",
    help: "What a running or suspended job holds.",
    labels: [("job_id", "4711"), ("resource", "gpu"), ("model", "a100")],
    example: "16",
    query: r#"topk(10, slurm_job_resource{resource="gpu"})"#,
    ..Family::GAUGE
};

const BLOCKED_RESOURCE: Family<4> = Family {
    name: "slurm_job_blocked_resource",
    help: "What all the tasks of a pending job record ask for, by why they wait.",
    labels: [
        ("job_id", "4712"),
        ("cause", "capacity"),
        ("resource", "gpu"),
        ("model", ""),
    ],
    example: "32",
    query: r#"topk(10, slurm_job_blocked_resource{cause="capacity",resource="gpu"})"#,
    ..Family::GAUGE
};

fn gauges(view: &View<'_>, out: &mut Writer) {
    let Some(jobs) = view.jobs() else { return };
    info(view, jobs, out);
    let mut id = Buffer::new();

    let mut series = out.family(&NODE_JOB);
    for listed in jobs.listed() {
        listed
            .hosts()
            .for_each(|host| series.sample(&[id.format(listed.job.id), &host], true));
    }

    let mut series = out.family(&RESOURCE);
    for job in jobs.listed_jobs().filter(|job| job.is_active()) {
        let id = id.format(job.id);
        for (resource, amount) in jobs.held(job) {
            let resource = &jobs.resources[resource];
            series.sample(
                &[id, &resource.name, &resource.model],
                Value::amount(resource, amount),
            );
        }
    }

    blocked(view, jobs, out);
}

fn blocked(view: &View<'_>, jobs: &Jobs, out: &mut Writer) {
    let (Some(causes), Some(amounts)) =
        (view.derived::<Causes>(), view.derived::<PendingAmounts>())
    else {
        return;
    };
    let (mut series, mut id) = (out.family(&BLOCKED_RESOURCE), Buffer::new());
    for &place in jobs.listed_places() {
        let job = &jobs.all[place];
        for waiting in causes.of(jobs, place) {
            let (id, cause) = (id.format(job.id), waiting.cause.label());
            for &(resource, amount) in amounts.of(jobs, job) {
                let resource = &jobs.resources[resource];
                let amount = Value::amount(resource, amount.saturating_mul(waiting.tasks));
                series.sample(&[id, cause, &resource.name, &resource.model], amount);
            }
        }
    }
}

fn info(view: &View<'_>, jobs: &Jobs, out: &mut Writer) {
    fn time(buffer: &mut Buffer, time: i64) -> &str {
        if time > 0 { buffer.format(time) } else { "" }
    }
    let users: Vec<_> = jobs
        .uids
        .iter()
        .map(|&uid| (view.users().label(uid), uid.to_string()))
        .collect();
    let [mut id, mut array, mut task, mut submit, mut start, mut end] = [Buffer::new(); 6];
    let mut series = out.family(&INFO);
    for listed in jobs.listed() {
        let job = listed.job;
        let (user, uid) = &users[job.links.user as usize];
        // Estimates would make a new series each time that backfill moves them.
        let is_estimate = job.state == JobState::Pending;
        let start = time(&mut start, if is_estimate { 0 } else { job.times.start });
        let end = time(&mut end, if is_estimate { 0 } else { job.times.end });
        let labels = [
            id.format(job.id),
            job.state_names.base,
            job.reason.name,
            &jobs.partition_list(job).text,
            listed.name,
            user,
            uid,
            &jobs.accounts[job.links.account as usize],
            &jobs.qos[job.links.qos as usize],
            listed.standard_output,
            listed.standard_error,
            array.format(job.array.id),
            job.array
                .task
                .map_or(listed.array_tasks, |index| task.format(index)),
            time(&mut submit, job.times.submit),
            start,
            end,
            if job.outcome().is_some() { end } else { "" },
            listed.mail.filter(|mail| mail != user).unwrap_or_default(),
        ];
        match listed.mail {
            Some(_) => series.sample(&labels, true),
            None => series.sample_without_last(&labels, true),
        }
    }
}
