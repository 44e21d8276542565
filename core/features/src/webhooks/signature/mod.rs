//! Checks that a delivery comes from a webhook's sender, and says what marks a repeat of it.

#[cfg(test)]
mod tests;

use std::time::Duration;

use base64::prelude::{BASE64_STANDARD, BASE64_STANDARD_NO_PAD, Engine as _};
use baton_config::{Verify, Webhook};
use baton_protocol::Time;
use hmac::{Hmac, Mac as _};
use http::HeaderMap;
use serde::Deserialize;
use sha2::{Digest as _, Sha256};
use subtle::ConstantTimeEq as _;

/// How far from our clock, either way, a signed time may be. Each is what its sender advises.
const TOLERANCE: Duration = Duration::from_secs(300);
const LINEAR_TOLERANCE: Duration = Duration::from_secs(60);
/// A longer id is hashed.
const ID_BYTES: usize = 200;

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Verified {
    /// The delivery is a repeat if this webhook has seen any of these. With none, it never is.
    pub keys: Vec<String>,
}

/// The error is safe to log and to send back: it holds nothing of the secret or of the request.
pub(super) fn verify(
    webhook: &Webhook,
    headers: &HeaderMap,
    body: &[u8],
    now: Time,
) -> Result<Verified, String> {
    let secret = webhook.secret.expose();
    if secret.is_empty() {
        return Err("the webhook's secret is empty".to_owned());
    }
    let delivery = Delivery { secret, headers, body, now };
    let keys = match webhook.verify {
        Verify::Github => delivery.github(),
        Verify::Standard => delivery.standard(),
        Verify::Stripe => delivery.stripe(),
        Verify::Linear => delivery.linear(),
        Verify::Sentry => delivery.sentry(),
        Verify::Bearer => delivery.bearer(),
    }?;
    Ok(Verified { keys })
}

struct Delivery<'a> {
    secret: &'a str,
    headers: &'a HeaderMap,
    body: &'a [u8],
    now: Time,
}

type Keys = Result<Vec<String>, String>;

