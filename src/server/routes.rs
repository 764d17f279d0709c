//! What each path answers.

use std::net::IpAddr;
use std::panic::{self, AssertUnwindSafe};

use super::complaints::Topic;
use super::connection::Service;
use super::request::Request;
use super::response::Response;
use super::{Body, Content, Document, Reader, limits};

const EXPOSITION: &str = "text/plain; version=0.0.4; charset=utf-8";
const PAGE_POLICY: &str = "default-src 'none'; style-src 'unsafe-inline'; \
    base-uri 'none'; form-action 'self'; frame-ancestors 'none'";

pub fn respond(
    service: &Service,
    request: &Request,
    reader: &Reader<'_>,
    peer: IpAddr,
) -> Response {
    // A request only reads, so a panic leaves nothing half changed.
    let outcome = panic::catch_unwind(AssertUnwindSafe(|| route(service, request, reader, peer)));
    outcome.unwrap_or_else(|_| {
        Response::text(
            500,
            "this request met a bug in the exporter; the log has the panic",
        )
    })
}

fn route(service: &Service, request: &Request, reader: &Reader<'_>, peer: IpAddr) -> Response {
    let content = &*service.content;
    let route = request.path.strip_prefix("/metrics/");
    match route.and_then(|route| content.metrics_at(reader, route, request.accepts_gzip)) {
        Some(Ok(body)) => return exposition(request, body),
        Some(Err(cause)) => return Response::text(503, cause),
        None => {}
    }
    match request.path.as_str() {
        "/metrics" => metrics(request, reader, content),
        "/-/healthy" => Response::text(200, "healthy"),
        "/-/ready" => match content.readiness() {
            Ok(()) => Response::text(200, "ready"),
            Err(cause) => Response::text(503, cause),
        },
        path => {
            // One at a time, so that all readers together take one core and one page's memory.
            let Some(_turn) = service.page_queue.wait(peer, limits::PAGE_WAIT) else {
                let cause = "too many pages are waiting to be written";
                return service.refuse(Topic::Capacity, peer, 503, cause);
            };
            match content.document(reader, path, &request.query) {
                Some(found) => document(found),
                None => Response::text(404, "not found; try /metrics, /, /-/healthy or /-/ready"),
            }
        }
    }
}

fn document(document: Document) -> Response {
    match document {
        Document::Html(status, html) => {
            Response::from_string(status, "text/html; charset=utf-8", html)
                .with_header("Content-Security-Policy", PAGE_POLICY)
        }
        Document::Json(status, json) => Response::from_string(status, "application/json", json),
    }
}

fn metrics(request: &Request, reader: &Reader<'_>, content: &dyn Content) -> Response {
    let collectors: Vec<String> = form_urlencoded::parse(request.query.as_bytes())
        .filter(|(name, _)| name == "collect[]")
        .map(|(_, value)| value.into_owned())
        .collect();
    match content.metrics(reader, &collectors, request.accepts_gzip) {
        Ok(body) => exposition(request, body),
        Err(cause) => Response::text(400, cause),
    }
}

fn exposition(request: &Request, body: Body) -> Response {
    let response = Response::new(200, EXPOSITION, body).with_header("Vary", "Accept-Encoding");
    if request.accepts_gzip {
        response.with_header("Content-Encoding", "gzip")
    } else {
        response
    }
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;

    use super::*;
    use crate::server::Server;

    struct Faulty;

    impl Content for Faulty {
        fn metrics(&self, _: &Reader<'_>, _: &[String], _: bool) -> Result<Body, String> {
            panic!("a bug")
        }

        fn metrics_at(&self, _: &Reader<'_>, _: &str, _: bool) -> Option<Result<Body, String>> {
            None
        }

        fn document(&self, _: &Reader<'_>, path: &str, _: &str) -> Option<Document> {
            assert_eq!(path, "/sound");
            Some(Document::Html(200, String::new()))
        }

        fn readiness(&self) -> Result<(), String> {
            Ok(())
        }
    }

    #[test]
    fn a_panic_fails_its_own_request_and_no_later_one() {
        let server = Server::bind(&"127.0.0.1:0".parse().unwrap(), None).unwrap();
        let url = server.url();
        server.spawn(Arc::new(Faulty)).unwrap();
        let statuses = ["/metrics", "/faulty", "/sound"]
            .map(|route| slurm_lab::get(&format!("{url}{route}")).unwrap().status);
        assert_eq!(statuses, [500, 500, 200]);
    }
}
