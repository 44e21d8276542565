//! `webhooks`.

use std::collections::BTreeMap;

use baton_protocol::Secret;

use super::names;
use crate::problem::Report;
use crate::yaml::{Field, Named, choice, section};
use crate::{Verify, Webhook};

choice!(Verify {
    "github" => Github, "standard" => Standard, "stripe" => Stripe, "linear" => Linear, "sentry" => Sentry,
    "bearer" => Bearer,
});

section! {
    pub(crate) struct WebhookSection {
        /// How the sender proves itself.
        verify: Verify,
        /// The signing secret, or the bearer token.
        secret: Secret,
    }
    required: [verify, secret]
}

pub(crate) fn webhooks(
    field: &Field<Named<WebhookSection>>,
    report: &mut Report,
) -> BTreeMap<String, Webhook> {
    let webhooks = field.entries().filter_map(|(name, section, place)| {
        names::check(name, place, report);
        Some((name.to_owned(), webhook(section, report)?))
    });
    webhooks.collect()
}

fn webhook(section: &WebhookSection, report: &mut Report) -> Option<Webhook> {
    let verify =
        section.verify.require(report, "choose from: github, standard, stripe, linear, sentry, bearer");
    let secret =
        section.secret.require(report, "give the secret that the sender has, like ${WEBHOOK_SECRET}")?;
    if verify == Some(Verify::Standard) && !is_standard_key(secret.expose()) {
        let hint = "copy it whole from the sender: whsec_, then base64";
        report.refuse(&section.secret.place, "is not a Standard Webhooks secret", hint);
    }
    Some(Webhook { verify: verify?, secret })
}

/// This scheme signs with the decoded bytes, so any other text would fail every delivery.
fn is_standard_key(secret: &str) -> bool {
    let digits = secret.strip_prefix("whsec_").unwrap_or(secret).trim_end_matches('=');
    !digits.is_empty()
        && digits.len() % 4 != 1
        && digits.chars().all(|c| c.is_ascii_alphanumeric() || matches!(c, '+' | '/'))
}
