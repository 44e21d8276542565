use std::fs;
use std::path::PathBuf;
use std::sync::{Arc, Mutex};

use reqwest::{Method, StatusCode};
use serde_json::json;
use tokio::net::{TcpListener, TcpStream};
use tokio::process::Child;
use tokio::task::JoinSet;

use super::*;
use crate::harness::{PATIENCE, TOKEN};
use crate::tasks::{assert_shows, each, json_of};

pub const POD_TOKEN: &str = "the-pods-own-token-51c7";

/// `baton computer --join`, which is killed when this is dropped.
pub struct Joined {
    pub process: Child,
    pub workspace: PathBuf,
}

impl Joined {
    pub fn dial(baton: &Baton, url: &str, name: &str, token: &str, flags: &[&str]) -> Self {
        let mut command = baton.command(&["computer", "--join", url, "--no-sandbox", "--dir", name]);
        let process = command.args(flags).env("BATON_COMPUTER_TOKEN", token).spawn().unwrap();
        Self { process, workspace: baton.path(name).join("workspace") }
    }

    /// Its log, once it has failed.
    async fn failure(self) -> String {
        let output = tokio::time::timeout(PATIENCE, self.process.wait_with_output()).await.unwrap().unwrap();
        assert_eq!(output.status.code(), Some(1));
        String::from_utf8(output.stderr).unwrap()
    }
}

/// The network between a computer and the fleet.
pub struct Line {
    pub url: String,
    fleet: Arc<Mutex<String>>,
    connections: Arc<Mutex<JoinSet<()>>>,
}

impl Line {
    pub async fn to(baton: &Baton) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let url = format!("http://{}", listener.local_addr().unwrap());
        let line = Self { url, fleet: Arc::default(), connections: Arc::default() };
        line.lead_to(baton);
        let (fleet, connections) = (line.fleet.clone(), line.connections.clone());
        tokio::spawn(async move {
            while let Ok((mut near, _)) = listener.accept().await {
                let address = fleet.lock().unwrap().clone();
                let Ok(mut far) = TcpStream::connect(address).await else { continue };
                let carrying = async move { drop(tokio::io::copy_bidirectional(&mut near, &mut far).await) };
                connections.lock().unwrap().spawn(carrying);
            }
        });
        line
    }

    /// The fleet has a new port after each start.
    pub fn lead_to(&self, baton: &Baton) {
        *self.fleet.lock().unwrap() = baton.url("").replace("http://", "");
    }

    pub fn cut(&self) {
        self.connections.lock().unwrap().abort_all();
    }
}

pub async fn until_state(baton: &Baton, name: &str, state: &str) {
    eventually(&format!("{name} is {state}"), async || {
        let listing = baton.get("/v1/computers").await;
        listing["computers"]
            .as_array()?
            .iter()
            .any(|one| one["name"] == name && one["state"] == state)
            .then_some(())
    })
    .await;
}

pub async fn fleet_with_a_pod() -> Baton {
    fleet_with_a_pod_and("rules: [{ allow: computer == 'pod' }]").await
}

pub async fn fleet_with_a_pod_and(more: &str) -> Baton {
    let mut baton = Baton::new().await;
    baton.set("POD_TOKEN", POD_TOKEN);
    let computers =
        "computers:\n  pod:\n    token: ${POD_TOKEN}\n    sandbox: true\n  laptop: { remote: true }";
    baton.fleet(&format!("{computers}\n{more}"));
    baton.bot("builder", "tools: [files, shell]\ncomputer: pod");
    baton.bot("aide", "tools: [files, shell]\ncomputer: laptop");
    baton.start().await;
    baton
}

#[tokio::test]
async fn a_remote_computer_runs_a_command_loses_its_connection_mid_command_and_the_run_is_told() {
    let baton = fleet_with_a_pod().await;
    let line = Line::to(&baton).await;
    let pod = Joined::dial(&baton, &line.url, "pod", POD_TOKEN, &[]);
    until_state(&baton, "pod", "connected").await;
    assert_shows(&make(&baton, "builder", shell("echo $((6 * 7)) | tee answer")).await, &["42"]);

    begin(&baton, "builder", shell(&format!("echo once >> runs; {LINGERS}"))).await;
    until_started(&pod.workspace).await;
    line.cut();
    assert_shows(&results(&baton).await, &["connection to the computer pod was lost", "may or may not"]);
    until_no_process_is_left(&pod.workspace).await;

    // It dials again unaided, and the command that was cut off is not repeated.
    assert_shows(&make(&baton, "builder", files("read", "answer", json!({}))).await, &["42"]);
    assert_eq!(fs::read_to_string(pod.workspace.join("runs")).unwrap(), "once\n");
}

