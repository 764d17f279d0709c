//! A socket with an absolute deadline, which a dripping client cannot extend.

use std::io::{self, ErrorKind, IoSlice, Read, Write};
use std::net::TcpStream;
use std::time::{Duration, Instant};

pub struct Timed<'a> {
    socket: &'a TcpStream,
    deadline: Instant,
}

impl<'a> Timed<'a> {
    pub fn new(socket: &'a TcpStream, allowed: Duration) -> Self {
        Timed {
            socket,
            deadline: Instant::now() + allowed,
        }
    }

    /// The next byte, which stays unread.
    pub fn peek(&self) -> io::Result<u8> {
        let mut byte = [0];
        let count = self.within_deadline(|socket, left| {
            socket.set_read_timeout(Some(left))?;
            socket.peek(&mut byte)
        })?;
        if count == 0 {
            Err(ErrorKind::UnexpectedEof.into())
        } else {
            Ok(byte[0])
        }
    }

    /// Runs one socket call, given the time left, until a signal no longer interrupts it.
    fn within_deadline(
        &self,
        mut call: impl FnMut(&TcpStream, Duration) -> io::Result<usize>,
    ) -> io::Result<usize> {
        loop {
            let left = self.deadline.saturating_duration_since(Instant::now());
            if left.is_zero() {
                return Err(ErrorKind::TimedOut.into());
            }
            match call(self.socket, left) {
                Err(error)
                    if matches!(error.kind(), ErrorKind::Interrupted | ErrorKind::WouldBlock) => {}
                result => return result,
            }
        }
    }
}

impl Read for Timed<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.within_deadline(|mut socket, left| {
            socket.set_read_timeout(Some(left))?;
            socket.read(buffer)
        })
    }
}

impl Write for Timed<'_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.write_vectored(&[IoSlice::new(bytes)])
    }

    fn write_vectored(&mut self, slices: &[IoSlice<'_>]) -> io::Result<usize> {
        self.within_deadline(|mut socket, left| {
            socket.set_write_timeout(Some(left))?;
            socket.write_vectored(slices)
        })
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use std::net::{Shutdown, TcpListener};
    use std::thread;

    use super::*;

    /// Runs `work` against a client that keeps making a little progress.
    fn against(
        step: fn(&TcpStream) -> io::Result<usize>,
        work: fn(&mut Timed) -> io::Result<u64>,
    ) -> ErrorKind {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let client = TcpStream::connect(listener.local_addr().unwrap()).unwrap();
        let (server, _) = listener.accept().unwrap();
        let dripping = thread::spawn(move || {
            for _ in 0..1000 {
                if !step(&client).is_ok_and(|count| count > 0) {
                    break;
                }
                thread::sleep(Duration::from_millis(10));
            }
            let _ = client.shutdown(Shutdown::Both);
        });
        let error = work(&mut Timed::new(&server, Duration::from_millis(200))).unwrap_err();
        drop(server);
        dripping.join().unwrap();
        error.kind()
    }

    #[test]
    fn progress_does_not_extend_a_read() {
        let kind = against(
            |mut client| client.write(b"x"),
            |timed| io::copy(timed, &mut io::sink()),
        );
        assert_eq!(kind, ErrorKind::TimedOut);
    }

    #[test]
    fn progress_does_not_extend_a_write() {
        let kind = against(
            |mut client| client.read(&mut vec![0; 1 << 20]),
            |timed| timed.write_all(&vec![0; 200 << 20]).map(|()| 0),
        );
        assert_eq!(kind, ErrorKind::TimedOut);
    }
}
