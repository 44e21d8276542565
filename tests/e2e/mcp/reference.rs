//! The protocol's own reference servers.

use std::fs;
use std::process::Stdio;

use serde_json::{Value, json};
use tokio::io::{AsyncBufReadExt as _, BufReader};
use tokio::process::Command;
use tokio::time::timeout;

use super::{ALLOW_ALL, assert_has, call};
use crate::harness::{Baton, PATIENCE};

/// `everything` would listen on every interface. This keeps it to a free port on loopback, and prints that.
const ON_LOOPBACK: &str = "const { prototype } = require('net').Server, { listen } = prototype;
prototype.listen = function () {
  return listen.call(this, 0, '127.0.0.1', () => console.log(`port ${this.address().port}`));
};";

fn program(name: &str) -> String {
    let folder = std::env::var("BATON_TEST_MCP").expect("BATON_TEST_MCP is set; run tests/run");
    format!("{folder}/{name}")
}

/// As a person would write it, with the Node.js that the servers need on the `PATH`.
fn command(name: &str) -> String {
    let path = format!("{}:/usr/bin:/bin", fs::canonicalize(program("node")).unwrap().display());
    format!("command: '{}', env: {{ GIVEN: it, PATH: '{path}' }}", program(name))
}

async fn using(settings: &str) -> Baton {
    let mut baton = Baton::new().await;
    baton.fleet(&format!("{ALLOW_ALL}mcp: {{ it: {{ {settings} }} }}"));
    baton.bot("ada", "mcp: [it]");
    baton.start().await;
    baton
}

async fn everything_works(baton: &Baton) {
    assert_has(&call(baton, "it/get-sum", Value::Null).await, r#""required":["a","b"]"#);
    assert_has(&call(baton, "it/get-sum", json!({ "a": 2, "b": 40 })).await, "42");
    assert_has(&call(baton, "it/get-sum", json!({ "a": "two" })).await, "`a` must be a number");
    assert_has(&call(baton, "it/get-sum", json!({ "a": 2 })).await, "Invalid arguments");
    assert_has(&call(baton, "it/echo", json!({ "message": "語\n🙂" })).await, "Echo: 語\n🙂");
    assert_has(
        &call(baton, "it/get-structured-content", json!({ "location": "Chicago" })).await,
        "temperature",
    );
    assert_has(&call(baton, "it/get-resource-links", json!({ "count": 1 })).await, "(a link to ");
    let slow = json!({ "duration": 0.2, "steps": 2 });
    assert_has(&call(baton, "it/trigger-long-running-operation", slow).await, "completed");
    assert_has(&call(baton, "it/get-tiny-image", json!({})).await, "(an image)");
    assert_has(&baton.model.requests().last().unwrap().body.to_string(), "data:image/png;base64,iVBOR");
}

#[tokio::test]
#[ignore = "needs the reference MCP servers; run tests/run"]
async fn everything_works_over_stdio() {
    let baton = using(&format!("{}, args: [stdio]", command("everything"))).await;
    everything_works(&baton).await;

    let env = call(&baton, "it/get-env", json!({})).await;
    assert!(env.contains(r#""GIVEN": "it""#) && !env.contains("BATON"), "{env}");
}

#[tokio::test]
#[ignore = "needs the reference MCP servers; run tests/run"]
async fn everything_works_over_http() {
    let folder = tempfile::tempdir().unwrap();
    let preload = folder.path().join("loopback.cjs");
    fs::write(&preload, ON_LOOPBACK).unwrap();
    let mut command = Command::new(program("node/node"));
    command.arg(program("everything"));
    command.arg("streamableHttp").env("NODE_OPTIONS", format!("--require {}", preload.display()));
    let mut server = command.stdout(Stdio::piped()).stderr(Stdio::null()).kill_on_drop(true).spawn().unwrap();
    let mut lines = BufReader::new(server.stdout.take().unwrap()).lines();
    let port = loop {
        let line = timeout(PATIENCE, lines.next_line()).await.unwrap().unwrap().expect("it listens");
        if let Some(port) = line.strip_prefix("port ") {
            break port.to_owned();
        }
    };

    everything_works(&using(&format!("url: 'http://127.0.0.1:{port}/mcp'")).await).await;
}

#[tokio::test]
#[ignore = "needs the reference MCP servers; run tests/run"]
async fn filesystem_works() {
    let (folder, other) = (tempfile::tempdir().unwrap(), tempfile::tempdir().unwrap());
    let given = format!("['{}']", folder.path().display());
    let baton = using(&format!("{}, args: {given}, paths: {given}", command("filesystem"))).await;
    let path = folder.path().join("note.txt");

    call(&baton, "it/write_file", json!({ "path": path, "content": "Milk" })).await;
    assert_eq!(fs::read_to_string(&path).unwrap(), "Milk");
    assert_has(&call(&baton, "it/read_text_file", json!({ "path": path })).await, "Milk");
    assert_has(&call(&baton, "it/list_directory", json!({ "path": other.path() })).await, "Access denied");
}

#[tokio::test]
#[ignore = "needs the reference MCP servers; run tests/run"]
async fn time_works() {
    let baton = using(&format!("{}, args: [--local-timezone, UTC]", command("time"))).await;

    let noon = json!({ "source_timezone": "UTC", "time": "12:00", "target_timezone": "Asia/Tokyo" });
    assert_has(&call(&baton, "it/convert_time", noon).await, "T21:00:00+09:00");
    assert_has(&call(&baton, "it/get_current_time", json!({ "timezone": "Mars" })).await, "Invalid timezone");
    assert_has(&baton.run(&["doctor"]).await.stdout, "it speaks 2026-07-28");
}
