//! Webhooks, `notify`, routines and triage, by command and by route.

use std::fs;

use baton_fakes::model::{calls, says};
use reqwest::Method;
use serde_json::{Value, json};

use crate::harness::{Baton, eventually};
use crate::tasks::{assert_shows, each, json_of};

/// Base64, so that it suits every scheme.
const SECRET: &str = "c2VjcmV0LWZvci10aGUtZTJlLWhvb2tz";

/// Each webhook is named for its scheme, and has a routine that posts the event's text.
async fn with_webhooks(schemes: &[&str], more: &str) -> Baton {
    let baton = Baton::new().await;
    let hooks = schemes.iter().map(|name| format!("  {name}: {{ verify: {name}, secret: {SECRET} }}\n"));
    baton.fleet(&format!("webhooks:\n{}{more}", hooks.collect::<String>()));
    let routines = schemes.iter().map(|name| routine(name, "event.text != 'noise'"));
    baton.bot("lead", &format!("routines:\n{}", routines.collect::<String>()));
    baton
}

fn routine(name: &str, when: &str) -> String {
    format!("  - name: {name}\n    webhook: {name}\n    when: {when}\n    template: '{{{{ event.text }}}}'\n")
}

async fn posted(baton: &Baton, count: usize) -> Vec<String> {
    baton.replies("lead", "main", count).await.into_iter().map(|message| message.text).collect()
}

fn spooled(baton: &Baton) -> Vec<String> {
    let files = fs::read_dir(baton.data_folder().join("spool")).unwrap().flatten().map(|file| file.path());
    files.flat_map(fs::read_to_string).filter(|text| !text.is_empty()).collect()
}

#[tokio::test]
async fn a_hook_answers_each_delivery_with_its_status() {
    let mut baton = with_webhooks(&["bearer"], "limits: { webhook_rate: 2/1h }").await;
    baton.start().await;
    let large = "x".repeat(2 * 1024 * 1024 + 1);
    for (name, secret, body, status, duplicate) in [
        ("bearer", "wrong", "one", 401, None),
        ("other", SECRET, "one", 404, None),
        ("bearer", SECRET, &large, 413, None),
        ("bearer", SECRET, "one", 200, Some(false)),
        ("bearer", SECRET, "one", 200, Some(true)),
        ("bearer", SECRET, "two", 429, None),
    ] {
        let request = baton.anonymous(Method::POST, &format!("/hooks/{name}")).bearer_auth(secret);
        let answer = request.header("Idempotency-Key", "k1").body(body.to_owned()).send().await.unwrap();
        assert_eq!(answer.status(), status);
        assert_eq!(answer.headers().contains_key("Retry-After"), status == 429);
        assert_eq!(answer.json::<Value>().await.unwrap()["duplicate"].as_bool(), duplicate);
    }
    assert_shows(&posted(&baton, 1).await.concat(), &["one"]);

    let flooded = baton.run(&["notify", "bearer", "three"]).await;
    assert!(flooded.code == Some(0) && flooded.stderr.contains("429"), "{flooded:#?}");
    assert_eq!(spooled(&baton).len(), 1);
}

