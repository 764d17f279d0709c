//! An HTTP client that chooses its own loopback address and every byte that it sends.

use std::io::{self, Read, Write};
use std::net::{SocketAddr, TcpStream};
use std::os::fd::{AsRawFd, OwnedFd};
use std::sync::Arc;
use std::time::Duration;

use base64::Engine;
use nix::sys::socket::{
    self, AddressFamily, SockFlag, SockType, SockaddrIn, SockaddrStorage, sockopt,
};
use rustls::{ClientConfig, ClientConnection, StreamOwned};
use slurm_lab::Exporter;

pub const SCRAPE: &str = "GET /metrics HTTP/1.1\r\nHost: localhost\r\n\r\n";
pub const ROUTES: [&str; 4] = ["/metrics", "/", "/-/healthy", "/-/ready"];

#[derive(Clone)]
pub struct Caller {
    server: SocketAddr,
    /// The last byte of the source address, 127.0.0.x.
    source: u8,
    headers: String,
    tls: Option<Arc<ClientConfig>>,
}

impl Caller {
    pub fn new(exporter: &Exporter) -> Caller {
        Caller {
            server: exporter.address().parse().unwrap(),
            source: 1,
            headers: String::new(),
            tls: None,
        }
    }

    pub fn at(&self, source: u8) -> Caller {
        Caller {
            source,
            ..self.clone()
        }
    }

    pub fn header(&self, line: &str) -> Caller {
        Caller {
            headers: format!("{}{line}\r\n", self.headers),
            ..self.clone()
        }
    }

    pub fn login(&self, user: &str, password: &str) -> Caller {
        let encoded =
            base64::engine::general_purpose::STANDARD.encode(format!("{user}:{password}"));
        self.header(&format!("Authorization: Basic {encoded}"))
    }

    pub fn tls(&self, config: ClientConfig) -> Caller {
        Caller {
            tls: Some(Arc::new(config)),
            ..self.clone()
        }
    }

    pub fn connect(&self) -> TcpStream {
        self.connect_with(|_| {})
    }

    /// Small segments and a small window keep the kernel from buffering a whole page.
    pub fn connect_narrow(&self) -> TcpStream {
        self.connect_with(|socket| {
            socket::setsockopt(socket, sockopt::TcpMaxSeg, &536).unwrap();
            socket::setsockopt(socket, sockopt::RcvBuf, &4096).unwrap();
        })
    }

    fn connect_with(&self, prepare: impl Fn(&OwnedFd)) -> TcpStream {
        let socket = socket::socket(
            AddressFamily::Inet,
            SockType::Stream,
            SockFlag::SOCK_CLOEXEC,
            None,
        )
        .unwrap();
        prepare(&socket);
        socket::bind(
            socket.as_raw_fd(),
            &SockaddrIn::new(127, 0, 0, self.source, 0),
        )
        .unwrap();
        socket::connect(socket.as_raw_fd(), &SockaddrStorage::from(self.server)).unwrap();
        let stream = TcpStream::from(socket);
        stream
            .set_read_timeout(Some(Duration::from_secs(90)))
            .unwrap();
        stream
            .set_write_timeout(Some(Duration::from_secs(90)))
            .unwrap();
        stream
    }

    pub fn send(&self, request: &str) -> io::Result<Reply> {
        let Some(config) = &self.tls else {
            return exchange(self.connect(), request);
        };
        let tls = ClientConnection::new(Arc::clone(config), self.server.ip().into()).unwrap();
        exchange(StreamOwned::new(tls, self.connect()), request)
    }

    pub fn try_get(&self, route: &str) -> io::Result<Reply> {
        self.send(&format!(
            "GET {route} HTTP/1.1\r\nHost: localhost\r\n{}\r\n",
            self.headers
        ))
    }

    #[track_caller]
    pub fn get(&self, route: &str) -> Reply {
        let reply = self.try_get(route).unwrap();
        assert_eq!(
            reply.header("Content-Length"),
            Some(&*reply.body.len().to_string())
        );
        reply
    }

    pub fn is_served(&self) -> bool {
        self.try_get("/metrics")
            .is_ok_and(|reply| reply.status == 200 && reply.text().contains("\nslurm_up 1\n"))
    }
}

fn exchange(mut stream: impl Read + Write, request: &str) -> io::Result<Reply> {
    stream.write_all(request.as_bytes())?;
    Reply::read(stream)
}

#[derive(Debug)]
pub struct Reply {
    pub status: u16,
    pub body: Vec<u8>,
    headers: Vec<(String, String)>,
}

impl Reply {
    /// Reads until the server closes.
    pub fn read(mut stream: impl Read) -> io::Result<Reply> {
        let mut bytes = Vec::new();
        let ended = stream.read_to_end(&mut bytes);
        let mut headers = [httparse::EMPTY_HEADER; 32];
        let mut head = httparse::Response::new(&mut headers);
        let Ok(httparse::Status::Complete(length)) = head.parse(&bytes) else {
            return Err(ended.err().unwrap_or(io::ErrorKind::UnexpectedEof.into()));
        };
        let owned = |header: &httparse::Header| {
            (
                header.name.into(),
                String::from_utf8_lossy(header.value).into(),
            )
        };
        Ok(Reply {
            status: head.code.unwrap(),
            headers: head.headers.iter().map(owned).collect(),
            body: bytes[length..].to_vec(),
        })
    }

    pub fn header(&self, name: &str) -> Option<&str> {
        self.headers
            .iter()
            .find(|(known, _)| known == name)
            .map(|(_, value)| value.as_str())
    }

    pub fn text(&self) -> &str {
        std::str::from_utf8(&self.body).unwrap()
    }
}
