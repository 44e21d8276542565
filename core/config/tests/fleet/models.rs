//! Which model a bot gets, at which address, key and price.

use baton_config::{
    DefaultModel, Environment, ModelApi, ModelConfig, Ollama, OllamaModel, Recipe, Stored, Vendor, load,
};
use baton_protocol::Money;

use crate::{SCOUT, assert_one_problem, environment, fleet, refused, source};

fn model(yaml: &str, environment: &Environment) -> ModelConfig {
    fleet(&[("fleet.yaml", &format!("models:\n  default: {yaml}"))], environment).models["default"].clone()
}

fn dollars(model: &ModelConfig) -> [f64; 4] {
    [model.price.input, model.price.cached, model.price.cache_write, model.price.output].map(Money::dollars)
}

#[test]
fn the_default_is_a_provider_key_then_ollama_then_the_embedded_model() {
    let chosen = |environment: &Environment| {
        let loaded = load(&source(&[]), environment).unwrap();
        let model = &loaded.fleet.models["default"];
        (loaded.default_model, format!("{} {} {} {}", model.url, model.name, model.context, model.max_output))
    };
    let problems = refused(&[], &Environment::default());
    assert!(problems.len() == 1 && problems[0].hint.contains("ANTHROPIC_API_KEY"), "{problems}");

    let mut environment = environment().with("ANTHROPIC_API_KEY", "");
    let embedded = "https://huggingface.co/ HuggingFaceTB/SmolLM3-3B 6144 400";
    assert_eq!(chosen(&environment), (DefaultModel::Embedded, embedded.into()));
    environment = environment.with("BATON_EMBEDDED_MODEL", "/models/tiny").with("HF_ENDPOINT", "http://hub");
    assert_eq!(chosen(&environment).1, "http://hub/ /models/tiny 6144 400");

    environment.ollama = Some(Ollama { model: Some("qwen3:8b".into()) });
    assert_eq!(
        chosen(&environment),
        (DefaultModel::Ollama, "http://127.0.0.1:11434/v1 qwen3:8b 16384 4096".into())
    );

    environment = environment.with("XAI_API_KEY", "k");
    let xai = "https://api.x.ai/v1 grok-4.7 500000 6144";
    assert_eq!(chosen(&environment), (DefaultModel::ProviderKey("XAI_API_KEY"), xai.into()));
}

#[test]
fn every_providers_default_has_a_price() {
    for variable in ["ANTHROPIC_API_KEY", "OPENAI_API_KEY", "XAI_API_KEY", "OPENROUTER_API_KEY"] {
        let fleet = fleet(&[], &Environment::default().with(variable, "k"));
        assert_eq!(fleet.models["default"].price.input, Money::from_dollars(2.0), "{variable}");
    }
}

#[test]
fn no_default_is_needed_when_every_bot_names_a_model() {
    let bot = format!("{SCOUT}model: ollama/qwen3");
    let files = [("scout.yaml", &*bot), ("writer.yaml", &*bot.replace("scout", "writer"))];
    let loaded = load(&source(&files), &Environment::default()).unwrap();
    assert_eq!(loaded.default_model, DefaultModel::Unused);
    assert_eq!(loaded.fleet.models[&loaded.fleet.bots["scout"].model].name, "qwen3");
}

#[test]
fn address_variables_are_read_as_their_own_tools_read_them() {
    for (short, variable, value, url) in [
        ("anthropic/m", "ANTHROPIC_BASE_URL", "http://127.0.0.1:9/", "http://127.0.0.1:9/v1"),
        ("openai/m", "OPENAI_BASE_URL", "http://127.0.0.1:9/v1/", "http://127.0.0.1:9/v1"),
        ("ollama/m", "OLLAMA_HOST", "0.0.0.0", "http://127.0.0.1:11434/v1"),
        ("ollama/m", "OLLAMA_HOST", ":9", "http://127.0.0.1:9/v1"),
        ("ollama/m", "OLLAMA_HOST", "[::]", "http://[::1]:11434/v1"),
        ("ollama/m", "OLLAMA_HOST", "https://gpu.example.org", "https://gpu.example.org/v1"),
    ] {
        assert_eq!(model(short, &environment().with(variable, value)).url.as_str(), url);
    }
}

#[test]
fn a_providers_key_goes_only_to_that_provider() {
    let environment = environment().with("OPENAI_API_KEY", "openai").with("XAI_API_KEY", "xai");
    let key = |yaml| model(yaml, &environment).key;
    assert_eq!(key("openai/gpt-6-luna"), Some("openai".into()));
    assert_eq!(
        key("{ api: openai-responses, url: 'https://api.x.ai/v1', name: grok-4.3 }"),
        Some("xai".into())
    );
    assert_eq!(key("{ api: openai-chat, url: 'https://example.org/v1', name: gpt-6-luna }"), None);
}