#[tokio::test]
async fn no_process_outlives_a_stop_or_the_computers_death() {
    let baton = fleet_with_a_pod().await;
    let mut pod = Joined::dial(&baton, &baton.url(""), "pod", POD_TOKEN, &[]);
    until_state(&baton, "pod", "connected").await;
    baton.model.script([shell(LINGERS)]);
    baton.say("builder", "stopped", "Go on").await;
    until_started(&pod.workspace).await;
    baton.ask("builder", "stopped", "!stop").await;
    until_no_process_is_left(&pod.workspace).await;

    fs::remove_file(pod.workspace.join("started")).unwrap();
    begin(&baton, "builder", shell(LINGERS)).await;
    until_started(&pod.workspace).await;
    pod.process.kill().await.unwrap();
    assert_shows(&results(&baton).await, &["was lost"]);
    until_no_process_is_left(&pod.workspace).await;
    until_state(&baton, "pod", "away").await;
}

#[tokio::test]
async fn a_call_to_a_sleeping_laptop_is_approved_waits_and_meets_the_hold_that_came_meanwhile() {
    let baton = fleet_with_a_pod().await;
    let token = baton.run(&["computer", "token", "laptop"]).await.success();
    begin(&baton, "aide", shell("echo hello > greeting")).await;
    assert_shows(&baton.replies("aide", "t", 1).await[0].text, &["a person's own machine", "echo hello"]);
    baton.say("aide", "t", "!approve").await;
    eventually("the call waits as a task", async || {
        (each(&baton.get("/v1/tasks").await["tasks"], "state") == json!(["waiting"])).then_some(())
    })
    .await;
    assert_eq!(baton.get("/v1/status").await["running"], 0);

    let hold = json!({ "tool": "shell", "name": "freeze" });
    baton.request(Method::POST, "/v1/holds").json(&hold).send().await.unwrap().error_for_status().unwrap();
    let laptop = Joined::dial(&baton, &baton.url(""), "laptop", &token, &[]);
    eventually("the call is held", async || {
        baton.get("/v1/runs").await["runs"][0]["note"].as_str()?.contains("hold").then_some(())
    })
    .await;
    assert!(!laptop.workspace.join("greeting").exists());
    baton.run(&["holds", "release", "freeze"]).await.success();
    assert_shows(&results(&baton).await, &["Done, with no output."]);
    assert_eq!(fs::read_to_string(laptop.workspace.join("greeting")).unwrap(), "hello\n");
    assert_eq!(each(&baton.get("/v1/tasks").await["tasks"], "state"), json!(["done"]));
}

#[tokio::test]
async fn the_fleet_gets_no_more_than_the_machine_allows() {
    let baton = fleet_with_a_pod().await;
    let flags = ["--allow", "read,shell", "--commands", "echo,git status"];
    let pod = Joined::dial(&baton, &baton.url(""), "pod", POD_TOKEN, &flags);
    until_state(&baton, "pod", "connected").await;
    let write = file_arguments("write", "a", json!({ "text": "" }));
    let step =
        shell("echo fine").and_calls("shell", json!({ "command": "touch a" })).and_calls("files", write);
    assert_shows(
        &make(&baton, "builder", step).await,
        &["fine", "one of: echo; git status", "does not allow `files`"],
    );
    assert!(!pod.workspace.join("a").exists());
    let twin = Joined::dial(&baton, &baton.url(""), "pod", POD_TOKEN, &[]);
    assert_shows(&twin.failure().await, &["its own --dir"]);
}

