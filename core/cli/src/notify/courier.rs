//! One attempt to deliver an event.

use std::collections::BTreeMap;
use std::net::SocketAddr;
use std::time::Duration;

use anyhow::Result;
use baton_config::Webhook;
use baton_service::Clock;
use baton_service::api::Accepted;
use reqwest::StatusCode;
use reqwest::header::CONTENT_TYPE;
use serde_json::Value;
use url::Url;

use super::Event;
use super::sign::sign;
use crate::data::reachable;
use crate::output::line;

/// A script is held up for no longer than this by a fleet that does not answer.
const PATIENCE: Duration = Duration::from_secs(15);
const MAX_ANSWER: u64 = 16 * 1024;

pub(super) struct Courier {
    http: reqwest::Client,
    /// `--url`.
    url: Option<Url>,
    /// `None` while the fleet is not running.
    base: Option<String>,
    keys: Keys,
}

pub(super) enum Keys {
    Fleet(BTreeMap<String, Webhook>),
    /// From a variable: for the webhook of this name, or else for any.
    Given {
        name: Option<String>,
        webhook: Webhook,
    },
}

pub(super) enum Undelivered {
    /// The same attempt may work later.
    Later(String),
    Refused(String),
}

impl Courier {
    pub fn to_url(url: Url, keys: Keys) -> Result<Self> {
        let base = Some(url.as_str().trim_end_matches('/').to_owned());
        let http = baton_http::client_for(&url, |builder| builder.timeout(PATIENCE))?;
        Ok(Self { http, url: Some(url), base, keys })
    }

    pub fn to_own_fleet(address: Option<SocketAddr>, keys: Keys) -> Result<Self> {
        let base = address.map(|address| format!("http://{}", reachable(address)));
        let http = baton_http::client(|builder| builder.no_proxy().tls_certs_only([]).timeout(PATIENCE))?;
        Ok(Self { http, url: None, base, keys })
    }

    /// An event that was meant for another fleet, or needs another secret, is not ours to send.
    pub fn carries(&self, event: &Event) -> bool {
        let for_another =
            matches!(&self.keys, Keys::Given { name: Some(name), .. } if *name != event.webhook);
        event.url == self.url && !for_another
    }

    pub async fn deliver(&self, event: &Event) -> Result<(), Undelivered> {
        let webhook = match &self.keys {
            Keys::Fleet(webhooks) => webhooks.get(&event.webhook),
            Keys::Given { webhook, .. } => Some(webhook),
        };
        let unknown =
            || Undelivered::Refused(format!("no secret is known for the webhook {}", event.webhook));
        let signed = sign(webhook.ok_or_else(unknown)?, event, Clock::system().now());
        let (headers, body) = signed.map_err(|error| Undelivered::Refused(error.to_string()))?;
        let base =
            self.base.as_ref().ok_or_else(|| Undelivered::Later("the fleet is not running".to_owned()))?;

        let request = self.http.post(format!("{base}/hooks/{}", event.webhook));
        let request = request.header(CONTENT_TYPE, "application/json").headers(headers).body(body);
        let response = request.send().await.map_err(out_of_reach)?;
        let status = response.status();
        let answer = baton_http::read_body(response, MAX_ANSWER).await.map_err(out_of_reach)?;
        judge(status, &answer.unwrap_or_default())
    }
}

fn out_of_reach(error: reqwest::Error) -> Undelivered {
    Undelivered::Later(format!("the fleet is out of reach ({})", baton_http::cause(error)))
}

fn judge(status: StatusCode, answer: &[u8]) -> Result<(), Undelivered> {
    if status.is_success() {
        // A proxy's sign-in page is a 200 too.
        let accepted = serde_json::from_slice::<Accepted>(answer).map(drop);
        return accepted.map_err(|_| Undelivered::Refused(format!("the answer, {status}, is not Baton's")));
    }
    let refusal: Value = serde_json::from_slice(answer).unwrap_or_default();
    let cause = refusal["error"]["message"].as_str().map(|message| format!(": {}", line(message, 300)));
    let why = format!("the fleet answered {status}{}", cause.unwrap_or_default());
    let passes = matches!(status, StatusCode::REQUEST_TIMEOUT | StatusCode::TOO_MANY_REQUESTS);
    Err(if passes || status.is_server_error() { Undelivered::Later(why) } else { Undelivered::Refused(why) })
}
