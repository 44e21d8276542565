//! Delivers events over a socket or by signed requests, again and again until acknowledged.

use std::time::Duration;

use axum::extract::ws::{Message, WebSocket, WebSocketUpgrade};
use axum::extract::{Path, State};
use axum::http::StatusCode;
use axum::response::{IntoResponse, Response};
use futures::FutureExt;
use futures::future::{BoxFuture, ready};
use hmac::{Hmac, Mac};
use serde_json::{Value, json};
use sha2::Sha256;
use tokio::sync::{mpsc, oneshot};
use tokio::task::JoinSet;
use tokio::time::{interval, sleep, timeout};

use super::workspace::App;
use super::{MINUTE, Mode, Shared};
use crate::stage::Bot;

const ACK_DEADLINE: Duration = Duration::from_secs(3);
const RETRY_AFTER_MINUTES: [u32; 3] = [0, 1, 5];
const MAX_SOCKETS: usize = 10;

pub async fn run(shared: Shared, mut payloads: mpsc::UnboundedReceiver<(Bot, Value)>) {
    let http = reqwest::Client::builder().no_proxy().tls_certs_only([]).build().unwrap();
    let mut deliveries = JoinSet::new();
    while let Some((bot, payload)) = payloads.recv().await {
        while deliveries.try_join_next().is_some() {}
        let delivery = Delivery { shared: shared.clone(), http: http.clone(), bot, payload };
        // Begun here, so that a socket carries first attempts in order.
        let first = delivery.attempt(0);
        deliveries.spawn(delivery.see_through(first));
    }
}

struct Delivery {
    shared: Shared,
    http: reqwest::Client,
    bot: Bot,
    payload: Value,
}

impl Delivery {
    async fn see_through(self, mut attempt: BoxFuture<'static, bool>) {
        // A click is delivered once or never.
        let mut retries = (1..).zip(RETRY_AFTER_MINUTES).filter(|_| self.is_event());
        while timeout(ACK_DEADLINE, attempt).await != Ok(true) {
            let Some((number, minutes)) = retries.next() else { return };
            sleep(MINUTE * minutes).await;
            attempt = self.attempt(number);
        }
        self.shared.lock().unwrap().app(self.bot).acks.send_modify(|acks| *acks += 1);
    }

    fn is_event(&self) -> bool {
        self.payload["type"] == "event_callback"
    }

    /// Resolves to whether it was acknowledged.
    fn attempt(&self, retry: u32) -> BoxFuture<'static, bool> {
        let mut workspace = self.shared.lock().unwrap();
        let (mode, now) = (workspace.mode, workspace.now().as_secs());
        let app = workspace.app_mut(self.bot);
        let attempt = match mode {
            _ if app.revoked => None,
            Mode::Socket => self.over_socket(app, retry),
            Mode::Http => self.over_http(app, retry, now),
        };
        attempt.unwrap_or_else(|| ready(false).boxed())
    }

    fn over_socket(&self, app: &mut App, retry: u32) -> Option<BoxFuture<'static, bool>> {
        let id = format!("{:x}", rand::random::<u128>());
        let kind = if self.is_event() { "events_api" } else { "interactive" };
        let frame = json!({"type": kind, "envelope_id": id, "payload": self.payload, "retry_attempt": retry});
        app.send_frame(frame.to_string()).then(|| {
            let (acknowledge, acknowledged) = oneshot::channel();
            app.awaited.insert(id, acknowledge);
            acknowledged.map(|result| result.is_ok()).boxed()
        })
    }

    fn over_http(&self, app: &mut App, retry: u32, now: u64) -> Option<BoxFuture<'static, bool>> {
        if std::mem::take(&mut app.cut_next_request) {
            return None;
        }
        let json = self.payload.to_string();
        let (media_type, body) = if self.is_event() {
            ("application/json", json)
        } else {
            let form =
                url::form_urlencoded::Serializer::new(String::new()).append_pair("payload", &json).finish();
            ("application/x-www-form-urlencoded", form)
        };
        let mac = Hmac::<Sha256>::new_from_slice(app.signing_secret.as_bytes()).unwrap();
        let signature = hex::encode(mac.chain_update(format!("v0:{now}:{body}")).finalize().into_bytes());
        let mut request = self
            .http
            .post(app.request_url.as_ref()?)
            .header("content-type", media_type)
            .header("x-slack-request-timestamp", now)
            .header("x-slack-signature", format!("v0={signature}"));
        if retry > 0 {
            request = request.header("x-slack-retry-num", retry);
        }
        Some(
            request
                .body(body)
                .send()
                .map(|sent| sent.is_ok_and(|answer| answer.status().is_success()))
                .boxed(),
        )
    }
}

/// A ticket opens one socket, once.
pub async fn link(
    State(shared): State<Shared>,
    Path(ticket): Path<String>,
    upgrade: WebSocketUpgrade,
) -> Response {
    let mut workspace = shared.lock().unwrap();
    let Some(bot) = Bot::BOTH.into_iter().find(|bot| workspace.app_mut(*bot).tickets.remove(&ticket)) else {
        return StatusCode::UNAUTHORIZED.into_response();
    };
    let sockets = &mut workspace.app_mut(bot).sockets;
    sockets.retain(|socket| !socket.is_closed());
    if sockets.len() == MAX_SOCKETS {
        return StatusCode::TOO_MANY_REQUESTS.into_response();
    }
    let (sender, frames) = mpsc::unbounded_channel();
    sender.send(json!({"type": "hello", "num_connections": sockets.len() + 1}).to_string()).unwrap();
    sockets.push_back(sender);
    drop(workspace);
    upgrade.on_upgrade(move |socket| serve(shared, bot, socket, frames))
}

async fn serve(shared: Shared, bot: Bot, mut socket: WebSocket, mut frames: mpsc::UnboundedReceiver<String>) {
    let mut pings = interval(Duration::from_secs(10));
    loop {
        let outgoing = tokio::select! {
            _ = pings.tick() => Message::Ping(Default::default()),
            frame = frames.recv() => match frame {
                // A cut connection takes what was on its way with it.
                Some(frame) if !frames.is_closed() => Message::text(frame),
                _ => return,
            },
            incoming = socket.recv() => {
                let Some(Ok(incoming)) = incoming else { return };
                let ack: Value = serde_json::from_slice(&incoming.into_data()).unwrap_or_default();
                let id = ack["envelope_id"].as_str().unwrap_or_default();
                if let Some(acknowledge) = shared.lock().unwrap().app_mut(bot).awaited.remove(id) {
                    // Nobody waits for one that is late.
                    let _ = acknowledge.send(());
                }
                continue;
            }
        };
        if socket.send(outgoing).await.is_err() {
            return;
        }
    }
}