#[test]
fn a_known_price_applies_under_any_spelling_and_can_be_overridden() {
    let environment = environment().with("ANTHROPIC_API_KEY", "k").with("OPENROUTER_API_KEY", "k");
    for short in ["anthropic/claude-haiku-5-5-20261007", "openrouter/anthropic/claude-haiku-5.5"] {
        let model = model(short, &environment);
        assert_eq!(dollars(&model), [0.10, 0.01, 0.125, 0.50]);
        assert_eq!(model.price.long_prompt.unwrap().above_tokens, 100_000);
    }
    let model = model("{ name: anthropic/claude-opus-5-6, price: { input: 8, cached: 1 } }", &environment);
    assert_eq!((model.api, dollars(&model)), (ModelApi::Anthropic, [8.0, 1.0, 10.0, 20.0]));
}

#[test]
fn an_unknown_model_is_free_only_on_a_private_host() {
    let yaml = |host, key| format!("{{ url: 'http://{host}/v1', name: m{key} }}");
    for (host, key) in [
        ("127.0.0.1:9", ", key: k"),
        ("localhost", ", key: k"),
        ("[::1]", ""),
        ("192.168.1.5", ""),
        ("vllm", ""),
        ("vllm.ai.svc", ""),
        ("gpu.local", ""),
    ] {
        let model = model(&yaml(host, key), &environment());
        assert_eq!((dollars(&model), model.context), ([0.0; 4], 8192), "{host}");
    }
    for (host, key) in [("example.org", ""), ("203.0.113.1", ""), ("gateway.internal", ", key: k")] {
        let start = "models:\n  default: ";
        assert_one_problem(
            "fleet.yaml",
            start,
            &[(&yaml(host, key), "2: models.default.price", "not known")],
        );
    }
}

#[test]
fn each_mistake_in_a_model_is_one_problem() {
    let cases = [
        ("  a: antropic/claude-opus-5-6", "2: models.a", "did you mean `anthropic/claude-opus-5-6`?"),
        ("  a: anthropic/claude-opus-5-6", "2: models.a", "ANTHROPIC_API_KEY"),
        ("  a: { name: xai/grok-47, key: k }", "2: models.a.price", "did you mean `grok-4.7`?"),
        ("  a: { name: xai/new, key: k, price: { input: 1 } }", "2: models.a.price.output", "is missing"),
        ("  a: { name: ollama/m, max_output: 50000 }", "2: models.a.max_output", "context"),
        ("  a: { name: m, url: 'http://localhost/v1/responses' }", "2: models.a.url", "leave out"),
        ("  a: { name: ollama/m, headers: { 'a b': c } }", "2: models.a.headers.a b", "name"),
        ("  a: { name: ollama/m, headers: { a: '{{secret:b}}' } }", "2: models.a.headers.a", "VARIABLE"),
        ("  a: { name: xai/grok-4.20-multi-agent, key: k, tools: true }", "2: models.a.tools", "multi-agent"),
        ("  a: { name: ollama/m, fallback: b }", "2: models.a.fallback", "no model named"),
        ("  a: { name: ollama/m, fallback: a }", "2: models.a.fallback", "a → a"),
        (
            "  a: { name: ollama/m, fallback: b }\n  b: { name: ollama/m, fallback: a }\n  c: { name: ollama/m, fallback: a }",
            "3: models.b.fallback",
            "b → a → b",
        ),
    ];
    assert_one_problem("fleet.yaml", "models:\n", &cases);
}

#[test]
fn gemini_deepseek_and_mistral_need_only_their_keys() {
    for (variable, vendor, host, name) in [
        ("GEMINI_API_KEY", Vendor::Gemini, "generativelanguage.googleapis.com", "gemini-3.8-flash"),
        ("DEEPSEEK_API_KEY", Vendor::DeepSeek, "api.deepseek.com", "deepseek-flash"),
        ("MISTRAL_API_KEY", Vendor::Mistral, "api.mistral.ai", "mistral-medium-latest"),
    ] {
        let environment = Environment::default().with(variable, "k");
        let found = fleet(&[], &environment).models["default"].clone();
        assert_eq!((found.vendor, found.url.host_str(), found.name.as_str()), (vendor, Some(host), name));
        assert!(found.price.output > Money::ZERO && found.key.is_some());
        assert_eq!(model(&format!("{{ url: '{}', name: {name} }}", found.url), &environment), found);
    }
    assert_eq!(model("{ url: 'https://max.ai/v1', name: grok-4.7 }", &environment()).vendor, Vendor::Other);
}

