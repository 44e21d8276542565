//! A store that an earlier version wrote opens whole, and its unfinished work goes on.

use baton_fakes::model::{calls, says};
use serde_json::json;
use sqlx::sqlite::SqliteConnectOptions;
use sqlx::{ConnectOptions as _, Connection as _};

use crate::harness::Baton;
use crate::tasks::{assert_shows, each};

#[tokio::test]
async fn a_store_from_before_approvals_and_memory_is_taken_up() {
    let mut baton = Baton::new().await;
    baton.bot("lead", "tools: [follow_up, recall]");
    std::fs::create_dir(baton.data_folder()).unwrap();
    let file = SqliteConnectOptions::new().filename(baton.data_folder().join("baton.db"));
    let mut old = file.create_if_missing(true).foreign_keys(false).connect().await.unwrap();
    sqlx::raw_sql(include_str!("stores/migration-3.sql")).execute(&mut old).await.unwrap();
    // As after a long time down, whatever today's date.
    sqlx::raw_sql("UPDATE timers SET due = 0").execute(&mut old).await.unwrap();
    old.close().await.unwrap();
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
