//! The log. A thread of its own writes it, so that a stderr which nobody reads holds up nothing.

use std::io::{self, Write};
use std::sync::OnceLock;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::mpsc::{self, Receiver, SyncSender};
use std::time::Duration;
use std::{env, panic, thread};

use env_logger::fmt::Formatter;
use log::{LevelFilter, Record};
use strum::{EnumString, VariantNames};

/// Lines that may wait for stderr. Further ones are dropped, and counted.
const BACKLOG: usize = 1000;
/// How long the last lines may delay an exit.
const FLUSH_PATIENCE: Duration = Duration::from_secs(1);

#[derive(Clone, Copy, Debug, PartialEq, Eq, EnumString, VariantNames)]
#[strum(serialize_all = "lowercase")]
pub enum LogFormat {
    Text,
    Json,
}

enum Message {
    Line(Vec<u8>),
    /// Dropped once all that came before it is written.
    Flush(#[expect(dead_code, reason = "only its drop matters")] mpsc::Sender<()>),
}

static QUEUE: OnceLock<SyncSender<Message>> = OnceLock::new();
static DROPPED: AtomicU64 = AtomicU64::new(0);
static PANICS: AtomicU64 = AtomicU64::new(0);

struct Enqueue(SyncSender<Message>);

impl Write for Enqueue {
    fn write(&mut self, line: &[u8]) -> io::Result<usize> {
        if self.0.try_send(Message::Line(line.to_vec())).is_err() {
            DROPPED.fetch_add(1, Ordering::Relaxed);
        }
        Ok(line.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

pub fn start(level: LevelFilter, format: LogFormat) -> io::Result<()> {
    let (queue, messages) = mpsc::sync_channel(BACKLOG);
    super::spawn("log", move || write_to_stderr(&messages))?;
    QUEUE.get_or_init(|| queue.clone());

    let mut logger = env_logger::Builder::new();
    logger
        .target(env_logger::Target::Pipe(Box::new(Enqueue(queue))))
        .filter_level(level.min(LevelFilter::Warn))
        .filter_module("slurm_exporter", level)
        .format_target(false);
    if format == LogFormat::Json {
        logger.format(json_line);
    } else if env::var_os("JOURNAL_STREAM").is_some() {
        // The journal has its own timestamps.
        logger.format_timestamp(None);
    }
    logger.init();
    panic::set_hook(Box::new(|panic| {
        PANICS.fetch_add(1, Ordering::Relaxed);
        log::error!("thread {} {panic}", thread::current().name().unwrap_or("?"));
    }));
    Ok(())
}

/// How many panics have been logged.
pub fn panics() -> u64 {
    PANICS.load(Ordering::Relaxed)
}

/// The keys are those of Prometheus and its own exporters.
fn json_line(out: &mut Formatter, record: &Record<'_>) -> io::Result<()> {
    let line = serde_json::json!({
        "time": out.timestamp_millis().to_string(),
        "level": record.level().as_str(),
        "msg": record.args().to_string(),
    });
    writeln!(out, "{line}")
}

fn write_to_stderr(messages: &Receiver<Message>) {
    for message in messages {
        if let Message::Line(line) = message {
            // There is nowhere to report that stderr is closed.
            let _ = io::stderr().write_all(&line);
        }
        match DROPPED.swap(0, Ordering::Relaxed) {
            0 => {}
            lines => log::warn!("{lines} log lines were lost, because stderr was not being read"),
        }
    }
}

/// Waits a little for the lines so far to be written.
pub fn flush() {
    let (marker, reached) = mpsc::channel();
    if QUEUE
        .get()
        .is_some_and(|queue| queue.try_send(Message::Flush(marker)).is_ok())
    {
        let _ = reached.recv_timeout(FLUSH_PATIENCE);
    }
}
