use std::fs;
use std::path::PathBuf;

use baton_fakes::model::{calls, says};
use reqwest::Method;
use serde_json::{Value, json};

use super::*;
use crate::tasks::assert_shows;

fn workspace(baton: &Baton, computer: &str) -> PathBuf {
    baton.data_folder().join(format!("computers/{computer}/workspace"))
}

#[tokio::test]
async fn bots_share_a_workspace_and_neither_overwrites_what_the_other_changed() {
    let mut baton = Baton::new().await;
    baton.bot("ada", "tools: [files]");
    baton.bot("bo", "tools: [files]\nowns: [notes]");
    baton.start().await;
    let edit = |old, text| file_arguments("edit", "plan.md", json!({ "old": old, "text": text }));

    // The calls of one reply go in order, so each may rely on the one before.
    let draft = files("write", "plan.md", json!({ "text": "a b c" })).and_calls("files", edit("a", "1"));
    make(&baton, "ada", draft).await;
    assert_shows(&make(&baton, "bo", calls("files", edit("b", "2"))).await, &["you have not read it"]);
    let reading = || files("read", "./plan.md", json!({}));
    assert_shows(
        &make(&baton, "bo", reading().and_calls("files", edit("b", "2"))).await,
        &["1 b c", "Saved"],
    );
    baton.restart().await;
    assert_shows(&make(&baton, "ada", calls("files", edit("c", "3"))).await, &["changed since you read it"]);
    make(&baton, "ada", reading().and_calls("files", edit("c", "3"))).await;
    assert_eq!(fs::read_to_string(workspace(&baton, "shared").join("plan.md")).unwrap(), "1 2 3");

    let note = || files("write", "notes/a.md", json!({ "text": "mine" }));
    assert_shows(&make(&baton, "ada", note()).await, &["only bo may write in notes"]);
    make(&baton, "bo", note()).await;
    assert_shows(
        &make(&baton, "ada", files("search", "", json!({ "query": "MINE" }))).await,
        &["notes/a.md:1: mine"],
    );
    make(&baton, "bo", files("delete", "notes/a.md", json!({}))).await;
    let touched = baton.select("SELECT bot || ' ' || name FROM touched ORDER BY bot").await;
    assert_eq!(touched, ["ada plan.md", "bo plan.md"]);
}

#[tokio::test]
async fn a_rule_about_a_path_holds_for_every_spelling_of_it() {
    let mut baton = Baton::new().await;
    baton.fleet("rules: [{ name: private, deny: tool == 'files' && args.path.startsWith('hr/') }]");
    baton.bot("ada", "tools: [files]");
    baton.start().await;
    let result = make(&baton, "ada", files("write", "/workspace/x/../hr/pay", json!({ "text": "" }))).await;
    assert_shows(&result, &["private"]);
    assert!(!workspace(&baton, "shared").join("hr").exists());
}

#[tokio::test]
async fn a_file_from_the_workspace_goes_with_a_message() {
    let mut baton = Baton::new().await;
    baton.bot("ada", "tools: [files]");
    baton.start().await;
    let bytes = b"\x89PNG\r\n\0\xff";
    fs::create_dir_all(workspace(&baton, "shared").join("out")).unwrap();
    fs::write(workspace(&baton, "shared").join("out/chart.png"), bytes).unwrap();
    let send = || calls("send", json!({ "text": "The chart", "files": [{ "name": "out/chart.png" }] }));
    assert_shows(&make(&baton, "ada", send()).await, &["`attach` it"]);

    baton.model.script([files("attach", "out/chart.png", json!({})), send(), says("Sent.")]);
    baton.ask("ada", "t", "Again").await;
    let page = baton.get("/v1/messages?to=ada&thread=t").await;
    let sent = page["messages"].as_array().unwrap().iter().find(|message| message["text"] == "The chart");
    let file: &Value = &sent.unwrap()["files"][0];
    assert_eq!((&file["name"], &file["media_type"]), (&json!("chart.png"), &json!("image/png")));
    let download = baton.request(Method::GET, &format!("/v1/files/{}", file["id"])).send().await.unwrap();
    assert_eq!(download.bytes().await.unwrap(), bytes.as_slice());
}

#[tokio::test]
#[ignore = "needs bubblewrap; run tests/run"]
async fn two_computers_are_cut_off_from_each_other_and_from_the_fleet() {
    let mut baton = Baton::new().await;
    baton.fleet("computers: { vault: {} }");
    baton.bot("ada", "tools: [files, shell]");
    baton.bot("bo", "tools: [files, shell]");
    baton.bot("cy", "tools: [files, shell]\ncomputer: vault");
    baton.start().await;
    make(&baton, "ada", shell("echo marmalade > ours")).await;
    assert_shows(&make(&baton, "bo", files("read", "ours", json!({}))).await, &["marmalade"]);
    assert_eq!(baton.select("SELECT bot || ' ' || name FROM touched").await, ["ada ours"]);

    let (theirs, data) = (workspace(&baton, "shared").join("ours"), baton.data_folder());
    let look = format!(
        "cat ours {}; ls {} {}; env; ln -s {0} link",
        theirs.display(),
        data.display(),
        baton.fleet_folder().display()
    );
    let mut step = shell(&look);
    for path in ["ours", "../../shared/workspace/ours", "link"] {
        step = step.and_calls("files", file_arguments("read", path, json!({})));
    }
    let seen = make(&baton, "cy", step).await;
    assert_shows(&seen, &["HOME=/workspace", "does not exist", "is outside the workspace", "through a link"]);
    for hidden in ["marmalade", "baton.db", "fleet.yaml", "BATON_TOKEN"] {
        assert!(!seen.contains(hidden), "{hidden} is in:\n{seen}");
    }
}

