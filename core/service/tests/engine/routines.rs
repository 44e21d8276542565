//! A routine's run: its context, its grant, where it reports, how it fails, and who controls it.

use baton_ports::model::ModelErrorKind::{Permanent, Transient};
use baton_protocol::Address;
use baton_service::api::Decided::{Fired, Waiting};
use baton_service::api::FiringState::{Failed, Reported, Silent, Stopped};
use serde_json::{Value, json};

use crate::automation::*;
use crate::harness::*;

const HOURLY: &str = "name: r, every: 1h, prompt: Read the news";

#[tokio::test]
async fn each_run_starts_afresh_and_people_can_ask_about_its_reports() {
    let world = World::start(ada_with(&[HOURLY])).await;
    world.model.script([says("Hello."), says("Rust 2 is out."), says("Nothing since."), says("On Monday.")]);
    world.submit("ada", "main", "My cat is called Tom").await;
    world.idle().await;
    world.live_through(2 * HOUR).await;
    let second = world.model.last().text();
    assert_has(&second, "Read the news");
    assert_lacks(&second, "Tom");
    assert_lacks(&second, "Rust 2");

    world.submit("ada", "main", "When was that?").await;
    world.idle().await;
    assert_has(&world.model.last().text(), "Rust 2 is out.");
}

#[tokio::test]
async fn a_routine_has_only_the_tools_that_it_names() {
    let files = ada_with(&[&format!("{HOURLY}, tools: [browse]")]).bot("ada", "tools: [browse, routines]");
    let world = World::start(files.grant("ada", &["deploy"])).await;
    world.model.script([calls("deploy", json!({})), says("Could not.")]);
    world.live_through(HOUR).await;

    let seen = world.model.last();
    assert_eq!(seen.tools(), ["browse", "read_on", "send"]);
    assert_has(seen.error(), "deploy");
    assert!(world.tools.calls("deploy").is_empty());
}

#[tokio::test]
async fn its_final_text_goes_to_its_history_unless_it_always_reports() {
    let world = World::start(ada_with(&["name: r, webhook: ci, prompt: Look"])).await;
    world.model.script([says("Nothing to see."), calls("send", json!({ "text": "Main is red." })), says("")]);
    world.event(json!({})).await;
    world.event(json!({})).await;

    assert_eq!(world.reports().await, ["ada: Main is red."]);
    let history: Vec<_> =
        world.firings("r").await.into_iter().map(|it| (it.state, it.result.unwrap())).collect();
    assert_eq!(history, [(Silent, "Nothing to see.".to_owned()), (Reported, "Main is red.".to_owned())]);
}

#[tokio::test]
async fn it_reports_where_it_is_set_to_whoever_spoke_last() {
    let routine = list(&[format!("{HOURLY}, report_to: team")]);
    let world = World::start(Files::team("").account("lead").bot("lead", &routine)).await;
    world.model.script([says("Hello."), calls("send", json!({ "text": "Reading." })), says("The news.")]);
    world.advance(59 * MINUTE).await;
    world.post(member("ann"), dm("ann", "lead"), "Hi").await;
    world.advance(MINUTE).await;

    assert_eq!(world.chat.said(&Address::channel("slack", "T", "C")), ["lead: Reading.", "lead: The news."]);
    assert_eq!(world.chat.said(&dm("ann", "lead")), ["lead: Hello."]);
    assert_eq!(world.chat.posts().len(), 3);
}

#[tokio::test]
async fn a_send_to_another_place_counts_as_a_report() {
    let world = World::start(
        Files::team("").bot("lead", &list(&[HOURLY])).fleet("rules: [{ allow: tool == 'send' }]"),
    )
    .await;
    world.model.script([calls("send", json!({ "text": "The news.", "to": "team" })), says("")]);
    world.advance(HOUR).await;

    assert_eq!(world.replies_in("team", "main").await, ["lead: The news."]);
    assert_eq!(world.endings("r").await, [Reported]);
}

#[tokio::test]
async fn a_matching_message_sets_it_off_as_data() {
    let routine =
        list(&["name: r, messages: team, when: 'event.text.contains(\"outage\")', prompt: Look into it"]);
    let world = World::start(Files::team("").account("lead").bot("scout", &routine)).await;
    world.model.script([says("")]);
    world.post(member("ann"), thread("1"), "Lunch?").await;
    world.post(guest("gus"), thread("2"), "There is an outage").await;

    assert_eq!(world.model.bots(), ["scout"]);
    let text = world.model.last().text();
    assert_has(text.split_once("<data from=\"messages/team").unwrap().1, "There is an outage");
}

#[tokio::test]
async fn it_runs_once_after_all_that_it_follows_or_says_whom_it_waited_for() {
    let routines = [
        "name: a, cron: '0 10 * * *', template: Apples",
        "name: b, cron: '5 10 4 * *', template: Bread",
        "name: r, after: [a, b], prompt: Make a list",
    ];
    let world = World::start(ada_with(&routines)).await;
    world.model.answer(|_| says("Listed."));
    world.live_through(2 * HOUR).await;
    let text = only(world.model.seen()).text();
    assert_has(&text, "Apples");
    assert_has(&text, "Bread");

    world.live_through(DAY).await;
    let firings: Vec<_> =
        world.firings("r").await.into_iter().map(|it| format!("{} {}", it.time, it.why)).collect();
    assert_eq!(
        firings,
        [
            "2027-01-04T10:05:00Z the routines before it have ended",
            "2027-01-05T10:15:00Z it waited in vain for ada/b"
        ]
    );
}

