//! One entry of `models`.

use baton_protocol::{Money, Secret};
use schemars::{Schema, json_schema};
use url::{Host, Url};

use crate::catalog::{self, ANTHROPIC, EMBEDDED, OLLAMA, OPENAI, PROVIDERS, Provider};
use crate::problem::{Place, Problem, Report, excerpt, nearest};
use crate::yaml::{Count, Field, Node, Reader, Setting, Value, base_url, choice, section};
use crate::{Environment, LongPrompt, ModelApi, ModelConfig, Price};

/// Ollama's default, past which it cuts a prompt silently. The embedded model gets the same.
const SMALL_CONTEXT: u32 = 4096;
const PRIVATE_CONTEXT: u32 = 8192;
const HOSTED_CONTEXT: u32 = 32_768;
/// Every call reserves the cost of this much output, so more would crowd out `per_trigger`.
const MAX_OUTPUT: u32 = 4096;
const EMBEDDED_MAX_OUTPUT: u32 = 400;
const OLLAMA_PORT: u16 = 11434;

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
        /// The context window, in tokens.
        context: Count<256, 100_000_000>,
        /// The most tokens in one reply.
        max_output: Count<1, 10_000_000>,
        /// Passed on as the provider's reasoning effort, such as low or high.
        effort: String,
        /// US dollars per million tokens. Known models have defaults.
        price: PriceSection,
        /// Another model, tried when this one fails.
        pub fallback: String,
    }
    required: [name]
}

section! {
    struct PriceSection {
        /// Prompt tokens.
        input: Money,
        /// Prompt tokens read from the provider's cache.
        cached: Money,
        /// Prompt tokens written to the provider's cache.
        cache_write: Money,
        /// Reply tokens, reasoning included.
        output: Money,
        /// How the provider reprices a whole request once its prompt is long.
        long_prompt: LongPromptSection,
    }
}

section! {
    struct LongPromptSection {
        /// The longest prompt at the usual price.
        above_tokens: Count<1, 100_000_000>,
        /// Multiplies the prices of the prompt. Default: 1.
        input_factor: f64,
        /// Multiplies the price of the reply. Default: 1.
        output_factor: f64,
    }
    required: [above_tokens]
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
    pub fn resolve(&self, environment: &Environment, report: &mut Report) -> Option<ModelConfig> {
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
        let ollama = provider.prefix == OLLAMA.prefix || url.port() == Some(OLLAMA_PORT);
        // A key that was refused still shows that the host wants one.
        let private = embedded || ollama || is_private(&url, section.key.written || key.is_some());
        let known = catalog::known_model(&name).filter(|_| !embedded && !ollama);
        let context = section.context.or(Count(match known {
            Some(known) => known.context,
            None if embedded => SMALL_CONTEXT,
            None if ollama => ollama_context(environment),
            None if private => PRIVATE_CONTEXT.max(section.max_output.or(Count(0)).0 * 2),
            None => HOSTED_CONTEXT.max(section.max_output.or(Count(0)).0 * 2),
        }));
        let usual_output = if embedded { EMBEDDED_MAX_OUTPUT } else { MAX_OUTPUT };
        let max_output = section.max_output.or(Count(usual_output.min(context.0 / 4))).0;
        if max_output >= context.0 {
            let message = format!("leaves no room for a prompt in a context of {} tokens", context.0);
            report.refuse(&section.max_output.place, message, "lower it, or raise `context`");
        }
        if embedded {
            section.effort.forbid(report, "for an embedded model");
        }

        let usual_price = known.map(|known| known.price).or(private.then(Price::default));
        Some(ModelConfig {
            price: price(&section.price, usual_price, api, &name, report)?,
            effort: section.effort.get().map(|effort| effort.to_lowercase()),
            context: context.0,
            fallback: None,
            api,
            url,
            name,
            key,
            max_output,
        })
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
            let hint = match nearest(prefix, &prefixes).filter(|_| !model.is_empty()) {
                Some(prefix) => format!("did you mean `{prefix}/{}`?", excerpt(model)),
                None => {
                    format!("the providers are {}; for any other, give `url` and `name`", prefixes.join(", "))
                }
            };
            report.refuse(&section.name.place, format!("`{}` is not PROVIDER/MODEL", excerpt(&name)), hint);
            None
        }
    }
}

fn provider_url(provider: &Provider, environment: &Environment, place: &Place) -> Result<Url, Problem> {
    let unusable = |hint| place.problem(format!("{} is not a usable address", provider.url_variable), hint);
    let text = environment.get(provider.url_variable).unwrap_or(provider.url).trim();
    let ollama = provider.prefix == OLLAMA.prefix;
    let mut url = if ollama { base_url(&ollama_address(text)) } else { base_url(text) }.map_err(unusable)?;
    // By custom these two variables leave out the version, and the others include it.
    if (ollama || provider.api == ModelApi::Anthropic) && !url.path().ends_with("/v1") {
        url.set_path(&format!("{}/v1", url.path().trim_end_matches('/')));
    }
    Ok(url)
}