#[test]
fn a_model_that_reasons_gets_the_room_that_the_budget_can_spare() {
    let room = |entry: &str, per_trigger: f64| {
        let text =
            format!("models: {{ m: {{ key: k, name: {entry} }} }}\nbudget: {{ per_trigger: {per_trigger} }}");
        fleet(&[("fleet.yaml", &text)], &environment()).models["m"].max_output
    };
    assert_eq!(
        [0.01, 0.5, 1.0, 5.0].map(|it| room("anthropic/claude-sonnet-5-6", it)),
        [4096, 8192, 16_384, 32_768]
    );
    for (entry, tokens) in [
        ("deepseek/deepseek-flash", 32_768),
        ("deepseek/deepseek-flash, effort: none", 4096),
        ("deepseek/deepseek-flash, max_output: 100", 100),
        ("deepseek/deepseek-flash, context: 9000", 3000),
        ("mistral/mistral-medium-latest", 4096),
        ("mistral/mistral-medium-latest, effort: high", 10_240),
    ] {
        assert_eq!(room(entry, 0.5), tokens, "{entry}");
    }
}

#[test]
fn tools_and_small_have_defaults_that_a_fleet_can_override() {
    for (entry, expected) in [
        ("openai/gpt-6-luna", (true, false)),
        ("openai/gpt-6-luna, tools: false, small: true", (false, true)),
        ("ollama/m", (true, false)),
        ("xai/grok-4.20-multi-agent", (false, false)),
    ] {
        let model = model(&format!("{{ key: k, name: {entry} }}"), &environment());
        assert_eq!((model.tools, model.small), expected, "{entry}");
    }
}

#[test]
fn headers_are_masked_and_the_workspace_goes_only_to_anthropic() {
    let environment = environment().with("ANTHROPIC_WORKSPACE_ID", "usual").with("PASS", "from-a-variable");
    let sent = |entry: &str| {
        let headers = model(&format!("{{ key: k, {entry} }}"), &environment).headers;
        Vec::from_iter(headers.iter().map(|header| format!("{}: {}", header.name, header.value.expose())))
    };
    assert_eq!(sent("name: anthropic/claude-opus-5-6"), ["anthropic-workspace-id: usual"]);
    let own = "name: anthropic/claude-opus-5-6, headers: { Anthropic-Workspace-Id: own }";
    assert_eq!(sent(own), ["anthropic-workspace-id: own"]);
    assert_eq!(sent("api: anthropic, url: 'https://example.org/v1', name: claude-opus-5-6"), [""; 0]);

    let text = "models: { m: { name: ollama/m, headers: { x-pass: '${PASS}', api-key: spelt-out, x-title: Baton } } }";
    let fleet = fleet(&[("fleet.yaml", text)], &environment);
    assert_eq!(fleet.secrets(), ["from-a-variable".into(), "spelt-out".into()]);
    let shown = format!("{} {fleet:?}", fleet.to_json());
    assert!(shown.contains("x-pass") && !shown.contains("from-a-variable") && !shown.contains("spelt-out"));
}

#[test]
fn what_ollama_says_of_its_models_beats_the_disk_and_the_defaults() {
    let served =
        |name: &str| OllamaModel { name: format!("{name}:latest"), tools: true, ..OllamaModel::default() };
    let models = vec![
        OllamaModel { is_remote: true, ..served("hosted") },
        OllamaModel {
            tools: false,
            parameters: Some(3_000_000_000),
            most_context: Some(2048),
            ..served("plain")
        },
        OllamaModel {
            thinks: true,
            parameters: Some(8_000_000_000),
            own_context: Some(30_000),
            ..served("able")
        },
    ];
    let mut environment = environment();
    environment.ollama = Some(Ollama { model: Some("on-disk".into()) });
    environment.served.insert("http://127.0.0.1:11434/v1".parse().unwrap(), models);
    let facts = |model: &ModelConfig| (model.name.clone(), model.tools, model.context, model.max_output);
    assert_eq!(
        facts(&fleet(&[], &environment).models["default"]),
        ("able:latest".into(), true, 30_000, 10_000)
    );
    let entries = ["ollama/plain", "ollama/able", "{ name: ollama/plain, small: false }", "embedded/a/b"];
    assert_eq!(entries.map(|entry| model(entry, &environment).small), [true, false, false, true]);
    for entry in ["ollama/plain", "{ name: ollama/plain, context: 9000 }"] {
        assert_eq!(facts(&model(entry, &environment)), ("plain".into(), false, 2048, 512));
    }
}

#[test]
fn ollama_is_asked_only_by_a_fleet_that_may_use_it() {
    let asked = |files: &[(&str, &str)]| {
        let recipe = Recipe { source: source(files), environment: Environment::default() };
        Vec::from_iter(recipe.ollama_servers(&Stored::new()).into_keys().map(String::from))
    };
    assert_eq!(asked(&[(".env", "OLLAMA_HOST=:9")]), ["http://127.0.0.1:9/v1"]);
    assert_eq!(asked(&[(".env", "XAI_API_KEY=k")]), [""; 0]);
    let named = "models: { default: { url: 'http://gpu:11434/v1', name: m } }";
    assert_eq!(asked(&[("fleet.yaml", named)]), ["http://gpu:11434/v1"]);
}
