//! `baton serve`.

use baton_store::{CONNECTIONS, LEAST_CONNECTIONS};
use clap::builder::RangedU64ValueParser;
use std::process::ExitCode;
use std::time::Duration;

use anyhow::{Context as _, Result, anyhow};
use baton_config::{Environment, parse_duration};
use baton_service::api::SignInLink;
use baton_store::{Options, Store};
use clap::Args;

use crate::flags::Flags;
use crate::service::{Files, Service};
use crate::signals::{Signal, Signals};
use crate::{logging, terminal};

const DEFAULT_LISTEN: &str = "127.0.0.1:7700";

#[derive(Args)]
pub struct Serve {
    #[command(flatten)]
    flags: Flags,
    /// After SIGTERM, how long the calls under way get to finish. 0 cancels them at once
    // The default is within the 10 seconds that `docker stop` allows.
    #[arg(long, env = "BATON_DRAIN", value_name = "DURATION", default_value = "8s", value_parser = parse_duration)]
    drain: Duration,
    /// With --database, how long this replica may be silent before others take over its work; 3s to 5m
    #[arg(long, env = "BATON_LEASE", value_name = "DURATION", default_value = "10s", value_parser = parse_lease)]
    lease: Duration,
    /// With --database, the most connections that this replica makes to it; 8 to 200
    #[arg(long, env = "BATON_CONNECTIONS", value_name = "COUNT", default_value_t = CONNECTIONS,
          value_parser = RangedU64ValueParser::<usize>::new().range(LEAST_CONNECTIONS as u64..=200))]
    connections: usize,
}

fn parse_lease(text: &str) -> Result<Duration, String> {
    let lease = parse_duration(text).map_err(|error| error.to_string())?;
    if !(Duration::from_secs(3)..=Duration::from_secs(300)).contains(&lease) {
        return Err("a lease lasts from 3s to 5m".to_owned());
    }
    Ok(lease)
}

impl Serve {
    pub async fn run(self) -> Result<ExitCode> {
        let Self { flags, drain, lease, connections } = self;
        let mut signals = Signals::listen()?;
        let listen = flags.listen.as_deref().unwrap_or(DEFAULT_LISTEN);
        let starting = async {
            let files = Files::load(&flags, Environment::current()).await?;
            let store =
                Store::open_to_serve(&Options { lease, connections, ..flags.store_options() }).await?;
            Service::start(&flags, listen, files, store).await
        };
        let service = tokio::select! {
            service = starting => service?,
            _ = signals.next() => return Ok(ExitCode::SUCCESS),
        };
        // A log that is kept is no place for a credential.
        if !logging::is_collected() {
            greet(&service).await;
        }

        let ending = tokio::select! {
            signal = signals.next() => Ok(signal),
            outdated = service.engine.outdated() => Err(outdated),
        };
        tracing::info!("shutting down");
        let stopping = async {
            // Whoever presses Ctrl-C does not want to wait.
            if matches!(ending, Ok(Signal::Terminate)) {
                service.engine.drain(drain).await;
            }
            service.stop().await;
        };
        tokio::select! {
            () = stopping => {}
            _ = signals.next() => return Err(anyhow!("stopped at once by a second signal; nothing stored is lost")),
        }
        ending.map(|_| ExitCode::SUCCESS).context("this replica has handed its work over")
    }
}

async fn greet(service: &Service) {
    terminal::out(&format!("Listening on http://{}\n", service.address)).ok();
    match service.engine.sign_in_link(None).await {
        Ok(SignInLink { link, .. }) => drop(terminal::out(&format!("Console: {link}\n"))),
        Err(error) => tracing::warn!(%error, "there is no sign-in link; `baton console` makes one"),
    }
}
