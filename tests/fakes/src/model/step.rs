//! What the model does about one request.

use std::sync::Arc;
use std::time::Duration;

use serde_json::Value;
use tokio::sync::watch;

pub fn says(text: impl Into<String>) -> Step {
    Step::default().and_says(text)
}

pub fn calls(tool: &str, arguments: Value) -> Step {
    Step::default().and_calls(tool, arguments)
}

/// A call whose arguments need not be JSON.
pub fn calls_raw(tool: &str, arguments: &str) -> Step {
    let mut step = Step::default();
    step.answer.calls.push((tool.into(), arguments.into()));
    step
}

/// The provider's filter stops the answer, under status 200.
pub fn refuses() -> Step {
    Step { answer: Answer { stop: Stop::Refused, ..Answer::default() }, ..Step::default() }
}

/// Never answers. [`Request::hung_up`](super::Request::hung_up) sees the client give up.
pub fn hangs() -> Step {
    Step::default().held(&Latch::new())
}

pub fn fails(status: u16, body: Value) -> Step {
    instead(Failure::Verbatim { status, content_type: "application/json".into(), body: body.to_string() })
}

/// Status 200 with exactly this body.
pub fn sends(content_type: &str, body: impl Into<String>) -> Step {
    instead(Failure::Verbatim { status: 200, content_type: content_type.into(), body: body.into() })
}

/// 503 or 529, as the format has it.
pub fn overloaded() -> Step {
    instead(Failure::Overloaded)
}

pub fn rate_limited(seconds: u32) -> Step {
    instead(Failure::RateLimited).header("retry-after", &seconds.to_string())
}

/// 429 or 400, as the format has it.
pub fn out_of_credit() -> Step {
    instead(Failure::OutOfCredit)
}

/// The prompt is too long.
pub fn overflows() -> Step {
    instead(Failure::Overflow)
}

fn instead(failure: Failure) -> Step {
    Step { failure: Some(failure), ..Step::default() }
}

#[derive(Clone, Debug, Default)]
#[must_use]
pub struct Step {
    pub(super) answer: Answer,
    pub(super) failure: Option<Failure>,
    pub(super) headers: Vec<(String, String)>,
    pub(super) held: Option<Latch>,
    pub(super) delay: Duration,
    pub(super) midway: Option<Midway>,
    pub(super) drip: bool,
    pub(super) unstreamed: bool,
}

impl Step {
    pub fn and_says(mut self, text: impl Into<String>) -> Self {
        self.answer.text.push_str(&text.into());
        self
    }

    /// One more call in the same reply.
    pub fn and_calls(mut self, tool: &str, arguments: Value) -> Self {
        self.answer.calls.push((tool.into(), arguments.to_string()));
        self
    }

    /// Reasons first, in an item that may come back only untouched and in its place.
    pub fn thinking(mut self, thought: &str) -> Self {
        self.answer.thought = Some(thought.into());
        self
    }

    /// Ends at the output limit.
    pub fn cut_off(mut self) -> Self {
        self.answer.stop = Stop::Length;
        self
    }

    /// Reports these tokens in place of one for every four bytes.
    pub fn usage(self, input: u64, output: u64) -> Self {
        self.tokens(Tokens { input, output, ..Tokens::default() })
    }

    pub fn tokens(mut self, tokens: Tokens) -> Self {
        self.answer.tokens = Some(tokens);
        self
    }

    pub fn header(mut self, name: &str, value: &str) -> Self {
        self.headers.push((name.into(), value.into()));
        self
    }

    /// Sends nothing until the latch is released.
    pub fn held(self, latch: &Latch) -> Self {
        Self { held: Some(latch.clone()), ..self }
    }

    /// Sends nothing for this long, as a slow model would.
    pub fn after(self, delay: Duration) -> Self {
        Self { delay, ..self }
    }

    /// Streams the text and calls, but the stream's ending only once the latch is released.
    pub fn held_midway(self, latch: &Latch) -> Self {
        Self { midway: Some(Midway::Hold(latch.clone())), ..self }
    }

    /// Streams the text and calls, then closes in good order without the stream's ending.
    pub fn breaks_off(self) -> Self {
        Self { midway: Some(Midway::Close), ..self }
    }

    /// Streams the text and calls, then drops the connection.
    pub fn disconnects(self) -> Self {
        Self { midway: Some(Midway::Disconnect), ..self }
    }

    /// Streams the text and calls, then an error event.
    pub fn errs_midway(self) -> Self {
        Self { midway: Some(Midway::Error), ..self }
    }

    /// Sends one byte at a time.
    pub fn drip(self) -> Self {
        Self { drip: true, ..self }
    }

    /// Ignores `stream` and answers with one JSON document.
    pub fn unstreamed(self) -> Self {
        Self { unstreamed: true, ..self }
    }
}

/// Holds any number of steps until it is released, and none after.
#[derive(Clone, Debug, Default)]
pub struct Latch(Arc<watch::Sender<bool>>);

impl Latch {
    pub fn new() -> Self {
        Self::default()
    }

    pub fn release(&self) {
        self.0.send_replace(true);
    }

    pub(super) async fn released(&self) {
        self.0.subscribe().wait_for(|released| *released).await.expect("the latch holds its own sender");
    }
}

/// Counts that do not overlap. Each format reports them in its own way.
#[derive(Clone, Copy, Debug, Default)]
pub struct Tokens {
    pub input: u64,
    pub cached: u64,
    pub cache_write: u64,
    pub output: u64,
}

#[derive(Clone, Debug, Default)]
pub(super) struct Answer {
    pub thought: Option<String>,
    pub text: String,
    /// Names and arguments.
    pub calls: Vec<(String, String)>,
    pub stop: Stop,
    pub tokens: Option<Tokens>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(super) enum Stop {
    #[default]
    Finished,
    Length,
    Refused,
}

#[derive(Clone, Debug)]
pub(super) enum Failure {
    Verbatim { status: u16, content_type: String, body: String },
    Invalid(String),
    BadKey,
    Overloaded,
    RateLimited,
    OutOfCredit,
    Overflow,
}

#[derive(Clone, Debug)]
pub(super) enum Midway {
    Hold(Latch),
    Close,
    Disconnect,
    Error,
}
