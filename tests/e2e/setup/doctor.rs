//! `baton doctor`, with the fleet stopped and running.

use baton_fakes::discord::FakeDiscord;
use baton_fakes::model::{Format, KEY, calls, fails, out_of_credit, says};
use baton_fakes::search::Fault;
use baton_fakes::slack::{FakeSlack, Mode};
use baton_fakes::stage::{Bot, Stage};
use baton_fakes::x::FakeX;
use serde_json::{Value, json};

use super::{assert_says, refusal};
use crate::harness::{Baton, Database, eventually};

pub const CREATE_PUBLIC_THREADS: u64 = 1 << 35;

/// Each finding of that severity, after the name of what was tested.
async fn findings(baton: &Baton, severity: &str) -> Vec<String> {
    let finished = baton.run(&["doctor", "--json"]).await;
    let report: Value = serde_json::from_str(&finished.stdout).unwrap_or_else(|_| panic!("{finished:#?}"));
    assert_eq!(finished.code, Some(i32::from(report["ok"] == false)));
    let mut found = Vec::new();
    for check in report["checks"].as_array().unwrap() {
        let findings = check["findings"].as_array().unwrap().iter().filter(|it| it["severity"] == severity);
        found.extend(
            findings.map(|it| [&check["name"], &it["text"]].map(|it| it.as_str().unwrap()).join(": ")),
        );
    }
    found
}

#[tokio::test]
async fn each_model_in_use_gets_two_calls_and_each_engine_one() {
    let baton = Baton::new().await;
    let entries = [("spare", Format::Anthropic), ("judge", Format::Responses), ("idle", Format::Chat)];
    let entries = entries.map(|(name, format)| baton.model.yaml_entry(name, format)).concat();
    baton.fleet(&format!("    fallback: spare\n{entries}"));
    baton.bot("ask", "kind: mention\nchecker: judge");
    baton.bot("lead", "");
    baton.model.respond(|_| says("OK").cut_off());
    baton.search.result(&baton.site.url("/weather"), "Weather", "Fine.");

    let finished = baton.run(&["doctor"]).await;
    assert_says(&finished.stderr, &["may cost a little"]);
    let told = finished.success();
    assert_says(
        &told,
        &["model/default", "model/judge", "model/spare", "gave 1 result", "SQLite", "0 problems"],
    );
    assert_eq!((baton.model.requests().len(), baton.search.queries().len()), (6, 1));
}

#[tokio::test]
async fn a_model_is_tried_with_a_tool_call_and_its_result() {
    let baton = Baton::new().await;
    baton.bot("lead", "");
    let note = || calls("note", json!({ "text": "OK" })).thinking("hm");
    baton.model.script([note(), says("OK")]);
    assert_says(&findings(&baton, "ok").await.concat(), &["called a tool and took its result"]);
    assert_eq!(baton.model.requests()[1].new_results()[0].tool, "note");

    baton.model.script([
        note(),
        fails(400, json!({ "error": { "message": "No such role" } })),
        fails(400, json!(null)),
    ]);
    assert_says(
        &findings(&baton, "problem").await.concat(),
        &["given a tool's result", "refused the request"],
    );

    baton.model.script([says("No."), says("OK")]);
    assert_says(&findings(&baton, "warning").await.concat(), &["called no tool when told to"]);
    assert_eq!(baton.model.requests().last().unwrap().new_results().len(), 1);

    baton.fleet("    tools: false");
    baton.model.script([says("OK")]);
    assert_says(&findings(&baton, "ok").await.concat(), &["is given no tools"]);
    assert!(baton.model.requests().last().unwrap().tools.is_empty());
}

