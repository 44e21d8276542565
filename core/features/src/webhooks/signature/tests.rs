//! No signature here comes from our own code. GitHub's is the example in its documentation; the others were
//! made by the Python packages `standardwebhooks` 1.4.2 and `stripe` 17.2.0, and by Python's `hmac`.

use super::*;

const NOW: Time = Time::from_millis(1_800_000_000_000);
const WHSEC: &str = "whsec_YSBrZXkgbWFkZSB1cCBmb3IgdGhlIHRlc3Rz";
const INVOICE: &str = r#"{"id":"evt_1","type":"invoice.paid","note":"café"}"#;
const HELLO: &str = "757107ea0eb2509fc211221cce984b8a37570b6d7586c22c46f4379c8b043e17";
const STANDARD: &str = "v1,/NqLgpIAHsNHltOLCK+QyEUs74Vk64/jaObMeqSLCR8=";
const STRIPE: &str = "56bd7dd2a909299eb829808346f9832f5855d7de098d4517f9d36d4210bd4fdb";
const STRIPE_WITHOUT_ID: &str = "69bf01558f7b259f6ea67f8b9f8df83f534e4675bbc2bfb0f217b437a3037e5a";
const LINEAR: &str = "35e683ac6527e7881d9d9cc89296b199aacbdb5c171c681f47a1735bcc6e512f";
const LINEAR_WITHOUT_TIME: &str = "f4bd8011b450c2c18c8cdbd7316d357385c6c60a77940618ee4d7929d48887e4";

const SCHEMES: [Verify; 6] =
    [Verify::Github, Verify::Standard, Verify::Stripe, Verify::Linear, Verify::Sentry, Verify::Bearer];

#[derive(Clone)]
struct Case {
    webhook: Webhook,
    headers: HeaderMap,
    body: &'static str,
    now: Time,
}

fn case(verify: Verify, secret: &str, body: &'static str) -> Case {
    Case { webhook: Webhook { verify, secret: secret.into() }, headers: HeaderMap::new(), body, now: NOW }
}

