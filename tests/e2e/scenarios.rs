//! `baton test`.

use baton_fakes::model::{calls, says};
use reqwest::Method;
use serde_json::{Value, json};

use crate::harness::{Baton, eventually};

const HOOK: &str = "the-secret-of-the-ci-webhook";

/// A room, a webhook with a routine, a schedule, a rule, and a Slack connection whose token is not set.
async fn fleet() -> Baton {
    let mut baton = Baton::new().await;
    baton.set("HOOK", HOOK);
    baton.fleet(
        "rooms: { team: { bots: [lead, scout], lead: lead } }\n\
         webhooks: { ci: { verify: bearer, secret: '${HOOK}' } }\n\
         rules: [{ name: secrets, require: 'tool == \"search\" && \"payroll\" in args.queries' }]",
    );
    baton.bot("lead", "tools: [delegate, follow_up, search]");
    baton.bot(
        "scout",
        "tools: [search, browse]\nroutines:\n\
         - { name: red, webhook: ci, when: 'event.ok == false', prompt: Tell. }\n\
         - { name: standup, cron: '0 10 * * *', prompt: Sum up. }",
    );
    baton
}

#[tokio::test]
async fn the_starter_fleets_scenarios_pass_with_no_key() {
    let baton = Baton::new().await;
    std::fs::remove_dir_all(baton.fleet_folder()).unwrap();
    baton.run(&["init", baton.fleet_folder().to_str().unwrap()]).await.success();
    let told = baton.run(&["test"]).await.success();
    assert!(told.ends_with("2 passed, 0 failed\n"), "{told}");
    assert!(!baton.data_folder().exists());
}

#[tokio::test]
async fn events_time_and_rules_are_played_with_nothing_outside_called() {
    let mut baton = fleet().await;
    baton.unset("HOOK");
    let slack = format!(
        "platform: slack, url: '{}', bot_token: 'xoxb-${{A}}', app_token: 'xapp-${{B}}'",
        baton.site.url("")
    );
    baton.bot("chatty", &format!("connections: [{{ {slack} }}]"));
    baton.write(
        "tests/nested/events.yml",
        r#"
schedules: true
memory: { scout: [The build is called no.] }
steps:
  - { webhook: ci, body: { ok: true }, expect: { owner: nobody, silent: true, tools: [] } }
  - webhook: ci
    body: { ok: false, branch: no }
    model: [{ calls: { send: { text: It is red. } } }, { says: "" }]
    expect: { owner: scout, text: it is RED, prompt: ['"branch":"no"', The build is called no.] }
  - { wait: 59m, expect: { silent: true } }
  - { wait: 1m, model: [{ says: All quiet. }], expect: { owner: scout, text: All quiet } }
  - { routine: scout/standup, model: [{ fails: no credit }], expect: { fails: no credit } }
  - to: lead
    from: member
    say: Look up the payroll.
    model: [{ calls: [{ browse: {} }, { search: { queries: [payroll] } }] }]
    tools: { search: Nothing. }
    expect: { refused: browse, never: search, text: "!approve" }
  - { say: "!approve 1", model: [{ says: None found. }], expect: { tools: search, text: None found, not_text: payroll is } }
  - { say: Hello, from: guest, expect: { text: members only } }
"#,
    );
    assert_eq!(baton.run(&["test"]).await.success(), "ok    events\n\n1 passed, 0 failed\n");
    assert_eq!(baton.model.requests().len(), 0);
    assert!(baton.search.queries().is_empty() && baton.site.requests().is_empty());
}

