//! One response, rendered through tiny_http.

use std::fmt::Display;
use std::io::{self, ErrorKind, IoSlice, Write};
use std::sync::Arc;

use tiny_http::{HTTPVersion, Header, StatusCode};

use super::Body;

pub struct Response {
    status: u16,
    headers: Vec<Header>,
    body: Body,
}

impl Response {
    pub fn new(status: u16, content_type: &str, body: Body) -> Response {
        Response {
            status,
            headers: Vec::new(),
            body,
        }
        .with_header("Server", "slurm-exporter")
        .with_header("Content-Type", content_type)
        .with_header("X-Content-Type-Options", "nosniff")
        .with_header("Cache-Control", "no-store")
    }

    pub fn from_string(status: u16, content_type: &str, body: String) -> Response {
        Response::new(
            status,
            content_type,
            Body {
                parts: vec![Arc::new(body.into_bytes())],
            },
        )
    }

    pub fn text(status: u16, line: impl Display) -> Response {
        Response::from_string(status, "text/plain; charset=utf-8", format!("{line}\n"))
    }

    /// Both are printable ASCII, and neither comes from a request.
    pub fn with_header(mut self, name: &str, value: &str) -> Response {
        self.headers.extend(Header::from_bytes(name, value));
        self
    }

    pub fn write_to(self, stream: &mut impl Write, head_only: bool) -> io::Result<()> {
        let length = self.body.parts.iter().map(|part| part.len()).sum();
        let mut head = Vec::with_capacity(512);
        // tiny_http would copy a body through an 8 KiB buffer, so it renders
        // only the head, and the parts go to the socket as they are.
        tiny_http::Response::new(
            StatusCode(self.status),
            self.headers,
            io::empty(),
            Some(length),
            None,
        )
        .with_chunked_threshold(usize::MAX)
        .raw_print(&mut head, HTTPVersion(1, 1), &[], true, None)?;
        // tiny_http drops a `Connection` header, so it goes in before the empty line.
        head.truncate(head.len() - "\r\n".len());
        head.extend_from_slice(b"Connection: close\r\n\r\n");

        let mut slices = vec![IoSlice::new(&head)];
        if !head_only {
            slices.extend(self.body.parts.iter().map(|part| IoSlice::new(part)));
        }
        let mut unsent = slices.as_mut_slice();
        while !unsent.is_empty() {
            match stream.write_vectored(unsent)? {
                0 => return Err(ErrorKind::WriteZero.into()),
                count => IoSlice::advance_slices(&mut unsent, count),
            }
        }
        stream.flush()
    }
}
