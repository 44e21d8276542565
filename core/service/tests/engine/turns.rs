//! One bot and one person: turns, history, duplicates and redirects.

use baton_ports::model::{Stop, Turn};
use baton_protocol::Event;
use baton_service::api::{Activity, Earlier, Outcome, RunState, Submission};
use serde_json::json;

use crate::harness::*;

fn ada() -> Files {
    Files::of(&["ada"]).grant("ada", &["search", "deploy"])
}

fn submission(id: &str, text: &str) -> Submission {
    let (to, thread, id, text) = ("ada".into(), "t".into(), Some(id.into()), text.into());
    Submission { to, thread, id, text, ..Submission::default() }
}

#[tokio::test]
async fn a_plain_turn_is_one_model_call() {
    let world = World::start(ada()).await;
    world.model.script([says("Hello.")]);
    world.say("ada", "Hi").await;

    assert_eq!(world.replies("ada").await, ["ada: Hello."]);
    let seen = only(world.model.seen());
    assert_eq!(seen.text(), "admin (2027-01-04T09:00:00Z, Monday): Hi");
    assert_eq!(seen.tools(), ["deploy", "read_on", "search", "send"]);
    assert_eq!(world.states().await, [RunState::Done]);
}

#[tokio::test]
async fn a_mention_is_answered_in_its_thread() {
    let world = World::start(ada().account("ada")).await;
    world.model.script([says("Hello.")]);
    let question = world.post(member("ann"), thread("1"), "@ada hi").await;

    assert_eq!(world.chat.said(&thread("1")), ["ada: Hello."]);
    assert_eq!(only(world.chat.posts()).delivery.in_reply_to, Some(question.id));
}

#[tokio::test]
async fn history_and_opaque_items_outlive_a_restart() {
    let mut world = World::start(ada()).await;
    let reasoning = json!({ "reasoning_content": "think\u{0}ing", "signature": 1.5 });
    let first = calls("search", json!({})).with(|reply| reply.opaque = Some(reasoning.clone()));
    world.model.script([first, says("Noted."), says("Blue.")]);
    world.say("ada", "I like blue").await;
    world.restart().await;
    world.advance(HOUR).await;
    world.say("ada", "What do I like?").await;

    let [_, before, after] = &world.model.seen()[..] else { panic!("three requests") };
    assert!(after.request.turns.starts_with(&before.request.turns));
    assert_eq!(after.request.system, before.request.system);
    assert_eq!(after.request.cache_key, before.request.cache_key);
    assert!(matches!(&after.request.turns[1], Turn::Assistant { opaque, .. } if *opaque == Some(reasoning)));
    assert_has(&after.text(), "Noted.\nadmin (2027-01-04T10:00:00Z, Monday): What do I like?");
}

#[tokio::test]
async fn threads_do_not_share_a_history() {
    let world = World::start(ada()).await;
    world.model.answer(|_| says("Yes."));
    world.say("ada", "a secret").await;
    world.submit("ada", "other", "Hello").await;
    world.idle().await;

    assert_lacks(&world.model.last().text(), "secret");
}

#[tokio::test]
async fn the_same_id_again_is_stored_once() {
    let world = World::start(ada()).await;
    world.model.script([says("Once.")]);
    let first = world.engine.submit(submission("m1", "Hi")).await.unwrap();
    world.idle().await;
    let second = world.engine.submit(submission("m1", "Hi")).await.unwrap();
    world.idle().await;

    assert_eq!((first.duplicate, second.duplicate, second.trigger), (false, true, first.trigger));
    assert_eq!(world.page("ada", "t").await.messages.len(), 2);
}

#[tokio::test]
async fn a_post_that_arrives_three_times_is_answered_once() {
    let mut world = World::start(ada().account("ada")).await;
    world.model.script([says("Once.")]);
    let post = world.post(member("ann"), thread("1"), "@ada hi").await;
    world.deliver(Event::Posted(post.clone())).await;
    world.restart().await;
    world.advance(10 * MINUTE).await;
    world.deliver(Event::Posted(post)).await;

    assert_eq!(world.chat.said(&thread("1")), ["ada: Once."]);
}

#[tokio::test]
async fn thirty_two_conversations_run_side_by_side_and_each_answer_finds_its_thread() {
    let world = World::start(ada()).await;
    let hold = Hold::default();
    let held = hold.clone();
    world.model.answer(move |seen| says(seen.last().rsplit(' ').next().unwrap()).held(&held));
    for number in 0..33 {
        world.submit("ada", &format!("t{number}"), &number.to_string()).await;
    }
    world.idle().await;
    assert_eq!((world.held(), world.engine.status().await.unwrap().queued), (32, 1));

    hold.release();
    world.idle().await;
    for number in 0..33 {
        assert_eq!(world.replies_in("ada", &format!("t{number}")).await, [format!("ada: {number}")]);
    }
}