#[tokio::test]
async fn it_can_be_listed_paused_resumed_and_run_without_a_model() {
    let world = World::start(ada_with(&["name: r, every: 1h, template: Tick"])).await;
    assert_has(&world.answer_to("!routines").await, "next at 2027-01-04T10:00:00Z");
    assert_has(&world.answer_to("!routines pause r").await, "Paused ada/r.");
    world.live_through(3 * HOUR).await;
    assert_has(&world.answer_to("!status").await, "ada/r: paused, as admin paused it");

    assert_has(&world.answer_to("!routines resume ada/r").await, "Resumed ada/r.");
    assert_has(&world.answer_to("!routines run r").await, "Started ada/r.");
    world.live_through(HOUR).await;
    let whys: Vec<String> = world.firings("r").await.into_iter().map(|firing| firing.why).collect();
    assert_eq!(whys, ["admin ran it", "due at 2027-01-04T13:00:00Z"]);
    assert_has(&world.answer_to("!routines run nope").await, "There are: [ada/r]");
    assert_has(&world.answer_to("!routines delete r").await, "is in ada's file");
    assert_eq!(world.model.count(), 0);
}

#[tokio::test]
async fn three_failures_in_a_row_pause_it_and_its_events_are_kept() {
    let world = World::start(ada_with(&["name: r, webhook: ci, prompt: Look"])).await;
    let no = || fails(Permanent, "refused");
    world.model.script([no(), no(), says("Fine."), no(), no(), no(), says("Caught up.")]);
    for _ in 0..8 {
        world.event(json!({})).await;
    }
    assert_eq!(world.endings("r").await, [Failed, Failed, Silent, Failed, Failed, Failed]);
    assert_eq!(world.reports_with("could not finish: refused").await.len(), 5);
    assert_has(&only(world.reports_with("is paused").await), "failed 3 times in a row");
    assert_eq!(world.decided("r").await[5..], [Fired, Waiting, Waiting]);

    world.say("ada", "!routines resume r").await;
    assert_eq!((world.model.count(), events_in(&world.model.last())), (7, 2));
}

#[tokio::test]
async fn an_outage_of_days_is_no_failure_and_loses_no_event() {
    let world = World::start(ada_with(&["name: r, webhook: ci, prompt: Look"])).await;
    world.model.answer(|_| fails(Transient, "503"));
    world.event(json!({ "build": "the first" })).await;
    for _ in 0..4 {
        world.live_through(10 * SECOND).await;
        world.advance(DAY).await;
    }
    assert_eq!(world.endings("r").await[..3], [Stopped; 3]);
    assert_eq!(world.routine("r").await.paused, None);

    world.model.answer(|_| says("Seen."));
    world.live_through(10 * MINUTE).await;
    assert_eq!(world.endings("r").await.last(), Some(&Silent));
    assert_has(&world.model.last().text(), "the first");
}

#[tokio::test]
async fn stop_ends_its_run_and_not_its_schedule() {
    let world = World::start(ada_with(&[HOURLY])).await;
    world.model.script([says("Never.").held(&Hold::default()), says("The news.")]);
    world.advance(HOUR).await;
    world.submit("ada", "main", "!stop").await;
    world.until("the call is dropped", async || world.cancelled() == 1).await;
    world.advance(HOUR).await;

    assert_eq!(world.endings("r").await, [Stopped, Reported]);
}

fn create(settings: Value) -> Step {
    let mut arguments = json!({ "action": "create", "name": "standup", "prompt": "Ask for updates" });
    arguments.as_object_mut().unwrap().extend(settings.as_object().unwrap().clone());
    calls("routines", arguments)
}

fn maker() -> Files {
    Files::of(&["ada"]).account("ada").grant("ada", &["routines", "search"])
}

/// Ann has had `ada` make one in the thread `1`.
async fn with_standup(files: Files) -> World {
    let world = World::start(files).await;
    world.model.script([create(json!({ "cron": "0 9 * * 1-5", "timezone": "Europe/Berlin" })), says("Set.")]);
    world.post(member("ann"), thread("1"), "@ada every weekday at 9, ask for updates").await;
    world
}

#[tokio::test]
async fn one_made_in_a_chat_is_shown_back_outlives_a_restart_and_reports_there() {
    let mut world = with_standup(maker()).await;
    let shown = &world.chat.said(&thread("1"))[0];
    assert_has(shown, "Ask for updates");
    assert_has(shown, "Next: 2027-01-05T08:00:00Z, 2027-01-06T08:00:00Z, 2027-01-07T08:00:00Z");
    assert_eq!(world.routine("standup").await.made_by.as_deref(), Some("ann"));

    world.restart().await;
    world.model.script([says("Any updates?")]);
    world.live_through(DAY).await;
    assert_eq!(world.chat.said(&thread("1")).last().unwrap(), "ada: Any updates?");
    assert_eq!(world.model.last().tools(), ["read_on", "search", "send"]);
}

