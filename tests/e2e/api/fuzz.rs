//! No request gives a server error. Schemathesis tries whatever a route's schema allows or forbids,
//! most of which the first check refuses. So each field is also tried alone, in a request that is sound.

use baton_fakes::model::says;
use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use reqwest::Method;
use serde_json::{Map, Value, json};

use super::{Operation, operations, post, python, staffed_on, status};
use crate::harness::{Baton, Database, TOKEN};

/// For a longer run, set `BATON_TEST_FUZZ_EXAMPLES` and `BATON_TEST_FUZZ_SEED`.
const EXAMPLES: &str = "8";
const SEED: &str = "1";

#[tokio::test]
#[ignore = "needs Python with schemathesis; run tests/run"]
async fn schemathesis_finds_no_server_error_and_no_answer_that_its_schema_denies() {
    fuzz(Database::Sqlite).await;
}

#[tokio::test]
#[ignore = "needs PostgreSQL, and Python with schemathesis; run tests/run"]
async fn schemathesis_finds_none_on_postgres() {
    fuzz(Database::Postgres).await;
}

#[tokio::test]
async fn no_extreme_value_of_one_field_gives_a_server_error() {
    try_extremes(Database::Sqlite).await;
}

#[tokio::test]
#[ignore = "needs PostgreSQL; run tests/run"]
async fn no_extreme_value_does_on_postgres() {
    try_extremes(Database::Postgres).await;
}

/// With three each of threads, runs, tasks and memories.
async fn furnished(database: Database) -> Baton {
    let mut baton = staffed_on(database).await;
    baton.bot("lead", "routines:\n  - { name: digest, cron: '0 9 1 1 *', prompt: Sum up. }");
    baton.model.respond(|_| says("Noted.").usage(1, 1));
    baton.start().await;
    for thread in ["t1", "t2", "t3"] {
        baton.ask("lead", thread, "Hi").await;
        assert_eq!(status(post(&baton, "/v1/tasks", json!({ "goal": "Paint" }))).await, 201);
        let fact = json!({ "bot": "lead", "text": format!("A fact of {thread}") });
        assert_eq!(status(post(&baton, "/v1/memory", fact)).await, 201);
    }
    baton
}

async fn fuzz(database: Database) {
    let baton = furnished(database).await;
    let setting = |name, default: &str| std::env::var(name).unwrap_or_else(|_| default.to_owned());
    let mut run = python();
    run.args(["-m", "schemathesis.cli", "run", &baton.url("/openapi.json"), "--no-color", "--no-shrink"]);
    run.args(["--header", &format!("Authorization: Bearer {TOKEN}"), "--max-redirects", "0"]);
    run.args(["--checks", "not_a_server_error,status_code_conformance,response_schema_conformance"]);
    run.args(["--phases", "fuzzing", "--suppress-health-check", "all", "--generation-database", "none"]);
    run.args(["--generation-with-security-parameters", "false", "--request-timeout", "120"]);
    run.args(["--max-examples", &setting("BATON_TEST_FUZZ_EXAMPLES", EXAMPLES)]);
    run.args(["--seed", &setting("BATON_TEST_FUZZ_SEED", SEED)]);
    // It never ends.
    run.args(["--exclude-path", "/v1/events"]);
    run.env("SCHEMATHESIS_HOOKS", concat!(env!("CARGO_MANIFEST_DIR"), "/tests/python/fuzz_hooks.py"));
    let output =
        run.env("PYTHONDONTWRITEBYTECODE", "1").current_dir(baton.path("home")).output().await.unwrap();
    let report = String::from_utf8_lossy(&output.stdout) + String::from_utf8_lossy(&output.stderr);
    println!("{report}");
    assert!(output.status.success());
}

