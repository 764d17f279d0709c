//! The templates in `templates/`, which escape every value that they are given.

use std::time::SystemTime;

use askama::Template;

use super::answers::Listing;
use super::answers::account::AccountAnswer;
use super::answers::dry_run::{self, DryRunAnswer, Question};
use super::answers::ended_job::EndedJobAnswer;
use super::answers::failures::{FailedNode, FailureGroup};
use super::answers::job::JobAnswer;
use super::answers::job_filter::STATES;
use super::answers::job_list::JobList;
use super::answers::node::NodeAnswer;
use super::answers::node_list::NodeList;
use super::answers::partition::PartitionAnswer;
use super::answers::search::Matches;
use super::answers::status::{self, Status};
use super::answers::user::UserAnswer;
use super::filter::Filter;
use super::link::Link;
use super::scene::{Refusal, STANDBY, Scene};
use crate::model::job::reason::Cause;
use crate::model::node::state::Health;
use crate::web::explain::{Clock, words};

/// A browser that reloads more often would only see the same refresh.
const FEWEST_REFRESH_SECONDS: u32 = 5;

/// What every page has around its own content.
pub struct Frame<'a> {
    scene: &'a Scene<'a>,
    /// The relative URL of the site's root.
    root: String,
}

struct Field<'a> {
    key: &'static str,
    label: String,
    value: &'a str,
    /// Each with whether it is chosen.
    choices: Vec<(&'a str, bool)>,
}

const USUAL_JOB_FILTERS: [&str; 7] = [
    "q",
    "state",
    "cause",
    "partition",
    "user",
    "account",
    "node",
];
const USUAL_NODE_FILTERS: [&str; 3] = ["q", "health", "partition"];

struct Banner<'a> {
    class: &'static str,
    headline: &'static str,
    detail: &'a str,
}

impl<'a> Frame<'a> {
    pub fn new(scene: &'a Scene<'a>, depth: usize) -> Self {
        let root = if depth == 0 {
            "./".to_owned()
        } else {
            "../".repeat(depth)
        };
        Self { scene, root }
    }

    fn cluster(&self) -> &str {
        self.scene
            .page
            .recollection
            .cluster_name
            .as_deref()
            .unwrap_or("Slurm")
    }

    fn is_up(&self) -> bool {
        self.scene.page.status.up
    }

    fn has_reading(&self) -> bool {
        self.scene.require_cluster().is_ok()
    }

    fn has_dry_run(&self) -> bool {
        dry_run::require(self.scene).is_ok()
    }

    fn may_try_as(&self, user: impl AsRef<str>) -> bool {
        let user = user.as_ref().trim();
        self.has_dry_run() && (user.is_empty() || dry_run::may_name(self.scene, user))
    }

    fn clock(&self) -> &Clock {
        &self.scene.clock
    }

    fn banner(&self) -> Option<Banner<'_>> {
        let status = &self.scene.page.status;
        let partial = (status.collectors.iter()).find_map(|collector| collector.problem.as_deref());
        let (class, headline, detail) = match (&status.problem, partial) {
            (Some(problem), _) => ("outage", "Slurm cannot be read.", problem.as_str()),
            _ if status.is_standby() => ("notice", "This host's controller is a standby.", STANDBY),
            (None, problem) => ("notice", "Part of the cluster cannot be read.", problem?),
        };
        Some(Banner {
            class,
            headline,
            detail,
        })
    }

    fn when(&self, time: &i64) -> String {
        self.clock().at_and_relative(*time)
    }

    /// How long ago, by our own clock.
    fn age(&self, time: &f64) -> String {
        let now = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default();
        words::duration((now.as_secs_f64() - time) as i64)
    }

    fn grouped(&self, nodes: &[FailedNode], filter: &Filter) -> Vec<FailureGroup> {
        FailureGroup::all(nodes, filter, self.clock())
    }

    /// Someone's free text, short enough for a row.
    fn short(&self, text: &str) -> String {
        words::quoted(text)
    }

    fn percent(&self, ratio: &f64) -> String {
        format!("{:.1}%", 100.0 * ratio)
    }

    /// A count that leads to those nodes of `among` whose health this is.
    fn nodes_in(&self, among: &Filter, health: &str, text: impl AsRef<str>) -> Link {
        among.with("health", health).link(text.as_ref())
    }

    /// The fields of a list's form: each filter, its value, and its choices if it has few.
    fn fields<'f>(&self, filter: &'f Filter, usual: &[&'static str]) -> Vec<Field<'f>> {
        let set = filter.terms().iter().map(|(key, _)| *key);
        let keys = usual
            .iter()
            .copied()
            .chain(set.filter(|key| !usual.contains(key)));
        let field = |key| {
            let value = filter.get(key).unwrap_or_default();
            let mut choices: Vec<&str> = match key {
                "state" => STATES.iter().map(|(name, _)| *name).collect(),
                "cause" => Cause::LABELS.to_vec(),
                "health" => Health::LABELS.to_vec(),
                _ => Vec::new(),
            };
            if !choices.is_empty() && !value.is_empty() && !choices.contains(&value) {
                choices.push(value);
            }
            let label = match key {
                "q" => "Text".to_owned(),
                _ => words::capitalised(key),
            };
            let choices = choices
                .into_iter()
                .map(|choice| (choice, choice == value))
                .collect();
            Field {
                key,
                label,
                value,
                choices,
            }
        };
        keys.map(field).collect()
    }
}

