//! Logs go to standard error, and follow `RUST_LOG`.

use std::io::{self, IsTerminal as _};

use tracing_subscriber::EnvFilter;

/// A target matches by prefix, so `baton` covers all our crates.
pub const SERVICE: &str = "warn,baton=info,matrix_sdk=off,sqlx=error";
/// For commands that tell their user what went wrong themselves.
pub const QUIET: &str = "off";
/// It logs whole messages, and the secrets in them.
const NEVER: &str = "rmcp=off";

pub fn start(default: &str) {
    let chosen = crate::flags::variable("RUST_LOG");
    tracing_subscriber::fmt()
        .with_env_filter(EnvFilter::new(format!("{},{NEVER}", chosen.as_deref().unwrap_or(default))))
        .with_ansi(io::stderr().is_terminal() && console::colors_enabled_stderr())
        .with_writer(io::stderr)
        // It would report a closed standard error on standard error, which panics.
        .log_internal_errors(false)
        .init();
}
