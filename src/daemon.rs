//! Start-up: puts the parts together, and gives the main thread to libslurm.

use std::io::{self, Write};
use std::sync::Arc;
use std::{env, panic};

use crate::analysis::answers::plan::market::mistake;
use crate::cli;
use crate::process::upgrade::{self, Successor};
use crate::process::{self, exit_now, heap, supervisor};
use crate::publish::Publisher;
use crate::refresh::{Refresher, helper};
use crate::server::Server;
use crate::settings::Settings;
use crate::slurm::{self, Client};
use crate::web::{Policy, Site};

const TRIAL_SECONDS: u32 = 20;

/// Runs the exporter with this process's arguments.
pub fn run() -> ! {
    if env::args_os().skip(1).eq([helper::ARGUMENT]) {
        // The exporter reads this log, to learn why libslurm ended its helper.
        env_logger::Builder::new().format_timestamp(None).init();
        exit_now(helper::serve().is_err().into());
    }
    if env::args_os().skip(1).eq([upgrade::TRIAL_ARGUMENT]) {
        env_logger::Builder::new().format_timestamp(None).init();
        let outcome = reach_a_controller().inspect_err(|cause| eprintln!("{cause}"));
        exit_now(outcome.is_err().into());
    }
    let settings = cli::settings();
    if let Err(error) = process::log::start(settings.log_level, settings.log_format) {
        eprintln!("{}", cannot_start(error));
        exit_now(1);
    }
    heap::tune();
    let work = || {
        if settings.once {
            print_once(settings)
        } else {
            serve(settings)
        }
    };
    let outcome = panic::catch_unwind(panic::AssertUnwindSafe(work))
        .unwrap_or_else(|_| Err("exiting after a panic, which is a bug".to_owned()));
    if let Err(cause) = &outcome {
        log::error!("{cause}");
    }
    exit_now(outcome.is_err().into())
}

fn reach_a_controller() -> Result<(), String> {
    // A call to a frozen munged never returns.
    nix::unistd::alarm::set(TRIAL_SECONDS);
    let client = Client::new()?;
    let mut outcome = Ok(());
    for controller in 0..client.hosts().len() {
        client.address(controller);
        outcome = client.ping_briefly();
        if outcome.is_ok() {
            break;
        }
    }
    outcome.map_err(|error| format!("no controller answers: {error}"))
}

fn cannot_start(error: io::Error) -> String {
    format!("cannot start a thread: {error}")
}

fn serve(settings: Settings) -> Result<(), String> {
    let successor = Successor::of_this_process(settings.systemd_socket)
        .map_err(|error| format!("cannot find our own binary: {error}"))?;
    let web_config = settings.web_config.as_deref();
    let server = match settings.systemd_socket {
        true => Server::from_systemd(web_config),
        false => Server::bind(&settings.listen_address, web_config),
    };
    let server = server.map_err(|error| error.to_string())?;
    supervisor::stop_on_signal().map_err(cannot_start)?;
    let client = Client::new()?;
    successor
        .await_upgrade(client.files(), settings.timing)
        .map_err(cannot_start)?;
    let mut refresher = Refresher::new(client, &settings).map_err(cannot_start)?;
    let publisher = Arc::new(Publisher::new(refresher.first_page(), settings.timing));
    let url = server.url();
    let policy = Policy {
        expose_private_data: settings.expose_private_data,
        user_header: settings.user_header.clone(),
    };
    let site = Site::new(Arc::clone(&publisher), policy).map_err(cannot_start)?;
    server.spawn(Arc::new(site)).map_err(cannot_start)?;
    let watched = Arc::clone(&publisher);
    supervisor::watch(move || watched.refresh_began(), settings.timing).map_err(cannot_start)?;
    log::info!(
        "slurm-exporter {} for Slurm {} is listening on {url}",
        env!("CARGO_PKG_VERSION"),
        slurm::VERSION
    );

    loop {
        publisher.begin_refresh();
        if let Some(next) = refresher.check_between_refreshes() {
            publisher.postpone(next);
            continue;
        }
        let (page, next) = refresher.refresh();
        publisher.publish(page, next);
        heap::release();
    }
}

fn print_once(settings: Settings) -> Result<(), String> {
    let client = Client::new()?;
    let mut refresher = Refresher::new(client, &settings).map_err(cannot_start)?;
    let deadline = supervisor::exit_unless_dropped(settings.timing).map_err(cannot_start)?;
    let (page, _) = refresher.refresh();
    drop(deadline);

    let mut out = io::stdout().lock();
    let written = page
        .text()
        .iter()
        .try_for_each(|part| out.write_all(part))
        .and_then(|()| out.flush());
    match written {
        Err(error) if error.kind() != io::ErrorKind::BrokenPipe => {
            Err(format!("cannot write the page: {error}"))
        }
        _ if page.status.complete => mistake(&page.view()).map_or(Ok(()), Err),
        _ => Err("Slurm could not be read".to_owned()),
    }
}