#[tokio::test]
async fn a_token_is_one_computers_opens_nothing_else_is_not_stored_and_can_be_revoked() {
    let baton = fleet_with_a_pod().await;
    let dial = |token: &str| Joined::dial(&baton, &baton.url(""), "laptop", token, &[]);
    let replaced = baton.run(&["computer", "token", "laptop"]).await.success();
    let token = json_of(&baton, "computer token laptop").await["token"].as_str().unwrap().to_owned();
    for wrong in [&*replaced, TOKEN] {
        assert_shows(&dial(wrong).failure().await, &["refused the token"]);
    }
    let elsewhere = baton.anonymous(Method::GET, "/v1/status").bearer_auth(&token).send().await.unwrap();
    assert_eq!(elsewhere.status(), StatusCode::UNAUTHORIZED);

    let laptop = dial(&token);
    until_state(&baton, "laptop", "connected").await;
    let listing = baton.run(&["computer", "list"]).await.success();
    assert_shows(
        &listing,
        &["laptop connected no aide", "linux: files, shell", "pod away yes builder", "shared local"],
    );
    assert!(!baton.database_holds(&token) && !baton.log().contains(&token));

    baton.run(&["computer", "revoke", "laptop"]).await.success();
    assert_shows(&laptop.failure().await, &["its token was revoked"]);
    assert_shows(&dial(&token).failure().await, &["refused the token"]);
    for (name, words) in
        [("pod", "in fleet.yaml; change it there"), ("shared", "local computer"), ("desk", "no computer")]
    {
        assert_shows(&baton.run(&["computer", "token", name]).await.stderr, &[words]);
    }
}

#[tokio::test]
async fn a_machine_offers_the_folder_and_keeps_to_the_caps_that_its_flags_name() {
    let baton = fleet_with_a_pod().await;
    fs::create_dir(baton.path("site")).unwrap();
    let flags = ["--workspace", "site", "--max-memory", "32MB"];
    let pod = Joined::dial(&baton, &baton.url(""), "pod", POD_TOKEN, &flags);
    until_state(&baton, "pod", "connected").await;
    assert_shows(&make(&baton, "builder", shell(&format!("touch here; {HUNGRY}"))).await, &["memory"]);
    assert!(baton.path("site/here").exists());
    drop(pod);
    until_state(&baton, "pod", "away").await;

    let _pod = Joined::dial(&baton, &baton.url(""), "hasty", POD_TOKEN, &["--max-time", "1s"]);
    until_state(&baton, "pod", "connected").await;
    assert_shows(&make(&baton, "builder", shell("sleep 600")).await, &["Stopped after 1s"]);
}

#[tokio::test]
#[ignore = "needs bubblewrap; run tests/run"]
async fn a_machines_sandbox_has_the_network_and_programs_only_if_its_flags_give_them() {
    for is_given in [false, true] {
        let baton = fleet_with_a_pod().await;
        let (programs, probe) = extras(&baton);
        let mut offer = baton.command(&["computer", "--join", &baton.url(""), "--dir", "pod"]);
        if is_given {
            offer.args(["--network", "--allow-private", "127.0.0.1", "--programs", &programs]);
        }
        let _pod = offer.env("BATON_COMPUTER_TOKEN", POD_TOKEN).spawn().unwrap();
        until_state(&baton, "pod", "connected").await;
        let expected = if is_given { ["program: 0", "network: 0"] } else { ["program: 127", "network: 7"] };
        assert_shows(&make(&baton, "builder", shell(&probe)).await, &expected);
    }
}

#[tokio::test]
async fn a_machine_that_cannot_confine_a_command_needs_one_approval_once_its_bot_has_read_outside_text() {
    let baton = fleet_with_a_pod_and("").await;
    let pod = Joined::dial(&baton, &baton.url(""), "pod", POD_TOKEN, &[]);
    until_state(&baton, "pod", "connected").await;
    baton.model.script(["echo hello", "touch a", "touch a", "touch b"].map(shell));
    baton.model.script([says("Done.")]);
    assert_shows(&baton.ask("builder", "t", "Go").await.text, &["touch a", "cannot keep a command"]);
    assert!(!pod.workspace.join("a").exists());

    baton.say("builder", "t", "!approve").await;
    baton.idle().await;
    assert!(pod.workspace.join("a").exists() && pod.workspace.join("b").exists());
}
