//! Runs an exporter against the demo cluster until Ctrl-C. `scripts/demo` builds and starts it.

use std::env;
use std::io::{BufRead, BufReader};
use std::process::{ExitCode, Stdio};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread;
use std::time::Duration;

use signal_hook::consts::{SIGINT, SIGTERM};
use slurm_lab::demo::{Demo, Options};
use slurm_lab::{Exporter, Release};

fn main() -> ExitCode {
    let mut args = env::args_os().skip(1);
    let Some(binary) = args.next() else {
        eprintln!("usage: demo EXPORTER [exporter flags]");
        return ExitCode::from(2);
    };
    eprintln!(
        "==> Starting a private Slurm {} cluster",
        Release::installed()
    );
    let demo = Demo::start(Options {
        accounting: true,
        slurmd: true,
    });

    let mut builder = Exporter::builder(binary, &demo)
        .default_flag("web.listen-address", "127.0.0.1:9341")
        .default_flag("refresh-interval", "2s")
        .default_flag("collector.efficiency.interval", "10s")
        .default_flag("collector.priority.interval", "10s")
        .env("SLURM_EXPORTER_COLLECTOR_PRIORITY", "true")
        .env("SLURM_EXPORTER_COLLECTOR_EFFICIENCY", "true")
        .args(args.collect::<Vec<_>>());
    // This slurmdbd does not tell that nothing is private.
    if Release::installed() >= Release(26, 5) {
        builder = builder.default_flag("web.expose-private-data", "true");
    }
    for (name, value) in env::vars_os() {
        if name.as_encoded_bytes().starts_with(b"SLURM_EXPORTER_") {
            builder = builder.env(name, value);
        }
    }
    let interrupted = Arc::new(AtomicBool::new(false));
    for signal in [SIGINT, SIGTERM] {
        signal_hook::flag::register(signal, Arc::clone(&interrupted))
            .expect("cannot catch signals");
    }
    let mut command = builder.command();
    command.current_dir(".").stderr(Stdio::piped());
    let mut exporter = command.spawn().expect("cannot start the exporter");

    let log = BufReader::new(exporter.stderr.take().expect("stderr is piped"));
    let slurm_conf = demo.slurm_conf();
    let relay = thread::spawn(move || {
        for line in log.lines().map_while(Result::ok) {
            eprintln!("{line}");
            if let Some(url) = Exporter::announced_url(&line) {
                println!("\n    Metrics:      {url}/metrics\n    Status page:  {url}/");
                println!(
                    "    Slurm's view: SLURM_CONF={} squeue",
                    slurm_conf.display()
                );
                println!("\nCtrl-C stops the demo and removes the cluster.");
            }
        }
    });
    while !interrupted.load(Ordering::Relaxed) && matches!(exporter.try_wait(), Ok(None)) {
        thread::sleep(Duration::from_millis(100));
    }
    let _ = exporter.kill();
    let status = exporter.wait().expect("cannot wait for the exporter");
    let _ = relay.join();
    eprintln!("==> Removing the cluster");
    if interrupted.load(Ordering::Relaxed) {
        ExitCode::SUCCESS
    } else {
        ExitCode::from(status.code().map_or(1, |code| code as u8))
    }
}
