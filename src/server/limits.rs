//! What one client may cost. `docs/limits.md` states these figures.

use std::time::Duration;

/// Each takes a thread and a descriptor; the usual descriptor limit is 1,024.
pub const CONNECTIONS: usize = 256;
/// Room for many Prometheus servers behind one NAT or proxy.
pub const CONNECTIONS_PER_ADDRESS: usize = 32;
/// Room for a batch script in the query of a dry run.
pub const HEAD_BYTES: usize = 64 * 1024;
pub const HEADER_COUNT: usize = 100;
/// Input after the head that is read and thrown away.
pub const DISCARDED_BYTES: u64 = 64 * 1024;

/// From accepting a connection to the end of its request head, TLS included.
pub const HEAD_TIME: Duration = Duration::from_secs(5);
/// From the first byte of a response to its last.
pub const RESPONSE_TIME: Duration = Duration::from_secs(60);
/// For a client that takes no more of a response.
pub const STALL_TIME: Duration = Duration::from_secs(15);
/// For a password's turn to be checked.
pub const PASSWORD_WAIT: Duration = Duration::from_secs(5);
/// For a page's turn to be written.
pub const PAGE_WAIT: Duration = Duration::from_secs(15);
/// For the client to close after the response.
pub const CLOSE_TIME: Duration = Duration::from_secs(1);
