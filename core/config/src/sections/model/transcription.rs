//! `transcription`.

use baton_protocol::{Money, Secret};
use schemars::{Schema, json_schema};
use url::Url;

use super::endpoint::{is_private, key, provider_url, vendor};
use super::{ModelEntry, ModelSection, identify};
use crate::catalog::{SPEECH_MODEL, SPEECH_PRICES};
use crate::problem::{Place, Report, excerpt};
use crate::yaml::{Field, Node, Reader, Setting, Value, section};
use crate::{Environment, ModelApi, ModelConfig, Price, Transcription};

section! {
    pub(crate) struct TranscriptionSection {
        /// `embedded`, or PROVIDER/MODEL. With a `url`, the server's name for the model.
        name: String,
        /// The base address of a server that has /audio/transcriptions, usually ending in /v1.
        url: Url,
        /// Default, at the provider's own address only: its usual variable.
        key: Secret,
        /// US dollars for a minute of sound. Known models have defaults.
        per_minute: Money,
    }
    required: [name]
}

/// The long form, or the short one, which is a `name` alone.
#[derive(Clone)]
pub(crate) struct TranscriptionEntry(TranscriptionSection);

impl Setting for TranscriptionEntry {
    fn read(node: &Node, place: &Place, reader: &mut Reader<'_>) -> Option<Self> {
        let Value::Text(_) = node.value else {
            return TranscriptionSection::read(node, place, reader).map(Self);
        };
        let ModelEntry(ModelSection { name, url, key, .. }) = ModelEntry::read(node, place, reader)?;
        Some(Self(TranscriptionSection { name, url, key, per_minute: Field::absent(place.clone()) }))
    }

    fn schema() -> Schema {
        let short = json_schema!({ "type": "string", "description": "`embedded`, or PROVIDER/MODEL" });
        json_schema!({ "oneOf": [short, TranscriptionSection::schema()] })
    }
}

pub(crate) fn transcription(
    field: &Field<TranscriptionEntry>,
    environment: &Environment,
    report: &mut Report,
) -> Option<Transcription> {
    let TranscriptionSection { mut name, url, key: written_key, per_minute } = field.get()?.0.clone();
    if name.get().is_some_and(|name| name.eq_ignore_ascii_case("embedded")) {
        name.value = Some(format!("embedded/{SPEECH_MODEL}"));
    }
    let section = ModelSection { name, url, key: written_key, ..ModelSection::default() };
    let (provider, api, name) = identify(&section, report)?;
    if !["openai", "mistral", "embedded"].contains(&provider.prefix) {
        let hint = "write `embedded`, a model of openai or mistral, or a server's `url` and `name`";
        report.refuse(&section.name.place, format!("{} has no route for speech", provider.prefix), hint);
        return None;
    }
    let url = match &section.url {
        Field { written: true, value, .. } => value.clone()?,
        absent => report.take(provider_url(provider, environment, &absent.place))?,
    };
    let key = key(&section, &url, provider, environment, report);
    let is_free = api == ModelApi::Embedded || is_private(&url, key.is_some());
    let known = SPEECH_PRICES
        .iter()
        .find(|(known, _)| *known == name)
        .map(|(_, dollars)| Money::from_dollars(*dollars));
    let Some(per_minute) = per_minute.value.or(known).or(is_free.then_some(Money::ZERO)) else {
        let message = format!("the price of `{}` is not known, and the budget needs it", excerpt(&name));
        report.refuse(&per_minute.place, message, "give it `name` and `per_minute`, in dollars");
        return None;
    };
    let model = ModelConfig {
        vendor: vendor(provider, &url),
        headers: Vec::new(),
        context: 0,
        max_output: 0,
        tools: false,
        small: false,
        effort: None,
        price: Price::default(),
        fallback: None,
        api,
        url,
        name,
        key,
    };
    Some(Transcription { model, per_minute })
}
