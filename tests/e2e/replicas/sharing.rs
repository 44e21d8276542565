//! Whichever replica is asked, the fleet is one.

use std::sync::Arc;

use baton_fakes::model::{Latch, hangs, says};
use baton_fakes::slack::{FakeSlack, Mode};
use baton_fakes::stage::{Bot, Stage as _};
use reqwest::Method;
use serde_json::json;

use super::Replica;
use crate::api::Events;
use crate::harness::{Baton, Database, TOKEN, eventually};
use crate::platforms::{Team, texts};

const ONE_RUN_EACH: &str = "limits: { parallel_runs: 1 }";

/// The first has no worker to spare, so every run is the second's.
async fn one_busy_and_one_free(baton: &Baton) -> (Replica, Replica) {
    let busy = Replica::start(baton).await;
    baton.model.script([hangs()]);
    busy.say("lead", "busy", "Think for ever").await;
    baton.model.next_request().await;
    (busy, Replica::start(baton).await)
}

async fn lead() -> Baton {
    let baton = Baton::on(Database::Postgres).await;
    baton.fleet(ONE_RUN_EACH);
    baton.bot("lead", "max_reply: 50000");
    baton
}

#[tokio::test]
#[ignore = "needs PostgreSQL; run tests/run"]
async fn an_answer_streams_to_the_clients_of_another_replica() {
    let (baton, latch) = (lead().await, Latch::new());
    let (asked, _working) = one_busy_and_one_free(&baton).await;
    // Longer than one notification.
    let answer = "潮 is at noon. ".repeat(1000) + "That is all.";
    baton.model.script([says(&answer).held_midway(&latch)]);
    let mut events = Events::open(asked.request(Method::GET, "/v1/events")).await;
    let question =
        json!({ "model": "lead", "stream": true, "messages": [{ "role": "user", "content": "When?" }] });
    let completion = Events::open(asked.request(Method::POST, "/v1/chat/completions").json(&question)).await;

    let early = events.until(|event| event["type"] == "text").await;
    assert!(answer.starts_with(early["text"].as_str().unwrap()));
    latch.release();

    assert_eq!(events.until(|event| event["type"] == "message").await["text"], answer);
    let chunks = completion.rest().await;
    let pieces: Vec<_> =
        chunks.iter().filter_map(|chunk| chunk["choices"][0]["delta"]["content"].as_str()).collect();
    assert_eq!(pieces.concat(), answer);
}

#[tokio::test]
#[ignore = "needs PostgreSQL; run tests/run"]
async fn a_stop_cancels_the_call_on_another_replica() {
    let (baton, never) = (lead().await, Latch::new());
    let (asked, _working) = one_busy_and_one_free(&baton).await;
    baton.model.script([says("Half of an answer").held_midway(&never), says("Free again.")]);
    let mut events = Events::open(asked.request(Method::GET, "/v1/events")).await;
    asked.say("lead", "t", "Go").await;
    events.until(|event| event["type"] == "text").await;

    asked.say("lead", "t", "!stop").await;

    events.until(|event| event["type"] == "retract").await;
    asked.say("lead", "next", "And now?").await;
    assert_eq!(asked.replies("lead", "next").await, ["Free again."]);
}

#[tokio::test]
#[ignore = "needs PostgreSQL; run tests/run"]
async fn a_connection_serves_the_requests_and_runs_of_a_replica_that_does_not_hold_it() {
    let (slack, latch) = (Arc::new(FakeSlack::start(Mode::Http).await), Latch::new());
    let team = Team::on(Database::Postgres, slack.clone()).await;
    team.fleet(ONE_RUN_EACH);
    let (holder, other) = one_busy_and_one_free(&team.baton).await;
    holder.logs("connected").await;
    slack.deliver_to(Bot::First, &format!("{}/hooks/slack/lead", other.url));
    team.baton.model.script([says("At noon").held(&latch)]);

    let asked = team.mention("when is high tide?").await;

    slack.acknowledged(Bot::First, 1).await;
    let signs = async |count| {
        let shown = async || (slack.calls("agents.sessions.setStatus").len() == count).then_some(());
        eventually("the sign of work has changed", shown).await
    };
    signs(1).await;
    latch.release();
    assert_eq!(texts(&slack.replies(&asked, 1).await), ["At noon"]);
    signs(2).await;
    let unsigned =
        other.request(Method::POST, "/hooks/slack/lead").body(vec![b'x'; 100_000]).send().await.unwrap();
    assert_eq!(
        (unsigned.status().as_u16(), unsigned.text().await.unwrap()),
        (401, "bad or stale signature".into())
    );
    assert_eq!(slack.calls("auth.test").len(), 1, "only one replica has signed in");
}

#[tokio::test]
#[ignore = "needs PostgreSQL; run tests/run"]
async fn replicas_that_start_together_make_one_token_which_holds_until_one_is_set() {
    let mut baton = lead().await;
    baton.unset("BATON_TOKEN");
    let replicas = futures::future::join_all([(); 3].map(|()| Replica::start(&baton))).await;

    let made =
        replicas.iter().flat_map(|replica| std::fs::read_to_string(replica.data_folder().join("token")));
    let [made] = &made.collect::<Vec<_>>()[..] else { panic!("there is not exactly one token") };
    let status = async |replica: &Replica| {
        let request = replica.http.get(format!("{}/v1/status", replica.url)).bearer_auth(made.trim());
        request.send().await.unwrap().status()
    };
    for replica in &replicas {
        assert_eq!(status(replica).await, 200);
    }
    baton.set("BATON_TOKEN", TOKEN);
    assert_eq!(status(&Replica::start(&baton).await).await, 401);
}