#[tokio::test]
#[ignore = "needs bubblewrap; run tests/run"]
async fn a_secret_reaches_the_command_and_neither_the_model_nor_the_store_nor_the_log() {
    let mut baton = Baton::new().await;
    baton.bot("ada", "tools: [shell]");
    baton.bot("bo", "tools: [shell]");
    baton.start().await;
    let value = "swordfish-0123456789";
    baton.run_with_input(&["secrets", "set", "deploy-key", "--bot", "ada", "--shell"], value).await.success();
    let uses = || {
        calls("shell", json!({ "command": "echo ${#DEPLOY_KEY} is $DEPLOY_KEY", "secrets": ["deploy-key"] }))
    };
    assert_shows(&make(&baton, "ada", uses()).await, &["20 is"]);
    let refused = make(&baton, "bo", uses()).await;
    assert!(refused.contains("deploy-key") && !refused.contains("20 is"), "{refused}");
    assert!(baton.model.requests().iter().all(|request| !request.contains(value)));
    assert!(!baton.database_holds(value) && !baton.log().contains(value));
}

#[tokio::test]
#[ignore = "needs bubblewrap; run tests/run"]
async fn no_process_outlives_a_stop_or_the_fleets_death() {
    let mut baton = Baton::new().await;
    baton.bot("ada", "tools: [shell]");
    baton.start().await;
    let workspace = workspace(&baton, "shared");
    baton.model.script([shell(LINGERS)]);
    baton.say("ada", "stopped", "Go on").await;
    until_started(&workspace).await;
    baton.ask("ada", "stopped", "!stop").await;
    until_no_process_is_left(&workspace).await;

    fs::remove_file(workspace.join("started")).unwrap();
    begin(&baton, "ada", shell(LINGERS)).await;
    until_started(&workspace).await;
    baton.kill().await;
    until_no_process_is_left(&workspace).await;
    baton.start().await;
    assert_shows(&results(&baton).await, &["may or may not have taken effect"]);
}

#[tokio::test]
async fn without_a_sandbox_the_shell_is_off_until_the_operator_opts_in() {
    let mut baton = Baton::new().await;
    baton.set("PATH", baton.path("home").display().to_string());
    baton.bot("ada", "tools: [shell]");
    assert_shows(&baton.run(&["doctor"]).await.stdout, &["computer/shared", "bwrap is not installed"]);
    baton.start().await;
    assert_shows(&make(&baton, "ada", shell("echo > ran")).await, &["The shell is off", "`sandbox: false`"]);

    baton.fleet("computers: { shared: { sandbox: false } }");
    baton.restart().await;
    begin(&baton, "ada", shell("echo > ran")).await;
    assert_shows(&baton.replies("ada", "t", 2).await[1].text, &["without a sandbox"]);
    assert!(!workspace(&baton, "shared").join("ran").exists());
    baton.say("ada", "t", "!approve").await;
    assert_shows(&results(&baton).await, &["Done, with no output."]);
    assert!(workspace(&baton, "shared").join("ran").exists());
}

#[tokio::test]
async fn a_computer_works_in_the_folder_and_within_the_caps_that_it_is_given() {
    let mut baton = Baton::new().await;
    let folder = baton.path("elsewhere");
    fs::create_dir(&folder).unwrap();
    let caps = format!("workspace: '{}', max_file: 1MB, max_output: 2kB, memory: 32MB", folder.display());
    baton.fleet(&format!(
        "rules: [{{ allow: tool == 'shell' }}]\n\
         computers: {{ shared: {{ sandbox: false, {caps} }}, hasty: {{ sandbox: false, timeout: 1s }} }}"
    ));
    baton.bot("ada", "tools: [shell]");
    baton.bot("bo", "tools: [shell]\ncomputer: hasty");
    baton.start().await;

    let written = make(&baton, "ada", shell("head -c 3000000 /dev/zero > big; exit")).await;
    assert!(folder.join("big").metadata().unwrap().len() <= 1 << 20, "{written}");
    assert_shows(&make(&baton, "ada", shell("seq 5000")).await, &["Stopped for printing over 2"]);
    assert_shows(&make(&baton, "ada", shell(HUNGRY)).await, &["memory"]);
    assert_shows(&make(&baton, "bo", shell("sleep 600")).await, &["Stopped after 1s"]);
}

#[tokio::test]
#[ignore = "needs bubblewrap; run tests/run"]
async fn a_sandbox_has_the_network_and_programs_only_if_it_is_given_them() {
    let mut baton = Baton::new().await;
    let (programs, probe) = extras(&baton);
    baton.fleet(&format!("computers: {{ open: {{ network: true, programs: ['{programs}'] }} }}"));
    baton.bot("ada", "tools: [shell]");
    baton.bot("bo", "tools: [shell]\ncomputer: open");
    baton.start().await;
    assert_shows(&make(&baton, "ada", shell(&probe)).await, &["program: 127", "network: 7"]);
    assert_shows(&make(&baton, "bo", shell(&probe)).await, &["program: 0", "network: 0"]);
}