impl Delivery<'_> {
    fn github(&self) -> Keys {
        self.body_is_signed("X-Hub-Signature-256", "sha256=")?;
        Ok(self.unsigned_id_and_body(Some("X-GitHub-Delivery")))
    }

    fn linear(&self) -> Keys {
        #[derive(Deserialize)]
        struct Body {
            #[serde(rename = "webhookTimestamp")]
            sent: Time,
        }
        self.body_is_signed("Linear-Signature", "")?;
        let body: Body = serde_json::from_slice(self.body).map_err(|_| "the body has no webhookTimestamp")?;
        self.is_fresh(body.sent, LINEAR_TOLERANCE)?;
        Ok(self.unsigned_id_and_body(Some("Linear-Delivery")))
    }

    /// Sentry's timestamp is not signed, so it proves nothing, and its request id is new on every send.
    fn sentry(&self) -> Keys {
        self.body_is_signed("Sentry-Hook-Signature", "")?;
        Ok(self.unsigned_id_and_body(None))
    }

    fn standard(&self) -> Keys {
        let encoded = self.secret.strip_prefix("whsec_").unwrap_or(self.secret).trim_end_matches('=');
        let key = BASE64_STANDARD_NO_PAD.decode(encoded).ok().filter(|key| !key.is_empty());
        let key = key.ok_or("the webhook's secret is not whsec_ followed by base64")?;
        // Svix, whose scheme became the standard, still sends the headers under its own name.
        let is_svix =
            self.headers.contains_key("svix-signature") && !self.headers.contains_key("webhook-signature");
        let [id, sent, signature] = ["id", "timestamp", "signature"]
            .map(|part| format!("{}-{part}", if is_svix { "svix" } else { "webhook" }));
        let (id, sent) = (self.header(&id)?, self.header(&sent)?);
        let offered = (self.header(&signature)?.split(' '))
            .filter_map(|signature| BASE64_STANDARD.decode(signature.strip_prefix("v1,")?).ok());
        self.is_signed(&signature, &key, &format!("{id}.{sent}."), offered)?;
        self.is_fresh(seconds(sent)?, TOLERANCE)?;
        Ok(vec![id_key(id.as_bytes())])
    }

    fn stripe(&self) -> Keys {
        #[derive(Deserialize)]
        struct Body {
            id: String,
        }
        let header = self.header("Stripe-Signature")?;
        let fields = |name| header.split(',').filter_map(move |field| field.trim().strip_prefix(name));
        let sent = fields("t=").next().ok_or("the Stripe-Signature header has no t=")?;
        let offered = fields("v1=").filter_map(|signature| hex::decode(signature).ok());
        self.is_signed("Stripe-Signature", self.secret.as_bytes(), &format!("{sent}."), offered)?;
        self.is_fresh(seconds(sent)?, TOLERANCE)?;
        Ok(match serde_json::from_slice(self.body) {
            Ok(Body { id }) if !id.is_empty() => vec![id_key(id.as_bytes())],
            // Another sender that signs as Stripe does. The same body at the same second is a replay.
            _ => self.id(None).into_iter().chain([format!("signed:{sent}:{}", hash(self.body))]).collect(),
        })
    }

    fn bearer(&self) -> Keys {
        let token = (self.header("Authorization")?.split_once(' '))
            .and_then(|(scheme, token)| scheme.eq_ignore_ascii_case("bearer").then_some(token.trim_start()))
            .ok_or("the Authorization header is not a bearer token")?;
        // Comparing hashes hides the secret's length too.
        if !bool::from(Sha256::digest(token).ct_eq(&Sha256::digest(self.secret))) {
            return Err("the bearer token is wrong".to_owned());
        }
        Ok(self.id(None).into_iter().collect())
    }

    fn body_is_signed(&self, header: &str, prefix: &str) -> Result<(), String> {
        let offered = self.header(header)?.strip_prefix(prefix).and_then(|digits| hex::decode(digits).ok());
        self.is_signed(header, self.secret.as_bytes(), "", offered)
    }

    /// A sender that is changing its secret offers several signatures, and one is enough.
    fn is_signed(
        &self,
        header: &str,
        key: &[u8],
        before_body: &str,
        offered: impl IntoIterator<Item = Vec<u8>>,
    ) -> Result<(), String> {
        let mac = Hmac::<Sha256>::new_from_slice(key).map_err(|_| "the webhook's secret is no HMAC key")?;
        let expected = mac.chain_update(before_body).chain_update(self.body).finalize().into_bytes();
        let matches = offered.into_iter().any(|signature| expected.ct_eq(&signature).into());
        if matches {
            Ok(())
        } else {
            Err(format!("the {header} header does not match the body and the secret"))
        }
    }

    fn is_fresh(&self, sent: Time, tolerance: Duration) -> Result<(), String> {
        if self.now.since(sent).max(sent.since(self.now)) > tolerance {
            return Err(format!(
                "the signed time is more than {} seconds from our clock",
                tolerance.as_secs()
            ));
        }
        Ok(())
    }

    /// Where only the body is signed, a replay can carry a new id.
    fn unsigned_id_and_body(&self, id_header: Option<&str>) -> Vec<String> {
        self.id(id_header).into_iter().chain([format!("body:{}", hash(self.body))]).collect()
    }

    fn id(&self, header: Option<&str>) -> Option<String> {
        let mut values =
            header.into_iter().chain(["Idempotency-Key"]).filter_map(|name| self.headers.get(name));
        values.find(|value| !value.is_empty()).map(|value| id_key(value.as_bytes()))
    }

    fn header(&self, name: &str) -> Result<&str, String> {
        let value = self.headers.get(name).filter(|value| !value.is_empty());
        let value = value.ok_or_else(|| format!("the {name} header is missing"))?;
        str::from_utf8(value.as_bytes()).map_err(|_| format!("the {name} header is not text"))
    }
}

fn seconds(text: &str) -> Result<Time, &'static str> {
    let millis = text.parse::<i64>().ok().and_then(|seconds| seconds.checked_mul(1000));
    millis.map(Time::from_millis).ok_or("the signed time is not a number of seconds")
}

fn id_key(id: &[u8]) -> String {
    if id.len() <= ID_BYTES && id.iter().all(u8::is_ascii_graphic) {
        format!("id:{}", String::from_utf8_lossy(id))
    } else {
        format!("id-hash:{}", hash(id))
    }
}

fn hash(bytes: &[u8]) -> String {
    hex::encode(Sha256::digest(bytes))
}
