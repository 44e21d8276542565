//! One route's entry in the OpenAPI document, read from its handler's signature.

use axum::http::StatusCode;
use schemars::generate::SchemaSettings;
use schemars::{JsonSchema, SchemaGenerator};
use serde_json::{Map, Value, json};

use super::input::Input;
use super::output::Output;

/// What is read and what is written differ in which fields are optional, so each has a generator.
pub(crate) struct Schemas {
    requests: SchemaGenerator,
    responses: SchemaGenerator,
}

pub(crate) struct Operation<'a> {
    schemas: &'a mut Schemas,
    path: &'a str,
    pub parameters: Vec<Value>,
    pub body: Option<Value>,
    pub responses: Map<String, Value>,
}

/// A handler whose arguments and result can describe themselves. `T` is axum's list of its arguments.
pub(crate) trait Signature<T> {
    fn describe(operation: &mut Operation<'_>);
}

impl<F: FnOnce() -> R, R: Future<Output: Output>> Signature<((),)> for F {
    fn describe(operation: &mut Operation<'_>) {
        <R::Output as Output>::describe(operation);
    }
}

macro_rules! signatures {
    ($([$($input:ident)+])+) => {$(
        impl<F, R, M, $($input: Input),+> Signature<(M, $($input,)+)> for F
        where
            F: FnOnce($($input),+) -> R,
            R: Future<Output: Output>,
        {
            fn describe(operation: &mut Operation<'_>) {
                $($input::describe(operation);)+
                <R::Output as Output>::describe(operation);
            }
        }
    )+};
}
signatures!([A] [A B] [A B C] [A B C D] [A B C D E] [A B C D E G]);

impl Schemas {
    pub fn new() -> Self {
        let settings =
            SchemaSettings::draft2020_12().with(|all| all.definitions_path = "/components/schemas".into());
        let inlined = settings.clone().with(|all| all.inline_subschemas = true);
        Self {
            requests: inlined.for_deserialize().into_generator(),
            responses: settings.for_serialize().into_generator(),
        }
    }

    pub fn response<T: JsonSchema>(&mut self) -> Value {
        self.responses.subschema_for::<T>().to_value()
    }

    pub fn request<T: JsonSchema>(&mut self) -> Value {
        self.requests.subschema_for::<T>().to_value()
    }

    /// All that the others refer to.
    pub fn components(mut self) -> Map<String, Value> {
        let mut all = self.requests.take_definitions(true);
        all.extend(self.responses.take_definitions(true));
        all
    }
}

impl<'a> Operation<'a> {
    pub fn new(path: &'a str, schemas: &'a mut Schemas) -> Self {
        Self { schemas, path, parameters: Vec::new(), body: None, responses: Map::new() }
    }

    /// `T` is one value, a tuple or a struct.
    pub(super) fn takes_path<T: JsonSchema>(&mut self) {
        let whole = self.schemas.request::<T>();
        let names = self.path.split('/').filter_map(|part| part.strip_prefix('{')?.strip_suffix('}'));
        for (index, name) in names.map(|name| name.trim_start_matches('*')).enumerate() {
            let schema = whole["prefixItems"].get(index).or(whole["properties"].get(name)).unwrap_or(&whole);
            self.parameters.push(json!({ "name": name, "in": "path", "required": true, "schema": schema }));
        }
    }

    pub(super) fn takes_query<T: JsonSchema>(&mut self) {
        let whole = self.schemas.request::<T>();
        for (name, schema) in whole["properties"].as_object().into_iter().flatten() {
            let required = whole["required"].as_array().is_some_and(|names| names.contains(&json!(name)));
            let schema = without_null(schema.clone());
            self.parameters
                .push(json!({ "name": name, "in": "query", "required": required, "schema": schema }));
        }
    }

    pub(super) fn takes_body<T: JsonSchema>(&mut self) {
        let schema = self.schemas.request::<T>();
        let required = schema.get("required").is_some();
        self.body =
            Some(json!({ "required": required, "content": { "application/json": { "schema": schema } } }));
    }

    pub(super) fn answers<T: JsonSchema>(&mut self, status: StatusCode, media_type: &str) {
        let schema = self.schemas.response::<T>();
        self.response(status)["content"][media_type] = json!({ "schema": schema });
    }

    pub(super) fn serves(&mut self, status: StatusCode, media_type: Option<&str>) {
        let response = self.response(status);
        if let Some(media_type) = media_type {
            response["content"][media_type] = json!({});
        }
    }

    fn response(&mut self, status: StatusCode) -> &mut Value {
        let blank = json!({ "description": status.canonical_reason().unwrap_or_default() });
        self.responses.entry(status.as_str()).or_insert(blank)
    }
}

/// A query has no null: a value is given or left out.
fn without_null(mut schema: Value) -> Value {
    let Some(keywords) = schema.as_object_mut() else { return schema };
    keywords.retain(|keyword, value| keyword != "default" || !value.is_null());
    for keyword in ["type", "enum", "anyOf"] {
        if let Some(Value::Array(choices)) = keywords.get_mut(keyword) {
            choices.retain(|choice| !choice.is_null() && choice != "null" && choice["type"] != "null");
        }
    }
    if let Some([only]) = schema["type"].as_array().map(Vec::as_slice) {
        schema["type"] = only.clone();
    }
    schema
}