/// Lets a template write a figure as `{{ count.grouped() }}` or `{{ count.of("node") }}`.
trait Figure {
    fn grouped(&self) -> String;
    fn of(&self, noun: &str) -> String;
}

impl Figure for u64 {
    fn grouped(&self) -> String {
        words::number(*self)
    }

    fn of(&self, noun: &str) -> String {
        words::count(*self, noun)
    }
}

impl Figure for usize {
    fn grouped(&self) -> String {
        (*self as u64).grouped()
    }

    fn of(&self, noun: &str) -> String {
        (*self as u64).of(noun)
    }
}

#[derive(Template)]
#[template(path = "front.html")]
struct FrontPage<'a> {
    frame: Frame<'a>,
    status: Status,
    all_nodes: &'a Filter,
    refresh: Option<u32>,
}

pub fn front(scene: &Scene<'_>, refresh: Option<u32>) -> String {
    rendered(&FrontPage {
        frame: Frame::new(scene, 0),
        status: status::answer(scene),
        all_nodes: &Filter::NODES,
        refresh: refresh.map(|seconds| seconds.max(FEWEST_REFRESH_SECONDS)),
    })
}

#[derive(Template)]
#[template(path = "dry_run.html")]
struct DryRunPage<'a> {
    frame: Frame<'a>,
    user: &'a str,
    args: &'a str,
    answer: Option<Result<DryRunAnswer, Refusal>>,
}

pub fn dry_run(
    scene: &Scene<'_>,
    question: &Question,
    answer: Option<Result<DryRunAnswer, Refusal>>,
) -> String {
    let reader = (scene.reader()).filter(|_| answer.is_none() && question.user.is_empty());
    rendered(&DryRunPage {
        frame: Frame::new(scene, 0),
        user: reader.unwrap_or(&question.user),
        args: question.args.as_deref().unwrap_or_default(),
        answer,
    })
}

/// A function `name` that fills the template at `path`, where the answer is called `name` too.
macro_rules! page {
    ($name:ident: $answer:ty, $path:literal) => {
        page!($name, $name: $answer, $path);
    };
    ($function:ident, $name:ident: $answer:ty, $path:literal) => {
        pub fn $function(frame: Frame<'_>, $name: &$answer) -> String {
            #[derive(Template)]
            #[template(path = $path)]
            struct Page<'a> {
                frame: Frame<'a>,
                $name: &'a $answer,
            }
            rendered(&Page { frame, $name })
        }
    };
}

page!(job: JobAnswer, "job.html");
page!(ended_job, job: EndedJobAnswer, "ended_job.html");
page!(node: NodeAnswer, "node.html");
page!(partition: PartitionAnswer, "partition.html");
page!(user: UserAnswer, "user.html");
page!(account: AccountAnswer, "account.html");
page!(jobs: Listing<JobList>, "jobs.html");
page!(nodes: Listing<NodeList>, "nodes.html");
page!(matches: Matches, "matches.html");
page!(refusal: Refusal, "refusal.html");

fn rendered(page: &impl Template) -> String {
    page.render().expect("writing to memory cannot fail")
}
