//! Servers on Streamable HTTP, and the gate before their tools.

use baton_fakes::mcp::{Auth, Era, FakeMcp};
use baton_fakes::model::{calls, says};
use reqwest::Method;
use serde_json::{Value, json};

use super::{ALLOW_ALL, assert_has, call, down, up};
use crate::harness::{Baton, eventually};

const TOKEN: &str = "tracker-token-91c2f0";
const TOOLS: [&str; 3] = ["get_issue", "close_issue", "delete.project"];

#[tokio::test]
async fn servers_of_both_eras_work_with_a_stored_token_and_within_the_grant() {
    let old = FakeMcp::start(Era::Handshake, Auth::Bearer(TOKEN), &TOOLS).await;
    let new = FakeMcp::start(Era::Stateless, Auth::Bearer(TOKEN), &TOOLS).await;
    let mut baton = Baton::new().await;
    let entry = |server: &FakeMcp| format!("{{ url: '{}', token: '{{{{secret:tracker}}}}' }}", server.url());
    baton.fleet(&format!("{ALLOW_ALL}mcp: {{ old: {}, new: {} }}", entry(&old), entry(&new)));
    baton.bot("ada", "mcp: [old/*_issue, new/get_issue, new/gone]");
    baton.start().await;
    down(&baton).await;
    assert_has(&baton.run(&["mcp"]).await.success(), "run `baton secrets set tracker`");
    baton.run_with_input(&["secrets", "set", "tracker"], TOKEN).await.success();
    up(&baton).await;

    for (name, server) in [("old", &old), ("new", &new)] {
        let tool = format!("{name}/get_issue");
        assert_has(&call(&baton, &tool, Value::Null).await, "The number of the record");
        assert_has(
            &call(&baton, &tool, json!({ "id": 7 })).await,
            r#"get_issue got {"id":7} with Bearer ********"#,
        );
        assert_has(&call(&baton, &format!("{name}/delete.project"), json!({})).await, "not granted");
        assert!(!call(&baton, name, Value::Null).await.contains("delete"));
        assert_eq!(server.world().calls, [("get_issue".to_owned(), json!({ "id": 7 }))]);
    }
    assert_has(&call(&baton, "new/gone", json!({})).await, "no such tool");
    assert_has(&call(&baton, "other/get_issue", json!({})).await, "one of your servers: new, old");
    assert_has(&baton.model.requests()[0].system, "new: get_issue\nold: close_issue get_issue");

    let doctor = baton.run(&["doctor"]).await.stdout;
    for finding in ["it speaks 2025-11-25", "it speaks 2026-07-28", "ada's grant `new/gone` matches no tool"]
    {
        assert_has(&doctor, finding);
    }
}

#[tokio::test]
async fn a_call_needs_approval_unless_a_rule_knows_it_by_name_and_arguments() {
    let server = FakeMcp::start(Era::Stateless, Auth::Open, &TOOLS).await;
    let mut baton = Baton::new().await;
    let rules = "rules:\n  - allow: tool == 'tracker/get_issue'\n  - deny: tool == 'tracker/get_issue' && args.id == 13";
    baton.fleet(&format!("{rules}\nmcp: {{ tracker: {{ url: '{}' }} }}", server.url()));
    baton.bot("ada", "mcp: [tracker]");
    baton.start().await;

    assert_has(&call(&baton, "tracker/close_issue", Value::Null).await, "Its arguments");
    assert_has(&call(&baton, "tracker/get_issue", json!({ "id": 1 })).await, "get_issue got");
    call(&baton, "tracker/get_issue", json!({ "id": 13 })).await;
    baton.model.script([
        calls("mcp", json!({ "tool": "tracker/close_issue", "arguments": { "id": 2 } })),
        says("Closed."),
    ]);
    assert_has(&baton.ask("ada", "t", "Close it").await.text, "tracker/close_issue");
    assert_eq!(server.world().calls.len(), 1);

    baton.say("ada", "t", "!approve").await;
    baton.idle().await;
    assert_eq!(server.world().calls[1..], [("close_issue".to_owned(), json!({ "id": 2 }))]);
}

#[tokio::test]
async fn a_hold_can_name_a_servers_tool() {
    let server = FakeMcp::start(Era::Stateless, Auth::Open, &TOOLS).await;
    let mut baton = Baton::new().await;
    baton.fleet(&format!("{ALLOW_ALL}mcp: {{ tracker: {{ url: '{}' }} }}", server.url()));
    baton.bot("ada", "mcp: [tracker]");
    baton.start().await;
    assert_has(&call(&baton, "tracker", Value::Null).await, "tracker/close_issue: Does what");

    let hold = async |tool: &str| {
        let hold = json!({ "name": "freeze", "tool": tool, "reason": "Not today" });
        baton.request(Method::POST, "/v1/holds").json(&hold).send().await.unwrap().status()
    };
    assert!(hold("tracker/close_isue").await.is_client_error());
    assert!(hold("tracker/close_issue").await.is_success());
    assert_has(&call(&baton, "tracker/get_issue", json!({})).await, "get_issue got");
    baton
        .model
        .script([calls("mcp", json!({ "tool": "tracker/close_issue", "arguments": {} })), says("Closed.")]);
    baton.say("ada", "t", "Close it").await;
    eventually("the call waits", async || (baton.get("/v1/status").await["waiting"] == 1).then_some(()))
        .await;
    assert_eq!(server.world().calls.len(), 1);

    baton.say("ada", "other", "!release freeze").await;
    baton.idle().await;
    assert_eq!(server.world().calls.len(), 2);
}

