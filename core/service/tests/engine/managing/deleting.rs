use baton_service::api::{Error, InForce, Removal, RunState, TaskState};
use serde_json::json;

use super::*;
use crate::automation::{ada_with, list};

#[tokio::test]
async fn deleting_shows_and_then_reports_open_tasks_and_the_room_goes_on() {
    let (world, hold) = (managed(Files::team("").bot("lead", "tools: [delegate]")).await, Hold::default());
    world.model.cast([
        ("lead", vec![delegates(json!({ "goal": "Find the date", "to": "scout" })), says("Asked.")]),
        ("scout", vec![says("Never.").held(&hold), says("Never.").held(&hold)]),
    ]);
    world.say("team", "When?").await;
    world.say("scout", "Hello?").await;

    let preview = world.engine.bot_deletion("scout").await.unwrap();
    assert_eq!(only(preview.tasks).goal, "Find the date");
    assert_has(&preview.goes.concat(), "rooms: team");
    assert_has(&preview.stays.concat(), "scout.yaml");
    assert_eq!((world.task_states().await, world.bot_audit().await.len()), (vec![TaskState::Working], 0));

    world.settled(world.engine.delete_bot("scout", &Removal::default())).await.unwrap();
    assert_eq!(world.task_states().await, [TaskState::Stopped]);
    assert_has(&world.last_reply("team").await, "Find the date) was stopped.\nadmin deleted scout.");
    assert!(
        world
            .states()
            .await
            .iter()
            .all(|state| matches!(state, RunState::Done | RunState::Stopped | RunState::Failed))
    );
    assert_eq!(world.engine.fleet().rooms["team"].bots, ["lead", "writer"]);
    assert_eq!(world.listed("scout").await.in_force, InForce::Deleted);

    world.undo_change("scout").await.unwrap();
    assert_eq!(world.engine.fleet().rooms["team"].bots.len(), 3);
    assert_eq!(world.last_reply("scout").await, "baton: scout could not finish: admin deleted scout.");
    assert_eq!(world.bot_audit().await, ["bot.deleted admin scout", "bot.undone admin scout"]);
}

#[tokio::test]
async fn a_deleted_bots_routines_stop_and_come_back_paused() {
    let routines = ["name: tick, every: 1h, template: Tick", "name: hook, webhook: ci, template: Hook"];
    let world = managed(ada_with(&routines).bot("bo", "")).await;
    world.settled(world.engine.delete_bot("ada", &Removal::default())).await.unwrap();
    world.live_through(2 * HOUR).await;
    world.undo_change("ada").await.unwrap();
    world.event(json!({})).await;
    world.live_through(2 * HOUR).await;
    assert_eq!(world.reports().await, [""; 0]);
    assert_eq!(world.routine("tick").await.paused.unwrap(), "its bot was deleted");
}

#[tokio::test]
async fn a_deletion_that_is_stale_or_would_break_another_bot_changes_nothing() {
    let follower = list(&["name: digest, after: [ada/tick], template: Done"]);
    let world = managed(ada_with(&["name: tick, every: 1h, template: Tick"]).bot("bo", &follower)).await;
    assert_has(
        &world.engine.bot_deletion("ada").await.unwrap_err().to_string(),
        "no routine is named `ada/tick`",
    );
    assert!(world.engine.delete_bot("ada", &Removal::default()).await.is_err());

    let version = Some(world.engine.bot_deletion("bo").await.unwrap().version);
    world.set_keys("bo", json!({ "max_reply": 99 })).await.unwrap();
    let stale = world.engine.delete_bot("bo", &Removal { version, ..Removal::default() }).await;
    assert!(matches!(stale, Err(Error::Conflict(_))));
    assert_eq!(world.engine.fleet().bots.len(), 2);
}
