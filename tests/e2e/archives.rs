//! Export, import, backup and restore, of a fleet that has been at work.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use baton_fakes::model::{calls, says};
use baton_fakes::stage::Bot;
use reqwest::Method;
use serde_json::{Value, json};

use crate::harness::{Baton, Database, TOKEN, eventually};
use crate::platforms::{Team, slack_socket};
use crate::tasks::{assert_shows, json_of};

const HOOK_SECRET: &str = "spelt-out-in-the-yaml";
const STORED_SECRET: &str = "sealed-in-the-store";
const KEY: &str = "the-key-that-seals-the-values";

/// It runs, and has done a little of everything.
async fn busy_fleet(database: Database) -> Team {
    let mut team = Team::on(database, slack_socket().await).await;
    team.baton.set("BATON_SECRET_KEY", KEY);
    let rules = "rules: [{ require: tool == 'search' }]";
    let mcp = format!("mcp: {{ tracker: {{ url: '{}' }} }}", team.baton.site.url("/mcp"));
    team.fleet(&format!("{rules}\n{mcp}\nwebhooks:\n  ci: {{ verify: bearer, secret: {HOOK_SECRET} }}"));
    let unpriced = fs::read_to_string(team.baton.fleet_folder().join("fleet.yaml")).unwrap();
    team.baton
        .write("fleet.yaml", &unpriced.replace("    key:", "    price: { input: 1, output: 2 }\n    key:"));
    let routine =
        "routines: [{ name: ci, webhook: ci, changed: event.state, template: 'CI is {{ event.state }}' }]";
    team.bot(
        "lead",
        Bot::First,
        &format!(
            "mcp: [tracker]\ntools: [ask_secret, browse, draft_skill, files, follow_up, recall, remember, search]\n{routine}"
        ),
    );
    team.baton.write("skills/greet/SKILL.md", "---\nname: greet\ndescription: Greets.\n---\nSay hello.\n");
    team.baton.write(".env", "UNUSED=kept-out-of-archives\n");
    team.start().await;
    let baton = &team.baton;

    let draft = |name: &str| {
        calls("draft_skill", json!({ "name": name, "description": "Tides.", "instructions": "Look." }))
    };
    let page = baton.site.page("/tides", "<title>Tides</title><p>High tide is at noon.</p>");
    baton.model.script([
        calls("browse", json!({ "urls": [page] })),
        calls("remember", json!({ "text": "The harbour is Brest." })),
        calls("files", json!({ "action": "write", "path": "tides/today.md", "text": "Noon." })),
        calls("follow_up", json!({ "note": "Check the tide", "deadline": "7d" })),
        draft("read-tides"),
        draft("chart-tides"),
        says("At noon. 語🙂"),
    ]);
    team.final_replies(&team.mention("When is high tide?").await, 1).await;
    post(baton, "/v1/skill-drafts/1/approve", json!({})).await;

    baton.model.script([
        calls("recall", json!({ "query": "chart" })),
        calls("search", json!({ "queries": ["tides"] })),
    ]);
    let file =
        json!({ "name": "../chart ü.bin", "media_type": "application/octet-stream", "data": "AP8AgA==" });
    post(baton, "/v1/messages", json!({ "to": "lead", "thread": "t", "text": "A chart", "files": [file] }))
        .await;
    baton.replies("lead", "t", 1).await;

    baton.model.script([calls(
        "ask_secret",
        json!({ "name": "tracker", "why": "To file it", "hosts": ["127.0.0.1"] }),
    )]);
    baton.ask("lead", "secret", "File it").await;

    baton.run(&["notify", "ci", r#"{"state": "red"}"#]).await.success();
    baton.replies("lead", "main", 1).await;
    for command in [
        "bots create editor --instructions Edit.",
        "bots edit lead --description Leads.",
        "bots pause editor",
        "tasks add Proofread --owner editor --due 7d",
        "tasks add Publish --after 2 --due 7d --to lead",
    ] {
        json_of(baton, command).await;
    }
    post(baton, "/v1/holds", json!({ "name": "freeze", "tool": "shell" })).await;
    post(baton, "/v1/tokens", json!({ "name": "agent", "scopes": ["chat"] })).await;
    baton
        .run_with_input(&["secrets", "set", "deploy", "--bot", "lead", "--shell"], STORED_SECRET)
        .await
        .success();
    eventually("only waiting runs are left", async || {
        let status = baton.get("/v1/status").await;
        (status["waiting"] == 3 && baton.open_work().await == 3).then_some(())
    })
    .await;

    let computer = baton.data_folder().join("computers/shared");
    fs::create_dir_all(computer.join("browser")).unwrap();
    fs::write(computer.join("browser/Cookies"), "a-signed-in-cookie").unwrap();
    fs::create_dir(computer.join("workspace/empty")).unwrap();
    std::os::unix::fs::symlink(baton.fleet_folder().join(".env"), computer.join("workspace/link")).unwrap();
    team
}

async fn post(baton: &Baton, path: &str, body: Value) {
    let answer = baton.request(Method::POST, path).json(&body).send().await.unwrap();
    assert!(answer.status().is_success(), "{}", answer.text().await.unwrap());
}

/// An installation with no fleet and no store.
async fn vacant(database: Database) -> Baton {
    let mut baton = Baton::on(database).await;
    fs::remove_dir_all(baton.fleet_folder()).unwrap();
    baton.set("BATON_SECRET_KEY", KEY);
    baton.set("FLEET_MODELS_DEFAULT_KEY", baton_fakes::model::KEY);
    baton
}

fn content(folder: &Path) -> BTreeMap<PathBuf, String> {
    let (mut content, mut left) = (BTreeMap::new(), vec![folder.to_owned()]);
    while let Some(path) = left.pop() {
        match fs::read_dir(&path) {
            Ok(entries) => left.extend(entries.map(|entry| entry.unwrap().path())),
            Err(_) => {
                let text = fs::read(&path).unwrap().escape_ascii().to_string();
                content.insert(path.strip_prefix(folder).unwrap().to_owned(), text);
            }
        }
    }
    content
}

fn manifest(folder: &Path) -> Value {
    serde_json::from_slice(&fs::read(folder.join("manifest.json")).unwrap()).unwrap()
}

/// The approval that was pending when the archive was made is given, and the run ends.
async fn goes_on_working(old: &Baton, new: &mut Baton) {
    old.model.respond(|_| says("Going on."));
    new.start().await;
    new.connected().await;
    new.say("lead", "t", "!approve").await;
    eventually("the run has gone on", async || {
        new.messages("lead", "t").await.into_iter().find(|it| it.text == "Going on.")
    })
    .await;
    assert_eq!(new.ask("lead", "new", "Hello").await.text, "Going on.");
    assert_eq!(json_of(new, "tasks add More --to lead").await["id"], 4);
    assert_shows(&new.get("/v1/memory/search?query=harbour").await.to_string(), &["Brest"]);
    assert_shows(&new.run(&["bots"]).await.success(), &["editor paused store (revision 1)"]);
    json_of(new, "bots duplicate lead twin").await;
    let skills = new.get("/v1/skills").await["skills"].as_array().unwrap().clone();
    assert_eq!(
        skills.iter().find(|skill| skill["name"] == "read-tides").unwrap()["bots"],
        json!(["lead", "twin"])
    );
    assert_eq!(new.get("/v1/memory?bot=twin").await["memories"], json!([]));
    assert_eq!(json_of(new, "bots show lead").await["file_changed"], false);
    let workspace = new.data_folder().join("computers/shared/workspace");
    assert_eq!(fs::read_to_string(workspace.join("tides/today.md")).unwrap(), "Noon.");
    assert!(workspace.join("empty").is_dir() && workspace.join("link").is_symlink());
}

async fn export_import_export(to: Database) {
    let mut team = busy_fleet(Database::Sqlite).await;
    let said = team.baton.run(&["export", "first"]).await.success();
    assert_shows(
        &said,
        &["FLEET_WEBHOOKS_CI_SECRET", "LEAD_CONNECTIONS_0_BOT_TOKEN", "set`): deploy", "agent"],
    );
    let notice = team.baton.replies("lead", "secret", 1).await.remove(0).text;
    let link = notice.rsplit_once("/secret/").unwrap().1;
    team.baton.stop().await;
    let (first, connection) = (team.baton.path("first"), team.stage.connection(Bot::First));
    let token = |key: &str| connection[key].as_str().unwrap();

    let mut exported = content(&first);
    let all = format!("{exported:?}");
    for secret in [
        HOOK_SECRET,
        STORED_SECRET,
        KEY,
        TOKEN,
        link,
        token("bot_token"),
        token("app_token"),
        "kept-out",
        "a-signed-in",
    ] {
        assert!(!all.contains(secret), "the export has {secret}");
    }
    assert_eq!(exported[Path::new("files/1-.._chart__.bin")], r"\x00\xff\x00\x80");
    assert!(
        exported.contains_key(Path::new("fleet/skills/greet/SKILL.md")) && !all.contains("tables/secrets")
    );
    // The store's own tests send rows through these too.
    let tables = manifest(&first)["tables"].as_object().unwrap().clone();
    let empty: Vec<&String> =
        tables.iter().filter(|(_, table)| table["rows"] == 0).map(|(name, _)| name).collect();
    println!("{} of {} tables are empty: {empty:?}", empty.len(), tables.len());
    assert!(tables.len() - empty.len() >= 43, "{empty:?}");

    let mut new = vacant(to).await;
    new.run(&["import", first.to_str().unwrap()]).await.success();
    new.run(&["export", "second"]).await.success();
    let mut again = content(&new.path("second"));
    for content in [&mut exported, &mut again] {
        content.remove(Path::new("manifest.json"));
    }
    assert_eq!(again, exported);
    for part in ["tables", "files", "folders", "links"] {
        assert_eq!(manifest(&new.path("second"))[part], manifest(&first)[part]);
    }

    new.set("FLEET_WEBHOOKS_CI_SECRET", HOOK_SECRET);
    new.set("LEAD_CONNECTIONS_0_BOT_TOKEN", token("bot_token"));
    new.set("LEAD_CONNECTIONS_0_APP_TOKEN", token("app_token"));
    goes_on_working(&team.baton, &mut new).await;
}

async fn back_up_and_restore(from: Database, to: Database) {
    let mut team = busy_fleet(from).await;
    team.baton.run(&["backup", "all.tar.gz"]).await.success();
    team.baton.run(&["backup", "unpacked"]).await.success();
    team.baton.stop().await;
    let all = format!("{:?}", content(&team.baton.path("unpacked")));
    assert!(
        [STORED_SECRET, KEY, TOKEN, "kept-out", "a-signed-in"].iter().all(|secret| !all.contains(secret))
    );

    let (mut new, archive) = (vacant(to).await, team.baton.path("all.tar.gz"));
    assert_shows(&new.run(&["restore", archive.to_str().unwrap()]).await.success(), &["BATON_SECRET_KEY"]);
    goes_on_working(&team.baton, &mut new).await;
    // Only a value that opens can be scrubbed.
    new.say("lead", "leak", &format!("It is {STORED_SECRET}")).await;
    assert!(!new.messages("lead", "leak").await[0].text.contains(STORED_SECRET));
    assert_shows(&new.get("/v1/tokens").await.to_string(), &["agent"]);
}

#[tokio::test(flavor = "multi_thread", worker_threads = 1)]
async fn an_export_has_no_secret_and_is_the_same_after_an_import() {
    export_import_export(Database::Sqlite).await;
}

#[tokio::test(flavor = "multi_thread", worker_threads = 1)]
#[ignore = "needs PostgreSQL; run tests/run"]
async fn export_from_sqlite_import_into_postgres_and_export_again_gives_the_same_content() {
    export_import_export(Database::Postgres).await;
}

#[tokio::test(flavor = "multi_thread", worker_threads = 1)]
async fn a_backup_of_a_running_fleet_restores_with_its_sealed_values() {
    back_up_and_restore(Database::Sqlite, Database::Sqlite).await;
}

#[tokio::test(flavor = "multi_thread", worker_threads = 1)]
#[ignore = "needs PostgreSQL; run tests/run"]
async fn a_backup_of_a_running_fleet_restores_on_postgres() {
    back_up_and_restore(Database::Postgres, Database::Postgres).await;
}

#[tokio::test]
async fn a_damaged_or_newer_archive_or_a_store_with_content_is_refused_whole() {
    let old = Baton::new().await;
    old.bot("lead", "");
    assert_shows(&old.run(&["export", "none"]).await.stderr, &["there is no store to export"]);
    json_of(&old, "tasks add Something --to lead").await;
    for name in ["good", "good.tar.gz"] {
        old.run(&["export", name]).await.success();
        assert_shows(&old.run(&["export", name]).await.stderr, &["exists already"]);
    }
    let new = vacant(Database::Sqlite).await;
    let refuses = async |command: &str, archive: &str, why: &str| {
        let refused = new.run(&[command, old.path(archive).to_str().unwrap()]).await;
        assert!(refused.code == Some(1) && refused.stderr.contains(why), "{why}: {refused:#?}");
        assert!(!new.data_folder().exists() && !new.fleet_folder().exists());
    };

    for (file, from, to, why) in [
        ("tables/tasks.jsonl", "Something", "Somethinq", "\"tables/tasks.jsonl\" fails its checksum"),
        ("fleet/lead.yaml", "You", "", "\"fleet/lead.yaml\" fails its checksum"),
        ("manifest.json", "\"last_id\": 1", "\"last_id\": 7", "its manifest fails its checksum"),
        ("manifest.json", "\"format\": ", "\"format\": 9", "written by a newer Baton"),
        ("manifest.json", "{", "", "its manifest cannot be understood"),
    ] {
        let (path, good) =
            (old.path("good").join(file), fs::read_to_string(old.path("good").join(file)).unwrap());
        fs::write(&path, good.replace(from, to)).unwrap();
        refuses("import", "good", why).await;
        fs::write(&path, good).unwrap();
    }
    let packed = fs::read(old.path("good.tar.gz")).unwrap();
    let flipped: Vec<u8> =
        (0..).zip(&packed).map(|(at, byte)| byte ^ u8::from(at == packed.len() / 2)).collect();
    for damaged in [&packed[..packed.len() / 2], &packed[..packed.len() - 4], &flipped, b"plain text", b""] {
        fs::write(old.path("bad.tar.gz"), damaged).unwrap();
        refuses("import", "bad.tar.gz", "damaged").await;
    }
    refuses("restore", "good", "use `baton import`").await;

    let good = old.path("good.tar.gz");
    new.run(&["import", good.to_str().unwrap()]).await.success();
    assert_shows(&new.run(&["import", good.to_str().unwrap()]).await.stderr, &["this store is not empty"]);
    assert_eq!(json_of(&new, "tasks").await.as_array().unwrap().len(), 1);
}

/// Each is stopped while it waits on a pipe, by when it has written plain text.
#[cfg(unix)]
#[tokio::test]
async fn an_interrupted_backup_or_restore_leaves_nothing() {
    use tokio::io::AsyncWriteExt as _;

    let mut baton = Baton::new().await;
    baton.bot("lead", "");
    baton.start().await;
    baton.stop().await;
    let (workspace, scratch) = (baton.data_folder().join("computers/shared/workspace"), baton.path("tmp"));
    [&workspace, &scratch].into_iter().try_for_each(fs::create_dir_all).unwrap();
    let noise = (0..200_000_u64).flat_map(|number| number.wrapping_mul(0x9E37_79B9_7F4A_7C15).to_le_bytes());
    fs::write(workspace.join("large"), noise.collect::<Vec<u8>>()).unwrap();
    baton.set("TMPDIR", scratch.display().to_string());
    baton.run(&["backup", "whole.tar.gz"]).await.success();
    let archive = fs::read(baton.path("whole.tar.gz")).unwrap();

    for (command, signal, code) in
        [("backup", "-INT", 130), ("export", "-TERM", 143), ("restore", "-INT", 130)]
    {
        let mut process = baton.command(&[command, "-"]).stdin(std::process::Stdio::piped()).spawn().unwrap();
        let mut input = process.stdin.take().unwrap();
        if command == "restore" {
            input.write_all(&archive[..archive.len() / 2]).await.unwrap();
        }
        let has_files = async || fs::read_dir(fs::read_dir(&scratch).ok()?.next()?.ok()?.path()).ok()?.next();
        eventually("it has written a file", has_files).await.unwrap();
        let id = process.id().unwrap().to_string();
        assert!(std::process::Command::new("kill").args([signal, &id]).status().unwrap().success());
        assert_eq!(process.wait().await.unwrap().code(), Some(code), "{command}");
        assert_eq!(fs::read_dir(&scratch).unwrap().count(), 0, "{command}");
    }
}
