use baton_service::api::ApprovalId;
use baton_service::api::Decision;
use serde_json::json;

use super::*;

const PEOPLE: &str =
    "people: { boss: { role: admin, slack: BOSS }, chief: { slack: CHIEF } }\napprovers: [chief]";

async fn proposing(proposal: Value) -> World {
    let files = Files::of(&["ada", "config"]).account("config").bot("config", "tools: [configure]");
    let world = managed(files.fleet(PEOPLE)).await;
    world.model.script([calls("configure", proposal), says("Over.")]);
    world.post(member("ann"), thread("1"), "@config please").await;
    world
}

fn terser() -> Value {
    json!({ "action": "change", "bot": "ada", "set": { "instructions": "Be terse." } })
}

async fn wait_for_instructions(world: &World, bot: &str, text: &str) {
    world.until("it is in force", async || world.instructions_of(bot).as_deref() == Some(text)).await;
}

#[tokio::test]
async fn a_proposal_takes_effect_only_when_an_admin_approves_its_diff_and_can_be_undone() {
    let world = proposing(terser()).await;
    assert_has(&only(world.chat.said(&thread("1"))), "-instructions: Help.\n+instructions: Be terse.");
    for not_an_admin in ["ann", "CHIEF"] {
        world.post(member(not_an_admin), thread("1"), "!approve").await;
    }
    assert_eq!(world.instructions_of("ada").unwrap(), "Help.");

    world.post(member("BOSS"), thread("1"), "!approve").await;
    wait_for_instructions(&world, "ada", "Be terse.").await;
    assert_has(world.model.last().last(), "boss approved it");
    let revision = only(world.engine.bot_history("ada", None, None).await.unwrap());
    assert_eq!((revision.by.as_str(), revision.proposed_by.as_deref()), ("boss", Some("config")));
    assert_eq!(world.bot_audit().await, ["bot.edited boss ada"]);

    world.undo_change("ada").await.unwrap();
    assert_eq!(world.instructions_of("ada").unwrap(), "Help.");
}

#[tokio::test]
async fn a_new_bot_is_made_on_a_yes_and_not_on_a_no() {
    for yes in [true, false] {
        let world =
            proposing(json!({ "action": "create", "bot": "bo", "set": { "instructions": "Be Bo." } })).await;
        world
            .engine
            .decide(ApprovalId(1), if yes { Decision::Yes(None) } else { Decision::No }, "")
            .await
            .unwrap();
        world.idle().await;
        assert_eq!(world.engine.bot("bo").await.is_ok(), yes);
        if yes {
            wait_for_instructions(&world, "bo", "Be Bo.").await;
            assert_has(&world.undo_change("bo").await.unwrap().notes.concat(), "This deletes bo.");
        }
        assert_eq!(world.instructions_of("bo"), None);
    }
}

#[tokio::test]
async fn a_proposal_is_put_again_if_its_bot_changes_before_or_after_the_yes() {
    for approved in [false, true] {
        let world = proposing(terser()).await;
        // Keeps the run from acting on the yes before the edit is in.
        world.engine.pause_bot("config", true).await.unwrap();
        if approved {
            world.engine.decide(ApprovalId(1), Decision::Yes(None), "").await.unwrap();
        }
        world.set_keys("ada", json!({ "instructions": "Edited meanwhile." })).await.unwrap();
        world.engine.pause_bot("config", false).await.unwrap();
        world.idle().await;

        assert_eq!(world.instructions_of("ada").unwrap(), "Edited meanwhile.");
        assert_eq!(only(world.engine.approvals(false).await.unwrap()).id, ApprovalId(2));
        assert_has(&world.chat.said(&thread("1")).pop().unwrap(), "-instructions: Edited meanwhile.");
    }
}

#[tokio::test]
async fn nobody_is_asked_about_what_is_invalid_or_reaches_for_a_credential() {
    let discord = json!([{ "platform": "discord", "url": "http://127.0.0.1:9", "token": "${MODEL_KEY}" }]);
    for (set, why) in [
        (json!({ "modle": "x" }), "did you mean `model`?"),
        (json!({ "model": "${MODEL_KEY}" }), "would read the server's environment"),
        (json!({ "connections": discord }), "Only an admin can give a bot a credential"),
    ] {
        let world = proposing(json!({ "action": "change", "bot": "ada", "set": set })).await;
        assert_has(world.model.last().error(), why);
        assert!(world.engine.approvals(true).await.unwrap().is_empty());
    }
    let shown = proposing(json!({ "action": "show", "bot": "config" })).await.model.last();
    assert_has(shown.last(), "bot_token: \"********\"");
}

#[tokio::test]
async fn a_room_and_a_routine_are_made_by_asking() {
    let routine = json!({ "name": "daily", "cron": "0 9 * * *", "prompt": "Report", "report_to": "desk" });
    let set = json!({ "rooms": { "desk": { "bots": ["ada", "config"] } }, "routines": [routine] });
    let world = proposing(json!({ "action": "change", "bot": "ada", "set": set })).await;
    world.post(member("BOSS"), thread("1"), "!approve").await;
    world.until("the room is there", async || world.engine.fleet().rooms.contains_key("desk")).await;
    assert_eq!(world.engine.fleet().bots["ada"].routines[0].report_to.as_deref(), Some("desk"));
}
