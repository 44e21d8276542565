//! Skills in the prompt and on use, and drafts on their way to a person.

use baton_service::api::{DraftId, Error};
use serde_json::json;

use crate::harness::*;

fn skill(name: &str) -> String {
    format!("---\nname: {name}\ndescription: When to {name}.\n---\nHow to {name}.\n")
}

fn files() -> Files {
    Files::of(&["ada", "bea"]).skill("brew", &skill("brew")).skill("bake", &skill("bake"))
}

fn drafts(name: &str, instructions: &str) -> Step {
    calls(
        "draft_skill",
        json!({ "name": name, "description": "For the till.", "instructions": instructions }),
    )
}

fn reads(name: &str) -> Step {
    calls("skill", json!({ "name": name }))
}

#[tokio::test]
async fn a_bot_sees_the_names_of_its_own_skills_and_a_body_only_on_use() {
    let world = World::start(files().bot("ada", "skills: [brew]")).await;
    world.model.script([reads("bake"), reads("brew"), says("Tea."), says("Hello.")]);
    world.say("ada", "Make tea").await;
    world.say("bea", "Hello").await;

    let seen = world.model.seen();
    assert!(seen[0].request.system.ends_with("\n- brew: When to brew."), "{}", seen[0].request.system);
    assert_lacks(&seen[0].request.system, "bake");
    assert_eq!(seen[2].results(), [Err("ada has no skill \"bake\" (its skills: brew)"), Ok("How to brew.")]);
    assert_lacks(&seen[3].request.system, "skill");
    assert_eq!(seen[3].tools(), ["send"]);
}

#[tokio::test]
async fn a_change_of_skills_is_appended_to_a_conversation() {
    let world = World::start(files().bot("ada", "skills: [brew]")).await;
    world.model.script([says("Hello."), says("Baking.")]);
    world.say("ada", "Hello").await;
    world.reload(files().bot("ada", "skills: [bake, brew]")).await;
    world.say("ada", "Bake").await;

    let seen = world.model.seen();
    assert_eq!(seen[0].request.system, seen[1].request.system);
    assert_has(&seen[1].text(), "- bake: When to bake.");
}

#[tokio::test]
async fn a_long_skill_is_read_in_pages_that_lose_nothing() {
    let body = "語".repeat(10_000);
    let long = format!("---\ndescription: Long.\n---\n{body}");
    let world = World::start(files().skill("long", &long).bot("ada", "skills: [long]")).await;
    world.model.script([
        reads("long"),
        calls("skill", json!({ "name": "long", "offset": 24_576 })),
        says("Read."),
    ]);
    world.say("ada", "Read it").await;

    let last = world.model.last();
    let [Ok(first), Ok(second)] = last.results()[..] else { panic!("{:?}", last.results()) };
    assert_eq!(first.replace("\n[Baton] Cut: 5424 more bytes, from offset 24576.", "") + second, body);
}

#[tokio::test]
async fn a_routine_is_given_its_skill_and_fails_aloud_without_it() {
    let routines =
        "routines: [{name: a, every: 1h, skill: brew}, {name: b, every: 1h, skill: 'stored:gone'}]";
    let world = World::start(files().bot("ada", "skills: [brew]").bot("ada", routines)).await;
    world.model.script([says("Brewed.")]);
    world.live_through(HOUR).await;

    assert_has(&only(world.model.seen()).text(), "The skill brew:\nHow to brew.");
    assert_has(&world.reports().await.join("\n"), "ada/b could not finish: there is no skill stored:gone");
}

#[tokio::test]
async fn a_draft_reaches_no_bot_until_a_person_approves_the_words_that_they_read() {
    let files = files().bot("ada", "tools: [draft_skill]").bot("bea", "skills: ['stored:cash-up']");
    let mut world = World::start(files).await;
    world.model.allow_new_prefixes();
    world.model.script([drafts("Cash up", "Count it."), reads("cash-up"), says("Drafted.")]);
    world.say("ada", "Note how that went").await;
    assert_has(world.model.last().error(), "has no skill");
    assert_has(&world.replies("ada").await[0], "!skills approve 1");

    world.restart().await;
    assert_has(&world.ask("ada", "!skills show 1").await, "Count it.");
    let edit =
        "!skills edit 1\n```md\n---\nname: cash-up\ndescription: At closing.\n---\nCount it twice.\n```";
    assert_eq!(world.ask("ada", edit).await, "baton: It is now draft 2.");
    assert_has(&world.ask("ada", "!skills approve 1").await, "no waiting draft");
    assert_eq!(world.ask("ada", "!skills approve 2").await, "baton: ada now has the skill cash-up.");

    for bot in ["ada", "bea"] {
        world.model.script([reads("cash-up"), says("Counted.")]);
        world.say(bot, "Close the shop").await;
        assert_has(&world.model.last().request.system, "- cash-up: At closing.");
        assert_eq!(world.model.last().last(), "Count it twice.");
    }
    assert_eq!(world.engine.delete_skill("cash-up").await.unwrap().skill.bots, ["ada", "bea"]);
    assert!(matches!(world.engine.skill("cash-up").await, Err(Error::NotFound { .. })));
    assert!(matches!(world.engine.delete_skill("brew").await, Err(Error::Invalid { .. })));
}

#[tokio::test]
async fn a_member_sees_only_their_own_drafts_and_approves_none() {
    let world = World::start(files().bot("ada", "tools: [draft_skill]").account("ada")).await;
    world.model.script([drafts("private", "What Ann said."), says("Drafted.")]);
    world.post(member("ann"), dm("ann", "ada"), "Note that").await;
    let answer = async |person, command| {
        world.post(member(person), dm(person, "ada"), command).await;
        world.chat.said(&dm(person, "ada")).pop().unwrap()
    };
    assert_lacks(&answer("bob", "!skills").await, "private");
    assert_has(&answer("bob", "!skills reject 1").await, "no waiting draft");
    assert_has(&answer("ann", "!skills approve 1").await, "only an admin");
    assert_has(&answer("ann", "!skills reject 1").await, "Rejected private.");
    assert_eq!(world.engine.skills().await.unwrap().drafts, []);
}

#[tokio::test]
async fn a_bad_draft_is_told_why_and_a_bad_edit_loses_nothing() {
    let world = World::start(files().bot("ada", "tools: [draft_skill]")).await;
    let large = "x".repeat(70_000);
    let steps = [
        drafts("brew", "x"),
        drafts("a/b", "x"),
        drafts("big", &large),
        drafts("ok", "1"),
        drafts("ok", "2"),
    ];
    world.model.script(steps.into_iter().chain([says("Done.")]));
    world.say("ada", "Draft").await;
    let last = world.model.last();
    for (result, why) in last.results().into_iter().zip(["another name", "`name`", "64 KiB"]) {
        assert_has(result.unwrap_err(), why);
    }

    let draft = only(world.engine.skills().await.unwrap().drafts);
    assert!(draft.id == DraftId(2) && draft.text.ends_with("2\n"), "{draft:?}");
    assert_has(
        &world.engine.edit_draft(draft.id, "Just words").await.unwrap_err().to_string(),
        "front matter",
    );
    assert_eq!(world.engine.draft(draft.id).await.unwrap(), draft);
}
