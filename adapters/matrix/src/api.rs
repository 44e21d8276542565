//! Plain calls to the homeserver, for where the SDK will not do: before it may touch any key, in a
//! diagnosis, which must write nothing, and for downloads, which it cannot cap.

use std::time::Duration;

use baton_protocol::{AdapterError, Secret};
use reqwest::redirect::Policy;
use reqwest::{Method, RequestBuilder, Response};
use serde_json::Value;
use url::Url;

use crate::errors;

pub const TIMEOUT: Duration = Duration::from_secs(60);
const LARGEST_ANSWER: u64 = 4 << 20;

#[derive(Clone)]
pub struct Api {
    pub http: reqwest::Client,
    url: Url,
    token: Option<Secret>,
}

impl Api {
    pub fn new(url: &Url) -> Result<Self, AdapterError> {
        let http = baton_http::client(|builder| {
            builder.redirect(Policy::default()).connect_timeout(Duration::from_secs(15))
        });
        let http = http.map_err(|error| AdapterError::NeedsOperator(error.to_string()))?;
        Ok(Self { http, url: url.clone(), token: None })
    }

    pub fn with_token(&self, token: &str) -> Self {
        Self { token: Some(token.into()), ..self.clone() }
    }

    pub async fn get(&self, path: &[&str]) -> Result<Value, AdapterError> {
        json(self.request(Method::GET, path)).await
    }

    pub async fn post(&self, path: &[&str], body: &Value) -> Result<Value, AdapterError> {
        json(self.request(Method::POST, path).json(body)).await
    }

    pub async fn download(
        &self,
        path: &[&str],
        most: u64,
        within: Duration,
    ) -> Result<Vec<u8>, AdapterError> {
        body(succeed(self.request(Method::GET, path).timeout(within)).await?, most).await
    }

    /// `path` follows `/_matrix/client`.
    fn request(&self, method: Method, path: &[&str]) -> RequestBuilder {
        let mut url = self.url.clone();
        if let Ok(mut segments) = url.path_segments_mut() {
            segments.pop_if_empty().extend(["_matrix", "client"]).extend(path);
        }
        let request = self.http.request(method, url).timeout(TIMEOUT);
        match &self.token {
            Some(token) => request.bearer_auth(token.expose()),
            None => request,
        }
    }
}

async fn json(request: RequestBuilder) -> Result<Value, AdapterError> {
    serde_json::from_slice(&body(succeed(request).await?, LARGEST_ANSWER).await?)
        .map_err(|_| AdapterError::Transient("the answer is not JSON: is `url` a Matrix homeserver?".into()))
}

async fn succeed(request: RequestBuilder) -> Result<Response, AdapterError> {
    let response = request.send().await.map_err(|error| errors::from_network(&error))?;
    let status = response.status();
    if status.is_success() {
        return Ok(response);
    }
    let header = baton_http::retry_after(response.headers());
    let bytes = body(response, LARGEST_ANSWER).await.unwrap_or_default();
    let answer: Value = serde_json::from_slice(&bytes).unwrap_or_default();
    let wait = header.or(answer["retry_after_ms"].as_u64().map(Duration::from_millis));
    let text = |key: &str| answer[key].as_str().unwrap_or_default();
    Err(errors::from_status(status.as_u16(), text("errcode"), text("error"), wait))
}

async fn body(response: Response, most: u64) -> Result<Vec<u8>, AdapterError> {
    let bytes = baton_http::read_body(response, most).await.map_err(|error| errors::from_network(&error))?;
    bytes.ok_or_else(|| AdapterError::Refused(format!("it is larger than the limit of {most} bytes")))
}
