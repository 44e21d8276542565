//! `baton bots`, with a fleet that runs and with one that does not.

use std::fs;

use baton_fakes::model::{calls, says};
use reqwest::Method;
use serde_json::json;

use crate::harness::{Baton, Database, eventually};
use crate::tasks::{assert_shows, each, json_of};

async fn shows(baton: &Baton, arguments: &[&str], parts: &[&str]) {
    assert_shows(&baton.run(arguments).await.success(), parts);
}

async fn refuses(baton: &Baton, arguments: &[&str], why: &str) {
    let refused = baton.run(arguments).await;
    assert_eq!(refused.code, Some(1), "{refused:#?}");
    assert_shows(&refused.stderr, &[why]);
}

#[tokio::test]
async fn a_bot_is_managed_from_first_to_last_without_a_write_to_the_fleets_folder() {
    let mut baton = Baton::new().await;
    baton.bot("lead", "");
    baton.model.respond(|_| says("Hello."));
    let folder = |baton: &Baton| {
        let files = fs::read_dir(baton.fleet_folder()).unwrap().flatten();
        files.map(|file| (file.path(), file.metadata().unwrap().modified().unwrap())).collect::<Vec<_>>()
    };
    let before = folder(&baton);
    let create =
        ["bots", "create", "editor", "--instructions", "Tighten: be brief.", "--set", "tools=[browse]"];
    shows(&baton, &create, &["+name: editor", "Saved as revision 1"]).await;
    baton.start().await;
    assert_eq!(baton.ask("editor", "t", "Hi").await.text, "Hello.");
    assert!(
        baton.model.requests()[0].contains("Tighten: be brief.")
            && baton.model.requests()[0].offers("browse")
    );

    let read = baton.run(&["bots", "show", "lead"]).await.success();
    let edit = async |yaml: &str| baton.run_with_input(&["bots", "edit", "lead", "--yaml", "-"], yaml).await;
    edit(&read.replace("You are lead.", "First.")).await.success();
    assert_shows(
        &edit(&read.replace("You are lead.", "Second.")).await.stderr,
        &["lead has changed since you read it"],
    );
    assert_shows(&edit("name: lead\ninstructions: Third.").await.stderr, &["--force"]);
    let stale = baton
        .request(Method::PATCH, "/v1/bots/lead")
        .json(&json!({ "version": "0", "set": { "max_reply": 9 } }));
    assert_eq!(stale.send().await.unwrap().status(), 409);
    shows(&baton, &["bots", "history", "lead"], &["Revision 2: edited by admin", "+instructions: First."])
        .await;

    baton.run(&["bots", "pause", "editor"]).await.success();
    assert_shows(&baton.ask("editor", "t", "Again").await.text, &["editor is paused"]);
    baton.run(&["bots", "duplicate", "editor", "proofer"]).await.success();
    shows(
        &baton,
        &["bots"],
        &["editor paused store (revision 1)", "lead active store (revision 2), over lead.yaml"],
    )
    .await;
    baton.run(&["bots", "resume", "editor"]).await.success();
    assert_eq!(baton.replies("editor", "t", 3).await[2].text, "Hello.");

    refuses(&baton, &["bots", "delete", "lead"], "Its file lead.yaml, which is no longer in force").await;
    shows(&baton, &["bots", "delete", "lead", "--yes"], &["Deleted lead."]).await;
    assert_eq!(each(&baton.get("/v1/fleet").await["bots"], "name"), json!(["editor", "proofer"]));
    shows(&baton, &["check"], &["lead is deleted, so lead.yaml is not in force."]).await;
    assert_eq!(folder(&baton), before);
}

#[tokio::test]
async fn an_edit_in_the_editor_is_saved_and_a_refused_one_is_kept() {
    let mut baton = Baton::new().await;
    baton.bot("lead", "");
    baton.set("TMPDIR", baton.path("home").display().to_string());
    baton.set("EDITOR", "sed -i s/instructions/instrutions/");
    refuses(&baton, &["bots", "edit", "lead"], "Your edit is kept in").await;
    let kept =
        fs::read_dir(baton.path("home")).unwrap().flatten().flat_map(|file| fs::read_to_string(file.path()));
    assert_shows(&kept.collect::<String>(), &["instrutions: You are lead."]);

    baton.set("EDITOR", "sed -i s/You.are/Be/");
    shows(&baton, &["bots", "edit", "lead"], &["+instructions: Be lead."]).await;
}

