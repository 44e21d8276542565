//! People's own time zones and scripts.

use baton_protocol::Author;
use serde_json::json;

use crate::harness::*;

fn from_bangkok() -> Author {
    let mut ann = member("ANN");
    ann.timezone = Some("Asia/Bangkok".to_owned());
    ann
}

#[tokio::test]
async fn nine_tomorrow_is_on_the_persons_clock_then_their_profiles_then_the_fleets() {
    let fleet = "timezone: America/New_York";
    let listed = format!("{fleet}\npeople: {{ ann: {{ slack: ANN, timezone: Europe/Berlin }} }}");
    for (yaml, author, now, hours) in [
        (&*listed, from_bangkok(), "2027-01-04T10:00:00+01:00, Monday, Europe/Berlin", 23),
        (fleet, from_bangkok(), "2027-01-04T16:00:00+07:00, Monday, Asia/Bangkok", 17),
        (fleet, member("ann"), "2027-01-04T04:00:00-05:00, Monday, America/New_York", 29),
    ] {
        let world =
            World::start(Files::of(&[]).bot("ada", "tools: [follow_up]").account("ada").fleet(yaml)).await;
        world.model.script([
            calls("follow_up", json!({ "note": "Tea", "deadline": "2027-01-05T09:00" })),
            says("Will do."),
        ]);
        world.post(author.clone(), dm("ann", "ada"), "Remind me tomorrow at 9").await;
        assert_has(&world.model.last().text(), now);
        world.post(author, dm("ann", "ada"), "!tasks").await;
        assert_has(&world.chat.said(&dm("ann", "ada"))[1], "2027-01-05T09:00:00");

        world.advance(hours * HOUR - SECOND).await;
        world.model.script([says("Tea.")]);
        assert_eq!(world.model.count(), 2);
        world.advance(SECOND).await;
        assert_eq!(world.chat.said(&dm("ann", "ada"))[2], "ada: Tea.");
    }
}

#[tokio::test]
async fn a_routine_made_in_chat_runs_on_its_makers_clock() {
    let world = World::start(Files::of(&[]).bot("ada", "tools: [routines]").account("ada")).await;
    let routine =
        json!({ "action": "create", "name": "news", "cron": "0 9 * * *", "prompt": "Tell the news" });
    world.model.script([calls("routines", routine), says("Made.")]);
    world.post(from_bangkok(), dm("ann", "ada"), "News at 9 each day").await;
    world.post(from_bangkok(), dm("ann", "ada"), "!routines").await;
    assert_has(&world.chat.said(&dm("ann", "ada")).pop().unwrap(), "2027-01-05T09:00:00+07:00");
}

#[tokio::test]
async fn a_bot_is_addressed_without_spaces_with_full_width_marks_and_by_its_display_name() {
    let world = World::start(Files::team("").bot("scout", "display_name: 小侦")).await;
    world.model.answer(|_| says("好。"));
    for (number, text) in
        ["@scout请查一下", "scout：查一下", "＠ｓｃｏｕｔ　查一下", "请@小侦查一下", "小侦：查一下"]
            .iter()
            .enumerate()
    {
        world.submit("team", &number.to_string(), text).await;
        world.idle().await;
        assert_eq!(world.replies_in("team", &number.to_string()).await, ["scout: 好。"], "{text}");
    }
    assert_has(&world.model.last().request.system, "小侦");
}

#[tokio::test]
async fn a_command_with_a_full_width_mark_approves() {
    let world =
        World::start(Files::of(&["ada"]).grant("ada", &["deploy"]).fleet("rules: [{ require: true }]")).await;
    world.model.script([calls("deploy", json!({})), says("完成。")]);
    world.say("ada", "请部署").await;
    world.say("ada", "！approve").await;
    assert_eq!(world.tools.calls("deploy").len(), 1);
}
