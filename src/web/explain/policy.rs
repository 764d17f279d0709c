//! Jobs that the scheduler does not try on nodes: they wait for a person, a date or a setting.

use super::{Awaited, Case, Disclosure, Explanation, LimitFacts, host_ranges, sentences, words};
use crate::ledger::jobs::{Interruption, RequeueCause};
use crate::model::job::Job;

pub(super) fn held(case: &Case<'_>) -> Explanation {
    let job = case.job;
    let (finding, who) = match job.reason.name {
        _ if case.jobs.text(job).state_description.contains("requeued") => (
            format!(
                "Slurm put it on hold: {}.",
                case.jobs.text(job).state_description
            ),
            if job.reason.name == "JobHeldUser" {
                "Its owner"
            } else {
                "An administrator"
            },
        ),
        "JobHeldUser" => ("It is on hold.".to_owned(), "Its owner"),
        "JobHoldMaxRequeue" => (
            format!(
                "Slurm put it on hold after {}.",
                words::count(job.restarts.into(), "requeue")
            ),
            "An administrator",
        ),
        _ => (
            "An administrator has put it on hold.".to_owned(),
            "Only an administrator",
        ),
    };
    Explanation::new(
        finding,
        format!(
            "{who} can release it with `scontrol release {}`.",
            case.id()
        ),
    )
}

pub(super) fn begin_time(case: &Case<'_>) -> Explanation {
    let job = case.job;
    let time = case.clock.at_and_relative(job.times.eligible);
    let finding = match job.times.eligible {
        ..=0 => "It waits for its begin time.".to_owned(),
        _ if job.cron => format!("Its scrontab entry is next due at {time}."),
        _ if job.restarts > 0 => format!("After a requeue, it may start again from {time}."),
        _ => format!("It may not start before {time}."),
    };
    let remedy = format!(
        "Its owner can change that with `scontrol update JobId={} StartTime=now`.",
        case.id()
    );
    Explanation::new(finding, remedy)
}

pub fn requeue(requeue: &RequeueCause, shown: Disclosure) -> String {
    let hosts = words::quoted(&host_ranges(requeue.nodes.iter().map(String::as_str)));
    let plural = words::plural(requeue.nodes.len() as u64);
    let why = match (requeue.cause, shown.nodes && !hosts.is_empty()) {
        (Interruption::Preempted, true) => format!("another job preempted it on {hosts}"),
        (Interruption::Preempted, false) => "another job preempted it".to_owned(),
        (_, true) => format!("node{plural} {hosts} failed"),
        (_, false) => "a node failed".to_owned(),
    };
    format!("It was requeued because {why}.")
}

pub(super) fn reservation(case: &Case<'_>) -> Explanation {
    let name = case.jobs.text(case.job).reservation;
    let remedy =
        "An administrator can change the reservation, or its owner can move the job out of it.";
    if case.job.reason.name == "ReservationDeleted" {
        let remedy = format!(
            "Its owner can release it with `scontrol release {}`, or cancel it.",
            case.id()
        );
        return Explanation::new(
            "Its reservation has ended or was deleted, so Slurm holds it.",
            remedy,
        );
    }
    let reservations = case.view.reservations().filter(|_| case.shown.reservations);
    let Some(own) = reservations.and_then(|all| all.iter().find(|other| other.name == name)) else {
        return Explanation::new("It waits for its reservation.", remedy);
    };
    let finding = if own.start > case.clock.now {
        let start = case.clock.at_and_relative(own.start);
        format!("It waits for reservation {name}, which begins at {start}.")
    } else {
        let end = case.clock.at_and_relative(own.end);
        format!("It waits for room in reservation {name}, which ends at {end}.")
    };
    Explanation::new(finding, remedy).waiting_for([Awaited::Reservation(name.to_owned())])
}

