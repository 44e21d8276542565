//! The `request` tool: one HTTP request, into which code fills the bot's secrets.

mod draft;

use std::collections::HashMap;
use std::time::Duration;

use async_trait::async_trait;
use baton_config::{Bot, Web};
use baton_http::{Guard, cause};
use baton_ports::host::{Destination, WeakHost};
use baton_ports::outflow::{Outflow, site};
use baton_ports::tool::Caution;
use baton_ports::tool::{Effect, Intent, Tool, ToolContext, ToolOutput, ToolSpec};
use reqwest::header::{HeaderName, LOCATION};
use reqwest::{Client, Request, Response};
use serde_json::{Value, json};
use tokio::sync::OnceCell;
use tokio::time::{Instant, timeout_at};

use self::draft::Draft;
use crate::http;

const NAME: &str = "request";
const TIME: Duration = Duration::from_secs(60);
const MAX_REDIRECTS: usize = 5;
const MAX_BYTES: usize = 2 << 20;
/// The headers that a caller acts on. Cookies are credentials, and stay out.
const SHOWN: [&str; 7] =
    ["content-type", "content-length", "etag", "link", "location", "retry-after", "www-authenticate"];

pub(crate) struct Requests {
    guard: Guard,
    engine: WeakHost,
    client: OnceCell<Client>,
}

#[async_trait]
impl Tool for Requests {
    fn spec(&self) -> ToolSpec {
        let (text, object) =
            (json!({ "type": "string" }), json!({ "type": "object", "additionalProperties": true }));
        ToolSpec {
            name: NAME.into(),
            description: "Make one HTTP request. Write {{secret:NAME}} anywhere in it for a secret's value."
                .into(),
            parameters: json!({
                "type": "object",
                "properties": {
                    "url": text, "method": text, "headers": object, "json": object, "form": object, "body": text,
                    "basic": { "type": "string", "description": "user:password" },
                },
                "required": ["url"],
            }),
        }
    }

    fn effect(&self) -> Effect {
        Effect::Effectful
    }

    fn convert(&self, arguments: Value, _bot: &Bot) -> Result<Value, String> {
        let mut schema = self.spec().parameters;
        // A body may be any JSON, whichever of the two it is given as.
        for body in ["json", "body"] {
            schema["properties"][body] = json!({});
        }
        baton_ports::arguments::convert(&schema, arguments)
    }

    fn intent(&self, arguments: &Value, _bot: &Bot) -> Intent {
        // What cannot be read is never sent.
        let Ok(draft) = Draft::read(arguments) else {
            return Intent::new(NAME, spelt_out(arguments, "", ""), Effect::ReadOnly);
        };
        let seen = spelt_out(arguments, draft.method.as_str(), draft.url.host_str().unwrap_or_default());
        let (site, only_reads) = (site(&draft.url), draft.only_reads());
        let caution = Caution::new("the request may change something outside", &site);
        Intent {
            caution: (!only_reads).then_some(caution),
            reads_private: !draft.secret_names().is_empty(),
            outflow: match draft.bare_address() {
                Some(address) => Outflow::Addresses(vec![address.to_owned()]),
                None => Outflow::Site(site),
            },
            ..Intent::new(NAME, seen, if only_reads { Effect::ReadOnly } else { Effect::Effectful })
        }
    }

    async fn call(&self, arguments: Value, context: &ToolContext) -> ToolOutput {
        self.make(&arguments, context).await.unwrap_or_else(ToolOutput::error)
    }
}

impl Requests {
    pub(crate) fn new(web: &Web, engine: &WeakHost) -> Self {
        Self { guard: Guard::new(&web.allow_private), engine: engine.clone(), client: OnceCell::new() }
    }

    async fn make(&self, arguments: &Value, context: &ToolContext) -> Result<ToolOutput, String> {
        let not_sent = |problem: String| format!("Not sent: {problem}.");
        let draft = Draft::read(arguments).map_err(not_sent)?;
        self.guard.admit(&draft.url).await.map_err(|refusal| not_sent(refusal.to_string()))?;
        let mut values = HashMap::new();
        for name in draft.secret_names() {
            let engine = self.engine.upgrade().ok_or("Not sent: Baton is stopping.")?;
            let value = engine.use_secret(context, &name, Destination::Host(&draft.url)).await?;
            values.insert(name, value);
        }
        let request = draft.fill(&values).map_err(not_sent)?;
        let build = || http::guarded_client(&self.guard);
        let client = self.client.get_or_try_init(build).await.map_err(not_sent)?;

        let (deadline, reads) = (Instant::now() + TIME, draft.only_reads());
        let doubt = if reads { "" } else { " It may still have taken effect." };
        match timeout_at(deadline, self.send(client, request, reads)).await {
            Ok(Ok(response)) => Ok(show(response, deadline).await),
            Ok(Err(error)) if error.is_connect() => Err(not_sent(cause(error))),
            Ok(Err(error)) => Err(format!("The request failed: {}.{doubt}", cause(error))),
            Err(_) => Err(format!("There was no answer within {}s.{doubt}", TIME.as_secs())),
        }
    }

    /// Follows a redirect only for reading, and only within the origin: the gate and the secrets'
    /// bindings have seen no other.
    async fn send(&self, client: &Client, mut request: Request, reads: bool) -> reqwest::Result<Response> {
        for _ in 0..MAX_REDIRECTS {
            let Some(copy) = request.try_clone().filter(|_| reads) else { break };
            let response = client.execute(copy).await?;
            let location =
                if response.status().is_redirection() { response.headers().get(LOCATION) } else { None };
            let next = location.and_then(|location| request.url().join(location.to_str().ok()?).ok());
            match next
                .filter(|next| next.origin() == request.url().origin() && self.guard.check(next).is_ok())
            {
                Some(next) => *request.url_mut() = next,
                None => return Ok(response),
            }
        }
        client.execute(request).await
    }
}

/// Rules can count on `method` and `host`, however the model wrote or left out the two.
fn spelt_out(arguments: &Value, method: &str, host: &str) -> Value {
    let mut fields = arguments.as_object().cloned().unwrap_or_default();
    fields.extend([
        ("method".to_owned(), method.into()),
        ("host".to_owned(), host.trim_end_matches('.').into()),
    ]);
    fields.into()
}

/// Whole, since the engine scrubs a result before it cuts it.
async fn show(mut response: Response, deadline: Instant) -> ToolOutput {
    let status = response.status();
    let mut text = format!("HTTP {status}\n");
    let is_shown =
        |name: &HeaderName| SHOWN.contains(&name.as_str()) || name.as_str().contains("ratelimit-re");
    for (name, value) in response.headers().iter().filter(|(name, _)| is_shown(name)) {
        text += &format!("{name}: {}\n", String::from_utf8_lossy(value.as_bytes()));
    }
    if status.is_redirection() && response.headers().contains_key(LOCATION) {
        text += "(The redirect was not followed.)\n";
    }
    let mut body = Vec::new();
    if let Some(cut) = http::read_body(&mut response, &mut body, |_| MAX_BYTES, deadline).await {
        text += &format!("(The body was {cut}.)\n");
    }
    text += &if body.contains(&0) {
        format!("\n({} bytes that are not text)", body.len())
    } else {
        format!("\n{}", String::from_utf8_lossy(&body))
    };
    ToolOutput {
        is_error: status.is_client_error() || status.is_server_error(),
        ..ToolOutput::text(text.trim_end())
    }
}
