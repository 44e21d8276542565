//! The client's side of the Agent Client Protocol, version 1, for one session. It offers the agent neither files
//! nor terminals, so all that an agent asks of it is permission.

use std::collections::{BTreeMap, VecDeque};

use baton_ports::job::{Permission, Steering, tail};
use baton_ports::text;
use serde_json::{Value, json};
use tokio::process::{ChildStdin, ChildStdout};
use tokio::sync::watch;

use super::job::{REPORTED_OUTPUT, Reporter};
use super::permission::{Folders, deeds};
use crate::AgentLaunch;
use crate::lines::Lines;

const PROMPT: &str = "session/prompt";
const NO_SUCH_METHOD: i64 = -32601;
/// Open requests, calls that are remembered, and lines of a plan.
const MAX_ITEMS: usize = 50;

pub(super) struct Session {
    lines: Lines<ChildStdout, ChildStdin>,
    reporter: Reporter,
    steering: watch::Receiver<Steering>,
    folders: Folders,
    id: Value,
    counter: u64,
    /// The agent's requests that wait for an answer, by the ids that the fleet knows them by.
    open: BTreeMap<u64, Value>,
    /// Its latest calls, since a request may leave out what an update has said.
    calls: VecDeque<Value>,
    /// The messages that make its next prompt.
    told: Vec<String>,
    /// What it has said since its last call.
    said: String,
    tokens: [u64; 2],
    cost: Option<String>,
}

impl Session {
    pub fn new(
        output: ChildStdout,
        input: ChildStdin,
        reporter: Reporter,
        steering: watch::Receiver<Steering>,
        folders: Folders,
    ) -> Self {
        let (id, counter, open, calls, told, said, tokens, cost) = Default::default();
        Self {
            lines: Lines::new(output, input),
            reporter,
            steering,
            folders,
            id,
            counter,
            open,
            calls,
            told,
            said,
            tokens,
            cost,
        }
    }

    /// Gives the agent's last words.
    pub async fn work(mut self, launch: &AgentLaunch, folder: &str) -> Result<String, String> {
        let client = json!({ "name": "baton", "version": env!("CARGO_PKG_VERSION") });
        let agent = self
            .request(
                "initialize",
                json!({ "protocolVersion": 1, "clientCapabilities": {}, "clientInfo": client }),
            )
            .await?;
        if agent["protocolVersion"] != 1 {
            return Err(format!("it speaks version {} of the protocol, and not 1", agent["protocolVersion"]));
        }
        let mut setup = json!({ "cwd": folder, "mcpServers": [] });
        if let Some(options) = &launch.session_options {
            setup["_meta"] = options.clone();
        }
        match launch.work.session.as_deref().filter(|_| agent["agentCapabilities"]["loadSession"] == true) {
            Some(earlier) => {
                (self.id, setup["sessionId"]) = (earlier.into(), earlier.into());
                self.request("session/load", setup).await?;
            }
            None => self.id = self.request("session/new", setup).await?["sessionId"].take(),
        }
        self.reporter.update(|report| report.session = self.id.as_str().map(str::to_owned));
        if let Some(mode) = &launch.mode {
            self.request("session/set_mode", json!({ "sessionId": self.id, "modeId": mode })).await?;
        }

        self.told.push(launch.work.prompt.clone());
        loop {
            let prompt = json!([{ "type": "text", "text": std::mem::take(&mut self.told).join("\n\n") }]);
            self.said.clear();
            let ended = self.request(PROMPT, json!({ "sessionId": self.id, "prompt": prompt })).await;
            // Some agents answer a cancelled prompt with an error.
            let ended = if self.told.is_empty() { ended? } else { ended.unwrap_or_default() };
            self.count(&ended["usage"]);
            match (ended["stopReason"].as_str().unwrap_or_default(), self.said.trim()) {
                _ if !self.told.is_empty() => {}
                ("end_turn", "") => return Ok("It finished, and said nothing.".to_owned()),
                ("end_turn", said) => return Ok(said.to_owned()),
                (reason, said) => {
                    return Err(format!("it stopped early ({}). {said}", reason.replace('_', " ")));
                }
            }
        }
    }

    async fn request(&mut self, method: &str, params: Value) -> Result<Value, String> {
        self.counter += 1;
        let (id, is_prompt) = (self.counter, method == PROMPT);
        self.send(json!({ "id": id, "method": method, "params": params })).await?;
        self.steering.mark_changed();
        loop {
            let mut message: Value = tokio::select! {
                message = self.lines.next() => message.ok_or("it ended before its work was done")?,
                Ok(()) = self.steering.changed() => {
                    self.heed(is_prompt).await?;
                    continue;
                }
            };
            match message["method"].as_str() {
                // A session that is loaded replays its history.
                Some("session/update") if is_prompt => self.show(&message["params"]["update"]),
                Some("session/request_permission") => self.ask(message).await?,
                Some(_) if message["id"].is_null() => {}
                Some(_) => self.send(json!({ "id": message["id"], "error": { "code": NO_SUCH_METHOD, "message": "Not offered" } })).await?,
                None if message["id"] != id => {}
                None if message["error"].is_null() => return Ok(message["result"].take()),
                None => return Err(format!("it refused {method}: {}", text::line(&message["error"].to_string(), 500))),
            }
        }
    }

    async fn send(&mut self, mut message: Value) -> Result<(), String> {
        message["jsonrpc"] = "2.0".into();
        self.lines.send(&message).await.map_err(|_| "it ended before its work was done".to_owned())
    }

