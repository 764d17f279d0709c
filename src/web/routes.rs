//! From a path to its answer, as a page or as JSON.

use std::sync::Mutex;

use percent_encoding::percent_decode_str;
use serde::Serialize;

use super::answers::dry_run::{self, Question};
use super::answers::job_list::JobList;
use super::answers::node_list::NodeList;
use super::answers::search::Found;
use super::answers::{
    Kind, Listing, account, ended_job, job, node, partition, search, status, user,
};
use super::filter::Filter;
use super::html::{self, Frame};
use super::privacy::Carries;
use super::scene::{Refusal, Scene};
use crate::process::users::People;
use crate::server::Document;

/// For a name, an id, a host list or a search. `docs/limits.md` states it.
pub const MOST_TYPED_BYTES: usize = 4000;
/// For the options or the script of a dry run.
const MOST_SCRIPT_BYTES: usize = 32_000;

pub struct Route {
    subject: Subject,
    as_json: bool,
    /// How many folders lie between it and the site's root.
    depth: usize,
}

enum Subject {
    /// With the seconds after which a browser is to load it again.
    Status(Option<u32>),
    Search(String),
    One(Kind, String),
    /// With the URL's query.
    Jobs(String),
    Nodes(String),
    DryRun(Question),
    TooLong,
    Unknown,
}

impl Route {
    /// `None` for a path that is none of ours.
    pub fn parse(path: &str, query: &str) -> Option<Self> {
        let parameter = |wanted: &str| {
            let mut pairs = form_urlencoded::parse(query.as_bytes());
            pairs
                .find(|(name, _)| name == wanted)
                .map(|(_, value)| value.into_owned())
        };
        let in_api = path.strip_prefix("/api/v1/");
        let rest = in_api.or(path.strip_prefix('/'))?;
        let (kind, name) = rest.split_once('/').unwrap_or((rest, ""));
        let name = percent_decode_str(name).decode_utf8_lossy().into_owned();
        let is_too_long = name.len() > MOST_TYPED_BYTES
            || form_urlencoded::parse(query.as_bytes()).any(|(key, value)| match (rest, &*key) {
                ("try", "args") => value.len() > MOST_SCRIPT_BYTES,
                _ => value.len() > MOST_TYPED_BYTES,
            });
        let subject = match (kind, in_api) {
            _ if rest == "jobs" => Subject::Jobs(query.to_owned()),
            _ if rest == "nodes" => Subject::Nodes(query.to_owned()),
            _ if rest == "try" => Subject::DryRun(Question {
                user: parameter("user").unwrap_or_default(),
                args: parameter("args"),
            }),
            ("accounts", _) => Subject::One(Kind::Account, name),
            ("jobs", _) => Subject::One(Kind::Job, name),
            ("nodes", _) => Subject::One(Kind::Node, name),
            ("partitions", _) => Subject::One(Kind::Partition, name),
            ("users", _) => Subject::One(Kind::User, name),
            (_, Some("status")) => Subject::Status(None),
            (_, Some(_)) => Subject::Unknown,
            _ if path == "/" => {
                Subject::Status(parameter("refresh").and_then(|seconds| seconds.parse().ok()))
            }
            _ if path == "/search" => {
                Subject::Search(parameter("q").unwrap_or_default().trim().to_owned())
            }
            _ => return None,
        };
        Some(Self {
            subject: if is_too_long {
                Subject::TooLong
            } else {
                subject
            },
            as_json: in_api.is_some(),
            depth: path.matches('/').count() - 1,
        })
    }

