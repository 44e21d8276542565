//! The HTTP API of a running fleet.

use std::collections::VecDeque;
use std::net::SocketAddr;
use std::time::Duration;

use anyhow::{Context as _, Result, bail};
use baton_protocol::Secret;
use reqwest::header::ACCEPT;
use reqwest::{Method, RequestBuilder, Response, StatusCode};
use serde::Deserialize as _;
use serde::de::DeserializeOwned;
use serde_json::Value;

use crate::data::reachable;
use crate::flags::{Flags, variable};

const PROBE: Duration = Duration::from_secs(10);
/// Longer than the slowest route, which tests the connections. A stream is kept alive more often.
const SILENCE: Duration = Duration::from_secs(180);
/// To connect to a fleet elsewhere.
const FAR: Duration = Duration::from_secs(15);

#[derive(Clone)]
pub struct Client {
    http: reqwest::Client,
    /// With no trailing slash.
    url: String,
    token: Secret,
}

/// The fleet has stopped or cannot reach its store, so the same request may work later.
#[derive(Debug, thiserror::Error)]
#[error("the fleet is not answering ({0})")]
pub struct Unavailable(pub String);

impl Client {
    pub fn new(address: SocketAddr, token: Secret) -> Result<Self> {
        Ok(Self { http: http()?, url: format!("http://{}", reachable(address)), token })
    }

    /// The fleet that runs on the data folder, or else the one at `--listen`.
    pub async fn find(flags: &Flags) -> Result<Option<Self>> {
        // A fleet that is named by its URL is elsewhere, so nothing here may stand in for it.
        if let Some(url) = flags.listen.as_ref().filter(|listen| listen.contains("://")) {
            let token = variable("BATON_TOKEN")
                .context("--listen is a URL, so set BATON_TOKEN to a token of that fleet")?;
            let (url, token) = (url.trim_end_matches('/').to_owned(), token.trim().into());
            let http = baton_http::client(|builder| builder.connect_timeout(FAR).read_timeout(SILENCE))?;
            return Ok(Some(Self { http, url, token }));
        }
        let Some(address) = Self::locate(flags).await? else { return Ok(None) };
        let token = flags.data_folder().token()?;
        let token = token.with_context(|| format!("a fleet runs at {address}. {TOKEN_HINT}"))?;
        Self::new(address, token).map(Some)
    }

    /// Where that fleet is, which takes no token to find out.
    pub async fn locate(flags: &Flags) -> Result<Option<SocketAddr>> {
        let mut candidates = Vec::from_iter(flags.data_folder().address());
        if let Some(listen) = &flags.listen {
            let named = tokio::net::lookup_host(listen).await.into_iter().flatten();
            candidates.extend(named.filter(|address| address.port() != 0).map(reachable));
        }
        for address in candidates {
            if is_baton(address).await? {
                return Ok(Some(address));
            }
        }
        Ok(None)
    }

    pub fn address(&self) -> &str {
        self.url.trim_start_matches("http://")
    }

    pub async fn get<T: DeserializeOwned>(&self, path: &str, query: &[(&str, &str)]) -> Result<T> {
        parse(&body(self.send(self.request(Method::GET, path).query(query)).await?).await?)
    }

    pub async fn text(&self, path: &str) -> Result<String> {
        Ok(String::from_utf8_lossy(&body(self.send(self.request(Method::GET, path)).await?).await?)
            .into_owned())
    }

    pub async fn post<T: DeserializeOwned>(&self, path: &str, json: &Value) -> Result<T> {
        self.submit(Method::POST, path, json).await
    }

    pub async fn submit<T: DeserializeOwned>(&self, method: Method, path: &str, json: &Value) -> Result<T> {
        parse(&body(self.send(self.request(method, path).json(json)).await?).await?)
    }