#[tokio::test]
async fn each_failure_names_its_file_and_line() {
    let baton = fleet().await;
    let hello = "steps:\n- to: team\n  say: Hi\n  model: [{ says: Hello <b> }]\n";
    let expecting = |expectation: &str| format!("{hello}  expect:\n    {expectation}\n");
    let cases = [
        (expecting("owner: scout"), 6, "expected the owner to be scout, but it is lead"),
        (expecting("tools: [handoff]"), 6, "but the calls were []"),
        (expecting("refused: search"), 6, "to be refused"),
        (expecting("text: Bye"), 6, "the fleet posted \"Hello <b>\""),
        (expecting("not_text: hello"), 6, "expected no post"),
        (expecting("silent: true"), 6, "expected silence"),
        (expecting("prompt: unicorn"), 6, "none of the 1"),
        (expecting("fails: credit"), 6, "none did"),
        (expecting("ownr: scout"), 6, "ownr"),
        (format!("{hello}- say: Again\n"), 5, "no reply left"),
        (
            format!("{hello}- say: Again\n  model:\n  - says: A\n  - says: B\n"),
            8,
            "no bot asked for this reply",
        ),
        (format!("{hello}- say: Again\n  model: [{{ fails: broke }}]\n"), 5, "lead could not finish: broke"),
        (
            format!(
                "{hello}- say: Again\n  model: [{{ calls: {{ search: {{ queries: [a] }} }} }}, {{ says: A }}]\n"
            ),
            5,
            "gives it no result",
        ),
        (format!("{hello}- {{ say: A, to: nobody }}\n"), 5, "no bot or room"),
        (format!("{hello}- {{ say: A, wait: 1h }}\n"), 5, "exactly one of"),
        (format!("{hello}- {{ webhook: none }}\n"), 5, "no such webhook"),
        ("steps: [\0".to_owned(), 1, ""),
    ];
    for (number, (text, ..)) in cases.iter().enumerate() {
        baton.write(&format!("tests/{number:02}.yaml"), text);
    }
    baton.write("tests/passes.yaml", hello);

    let finished = baton.run(&["test", "--json", "--junit", "junit.xml"]).await;
    assert_eq!(finished.code, Some(1), "{finished:?}");
    let report: Value = serde_json::from_str(&finished.stdout).unwrap();
    for (number, (_, line, message)) in cases.iter().enumerate() {
        let failures = report["scenarios"][number]["failures"].as_array().unwrap();
        let is_it = |failure: &Value| {
            failure["line"] == *line && failure["message"].as_str().unwrap().contains(message)
        };
        assert!(failures.len() == 1 && is_it(&failures[0]), "{number}: {failures:?}");
    }
    assert_eq!(report["passed"], 1);
    let junit = std::fs::read_to_string(baton.path("junit.xml")).unwrap();
    assert!(
        junit.contains(r#"tests="18" failures="17""#) && !junit.contains("<b>") && !junit.contains('\0'),
        "{junit}"
    );
    let told = baton.run(&["test", "bots/tests/00.yaml"]).await.stdout;
    assert!(told.contains("bots/tests/00.yaml:6: expected the owner"), "{told}");
}

#[tokio::test]
async fn with_no_scenario_it_fails_and_with_real_it_asks_the_fleets_model() {
    let baton = fleet().await;
    let none = baton.run(&["test"]).await;
    assert!(none.code == Some(1) && none.stderr.contains("found no scenario"), "{none:?}");
    baton.write("tests/a.yaml", "steps: [{ to: lead, say: Hi, model: [{ says: Scripted }], tools: { search: Found }, expect: { text: Real } }]");
    baton.model.script([calls("search", json!({ "queries": ["a"] })), says("Real.")]);
    baton.run(&["test", "--real"]).await.success();
    assert!(baton.model.requests()[1].contains("Found") && baton.search.queries().is_empty());
}

#[tokio::test]
async fn every_stored_run_can_be_saved_as_a_scenario_that_passes() {
    let mut baton = fleet().await;
    baton.model.respond(|request| match request.last_user_text() {
        _ if !request.new_results().is_empty() => says("Done: yes\n\n  - `no` # 語\t"),
        text if text.ends_with("Pass.") => calls("handoff", json!({ "to": "scout", "note": "Yours." })),
        text if text.ends_with("Split.") => calls("delegate", json!({ "goal": "Dig.", "tools": ["search"] })),
        text if text.ends_with("Dig.") => calls("search", json!({ "queries": ["rust"] })),
        text if text.ends_with("Pry.") => calls("search", json!({ "queries": ["payroll"] })),
        text if text.ends_with("Later.") => calls("follow_up", json!({ "note": "Look.", "deadline": "2s" })),
        text if text.ends_with("Watch.") => {
            calls("follow_up", json!({ "note": "Look.", "deadline": "1h", "webhook": "ci" }))
        }
        text if text.ends_with("Mute.") => says(""),
        _ => says("123"),
    });
    baton.start().await;
    baton.say("team", "a", "Pass.").await;
    baton.idle().await;
    for (thread, text) in
        [("a", "Dig."), ("b", "Split."), ("c", "Later."), ("d", "Watch."), ("e", "Mute."), ("f", "Pry.")]
    {
        baton.ask("team", thread, text).await;
    }
    baton.say("team", "f", "!approve").await;
    let hook = baton
        .anonymous(Method::POST, "/hooks/ci")
        .bearer_auth(HOOK)
        .json(&json!({ "ok": false, "v": "1.0" }));
    hook.send().await.unwrap().error_for_status().unwrap();
    baton.run(&["routines", "run", "scout/standup"]).await.success();
    baton.run(&["tasks", "add", "Dig.", "--owner", "scout"]).await.success();
    for thread in ["b", "c", "d"] {
        baton.replies("team", thread, 2).await;
    }
    baton.idle().await;
    let runs = eventually("all runs have ended", async || {
        let runs = baton.get("/v1/runs").await["runs"].as_array().cloned()?;
        runs.iter().all(|run| !run["ended"].is_null()).then_some(runs)
    });
    let mut runs = runs.await;

    // One of each chain, and the last run of it.
    runs.sort_by_key(|run| run["trigger"].as_i64());
    runs.dedup_by_key(|run| run["trigger"].clone());
    assert_eq!(runs.len(), 10);
    for run in &runs {
        let saved = baton.run(&["test", "--save", &run["id"].to_string()]).await;
        assert!(saved.code == Some(0) && saved.stderr.is_empty(), "{run}: {saved:?}");
    }
    let again = baton.run(&["test", "--save", &runs[0]["id"].to_string()]).await;
    assert!(again.stderr.contains("exists"), "{again:?}");
    baton.stop().await;
    assert!(baton.run(&["test"]).await.success().ends_with("10 passed, 0 failed\n"));

    // They hold the fleet to what it did.
    baton.bot("lead", "tools: [search]");
    assert!(baton.run(&["test"]).await.stdout.ends_with("7 passed, 3 failed\n"));
}

#[tokio::test]
async fn a_file_that_a_command_is_given_may_be_saved_as_a_fleets_may() {
    let baton = fleet().await;
    let scenario =
        "steps:\n- say: Grüße\n  to: lead\n  model: [says: café 🙂]\n  expect: { text: café 🙂 }\n";
    let encodings: [fn(&str) -> Vec<u8>; 3] = [
        |text| text.into(),
        |text| text.encode_utf16().flat_map(u16::to_le_bytes).collect(),
        |text| text.encode_utf16().flat_map(u16::to_be_bytes).collect(),
    ];
    for encode in encodings {
        let save = |text: &str| {
            std::fs::write(baton.path("a.yaml"), encode(&format!("\u{feff}{}", text.replace('\n', "\r\n"))))
        };
        save(scenario).unwrap();
        assert!(baton.run(&["test", "a.yaml"]).await.success().ends_with("1 passed, 0 failed\n"));
        save("name: zoe\ninstructions: Grüße\n").unwrap();
        let shown = baton.run(&["bots", "create", "--yaml", "a.yaml", "--dry-run"]).await.success();
        assert!(shown.contains("+name: zoe\n+instructions: Grüße\n"), "{shown}");
    }
    for (saved, cause) in [
        (&b"steps:\n- say: caf\xe9"[..], "a.yaml:2: is not valid UTF-8"),
        ("name:\u{a0}Copied\nsteps: []".as_bytes(), "non-breaking space"),
        (b"```yaml\nsteps: []\n```", "Markdown fence"),
    ] {
        std::fs::write(baton.path("a.yaml"), saved).unwrap();
        let told = baton.run(&["test", "a.yaml"]).await.stdout;
        assert!(told.contains(cause), "{told}");
    }
}

#[tokio::test]
async fn a_scenario_brings_pages_and_a_workspace_for_the_real_tools() {
    let baton = Baton::new().await;
    baton.bot("ask", "kind: mention");
    baton.bot("notes", "tools: [files]");
    baton.bot("scout", "tools: [browse]");
    baton.write("site/bridge.html", "<title>Bridge</title><p>Crossing the bridge has been free since 2019.");
    let elsewhere = baton.site.url("/page");
    let scenario = format!(
        r#"
web: ../site
workspace: {{ notes/old.md: The door is green. }}
steps:
  - to: ask
    say: Does the bridge cost 5 euros?
    model: [{{ says: It does. }}, {{ calls: {{ answer: {{ text: It is free., passages: [1] }} }} }}]
    expect: {{ tools: [search, browse, answer], matches: '^it is free\. http://127.*/bridge\.html$' }}
  - {{ to: scout, say: Go., model: [{{ calls: {{ browse: {{ urls: ["{elsewhere}"] }} }} }}, {{ says: No. }}], expect: {{ refused: browse }} }}
  - to: notes
    say: Note it.
    model:
      - calls: [{{ files: {{ action: read, path: notes/old.md }} }}, {{ files: {{ action: write, path: new.md, text: It is free. }} }}]
      - says: Done.
    expect: {{ prompt: door is green, files: [it is free] }}
"#
    );
    baton.write("tests/real.yaml", &scenario);
    baton.run(&["test"]).await.success();
    assert_eq!(baton.site.requests(), [""; 0]);

    for (from, to, failure) in [
        ("files: [it is free]", "files: [it is dear]", "expected a file with \"it is dear\""),
        ("^it is free", "^it is dear", "expected a post that matches"),
        ("^it is free", "(it", "is not a regular expression"),
        ("../site", "../nowhere", "cannot serve the pages"),
        ("notes/old.md:", "../old.md:", "cannot put ../old.md in the workspace"),
    ] {
        baton.write("tests/real.yaml", &scenario.replace(from, to));
        let failed = baton.run(&["test"]).await;
        assert!(failed.code == Some(1) && failed.stdout.contains(failure), "{failed:?}");
    }
}

#[tokio::test]
async fn a_run_in_which_code_searched_is_saved_and_plays_the_same() {
    let mut baton = Baton::new().await;
    baton.bot("ask", "kind: mention");
    let url =
        baton.site.page("/bridge", "<title>Bridge</title><p>Crossing the bridge has been free since 2019.");
    baton.search.result(&url, "Bridge", "Free.");
    baton
        .model
        .script([says("It does."), calls("answer", json!({ "text": "It is free.", "passages": [1] }))]);
    baton.start().await;
    baton.ask("ask", "t", "Does the bridge cost 5 euros?").await;

    assert_eq!(baton.run(&["test", "--save", "1"]).await.stderr, "");
    let saved = std::fs::read_to_string(baton.fleet_folder().join("tests/run-1.yaml")).unwrap();
    assert!(saved.contains("quote: Crossing the bridge") && !saved.contains("It does."), "{saved}");
}
