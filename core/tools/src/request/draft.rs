//! A request as the model wrote it. Each secret is filled in with the escaping that its place needs.

use std::collections::HashMap;

use base64::Engine as _;
use base64::prelude::BASE64_STANDARD;
use baton_config::{fill_secret_names, secret_names};
use baton_protocol::Secret;
use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use reqwest::header::{AUTHORIZATION, CONTENT_TYPE, HeaderName, HeaderValue};
use reqwest::{Method, Request};
use serde_json::Value;
use url::{Url, form_urlencoded};

/// The last two are how WebDAV reads, as from a calendar.
const METHODS: [&str; 9] = ["GET", "HEAD", "POST", "PUT", "PATCH", "DELETE", "OPTIONS", "PROPFIND", "REPORT"];
/// With these, a request could reach another host than its address names, or pass for two.
const OURS: [&str; 6] = ["connection", "content-length", "host", "te", "transfer-encoding", "upgrade"];
const JSON: &str = "application/json";
const FORM: &str = "application/x-www-form-urlencoded";

type Values = HashMap<String, Secret>;

pub(super) struct Draft {
    pub method: Method,
    /// With no secret in it yet.
    pub url: Url,
    written_url: String,
    headers: Vec<(HeaderName, String)>,
    basic: Option<String>,
    body: Option<Body>,
}

enum Body {
    Text(String),
    Json(String),
    Form(Vec<(String, String)>),
}

impl Draft {
    pub fn read(arguments: &Value) -> Result<Self, String> {
        // Models often write `null`, `""` or `{}` for an argument that they mean to leave out.
        let given = |name: &str| arguments.get(name).filter(|value| !value.is_null() && *value != "");
        let written_url = given("url").and_then(Value::as_str).ok_or("give `url`")?.trim().to_owned();
        let url = address(&written_url, |_| "x".to_owned())?;
        if address(&written_url, |_| "y".to_owned())?.origin() != url.origin() {
            return Err("a secret cannot stand in the host's name".to_owned());
        }

        let form = pairs(given("form"), "form")?;
        let mut bodies = Vec::from_iter((!form.is_empty()).then_some(Body::Form(form)));
        bodies.extend(given("body").map(|body| match body {
            Value::String(text) => Body::Text(text.clone()),
            json => Body::Json(json.to_string()),
        }));
        let method = given("method").map(|method| text(method).trim().to_uppercase());
        let needs_body = bodies.is_empty() && matches!(method.as_deref(), Some("POST" | "PUT" | "PATCH"));
        bodies.extend(given("json").map(text).filter(|json| needs_body || json != "{}").map(Body::Json));
        if bodies.len() > 1 {
            return Err("give only one of `json`, `form` and `body`".to_owned());
        }
        let method = match method {
            Some(written) => written.parse().ok().filter(|_| METHODS.contains(&written.as_str())),
            None => Some(if bodies.is_empty() { Method::GET } else { Method::POST }),
        };
        let method = method.ok_or_else(|| format!("`method` must be one of {}", METHODS.join(", ")))?;

        let mut headers = Vec::new();
        for (name, value) in pairs(given("headers"), "headers")? {
            let name = HeaderName::try_from(name.trim()).map_err(|_| "a header's name is not valid")?;
            if OURS.contains(&name.as_str()) {
                return Err(format!("the header {name} cannot be set"));
            }
            headers.push((name, value));
        }
        Ok(Self { method, url, written_url, headers, basic: given("basic").map(text), body: bodies.pop() })
    }

    /// Its address, if it sends nothing else.
    pub fn bare_address(&self) -> Option<&str> {
        let is_bare = self.only_reads() && self.headers.is_empty() && self.basic.is_none();
        (is_bare && self.secret_names().is_empty()).then_some(&self.written_url)
    }

    /// Many servers let a header or a parameter turn a GET into something else.
    pub fn only_reads(&self) -> bool {
        [Method::GET, Method::HEAD].contains(&self.method)
            && self.body.is_none()
            && !self.headers.iter().any(|(name, _)| name.as_str().contains("method"))
            && !self.url.query_pairs().any(|(name, _)| name == "_method")
    }

    pub fn secret_names(&self) -> Vec<String> {
        let mut texts = vec![&self.written_url];
        texts.extend(self.headers.iter().map(|(_, value)| value).chain(&self.basic));
        match &self.body {
            Some(Body::Text(text) | Body::Json(text)) => texts.push(text),
            Some(Body::Form(fields)) => texts.extend(fields.iter().map(|(_, value)| value)),
            None => {}
        }
        let mut names: Vec<String> = texts.into_iter().flat_map(|text| secret_names(text)).collect();
        names.sort();
        names.dedup();
        names
    }

