use baton_fakes::slack::Mode;
use baton_fakes::stage::{Bot, Stage};
use baton_protocol::Host;
use bytes::Bytes;
use hmac::{Hmac, Mac};
use http::Request;
use sha2::Sha256;

use crate::staged;

const CHALLENGE: &str = r#"{"type": "url_verification", "challenge": "<echo>"}"#;

fn signed(secret: &str, seconds: i64, body: &'static str) -> Request<Bytes> {
    let mac = Hmac::<Sha256>::new_from_slice(secret.as_bytes()).unwrap();
    let signature = hex::encode(mac.chain_update(format!("v0:{seconds}:{body}")).finalize().into_bytes());
    let request = Request::post("/hooks/slack/first").header("x-slack-request-timestamp", seconds);
    request.header("x-slack-signature", format!("v0={signature}")).body(body.into()).unwrap()
}

#[tokio::test]
async fn only_a_fresh_request_signed_with_the_secret_is_answered() {
    let (slack, rig) = staged(Mode::Http).await;
    let bot = rig.start(Bot::First).await;
    let connection = slack.connection(Bot::First);
    let (secret, now) = (connection["signing_secret"].as_str().unwrap(), bot.host.now().millis() / 1000);

    let answer = bot.adapter().handle_http(signed(secret, now, CHALLENGE)).await.unwrap();
    assert_eq!((answer.status().as_u16(), answer.body().as_ref()), (200, &b"<echo>"[..]));
    assert_eq!(answer.headers()["content-type"], "text/plain");

    for request in [
        signed("another secret", now, CHALLENGE),
        signed(secret, now - 600, CHALLENGE),
        signed(secret, now + 600, CHALLENGE),
        signed(secret, i64::MAX, CHALLENGE),
        signed(secret, now, "{}").map(|_| CHALLENGE.into()),
        Request::post("/").body(CHALLENGE.into()).unwrap(),
    ] {
        assert_eq!(bot.adapter().handle_http(request).await.unwrap().status(), 401);
    }
    assert!(bot.host.skipped_kinds().is_empty());

    // Refusing it would only have Slack send it three more times.
    assert_eq!(bot.adapter().handle_http(signed(secret, now, "not JSON")).await.unwrap().status(), 200);
    assert_eq!(bot.host.skipped_kinds(), ["malformed"]);
}

#[tokio::test]
async fn socket_mode_has_no_hook() {
    let (_, rig) = staged(Mode::Socket).await;
    let bot = rig.start(Bot::First).await;
    let request = signed("", bot.host.now().millis() / 1000, CHALLENGE);
    assert!(bot.adapter().handle_http(request).await.is_none());
}
