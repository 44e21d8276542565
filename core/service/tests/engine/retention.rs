//! Nothing is dropped unless the operator sets a retention time, and then only finished work.

use std::time::Duration;

use baton_service::api::{TaskEnding, TaskId};
use serde_json::json;

use crate::harness::*;

const DAY: Duration = Duration::from_secs(24 * 60 * 60);

fn ada() -> Files {
    Files::of(&["ada", "bo"]).bot("ada", "tools: [delegate, search]").account("ada")
}

async fn with_finished_work(files: Files) -> World {
    let world = World::start(files).await;
    let files = json!([{ "name": "map.txt", "text": "North" }]);
    let asks = delegates(json!({ "goal": "Dig", "tools": ["delegate"], "files": files }));
    world.model.allow_new_prefixes();
    world.model.cast([
        ("ada", vec![asks, says("Asked."), says("Gold."), says("Hello.")]),
        ("Dig", vec![delegates(json!({ "to": "bo", "goal": "Sift" })), says("Gold."), says("Gold.")]),
        ("bo", vec![says("Sifted.")]),
    ]);
    world.post(member("ann"), thread("1"), "@ada an old wish").await;
    world
}

#[tokio::test]
async fn by_default_everything_is_kept() {
    let world = with_finished_work(ada()).await;
    world.live_through(1000 * DAY).await;

    assert_eq!((world.tasks().await.len(), world.runs().await.len()), (2, 4));
}

#[tokio::test]
async fn finished_work_is_dropped_once_it_is_old_and_its_thread_goes_on() {
    let world = with_finished_work(ada().fleet("retention: 2d")).await;
    world.live_through(2 * DAY - HOUR).await;
    assert_eq!(world.tasks().await.len(), 2);
    world.live_through(8 * HOUR).await;
    assert_eq!((world.tasks().await.len(), world.runs().await.len()), (0, 0));

    world.post(member("ann"), thread("1"), "@ada hi").await;
    assert_lacks(&world.model.last().text(), "an old wish");
    assert_eq!(world.chat.said(&thread("1")).last().unwrap(), "ada: Hello.");
}

#[tokio::test]
async fn an_open_task_is_kept_with_its_files_however_old() {
    let world = World::start(ada().fleet("retention: 1d")).await;
    let files = json!([{ "name": "map.txt", "text": "Due north" }]);
    let asks =
        delegates(json!({ "to": "bo", "goal": "Dig", "deadline": "9d", "after": [1], "files": files }));
    world.model.cast([("ada", vec![asks]), ("bo", vec![says("Gold.")])]);
    world.say("ada", "!tasks add Buy a spade").await;
    world.say("ada", "Go").await;
    world.live_through(3 * DAY).await;
    world.engine.close_task(TaskId(1), TaskEnding::Done, "").await.unwrap();
    world.idle().await;

    assert_has(&world.model.last_by("bo").text(), "Due north");
    assert_has(&world.last_reply("ada").await, "Gold.");
}

#[tokio::test]
async fn in_the_end_nothing_is_left_of_finished_work() {
    let world = with_finished_work(ada().fleet("retention: 2d")).await;
    let tables = "events threads messages files triggers conversations runs inputs entries heads requests \
                  outbox sent_posts tasks task_runs ledger balances";
    assert_eq!(world.database.with_rows(tables).await.len(), tables.split_whitespace().count());

    world.advance(3 * DAY).await;
    assert_eq!(world.database.with_rows(tables).await, ["ledger", "balances"]);
    world.advance(430 * DAY).await;
    assert_eq!(world.database.with_rows(tables).await, [""; 0]);
}