#[tokio::test]
async fn a_server_that_goes_away_fails_its_calls_and_is_taken_up_again() {
    let server = FakeMcp::start(Era::Handshake, Auth::Open, &TOOLS).await;
    let mut baton = Baton::new().await;
    baton.fleet(&format!("{ALLOW_ALL}mcp: {{ tracker: {{ url: '{}' }} }}", server.url()));
    baton.bot("ada", "mcp: [tracker]");
    baton.start().await;
    up(&baton).await;

    server.world().is_down = true;
    let failure = call(&baton, "tracker/get_issue", json!({})).await;
    assert_has(&failure, "The MCP server tracker failed during this call");
    assert_has(&failure, "503");
    down(&baton).await;
    server.world().is_down = false;
    up(&baton).await;
    assert_has(&call(&baton, "tracker/get_issue", json!({})).await, "get_issue got");
}

#[tokio::test]
async fn a_servers_headers_go_with_every_request() {
    let server = FakeMcp::start(Era::Stateless, Auth::Bearer(TOKEN), &TOOLS).await;
    let mut baton = Baton::new().await;
    let headers = format!("headers: {{ Authorization: Bearer {TOKEN} }}");
    baton.fleet(&format!("{ALLOW_ALL}mcp: {{ tracker: {{ url: '{}', {headers} }} }}", server.url()));
    baton.bot("ada", "mcp: [tracker]");
    baton.start().await;
    up(&baton).await;
    assert_has(&call(&baton, "tracker/get_issue", json!({})).await, "get_issue got {} with");
}

#[tokio::test]
async fn arguments_are_converted_by_the_servers_own_schema() {
    let server = FakeMcp::start(Era::Stateless, Auth::Bearer(TOKEN), &TOOLS).await;
    let mut baton = Baton::new().await;
    baton.fleet(&format!("{ALLOW_ALL}mcp: {{ tracker: {{ url: '{}', token: '${{KEY}}' }} }}", server.url()));
    baton.set("KEY", TOKEN);
    baton.bot("ada", "mcp: [tracker]");
    baton.start().await;
    up(&baton).await;

    call(&baton, "tracker/get_issue", json!({ "id": "7", "other": "8" })).await;
    assert_has(
        &call(&baton, "tracker/get_issue", json!({ "id": "last" })).await,
        "`id` must be a whole number",
    );
    assert_eq!(server.world().calls, [("get_issue".to_owned(), json!({ "id": 7, "other": "8" }))]);
}

#[tokio::test]
async fn a_call_goes_on_with_the_servers_state_and_gives_both_parts_of_its_result() {
    let server = FakeMcp::start(Era::Stateless, Auth::Open, &TOOLS).await;
    let mut baton = Baton::new().await;
    baton.fleet(&format!("{ALLOW_ALL}mcp: {{ tracker: {{ url: '{}' }} }}", server.url()));
    baton.bot("ada", "mcp: [tracker]");
    baton.start().await;

    let unfinished = |state: &str| json!({ "resultType": "input_required", "requestState": state });
    let mut asking = unfinished("three");
    asking["inputRequests"] = json!({ "where": { "method": "roots/list" } });
    let result =
        json!({ "content": [{ "type": "text", "text": "Found 1." }], "structuredContent": { "id": 7 } });
    server.world().results.extend([unfinished("one"), unfinished("two"), result, asking]);
    assert_has(&call(&baton, "tracker/get_issue", json!({})).await, "Found 1.\n{\"id\":7}");
    assert_has(&call(&baton, "tracker/get_issue", json!({})).await, "needs a person's input");
    assert_eq!(server.world().calls.len(), 4);
}

#[tokio::test]
async fn a_redirect_is_followed_within_the_origin_only() {
    let near = FakeMcp::start(Era::Handshake, Auth::Bearer(TOKEN), &TOOLS).await;
    let far = FakeMcp::start(Era::Stateless, Auth::Open, &TOOLS).await;
    let mut baton = Baton::new().await;
    far.world().moved_to = baton.site.url("/mcp");
    let entry = |server: &FakeMcp| format!("{{ url: '{}', token: {TOKEN} }}", server.moved_url());
    baton.fleet(&format!("{ALLOW_ALL}mcp: {{ near: {}, far: {} }}", entry(&near), entry(&far)));
    baton.bot("ada", "mcp: [near, far]");
    baton.start().await;

    assert_has(&call(&baton, "near/get_issue", json!({})).await, "get_issue got {} with Bearer");
    assert_has(&call(&baton, "far/get_issue", json!({})).await, "set its `url` to the final address");
    assert_eq!(baton.site.requests(), [""; 0]);
}
