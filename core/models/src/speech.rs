//! `/audio/transcriptions`, as OpenAI defined it and Mistral, Groq and local Whisper servers offer it.

use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use baton_config::ModelConfig;
use baton_ports::files::{Sound, Transcriber};
use baton_ports::model::{ModelError, Request};
use reqwest::header::CONTENT_TYPE;
use reqwest::multipart::{Form, Part};
use serde_json::Value;

use crate::endpoint::Endpoint;
use crate::failure::Failure;
use crate::http;

/// A local server may take as long as the recording lasts.
const TIME: Duration = Sound::LONGEST;
const MAX_ANSWER_BYTES: usize = 1 << 20;

struct Remote(Result<Endpoint, ModelError>);

/// Does no I/O.
pub fn transcriber(config: &ModelConfig) -> Arc<dyn Transcriber> {
    Arc::new(Remote(Endpoint::new(config, |base| format!("{base}/audio/transcriptions"))))
}

#[async_trait]
impl Transcriber for Remote {
    async fn transcribe(&self, sound: &Sound) -> Result<String, String> {
        let endpoint = self.0.as_ref().map_err(ToString::to_string)?;
        post(endpoint, sound).await.map_err(|failure| failure.report(endpoint).message)
    }
}

async fn post(endpoint: &Endpoint, sound: &Sound) -> Result<String, Failure> {
    let file =
        Part::bytes(wav(sound)).file_name("note.wav").mime_str("audio/wav").map_err(Failure::uncallable)?;
    let form = Form::new().text("model", endpoint.model.clone()).part("file", file);
    let mut headers = endpoint.headers(&Request::default());
    headers.remove(CONTENT_TYPE);
    let request = http::client(&endpoint.url).await?.post(endpoint.url.clone()).headers(headers);
    let mut response = request.multipart(form).timeout(TIME).send().await.map_err(Failure::unsent)?;
    let mut body = Vec::new();
    baton_http::read_up_to(&mut response, &mut body, |_| MAX_ANSWER_BYTES)
        .await
        .map_err(|_| Failure::broke_off())?;
    if !response.status().is_success() {
        return Err(Failure::from_status(response.status().as_u16(), response.headers(), &body));
    }
    let answer: Value = serde_json::from_slice(&body).map_err(|_| Failure::foreign())?;
    answer["text"].as_str().map(str::to_owned).ok_or_else(Failure::foreign)
}

/// The one form that every such server takes.
fn wav(sound: &Sound) -> Vec<u8> {
    let length = sound.pcm.len() as u32;
    // Plain samples on one channel; then samples and bytes in a second; then bytes and bits in a sample.
    let format = [16, 0x0001_0001, Sound::RATE, 2 * Sound::RATE, 0x0010_0002].map(u32::to_le_bytes);
    let sizes = [36 + length, length].map(u32::to_le_bytes);
    [b"RIFF", &sizes[0][..], b"WAVEfmt ", format.as_flattened(), b"data", &sizes[1], &sound.pcm].concat()
}
