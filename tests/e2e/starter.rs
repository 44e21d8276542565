//! The starter fleet, as a newcomer meets it.

use baton_fakes::model::{Latch, calls, says};

use crate::harness::{Baton, eventually};

#[tokio::test]
async fn a_plain_turn_is_one_model_call_and_the_leads_first_request_is_under_a_twelfth_of_the_peers() {
    let mut baton = Baton::new().await;
    std::fs::remove_dir_all(baton.fleet_folder()).unwrap();
    baton.run(&["init", baton.fleet_folder().to_str().unwrap()]).await.success();
    let written = std::fs::read_to_string(baton.fleet_folder().join("fleet.yaml")).unwrap();
    baton.fleet(&written);
    baton.model.respond(|_| says("Hello."));
    baton.start().await;

    for to in ["team", "lead"] {
        assert_eq!(baton.ask(to, "t", "Hello, what can you do?").await.from, "lead");
    }
    baton.idle().await;
    let sizes: Vec<usize> = baton.model.requests().iter().map(|request| request.size).collect();
    println!("the lead's first request, in the room and alone: {sizes:?} bytes");
    assert_eq!(sizes.len(), 2);
    assert!(sizes.iter().all(|size| *size < 57_100 / 12), "{sizes:?}");
}

/// With no key and no fleet, and a tiny real model as the embedded one.
async fn keyless() -> Baton {
    let mut baton = Baton::new().await;
    for name in ["BATON_FLEET", "HF_ENDPOINT", "HTTPS_PROXY"] {
        baton.unset(name);
    }
    std::fs::remove_dir_all(baton.fleet_folder()).unwrap();
    baton.set("BATON_EMBEDDED_MODEL", "HuggingFaceTB/SmolLM2-135M-Instruct");
    baton.set("BATON_CACHE", std::env::var("BATON_CACHE").expect("BATON_CACHE is not set; run tests/run"));
    baton.set("RAYON_NUM_THREADS", "1");
    baton
}

#[tokio::test]
#[ignore = "downloads a model; run tests/run"]
async fn with_no_key_and_no_fleet_the_embedded_model_answers() {
    let said = keyless().await.run_with_input(&[], "What is the capital of France?\n").await.success();
    assert!(said.contains("Paris"), "{said}");
}

/// Too small to answer well, which is the point: what it posts is checked all the same.
#[tokio::test]
#[ignore = "downloads a model; run tests/run"]
async fn a_tiny_real_model_makes_valid_calls_and_posts_nothing_unchecked() {
    let baton = keyless().await;
    let scenario = format!(
        "web: {}/tests/evals/site\nsteps:\n  - to: ask\n    say: Does it cost 5 euros to cross the Velmora Harbour Bridge?\n    \
         expect: {{ tools: [search, browse], matches: '^I could not verify|http://127', not_text: '\"arguments\"' }}",
        env!("CARGO_MANIFEST_DIR")
    );
    std::fs::write(baton.path("bridge.yaml"), scenario).unwrap();
    let fleet = baton.fleet_folder();
    baton.run(&["init", fleet.to_str().unwrap()]).await.success();
    let model = "models: { default: { name: embedded/HuggingFaceTB/SmolLM2-135M-Instruct, tools: true } }";
    baton.write("fleet.yaml", model);
    let (fleet, scenario) = (fleet.display().to_string(), baton.path("bridge.yaml").display().to_string());
    baton.run(&["test", "--fleet", &fleet, "--real", &scenario]).await.success();
}

#[tokio::test]
async fn each_recipe_loads_and_passes_its_scenarios() {
    let recipes = std::fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/bots/recipes")).unwrap();
    let names: Vec<String> = recipes.map(|entry| entry.unwrap().file_name().into_string().unwrap()).collect();
    assert_eq!(names.len(), 4);
    for name in names {
        let mut baton = Baton::new().await;
        std::fs::remove_dir_all(baton.fleet_folder()).unwrap();
        baton.set("ANTHROPIC_API_KEY", "a-key-that-is-never-sent");
        baton.set("ANTHROPIC_BASE_URL", baton.site.url(""));
        let told = baton.run(&["init", "--recipe", &name]).await.success();
        let page = told.split_whitespace().find(|word| word.starts_with("docs/")).unwrap();
        assert!(std::path::Path::new(env!("CARGO_MANIFEST_DIR")).join(page).is_file(), "{page}");
        baton.run(&["test"]).await.success();
        for variable in ["GITHUB_WEBHOOK_SECRET", "OWNER_MAIL"] {
            baton.set(variable, "a-secret-of-some-length");
        }
        let checked = baton.run(&["check"]).await;
        assert!(!checked.stderr.contains("warning") && !checked.success().contains("warning"), "{name}");
    }
}

#[tokio::test]
async fn the_starters_budget_runs_a_panel_of_four_side_by_side() {
    let (mut baton, latch) = (Baton::new().await, Latch::new());
    let price = "    price: { input: 3, output: 15 }";
    baton.fleet(&format!("{price}\n{}", include_str!("../../bots/fleet.yaml")));
    for bot in ["lead", "scout", "writer"] {
        baton.bot(bot, "");
    }
    baton.bot("sage", "kind: research");
    let held = latch.clone();
    baton
        .model
        .script([calls("panel", serde_json::json!({ "questions": ["One?", "Two?", "Three?", "Four?"] }))]);
    baton.model.respond(move |_| says("Nothing found.").held_midway(&held));
    baton.start().await;
    baton.say("sage", "t", "Find out").await;
    eventually("four helpers are at work", async || (baton.model.requests().len() == 5).then_some(())).await;
}
