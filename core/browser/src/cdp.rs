//! Carries chromiumoxide's DevTools commands over Chromium's pipes.
//!
//! chromiumoxide's own connection needs a debugging port, which any local process could use, and traces each
//! command, typed secrets included. Answers stay JSON, because its types refuse values that are newer than it.

use std::collections::HashMap;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex};

use chromiumoxide::Command;
use chromiumoxide::cdp::browser_protocol::target::AttachToTargetParams;
use chromiumoxide::types::{CallId, MethodCall};
use serde_json::Value;
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::process::{ChildStdin, ChildStdout};
use tokio::sync::{broadcast, mpsc, oneshot};
use tokio::task::JoinSet;

use crate::{Failure, Result, lock};

const MAX_MESSAGE: u64 = 128 << 20;

/// Talks to the browser itself, or to one tab or frame.
#[derive(Clone)]
pub(crate) struct Cdp {
    link: Arc<Link>,
    pub session: Option<String>,
}

struct Link {
    next: AtomicUsize,
    outgoing: mpsc::UnboundedSender<Vec<u8>>,
    /// `None` once Chromium has gone.
    waiting: Mutex<Option<HashMap<usize, oneshot::Sender<Value>>>>,
    events: broadcast::Sender<Arc<Value>>,
}

impl Cdp {
    /// Dropping `tasks` closes the pipes, at which Chromium exits.
    pub fn connect(mut stdin: ChildStdin, stdout: ChildStdout, tasks: &mut JoinSet<()>) -> Self {
        let (outgoing, mut queue) = mpsc::unbounded_channel::<Vec<u8>>();
        let (waiting, events) = (Mutex::new(Some(HashMap::new())), broadcast::Sender::new(4096));
        let link = Arc::new(Link { next: AtomicUsize::new(1), outgoing, waiting, events });
        tasks.spawn(async move {
            while let Some(message) = queue.recv().await
                && stdin.write_all(&message).await.is_ok()
            {}
        });
        tasks.spawn(Reader(link.clone()).run(stdout));
        Self { link, session: None }
    }

    pub async fn call<C: Command>(&self, command: C) -> Result<Value> {
        let answer = self.send(command)?;
        let mut answer = answer.await.map_err(|_| Failure::Stopped)?;
        match answer["error"]["message"].as_str() {
            Some(message) => Err(Failure::Page(message.into())),
            None => Ok(answer["result"].take()),
        }
    }

    /// Sends without waiting.
    pub fn send<C: Command>(&self, command: C) -> Result<oneshot::Receiver<Value>> {
        let id = self.link.next.fetch_add(1, Ordering::Relaxed);
        let (method, session_id) = (command.identifier(), self.session.clone());
        let mut message = serde_json::to_value(command)
            .and_then(|params| {
                serde_json::to_vec(&MethodCall { id: CallId::new(id), method, session_id, params })
            })
            .map_err(|error| Failure::Invalid(error.to_string()))?;
        message.push(0);
        let (sender, answer) = oneshot::channel();
        let mut waiting = lock(&self.link.waiting);
        let waiting = waiting.as_mut().ok_or(Failure::Stopped)?;
        waiting.retain(|_, caller| !caller.is_closed());
        waiting.insert(id, sender);
        self.link.outgoing.send(message).map_err(|_| Failure::Stopped)?;
        Ok(answer)
    }

    pub async fn attach(&self, target: &str) -> Result<Self> {
        let attach = AttachToTargetParams { target_id: target.to_owned().into(), flatten: Some(true) };
        let session = string(&self.browser().call(attach).await?["sessionId"]);
        Ok(Self { link: self.link.clone(), session: Some(session) })
    }

    pub fn browser(&self) -> Self {
        Self { link: self.link.clone(), session: None }
    }

    /// Those of every session.
    pub fn events(&self) -> broadcast::Receiver<Arc<Value>> {
        self.link.events.subscribe()
    }

    pub fn is_alive(&self) -> bool {
        lock(&self.link.waiting).is_some()
    }
}

/// Fails every call when it ends, however it ends.
struct Reader(Arc<Link>);

impl Reader {
    async fn run(self, stdout: ChildStdout) {
        let mut stdout = BufReader::new(stdout);
        loop {
            let mut bytes = Vec::new();
            let read = (&mut stdout).take(MAX_MESSAGE).read_until(0, &mut bytes).await;
            if read.is_err() || bytes.pop() != Some(0) {
                return;
            }
            let Some(message) = parse(&bytes) else { continue };
            let Some(id) = message["id"].as_u64() else {
                self.0.events.send(Arc::new(message)).ok();
                continue;
            };
            if let Some(caller) = lock(&self.0.waiting).as_mut().and_then(|all| all.remove(&(id as usize))) {
                caller.send(message).ok();
            }
        }
    }
}

impl Drop for Reader {
    fn drop(&mut self) {
        lock(&self.0.waiting).take();
    }
}

/// A page's text can hold half of a surrogate pair, which serde refuses. Such a message loses its pairs too.
fn parse(bytes: &[u8]) -> Option<Value> {
    serde_json::from_slice(bytes).ok().or_else(|| {
        let halves = regex::bytes::Regex::new(r"(\\\\)|\\u[dD][89a-fA-F][0-9a-fA-F]{2}").ok()?;
        serde_json::from_slice(&halves.replace_all(bytes, &b"$1"[..])).ok()
    })
}

pub(crate) fn string(value: &Value) -> String {
    value.as_str().unwrap_or_default().to_owned()
}

pub(crate) fn items(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}
