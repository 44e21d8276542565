//! A tool is a function from typed arguments to JSON, as a route's handler is.

use futures::FutureExt as _;
use futures::future::BoxFuture;
use rmcp::model::{self, ToolAnnotations};
use schemars::JsonSchema;
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::{Map, Value, json};

use crate::request;
use crate::route::{Caller, Result, Schemas, Scope};

type Arguments = Map<String, Value>;
type Call = dyn Fn(Caller, Arguments) -> Result<BoxFuture<'static, Result<Value>>> + Send + Sync;

pub(super) struct Tool {
    pub listing: model::Tool,
    pub scope: Scope,
    call: Box<Call>,
}

/// The arguments of a tool that stands for a route with an id in its path.
pub(super) struct WithId<I, T>(pub I, pub T);

pub(super) trait Takes: Sized {
    fn schema() -> Value;
    fn read(arguments: Arguments) -> Result<Self>;
}

impl Tool {
    pub fn new<A, F, R>(
        name: &'static str,
        scope: Scope,
        description: &'static str,
        call: fn(Caller, A) -> F,
    ) -> Self
    where
        A: Takes + 'static,
        F: Future<Output = Result<R>> + Send + 'static,
        R: Serialize,
    {
        let mut schema = A::schema().as_object().cloned().unwrap_or_default();
        // Some providers refuse a tool that has none.
        schema.entry("properties").or_insert(json!({}));
        let call = move |caller, arguments| {
            Ok(call(caller, A::read(arguments)?).map(|answer| Ok(json!(answer?))).boxed())
        };
        Self { listing: model::Tool::new(name, description, schema), scope, call: Box::new(call) }
    }

    /// A client may then call it without asking its user.
    pub fn read_only(self) -> Self {
        Self { listing: self.listing.with_annotations(ToolAnnotations::new().read_only(true)), ..self }
    }

    pub async fn call(&self, caller: &Caller, arguments: Arguments) -> Result<Value> {
        caller.require(self.scope)?;
        (self.call)(caller.clone(), arguments)?.await
    }
}

impl<T: DeserializeOwned + JsonSchema> Takes for T {
    fn schema() -> Value {
        Schemas::new().request::<T>()
    }

    fn read(arguments: Arguments) -> Result<Self> {
        request::fields(Value::Object(arguments))
    }
}

impl<I: DeserializeOwned + JsonSchema, T: Takes> Takes for WithId<I, T> {
    fn schema() -> Value {
        let mut schema = T::schema();
        schema["properties"]["id"] = I::schema();
        let others = schema["required"].as_array().cloned().unwrap_or_default();
        schema["required"] = [json!("id")].into_iter().chain(others).collect();
        schema
    }

    fn read(mut arguments: Arguments) -> Result<Self> {
        #[derive(serde::Deserialize)]
        struct Id<I> {
            id: I,
        }
        let Id { id } = request::fields(Value::Object(arguments.remove_entry("id").into_iter().collect()))?;
        Ok(Self(id, T::read(arguments)?))
    }
}
