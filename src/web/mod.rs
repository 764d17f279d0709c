//! What each route shows. A page and its JSON are the same answer, read from the last refresh.

mod answers;
mod explain;
mod filter;
mod html;
mod link;
mod privacy;
mod routes;
mod scene;

use std::io;
use std::sync::{Arc, Mutex};

pub use self::privacy::Policy;
use self::scene::Scene;
use crate::process::users::People;
use crate::publish::Publisher;
use crate::server::{Body, Content, Document, Reader};

pub struct Site {
    publisher: Arc<Publisher>,
    policy: Policy,
    people: Mutex<People>,
}

impl Site {
    pub fn new(publisher: Arc<Publisher>, policy: Policy) -> io::Result<Self> {
        Ok(Self {
            publisher,
            policy,
            people: Mutex::new(People::new()?),
        })
    }
}

impl Content for Site {
    fn metrics(
        &self,
        reader: &Reader<'_>,
        collectors: &[String],
        gzip: bool,
    ) -> Result<Body, String> {
        let clearance = self.policy.rights(reader).clearance;
        let parts = self.publisher.metrics(collectors, clearance, gzip)?;
        Ok(Body { parts })
    }

    fn metrics_at(
        &self,
        reader: &Reader<'_>,
        route: &str,
        gzip: bool,
    ) -> Option<Result<Body, String>> {
        let clearance = self.policy.rights(reader).clearance;
        let parts = self.publisher.metrics_at(route, clearance, gzip)?;
        Some(parts.map(|parts| Body { parts }))
    }

    fn document(&self, reader: &Reader<'_>, path: &str, query: &str) -> Option<Document> {
        let route = routes::Route::parse(path, query)?;
        let page = self.publisher.current();
        let rights = self.policy.rights(reader).on(&page);
        if !reader.has_credentials {
            self.publisher.announce(&page, rights.clearance);
        }
        Some(route.answer(&Scene::new(&page, rights), &self.people))
    }

    fn readiness(&self) -> Result<(), String> {
        let problem = self.publisher.current().status.problem.clone();
        problem.map_or(Ok(()), Err)
    }
}
