use baton_config::Role;
use baton_service::api::{Error, FiringState, InForce, Removal, Requester, RoutineOrder};
use serde_json::json;

use super::*;
use crate::automation::ada_with;

const BO: &str = "name: bo\ninstructions: Be Bo.";

#[tokio::test]
async fn a_created_bot_answers_at_once_and_after_a_restart_and_a_file_may_name_it() {
    let files = Files::of(&["ada"]);
    let mut world = managed(files.clone()).await;
    let with_room = files.fleet("rooms: { team: { bots: [bo, ada] } }");
    assert_has(&world.give(&with_room).await.unwrap_err(), "no bot is named `bo`");

    assert_has(&world.create_bot(BO).await.unwrap().diff, "+instructions: Be Bo.");
    assert_eq!(world.engine.status().await.unwrap().reload_problem, None);
    world.model.answer(|_| says("Hello."));
    assert_eq!(world.ask("team", "Hi").await, "bo: Hello.");

    world.restart().await;
    world.give(&with_room).await.unwrap();
    assert_eq!(world.ask("bo", "Hi").await, "bo: Hello.");
    assert_has(&world.model.last().request.system, "Be Bo.");
    assert!(matches!(world.create_bot(BO).await, Err(Error::Conflict(_))));
}

#[tokio::test]
async fn what_the_validator_refuses_is_not_stored() {
    let world = managed(Files::team("")).await;
    for (yaml, why) in [
        ("name: bo", "instructions: is missing"),
        ("name: team\ninstructions: Hi", "already the name"),
        ("name: Not A Name\ninstructions: Hi", "cannot be a name"),
        ("name: bo\ninstructions: Hi\ntools: [serch]", "did you mean `search`?"),
        ("name: bo\ninstructions: Hi\nmodel: ${HOME}", "would read the server's environment"),
        ("name: bo\ninstructions: [", "not valid YAML"),
        ("name: bo\0", "zero bytes"),
        ("- bo", "has no keys"),
        (&format!("name: bo\ninstructions: {}", "x".repeat(300_000)), "larger than 256 KiB"),
    ] {
        assert_has(&world.create_bot(yaml).await.unwrap_err().to_string(), why);
    }
    assert_has(
        &world.set_keys("lead", json!({ "name": "boss" })).await.unwrap_err().to_string(),
        "cannot be changed",
    );
    assert_eq!((world.engine.bots().await.unwrap().len(), world.bot_audit().await.len()), (3, 0));
}

#[tokio::test]
async fn of_two_edits_to_one_version_the_second_is_a_conflict_and_so_is_one_after_the_file_changed() {
    let world = managed(Files::of(&["ada"])).await;
    let edit = |version: &str, text: &str| BotEdit {
        yaml: Some(format!("name: ada\ninstructions: {text}")),
        version: Some(version.to_owned()),
        ..BotEdit::default()
    };
    let stale = edit(&world.listed("ada").await.version, "Lost.");
    world.give(&Files::of(&["ada"]).bot("ada", "max_reply: 99")).await.unwrap();
    assert!(matches!(world.engine.edit_bot("ada", &stale).await, Err(Error::Conflict(_))));

    let version = world.listed("ada").await.version;
    let (one, two) = (edit(&version, "One."), edit(&version, "Two."));
    let saved = match tokio::join!(world.engine.edit_bot("ada", &one), world.engine.edit_bot("ada", &two)) {
        (Ok(_), Err(Error::Conflict(_))) => "One.",
        (Err(Error::Conflict(_)), Ok(_)) => "Two.",
        neither => panic!("{neither:?}"),
    };
    assert_eq!(world.instructions_of("ada").unwrap(), saved);
}

#[tokio::test]
async fn a_file_that_changes_beneath_an_override_has_no_effect_and_that_is_said_until_it_is_settled() {
    let world = managed(Files::of(&["ada"])).await;
    let change = world.set_keys("ada", json!({ "instructions": "Stored." })).await.unwrap();
    assert_has(&change.notes.concat(), "Edits of ada.yaml now have no effect");
    let notes = async || world.engine.status().await.unwrap().notes.concat();
    assert_eq!(notes().await, "ada is defined in the store (revision 1), in place of ada.yaml.");

    world.give(&Files::of(&["ada"]).bot("ada", "instructions: Newer.")).await.unwrap();
    world.set_keys("ada", json!({ "max_reply": 99 })).await.unwrap();
    assert_eq!(world.instructions_of("ada").unwrap(), "Stored.");
    assert_has(&notes().await, "That file has changed since, to no effect");
    assert_has(&world.engine.bot("ada").await.unwrap().file_diff.unwrap(), "+instructions: Newer.");

    world.engine.edit_bot("ada", &BotEdit { keep: true, ..BotEdit::default() }).await.unwrap();
    assert!(!world.listed("ada").await.file_changed);
    world.engine.reset_bot("ada", &Reversal::default()).await.unwrap();
    assert_eq!((world.instructions_of("ada").unwrap(), notes().await), ("Newer.".to_owned(), String::new()));
}

