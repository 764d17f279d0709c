//! What the slow collectors add to a job: its runs, its efficiency and its priority's factors.

use serde::Serialize;

use crate::model::job::Job;
use crate::model::job::table::Jobs;
use crate::model::job::times;
use crate::model::priority::Factors;
use crate::model::run::Run;
use crate::web::explain::words;
use crate::web::link::Link;
use crate::web::scene::Scene;

/// A job may be requeued without end.
const MOST_RUNS: usize = 100;

#[derive(Debug, Default, Serialize)]
pub struct Story {
    pub priority_factors: Option<PriorityFactors>,
    /// The oldest first.
    pub runs: Option<Vec<RunRow>>,
    /// Of the latest run, once that has ended.
    pub efficiency: Option<Efficiency>,
    /// Whether the runs say more than the rest of the page does.
    #[serde(skip)]
    pub has_earlier_runs: bool,
}

#[derive(Debug, Serialize)]
pub struct RunRow {
    pub start_time: i64,
    pub end_time: Option<i64>,
    pub state: String,
    pub nodes: Link,
    pub efficiency: Option<Efficiency>,
}

#[derive(Clone, Copy, Debug, Serialize)]
pub struct Efficiency {
    pub cpu: Option<f64>,
    pub memory: Option<f64>,
}

#[derive(Debug, Serialize)]
pub struct PriorityFactors {
    #[serde(flatten)]
    factors: Factors,
    pub as_of: i64,
}

pub struct Bar {
    pub title: &'static str,
    pub text: String,
    /// From 0 to 100.
    pub percent: f64,
    pub class: &'static str,
}

impl Story {
    pub fn of(scene: &Scene<'_>, jobs: &Jobs, job: &Job) -> Self {
        let uid = jobs.uids[job.links.user as usize];
        let priorities = scene
            .view
            .priorities()
            .filter(|_| job.is_waiting() && job.priority > 0);
        let history = scene.view.history().filter(|_| scene.may_see_runs_of(uid));
        let runs = history.map(|history| {
            let ours = history
                .runs()
                .filter(|run| run.job_id == job.id && run.uid == uid);
            let mut runs = rows(scene, ours.collect());
            // slurmdbd is asked seldom, and only about runs that have ended.
            let start = times::start(job)
                .filter(|&start| runs.last().is_none_or(|run| run.start_time < start));
            runs.extend(start.map(|start_time| RunRow {
                start_time,
                end_time: job.outcome().map(|_| job.times.end),
                state: job.state_names.base.to_lowercase(),
                nodes: hosts(scene, jobs.text(job).hosts),
                efficiency: None,
            }));
            runs
        });
        Self {
            priority_factors: priorities.and_then(|all| {
                Some(PriorityFactors {
                    factors: *all.of(job.id)?,
                    as_of: all.time,
                })
            }),
            efficiency: (runs.as_ref().filter(|_| job.outcome().is_some()))
                .and_then(|runs| runs.last()?.efficiency),
            has_earlier_runs: (runs.as_ref()).is_some_and(|runs| runs.len() > usize::from(job.ran)),
            runs,
        }
    }

    /// For a job of which only these runs are left.
    pub fn of_runs(scene: &Scene<'_>, runs: Vec<&Run>) -> Self {
        let runs = rows(scene, runs);
        Self {
            priority_factors: None,
            efficiency: runs.last().and_then(|run| run.efficiency),
            has_earlier_runs: runs.len() > 1,
            runs: Some(runs),
        }
    }
}

fn rows(scene: &Scene<'_>, mut runs: Vec<&Run>) -> Vec<RunRow> {
    runs.sort_by_key(|run| (run.start, run.id.end));
    let row = |run: &&Run| {
        let [cpu, memory] = [run.cpu, run.memory].map(|use_| use_?.efficiency());
        RunRow {
            start_time: run.start,
            end_time: Some(run.id.end),
            state: run.state.to_string(),
            nodes: hosts(scene, &run.nodes),
            efficiency: cpu.or(memory).map(|_| Efficiency { cpu, memory }),
        }
    };
    runs[runs.len().saturating_sub(MOST_RUNS)..]
        .iter()
        .map(row)
        .collect()
}

pub fn hosts(scene: &Scene<'_>, list: &str) -> Link {
    Link::nodes(list).when(scene.shows("node") && !list.is_empty())
}

/// The class that colours one of sacct's states.
pub fn tone(state: &str) -> &'static str {
    match state {
        "running" | "completed" => "good",
        "cancelled" => "plain",
        "requeued" | "resizing" | "suspended" | "preempted" => "warn",
        _ => "bad",
    }
}

impl RunRow {
    pub fn tone(&self) -> &'static str {
        tone(&self.state)
    }

    pub fn length(&self) -> Option<String> {
        Some(words::duration(self.end_time? - self.start_time))
    }
}

impl Efficiency {
    pub fn bars(&self) -> Vec<Bar> {
        let bar = |(title, share): (_, Option<f64>)| {
            let percent = 100.0 * share?;
            Some(Bar {
                title,
                text: format!("{percent:.0}%"),
                percent: percent.min(100.0),
                class: "allocated",
            })
        };
        [
            ("CPU time used", self.cpu),
            ("Memory used at the peak", self.memory),
        ]
        .into_iter()
        .filter_map(bar)
        .collect()
    }
}

impl PriorityFactors {
    /// Those that add or take anything, measured against the largest.
    pub fn bars(&self) -> Vec<Bar> {
        let titles = [
            "Age",
            "Association",
            "Fair share",
            "Job size",
            "Partition",
            "QOS",
            "Resources",
            "Site",
            "Nice",
        ];
        let terms = self.factors.terms().map(f64::round);
        let largest = terms.iter().fold(0.0, |most, term| term.abs().max(most));
        let bar = |(title, term): (_, f64)| {
            let (sign, class) = if term < 0.0 {
                ('−', "unavailable")
            } else {
                ('+', "allocated")
            };
            let text = format!("{sign}{}", words::number(term.abs() as u64));
            Bar {
                title,
                text,
                percent: 100.0 * term.abs() / largest,
                class,
            }
        };
        titles
            .into_iter()
            .zip(terms)
            .filter(|(_, term)| *term != 0.0)
            .map(bar)
            .collect()
    }
}
