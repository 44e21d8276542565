//! `/openapi.json`, made from the table of routes.

use std::sync::LazyLock;

use axum::http::header::CONTENT_TYPE;
use axum::response::{IntoResponse as _, Response};
use serde_json::{Map, Value, json};

use crate::auth::cookie;
use crate::refusal::Refused;
use crate::route::{Access, Operation, Route, Schemas};

const JSON: &str = "application/json";

static DOCUMENT: LazyLock<String> = LazyLock::new(|| document(&crate::routes()).to_string());

pub(crate) fn routes() -> Vec<Route> {
    vec![Route::get("/openapi.json", Access::Anyone, "Describe this API", serve).serves(JSON)]
}

async fn serve() -> Response {
    ([(CONTENT_TYPE, JSON)], DOCUMENT.as_str()).into_response()
}

fn document(routes: &[Route]) -> Value {
    let (mut schemas, mut paths) = (Schemas::new(), json!({}));
    for route in routes.iter().filter(|route| route.listed) {
        paths[route.path.replace("{*", "{")][route.method.as_str().to_lowercase()] =
            entry(route, &mut schemas);
    }
    let refused = schemas.response::<Refused>();
    json!({
        "openapi": "3.1.0",
        "info": {
            "title": "Baton",
            "version": env!("CARGO_PKG_VERSION"),
            "description": "A route needs the scope that its `security` names. Members see only what is theirs.",
        },
        "paths": paths,
        "components": {
            "schemas": schemas.components(),
            "responses": {
                "Refused": { "description": "It was not done", "content": { JSON: { "schema": refused } } },
            },
            "securitySchemes": {
                "token": { "type": "http", "scheme": "bearer" },
                "session": { "type": "apiKey", "in": "cookie", "name": cookie::NAME },
            },
        },
    })
}

fn entry(route: &Route, schemas: &mut Schemas) -> Value {
    let mut operation = Operation::new(route.path, schemas);
    route.describe(&mut operation);
    let Operation { parameters, body, mut responses, .. } = operation;
    responses.insert("default".to_owned(), json!({ "$ref": "#/components/responses/Refused" }));
    let security = match route.access {
        Access::Open | Access::Own => json!([]),
        Access::Anyone => json!([{ "token": [] }, { "session": [] }]),
        Access::Scope(scope) => json!([{ "token": [scope] }, { "session": [] }]),
    };
    let words = route.path.split(|c: char| !c.is_ascii_alphanumeric());
    let words: Vec<&str> = words.filter(|word| !["", "v1"].contains(word)).collect();
    let fields = [
        ("operationId", Some(json!(format!("{}_{}", route.method.as_str().to_lowercase(), words.join("_"))))),
        ("summary", Some(json!(route.summary))),
        ("tags", words.first().map(|first| json!([first]))),
        ("security", Some(security)),
        ("parameters", (!parameters.is_empty()).then(|| json!(parameters))),
        ("requestBody", body),
        ("responses", Some(responses.into())),
    ];
    let given = fields.into_iter().filter_map(|(name, value)| Some((name.to_owned(), value?)));
    given.collect::<Map<_, _>>().into()
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use super::*;

    #[test]
    fn every_listed_route_says_what_it_takes_and_gives() {
        let (document, mut ids) = (document(&crate::routes()), BTreeSet::new());
        for (path, methods) in document["paths"].as_object().unwrap() {
            for (method, entry) in methods.as_object().unwrap() {
                let parameters = entry["parameters"].as_array().into_iter().flatten();
                let in_path = parameters.filter(|parameter| parameter["in"] == "path").count();
                assert_eq!(in_path, path.matches('{').count(), "{method} {path} must take a `Path`");
                assert!(entry["responses"].as_object().unwrap().len() > 1, "{method} {path} names no answer");
                assert!(ids.insert(entry["operationId"].to_string()), "{method} {path} shares its id");
            }
        }
        for reference in document.to_string().split("\"$ref\":\"#").skip(1) {
            let pointer = reference.split('"').next().unwrap();
            assert!(document.pointer(pointer).is_some(), "{pointer} is missing");
        }
    }

    #[test]
    fn a_signature_becomes_parameters_a_body_and_a_status() {
        let document = document(&crate::routes());
        let (list, add) = (&document["paths"]["/v1/tasks"]["get"], &document["paths"]["/v1/tasks"]["post"]);
        let open =
            list["parameters"].as_array().unwrap().iter().find(|parameter| parameter["name"] == "open");
        assert_eq!(open.unwrap()["schema"]["type"], "boolean");
        assert_eq!(add["requestBody"]["content"][JSON]["schema"]["required"], json!(["goal"]));
        assert_eq!(
            add["responses"]["201"]["content"][JSON]["schema"]["$ref"],
            "#/components/schemas/TaskView"
        );
        assert_eq!(add["security"][0], json!({ "token": ["board:write"] }));
    }
}
