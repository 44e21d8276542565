//! Flags, variables and keys whose effect no longer story happens to show. `tests/settings.txt` has them all.

use baton_fakes::model::{Format, calls, says};
use serde_json::json;

use crate::harness::Baton;
use crate::tasks::{assert_shows, each, json_of};

async fn team() -> Baton {
    let baton = Baton::new().await;
    baton.fleet("rooms: { team: { bots: [lead, scout] } }\nrules: [{ require: tool == 'search' }]");
    baton.bot("lead", "tools: [search]");
    baton.bot("scout", "");
    baton
}

#[tokio::test]
async fn a_bots_model_is_asked_with_the_settings_of_its_entry() {
    let mut baton = Baton::new().await;
    let careful = baton.model.yaml_entry("careful", Format::Responses);
    baton.fleet(&format!("{careful}    effort: high\n    max_output: 777"));
    baton.bot("lead", "model: careful");
    baton.model.script([says("Yes.")]);
    baton.start().await;
    baton.ask("lead", "t", "Hi").await;

    let sent = baton.model.next_request().await;
    assert_eq!((sent.format, sent.max_output), (Format::Responses, Some(777)));
    assert_eq!(sent.model, baton_fakes::model::NAME);
    assert_eq!(sent.body["reasoning"]["effort"], "high");
}

#[tokio::test]
async fn a_variable_stands_for_its_flag_and_the_flag_wins() {
    let mut baton = team().await;
    baton.start().await;
    for goal in ["One", "Two", "Three"] {
        json_of(&baton, &format!("tasks add {goal} --to lead")).await;
    }
    baton.set("BATON_STATE", "done");
    json_of(&baton, "tasks done 1").await;
    json_of(&baton, "tasks stop 2").await;
    assert_eq!(each(&json_of(&baton, "tasks").await, "id"), json!([1]));
    assert_eq!(each(&json_of(&baton, "tasks --state stopped").await, "id"), json!([2]));

    for (value, is_json) in [("1", true), ("true", true), ("0", false), ("false", false), ("", false)] {
        baton.set("BATON_JSON", value);
        assert_eq!(baton.run(&["tasks"]).await.success().starts_with('['), is_json, "{value:?}");
    }
}

#[tokio::test]
async fn every_listing_can_be_had_as_json() {
    let mut baton = team().await;
    baton.start().await;
    let listings = "tasks runs memory routines skills approvals holds audit secrets mcp spend console \
                    tokens computer bots";
    for command in listings.split(' ') {
        let listing = json_of(&baton, command).await;
        assert!(listing.is_array() || listing.is_object(), "{command}");
    }
}

#[tokio::test]
async fn a_chat_and_a_task_go_where_and_when_their_flags_say() {
    let mut baton = team().await;
    baton.model.respond(|_| says("Here."));
    baton.start().await;
    baton.run_with_input(&["chat", "scout", "--thread", "aside"], "Hi\n").await.success();
    assert_eq!(baton.replies("scout", "aside", 1).await[0].text, "Here.");

    let paint = json_of(&baton, "tasks add Paint --to lead --priority low --due 2h").await;
    assert_eq!(paint["priority"], "low");
    let time = |field: &str| paint[field].as_str().unwrap().parse::<baton_protocol::Time>().unwrap();
    assert_eq!(time("deadline").since(time("created")).as_secs(), 2 * 60 * 60);
    json_of(&baton, "tasks add Count --owner scout --to team --thread sums").await;
    baton.replies("team", "sums", 1).await;
    assert_eq!(each(&json_of(&baton, "tasks --owner scout").await, "goal"), json!(["Count"]));
}

#[tokio::test]
async fn a_hold_takes_its_name_and_scope_from_its_flags_and_the_audit_is_filtered() {
    let mut baton = team().await;
    baton.start().await;
    json_of(&baton, "holds add --name quiet --tool search --bot lead").await;
    json_of(&baton, "holds add Wait --name still --room team").await;
    let holds = json_of(&baton, "holds").await;
    let scopes = ["name", "tool", "bot", "room"].map(|field| each(&holds, field));
    assert_eq!(json!(scopes), json!([["quiet", "still"], ["search", null], ["lead", null], [null, "team"]]));

    json_of(&baton, "holds release quiet").await;
    assert_eq!(each(&json_of(&baton, "audit --kind hold.released").await, "subject"), json!(["quiet"]));
}

#[tokio::test]
async fn an_approval_that_has_ended_is_listed_only_with_all() {
    let mut baton = team().await;
    baton.model.script([calls("search", json!({ "queries": ["tides"] })), says("Then not.")]);
    baton.start().await;
    baton.ask("lead", "t", "Look").await;
    json_of(&baton, "approvals deny 1").await;
    assert_eq!(json_of(&baton, "approvals").await, json!([]));
    assert_eq!(each(&json_of(&baton, "approvals --all").await, "id"), json!([1]));
}

