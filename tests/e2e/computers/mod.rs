//! Files and the shell as bots use them, on the fleet's machine and on one that dials in.

mod agents;
mod attachments;
mod desktop;
mod jobs;
mod local;
mod privacy;
mod remote;

use std::fs::File;
use std::path::Path;

use baton_fakes::model::{Step, calls, says};
use serde_json::{Value, json};

use crate::harness::{Baton, eventually};

/// All of its processes keep the file `held` locked, and it never ends by itself.
const LINGERS: &str = "exec 9>held; flock 9; touch started; sleep 600";
/// Takes 64 MB at once, and says nothing if it gets them.
const HUNGRY: &str = "dd if=/dev/zero of=/dev/null bs=64M count=1 status=none";

fn shell(command: &str) -> Step {
    calls("shell", json!({ "command": command }))
}

fn job(command: &str) -> Value {
    json!({ "command": command, "background": true })
}

fn files(action: &str, path: &str, more: Value) -> Step {
    calls("files", file_arguments(action, path, more))
}

fn file_arguments(action: &str, path: &str, mut more: Value) -> Value {
    (more["action"], more["path"]) = (action.into(), path.into());
    more
}

/// Has the bot make one reply's calls in its thread `t`, and gives their results.
async fn make(baton: &Baton, bot: &str, calls: Step) -> String {
    begin(baton, bot, calls).await;
    results(baton).await
}

/// In private, as the member ann.
async fn ann_says(baton: &Baton, bot: &str, text: &str) {
    let name = format!("ann-{}", baton.model.requests().len());
    let new = json!({ "name": name, "scopes": ["all"], "person": "ann" });
    let made = baton.request(reqwest::Method::POST, "/v1/tokens").json(&new).send().await.unwrap();
    let made: Value = made.json().await.unwrap();
    let message =
        baton.anonymous(reqwest::Method::POST, "/v1/messages").json(&json!({ "to": bot, "text": text }));
    message.bearer_auth(made["token"].as_str().unwrap()).send().await.unwrap().error_for_status().unwrap();
}

async fn begin(baton: &Baton, bot: &str, calls: Step) {
    baton.model.script([calls, says("Done.")]);
    baton.say(bot, "t", "Go on").await;
}

async fn results(baton: &Baton) -> String {
    let mut request = baton.model.next_request().await;
    while request.new_results().is_empty() {
        request = baton.model.next_request().await;
    }
    baton.idle().await;
    request.new_results().iter().map(|result| result.text.as_str()).collect::<Vec<_>>().join("\n")
}

const WRITES_PAY: &str = "mkdir pay; echo marmalade > pay/ann";

/// The workspace also has a `menu` with toast on it, which is everyone's.
async fn assert_pay_is_private(baton: &Baton, bot: &str) {
    let read = |path| file_arguments("read", path, json!({}));
    let look = || calls("files", read("pay/ann")).and_calls("files", read("menu"));
    let seen = make(baton, bot, look()).await;
    assert!(seen.contains("toast") && !seen.contains("marmalade"), "{seen}");
    let is_listed = async || baton.select("SELECT path FROM private_files").await.contains(&"pay".to_owned());
    eventually("the folder is labelled", async || is_listed().await.then_some(())).await;
    baton.ask(bot, "t", "!files share pay").await;
    assert!(make(baton, bot, look()).await.contains("marmalade"));
}

/// Gives its text, once that ends in `end`.
async fn until_written(file: &Path, end: &str) -> String {
    let read = async || std::fs::read_to_string(file).ok().filter(|text| text.trim_end().ends_with(end));
    eventually(&format!("{} ends in {end}", file.display()), read).await
}

async fn until_started(workspace: &Path) {
    eventually("the command has started", async || workspace.join("started").exists().then_some(())).await;
}

async fn until_no_process_is_left(workspace: &Path) {
    let held = File::open(workspace.join("held")).unwrap();
    eventually("no process of the command is left", async || held.try_lock().ok()).await;
}

/// A folder of programs, and a command that says whether it has them and reaches the test's own site.
fn extras(baton: &Baton) -> (String, String) {
    let (programs, site) = (baton.path("programs"), baton.site.url(""));
    std::fs::create_dir_all(programs.join("bin")).unwrap();
    std::os::unix::fs::symlink("/bin/sh", programs.join("bin/own-tool")).unwrap();
    let probe = format!("own-tool -c :; echo program: $?; curl -s {site}; echo network: $?");
    (programs.display().to_string(), probe)
}
