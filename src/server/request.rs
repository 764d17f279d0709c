//! Reads the head of a bodiless GET or HEAD, and refuses everything else.

use std::io::{self, ErrorKind, Read};

use super::limits;

#[derive(Debug, PartialEq, Eq)]
pub struct Request {
    pub head_only: bool,
    pub path: String,
    pub query: String,
    pub accepts_gzip: bool,
    pub authorization: Option<Vec<u8>>,
    pub headers: Vec<(String, Vec<u8>)>,
}

/// The message never holds bytes of the request.
#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub enum Refusal {
    #[error("the request is not valid HTTP/1.1")]
    Malformed,
    #[error("only GET and HEAD are allowed")]
    Method,
    #[error("the request did not arrive within {:?}", limits::HEAD_TIME)]
    Slow,
    #[error("a request may not have a body")]
    Body,
    #[error(
        "the request head is over {} bytes or {} headers",
        limits::HEAD_BYTES,
        limits::HEADER_COUNT
    )]
    TooLarge,
    #[error("only HTTP/1.0 and HTTP/1.1 are supported")]
    Version,
}

impl Refusal {
    pub fn status(&self) -> u16 {
        match self {
            Refusal::Malformed => 400,
            Refusal::Method => 405,
            Refusal::Slow => 408,
            Refusal::Body => 413,
            Refusal::TooLarge => 431,
            Refusal::Version => 505,
        }
    }
}

/// The outer error means that the client has gone, so there is no one to answer.
pub fn read(mut stream: impl Read) -> io::Result<Result<Request, Refusal>> {
    let mut head = vec![0; limits::HEAD_BYTES];
    let mut length = 0;
    while length < head.len() {
        let known = length;
        match stream.read(&mut head[length..]) {
            Ok(0) => return Err(ErrorKind::UnexpectedEof.into()),
            Ok(count) => length += count,
            Err(error) if error.kind() == ErrorKind::TimedOut => return Ok(Err(Refusal::Slow)),
            Err(error) => return Err(error),
        }
        // A long line that trickles in is not parsed again for each byte.
        if known > 1024 && !head[known..length].contains(&b'\n') {
            continue;
        }
        if let Some(outcome) = parse(&head[..length]).transpose() {
            return Ok(outcome);
        }
    }
    Ok(Err(Refusal::TooLarge))
}

/// `None` while the head is incomplete.
fn parse(bytes: &[u8]) -> Result<Option<Request>, Refusal> {
    let mut headers = [httparse::EMPTY_HEADER; limits::HEADER_COUNT];
    let mut head = httparse::Request::new(&mut headers);
    match head.parse(bytes) {
        Ok(httparse::Status::Complete(_)) => {}
        Ok(httparse::Status::Partial) => return Ok(None),
        Err(httparse::Error::TooManyHeaders) => return Err(Refusal::TooLarge),
        Err(httparse::Error::Version) => return Err(Refusal::Version),
        Err(_) => return Err(Refusal::Malformed),
    }
    let values = |name: &'static str| {
        let named = head
            .headers
            .iter()
            .filter(move |header| header.name.eq_ignore_ascii_case(name));
        named.map(|header| header.value)
    };
    let head_only = match head.method {
        Some("GET") => false,
        Some("HEAD") => true,
        _ => return Err(Refusal::Method),
    };
    if values("Transfer-Encoding").next().is_some()
        || values("Content-Length").any(|length| length != b"0")
    {
        return Err(Refusal::Body);
    }
    let (path, query) = split_target(head.path.unwrap_or_default());
    Ok(Some(Request {
        head_only,
        path: path.to_owned(),
        query: query.to_owned(),
        accepts_gzip: accepts_gzip(values("Accept-Encoding")),
        authorization: values("Authorization").next().map(<[u8]>::to_vec),
        headers: (head.headers.iter())
            .map(|header| (header.name.to_owned(), header.value.to_vec()))
            .collect(),
    }))
}

/// The path and query of `/path?query`, or of a proxy's `http://host/path?query`.
fn split_target(target: &str) -> (&str, &str) {
    let (location, query) = target.split_once('?').unwrap_or((target, ""));
    match location.split_once("://") {
        Some((scheme, rest)) if !scheme.starts_with('/') => {
            (rest.find('/').map_or("/", |start| &rest[start..]), query)
        }
        _ => (location, query),
    }
}

