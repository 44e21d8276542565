//! Each failure has the kind that tells the engine what to do, and words that tell the operator.

use std::time::{Duration, SystemTime};

use baton_config::{Header, ModelApi};
use baton_fakes::model::{
    FakeModel, Format, KEY, fails, out_of_credit, overflows, overloaded, rate_limited, says, sends,
};
use baton_ports::model::ModelErrorKind::{Malformed, Overflow, Permanent, RateLimited, Rejected, Transient};
use serde_json::{Value, json};

use crate::conversation::{Conversation, stream};

const TWO_SECONDS: Duration = Duration::from_secs(2);

fn error(message: &str) -> Value {
    json!({"error": {"message": message}})
}

#[tokio::test]
async fn a_refused_request_is_typed_unbilled_and_made_once() {
    for format in Format::ALL {
        let mut talk = Conversation::start(format).await;
        let cases = [
            (overloaded(), Transient),
            (rate_limited(2), RateLimited(Some(TWO_SECONDS))),
            (out_of_credit(), Permanent),
            (overflows(), Overflow),
        ];
        for (step, kind) in cases {
            let error = talk.failure(step).await;
            assert_eq!((error.kind, error.maybe_billed), (kind, false), "{error}");
        }
        assert_eq!(talk.server.requests().len(), 4);
    }
}