async fn try_extremes(database: Database) {
    let baton = furnished(database).await;
    let mut all = operations(&baton).await;
    all.retain(|operation| !operation.only_streams());
    // What removes a record goes after what needs it.
    all.sort_by_key(|operation| {
        ["GET", "PATCH", "PUT", "POST"].iter().position(|method| operation.method == *method).unwrap_or(4)
    });
    let (mut failures, mut taken) = (Vec::new(), 0);
    for operation in &all {
        let fields = fields(operation);
        for odd in &fields {
            for value in extremes(&odd.schema) {
                let answer = send(&baton, operation, &fields, odd, &value).await;
                taken += usize::from(answer.status().is_success());
                if answer.status().is_server_error() {
                    let (name, value) = (&operation.name, value.to_string());
                    failures.push(format!(
                        "{name}, {} = {value:.40}: {}",
                        odd.name,
                        answer.text().await.unwrap()
                    ));
                }
            }
        }
    }
    assert!(failures.is_empty(), "{failures:#?}");
    assert!(taken > 100 && baton.model.requests().len() > 3, "only {taken} got past the checks");
}

struct Field {
    /// `path`, `query` or `body`.
    place: String,
    name: String,
    schema: Value,
    required: bool,
}

fn fields(operation: &Operation) -> Vec<Field> {
    let text = |value: &Value| value.as_str().unwrap().to_owned();
    let parameters = operation.entry["parameters"].as_array().into_iter().flatten().map(|one| Field {
        place: text(&one["in"]),
        name: text(&one["name"]),
        schema: one["schema"].clone(),
        required: one["required"] == true,
    });
    let body = &operation.entry["requestBody"]["content"]["application/json"]["schema"];
    let in_body = body["properties"].as_object().into_iter().flatten().map(|(name, schema)| Field {
        place: "body".to_owned(),
        name: name.clone(),
        schema: schema.clone(),
        required: name == "text"
            || body["required"].as_array().is_some_and(|names| names.contains(&json!(name))),
    });
    parameters.chain(in_body).collect()
}

async fn send(
    baton: &Baton,
    operation: &Operation,
    fields: &[Field],
    odd: &Field,
    value: &Value,
) -> reqwest::Response {
    let (mut path, mut query, mut body) = (operation.path.clone(), Vec::new(), Map::new());
    for field in fields.iter().filter(|field| field.required || std::ptr::eq(*field, odd)) {
        let value = if std::ptr::eq(field, odd) { value.clone() } else { sound(field) };
        let text = value.as_str().map_or_else(|| value.to_string(), str::to_owned);
        match field.place.as_str() {
            "path" => {
                path = path.replace(
                    &format!("{{{}}}", field.name),
                    &utf8_percent_encode(&text, NON_ALPHANUMERIC).to_string(),
                );
            }
            "query" => query.push((&field.name, text)),
            _ => drop(body.insert(field.name.clone(), value)),
        }
    }
    let request = baton.request(operation.method.clone(), &path).query(&query);
    let request = if operation.method == Method::GET { request } else { request.json(&body) };
    request.send().await.unwrap_or_else(|error| panic!("{}, {}: {error:?}", operation.name, odd.name))
}

fn sound(field: &Field) -> Value {
    match field.name.as_str() {
        "routine" => json!("digest"),
        "scopes" => json!(["chat"]),
        "messages" => json!([{ "role": "user", "content": "Hi" }]),
        _ if is(&field.schema, "integer") => json!(1),
        _ => json!("scout"),
    }
}

fn extremes(schema: &Value) -> Vec<Value> {
    if is(schema, "array") {
        extremes(&schema["items"]).into_iter().map(|item| json!([item, item])).collect()
    } else if is(schema, "integer") {
        vec![json!(0), json!(-1), json!(u32::MAX), json!(i64::MAX), json!(i64::MIN), json!(u64::MAX)]
    } else if is(schema, "boolean") {
        vec![json!(true)]
    } else {
        let long = "語".repeat(3000);
        let texts = ["", "a\0b", &long, "'\" %_\\ * (a & !b:", "500000000000y", "9999-12-31T23:59:60-23:59"];
        texts.map(Value::from).into()
    }
}

fn is(schema: &Value, kind: &str) -> bool {
    schema["type"] == kind || schema["type"][0] == kind
}
