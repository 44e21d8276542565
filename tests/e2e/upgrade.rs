//! A store that an earlier version wrote opens whole, and its unfinished work goes on.

use baton_fakes::model::{calls, says};
use baton_fakes::site::Reply;
use serde_json::json;

use crate::harness::{Baton, Database, SECRET_KEY};
use crate::tasks::{assert_shows, each};

/// Makes the fixture the SQLite store of `baton`, and then runs `aging` on it.
fn restore(baton: &Baton, fixture: &str, aging: &str) {
    std::fs::create_dir(baton.data_folder()).unwrap();
    let old = rusqlite::Connection::open(baton.data_folder().join("baton.db")).unwrap();
    old.execute_batch(&format!("PRAGMA foreign_keys = OFF; {fixture} {aging}")).unwrap();
}

#[tokio::test]
async fn a_store_from_before_approvals_and_memory_is_taken_up() {
    let mut baton = Baton::new().await;
    baton.bot("lead", "tools: [follow_up, recall]");
    // As after a long time down, whatever today's date.
    restore(&baton, include_str!("stores/migration-3.sql"), "UPDATE timers SET due = 0");
    baton.model.respond(|request| match request.new_results().first() {
        Some(found) => says(&found.text),
        None if request.last_user_text().contains("Where") => {
            calls("recall", json!({ "query": "launch city" }))
        }
        None if request.contains("Reykjavík") => says("I remember."),
        None => says("Taken up."),
    });
    baton.start().await;

    assert_eq!(baton.replies("lead", "waiting", 2).await[1].text, "Taken up.");
    assert_eq!(baton.replies("lead", "promise", 2).await[1].text, "Taken up.");
    assert_eq!(each(&baton.get("/v1/tasks").await["tasks"], "goal"), json!(["Check the deploy"]));
    assert_eq!(baton.messages("lead", "main").await[0].text, "The build is red.");
    let file = baton.request(reqwest::Method::GET, "/v1/files/1").send().await.unwrap();
    assert_eq!(file.text().await.unwrap(), "Launch on Friday.");
    assert_eq!(baton.ask("lead", "facts", "And now?").await.text, "I remember.");
    assert_shows(&baton.ask("lead", "new", "Where do we launch?").await.text, &["Reykjavík"]);
}

/// With its deadlines put off, so that the tests pass on any date.
async fn at_migration_11() -> Baton {
    let mut baton = Baton::new().await;
    baton.set("BATON_SECRET_KEY", SECRET_KEY);
    give_fleet(&baton);
    let later = "UPDATE timers SET due = due * 2; UPDATE approvals SET deadline = deadline * 2;
                 UPDATE tasks SET deadline = deadline * 2";
    restore(&baton, include_str!("stores/migration-11.sql"), later);
    baton
}

fn give_fleet(baton: &Baton) {
    baton.fleet("rules: [{require: 'tool == \"remember\"'}]");
    baton.bot("lead", "tools: [remember, recall, delegate, follow_up, draft_skill, request]");
}

async fn assert_whole(mut baton: Baton) {
    baton.model.script([says("Noted.")]);
    baton.start().await;
    for (command, parts) in [
        ("tasks", &["Check the deploy", "Add up the rows"][..]),
        ("memory show 1", &["Reykjavík", "Tromsø", "corrected by admin"]),
        ("bots", &["scout", "paused"]),
        ("bots show scout", &["made in the store"]),
        ("holds", &["merges", "until the check is fixed"]),
        ("skills show release", &["Tag, then build."]),
        ("tokens", &["board:read"]),
        ("audit", &["secret.set"]),
    ] {
        assert_shows(&baton.run(&command.split(' ').collect::<Vec<_>>()).await.success(), parts);
    }
    assert_eq!(baton.messages("lead", "main").await[0].text, "The build is red.");

    baton.run(&["approvals", "approve", "1"]).await.success();
    baton.idle().await;
    assert_eq!(baton.messages("lead", "approval").await.last().unwrap().text, "Noted.");
    assert_shows(&baton.run(&["memory", "search", "budget"]).await.success(), &["40 dollars"]);

    let signed =
        json!({ "url": baton.site.serve("/shop", Reply::Echo), "headers": { "X-Key": "{{secret:shop}}" } });
    baton.model.script([calls("request", signed), says("Signed in.")]);
    // Nobody knows what an old conversation has read.
    assert_shows(&baton.ask("lead", "facts", "Sign in").await.text, &["text from before the upgrade"]);
    baton.run(&["approvals", "approve", "2"]).await.success();
    baton.idle().await;
    assert!(baton.model.requests().last().unwrap().contains("Keep the city in mind."));
    assert_shows(&baton.site.echoed()[0], &["a-value-for-the-shop"]);
}

#[tokio::test]
async fn a_store_with_approvals_memory_and_secrets_is_taken_up() {
    assert_whole(at_migration_11().await).await;
}

/// A restore makes the tables as they were, fills them, and only then migrates.
#[tokio::test]
#[ignore = "needs PostgreSQL; run tests/run"]
async fn the_same_store_is_taken_up_on_postgres() {
    let (old, baton) = (at_migration_11().await, Baton::on(Database::Postgres).await);
    let archive = old.path("backup").display().to_string();
    old.run(&["backup", &archive]).await.success();
    std::fs::remove_dir_all(baton.fleet_folder()).unwrap();
    baton.run(&["restore", &archive]).await.success();
    give_fleet(&baton);
    assert_whole(baton).await;
}

#[tokio::test]
async fn a_memory_takes_the_place_where_it_was_learnt_if_the_store_knows_it() {
    let mut baton = Baton::new().await;
    give_fleet(&baton);
    let places = r#"
        UPDATE threads SET platform = 'slack', channel = 'C1' WHERE id = 1;
        UPDATE threads SET address = replace(replace(address, '"api"', '"slack"'), '"lead"', '"C1"') WHERE id = 1;
        INSERT INTO memories VALUES (2, 'lead', 'core', 'From a DM.', 'ann', NULL, 0, 1, NULL, 1, 1),
                                    (3, 'lead', 'core', 'From the console.', NULL, NULL, 0, 1, NULL, 1, 1)"#;
    restore(&baton, include_str!("stores/migration-11.sql"), places);
    baton.set("BATON_SECRET_KEY", SECRET_KEY);
    let listed = crate::tasks::json_of(&baton, "memory").await;
    let private_to: Vec<_> = listed.as_array().unwrap().iter().map(|it| &it["private_to"]).collect();
    assert_eq!(private_to, [&json!(null), &json!("ann"), &json!("#slack:C1")]);
}
