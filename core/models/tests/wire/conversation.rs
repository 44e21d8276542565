//! Keeps a history as the engine does.

use baton_config::{ModelApi, ModelConfig, Price, Vendor};
use baton_fakes::model::{self as fake, FakeModel, Format, KEY, NAME, Step, sends};
use baton_ports::model::{ModelError, Reply, Request, ToolCall, Turn};
use baton_ports::tool::ToolSpec;
use serde_json::{Value, json};

pub struct Conversation {
    pub server: FakeModel,
    pub config: ModelConfig,
    pub request: Request,
    /// The pieces of text that the latest call streamed.
    pub streamed: Vec<String>,
}

impl Conversation {
    pub async fn start(format: Format) -> Self {
        println!("format: {format:?}");
        let server = FakeModel::start().await;
        let config = ModelConfig {
            api: match format {
                Format::Chat => ModelApi::OpenaiChat,
                Format::Responses => ModelApi::OpenaiResponses,
                Format::Anthropic => ModelApi::Anthropic,
            },
            url: server.url().parse().expect("the server has an address"),
            name: NAME.into(),
            vendor: Vendor::Other,
            key: Some(KEY.into()),
            headers: Vec::new(),
            tools: true,
            small: false,
            context: 8000,
            max_output: 500,
            effort: Some("low".into()),
            price: Price::default(),
            fallback: None,
        };
        let parameters = json!({"type": "object", "properties": {"q": {"type": "string"}}});
        let request = Request {
            system: "Be brief.".into(),
            tools: vec![ToolSpec { name: "search".into(), description: "Searches.".into(), parameters }]
                .into(),
            turns: vec![user("Hello")],
            max_output: 500,
            cache_key: "c1".into(),
            ..Request::default()
        };
        Self { server, config, request, streamed: Vec::new() }
    }

    pub async fn attempt(&mut self, step: Step) -> Result<Reply, ModelError> {
        self.server.script([step]);
        self.streamed.clear();
        let model = baton_models::connect(&self.config)?;
        model.call(&self.request, &mut |text| self.streamed.push(text.into())).await
    }

    pub async fn failure(&mut self, step: Step) -> ModelError {
        self.attempt(step).await.expect_err("the call should fail")
    }

    /// Adds the reply to the history, by way of its stored form, and then whatever must follow it.
    pub async fn step(&mut self, step: Step) -> Reply {
        let reply = self.attempt(step).await.expect("the call should succeed");
        assert_eq!(self.streamed.concat(), reply.text);
        let stored = reply.opaque.as_ref().map(Value::to_string);
        let opaque = stored.map(|stored| stored.parse().expect("it was JSON"));
        let turns = &mut self.request.turns;
        turns.push(Turn::Assistant { text: reply.text.clone(), calls: reply.calls.clone(), opaque });
        turns.extend(reply.calls.iter().map(|call| result(&call.id, &format!("found {}", call.arguments))));
        if reply.calls.is_empty() {
            turns.push(user("Go on"));
        }
        reply
    }

    /// What the provider is sent next.
    pub async fn next_request(&mut self) -> fake::Request {
        self.step(fake::says("Done.")).await;
        self.server.last_request().expect("a request was made")
    }
}

pub fn user(text: &str) -> Turn {
    Turn::User { text: text.into(), images: Vec::new() }
}

pub fn result(call_id: &str, text: &str) -> Turn {
    Turn::ToolResult { call_id: call_id.into(), text: text.into(), is_error: false, images: Vec::new() }
}

pub fn call(id: &str, name: &str, arguments: &str) -> ToolCall {
    ToolCall { id: id.into(), name: name.into(), arguments: arguments.into() }
}

/// Exactly these events, and no `[DONE]`.
pub fn stream(events: impl IntoIterator<Item = Value>) -> Step {
    sends(
        "text/event-stream",
        events.into_iter().map(|event| format!("data: {event}\n\n")).collect::<String>(),
    )
}

pub fn thoughts(request: &fake::Request) -> Vec<&str> {
    let turns = request.turns.iter();
    turns
        .filter_map(
            |turn| if let fake::Turn::Assistant { thought, .. } = turn { thought.as_deref() } else { None },
        )
        .collect()
}
