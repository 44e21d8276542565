//! `/metrics`, in the OpenMetrics text format.

use std::fmt;

use axum::http::StatusCode;
use axum::http::header::CONTENT_TYPE;
use axum::response::{IntoResponse as _, Response};
use baton_service::api::{Metric, MetricKind};
use prometheus_client::collector::Collector;
use prometheus_client::encoding::{DescriptorEncoder, MetricEncoder, NoLabelSet, text};
use prometheus_client::metrics::MetricType;
use prometheus_client::registry::Registry;

use crate::route::{Caller, Refusal, Result, Route, Scope};

const OPEN_METRICS: &str = "application/openmetrics-text; version=1.0.0; charset=utf-8";

pub(crate) fn routes() -> Vec<Route> {
    vec![Route::get("/metrics", Scope::Metrics, "Give Prometheus's metrics", scrape).serves(OPEN_METRICS)]
}

async fn scrape(caller: Caller) -> Result<Response> {
    let (mut registry, mut page) = (Registry::with_prefix("baton"), String::new());
    registry.register_collector(Box::new(Reading(caller.engine.metrics().await?)));
    text::encode(&mut page, &registry)
        .map_err(|error| Refusal::new(StatusCode::INTERNAL_SERVER_ERROR, error))?;
    Ok(([(CONTENT_TYPE, OPEN_METRICS)], page).into_response())
}

#[derive(Debug)]
struct Reading(Vec<Metric>);

impl Collector for Reading {
    fn encode(&self, mut encoder: DescriptorEncoder) -> fmt::Result {
        for Metric { kind, name, help, samples } in &self.0 {
            let is_counter = *kind == MetricKind::Counter;
            let write = |sample: &mut MetricEncoder, value: &f64| {
                if is_counter {
                    sample.encode_counter::<NoLabelSet, _, f64>(value, None)
                } else {
                    sample.encode_gauge(value)
                }
            };
            let kind = if is_counter { MetricType::Counter } else { MetricType::Gauge };
            let mut family = encoder.encode_descriptor(name, help, None, kind)?;
            for (labels, value) in samples {
                if labels.is_empty() {
                    write(&mut family, value)?
                } else {
                    write(&mut family.encode_family(labels)?, value)?
                }
            }
        }
        Ok(())
    }
}
