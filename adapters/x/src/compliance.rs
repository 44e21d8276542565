//! Batch compliance jobs: X says which of a list of posts are gone, and lists no price for it.

use std::time::Duration;

use baton_protocol::Secret;
use reqwest::RequestBuilder;
use reqwest::header::CONTENT_TYPE;
use serde::Deserialize;
use serde_json::json;
use url::Url;

use crate::api::Api;
use crate::http::{self, Failure};
use crate::wire::Page;

const LONGEST_PAUSE: Duration = Duration::from_secs(15);
/// With the longest pause, a job gets a quarter of an hour.
const MAX_LOOKS: usize = 60;
const MAX_RESULT_BYTES: u64 = 64 << 20;

#[derive(Deserialize)]
struct Job {
    id: String,
    status: String,
    upload_url: Url,
    download_url: Url,
}

#[derive(Deserialize)]
struct Verdict {
    id: String,
    action: String,
}

/// Those of `ids` whose copies must be erased. `token` is the app's, not the account's.
pub(crate) async fn removed(api: &Api, token: &Secret, ids: &[&str]) -> Result<Vec<String>, Failure> {
    let create = api.client.post(api.url(&["compliance", "jobs"])).json(&json!({ "type": "tweets" }));
    let job = ask(api, token, create).await?;
    let upload = storage(api, token, reqwest::Method::PUT, job.upload_url)?;
    exchange(api, token, upload.header(CONTENT_TYPE, "text/plain").body(ids.join("\n"))).await?;
    for _ in 0..MAX_LOOKS {
        tokio::time::sleep(api.settings.poll.min(LONGEST_PAUSE)).await;
        let job = ask(api, token, api.client.get(api.url(&["compliance", "jobs", &job.id]))).await?;
        match job.status.as_str() {
            "complete" => return results(api, token, job.download_url).await,
            "failed" | "expired" => break,
            _ => {}
        }
    }
    Err(Failure::Unknown("its compliance job did not complete".into()))
}

async fn ask(api: &Api, token: &Secret, request: RequestBuilder) -> Result<Job, Failure> {
    let page: Page = http::json(exchange(api, token, request.bearer_auth(token.expose())).await?).await?;
    page.items(&*api.host).pop().ok_or_else(|| Failure::Unknown("it names no compliance job".into()))
}

async fn results(api: &Api, token: &Secret, url: Url) -> Result<Vec<String>, Failure> {
    let unreadable = || Failure::Unknown("its compliance results cannot be read".into());
    let response = exchange(api, token, storage(api, token, reqwest::Method::GET, url)?).await?;
    let lines = baton_http::read_body(response, MAX_RESULT_BYTES).await?.ok_or_else(unreadable)?;
    let verdicts: Result<Vec<Verdict>, _> =
        serde_json::Deserializer::from_slice(&lines).into_iter().collect();
    Ok(verdicts
        .map_err(|_| unreadable())?
        .into_iter()
        .filter(|it| it.action == "delete")
        .map(|it| it.id)
        .collect())
}

/// Lists are kept either by the API itself or in cloud storage, whose addresses are signed already.
fn storage(api: &Api, token: &Secret, method: reqwest::Method, url: Url) -> Result<RequestBuilder, Failure> {
    if url.origin() == api.settings.url.origin() {
        Ok(api.client.request(method, url).bearer_auth(token.expose()))
    } else if url.scheme() == "https" {
        Ok(api.client.request(method, url))
    } else {
        Err(Failure::Unknown("its compliance job has an address that is not https".into()))
    }
}

async fn exchange(api: &Api, token: &Secret, request: RequestBuilder) -> Result<reqwest::Response, Failure> {
    http::exchange(request, api.host.now(), |text| token.scrub(text)).await
}
