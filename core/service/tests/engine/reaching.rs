//! Whatever is for a person reaches them where they read, and is in their one inbox.

use baton_protocol::{Address, Event};
use baton_service::api::{Read, TaskState};
use serde_json::json;

use crate::automation::*;
use crate::harness::*;

const ANN: &str = "people: { ann: { role: admin, slack: ANN } }";
const HOURLY: &str = "name: r, every: 1h, prompt: Read the news";

/// `ada` has these routines, and only `lead` has an account.
fn beside_the_lead(routines: &[&str]) -> Files {
    ada_with(routines).account("lead").fleet(ANN)
}

/// The accounts that each of the fleet's posts mentions.
fn mentions(world: &World) -> Vec<String> {
    let names =
        |users: &[baton_protocol::UserId]| users.iter().map(|it| it.as_str()).collect::<Vec<_>>().join(" ");
    world.chat.posts().iter().map(|post| names(&post.delivery.part.notify)).collect()
}

/// Ann's inbox, with a star for what is unread.
async fn inbox(world: &World) -> Vec<String> {
    let items = world.engine.inbox(None, None).await.unwrap().items.into_iter();
    items
        .map(|it| format!("{}{}: {}", if it.unread { "*" } else { "" }, it.message.from, it.message.text))
        .collect()
}

#[tokio::test]
async fn a_report_comes_through_another_bots_account_and_the_reply_goes_to_its_author() {
    for report_to in ["", ", report_to: ann"] {
        let world = World::start(beside_the_lead(&[&format!("{HOURLY}{report_to}")])).await;
        world.model.script([says("Rust 2 is out."), says("On Monday."), says("Hello.")]);
        world.live_through(HOUR).await;
        assert_eq!(world.chat.said(&dm("ANN", "lead")), ["lead as ada: Rust 2 is out."]);
        assert_eq!(inbox(&world).await, ["*ada: Rust 2 is out."]);

        let mut reply = world.write(member("ANN"), dm("ANN", "lead"), "When?");
        reply.replies_to = Some(world.chat.posts()[0].id.clone());
        world.deliver(Event::Posted(reply)).await;
        assert_has(&world.model.last().text(), "Rust 2 is out.");
        world.post(member("ANN"), dm("ANN", "lead"), "Hello").await;
        assert_eq!(world.model.bots(), ["ada", "ada", "lead"]);
    }
}

#[tokio::test]
async fn in_a_room_a_reminder_a_report_and_an_approval_mention_the_person_and_an_answer_does_not() {
    let rule = "rules: [{ require: 'tool == \"remember\"' }]";
    let lead = format!("tools: [follow_up, remember]\n{}", list(&[format!("{HOURLY}, report_to: team")]));
    let world = World::start(Files::team("").account("lead").bot("lead", &lead).fleet(ANN).fleet(rule)).await;
    world.model.script([calls("follow_up", json!({ "note": "Tea", "deadline": "5m" })), says("Noted.")]);
    world.post(member("bob"), thread("1"), "@lead remind me").await;
    world.model.script([says("Tea time."), says("The news.")]);
    world.live_through(HOUR).await;
    world.model.script([calls("remember", json!({ "text": "Bob likes tea" }))]);
    world.post(member("bob"), thread("2"), "@lead remember that").await;

    assert_eq!(mentions(&world), ["", "bob", "ANN", "ANN"]);
    assert_eq!(world.chat.said(&Address::channel("slack", "T", "C")), ["lead: The news."]);
}

#[tokio::test]
async fn the_inbox_has_what_needs_an_answer_first_and_keeps_its_marks() {
    let rule = "rules: [{ require: 'tool == \"remember\"' }]";
    let mut world =
        World::start(beside_the_lead(&[HOURLY]).bot("lead", "tools: [remember]").fleet(rule)).await;
    world.model.script([calls("remember", json!({ "text": "Tea" })), says("One."), says("Two.")]);
    world.post(member("bob"), thread("1"), "@lead remember").await;
    world.live_through(2 * HOUR).await;

    let items = world.engine.inbox(None, None).await.unwrap().items;
    assert!(items[0].needs_answer && items[0].approval.is_some(), "{items:#?}");
    world.engine.mark_read(Read { id: Some(items[2].id), ..Read::default() }).await.unwrap();
    world.restart().await;
    assert_eq!(inbox(&world).await[1..], ["*ada: Two.", "ada: One."]);
    let first = world.engine.inbox(None, Some(1)).await.unwrap();
    let second = world.engine.inbox(first.next, Some(1)).await.unwrap();
    assert_eq!(only(second.items).message.text, "One.");
}

