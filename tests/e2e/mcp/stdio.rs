//! Servers that Baton runs: what they are given, and how they end.

use std::fs;
use std::process::Command;

use serde_json::json;

use super::{ALLOW_ALL, assert_has, call, down, up};
use crate::harness::{Baton, eventually};
use crate::secrets::assert_hidden;

const KEY: &str = "stored-key-5521e0";

/// Without a sandbox, so that the server's process ids are the machine's.
async fn fleet(settings: &str) -> Baton {
    let baton = Baton::new().await;
    fs::write(baton.path("server.sh"), include_str!("server.sh")).unwrap();
    configure(&baton, settings);
    baton.bot("ada", "mcp: [local]");
    baton
}

fn configure(baton: &Baton, settings: &str) {
    baton.fleet(&format!(
        "{ALLOW_ALL}mcp: {{ local: {{ command: sh, args: [server.sh], sandbox: false, {settings} }} }}"
    ));
}

/// For each start so far, how many of its two processes are alive.
fn alive(baton: &Baton) -> Vec<usize> {
    let is_alive = |id: &&str| {
        let state = Command::new("ps").args(["-o", "stat=", "-p", id]).output().unwrap().stdout;
        state.trim_ascii().first().is_some_and(|state| *state != b'Z')
    };
    let starts = fs::read_to_string(baton.path("pids")).unwrap_or_default();
    starts.lines().map(|ids| ids.split(' ').filter(is_alive).count()).collect()
}

async fn until_alive(baton: &Baton, wanted: &[usize]) {
    eventually(&format!("{wanted:?} processes are alive"), async || (alive(baton) == wanted).then_some(()))
        .await;
}

#[tokio::test]
async fn a_server_gets_only_what_it_is_given_and_a_new_secret_restarts_it() {
    let mut baton = fleet("env: { KEY: 'is {{secret:key}}', MODE: plain-and-long, OTHER: '${OTHER}' }").await;
    baton.set("OTHER", "from-a-variable");
    baton.set("RUST_LOG", "trace");
    baton.run_with_input(&["secrets", "set", "key"], KEY).await.success();
    baton.start().await;

    let env = call(&baton, "local/env", json!({})).await;
    assert_has(&env, "KEY=is ******** MODE=plain-and-long OTHER=******** PATH=/usr/bin:/bin");
    assert!(!env.contains("BATON") && !env.contains("HOME"), "{env}");
    assert_eq!(baton.run(&["mcp", "tools", "local"]).await.success(), "local/crash\nlocal/env\nlocal/hang\n");

    fs::write(baton.path("broken"), "").unwrap();
    baton.run_with_input(&["secrets", "set", "key"], "another-key-77ab").await.success();
    down(&baton).await;
    let failure = call(&baton, "local/env", json!({})).await;
    assert_has(
        &failure,
        "is down: it ended with exit status: 3, having written: cannot start with is ********",
    );
    assert_hidden(&baton, KEY);
    assert_hidden(&baton, "another-key-77ab");
}

#[tokio::test]
async fn a_crash_fails_its_call_and_the_next_one_works() {
    let mut baton = fleet("").await;
    baton.start().await;

    let failure = call(&baton, "local/crash", json!({})).await;
    assert_has(&failure, "The MCP server local failed during this call");
    assert_has(&failure, "may or may not have taken effect");
    assert_has(&call(&baton, "local/env", json!({})).await, "PATH=");
    assert_has(&baton.log(), "exit status: 7, having written: out of cheese");
    until_alive(&baton, &[0, 2]).await;
}

#[tokio::test]
async fn a_hang_fails_its_call_and_the_server_goes_on() {
    let mut baton = fleet("timeout: 2s").await;
    baton.start().await;
    up(&baton).await;

    assert_has(&call(&baton, "local/hang", json!({})).await, "no answer within 2s");
    eventually("the call is cancelled", async || baton.path("cancelled").exists().then_some(())).await;
    // On a busy machine a sound call can miss so short a limit too.
    let works = async || call(&baton, "local/env", json!({})).await.contains("PATH=").then_some(());
    eventually("a later call works", works).await;
    assert_eq!(alive(&baton), [2]);
}

