//! The starter fleet, as a newcomer meets it.

use baton_fakes::model::says;

use crate::harness::Baton;

#[tokio::test]
async fn a_plain_turn_is_one_model_call_and_the_leads_first_request_is_under_4_kb() {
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
    assert!(sizes.iter().all(|size| *size < 4000), "{sizes:?}");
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