#[tokio::test]
async fn notify_signs_for_every_scheme_and_the_same_body_twice_is_two_events() {
    let schemes = ["bearer", "github", "standard", "stripe", "linear", "sentry"];
    let mut baton = with_webhooks(&schemes, "").await;
    baton.start().await;
    let (url, body) = (baton.url(""), r#"{"id": "nightly", "text": "It failed"}"#);
    baton.set("BATON_WEBHOOK_SECRET", SECRET);
    for scheme in schemes {
        baton.run(&["notify", scheme, body]).await.success();
        let elsewhere = ["notify", scheme, "-", "--url", &url, "--verify", scheme, "--fleet", "absent"];
        baton.run_with_input(&elsewhere, body).await.success();
        let events = baton.get(&format!("/v1/routines/lead/{scheme}/events")).await;
        assert_eq!(each(&events["events"], "id").as_array().unwrap().len(), 2, "{scheme}");
    }

    baton.set("BATON_WEBHOOK_SECRET", "wrong");
    let refused = baton.run(&["notify", "bearer", "Hi", "--url", &url]).await;
    assert!(refused.code == Some(1) && refused.stderr.contains("401"), "{refused:#?}");
    assert!(!baton.data_folder().join("spool").exists());
}

#[tokio::test]
async fn what_notify_spools_while_the_fleet_is_down_arrives_once_and_in_order() {
    let mut baton = with_webhooks(&["standard"], "").await;
    for text in ["first", "second", "second"] {
        assert_eq!(json_of(&baton, &format!("notify standard {text}")).await["sent"], 0);
    }
    assert!(spooled(&baton).len() == 3 && !spooled(&baton).concat().contains(SECRET));
    // As if a sender had died between the fleet's answer and removing the file.
    let spool = baton.data_folder().join("spool");
    fs::copy(spool.join("00000001.json"), spool.join("00000004.json")).unwrap();
    // A script's own folder, of which the fleet knows nothing.
    json_of(&baton, "notify standard third --data script").await;
    json_of(&baton, "notify standard fifth --data other").await;

    baton.start().await;
    eventually("the fleet has emptied its spool", async || spooled(&baton).is_empty().then_some(())).await;
    let listen = baton.url("").replace("http://", "");
    let next = json_of(&baton, &format!("notify standard fourth --data script --listen {listen}")).await;
    assert_eq!((&next["sent"], &next["spooled"]), (&json!(2), &json!(0)));

    fs::create_dir(baton.path("stale")).unwrap();
    fs::write(
        baton.path("stale/fleet.yaml"),
        "webhooks: { standard: { verify: bearer, secret: stale-secret-0b1c } }",
    )
    .unwrap();
    let refused =
        baton.run(&["notify", "--flush", "--data", "other", "--listen", &listen, "--fleet", "stale"]).await;
    assert!(refused.code == Some(1) && refused.stderr.contains("401"), "{refused:#?}");
    assert_eq!(json_of(&baton, &format!("notify --flush --data other --listen {listen}")).await["sent"], 1);

    let events = each(&json_of(&baton, "routines events standard").await, "event");
    let expected = ["fifth", "fourth", "third", "second", "second", "first"];
    assert_eq!(events.as_array().unwrap().len(), expected.len(), "{events}");
    for (index, text) in expected.iter().enumerate() {
        assert!(events[index].as_str().unwrap().contains(text), "{events}");
    }
}

#[tokio::test]
async fn routines_are_steered_and_replayed_with_the_fleet_up_and_down() {
    let mut baton = with_webhooks(&["bearer"], "").await;
    let files = |when| format!("tools: [routines]\nroutines:\n{}", routine("bearer", when));
    baton.bot("lead", &files("event.text != 'noise'"));
    let create = json!({ "action": "create", "name": "tides", "prompt": "Tides?", "every": "300d" });
    baton.model.script([calls("routines", create), says("Set."), says("High at noon.")]);
    baton.start().await;
    baton.ask("lead", "t1", "Tell me the tides now and then").await;
    assert_eq!(json_of(&baton, "routines run tides").await, json!(["lead/tides"]));
    eventually("it has reported", async || {
        (each(&json_of(&baton, "routines history lead/tides").await, "state") == json!(["reported"]))
            .then_some(())
    })
    .await;
    assert_eq!(json_of(&baton, "routines delete lead/tides").await, json!(["lead/tides"]));

    json_of(&baton, "routines pause all").await;
    for body in ["noise", "signal", "{}"] {
        baton.run(&["notify", "bearer", body]).await.success();
    }
    let outcomes = each(&json_of(&baton, "routines events bearer").await, "outcome");
    assert_eq!(outcomes, json!(["error", "waiting", "filtered"]));
    baton.bot("lead", &files("has(event.text)"));

    for is_up in [true, false] {
        if !is_up {
            baton.stop().await;
        }
        let list = baton.run(&["routines"]).await.success();
        assert_shows(&list, &["lead/bearer on the webhook bearer paused", "1 error, 1 filtered, 1 waiting"]);
        assert_shows(&baton.run(&["routines", "events", "bearer"]).await.success(), &["`when` is false"]);
        assert_eq!(
            each(&json_of(&baton, "routines replay bearer").await["changes"], "now"),
            json!(["filtered", "passes"])
        );
        let replay = baton.run(&["routines", "replay", "bearer", "--when", "false"]).await.success();
        assert_shows(&replay, &["Passed before: 1. Would pass now: 0."]);
        let unknown = baton.run(&["routines", "pause", "tides"]).await;
        assert!(unknown.code == Some(1) && unknown.stderr.contains("[lead/bearer]"), "{unknown:#?}");
    }
    json_of(&baton, "routines resume bearer").await;
    baton.start().await;
    eventually("the event that waited is posted", async || {
        posted(&baton, 0).await.concat().contains("signal").then_some(())
    })
    .await;
}

#[tokio::test]
async fn the_next_times_need_no_store_and_no_key() {
    let baton = Baton::new().await;
    let standup =
        "routines:\n  - { name: standup, cron: '0 9 * * 1-5', timezone: Europe/Berlin, prompt: Report. }";
    baton.bot("lead", standup);
    assert_shows(&baton.run(&["check"]).await.success(), &["lead/standup", "at most 1 run a day"]);
    let models =
        "models:\n  default: anthropic/claude-sonnet-5-6\n  other:\n    api: openai-chat\n    name: m\n";
    let other = format!("    url: {}\n    key: ${{UNSET}}\n", baton.model.url());
    baton.write("fleet.yaml", &format!("{}{models}{other}", baton.web_yaml()));

    // The clocks change on the Sunday.
    let next = ["2027-03-26T08:00:00Z", "2027-03-29T07:00:00Z"];
    assert_eq!(
        json_of(&baton, "routines --next 2 --from 2027-03-26T00:00:00Z").await,
        json!([{ "bot": "lead", "name": "standup", "next": next }])
    );
    assert!(!baton.data_folder().exists());
}

#[tokio::test]
async fn triage_shows_its_mistakes_its_advice_and_its_switches() {
    let mut baton = Baton::new().await;
    baton.fleet("triage: { model: default, topic: off, timeout: 60s }\nrooms:\n  team: { bots: [lead, scout], lead: lead }");
    baton.bot("lead", "description: Plans.\nexamples: [Plan the week]");
    baton.bot("scout", "description: Finds.\nexamples: [Find the tides]");
    baton.model.respond(|_| says(r#"{"choice": "scout", "confidence": 0.9}"#));
    let report = baton.run(&["triage"]).await.success();
    assert_shows(
        &report,
        &["room team: 1 of 2 right", "lead scout Plan the week", "route: shadow", "`wake: on`"],
    );

    baton.start().await;
    baton.ask("team", "t1", "When is high tide?").await;
    eventually("advice is recorded", async || baton.get("/v1/triage/advice").await["advice"].get(0).cloned())
        .await;
    let report = json_of(&baton, "triage").await;
    assert_eq!(
        (each(&report["scores"], "right"), each(&report["advice"], "followed")),
        (json!([1]), json!([false]))
    );
}
