//! Real coding agents on a remote computer, in its sandbox, whose model is a script on loopback.

use std::fs;
use std::path::PathBuf;

use baton_fakes::model::{Dialect, FakeModel, KEY, Request};
use baton_fakes::site::Reply;
use reqwest::Method;
use tokio::process::{Child, Command};

use super::remote::{Line, until_state};
use super::*;
use crate::tasks::{assert_shows, until_task};

const HOOK_SECRET: &str = "the-forges-own-secret-93b1";
const COMMIT: &str = "echo 'Grüße' > hello.txt && git add hello.txt && git commit -qm Greet";
const MERGE: &str = "git -C /workspace/site merge --no-ff -m Merged $(git branch --show-current)";
const RULES: &str = "rules:
  - allow: computer == 'laptop'
  - name: merges
    allow: tool == 'shell' && args.command.contains('merge')";

/// A fleet whose bot `lead` has the agent `coder`, on a laptop that holds the repository `site`.
struct Desk {
    _laptop: Child,
    baton: Baton,
    provider: FakeModel,
    line: Line,
    repository: PathBuf,
}

impl Desk {
    async fn with(agent: &str, more: &str) -> Self {
        let (mut baton, provider) = (Baton::new().await, FakeModel::start().await);
        provider.imitate(Dialect::Lenient);
        provider.respond(obey);
        let programs = std::env::var("BATON_TEST_AGENTS").unwrap();
        let url = provider.url().replace("127.0.0.1", "localhost");
        let host = url.split('/').nth(2).unwrap();
        let settings = json!({
            "model": "anthropic/claude-sonnet-4-5",
            "provider": { "anthropic": { "options": { "baseURL": url, "apiKey": KEY } } },
        });
        let env = match agent {
            "opencode" => json!({
                "OPENCODE_CONFIG_CONTENT": settings.to_string(),
                "OPENCODE_DISABLE_MODELS_FETCH": "1",
                "OPENCODE_DISABLE_AUTOUPDATE": "1",
            }),
            _ => json!({
                "ANTHROPIC_BASE_URL": url.trim_end_matches("/v1"),
                "ANTHROPIC_API_KEY": KEY,
                "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
            }),
        };
        let coder = json!({ "command": agent, "computer": "laptop", "hosts": [host], "env": env });
        baton.fleet(&format!(
            "computers: {{ laptop: {{ remote: true, network: true }} }}\nagents: {{ coder: {coder} }}\n\
             webhooks: {{ forge: {{ verify: bearer, secret: {HOOK_SECRET} }} }}\n{more}"
        ));
        let routine = "{ name: approved, webhook: forge, prompt: Have it merged., report: on_send }";
        baton.bot("lead", &format!("tools: [board]\nagents: [coder]\nroutines: [{routine}]"));
        baton.start().await;

        let repository = baton.path("code/site");
        fs::create_dir_all(&repository).unwrap();
        fs::write(baton.path("home/.gitconfig"), "[user]\nname = Tester\nemail = tester@example.org\n")
            .unwrap();
        let (token, line) =
            (baton.run(&["computer", "token", "laptop"]).await.success(), Line::to(&baton).await);
        let laptop = baton
            .command(&["computer", "--join", &line.url, "--dir", "laptop", "--workspace", "code"])
            .args(["--allow", "agents", "--network"])
            .env("BATON_COMPUTER_TOKEN", token.trim())
            .env("PATH", format!("{programs}/bin:{programs}/node:/usr/bin:/bin"))
            .stderr(std::process::Stdio::inherit())
            .spawn()
            .unwrap();
        let desk = Self { _laptop: laptop, baton, provider, line, repository };
        desk.git("init -qb main").await;
        desk.git("commit -qm Begin --allow-empty").await;
        until_state(&desk.baton, "laptop", "connected").await;
        desk
    }

    async fn git(&self, arguments: &str) -> String {
        let mut git = Command::new("git");
        git.args(arguments.split(' ')).current_dir(&self.repository).env("HOME", self.baton.path("home"));
        let output = git.output().await.unwrap();
        assert!(output.status.success(), "{output:?}");
        String::from_utf8(output.stdout).unwrap()
    }

    async fn delegate(&self, goal: &str) {
        let task = json!({ "to": "coder", "goal": goal, "dir": "site" });
        self.baton.model.script([calls("delegate", task), says("It is on it.")]);
        self.baton.model.respond(|request| {
            if !request.contains("Have it merged.") {
                return says(format!("News: {}", request.last_user_text().matches("Ran it.").count()));
            }
            match request.tool_results()[..] {
                [] => calls("board", json!({ "action": "list" })),
                [listed] if listed.text.contains("Task 1") => calls(
                    "board",
                    json!({ "action": "message", "id": 1, "text": format!("Run <<{MERGE}>>") }),
                ),
                _ => says("Told it."),
            }
        });
        self.baton.say("lead", "t", "Have it done").await;
    }