    /// Passes on the fleet's answers. A message cancels the prompt under way, and becomes the next.
    async fn heed(&mut self, is_prompt: bool) -> Result<(), String> {
        let steering = self.steering.borrow_and_update().clone();
        for (id, is_allowed) in &steering.answers {
            self.answer(*id, Some(if *is_allowed { "allow_once" } else { "reject_once" })).await?;
        }
        let before = self.told.len();
        while is_prompt && let Some(message) = self.reporter.take_message(&steering) {
            self.log(&format!("\n> {}\n", text::line(&message, 300)));
            self.told.push(message);
        }
        if self.told.len() > before {
            self.send(json!({ "method": "session/cancel", "params": { "sessionId": self.id } })).await?;
            for id in self.open.keys().copied().collect::<Vec<_>>() {
                self.answer(id, None).await?;
            }
        }
        Ok(())
    }

    async fn ask(&mut self, request: Value) -> Result<(), String> {
        self.counter += 1;
        let (id, call) = (self.counter, self.remember(&request["params"]["toolCall"]));
        self.open.insert(id, request);
        if !self.told.is_empty() || self.open.len() > MAX_ITEMS {
            return self.answer(id, None).await;
        }
        let deeds = deeds(&call, &self.folders);
        self.reporter.update(|report| report.requests.push(Permission { id, deeds }));
        Ok(())
    }

    /// With the option of this `kind`, and else as cancelled. No lasting option is ever chosen.
    async fn answer(&mut self, id: u64, kind: Option<&str>) -> Result<(), String> {
        let Some(request) = self.open.remove(&id) else { return Ok(()) };
        self.reporter.update(|report| report.requests.retain(|open| open.id != id));
        let mut options = request["params"]["options"].as_array().into_iter().flatten();
        let outcome = match options.find(|option| kind.is_some_and(|kind| option["kind"] == kind)) {
            Some(option) => json!({ "outcome": "selected", "optionId": option["optionId"] }),
            None => json!({ "outcome": "cancelled" }),
        };
        if kind == Some("reject_once") {
            self.log("\n  (refused)\n");
        }
        self.send(json!({ "id": request["id"], "result": { "outcome": outcome } })).await
    }

    /// All that is known of a call, with this update.
    fn remember(&mut self, update: &Value) -> Value {
        let known = self.calls.iter().position(|call| call["toolCallId"] == update["toolCallId"]);
        let mut call = known.and_then(|index| self.calls.remove(index)).unwrap_or_else(|| json!({}));
        for (name, value) in update
            .as_object()
            .into_iter()
            .flatten()
            .filter(|(name, value)| !value.is_null() && *name != "rawOutput")
        {
            call[name] = value.clone();
        }
        self.calls.truncate(MAX_ITEMS);
        self.calls.push_front(call.clone());
        call
    }

    fn show(&mut self, update: &Value) {
        match update["sessionUpdate"].as_str().unwrap_or_default() {
            "agent_message_chunk" => {
                let words = update["content"]["text"].as_str().unwrap_or_default();
                self.said = tail(&format!("{}{words}", self.said), REPORTED_OUTPUT).to_owned();
                self.log(words);
            }
            kind @ ("tool_call" | "tool_call_update") => {
                let before = self
                    .calls
                    .iter()
                    .find(|call| call["toolCallId"] == update["toolCallId"])
                    .map(|call| call["title"].clone());
                let call = self.remember(update);
                if let Some(title) =
                    call["title"].as_str().filter(|_| before.as_ref() != Some(&call["title"]))
                {
                    self.log(&format!("\n- {}\n", text::line(title, 300)));
                }
                if kind == "tool_call" {
                    self.said.clear();
                }
            }
            "plan" => {
                let line = |entry: &Value| {
                    let mark = match entry["status"].as_str() {
                        Some("completed") => 'x',
                        Some("in_progress") => '>',
                        _ => ' ',
                    };
                    format!("[{mark}] {}", text::line(entry["content"].as_str().unwrap_or_default(), 1000))
                };
                let plan =
                    update["entries"].as_array().into_iter().flatten().take(MAX_ITEMS).map(line).collect();
                self.reporter.update(|report| report.plan = plan);
            }
            "usage_update" => {
                let cost = update["cost"]["amount"].as_f64().zip(update["cost"]["currency"].as_str());
                self.cost = cost
                    .map(|(amount, currency)| format!("{amount:.4} {currency} in its session"))
                    .or(self.cost.take());
                self.count(&Value::Null);
            }
            _ => {}
        }
    }

    fn count(&mut self, usage: &Value) {
        for (sum, name) in self.tokens.iter_mut().zip(["inputTokens", "outputTokens"]) {
            *sum = sum.saturating_add(usage[name].as_u64().unwrap_or_default());
        }
        let [input, output] = self.tokens;
        let tokens = (self.tokens != [0; 2]).then(|| format!("{input} tokens in, {output} out"));
        let parts: Vec<String> = tokens.into_iter().chain(self.cost.clone()).collect();
        self.reporter.update(|report| report.usage = (!parts.is_empty()).then(|| parts.join("; ")));
    }

    fn log(&self, words: &str) {
        self.reporter.update(|report| {
            let is_at_start = report.output.is_empty() || report.output.ends_with('\n');
            let words = words.strip_prefix('\n').filter(|_| is_at_start).unwrap_or(words);
            report.output = tail(&format!("{}{words}", report.output), REPORTED_OUTPUT).to_owned();
        });
    }
}
