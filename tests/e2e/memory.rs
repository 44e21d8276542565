//! `baton memory` and `/v1/memory`, with the fleet running and not.

use baton_fakes::model::{calls, says};
use reqwest::{Method, StatusCode};
use serde_json::json;

use crate::harness::Baton;

#[tokio::test]
async fn an_entry_is_seen_corrected_reverted_and_erased_from_the_command_line() {
    let mut baton = Baton::new().await;
    baton.bot("ada", "tools: [remember, recall]");
    baton.model.script([calls("remember", json!({ "text": "The office is in Zanzibar" })), says("Noted.")]);
    baton.start().await;
    baton.ask("ada", "t", "Note where the office is.").await;

    let listed = baton.run(&["memory", "--bot", "ada"]).await.success();
    assert!(listed.contains("1   1        ada  core   just now  The office is in Zanzibar"), "{listed}");
    let edit = ["memory", "edit", "1", "The office is in Oslo", "--seen", "1"];
    let edited = baton.run(&edit).await.success();
    assert!(
        edited.contains("in [-Zanzibar-]{+Oslo+}") && edited.contains("added by ada in run 1"),
        "{edited}"
    );
    let stale = baton.run(&edit).await;
    assert!(stale.code == Some(1) && stale.stderr.contains("is at version 2"), "{}", stale.stderr);

    baton.stop().await;
    assert!(baton.run(&["memory", "revert", "1"]).await.success().contains("[-Oslo-]{+Zanzibar+}"));
    baton.run(&["memory", "add", "ada", "Moved", "offices", "--layer", "log"]).await.success();
    let found = baton.run(&["memory", "search", "office"]).await.success();
    assert_eq!(found.lines().count(), 4, "two entries, a message and its answer: {found}");
    assert!(baton.run(&["memory", "changes", "--limit", "1"]).await.success().contains("--before 4"));

    baton.start().await;
    baton.run(&["memory", "erase", "1"]).await.success();
    // Killed, so that no orderly close empties the write-ahead log.
    baton.kill().await;
    for file in std::fs::read_dir(baton.data_folder()).unwrap().flatten().filter(|file| file.path().is_file())
    {
        let content = String::from_utf8_lossy(&std::fs::read(file.path()).unwrap()).to_lowercase();
        assert!(!content.contains("zanzibar") && !content.contains("in oslo"), "{file:?}");
    }
}

#[tokio::test]
async fn the_routes_refuse_bad_input_by_name() {
    let mut baton = Baton::new().await;
    baton.bot("ada", "");
    baton.start().await;
    for (method, path, body, status) in [
        (Method::POST, "/v1/memory", json!({ "bot": "ada", "text": "a\0b" }), StatusCode::CREATED),
        (Method::POST, "/v1/memory", json!({ "bot": "a\0", "text": "x" }), StatusCode::NOT_FOUND),
        (Method::POST, "/v1/memory", json!({ "bot": "ada", "text": " \n" }), StatusCode::BAD_REQUEST),
        (Method::PATCH, "/v1/memory/1", json!({ "text": "no version" }), StatusCode::BAD_REQUEST),
        (Method::PATCH, "/v1/memory/1", json!({ "version": u32::MAX, "pinned": true }), StatusCode::CONFLICT),
        (Method::POST, "/v1/memory/1/revert", json!({ "version": 1 }), StatusCode::BAD_REQUEST),
        (Method::DELETE, "/v1/memory/9223372036854775807", json!({}), StatusCode::NOT_FOUND),
        (Method::GET, "/v1/memory?layer=deep", json!({}), StatusCode::BAD_REQUEST),
        (Method::GET, "/v1/memory/search?query=%22*", json!({}), StatusCode::BAD_REQUEST),
    ] {
        let response = baton.request(method, path).json(&body).send().await.unwrap();
        assert_eq!(response.status(), status, "{path} {body}: {}", response.text().await.unwrap());
    }
    assert_eq!(baton.get("/v1/memory/search?query=%22b'*").await["hits"][0]["text"], "a b");
}

#[tokio::test]
async fn recall_searches_the_workspace_but_for_files_that_a_rule_keeps_from_the_bot() {
    let mut baton = Baton::new().await;
    baton.fleet(r#"rules: [{ deny: 'tool == "files" && args.action == "read" && args.path == "pay.md"' }]"#);
    baton.bot("ada", "tools: [files, recall]");
    baton.bot("bo", "tools: [recall]");
    let writes = |path, text| calls("files", json!({ "action": "write", "path": path, "text": text }));
    let recalls = || calls("recall", json!({ "query": "what is the budget?" }));
    baton.model.script([
        writes("plan.md", "Budget: two weeks"),
        writes("pay.md", "Budget: 90k"),
        recalls(),
        says("So."),
    ]);
    baton.model.script([recalls(), says("So.")]);
    baton.start().await;
    let mut found = Vec::new();
    for bot in ["ada", "bo"] {
        baton.ask(bot, "t", "Go.").await;
        found.push(baton.model.last_request().unwrap().new_results()[0].text.clone());
    }
    assert!(
        found[0].contains("[plan.md:1,") && found[0].contains("two weeks") && !found[0].contains("90k"),
        "{found:?}"
    );
    assert!(found[1].starts_with("Nothing"), "{found:?}");
}