#[tokio::test]
async fn a_server_outlasts_a_reload_but_nothing_outlasts_its_change_or_baton() {
    let mut baton = fleet("").await;
    baton.run(&["doctor"]).await;
    until_alive(&baton, &[0]).await;
    baton.start().await;
    until_alive(&baton, &[0, 2]).await;
    up(&baton).await;

    baton.bot("ada", "mcp: [local/env]");
    eventually("the edit is in force", async || baton.log().contains("is in force").then_some(())).await;
    assert_has(&call(&baton, "local/crash", json!({})).await, "not granted");
    assert_has(&call(&baton, "local/env", json!({})).await, "PATH=");
    assert_eq!(alive(&baton), [0, 2]);

    configure(&baton, "env: { MODE: new }");
    until_alive(&baton, &[0, 0, 2]).await;
    baton.restart().await;
    until_alive(&baton, &[0, 0, 0, 2]).await;
    assert!(baton.stop().await.success());
    until_alive(&baton, &[0, 0, 0, 0]).await;
}

#[tokio::test]
async fn a_server_that_was_too_slow_for_the_probe_is_started_again_in_its_own_era() {
    let baton = fleet("env: { SLOW: yes }").await;

    assert_has(&baton.run(&["doctor"]).await.stdout, "it speaks 2026-07-28; tools: 3");
    until_alive(&baton, &[0, 0]).await;
}

#[tokio::test]
async fn doctor_names_a_program_that_is_missing() {
    let baton = Baton::new().await;
    baton.fleet("mcp: { local: { command: no-such-program } }");
    baton.bot("ada", "mcp: [local]");

    let doctor = baton.run(&["doctor"]).await;
    assert_eq!(doctor.code, Some(1));
    assert_has(&doctor.stdout, "cannot run no-such-program: it was not found");
}

#[tokio::test]
async fn a_server_runs_in_the_folder_that_it_is_given() {
    let mut baton = fleet("").await;
    let folder = baton.path("apart");
    fs::create_dir(&folder).unwrap();
    fs::rename(baton.path("server.sh"), folder.join("server.sh")).unwrap();
    configure(&baton, &format!("dir: '{}'", folder.display()));
    baton.start().await;
    assert_has(&call(&baton, "local/env", json!({})).await, "/apart ");
}

#[tokio::test]
#[ignore = "needs bubblewrap; run tests/run"]
async fn a_program_sees_its_paths_and_never_batons_data_even_inside_them() {
    let (mut baton, elsewhere) = (fleet("").await, tempfile::tempdir().unwrap());
    fs::write(elsewhere.path().join("diary"), "marmalade").unwrap();
    let (own, other) = (baton.path("").display().to_string(), elsewhere.path().display());
    let look =
        format!("cat data/baton.db bots/ada.yaml {other}/diary /proc/*/environ >seen; exec sh server.sh");
    let server = format!("command: sh, args: [-c, '{look}'], dir: '{own}', paths: ['{own}']");
    baton.fleet(&format!("{ALLOW_ALL}mcp: {{ local: {{ {server} }} }}"));
    baton.start().await;

    assert_has(&call(&baton, "local/env", json!({})).await, "HOME=/home/server");
    let seen = String::from_utf8_lossy(&fs::read(baton.path("seen")).unwrap()).into_owned();
    assert!(["SQLite", "You are ada", "marmalade", "BATON_"].iter().all(|it| !seen.contains(it)), "{seen}");
}

#[tokio::test]
async fn where_there_is_no_sandbox_the_server_stays_down_and_names_the_way_out() {
    let mut baton = fleet("").await;
    baton.fleet("mcp: { local: { command: /bin/sh, args: [server.sh] } }");
    baton.set("PATH", baton.path("home").display().to_string());
    baton.start().await;
    down(&baton).await;
    assert_has(&baton.get("/v1/mcp").await.to_string(), "`sandbox: false`");
    assert_eq!(alive(&baton), Vec::<usize>::new());
}
