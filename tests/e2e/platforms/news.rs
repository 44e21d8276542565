//! One account on a real Synapse, and ten bots without one.

use baton_fakes::model::{Tokens, calls, fails, says};
use baton_fakes::stage::{Bot, BotPost, Say};
use reqwest::Method;
use serde_json::json;

use super::{Team, synapse};

#[tokio::test(flavor = "multi_thread", worker_threads = 1)]
#[ignore = "needs Synapse; run tests/run"]
async fn every_report_approval_failure_and_stall_is_in_the_dm_or_mentions_and_is_in_the_inbox() {
    let mut team = Team::new(synapse().await).await;
    let (person, channel) = (team.stage.person(), team.stage.channel());
    team.baton.fleet(&format!(
        "    price: {{ input: 3, output: 15 }}\npeople: {{ ada: {{ role: admin, matrix: '{person}' }} }}\n\
         rules: [{{ require: 'tool == \"remember\"' }}]\n\
         rooms: {{ launch: {{ bots: [lead, bot5, bot6, bot7, bot8, bot9], channels: ['matrix:{channel}'] }} }}"
    ));
    // Five report to the person and five to the room: twice a report, and then one of each other kind.
    let kinds = ["report", "report", "approval", "failure", "stall"].repeat(2);
    for (number, kind) in kinds.iter().enumerate() {
        let to = ["report_to: ada", "", "", "", "", "report_to: launch"][number.min(5)];
        let budget = if *kind == "stall" { ", budget: { per_day: 0.0001 }" } else { "" };
        let routine = format!("name: r, cron: '0 0 29 2 *', prompt: Give a {kind}{budget}, {to}");
        team.baton.bot(&format!("bot{number}"), &format!("tools: [remember]\nroutines: [{{ {routine} }}]"));
    }
    team.baton.model.respond(|request| match request {
        _ if request.contains("Give a approval") => calls("remember", json!({ "text": "Tea" })),
        _ if request.contains("Give a failure") => {
            fails(400, json!({ "error": { "message": "It is malformed." } }))
        }
        _ => says("All is well.").tokens(Tokens::default()),
    });
    team.start().await;
    let hello = team.stage.say(Say::text("!help").direct_to(Bot::First)).await;
    team.stage.replies(&hello, 1).await;
    let before = team.stage.posts().await;
    for number in 0..kinds.len() {
        let run = team.baton.request(Method::POST, &format!("/v1/routines/bot{number}/r/run"));
        run.send().await.unwrap().error_for_status().unwrap();
    }

    let is_of = |number: usize, post: &BotPost| post.text.contains(&format!("bot{number}"));
    let all_told = |posts: &[BotPost]| (0..10).all(|number| posts.iter().any(|post| is_of(number, post)));
    let mut posts = team.stage.wait_until(&all_told).await;
    posts.retain(|post| !before.contains(post));
    assert!(posts.iter().all(|post| post.place == hello.place || post.pinged), "{posts:#?}");
    assert!(posts.iter().any(|post| post.pinged), "{posts:#?}");
    let inbox = team.baton.get("/v1/inbox").await;
    let items = inbox["items"].as_array().unwrap();
    assert_eq!((items.len(), &inbox["unread"]), (posts.len(), &json!(posts.len())), "{inbox:#}");
    assert!(items[..2].iter().all(|item| item["needs_answer"] == true), "{inbox:#}");

    let checked = team.baton.run(&["check"]).await.success();
    assert!(checked.contains("bot0/r: to ada on matrix, from lead's account"), "{checked}");
    assert!(checked.contains(&format!("bot5/r: to matrix:{channel}, and mentions ada")), "{checked}");
}
