//! A scripted model provider on loopback. It speaks Chat Completions, Responses and Anthropic
//! Messages on one port, and refuses what the real ones refuse.
//!
//! ```no_run
//! # async fn example() {
//! use baton_fakes::model::{FakeModel, calls, says};
//!
//! let model = FakeModel::start().await;
//! model.script([calls("search", serde_json::json!({"queries": ["tides"]})), says("At noon.")]);
//! // Put `model.yaml()` in a fleet.yaml, and ask a bot.
//! assert!(model.next_request().await.offers("search"));
//! # }
//! ```

mod anthropic;
mod chat;
mod dialect;
mod request;
mod responses;
mod server;
mod step;
mod wire;

use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Duration;

use axum::serve::ListenerExt;
use tokio::net::TcpListener;
use tokio::sync::Mutex;
use tokio::task::JoinHandle;

pub use dialect::Dialect;
pub use request::{Call, Choice, Request, ToolResult, Turn};
use server::{Provider, lock};
pub use step::{
    Latch, Step, Tokens, calls, calls_raw, fails, hangs, out_of_credit, overflows, overloaded, rate_limited,
    refuses, says, sends,
};

/// The only key that the server accepts.
pub const KEY: &str = "fake-model-key-5f3a";
/// The model's name in [`FakeModel::yaml`]. The server accepts any.
pub const NAME: &str = "fake-model";

/// Only a failing test waits this long, so it allows for a heavily loaded machine.
const DEADLINE: Duration = Duration::from_secs(60);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Format {
    Chat,
    Responses,
    Anthropic,
}

impl Format {
    pub const ALL: [Self; 3] = [Self::Chat, Self::Responses, Self::Anthropic];

    /// The value of `api` in a fleet.
    pub fn api(self) -> &'static str {
        match self {
            Self::Chat => "openai-chat",
            Self::Responses => "openai-responses",
            Self::Anthropic => "anthropic",
        }
    }
}

/// Dropping it fails the test if it was sent an invalid request: see [`Self::take_rejections`].
pub struct FakeModel {
    address: SocketAddr,
    provider: Arc<Provider>,
    /// How many requests [`Self::next_request`] has handed out.
    taken: Mutex<usize>,
    server: JoinHandle<()>,
}

impl FakeModel {
    pub async fn start() -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").await.expect("loopback has a free port");
        let address = listener.local_addr().expect("a bound socket has an address");
        let listener = listener.tap_io(|socket| drop(socket.set_nodelay(true)));
        let provider = Arc::new(Provider::default());
        let routes = server::routes(provider.clone());
        let server = tokio::spawn(async { axum::serve(listener, routes).await.expect("serving never ends") });
        Self { address, provider, taken: Mutex::new(0), server }
    }

    /// Queues one step for each coming request.
    pub fn script(&self, steps: impl IntoIterator<Item = Step>) {
        lock(&self.provider.script).extend(steps);
    }

    /// Answers whenever the script is empty. With neither, a request gets a 400.
    pub fn respond(&self, responder: impl FnMut(&Request) -> Step + Send + 'static) {
        *lock(&self.provider.responder) = Some(Box::new(responder));
    }

    /// From now on a request whose [`Request::tokens`] exceed this overflows, and uses up no step.
    pub fn limit_context(&self, tokens: u64) {
        *lock(&self.provider.context) = Some(tokens);
    }

    /// From now on it also refuses what this kind of server does.
    pub fn imitate(&self, dialect: Dialect) {
        *lock(&self.provider.dialect) = Some(dialect);
    }

    pub fn url(&self) -> String {
        format!("http://{}/v1", self.address)
    }

    /// A `models:` section whose `default` is this server, over Chat Completions.
    pub fn yaml(&self) -> String {
        self.yaml_for(Format::Chat)
    }

    /// It ends inside `default`, so a line such as `"    context: 8000\n"` may be appended.
    pub fn yaml_for(&self, format: Format) -> String {
        format!("models:\n{}", self.yaml_entry("default", format))
    }

    /// One more entry of `models:`. The provider's name for it is [`NAME`].
    pub fn yaml_entry(&self, entry: &str, format: Format) -> String {
        let (api, url) = (format.api(), self.url());
        format!("  {entry}:\n    api: {api}\n    url: {url}\n    name: {NAME}\n    key: {KEY}\n")
    }

    /// Every valid request so far, oldest first.
    pub fn requests(&self) -> Vec<Request> {
        self.provider.requests.borrow().clone()
    }

    pub fn last_request(&self) -> Option<Request> {
        self.provider.requests.borrow().last().cloned()
    }

    /// The oldest request that this method has not yet returned. Fails the test if none comes.
    pub async fn next_request(&self) -> Request {
        let mut taken = self.taken.lock().await;
        let request = self.wait_for(|requests| requests.get(*taken)).await;
        *taken += 1;
        request
    }

    /// The first request, past or coming, that is `wanted`. Fails the test if none comes.
    pub async fn request_where(&self, wanted: impl Fn(&Request) -> bool) -> Request {
        self.wait_for(|requests| requests.iter().find(|request| wanted(request))).await
    }

    /// Why requests were refused as invalid. Taking the reasons excuses them.
    pub fn take_rejections(&self) -> Vec<String> {
        std::mem::take(&mut lock(&self.provider.rejections))
    }

    async fn wait_for(&self, pick: impl Fn(&[Request]) -> Option<&Request>) -> Request {
        let mut requests = self.provider.requests.subscribe();
        let arrival = requests.wait_for(|requests| pick(requests).is_some());
        let seen = tokio::time::timeout(DEADLINE, arrival).await.ok().and_then(Result::ok);
        let request = seen.and_then(|requests| pick(&requests).cloned());
        request.ok_or_else(|| self.take_rejections()).expect("the model got no such request; it rejected")
    }
}

impl Drop for FakeModel {
    fn drop(&mut self) {
        self.server.abort();
        let rejections = self.take_rejections();
        if std::thread::panicking() {
            rejections.iter().for_each(|reason| eprintln!("the model rejected a request: {reason}"));
        } else {
            assert!(rejections.is_empty(), "the model was sent invalid requests: {rejections:?}");
        }
    }
}