#[tokio::test]
async fn a_token_has_the_end_that_it_is_given_or_ends_with_its_bot() {
    let baton = team().await;
    baton.bot("temp", "");
    let free = json_of(&baton, "tokens create free --scope chat --expires 2100-01-01T00:00:00Z").await;
    assert!(free.to_string().contains("2100-01-01T00:00:00Z"), "{free}");
    json_of(&baton, "tokens create tied --scope chat --bot temp").await;
    std::fs::remove_file(baton.fleet_folder().join("temp.yaml")).unwrap();
    let tokens = json_of(&baton, "tokens").await;
    let ended = tokens.as_array().unwrap().iter().filter(|token| token["problem"] == "its bot is gone");
    assert_eq!(ended.map(|token| &token["name"]).collect::<Vec<_>>(), ["tied"]);
}

#[tokio::test]
async fn memory_is_listed_by_bot_and_layer() {
    let baton = team().await;
    for entry in ["lead Tea", "lead Rain --layer log", "scout Maps --layer log"] {
        json_of(&baton, &format!("memory add {entry}")).await;
    }
    assert_eq!(each(&json_of(&baton, "memory --bot lead --layer log").await, "text"), json!(["Rain"]));
}

#[tokio::test]
#[ignore = "needs Python; run tests/run"]
async fn scratch_that_has_expired_is_listed_only_on_request() {
    let baton = team().await;
    json_of(&baton, "memory add lead Draft --layer scratch").await;
    // The binary's clock cannot be moved, so the entry is aged in its store.
    let age = "import sqlite3, sys; sqlite3.connect(sys.argv[1]).executescript('UPDATE memories SET expires_at = 1')";
    let python = std::env::var("BATON_TEST_PYTHON").expect("BATON_TEST_PYTHON is not set; run tests/run");
    let aged = std::process::Command::new(python).args(["-c", age]).arg(baton.path("data/baton.db")).status();
    assert!(aged.unwrap().success());
    assert_eq!(json_of(&baton, "memory").await, json!([]));
    assert_eq!(each(&json_of(&baton, "memory --expired").await, "text"), json!(["Draft"]));
}

#[tokio::test]
async fn an_edit_of_a_bot_is_let_through_by_force_keep_and_allow() {
    let mut baton = team().await;
    let yaml = "name: scout\ninstructions: Stored.\n";
    let replace = ["bots", "edit", "scout", "--yaml", "-", "--force"];
    assert_eq!(baton.run_with_input(&replace[..5], yaml).await.code, Some(1));
    baton.run_with_input(&replace, yaml).await.success();
    json_of(&baton, "bots edit scout --description Sights").await;
    assert_shows(&baton.run(&["bots", "show", "scout"]).await.success(), &["Stored.", "description: Sights"]);

    baton.bot("scout", "max_reply: 99");
    assert_shows(&baton.run(&["bots"]).await.success(), &["has changed"]);
    json_of(&baton, "bots edit scout --keep").await;
    assert!(!baton.run(&["bots"]).await.success().contains("has changed"));

    baton.set("SPARE", "a-token-for-discord");
    let set =
        format!("connections=[{{platform: discord, url: '{}', token: '${{SPARE}}'}}]", baton.site.url(""));
    let connect = ["bots", "edit", "scout", "--set", &set, "--allow", "SPARE"];
    assert_eq!(baton.run(&connect[..5]).await.code, Some(1));
    baton.run(&connect).await.success();
}

#[tokio::test]
async fn verify_loads_nothing_but_is_not_switched_on_by_the_variable_that_notify_shares() {
    let (old, mut new) = (team().await, Baton::new().await);
    json_of(&old, "tasks add Paint --to lead").await;
    std::fs::remove_dir_all(new.fleet_folder()).unwrap();
    for (save, load) in [("export", "import"), ("backup", "restore")] {
        let archive = old.path(save).display().to_string();
        old.run(&[save, &archive]).await.success();
        assert_shows(&new.run(&[load, &archive, "--verify"]).await.success(), &["Found no fault"]);
        assert!(!new.data_folder().join("baton.db").exists());
    }
    new.set("BATON_VERIFY", "github");
    new.set("FLEET_MODELS_DEFAULT_KEY", baton_fakes::model::KEY);
    new.run(&["import", old.path("export").to_str().unwrap()]).await.success();
    assert_eq!(each(&json_of(&new, "tasks").await, "goal"), json!(["Paint"]));
}

#[tokio::test]
async fn with_serve_a_check_fails_for_want_of_a_model() {
    let baton = Baton::new().await;
    baton.write("fleet.yaml", &baton.web_yaml());
    baton.bot("lead", "");
    baton.run(&["check"]).await.success();
    assert_eq!(baton.run(&["check", "--serve"]).await.code, Some(1));
}

#[tokio::test]
async fn a_task_that_comes_after_another_waits_for_it() {
    let mut baton = team().await;
    baton.model.respond(|_| says("Published."));
    baton.start().await;
    json_of(&baton, "tasks add Proofread --to lead").await;
    assert_eq!(json_of(&baton, "tasks add Publish --owner scout --after 1").await["state"], "waiting");
    json_of(&baton, "tasks done 1").await;
    assert!(baton.model.next_request().await.contains("Proofread"));
}
