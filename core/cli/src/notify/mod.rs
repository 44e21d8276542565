//! `baton notify`: one event for a webhook, kept on the disk while the fleet is out of reach.

mod courier;
mod sign;
mod spool;

use std::collections::BTreeSet;
use std::io::{self, Read as _};
use std::net::SocketAddr;
use std::process::ExitCode;
use std::time::Duration;

use anyhow::{Context as _, Result, bail, ensure};
use baton_config::{Verify, Webhook};
use baton_protocol::Secret;
use baton_service::Engine;
use baton_service::api::MAX_WEBHOOK_BYTES;
use clap::builder::FalseyValueParser;
use clap::{Args, ValueEnum};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use url::Url;

use self::courier::{Courier, Keys, Undelivered};
use self::spool::{Flushed, Spool};
use crate::client::Client;
use crate::data::DataFolder;
use crate::flags::{Flags, STAND_IN, variable};
use crate::output::Output;
use crate::terminal::note;

const SECRET: &str = "BATON_WEBHOOK_SECRET";
/// Leaves room for what signing adds.
const MAX_BODY: usize = MAX_WEBHOOK_BYTES - 1024;
const LOOK_AGAIN: Duration = Duration::from_secs(2);

#[derive(Args)]
#[command(after_help = "On a machine without the fleet's files, give --url and set BATON_WEBHOOK_SECRET.")]
pub struct Notify {
    /// One of the fleet's `webhooks`
    #[arg(required_unless_present = "flush")]
    webhook: Option<String>,
    /// JSON or plain text, or `-` to read it from standard input [default: {}]
    body: Option<String>,
    /// Send what is spooled, and nothing new
    #[arg(long, env = "BATON_FLUSH", value_parser = FalseyValueParser::new())]
    flush: bool,
    /// The fleet's address, such as https://baton.example.org [default: the running fleet's]
    #[arg(long, env = "BATON_NOTIFY_URL")]
    url: Option<Url>,
    /// How to sign with BATON_WEBHOOK_SECRET
    #[arg(long, env = "BATON_VERIFY", default_value = "bearer")]
    verify: Scheme,
    #[command(flatten)]
    output: Output,
    #[command(flatten)]
    flags: Flags,
}

#[derive(Clone, Copy, ValueEnum)]
pub enum Scheme {
    Bearer,
    Github,
    Standard,
    Stripe,
    Linear,
    Sentry,
}

/// What is spooled. It holds no secret and no signature.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
struct Event {
    /// Kept across retries, so that the fleet stores it once.
    id: String,
    webhook: String,
    /// `None` for the fleet of this data folder.
    url: Option<Url>,
    /// JSON.
    body: String,
}

#[derive(Serialize)]
struct Report {
    /// Of the new event.
    id: Option<String>,
    sent: usize,
    spooled: usize,
}

impl Notify {
    pub async fn run(mut self) -> Result<ExitCode> {
        ensure!(!self.flush || self.body.is_none(), "--flush sends nothing new, so it takes no body");
        let has_login =
            |url: &Url| !url.username().is_empty() || url.password().is_some() || url.query().is_some();
        ensure!(
            self.url.as_ref().is_none_or(|url| matches!(url.scheme(), "http" | "https") && !has_login(url)),
            "--url must start with http:// or https://, and hold no login and no query"
        );
        // The store may be down, so it is asked only if the files need a bot of its.
        if self.url.is_none() && self.flags.fleet.load_without_keys().is_err() {
            self.flags = self.flags.seeing_store().await;
        }
        let keys = self.keys()?;
        let event =
            self.webhook.as_deref().filter(|_| !self.flush).map(|name| self.event(name)).transpose()?;
        let courier = match &self.url {
            Some(url) => Courier::to_url(url.clone(), keys)?,
            None => Courier::to_own_fleet(Client::locate(&self.flags).await?, keys)?,
        };

        let spool = Spool::new(&self.flags.data_folder());
        let mut flushed = spool.flush(&courier).await?;
        let stuck = event.as_ref().and_then(|event| flushed.refused.remove(&event.webhook));
        flushed.problems().for_each(|problem| note(&format!("warning: {problem}")));
        if let Some(problem) = stuck {
            bail!("the event was neither sent nor spooled, as an earlier one is stuck: {problem}");
        }
        if let Some(event) = &event {
            send_or_spool(event, &courier, &spool, &mut flushed).await?;
        }
        if flushed.left > 0 {
            let why =
                flushed.later.as_deref().unwrap_or("they were refused, or need another --url or secret");
            note(&format!("Events wait in {}: {why}.", spool.folder().display()));
        }
        let report = Report { id: event.map(|event| event.id), sent: flushed.sent, spooled: flushed.left };
        self.output.show(&report, |report| format!("{} sent, {} spooled.", report.sent, report.spooled))?;
        let failed = self.flush && flushed.problems().next().is_some();
        Ok(if failed { ExitCode::FAILURE } else { ExitCode::SUCCESS })
    }

