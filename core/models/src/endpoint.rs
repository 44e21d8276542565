//! Where a model is, who runs it, and the headers that let us in.

use baton_config::{ModelApi, ModelConfig, Price, Vendor};
use baton_ports::model::{ModelError, ModelErrorKind, Request};
use baton_protocol::Secret;
use reqwest::Url;
use reqwest::header::{AUTHORIZATION, CONTENT_TYPE, HeaderMap, HeaderName, HeaderValue};
use sha2::{Digest, Sha256};

use crate::history::is_identifier;

pub struct Endpoint {
    pub url: Url,
    pub vendor: Vendor,
    pub model: String,
    pub effort: Option<String>,
    pub context: u32,
    pub price: Price,
    pub takes_tools: bool,
    pub is_multi_agent: bool,
    /// Longest first, so that masking one never leaves part of another showing.
    pub credentials: Vec<Secret>,
    headers: HeaderMap,
}

impl Endpoint {
    /// `path` gives the route, from the configured address's path.
    pub fn new(config: &ModelConfig, path: impl FnOnce(&str) -> String) -> Result<Self, ModelError> {
        let invalid =
            |what: &str| ModelError::new(ModelErrorKind::Permanent, format!("{}: {what}", config.name));
        let mut url = config.url.clone();
        if !matches!(url.scheme(), "http" | "https") {
            return Err(invalid("the model's `url` must start with http:// or https://"));
        }
        url.set_path(&path(config.url.path().trim_end_matches('/')));

        let mut headers = HeaderMap::new();
        headers.insert(CONTENT_TYPE, HeaderValue::from_static("application/json"));
        let (key_header, scheme) = if config.api == ModelApi::Anthropic {
            headers.insert("anthropic-version", HeaderValue::from_static("2023-06-01"));
            ("x-api-key", "")
        } else {
            (AUTHORIZATION.as_str(), "Bearer ")
        };
        // A key read from a file usually ends in a newline.
        let key = config.key.as_ref().map(|key| key.expose().trim()).filter(|key| !key.is_empty());
        if let Some(key) = key {
            let mut value = HeaderValue::try_from(format!("{scheme}{key}"))
                .map_err(|_| invalid("the model's `key` holds a line break or a control character"))?;
            value.set_sensitive(true);
            headers.insert(key_header, value);
        }
        for header in &config.headers {
            let unfit = || invalid(&format!("the header {} holds what HTTP cannot carry", header.name));
            let mut value = HeaderValue::try_from(header.value.expose()).map_err(|_| unfit())?;
            value.set_sensitive(true);
            headers.insert(HeaderName::try_from(&header.name).map_err(|_| unfit())?, value);
        }
        let mut credentials =
            Vec::from_iter(config.credentials().iter().map(|it| Secret::new(it.expose().trim())));
        credentials.retain(|secret| !secret.expose().is_empty());
        credentials.sort_by_key(|secret| std::cmp::Reverse(secret.expose().len()));
        Ok(Self {
            vendor: config.vendor,
            url,
            model: config.name.clone(),
            effort: config.effort.clone(),
            context: config.context,
            price: config.price,
            takes_tools: config.tools,
            is_multi_agent: config.is_multi_agent(),
            credentials,
            headers,
        })
    }

    pub fn headers(&self, request: &Request) -> HeaderMap {
        let mut headers = self.headers.clone();
        if self.vendor == Vendor::Xai
            && let Ok(conversation) = HeaderValue::try_from(cache_key(request))
        {
            headers.insert("x-grok-conv-id", conversation);
        }
        headers
    }

    /// Names the model in messages. The rest of the address may hold a credential.
    pub fn label(&self) -> String {
        let port = self.url.port().map(|port| format!(":{port}")).unwrap_or_default();
        format!("{} at {}{port}", self.model, self.url.host_str().unwrap_or_default())
    }
}

/// Routes a conversation to the server that holds its cache. It fits a header and 64 characters.
pub fn cache_key(request: &Request) -> String {
    let key = &request.cache_key;
    if is_identifier(key) { key.clone() } else { format!("{:x}", Sha256::digest(key)) }
}

#[cfg(test)]
pub mod tests {
    use baton_config::{Environment, Source, load};
    use baton_ports::model::Turn;
    use serde_json::{Value, json};

    use super::*;
    use crate::chat::Chat;
    use crate::format::Format;
    use crate::manners::Manners;
    use crate::responses::Responses;

