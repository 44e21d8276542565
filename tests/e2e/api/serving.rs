use std::fs;

use baton_fakes::model::{Latch, says};
use reqwest::Method;
use serde_json::json;

use super::{Events, post, refusal, running_team, team};
use crate::harness::{TOKEN, eventually};

#[tokio::test]
async fn only_health_and_hooks_need_no_token() {
    let baton = running_team().await;
    let guarded = "messages files/1 events fleet status spend doctor models models/lead chat/completions";
    for path in guarded.split(' ').map(|route| format!("/v1/{route}")) {
        for method in [Method::GET, Method::POST] {
            let request = || baton.anonymous(method.clone(), &path);
            for request in
                [request(), request().bearer_auth(&TOKEN[1..]), request().basic_auth(TOKEN, Some(""))]
            {
                assert_eq!(refusal(request).await, (401, "Authorization".into()), "{method} {path}");
            }
        }
    }
    for (path, status) in [("/healthz", 200), ("/readyz", 200), ("/hooks/slack/lead", 404), ("/hooks/x", 404)]
    {
        assert_eq!(baton.anonymous(Method::GET, path).send().await.unwrap().status(), status, "{path}");
    }
    assert!(!baton.log().contains(TOKEN));
}

#[tokio::test]
async fn the_token_is_made_once_and_kept_private() {
    let mut baton = team().await;
    baton.unset("BATON_TOKEN");
    baton.start().await;
    let path = baton.data_folder().join("token");
    let token = fs::read_to_string(&path).unwrap();
    #[cfg(unix)]
    assert_eq!(std::os::unix::fs::MetadataExt::mode(&path.metadata().unwrap()) & 0o777, 0o600);

    baton.restart().await;
    let request = baton.anonymous(Method::GET, "/v1/status").bearer_auth(token.trim());
    assert_eq!(request.send().await.unwrap().status(), 200);
    assert!(!baton.log().contains(token.trim()));
}

#[tokio::test]
async fn a_shutdown_ends_open_streams_and_the_next_start_answers() {
    let (mut baton, never) = (running_team().await, Latch::new());
    baton.model.script([says("Cut").held_midway(&never), says("Whole.")]);
    let listener = Events::open(baton.request(Method::GET, "/v1/events")).await;
    let message = json!({ "to": "lead", "text": "Hi" });
    let mut sender = Events::open(post(&baton, "/v1/messages", message)).await;
    sender.until(|event| event["type"] == "text").await;

    assert_eq!(baton.stop().await.code(), Some(0));
    for stream in [listener, sender] {
        assert_eq!(stream.rest().await.last().unwrap()["type"], "error");
    }
    assert!(!baton.data_folder().join("address").exists());
    baton.start().await;
    assert_eq!(baton.replies("lead", "main", 1).await[0].text, "Whole.");
}

#[tokio::test]
async fn an_edit_applies_at_once_and_a_broken_one_leaves_the_last_good_fleet() {
    let baton = running_team().await;
    baton.bot("writer", "");
    let has_writer = async || (baton.get("/v1/fleet").await["bots"][2]["name"] == "writer").then_some(());
    eventually("the new bot is in force", has_writer).await;

    baton.bot("writer", "tols: []");
    let problem = async || baton.get("/v1/status").await["reload_problem"].as_str().map(str::to_owned);
    assert!(eventually("the broken edit is reported", problem).await.contains("writer.yaml:3"));
    assert_eq!(has_writer().await, Some(()));
}

#[tokio::test]
async fn serve_says_why_it_cannot_start() {
    let baton = running_team().await;
    let taken = baton.url("").replace("http://", "");
    let cases: [(&[&str], &str); 4] = [
        (&["serve"], "another Baton process is using the data folder"),
        (&["serve", "--data", "other", "--listen", &taken], "cannot listen on"),
        (&["serve", "--data", "other", "--listen", "7700"], "HOST:PORT"),
        (&["serve", "--fleet", "missing"], "cannot read this folder"),
    ];
    for (arguments, reason) in cases {
        let refused = baton.run(arguments).await;
        assert!(refused.code == Some(1) && refused.stderr.contains(reason), "{refused:?}");
    }
    assert!(baton.data_folder().join("address").exists());
}

#[tokio::test]
async fn an_emptied_file_is_logged_once_and_the_bots_answer_until_it_is_mended() {
    let baton = running_team().await;
    baton.model.respond(|_| says("Here."));
    let problem = async || baton.get("/v1/status").await["reload_problem"].as_str().map(str::to_owned);
    baton.write("scout.yaml", "");
    assert!(eventually("the empty file is reported", problem).await.contains("scout.yaml:1"));
    assert_eq!(baton.ask("scout", "before", "Hi").await.text, "Here.");

    baton.write("scout.yaml", "name: scout\ninstructions: Mended.\n");
    let is_mended = async || baton.log().contains("the edited fleet is in force").then_some(());
    eventually("the mended file is in force", is_mended).await;
    baton.ask("scout", "after", "Hi").await;
    assert!(baton.model.requests()[1].system.contains("Mended."));
    assert_eq!((problem().await, baton.log().matches("was not loaded").count()), (None, 1));
}