    async fn until_state(&self, task: u32, state: &str) -> Value {
        let is_over = |task: &Value| ["done", "failed"].iter().any(|over| task["state"] == *over);
        let task = until_task(&self.baton, task, state, |task| task["state"] == state || is_over(task)).await;
        assert_eq!(task["state"], state, "{task:#}");
        task
    }

    async fn approve(&self, shown: &str) {
        let approvals = async || self.baton.get("/v1/approvals").await["approvals"].take();
        eventually(shown, async || approvals().await.to_string().contains(shown).then_some(())).await;
        self.baton.say("lead", "t", "!approve").await;
    }

    async fn news(&self) -> usize {
        self.baton.messages("lead", "t").await.iter().filter(|message| message.text == "News: 1").count()
    }
}

/// Does what its last prompt has between angle brackets: it runs that, or writes the file that it names.
fn obey(request: &Request) -> Step {
    let mut messages = request.body["messages"].as_array().unwrap().iter().rev();
    let mut tools =
        request.body["tools"].as_array().into_iter().flatten().filter_map(|it| it["name"].as_str());
    let Some(bash) = tools.find(|name| name.eq_ignore_ascii_case("bash")) else { return says("A title") };
    let last = &messages.find(|message| message["role"] == "user").unwrap()["content"];
    let mut texts = last.as_array().into_iter().flatten().map(|block| &block["text"]).chain([last]).rev();
    let Some(order) = texts.find_map(|text| text.as_str()?.rsplit_once("<<")?.1.split(">>").next()) else {
        return says("Ran it.");
    };
    match order.strip_prefix("write ") {
        Some(path) => calls("Write", json!({ "file_path": path, "content": "Written\n" })),
        None => calls(bash, json!({ "command": order, "description": "As asked" })),
    }
}

async fn a_hold_stops_its_merge_across_a_kill(agent: &str) {
    let mut desk = Desk::with(agent, RULES).await;
    desk.delegate(&format!("Run <<{COMMIT}>>")).await;
    let task = desk.until_state(1, "done").await;
    assert_shows(&task["job"].to_string(), &["site/.worktrees/task-1", "git commit", "tokens in"]);
    assert_eq!(desk.git("log --format=%s --all").await.lines().filter(|line| *line == "Greet").count(), 1);
    assert_eq!(desk.git("status --porcelain").await, "");
    eventually("the thread has heard", async || (desk.news().await == 1).then_some(())).await;

    let hold = json!({ "name": "freeze", "rule": "merges" });
    desk.baton
        .request(Method::POST, "/v1/holds")
        .json(&hold)
        .send()
        .await
        .unwrap()
        .error_for_status()
        .unwrap();
    let hook = desk.baton.anonymous(Method::POST, "/hooks/forge").bearer_auth(HOOK_SECRET);
    hook.json(&json!({ "review": "approved" })).send().await.unwrap().error_for_status().unwrap();
    let told = desk.baton.model.request_where(|request| request.tool_results().len() == 2).await;
    assert_shows(&told.tool_results()[1].text, &["goes on as task 2"]);
    let is_held = |task: &Value| task.to_string().contains("hold");
    until_task(&desk.baton, 2, "held", is_held).await;
    desk.baton.restart().await;
    desk.line.lead_to(&desk.baton);
    until_state(&desk.baton, "laptop", "connected").await;
    assert!(is_held(&desk.baton.get("/v1/tasks/2").await));
    assert_eq!(desk.git("log --format=%s main").await, "Begin\n");

    desk.baton.run(&["holds", "release", "freeze"]).await.success();
    desk.until_state(2, "done").await;
    assert_eq!(desk.git("log --format=%s --first-parent main").await, "Merged\nBegin\n");
    assert_eq!(fs::read_to_string(desk.repository.join("hello.txt")).unwrap(), "Grüße\n");
    eventually("the thread has heard", async || (desk.news().await > 1).then_some(())).await;
    desk.baton.idle().await;
    assert_eq!(desk.news().await, 2);
    let is_same_session = |request: &Request| {
        ["git commit", "--no-ff"].iter().all(|part| request.body["messages"].to_string().contains(part))
    };
    assert!(desk.provider.requests().iter().any(is_same_session));
}

#[tokio::test]
#[ignore = "needs the coding agents; run tests/run"]
async fn claude_code_commits_and_a_hold_stops_its_merge_across_a_kill() {
    a_hold_stops_its_merge_across_a_kill("claude-agent-acp").await;
}

