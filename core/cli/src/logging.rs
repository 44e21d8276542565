//! Logs go to standard error, and follow `RUST_LOG`. Traces go to a collector, if one is named.

use std::io::{self, IsTerminal as _};
use std::sync::OnceLock;
use std::time::Duration;

use anyhow::{Context as _, Result, ensure};
use clap::ValueEnum;
use opentelemetry::KeyValue;
use opentelemetry::trace::TracerProvider as _;
use opentelemetry_otlp::{OTEL_EXPORTER_OTLP_TIMEOUT_DEFAULT, SpanExporter, WithHttpConfig as _};
use opentelemetry_sdk::Resource;
use opentelemetry_sdk::trace::SdkTracerProvider;
use tracing_subscriber::layer::SubscriberExt as _;
use tracing_subscriber::util::SubscriberInitExt as _;
use tracing_subscriber::{EnvFilter, Layer as _, filter, fmt};

use crate::flags::variable;
use crate::terminal;

/// A target matches by prefix, so `baton` covers all our crates.
pub const SERVICE: &str = "warn,baton=info,matrix_sdk=off";
/// For commands that tell their user what went wrong themselves.
pub const QUIET: &str = "off";

static FORMAT: OnceLock<Format> = OnceLock::new();

#[derive(Clone, Copy, Debug, PartialEq, Eq, ValueEnum)]
pub enum Format {
    // An empty variable counts as unset.
    #[value(alias = "")]
    Text,
    /// One object to a line
    Json,
}

/// Dropping it sends the spans that are left.
pub struct Logging(Option<SdkTracerProvider>);

/// Call it outside the runtime, since the exporter's HTTP client blocks.
pub fn start(default: &str, format: Format) -> Logging {
    FORMAT.get_or_init(|| format);
    // It would report a closed standard error on standard error, which panics.
    let lines = fmt::layer().with_writer(io::stderr).log_internal_errors(false);
    let lines = match format {
        Format::Text => {
            lines.with_ansi(io::stderr().is_terminal() && console::colors_enabled_stderr()).boxed()
        }
        Format::Json => lines.json().flatten_event(true).with_span_list(false).boxed(),
    };
    let wanted = EnvFilter::new(variable("RUST_LOG").as_deref().unwrap_or(default));
    // It logs whole messages, secrets and all, so no setting turns it on.
    let lines =
        lines.with_filter(wanted).with_filter(filter::filter_fn(|about| !about.target().starts_with("rmcp")));

    let provider = tracer_provider();
    let traces = provider.as_ref().ok().and_then(Option::as_ref).map(|provider| {
        let layer = tracing_opentelemetry::layer().with_tracer(provider.tracer("baton"));
        let layer =
            layer.with_location(false).with_threads(false).with_target(false).with_tracked_inactivity(false);
        // No events: a library's log line may quote a request.
        layer.with_filter(filter::filter_fn(|about| {
            about.is_span() && about.target() == baton_service::TRACES
        }))
    });
    tracing_subscriber::registry().with(lines).with(traces).init();
    Logging(provider.unwrap_or_else(|error| {
        tracing::error!("no traces are sent: {error:#}");
        None
    }))
}

/// Whether a program reads what this one prints, and may keep it.
pub fn is_collected() -> bool {
    FORMAT.get() == Some(&Format::Json)
}

/// Says why the command failed, whatever `RUST_LOG` lets through.
pub fn last_words(error: &anyhow::Error) {
    if !is_collected() {
        return terminal::note(&format!("error: {error:#}"));
    }
    let lines = fmt().json().flatten_event(true).with_writer(io::stderr).log_internal_errors(false);
    tracing::subscriber::with_default(lines.finish(), || tracing::error!("{error:#}"));
}

/// The exporter and the SDK read the other `OTEL_` variables themselves.
fn tracer_provider() -> Result<Option<SdkTracerProvider>> {
    let setting = |name: &str| {
        variable(&format!("OTEL_EXPORTER_OTLP_TRACES_{name}"))
            .or_else(|| variable(&format!("OTEL_EXPORTER_OTLP_{name}")))
    };
    let is = |name, value| variable(name).is_some_and(|set| set.eq_ignore_ascii_case(value));
    let is_wanted = setting("ENDPOINT").is_some() || is("OTEL_TRACES_EXPORTER", "otlp");
    if !is_wanted || is("OTEL_SDK_DISABLED", "true") || is("OTEL_TRACES_EXPORTER", "none") {
        return Ok(None);
    }
    let speaks = setting("PROTOCOL").is_none_or(|protocol| protocol == "http/protobuf");
    ensure!(speaks, "OTEL_EXPORTER_OTLP_PROTOCOL must be http/protobuf, which collectors take on port 4318");
    // The exporter applies this only to a client of its own.
    let timeout = setting("TIMEOUT").and_then(|millis| millis.parse().ok()).map(Duration::from_millis);
    let client = baton_http::blocking_client(timeout.unwrap_or(OTEL_EXPORTER_OTLP_TIMEOUT_DEFAULT))?;
    let exporter = SpanExporter::builder().with_http().with_http_client(client).build();
    let exporter = exporter.context("an OTEL_EXPORTER_OTLP_ variable is wrong")?;

    let mut resource =
        Resource::builder().with_attribute(KeyValue::new("service.version", env!("CARGO_PKG_VERSION")));
    let is_named = variable("OTEL_RESOURCE_ATTRIBUTES").is_some_and(|pairs| pairs.contains("service.name="));
    if !is_named && variable("OTEL_SERVICE_NAME").is_none() {
        resource = resource.with_service_name("baton");
    }
    Ok(Some(
        SdkTracerProvider::builder().with_batch_exporter(exporter).with_resource(resource.build()).build(),
    ))
}

impl Drop for Logging {
    fn drop(&mut self) {
        if let Some(Err(error)) = self.0.as_ref().map(SdkTracerProvider::shutdown) {
            tracing::warn!(%error, "the last spans were not sent");
        }
    }
}
