//! Sorts failures by what the engine should do next, and words them for the operator.

use baton_http::{cause, retry_after};
use baton_ports::model::ModelError;
use baton_ports::model::ModelErrorKind::{self, Malformed, Overflow, Permanent, RateLimited, Transient};
use reqwest::header::HeaderMap;
use serde_json::Value;

use crate::endpoint::Endpoint;
use crate::overflow::is_overflow;
use crate::value::{items, text};

const MAX_QUOTE_CHARS: usize = 240;

/// Codes and phrases, as providers use several statuses for this. The bare word "quota" is not
/// one: plain rate limits say it too.
const OUT_OF_MONEY: &[&str] = &[
    "insufficient_quota",
    "credit_balance_exhausted",
    "spend_limit_exceeded",
    "organization_usage_limit_exceeded",
    "enforced_spend_limit_reached",
    "billing_error",
    "payment_required",
    "credit balance is too low",
    "reached your specified",
    "used all available credits",
];

/// Set-up mistakes that no retry mends, though llama.cpp reports its one as a 500.
const MENDS: &[(&str, &str)] = &[
    ("function tools with reasoning_effort", "set the model's `api` to openai-responses"),
    ("--jinja", "start llama.cpp with --jinja"),
    ("--enable-auto-tool-choice", "start vLLM with --enable-auto-tool-choice and --tool-call-parser"),
    ("does not support tools", "choose a model that can call tools, or set its `tools` to false"),
    (
        "anthropic-workspace-id is required",
        "set ANTHROPIC_WORKSPACE_ID, or give that header in the model's `headers`",
    ),
];

/// In the codes of verdicts on what was sent, such as bio_policy and image_too_large. They are final
/// whatever the status, and a shorter prompt would get the same.
const VERDICTS: &[&str] = &["_policy", "content_filter", "image", "audio_too"];

/// The status that an error inside a stream stands for. Any other is the server's fault.
const STATUS_OF_CODE: &[(&str, u16)] = &[
    ("rate_limit", 429),
    ("authentication_error", 401),
    ("invalid_api_key", 401),
    ("permission_error", 403),
    ("not_found", 404),
    ("invalid_", 400),
    ("unsupported_", 400),
    ("mismatch", 400),
    ("not_enabled", 403),
    ("not_included", 403),
];

#[derive(Debug)]
pub struct Failure {
    kind: ModelErrorKind,
    /// Follows the model's name in a sentence.
    what: String,
    /// Words from outside, not yet fit to be shown.
    quote: String,
    /// That of the answer, or the one that an error in a stream stands for.
    status: Option<u16>,
    pub maybe_billed: bool,
}

impl Failure {
    pub fn new(kind: ModelErrorKind, what: impl Into<String>) -> Self {
        Self { kind, what: what.into(), quote: String::new(), status: None, maybe_billed: false }
    }

    pub fn malformed(what: impl Into<String>) -> Self {
        Self::new(Malformed, what)
    }

    pub fn foreign() -> Self {
        Self::malformed("answered in another format; check the model's `url` and `api`")
    }

    pub fn broke_off() -> Self {
        Self::new(Transient, "broke off before the end of its answer")
    }

    pub fn uncallable(why: impl ToString) -> Self {
        Self { quote: why.to_string(), ..Self::new(Permanent, "cannot be called from this machine") }
    }

    pub fn unsent(error: reqwest::Error) -> Self {
        if error.is_builder() {
            return Self::uncallable(cause(error));
        }
        let failure = if error.is_connect() {
            Self::new(Transient, "cannot be reached; check that it is running and that its `url` is right")
        } else {
            Self::new(Transient, "dropped the connection").billed()
        };
        Self { quote: cause(error), ..failure }
    }

    pub fn from_status(status: u16, headers: &HeaderMap, body: &[u8]) -> Self {
        let complaint = match serde_json::from_slice(body) {
            Ok(json) => Complaint::read(&json),
            // A proxy's error page says no more than its status.
            Err(_) if body.trim_ascii().starts_with(b"<") => Complaint::default(),
            Err(_) => Complaint { message: String::from_utf8_lossy(body).into(), ..Complaint::default() },
        };
        // OpenRouter's 402 with a time to wait is for money that calls under way have reserved.
        let is_passing = status == 402 && retry_after(headers).is_some();
        let mut failure = if is_passing {
            let what = "has too little credit for the calls under way";
            Self { quote: complaint.message, ..Self::new(RateLimited(None), what) }
        } else {
            complaint.classify(status)
        };
        let advice = headers.get("x-should-retry").and_then(|value| value.to_str().ok());
        failure.kind = match (failure.kind, retry_after(headers)) {
            (Transient | RateLimited(_), _) if advice == Some("false") => Permanent,
            (Transient | RateLimited(_), Some(wait)) => RateLimited(Some(wait)),
            (kind, _) => kind,
        };
        failure.what.push_str(&format!(" (HTTP {status})"));
        failure
    }