/// `OLLAMA_HOST` also tells the server where to listen, so it may be as bare as `0.0.0.0` or `:8000`.
fn ollama_address(text: &str) -> String {
    let text = text.replace("[::]", "[::1]");
    let address = match text.rsplit_once(':') {
        _ if text.contains("://") => text,
        Some(("", port)) => format!("http://127.0.0.1:{port}"),
        Some((_, port)) if !port.ends_with(']') => format!("http://{text}"),
        _ => format!("http://{}:{OLLAMA_PORT}", text.trim_end_matches('/')),
    };
    address.replace("://0.0.0.0", "://127.0.0.1")
}

fn ollama_context(environment: &Environment) -> u32 {
    let tokens = environment.get("OLLAMA_CONTEXT_LENGTH").and_then(|text| text.trim().parse().ok());
    tokens.filter(|tokens| *tokens >= 256).unwrap_or(SMALL_CONTEXT)
}

/// A provider's variable is sent only to that provider's address, never to some other `url`.
fn key(
    section: &ModelSection,
    url: &Url,
    provider: &'static Provider,
    environment: &Environment,
    report: &mut Report,
) -> Option<Secret> {
    if section.key.written {
        return section.key.value.clone();
    }
    let is_home =
        |provider: &Provider| Url::parse(provider.url).is_ok_and(|home| home.origin() == url.origin());
    let owner =
        if section.url.written { PROVIDERS.into_iter().find(|other| is_home(other))? } else { provider };
    let variable = owner.key_variable?;
    let key = environment.get(variable).map(|key| Secret::new(key.trim()));
    if key.is_none() && is_home(owner) {
        let hint = format!("set {variable} in the environment, or in a `.env` file in the fleet's folder");
        report.refuse(&section.key.place, format!("there is no key for {}", owner.prefix), hint);
    }
    key
}

/// Judged from the address alone. A named host that wants a key may be a gateway to a paid model.
fn is_private(url: &Url, has_key: bool) -> bool {
    match url.host() {
        Some(Host::Ipv4(ip)) => {
            // 100.64.0.0/10, which mesh VPNs hand out.
            let shared = matches!(ip.octets(), [100, 64..=127, ..]);
            ip.is_loopback() || ip.is_private() || ip.is_link_local() || ip.is_unspecified() || shared
        }
        Some(Host::Ipv6(ip)) => ip.is_loopback() || ip.is_unique_local() || ip.is_unicast_link_local(),
        Some(Host::Domain(host)) => match host.trim_end_matches('.').rsplit_once('.') {
            None if host.trim_end_matches('.') == "localhost" => true,
            Some((_, "localhost")) => true,
            None | Some((_, "local" | "internal" | "svc")) => !has_key,
            Some(_) => false,
        },
        None => false,
    }
}

fn price(
    field: &Field<PriceSection>,
    usual: Option<Price>,
    api: ModelApi,
    name: &str,
    report: &mut Report,
) -> Option<Price> {
    let Some(section) = field.get() else {
        if usual.is_none() && !field.written {
            let guess = nearest(name, &catalog::known_names())
                .map(|known| format!("did you mean `{known}`? If not, "));
            let hint =
                "give it `name` and `price: { input: 1.25, output: 2.50 }`, in dollars per million tokens";
            let message = format!("the price of `{}` is not known, and the budget needs it", excerpt(name));
            report.refuse(&field.place, message, format!("{}{hint}", guess.unwrap_or_default()));
        }
        return usual;
    };
    if usual.is_none() {
        for part in [&section.input, &section.output] {
            part.require(report, "give it in dollars per million tokens");
        }
    }
    let mut usual = usual.unwrap_or_default();
    if let Some(input) = section.input.value {
        // Assuming no discount, and Anthropic's surcharge, keeps the budget on the safe side.
        let surcharge = if api == ModelApi::Anthropic { input.nanos() / 4 } else { 0 };
        usual = Price { input, cached: input, cache_write: input + Money::from_nanos(surcharge), ..usual };
    }
    let long_prompt = section.long_prompt.get().and_then(|long| {
        Some(LongPrompt {
            above_tokens: long
                .above_tokens
                .require(report, "give the longest prompt at the usual price")?
                .0
                .into(),
            input_factor: long.input_factor.or(1.0),
            output_factor: long.output_factor.or(1.0),
        })
    });
    Some(Price {
        input: usual.input,
        cached: section.cached.or(usual.cached),
        cache_write: section.cache_write.or(usual.cache_write),
        output: section.output.or(usual.output),
        long_prompt: long_prompt.or(usual.long_prompt),
    })
}
