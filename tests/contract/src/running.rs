use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use axum::body::{Body, to_bytes};
use axum::extract::{Request, State};
use axum::http::StatusCode;
use axum::response::{IntoResponse, Response};
use baton_fakes::stage::PATIENCE;
use baton_protocol::{
    Adapter, AdapterError, Connector, Delivery, Host, HostError, Outgoing, Post, PostId, SendOutcome,
};
use tokio::net::TcpListener;
use tokio::sync::watch;
use tokio::task::JoinSet;
use tokio::time::{sleep, timeout};

use crate::MemoryHost;

const RETRY_PAUSE: Duration = Duration::from_millis(200);

/// One account, kept connected as Baton would keep it. Dropping it is a crash.
pub struct Running {
    pub host: Arc<MemoryHost>,
    /// Where [`Adapter::handle_http`] is served.
    pub hook: String,
    status: watch::Receiver<Status>,
    tasks: JoinSet<()>,
}

#[derive(Default)]
struct Status {
    adapter: Option<Arc<dyn Adapter>>,
    last_error: Option<AdapterError>,
    ended: bool,
}

impl Running {
    /// Connects and listens in the background, without waiting for either.
    pub async fn spawn(connector: Arc<dyn Connector>, host: Arc<MemoryHost>) -> Self {
        let (report, status) = watch::channel(Status::default());
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let hook = format!("http://{}/hook", listener.local_addr().unwrap());
        let hooks = axum::Router::new().fallback(serve_hook).with_state(status.clone());
        let mut tasks = JoinSet::new();
        tasks.spawn(async { axum::serve(listener, hooks).await.unwrap() });
        tasks.spawn(supervise(connector, host.clone(), report));
        Self { host, hook, status, tasks }
    }

    /// Waits until the host has been told more than `before` times that the connection is ready.
    pub async fn ready_after(&self, before: usize) {
        let ready = self.host.wait_for("the connection", |host| (host.readies() > before).then_some(()));
        tokio::select! {
            biased;
            error = self.ended() => panic!("the connection ended before it was ready: {error:?}"),
            () = ready => {}
        }
    }

    /// Waits for an error that Baton would not retry by itself.
    pub async fn ended(&self) -> AdapterError {
        let mut status = self.status.clone();
        let _ = timeout(PATIENCE, status.wait_for(|status| status.ended)).await;
        let Status { ended, last_error, .. } = &*status.borrow();
        assert!(ended, "gave up waiting on the connection; its last error was {last_error:?}");
        last_error.clone().unwrap()
    }

    /// The latest adapter that connected.
    pub fn adapter(&self) -> Arc<dyn Adapter> {
        self.status.borrow().adapter.clone().expect("the account has not connected yet")
    }

    /// Stops without notice, and returns once the adapter's futures are gone.
    pub async fn kill(mut self) {
        self.host.lose_lease();
        self.tasks.shutdown().await;
    }

    /// The parts of `message`, each under a new key.
    pub fn deliveries(&self, message: &Outgoing, in_reply_to: Option<&PostId>) -> Vec<Delivery> {
        static NEXT_KEY: AtomicU64 = AtomicU64::new(0);
        let now = self.host.now();
        let deliveries = self.adapter().render(message).into_iter().map(|part| {
            let key = format!("k{}n{}", now.millis(), NEXT_KEY.fetch_add(1, Ordering::Relaxed));
            let mut delivery = Delivery::new(key, message.address.clone(), part, now);
            delivery.in_reply_to = in_reply_to.cloned();
            delivery
        });
        deliveries.collect()
    }

    /// Answers `post` with Markdown.
    pub async fn reply(&self, post: &Post, text: &str) -> Vec<PostId> {
        self.send(&Outgoing::markdown(post.address.clone(), text), Some(&post.id)).await
    }

    /// Delivers every part of `message` in order, as the outbox would.
    pub async fn send(&self, message: &Outgoing, in_reply_to: Option<&PostId>) -> Vec<PostId> {
        let mut sent = Vec::new();
        for mut delivery in self.deliveries(message, in_reply_to) {
            delivery.already_sent.clone_from(&sent);
            let outcome = self.adapter().send(&delivery).await;
            sent.push(self.settle(&delivery, outcome).await);
        }
        sent
    }

    /// Takes a delivery from the `outcome` of one attempt to its arrival.
    pub async fn settle(&self, delivery: &Delivery, mut outcome: SendOutcome) -> PostId {
        let deadline = tokio::time::Instant::now() + PATIENCE;
        loop {
            assert!(tokio::time::Instant::now() < deadline, "gave up sending: {outcome:?}");
            match &outcome {
                SendOutcome::Sent(id) => return id.clone(),
                SendOutcome::Retry { after, .. } => sleep(after.unwrap_or(RETRY_PAUSE)).await,
                SendOutcome::Unknown(_) => match self.adapter().find_sent(delivery).await {
                    Ok(Some(id)) => return id,
                    Ok(None) => {}
                    Err(error) => {
                        sleep(pause_after(&error).unwrap_or_else(|| panic!("cannot look: {error:?}"))).await;
                        continue;
                    }
                },
                other => panic!("the platform did not take a post: {other:?}"),
            }
            outcome = self.adapter().send(delivery).await;
        }
    }
}

async fn supervise(connector: Arc<dyn Connector>, host: Arc<MemoryHost>, report: watch::Sender<Status>) {
    loop {
        let error = match connector.connect(host.clone()).await {
            Ok(adapter) => {
                report.send_modify(|status| status.adapter = Some(adapter.clone()));
                loop {
                    if let Err(error) = adapter.listen().await {
                        break error;
                    }
                }
            }
            Err(error) => error,
        };
        let pause = pause_after(&error);
        report.send_modify(|status| {
            status.last_error = Some(error);
            status.ended = pause.is_none();
        });
        let Some(pause) = pause else { return };
        sleep(pause).await;
    }
}

fn pause_after(error: &AdapterError) -> Option<Duration> {
    match error {
        AdapterError::NeedsOperator(_) | AdapterError::Host(HostError::LeaseLost) => None,
        AdapterError::RateLimited(wait) => Some(*wait),
        _ => Some(RETRY_PAUSE),
    }
}

async fn serve_hook(State(status): State<watch::Receiver<Status>>, request: Request) -> Response {
    let adapter = status.borrow().adapter.clone();
    let (head, body) = request.into_parts();
    let (Some(adapter), Ok(body)) = (adapter, to_bytes(body, usize::MAX).await) else {
        return StatusCode::SERVICE_UNAVAILABLE.into_response();
    };
    match adapter.handle_http(Request::from_parts(head, body)).await {
        Some(response) => response.map(Body::from),
        None => StatusCode::NOT_FOUND.into_response(),
    }
}