#[tokio::test]
async fn each_undo_goes_a_step_further_back_and_any_revision_can_be_restored() {
    let world = managed(Files::of(&["ada"])).await;
    let mut revisions = Vec::new();
    for text in ["One.", "Two."] {
        revisions.push(world.set_keys("ada", json!({ "instructions": text })).await.unwrap().revision);
    }
    world.undo_change("ada").await.unwrap();
    world.set_keys("ada", json!({ "instructions": "Three." })).await.unwrap();
    for expected in ["One.", "Help."] {
        world.undo_change("ada").await.unwrap();
        assert_eq!(world.instructions_of("ada").unwrap(), expected);
    }
    assert_eq!(world.listed("ada").await.in_force, InForce::File);
    assert_has(&world.undo_change("ada").await.unwrap_err().to_string(), "no change left to undo");

    world.engine.undo_bot("ada", &Reversal { to: revisions[1], ..Reversal::default() }).await.unwrap();
    assert_eq!(world.instructions_of("ada").unwrap(), "Two.");
    let history = world.engine.bot_history("ada", None, None).await.unwrap();
    assert_eq!(history.len(), 7);
    assert_has(&history[0].diff, "-instructions: Help.\n+instructions: Two.");
}

#[tokio::test]
async fn a_bot_whose_file_spells_out_its_token_is_edited_without_the_token_showing_or_moving() {
    let world = managed(Files::of(&["ada"]).account("ada")).await;
    let connections = world.engine.fleet().bots["ada"].connections.clone();
    let change = world.set_keys("ada", json!({ "max_reply": 99 })).await.unwrap();
    let detail = world.engine.bot("ada").await.unwrap();
    assert_lacks(&format!("{change:?} {detail:?}"), "token-of-ada");
    assert_eq!(world.engine.fleet().bots["ada"].connections, connections);

    let (yaml, version) = (detail.yaml.map(|yaml| yaml.replace(":9", ":10")), Some(detail.bot.version));
    let mut moved = BotEdit { yaml, version, ..BotEdit::default() };
    let refusal = world.engine.edit_bot("ada", &moved).await.unwrap_err().to_string();
    assert_has(&refusal, "bot_token would be sent to slack at http://127.0.0.1:10");
    moved.allow = vec!["bot_token".to_owned(), "app_token".to_owned()];
    world.engine.edit_bot("ada", &moved).await.unwrap();
}

#[tokio::test]
async fn a_duplicate_has_the_settings_and_paused_routines_but_no_account_or_history() {
    let routines =
        ["name: tick, every: 1h, template: Tick, report_to: team", "name: hook, webhook: ci, template: Hook"];
    let files =
        ada_with(&routines).account("ada").bot("cy", "").fleet("rooms: { team: { bots: [ada, cy] } }");
    let world = managed(files.bot("ada", "tools: [routines]\nmax_reply: 99")).await;
    let made = json!({ "action": "create", "name": "made", "every": "7d", "prompt": "Look." });
    world.model.script([calls("routines", made), says("Set."), says("Who?")]);
    world.say("ada", "The password is swordfish").await;

    world.settled(world.engine.duplicate_bot("ada", "bo")).await.unwrap();
    let bo = world.engine.fleet().bots["bo"].clone();
    assert_eq!((bo.max_reply, bo.tools, bo.connections.len()), (99, vec!["routines".to_owned()], 0));
    let mut copies = world.engine.routines().await.unwrap();
    copies.retain(|routine| routine.bot == "bo" && routine.paused.is_some());
    assert_eq!(copies.iter().map(|it| it.name.as_str()).collect::<Vec<_>>(), ["hook", "made", "tick"]);

    world.event(json!({})).await;
    world.live_through(HOUR).await;
    assert!(world.replies_in("bo", "main").await.is_empty());
    world.say("bo", "Hi").await;
    assert_lacks(&world.model.last().text(), "swordfish");

    world.engine.order_routine(RoutineOrder::Resume, "bo/tick").await.unwrap();
    world.live_through(HOUR).await;
    assert_eq!(world.endings("bo/tick").await, [FiringState::Reported]);
    assert!(matches!(world.engine.duplicate_bot("ada", "cy").await, Err(Error::Conflict(_))));
}

#[tokio::test]
async fn a_member_may_list_the_bots_and_no_more() {
    let world = managed(Files::of(&["ada"])).await;
    let ann = Requester { person: "ann".into(), name: "ann".into(), role: Role::Member, account: None };
    let engine = world.engine.acting_as(ann);
    assert_eq!(engine.bots().await.unwrap().len(), 1);
    for refused in [
        engine.bot("ada").await.err(),
        engine.bot_history("ada", None, None).await.err(),
        engine.create_bot(&NewBot::default()).await.err(),
        engine.edit_bot("ada", &BotEdit::default()).await.err(),
        engine.duplicate_bot("ada", "bo").await.err(),
        engine.pause_bot("ada", true).await.err(),
        engine.undo_bot("ada", &Reversal::default()).await.err(),
        engine.reset_bot("ada", &Reversal::default()).await.err(),
        engine.bot_deletion("ada").await.err(),
        engine.delete_bot("ada", &Removal::default()).await.err(),
    ] {
        assert!(matches!(refused, Some(Error::Forbidden(_))), "{refused:?}");
    }
}

#[tokio::test]
async fn a_duplicates_routine_reports_to_its_own_chat() {
    let world = managed(Files::of(&[]).bot("ada", "tools: [routines]")).await;
    let routine = json!({ "action": "create", "name": "news", "every": "1h", "prompt": "Report" });
    world.model.script([calls("routines", routine), says("Set.")]);
    world.say("ada", "Report hourly").await;
    world.settled(world.engine.duplicate_bot("ada", "bo")).await.unwrap();
    world.say("bo", "!routines resume bo/news").await;
    world.model.answer(|_| says("The news."));
    world.live_through(HOUR).await;
    assert_eq!(world.last_reply("bo").await, "bo: The news.");
}
