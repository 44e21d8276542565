//! What X alone demands.

use std::sync::Arc;
use std::time::Duration;

use baton_fakes::model::{calls, refuses, says};
use baton_fakes::stage::{Bot, Say, Stage};
use baton_fakes::x::{Draft, FakeX};
use serde_json::json;

use super::{Team, fake_x, texts};

async fn team() -> (Arc<FakeX>, Team) {
    let x = fake_x().await;
    (x.clone(), Team::new(x).await)
}

#[tokio::test]
async fn a_mention_gets_one_reply_however_much_the_model_has_to_say() {
    let (_, mut team) = team().await;
    let answer: String = (1..=40).map(|point| format!("This is point {point}. ")).collect();
    team.baton.model.script([calls("send", json!({ "text": "Let me look" })), says(&answer)]);
    team.start().await;

    let asked = team.mention("tell me everything").await;
    team.final_replies(&asked, 1).await;

    let posts = team.stage.posts().await;
    let [reply] = texts(&posts)[..] else { panic!("{posts:#?}") };
    assert!((240..=280).contains(&reply.chars().count()), "{reply}");
    assert!(answer.starts_with(reply.trim_end_matches(['…', ' '])), "{reply}");
    assert!(!team.baton.model.next_request().await.offers("send"));
}

#[tokio::test]
async fn no_notice_is_posted_for_a_failure_a_command_or_a_guest() {
    let (x, mut team) = team().await;
    team.baton.model.respond(|request| if request.contains("forbidden") { refuses() } else { says("Fine") });
    team.start().await;

    team.mention("something forbidden").await;
    team.mention("!help").await;
    x.post(&x.sign_up("stranger"), Draft::new("@first_bot hello"));
    team.final_replies(&team.mention("how are you?").await, 1).await;

    assert_eq!(texts(&team.stage.posts().await), ["Fine"]);
    assert_eq!(team.baton.model.requests().len(), 2);
}

#[tokio::test]
async fn a_post_that_mentions_two_bots_gets_one_reply_from_each() {
    let (_, mut team) = team().await;
    team.bot("scout", Bot::Second, "");
    team.baton.model.respond(|_| says("Present"));
    team.start().await;

    let asked = team.stage.say(Say::text("roll call").mentioning(Bot::First).mentioning(Bot::Second)).await;

    let mut accounts: Vec<Bot> = team.final_replies(&asked, 2).await.iter().map(|reply| reply.bot).collect();
    accounts.sort();
    assert_eq!((accounts, team.baton.model.requests().len()), (Bot::BOTH.to_vec(), 2));
}

#[tokio::test]
async fn history_and_mentions_over_an_hour_old_cost_no_model_call() {
    let (x, mut team) = team().await;
    let aged =
        |text: &str, minutes: u64| Draft { age: Duration::from_secs(60 * minutes), ..Draft::new(text) };
    team.baton.model.script([says("Just in time")]);
    team.mention("from before the first start").await;
    team.start().await;
    team.baton.kill().await;

    x.post(&x.person(), aged("@first_bot too late", 61));
    let timely = x.post(&x.person(), aged("@first_bot still timely", 50));
    team.start().await;
    team.stage.wait_until(&|posts| !posts.is_empty()).await;
    team.baton.idle().await;

    let replies: Vec<_> = x.published().into_iter().map(|post| (post.reply_to, post.text)).collect();
    assert_eq!(replies, [(Some(timely), "Just in time".to_owned())]);
    assert_eq!(team.baton.model.requests().len(), 1);
    assert_eq!(team.baton.select("SELECT state FROM runs ORDER BY id").await, ["skipped", "done"]);
}

#[tokio::test]
async fn whoever_opts_out_is_left_alone_until_they_opt_in() {
    let (x, mut team) = team().await;
    team.bot("lead", Bot::First, "open_to: anyone");
    team.baton.model.script([says("Hello stranger"), says("Welcome back")]);
    team.start().await;

    team.mention("stop").await;
    // The answer to a later post shows that the opt-out has been heard.
    x.post(&x.sign_up("stranger"), Draft::new("@first_bot hello"));
    team.stage.wait_until(&|posts| !posts.is_empty()).await;
    team.baton.kill().await;
    team.start().await;
    team.mention("are you ignoring me?").await;
    team.mention("start").await;
    let back = team.mention("hello again").await;

    assert_eq!(texts(&team.final_replies(&back, 1).await), ["Welcome back"]);
    assert_eq!(texts(&team.stage.posts().await), ["Hello stranger", "Welcome back"]);
    assert!(!team.baton.rows_hold("ignoring me").await);
}

#[tokio::test]
async fn an_account_posts_at_length_with_links_and_in_the_spelling_that_its_file_says() {
    let (x, mut team) = team().await;
    x.use_post_spelling();
    x.make_premium(&x.account(Bot::First));
    let mut connection = x.connection(Bot::First);
    (connection["premium"], connection["links"], connection["spelling"]) =
        (json!(true), json!(true), json!("post"));
    team.bot_with("lead", &connection, "");
    let answer = format!("{}See https://example.com/a", "It is so. ".repeat(40));
    team.baton.model.script([says(&answer)]);
    team.start().await;

    team.final_replies(&team.mention("go on").await, 1).await;
    assert_eq!(x.published()[0].text, answer);
}

#[tokio::test]
async fn mentions_are_looked_for_as_often_as_poll_says() {
    let (_, mut team) = team().await;
    team.baton.model.respond(|request| says(request.last_user_text().rsplit(' ').next().unwrap()));
    team.start().await;
    // At the default pace, five in turn would take two minutes.
    let in_turn = async {
        for word in ["one", "two", "three", "four", "five"] {
            team.stage.replies(&team.mention(word).await, 1).await;
        }
    };
    tokio::time::timeout(crate::harness::PATIENCE, in_turn).await.expect("each is heard soon");
}