/// Whether gzip is acceptable, and weighs no less than plain text (RFC 9110, 12.5.3).
fn accepts_gzip<'a>(headers: impl Iterator<Item = &'a [u8]>) -> bool {
    let (mut gzip, mut identity, mut others) = (None, None, None);
    let lists = headers.filter_map(|value| std::str::from_utf8(value).ok());
    for entry in lists.flat_map(|list| list.split(',')) {
        let entry = entry.to_ascii_lowercase();
        let mut fields = entry.split(';').map(str::trim);
        let weight = match fields.next() {
            Some("gzip" | "x-gzip") => &mut gzip,
            Some("identity") => &mut identity,
            Some("*") => &mut others,
            _ => continue,
        };
        let stated = fields.find_map(|field| field.strip_prefix("q="));
        *weight = Some(stated.map_or(1.0, |q| q.parse::<f32>().unwrap_or(0.0)));
    }
    let gzip = gzip.or(others).unwrap_or(0.0);
    gzip > 0.0 && gzip >= identity.or(others).unwrap_or(0.0)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::testing::seeded;

    fn outcome(bytes: impl AsRef<[u8]>) -> Result<Request, Refusal> {
        read(bytes.as_ref()).unwrap()
    }

    #[test]
    fn weights_decide_on_gzip() {
        for (header, expected) in [
            ("gzip", true),
            ("deflate, GZip ; Q=0.5, br", true),
            ("*", true),
            ("x-gzip", true),
            ("identity;q=0.5, gzip;q=0.5", true),
            ("", false),
            ("identity", false),
            ("gzipped, br", false),
            ("gzip;q=0", false),
            ("gzip;q=0.000, *", false),
            ("*;q=0", false),
            ("gzip;q=0.1, identity", false),
            ("gzip;q=nan", false),
        ] {
            assert_eq!(
                accepts_gzip([header.as_bytes()].into_iter()),
                expected,
                "{header}"
            );
        }
    }

    #[test]
    fn a_proxys_target_gives_the_same_path() {
        assert_eq!(
            split_target("http://head:9341/metrics?a=b"),
            ("/metrics", "a=b")
        );
        assert_eq!(split_target("http://head:9341"), ("/", ""));
        assert_eq!(split_target("/x://y/metrics"), ("/x://y/metrics", ""));
    }

    #[test]
    fn the_head_may_fill_its_cap_but_not_pass_it() {
        let sized =
            |length: usize| format!("GET / HTTP/1.1\r\nX: {}\r\n\r\n", "x".repeat(length - 23));
        assert_eq!(sized(100).len(), 100);
        assert!(outcome(sized(limits::HEAD_BYTES)).is_ok());
        assert_eq!(
            outcome(sized(limits::HEAD_BYTES + 1)),
            Err(Refusal::TooLarge)
        );
        let counted = |count| format!("GET / HTTP/1.1\r\n{}\r\n", "X: x\r\n".repeat(count));
        assert!(outcome(counted(limits::HEADER_COUNT)).is_ok());
        assert_eq!(
            outcome(counted(limits::HEADER_COUNT + 1)),
            Err(Refusal::TooLarge)
        );
    }

    proptest! {
        #![proptest_config(seeded())]

        #[test]
        fn a_request_reads_the_same_wherever_it_is_cut(
            head_only: bool,
            path in "/[a-z/-]{0,12}",
            query in "[a-z=&%?]{0,12}",
            cut: prop::sample::Index,
            following: Vec<u8>,
        ) {
            let method = if head_only { "HEAD" } else { "GET" };
            let head = format!(
                "{method} {path}?{query} HTTP/1.1\r\naccept-encoding: br\r\nAccept-Encoding: gzip\r\n\
                 Content-Length: 0\r\nAUTHORIZATION: Basic dTpw\r\n\r\n"
            );
            let (first, second) = head.as_bytes().split_at(cut.index(head.len()));
            let authorization = Some(b"Basic dTpw".to_vec());
            let lines = head.lines().skip(1).filter_map(|line| line.split_once(": "));
            let headers = lines.map(|(name, value)| (name.to_owned(), value.into())).collect();
            let expected = Request { head_only, path, query, accepts_gzip: true, authorization, headers };
            prop_assert_eq!(read(first.chain(second).chain(&following[..]))?, Ok(expected));
            prop_assert_eq!(read(first).unwrap_err().kind(), ErrorKind::UnexpectedEof);
        }

        #[test]
        fn no_announced_body_is_accepted(
            header in "(?i-u:content-length): (|-1|0, 5|[1-9][0-9]{0,30})|(?i-u:transfer-encoding): [a-z]*",
        ) {
            let head = format!("GET / HTTP/1.1\r\nContent-Length: 0\r\n{header}\r\n\r\n");
            prop_assert_eq!(outcome(head), Err(Refusal::Body));
        }

        #[test]
        fn any_endless_input_gets_an_answer(valid in 0..40usize, noise: Vec<u8>) {
            let start = &b"GET /metrics HTTP/1.1\r\nAccept-Encoding: gzip;q="[..valid + 7];
            prop_assert!(read(start.chain(&noise[..]).chain(io::repeat(b'x'))).is_ok());
        }
    }
}
