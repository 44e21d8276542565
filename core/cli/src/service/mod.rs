//! A fleet at work in this process: the engine, its HTTP API, and the watch on its files and its spool.

mod files;

use std::net::SocketAddr;

use anyhow::{Context as _, Result, ensure};
use baton_protocol::Secret;
use baton_server::Keys;
use baton_service::Engine;
use baton_store::Store;
use rand::distr::{Alphanumeric, SampleString as _};
use tokio::net::TcpListener;
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;
use url::Url;

pub use self::files::Files;
use crate::data::{DataFolder, Published};
use crate::flags::{self, Flags};
use crate::{notify, wiring};

/// Failed sign-ins have no limit, which behind a proxy would let a stranger lock everyone out.
const SAFE_TOKEN_CHARS: usize = 16;

pub struct Service {
    pub address: SocketAddr,
    pub engine: Engine,
    /// This process takes it for the admin's.
    pub token: Secret,
    published: Published,
    stopping: CancellationToken,
    tasks: TaskTracker,
}

impl Service {
    pub async fn start(flags: &Flags, listen: &str, files: Files, store: Store) -> Result<Self> {
        let data = flags.data_folder();
        let metrics = flags::variable("BATON_METRICS_TOKEN").map(|token| token.trim().into());
        let listener = TcpListener::bind(listen).await;
        let listener =
            listener.with_context(|| format!("cannot listen on {listen:?}; --listen takes HOST:PORT"))?;
        let address = listener.local_addr()?;
        let published = data.publish(address)?;

        let fleet = files.loaded.fleet.clone();
        tracing::info!(bots = fleet.bots.len(), rooms = fleet.rooms.len(), %address, "starting the fleet");
        let engine = wiring::engine(flags, store, fleet);
        engine.set_public_url(&public_url(flags, address)?);
        let token = admin_token(&data, &engine).await?;
        let keys = Keys { admin: token.clone(), metrics };
        files.give_to(&engine).await?;
        engine.start().await?;

        let (stopping, tasks) = (CancellationToken::new(), TaskTracker::new());
        tasks.spawn(stopping.clone().run_until_cancelled_owned(files.watch(engine.clone())));
        let spooled = notify::take_spooled(data, address, engine.clone());
        tasks.spawn(stopping.clone().run_until_cancelled_owned(spooled));
        tasks.spawn(baton_server::serve(listener, engine.clone(), keys, stopping.clone()));
        tasks.close();
        Ok(Self { address, engine, token, published, stopping, tasks })
    }

    /// The API goes first, so that no request finds the store closed.
    pub async fn stop(self) {
        drop(self.published);
        self.stopping.cancel();
        self.tasks.wait().await;
        self.engine.shutdown().await;
    }
}

/// `BATON_TOKEN`, or the one that the fleet's first start made. A later replica accepts that one
/// without knowing it, and is left with one that is written nowhere.
async fn admin_token(data: &DataFolder, engine: &Engine) -> Result<Secret> {
    if let Some(token) = data.token()? {
        let made = flags::variable("BATON_TOKEN").is_none();
        ensure!(
            token.expose().len() >= SAFE_TOKEN_CHARS,
            "the admin's token has fewer than {SAFE_TOKEN_CHARS} characters, so it could be guessed. Set \
             BATON_TOKEN to a longer one, as `openssl rand -hex 32` makes"
        );
        engine.agree_on_admin_token(made.then_some(&token)).await?;
        return Ok(token);
    }
    let token = Secret::new(Alphanumeric.sample_string(&mut rand::rng(), 43));
    if engine.agree_on_admin_token(Some(&token)).await? {
        return data.keep_token(&token);
    }
    tracing::info!("the API token is in the first replica's data folder; BATON_TOKEN replaces it");
    Ok(token)
}

fn public_url(flags: &Flags, address: SocketAddr) -> Result<String> {
    match flags.public_url.as_deref().filter(|given| !given.is_empty()) {
        Some(given) => {
            let url = Url::parse(given).ok().filter(|url| ["http", "https"].contains(&url.scheme()));
            Ok(url.context("--public-url takes an address such as https://baton.example.org")?.into())
        }
        None if address.ip().is_unspecified() => Ok(format!("http://localhost:{}", address.port())),
        None => Ok(format!("http://{address}")),
    }
}