#[tokio::test]
async fn files_that_break_the_stored_bots_are_refused_by_name_and_can_be_mended_one_by_one() {
    let mut baton = Baton::new().await;
    baton.fleet("  strong: ollama/some-model");
    for bot in ["ada", "bo"] {
        baton.bot(bot, "");
        baton.run(&["bots", "edit", bot, "--set", "model=strong"]).await.success();
    }
    baton.fleet("");
    baton.bot("ada", "max_reply: 99");
    refuses(&baton, &["check"], "store:ada:3: model: fleet.yaml has no model named `strong`").await;
    refuses(&baton, &["serve"], "store:bo:3: model").await;

    shows(&baton, &["bots", "edit", "ada", "--set", "model="], &["The fleet has other problems"]).await;
    baton.run(&["bots", "reset", "bo"]).await.success();
    shows(&baton, &["check"], &["in place of ada.yaml. That file has changed since"]).await;
    baton.start().await;
    assert_eq!(each(&json_of(&baton, "bots").await, "file_changed"), json!([true, false]));
}

#[tokio::test]
async fn deleting_revokes_tokens_and_grants_and_removes_only_the_leftovers_that_are_named() {
    let mut baton = Baton::new().await;
    baton.bot("lead", "tools: [files]");
    baton.bot("temp", "tools: [files, remember]");
    baton.start().await;
    let write = |path: &str| calls("files", json!({ "action": "write", "path": path, "text": "Text." }));
    baton.model.script([
        write("temp.md"),
        calls("remember", json!({ "text": "Tea at four." })),
        says("Done."),
    ]);
    baton.ask("temp", "t", "Write").await;
    baton.model.script([write("lead.md"), says("Done.")]);
    baton.ask("lead", "t", "Write").await;
    baton
        .run_with_input(&["secrets", "set", "deploy", "--bot", "temp", "--shell"], "a-secret-value")
        .await
        .success();
    let made = baton
        .request(Method::POST, "/v1/tokens")
        .json(&json!({ "name": "hook", "scopes": ["board:read"], "bot": "temp" }));
    let token = made.send().await.unwrap().json::<serde_json::Value>().await.unwrap()["token"]
        .as_str()
        .unwrap()
        .to_owned();
    let status =
        async || baton.anonymous(Method::GET, "/v1/tasks").bearer_auth(&token).send().await.unwrap().status();
    assert_eq!(status().await, 200);

    let parts =
        ["revoked: hook", "secrets: deploy", "Its memory (entries: 1), unless", "The file temp.md on shared"];
    shows(&baton, &["bots", "delete", "temp", "--dry-run"], &parts).await;
    baton.run(&["bots", "delete", "temp", "--yes"]).await.success();
    assert_eq!(status().await, 401);
    assert_eq!(baton.get("/v1/secrets").await["secrets"][0]["bots"], json!([]));
    let exists = |file: &str| baton.data_folder().join("computers/shared/workspace").join(file).exists();
    assert!(exists("temp.md"));

    baton.run(&["bots", "delete", "temp", "--yes", "--remove", "files,memory"]).await.success();
    assert!(!exists("temp.md") && exists("lead.md"));
    assert!(baton.select("SELECT text FROM memories").await.is_empty());
}

#[tokio::test]
#[ignore = "needs PostgreSQL; run tests/run"]
async fn a_change_on_one_replica_comes_into_force_on_another() {
    let mut first = Baton::on(Database::Postgres).await;
    let mut second = Baton::new().await;
    second.set("BATON_DATABASE", first.variable("BATON_DATABASE"));
    first.bot("lead", "");
    second.write("fleet.yaml", &fs::read_to_string(first.fleet_folder().join("fleet.yaml")).unwrap());
    second.bot("lead", "");
    first.start().await;
    second.start().await;

    first.run(&["bots", "create", "editor", "--instructions", "Edit."]).await.success();
    second.run(&["bots", "delete", "lead", "--yes"]).await.success();
    for replica in [&first, &second] {
        let names = async || each(&replica.get("/v1/fleet").await["bots"], "name");
        eventually("both changes are in force", async || (names().await == json!(["editor"])).then_some(()))
            .await;
    }
}