    pub fn endpoint(url: &str, name: &str, format: &dyn Format) -> Endpoint {
        let url: Url = url.parse().unwrap();
        let (origin, key) = (url.origin().ascii_serialization(), baton_fakes::model::KEY);
        let entry = json!({"url": origin, "name": name, "key": key, "effort": "low", "price": {"input": 1, "output": 1}});
        let source = Source::from_files([("fleet.yaml", json!({"models": {"m": entry}}).to_string())]);
        let config = load(&source, &Environment::default()).unwrap().fleet.models["m"].clone();
        let config = ModelConfig { url, key: Some(format!("{key}\n").as_str().into()), ..config };
        Endpoint::new(&config, |base| format.path(base)).unwrap()
    }

    pub fn hello() -> Request {
        let turns = vec![Turn::User { text: "Hello".into(), images: Vec::new() }];
        Request {
            system: "Be brief.".into(),
            tools: Vec::new().into(),
            turns,
            max_output: 100,
            cache_key: "c1".into(),
            ..Request::default()
        }
    }

    /// The body less what every vendor is sent.
    fn particulars(url: &str, name: &str, format: &dyn Format) -> Value {
        let mut body = format.body(&endpoint(url, name, format), &hello(), Manners::default());
        let common = ["model", "messages", "input", "stream", "stream_options", "store"];
        body.as_object_mut().unwrap().retain(|field, _| !common.contains(&field.as_str()));
        body
    }

    #[test]
    fn each_vendor_of_chat_completions_is_sent_the_fields_that_it_reads() {
        let (router, effort) = ("https://openrouter.ai/api/v1", json!({"effort": "low"}));
        assert_eq!(
            particulars("http://localhost:8000/v1", "gpt-oss:20b", &Chat),
            json!({"max_tokens": 100, "reasoning_effort": "low"})
        );
        assert_eq!(
            particulars("https://api.openai.com/v1", "any", &Chat),
            json!({"max_completion_tokens": 100, "reasoning_effort": "low", "prompt_cache_key": "c1"})
        );
        assert_eq!(
            particulars("https://gateway.example/v1", "gpt-6-luna", &Chat),
            json!({"max_completion_tokens": 100, "reasoning_effort": "low"})
        );
        assert_eq!(
            particulars(router, "x-ai/grok-4.7", &Chat),
            json!({"max_tokens": 100, "reasoning": effort, "prompt_cache_key": "c1"})
        );
    }

    #[test]
    fn claude_on_openrouter_is_asked_to_cache() {
        let endpoint = endpoint("https://openrouter.ai/api/v1", "anthropic/claude-sonnet-5-6", &Chat);
        let (body, mark) = (Chat.body(&endpoint, &hello(), Manners::default()), json!({"type": "ephemeral"}));
        assert_eq!(body["cache_control"], mark);
        assert_eq!(
            body["messages"][0]["content"],
            json!([{"type": "text", "text": "Be brief.", "cache_control": mark}])
        );
    }

    #[test]
    fn each_vendor_of_responses_is_sent_the_fields_that_it_reads() {
        let (effort, include) = (json!({"effort": "low"}), ["reasoning.encrypted_content"]);
        assert_eq!(
            particulars("https://api.openai.com/v1", "gpt-6.2-sol", &Responses),
            json!({"max_output_tokens": 100, "reasoning": effort, "prompt_cache_key": "c1"})
        );
        assert_eq!(
            particulars("https://api.x.ai/v1", "grok-4.7", &Responses),
            json!({"max_output_tokens": 100, "reasoning": effort, "prompt_cache_key": "c1", "include": include})
        );
    }

    #[test]
    fn any_conversation_is_pinned_to_its_cache_at_xai() {
        let request = Request { cache_key: "語\n".repeat(50), ..hello() };
        let headers = endpoint("https://api.x.ai/v1", "grok-4.7", &Chat).headers(&request);
        assert_eq!(headers["x-grok-conv-id"].len(), 64);
        let elsewhere = endpoint("https://max.ai/v1", "grok-4.7", &Chat).headers(&request);
        assert!(!elsewhere.contains_key("x-grok-conv-id"));
    }

    #[test]
    fn the_address_keeps_its_query_and_the_label_hides_it() {
        let endpoint = endpoint("https://me:pw@gateway.example:8443/v1/?token=t", "m", &Chat);
        assert_eq!((endpoint.url.path(), endpoint.url.query()), ("/v1/chat/completions", Some("token=t")));
        assert_eq!(endpoint.label(), "m at gateway.example:8443");
    }
}