    fn keys(&self) -> Result<Keys> {
        if let (Some(_), Some(secret)) = (&self.url, variable(SECRET)) {
            let webhook =
                Webhook { verify: self.verify.into(), secret: Secret::new(secret.trim().to_owned()) };
            return Ok(Keys::Given { name: self.webhook.clone(), webhook });
        }
        ensure!(
            self.flags.fleet.folder().is_some(),
            "there is no fleet in ./bots. Name its folder with --fleet, or give --url and set {SECRET}"
        );
        let mut webhooks = self.flags.fleet.load_without_keys()?.webhooks;
        let is_known = |webhook: &Webhook| !webhook.secret.expose().contains(STAND_IN);
        if let Some(name) = &self.webhook {
            let names = || webhooks.keys().map(String::as_str).collect::<Vec<_>>().join(", ");
            let webhook = webhooks.get(name);
            let webhook =
                webhook.with_context(|| format!("no webhook is named {name:?}. There are: [{}]", names()))?;
            ensure!(is_known(webhook), "the variable that holds the secret of the webhook {name} is not set");
        }
        webhooks.retain(|_, webhook| is_known(webhook));
        Ok(Keys::Fleet(webhooks))
    }

    fn event(&self, webhook: &str) -> Result<Event> {
        let plain = |c: char| c.is_alphanumeric() || matches!(c, '-' | '_');
        ensure!(!webhook.is_empty() && webhook.chars().all(plain), "{webhook:?} is not a webhook's name");
        let mut written = self.body.clone().unwrap_or_default();
        if written == "-" {
            let mut bytes = Vec::new();
            let read = io::stdin().take(MAX_WEBHOOK_BYTES as u64).read_to_end(&mut bytes);
            ensure!(read.context("cannot read standard input")? <= MAX_BODY, too_large());
            written = String::from_utf8_lossy(&bytes).into_owned();
        }
        let body = match written.trim_start_matches('\u{feff}').trim_end() {
            "" => "{}".to_owned(),
            json if serde_json::from_str::<Value>(json).is_ok() => json.to_owned(),
            text => json!({ "text": text }).to_string(),
        };
        ensure!(body.len() <= MAX_BODY, too_large());
        let id = format!("{:032x}", rand::random::<u128>());
        Ok(Event { id, webhook: webhook.to_owned(), url: self.url.clone(), body })
    }
}

fn too_large() -> String {
    format!("the body is over the limit of {MAX_BODY} bytes")
}

/// It never overtakes an event that waits.
async fn send_or_spool(event: &Event, courier: &Courier, spool: &Spool, flushed: &mut Flushed) -> Result<()> {
    if flushed.later.is_none() {
        match courier.deliver(event).await {
            Ok(()) => {
                flushed.sent += 1;
                return Ok(());
            }
            Err(Undelivered::Refused(why)) => bail!("the event was refused, and is not spooled: {why}"),
            Err(Undelivered::Later(why)) => flushed.later = Some(why),
        }
    }
    spool.push(event).await.context("the event was neither sent nor spooled")?;
    flushed.left += 1;
    Ok(())
}

/// For a running fleet: takes in what was spooled for it in its data folder.
pub async fn take_spooled(data: DataFolder, address: SocketAddr, engine: Engine) {
    let (spool, mut logged) = (Spool::new(&data), BTreeSet::new());
    loop {
        if spool.has_events() {
            let courier = Courier::to_own_fleet(Some(address), Keys::Fleet(engine.fleet().webhooks.clone()));
            let flushed = async { spool.flush(&courier?).await }.await;
            let problems: BTreeSet<String> = match flushed {
                Ok(flushed) => flushed.problems().cloned().collect(),
                Err(error) => [format!("{error:#}")].into(),
            };
            for problem in problems.difference(&logged) {
                tracing::warn!("a spooled event is stuck: {problem}");
            }
            logged = problems;
        }
        tokio::time::sleep(LOOK_AGAIN).await;
    }
}

impl From<Scheme> for Verify {
    fn from(scheme: Scheme) -> Self {
        match scheme {
            Scheme::Bearer => Self::Bearer,
            Scheme::Github => Self::Github,
            Scheme::Standard => Self::Standard,
            Scheme::Stripe => Self::Stripe,
            Scheme::Linear => Self::Linear,
            Scheme::Sentry => Self::Sentry,
        }
    }
}
