//! `baton serve`.

use std::process::ExitCode;
use std::time::Duration;

use anyhow::{Context as _, Result, anyhow};
use baton_config::{Environment, parse_duration};
use baton_service::api::SignInLink;
use baton_store::Store;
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
}

impl Serve {
    pub async fn run(self) -> Result<ExitCode> {
        let Self { flags, drain } = self;
        let mut signals = Signals::listen()?;
        let listen = flags.listen.as_deref().unwrap_or(DEFAULT_LISTEN);
        let starting = async {
            let files = Files::load(&flags, Environment::current()).await?;
            Service::start(&flags, listen, files, Store::open_to_serve(&flags.store_options()).await?).await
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