/// A genuine delivery, with no header that it could do without.
fn genuine(scheme: Verify) -> Case {
    let hello = case(scheme, "It's a Secret to Everybody", "Hello, World!");
    match scheme {
        Verify::Github => hello.with("x-hub-signature-256", format!("sha256={HELLO}")),
        Verify::Sentry => hello.with("sentry-hook-signature", HELLO),
        Verify::Standard => (case(scheme, WHSEC, INVOICE).with("webhook-id", "msg_1"))
            .with("webhook-timestamp", "1800000000")
            .with("webhook-signature", STANDARD),
        Verify::Stripe => {
            case(scheme, WHSEC, INVOICE).with("stripe-signature", format!("t=1800000000,v1={STRIPE}"))
        }
        Verify::Linear => case(scheme, "linear-secret", r#"{"webhookTimestamp":1800000000000}"#)
            .with("linear-signature", LINEAR),
        Verify::Bearer => case(scheme, "token-1", "failed").with("authorization", "Bearer token-1"),
    }
}

impl Case {
    fn with(mut self, name: impl AsRef<str>, value: impl AsRef<[u8]>) -> Self {
        let name: http::HeaderName = name.as_ref().parse().unwrap();
        self.headers.insert(name, value.as_ref().try_into().unwrap());
        self
    }

    fn keys(&self) -> Keys {
        verify(&self.webhook, &self.headers, self.body.as_bytes(), self.now).map(|verified| verified.keys)
    }
}

#[test]
fn each_scheme_is_deduplicated_by_what_a_repeat_keeps() {
    let hello = "body:dffd6021bb2bd5b0af676290809ec3a53191dd81c7f70a4b28688a362182986f";
    let linear = format!("body:{}", hash(genuine(Verify::Linear).body.as_bytes()));
    let signed = format!("signed:1800000000:{}", hash(b"{}"));
    let like_stripe = case(Verify::Stripe, "stripe-secret", "{}");
    let cases = [
        (genuine(Verify::Github).with("x-github-delivery", "d1"), vec!["id:d1", hello]),
        (genuine(Verify::Github).with("x-github-delivery", ""), vec![hello]),
        (genuine(Verify::Sentry).with("request-id", "r1"), vec![hello]),
        (genuine(Verify::Linear).with("linear-delivery", "d1"), vec!["id:d1", &linear]),
        (genuine(Verify::Standard), vec!["id:msg_1"]),
        (genuine(Verify::Stripe), vec!["id:evt_1"]),
        (like_stripe.with("stripe-signature", format!("t=1800000000,v1={STRIPE_WITHOUT_ID}")), vec![&signed]),
        (genuine(Verify::Bearer).with("idempotency-key", "k1"), vec!["id:k1"]),
        (genuine(Verify::Bearer).with("authorization", "bearer  token-1"), vec![]),
    ];
    for (case, keys) in cases {
        assert_eq!(case.keys().unwrap(), keys, "{:?}", case.webhook);
    }
}

#[test]
fn any_id_gives_a_short_printable_key_of_its_own() {
    for id in [vec![b'k'; 5000], vec![0xff], vec![0xfe]] {
        let keys = genuine(Verify::Bearer).with("idempotency-key", &id).keys();
        assert_eq!(keys, Ok(vec![format!("id-hash:{}", hash(&id))]));
    }
}

#[test]
fn another_secret_or_another_body_is_refused() {
    for scheme in SCHEMES {
        for secret in ["whsec_b3RoZXI=", "whsec_", ""] {
            let webhook = Webhook { verify: scheme, secret: secret.into() };
            assert!(Case { webhook, ..genuine(scheme) }.keys().is_err(), "{scheme:?} {secret}");
        }
        let changed = Case { body: r#"{"webhookTimestamp":1800000000001}"#, ..genuine(scheme) };
        assert_eq!(changed.keys().is_ok(), scheme == Verify::Bearer, "{scheme:?}");
    }
}

#[test]
fn a_header_that_is_missing_cut_or_changed_anywhere_is_refused() {
    for good in SCHEMES.map(genuine) {
        for (name, value) in &good.headers {
            let mut without = good.clone();
            without.headers.remove(name);
            assert_eq!(without.keys().unwrap_err().to_lowercase(), format!("the {name} header is missing"));
            for at in 0..value.len() {
                let changed = |byte| [&value.as_bytes()[..at], &[byte], &value.as_bytes()[at + 1..]].concat();
                let digit = if value.as_bytes()[at] == b'0' { b'1' } else { b'0' };
                for bad in [value.as_bytes()[..at].to_vec(), changed(digit), changed(0xff)] {
                    assert!(good.clone().with(name, &bad).keys().is_err(), "{name}: {}", bad.escape_ascii());
                }
            }
        }
    }
}

#[test]
fn one_good_signature_among_several_is_enough() {
    let standard =
        genuine(Verify::Standard).with("webhook-signature", format!("v1a,AAAA v1,AAAA {STANDARD}"));
    assert_eq!(standard.keys().unwrap(), ["id:msg_1"]);
    let stripe =
        |fields| genuine(Verify::Stripe).with("stripe-signature", format!("t=1800000000,{fields}")).keys();
    assert_eq!(stripe(format!("v1={HELLO},v1={STRIPE},v0=zz")).unwrap(), ["id:evt_1"]);
    assert!(stripe(format!("v0={STRIPE}")).is_err());
}

#[test]
fn a_signed_time_must_be_near_ours_either_way() {
    for (scheme, seconds) in [(Verify::Standard, 300), (Verify::Stripe, 300), (Verify::Linear, 60)] {
        let at = |now| Case { now, ..genuine(scheme) }.keys().map(drop);
        let (edge, beyond) = (Duration::from_secs(seconds), Duration::from_secs(seconds + 1));
        let stale = Err(format!("the signed time is more than {seconds} seconds from our clock"));
        assert_eq!([NOW - edge, NOW + edge].map(at), [Ok(()), Ok(())]);
        assert_eq!([NOW - beyond, NOW + beyond].map(at), [stale.clone(), stale]);
    }
    let timeless = case(Verify::Linear, "linear-secret", "{}").with("linear-signature", LINEAR_WITHOUT_TIME);
    assert_eq!(timeless.keys().unwrap_err(), "the body has no webhookTimestamp");
}

#[test]
fn the_standard_headers_may_be_spelt_as_svix_spells_them() {
    let svix = (case(Verify::Standard, WHSEC, INVOICE).with("svix-id", "msg_1"))
        .with("svix-timestamp", "1800000000")
        .with("svix-signature", STANDARD);
    assert_eq!(svix.keys().unwrap(), ["id:msg_1"]);
    let refusal = svix.with("svix-id", "msg_2").with("webhook-id", "msg_1").keys().unwrap_err();
    assert_eq!(refusal, "the svix-signature header does not match the body and the secret");
}
