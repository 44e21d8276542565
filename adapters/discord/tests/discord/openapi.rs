//! Checks our requests against Discord's published description of its API.

use std::collections::BTreeSet;

use baton_contract::suite;
use serde_json::{Value, json};

use crate::speaking::click_the_ninth_button;
use crate::staged;

#[tokio::test]
#[ignore = "needs Discord's OpenAPI file; run tests/run"]
async fn every_request_body_agrees_with_discords_public_data() {
    let data = std::env::var("BATON_TEST_DATA").expect("BATON_TEST_DATA names the folder of test data");
    let api =
        Api(serde_json::from_slice(&std::fs::read(data + "/discord-openapi/openapi.json").unwrap()).unwrap());

    let (discord, rig) = staged().await;
    click_the_ninth_button(&discord, &rig).await;
    let mut calls = discord.calls();
    macro_rules! record {
        ($($promise:ident),*) => {$(
            let (discord, rig) = staged().await;
            Box::pin(suite::$promise(&rig)).await;
            calls.extend(discord.calls());
        )*};
    }
    record!(an_outgoing_file_arrives, own_posts_can_be_edited_and_deleted, a_dm_can_be_opened);

    let mut with_bodies = BTreeSet::new();
    for call in calls.iter().filter(|call| !call.body.is_null()) {
        let (route, operation) =
            api.operation(&call.method, &call.path).unwrap_or_else(|| panic!("{call:?}"));
        let schema = &operation["requestBody"]["content"]["application/json"]["schema"];
        assert!(schema.is_object() && api.allows(schema, &call.body), "{call:?}");
        with_bodies.insert(route);
    }
    assert_eq!(with_bodies.len(), 6, "{with_bodies:?}");

    let (_, create) = api.operation("POST", "/channels/1/messages").unwrap();
    let schema = &create["requestBody"]["content"]["application/json"]["schema"];
    for wrong in
        [json!({ "contents": "a" }), json!({ "nonce": "n".repeat(26) }), json!({ "components": [{}] })]
    {
        assert!(!api.allows(schema, &wrong), "the check lets {wrong} through");
    }
}

struct Api(Value);

impl Api {
    fn operation(&self, method: &str, path: &str) -> Option<(&str, &Value)> {
        let matches = |route: &str| {
            route.split('/').count() == path.split('/').count()
                && route
                    .split('/')
                    .zip(path.split('/'))
                    .all(|(wanted, given)| wanted == given || wanted.starts_with('{'))
        };
        let mut routes = self.0["paths"].as_object()?.iter().filter(|(route, _)| matches(route));
        routes.find_map(|(route, item)| Some((route.as_str(), item.get(method.to_lowercase())?)))
    }

    /// The part of JSON Schema that these requests need. Unlike the standard, it refuses a field
    /// that the schema does not name, since Discord would pass over a misspelt one in silence.
    fn allows(&self, schema: &Value, value: &Value) -> bool {
        let Some(rules) = schema.as_object() else { return true };
        rules.iter().all(|(keyword, rule)| {
            let list = || rule.as_array().into_iter().flatten();
            let bound = rule.as_u64().unwrap_or_default() as usize;
            match (keyword.as_str(), value) {
                ("$ref", _) => self.allows(self.0.pointer(&rule.as_str().unwrap()[1..]).unwrap(), value),
                ("oneOf" | "anyOf", _) => list().any(|option| self.allows(option, value)),
                ("allOf", _) => list().all(|part| self.allows(part, value)),
                ("type", _) => list().chain([rule]).any(|name| name == type_of(value)),
                ("const", _) => rule == value,
                ("enum", _) => list().any(|option| option == value),
                ("required", Value::Object(fields)) => {
                    list().all(|name| fields.contains_key(name.as_str().unwrap()))
                }
                ("properties", Value::Object(fields)) => fields
                    .iter()
                    .all(|(name, field)| rule.get(name).is_some_and(|rule| self.allows(rule, field))),
                ("items", Value::Array(items)) => items.iter().all(|item| self.allows(rule, item)),
                ("minItems", Value::Array(items)) => items.len() >= bound,
                ("maxItems", Value::Array(items)) => items.len() <= bound,
                ("minLength", Value::String(text)) => text.chars().count() >= bound,
                ("maxLength", Value::String(text)) => text.chars().count() <= bound,
                _ => true,
            }
        })
    }
}

fn type_of(value: &Value) -> &'static str {
    match value {
        Value::Null => "null",
        Value::Bool(_) => "boolean",
        Value::Number(_) => "integer",
        Value::String(_) => "string",
        Value::Array(_) => "array",
        Value::Object(_) => "object",
    }
}