    /// The list under `key` in the answer. A pair with no value is left out of the query.
    pub async fn list<T: DeserializeOwned>(
        &self,
        method: Method,
        path: &str,
        query: &[(&str, Option<String>)],
        key: &str,
    ) -> Result<Vec<T>> {
        let query: Vec<_> = query.iter().filter_map(|(name, value)| Some((*name, value.as_ref()?))).collect();
        let answer: Value = parse(&body(self.send(self.request(method, path).query(&query)).await?).await?)?;
        Vec::deserialize(&answer[key]).context(OTHER_VERSION)
    }

    /// A POST, if there is a body.
    pub async fn stream(&self, path: &str, json: Option<&Value>) -> Result<Events> {
        let request = match json {
            Some(json) => self.request(Method::POST, path).json(json),
            None => self.request(Method::GET, path),
        };
        let response = self.send(request.header(ACCEPT, "text/event-stream")).await?;
        Ok(Events { response, partial: Vec::new(), lines: VecDeque::new() })
    }

    fn request(&self, method: Method, path: &str) -> RequestBuilder {
        self.http.request(method, format!("{}{path}", self.url)).bearer_auth(self.token.expose())
    }

    async fn send(&self, request: RequestBuilder) -> Result<Response> {
        let response = request.send().await.map_err(unavailable)?;
        let status = response.status();
        if status.is_success() {
            return Ok(response);
        }
        let refusal: Value = response.json().await.unwrap_or_default();
        let message = refusal["error"]["message"].as_str().map_or_else(|| status.to_string(), str::to_owned);
        match status {
            StatusCode::UNAUTHORIZED => {
                bail!("the fleet at {} refused the token. {TOKEN_HINT}", self.address())
            }
            StatusCode::SERVICE_UNAVAILABLE => Err(Unavailable(message).into()),
            _ => bail!(message),
        }
    }
}

const OTHER_VERSION: &str = "cannot read the running fleet's answer; is it another version?";
const TOKEN_HINT: &str = "Set BATON_TOKEN to its token, or name its data folder with --data";

/// Server-sent events as our server writes them: each is one line of JSON.
pub struct Events {
    response: Response,
    partial: Vec<u8>,
    lines: VecDeque<Vec<u8>>,
}

impl Events {
    /// Safe to cancel. A stream's last event says so, so a bare end is an error.
    pub async fn next<T: DeserializeOwned>(&mut self) -> Result<T> {
        loop {
            while let Some(line) = self.lines.pop_front() {
                // An event that does not parse comes from a newer version.
                if let Some(Ok(event)) = line.strip_prefix(b"data:").map(serde_json::from_slice) {
                    return Ok(event);
                }
            }
            let chunk = self.response.chunk().await.map_err(unavailable)?;
            for byte in chunk.ok_or_else(|| Unavailable("it closed the stream".to_owned()))? {
                match byte {
                    b'\n' => self.lines.push_back(std::mem::take(&mut self.partial)),
                    _ => self.partial.push(byte),
                }
            }
        }
    }
}

/// For a fleet nearby. With no TLS, no roots need loading.
fn http() -> Result<reqwest::Client> {
    Ok(baton_http::client(|builder| {
        builder.no_proxy().tls_certs_only([]).connect_timeout(PROBE).read_timeout(SILENCE)
    })?)
}

async fn is_baton(address: SocketAddr) -> Result<bool> {
    let probe = http()?.get(format!("http://{address}/healthz")).timeout(PROBE).send().await;
    let Ok(response) = probe else { return Ok(false) };
    Ok(response.json::<Value>().await.is_ok_and(|health| health["name"] == "baton"))
}

async fn body(response: Response) -> Result<Vec<u8>> {
    Ok(response.bytes().await.map_err(unavailable)?.into())
}

fn parse<T: DeserializeOwned>(body: &[u8]) -> Result<T> {
    serde_json::from_slice(if body.is_empty() { b"null" } else { body }).context(OTHER_VERSION)
}

fn unavailable(error: reqwest::Error) -> Unavailable {
    Unavailable(baton_http::cause(error))
}