pub(super) fn throttle(case: &Case<'_>) -> Explanation {
    let array = case.job.array;
    let is_sibling = |job: &Job| job.array.id == array.id;
    let siblings = case.jobs.all.iter().filter(|job| is_sibling(job));
    let running = siblings.filter(|job| job.is_active()).count() as u64;
    let max = u64::from(array.throttle);
    let mut state = format!(
        "Array {} may run {} at once (%{max}), and runs {running}.",
        array.id,
        words::count(max, "task")
    );
    if running < max {
        state += " Its earlier tasks take the other places.";
    }
    let remedy = format!(
        "Its owner can lift that with `scontrol update JobId={} ArrayTaskThrottle=0`.",
        array.id
    );
    Explanation {
        limit: Some(LimitFacts {
            name: "ArrayTaskThrottle",
            scope: "array",
            owner: array.id.to_string(),
            used: Some(running),
            requested: Some(1),
            max: max as f64,
            ..LimitFacts::default()
        }),
        ..Explanation::new(
            sentences([Some(state), case.first_to_end(is_sibling)]),
            remedy,
        )
    }
}

pub(super) fn usage_threshold(case: &Case<'_>) -> Explanation {
    let accounting = case.view.accounting().filter(|_| case.shown.limits);
    let qos = accounting
        .and_then(|accounting| accounting.qos_named(&case.jobs.qos[case.job.links.qos as usize]));
    let Some((name, least)) = qos.and_then(|qos| Some((&qos.name, qos.usage_threshold?))) else {
        return by_reason(case);
    };
    Explanation {
        limit: Some(LimitFacts {
            name: "UsageThreshold",
            scope: "qos",
            owner: name.clone(),
            max: least,
            ..LimitFacts::default()
        }),
        ..Explanation::new(
            format!(
                "QOS {name} requires a fair-share factor of at least {least} (UsageThreshold), and its owner's is lower."
            ),
            format!(
                "It starts when past use has decayed, or an administrator lifts that with `sacctmgr -i modify qos {} set UsageThreshold=-1`.",
                words::shell_word(name)
            ),
        )
    }
}

/// What Slurm's reason alone says, where our own evaluation finds no such obstacle or cannot be made.
pub(super) fn by_reason(case: &Case<'_>) -> Explanation {
    let (jobs, job) = (case.jobs, case.job);
    let grant = "An administrator can grant the access, or its owner can choose another with `scontrol update`.";
    let what = match job.reason.name {
        "InvalidAccount" if job.assoc_id != 0 || !jobs.qos[job.links.qos as usize].is_empty() => {
            format!(
                "its owner may no longer use account {}",
                jobs.accounts[job.links.account as usize]
            )
        }
        "InvalidQOS" => "its QOS no longer exists, or its owner may no longer use it".to_owned(),
        "ReservationInvalid" => "its reservation no longer admits it".to_owned(),
        reason if job.reason.is_accounting_limit() => {
            return Explanation::new(
                format!("A limit holds it. Slurm gives the reason {reason}."),
                "An administrator can see and raise the limits with `sacctmgr`.",
            );
        }
        reason => return Explanation::new(format!("Slurm gives the reason {reason}."), ""),
    };
    Explanation::new(format!("It can never start: {what}."), grant)
}

pub(super) fn other(case: &Case<'_>) -> Explanation {
    let passing = "That usually passes by itself.";
    let ask = "An administrator can find more in slurmctld's log.";
    let (finding, remedy) = match case.job.reason.name {
        "Prolog" => ("Its PrologSlurmctld is still running.", passing),
        "Cleaning" => (
            "It was requeued, and Slurm is still cleaning up its last run.",
            passing,
        ),
        "SchedDefer" => (
            "The scheduler has put off trying it, as `defer` in SchedulerParameters asks.",
            passing,
        ),
        "FedJobLock" => (
            "Another cluster of the federation is trying to start it.",
            passing,
        ),
        "BurstBufferStageIn" => ("Its files are being staged into the burst buffer.", passing),
        "BurstBufferResources" => ("It waits for room in the burst buffer.", passing),
        "BurstBufferOperation" => ("An operation on its burst buffer failed.", ask),
        "MpiPortsBusy" => ("It waits for free MPI ports.", passing),
        reason => return Explanation::new(format!("Slurm gives the reason {reason}."), ask),
    };
    Explanation::new(finding, remedy)
}