    pub fn answer(&self, scene: &Scene<'_>, people: &Mutex<People>) -> Document {
        match &self.subject {
            Subject::Status(_) if self.as_json => {
                json(scene.require_cluster().map(|()| status::answer(scene)))
            }
            Subject::Status(refresh) => Document::Html(200, html::front(scene, *refresh)),
            Subject::One(kind, name) => self.one(scene, *kind, name),
            Subject::Jobs(query) => {
                let listing = listing(scene, Filter::JOBS.parse(query), JobList::new);
                self.show(scene, listing, html::jobs)
            }
            Subject::Nodes(query) => {
                let listing = listing(scene, Filter::NODES.parse(query), NodeList::new);
                self.show(scene, listing, html::nodes)
            }
            Subject::Search(text) if text.is_empty() => {
                Document::Html(200, html::front(scene, None))
            }
            Subject::Search(text) => match search::answer(scene, text) {
                // Not a redirect, which proxies and simple clients get wrong when it is relative.
                Ok(Found::One(kind, name)) => self.one(scene, kind, &name),
                Ok(Found::Several(found)) => self.page(scene, Ok(*found), html::matches),
                Err(refusal) => self.refuse(scene, refusal),
            },
            Subject::DryRun(question) => self.dry_run(scene, people, question),
            Subject::TooLong => self.refuse(
                scene,
                Refusal::BadRequest(format!(
                    "A name, an id or a search may be at most {MOST_TYPED_BYTES} bytes long, and a script {MOST_SCRIPT_BYTES}."
                )),
            ),
            Subject::Unknown => json::<()>(Err(Refusal::NotFound(
                "The API has status, jobs, jobs/ID, nodes, nodes/NAME, partitions/NAME, users/NAME, accounts/NAME and try."
                    .to_owned(),
            ))),
        }
    }

    /// The page keeps the form above a refusal, so that a typing error can be mended.
    fn dry_run(&self, scene: &Scene<'_>, people: &Mutex<People>, question: &Question) -> Document {
        let answer = || dry_run::answer(scene, people, question);
        match dry_run::require(scene) {
            Err(refusal) => self.refuse(scene, refusal),
            Ok(()) if self.as_json => json(answer()),
            Ok(()) => {
                let answer = question.args.is_some().then(answer);
                let refusal = answer.as_ref().and_then(|answer| answer.as_ref().err());
                let status = refusal.map_or(200, Refusal::status);
                Document::Html(status, html::dry_run(scene, question, answer))
            }
        }
    }

    fn one(&self, scene: &Scene<'_>, kind: Kind, name: &str) -> Document {
        match kind {
            Kind::Job => {
                let live = job::answer(scene, name);
                match live
                    .as_ref()
                    .err()
                    .and_then(|_| ended_job::answer(scene, name))
                {
                    Some(ended) => self.show(scene, Ok(ended), html::ended_job),
                    None => self.show(scene, live, html::job),
                }
            }
            Kind::Node => self.show(scene, node::answer(scene, name), html::node),
            Kind::Partition => self.show(scene, partition::answer(scene, name), html::partition),
            Kind::User => self.show(scene, user::answer(scene, name), html::user),
            Kind::Account => self.show(scene, account::answer(scene, name), html::account),
        }
    }

    fn show<T: Serialize + Carries>(
        &self,
        scene: &Scene<'_>,
        answer: Result<T, Refusal>,
        render: fn(Frame<'_>, &T) -> String,
    ) -> Document {
        if self.as_json {
            json(scene.allow(T::PRIVATE).and(answer))
        } else {
            self.page(scene, answer, render)
        }
    }

    fn page<T: Carries>(
        &self,
        scene: &Scene<'_>,
        answer: Result<T, Refusal>,
        render: fn(Frame<'_>, &T) -> String,
    ) -> Document {
        match scene.allow(T::PRIVATE).and(answer) {
            Ok(answer) => Document::Html(200, render(Frame::new(scene, self.depth), &answer)),
            Err(refusal) => self.refuse(scene, refusal),
        }
    }

    fn refuse(&self, scene: &Scene<'_>, refusal: Refusal) -> Document {
        if self.as_json {
            return json::<()>(Err(refusal));
        }
        let frame = Frame::new(scene, self.depth);
        Document::Html(refusal.status(), html::refusal(frame, &refusal))
    }
}

fn listing<T>(
    scene: &Scene<'_>,
    filter: Result<Filter, Refusal>,
    list: fn(&Scene<'_>, &Filter) -> Result<T, Refusal>,
) -> Result<Listing<T>, Refusal> {
    let filter = filter?;
    Ok(Listing {
        list: list(scene, &filter)?,
        as_of: scene.clock.now,
        filter,
    })
}

fn json<T: Serialize>(answer: Result<T, Refusal>) -> Document {
    let (status, text) = match answer {
        Ok(answer) => (200, serde_json::to_string(&answer)),
        Err(refusal) => {
            let error = serde_json::json!({ "error": refusal.message() });
            (refusal.status(), serde_json::to_string(&error))
        }
    };
    Document::Json(status, text.expect("an answer has only string keys") + "\n")
}