#[tokio::test]
async fn news_in_the_console_goes_on_to_the_dm_unless_it_is_read_there() {
    for is_read in [false, true] {
        let world = World::start(beside_the_lead(&[]).bot("ada", "tools: [follow_up]")).await;
        world.model.script([
            calls("follow_up", json!({ "note": "Tea", "deadline": "5m" })),
            says("Noted."),
            says("Tea time."),
        ]);
        world.say("ada", "Remind me").await;
        world.live_through(5 * MINUTE).await;
        if is_read {
            let here = Read { to: Some("ada".to_owned()), thread: Some("t".to_owned()), ..Read::default() };
            world.engine.mark_read(here).await.unwrap();
        }
        world.live_through(MINUTE).await;
        let forwarded = Vec::from_iter((!is_read).then_some("lead as ada: Tea time."));
        assert_eq!(world.chat.said(&dm("ANN", "lead")), forwarded);
        assert_eq!(inbox(&world).await.len(), 1);
    }
}

#[tokio::test]
async fn the_only_admin_is_one_person_in_the_console_and_in_a_chat() {
    let world =
        World::start(Files::of(&["ada"]).account("ada").bot("ada", "tools: [remember, board]").fleet(ANN))
            .await;
    world.model.script([calls("remember", json!({ "text": "My cat is called Tom" })), says("Noted.")]);
    world.post(member("ANN"), dm("ANN", "ada"), "Remember: my cat is called Tom").await;
    world.model.script([calls("board", json!({ "action": "add", "text": "Feed the cat" })), says("Tom.")]);
    world.say("ada", "What is my cat called?").await;

    assert_has(&world.model.last().text(), "My cat is called Tom");
    assert_eq!(only(world.tasks().await).owner, "ann");
    let spend = world.engine.spend().await.unwrap();
    assert_eq!(Vec::from_iter(spend.by_person.keys()), ["ann"]);
}

#[tokio::test]
async fn a_task_for_me_goes_to_the_person_of_that_name() {
    let world =
        World::start(Files::of(&[]).bot("ada", "tools: [board]").fleet("people: { me: { role: admin } }"))
            .await;
    world.model.script([
        calls("board", json!({ "action": "add", "text": "Sign it", "owner": "me" })),
        says("Added."),
    ]);
    world.say("ada", "Put it on my list").await;
    let task = only(world.tasks().await);
    assert_eq!((task.owner.as_str(), task.state), ("me", TaskState::Open));
}

#[tokio::test]
async fn an_ending_is_posted_once_after_two_minutes_if_the_woken_bots_model_hangs() {
    let (world, hold) =
        (World::start(Files::of(&["bo"]).bot("ada", "tools: [delegate]")).await, Hold::default());
    let ada = vec![delegates(json!({ "to": "bo", "goal": "Count" })), says("Asked."), says("").held(&hold)];
    world.model.cast([("ada", ada), ("bo", vec![says("There are 42.")])]);
    world.say("ada", "Count them").await;
    world.live_through(2 * MINUTE + 5 * SECOND).await;
    let told = async || world.replies("ada").await.concat().matches("There are 42.").count();
    assert_eq!(told().await, 1);
    hold.release();
    world.idle().await;
    assert_eq!(told().await, 1);
}

#[tokio::test]
async fn events_follow_a_routine_that_is_renamed_and_the_admin_hears_of_those_that_cannot() {
    let named = |name: &str| ada_with(&[&format!("name: {name}, webhook: ci, batch: 10m, prompt: Look")]);
    let world = World::start(named("old")).await;
    world.model.answer(|_| says(""));
    world.event(json!({ "build": 1 })).await;
    world.reload(named("new")).await;
    world.live_through(HOUR).await;
    assert_eq!(events_in(&only(world.model.seen())), 1);

    world.event(json!({ "build": 2 })).await;
    world.reload(ada_with(&[])).await;
    assert_has(&only(world.reports().await), "Events that waited for it and were dropped: 1");
}

#[tokio::test]
async fn notify_chooses_whom_a_report_mentions_and_private_to_whom_a_routine_works_for() {
    let routines = [
        format!("{HOURLY}, report_to: team, notify: [bob]"),
        "name: own, every: 2h, prompt: Plan, private_to: bob".to_owned(),
    ];
    let people = "people: { ann: { role: admin, slack: ANN }, bob: { slack: BOB } }";
    let world =
        World::start(Files::team("").account("lead").bot("lead", &list(&routines)).fleet(people)).await;
    world.model.answer(|seen| says(if seen.text().contains("Plan") { "Your plan." } else { "The news." }));
    world.live_through(HOUR).await;
    assert_eq!(mentions(&world).concat(), "BOB");
    assert_eq!(world.chat.said(&dm("BOB", "lead")), ["lead: Your plan."]);
    assert_eq!(inbox(&world).await, [""; 0]);
}

#[test]
fn a_room_in_a_bots_file_is_the_same_as_one_in_the_fleets() {
    let room = "rooms: { team: { bots: [bo, ada], lead: ada, listen: all, max_handoffs: 2, channels: ['slack:C'], \
                ignore: [Hello], budget: { per_day: 1, per_month: 9 } } }";
    let files = Files::of(&["ada", "bo"]).account("ada").fleet("triage: { model: default }");
    let in_fleet = files.clone().fleet(room).load().unwrap().rooms;
    assert_eq!(files.bot("ada", room).load().unwrap().rooms, in_fleet);
    assert_eq!(in_fleet["team"].max_handoffs, 2);
}
