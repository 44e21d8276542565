//! Gets the bytes of one address, through the guard and within the caps.

use std::time::Duration;

use baton_http::{Guard, cause};
use baton_ports::files::Cut;
use baton_ports::outflow::site;
use reqwest::header::CONTENT_ENCODING;
use reqwest::header::{ACCEPT, CONTENT_TYPE, LOCATION};
use reqwest::{Client, Response};
use tokio::sync::OnceCell;
use tokio::time::{Instant, timeout_at};
use url::Url;

use crate::http;
use crate::pause::retry_after;

const MAX_REDIRECTS: usize = 8;
const MAX_BYTES: usize = 4 << 20;
/// A PDF or an office file has its index at its end, so half of one is of no use.
const MAX_DOCUMENT_BYTES: usize = 20 << 20;

pub(crate) struct Fetcher {
    guard: Guard,
    time: Duration,
    client: OnceCell<Client>,
}

pub(crate) struct Fetched {
    /// After redirects.
    pub url: Url,
    pub content_type: String,
    pub body: Vec<u8>,
    pub cut: Option<Cut>,
}

pub(crate) struct Unfetched {
    pub why: String,
    /// How long the server asks to be left alone.
    pub wait: Option<Duration>,
}

impl From<String> for Unfetched {
    fn from(why: String) -> Self {
        Self { why, wait: None }
    }
}

impl Fetcher {
    pub(crate) fn new(guard: Guard, time: Duration) -> Self {
        Self { guard, time, client: OnceCell::new() }
    }

    pub(crate) async fn fetch(&self, url: &Url, stays_on_site: bool) -> Result<Fetched, Unfetched> {
        let client = self.client.get_or_try_init(|| http::guarded_client(&self.guard)).await?;
        let deadline = Instant::now() + self.time;
        let arrival = timeout_at(deadline, self.follow(client, url.clone(), stays_on_site)).await;
        let mut response = arrival.map_err(|_| format!("no answer within {:?}", self.time))??;

        let content_type = response.headers().get(CONTENT_TYPE).and_then(|value| value.to_str().ok());
        let content_type = content_type.unwrap_or_default().to_ascii_lowercase();
        let mut body = Vec::new();
        let max = |body: &[u8]| if baton_files::is_document(body) { MAX_DOCUMENT_BYTES } else { MAX_BYTES };
        let cut = http::read_body(&mut response, &mut body, max, deadline).await;
        if let Some(coding) = response.headers().get(CONTENT_ENCODING).filter(|coding| *coding != "identity")
        {
            return Err(format!("it is packed as {coding:?}, which cannot be unpacked").into());
        }
        Ok(Fetched { url: response.url().clone(), content_type, body, cut })
    }

    async fn follow(
        &self,
        client: &Client,
        mut url: Url,
        stays_on_site: bool,
    ) -> Result<Response, Unfetched> {
        let bare = |url: &Url| site(url).trim_start_matches("www.").to_owned();
        let first = bare(&url);
        for hop in 0..=MAX_REDIRECTS {
            let redirected = if hop == 0 { "" } else { "after a redirect, " };
            self.guard.admit(&url).await.map_err(|refusal| format!("{redirected}{refusal}"))?;
            let request =
                client.get(url.clone()).header(ACCEPT, "text/html,text/plain,application/pdf,*/*;q=0.5");
            let response = request.send().await.map_err(|error| format!("{redirected}{}", cause(error)))?;
            let status = response.status();
            if status.is_success() {
                return Ok(response);
            }
            let Some(location) = response.headers().get(LOCATION).filter(|_| status.is_redirection()) else {
                return Err(Unfetched { why: format!("HTTP {status}"), wait: retry_after(&response) });
            };
            let next = url.join(&String::from_utf8_lossy(location.as_bytes()));
            url = next.map_err(|error| format!("it redirects to a broken address ({error})"))?;
            if stays_on_site && bare(&url) != first {
                return Err(
                    format!("it redirects to another site, {}, which is not allowed", site(&url)).into()
                );
            }
        }
        Err(format!("more than {MAX_REDIRECTS} redirects").into())
    }
}