    pub fn fill(&self, values: &Values) -> Result<Request, String> {
        let value = |name: &str| values.get(name).map_or("", Secret::expose);
        let plain = |text: &str| fill_secret_names(text, |name| value(name).to_owned());
        let in_url = |name: &str| utf8_percent_encode(value(name), NON_ALPHANUMERIC).to_string();
        let in_json = |name: &str| {
            let quoted = Value::from(value(name)).to_string();
            quoted.get(1..quoted.len() - 1).unwrap_or_default().to_owned()
        };
        let mut request = Request::new(self.method.clone(), address(&self.written_url, in_url)?);
        if request.url().origin() != self.url.origin() {
            return Err("a secret cannot stand in the host's name".to_owned());
        }

        let mut headers: Vec<_> =
            self.headers.iter().map(|(name, text)| (name.clone(), plain(text))).collect();
        let basic =
            self.basic.as_ref().map(|login| format!("Basic {}", BASE64_STANDARD.encode(plain(login))));
        headers.extend(basic.map(|basic| (AUTHORIZATION, basic)));
        let declared =
            headers.iter().find(|(name, _)| *name == CONTENT_TYPE).map(|(_, kind)| kind.to_lowercase());
        let declares = |kind: &str| declared.as_ref().is_some_and(|declared| declared.contains(kind));
        if let Some(body) = &self.body {
            let (kind, body) = match body {
                Body::Text(text) if declares("json") => (JSON, fill_secret_names(text, in_json)),
                Body::Text(text) if declares(FORM) => (FORM, fill_secret_names(text, in_url)),
                Body::Text(text) => ("text/plain; charset=utf-8", plain(text)),
                Body::Json(text) => (JSON, fill_secret_names(text, in_json)),
                Body::Form(fields) => {
                    let fields = fields.iter().map(|(name, text)| (name, plain(text)));
                    (FORM, form_urlencoded::Serializer::new(String::new()).extend_pairs(fields).finish())
                }
            };
            headers.extend(declared.is_none().then(|| (CONTENT_TYPE, kind.to_owned())));
            *request.body_mut() = Some(body.into());
        }
        for (name, text) in headers {
            let mut value =
                HeaderValue::from_str(&text).map_err(|_| format!("the header {name} holds a line break"))?;
            value.set_sensitive(true);
            request.headers_mut().append(name, value);
        }
        Ok(request)
    }
}

fn address(written: &str, value: impl FnMut(&str) -> String) -> Result<Url, String> {
    Url::parse(&fill_secret_names(written, value))
        .map_err(|error| format!("`url` is not a web address ({error})"))
}

/// An object's fields, as text. Some models write the object as a string.
fn pairs(object: Option<&Value>, name: &str) -> Result<Vec<(String, String)>, String> {
    match object.map(|object| serde_json::from_str::<Value>(&text(object))) {
        None => Ok(Vec::new()),
        Some(Ok(Value::Object(fields))) => {
            Ok(fields.iter().map(|(key, field)| (key.clone(), text(field))).collect())
        }
        Some(_) => Err(format!("`{name}` must be an object")),
    }
}

fn text(value: &Value) -> String {
    value.as_str().map_or_else(|| value.to_string(), str::to_owned)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn sent(arguments: Value) -> Result<Request, String> {
        Draft::read(&arguments)?.fill(&[("key".to_owned(), Secret::from("a\"b&c d/"))].into())
    }

    #[test]
    fn a_secret_is_escaped_for_the_place_that_it_goes_to() {
        let url = "https://api.example/{{secret:key}}?key={{secret:key}}";
        let request = sent(json!({ "url": url, "basic": "me:{{secret:key}}" })).unwrap();
        assert_eq!(request.url().as_str(), "https://api.example/a%22b%26c%20d%2F?key=a%22b%26c%20d%2F");
        assert_eq!(request.headers()[AUTHORIZATION], "Basic bWU6YSJiJmMgZC8=");

        for (mut arguments, body) in [
            (json!({ "json": { "key": "{{secret:key}}" } }), r#"{"key":"a\"b&c d/"}"#),
            (json!({ "form": { "key": "{{secret:key}}" }, "json": {} }), "key=a%22b%26c+d%2F"),
            (json!({ "body": "\"{{secret:key}}\"", "headers": { "Content-Type": JSON } }), r#""a\"b&c d/""#),
            (json!({ "body": "{{secret:key}}" }), "a\"b&c d/"),
        ] {
            arguments["url"] = "https://api.example/".into();
            let request = sent(arguments).unwrap();
            assert_eq!(
                (request.method(), request.body().unwrap().as_bytes()),
                (&Method::POST, Some(body.as_bytes()))
            );
        }
    }

    #[test]
    fn a_request_cannot_pass_for_another() {
        for (arguments, problem) in [
            (json!({ "url": "https://{{secret:key}}.example.org/" }), "host's name"),
            (json!({ "url": "https://a.example/", "headers": { "Host": "b.example" } }), "cannot be set"),
            (json!({ "url": "https://a.example/", "headers": { "A": "b\r\nC: d" } }), "line break"),
            (json!({ "url": "https://a.example/", "method": "TRACE" }), "`method`"),
        ] {
            assert!(sent(arguments).unwrap_err().contains(problem), "{problem}");
        }
        for (arguments, reads) in [
            (json!({ "url": "https://a.example/", "method": "head", "json": {}, "body": "" }), true),
            (
                json!({ "url": "https://a.example/", "headers": { "X-HTTP-Method-Override": "DELETE" } }),
                false,
            ),
            (json!({ "url": "https://a.example/?_method=DELETE" }), false),
            (json!({ "url": "https://a.example/", "method": "GET", "body": "drop" }), false),
        ] {
            assert_eq!(Draft::read(&arguments).unwrap().only_reads(), reads, "{arguments}");
        }
    }
}
