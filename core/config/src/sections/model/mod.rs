//! One entry of `models`.

mod endpoint;
mod headers;
mod price;
mod size;
mod transcription;

use baton_protocol::{Money, Secret};
use schemars::{Schema, json_schema};
use url::Url;

use self::endpoint::{is_private, key, vendor};
use self::headers::headers;
use self::price::{PriceSection, price};
use self::size::MAX_OUTPUT;
use super::mcp::Passed;
use crate::catalog::{self, ANTHROPIC, EMBEDDED, OPENAI, PROVIDERS, Provider};
use crate::problem::{Place, Report, excerpt, nearest};
use crate::yaml::{Count, Field, Named, Node, Reader, Setting, Value, choice, section};
use crate::{Environment, ModelApi, ModelConfig, Price, Vendor};

pub(crate) use endpoint::ollama_url;
pub(super) use endpoint::provider_url;
pub(crate) use transcription::{TranscriptionEntry, transcription};

/// In parameters.
const SMALL: u64 = 5_000_000_000;
/// With this the default model stays well under 4 GB.
const EMBEDDED_CONTEXT: u32 = 6144;
const PRIVATE_CONTEXT: u32 = 8192;
const HOSTED_CONTEXT: u32 = 32_768;
const EMBEDDED_MAX_OUTPUT: u32 = 400;

choice!(ModelApi {
    "openai-chat" => OpenaiChat, "openai-responses" => OpenaiResponses, "anthropic" => Anthropic, "embedded" => Embedded,
});

section! {
    pub(crate) struct ModelSection {
        /// The wire format. Default with a `url`: openai-chat.
        api: ModelApi,
        /// The base address, usually ending in /v1. Default: the provider's.
        url: Url,
        /// The provider's name for the model. With neither `api` nor `url`: PROVIDER/MODEL.
        name: String,
        /// Default, at the provider's own address only: its usual variable.
        key: Secret,
        /// Sent with every request.
        headers: Named<Passed>,
        /// The context window, in tokens.
        context: Count<256, 100_000_000>,
        /// The most tokens in one reply, reasoning included.
        max_output: Count<1, 10_000_000>,
        /// Whether it can call tools. Default: true, unless Ollama says otherwise, or it is a multi-agent model or an embedded SmolLM2.
        tools: bool,
        /// Whether code takes more of its steps for it. Default: true for an embedded model, and for one of Ollama's under 5 billion parameters.
        small: bool,
        /// Passed on as the provider's reasoning effort, such as low or high.
        effort: String,
        /// US dollars per million tokens. Known models have defaults.
        price: PriceSection,
        /// Another model, tried when this one fails.
        pub fallback: String,
    }
    required: [name]
}

/// The long form, or the short one, which is a `name` alone.
#[derive(Clone)]
pub(crate) struct ModelEntry(pub ModelSection);

impl Setting for ModelEntry {
    fn read(node: &Node, place: &Place, reader: &mut Reader<'_>) -> Option<Self> {
        match node.value {
            Value::Text(_) => Some(Self::short(&String::read(node, place, reader)?, place)),
            _ => ModelSection::read(node, place, reader).map(Self),
        }
    }

    fn schema() -> Schema {
        let short = json_schema!({ "type": "string", "description": "PROVIDER/MODEL" });
        json_schema!({ "oneOf": [short, ModelSection::schema()] })
    }
}

impl ModelEntry {
    pub fn short(name: &str, place: &Place) -> Self {
        Self(ModelSection {
            name: Field { place: place.clone(), written: true, value: Some(name.to_owned()) },
            url: Field::absent(place.clone()),
            key: Field::absent(place.clone()),
            price: Field::absent(place.clone()),
            ..ModelSection::default()
        })
    }

