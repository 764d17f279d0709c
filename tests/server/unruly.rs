//! Clients that stall, flood or lie. Each costs little, and locks no one else out.

use std::io::Write;
use std::net::TcpStream;
use std::sync::Barrier;
use std::thread;

use nix::sys::socket::{setsockopt, sockopt};
use slurm_lab::eventually;

use crate::client::{Reply, SCRAPE};
use crate::watched::{CONNECTIONS, PER_ADDRESS, Watched};

fn sending(mut stream: TcpStream, bytes: &str) -> TcpStream {
    stream.write_all(bytes.as_bytes()).unwrap();
    stream
}

fn status(stream: &TcpStream) -> u16 {
    Reply::read(stream).unwrap().status
}

#[test]
fn a_thousand_idle_connections_are_capped_and_expire() {
    let watched = Watched::start();
    let held: Vec<_> = (0..PER_ADDRESS).map(|_| watched.caller.connect()).collect();
    assert_eq!(watched.caller.get("/metrics").status, 429);
    // In batches, to stay within this process's own descriptor limit.
    for _ in 0..10 {
        let _batch: Vec<_> = (0..100).map(|_| watched.caller.connect()).collect();
        watched.assert_unharmed(PER_ADDRESS);
    }
    assert!(held.iter().all(|stream| status(stream) == 408));
    watched.assert_comes_to_rest();
    assert!(watched.caller.is_served());
    assert_eq!(
        watched.exporter.log_lines("refused 127.0.0.1"),
        2,
        "{}",
        watched.exporter.log()
    );
}

#[test]
fn many_addresses_meet_the_cap_on_all_connections() {
    let watched = Watched::start();
    let held: Vec<_> = (0..CONNECTIONS)
        .map(|n| watched.caller.at(10 + (n % 16) as u8).connect())
        .collect();
    let reply = watched.caller.at(2).get("/metrics");
    assert_eq!(
        (reply.status, reply.header("Retry-After")),
        (503, Some("5"))
    );
    watched.assert_holds_at_most(CONNECTIONS);
    drop(held);
    watched.assert_comes_to_rest();
    assert!(watched.caller.at(2).is_served());
}

#[test]
fn clients_that_never_read_share_one_page_and_are_dropped() {
    let watched = Watched::start();
    let stalled: Vec<_> = (0..PER_ADDRESS)
        .map(|_| sending(watched.caller.connect_narrow(), SCRAPE))
        .collect();
    assert!(
        stalled
            .iter()
            .all(|stream| stream.peek(&mut [0]).unwrap() == 1)
    );
    assert_eq!(watched.handlers(), PER_ADDRESS);
    watched.assert_unharmed(PER_ADDRESS);
    watched.assert_comes_to_rest();
    assert!(Reply::read(&stalled[0]).unwrap().body.len() < watched.page_bytes / 2);
    assert_eq!(
        watched.exporter.log_lines("read the response too slowly"),
        1
    );
}

#[test]
fn a_dripped_head_does_not_extend_its_deadline() {
    let watched = Watched::start();
    let mut stream = sending(watched.caller.connect(), "GET /metrics HTTP/1.1\r\nX: ");
    watched.assert_unharmed(1);
    eventually("the connection to be closed", || {
        stream.write_all(b"x").is_err()
    });
    assert_eq!(status(&stream), 408);
    watched.assert_comes_to_rest();
}

#[test]
fn bad_requests_are_refused_without_waiting() {
    let watched = Watched::start();
    for (request, expected) in [
        ("GET /metrics HTTP/1.1\r\nContent-Length: 2000\r\n\r\n", 413),
        (
            "GET /metrics HTTP/1.1\r\nContent-Length: 1000000000000000\r\n\r\n",
            413,
        ),
        (
            "GET /metrics HTTP/1.1\r\nTransfer-Encoding: chunked\r\n\r\n",
            413,
        ),
        (
            "POST /metrics HTTP/1.1\r\nContent-Length: 2000\r\n\r\n",
            405,
        ),
        ("GET / HTTP/2.0\r\n\r\n", 505),
        ("GET / HTTP/1.1\r\nno colon\r\n\r\n", 400),
        ("\u{16}\u{3}\u{1}\0", 400),
    ] {
        let held = [(); 4].map(|()| sending(watched.caller.connect(), request));
        watched.assert_unharmed(held.len());
        assert_eq!(held.each_ref().map(status), [expected; 4], "{request:?}");
        drop(held);
        watched.assert_comes_to_rest();
    }
    assert_eq!(watched.exporter.log_lines("refused"), 1);
}

#[test]
fn floods_are_cut_off() {
    let watched = Watched::start();

    let mut endless = sending(watched.caller.connect(), "GET /metrics HTTP/1.1\r\nX: ");
    let megabytes = (0..200)
        .take_while(|_| endless.write_all(&[b'x'; 1 << 20]).is_ok())
        .count();
    assert!(
        megabytes < 200,
        "an endless header line was read to its end"
    );
    watched.assert_unharmed(1);
    assert_eq!(status(&endless), 431);

    let mut pipelined = watched.caller.connect();
    // Whether it all fits depends on the kernel's buffers.
    let _ = pipelined.write_all(SCRAPE.repeat(100_000).as_bytes());
    watched.assert_unharmed(1);

    for _ in 0..200 {
        let reset = sending(watched.caller.connect(), SCRAPE);
        setsockopt(
            &reset,
            sockopt::Linger,
            &libc::linger {
                l_onoff: 1,
                l_linger: 0,
            },
        )
        .unwrap();
    }
    // Threads that have given back their place may still be ending.
    watched.assert_unharmed(3 * PER_ADDRESS);
    watched.assert_comes_to_rest();
}

#[test]
fn pipelined_and_simultaneous_scrapes_get_whole_pages() {
    let watched = Watched::start();

    // Requests that arrive during the response must not reset the connection under it.
    let stream = sending(watched.caller.connect_narrow(), SCRAPE);
    stream.peek(&mut [0]).unwrap();
    let reply = Reply::read(sending(stream, &SCRAPE.repeat(2))).unwrap();
    assert_eq!(reply.header("Connection"), Some("close"));
    assert_eq!(
        reply.header("Content-Length"),
        Some(&*reply.body.len().to_string())
    );

    // Ten servers behind one address, scraping at the same instant.
    let (caller, together) = (
        watched.caller.header("Connection: keep-alive"),
        Barrier::new(10),
    );
    for _ in 0..10 {
        thread::scope(|scope| {
            for _ in 0..10 {
                scope.spawn(|| {
                    together.wait();
                    assert_eq!(caller.get("/metrics").status, 200);
                });
            }
        });
    }
    watched.assert_comes_to_rest();
}
