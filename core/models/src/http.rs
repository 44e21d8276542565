//! One request and its answer, within limits of size and time.

use std::collections::btree_map::{BTreeMap, Entry};
use std::time::Duration;

use baton_http::{SetupError, read_up_to};
use baton_ports::json;
use baton_ports::model::{ModelErrorKind, OnText, Reply, Request};
use bytes::Bytes;
use reqwest::header::CONTENT_TYPE;
use reqwest::{Client, Response, Url};
use serde_json::Value;
use tokio::sync::Mutex;
use tokio::time::{Instant, timeout, timeout_at};

use crate::endpoint::Endpoint;
use crate::failure::Failure;
use crate::format::{Decoder, Format, Progress};
use crate::sse::Events;
use crate::value::text;
use crate::xai::Metered;

const CONNECT_TIME: Duration = Duration::from_secs(10);
/// For what may trail an answer or a failing status: usage, the body's end, the error's text.
const TRAILER_TIME: Duration = Duration::from_secs(10);
const MAX_ERROR_BYTES: usize = 64 << 10;

#[derive(Clone, Copy)]
pub struct Limits {
    idle: Duration,
    total: Duration,
    bytes: usize,
}

impl Limits {
    pub const STANDARD: Self = Self {
        // Reasoning, or a local model reading a long prompt, is silent for minutes.
        idle: Duration::from_secs(10 * 60),
        total: Duration::from_secs(60 * 60),
        // Room for 128,000 tokens, each in an event of 500 bytes.
        bytes: 64 << 20,
    };
}

pub async fn call(
    endpoint: &Endpoint,
    format: &dyn Format,
    request: &Request,
    body: Value,
    on_text: &mut OnText<'_>,
    limits: Limits,
) -> Result<Reply, Failure> {
    let deadline = Instant::now() + limits.total;
    let post = client(&endpoint.url).await?.post(endpoint.url.clone()).headers(endpoint.headers(request));
    let sent = body.to_string();
    drop(body);
    let mut decoder = Metered::around(format.decoder(), endpoint, request);
    let post = post.body(sent);
    let response = match timeout(limits.idle, post.send()).await {
        Ok(sent) => sent.map_err(Failure::unsent)?,
        Err(_) => return Err(silent(limits.idle).billed()),
    };
    let mut body = Body { response, limits, deadline, received: 0 };
    if !body.response.status().is_success() {
        return Err(body.refusal().await);
    }
    body.decode(format, decoder.as_mut(), on_text).await.map_err(Failure::billed)?;
    if decoder.progress() == Progress::Cut {
        // Hanging up is what stops the provider.
        return Ok(decoder.finish(on_text));
    }
    // Only a body that is read to its end leaves the connection fit for the next call.
    tokio::spawn(timeout(TRAILER_TIME, async move { while let Ok(Some(_)) = body.chunk().await {} }));
    Ok(decoder.finish(on_text))
}

/// One for each origin, which keeps its connections for the next call.
pub async fn client(url: &Url) -> Result<Client, Failure> {
    static CLIENTS: Mutex<BTreeMap<String, Client>> = Mutex::const_new(BTreeMap::new());
    Ok(match CLIENTS.lock().await.entry(url.origin().ascii_serialization()) {
        Entry::Occupied(known) => known.get().clone(),
        Entry::Vacant(slot) => slot.insert(new_client(url).map_err(Failure::uncallable)?).clone(),
    })
}

pub fn new_client(url: &Url) -> Result<Client, SetupError> {
    baton_http::client_for(url, |builder| builder.connect_timeout(CONNECT_TIME))
}

struct Body {
    response: Response,
    limits: Limits,
    deadline: Instant,
    received: usize,
}

impl Body {
    async fn refusal(mut self) -> Failure {
        let mut bytes = Vec::new();
        // Whatever part of it arrives may say why.
        let _ = timeout(TRAILER_TIME, read_up_to(&mut self.response, &mut bytes, |_| MAX_ERROR_BYTES)).await;
        Failure::from_status(self.response.status().as_u16(), self.response.headers(), &bytes)
    }

    /// Goes by the first byte, as servers mislabel both streams and documents.
    async fn decode(
        &mut self,
        format: &dyn Format,
        decoder: &mut dyn Decoder,
        on_text: &mut OnText<'_>,
    ) -> Result<(), Failure> {
        let first = loop {
            let chunk = self.chunk().await?.ok_or_else(Failure::broke_off)?;
            if !chunk.trim_ascii().is_empty() {
                break chunk;
            }
        };
        match first.trim_ascii().first() {
            _ if format.streams_lines() => self.stream(Events::of_lines(), first, decoder, on_text).await,
            Some(b'{') => self.document(first, decoder, on_text).await,
            _ => self.stream(Events::default(), first, decoder, on_text).await,
        }
    }

    async fn document(
        &mut self,
        first: Bytes,
        decoder: &mut dyn Decoder,
        on_text: &mut OnText<'_>,
    ) -> Result<(), Failure> {
        let mut bytes = Vec::from(first);
        while let Some(chunk) = self.chunk().await? {
            bytes.extend_from_slice(&chunk);
        }
        let document = json::parse(&String::from_utf8_lossy(&bytes)).map_err(|error| match error {
            json::Error::TooWide(why) => Failure::malformed(format!("sent an answer that {why}")),
            json::Error::Invalid(error) if error.is_eof() => Failure::broke_off(),
            json::Error::Invalid(_) => Failure::foreign(),
        })?;
        decoder.document(without_error(document)?, on_text)?;
        if decoder.progress() >= Progress::Answered { Ok(()) } else { Err(Failure::foreign()) }
    }