    /// Leaves `fallback` to the caller, who knows the other models.
    pub fn resolve(
        &self,
        environment: &Environment,
        spendable: Money,
        report: &mut Report,
    ) -> Option<ModelConfig> {
        let section = &self.0;
        let (provider, api, name) = identify(section, report)?;
        let url = if section.url.written {
            section.url.value.clone()?
        } else {
            report.take(provider_url(provider, environment, &section.url.place))?
        };
        let routes = ["/chat/completions", "/responses", "/messages"];
        if let Some(route) = routes.iter().find(|route| url.path().ends_with(*route)) {
            report.refuse(
                &section.url.place,
                "is a route, not a base address",
                format!("leave out `{route}`"),
            );
        }
        let key = key(section, &url, provider, environment, report);

        let embedded = api == ModelApi::Embedded;
        let vendor = vendor(provider, &url);
        let ollama = vendor == Vendor::Ollama;
        let served = if ollama { environment.served_model(&url, &name) } else { None };
        // A key that was refused still shows that the host wants one.
        let private = embedded || ollama || is_private(&url, section.key.written || key.is_some());
        let known = if !embedded && !ollama { catalog::known_model(&name) } else { None };
        let context = section.context.or(Count(match known {
            Some(known) => known.context,
            None if embedded => EMBEDDED_CONTEXT,
            None if ollama => size::ollama_context(served, environment),
            None if private => PRIVATE_CONTEXT.max(section.max_output.or(Count(0)).0 * 2),
            None => HOSTED_CONTEXT.max(section.max_output.or(Count(0)).0 * 2),
        }));
        let most = size::most_context(served);
        if context.0 > most {
            let message = format!("is more than the {most} tokens that Ollama gives this model");
            report.warn(&section.context.place, message, "lower it, or leave it out");
        }
        let context = context.0.min(most);
        let usual_output = if embedded { EMBEDDED_MAX_OUTPUT } else { MAX_OUTPUT };
        let max_output = section.max_output.or(Count(usual_output.min(context / 4))).0;
        if max_output >= context {
            let message = format!("leaves no room for a prompt in a context of {context} tokens");
            report.refuse(&section.max_output.place, message, "lower it, or raise `context`");
        }
        if embedded {
            section.effort.forbid(report, "for an embedded model");
            section.headers.forbid(report, "for an embedded model");
        }

        let is_anthropic = !section.url.written || url.as_str() == ANTHROPIC.url;
        let usual_price = known.map(|known| known.price).or(private.then(Price::default));
        let mut model = ModelConfig {
            headers: headers(section, api, is_anthropic, environment, report),
            price: price(&section.price, usual_price, api, &name, report)?,
            effort: section.effort.get().map(|effort| effort.to_lowercase()),
            // A SmolLM2 that is offered tools no longer answers even plain questions.
            tools: section
                .tools
                .or(served.is_none_or(|served| served.tools) && !(embedded && name.contains("SmolLM2"))),
            small: section
                .small
                .or(embedded || served.and_then(|it| it.parameters).is_some_and(|count| count < SMALL)),
            fallback: None,
            api,
            vendor,
            url,
            name,
            key,
            context,
            max_output,
        };
        if model.is_multi_agent() {
            if section.tools.value == Some(true) {
                report.refuse(&section.tools.place, "cannot be true for a multi-agent model", "leave it out");
            }
            model.tools = false;
        }
        model.price.overrun =
            size::overrun(vendor == Vendor::Xai, model.is_multi_agent(), model.effort.as_deref());
        let reasons_unasked = known.is_some_and(|known| known.reasons) || served.is_some_and(|it| it.thinks);
        if !section.max_output.written
            && model.effort.as_ref().map_or(reasons_unasked, |effort| effort != "none")
        {
            model.max_output = size::room_to_think(&model.price, context, spendable);
        }
        Some(model)
    }
}

/// Whose defaults apply, the wire format, and the provider's name for the model.
fn identify(section: &ModelSection, report: &mut Report) -> Option<(&'static Provider, ModelApi, String)> {
    let name = section.name.require(report, "give the provider's name for the model")?;
    if section.api.written || section.url.written {
        let api = if section.api.written { section.api.value? } else { ModelApi::OpenaiChat };
        let provider = match api {
            ModelApi::OpenaiChat | ModelApi::OpenaiResponses => &OPENAI,
            ModelApi::Anthropic => &ANTHROPIC,
            ModelApi::Embedded => &EMBEDDED,
        };
        return Some((provider, api, name));
    }
    let (prefix, model) = name.split_once('/').unwrap_or_default();
    match PROVIDERS.into_iter().find(|provider| provider.prefix.eq_ignore_ascii_case(prefix)) {
        Some(provider) if !model.is_empty() => Some((provider, provider.api, model.to_owned())),
        _ => {
            let prefixes = PROVIDERS.map(|provider| provider.prefix);
            let hint = match nearest(prefix, &prefixes) {
                Some(prefix) if !model.is_empty() => format!("did you mean `{prefix}/{}`?", excerpt(model)),
                _ => {
                    format!("the providers are {}; for any other, give `url` and `name`", prefixes.join(", "))
                }
            };
            report.refuse(&section.name.place, format!("`{}` is not PROVIDER/MODEL", excerpt(&name)), hint);
            None
        }
    }
}