#[tokio::test]
async fn a_new_message_redirects_the_turn_before_its_next_action() {
    let world = World::start(ada()).await;
    let hold = Hold::default();
    world.model.script([calls("deploy", json!({})).held(&hold), says("Not deploying.")]);
    let first = world.say("ada", "Deploy").await;
    let second = world.say("ada", "No, wait").await;
    hold.release();
    world.idle().await;

    assert_eq!(second.trigger, first.trigger);
    assert_eq!(world.tools.calls("deploy").len(), 0);
    assert_has(world.model.last().last(), "No, wait");
    assert_eq!(world.replies("ada").await, ["ada: Not deploying."]);
}

#[tokio::test]
async fn a_redirect_during_a_tool_call_keeps_its_result() {
    let world = World::start(ada()).await;
    let hold = world.tools.hold("deploy");
    world.model.script([calls("deploy", json!({})), says("Too late.")]);
    world.say("ada", "Deploy").await;
    world.say("ada", "No, wait").await;
    hold.release();
    world.idle().await;

    let seen = world.model.last();
    assert_eq!(seen.results(), [Ok("<data from=\"deploy\">\ndeploy is done\n</data>")]);
    assert_has(seen.last(), "No, wait");
}

#[tokio::test]
async fn other_peoples_messages_queue_as_triggers_of_their_own() {
    let world = World::start(ada().account("ada")).await;
    let hold = Hold::default();
    world.model.script([calls("search", json!({})).held(&hold), says("For Ann."), says("For Bob.")]);
    world.post(member("ann"), thread("1"), "@ada first").await;
    world.post(member("bob"), thread("1"), "@ada second").await;
    assert_eq!(world.states().await, [RunState::Running, RunState::Behind]);
    hold.release();
    world.idle().await;

    assert_eq!(world.chat.said(&thread("1")), ["ada: For Ann.", "ada: For Bob."]);
    assert_lacks(&world.model.seen()[1].text(), "second");
}

#[tokio::test]
async fn an_exchange_streams_the_answer_and_then_gives_it_whole() {
    let world = World::start(ada()).await;
    world.model.script([calls("search", json!({})).after_streaming("Looking."), says("It is blue.")]);
    let mut exchange = world.engine.exchange(submission("m1", "Colour?")).await.unwrap();
    let mut heard = Vec::new();
    while let Some(activity) = exchange.next().await.unwrap() {
        heard.push(match activity {
            Activity::Text { text, .. } => text,
            Activity::Retract { .. } => "(retracted)".to_owned(),
            Activity::Tool { name, .. } => format!("({name})"),
            Activity::Message { message, .. } => format!("= {}", message.text),
            other => panic!("{other:?}"),
        });
    }

    assert_eq!(heard, ["Looking.", "(retracted)", "(search)", "It ", "is ", "blue", ".", "= It is blue."]);
    assert_eq!(exchange.outcome(), Outcome::Done);
    assert_eq!(exchange.tokens().await.unwrap().input, 200);
}

#[tokio::test]
async fn earlier_messages_seed_a_conversation_and_wake_nobody() {
    let world = World::start(ada()).await;
    world.model.script([says("Blue.")]);
    let earlier = [(false, "I like blue"), (true, "Noted.")];
    let earlier = earlier.map(|(by_bot, text)| Earlier { by_bot, text: text.into() }).into();
    world.engine.submit(Submission { earlier, ..submission("m1", "What do I like?") }).await.unwrap();
    world.idle().await;

    let turns = only(world.model.seen()).request.turns;
    assert!(
        matches!(&turns[..], [Turn::User { .. }, Turn::Assistant { .. }, Turn::User { .. }]),
        "{turns:?}"
    );
}

#[tokio::test]
async fn a_reply_is_cut_at_the_bots_limit() {
    let world = World::start(ada().bot("ada", "max_reply: 100")).await;
    world.model.script([says(&"This is a sentence. ".repeat(20))]);
    world.say("ada", "Go on").await;

    let reply = world.page("ada", "t").await.messages.remove(1).text;
    assert!((60..=100).contains(&reply.chars().count()), "{reply}");
}

#[tokio::test]
async fn a_reply_with_no_text_ends_in_a_notice_that_says_why() {
    let world = World::start(ada()).await;
    for stop in [Stop::Finished, Stop::Length, Stop::Refused] {
        world.model.answer(move |_| says(" ").with(|reply| reply.stop = stop));
        world.say("ada", "Hi").await;
    }

    let expected = [
        "baton: ada could not finish: the model's reply was empty.",
        "baton: ada could not finish: the model used up its max_output before it wrote an answer.",
        "baton: ada could not finish: the model declined to answer.",
    ];
    assert_eq!(world.replies("ada").await, expected);
}

#[tokio::test]
async fn a_wrong_submission_names_its_field_and_stores_nothing() {
    let world = World::start(ada()).await;
    let good = || submission("m1", "Hi");
    for (wrong, field) in [
        (Submission { to: "nobody".into(), ..good() }, "There is no bot or room"),
        (Submission { thread: String::new(), ..good() }, "`thread`"),
        (submission("a\nb", "Hi"), "`id`"),
        (submission("baton-1", "Hi"), "`id`"),
        (submission("m1", " \n"), "`text`"),
        (submission("m1", &"x".repeat(300_000)), "`text`"),
    ] {
        assert_has(&world.engine.submit(wrong).await.unwrap_err().to_string(), field);
    }
    assert_eq!(world.page("ada", "t").await.messages, []);
}
