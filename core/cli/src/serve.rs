//! `baton serve`.

use std::process::ExitCode;

use anyhow::{Result, anyhow};
use baton_config::Environment;
use baton_engine::api::SignInLink;
use clap::Args;

use crate::flags::Flags;
use crate::service::{Files, Service};
use crate::signals::Signals;
use crate::terminal;

const DEFAULT_LISTEN: &str = "127.0.0.1:7700";

#[derive(Args)]
pub struct Serve {
    #[command(flatten)]
    flags: Flags,
}

impl Serve {
    pub async fn run(self) -> Result<ExitCode> {
        let Self { flags } = self;
        let mut signals = Signals::listen()?;
        let listen = flags.listen.as_deref().unwrap_or(DEFAULT_LISTEN);
        let starting = async {
            let files = Files::load(&flags.fleet, Environment::current())?;
            Service::start(&flags, listen, files, flags.open_store().await?).await
        };
        let service = tokio::select! {
            service = starting => service?,
            _ = signals.next() => return Ok(ExitCode::SUCCESS),
        };
        terminal::out(&format!("Listening on http://{}\n", service.address)).ok();
        match service.engine.sign_in_link(None).await {
            Ok(SignInLink { link, .. }) => drop(terminal::out(&format!("Console: {link}\n"))),
            Err(error) => tracing::warn!(%error, "there is no sign-in link; `baton console` makes one"),
        }

        signals.next().await;
        tracing::info!("shutting down");
        tokio::select! {
            () = service.stop() => Ok(ExitCode::SUCCESS),
            _ = signals.next() => Err(anyhow!("stopped at once by a second signal; nothing stored is lost")),
        }
    }
}
