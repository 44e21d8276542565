//! From an empty folder to a fleet that loads.

use std::fs;

use baton_fakes::model::KEY;
use serde_json::{Value, json};

use super::{assert_says, files, git, read, refusal};
use crate::harness::Baton;

async fn with_no_fleet() -> Baton {
    let mut baton = Baton::new().await;
    fs::remove_dir_all(baton.fleet_folder()).unwrap();
    baton.unset("BATON_FLEET");
    baton
}

#[tokio::test]
async fn the_starter_fleet_passes_with_no_key_and_is_told_what_serve_needs() {
    let baton = with_no_fleet().await;
    assert_says(&baton.run(&["check"]).await.success(), &["No problems in the built-in starter fleet"]);
    assert_says(&baton.run(&["init"]).await.success(), &["wrote bots/lead.yaml", "baton chat  "]);

    let summary = baton.run(&["check"]).await.success();
    assert_says(&summary, &["the fleet in bots", "team: lead, scout, writer", ", embedded"]);
    assert_says(&summary, &["`baton serve` needs a model", "ANTHROPIC_API_KEY"]);

    baton.write(".env", "OPENAI_API_KEY=only-for-tests\n");
    let summary = baton.run(&["check"]).await.success();
    assert!(
        summary.contains("since OPENAI_API_KEY is set") && !summary.contains("needs a model"),
        "{summary}"
    );
    assert!(!baton.data_folder().exists());
}

#[tokio::test]
async fn init_restores_what_is_missing_and_overwrites_nothing() {
    let baton = with_no_fleet().await;
    baton.write("lead.yaml", "mine");
    baton.write(".gitignore", ".env\r\n!.*");
    assert_says(&baton.run(&["init"]).await.success(), &["kept  bots/lead.yaml", "wrote bots/scout.yaml"]);
    assert_eq!([read(&baton, "lead.yaml"), read(&baton, ".gitignore")], ["mine", ".env\r\n!.*\r\n.env\r\n"]);
    assert!(!baton.run(&["init"]).await.success().contains("wrote"));

    assert_says(&baton.run(&["init", "my team/a"]).await.success(), &["baton check --fleet 'my team/a'"]);
    assert!(git(&baton, &["init"]));
    assert!(git(&baton, &["check-ignore", "bots/.env"]) && git(&baton, &["check-ignore", "my team/a/.env"]));
}

#[tokio::test]
async fn init_leaves_a_folder_with_other_yaml_alone() {
    let baton = Baton::new().await;
    baton.bot("mine", "");
    let before = files(&baton);
    assert_says(&refusal(baton.run(&["init"]).await), &["mine.yaml", "nothing was written"]);
    assert_says(
        &refusal(baton.run(&["init", "bots/mine.yaml"]).await),
        &["cannot use bots/mine.yaml as a folder"],
    );
    assert_eq!(files(&baton), before);
}

#[tokio::test]
async fn every_problem_has_its_file_line_key_and_hint() {
    let baton = Baton::new().await;
    baton.bot("lead", "modle: default");
    baton.bot("scout", "\ntools: [serch]");
    let told = refusal(baton.run(&["check", "--fleet", "bots"]).await);
    assert_says(&told, &["bots/lead.yaml:3: modle: ", "hint: did you mean `model`?", "2 problems"]);
    assert_says(&told, &["bots/scout.yaml:4: tools[0]: ", "hint: did you mean `search`?"]);

    let answer: Value = serde_json::from_str(&refusal(baton.run(&["check", "--json"]).await)).unwrap();
    let places =
        answer["problems"].as_array().unwrap().iter().map(|it| json!([it["file"], it["line"], it["key"]]));
    assert_eq!(places.collect::<Value>(), json!([["lead.yaml", 3, "modle"], ["scout.yaml", 4, "tools[0]"]]));

    let told = refusal(baton.run(&["check", "--fleet", "absent"]).await);
    assert!(told.starts_with("absent: cannot read this folder"), "{told}");
}

#[tokio::test]
async fn json_shows_what_was_understood_without_secrets_or_warnings() {
    let baton = Baton::new().await;
    let finished = baton.run(&["check", "--json"]).await;
    assert_says(&finished.stderr, &["warning: ", "the fleet has no bots"]);
    let printed = finished.success();
    let fleet: Value = serde_json::from_str(&printed).unwrap();
    assert_eq!(fleet["models"]["default"]["key"], "********");
    assert!(!printed.contains(KEY));
}

#[tokio::test]
async fn a_model_whose_every_call_is_over_the_budget_is_a_problem() {
    let baton = Baton::new().await;
    let model = "    price: { input: 2, output: 10 }\n    max_output: 64000\n";
    baton.fleet(model);
    baton.bot("lead", "");
    let told = refusal(baton.run(&["check"]).await);
    assert_says(
        &told,
        &["models.default: no call fits", "$0.64", "budget.per_trigger is $0.50", "`max_output`"],
    );

    baton.fleet(&format!("{model}budget: {{ per_trigger: 2 }}"));
    baton.run(&["check"]).await.success();
    baton.bot("scout", "budget: { per_day: 0.25 }");
    assert_says(&refusal(baton.run(&["check"]).await), &["scout's budget.per_day is $0.25"]);
}
