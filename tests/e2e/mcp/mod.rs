//! Bots that use MCP servers.

mod http;
pub mod login;
mod prompt;
mod reference;
mod stdio;

use baton_fakes::model::{calls, says};
use serde_json::{Value, json};

use crate::harness::{Baton, eventually};

const ALLOW_ALL: &str = "rules:\n  - allow: tool.contains('/')\n";

/// Has ada make one call in a thread of its own, and gives what came of it. `Null` asks for the schema.
async fn call(baton: &Baton, tool: &str, arguments: Value) -> String {
    baton.model.script([calls("mcp", json!({ "tool": tool, "arguments": arguments })), says("Done.")]);
    let thread = format!("call-{}", baton.model.requests().len());
    assert_eq!(baton.ask("ada", &thread, "Go").await.text, "Done.");
    baton.model.requests().last().unwrap().new_results()[0].text.clone()
}

/// Waits until `/v1/mcp` shows every server as `wanted`.
async fn servers_are(baton: &Baton, what: &str, wanted: impl Fn(&Value) -> bool) {
    let are = async || baton.get("/v1/mcp").await["servers"].as_array()?.iter().all(&wanted).then_some(());
    eventually(&format!("the servers are {what}"), are).await;
}

pub async fn up(baton: &Baton) {
    servers_are(baton, "up", |server| server["problem"].is_null() && server["tools"].is_array()).await;
}

async fn down(baton: &Baton) {
    servers_are(baton, "down", |server| server["problem"].is_string()).await;
}

#[track_caller]
fn assert_has(text: &str, part: &str) {
    assert!(text.contains(part), "{part:?} is not in {text:?}");
}
