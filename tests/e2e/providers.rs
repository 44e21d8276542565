//! The starter fleet on each provider, given only its key.

use baton_fakes::model::{Dialect, KEY, calls, says};
use serde_json::json;

use crate::harness::Baton;

async fn starter(provider: &str) -> Baton {
    let mut baton = Baton::new().await;
    std::fs::remove_dir_all(baton.fleet_folder()).unwrap();
    baton.run(&["init", baton.fleet_folder().to_str().unwrap()]).await.success();
    let written = std::fs::read_to_string(baton.fleet_folder().join("fleet.yaml")).unwrap();
    baton.write("fleet.yaml", &format!("{}{written}", baton.web_yaml()));
    baton.set(&format!("{provider}_API_KEY"), KEY);
    baton.set(&format!("{provider}_BASE_URL"), baton.model.url());
    baton
}

#[tokio::test]
async fn the_starters_budget_pays_for_a_search_a_long_page_and_an_answer_on_every_default_model() {
    for (provider, dialect) in [
        ("ANTHROPIC", None),
        ("OPENAI", None),
        ("XAI", None),
        ("OPENROUTER", None),
        ("GEMINI", Some(Dialect::Gemini)),
        ("DEEPSEEK", Some(Dialect::DeepSeek)),
        ("MISTRAL", Some(Dialect::Mistral)),
    ] {
        let baton = starter(provider).await;
        dialect.into_iter().for_each(|dialect| baton.model.imitate(dialect));
        let url = baton.site.page("/bridge", &"The bridge's toll is 5 euros. ".repeat(2000));
        baton.search.result(&url, "The bridge", "Its toll");
        // Each step thinks for as long as a reply of 4096 tokens allows.
        baton.model.script([
            calls("search", json!({ "queries": ["bridge toll"] })).usage(2000, 4096),
            calls("browse", json!({ "urls": [url] })).usage(3000, 4096),
            says("It is 5 euros.").usage(10_000, 4096),
        ]);
        let said = baton.run(&["ask", "scout", "What is the bridge's toll?"]).await.success();
        assert!(said.contains("It is 5 euros."), "{provider}: {said}");
    }
}

#[tokio::test]
async fn a_key_that_needs_a_workspace_is_given_one_by_the_variable_or_by_headers() {
    let mut baton = starter("ANTHROPIC").await;
    baton.model.imitate(Dialect::Workspaces);
    baton.model.respond(|_| says("Hello."));
    let refused = baton.run(&["ask", "lead", "Hello"]).await;
    assert!(refused.stderr.contains("set ANTHROPIC_WORKSPACE_ID"), "{refused:?}");
    assert_eq!(baton.model.take_rejections().len(), 1);

    baton.set("ANTHROPIC_WORKSPACE_ID", "wrkspc_usual");
    baton.run(&["ask", "lead", "Hello"]).await.success();
    assert_eq!(baton.model.next_request().await.headers["anthropic-workspace-id"], "wrkspc_usual");

    baton.set("WORKSPACE", "wrkspc_other");
    let entry =
        r#"{ name: anthropic/claude-sonnet-5-6, headers: { anthropic-workspace-id: "${WORKSPACE}" } }"#;
    baton.write("fleet.yaml", &format!("{}models:\n  default: {entry}", baton.web_yaml()));
    baton.run(&["ask", "lead", "Hello"]).await.success();
    assert_eq!(baton.model.next_request().await.headers["anthropic-workspace-id"], "wrkspc_other");
}