    pub fn from_event(event: &Value) -> Self {
        let complaint = Complaint::read(event);
        let named = STATUS_OF_CODE.iter().find(|(code, _)| complaint.codes.contains(code));
        let status = complaint.status.or(named.map(|(_, status)| *status)).unwrap_or(500);
        complaint.classify(status)
    }

    /// The server's words in lower case, if they may be about the request's form. A chat template's
    /// objection comes as a 500, and a router with no upstream that takes a field answers 404.
    pub fn objection(&self) -> Option<String> {
        let may_be = matches!(self.kind, Permanent | Transient | ModelErrorKind::Rejected)
            && matches!(self.status?, 400 | 404 | 422 | 500 | 501);
        may_be.then(|| self.quote.to_lowercase())
    }

    /// Refused outright, for no reason that we know.
    pub fn is_bad_request(&self) -> bool {
        matches!(self.status, Some(400 | 422 | 501)) && !self.maybe_billed
    }

    /// The provider had the request. It does not bill for one that it found too long.
    pub fn billed(self) -> Self {
        Self { maybe_billed: self.kind != Overflow, ..self }
    }

    pub fn report(self, endpoint: &Endpoint) -> ModelError {
        let quote = endpoint.credentials.iter().fold(self.quote, |quote, secret| secret.scrub(&quote));
        // Providers echo the ends of a wrong key, around asterisks.
        let words =
            quote.split(|c: char| c.is_whitespace() || c.is_control()).filter(|word| !word.is_empty());
        let line =
            words.map(|word| if word.contains("***") { "***" } else { word }).collect::<Vec<_>>().join(" ");
        let mut message = format!("{} {}", endpoint.label(), self.what);
        if !line.is_empty() {
            let mut characters = line.chars();
            message.push_str(": ");
            message.extend(characters.by_ref().take(MAX_QUOTE_CHARS));
            message.extend(characters.next().map(|_| '…'));
        }
        ModelError { kind: self.kind, message, maybe_billed: self.maybe_billed }
    }
}

/// An error body, from any provider.
#[derive(Default)]
struct Complaint {
    message: String,
    codes: String,
    /// OpenRouter and the local servers put one in `code`.
    status: Option<u16>,
}

impl Complaint {
    fn read(body: &Value) -> Self {
        let body = body.get(0).unwrap_or(body);
        let error = if body["error"].is_object() { &body["error"] } else { body };
        let messages = [&error["message"], &error["error"], &error["detail"], error];
        let metadata = &error["metadata"];
        let codes =
            [&error["type"], &error["code"], &error["details"]["error_code"], &metadata["error_type"]];
        // A validator lists its findings, each with the place and then the input that it refused.
        let findings = [&error["message"]["detail"], &error["detail"]].into_iter().flat_map(items);
        let findings: Vec<_> =
            findings.map(|found| format!("{} {}", found["loc"], text(&found["msg"]))).collect();
        let message =
            messages.into_iter().find_map(Value::as_str).map_or_else(|| findings.join("; "), String::from);
        Self {
            // OpenRouter's message may say only that its provider failed, whose own words are in `raw`.
            message: format!("{message} {}", text(&metadata["raw"])),
            codes: codes.map(text).join(" "),
            status: error["code"].as_u64().and_then(|n| n.try_into().ok()).filter(|n| (400..600).contains(n)),
        }
    }

    fn classify(mut self, status: u16) -> Failure {
        // Servers written in Python go on to echo the prompt.
        self.message.truncate(self.message.find("'input':").unwrap_or(self.message.len()));
        let said = format!("{} {}", self.codes, self.message).to_lowercase();
        let says = |signs: &[&str]| signs.iter().any(|sign| said.contains(sign));
        if let Some((_, mend)) = MENDS.iter().find(|(sign, _)| said.contains(sign)) {
            let what = format!("refused the request; {mend}");
            return Failure { quote: self.message, ..Failure::new(Permanent, what) };
        }
        if status == 402 || says(OUT_OF_MONEY) {
            let what = "is out of credit; add some or raise the spending limit with the provider";
            return Failure { quote: self.message, ..Failure::new(Permanent, what) };
        }
        if status != 429 && VERDICTS.iter().any(|verdict| self.codes.contains(verdict)) {
            return Failure { quote: self.message, ..Failure::new(Permanent, "refused the request") };
        }
        let is_long = is_overflow(&self.message.to_lowercase(), &self.codes.to_lowercase());
        let (kind, what) = match status {
            429 => (RateLimited(None), "is limiting the rate of requests"),
            _ if status == 413 || is_long => (Overflow, "found the prompt too long"),
            300..=399 => (Permanent, "redirects elsewhere; set the model's `url` to the final address"),
            401 => (Permanent, "did not accept the key; check the model's `key`"),
            403 => (Permanent, "denied access; check that the model's `key` may use it"),
            404 | 405 => (Permanent, "was not found; check the model's `name`, `url` and `api`"),
            408 | 409 | 500.. => (Transient, "is failing or overloaded"),
            _ => (ModelErrorKind::Rejected, "refused the request"),
        };
        Failure { quote: self.message, status: Some(status), ..Failure::new(kind, what) }
    }
}
