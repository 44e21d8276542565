//! Baton's adapter for X: polls an account's mentions and DMs, and gives each one reply.
//!
//! Start at [`connector`], or at [`SignIn`] to get an account's tokens. X bills nearly every call,
//! so each goes through the host's budget.

mod adapter;
mod api;
mod compliance;
mod context;
mod diagnose;
mod erasure;
mod fees;
mod held;
mod http;
mod keyring;
mod listen;
mod media;
mod oauth;
mod render;
mod send;
mod settings;
mod state;
mod text;
mod translate;
mod wire;

pub use adapter::connector;
pub use oauth::{AUTHORIZE_URL, App, SignIn, Tokens};
pub use settings::{Settings, Spelling};
pub use text::{links, weighted_length};

const PLATFORM: &str = "x";

/// The channel of every public post. Each mention is a thread of its own in it.
pub const PUBLIC_CHANNEL: &str = "posts";