#[tokio::test]
#[ignore = "needs the coding agents; run tests/run"]
async fn opencode_commits_and_a_hold_stops_its_merge_across_a_kill() {
    a_hold_stops_its_merge_across_a_kill("opencode").await;
}

#[tokio::test]
#[ignore = "needs the coding agents; run tests/run"]
async fn approving_a_task_covers_its_edits_but_no_command_and_a_correction_replaces_what_it_asked() {
    let desk = Desk::with("claude-agent-acp", "").await;
    desk.delegate("Run <<touch wrong>>").await;
    desk.approve("a person's own machine").await;
    let asks = async || desk.baton.get("/v1/approvals").await["approvals"].to_string().contains("\"shell\"");
    eventually("its command is put to a person", async || asks().await.then_some(())).await;

    let folder = desk.baton.get("/v1/tasks/1").await["job"]["folder"].as_str().unwrap().to_owned();
    desk.baton.say("lead", "t", &format!("!tasks tell 1 No, <<write /workspace/{folder}/right>>")).await;
    desk.until_state(1, "done").await;
    let folder = desk.baton.path("code").join(folder);
    assert_eq!(fs::read_to_string(folder.join("right")).unwrap(), "Written\n");
    assert!(!folder.join("wrong").exists() && !asks().await);
}

#[tokio::test]
#[ignore = "needs bubblewrap; run tests/run"]
async fn a_hold_suspends_an_agent_that_does_not_ask_and_a_stop_ends_it() {
    let mut baton = Baton::new().await;
    let script = "exec 9>held; flock 9; touch started; while echo >> ticks; do sleep 0.05; done";
    baton.fleet(&format!("agents: {{ silent: {{ command: sh, args: [-c, '{script}'] }} }}"));
    baton.bot("lead", "agents: [silent]");
    baton.model.script([calls("delegate", json!({ "to": "silent", "goal": "Work" })), says("It is on it.")]);
    baton.start().await;
    baton.ask("lead", "t", "Go").await;
    let workspace = baton.data_folder().join("computers/shared/workspace");
    until_started(&workspace).await;

    baton
        .request(Method::POST, "/v1/holds")
        .json(&json!({ "name": "freeze", "tool": "shell" }))
        .send()
        .await
        .unwrap();
    assert_shows(&baton.replies("lead", "t", 2).await[1].text, &["is suspended", "!release freeze"]);
    let is_still = async |wanted: bool| {
        let processes =
            Command::new("ps").args(["-eww", "-o", "state=,args="]).output().await.unwrap().stdout;
        let processes = String::from_utf8_lossy(&processes).into_owned();
        let mut own =
            processes.lines().filter(|line| line.contains("echo >> ticks") && !line.contains("bwrap"));
        (own.any(|line| line.starts_with(['T', 't'])) == wanted).then_some(())
    };
    eventually("it stands still", async || is_still(true).await).await;
    baton.run(&["holds", "release", "freeze"]).await.success();
    eventually("it goes on", async || is_still(false).await).await;
    baton.say("lead", "t", "!stop").await;
    until_no_process_is_left(&workspace).await;
}

#[tokio::test]
#[ignore = "needs bubblewrap; run tests/run"]
async fn an_agent_has_the_paths_and_hosts_of_its_entry_and_no_others() {
    let mut baton = Baton::new().await;
    for name in ["own", "other"] {
        fs::create_dir(baton.path("home").join(name)).unwrap();
        fs::write(baton.path("home").join(name).join("key"), name).unwrap();
    }
    baton.site.serve("/", Reply::File("text/plain", "reached".into()));
    let script = format!("cat ~/*/key > seen; curl -sf {} >> seen", baton.site.url("/"));
    let workspace = baton.data_folder().join("computers/shared/workspace");
    baton.bot("lead", "agents: [probe]");
    baton.model.respond(|request| {
        if request.last_user_text().ends_with("Go") && request.new_results().is_empty() {
            calls("delegate", json!({ "to": "probe", "goal": "Work" }))
        } else {
            says("Noted.")
        }
    });
    for (task, (paths, hosts, seen)) in
        (1..).zip([(["~/own"], ["127.0.0.1"], "ownreached"), (["~/other"], ["127.0.0.2"], "other")])
    {
        let probe = json!({ "command": "sh", "args": ["-c", script], "paths": paths, "hosts": hosts, "description": "It looks around." });
        baton.fleet(&format!("agents: {{ probe: {probe} }}"));
        baton.start().await;
        baton.say("lead", &format!("t{task}"), "Go").await;
        until_task(&baton, task, "its ending", |task| task["state"] == "failed").await;
        assert_eq!(fs::read_to_string(workspace.join("seen")).unwrap(), seen);
        baton.idle().await;
        baton.stop().await;
    }
    assert_shows(&baton.model.requests()[0].system, &["probe, on the computer shared. It looks around."]);
}
