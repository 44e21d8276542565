//! An OpenTelemetry collector's OTLP/HTTP receiver for traces.

use std::collections::BTreeMap;

use axum::Router;
use axum::extract::State;
use axum::http::{HeaderMap, StatusCode};
use axum::routing::post;
use bytes::Bytes;
use opentelemetry_proto::tonic::collector::trace::v1::ExportTraceServiceRequest;
use opentelemetry_proto::tonic::common::v1::KeyValue;
use opentelemetry_proto::tonic::common::v1::any_value::Value as Any;
use opentelemetry_proto::tonic::trace::v1::status::StatusCode as SpanStatus;
use prost::Message as _;
use serde_json::Value;
use tokio::sync::watch;
use tokio::task::JoinSet;

use crate::site::listen;

/// The header that it lets in, as a hosted one would.
pub const KEY: (&str, &str) = ("x-collector-key", "collector-key-5d1e");

pub struct Collector {
    pub url: String,
    exports: watch::Sender<Vec<ExportTraceServiceRequest>>,
    _server: JoinSet<()>,
}

#[derive(Debug)]
pub struct Span {
    pub name: String,
    pub id: Vec<u8>,
    pub parent: Vec<u8>,
    pub failed: bool,
    /// With those of its resource.
    pub attributes: BTreeMap<String, Value>,
}

impl Collector {
    pub async fn start() -> Self {
        let exports = watch::Sender::default();
        let (url, server) =
            listen(Router::new().route("/v1/traces", post(receive)).with_state(exports.clone())).await;
        Self { url, exports, _server: server }
    }

    /// In the order in which they ended.
    pub fn spans(&self) -> Vec<Span> {
        let mut spans = Vec::new();
        for batch in self.exports.borrow().iter().flat_map(|export| &export.resource_spans) {
            let shared = || batch.resource.iter().flat_map(|resource| &resource.attributes);
            spans.extend(batch.scope_spans.iter().flat_map(|scope| &scope.spans).map(|span| Span {
                name: span.name.clone(),
                id: span.span_id.clone(),
                parent: span.parent_span_id.clone(),
                failed: span.status.as_ref().is_some_and(|status| status.code() == SpanStatus::Error),
                attributes: shared().chain(&span.attributes).map(attribute).collect(),
            }));
        }
        spans
    }

    /// Whether `text` is anywhere in what was sent.
    pub fn holds(&self, text: &str) -> bool {
        format!("{:?}", self.exports.borrow()).contains(text)
    }
}

async fn receive(
    State(exports): State<watch::Sender<Vec<ExportTraceServiceRequest>>>,
    headers: HeaderMap,
    body: Bytes,
) -> StatusCode {
    let has = |(name, value): (&str, &str)| headers.get(name).is_some_and(|given| given == value);
    match ExportTraceServiceRequest::decode(body) {
        _ if !has(KEY) => StatusCode::UNAUTHORIZED,
        _ if !has(("content-type", "application/x-protobuf")) => StatusCode::UNSUPPORTED_MEDIA_TYPE,
        Err(_) => StatusCode::BAD_REQUEST,
        Ok(export) => {
            exports.send_modify(|exports| exports.push(export));
            StatusCode::OK
        }
    }
}

fn attribute(pair: &KeyValue) -> (String, Value) {
    let value = match pair.value.as_ref().and_then(|any| any.value.as_ref()) {
        Some(Any::StringValue(text)) => text.as_str().into(),
        Some(Any::IntValue(number)) => (*number).into(),
        other => format!("{other:?}").into(),
    };
    (pair.key.clone(), value)
}