#[tokio::test]
async fn a_stream_without_its_ending_is_never_an_answer() {
    for format in Format::ALL {
        let mut talk = Conversation::start(format).await;
        let half = || says("The answer is");
        let cut_in_an_event = sends("text/event-stream", r#"data: {"type":"resp"#);
        let cut_document = sends("application/json", r#"{"id":"#);
        for step in [
            half().breaks_off(),
            half().disconnects(),
            half().errs_midway(),
            cut_in_an_event,
            cut_document,
            stream([]),
        ] {
            let error = talk.failure(step).await;
            assert_eq!((error.kind, error.maybe_billed), (Transient, true), "{error}");
        }
    }
}

#[tokio::test]
async fn an_answer_in_no_known_format_is_malformed() {
    for format in Format::ALL {
        let mut talk = Conversation::start(format).await;
        let deep = format!("data: {}\n\n", "[".repeat(10_000));
        let steps = [
            sends("text/html", "<html>Welcome</html>"),
            sends("application/json", r#"{"choices": [], "status": "ok"}"#),
            sends("application/json", "[]"),
            sends("application/x-ndjson", "{}\n{}\n"),
            sends("text/event-stream", "data: not JSON\n\n"),
            sends("text/event-stream", "data: [DONE]\n\n"),
            sends("text/event-stream", deep),
            stream([json!(1), json!({"type": 2, "choices": "x"})]),
        ];
        for step in steps {
            let error = talk.failure(step).await;
            assert_eq!(error.kind, Malformed, "{error}");
        }
    }
}

#[tokio::test]
async fn every_providers_error_body_is_understood() {
    let (credit, long) = ("out of credit", "too long");
    let spent = "Your team has used all available credits";
    let cases = [
        (429, json!({"error": {"type": "insufficient_quota"}}), Permanent, credit),
        (429, json!({"error": {"code": "project_spend_limit_exceeded"}}), Permanent, credit),
        (429, json!({"error": {"code": "organization_usage_limit_exceeded"}}), Permanent, credit),
        (
            429,
            json!({"error": {"details": {"error_code": "enforced_spend_limit_reached"}}}),
            Permanent,
            credit,
        ),
        (400, error("You have reached your specified API usage limits"), Permanent, credit),
        (403, json!({"code": "Denied", "error": spent}), Permanent, credit),
        (429, json!({"code": "Exhausted", "error": spent}), Permanent, credit),
        (402, json!({"error": {"code": 402}}), Permanent, credit),
        (429, error("Request too large for this minute's quota"), RateLimited(None), "rate"),
        (400, error("Your input exceeds the context window"), Overflow, long),
        (400, json!({"error": "This model's maximum prompt length is 131072"}), Overflow, long),
        (400, json!({"object": "error", "message": "The maximum context length is 4096"}), Overflow, long),
        (400, json!({"error": {"type": "exceed_context_size_error", "n_ctx": 4096}}), Overflow, long),
        (400, json!({"error": {"metadata": {"raw": "prompt is too long"}}}), Overflow, long),
        (413, json!(null), Overflow, long),
        (
            400,
            json!([error("The input token count (4500) exceeds the maximum number of tokens")]),
            Overflow,
            long,
        ),
        (400, error("max_tokens: 64000 > 8192, which is the maximum"), Rejected, "refused"),
        (422, json!({"detail": [{"loc": ["body", "x"], "msg": "Not permitted"}]}), Rejected, "Not permitted"),
        (400, error("Function tools with reasoning_effort are not supported"), Permanent, "openai-responses"),
        (500, error("tools param requires --jinja flag"), Permanent, "start llama.cpp with"),
        (400, error("Bad [{'msg': 'x', 'input': 'prompt is too long'}]"), Rejected, "refused"),
        (403, error("No"), Permanent, "`key`"),
        (404, error("No such model"), Permanent, "`name`"),
        (422, json!({"detail": "Unprocessable"}), Rejected, "Unprocessable"),
        (408, json!(null), Transient, "HTTP 408"),
        (409, json!(null), Transient, "HTTP 409"),
        (502, json!("Bad gateway"), Transient, "Bad gateway"),
        (200, json!({"error": {"code": 429, "message": "Slow down"}}), RateLimited(None), "Slow down"),
        (200, json!({"type": "error", "code": "context_length_exceeded"}), Overflow, long),
        (200, json!({"type": "error", "error": {"type": "invalid_request_error"}}), Rejected, "refused"),
    ];
    let mut talk = Conversation::start(Format::Chat).await;
    for (status, body, kind, words) in cases {
        let error = talk.failure(fails(status, body.clone())).await;
        assert!(error.kind == kind && error.message.contains(words), "{status} {body} gave {error:?}");
    }
}

#[tokio::test]
async fn the_providers_advice_on_retrying_is_kept() {
    let mut talk = Conversation::start(Format::Chat).await;
    let limited =
        |wait: &str| fails(429, error("You are over your quota for now")).header("retry-after", wait);
    let cases = [
        (limited("2"), RateLimited(Some(TWO_SECONDS))),
        (limited("9").header("retry-after-ms", "2000"), RateLimited(Some(TWO_SECONDS))),
        (limited("1e300"), RateLimited(Some(Duration::from_secs(86_400)))),
        (limited("-1"), RateLimited(None)),
        (limited("NaN"), RateLimited(None)),
        (overloaded().header("retry-after", "2"), RateLimited(Some(TWO_SECONDS))),
        (overloaded().header("x-should-retry", "false"), Permanent),
        (out_of_credit().header("retry-after", "2"), Permanent),
        (
            fails(402, json!({"error": {"code": 402}})).header("retry-after", "2"),
            RateLimited(Some(TWO_SECONDS)),
        ),
    ];
    for (step, kind) in cases {
        assert_eq!(talk.failure(step).await.kind, kind);
    }
    let in_an_hour = httpdate::fmt_http_date(SystemTime::now() + Duration::from_secs(3600));
    let kind = talk.failure(limited(&in_an_hour)).await.kind;
    assert!(matches!(kind, RateLimited(Some(wait)) if (3000..=3600).contains(&wait.as_secs())), "{kind:?}");
}

#[tokio::test]
async fn a_message_is_one_short_line_without_the_key_or_the_prompt() {
    let mut talk = Conversation::start(Format::Chat).await;
    let echoes = [
        format!("Bad key\n{KEY}"),
        format!("{}{KEY}", "語".repeat(230)),
        format!("Incorrect key: fake-mod****5f3a. {}", "語".repeat(9000)),
        "[{'msg': 'Field required', 'input': 'Hello'}]".into(),
    ];
    for echo in echoes {
        let message = talk.failure(fails(400, error(&echo))).await.message.replacen("fake-model at", "", 1);
        assert!(["fake-", "5f3a", "Hello", "\n"].iter().all(|leak| !message.contains(leak)), "{message}");
        assert!(message.chars().count() < 320, "{message}");
    }
}

#[tokio::test]
async fn a_wrong_or_missing_key_is_named() {
    for format in Format::ALL {
        for key in [Some("wrong".into()), None, Some("line\nbreak".into())] {
            let mut talk = Conversation::start(format).await;
            talk.config.key = key;
            let error = talk.failure(says("Unreached")).await;
            assert!(error.kind == Permanent && error.message.contains("`key`"), "{error:?}");
        }
    }
}

#[tokio::test]
async fn a_redirect_is_not_followed() {
    let elsewhere = FakeModel::start().await;
    let mut talk = Conversation::start(Format::Anthropic).await;
    let moved = fails(307, json!(null)).header("location", &format!("{}/messages", elsewhere.url()));
    let error = talk.failure(moved).await;
    assert!(error.kind == Permanent && error.message.contains("redirects"), "{error:?}");
    assert!(elsewhere.requests().is_empty());
}

#[tokio::test]
async fn a_provider_that_is_down_is_transient_and_unbilled() {
    // Bound but not listening, so that no other test can take the port.
    let socket = tokio::net::TcpSocket::new_v4().unwrap();
    socket.bind(([127, 0, 0, 1], 0).into()).unwrap();
    let mut talk = Conversation::start(Format::Chat).await;
    talk.config.url = format!("http://{}/v1?token=hidden", socket.local_addr().unwrap()).parse().unwrap();
    let error = talk.failure(says("Unreached")).await;
    assert_eq!((error.kind, error.maybe_billed), (Transient, false));
    assert!(error.message.contains("cannot be reached") && !error.message.contains("hidden"), "{error}");
}

#[tokio::test]
async fn an_embedded_model_has_nothing_to_connect_to() {
    let mut talk = Conversation::start(Format::Chat).await;
    talk.config.api = ModelApi::Embedded;
    assert_eq!(talk.failure(says("Unreached")).await.kind, Permanent);
}

#[tokio::test]
async fn an_https_address_never_falls_back_to_plain_http() {
    let mut talk = Conversation::start(Format::Chat).await;
    talk.config.url.set_scheme("https").unwrap();
    let error = talk.failure(says("Unreached")).await;
    assert!(error.message.contains("cannot be") && !error.maybe_billed, "{error:?}");
    assert!(talk.server.requests().is_empty());
}

#[tokio::test]
async fn a_verdict_on_the_request_is_final_even_inside_a_stream() {
    let mut talk = Conversation::start(Format::Responses).await;
    let verdicts =
        ["bio_policy", "image_too_large", "failed_to_download_image", "unsupported_image_media_type"];
    let outages = ["server_error", "vector_store_timeout", "never_seen_before"];
    for (code, kind) in
        verdicts.map(|code| (code, Permanent)).into_iter().chain(outages.map(|code| (code, Transient)))
    {
        let failed =
            json!({"type": "response.failed", "response": {"error": {"code": code, "message": "No."}}});
        assert_eq!(talk.failure(stream([failed])).await.kind, kind, "{code}");
    }
}

#[tokio::test]
async fn a_header_is_sent_and_its_credential_is_never_quoted() {
    let mut talk = Conversation::start(Format::Chat).await;
    let value = "Bearer gate-7f2c";
    talk.config.headers.push(Header { name: "x-gateway".into(), value: value.into(), is_credential: true });
    let message = talk.failure(fails(403, error("The token gate-7f2c has lapsed"))).await.message;
    assert!(message.ends_with("The token *** has lapsed"), "{message}");
    assert_eq!(talk.server.next_request().await.headers["x-gateway"], value);
}