    async fn stream(
        &mut self,
        mut events: Events,
        first: Bytes,
        decoder: &mut dyn Decoder,
        on_text: &mut OnText<'_>,
    ) -> Result<(), Failure> {
        let mut seen_data = false;
        let mut next = Ok(Some(first));
        while let Ok(Some(chunk)) = &next {
            for data in events.feed(chunk) {
                seen_data = true;
                take(&data, decoder, on_text)?;
                match decoder.progress() {
                    Progress::Ended | Progress::Cut => return Ok(()),
                    Progress::Answered => self.limits.idle = self.limits.idle.min(TRAILER_TIME),
                    Progress::Nothing | Progress::Started => {}
                }
            }
            next = self.chunk().await;
        }
        // An unterminated event counts if it is whole.
        let whole = |data: &String| data == "[DONE]" || json::parse::<Value>(data).is_ok();
        if let Some(data) = events.finish().filter(whole) {
            take(&data, decoder, on_text)?;
        }
        let content_type = self.response.headers().get(CONTENT_TYPE);
        let labelled = content_type.is_some_and(|value| value.as_bytes().starts_with(b"text/event-stream"));
        match (decoder.progress(), next) {
            (Progress::Answered | Progress::Ended | Progress::Cut, _) => Ok(()),
            (_, Err(failure)) => Err(failure),
            (Progress::Nothing, _) if seen_data || !labelled => Err(Failure::foreign()),
            _ => Err(Failure::broke_off()),
        }
    }

    async fn chunk(&mut self) -> Result<Option<Bytes>, Failure> {
        let Limits { idle, total, bytes } = self.limits;
        let chunk = timeout_at(self.deadline.min(Instant::now() + idle), self.response.chunk()).await;
        if Instant::now() >= self.deadline {
            let message = format!("did not finish its answer in {} s", total.as_secs());
            return Err(Failure::new(ModelErrorKind::Transient, message));
        }
        let chunk = chunk.map_err(|_| silent(idle))?.map_err(|_| Failure::broke_off())?;
        self.received += chunk.as_ref().map_or(0, Bytes::len);
        if self.received > bytes {
            return Err(Failure::malformed(format!("sent an answer of more than {bytes} bytes")));
        }
        Ok(chunk)
    }
}

fn take(data: &str, decoder: &mut dyn Decoder, on_text: &mut OnText<'_>) -> Result<(), Failure> {
    if data == "[DONE]" {
        decoder.done();
        return Ok(());
    }
    // Skipping an event that cannot be read could drop words from the answer unnoticed.
    let event = json::parse(data).map_err(|error| match error {
        json::Error::TooWide(why) => Failure::malformed(format!("sent an event that {why}")),
        json::Error::Invalid(_) => Failure::malformed("sent an event that is not JSON"),
    })?;
    decoder.event(without_error(event)?, on_text)
}

/// An error can follow status 200, in any of these places.
fn without_error(value: Value) -> Result<Value, Failure> {
    let holds_error = |place: &&Value| {
        let error = &place["error"];
        place["type"] == "error" || place["object"] == "error" || error.is_object() || !text(error).is_empty()
    };
    let failure = [&value, &value["response"], &value["choices"][0]].into_iter().find(holds_error);
    failure.map(Failure::from_event).map_or(Ok(value), Err)
}

fn silent(idle: Duration) -> Failure {
    Failure::new(ModelErrorKind::Transient, format!("sent nothing for {} s", idle.as_secs()))
}

#[cfg(test)]
mod tests {
    use baton_fakes::model::{FakeModel, Latch, Step, hangs, says};
    use baton_ports::model::ModelError;

    use super::*;
    use crate::chat::Chat;
    use crate::endpoint::tests::{endpoint, hello};

    const SECOND: Duration = Duration::from_secs(1);

    async fn failure(step: Step, limits: Limits) -> ModelError {
        let server = FakeModel::start().await;
        server.script([step]);
        let endpoint = endpoint(&server.url(), "m", &Chat);
        let body = Chat.body(&endpoint, &hello(), crate::manners::Manners::default());
        let error =
            call(&endpoint, &Chat, &hello(), body, &mut |_| {}, limits).await.unwrap_err().report(&endpoint);
        assert!(error.maybe_billed, "{error}");
        error
    }

    #[tokio::test]
    async fn a_provider_that_stalls_is_given_up_on() {
        let stalls = || says("So").held_midway(&Latch::new());
        let idle = Limits { idle: SECOND, ..Limits::STANDARD };
        let total = Limits { total: SECOND, ..Limits::STANDARD };
        let (before, during, overall) =
            tokio::join!(failure(hangs(), idle), failure(stalls(), idle), failure(stalls(), total));
        let nothing = "sent nothing for 1 s";
        for (error, why) in
            [(before, nothing), (during, nothing), (overall, "did not finish its answer in 1 s")]
        {
            assert_eq!(error.kind, ModelErrorKind::Transient);
            assert!(error.message.ends_with(why), "{error}");
        }
    }

    #[tokio::test]
    async fn reading_stops_at_the_byte_limit() {
        for step in [says("x".repeat(9000)), says("x".repeat(9000)).unstreamed()] {
            let error = failure(step, Limits { bytes: 4096, ..Limits::STANDARD }).await;
            assert_eq!(error.kind, ModelErrorKind::Malformed);
            assert!(error.message.ends_with("more than 4096 bytes"), "{error}");
        }
    }
}
