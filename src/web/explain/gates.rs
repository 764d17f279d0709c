//! A hold, a dependency and a begin time. Slurm's reason names only one of them, and nothing of what
//! the job would wait for next.

use super::{Advice, Case, Explanation, dependency, policy, waiting};
use crate::model::job::reason::Cause;

pub(super) fn explain(case: &Case<'_>, cause: Cause) -> Explanation {
    let (job, id) = (case.job, case.task_id());
    let mut gates = vec![
        (Cause::Held, job.priority == 0),
        (
            Cause::Dependency,
            !case.jobs.text(job).dependency.is_empty(),
        ),
        (Cause::BeginTime, job.times.eligible > case.clock.now),
    ];
    gates.retain(|&(gate, is_shut)| is_shut && gate != cause);
    let tell = |gate| match gate {
        Cause::Held => policy::held(case),
        Cause::Dependency => dependency::unmet(case),
        _ => policy::begin_time(case),
    };
    let mut told = (gates.iter().map(|&(gate, _)| tell(gate))).fold(tell(cause), Explanation::and);
    let Some((next, starts)) = waiting::beyond_gates(case) else {
        return told;
    };
    if !next.finding.is_empty() {
        told.finding += &format!(" As things are, it would then wait on. {}", next.finding);
    }
    let is_free = starts && gates.is_empty() && job.array.throttle == 0 && job.het.is_none();
    let (text, by, command) = match cause {
        Cause::Held if job.reason.name == "JobHeldUser" => {
            ("Release it.", "owner", format!("release {id}"))
        }
        Cause::Held => ("Release it.", "administrator", format!("release {id}")),
        Cause::Dependency => (
            "Drop the dependency.",
            "owner",
            format!("update JobId={id} Dependency="),
        ),
        _ => (
            "Let it begin now.",
            "owner",
            format!("update JobId={id} StartTime=now"),
        ),
    };
    let option = is_free.then(|| Advice {
        text: text.to_owned(),
        by,
        commands: vec![format!("scontrol {command}")],
        args: next.args.clone().filter(|_| by == "owner"),
    });
    Explanation {
        funnel: next.funnel,
        options: Vec::from_iter(option),
        args: next.args,
        ..told
    }
}
