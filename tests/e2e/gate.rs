//! Approvals and holds, by command, around a real shell.

use baton_fakes::model::{calls, says};
use serde_json::json;

use crate::harness::Baton;
use crate::tasks::{assert_shows, each, json_of};

#[tokio::test]
#[ignore = "needs bubblewrap; run tests/run"]
async fn an_approved_command_waits_out_a_hold_and_a_kill_and_then_runs_once() {
    let mut baton = Baton::new().await;
    baton.fleet("rules:\n  - name: merges\n    require: tool == 'shell' && args.command.contains('merge')");
    baton.bot("lead", "tools: [shell]");
    baton
        .model
        .script([calls("shell", json!({ "command": "echo merge >> log; wc -l < log" })), says("Merged.")]);
    baton.start().await;
    assert_shows(
        &baton.ask("lead", "t", "Merge it").await.text,
        &["wants to use shell", "echo merge >> log"],
    );
    assert_eq!(baton.run(&["holds", "--check", "merges"]).await.code, Some(0));

    baton.run(&["holds", "add", "--rule", "merges", "the", "check", "is", "broken"]).await.success();
    baton.replies("lead", "t", 2).await;
    assert_shows(&baton.run(&["approvals", "approve", "1"]).await.success(), &["is approved"]);
    let (url, elsewhere) = (baton.url("/"), baton.path("elsewhere"));
    let from_afar = ["holds", "--check", "merges", "--listen", &url, "--data", elsewhere.to_str().unwrap()];
    assert_eq!(baton.run(&from_afar).await.code, Some(1));
    baton.kill().await;
    assert_eq!(baton.run(&from_afar).await.code, Some(2));
    let held = baton.run(&["holds", "--check", "merges"]).await;
    assert_eq!(held.code, Some(1), "also while the fleet is down");
    assert_shows(&held.stdout, &["the check is broken"]);
    assert_eq!(baton.run(&["holds", "--check", "deploys"]).await.code, Some(0));
    baton.start().await;
    assert_eq!(baton.model.requests().len(), 1);

    baton.run(&["holds", "release", "merges"]).await.success();
    assert_eq!(baton.replies("lead", "t", 4).await[3].text, "Merged.");
    assert_shows(&baton.run(&["runs", "1"]).await.success(), &["> 1 "]);
    let kinds = json!(["hold.released", "approval.approved", "hold.placed", "approval.asked"]);
    assert_eq!(each(&json_of(&baton, "audit --limit 4").await, "kind"), kinds);
}

#[tokio::test]
async fn a_hook_that_cannot_find_the_fleet_fails_closed() {
    let baton = Baton::new().await;
    let checked = baton.run(&["holds", "--check", "merges"]).await;

    assert_eq!(checked.code, Some(2));
    assert_shows(&checked.stderr, &["could not be checked", "--listen"]);
    assert!(!baton.data_folder().exists());
}