#[tokio::test]
async fn every_fault_is_named_in_one_go() {
    let baton = Baton::new().await;
    let (slack, discord, x) =
        tokio::join!(FakeSlack::start(Mode::Socket), FakeDiscord::start(), FakeX::start());
    let stages: [&dyn Stage; 3] = [&slack, &discord, &x];
    baton.bot("scout", &format!("connections: {}", json!(stages.map(|stage| stage.connection(Bot::First)))));
    baton.model.script([says("OK"), says("OK"), out_of_credit()]);
    assert_eq!(findings(&baton, "problem").await, [""; 0]);

    slack.withhold_scope(Bot::First, "im:history");
    discord.deny(CREATE_PUBLIC_THREADS);
    x.withdraw_scope(&x.account(Bot::First), "dm.read");
    baton.search.fail(Some(Fault::Status(403)));
    let problems = findings(&baton, "problem").await;
    let expected = [
        ["discord/scout", "Create Public Threads"],
        ["slack/scout", "im:history"],
        ["x/scout", "dm.read"],
        ["model/default", "credit"],
        ["search", "HTTP 403"],
    ];
    assert_eq!(problems.len(), expected.len(), "{problems:#?}");
    problems.iter().zip(expected).for_each(|(problem, words)| assert_says(problem, &words));
    assert!(!problems.concat().contains(KEY));
    assert!(slack.posts().await.is_empty() && discord.identifies(Bot::First) == 0);
}

#[tokio::test]
async fn a_running_fleet_says_what_is_down_even_while_its_files_are_broken() {
    let (mut baton, discord) = (Baton::new().await, FakeDiscord::start().await);
    discord.inject(Bot::Second, baton_fakes::stage::Fault::RevokeToken).await;
    for (name, bot) in [("lead", Bot::First), ("scout", Bot::Second)] {
        baton.bot(name, &format!("connections: [{}]", discord.connection(bot)));
    }
    baton.start().await;
    baton.bot("writer", "modle: default");
    eventually("the fleet has met both faults", async || {
        let status = baton.get("/v1/status").await;
        let (lead, scout) = (&status["connections"][0], &status["connections"][1]);
        (lead["live"] == true && scout["problem"].is_string() && status["reload_problem"].is_string())
            .then_some(())
    })
    .await;

    let problems = findings(&baton, "problem").await.join("\n");
    assert_says(&problems, &["writer.yaml:3: modle", "server: The last edit of the fleet was not loaded"]);
    assert_says(&problems, &["discord/scout: down: "]);
    assert!(!problems.contains("discord/lead"), "{problems}");

    baton.set("BATON_TOKEN", "mistyped");
    assert_says(&refusal(baton.run(&["doctor"]).await), &["refused the token"]);
}

#[tokio::test]
async fn what_works_but_is_probably_not_meant_is_a_warning() {
    let (baton, discord) = (Baton::new().await, FakeDiscord::start().await);
    baton.write("fleet.yaml", &baton.web_yaml());
    baton.bot("ask", "kind: mention\nopen_to: anyone");
    baton.bot("lead", &format!("connections: [{}]", discord.connection(Bot::First)));
    assert_eq!(findings(&baton, "problem").await, [""; 0]);
    assert_says(
        &findings(&baton, "warning").await.join("\n"),
        &[
            "fleet: `baton serve` needs a model",
            "will be downloaded at its first use",
            "discord/lead: no member under `people` has a `discord` id",
            "found nothing",
            "browse: ask is open to anyone",
        ],
    );
}

#[tokio::test]
async fn a_store_that_cannot_be_opened_does_not_stop_the_other_tests() {
    let baton = Baton::new().await;
    baton.bot("lead", "");
    baton.model.respond(|_| says("OK"));
    std::fs::write(baton.data_folder(), "not a folder").unwrap();
    assert_says(
        &refusal(baton.run(&["doctor"]).await),
        &["store\n  problem  cannot use", "answered in", "1 problem,"],
    );
}

#[tokio::test]
#[ignore = "needs PostgreSQL; run tests/run"]
async fn postgresql_is_tested_when_it_is_the_store() {
    let baton = Baton::on(Database::Postgres).await;
    assert_says(&baton.run(&["doctor"]).await.success(), &["PostgreSQL can be read and written"]);
}
