//! `kill -9` at each point of a turn ends in exactly one reply, as the person on Slack sees it.

use std::sync::Arc;
use std::time::Duration;

use baton_fakes::model::{calls, hangs, says};
use baton_fakes::slack::FakeSlack;
use baton_fakes::stage::{Bot, Fault, Said};
use serde_json::json;

use crate::harness::{Baton, Database, PATIENCE, eventually};
use crate::platforms::{Team, slack_socket, texts};

macro_rules! on_both_stores {
    ($($name:ident)*) => {
        mod on_sqlite {
            $(#[tokio::test]
            async fn $name() {
                super::$name(super::Database::Sqlite).await;
            })*
        }

        mod on_postgres {
            $(#[tokio::test]
            #[ignore = "needs PostgreSQL; run tests/run"]
            async fn $name() {
                super::$name(super::Database::Postgres).await;
            })*
        }
    };
}

on_both_stores! {
    a_kill_during_the_model_call_ends_in_one_reply
    a_kill_during_a_tool_call_ends_in_one_reply
    a_kill_between_commit_and_send_ends_in_one_reply_and_no_new_call
    a_kill_between_send_and_commit_ends_in_one_reply_and_no_new_call
}

async fn a_kill_during_the_model_call_ends_in_one_reply(database: Database) {
    let mut turn = Turn::prepare(database).await;
    turn.team.baton.model.script([hangs(), says("At noon")]);
    let asked = turn.ask().await;
    let cut_short = turn.team.baton.model.next_request().await;

    turn.team.baton.kill().await;
    turn.ends_in_one_reply(&asked).await;

    assert_eq!(turn.calls(), (2, 0));
    assert_eq!(turn.team.baton.model.next_request().await.body, cut_short.body);
}

async fn a_kill_during_a_tool_call_ends_in_one_reply(database: Database) {
    let mut turn = Turn::with_a_tool(database).await;
    turn.team.baton.site.hold();
    let asked = turn.ask().await;
    turn.team.baton.site.requested("/tides").await;

    turn.team.baton.kill().await;
    turn.team.baton.site.release();
    turn.ends_in_one_reply(&asked).await;

    // The tool only reads, so it is called again. The model's step before it is not.
    assert_eq!(turn.calls(), (2, 2));
    let last = turn.team.baton.model.requests().remove(1);
    assert!(
        matches!(last.tool_results()[..], [page] if page.text.contains("High tide is at noon")),
        "{last:#?}"
    );
}

async fn a_kill_between_commit_and_send_ends_in_one_reply_and_no_new_call(database: Database) {
    let mut turn = Turn::prepare(database).await;
    turn.team.baton.model.script([says("At noon")]);
    turn.slack.slow_down("chat.postMessage", 10 * PATIENCE);
    let asked = turn.ask().await;
    turn.only_the_send_is_left().await;

    turn.team.baton.kill().await;
    assert_eq!(turn.team.stage.posts().await, []);
    turn.slack.slow_down("chat.postMessage", Duration::ZERO);
    turn.ends_in_one_reply(&asked).await;

    assert_eq!(turn.calls(), (1, 0));
}

async fn a_kill_between_send_and_commit_ends_in_one_reply_and_no_new_call(database: Database) {
    let mut turn = Turn::prepare(database).await;
    turn.team.baton.model.script([says("At noon")]);
    // The reply arrives, but the server cannot learn that it did.
    turn.team.stage.inject(Bot::First, Fault::LoseNextResponse).await;
    turn.slack.slow_down("conversations.replies", 10 * PATIENCE);
    let asked = turn.ask().await;
    turn.team.stage.replies(&asked, 1).await;
    turn.only_the_send_is_left().await;

    turn.team.baton.kill().await;
    turn.slack.slow_down("conversations.replies", Duration::ZERO);
    turn.ends_in_one_reply(&asked).await;

    assert_eq!(turn.calls(), (1, 0));
    assert_eq!(turn.slack.calls("chat.postMessage").len(), 1);
}

#[tokio::test]
async fn a_second_process_on_the_folder_is_refused_and_the_first_carries_on() {
    let mut baton = Baton::new().await;
    baton.bot("lead", "");
    baton.model.script([says("Still here")]);
    baton.start().await;

    let second = baton.run(&["serve"]).await;

    let folder = baton.data_folder().display().to_string();
    assert!(second.code == Some(1) && second.stderr.contains(&folder), "{second:#?}");
    // `ask` finds the first through the folder, which the second must have left as it was.
    assert_eq!(baton.run(&["ask", "lead", "Are you there?"]).await.success().trim(), "Still here");
}

struct Turn {
    team: Team,
    slack: Arc<FakeSlack>,
}

impl Turn {
    async fn prepare(database: Database) -> Self {
        let slack = slack_socket().await;
        Self { team: Team::on(database, slack.clone()).await, slack }
    }

    /// The model opens a page, and then answers.
    async fn with_a_tool(database: Database) -> Self {
        let turn = Self::prepare(database).await;
        turn.team.bot("lead", Bot::First, "tools: [browse]");
        let page = turn.team.baton.site.page("/tides", "<p>High tide is at noon.</p>");
        turn.team.baton.model.script([calls("browse", json!({ "urls": [page] })), says("At noon")]);
        turn
    }

    async fn ask(&mut self) -> Said {
        self.team.start().await;
        self.team.mention("when is high tide?").await
    }

    async fn only_the_send_is_left(&self) {
        eventually("the reply is committed", async || {
            let status = self.team.baton.get("/v1/status").await;
            (status["unsent"] == 1 && status["running"] == 0).then_some(())
        })
        .await;
    }

    async fn ends_in_one_reply(&mut self, asked: &Said) {
        self.team.start().await;
        self.team.final_replies(asked, 1).await;
        assert_eq!(texts(&self.team.stage.posts().await), ["At noon"]);
    }

    /// How often the model was called, and how often the page was opened.
    fn calls(&self) -> (usize, usize) {
        (self.team.baton.model.requests().len(), self.team.baton.site.requests().len())
    }
}

#[tokio::test]
async fn a_platform_that_is_down_is_logged_once_however_often_it_is_tried() {
    let mut baton = Baton::new().await;
    baton.site.serve("/auth.test", baton_fakes::site::Reply::Status(503));
    let account = format!("url: '{}', bot_token: xoxb-down, app_token: xapp-down", baton.site.url(""));
    baton.bot("lead", &format!("connections: [{{ platform: slack, {account} }}]"));
    baton.start().await;
    let tries = || baton.site.requests().iter().filter(|path| path.contains("auth.test")).count();
    eventually("it has failed twice and tries again", async || (tries() >= 3).then_some(())).await;
    assert_eq!(baton.log().matches("the connection is down").count(), 1);
}
