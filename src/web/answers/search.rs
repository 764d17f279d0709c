//! The search box: an id, a host list, or part of what a job, node, user, account or partition has.

use super::job_list::JobList;
use super::node_list::NodeList;
use super::selection::{bare_id, select};
use super::{Kind, account, user};
use crate::web::explain::{JobId, words};
use crate::web::filter::{Filter, Needle};
use crate::web::link::Link;
use crate::web::scene::{Refusal, Scene};

const MOST_NAMES: usize = 200;

pub enum Found {
    One(Kind, String),
    Several(Box<Matches>),
}

pub struct Matches {
    pub text: String,
    pub count: u64,
    pub names: Vec<(Kind, Link)>,
    pub has_more_names: bool,
    pub nodes: NodeList,
    pub jobs: JobList,
}

pub fn answer(scene: &Scene<'_>, text: &str) -> Result<Found, Refusal> {
    scene.require_cluster()?;
    let needle = Needle::new(text);
    let mut names = names(scene);
    names.retain(|(_, link)| needle.is_in(&link.text));
    let nodes = scene.nodes().into_iter().flat_map(|nodes| &nodes.all);
    let node = nodes
        .filter(|node| node.name == text)
        .map(|node| (Kind::Node, Link::node(&node.name)));
    let mut exact: Vec<_> = (names.iter().filter(|(_, link)| link.text == text).cloned())
        .chain(node)
        .collect();
    // Many sites give each user an account of the same name, to which the user's page leads.
    if exact.iter().any(|(kind, _)| !matches!(kind, Kind::Account)) {
        exact.retain(|(kind, _)| !matches!(kind, Kind::Account));
    }
    let id = bare_id(text);
    // A number means a job, not part of a node's name. Its page says why it is not there.
    if JobId::parse(id).is_some() && (exact.is_empty() || is_known(scene, id)) {
        exact.insert(
            0,
            (
                Kind::Job,
                Link {
                    text: id.to_owned(),
                    ..Link::job(id)
                },
            ),
        );
    }
    let (names, nodes, jobs) = match exact.is_empty() {
        true => (
            names,
            NodeList::new(scene, &Filter::NODES.with("q", text)).unwrap_or_default(),
            JobList::new(scene, &Filter::JOBS.with("q", text)).unwrap_or_default(),
        ),
        false => (exact, NodeList::default(), JobList::default()),
    };
    Ok(match (&names[..], &nodes.listed[..], &jobs.listed[..]) {
        ([], [], []) => return Err(nothing(scene, text)),
        ([(kind, link)], [], []) => Found::One(*kind, link.text.clone()),
        ([], [node], []) => Found::One(Kind::Node, node.name.text.clone()),
        ([], [], [job]) => Found::One(Kind::Job, job.id.text.clone()),
        _ => Found::Several(Box::new(Matches {
            text: words::quoted(text),
            count: (names.len() + nodes.count + jobs.count) as u64,
            has_more_names: names.len() > MOST_NAMES,
            names: names.into_iter().take(MOST_NAMES).collect(),
            nodes,
            jobs,
        })),
    })
}

/// The partitions, users and accounts that have a page for this reader.
fn names(scene: &Scene<'_>) -> Vec<(Kind, Link)> {
    let partitions = scene.partitions().unwrap_or_default().iter();
    let users = user::names(scene).into_iter();
    let accounts = account::names(scene).into_iter();
    (partitions.map(|partition| (Kind::Partition, Link::partition(&partition.name))))
        .chain(users.map(|name| (Kind::User, Link::user(&name))))
        .chain(accounts.map(|name| (Kind::Account, Link::account(name))))
        .collect()
}

fn is_known(scene: &Scene<'_>, id: &str) -> bool {
    scene.jobs().is_ok_and(|jobs| {
        let mut selected = select(jobs, id).into_iter().flatten();
        selected.any(|part| scene.may_see(jobs, &jobs.all[part.found.place]))
    })
}

/// Says too where the search could not look.
fn nothing(scene: &Scene<'_>, text: &str) -> Refusal {
    let refusals = [
        ("jobs", scene.jobs().err()),
        ("nodes", scene.nodes().err()),
        ("partitions", scene.partitions().err()),
    ];
    let mut message = format!(
        "No job, node, user, account or partition matches “{}”.",
        words::quoted(text)
    );
    for (table, refusal) in refusals {
        message += &match refusal {
            None => continue,
            Some(Refusal::Private(_)) => {
                format!(" The {table} are private, and were not searched.")
            }
            Some(Refusal::NotFound(_)) => format!(" The look-up of {table} is turned off."),
            Some(_) => format!(" The {table} could not be read."),
        };
    }
    Refusal::NotFound(message)
}