#[tokio::test]
async fn one_made_in_a_chat_never_gains_a_tool_and_loses_what_its_bot_loses() {
    let world = with_standup(maker()).await;
    world.reload(Files::of(&["ada"]).account("ada").grant("ada", &["routines", "deploy"])).await;
    world.model.script([says("Any updates?")]);
    world.live_through(DAY).await;

    assert_eq!(world.model.last().tools(), ["read_on", "send"]);
}

#[tokio::test]
async fn one_whose_creator_is_demoted_calls_no_model() {
    let world = World::start(maker()).await;
    world.model.script([create(json!({ "every": "1d" })), says("Set.")]);
    world.post(member("U012AB3CD"), thread("1"), "@ada ask for updates daily").await;
    world.reload(maker().fleet("people: { ann: { role: guest, slack: U012AB3CD } }")).await;
    world.live_through(DAY).await;

    assert_eq!((world.endings("standup").await, world.model.count()), (vec![Failed], 2));
}

#[tokio::test]
async fn another_member_finds_it_listed_only_in_its_own_thread() {
    let world = with_standup(maker()).await;
    for (person, place, listed) in [("bob", "1", true), ("bob", "2", false), ("ann", "2", true)] {
        world.post(member(person), thread(place), "@ada !routines").await;
        let answer = world.chat.said(&thread(place)).pop().unwrap();
        assert_eq!(answer.contains("ada/standup"), listed, "{person} in {place}: {answer}");
    }
}

#[tokio::test]
async fn only_its_creator_or_an_admin_runs_or_deletes_it() {
    let world = with_standup(maker()).await;
    for command in ["run", "delete"] {
        world.post(member("bob"), thread("2"), &format!("@ada !routines {command} standup")).await;
        assert_has(world.chat.said(&thread("2")).last().unwrap(), "only by its creator or an admin");
    }
    world.post(member("ann"), thread("2"), "@ada !routines delete standup").await;
    world.live_through(2 * DAY).await;

    assert_eq!((world.engine.routines().await.unwrap().len(), world.model.count()), (0, 2));
}

#[tokio::test]
async fn a_bad_request_for_one_is_refused_with_its_cause() {
    let world = World::start(maker()).await;
    for (settings, cause) in [
        (json!({ "every": "1h", "tools": ["deploy"] }), "cannot have \"deploy\""),
        (json!({ "cron": "0 25 * * *" }), "25"),
        (json!({ "cron": "0 9 * * *", "timezone": "Mars/Base" }), "Mars/Base"),
        (json!({ "every": "1s" }), "1m"),
        (json!({ "at": "2020-01-01T09:00" }), "has passed"),
        (json!({ "every": "1h", "at": "2030-01-01T09:00" }), "exactly one"),
        (json!({ "every": "1h", "name": "語" }), "lower-case letters"),
        (json!({ "every": "1h", "prompt": " " }), "`prompt`"),
    ] {
        world.model.script([create(settings), says("No.")]);
        world.say("ada", "Make one").await;
        assert_has(world.model.last().error(), cause);
    }
    assert_eq!(world.engine.routines().await.unwrap(), []);
}

#[tokio::test]
async fn a_single_time_that_is_over_gives_up_its_name() {
    let world = World::start(maker()).await;
    for at in ["2027-01-04T10:00", "2027-01-04T11:00"] {
        world.model.script([create(json!({ "at": at })), says("Set."), says("Any updates?")]);
        world.say("ada", "Ask in an hour").await;
        world.live_through(HOUR).await;
    }
    assert_eq!(world.endings("standup").await, [Reported, Reported]);
}

#[tokio::test]
async fn report_overrules_what_its_kind_of_routine_would_do_with_a_final_text() {
    let hooked = "name: hooked, webhook: ci, prompt: Look, report: always";
    let world = World::start(ada_with(&[hooked, &format!("{HOURLY}, report: on_send")])).await;
    let report = "The deploy printed [SILENT] twice, and then went on.";
    world.model.script([says(report), says("No news.")]);
    world.event(json!({})).await;
    world.live_through(HOUR).await;
    assert_eq!(world.reports().await, [format!("ada: {report}")]);
    assert_eq!(world.endings("r").await, [Silent]);
}

#[tokio::test]
async fn it_waits_for_the_rest_of_what_it_follows_as_long_as_it_is_told() {
    let routines = [
        "name: a, cron: '0 10 * * *', template: Apples",
        "name: b, cron: '0 20 * * *', template: Bread",
        "name: r, after: [a, b], wait: 40m, template: List",
    ];
    let world = World::start(ada_with(&routines)).await;
    world.live_through(2 * HOUR).await;
    assert_eq!(only(world.firings("r").await).time, "2027-01-04T10:40:00Z");
}
