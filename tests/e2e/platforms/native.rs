//! What only Slack or only Discord has.

use std::sync::Arc;

use baton_fakes::model::{Latch, calls, hangs, says};
use baton_fakes::slack::FakeSlack;
use baton_fakes::stage::{Bot, Say, Stage};
use serde_json::json;

use super::{Team, discord, slack_socket, texts};

const TABLE: &str = "橋は**開いて**います\n\n| Gate | State |\n|---|---|\n| North | open |";

async fn on_slack(fleet: &str) -> (Arc<FakeSlack>, Team) {
    let slack = slack_socket().await;
    let mut team = Team::new(slack.clone()).await;
    team.fleet(fleet);
    team.bot("lead", Bot::First, "tools: [search, follow_up]");
    team.start().await;
    (slack, team)
}

fn searches() -> baton_fakes::model::Step {
    calls("search", json!({ "queries": ["bridge"] }))
}

#[tokio::test(flavor = "multi_thread", worker_threads = 1)]
async fn slack_shows_the_steps_and_then_markdown_in_the_same_post_even_across_a_kill() {
    for is_killed in [false, true] {
        let (slack, mut team) = on_slack("").await;
        let latch = Latch::new();
        team.baton.model.script([searches(), says(TABLE).held(&latch), says(TABLE)]);
        let asked = team.mention("is the bridge open?").await;
        let draft = slack.replies(&asked, 1).await.remove(0);
        let (steps, is_streaming) = slack.stream(&draft);
        assert!(is_streaming && matches!(&steps[..], [(_, state)] if state == "in_progress"), "{steps:?}");

        if is_killed {
            team.baton.model.request_where(|request| !request.tool_results().is_empty()).await;
            team.baton.kill().await;
            team.start().await;
        }
        latch.release();
        slack.wait_until(&|posts| texts(posts) == [TABLE]).await;
        let replies = team.final_replies(&asked, 1).await;
        assert_eq!((texts(&replies), slack.stream(&replies[0]).1), (vec![TABLE], false));
        assert!(is_killed || (replies[0].id == draft.id && slack.calls("chat.update").is_empty()));
    }
}

#[tokio::test(flavor = "multi_thread", worker_threads = 1)]
async fn slacks_stop_button_ends_the_turn() {
    let (slack, team) = on_slack("").await;
    team.baton.model.script([searches(), hangs()]);
    let asked = team.mention("is the bridge open?").await;
    slack.replies(&asked, 1).await;
    let request = team.baton.model.request_where(|request| !request.tool_results().is_empty()).await;

    slack.press_stop(Bot::First, &asked);

    request.hung_up().await;
    slack.wait_until(&|posts| texts(posts).concat().contains("Stopped")).await;
    assert_eq!(team.final_replies(&asked, 1).await.len(), 1);
}

#[tokio::test(flavor = "multi_thread", worker_threads = 1)]
async fn slacks_home_lists_approvals_and_tasks_and_its_buttons_act() {
    let (slack, team) = on_slack("approvers: [ada]\nrules: [{ require: tool == 'follow_up' }]").await;
    team.baton.model.script([
        calls("follow_up", json!({ "note": "Water the ferns", "deadline": "1h" })),
        says("Will do."),
    ]);
    let asked = slack.say(Say::text("remind me").direct_to(Bot::First)).await;
    slack.replies(&asked, 1).await;
    let home = async |button| slack.visit_home(Bot::First, button).await.to_string();
    assert!(home(None).await.contains("Water the ferns"));

    home(Some("Approve")).await;
    slack.wait_until(&|posts| texts(posts).contains(&"Will do.")).await;
    assert!(home(None).await.contains("Tasks"));
    assert!(home(Some("Stop")).await.contains("Nothing waits for you"));
}

#[tokio::test(flavor = "multi_thread", worker_threads = 1)]
async fn a_slash_command_on_discord_is_answered_to_its_giver_alone() {
    let discord = discord().await;
    let mut team = Team::new(discord.clone()).await;
    team.start().await;

    let answers = discord.answers_to(&discord.slash(Bot::First, "help", ""), 2).await;

    assert_eq!(answers[0]["data"]["flags"], 64, "it is private");
    assert!(answers[1]["content"].as_str().unwrap().contains("!status"), "{answers:?}");
    team.baton.idle().await;
    assert_eq!((discord.posts().await, team.baton.model.requests().len()), (Vec::new(), 0));
}

#[tokio::test(flavor = "multi_thread", worker_threads = 1)]
async fn ask_on_discord_is_answered_under_the_message_which_is_data() {
    let discord = discord().await;
    let mut team = Team::new(discord.clone()).await;
    team.baton.model.script([says("It is not.")]);
    team.start().await;
    let claim = discord.say(Say::text("The moon is cheese")).await;

    discord.ask_about(Bot::First, &claim);

    assert_eq!(texts(&team.final_replies(&claim, 1).await), ["It is not."]);
    assert!(team.baton.model.next_request().await.contains("The moon is cheese\n</data>"));
}
