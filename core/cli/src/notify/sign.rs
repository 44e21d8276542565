//! Signs an event as its webhook's usual sender would.

use anyhow::{Context as _, Result};
use base64::Engine as _;
use base64::prelude::{BASE64_STANDARD, BASE64_STANDARD_NO_PAD};
use baton_config::{Verify, Webhook};
use baton_protocol::Time;
use hmac::{Hmac, Mac as _};
use reqwest::header::{HeaderMap, HeaderValue};
use serde_json::{Map, Value};
use sha2::Sha256;

use super::Event;

/// The headers, and the body that they vouch for.
pub(super) fn sign(webhook: &Webhook, event: &Event, now: Time) -> Result<(HeaderMap, String)> {
    let (secret, id, seconds) = (webhook.secret.expose(), event.id.clone(), now.millis() / 1000);
    let body = body(webhook.verify, event, now)?;
    let in_hex = |before: &str| mac(secret.as_bytes(), before, &body).map(hex::encode);
    let mut headers = match webhook.verify {
        Verify::Bearer => vec![("authorization", format!("Bearer {secret}"))],
        Verify::Github => {
            vec![("x-hub-signature-256", format!("sha256={}", in_hex("")?)), ("x-github-delivery", id)]
        }
        Verify::Linear => vec![("linear-signature", in_hex("")?), ("linear-delivery", id)],
        Verify::Sentry => vec![("sentry-hook-signature", in_hex("")?)],
        Verify::Stripe => {
            vec![("stripe-signature", format!("t={seconds},v1={}", in_hex(&format!("{seconds}."))?))]
        }
        Verify::Standard => {
            let encoded = secret.strip_prefix("whsec_").unwrap_or(secret).trim_end_matches('=');
            let key = BASE64_STANDARD_NO_PAD.decode(encoded).ok().context("the secret is not base64")?;
            let signature = BASE64_STANDARD.encode(mac(&key, &format!("{id}.{seconds}."), &body)?);
            let signature = ("webhook-signature", format!("v1,{signature}"));
            vec![signature, ("webhook-id", id), ("webhook-timestamp", seconds.to_string())]
        }
    };
    headers.push(("idempotency-key", event.id.clone()));
    let mut map = HeaderMap::new();
    for (name, value) in headers {
        map.insert(name, HeaderValue::try_from(value).context("the secret cannot go in a header")?);
    }
    Ok((map, body))
}

/// Where a scheme signs no id, the fleet takes the same body for a replay. So the id goes in the body.
fn body(verify: Verify, event: &Event, now: Time) -> Result<String> {
    let object = || {
        anyhow::Ok(match serde_json::from_str(&event.body)? {
            Value::Object(fields) => fields,
            other => Map::from_iter([("value".to_owned(), other)]),
        })
    };
    Ok(match verify {
        Verify::Bearer | Verify::Standard => event.body.clone(),
        Verify::Github | Verify::Sentry => event.body.clone() + as_blanks(&event.id).as_str(),
        Verify::Linear => {
            let mut fields = object()?;
            fields.insert("webhookTimestamp".to_owned(), now.millis().into());
            Value::Object(fields).to_string() + as_blanks(&event.id).as_str()
        }
        Verify::Stripe => {
            let mut fields = object()?;
            if let Some(own) = fields.insert("id".to_owned(), event.id.as_str().into()) {
                fields.insert("original_id".to_owned(), own);
            }
            Value::Object(fields).to_string()
        }
    })
}

/// A space or a tab for each bit. After JSON, they change its bytes and not its meaning.
fn as_blanks(id: &str) -> String {
    id.bytes()
        .flat_map(|byte| (0..8).map(move |bit| if (byte >> bit) & 1 == 0 { ' ' } else { '\t' }))
        .collect()
}

fn mac(key: &[u8], before_body: &str, body: &str) -> Result<Vec<u8>> {
    let mac = Hmac::<Sha256>::new_from_slice(key).ok().context("the secret is no HMAC key")?;
    Ok(mac.chain_update(before_body).chain_update(body).finalize().into_bytes().to_vec())
}
