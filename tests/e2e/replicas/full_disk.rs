//! SQLite on a disk that really fills: a small tmpfs, in a namespace that only the server is in.

use std::fs;
use std::path::PathBuf;

use baton_fakes::model::{Latch, says};
use reqwest::{Method, StatusCode};
use tokio::process::Command;

use super::Replica;
use crate::harness::Baton;

const ON_A_SMALL_DISK: &str =
    r#"mkdir "$BATON_DATA" && mount -t tmpfs -o size=16m tmpfs "$BATON_DATA" && exec "$0" serve"#;

#[tokio::test]
#[ignore = "needs unshare and user namespaces; run tests/run"]
async fn a_full_disk_refuses_new_work_clearly_and_damages_nothing() {
    let (baton, latch) = (Baton::new().await, Latch::new());
    baton.bot("lead", "");
    baton.model.script([says("Begun before").held(&latch)]);
    baton.model.respond(|_| says("Here."));
    let plain = baton.command(&[]);
    let mut serve = Command::new("unshare");
    serve
        .args(["--user", "--map-root-user", "--mount", "sh", "-c", ON_A_SMALL_DISK])
        .arg(plain.as_std().get_program());
    serve.env_clear().envs(plain.as_std().get_envs().filter_map(|(name, value)| Some((name, value?))));
    serve.current_dir(baton.path("")).kill_on_drop(true);
    let server = Replica::of(&baton, serve).await;
    let disk = PathBuf::from(format!(
        "/proc/{}/root{}",
        server.process.id().unwrap(),
        server.data_folder().display()
    ));
    server.say("lead", "before", "Go").await;
    baton.model.next_request().await;

    let full = fs::write(disk.join("filler"), vec![1; 17 << 20]).unwrap_err();
    assert_eq!(full.kind(), std::io::ErrorKind::StorageFull);
    // The log may have room left from before.
    let mut accepted = Vec::new();
    let refused = loop {
        let thread = accepted.len().to_string();
        match server.message("lead", &thread, &"word ".repeat(20_000)).send().await.unwrap() {
            stored if stored.status() == StatusCode::ACCEPTED => accepted.push(thread),
            refused => break refused,
        }
    };
    assert_eq!(refused.status(), StatusCode::SERVICE_UNAVAILABLE);
    assert!(refused.text().await.unwrap().contains("disk is full"));
    latch.release();
    for _ in 0..20 {
        assert_eq!(
            server.message("lead", "refused", "Hi").send().await.unwrap().status(),
            StatusCode::SERVICE_UNAVAILABLE
        );
    }
    let unready = server.request(Method::GET, "/readyz").send().await.unwrap();
    assert!(unready.text().await.unwrap().contains("disk is full"));
    assert_eq!(server.get("/v1/messages?to=lead&thread=before").await["messages"][0]["text"], "Go");

    fs::remove_file(disk.join("filler")).unwrap();
    server.until_ready(true).await;
    assert_eq!(server.replies("lead", "before").await, ["Begun before"]);
    server.say("lead", "after", "Hi").await;
    server.idle().await;
    for thread in accepted.iter().map(String::as_str).chain(["after"]) {
        assert_eq!(server.replies("lead", thread).await.len(), 1);
    }
    assert_eq!(server.get("/v1/messages?to=lead&thread=refused").await["messages"], serde_json::json!([]));
    assert_eq!(server.log().matches("disk is full").count(), 1, "{}", server.log());

    server.signal("STOP").await;
    for file in ["baton.db", "baton.db-wal"] {
        fs::copy(disk.join(file), baton.path(file)).unwrap();
    }
    let copy = rusqlite::Connection::open(baton.path("baton.db")).unwrap();
    let verdict: String = copy.query_row("PRAGMA integrity_check", [], |row| row.get(0)).unwrap();
    assert_eq!(verdict, "ok");
}
